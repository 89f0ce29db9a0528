"""A job as other processes see it: its progress while it runs, its result afterwards, and a way to stop it."""

import asyncio
import re
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.jobs.job import Finding, Outcome, State, U, Unit, tally
from local_coding_slm.jobs.loop import NOT_REACHED
from local_coding_slm.jobs.store import KEEP_SECONDS
from local_coding_slm.jobs.unit_log import UnitRow, append_rows
from local_coding_slm.patches.sealing import sealed, unsealed
from local_coding_slm.storage import is_locked, private_dir, read_versioned, write_atomically

Status = Literal["running", "ended", "stopped", "failed", "interrupted"]

JOB_ID = re.compile(r"[a-z][0-9a-f]{11}")
_STALE_SECONDS = 3
_FORMAT = 1
_LOOK_SECONDS = 0.2
_LONGEST_REASON = 600


class Progress:
    def __init__(self) -> None:
        self.total, self.units, self.unfinished = 0, tally(()), 0
        self.figures: dict[str, Any] = {}
        """`before` and `after` as the job's result will have them, as soon as they are known."""
        self.rows: dict[Unit, UnitRow] = {}
        self.news: deque[UnitRow] = deque()
        """The rows that have changed since they were published, which another thread may do."""
        self._worked_on: set[Unit] = set()
        self._began = time.monotonic()

    def begin(self, units: Iterable[U], outcomes: Mapping[U, Outcome]) -> None:
        """Again, it adds the units that are new, and takes up the outcomes that are known now."""
        self._began = self._began if self.total else time.monotonic()
        for unit in units:
            self._set(unit, outcomes.get(unit))

    def ended(self, unit: Unit, outcome: Outcome) -> bool:
        """Fits `Job.on_outcome`. Returns whether this is the unit's first ending."""
        is_first = unit not in self._worked_on
        self._worked_on.add(unit)
        self._set(unit, outcome)
        return is_first

    def _set(self, unit: Unit, outcome: Outcome | None) -> None:
        """A unit that the job never reached counts as failed, and is listed as waiting."""
        old = self.rows.get(unit)
        row = old or UnitRow(len(self.rows), unit.path, unit.name)
        if outcome and outcome.verdict is NOT_REACHED:
            row = row._replace(state="waiting", reason=NOT_REACHED.message, ended_at=None)
        elif outcome:
            reason = outcome.verdict.message[:_LONGEST_REASON] if isinstance(outcome.verdict, Finding) else ""
            history = tuple(each._replace(message=each.message[:_LONGEST_REASON]) for each in outcome.history)
            row = row._replace(state=outcome.state, reason=reason, attempts=history or row.attempts)
            row = row._replace(ended_at=row.ended_at or (round(time.time(), 1) if unit in self._worked_on else None))
        for each, step in ((old, -1), (row, 1)):
            if each and (each.state != "waiting" or each.reason):
                self.units["failed" if each.state == "waiting" else each.state] += step
                self.unfinished += step * (each.state == "waiting")
        self.rows[unit], self.total = row, self.total + (old is None)
        # With `matching`, a hundred thousand files may have no part in the job.
        if row != old and (old or row.state != "not_needed"):
            self.news.append(row)

    @property
    def seconds_left(self) -> float | None:
        left = self.total - sum(self.units.values())
        return (time.monotonic() - self._began) / len(self._worked_on) * left if self._worked_on else None

    @property
    def time_in_words(self) -> str:
        return time_left(self.seconds_left)


def time_left(seconds: float | None) -> str:
    if not seconds:
        return "" if seconds is None else ", finishing"
    return f", about {seconds:.0f} s left" if seconds < 100 else f", about {seconds / 60:.0f} min left"


@dataclass
class JobRecord:
    id: str
    command: str
    task: str
    folder: str
    started_at: float = field(default_factory=time.time)
    status: Status = "running"
    total: int = 0
    units: dict[State, int] = field(default_factory=lambda: tally(()))
    seconds_left: int | None = None
    result: dict[str, Any] | None = None
    """What the command prints with --json, and `text` what it prints without."""
    text: str = ""
    exit_code: int | None = None
    unfinished: int = 0
    """How many of the failed units were never reached."""
    figures: dict[str, Any] = field(default_factory=dict)
    ended_at: float | None = None
    arguments: list[str] = field(default_factory=list)
    """Of the command that goes on with what is left, in `folder`."""

    @property
    def count_in_words(self) -> str:
        return f"{sum(self.units.values()) - self.unfinished} of {self.total}"

    @property
    def progress_in_words(self) -> str:
        failed = f" ({count} failed)" if (count := self.units["failed"] - self.unfinished) else ""
        return f"{self.count_in_words} units{failed}{time_left(self.seconds_left)}"

    @property
    def report(self) -> str:
        again = "The same command or call goes on from there." * (self.status == "interrupted")
        return f"Job {self.id}: {self.status}, {self.progress_in_words}.\n{self.text or again}".strip()


