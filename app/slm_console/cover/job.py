"""`cover` as a job, which `jobs` can show, wait for and stop."""

import asyncio
import os
import threading
from collections.abc import Callable
from contextlib import suppress

from local_coding_slm.config.settings import Settings
from local_coding_slm.jobs.job import Candidate, Finding, Outcome, Unit
from local_coding_slm.jobs.loop import NOT_REACHED
from local_coding_slm.jobs.records import JobRecord, JobRecords, Progress
from local_coding_slm.workspace.root import find_workspace
from slm_console.cover.covering import TASK, Order, cover
from slm_console.cover.outcome import CoverReceipt


async def cover_as_job(
    order: Order, settings: Settings, show: Callable[[JobRecord], None], arguments: list[str]
) -> JobRecord:
    workspace = find_workspace(settings, (), os.environ)
    record, progress, stop = JobRecord(order.id, "cover", TASK, str(workspace.root)), Progress(), threading.Event()
    record.arguments = arguments
    async with JobRecords(settings.folders.state).running(record, progress, show):
        work = asyncio.create_task(asyncio.to_thread(cover, workspace, settings, order, progress, stop))
        try:
            receipt = await asyncio.shield(work)
        except asyncio.CancelledError:
            stop.set()
            with suppress(Exception):
                await work
            raise
        _conclude(progress, receipt)
        record.result, record.text, record.exit_code = receipt.as_json(), "\n".join(receipt.lines()), receipt.exit_code
    return record


def _conclude(progress: Progress, receipt: CoverReceipt) -> None:
    """Only the check tells which functions have gained a test."""
    reasons = {(failure.path, failure.name): failure.reason for failure in receipt.failed}
    outcomes = {Unit(*place): Outcome(Finding("", reason)) for place, reason in reasons.items() if not place[1]}
    for unit, row in progress.rows.items():
        if (reason := reasons.get((unit.path, unit.name))) is None:
            outcomes[unit] = Outcome(Candidate(""))
        else:
            outcomes[unit] = Outcome(NOT_REACHED if row.state == "waiting" else Finding("", reason))
    progress.begin(outcomes, outcomes)
