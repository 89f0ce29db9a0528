"""A file's functions as a job: what the search left uncovered is asked of the model."""

import asyncio
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from local_coding_slm.jobs.job import Asker, Candidate, Finding, Job, Outcome, Prompt, Reply, Stop, Verdict
from local_coding_slm.jobs.loop import run_job
from slm_console.cover.language import Function, Subject, Unusable

_NO_QUESTION = Prompt((), 0)


async def ask_for_calls(
    subject: Subject, askers: Sequence[Asker], attempts: int, deadline: float | None, on_end: Callable[[], None]
) -> tuple[Stop | None, dict[Function, Finding]]:
    """Also gives the functions whose question got no answer."""
    job = Job(_Calls(subject, attempts), subject.functions, attempts=attempts, deadline=deadline)
    job.on_outcome = lambda unit, outcome: on_end()
    stop = await run_job(job, *map(_WhenThereIsAQuestion, askers))
    verdicts = ((unit, outcome.verdict) for unit, outcome in job.outcomes.items())
    return stop, {unit: each for unit, each in verdicts if isinstance(each, Finding) and each.error != "uncovered"}


class _Calls:
    """An answer is run as it is read, since what it covers decides the next question."""

    def __init__(self, subject: Subject, attempts: int) -> None:
        self._subject, self._attempts = subject, attempts
        self._asked: dict[Function, int] = {}
        self._one_at_a_time = threading.Lock()

    def groups(self, units: Sequence[Function], window: int, attempt: int) -> Iterable[Sequence[Function]]:
        return ([unit] for unit in units)

    def prompt(self, group: Sequence[Function], window: int, earlier: Sequence[Outcome]) -> Prompt:
        return self._question(group[0]) or _NO_QUESTION

    def read(self, group: Sequence[Function], reply: Reply) -> Sequence[Verdict]:
        function = group[0]
        if not reply.text:
            return [Candidate("")]
        try:
            with self._one_at_a_time:
                self._subject.take(function, reply)
        except Unusable as reason:
            return [Finding("unusable", str(reason))]
        finally:
            self._asked[function] = self._asked.get(function, 0) + 1
        if self._question(function):
            return [Finding("uncovered", "No call reached what is left.")]
        return [Candidate(reply.text)]

    def _question(self, function: Function) -> Prompt | None:
        return self._subject.prompt(function, self._asked.get(function, 0) % self._attempts)


@dataclass(frozen=True)
class _WhenThereIsAQuestion:
    asker: Asker

    @property
    def slots(self) -> int:
        return self.asker.slots

    async def window(self) -> int:
        return await self.asker.window()

    async def answer(self, prompt: Prompt, path: str) -> Reply:
        if prompt.messages:
            return await self.asker.answer(prompt, path)
        await asyncio.sleep(0)
        return Reply("")
