"""A job's record and units, with no job behind them."""

from collections import Counter
from dataclasses import asdict

from local_coding_slm.jobs.job import Attempt
from local_coding_slm.jobs.records import JobRecord, JobRecords
from local_coding_slm.jobs.unit_log import UnitRow, append_rows
from local_coding_slm.patches.sealing import sealed
from local_coding_slm.storage import write_atomically

_GOOD = Attempt("fast", "", "")
_BAD = (Attempt("fast", "syntax", "'(' was never closed"), Attempt("strong", "uncovered", "No call reached line 41."))


def unit_rows(count, began=0, seconds=60, *, ended=None):
    """Each seventh failed, each third took two attempts, and those after `ended` wait."""
    rows, ended = [], count if ended is None else ended
    for number in range(count):
        row = UnitRow(number, f"src/shop/billing/module_{number // 10:04}.py", f"step_{number:05}")
        if number < ended:
            failed = number % 7 == 2
            attempts = _BAD if failed else (_BAD[0], _GOOD) if number % 3 == 0 else (_GOOD,)
            at = began + seconds * (number / ended) ** 1.4
            row = UnitRow(*row[:3], "failed" if failed else "done", attempts[-1].message, attempts, at)
        rows.append(row)
    return rows


def save_job(state, job_id, command, rows, **fields):
    states = Counter(row.state for row in rows)
    units = {"done": states["done"], "not_needed": 0, "failed": states["failed"] + states["waiting"]}
    known = {"task": "Write the tests that are missing.", "folder": "/srv/shop", "status": "ended", "exit_code": 0}
    known |= {"total": len(rows), "units": units, "unfinished": states["waiting"]}
    records = JobRecords(state)
    write_atomically(records.file(job_id, "units"), b"")
    append_rows(records.file(job_id, "units"), rows)
    record = JobRecord(job_id, command, **known | fields)
    write_atomically(records.file(job_id, "json"), sealed({"format": 1, **asdict(record)}))
