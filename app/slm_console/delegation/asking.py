"""A command's questions go to the hosts as one call. Where none can be reached, they wait for the server."""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from local_coding_slm.calls.completion import ModelCaller
from local_coding_slm.calls.in_process import own_call, run_async
from local_coding_slm.calls.inputs import Source
from local_coding_slm.calls.requests import Answer
from local_coding_slm.config.host import Tier
from local_coding_slm.config.settings import Settings
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.guard.withholding import StandIns
from local_coding_slm.jobs.asking import host_askers
from local_coding_slm.jobs.job import Asker, Stop
from local_coding_slm.jobs.store import digest
from local_coding_slm.jobs.waiting import StoredAnswers
from local_coding_slm.workspace.root import Workspace
from slm_console.delegation.answers import AnswerStore, Naming

_LOOK_SECONDS = 0.1


class Yield(NamedTuple):
    characters: int
    """That the agent does not have to type."""
    stop: Stop | None


Work = Callable[[Sequence[Asker]], Coroutine[Any, Any, Yield]]


@dataclass(frozen=True)
class Delegation:
    command: str
    id: str
    task: str
    terms: object
    """As JSON, whatever else tells one use of the command from another."""
    model: Tier
    sources: Sequence[Source]
    naming: Naming

    def run(self, work: Work, workspace: Workspace, settings: Settings, stopping: threading.Event) -> list[str]:
        """Returns notes for the receipt."""
        state, terms = settings.folders.state, [self.command, str(workspace.root), self.terms]
        answers = AnswerStore(state, terms, self.sources, self.naming)
        began, stop, notes = False, None, []

        async def call(model: ModelCaller) -> Answer:
            nonlocal began, stop
            began, paths = True, [source.path for source in self.sources]
            model.recorder.describe(self.task, paths, sum(len(source.exact) for source in self.sources))
            askers = host_askers(replace(model, guards_prompts=True).withholding(self.sources))
            numbered = enumerate(askers, int(model.tier == "strong"))
            characters, stop = await _unless(stopping, work([answers.before(each, at) for at, each in numbered]))
            model.recorder.produced(characters, patch=bool(characters))
            if not characters:
                model.recorder.no_patch("No unit was done.")
            return Answer("")

        try:
            run_async(own_call(f"slm-{self.command}", self.command, lambda *_: call, self.model, call_id=self.id))
        except SlmError as error:
            if began:
                raise
            # The same command gets the same id for its questions, and so finds their answers.
            stand_ins = StandIns([(source.path, source.text) for source in self.sources])
            asker = StoredAnswers(f"c{digest(terms)[:11]}", workspace, state, settings.num_ctx, stand_ins, self.naming)
            stop = run_async(_unless(stopping, work([answers.before(asker, 0)]))).stop
            if waiting := asker.leave_questions():
                notes += [f"No model was asked. {error.message}", waiting]
        if stop:
            notes.append(f"Not all was done. {stop.reason} The same command goes on from there.")
        elif began:
            answers.drop()
        return notes


async def _unless(stopping: threading.Event, work: Coroutine[Any, Any, Yield]) -> Yield:
    task = asyncio.create_task(work)
    try:
        while not (await asyncio.wait([task], timeout=_LOOK_SECONDS))[0]:
            if stopping.is_set():
                raise SlmError(Code.CANCELLED, "It was stopped.", "The same command goes on from there.")
        return task.result()
    finally:
        task.cancel()
