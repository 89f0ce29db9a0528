"""Search, ask for what is left, write. One file's runs overlap with another's requests."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from local_coding_slm.errors import SlmError
from local_coding_slm.jobs.job import Asker, Candidate, Outcome, Stop
from local_coding_slm.jobs.pace import OUT_OF_TIME
from local_coding_slm.jobs.records import Progress
from slm_console.cover.asking import ask_for_calls
from slm_console.cover.language import Function, Subject, Unusable
from slm_console.delegation.answers import reaches_a_host

# Beyond one for each slot. A file whose answers are being run has no question for the host.
_FILES_AT_THE_HOST = 4
_MOST_THREADS = 256
T = TypeVar("T")


@dataclass
class Drafting:
    subjects: Sequence[Subject]
    texts: dict[str, str | None]
    """Of each test file, as it stands."""
    attempts: int
    deadline: float | None
    searches_at_once: int
    progress: Progress
    written: dict[str, int] = field(default_factory=dict)
    """How many tests each file gained."""
    obstacles: dict[Function, str] = field(default_factory=dict)
    stop: Stop | None = None

    async def run(self, askers: Sequence[Asker]) -> None:
        """Each further asker gets what is left of all files together, so that its model loads once."""
        self.progress.begin([unit for subject in self.subjects for unit in subject.functions], {})
        self._searching = asyncio.Semaphore(self.searches_at_once)
        # Each file at the host has threads that wait for a sandbox, and a prompt must not wait for a thread.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_MOST_THREADS))
        self._asking = asyncio.Semaphore(_FILES_AT_THE_HOST + askers[0].slots)
        self._wants_values = reaches_a_host(askers[0])
        self._turns = {path: asyncio.Lock() for path in self.texts}
        searched = await asyncio.gather(*(self._first_pass(each, askers[:1], not askers[1:]) for each in self.subjects))
        if askers[1:]:
            usable = [subject for subject in searched if subject]
            await asyncio.gather(*(self._ask(subject, askers[1:]) for subject in usable))
            await asyncio.gather(*(self._write(subject, askers[-1]) for subject in usable))

    async def _first_pass(self, subject: Subject, askers: Sequence[Asker], is_last: bool) -> Subject | None:
        try:
            async with self._searching:
                if self.deadline is not None and time.monotonic() > self.deadline:
                    self.stop = OUT_OF_TIME
                    raise Unusable("The time budget ended before its turn.")
                await _alone(subject.explore)
            await self._ask(subject, askers)
        except Unusable as reason:
            self.obstacles |= dict.fromkeys(subject.functions, str(reason))
            return None
        finally:
            for function in subject.functions if not self.stop else ():
                self._ended(function, Outcome(Candidate("")))
        if is_last:
            await self._write(subject, askers[0])
        return subject

    def _ended(self, function: Function, outcome: Outcome) -> None:
        """Whether it is done or failed is known only after the check. One that the search covered asked no model."""
        asked = tuple(each for each in outcome.history if each.model or each.error)
        self.progress.ended(function, Outcome(Candidate(""), history=asked))

    async def _ask(self, subject: Subject, askers: Sequence[Asker]) -> None:
        async with self._asking:
            if self.stop:
                return
            stop, unanswered = await ask_for_calls(subject, askers, self.attempts, self.deadline, self._ended)
            self.obstacles |= {unit: each.message for unit, each in unanswered.items() if not stop}
            # A file on which the model is of no use says nothing of the next.
            self.stop = self.stop or (stop if stop and (stop.cause or stop is OUT_OF_TIME) else None)

    async def _ask_for_values(self, subject: Subject, asker: Asker) -> None:
        """The tests hold without an answer, so a host that fails is not asked again."""
        try:
            async with asyncio.timeout(self.deadline and self.deadline - time.monotonic()), self._asking:
                if self._wants_values and not self.stop and (prompt := await asyncio.to_thread(subject.values_prompt)):
                    subject.take_values(await asker.answer(prompt, f"{subject.functions[0].path}::(values)"))
        except (SlmError, TimeoutError):
            self._wants_values = False

    async def _write(self, subject: Subject, asker: Asker) -> None:
        path = subject.test_path
        await self._ask_for_values(subject, asker)
        try:
            async with self._turns[path], self._searching:
                written = await _alone(partial(subject.write, self.texts[path]))
                if written.text:
                    self.texts[path], self.written[path] = written.text, self.written.get(path, 0) + written.tests
        except Unusable as reason:
            self.obstacles |= dict.fromkeys(subject.functions, str(reason))


async def _alone(step: Callable[[], T]) -> T:
    """Any code at all may be covered, and a fault of ours on one file must not cost the others their tests."""
    try:
        return await asyncio.to_thread(step)
    except (Unusable, SlmError):
        raise
    except Exception as error:
        logging.getLogger(__name__).exception("A file could not be covered.")
        raise Unusable(f"`cover` met a fault of its own ({type(error).__name__}). Please report it.") from error