class JobRecords:
    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "jobs"

    @asynccontextmanager
    async def running(
        self, record: JobRecord, progress: Progress, show: Callable[[JobRecord], None] = lambda record: None
    ) -> AsyncIterator[None]:
        """Around a job, which sets its record's result. `stop` cancels the task. A failed write fails no job."""
        job = asyncio.current_task()

        def publish() -> None:
            seconds = progress.seconds_left if record.status == "running" else None
            record.total, record.units = progress.total, dict(progress.units)
            record.unfinished, record.figures = progress.unfinished, dict(progress.figures)
            record.seconds_left = None if seconds is None else round(seconds)
            show(record)
            with suppress(OSError):
                append_rows(self.file(record.id, "units"), [progress.news.popleft() for _ in range(len(progress.news))])
            with suppress(OSError):
                write_atomically(self.file(record.id, "json"), sealed({"format": _FORMAT, **asdict(record)}))

        async def watch() -> None:
            while not self.file(record.id, "stop").exists():
                await asyncio.sleep(_LOOK_SECONDS)
                # While a slow unit is asked for, the time left grows.
                is_stale = abs((progress.seconds_left or 0) - (record.seconds_left or 0)) > _STALE_SECONDS
                if progress.news or is_stale or (record.total, record.figures) != (progress.total, progress.figures):
                    publish()
            if job:
                job.cancel()

        with self._alive(record.id):
            publish()
            watcher = asyncio.create_task(watch())
            ending: Status = "failed"
            try:
                yield
                ending = "ended"
            except asyncio.CancelledError:
                ending = "stopped"
                raise
            except SlmError as error:
                record.result, record.text = error.as_json(), f"{error.code}: {error.message}\nNext: {error.next_step}"
                raise
            finally:
                watcher.cancel()
                record.status, record.ended_at = ending, time.time()
                publish()

    def load(self, job_id: str) -> JobRecord:
        try:
            is_alive = self._is_alive(job_id)
            record = JobRecord(**unsealed(read_versioned(self.file(job_id, "json"), _FORMAT, Code.INVALID_INPUT)))
        except (OSError, ValueError, LookupError, TypeError):
            raise _no_such_job() from None
        if record.status == "running" and not (is_alive or self._is_alive(job_id)):
            record.status, record.seconds_left = "interrupted", None
        return record

    def newest_first(self) -> list[JobRecord]:
        found = []
        for job_id in self.last_changes():
            with suppress(SlmError):
                found.append(self.load(job_id))
        return sorted(found, key=lambda record: record.started_at, reverse=True)

    def last_changes(self) -> dict[str, int]:
        """When each record was last written."""
        changes = {}
        for path in self._folder.glob("*.json"):
            with suppress(OSError):
                changes[path.stem] = path.stat().st_mtime_ns
        return changes

    def stop(self, job_id: str) -> None:
        try:
            self.file(job_id, "stop").touch(0o600)
        except OSError as error:
            message = f"{self._folder} cannot be written: {error.strerror}."
            raise SlmError(Code.INVALID_SETTINGS, message, "Stop the job from a shell that may write there.") from error

    def file(self, job_id: str, kind: str) -> Path:
        if not JOB_ID.fullmatch(job_id):
            raise _no_such_job()
        return self._folder / f"{job_id}.{kind}"

    @contextmanager
    def _alive(self, job_id: str) -> Iterator[None]:
        """A killed process lets go of its lock, which a process id could not tell."""
        with ExitStack() as stack:
            with suppress(OSError):
                for path in list(private_dir(self._folder).iterdir()):
                    if time.time() - path.stat().st_mtime > KEEP_SECONDS:
                        path.unlink()
            with suppress(OSError):
                stack.enter_context(FileLock(self.file(job_id, "lock"), timeout=2, mode=0o600, thread_local=False))
            yield

    def _is_alive(self, job_id: str) -> bool:
        return is_locked(self.file(job_id, "lock"))


def _no_such_job() -> SlmError:
    return SlmError(Code.INVALID_INPUT, "There is no job with that id; one is kept for a week.", "`jobs` lists them.")
