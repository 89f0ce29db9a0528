"""Calls that outlive the request that began them."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from local_coding_slm.calls.recorder import Recorder
from local_coding_slm.calls.requests import Answer
from local_coding_slm.errors import Code, SlmError

ABANDON_SECONDS = 600.0
_KEEP_FINISHED = 64
_CANCELLED = "The call was cancelled: by the operator, by the client, or after ten minutes without a poll."
# Quick calls send no progress at all, which is a fifth of their cost.
_PROGRESS_SECONDS = 1.0

ReportProgress = Callable[[float, str], Awaitable[None]]


@dataclass
class PendingCall:
    recorder: Recorder
    task: asyncio.Task[Answer | SlmError]
    unattended: bool = False
    waiters: int = 0
    abandonment: asyncio.TimerHandle | None = None

    def __post_init__(self) -> None:
        self.task.add_done_callback(self._close_if_never_begun)

    async def wait(self, seconds: float, report: ReportProgress) -> Answer | SlmError | None:
        """The outcome, or None if it is still running. Cancelling the wait cancels the call."""
        loop = asyncio.get_running_loop()
        deadline = loop.time() + seconds
        self.waiters += 1
        if self.abandonment:
            self.abandonment.cancel()
        try:
            for beat in itertools.count(1):
                if self.task.done() or (left := deadline - loop.time()) <= 0:
                    break
                if not (await asyncio.wait([self.task], timeout=min(left, _PROGRESS_SECONDS)))[0]:
                    await report(beat, self.recorder.progress)
        except asyncio.CancelledError:
            self.task.cancel()
            raise
        finally:
            self.waiters -= 1
        if not self.task.done():
            if not (self.waiters or self.unattended):
                self.abandonment = loop.call_later(ABANDON_SECONDS, self.task.cancel)
            return None
        if self.task.cancelled():
            return SlmError(
                Code.CANCELLED,
                " ".join(filter(None, [_CANCELLED, self.recorder.call.message])),
                "Do the work yourself, or ask the user before you send it again.",
            )
        return self.task.result()

    def _close_if_never_begun(self, _: object) -> None:
        if self.recorder.call.is_open:
            self.recorder.cancelled()


class PendingCalls:
    def __init__(self) -> None:
        self._calls: dict[str, PendingCall] = {}

    def add(self, pending: PendingCall) -> None:
        finished = [call_id for call_id, kept in self._calls.items() if kept.task.done()]
        for call_id in finished[:-_KEEP_FINISHED]:
            del self._calls[call_id]
        self._calls[pending.recorder.call.id] = pending

    def is_running(self, call_id: str) -> bool:
        return call_id in self._calls and not self._calls[call_id].task.done()

    def __contains__(self, call_id: str) -> bool:
        return call_id in self._calls

    def forget(self, call_id: str) -> None:
        self._calls.pop(call_id, None)

    def find(self, call_id: str) -> PendingCall:
        if call_id not in self._calls:
            raise SlmError(
                Code.INVALID_INPUT,
                "This server holds no call with that id; it may have restarted since.",
                "Use the id from a reply that was running or paged, or make the call again.",
            )
        return self._calls[call_id]
