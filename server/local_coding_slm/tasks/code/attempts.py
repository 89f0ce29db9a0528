"""A single call as a job of one unit. A problem goes back to the model, and the best of its answers is kept."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from local_coding_slm.backends.base import Message
from local_coding_slm.calls.completion import ModelCaller
from local_coding_slm.edits.answers import better, proposal_from
from local_coding_slm.edits.assignment import Assignment
from local_coding_slm.edits.parsing.reading import asks_back
from local_coding_slm.edits.proposal import Proposal
from local_coding_slm.edits.question import Question
from local_coding_slm.edits.removals import REPLY_TOKENS, question_about, with_reply
from local_coding_slm.errors import SlmError
from local_coding_slm.jobs.job import Candidate, Finding, Job, Outcome, Prompt, Reply, Unanswered, Unit, Verdict
from local_coding_slm.jobs.loop import run_job, with_findings

_PROBLEMS_TOLD = 4


async def best_proposal(assignment: Assignment, question: Question, model: ModelCaller, attempts: int) -> Proposal:
    """Raises what the first request fails with. After that, a host's fault only ends the repairs."""
    call = _Call(assignment, question, model)
    job = Job(call, [unit := Unit("", "")], [call.judge], attempts)
    await run_job(job, call)
    if call.best is None:
        verdict = job.outcomes[unit].verdict
        assert isinstance(verdict, Finding)
        raise call.fault or verdict.cause or asyncio.CancelledError
    return call.best


class _Call:
    """The job's kind, its asker and its one gate."""

    slots = 1

    def __init__(self, assignment: Assignment, question: Question, model: ModelCaller) -> None:
        self._assignment, self._question, self._model = assignment, question, model
        self.best: Proposal | None = None
        self.fault: SlmError | None = None
        # Nothing is removed by a call that saves nothing, so there is nothing to ask about.
        self._may_ask = assignment.workspace is not None

    def groups(self, units: Sequence[Unit], window: int, attempt: int) -> Iterable[Sequence[Unit]]:
        return [units] if units else []

    def prompt(self, group: Sequence[Unit], window: int, earlier: Sequence[Outcome]) -> Prompt:
        return with_findings(Prompt(self._question.messages, self._question.max_tokens), earlier, window)

    def read(self, group: Sequence[Unit], reply: Reply) -> Sequence[Verdict]:
        return [Candidate(reply.text)]

    async def window(self) -> int:
        return self._model.window

    async def answer(self, prompt: Prompt, path: str) -> Reply:
        if self.best:
            self._model.recorder.repaired()
        model = replace(self._model, temperature=prompt.temperature, seed=prompt.seed)
        try:
            return Reply(await model.ask(prompt.messages, prompt.max_tokens))
        except SlmError as fault:
            self.fault = fault
            raise Unanswered from None

    async def judge(self, candidates: Mapping[Unit, Candidate], /) -> Mapping[Unit, Verdict]:
        [(unit, candidate)] = candidates.items()
        proposal = await asyncio.to_thread(self._read, candidate.text)
        if self._may_ask and proposal.draft.doubts:
            self._may_ask = False
            proposal = await asyncio.to_thread(self._read, await self._confirmed(candidate.text, proposal.draft.doubts))
        self.best = proposal
        if not proposal.problems:
            return {}
        told = " ".join(f"{problem}." for problem in proposal.problems[:_PROBLEMS_TOLD])
        return {unit: Finding(proposal.problems[0].kind, told, final=asks_back(proposal.answer))}

    def _read(self, answer: str) -> Proposal:
        assignment, selections = self._assignment, self._question.selections
        if self.best is None:
            return proposal_from(answer, assignment, selections=selections)
        return better(self.best, answer, assignment, selections)

    async def _confirmed(self, answer: str, doubts: Sequence[str]) -> str:
        messages = [*self._question.messages, Message("assistant", answer), Message("user", question_about(doubts))]
        try:
            return with_reply(answer, doubts, await self._model.ask(messages, REPLY_TOKENS))
        except SlmError as fault:
            return with_reply(answer, doubts, fault.partial or "")
