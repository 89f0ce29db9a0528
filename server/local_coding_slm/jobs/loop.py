"""The one loop: ask for a group of units, read, gate, and try the failed ones again."""

import asyncio
import itertools
import logging
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Generic

from local_coding_slm.backends.base import Message
from local_coding_slm.calls import budget
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.jobs.job import (
    Asker,
    Attempt,
    Candidate,
    Finding,
    Job,
    Outcome,
    Prompt,
    Reply,
    Stop,
    U,
    Unanswered,
    Unclear,
    Verdict,
)
from local_coding_slm.jobs.pace import OUT_OF_TIME, Pace

NOT_REACHED = Finding("not_done", "The job ended before this was done.")
WAITING = Finding("waiting", "Its question waits for an answer.", final=True)
_HEAT_STEP, _MOST_HEAT = 0.3, 0.9
# For each slot: one request at the host, and one queued behind it. As many answers again may be at the gates.
_ASKING_PER_SLOT, _OPEN_PER_SLOT = 2, 4
_FINDINGS_TOLD = 4
# When the host fails, an answer may be all but there.
_GRACE_SECONDS = 1.0

log = logging.getLogger(__name__)


async def run_job(job: Job[U], *askers: Asker) -> Stop | None:
    """Fills `job.outcomes`, also when it is cancelled. Each further asker gets the units left, together."""
    stop = None
    try:
        for asker in askers:
            left = [unit for unit in job.left() if not _is_final(job.outcomes.get(unit))]
            if not left or stop is OUT_OF_TIME:
                break
            try:
                window = await asker.window()
            except SlmError as error:
                pace = Pace()
                pace.requested(error)
                return pace.stop or Stop(error.message, error.next_step, error, error.for_agent)
            stop = await _Round(job, asker, window).run(left)
    finally:
        for unit in job.units:
            job.outcomes.setdefault(unit, Outcome(NOT_REACHED))
    return stop


def heated(prompt: Prompt, attempt: int, seed: int) -> Prompt:
    """For a fresh sample. The first attempt is 0."""
    heat = max(prompt.temperature, min(prompt.temperature + attempt * _HEAT_STEP, _MOST_HEAT))
    return replace(prompt, temperature=round(heat, 2), seed=seed + attempt)


def with_findings(prompt: Prompt, earlier: Sequence[Outcome], window: int) -> Prompt:
    """The prompt as a repair: with the last answer, if there is room for it, and what was wrong with it."""
    told = {each.verdict.message: each.answer for each in earlier if isinstance(each.verdict, Finding) and each.answer}
    if not told:
        return prompt
    findings = " ".join(list(told)[:_FINDINGS_TOLD])
    complaint = f"That answer cannot be used. {findings}\nAnswer again in the same form, with that corrected."
    messages = [*prompt.messages, Message("assistant", next(iter(told.values()))), Message("user", complaint)]
    if budget.estimate_prompt(messages) + prompt.max_tokens > window:
        *opening, last = prompt.messages
        messages = [*opening, Message("user", f"{last.content}\n\nYou have answered once. {complaint}")]
    return replace(prompt, messages=messages)


def finding_for(fault: Exception) -> Finding:
    """A refusal, or a fault of our own, fails the units that met it and no others."""
    if not isinstance(fault, SlmError):
        log.error("A unit of a job failed unexpectedly.", exc_info=fault)
        fault = SlmError(Code.HOST_ERROR, f"The server itself failed ({type(fault).__name__}).", "Please report it.")
    return Finding.of(fault, final=True)


def _is_final(outcome: Outcome | None) -> bool:
    return outcome is not None and isinstance(outcome.verdict, Finding) and outcome.verdict.final


