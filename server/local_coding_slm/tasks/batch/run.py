"""Putting a batch's files to the model, as many at once as the hosts can serve."""

import asyncio
import logging
import os
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from local_coding_slm.calls.completion import ModelCaller
from local_coding_slm.calls.inputs import Source, characters_read, gather
from local_coding_slm.calls.requests import FileArgument
from local_coding_slm.edits.assignment import Assignment
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.languages.table import is_test_file
from local_coding_slm.tasks.batch.checkpoints import Checkpoints
from local_coding_slm.tasks.batch.pace import Pace
from local_coding_slm.tasks.batch.plan import MAX_FILES, Item
from local_coding_slm.tasks.batch.results import Failure, FileResult
from local_coding_slm.tasks.code.propose import propose
from local_coding_slm.workspace.root import Workspace

# When the host fails, answers that have already come are still being read.
_READING_SECONDS = 5.0

log = logging.getLogger(__name__)


class BatchRun:
    def __init__(
        self, plan: Sequence[Item], shared: Assignment, workspace: Workspace, done: Checkpoints, model: ModelCaller
    ) -> None:
        self.results: dict[str, FileResult] = {}
        self.pace = Pace()
        self.reused = 0
        self.characters_read = characters_read(shared.context)
        self._plan, self._shared, self._workspace, self._checkpoints = plan, shared, workspace, done
        self._model, self._recorder = model, model.recorder

    async def to_the_end(self) -> None:
        """Or until the pace says to stop. Files are read only as their turn comes."""
        waiting = deque(self._plan)
        running: set[asyncio.Task[None]] = set()
        self._report_progress()
        try:
            while True:
                while waiting and self.pace.may_begin(len(running), self._model.slots):
                    running.add(asyncio.create_task(self._do(waiting.popleft())))
                if not running:
                    return
                _, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                if self.pace.host_fault:
                    if running:
                        await asyncio.wait(running, timeout=_READING_SECONDS)
                    return
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)

    async def _do(self, item: Item) -> None:
        try:
            result = await self._result(item)
        except asyncio.CancelledError:
            self._recorder.file_state(item.path, "waiting")
            raise
        except SlmError as refusal:
            if refusal.code is Code.DELEGATION_PAUSED:
                self.pace.pause = refusal
                self._recorder.file_state(item.path, "waiting")
                return
            result = FileResult(failure=Failure.of(refusal))
        except Exception as fault:
            log.exception("A file of a batch failed unexpectedly.")
            result = FileResult(failure=Failure(Code.HOST_ERROR, f"The server itself failed ({type(fault).__name__})."))
        self.record(item.path, result)

    def record(self, path: str, result: FileResult) -> None:
        self.results[path] = result
        self._recorder.file_state(path, result.state, error=result.failure.message if result.failure else None)
        self._report_progress()

    async def _result(self, item: Item) -> FileResult:
        sources = await asyncio.to_thread(self._read, item)
        self.characters_read += characters_read(sources)
        texts = {source.path: source.exact for source in sources}
        # There is nothing to test or to comment in an empty file, such as a package's marker.
        if not texts[item.path].strip() and (self._shared.only in ("comments", "annotations") or not item.is_edit):
            return FileResult()
        if result := self._checkpoints.recall(item, texts):
            self.pace.proven = True
            self.reused += 1
            return result
        result = await self._ask(item, sources)
        if not result.failure:
            self._checkpoints.keep(item, texts, result)
        return result

    def _read(self, item: Item) -> list[Source]:
        extended = not item.is_edit and os.path.lexists(self._workspace.locate(item.target).real)
        files = [FileArgument(path=path) for path in (*item.selections, *[item.target] * extended)]
        return gather({}, files, MAX_FILES, lambda: self._workspace)

    async def _ask(self, item: Item, sources: Sequence[Source]) -> FileResult:
        def taken_by(host: str) -> None:
            self._model.on_host(host)
            self._recorder.file_state(item.path, "running", host)

        try:
            with self._recorder.live.working_on(item.path):
                result = await self._proposed(item, sources, replace(self._model, background=True, on_host=taken_by))
        except SlmError as error:
            self.pace.failed(Failure.of(error), error)
            raise
        if result.failure:
            self.pace.failed(result.failure, None)
        else:
            self.pace.succeeded()
        return result

    async def _proposed(self, item: Item, sources: Sequence[Source], model: ModelCaller) -> FileResult:
        assignment = replace(
            self._shared,
            sources=tuple(sources),
            context=tuple(file for file in self._shared.context if file.path not in (item.path, item.target)),
            target=None if item.is_edit else item.target,
            tool="local_generate_tests" if not item.is_edit and is_test_file(item.target) else self._shared.tool,
        )
        proposal = await propose(assignment, model.withholding([*sources, *assignment.context]))
        if problem := next((problem for problem in proposal.problems if problem.kind != "no_change"), None):
            return FileResult(failure=Failure(problem.kind, f"{problem}."))
        if stray := next((change for change in proposal.changes if change.path != item.target), None):
            return FileResult(failure=Failure("unasked", f"The answer writes {stray.path}, not only {item.target}."))
        change = next(iter(proposal.changes), None)
        return FileResult(change, None, proposal.account, proposal.removed, proposal.proofs, proposal.left_out)

    def _report_progress(self) -> None:
        seconds = self.pace.seconds_left(len(self._plan) - len(self.results))
        self._recorder.time_left(seconds)
        left = "" if seconds is None else f", about {_roughly(seconds)} left"
        self._recorder.part = f"{len(self.results)} of {len(self._plan)} files done{left}"


def _roughly(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"
