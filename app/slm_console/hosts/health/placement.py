"""Warnings about where the loaded models really run."""

import time
from collections.abc import Sequence
from statistics import median

from local_coding_slm import PRODUCT
from local_coding_slm.backends.base import LoadedModel
from local_coding_slm.config.settings import Settings
from local_coding_slm.errors import SlmError
from local_coding_slm.guard.tags import full_tag
from local_coding_slm.journal.reader import Journal
from slm_console.hosts.fit.estimate import Fit
from slm_console.hosts.fit.report import FitReport

# Each token reads the weights once, so speed times size is memory bandwidth. Desktop RAM gives under 80 GB/s;
# a graphics card or a Halo gives over 200. A tiny model is slow by that measure anywhere, hence the second limit.
_CPU_BYTES_A_SECOND = 80e9
_CPU_TOKENS_A_SECOND = 15
_LEAST_TOKENS = 16
_RECENT_SECONDS = 1800


def placement_warnings(settings: Settings, loaded: Sequence[LoadedModel], fit: FitReport) -> list[str]:
    speeds = _recent_speeds(settings) if any(model.placement == "gpu" for model in loaded) else {}
    warnings = []
    for model in loaded:
        if model.placement == "split":
            advice = _spill_advice(settings, model, fit.row(model.tag))
            warnings.append(f"{model.tag} spills out of the GPU ({model.processor}), which slows it. {advice}")
        elif model.placement == "cpu":
            warnings.append(f"{model.tag} runs on the CPU alone. If the host has a GPU, check its driver.")
        elif slow := cpu_speed_warning(model, speeds.get(full_tag(model.tag))):
            warnings.append(slow)
    return warnings


def _spill_advice(settings: Settings, model: LoadedModel, fit: Fit | None) -> str:
    """It names the step itself, since `fit` prints this warning too."""
    if fit is None or model.context not in (None, fit.num_ctx):
        return "It was loaded under other settings, and a call that needs its room will replace it."
    if (context := fit.largest_ctx or fit.relief_ctx) and context < fit.num_ctx:
        name = settings.host_name
        return f"Run `{PRODUCT} host edit {name} --ctx {context}`." if name else f"Set OLLAMA_NUM_CTX={context}."
    first = "No context is small enough." if fit.kv_bytes and fit.measured else "Try half the context."
    return f"{first} A smaller model would fit, or this one if another program holds GPU memory that you can free."


def cpu_speed_warning(model: LoadedModel, speed: float | None) -> str | None:
    if model.placement == "gpu" and speed and speed < _CPU_TOKENS_A_SECOND and speed * model.size < _CPU_BYTES_A_SECOND:
        return (
            f"{model.tag} shows 100% GPU but answers at {speed:.1f} tokens/s, like a CPU. "
            "Restart Ollama, and check the driver."
        )
    return None


def _recent_speeds(settings: Settings) -> dict[str, float]:
    """Each model's median over its last three answers on this host."""
    try:
        with Journal(settings.folders.state) as journal:
            calls = journal.recent_answers(settings.host_id, _LEAST_TOKENS, time.time() - _RECENT_SECONDS)
    except SlmError:
        return {}
    speeds: dict[str, list[float]] = {}
    for call in calls:
        if call.model and call.answer_tokens and call.answer_ms:
            speeds.setdefault(full_tag(call.model), []).append(call.answer_tokens / call.answer_ms * 1000)
    return {tag: median(each[-3:]) for tag, each in speeds.items()}
