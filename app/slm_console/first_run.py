"""The first run: finding a model server on this machine, and choosing among its models."""

import asyncio
from dataclasses import dataclass

import psutil

from local_coding_slm import PRODUCT
from local_coding_slm.config.settings import DEFAULT, Settings
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.guard.tags import check_tag, full_tag, is_official
from slm_console.display import GIB, size
from slm_console.hosts.choosing import add_host, edit_host, kind_of_url, name_for, use_host
from slm_console.hosts.discovery import Found, discover
from slm_console.hosts.fit.estimate import Fit
from slm_console.hosts.profiles import HostProfile, active_profile, load_profiles, make_profile
from slm_console.hosts.survey import survey_hosts
from slm_console.mcp_client import open_server

USUAL_PORTS = {11434: "Ollama", 1234: "LM Studio", 9931: "llama.cpp", 8080: "an older llama.cpp", 8000: "vLLM"}
# A job asks the fast model hundreds of times. This is a little more than the default one weighs.
_MOST_FAST_BYTES = 8 * GIB


@dataclass(frozen=True)
class Proposal:
    host: HostProfile
    is_in_use: bool
    """Whether the settings already say just this."""
    lines: list[str]


async def propose(settings: Settings, url: str | None, model: str | None) -> Proposal:
    places = _places(settings, url)
    answers = await asyncio.gather(*(discover(settings.on_host(place)) for place in places))
    found = [(place, answer) for place, answer in zip(places, answers, strict=True) if answer]
    if not found:
        raise _nothing_answers(places)
    (place, server), *others = sorted(found, key=lambda pair: not pair[1].models)
    if server.problem:
        raise server.problem
    host = make_profile(vars(place) | server.fields_for(place))
    lines = [f"{server.server} answers at {host.base_url}."]
    lines += [f"So does {other.server} at {at.base_url}; --url chooses it." for at, other in others]
    tags, remarks = await _models(settings.on_host(host), server, model)
    host = make_profile(vars(host) | dict(zip(("fast_model", "strong_model"), tags, strict=True)))
    same = all(getattr(host, key) == getattr(settings, key) for key in ("base_url", "backend"))
    return Proposal(host, same and tags == (settings.fast_model, settings.strong_model), [*lines, *remarks])


def adopt(settings: Settings, host: HostProfile) -> list[str]:
    """Returns warnings."""
    fields = {key: getattr(host, key) for key in ("backend", "fast_model", "strong_model")}
    if any(saved.name == host.name for saved in load_profiles(settings.folders)):
        warnings = edit_host(settings, host.name, fields)
    else:
        add_host(settings, fields | {"name": host.name, "kind": host.kind, "url": host.url, "api_key": host.api_key})
        warnings = []
    return warnings if host.name == settings.host_name else use_host(settings, host.name)


async def ask_through_a_server() -> None:
    """The whole way of an agent's call. Raises what it ends with."""
    async with open_server("slm-check", env={"SLM_WARM_UP": "0"}) as server:
        reply = await server.call("local_explain", {"task": "Say in five words what `x = 1` does."})
    if reply.error:
        raise SlmError(reply.error.code, reply.error.message, f"Run `{PRODUCT} status`: it shows each hop.")


def _places(settings: Settings, url: str | None) -> list[HostProfile]:
    """A host that the user has chosen is never given up for one that merely answers."""
    if not url and (chosen := active_profile(settings)):
        return [chosen]
    url = url or (settings.base_url if settings.source("OLLAMA_BASE_URL") != DEFAULT else None)
    return [_at(settings, each) for each in ([url] if url else [f"http://127.0.0.1:{port}" for port in USUAL_PORTS])]


def _at(settings: Settings, url: str) -> HostProfile:
    saved, kind = load_profiles(settings.folders), kind_of_url(url)
    fields = {key: getattr(settings, key) for key in ("fast_model", "strong_model", "num_ctx")}
    new = make_profile(fields | {"name": name_for(kind, [host.name for host in saved]), "kind": kind, "url": url})
    # A key is sent to its own host alone.
    key = settings.api_key if new.base_url == settings.base_url else None
    return next((host for host in saved if host.url == new.url), new.model_copy(update={"api_key": key}))


def _nothing_answers(places: list[HostProfile]) -> SlmError:
    if len(places) == 1:
        step = f"Start it, or name another with --url. For a host behind SSH, run `{PRODUCT} tunnel up`."
        return SlmError(Code.CONNECTION_FAILURE, f"No model server answers at {places[0].base_url}.", step)
    tried = ", ".join(f"{name} at {port}" for port, name in USUAL_PORTS.items())
    return SlmError(
        Code.CONNECTION_FAILURE,
        f"No model server answers at this machine's usual ports: {tried}.",
        f"Start one, or give its --url. `{PRODUCT} host add` adds another machine, and `{PRODUCT} try` needs none.",
    )


async def _models(host: Settings, server: Found, named: str | None) -> tuple[tuple[str, str], list[str]]:
    """The fast and the strong one, and what to say of them."""
    any_name = host.allow_unofficial_tags or host.backend != "ollama"
    if named:
        check_tag(named, allow_unofficial=any_name)
    usable = [tag for tag in server.chat_models if full_tag(tag) == full_tag(named or tag)]
    if not (usable := [tag for tag in usable if any_name or is_official(tag)]):
        raise _no_model(host, server, named)
    survey = await survey_hosts(host, also=usable)
    remarks = []
    if survey.fit.vram is None and host.backend == "ollama" and host.host_kind == "local":
        memory = _memory() // 2
        survey = await survey_hosts(host, survey.chain, vram=memory, also=usable)
        remarks.append(f"No GPU was found, so the fit is judged for half of this machine's memory, {size(memory)}.")
    rows = sorted(filter(None, map(survey.fit.row, usable)), key=lambda row: row.weights_bytes or 0)
    fitting = [row for row in rows if row.verdict != "spills"] or rows[:1]
    quick = [row for row in fitting if (row.weights_bytes or 0) <= _MOST_FAST_BYTES] or fitting[:1]
    fast, strong = _kept(host.fast_model, fitting) or quick[-1], _kept(host.strong_model, fitting) or fitting[-1]
    remarks += [f"{tier} {row.model}  {row.line}".rstrip() for tier, row in (("Fast:  ", fast), ("Strong:", strong))]
    return (fast.model, strong.model), remarks


def _memory() -> int:
    return psutil.virtual_memory().total


def _kept(tag: str, rows: list[Fit]) -> Fit | None:
    return next((row for row in rows if full_tag(row.model) == full_tag(tag)), None)


def _no_model(host: Settings, server: Found, named: str | None) -> SlmError:
    message = f"{server.server} at {host.base_url} has {f'no {named}' if named else 'no model that can be used'}."
    step = "Load a model there, and run this again."
    if host.backend == "ollama":
        step = f"Run `ollama pull {named or host.fast_model}`, and then this again."
        step += " OLLAMA_ALLOW_UNOFFICIAL_TAGS=1 allows a model from outside the library." * bool(server.chat_models)
    return SlmError(Code.MODEL_NOT_FOUND, f"{message} It has: {', '.join(server.models) or 'none'}.", step)
