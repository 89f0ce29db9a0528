"""`cover` as a job, which `jobs` can show, wait for and stop."""

import asyncio
import os
import threading
from collections.abc import Callable
from contextlib import suppress

from local_coding_slm.config.settings import Settings
from local_coding_slm.jobs.records import JobRecord, JobRecords, Progress
from local_coding_slm.workspace.root import find_workspace
from slm_console.cover.covering import TASK, Order, cover


async def cover_as_job(order: Order, settings: Settings, show: Callable[[JobRecord], None]) -> JobRecord:
    workspace = find_workspace(settings, (), os.environ)
    record, progress, stop = JobRecord(order.id, "cover", TASK, str(workspace.root)), Progress(), threading.Event()
    async with JobRecords(settings.folders.state).running(record, progress, show):
        work = asyncio.create_task(asyncio.to_thread(cover, workspace, settings, order, progress, stop))
        try:
            receipt = await asyncio.shield(work)
        except asyncio.CancelledError:
            stop.set()
            with suppress(Exception):
                await work
            raise
        progress.units = receipt.units
        progress.total = sum(receipt.units.values())
        record.result, record.text, record.exit_code = receipt.as_json(), "\n".join(receipt.lines()), receipt.exit_code
    return record
