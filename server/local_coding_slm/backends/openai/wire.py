"""The parts of these servers' replies that are read."""

from typing import Any

from pydantic import Field

from local_coding_slm.backends.http import Wire


class Meta(Wire):
    size: int = 0
    n_ctx: int | None = None


class Model(Wire):
    id: str
    owned_by: str | None = None
    aliases: list[str] = Field(default_factory=list)
    meta: Meta | None = None
    status: Any = None
    """Only when llama.cpp routes among several models."""
    max_model_len: int | None = None


class Models(Wire):
    data: list[Model]


class Version(Wire):
    version: str


class Generation(Wire):
    n_ctx: int | None = None


class Props(Wire):
    default_generation_settings: Generation | None = None
    n_ctx: int | None = None
    total_slots: int | None = None


class InstanceConfig(Wire):
    context_length: int | None = None


class Instance(Wire):
    id: str = ""
    config: InstanceConfig


class StudioModel(Wire):
    key: str
    loaded_instances: list[Instance]


class StudioModels(Wire):
    models: list[StudioModel]


class Function(Wire):
    name: str | None = None
    arguments: str | None = None


class ToolCall(Wire):
    index: int = 0
    function: Function | None = None


class Delta(Wire):
    content: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[ToolCall] | None = None


class Choice(Wire):
    delta: Delta | None = None
    finish_reason: str | None = None


class Usage(Wire):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Timings(Wire):
    prompt_ms: float | None = None
    predicted_ms: float | None = None


class Chunk(Wire):
    choices: list[Choice] | None = None
    usage: Usage | None = None
    timings: Timings | None = None
    error: Any = None
    message: Any = None
    """Of an error, in older versions of vLLM and llama.cpp."""
