"""The hosts in use under the current settings, and which of them can take a request.

A host that has the model loaded is preferred, and one that lacks it gets no request. A prompt goes only to a host
whose window holds it and an answer; if the answer is cut there, a host with a larger window writes it again. A
request that fails before its first token goes to the next host, which is no escalation. An answer that breaks off is
asked of another host only in a batch.
"""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from local_coding_slm.backends.registry import make_backend
from local_coding_slm.config.host import TIERS, Tier
from local_coding_slm.config.settings import Settings
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.pool.health import Host, Offer, warm_up
from local_coding_slm.pool.queue import HostQueue

# A server that sets its own window may have any.
_ANY_WINDOW = 1 << 20


class Pool:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.hosts = [Host(each, make_backend(each), HostQueue(each)) for each in settings.each_host()]
        self.offers = {tier: [Offer(host, tier) for host in self._serving(tier)] for tier in TIERS}
        widest = max(host.settings.num_ctx if host.settings.backend == "ollama" else _ANY_WINDOW for host in self.hosts)
        self.widest = settings.model_copy(update={"num_ctx": widest})
        """The settings with a context that no host's window exceeds, for refusing a call before any is asked."""

    async def window(self, tier: Tier) -> int:
        """The largest of the hosts that are ready. Raises if none is."""
        offers = self.offers[tier]
        if len(offers) == 1:
            offers[0].window = await offers[0].host.backend.window(offers[0].tag)
            return offers[0].window
        await self.look(tier)
        if ready := [offer.window for offer in offers if offer.ready]:
            return max(ready)
        raise self.fault(tier)

    def slots(self, tier: Tier) -> int:
        """Those of a host that is down count too, so that they are filled when it returns."""
        return sum(offer.slots for offer in self.offers[tier])

    async def look(self, tier: Tier) -> None:
        """Returns when a host is ready or all have failed, after a short wait for any that is not yet known."""
        offers = self.offers[tier]
        if len(offers) == 1:
            return
        none_ready = not any(offer.ready for offer in offers)
        for offer in offers:
            offer.look(at_once=none_ready)
        looks = {offer.looking for offer in offers if offer.looking}
        while looks and not any(offer.ready for offer in offers):
            _, looks = await asyncio.wait(looks, return_when=asyncio.FIRST_COMPLETED)
        for offer in offers:
            if offer.looking and (seconds := offer.awaited_until - time.monotonic()) > 0:
                await asyncio.wait([offer.looking], timeout=seconds)

    def fault(self, tier: Tier) -> SlmError:
        """Why no host is ready. One that lacks the model says less than one that should have served."""
        faults = [offer.fault for offer in self.offers[tier] if offer.fault]
        return own_copy(min(faults, key=lambda fault: fault.code is Code.MODEL_NOT_FOUND))

    async def warm_up(self) -> None:
        fast = [offer.host for offer in self.offers["fast"]]
        await asyncio.gather(*(warm_up(host, "fast" if host in fast else "strong") for host in self.hosts))

    async def aclose(self) -> None:
        for offers in self.offers.values():
            for offer in offers:
                if offer.looking:
                    offer.looking.cancel()
        for host in self.hosts:
            await host.backend.aclose()

    def _serving(self, tier: Tier) -> list[Host]:
        return [host for host in self.hosts if tier in host.settings.tiers] or self.hosts


def own_copy(fault: SlmError) -> SlmError:
    """A call adds to the error that ends it, and many calls may end with one fault."""
    return SlmError(fault.code, fault.message, fault.next_step, details=fault.details)


class CurrentPool:
    def __init__(self) -> None:
        self._pool: Pool | None = None
        self._users: Counter[Pool] = Counter()

    @asynccontextmanager
    async def under(self, settings: Settings) -> AsyncIterator[Pool]:
        """A call keeps its hosts to the end, whatever changes meanwhile."""
        previous = self._pool
        if self._pool is None or self._pool.settings is not settings:
            self._pool = Pool(settings)
        pool = self._pool
        self._users[pool] += 1
        try:
            await self._close_if_unused(previous)
            yield pool
        finally:
            self._users -= Counter([pool])
            await self._close_if_unused(pool)

    async def _close_if_unused(self, pool: Pool | None) -> None:
        if pool is not None and pool is not self._pool and not self._users[pool]:
            await pool.aclose()

    async def aclose(self) -> None:
        pool, self._pool = self._pool, None
        await self._close_if_unused(pool)
