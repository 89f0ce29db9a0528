"""Adding, changing, choosing and removing hosts, and what each does to the servers' settings and the forwards."""

import itertools
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from local_coding_slm import PRODUCT
from local_coding_slm.config.host import HostKind, HostModels
from local_coding_slm.config.saved_hosts import FORWARD_PORT, OLLAMA_PORT
from local_coding_slm.config.settings import Settings, save_user_settings
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.guard.tags import check_tag, model_warning
from local_coding_slm.guard.url import check_base_url
from slm_console.hosts.forward.control import keep_only, take_down
from slm_console.hosts.profiles import (
    HostProfile,
    active_profile,
    changing_profiles,
    find_profile,
    load_profiles,
    make_profile,
)
from slm_console.hosts.user_settings import saved_values, write_choice


def kind_of_url(url: str) -> HostKind:
    try:
        return "local" if check_base_url(url).loopback else "lan"
    except ValueError as error:
        raise SlmError(Code.INVALID_INPUT, f"The URL is not valid: {error}.", "Reach the host over SSH.") from None


def name_for(address: str, taken: Collection[str]) -> str:
    """A name for a host that was given none: its SSH alias, or the first part of its host name."""
    named = re.fullmatch(r"(?:.*@)?([A-Za-z][\w-]{0,34})(?:\.[\w.-]*)?(?::\d+)?", address.strip(), re.ASCII)
    numbered = (f"{named[1] if named else 'host'}-{number}" for number in itertools.count(2 if named else 1))
    return next(name for name in itertools.chain([named[1]] if named else [], numbered) if name not in taken)


def draft_host(settings: Settings, fields: Mapping[str, object]) -> HostProfile:
    """Checked, and not saved. Models and context that are not given are those in use, if on the same backend."""
    backend = fields.get("backend", "ollama")
    source = settings if backend == settings.backend and (backend == "ollama" or fields.get("url")) else HostModels()
    taken = [host.name for host in load_profiles(settings.folders)]
    name = fields.get("name") or name_for(str(fields.get("ssh") or ""), taken)
    _require_free(str(name), taken)
    return _checked(settings, {key: getattr(source, key) for key in HostModels.model_fields}, {**fields, "name": name})


def add_host(settings: Settings, fields: Mapping[str, object]) -> HostProfile:
    with changing_profiles(settings.folders) as profiles:
        profile = draft_host(settings, fields)
        profiles[profile.name] = profile
    return profile


def edit_host(settings: Settings, name: str, changes: Mapping[str, object]) -> list[str]:
    """Returns warnings. A change to a host in use reaches the servers at once."""
    before = _chosen(settings)
    with changing_profiles(settings.folders) as profiles:
        old = find_profile(settings.folders, name)
        new = profiles[name] = _checked(settings, vars(old), {**changes, "name": name})
        # A key is sent to its own host alone.
        loses_key = old.api_key and "api_key" not in changes and (old.url, old.ssh) != (new.url, new.ssh)
        if loses_key:
            profiles[name] = new.model_copy(update={"api_key": None})
        now = _side_by_side([host.name for host in before], profiles)
    dropped = [f"The API key was for the old address, and is dropped. `{PRODUCT} host edit --ask-key` sets one."]
    return [*(_use(settings, now, before) if old in before else host_warnings(new)), *dropped * bool(loses_key)]


def rename_host(settings: Settings, name: str, new_name: str) -> list[str]:
    """Its forward goes on running."""
    before = _chosen(settings)
    with changing_profiles(settings.folders) as profiles:
        old = find_profile(settings.folders, name)
        _require_free(new_name, profiles)
        new = make_profile(vars(old) | {"name": new_name})
        renamed = [new if host is profiles[name] else host for host in profiles.values()]
        profiles.clear()
        profiles.update({host.name: host for host in renamed})
    return _use(settings, [new if host == old else host for host in before], before) if old in before else []


def use_host(settings: Settings, *names: str) -> list[str]:
    """Point the servers at these hosts. Returns warnings: of the LAN, and of each setting replaced or overridden."""
    before = _chosen(settings)
    now = [find_profile(settings.folders, name) for name in dict.fromkeys(names)]
    if len(now) > 1:
        with changing_profiles(settings.folders) as profiles:
            now = _side_by_side([host.name for host in now], profiles)
    return _use(settings, now, before)


def beside_those_in_use(settings: Settings, name: str) -> HostProfile:
    """Gives a host's forward a local port that none in use has, so that it can log in while they go on working."""
    with changing_profiles(settings.folders) as profiles:
        host = find_profile(settings.folders, name)
        if host.base_url in {each.base_url for each in settings.each_host() if each.way_in != host.way_in}:
            profiles[name] = _on_a_free_port(host, profiles)
        return profiles[name]


