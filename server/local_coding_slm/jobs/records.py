"""A job as other processes see it: its progress while it runs, its result afterwards, and a way to stop it."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.jobs.job import Outcome, State, Unit, tally
from local_coding_slm.jobs.store import KEEP_SECONDS
from local_coding_slm.patches.sealing import sealed, unsealed
from local_coding_slm.storage import is_locked, private_dir, read_versioned, write_atomically

Status = Literal["running", "ended", "stopped", "failed", "interrupted"]

JOB_ID = re.compile(r"[a-z][0-9a-f]{11}")
_FORMAT = 1
_LOOK_SECONDS = 0.2


class Progress:
    def __init__(self) -> None:
        self.begin(0, ())

    def begin(self, total: int, settled: Iterable[Outcome]) -> None:
        self.total, self.units = total, tally(settled)
        self._states: dict[Unit, State] = {}
        self._began = time.monotonic()

    def ended(self, unit: Unit, outcome: Outcome) -> bool:
        """Fits `Job.on_outcome`. Returns whether this is the unit's first ending."""
        if earlier := self._states.get(unit):
            self.units[earlier] -= 1
        self._states[unit] = outcome.state
        self.units[outcome.state] += 1
        return not earlier

    @property
    def seconds_left(self) -> float | None:
        left = self.total - sum(self.units.values())
        return (time.monotonic() - self._began) / len(self._states) * left if self._states else None

    @property
    def time_in_words(self) -> str:
        return time_left(self.seconds_left)


def time_left(seconds: float | None) -> str:
    if seconds is None:
        return ""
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
            record.seconds_left = None if seconds is None else round(seconds)
            show(record)
            with suppress(OSError):
                write_atomically(self.file(record.id, "json"), sealed({"format": _FORMAT, **asdict(record)}))

        async def watch() -> None:
            while not self.file(record.id, "stop").exists():
                await asyncio.sleep(_LOOK_SECONDS)
                if (record.total, record.units) != (progress.total, progress.units):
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
                record.status = ending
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
        for path in self._folder.glob("*.json"):
            with suppress(SlmError):
                found.append(self.load(path.stem))
        return sorted(found, key=lambda record: record.started_at, reverse=True)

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
