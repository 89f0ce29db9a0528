"""What follows one of the six failures that say nothing about the task: at most one escalation a call."""

from local_coding_slm.calls.completion import ModelCaller, Work
from local_coding_slm.calls.recorder import Recorder
from local_coding_slm.calls.requests import Answer
from local_coding_slm.config.host import Tier
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.pool.pool import Pool

ESCALATING = frozenset(
    {
        Code.STREAM_TRUNCATED,
        Code.MALFORMED_TOOL_CALL,
        Code.UNKNOWN_TOOL,
        Code.REFUSAL,
        Code.CONNECTION_FAILURE,
        Code.EMPTY_RESPONSE,
    }
)


async def run_with_escalation(work: Work, pool: Pool, tier: Tier, recorder: Recorder) -> Answer:
    try:
        return await _attempt(work, pool, tier, recorder)
    except SlmError as failure:
        if failure.code not in ESCALATING or pool.settings.mode != "local-first":
            raise
        # A call that has written part of its output cannot restart cleanly.
        can_restart = tier == "fast" and failure.code is not Code.CONNECTION_FAILURE and "output" not in failure.details
        target = pool.settings.escalate_to if can_restart else "premium"
        escalation = recorder.escalated(tier, target, failure.code.value)
        if target == "premium":
            repair = f" For the user: {failure.next_step}" if failure.code is Code.CONNECTION_FAILURE else ""
            failure.for_agent = f"Do this task yourself; do not send it here again.{repair}"
            failure.details["escalation"] = escalation
            raise
    answer = await _attempt(work, pool, "strong", recorder)
    note = f"Escalated: the fast model failed ({escalation['reason']}), so the strong model started afresh."
    return Answer(answer.text, (*answer.notes, note))


async def _attempt(work: Work, pool: Pool, tier: Tier, recorder: Recorder) -> Answer:
    recorder.chose_model(tier, pool.offers[tier][0].tag)
    return await work(ModelCaller(pool, tier, await pool.window(tier), recorder))
