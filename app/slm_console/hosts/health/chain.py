"""The health of the whole way from a server to the GPU, in one cheap look."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from local_coding_slm.backends.base import ChatBackend, InstalledModel, LoadedModel, ModelAdmin, find_model
from local_coding_slm.config.settings import Settings
from local_coding_slm.errors import SlmError
from local_coding_slm.guard.tags import model_warning
from local_coding_slm.guard.url import check_base_url
from slm_console.hosts.fit.report import report_fit
from slm_console.hosts.forward.status import ForwardStatus, forward_status, rival_forward
from slm_console.hosts.hardware.inspection import Inspection, gpu_memory, recent_inspection
from slm_console.hosts.health.hops import (
    Hop,
    gpu_hop,
    link_hops,
    models_hop,
    not_reached,
    server_hop_name,
    silent_server_hop,
)
from slm_console.hosts.health.placement import placement_warnings
from slm_console.hosts.profiles import HostProfile, active_profile

__all__ = ["Chain", "Hop", "read_chain"]


@dataclass(frozen=True)
class Chain:
    hops: tuple[Hop, ...]
    """SSH, forward, Ollama, models, GPU."""
    reachable: bool = False
    version: str | None = None
    latency_ms: float | None = None
    tunnel: str = "none"
    installed: tuple[InstalledModel, ...] = ()
    loaded: tuple[LoadedModel, ...] = ()
    loaded_known: bool = True
    """False for a server that does not tell what it has loaded, or where."""
    window: int | None = None
    """Of such a server, which sets its own."""
    gpu_name: str | None = None
    vram_total: int | None = None
    vram_used: int | None = None
    gpu_load: float | None = None
    """In percent."""
    gpu_celsius: float | None = None
    gpu_watts: float | None = None
    fits: Mapping[str, str] = field(default_factory=dict)
    """For each configured tag one line, which is empty when its fit is unknown."""
    warnings: tuple[str, ...] = ()
    broken: Hop | None = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "broken", next((hop for hop in self.hops if hop.state == "fail"), None))

    @property
    def spilling(self) -> list[LoadedModel]:
        return [model for model in self.loaded if model.placement in ("split", "cpu")]


@dataclass(frozen=True)
class _Answer:
    version: str | None = None
    latency_ms: float | None = None
    installed: tuple[InstalledModel, ...] = ()
    loaded: tuple[LoadedModel, ...] = ()
    error: SlmError | None = None
    window: int | None = None
    refusal: SlmError | None = None


async def read_chain(settings: Settings, backend: ChatBackend) -> Chain:
    """Never raises for a host that is down, starts no SSH, and runs no subprocess on most calls."""
    warnings = []
    try:
        profile = active_profile(settings)
    except SlmError as error:
        profile = None
        warnings.append(f"{error.message} {error.next_step}")
    forward = forward_status(settings.folders, profile) if profile and profile.kind == "ssh" else None
    # While the forward waits for a peer, a request would only wait with it.
    waits = forward and not forward.ended and forward.state != "up"
    rival = profile and rival_forward(settings.folders, profile)
    answer = _Answer() if waits or rival else await _ask(settings, backend)
    if forward and answer.error:
        forward = forward_status(settings.folders, forward.profile)
    reachable = answer.version is not None
    listening = reachable or bool(
        profile and profile.kind == "external" and not rival and await _accepts(profile.local_port)
    )
    link = link_hops(profile, forward, listening)

    inspection = await recent_inspection(settings, profile)
    memory = gpu_memory(inspection, profile)
    report = await report_fit(settings, backend, answer.installed, answer.loaded, memory.total)
    placement = placement_warnings(settings, answer.loaded, report)
    gpu = gpu_hop(memory, warned=bool(placement), on_gpu=any(model.placement == "gpu" for model in answer.loaded))
    tags = dict.fromkeys(map(settings.tag, settings.tiers))
    name = server_hop_name(settings)
    if reachable:
        server = Hop(name, "ok", f"version {answer.version}" if name == "Ollama" else str(answer.version))
        refused = answer.refusal and Hop("models", "fail", answer.refusal.message, answer.refusal.next_step)
        rest = (server, refused or models_hop(settings, answer.installed), gpu)
    elif answer.error and link[1].state in ("ok", "skip"):
        rest = (silent_server_hop(settings, profile, forward, answer.error), not_reached("models"), gpu)
    else:
        rest = (not_reached(name), not_reached("models"), replace(gpu, state="unknown", fix=""))
    return Chain(
        hops=(*link, *rest),
        reachable=reachable,
        version=answer.version,
        latency_ms=answer.latency_ms,
        tunnel=_tunnel_word(profile, forward, listening),
        installed=answer.installed,
        loaded=answer.loaded,
        loaded_known=isinstance(backend, ModelAdmin),
        window=answer.window,
        gpu_name=memory.name,
        vram_total=memory.total,
        vram_used=memory.used if reachable else None,
        gpu_load=memory.load if reachable else None,
        gpu_celsius=memory.celsius if reachable else None,
        gpu_watts=memory.watts if reachable else None,
        fits={tag: row.line for tag in tags if (row := report.row(tag))},
        warnings=(
            *warnings,
            *_exposure_warnings(settings, inspection),
            *placement,
            *(await _slot_warnings(settings, backend) if reachable else ()),
            *filter(None, map(model_warning, tags)),
        ),
    )


async def _ask(settings: Settings, backend: ChatBackend) -> _Answer:
    try:
        began = time.perf_counter()
        version = await backend.version()
        latency_ms = (time.perf_counter() - began) * 1000
        answer = _Answer(version, latency_ms, tuple(await backend.installed()))
        if isinstance(backend, ModelAdmin):
            return replace(answer, loaded=tuple(await backend.loaded()))
    except SlmError as error:
        return _Answer(error=error)
    try:
        tags = [tag for tag in map(settings.tag, settings.tiers) if find_model(answer.installed, tag)]
        return replace(answer, window=min([await backend.window(tag) for tag in tags], default=None))
    except SlmError as error:
        return replace(answer, refusal=error)


async def _slot_warnings(settings: Settings, backend: ChatBackend) -> list[str]:
    warnings = []
    for tag in dict.fromkeys(map(settings.tag, settings.tiers)) if settings.host_slots > 1 else ():
        with suppress(SlmError):
            await backend.window(tag)
            if (told := backend.slots(tag)) and told < settings.host_slots:
                warnings.append(f"The server gives {tag} only {told} of the {settings.host_slots} slots.")
    return warnings


async def _accepts(port: int) -> bool:
    try:
        async with asyncio.timeout(2):
            _, writer = await asyncio.open_connection("127.0.0.1", port)
    except OSError:
        return False
    writer.close()
    return True


def _tunnel_word(profile: HostProfile | None, forward: ForwardStatus | None, listening: bool) -> str:
    if profile is None or not profile.over_ssh:
        return "none"
    if forward and not forward.ended:
        return forward.word
    return "up" if listening and profile.kind == "external" else "down"


def _exposure_warnings(settings: Settings, inspection: Inspection) -> list[str]:
    if warning := check_base_url(settings.base_url).warning:
        return [warning]
    if inspection.exposed:
        where = ", ".join(inspection.exposed)
        if settings.backend != "ollama":
            return [f"The model server listens on {where}, open to its network. Bind it to 127.0.0.1 there."]
        return [f"Ollama listens on {where}, open to its network with no login. Set OLLAMA_HOST=127.0.0.1 there."]
    return []
