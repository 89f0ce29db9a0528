"""The fields that add or change a host, and what they mean for its profile."""

from collections.abc import Mapping

from slm_console.hosts.choosing import kind_of_url
from slm_console.hosts.profiles import HostProfile
from slm_console.tui.form import Field

FIND_OUT, ALONE, BESIDE = "find out", "alone", "with the others"
NO_KEY = "-"
_BY_HAND = "I run ssh -N -L myself"
_HALO = "unified (AMD Halo)"
_MAY_BE_EMPTY = ("ssh_config", "vram_gib", "slots")


def host_fields(host: HostProfile | None) -> list[Field]:
    has_key = host is not None and host.api_key is not None
    fields = [
        Field("address", "Host", "user@host, an ssh_config alias, or http://address:port", personal=True),
        Field("name", "Name", "taken from the host", personal=True),
        Field("ssh_config", "ssh_config", "~/.ssh/config", personal=True),
        Field("local_port", "Local port", "a free one"),
        Field("remote_port", "Port there", "11434, or that of llama.cpp, vLLM or LM Studio"),
        Field("backend", "Server", choices=("ollama", "openai") if host else (FIND_OUT, "ollama", "openai")),
        Field(
            "api_key", "API key", f"one is saved; {NO_KEY} removes it" if has_key else "if it asks for one", secret=True
        ),
        Field("slots", "Slots", "how many requests it runs at once"),
        Field("fast_model", "Fast model", "as now"),
        Field("strong_model", "Strong model", "as now"),
        Field("only", "Serves", choices=("both", "fast", "strong")),
        Field("num_ctx", "Context", "as now"),
        Field("vram_gib", "VRAM in GiB", "only if no probe can tell"),
        Field("memory", "GPU memory", choices=("its own", _HALO)),
        Field("forward", "Forward", choices=("run it for me", _BY_HAND)),
    ]
    return fields if host else [*fields, Field("use", "Use it", choices=(BESIDE, ALONE, "not yet"))]


def typed_values(host: HostProfile) -> dict[str, str]:
    """The key is never put back on a screen."""
    values = {name: str(value) for name, value in vars(host).items() if value is not None and name != "api_key"}
    choices = {"memory": _HALO * host.halo, "forward": _BY_HAND * (host.kind == "external")}
    return values | choices | {"address": host.ssh or host.url or ""}


def profile_fields(typed: Mapping[str, str]) -> dict[str, object]:
    """What is left empty keeps its value, unless nothing is a value for it."""
    own = {name: text for name, text in typed.items() if name in HostProfile.model_fields}
    fields: dict[str, object] = {name: text or None for name, text in own.items() if text or name in _MAY_BE_EMPTY}
    fields |= {"halo": typed["memory"] == _HALO, "only": None if typed["only"] == "both" else typed["only"]}
    if typed["api_key"] == NO_KEY:
        fields["api_key"] = None
    if typed["backend"] == FIND_OUT:
        del fields["backend"]
    address = typed["address"]
    if address.lower().startswith(("http://", "https://")):
        return fields | {"kind": kind_of_url(address), "url": address, "ssh": None}
    return fields | {"kind": "external" if typed["forward"] == _BY_HAND else "ssh", "url": None, "ssh": address}
