"""`eval --orchestrate`: the whole loop of route, delegate, review and apply, with fixed rules as the premium agent."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Literal

from local_coding_slm.journal.records import Verdict
from local_coding_slm.settings import Tier
from slm_console.evaluation.case import Case, Layer
from slm_console.evaluation.results import Record
from slm_console.evaluation.scoring.isolation import best_isolation
from slm_console.evaluation.scoring.sandbox import write_files
from slm_console.evaluation.scoring.score import Score
from slm_console.evaluation.scoring.scorer import score_answer
from slm_console.evaluation.target import Target, open_session

DISCLAIMER = "Fixed rules played the premium agent's part. No hosted model was called."
_FEW_FILES = 4
# What the routing rule tells an agent to keep, and the words of a task that give it away.
_KEPT = {
    "security code": r"security|authenticat\w*|authori[sz]\w*|encrypt\w*|decrypt\w*|password hash\w*|attacks?",
    "design": r"design|redesign|architecture|trade-?offs?",
    "debugging across systems": r"debug\w*\b.*\bacross|root cause",
    "needs search or a terminal": r"search the|(?:whole|entire) (?:repo\w*|codebase)|run the|deploy",
}
# A draft that parses is worth mending; one that cannot be read is not.
_VERDICTS: dict[Layer | None, Verdict] = {
    None: "accepted",
    "behaviour": "rewritten",
    "structure": "rejected",
    "format": "rejected",
    "transport": "rejected",
}

_Delegate = Callable[[Case, Tier], Awaitable[Score]]


class Decision(Record):
    case: str
    route: Literal["keep", "delegate"]
    tier: Tier | None = None
    verdict: Verdict | None = None
    reason: str
    applied: tuple[str, ...] = ()


def reason_to_keep(case: Case) -> str | None:
    for reason, words in _KEPT.items():
        if re.search(rf"\b(?:{words})\b(?!\.\w)", case.task, re.IGNORECASE | re.DOTALL):
            return reason
    return f"wide: over {_FEW_FILES} files" if len(case.files) > _FEW_FILES else None


async def orchestrate(
    cases: Sequence[Case], target: Target | None, scratch: Path, on_done: Callable[[str], None]
) -> list[Decision]:
    """Each case gets a copy of its files under `scratch`. With no target, its reference answer stands in."""
    if target is None:
        return await _decide_all(cases, _reference, ["fast"], scratch, on_done)
    async with open_session("slm-eval", target) as session:

        async def ask(case: Case, tier: Tier) -> Score:
            attempt = await session.attempt(case, tier)
            return Score(attempt.failed, attempt.reason, attempt.tests_executed, attempt.files)

        tiers: list[Tier] = [target.tier, "strong"] if target.failover else [target.tier]
        return await _decide_all(cases, ask, tiers, scratch, on_done)


async def _reference(case: Case, _: Tier) -> Score:
    return await asyncio.to_thread(score_answer, case, case.reference, best_isolation())


async def _decide_all(
    cases: Sequence[Case], delegate: _Delegate, tiers: Sequence[Tier], scratch: Path, on_done: Callable[[str], None]
) -> list[Decision]:
    decisions = []
    for case in cases:
        write_files(scratch / case.id, case.files)
        decisions.append(await _decide(case, delegate, tiers, scratch / case.id))
        on_done(case.id)
    return decisions


async def _decide(case: Case, delegate: _Delegate, tiers: Sequence[Tier], copy: Path) -> Decision:
    if reason := reason_to_keep(case):
        return Decision(case=case.id, route="keep", reason=reason)
    drafts: list[tuple[Tier, Score]] = []
    for tier in tiers:
        drafts.append((tier, await delegate(case, tier)))
        if drafts[-1][1].failed is None:
            break
    tier, score = min(drafts, key=lambda draft: list(_VERDICTS).index(draft[1].failed))
    verdict = _VERDICTS[score.failed]
    applied = score.files if verdict == "accepted" else {}
    write_files(copy, applied)
    reason = f"{score.failed}: {score.reason}" if score.failed else "passes every layer"
    return Decision(case=case.id, route="delegate", tier=tier, verdict=verdict, reason=reason, applied=tuple(applied))
