"""Waiting for a job that a command runs. A client lets a tool wait longer than it lets a shell."""

import asyncio
import itertools
from contextlib import suppress

from local_coding_slm.errors import SlmError
from local_coding_slm.jobs.records import JobRecord, JobRecords
from local_coding_slm.mcp_server.pending import ReportProgress

_LOOK_SECONDS, _LOOKS_A_BEAT = 0.2, 5


async def wait_for_job(records: JobRecords, job_id: str, seconds: float, report: ReportProgress) -> JobRecord | None:
    """As it stands at its end, or after so many seconds. None if there is no such job. Cancelling leaves it running."""
    try:
        record = records.load(job_id)
    except SlmError:
        return None
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            for look in itertools.count(1):
                if record.status != "running":
                    break
                if look % _LOOKS_A_BEAT == 0:
                    await report(look, record.progress_in_words)
                await asyncio.sleep(_LOOK_SECONDS)
                record = records.load(job_id)
    return record
