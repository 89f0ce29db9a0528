"""One queue a host, shared by all of the user's servers: first come, first served, and batches last.

A server's own requests sleep in a heap. Only the first of them is compared with other servers' tickets, so a
request costs the same however many wait.
"""

import asyncio
import hashlib
import heapq
import itertools
import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from filelock import FileLock

from local_coding_slm.config.settings import Settings
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.pool.slots import Slots
from local_coding_slm.pool.tickets import RENEW_SECONDS, Tickets

_OVERDUE_GRACE_SECONDS = 2.0
_REVIEW_SECONDS = 0.5
# At the front of the queue; servers further back look less often.
_POLL_SECONDS = 0.004
_FARTHEST_BACK = 10

_arrivals = itertools.count()
log = logging.getLogger(__name__)


class Stuck(SlmError):
    def __init__(self, queue: "HostQueue") -> None:
        super().__init__(
            Code.HOST_BUSY,
            "Another server has held the host for longer than its own timeout, and seems stuck.",
            "Restart the stuck client; `local-coding-slm status` lists the running servers.",
        )
        self.queue = queue


@dataclass(order=True)
class _Waiter:
    rank: str
    arrival: int
    widths: Mapping["HostQueue", int] = field(compare=False)
    seconds: float = field(compare=False)
    on_wait: Callable[[int], None] = field(compare=False)
    woken: asyncio.Event = field(default_factory=asyncio.Event, compare=False)
    queue: "HostQueue | None" = field(default=None, compare=False)
    """The one that gave it a turn."""
    lock: FileLock | None = field(default=None, compare=False)
    stuck: Stuck | None = field(default=None, compare=False)


class HostQueue:
    def __init__(self, settings: Settings) -> None:
        folder = settings.folders.state / "queue" / hashlib.sha256(settings.base_url.encode()).hexdigest()[:16]
        self.size = settings.host_slots
        self.held = 0
        """By this server."""
        self._slots, self._tickets = Slots(folder, self.size), Tickets(folder)
        self._line: list[_Waiter] = []
        self._count = 0
        self._timer: asyncio.TimerHandle | None = None
        self._review_at = self._trusted_until = 0.0
        self._warned = False

    def waiting(self) -> int:
        """The requests of all servers."""
        try:
            return self._count + sum(self._tickets.of_others())
        except OSError:
            return self._count

    def busy(self) -> int:
        """The slots that any server holds."""
        try:
            return self._slots.count_busy()
        except OSError:
            return self.held

    def _join(self, waiter: _Waiter) -> None:
        if not self._count:
            self._trusted_until = time.monotonic() + _OVERDUE_GRACE_SECONDS
        heapq.heappush(self._line, waiter)
        self._count += 1
        self._advance()

    def _leave(self) -> None:
        self._count -= 1
        self._advance()

    def _give_back(self, lock: FileLock | None) -> None:
        if lock:
            lock.release()
        self.held -= 1
        self._advance()

    def _advance(self) -> None:
        if self._timer:
            self._timer.cancel()
        try:
            pause = self._serve_in_turn()
        except OSError as error:
            if not self._warned:
                log.warning("The shared queue cannot be used, so only this server's calls take turns. %s", error)
            self._warned = True
            while (first := self._first()) and self.held < first.widths[self]:
                self._admit(first, None)
            pause = RENEW_SECONDS
        if self._first():
            self._timer = asyncio.get_running_loop().call_later(pause, self._advance)
        else:
            self._tickets.withdraw()

    def _serve_in_turn(self) -> float:
        """Admits whom it can, and returns the pause until the next look."""
        while first := self._first():
            # Only this server's own release can free a slot then, and that needs no looking out for.
            pause = RENEW_SECONDS
            if self.held < first.widths[self]:
                ahead = len(list(itertools.islice(self._tickets.of_others(first.rank), _FARTHEST_BACK)))
                if not ahead and (lock := self._slots.take(first.seconds, first.widths[self])):
                    self._admit(first, lock)
                    continue
                pause = _POLL_SECONDS * max(ahead, 1)
            self._tickets.show(first.rank, self._count)
            if time.monotonic() >= self._review_at:
                self._review(first)
            return pause
        return 0

    def _review(self, first: _Waiter) -> None:
        """Tells each waiter its place, or that it waits in vain."""
        now = time.monotonic()
        self._review_at = now + _REVIEW_SECONDS
        if self.held or not self._slots.all_overdue(first.widths[self]):
            self._trusted_until = now + _OVERDUE_GRACE_SECONDS
        waiters = sorted(waiter for waiter in self._line if not waiter.woken.is_set())
        for place, waiter in enumerate(waiters, 1 + sum(self._tickets.of_others(first.rank))):
            waiter.on_wait(place)
            if now > self._trusted_until:
                waiter.stuck = Stuck(self)
                waiter.woken.set()

    def _first(self) -> _Waiter | None:
        while self._line and self._line[0].woken.is_set():
            heapq.heappop(self._line)
        return self._line[0] if self._line else None

    def _admit(self, waiter: _Waiter, lock: FileLock | None) -> None:
        self.held += 1
        waiter.queue, waiter.lock = self, lock
        waiter.woken.set()


@asynccontextmanager
async def first_turn(
    queues: Mapping[HostQueue, int], rank: str, seconds: float, on_wait: Callable[[int], None] = lambda place: None
) -> AsyncIterator[HostQueue]:
    """Holds a slot of the first queue that has one, so that a quicker host takes more of the work.

    With each queue comes how many of its slots the request may use.
    `seconds` is how long the holder may take; past it, other servers report the holder as stuck.
    """
    waiter = _Waiter(rank, next(_arrivals), queues, seconds, on_wait)
    joined = []
    try:
        try:
            for queue in queues:
                if not waiter.woken.is_set():
                    joined.append(queue)
                    queue._join(waiter)
            await waiter.woken.wait()
        finally:
            waiter.woken.set()
            for queue in joined:
                queue._leave()
        if waiter.stuck:
            raise waiter.stuck
        assert waiter.queue
        yield waiter.queue
    finally:
        if waiter.queue:
            waiter.queue._give_back(waiter.lock)
