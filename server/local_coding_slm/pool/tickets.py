"""How servers show each other that they wait for a host.

A server keeps one ticket file fresh, however many of its requests wait. The file's name is the rank of its first
request and its length the number of them.
"""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from local_coding_slm.storage import private_dir

RENEW_SECONDS = 0.2
_FRESH_SECONDS = 0.8
_LITTER_SECONDS = 60.0
_SUFFIX = ".ticket"


def new_rank(*, background: bool) -> str:
    """Ranks sort by arrival, with all background work last."""
    return f"{9 if background else 0}{time.time_ns():019}"


class Tickets:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._ending = f"-{secrets.token_hex(4)}{_SUFFIX}"
        self._own: Path | None = None
        self._shown = ("", 0)
        self._renew_at = 0.0

    def show(self, rank: str, count: int) -> None:
        if (rank, count) == self._shown and time.monotonic() < self._renew_at:
            return
        ticket = self._folder / f"{rank}{self._ending}"
        ticket.touch(0o600)
        # The next ticket stands before the last one goes, so that nobody slips in between.
        if ticket != self._own:
            self.withdraw()
        self._own, self._shown, self._renew_at = ticket, (rank, count), time.monotonic() + RENEW_SECONDS
        os.truncate(ticket, count)

    def withdraw(self) -> None:
        if self._own:
            with suppress(OSError):
                self._own.unlink()
        self._own, self._shown = None, ("", 0)

    def of_others(self, before: str = "~") -> Iterator[int]:
        """The number of requests behind each fresh ticket of another server that ranks earlier."""
        try:
            names = [entry.name for entry in os.scandir(self._folder)]
        except FileNotFoundError:
            private_dir(self._folder)
            return
        own = f"{before}{self._ending}"
        for name in names:
            if name < own and name.endswith(_SUFFIX) and not name.endswith(self._ending):
                # Windows refuses to look at a file that is being deleted.
                with suppress(FileNotFoundError, PermissionError):
                    status = (self._folder / name).stat()
                    age = abs(time.time() - status.st_mtime)
                    if age < _FRESH_SECONDS:
                        # A ticket is empty for an instant, between its making and its count.
                        yield max(status.st_size, 1)
                    elif age > _LITTER_SECONDS:
                        (self._folder / name).unlink()
