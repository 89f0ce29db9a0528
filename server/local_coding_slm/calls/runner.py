"""A server's calls: the whole way of one, and what they share."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import replace

from local_coding_slm.calls.completion import Work
from local_coding_slm.calls.escalation import run_with_escalation
from local_coding_slm.calls.recorder import Recorder
from local_coding_slm.calls.requests import Answer
from local_coding_slm.config.host import Tier
from local_coding_slm.config.settings import LiveSettings, Settings
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.journal.records import Call, Origin, ServerRun
from local_coding_slm.journal.writer import JournalWriter
from local_coding_slm.live.audience import Audience
from local_coding_slm.live.call import LiveCall
from local_coding_slm.pool.pool import CurrentPool, Pool

# A call that is sent on at once is first written as running, which saves it one write.
_FIRST_WATCH_SECONDS = 0.02
_WATCH_SECONDS = 0.2

Prepare = Callable[[Settings], Awaitable[tuple[Tier, Work]]]
"""Checks a call's arguments, and reads and guards its text."""

log = logging.getLogger(__name__)


class CallRunner:
    def __init__(self, settings: LiveSettings) -> None:
        self._live = settings
        first = settings.last_valid
        self._run = ServerRun(os.getpid(), first.base_url, first.host_id)
        self._writer = JournalWriter(first.folders.state, self._run)
        self._audience = Audience(first.folders.state)
        self._pool = CurrentPool()

    @property
    def settings(self) -> Settings:
        """The newest valid settings. A call also learns when the files have turned invalid."""
        with suppress(SlmError):
            self._live.current()
        return self._live.last_valid

    def record_server(self, **facts: object) -> None:
        vars(self._run).update(facts)
        if self.settings.log != "off":
            self._writer.save_server()

    def begin(self, tool: str, client: str, origin: Origin, chars_inline: int, call_id: str = "") -> Recorder:
        settings = self.settings
        call = Call(
            tool, client, server_id=self._run.id, origin=origin, host=settings.host_id, chars_inline=chars_inline
        )
        call.id = call_id or call.id
        recorder = Recorder(call, None if settings.log == "off" else self._writer, capture=settings.log == "full")
        if settings.log != "off":
            recorder.live = LiveCall(call.id, self._audience)
        return recorder

    async def delegate(self, recorder: Recorder, prepare: Prepare) -> Answer | SlmError:
        """Run a call to its end, and record that end before anyone is told of it."""
        watch = _Watch(recorder)
        try:
            with recorder.live:
                answer = await self._answer(recorder, prepare)
        except asyncio.CancelledError:
            recorder.cancelled()
            raise
        except Exception as fault:
            error = fault if isinstance(fault, SlmError) else _internal(fault)
            recorder.failed(error)
            return error
        else:
            recorder.answered(answer)
            return answer
        finally:
            watch.stop()

    async def _answer(self, recorder: Recorder, prepare: Prepare) -> Answer:
        async with self.pool() as pool:
            if pool.settings.mode == "premium-only":
                raise _paused("The operator has paused delegation (mode premium-only).", "work")
            tier, work = await prepare(pool.widest)
            return await run_with_escalation(
                lambda model: work(replace(model, on_host=self._refuse_if_paused)), pool, tier, recorder
            )

    def _refuse_if_paused(self, host_id: str) -> None:
        """A call may make requests for an hour, and the operator who pauses wants the host back now."""
        if self.settings.mode == "premium-only":
            raise _paused("The operator paused delegation (mode premium-only) before this call was done.", "rest")

    async def aclose(self) -> None:
        await self._pool.aclose()

    def pool(self) -> AbstractAsyncContextManager[Pool]:
        settings = self._live.current()
        if (self._run.base_url, self._run.host) != (settings.base_url, settings.host_id):
            self.record_server(base_url=settings.base_url, host=settings.host_id)
        return self._pool.under(settings)


class _Watch:
    """While the current task's call is open, keeps its row fresh and obeys the operator's cancel."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder, self._task = recorder, asyncio.current_task()
        self._timer = asyncio.get_running_loop().call_later(_FIRST_WATCH_SECONDS, self._look)

    def _look(self) -> None:
        self._recorder.save_changes()
        if self._task and self._recorder.operator_cancelled():
            self._task.cancel()
        self._timer = asyncio.get_running_loop().call_later(_WATCH_SECONDS, self._look)

    def stop(self) -> None:
        self._timer.cancel()


def _paused(message: str, what: str) -> SlmError:
    step = "The operator resumes with `local-coding-slm mode local-first`."
    return SlmError(Code.DELEGATION_PAUSED, message, step, for_agent=f"Do the {what} yourself. {step}")


def _internal(fault: Exception) -> SlmError:
    log.error("A call failed unexpectedly.", exc_info=fault)
    return SlmError(
        Code.HOST_ERROR,
        f"The server itself failed ({type(fault).__name__}).",
        "Its log has the details, for a bug report.",
        for_agent="Do the work yourself. The server's log in the client has the details, for a bug report.",
    )
