"""What the Jobs tab shows, with no screen: every job's record, and one job unit by unit."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from local_coding_slm.errors import SlmError
from local_coding_slm.jobs.records import JobRecord, JobRecords
from local_coding_slm.jobs.unit_log import UnitLog, UnitRow

_ENDINGS = {0: "done", 3: "in part"}


class Counts(NamedTuple):
    done: int
    failed: int
    not_needed: int
    waiting: int
    """Once the job has ended, those that it never reached."""


def counts_of(job: JobRecord) -> Counts:
    done, failed, not_needed = job.units["done"], job.units["failed"] - job.unfinished, job.units["not_needed"]
    return Counts(done, failed, not_needed, job.total - done - failed - not_needed)


def state_of(job: JobRecord) -> str:
    return _ENDINGS.get(job.exit_code or 0, "failed") if job.status == "ended" else job.status


def figures_of(job: JobRecord, name: str) -> tuple[float | None, float | None]:
    """Before the job, and now: `findings`, or the share of `lines` or `branches` that is covered."""
    known = job.figures | (job.result or {})
    pair = [known.get("before"), known.get("after")]
    if name != "findings":
        pair = [each.get(name) if isinstance(each, Mapping) else None for each in pair]
    before, after = (each if isinstance(each, int | float) else None for each in pair)
    return before, after


class JobsWatch:
    """A week's records are many, so only those that have changed or may have been killed are read again."""

    def __init__(self, state_dir: Path) -> None:
        self.records = JobRecords(state_dir)
        self._known: dict[str, tuple[int, JobRecord]] = {}

    def look(self) -> list[JobRecord]:
        """The newest first."""
        before, self._known = self._known, {}
        for job_id, changed_at in self.records.last_changes().items():
            known = before.get(job_id)
            with suppress(SlmError):
                is_settled = known and known[0] == changed_at and known[1].status != "running"
                self._known[job_id] = known if known and is_settled else (changed_at, self.records.load(job_id))
        return sorted((job for _, job in self._known.values()), key=lambda job: job.started_at, reverse=True)


@dataclass(frozen=True)
class Units:
    rows: Sequence[UnitRow] = ()
    """Those that pass the filter."""
    keys: Sequence[str] = ()
    listed: int = 0
    answers: int = 0
    good_answers: int = 0
    endings: Sequence[float] = ()
    """When each unit that was worked on ended."""


class UnitsWatch:
    def __init__(self, records: JobRecords, job_id: str) -> None:
        self.job_id = job_id
        self._log = UnitLog(records.file(job_id, "units"))

    def has_news(self) -> bool:
        return self._log.read_on()

    def units(self, *, failed_only: bool, passes: Callable[[str], bool] | None) -> Units:
        every = self._log.rows.values()
        rows = [row for row in every if row.state == "failed" or not failed_only]
        if passes:
            rows = [row for row in rows if passes(f"{row.state} {row.path}::{row.name} {row.reason}")]
        errors = [attempt.error for row in every for attempt in row.attempts if attempt.model]
        endings = [row.ended_at for row in every if row.ended_at]
        return Units(rows, [str(row.number) for row in rows], len(every), len(errors), errors.count(""), endings)
