"""What stands between model-written code and the workstation: bubblewrap where it works, else a bare process."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

CONFINED = Path(__file__).with_name("confined.py")
_SYSTEM_PATHS = ("/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache", "/nix/store")
_DEVICES = ("/dev/null", "/dev/zero", "/dev/urandom")


@dataclass(frozen=True)
class Isolation:
    bubblewrap: str | None
    """The program's path, when it is in force."""
    why_not: str = ""

    def __str__(self) -> str:
        if self.bubblewrap:
            return "bubblewrap (no network, no writing outside its temporary folder)"
        return f"process limits only, so the code can reach your files and the network ({self.why_not})"

    def wrap(self, command: list[str], folder: Path, cwd: Path) -> list[str]:
        if not self.bubblewrap:
            return command
        # Only the system and this Python are visible: a failing test must not be able to quote the user's files.
        visible = [*_SYSTEM_PATHS, *_interpreter_paths(), *library_paths(), str(CONFINED)]
        return [
            self.bubblewrap,
            *("--unshare-all", "--die-with-parent", "--cap-drop", "ALL"),
            *(word for path in visible for word in ("--ro-bind-try", path, path)),
            *(word for path in _DEVICES for word in ("--dev-bind", path, path)),
            *("--bind", str(folder), str(folder), "--chdir", str(cwd), "--remount-ro", "/"),
            *command,
        ]


@functools.cache
def best_isolation() -> Isolation:
    """Bubblewrap is tried, not only looked for: containers and some distributions forbid its namespaces."""
    program = shutil.which("bwrap")
    if program is None:
        return Isolation(None, "bubblewrap is not installed" if sys.platform == "linux" else "bubblewrap needs Linux")
    isolation = Isolation(program)
    with tempfile.TemporaryDirectory(prefix="slm-run-") as name:
        folder = Path(name).resolve()
        command = isolation.wrap([sys.executable, "-I", "-c", ""], folder, folder)
        try:
            tried = subprocess.run(command, env=bare_environment(folder), capture_output=True, timeout=60, check=False)
        except (OSError, subprocess.TimeoutExpired) as error:
            return Isolation(None, f"bubblewrap does not start: {error}")
    if tried.returncode:
        return Isolation(None, f"bubblewrap does not work here: {tried.stderr.decode(errors='replace').strip()[:200]}")
    return isolation


def bare_environment(folder: Path) -> dict[str, str]:
    homes = dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(folder))
    # Python does not start on Windows without SYSTEMROOT.
    needed = {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ}
    return {**homes, **needed, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def library_paths() -> list[str]:
    """Where pytest and its dependencies are. Isolated mode would miss them after `pip install --user`."""
    installed = [path for path in sys.path if Path(path).name in ("site-packages", "dist-packages")]
    return list(dict.fromkeys([*installed, str(Path(pytest.__file__).parent.parent)]))


def _interpreter_paths() -> list[str]:
    paths = [sys.base_prefix, sys.prefix]
    # A virtual environment may reach its Python through several links, each of which must exist inside.
    link = Path(sys.executable)
    while link.is_symlink():
        link = link.parent / link.readlink()
        if not any(link.is_relative_to(path) for path in (*paths, *_SYSTEM_PATHS)):
            paths.append(str(link.parent.parent if (link.parent.parent / "include").is_dir() else link))
    return [path for path in dict.fromkeys(paths) if path != "/"]
