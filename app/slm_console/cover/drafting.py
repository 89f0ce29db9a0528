"""From subjects to test files: search, ask for what is left, write. Runs of one file overlap with another's requests."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from local_coding_slm.jobs.job import Asker, Stop
from local_coding_slm.jobs.pace import OUT_OF_TIME
from slm_console.cover.asking import ask_for_calls
from slm_console.cover.language import Function, Subject, Unusable

# Beyond those that are being searched. Each holds its calls in memory until it is written.
_FILES_AT_THE_HOST = 4


@dataclass(frozen=True)
class Progress:
    stage: str
    done: int = 0
    total: int = 0
    """Of functions; 0 while it is not known."""


@dataclass
class Drafting:
    subjects: Sequence[Subject]
    texts: dict[str, str | None]
    """Of each test file, as it stands."""
    attempts: int
    deadline: float | None
    searches_at_once: int
    on_progress: Callable[[Progress], None]
    written: dict[str, int] = field(default_factory=dict)
    """How many tests each file gained."""
    obstacles: dict[Function, str] = field(default_factory=dict)
    stop: Stop | None = None
    _ended: int = 0

    async def run(self, askers: Sequence[Asker]) -> None:
        """Each further asker gets what is left of all files together, so that its model loads once."""
        self._total = sum(len(subject.functions) for subject in self.subjects)
        self._searching = asyncio.Semaphore(self.searches_at_once)
        self._open = asyncio.Semaphore(self.searches_at_once + _FILES_AT_THE_HOST)
        self._turns = {path: asyncio.Lock() for path in self.texts}
        searched = await asyncio.gather(*(self._first_pass(each, askers[:1], not askers[1:]) for each in self.subjects))
        if askers[1:]:
            usable = [subject for subject in searched if subject]
            await asyncio.gather(*(self._ask(subject, askers[1:], lambda: None) for subject in usable))
            await asyncio.gather(*map(self._write, usable))

    async def _first_pass(self, subject: Subject, askers: Sequence[Asker], is_last: bool) -> Subject | None:
        left = len(subject.functions)

        def ended(count: int = 1) -> None:
            nonlocal left
            left, self._ended = left - count, self._ended + count
            self.on_progress(Progress(subject.functions[0].path, self._ended, self._total))

        try:
            async with self._open:
                async with self._searching:
                    if self.deadline is not None and time.monotonic() > self.deadline:
                        self.stop = OUT_OF_TIME
                        raise Unusable("The time budget ended before its turn.")
                    ended(0)
                    await asyncio.to_thread(subject.explore)
                await self._ask(subject, askers, ended)
        except Unusable as reason:
            self.obstacles |= dict.fromkeys(subject.functions, str(reason))
            return None
        finally:
            ended(left)
        if is_last:
            await self._write(subject)
        return subject

    async def _ask(self, subject: Subject, askers: Sequence[Asker], on_end: Callable[[], None]) -> None:
        if askers and not self.stop:
            stop, unanswered = await ask_for_calls(subject, askers, self.attempts, self.deadline, on_end)
            self.obstacles |= {unit: each.message for unit, each in unanswered.items() if not stop}
            # A file on which the model is of no use says nothing of the next.
            self.stop = self.stop or (stop if stop and (stop.cause or stop is OUT_OF_TIME) else None)

    async def _write(self, subject: Subject) -> None:
        path = subject.test_path
        try:
            async with self._turns[path], self._searching:
                written = await asyncio.to_thread(subject.write, self.texts[path])
                if written.text:
                    self.texts[path], self.written[path] = written.text, self.written.get(path, 0) + written.tests
        except Unusable as reason:
            self.obstacles |= dict.fromkeys(subject.functions, str(reason))
