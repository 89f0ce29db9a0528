"""Finding out which server answers at a host, and which models it has."""

import asyncio
import os
from collections.abc import Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass

from local_coding_slm import PRODUCT
from local_coding_slm.backends.registry import BACKENDS, make_backend
from local_coding_slm.config.host import Backend, HostConfig, HostModels, is_tag
from local_coding_slm.config.settings import DEFAULT, Settings, is_set
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.guard.tags import full_tag
from slm_console.hosts.choosing import add_host, draft_host, edit_host
from slm_console.hosts.profiles import HostProfile, load_profiles, make_profile

_SECONDS, _MOST_SLOTS = 4.0, 64
_TIER_FIELDS = ("fast_model", "strong_model")


@dataclass(frozen=True)
class Found:
    backend: Backend
    server: str = "A server with OpenAI's API"
    models: tuple[str, ...] = ()
    problem: SlmError | None = None
    slots: int | None = None

    @property
    def chat_models(self) -> list[str]:
        return [name for name in self.models if is_tag(name) and "embed" not in name.lower()]

    def fields_for(self, profile: HostProfile) -> dict[str, object]:
        """Ollama can download what the profile names. Another server has what it has."""
        usable = self.chat_models
        listed = set(map(full_tag, usable))
        lacking = [field for field in _TIER_FIELDS if full_tag(getattr(profile, field)) not in listed]
        had = [getattr(profile, field) for field in _TIER_FIELDS if field not in lacking]
        models = dict.fromkeys(lacking, (had or usable)[0]) if usable and self.backend != "ollama" else {}
        slots = {"slots": min(self.slots, _MOST_SLOTS)} if self.slots and profile.slots is None else {}
        return {"backend": self.backend, **models, **slots}

    @property
    def notes(self) -> list[str]:
        lines = [f"{self.server} answers. Its models: {', '.join(self.models) or 'none yet'}."]
        lines += [f"Requests at once: {self.slots}."] * bool(self.slots)
        if self.models and not any(map(is_tag, self.models)):
            lines.append("No setting can hold these names. Give the model a plain one, with llama.cpp's --alias.")
        return [f"{self.problem.message} {self.problem.next_step}"] if self.problem else lines


async def discover(host: HostConfig, *only: Backend) -> Found | None:
    """None if nothing that is known answers. Ollama is tried first, since it speaks both APIs."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS):
            for name in only or BACKENDS:
                try:
                    return await _ask(host.model_copy(update={"backend": name}))
                except SlmError as error:
                    if error.code in (Code.INVALID_SETTINGS, Code.HOST_BUSY) and name == "openai":
                        return Found(name, problem=error)
                    if error.code is Code.CONNECTION_FAILURE:
                        break
    return None


async def add_discovered(settings: Settings, fields: Mapping[str, object]) -> tuple[HostProfile, list[str]]:
    """Adds a host with the backend and models that it turns out to have, and says what was found."""
    # Until the backend is known, any model name may be right.
    draft = draft_host(settings, {"backend": "openai", **fields})
    draft = make_profile(vars(draft) | {"api_key": draft.api_key or _key_meant_for(draft, settings)})
    only = [draft.backend] if "backend" in fields else []
    found = None if draft.over_ssh else await discover(settings.on_host(draft), *only)
    if found:
        given = {**fields, **found.fields_for(draft), **{name: value for name, value in fields.items() if value}}
    else:
        hinted = fields.get("api_key") or str(fields.get("url")).lower().rstrip("/ ").endswith("/v1")
        given = {"backend": "openai" if hinted else "ollama", **fields}
    profile = add_host(settings, given | {"api_key": draft.api_key if given["backend"] == "openai" else None})
    silent = [] if profile.over_ssh else [f"Nothing answers there yet. `{PRODUCT} status` will tell when it does."]
    return profile, found.notes if found else silent


async def correct_backend(host: Settings, profile: HostProfile) -> list[str]:
    """For a host behind SSH, which cannot be asked until its forward is up. Models that the user named stay."""
    found = await discover(host)
    if found is None:
        return []
    defaults = HostModels()
    unnamed = [field for field in _TIER_FIELDS if getattr(profile, field) == getattr(defaults, field)]
    changes = {
        field: value
        for field, value in found.fields_for(profile).items()
        if field in ("backend", "slots", *unnamed) and value != getattr(profile, field)
    }
    if not changes:
        return []
    made = ", ".join(f"{field.replace('_', ' ')} {value}" for field, value in changes.items())
    return [*found.notes, *edit_host(host, profile.name, changes), f"{profile.name} now has {made}."]


async def _ask(host: HostConfig) -> Found:
    async with aclosing(make_backend(host)) as backend:
        version = await backend.version()
        models = tuple(model.tag for model in await backend.installed() if not model.cloud)
        if host.backend == "ollama":
            return Found("ollama", f"Ollama {version}", models)
        try:
            # llama.cpp lists its models to anyone, and asks for its key only here.
            await (backend.window(models[0]) if models else backend.version())
        except SlmError as error:
            return Found("openai", version, models, error if error.code is Code.INVALID_SETTINGS else None)
        return Found("openai", version, models, slots=backend.slots(models[0]) if models else None)


def _key_meant_for(draft: HostProfile, settings: Settings) -> str | None:
    """The key in the settings if it is for this URL, or one in the environment that is no other host's."""
    current = settings.api_key.get_secret_value() if settings.api_key else None
    if current and draft.url == settings.base_url:
        return current
    taken = {host.api_key.get_secret_value() for host in load_profiles(settings.folders) if host.api_key}
    if settings.backend == "openai" and settings.source("OLLAMA_BASE_URL") != DEFAULT:
        taken.add(current or "")
    key = os.environ.get("SLM_API_KEY", "").strip()
    return key if is_set(key) and key not in taken else None
