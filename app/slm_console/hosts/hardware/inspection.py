"""What is known of a host's hardware, from whichever source may speak for it."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from local_coding_slm import PRODUCT
from local_coding_slm.config.saved_hosts import FORWARD_PORT
from local_coding_slm.config.settings import Folders, Settings
from local_coding_slm.guard.url import check_base_url
from local_coding_slm.storage import write_atomically
from slm_console.hosts.forward.control import Ask, decline, log_in_once
from slm_console.hosts.forward.status import forward_on, forward_path, forward_status, probe_request
from slm_console.hosts.hardware.probes import Gpu, Inspection, probe, run_here
from slm_console.hosts.profiles import HostProfile, active_profile
from slm_console.processes import port_owner

__all__ = ["Gpu", "GpuMemory", "Inspection", "gpu_memory", "inspect_host", "inspect_with_login", "recent_inspection"]

_FRESH_SECONDS = 10
_USAGE_EXPIRES_SECONDS = 90
_WAIT_SECONDS = 30
_KEPT = TypeAdapter(tuple[str, Inspection])
_local: dict[tuple[Path, str, str | None], tuple[float, Inspection]] = {}


@dataclass(frozen=True)
class GpuMemory:
    name: str | None
    total: int | None
    used: int | None
    load: float | None = None
    """In percent, averaged over the GPUs."""
    celsius: float | None = None
    """Of the hottest."""
    watts: float | None = None


def inspect_host(settings: Settings) -> Inspection:
    """A fresh look that asks the user nothing. If the host cannot be inspected, `note` says why."""
    # A thread of its own, so that it can be called with or without a running event loop.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, inspect_with_login(settings, decline)).result()


async def inspect_with_login(settings: Settings, ask: Ask) -> Inspection:
    profile = active_profile(settings)
    if profile is None or not profile.over_ssh:
        return await asyncio.to_thread(_inspect_without_ssh, settings, profile)
    found = await _through_forward(settings.folders, profile)
    if found is None:
        status = await log_in_once(settings.folders, profile, ask)
        if status.inspection is None:
            return Inspection(note=f"{status.fault.message} {status.fault.fix}" if status.fault else "")
        found = status.inspection
    with suppress(OSError):
        write_atomically(_kept_path(settings.folders, profile), _KEPT.dump_json((profile.route_key, found)))
    return found


async def recent_inspection(settings: Settings, profile: HostProfile | None) -> Inspection:
    """Cheap enough to poll: it makes no connection, and runs the local probes every ten seconds at most."""
    if profile and profile.over_ssh:
        status = forward_status(settings.folders, profile)
        if status is None or status.inspection is None:
            return _kept(settings.folders, profile)
        if status.state == "up" and _age(status.inspection) > _FRESH_SECONDS:
            _request_probes(settings.folders, profile)
        return status.inspection
    key = (settings.folders.state, settings.base_url, settings.host_kind)
    if key not in _local or time.monotonic() > _local[key][0]:
        found = await asyncio.to_thread(_inspect_without_ssh, settings, profile)
        _local[key] = (time.monotonic() + _FRESH_SECONDS, found)
    return _local[key][1]


def gpu_memory(inspection: Inspection, profile: HostProfile | None) -> GpuMemory:
    """Summed over all GPUs, as Ollama spreads a model over them."""
    gpus = inspection.gpus or ()
    totals = [gpu.memory_total for gpu in gpus]
    used = [gpu.memory_used for gpu in gpus]
    if profile and profile.halo:
        totals += [gpu.gtt_total or 0 for gpu in gpus]
        used += [gpu.gtt_used or 0 for gpu in gpus]
    loads = [gpu.load_percent for gpu in gpus if gpu.load_percent is not None]
    watts = [gpu.watts for gpu in gpus if gpu.watts is not None]
    fresh = _age(inspection) < _USAGE_EXPIRES_SECONDS
    return GpuMemory(
        name=" + ".join(gpu.name or f"{gpu.vendor.upper()} GPU" for gpu in gpus) or None,
        total=(profile and profile.vram) or _sum(totals) or None,
        used=_sum(used) if fresh else None,
        load=sum(loads) / len(loads) if loads and fresh else None,
        celsius=max((gpu.celsius for gpu in gpus if gpu.celsius is not None and fresh), default=None),
        watts=sum(watts) if watts and fresh else None,
    )


def _inspect_without_ssh(settings: Settings, profile: HostProfile | None) -> Inspection:
    url = check_base_url(settings.base_url)
    if not url.loopback:
        return Inspection(note="A LAN host has no SSH connection to run the probes over.")
    if _leads_elsewhere(settings, profile, url.port):
        next_step = f"Add the host with `{PRODUCT} host add NAME --ssh DEST --external-forward`."
        return Inspection(note=f"Port {url.port} is a forward to another machine. {next_step}")
    return replace(probe(run_here, url.port), proxied=False)


def _leads_elsewhere(settings: Settings, profile: HostProfile | None, port: int) -> bool:
    """A loopback URL may be the near end of a forward, and then this machine's GPU is not the host's."""
    if settings.host_kind in ("ssh", "external") or forward_on(settings.folders, port):
        return True
    owner = port_owner(port)
    if owner and owner.is_relay:
        return True
    return port == FORWARD_PORT and profile is None and not (owner and owner.name.startswith(("ollama", "llama")))


async def _through_forward(folders: Folders, profile: HostProfile) -> Inspection | None:
    asked = time.time()
    _request_probes(folders, profile)
    while (status := forward_status(folders, profile)) and status.state == "up":
        found = status.inspection
        if (found and (found.taken_at or 0) >= asked) or time.time() > asked + _WAIT_SECONDS:
            return found or Inspection(note="The host did not answer the probes in time.")
        await asyncio.sleep(0.05)
    return None


def _request_probes(folders: Folders, profile: HostProfile) -> None:
    with suppress(OSError):
        probe_request(forward_path(folders, profile)).touch(0o600)


def _kept(folders: Folders, profile: HostProfile) -> Inspection:
    with suppress(OSError, ValueError):
        route_key, inspection = _KEPT.validate_json(_kept_path(folders, profile).read_bytes())
        if route_key == profile.route_key:
            return inspection
    return Inspection(note="The host has not been inspected.")


def _kept_path(folders: Folders, profile: HostProfile) -> Path:
    return folders.state / "inspections" / f"{profile.name}.json"


def _age(inspection: Inspection) -> float:
    return time.time() - (inspection.taken_at or 0)


def _sum(amounts: list[int | None]) -> int | None:
    return None if not amounts or None in amounts else sum(amount or 0 for amount in amounts)
