"""The state of every host in use, for whatever shows it again and again."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from local_coding_slm.backends.base import find_model
from local_coding_slm.config.host import TIERS, Tier
from local_coding_slm.config.settings import Settings
from local_coding_slm.pool.health import Host
from local_coding_slm.pool.pool import CurrentPool
from slm_console.hosts.health.chain import Chain, read_chain
from slm_console.hosts.health.hops import NOT_INSTALLED, Hop


@dataclass(frozen=True)
class HostState:
    settings: Settings
    """As they hold on this host."""
    chain: Chain
    busy: int
    """The slots that any of the user's servers holds."""
    queued: int
    """A request that several hosts could take counts on each."""

    @property
    def name(self) -> str:
        return self.settings.host_id

    @property
    def backend(self) -> str:
        return self.settings.backend

    @property
    def slots(self) -> int:
        return self.settings.host_slots

    def has(self, tier: Tier) -> bool:
        model = find_model(self.chain.installed, self.settings.tag(tier))
        return tier in self.settings.tiers and model is not None and not model.cloud


class HostWatch:
    """Keeps its connections from one look to the next."""

    def __init__(self) -> None:
        self._pool = CurrentPool()

    async def states(self, settings: Settings) -> list[HostState]:
        async with self._pool.under(settings) as pool:
            states = await asyncio.gather(*map(_state_of, pool.hosts))
        return [among(state, states) for state in states]

    async def aclose(self) -> None:
        await self._pool.aclose()


async def _state_of(host: Host) -> HostState:
    return HostState(
        host.settings, await read_chain(host.settings, host.backend), host.queue.busy(), host.queue.waiting()
    )


def among(state: HostState, states: Sequence[HostState]) -> HostState:
    """A host may lack one of its models, as long as another host has that one."""
    broken, own = state.chain.broken, [tier for tier in TIERS if state.has(tier)]
    covered = all(any(other.has(tier) for other in states) for tier in TIERS)
    if not (
        broken and broken.name == "models" and broken.detail.startswith(NOT_INSTALLED) and len(own) == 1 and covered
    ):
        return state
    served = Hop("models", "ok", f"{state.settings.tag(own[0])}; the other model is on another host")
    hops = tuple(served if hop is broken else hop for hop in state.chain.hops)
    return replace(state, chain=replace(state.chain, hops=hops))
