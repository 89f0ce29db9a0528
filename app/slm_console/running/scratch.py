"""The folder that holds a copy. It goes with the block, soon after a kill, or else when the next one is made."""

import os
import secrets
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from slm_console.running.links import is_folder, is_link

PREFIX = "slm-run-"
_JANITOR = 'read _; [ -d "$0" ] && chmod -R u+rwX "$0"; rm -rf "$0"'
_SECONDS_TO_LOCK, _LARGEST_NOTES = 60, 64 << 20


@dataclass(frozen=True)
class Scratch:
    folder: Path
    lifeline: int | None
    """A pipe. The folder is removed once every process that holds it has ended."""

    @property
    def temp(self) -> Path:
        return self.folder / "tmp"


@contextmanager
def open_scratch() -> Iterator[Scratch]:
    parent = Path(tempfile.gettempdir()).resolve()
    _remove_abandoned(parent)
    folder = parent / f"{PREFIX}{secrets.token_hex(4)}"
    with ExitStack() as stack:
        scratch = Scratch(folder, None if os.name == "nt" else _start_janitor(folder, stack))
        folder.mkdir(mode=0o700)
        stack.callback(remove, folder)
        stack.enter_context(FileLock(folder / "lock"))
        scratch.temp.mkdir()
        yield scratch


def fresh_folder(folder: Path) -> Path:
    """The last run could write there."""
    remove(folder)
    folder.mkdir()
    return folder


def read_plain(file: Path) -> bytes:
    """What a run wrote down. It may have left a link or a pipe in the file's place."""
    if file.is_symlink() or file.parent.is_symlink() or not file.is_file():
        return b""
    with file.open("rb") as stream:
        return stream.read(_LARGEST_NOTES)


def remove(path: str | Path) -> None:
    """Removes a file, link or folder, whatever permissions a run left on it. No link is followed."""
    path = Path(path)
    with suppress(OSError):
        if not is_folder(path.lstat()):
            _unlink(path)
            return
        shutil.rmtree(path, ignore_errors=True)
        path.chmod(0o700)
        for inner in list(path.iterdir()):
            remove(inner)
        path.rmdir()


def _unlink(path: Path) -> None:
    if os.name == "nt" and not is_link(path.lstat()):
        path.chmod(0o600)
    path.unlink()


def _start_janitor(folder: Path, stack: ExitStack) -> int:
    quiet = subprocess.DEVNULL
    janitor = subprocess.Popen(
        ["/bin/sh", "-c", _JANITOR, str(folder)],
        stdin=subprocess.PIPE,
        stdout=quiet,
        stderr=quiet,
        cwd="/",
        env={"PATH": f"{os.defpath}:{os.environ.get('PATH', '')}"},
        start_new_session=True,
    )
    stack.enter_context(janitor)
    stack.callback(janitor.kill)
    assert janitor.stdin
    return janitor.stdin.fileno()


def _remove_abandoned(parent: Path) -> None:
    """A lock tells, since a process id means nothing outside the sandbox that it came from."""
    for folder in parent.glob(f"{PREFIX}{'[0-9a-f]' * 8}"):
        with suppress(OSError):
            found = folder.lstat()
            is_mine = is_folder(found) and (os.name == "nt" or found.st_uid == os.geteuid())
            if is_mine and ((folder / "tmp").exists() or time.time() - found.st_mtime > _SECONDS_TO_LOCK):
                with FileLock(folder / "lock", blocking=False):
                    pass
                remove(folder)
