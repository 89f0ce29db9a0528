"""The fit of a host's models, from what the host says of them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from local_coding_slm.backends.base import ChatBackend, InstalledModel, LoadedModel, ModelAdmin, find_model
from local_coding_slm.config.settings import Settings
from local_coding_slm.errors import SlmError
from local_coding_slm.guard.tags import full_tag
from slm_console.hosts.fit.estimate import Fit, Verdict, judge, suggest_context
from slm_console.hosts.fit.shape import ModelShape, published_shape, shape_of

_TOGETHER = {
    "fits": "Fast and strong can stay loaded together.",
    "tight": "Fast and strong may just stay loaded together.",
    "spills": "Fast and strong cannot stay loaded together: a switch reloads.",
    "unknown": "",
}
# Asking for a model's metadata moves over a megabyte, and a digest's answer never changes.
_shapes: dict[tuple[str, InstalledModel], ModelShape | None] = {}
_spills: dict[tuple[Path, str, str], LoadedModel] = {}


@dataclass(frozen=True)
class FitReport:
    rows: tuple[Fit, ...]
    vram: int | None
    together: Verdict
    suggested_ctx: int | None

    @property
    def together_line(self) -> str:
        return _TOGETHER[self.together]

    def row(self, tag: str) -> Fit | None:
        return next((row for row in self.rows if full_tag(row.model) == full_tag(tag)), None)


async def report_fit(
    settings: Settings,
    backend: ChatBackend,
    installed: Sequence[InstalledModel],
    loaded: Sequence[LoadedModel],
    vram: int | None,
    *,
    also: Sequence[str] = (),
    what_if: bool = False,
) -> FitReport:
    """A row for the fast and the strong model, then one for each other tag in `also`."""
    configured = {full_tag(tag) for tag in (settings.fast_model, settings.strong_model)}
    tags: dict[str, str] = {}
    for tag in (settings.fast_model, settings.strong_model, *also):
        tags.setdefault(full_tag(tag), tag)
    if not isinstance(backend, ModelAdmin):
        # Such a server tells neither a model's shape nor where it runs.
        unknown = [await _unjudged(settings, backend, tag, find_model(installed, tag)) for tag in tags.values()]
        return FitReport(tuple(unknown), vram, "unknown", None)
    rows, shaped = [], []
    for key, tag in tags.items():
        model = find_model(installed, tag)
        shape = (model and await _shape(settings, backend, model)) or published_shape(tag)
        running = find_model(loaded, tag)
        seen = _last_spill(settings, key, running)
        row = judge(tag, shape, settings.num_ctx, vram, installed=bool(model), loaded=running or seen, what_if=what_if)
        rows.append(replace(row, earlier=row.measured and running is None))
        if shape and key in configured:
            shaped.append((rows[-1], shape))
    needs = [row.need for row in rows[: len(configured)] if row.need]
    together = (needs[0] + needs[1]).verdict(vram) if len(needs) == 2 else "unknown"
    return FitReport(tuple(rows), vram, together, suggest_context(shaped, vram or 0))


async def _unjudged(settings: Settings, backend: ChatBackend, tag: str, model: InstalledModel | None) -> Fit:
    window = settings.num_ctx
    with suppress(SlmError):
        window = await backend.window(tag) if model else window
    return Fit(tag, window, installed=bool(model), weights_bytes=(model.size or None) if model else None)


def _last_spill(settings: Settings, tag: str, running: LoadedModel | None) -> LoadedModel | None:
    """A spill that was seen outweighs the estimate, also once the model is unloaded or the host has died."""
    key = (settings.folders.state, settings.route, tag)
    if running and running.placement in ("split", "cpu"):
        _spills[key] = running
    elif running:
        _spills.pop(key, None)
    return _spills.get(key)


async def _shape(settings: Settings, backend: ModelAdmin, model: InstalledModel) -> ModelShape | None:
    key = (settings.base_url, model)
    if key not in _shapes and not model.cloud:
        with suppress(SlmError):
            _shapes[key] = shape_of(model.size, await backend.architecture(model.tag))
    return _shapes.get(key)
