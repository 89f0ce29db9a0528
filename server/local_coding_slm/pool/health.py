"""What a server knows of each host's readiness, and getting a host ready before the first call."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass

from local_coding_slm.backends.base import ChatBackend, ModelAdmin, find_model
from local_coding_slm.config.host import Tier
from local_coding_slm.config.settings import Settings
from local_coding_slm.errors import SlmError
from local_coding_slm.pool.queue import HostQueue, first_turn
from local_coding_slm.pool.tickets import new_rank

_LOOK_EVERY_SECONDS = 2.0
_LONGEST_PASS_SECONDS = 60.0
_STALE_SECONDS = 15.0
_CROWDED_SECONDS = 300.0
_SPILLS = {"split": 1, "cpu": 2}
# How long a request waits for news of a host, when another is known to be ready.
_PATIENCE_SECONDS = 1.0


@dataclass(frozen=True)
class Host:
    settings: Settings
    backend: ChatBackend
    queue: HostQueue


class Offer:
    """One host's model for one tier."""

    def __init__(self, host: Host, tier: Tier) -> None:
        self.host, self.tag = host, host.settings.tag(tier)
        self.window = 0
        """Until the host has told it."""
        self.loaded = False
        self.spill = 0
        """How badly the model missed the GPU when it was last seen loaded."""
        self._crowded = (0, 0.0)
        self.fault: SlmError | None = None
        """Why it is passed over."""
        self.looking: asyncio.Task[None] | None = None
        self.awaited_until = 0.0
        self._failures = 0
        self._due = -_STALE_SECONDS

    @property
    def ready(self) -> bool:
        return self.window > 0 and self.fault is None

    @property
    def slots(self) -> int:
        """A request beyond what the server runs would wait there, on its timeout, while another host stood idle."""
        size, (fewer, until) = self.host.queue.size, self._crowded
        return min(size, self.host.backend.slots(self.tag) or size, fewer if time.monotonic() < until else size)

    def crowded(self, slots: int) -> None:
        """So many requests at once have overfilled a shared context."""
        self._crowded = min(max(slots // 2, 1), self.slots), time.monotonic() + _CROWDED_SECONDS

    def look(self, *, at_once: bool) -> None:
        """Asks the host in the background, so that a dead one holds up no request."""
        now = time.monotonic()
        if self.looking is None and (at_once or now >= self._due):
            if self.fault is None and now - self._due >= _STALE_SECONDS:
                self.awaited_until = now + _PATIENCE_SECONDS
            self.looking = asyncio.create_task(self._look())

    def served(self) -> None:
        self.loaded, self.fault, self._failures = True, None, 0

    def pass_over(self, fault: SlmError) -> None:
        """For longer each time, since a host may answer every look and still fail every request."""
        if self.fault is None:
            self._failures += 1
            self._due = time.monotonic() + min(2.0 ** min(self._failures, 10), _LONGEST_PASS_SECONDS)
        self.fault = fault

    async def _look(self) -> None:
        backend, failures = self.host.backend, self._failures
        try:
            # Also where it is not needed: a window may be remembered, and only a request shows that the host is up.
            await backend.version()
            self.window = await backend.window(self.tag)
            model = find_model(await backend.loaded(), self.tag) if isinstance(backend, ModelAdmin) else None
            self.loaded = bool(model) or not isinstance(backend, ModelAdmin)
            self.spill = _SPILLS.get(model.placement, 0) if model else self.spill
            if failures == self._failures:
                self.fault = None
        except SlmError as error:
            self.fault = error
        finally:
            self._due = max(self._due, time.monotonic() + _LOOK_EVERY_SECONDS)
            self.looking = None


async def warm_up(host: Host, tier: Tier) -> None:
    """Load a model onto an empty host. A host that has a model loaded is left alone, so none is evicted."""
    settings = host.settings
    if not settings.warm_up or settings.mode == "premium-only" or not isinstance(host.backend, ModelAdmin):
        return
    # A host that is down or lacks the model is reported by the first call.
    with suppress(SlmError):
        if await host.backend.loaded():
            return
        seconds = max(settings.fast_timeout, settings.strong_timeout)
        async with first_turn({host.queue: host.queue.size}, new_rank(background=False), seconds):
            if not await host.backend.loaded():
                await host.backend.load(settings.tag(tier))
