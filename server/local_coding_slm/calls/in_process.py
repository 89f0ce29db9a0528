"""A command's own call: journalled and guarded as the server's are, with no server."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import replace
from typing import Any, TypeVar

from local_coding_slm.calls.completion import ModelCaller, Work
from local_coding_slm.calls.recorder import Recorder
from local_coding_slm.calls.requests import Answer
from local_coding_slm.calls.runner import CallRunner
from local_coding_slm.config.host import Tier
from local_coding_slm.config.settings import LiveSettings, Settings
from local_coding_slm.errors import SlmError
from local_coding_slm.journal.records import Origin

T = TypeVar("T")
_WAKE_SECONDS = 0.02


def run_async(main: Coroutine[Any, Any, T]) -> T:
    """As `asyncio.run`. Codex's sandbox blocks the write by which a thread wakes the loop, so this one wakes itself."""
    with asyncio.Runner() as runner:
        loop = runner.get_loop()

        def wake() -> None:
            loop.call_later(_WAKE_SECONDS, wake)

        wake()
        return runner.run(main)


async def own_call(
    client: str,
    tool: str,
    prepare: Callable[[Settings, Recorder], Work],
    tier: Tier = "fast",
    *,
    origin: Origin = "agent",
    call_id: str = "",
) -> Answer:
    """`prepare` runs in a thread, before any host is asked. Raises what the call ends with."""
    runner = CallRunner(LiveSettings())
    runner.record_server(client=client)
    recorder = runner.begin(tool, client, origin, 0, call_id)

    async def prepared(settings: Settings) -> tuple[Tier, Work]:
        return tier, await asyncio.to_thread(prepare, settings, recorder)

    try:
        outcome = await runner.delegate(recorder, prepared)
    finally:
        await runner.aclose()
    if isinstance(outcome, SlmError):
        raise outcome
    return outcome


def with_model(
    client: str,
    tool: str,
    work: Callable[[ModelCaller], Awaitable[T]],
    tier: Tier = "fast",
    *,
    origin: Origin = "agent",
) -> T:
    """Runs `work` as one call. Each prompt passes the secret guard, since it may hold what a program printed."""
    results: list[T] = []

    async def answered(model: ModelCaller) -> Answer:
        results.append(await work(replace(model, guards_prompts=True)))
        return Answer("")

    run_async(own_call(client, tool, lambda settings, recorder: answered, tier, origin=origin))
    return results[-1]
