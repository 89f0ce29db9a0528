"""The user's hosts, kept in one versioned file in their config folder."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, Field, ValidationError, model_validator

from local_coding_slm import PRODUCT
from local_coding_slm.config.host import HostKind
from local_coding_slm.config.saved_hosts import FORMAT, SavedHost, first_problem, read_hosts
from local_coding_slm.config.settings import Folders, Settings
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.guard.url import check_base_url
from local_coding_slm.storage import locked, write_atomically
from slm_console.display import GIB
from slm_console.hosts.faults import HopError
from slm_console.hosts.ssh.config import Destination, resolve_route
from slm_console.masking import Mask

KIND_WORDS: Mapping[HostKind, str] = {
    "local": "this machine",
    "ssh": "SSH",
    "external": "SSH, forward by hand",
    "lan": "LAN, no login",
}


def _destination(text: str) -> str:
    Destination.parse(text)
    return text


class HostProfile(SavedHost):
    model_config = ConfigDict(extra="forbid")

    ssh: Annotated[str, AfterValidator(_destination)] | None = None
    vram_gib: float | None = Field(default=None, gt=0, le=4096)
    """As the user typed it. It wins over a probe."""
    halo: bool = False
    """An AMD machine with unified memory, whose GPU can also use GTT."""

    @model_validator(mode="after")
    def _has_one_way_in(self) -> Self:
        if (self.ssh is not None, self.url is not None) != (self.over_ssh, not self.over_ssh):
            raise ValueError("it needs either an SSH destination or a URL")
        if self.url and check_base_url(self.url).loopback != (self.kind == "local"):
            raise ValueError("this machine needs a loopback URL, and a LAN host a private address")
        return self

    @property
    def over_ssh(self) -> bool:
        return self.kind in ("ssh", "external")

    @property
    def vram(self) -> int | None:
        return None if self.vram_gib is None else round(self.vram_gib * GIB)

    @property
    def route_key(self) -> str:
        """Equal for two versions of a profile that lead to the same place."""
        return json.dumps([self.name, *self.forward_key])

    @property
    def forward_key(self) -> tuple[object, ...]:
        """Equal for profiles that one running forward serves, whatever their names."""
        return self.kind, self.ssh, self.ssh_config, self.local_port, self.remote_port


def make_profile(fields: Mapping[str, object]) -> HostProfile:
    """A profile from what the user typed."""
    try:
        return HostProfile.model_validate(fields)
    except ValidationError as error:
        raise SlmError(Code.INVALID_INPUT, first_problem(error), "Correct it; nothing was changed.") from None


def load_profiles(folders: Folders) -> list[HostProfile]:
    return read_hosts(folders.hosts_file, HostProfile)


def find_profile(folders: Folders, name: str) -> HostProfile:
    profiles = load_profiles(folders)
    for profile in profiles:
        if profile.name == name:
            return profile
    known = ", ".join(profile.name for profile in profiles)
    next_step = f"Name one of: {known}." if known else f"Add one: `{PRODUCT} host add NAME --ssh user@<host>`."
    raise SlmError(Code.INVALID_INPUT, f"There is no host named {name}.", next_step)


def active_profile(settings: Settings) -> HostProfile | None:
    """The profile that the servers really use: none, if their URL has since been pointed elsewhere."""
    if settings.host_name is None:
        return None
    wanted = (settings.host_name, settings.base_url)
    return next((host for host in load_profiles(settings.folders) if (host.name, host.base_url) == wanted), None)


def profiles_in_use(settings: Settings) -> list[HostProfile]:
    return [profile for host in settings.each_host() if (profile := active_profile(host))]


def hosts_meant(settings: Settings, name: str | None) -> list[Settings]:
    """The settings on the host of that name, in use or not; with no name, on each host in use."""
    if name is None:
        return settings.each_host()
    in_use = [host for host in settings.each_host() if host.host_name == name]
    return in_use or [settings.on_host(find_profile(settings.folders, name))]


def pinned_to(host: Settings) -> dict[str, str]:
    """The environment under which a server or a command has that host alone in use. It holds no key."""
    keys = ("OLLAMA_BASE_URL", "OLLAMA_FAST_MODEL", "OLLAMA_STRONG_MODEL", "OLLAMA_NUM_CTX", "SLM_BACKEND")
    values = host.by_key()
    named = {key: str(values[key] or "") for key in (*keys, "SLM_HOST_SLOTS", "SLM_HOST_NAME", "SLM_HOST_KIND")}
    # An empty value would count as unset, and let the user's own list through.
    return named | {"SLM_MORE_HOSTS": ","}


@contextmanager
def changing_profiles(folders: Folders) -> Iterator[dict[str, HostProfile]]:
    """The profiles by name, written back unless the block raises."""
    with locked(folders.config / "hosts.lock"):
        profiles = {profile.name: profile for profile in load_profiles(folders)}
        yield profiles
        hosts = [_stored(profile) for profile in profiles.values()]
        write_atomically(folders.hosts_file, f"{json.dumps({'format': FORMAT, 'hosts': hosts}, indent=2)}\n".encode())


def _stored(profile: HostProfile) -> dict[str, object]:
    fields = profile.model_dump(exclude_none=True)
    return fields | ({"api_key": profile.api_key.get_secret_value()} if profile.api_key else {})


def personal_names(folders: Folders) -> set[str]:
    """SSH host names, aliases and user names, as typed and as resolved. Loopback names tell nothing."""
    names = {name for host in load_profiles(folders) if host.ssh for name in _names(host.ssh, host.ssh_config)}
    return names - {"localhost", "127.0.0.1", "::1"}


def personal_mask(folders: Folders, also: Iterable[str] = ()) -> Mask:
    """The one for every screen and report. People name a profile after its machine."""
    return Mask([*personal_names(folders), *also], [host.name for host in load_profiles(folders)])


def route_digest(profile: HostProfile) -> str:
    """Changes when the profile, or the ssh_config behind it, comes to name another machine or user."""
    way = [profile.ssh, profile.remote_port, sorted(_names(profile.ssh, profile.ssh_config))] if profile.ssh else []
    return hashlib.sha256(json.dumps([profile.url, *way]).encode()).hexdigest()[:16]


@lru_cache(maxsize=64)
def _names(destination: str, config: str | None) -> frozenset[str]:
    typed = Destination.parse(destination)
    names = {typed.host, typed.user}
    with suppress(HopError):
        for target in resolve_route(destination, config):
            names |= {target.destination.host, target.hostname, target.user, target.option("hostkeyalias")}
    return frozenset(name for name in names if name)
