"""Whether a model fits a GPU. Pure arithmetic.

Ollama's versions differ widely in what they allocate, so the estimate is a range. Its margins rest on the sizes in
docs/figures.md and on those that others report: 5.5 to 8.9 GB for qwen3.5:9b at a context of 4096 and 9.5 GB at
32768, and 17.1 GB for devstral-small-2 at 32768 with a q8_0 cache.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from local_coding_slm.backends.base import LoadedModel
from slm_console.display import GIB, size
from slm_console.hosts.fit.shape import ModelShape

Verdict = Literal["fits", "tight", "spills", "unknown"]

_CONTEXT_STEP = 1024
_LEAST_CONTEXT = 4096
_MOST_CONTEXT = 1 << 20
# Past this a prompt takes minutes to read, however much memory there is.
_MOST_SUGGESTED = 65_536
# Newer versions leave a vision tower and the embeddings off the GPU, and a host may keep its cache in q8_0.
_LOW_WEIGHTS, _LOW_KV = 0.8, 1.0625 / 2
# Compute buffers grow with the model up to a point. Without flash attention, each head also scores
# a batch of 512 tokens against the whole context in f32.
_BUFFER_SHARE, _MOST_BUFFERS, _LEAST_BUFFERS = 0.35, 2.25 * GIB, 64 << 20
_SCORE_BYTES = 512 * 4
_SPILL_MARGIN = 1.1


@dataclass(frozen=True)
class Need:
    low: int
    plain: int
    """The weights and an f16 cache, with nothing else."""
    high: int

    def __add__(self, other: "Need") -> "Need":
        return Need(self.low + other.low, self.plain + other.plain, self.high + other.high)

    def verdict(self, vram: int | None) -> Verdict:
        if vram is None:
            return "unknown"
        if self.high <= vram:
            return "fits"
        return "tight" if self.plain <= vram else "spills"


@dataclass(frozen=True)
class Fit:
    model: str
    num_ctx: int
    installed: bool
    verdict: Verdict = "unknown"
    weights_bytes: int | None = None
    kv_bytes: int | None = None
    need: Need | None = None
    measured: bool = False
    largest_ctx: int | None = None
    earlier: bool = False
    """It was measured while the model was loaded, which it no longer is."""
    relief_ctx: int | None = None
    """Of a model that was seen to spill: the largest context whose smaller cache makes up for what is off the GPU."""

    @property
    def amount(self) -> str:
        if self.need is None:
            return "N/A"
        if self.measured:
            return f"{size(self.need.high)} measured{' earlier' * self.earlier}"
        low, high = size(self.need.low), size(self.need.high)
        return f"{low.removesuffix(high[-4:])}–{high}"

    @property
    def line(self) -> str:
        if self.verdict == "unknown":
            return ""
        return f"{self.verdict}: {'' if self.measured else 'about '}{self.amount} at {self.num_ctx}"

    def as_json(self) -> dict[str, object]:
        bounds = {"low_bytes": self.need and self.need.low, "high_bytes": self.need and self.need.high}
        return {
            name: value for name, value in vars(self).items() if name not in ("need", "earlier", "relief_ctx")
        } | bounds


def estimate(shape: ModelShape, num_ctx: int) -> Need:
    kv = shape.kv_bytes(num_ctx)
    buffers = _LEAST_BUFFERS + min(shape.weights * _BUFFER_SHARE, _MOST_BUFFERS)
    scores = shape.heads * shape.context(num_ctx) * _SCORE_BYTES
    plain = shape.weights + kv
    return Need(int(shape.weights * _LOW_WEIGHTS + kv * _LOW_KV), plain, int(plain + buffers + scores))


def judge(
    tag: str,
    shape: ModelShape | None,
    num_ctx: int,
    vram: int | None,
    *,
    installed: bool,
    loaded: LoadedModel | None = None,
    what_if: bool = False,
) -> Fit:
    """`what_if` asks about another GPU than the host's, for which the model's present placement says nothing."""
    context = shape.context(num_ctx) if shape else num_ctx
    need = estimate(shape, num_ctx) if shape else None
    verdict = need.verdict(vram) if need else "unknown"
    measured = False
    if loaded and loaded.size and loaded.context == context:
        measured, need = True, Need(loaded.size, loaded.size, loaded.size)
        verdict = need.verdict(vram)
        if not what_if and (loaded.placement == "split" or (loaded.placement == "cpu" and vram)):
            verdict = "spills"
        elif not what_if and loaded.placement == "gpu":
            verdict = "fits"
    largest = largest_context(shape, lambda need: need.high, vram) if shape and vram else None
    if measured and verdict == "fits":
        largest = max(largest or 0, context)
    elif measured and largest and largest >= context:
        largest = None  # The measurement has shown the estimate wrong.
    weights, kv = (shape.weights, shape.kv_bytes(num_ctx)) if shape else (None, None)
    relief = None
    if shape and loaded and measured and loaded.placement == "split":
        room = estimate(shape, context).plain - int((loaded.size - loaded.size_vram) * _SPILL_MARGIN)
        relief = largest_context(shape, lambda need: need.plain, room)
    return Fit(tag, context, installed, verdict, weights, kv, need, measured, largest, relief_ctx=relief)


def largest_context(shape: ModelShape, bound: Callable[[Need], int], vram: int) -> int | None:
    contexts = range(_LEAST_CONTEXT, max(shape.context(_MOST_CONTEXT), _LEAST_CONTEXT) + 1, _CONTEXT_STEP)
    fitting = bisect_left(contexts, True, key=lambda context: bound(estimate(shape, context)) > vram)
    return contexts[fitting - 1] if fitting else None


def suggest_context(models: Sequence[tuple[Fit, ModelShape]], vram: int) -> int | None:
    """One context for all: where each fits, or at least is only tight. A model that always spills has no say."""
    each = [fit.largest_ctx or _tight_context(fit, shape, vram) for fit, shape in models]
    possible = [context for context in each if context]
    return max(min(*possible, _MOST_SUGGESTED), _LEAST_CONTEXT) if possible else None


def _tight_context(fit: Fit, shape: ModelShape, vram: int) -> int | None:
    """Never above the present one: a model that is tight already has nothing to spare."""
    if fit.measured and fit.verdict == "spills":
        return fit.relief_ctx
    largest = largest_context(shape, lambda need: need.plain, vram)
    return largest and min(largest, fit.num_ctx)
