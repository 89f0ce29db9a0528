"""One case put to the model through a real stdio server, and scored."""

import asyncio
import json
import time
from dataclasses import dataclass
from pathlib import Path

from local_coding_slm.config.host import Tier
from local_coding_slm.errors import SlmError
from slm_console.evaluation.case import Case, Layer, write_files
from slm_console.evaluation.scoring.execution import Isolation
from slm_console.evaluation.scoring.score import Score
from slm_console.evaluation.scoring.scorer import score_answer
from slm_console.mcp_client import ServerConnection


@dataclass(frozen=True)
class Attempt:
    failed: Layer | None
    """The first layer that failed, or None for a pass."""
    reason: str
    tests_executed: int
    latency_ms: float
    """Of the tool call, without the scoring."""
    answer: str
    files: dict[str, str]
    """What a passing answer adds or changes."""
    call_id: str | None
    error: SlmError | None
    """The tool's error, when transport failed."""

    @property
    def passed(self) -> bool:
        return self.failed is None


async def run_case(
    server: ServerConnection,
    case: Case,
    isolation: Isolation,
    tier: Tier = "fast",
    *,
    workspace: Path | None = None,
    hint: str = "",
) -> Attempt:
    """`workspace` is the server's own, a scratch folder: the case's files are written there and passed by path.

    Without it they are passed inline, which only the five coding tools allow. `hint` is added to the task.
    """
    if workspace:
        write_files(workspace, case.files)
    began = time.monotonic()
    reply = await server.call(case.tool, case.call_arguments(tier, hint, by_path=workspace is not None))
    latency_ms = (time.monotonic() - began) * 1000
    answer = reply.text
    if reply.error:
        score = Score("transport", f"{reply.error.code}: {reply.error.message}")
    else:
        if workspace and case.tool == "local_map":
            answer = (workspace / json.loads(answer)["output"]).read_text(encoding="utf-8-sig")
        score = await asyncio.to_thread(score_answer, case, answer, isolation)
    return Attempt(
        failed=score.failed,
        reason=score.reason,
        tests_executed=score.tests_executed,
        latency_ms=latency_ms,
        answer=answer,
        files=score.files,
        call_id=reply.call_id,
        error=reply.error,
    )
