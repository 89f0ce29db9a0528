"""`bench`: how fast the host loads a model, runs it and makes a patch, timed by the server on real calls.

Load time and token rates are the host's own, where it reports them. Time to first token is the server's, and includes
the load. An edit is timed from the call to the saved patch, with any repair and without the queue.
"""

import asyncio
import random
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import aclosing

from local_coding_slm.backends.base import ChatBackend, LoadedModel, ModelAdmin, find_model
from local_coding_slm.backends.registry import make_backend
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.journal.reader import Journal
from local_coding_slm.journal.records import Call
from slm_console.evaluation import edit_job
from slm_console.evaluation.results import Benchmark, EditSpeed, Speed, Spread
from slm_console.evaluation.target import HOST_FAULTS, Session, Target, open_session

_ANSWER_TOKENS = 128
_FUNCTIONS = 24
_POLL_SECONDS = 0.25
_UNLOAD_SECONDS = 60


async def benchmark(
    target: Target, repeats: int, on_done: Callable[[str], None], *, cold: bool, edits: bool
) -> Benchmark:
    """Cold runs unload the model first, which only Ollama can. Without them, one unmeasured run loads it."""
    settings = target.settings
    async with aclosing(make_backend(settings)) as host, open_session("slm-bench", target) as session:
        with Journal(settings.folders.state) as journal:
            runner = _Runner(target, host, session, journal)
            first, warm, edited = [], [], []
            cold = cold and isinstance(host, ModelAdmin)
            for _ in range(repeats if cold else 1):
                if cold:
                    await runner.unload()
                first.append(await runner.call())
                on_done(f"{target.tag}, {'cold' if cold else 'loading'}")
            for _ in range(repeats):
                warm.append(await runner.call())
                on_done(f"{target.tag}, warm")
            for _ in range(repeats * edits):
                edited.append(await runner.edit())
                on_done(f"{target.tag}, an edit")
        window = settings.num_ctx if isinstance(host, ModelAdmin) else await host.window(target.tag)
    peak = max(runner.sightings, key=lambda model: model.size, default=None)
    return Benchmark(
        host=settings.host_id,
        model=target.tag,
        num_ctx=window,
        cold=_speed(first, loads=True) if cold else None,
        warm=_speed(warm, loads=isinstance(host, ModelAdmin)),
        peak_bytes=peak.size if peak else None,
        peak_vram_bytes=peak.size_vram if peak else None,
        placement=peak.processor if peak else None,
        edit=_edit_speed(edited) if edits else None,
    )


class _Runner:
    def __init__(self, target: Target, host: ChatBackend, session: Session, journal: Journal) -> None:
        self._target = target
        self._host = host
        self._session = session
        self._journal = journal
        self.sightings: list[LoadedModel] = []

    async def unload(self) -> None:
        assert isinstance(self._host, ModelAdmin)
        tag = self._target.tag
        self._journal.sweep()
        if any(self._journal.open_counts()):
            raise SlmError(
                Code.HOST_BUSY,
                f"Other calls are under way, and a cold run would unload {tag} from under them.",
                "Wait for them to end, or pass --warm-only.",
            )
        await self._host.unload(tag)
        deadline = time.monotonic() + _UNLOAD_SECONDS
        # Ollama answers before the model has left memory.
        while find_model(await self._host.loaded(), tag):
            if time.monotonic() > deadline:
                raise SlmError(Code.HOST_BUSY, f"{tag} stays loaded: something else uses it.", "Pass --warm-only.")
            await asyncio.sleep(_POLL_SECONDS)

    async def call(self) -> Call:
        arguments = {
            "task": "Describe each function in a sentence of its own.",
            "files": [{"path": "rates.py", "content": _source()}],
            "model": self._target.tier,
            "max_tokens": _ANSWER_TOKENS,
        }
        asking = asyncio.ensure_future(self._session.server.call("local_explain", arguments))
        try:
            while not asking.done():
                await asyncio.wait([asking], timeout=_POLL_SECONDS)
                loaded = await self._host.loaded() if isinstance(self._host, ModelAdmin) else []
                if seen := find_model(loaded, self._target.tag):
                    self.sightings.append(seen)
        finally:
            asking.cancel()
        reply = asking.result()
        # The answer is meant to run into its limit, so that every run generates as many tokens.
        if reply.error and reply.error.code != Code.OUTPUT_LIMIT:
            raise reply.error
        return self._journal.call(reply.call_id or "")

    async def edit(self) -> Call:
        job = edit_job.new_edit_job(random.Random())
        (self._session.workspace / edit_job.PATH).write_text(job.source, encoding="utf-8")
        arguments = {"task": job.task, "files": [edit_job.PATH], "model": self._target.tier, "save": True}
        reply = await self._session.server.call("local_refactor", arguments)
        if reply.error and reply.error.code in HOST_FAULTS:
            raise reply.error
        return self._journal.call(reply.call_id or "")


def _edit_speed(calls: Sequence[Call]) -> EditSpeed:
    done = [call for call in calls if call.patch and not call.held]
    return EditSpeed(
        runs=len(calls),
        patches=len(done),
        total_ms=Spread.of([call.total_ms and call.total_ms - (call.queue_ms or 0) for call in done]),
        answer_tokens=Spread.of([call.answer_tokens for call in done]),
    )


def _source() -> str:
    functions = (f"def rate_{n}(amount):\n    return round(amount * {n} / 100, 2)\n" for n in range(_FUNCTIONS))
    # A file that begins differently each time cannot be served from the host's prompt cache.
    return "\n\n".join([f"# Revision {secrets.randbelow(10**6):06}", *functions])


def _speed(calls: Sequence[Call], *, loads: bool) -> Speed:
    return Speed(
        runs=len(calls),
        load_ms=Spread.of([call.load_ms for call in calls]) if loads else None,
        first_token_ms=Spread.of([call.first_token_ms for call in calls]),
        prompt_tokens_per_second=Spread.of([_rate(call.prompt_tokens, call.prompt_ms) for call in calls]),
        answer_tokens_per_second=Spread.of([_rate(call.answer_tokens, call.answer_ms) for call in calls]),
    )


def _rate(tokens: int | None, milliseconds: float | None) -> float | None:
    return tokens / milliseconds * 1000 if tokens and milliseconds else None
