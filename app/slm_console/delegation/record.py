"""A command as a job, which `jobs` can show, wait for and stop."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from local_coding_slm.jobs.records import JobRecord, JobRecords, Progress
from slm_console.delegation.receipt import JobReceipt

Command = Callable[[Progress, threading.Event], JobReceipt]
"""It runs in a thread. Setting the event ends it with an SlmError, and no file changes."""


async def run_recorded(command: Command, record: JobRecord, state_dir: Path, show: Callable[[JobRecord], None]) -> None:
    progress, stop = Progress(), threading.Event()
    async with JobRecords(state_dir).running(record, progress, show):
        work = asyncio.create_task(asyncio.to_thread(command, progress, stop))
        try:
            receipt = await asyncio.shield(work)
        except asyncio.CancelledError:
            stop.set()
            with suppress(Exception):
                await work
            raise
        record.result, record.text, record.exit_code = receipt.as_json(), "\n".join(receipt.lines()), receipt.exit_code
