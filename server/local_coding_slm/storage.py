"""Stored files: owner-only, versioned, and replaced whole under a lock."""

import json
import os
import stat
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from local_coding_slm import PRODUCT
from local_coding_slm.errors import Code, SlmError

_READER_SECONDS = 1


def private_dir(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def write_atomically(path: Path, data: bytes, mode: int = 0o600, *, durable: bool = False) -> None:
    """Replace a file so that a reader sees the old or the new one. A link is written through."""
    target = path.resolve()
    handle, name = tempfile.mkstemp(dir=private_dir(target.parent), prefix=".slm-", suffix=".tmp")
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as stream:
            stream.write(data)
            if durable:
                stream.flush()
                os.fsync(handle)
        draft.chmod(mode)
        replace_file(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def replace_file(draft: Path, target: Path) -> None:
    """Windows refuses while the target is open or read-only. A reader soon lets go; an editor may never."""
    deadline = time.monotonic() + _READER_SECONDS
    while True:
        try:
            draft.replace(target)
            return
        except PermissionError:
            if os.name != "nt" or not target.is_file():
                raise
        if time.monotonic() > deadline or not os.access(target, os.W_OK):
            write_in_place(target, draft.read_bytes())
            return
        time.sleep(0.02)


def write_in_place(path: Path, data: bytes, mode: int | None = None) -> None:
    """The file stays the same file, but a kill can leave the new start before the old end."""
    earlier = stat.S_IMODE(path.stat().st_mode)
    if not os.access(path, os.W_OK):
        path.chmod(earlier | stat.S_IWUSR)
    try:
        with path.open("r+b") as stream:
            stream.write(data)
            stream.truncate()
    finally:
        if stat.S_IMODE(path.stat().st_mode) != (wanted := earlier if mode is None else mode):
            path.chmod(wanted)


@contextmanager
def locked(lock: Path, seconds: float = 10) -> Iterator[None]:
    """Around reading and rewriting the files beside the lock."""
    try:
        with FileLock(private_dir(lock.parent) / lock.name, timeout=seconds):
            yield
    except OSError as error:
        message = f"{lock.parent} cannot be written: {error.strerror or error}."
        raise SlmError(Code.INVALID_SETTINGS, message, "Make that folder writable.") from error


def is_locked(lock: Path) -> bool:
    """Whether a living process holds it. It is only read, which an agent's sandbox allows."""
    try:
        with lock.open("rb") as stream:
            if sys.platform == "win32":
                with FileLock(lock, timeout=0.1):
                    return False
            import fcntl

            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError | Timeout)
    return False


def check_format(path: Path, fields: object, newest: int, code: Code = Code.INVALID_SETTINGS) -> None:
    """A file that a later release stored is refused, and left as it is."""
    if isinstance(fields, dict) and isinstance(found := fields.get("format"), int) and found > newest:
        message = f"{path} is from a newer version: its format is {found}, and this release reads {newest}."
        raise SlmError(code, message, f"Upgrade {PRODUCT}.")


def read_versioned(path: Path, newest: int, code: Code = Code.INVALID_SETTINGS) -> Any:
    fields = json.loads(path.read_bytes())
    check_format(path, fields, newest, code)
    return fields
