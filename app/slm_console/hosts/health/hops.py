"""The verdict on each hop between a server and the GPU."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from local_coding_slm import PRODUCT
from local_coding_slm.backends.base import InstalledModel, find_model
from local_coding_slm.backends.faults import Faults
from local_coding_slm.config.settings import Settings
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.guard.tags import check_tag, cloud_refusal
from slm_console.display import size
from slm_console.hosts import faults
from slm_console.hosts.faults import Fault, HopName
from slm_console.hosts.forward.status import ForwardStatus
from slm_console.hosts.guide import forward_by_hand
from slm_console.hosts.hardware.inspection import GpuMemory
from slm_console.hosts.profiles import HostProfile

State = Literal["ok", "warn", "fail", "skip", "unknown"]
NOT_INSTALLED = "Not installed on the host:"


@dataclass(frozen=True)
class Hop:
    name: HopName
    state: State
    detail: str
    fix: str = ""


def not_reached(name: HopName) -> Hop:
    return Hop(name, "unknown", "not reached")


def link_hops(profile: HostProfile | None, forward: ForwardStatus | None, listening: bool) -> tuple[Hop, Hop]:
    """The SSH and forward hops. `listening` is whether anything accepts on the local port."""
    if profile is None or not profile.over_ssh:
        return Hop("SSH", "skip", "not used"), Hop("forward", "skip", "not used")
    if forward and not forward.ended:
        return _running_hops(profile, forward)
    if listening and profile.kind == "external":
        return Hop("SSH", "skip", f"{profile.ssh}, run by hand"), Hop("forward", "ok", "its local port is open")
    if listening:
        detail = f"Another program answers on port {profile.local_port}, and may lead elsewhere."
        stranger = Hop("forward", "warn", detail, f"{faults.TUNNEL_UP} names it.")
        return Hop("SSH", "unknown", f"{profile.ssh}, not connected"), stranger
    if forward and forward.fault:
        return _broken_link(profile, forward.fault, "")
    fix = f"Run `{forward_by_hand(profile)}`." if profile.kind == "external" else f"Run {faults.TUNNEL_UP}."
    return Hop("SSH", "unknown", f"{profile.ssh}, not connected"), Hop("forward", "fail", "The forward is down.", fix)


def server_hop_name(settings: Settings) -> HopName:
    return "Ollama" if settings.backend == "ollama" else "server"


def silent_server_hop(
    settings: Settings, profile: HostProfile | None, forward: ForwardStatus | None, error: SlmError
) -> Hop:
    """The server gave no proper answer, although the hops before it are whole."""
    name, message, fix = server_hop_name(settings), error.message, error.next_step
    silent = error.code is Code.CONNECTION_FAILURE
    if forward and forward.state == "up" and forward.fault:
        if forward.fault.hop != "Ollama":
            return _failed(forward.fault)
        silent, message, fix = True, forward.fault.message, forward.fault.fix
    elif silent and profile and profile.over_ssh:
        message = f"The local port is open, but no answer comes from the host's 127.0.0.1:{profile.remote_port}."
        fix = faults.nothing_listening(profile.remote_port).fix
    elif silent and profile and profile.kind == "lan":
        fix = f"Start it, bound to that address; `{PRODUCT} host guide` prints the commands."
    elif silent and profile is None:
        fix = f"Start it with `ollama serve`, or add your GPU host: `{PRODUCT} host add NAME --ssh user@<host>`."
    if silent and name == "server":
        fix = f"Start the model server; `{PRODUCT} host guide` prints a command for it."
    return Hop(name, "fail", message, fix)


def models_hop(settings: Settings, installed: Sequence[InstalledModel]) -> Hop:
    tags = list(dict.fromkeys(map(settings.tag, settings.tiers)))
    try:
        for tag in tags:
            check_tag(tag, allow_unofficial=settings.allow_unofficial_tags or settings.backend != "ollama")
            if (model := find_model(installed, tag)) and model.cloud:
                raise cloud_refusal(tag)
    except SlmError as error:
        return Hop("models", "fail", error.message, error.next_step)
    missing = [tag for tag in tags if find_model(installed, tag) is None]
    if not missing:
        return Hop("models", "ok", ", ".join(tags))
    detail = f"{NOT_INSTALLED} {', '.join(missing)}."
    if settings.backend != "ollama":
        has = ", ".join(model.tag for model in installed) or "no model"
        return Hop("models", "fail", f"{detail} It has {has}.", Faults(settings).not_installed(missing[0]).next_step)
    command = f"{PRODUCT} pull {missing[0]}" if len(missing) == 1 else f"{PRODUCT} pull"
    return Hop("models", "fail", detail, f"Run `{command}`.")


def gpu_hop(memory: GpuMemory, *, warned: bool, on_gpu: bool) -> Hop:
    known = ", ".join(part for part in (memory.name, memory.total and size(memory.total)) if part)
    if warned:
        # The chain's warnings say which model and what to do, and are shown beside the hops.
        return Hop("GPU", "warn", known or "not fully used")
    if memory.name or on_gpu:
        return Hop("GPU", "ok", known or "the loaded models are on it")
    if known:
        return Hop("GPU", "unknown", f"{known}, as typed")
    return Hop("GPU", "unknown", "not known", f"Run `{PRODUCT} host inspect`, or give the host its VRAM.")


def _running_hops(profile: HostProfile, forward: ForwardStatus) -> tuple[Hop, Hop]:
    if forward.state == "up":
        through = f", through the system's ssh: {forward.fallback}" if forward.fallback else ""
        route = f"127.0.0.1:{profile.local_port} to the host's 127.0.0.1:{profile.remote_port}"
        return Hop("SSH", "ok", f"{profile.ssh}{through}"), Hop("forward", "ok", route)
    if forward.fault:
        when = forward.word.capitalize() if forward.state == "retrying" else "Trying again"
        return _broken_link(profile, forward.fault, f" {when}.")
    doing = "waiting for an answer" if forward.state == "asking" else "connecting"
    return Hop("SSH", "warn", f"{profile.ssh}, {doing}"), not_reached("forward")


def _broken_link(profile: HostProfile, fault: Fault, outlook: str) -> tuple[Hop, Hop]:
    broken = Hop(fault.hop, "fail", fault.message + outlook, fault.fix)
    if fault.hop == "SSH":
        return broken, not_reached("forward")
    return Hop("SSH", "unknown", f"{profile.ssh}, not connected"), broken


def _failed(fault: Fault) -> Hop:
    return Hop(fault.hop, "fail", fault.message, fault.fix)
