"""`eval --live`: each case is tried, tried again with a hint, then handed to the strong model."""

import asyncio
import hashlib
from collections.abc import Callable, Sequence

from local_coding_slm.config.host import Tier
from local_coding_slm.errors import SlmError
from slm_console.evaluation.case import Case
from slm_console.evaluation.harness import Attempt
from slm_console.evaluation.results import Evaluation, Step, Trial, Try
from slm_console.evaluation.scoring.execution import Isolation
from slm_console.evaluation.target import Session, Target, open_session, why_stopped


async def evaluate(
    cases: Sequence[Case], target: Target, isolation: Isolation, repeats: int, on_done: Callable[[str], None]
) -> Evaluation:
    trials: list[Trial] = []
    stopped = None
    try:
        async with open_session("slm-eval", target) as session:
            for case in [*cases] * repeats:
                trials.append(await _trial(session, case, target, isolation))
                on_done(case.id)
    except (SlmError, asyncio.CancelledError) as error:
        stopped = why_stopped(error)
    return Evaluation(
        host=target.settings.host_id,
        model=target.tag,
        num_ctx=target.settings.num_ctx,
        failover_model=target.failover,
        isolation=str(isolation),
        corpus=_digest(cases),
        trials=tuple(trials),
        notes=target.notes,
        stopped=stopped,
    )


async def _trial(session: Session, case: Case, target: Target, isolation: Isolation) -> Trial:
    steps: list[tuple[Step, Tier]] = [("first", target.tier), ("retry", target.tier)]
    if target.failover:
        steps.append(("failover", "strong"))
    tries = []
    hint = ""
    for step, tier in steps:
        attempt = await session.attempt(case, isolation, tier, hint if step == "retry" else "")
        shared = {name: value for name, value in vars(attempt).items() if name in Try.model_fields}
        tries.append(Try(step=step, tier=tier, **shared))
        if attempt.passed:
            break
        hint = _hint(attempt)
    return Trial(case=case.id, suite=case.suite, tries=tuple(tries))


def _hint(attempt: Attempt) -> str:
    """What a reviewer could say. The reason of a behaviour failure would give the expected answer away."""
    if attempt.failed in ("format", "structure"):
        return f"An earlier answer could not be used: {attempt.reason}."
    return "An earlier answer was wrong. Follow the task exactly." if attempt.failed == "behaviour" else ""


def _digest(cases: Sequence[Case]) -> str:
    asked = "".join(case.model_dump_json(exclude={"reference", "wrong"}) for case in cases)
    return hashlib.sha256(asked.encode()).hexdigest()[:6]
