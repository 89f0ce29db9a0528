"""The servers that speak this API, a row each: how it is known, and how it tells its window and slots."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar
from urllib.parse import quote

from local_coding_slm.backends.http import HostHttp, Wire
from local_coding_slm.backends.openai import wire
from local_coding_slm.errors import Code, SlmError

_Wire = TypeVar("_Wire", bound=Wire)


class Room(NamedTuple):
    """None is not told."""

    window: int | None
    slots: int | None = None


@dataclass(frozen=True)
class Server:
    title: str
    room: Callable[[HostHttp, wire.Model], Awaitable[Room]]
    may_cut: bool
    """Whether it may shorten a prompt that is too long, where the others refuse it."""
    options: Mapping[str, object]
    """Its own words for "no penalty on repetition", which code is full of, and for "no thinking"."""


async def _window_of_a_slot(http: HostHttp, model: wire.Model) -> Room:
    props = await _if_known(http, f"/props?model={quote(model.id)}" if model.status else "/props", wire.Props)
    props = props or wire.Props()
    window = (props.default_generation_settings or props).n_ctx or (await _listed_window(http, model)).window
    return Room(window, max(props.total_slots or 0, 0) or None)


async def _listed_window(http: HostHttp, model: wire.Model) -> Room:
    return Room(model.max_model_len or (model.meta.n_ctx if model.meta else None))


async def _window_as_loaded(http: HostHttp, model: wire.Model) -> Room:
    for listed in (await http.look_up("/api/v1/models", wire.StudioModels)).models:
        loaded = [each for each in listed.loaded_instances if model.id in (each.id, listed.key)]
        if windows := [each.config.context_length for each in loaded if each.config.context_length]:
            return Room(min(windows))
    raise SlmError(
        Code.MODEL_NOT_FOUND,
        f"{model.id} is not loaded in LM Studio, so its window is not known.",
        "Load it there, with a context length of 16384 or more.",
    )


_BY_OWNER = {
    "llamacpp": Server("llama.cpp", _window_of_a_slot, may_cut=False, options={"repeat_penalty": 1}),
    "vllm": Server("vLLM", _listed_window, may_cut=False, options={"repetition_penalty": 1}),
}
_LM_STUDIO = Server(
    "LM Studio", _window_as_loaded, may_cut=True, options={"repeat_penalty": 1, "reasoning_effort": "none"}
)
_OTHER = Server("A server with OpenAI's API", _listed_window, may_cut=True, options={})


async def recognise(http: HostHttp, models: Sequence[wire.Model]) -> Server:
    if server := next((_BY_OWNER[model.owned_by] for model in models if model.owned_by in _BY_OWNER), None):
        return server
    if await _if_known(http, "/api/v1/models", wire.StudioModels):
        return _LM_STUDIO
    if await _if_known(http, "/api/version", wire.Version):
        raise SlmError(
            Code.INVALID_SETTINGS,
            "The host is Ollama, which through this API cuts long prompts and hides which models are hosted ones.",
            "Set SLM_BACKEND=ollama, or run `local-coding-slm host edit NAME --backend ollama`.",
        )
    return _OTHER


async def _if_known(http: HostHttp, path: str, shape: type[_Wire]) -> _Wire | None:
    try:
        return await http.look_up(path, shape)
    except SlmError as error:
        if error.code is Code.HOST_ERROR:
            return None
        raise
