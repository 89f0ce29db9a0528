"""A file's functions as a job: what the search left uncovered is asked of the model."""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from local_coding_slm.jobs.job import Asker, Candidate, Finding, Job, Outcome, Prompt, Reply, Stop, Verdict
from local_coding_slm.jobs.loop import run_job
from slm_console.cover.language import Function, Subject, Unusable

_NO_QUESTION, _NO_ANSWER = Prompt((), 0), Reply("nothing was asked")


async def ask_for_calls(
    subject: Subject,
    askers: Sequence[Asker],
    attempts: int,
    deadline: float | None,
    on_end: Callable[[Function, Outcome], None],
) -> tuple[Stop | None, dict[Function, Finding]]:
    """Also gives the functions whose question got no answer."""
    job = Job(calls := _Calls(subject, attempts), subject.functions, attempts=attempts, deadline=deadline)
    job.on_outcome = on_end
    stop = await run_job(job, *(_WhenThereIsAQuestion(asker, calls.places) for asker in askers))
    verdicts = ((unit, outcome.verdict) for unit, outcome in job.outcomes.items())
    return stop, {unit: each for unit, each in verdicts if isinstance(each, Finding) and each.error != "uncovered"}


class _Calls:
    """An answer is run as it is read, since what it covers decides the next question."""

    def __init__(self, subject: Subject, attempts: int) -> None:
        self._subject, self._attempts = subject, attempts
        self._asked: dict[Function, int] = {}
        self.places: dict[int, str] = {}
        """`path::function` for the messages of each prompt, which the loop hands on as they are."""
        self._one_at_a_time = threading.Lock()

    def groups(self, units: Sequence[Function], window: int, attempt: int) -> Iterable[Sequence[Function]]:
        return ([unit] for unit in units)

    def prompt(self, group: Sequence[Function], window: int, earlier: Sequence[Outcome]) -> Prompt:
        prompt = self._question(group[0]) or _NO_QUESTION
        self.places[id(prompt.messages)] = f"{group[0].path}::{group[0].name}"
        return prompt

    def read(self, group: Sequence[Function], reply: Reply) -> Sequence[Verdict]:
        function = group[0]
        if reply is _NO_ANSWER:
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
    places: dict[int, str]

    @property
    def slots(self) -> int:
        return self.asker.slots

    async def window(self) -> int:
        return await self.asker.window()

    async def answer(self, prompt: Prompt, path: str) -> Reply:
        if prompt.messages:
            return await self.asker.answer(prompt, self.places[id(prompt.messages)])
        return _NO_ANSWER
