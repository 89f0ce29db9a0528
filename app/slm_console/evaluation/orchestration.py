"""`eval --orchestrate`: the whole loop of route, delegate, review and apply, with fixed rules as the premium agent."""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Literal

from local_coding_slm.config.host import Tier
from local_coding_slm.errors import SlmError
from local_coding_slm.journal.records import Verdict
from slm_console.evaluation.case import Case, Layer, write_files
from slm_console.evaluation.harness import Attempt
from slm_console.evaluation.results import Record
from slm_console.evaluation.scoring.execution import Isolation
from slm_console.evaluation.scoring.score import Score
from slm_console.evaluation.scoring.scorer import score_answer
from slm_console.evaluation.target import Session, Target, open_session, why_stopped

DISCLAIMER = "Fixed rules played the premium agent's part. No hosted model was called."
_FEW_FILES = 4
# What the routing rule tells an agent to keep, and the words of a task that give it away.
_KEPT = {
    "security code": r"security|authenticat\w*|authori[sz]\w*|encrypt\w*|decrypt\w*|password hash\w*|attacks?",
    "design": r"design|redesign|architecture|trade-?offs?",
    "debugging across systems": r"debug\w*\b.*\bacross|root cause",
    "needs search or a terminal": r"search the|(?:whole|entire) (?:repo\w*|codebase)|run the|deploy",
}
# A draft that parses is worth fixing; one that cannot be read is not.
_VERDICTS: dict[Layer | None, Verdict] = {
    None: "accepted",
    "behaviour": "rewritten",
    "structure": "rejected",
    "format": "rejected",
    "transport": "rejected",
}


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
    cases: Sequence[Case], target: Target | None, isolation: Isolation, scratch: Path, on_done: Callable[[str], None]
) -> tuple[list[Decision], str | None]:
    """The decisions, and why the run ended early, if it did. Each case gets a copy of its files under `scratch`."""
    decisions = []
    tiers: list[Tier] = [target.tier if target else "fast"]
    if target and target.failover:
        tiers.append("strong")
    try:
        async with open_session("slm-eval", target) if target else nullcontext() as session:
            for case in cases:
                write_files(scratch / case.id, case.files)
                decisions.append(await _decide(case, session, isolation, tiers, scratch / case.id))
                on_done(case.id)
    except (SlmError, asyncio.CancelledError) as error:
        return decisions, why_stopped(error)
    return decisions, None


async def _draft(case: Case, session: Session | None, isolation: Isolation, tier: Tier) -> Score | Attempt:
    """With no model to ask, the reference answer stands in."""
    if session:
        return await session.attempt(case, isolation, tier)
    return await asyncio.to_thread(score_answer, case, case.reference, isolation)


async def _decide(
    case: Case, session: Session | None, isolation: Isolation, tiers: Sequence[Tier], copy: Path
) -> Decision:
    if reason := reason_to_keep(case):
        return Decision(case=case.id, route="keep", reason=reason)
    drafts: list[tuple[Tier, Score | Attempt]] = []
    for tier in tiers:
        drafts.append((tier, await _draft(case, session, isolation, tier)))
        if drafts[-1][1].failed is None:
            break
    tier, score = min(drafts, key=lambda draft: list(_VERDICTS).index(draft[1].failed))
    verdict = _VERDICTS[score.failed]
    applied = score.files if verdict == "accepted" else {}
    write_files(copy, applied)
    reason = f"{score.failed}: {score.reason}" if score.failed else "passes every layer"
    return Decision(case=case.id, route="delegate", tier=tier, verdict=verdict, reason=reason, applied=tuple(applied))
