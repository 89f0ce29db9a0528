"""A host's slots. Each is a file lock of the operating system, so a killed holder frees it.

Concurrent requests gain little on one GPU, and slow each other into timeouts. Where the state folder cannot be
written, each server queues only its own calls.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout


class Slots:
    def __init__(self, folder: Path, count: int) -> None:
        self._paths = [folder / f"slot-{number}" for number in range(count)]
        self._locks = {path: FileLock(f"{path}.lock", blocking=False, thread_local=False) for path in self._paths}

    def take(self, seconds: float, among: int) -> FileLock | None:
        """A free one of the first so many slots, to be released within `seconds`."""
        for path, lock in list(self._locks.items())[:among]:
            # A lock object is re-entrant, so one that this server holds would seem free.
            if lock.is_locked:
                continue
            try:
                lock.acquire()
            except Timeout:
                continue
            with suppress(OSError):
                _set_deadline(path, time.time() + seconds)
            return lock
        return None

    def all_overdue(self, among: int) -> bool:
        return all(map(_is_overdue, self._paths[:among]))

    def count_busy(self) -> int:
        """For those who only watch. Trying a lock takes it for an instant, which a waiter's next look outlasts."""
        return sum(map(_is_held, self._locks.values()))


def _is_held(lock: FileLock) -> bool:
    if lock.is_locked or not Path(lock.lock_file).exists():
        return lock.is_locked
    try:
        with lock:
            return False
    except Timeout:
        return True


def _set_deadline(slot: Path, deadline: float) -> None:
    """The deadline is the file's modification time, which needs no disk space and is never half written."""
    if not slot.exists():
        slot.touch()
    os.utime(slot, (deadline, deadline))


def _is_overdue(slot: Path) -> bool:
    try:
        return slot.stat().st_mtime < time.time()
    except FileNotFoundError:
        return False
