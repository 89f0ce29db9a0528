"""`jobs`, and what every command that runs a job shares: --detach, --budget, --attempts, --model and a progress bar."""

import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal, NoReturn, TypeVar

import typer

from local_coding_slm.errors import SlmError
from slm_console.cli.output import JsonFlag, print_error, print_json, print_table, say, warn
from slm_console.display import date_time

if TYPE_CHECKING:
    from threading import Event

    from local_coding_slm.config.settings import Settings
    from local_coding_slm.jobs.records import JobRecord, JobRecords, Progress
    from local_coding_slm.workspace.root import Workspace
    from slm_console.delegation.receipt import JobReceipt

commands = typer.Typer()
T = TypeVar("T")

INTERRUPTED = 130
_LOOK_SECONDS = 0.1

Detach = Annotated[bool, typer.Option("--detach", help="Go on in the background; `jobs` shows it.")]
Model = Annotated[Literal["fast", "strong"], typer.Option(help="Which model.")]


def _above_zero(number: float | None) -> float | None:
    if number is not None and not 0 < number < math.inf:
        raise typer.BadParameter("it must be a number above 0.")
    return number


Budget = Annotated[
    float | None, typer.Option(metavar="MINUTES", callback=_above_zero, help="End after this long, with what is done.")
]
Attempts = Annotated[
    int | None, typer.Option(metavar="N", callback=_above_zero, help="How often to ask for one unit; 3 by default.")
]


@commands.command()
def jobs(
    job_id: Annotated[str | None, typer.Argument(metavar="ID", help="Show this job.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for its end, and exit as the job does.")] = False,
    stop: Annotated[bool, typer.Option("--stop", help="End it, and keep what is done.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """List the last week's jobs, or show, wait for or stop one."""
    records = _records()
    if job_id is None:
        if wait or stop:
            raise typer.BadParameter("it needs the id of a job.", param_hint="--wait" if wait else "--stop")
        found = records.newest_first()
        if as_json:
            print_json([_fields(record) for record in found])
        elif found:
            rows = (
                (r.id, r.status, date_time(r.started_at), r.count_in_words, r.command, r.folder, r.task) for r in found
            )
            print_table([("ID", "STATE", "STARTED", "UNITS", "COMMAND", "FOLDER", "TASK"), *rows])
        else:
            say("There are no jobs. `cover`, `fix` and `batch` start one, and so does an agent's local_batch.")
        return
    if (record := records.load(job_id)).status == "running" and stop:
        records.stop(job_id)
    if wait or stop:
        with progress_bar() as show:
            while (record := records.load(job_id)).status == "running":
                show(record)
                time.sleep(_LOOK_SECONDS)
    if as_json:
        print_json((record.result or {}) | _fields(record))
    else:
        say(record.report)
    if wait and not stop:
        raise typer.Exit(1 if record.exit_code is None else record.exit_code)


def begin_job(*, detach: bool, as_json: bool) -> str:
    """The job's id. With `detach`, the same command line goes on in a process of its own, and this one exits."""
    from local_coding_slm.journal.records import new_id
    from slm_console.detaching import DETACHED_AS

    if job_id := os.environ.pop(DETACHED_AS, ""):
        return job_id
    if detach:
        _detach(as_json=as_json)
    return new_id("c")


def run_as_job(
    command: Callable[["Workspace", "Settings", T, "Progress", "Event"], "JobReceipt"],
    order: T,
    settings: "Settings",
    job_id: str,
    name: str,
    task: str,
    *,
    as_json: bool,
) -> NoReturn:
    import asyncio

    from local_coding_slm.calls.in_process import run_async
    from local_coding_slm.jobs.records import JobRecord
    from local_coding_slm.workspace.root import find_workspace
    from slm_console.delegation.record import run_recorded

    try:
        workspace = find_workspace(settings, (), os.environ)
        record = JobRecord(job_id, name, task, str(workspace.root), arguments=sys.argv[1:])
        with progress_bar() as show:
            run_async(run_recorded(partial(command, workspace, settings, order), record, settings.folders.state, show))
    except (KeyboardInterrupt, asyncio.CancelledError):
        warn("Stopped. The model's answers are kept, and the same command goes on from them.")
        raise typer.Exit(INTERRUPTED) from None
    except SlmError as error:
        print_json(error.as_json()) if as_json else print_error(error)
        raise typer.Exit(1) from None
    print_json(record.result) if as_json else say(record.text)
    raise typer.Exit(record.exit_code or 0)


@contextmanager
def progress_bar() -> Iterator[Callable[["JobRecord"], None]]:
    """On stderr: a bar on a terminal, and a line for each further hundredth in a log."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    on_terminal, logged = sys.stderr.isatty(), {0}
    bar = Progress(*columns, console=Console(stderr=True), transient=True)
    row = bar.add_task("choosing the units", total=None)

    def show(record: "JobRecord") -> None:
        if record.total and record.status == "running":
            ended = sum(record.units.values())
            bar.update(row, completed=ended, total=record.total, description=record.progress_in_words)
            if not on_terminal and (share := 100 * ended // record.total) not in logged:
                logged.add(share)
                warn(record.progress_in_words)

    with bar if on_terminal else nullcontext():
        yield show


def _detach(*, as_json: bool) -> None:
    """Returns only where no job can be detached, as in an agent's sandbox. A refusal would cost the agent a turn."""
    from slm_console.detaching import NotBegun, start_detached

    try:
        job_id = start_detached(_records(), sys.argv[1:])
    except NotBegun as refusal:
        warn(refusal.printed)
        raise typer.Exit(refusal.exit_code) from None
    except SlmError as error:
        warn(f"{error.message} It runs here instead.")
        return
    if as_json:
        print_json({"id": job_id, "status": "running"})
    else:
        say(f"Job {job_id} goes on in the background. `jobs {job_id} --wait` and local_result wait for its result.")
    raise typer.Exit


def _records() -> "JobRecords":
    from local_coding_slm.config.settings import load_folders
    from local_coding_slm.jobs.records import JobRecords

    return JobRecords(load_folders().state)


def _fields(record: "JobRecord") -> dict[str, object]:
    return {name: value for name, value in asdict(record).items() if name not in ("result", "text", "figures")}
