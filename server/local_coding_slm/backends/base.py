"""What the rest of the product needs from a model host. Every failure is an SlmError."""

from collections.abc import AsyncGenerator, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, Protocol, TypeVar, runtime_checkable

from local_coding_slm.guard.tags import full_tag

TEMPERATURE = 0.2


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class ChatRequest:
    tag: str
    messages: Sequence[Message]
    max_tokens: int
    window: int
    schema: Mapping[str, Any] | None = None
    temperature: float = TEMPERATURE
    seed: int | None = None
    """None leaves it to the host, which draws one."""
    stop: Sequence[str] = ()


@dataclass(frozen=True)
class Completion:
    """A stream that reached its end. Whether its text is a usable answer is judged elsewhere."""

    text: str
    hit_limit: bool
    tool_calls: tuple[object, ...]
    prompt_tokens: int | None
    answer_tokens: int | None
    load_ms: float
    prompt_ms: float
    answer_ms: float


@dataclass(frozen=True)
class InstalledModel:
    tag: str
    size: int
    digest: str
    cloud: bool


@dataclass(frozen=True)
class LoadedModel:
    tag: str
    size: int
    size_vram: int
    context: int | None
    expires_at: datetime | None

    @property
    def placement(self) -> Literal["gpu", "split", "cpu", "unknown"]:
        if self.size_vram == 0:
            return "cpu"
        if self.size_vram > self.size:
            return "unknown"
        return "gpu" if self.size_vram == self.size else "split"

    @property
    def processor(self) -> str:
        """The placement in the words of `ollama ps`."""
        if self.placement != "split":
            return {"cpu": "100% CPU", "gpu": "100% GPU", "unknown": "Unknown"}[self.placement]
        # Go rounds halves up; Python's round() would go to the even number.
        cpu = int((self.size - self.size_vram) / self.size * 100 + 0.5)
        return f"{cpu}%/{100 - cpu}% CPU/GPU"


@dataclass(frozen=True)
class PullProgress:
    status: str
    digest: str | None
    total: int | None
    completed: int | None


class ChatBackend(Protocol):
    """What a call needs of any server."""

    async def version(self) -> str: ...

    async def installed(self) -> list[InstalledModel]: ...

    async def window(self, tag: str) -> int:
        """The tokens that one request may use. Raises unless the model is installed and runs on the host."""

    def slots(self, tag: str) -> int | None:
        """How many requests the server runs at once, if `window` has found that out."""

    async def chat(self, request: ChatRequest, on_token: Callable[[str], None]) -> Completion: ...

    async def aclose(self) -> None: ...


@runtime_checkable
class ModelAdmin(ChatBackend, Protocol):
    """A server that also downloads, loads and places its models, as Ollama does."""

    async def loaded(self) -> list[LoadedModel]: ...

    async def architecture(self, tag: str) -> Mapping[str, Any]:
        """The model's GGUF metadata, per-layer arrays included."""

    async def load(self, tag: str) -> None: ...

    async def unload(self, tag: str) -> None: ...

    def pull(self, tag: str) -> AsyncGenerator[PullProgress]: ...


_Model = TypeVar("_Model", InstalledModel, LoadedModel)


def find_model(models: Iterable[_Model], tag: str) -> _Model | None:
    return next((model for model in models if full_tag(model.tag) == full_tag(tag)), None)