class _Round(Generic[U]):
    """All of a job's attempts with one asker."""

    def __init__(self, job: Job[U], asker: Asker, window: int) -> None:
        self._job, self._asker, self._window = job, asker, window
        self._waiting: deque[tuple[Sequence[U], int]] = deque()
        self._asking = asyncio.Semaphore(asker.slots * _ASKING_PER_SLOT)
        self._requests: set[asyncio.Task[object]] = set()
        self._pace = Pace()

    async def run(self, units: Sequence[U]) -> Stop | None:
        self._waiting += await asyncio.to_thread(self._grouped, units, 0)
        running: set[asyncio.Task[None]] = set()
        try:
            while True:
                while self._waiting and not self._pace.stop and len(running) < self._asker.slots * _OPEN_PER_SLOT:
                    running.add(asyncio.create_task(self._attempt(*self._waiting.popleft())))
                if not running:
                    return self._pace.stop if self._job.left() else None
                seconds = None if self._job.deadline is None else self._job.deadline - time.monotonic()
                ended, running = await asyncio.wait(running, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
                if not ended:
                    return OUT_OF_TIME
                for task in ended:
                    if not task.cancelled():
                        task.result()
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)
            for unit in [unit for group, attempt in self._waiting if attempt for unit in group]:
                self._job.on_outcome(unit, self._job.outcomes[unit])

    def _grouped(self, units: Sequence[U], attempt: int) -> list[tuple[Sequence[U], int]]:
        files = (list(same) for _, same in itertools.groupby(units, lambda unit: unit.path))
        return [(group, attempt) for file in files for group in self._job.kind.groups(file, self._window, attempt)]

    async def _attempt(self, group: Sequence[U], attempt: int) -> None:
        job, answer = self._job, Reply("")
        verdicts: dict[U, Verdict]
        try:
            earlier = [job.outcomes[unit] for unit in group] if attempt else []
            prompt = await asyncio.to_thread(job.kind.prompt, group, self._window, earlier)
            if attempt:
                prompt = heated(prompt, attempt, job.seed)
            if (reply := await self._ask(prompt, group[0].path)) is None:
                return
            if isinstance(reply, Finding):
                verdicts = dict.fromkeys(group, reply)
            else:
                answer = reply
                verdicts = dict(zip(group, await self._read(group, prompt, reply), strict=True))
        except Exception as fault:
            verdicts = dict.fromkeys(group, finding_for(fault))
        for gate in job.gates:
            if candidates := {unit: each for unit, each in verdicts.items() if isinstance(each, Candidate)}:
                verdicts |= await gate(candidates)
        self._settle(verdicts, answer, attempt)

    async def _read(self, group: Sequence[U], prompt: Prompt, reply: Reply) -> Sequence[Verdict]:
        try:
            return await asyncio.to_thread(self._job.kind.read, group, reply)
        except Unclear as unclear:
            messages = [*prompt.messages, Message("assistant", reply.text), Message("user", unclear.question)]
            said = await self._ask(Prompt(messages, unclear.max_tokens), group[0].path) or NOT_REACHED
        if isinstance(said, Finding):
            return [said] * len(group)
        return await asyncio.to_thread(self._job.kind.read, group, replace(reply, clarification=said.text))

    async def _ask(self, prompt: Prompt, path: str) -> Reply | Finding | None:
        """None if the job has stopped, which says nothing of these units."""
        async with self._asking:
            if self._pace.stop:
                return None
            self._requests.add(request := asyncio.ensure_future(self._asker.answer(prompt, path)))
            try:
                reply = await request
            except Unanswered:
                return WAITING
            except SlmError as error:
                self._pace.requested(error)
                if error.code is Code.DELEGATION_PAUSED:
                    return None
                if self._pace.stop and self._pace.stop.cause is error:
                    for other in self._requests:
                        asyncio.get_running_loop().call_later(_GRACE_SECONDS, other.cancel)
                return Finding.of(error, final=error.code is Code.INPUT_TOO_LARGE)
            finally:
                self._requests.remove(request)
            self._pace.requested(None)
            return reply

    def _settle(self, verdicts: dict[U, Verdict], answer: Reply, attempt: int) -> None:
        job, again = self._job, []
        findings = [each for each in verdicts.values() if isinstance(each, Finding)]
        if not attempt and (answer.text or not findings[0].final):
            self._pace.first_answered(findings[0] if len(findings) == len(verdicts) else None)
        if len(findings) > 1 and findings[0].error == Code.INPUT_TOO_LARGE:
            # Each may fit alone.
            verdicts = dict.fromkeys(verdicts, replace(findings[0], final=False))
        for unit, verdict in verdicts.items():
            last = job.outcomes.get(unit) or Outcome(verdict)
            error, message = (verdict.error, verdict.message) if isinstance(verdict, Finding) else ("", "")
            history = (*last.history, Attempt(answer.model, error, message))
            job.outcomes[unit] = Outcome(verdict, answer.text if error else "", last.attempts + 1, history)
            if isinstance(verdict, Finding) and not verdict.final and attempt + 1 < job.attempts:
                again.append(unit)
            else:
                job.on_outcome(unit, job.outcomes[unit])
        groups = self._grouped(again, attempt + 1)
        # At once, while the host has the prompt in its cache; but a job with no success yet tries other units first.
        if self._pace.good:
            self._waiting.extendleft(reversed(groups))
        else:
            self._waiting += groups
