"""What the forward needs from a logged-in connection, whichever program made it."""

from typing import Protocol

from slm_console.hosts.faults import Fault

CONNECT_SECONDS = 10
# A peer that dies just after one ping is noticed 12 s later.
PING_SECONDS = 3
MISSED_PINGS = 3


class NeedsSystemSsh(Exception):
    """paramiko cannot do this cleanly. The message says what."""


class Stream(Protocol):
    def recv(self, size: int, /) -> bytes: ...

    def sendall(self, data: bytes, /) -> None: ...

    def shutdown(self, how: int, /) -> None: ...

    def close(self) -> None: ...


class Link(Protocol):
    address: str | None
    proxied: bool
    far_fault: Fault | None
    """Why the last stream to Ollama's port could not be opened."""

    def open(self) -> Stream | None:
        """A new stream to Ollama's port on the host."""

    def try_far_side(self) -> None:
        """Open one stream alone, so that `far_fault` is exact."""

    def run(self, command: str) -> str | None: ...

    def trouble(self) -> str | None:
        """Why the connection counts as dead, if it does. Never blocks."""

    def close(self) -> None: ...