def remove_host(settings: Settings, name: str) -> bool:
    """Returns whether it was the last in use, so that the settings that it replaced are back."""
    profile, before = find_profile(settings.folders, name), _chosen(settings)
    was_last = before == [profile] and saved_values(settings.folders).get("OLLAMA_BASE_URL") == profile.base_url
    if not any(host != profile and host.forward_key == profile.forward_key for host in before):
        take_down(settings.folders, profile)
    if profile in before:
        write_choice(settings.folders, [host for host in before if host != profile], before)
    with changing_profiles(settings.folders) as profiles:
        profiles.pop(name, None)
    return was_last


def host_warnings(profile: HostProfile) -> list[str]:
    of_models = map(model_warning, dict.fromkeys([profile.fast_model, profile.strong_model]))
    return list(filter(None, [check_base_url(profile.base_url).warning, *of_models]))


def adopt_context(settings: Settings, num_ctx: int) -> list[str]:
    if profile := active_profile(settings):
        return edit_host(settings, profile.name, {"num_ctx": num_ctx})
    return save_user_settings({"OLLAMA_NUM_CTX": str(num_ctx)})


def chosen_name(settings: Settings) -> str | None:
    """The host that the user chose, even while a higher source overrides its URL."""
    return settings.host_name or saved_values(settings.folders).get("SLM_HOST_NAME")


def override_warning(settings: Settings) -> str | None:
    name = chosen_name(settings)
    if name is None or active_profile(settings):
        return None
    source = settings.source("OLLAMA_BASE_URL")
    return f"The host {name} is chosen, but OLLAMA_BASE_URL in {source} overrides it with {settings.base_url}."


def _chosen(settings: Settings) -> list[HostProfile]:
    """As the user's file has them, whichever host these settings are for."""
    saved, profiles = saved_values(settings.folders), {host.name: host for host in load_profiles(settings.folders)}
    names = [saved.get("SLM_HOST_NAME", ""), *re.split(r"[,\s]+", saved.get("SLM_MORE_HOSTS", ""))]
    return [profiles[name] for name in dict.fromkeys(names) if name in profiles]


def _side_by_side(names: Sequence[str], profiles: dict[str, HostProfile]) -> list[HostProfile]:
    """Gives each forward a local port of its own. One that we run is the first to move."""
    owners: dict[str, str] = {}
    for name in sorted(names, key=lambda name: (profiles[name].over_ssh, profiles[name].kind == "ssh")):
        host = profiles[name]
        if host.base_url in owners and not host.over_ssh:
            message = f"{owners[host.base_url]} and {name} are one host, at {host.base_url}."
            raise SlmError(Code.INVALID_INPUT, message, "Use one of them, and give it more --slots.")
        if host.base_url in owners:
            profiles[name] = _on_a_free_port(host, profiles)
        owners[profiles[name].base_url] = name
    return [profiles[name] for name in names]


def _on_a_free_port(host: HostProfile, profiles: Mapping[str, HostProfile]) -> HostProfile:
    used = {check_base_url(other.base_url).port for other in profiles.values()}
    return host.model_copy(update={"local_port": next(n for n in itertools.count(FORWARD_PORT) if n not in used)})


def _use(settings: Settings, now: Sequence[HostProfile], before: Sequence[HostProfile]) -> list[str]:
    # Two hosts may share a local port, and the old forward would carry the new host's prompts to the old one.
    keep_only(settings.folders, now)
    of_hosts = dict.fromkeys(warning for host in now for warning in host_warnings(host))
    return [*of_hosts, *write_choice(settings.folders, now, before)]


def _require_free(name: str, taken: Collection[str]) -> None:
    if name in taken:
        next_step = f"Choose another name, or change that host with `{PRODUCT} host edit {name}`."
        raise SlmError(Code.INVALID_INPUT, f"There is already a host named {name}.", next_step)


def _checked(settings: Settings, before: Mapping[str, object], changes: Mapping[str, object]) -> HostProfile:
    fields = {**before, **changes}
    if (config := changes.get("ssh_config")) and config != before.get("ssh_config"):
        fields["ssh_config"] = _existing_file(str(config))
    profile = make_profile(fields)
    if (url := changes.get("url")) and not re.search(r":\d+/*(v1/*)?$", str(url).strip().lower()):
        raise SlmError(Code.INVALID_INPUT, "The URL has no port.", f"End it with :{OLLAMA_PORT}, Ollama's usual one.")
    for field in ("fast_model", "strong_model"):
        if getattr(profile, field) != before[field]:
            any_name = settings.allow_unofficial_tags or profile.backend != "ollama"
            check_tag(getattr(profile, field), allow_unofficial=any_name)
    return profile


def _existing_file(named: str) -> str:
    try:
        path = Path(named).expanduser().absolute()
        if path.exists() and not path.is_dir():
            return str(path)
    except (OSError, RuntimeError, ValueError):
        pass
    raise SlmError(Code.INVALID_INPUT, f"The ssh_config file {named} does not exist.", "Correct its path.")
