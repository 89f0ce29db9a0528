"""From an assignment to a proposal: ask, read, limit, judge, and repair once."""

import asyncio
from collections.abc import Sequence
from functools import partial

from local_coding_slm.backends.base import Message
from local_coding_slm.calls import budget
from local_coding_slm.calls.completion import ModelCaller
from local_coding_slm.edits.answers import moved, proposal_from
from local_coding_slm.edits.assignment import Assignment
from local_coding_slm.edits.draft import Draft
from local_coding_slm.edits.limits.limiting import check_provable
from local_coding_slm.edits.parsing.reading import asks_back
from local_coding_slm.edits.prompts import REPAIR
from local_coding_slm.edits.proposal import Proposal
from local_coding_slm.edits.question import Question, pieces_of, question_for
from local_coding_slm.errors import SlmError
from local_coding_slm.patches.problems import Problem

_PROBLEMS_TOLD = 4
_QUICK_TO_READ_CHARACTERS = 2000


async def propose(assignment: Assignment, model: ModelCaller, ready: Question | None = None) -> Proposal:
    """`ready` is the one question, if the caller has it already."""
    base, proposal = assignment.texts, Proposal("", draft=assignment.first_draft)
    if ready:
        return await _answered(assignment, proposal.draft, ready, model)
    check_provable(assignment)
    for piece in await asyncio.to_thread(pieces_of, assignment, model.window):
        texts = proposal.draft.over(base)
        question = await asyncio.to_thread(question_for, assignment, texts, moved(piece, base, texts), model.window)
        proposal = await _answered(assignment, proposal.draft, question, model)
        if any(problem.kind != "no_change" for problem in proposal.problems):
            break
    return proposal


async def _answered(assignment: Assignment, start: Draft, question: Question, model: ModelCaller) -> Proposal:
    answer = await model.ask(question.messages, question.max_tokens)
    read = partial(proposal_from, answer, assignment, start, question.selections)
    # Parsing could hold up other calls; with nothing to parse, a thread would only slow this one.
    best = await asyncio.to_thread(read) if assignment.sources or len(answer) > _QUICK_TO_READ_CHARACTERS else read()
    for _ in range(assignment.repairs):
        # In a batch, many a file needs no change.
        problems = [problem for problem in best.problems if not (assignment.in_parts and problem.kind == "no_change")]
        if not problems or asks_back(best.answer):
            break
        model.recorder.repaired()
        try:
            answer = await model.ask(_with_problems(question, best.answer, problems, model.window), question.max_tokens)
        except SlmError:
            return best
        best = await asyncio.to_thread(_better, best, answer, assignment, start, question)
    return best


def _with_problems(question: Question, answer: str, problems: Sequence[Problem], window: int) -> list[Message]:
    complaint = REPAIR.format("; ".join(map(str, problems[:_PROBLEMS_TOLD])))
    messages = [*question.messages, Message("assistant", answer), Message("user", complaint)]
    if budget.estimate_prompt(messages) + question.max_tokens <= window:
        return messages
    *opening, last = question.messages
    return [*opening, Message("user", f"{last.content}\n\nYou have answered once. {complaint}")]


def _better(first: Proposal, answer: str, assignment: Assignment, start: Draft, question: Question) -> Proposal:
    """A repair is either the whole answer again, or only what mends the first one."""
    candidates = [proposal_from(answer, assignment, start, question.selections)]
    if first.changes:
        selections = moved(question.selections, start.over(assignment.texts), first.draft.over(assignment.texts))
        mended = proposal_from(answer, assignment, first.draft, selections)
        again = candidates[0].draft.files.keys() >= first.draft.files.keys()
        is_whole = again and not candidates[0].draft.partial
        # Alone, a mend that touches fewer files would drop the rest of the work.
        candidates = [*candidates, mended] if is_whole else [mended, *candidates * again]
    return min([first, *candidates], key=lambda proposal: proposal.badness)
