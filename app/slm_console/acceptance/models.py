"""A1 to A3: the models are there, answer, and run on the GPU."""

import asyncio
import time
from contextlib import aclosing
from dataclasses import dataclass

from local_coding_slm import PRODUCT
from local_coding_slm.backends.base import (
    ChatBackend,
    ChatRequest,
    Completion,
    InstalledModel,
    LoadedModel,
    Message,
    ModelAdmin,
    find_model,
)
from local_coding_slm.backends.faults import Faults
from local_coding_slm.backends.registry import make_backend
from local_coding_slm.config.host import Tier
from local_coding_slm.config.settings import Settings
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.guard.tags import cloud_refusal
from slm_console.acceptance.context import Context
from slm_console.acceptance.results import Finding, Status, combined
from slm_console.display import duration, size
from slm_console.hosts.health.placement import cpu_speed_warning

QUICK_SECONDS = 5.0
_QUESTION = Message("user", "Count from 1 to 10 in digits, separated by commas. Write nothing else.")
_ANSWER_TOKENS = 128


@dataclass(frozen=True)
class _Sample:
    tag: str
    completion: Completion
    seconds: float
    loaded: LoadedModel | None

    @property
    def speed(self) -> float | None:
        tokens, spent = self.completion.answer_tokens, self.completion.answer_ms
        return tokens / spent * 1000 if tokens and spent else None


async def both_listed(context: Context) -> Finding:
    settings = context.settings_to_ask_host()
    async with aclosing(make_backend(settings)) as host:
        installed = await host.installed()
    return combined(_listed(tier, settings, installed) for tier in settings.tiers)


async def fast_answers(context: Context) -> Finding:
    if skipped := left_to_another(context, "fast"):
        return skipped
    sample = await _sample(context, "fast")
    answered = _answered(sample)
    if answered.status == "pass" and sample.seconds > QUICK_SECONDS:
        answered = Finding(
            "fail",
            f"{answered.evidence} The limit is {QUICK_SECONDS:g} s.",
            "Run it again while the host is idle. If it stays slow, the model is not really on the GPU.",
        )
    return combined([answered, _placed(context, sample, split="warn")])


async def strong_completes(context: Context) -> Finding:
    if skipped := left_to_another(context, "strong"):
        return skipped
    sample = await _sample(context, "strong")
    return combined([_answered(sample), _placed(context, sample, split="pass")])


async def load_and_place(context: Context, tier: Tier) -> Finding:
    tag = context.settings.tag(tier)
    async with aclosing(make_backend(context.settings_to_ask_host())) as host:
        if not isinstance(host, ModelAdmin):
            return _untold(tag)
        context.say(f"Loading {tag}")
        await host.load(tag)
        return placement(tag, await _loaded(host, tag), split="pass")


def left_to_another(context: Context, tier: Tier) -> Finding | None:
    return None if tier in context.settings.tiers else Finding("skip", f"Another host serves the {tier} model.")


def _placed(context: Context, sample: _Sample, *, split: Status) -> Finding:
    if context.settings.backend != "ollama":
        return _untold(sample.tag)
    return placement(sample.tag, sample.loaded, split=split, speed=sample.speed)


def _untold(tag: str) -> Finding:
    return Finding(
        "warn", f"This server does not tell where {tag} runs.", f"`{PRODUCT} host inspect` shows the GPU's use."
    )


async def _loaded(host: ChatBackend, tag: str) -> LoadedModel | None:
    return find_model(await host.loaded(), tag) if isinstance(host, ModelAdmin) else None


def placement(tag: str, loaded: LoadedModel | None, *, split: Status, speed: float | None = None) -> Finding:
    if loaded is None or loaded.placement == "unknown":
        return Finding(
            "pending",
            f"The host does not say where {tag} runs.",
            "Set OLLAMA_KEEP_ALIVE above 0, let nothing else use the host, and run this again.",
        )
    evidence = f"{tag} is placed {loaded.processor}."
    if loaded.placement == "cpu":
        return Finding("fail", evidence, f"Run `{PRODUCT} host inspect`: Ollama finds no GPU, or no room on it.")
    if loaded.placement == "split" and split != "pass":
        return Finding(split, evidence, f"Lower OLLAMA_NUM_CTX or take a smaller model; `{PRODUCT} fit` helps.")
    if slow := cpu_speed_warning(loaded, speed):
        return Finding("warn", slow)
    return Finding("pass", evidence)


def _listed(tier: Tier, settings: Settings, installed: list[InstalledModel]) -> Finding:
    model = find_model(installed, tag := settings.tag(tier))
    if model is None:
        next_step = Faults(settings).not_installed(tag).next_step
        return Finding("fail", f"The host does not list the {tier} model, {tag}.", next_step)
    if model.cloud:
        return Finding.of_error(cloud_refusal(tag))
    return Finding("pass", f"The host lists the {tier} model, {tag} ({size(model.size or None)}).")


async def _sample(context: Context, tier: Tier) -> _Sample:
    settings = context.settings_to_ask_host()
    tag, limit = settings.tag(tier), settings.timeout(tier)
    async with aclosing(make_backend(settings)) as host:
        if isinstance(host, ModelAdmin):
            context.say(f"Loading {tag}")
            await host.load(tag)
        context.say(f"Asking {tag}")
        request = ChatRequest(tag, [_QUESTION], _ANSWER_TOKENS, await host.window(tag))
        began = time.monotonic()
        try:
            async with asyncio.timeout(limit):
                completion = await host.chat(request, lambda _: None)
        except TimeoutError:
            raise SlmError(Code.TIMEOUT, f"{tag} did not finish in {limit:g} s.", f"Run `{PRODUCT} status`.") from None
        seconds = time.monotonic() - began - completion.load_ms / 1000
        return _Sample(tag, completion, max(seconds, 0), await _loaded(host, tag))


def _answered(sample: _Sample) -> Finding:
    completion, try_another = sample.completion, "Pull the model again, or take another."
    if completion.hit_limit:
        return Finding(
            "fail", f"{sample.tag} did not finish a one-line answer in {_ANSWER_TOKENS} tokens.", try_another
        )
    if not completion.text.strip():
        return Finding("fail", f"{sample.tag} gave an empty answer.", try_another)
    rate = f", at {sample.speed:.0f} tokens/s" if sample.speed else ""
    return Finding("pass", f"{sample.tag} answered in {duration(sample.seconds * 1000)} once loaded{rate}.")
