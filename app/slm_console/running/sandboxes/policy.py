"""What every sandbox is asked to hold, and what each must offer."""

import os
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from local_coding_slm.config.settings import load_folders
from slm_console.running.plan import Reach
from slm_console.running.survey import Bulk

PROGRAMS = Path(__file__).parent.parent / "programs"
_CREDENTIALS = """
    .ssh .gnupg .aws .azure .kube .docker .oci .password-store .vault-token .netrc .git-credentials .pgpass .my.cnf
    .npmrc .pypirc .gem/credentials .cargo/credentials .cargo/credentials.toml .m2/settings-security.xml
    .terraform.d/credentials.tfrc.json .cache/huggingface/token .local/share/keyrings .mozilla
    .config/gcloud .config/gh .config/git/credentials .config/op .config/rclone .config/github-copilot
    .config/google-chrome .config/chromium .claude.json .claude/.credentials.json .codex/auth.json Library/Keychains
""".split()


class Unavailable(Exception):
    """Why a sandbox cannot be used here."""


@dataclass(frozen=True)
class Policy:
    roots: tuple[Path, ...]
    scratch: Path
    temp: Path
    network: bool
    writable: tuple[Path, ...]
    """Outside the copy and `temp`."""
    hidden: tuple[Path, ...]
    only: tuple[Path, ...] | None = None
    """For code that needs nothing of the user's: all that it may read, besides the copy."""


class Sandbox(Protocol):
    kind: str
    limits: str
    reach: Reach

    def wrap(self, command: list[str], cwd: Path, bulk: Mapping[Path, Bulk]) -> list[str]:
        """`cwd` is as the command sees it, and `bulk` is what was not copied."""


def credential_paths() -> tuple[Path, ...]:
    own = load_folders()
    paths = [*(Path.home() / name for name in _CREDENTIALS), Path("/run/secrets"), own.user_file, own.hosts_file]
    return tuple(dict.fromkeys(Path(os.path.realpath(path)) for path in paths if os.path.exists(path)))  # noqa: PTH110


def system_and_python() -> tuple[Path, ...]:
    system = ["/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache", "/nix/store", "/run/current-system"]
    paths = [*map(Path, (*system, sys.base_prefix, sys.prefix)), PROGRAMS]
    # A virtual environment may reach its Python through several links, each of which must exist inside.
    link = Path(sys.executable)
    while link.is_symlink():
        link = link.parent / link.readlink()
        if not any(map(link.is_relative_to, paths)):
            paths.append(link.parent.parent if (link.parent.parent / "include").is_dir() else link)
    return tuple(path for path in dict.fromkeys(paths) if path.name)


def program(name: str) -> list[str]:
    return [os.path.realpath(sys.executable), "-I", "-S", str(PROGRAMS / f"{name}.py")]


def has_no_sockets() -> bool:
    """An agent's sandbox may forbid them outright, and what runs inside inherits that."""
    try:
        socket.socket().close()
    except PermissionError:
        return True
    return False


def try_out(command: Sequence[str]) -> None:
    """A sandbox is tried, not only looked for: containers and some distributions forbid what it needs."""
    try:
        tried = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=60, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unavailable(f"does not start ({error})") from error
    if tried.returncode:
        raise Unavailable(f"does not work here ({tried.stderr.decode(errors='replace').strip()[:200]})")
