"""A job as a row and as a summary, and a unit as a row and with its attempts."""

import time
from collections import Counter
from pathlib import PurePath

from textual.content import Content

from local_coding_slm.jobs.records import JobRecord
from local_coding_slm.jobs.unit_log import UnitRow
from slm_console.display import one_line
from slm_console.figures import percent
from slm_console.monitoring.jobs import Units, counts_of, figures_of, state_of
from slm_console.tui.base import ConsoleBase
from slm_console.tui.call_row import when, whole_seconds
from slm_console.tui.charts import AXIS_WIDTH, bars, round_top, with_scale
from slm_console.tui.marks import BAD, BUSY, CAUTION, DOT, GOOD, QUIET, WORK, counted, mark, meter, quiet
from slm_console.tui.widgets.columns import Column, table_row

JOB_COLUMNS = (
    Column("state", 13),
    Column("began", 8),
    Column("job", 5),
    Column("project", 14, needs=90),
    Column("units", 14, right=True),
    Column("task"),
)
_LABEL_WIDTH, _FIGURE_WIDTH = 9, 13
_FAINT = "$foreground 25%"


def job_row(ui: ConsoleBase, job: JobRecord, width: int) -> Content:
    cells = {
        "state": mark(state_of(job)),
        "began": quiet(when(job.started_at)),
        "job": ui.text(one_line(job.command)),
        "project": ui.text(one_line(PurePath(job.folder).name)),
        "units": Content(f"{job.total - counts_of(job).waiting:,}/{job.total:,}") if job.total else quiet("–"),
        "task": ui.text(one_line(job.task)),
    }
    return table_row(JOB_COLUMNS, cells, width)


def summary_lines(job: JobRecord, units: Units, patch: str, width: int) -> list[Content]:
    """`patch` is the state of the job's patch, if it has one."""
    counts, is_running = counts_of(job), job.status == "running"
    words = [
        mark("done", f"{counts.done:,} done"),
        mark("failed", f"{counts.failed:,} failed") if counts.failed else quiet("0 failed"),
        counts.waiting and mark("waiting", f"{counts.waiting:,} {'waiting' if is_running else 'not done'}"),
        counts.not_needed and mark("skip", f"{counts.not_needed:,} not needed"),
    ]
    facts = [_time(job), _yield(units), patch and mark(patch, f"patch {patch}")]
    ended = job.total - counts.waiting
    progress = _bar_row("Units", meter(ended, job.total or 1, _room(width), BUSY), f"{ended:,}/{job.total:,}")
    lines = [progress, DOT.join(each for each in words if each)] if job.total else []
    lines = lines or [mark("running", "choosing the units")] * is_running
    return [*lines, DOT.join(each for each in facts if each), *_coverage(job, width), *_findings(job, width)]


def ending_words(job: JobRecord) -> str:
    if job.status == "running":
        return ""
    return job.text or f"The job {'ended' if job.status == 'failed' else 'was ' + job.status} before it had a result."


def pace_chart(job: JobRecord, units: Units, width: int, height: int) -> list[Content]:
    """The units that ended in each stretch of the job's time, where a host's outage is a gap."""
    end = job.ended_at or (time.time() if job.status == "running" else max(units.endings, default=job.started_at))
    room, seconds = max(width - AXIS_WIDTH, 1), max(end - job.started_at, 1)
    count = max(min(room, len(units.endings) // 2), min(room, 12))
    step = seconds / count
    ended = Counter(min(int((at - job.started_at) / step), count - 1) for at in units.endings)
    values = [ended[index] * 60 / step for index in range(count)]
    top, cells = round_top(values), room // count
    first, last = (time.strftime("%H:%M:%S", time.localtime(at)) for at in (job.started_at, end))
    times = quiet(" " * AXIS_WIDTH + first + last.rjust(count * cells - len(first)))
    return [*with_scale(bars(values, top, max(height - 1, 1), WORK, cells=cells), top, "{:,.0f}".format), times]


def unit_columns(width: int) -> tuple[Column, ...]:
    return (
        Column("state", 12),
        Column("unit", width * 9 // 20, is_path=True),
        Column("tries", 6, right=True),
        Column("why"),
    )


def unit_row(ui: ConsoleBase, job: JobRecord, unit: UnitRow, width: int) -> Content:
    cells = {
        "state": _unit_state(job, unit),
        "unit": ui.text(unit_name(unit)),
        "tries": Content(str(len(unit.attempts))) if unit.attempts else quiet("–"),
        "why": ui.text(one_line(unit.reason) * (unit.state == "failed")),
    }
    return table_row(unit_columns(width), cells, width)


def unit_name(unit: UnitRow) -> str:
    return one_line("::".join(filter(None, [unit.path, unit.name])))


def attempt_lines(ui: ConsoleBase, job: JobRecord, unit: UnitRow) -> list[Content]:
    lines = [_unit_state(job, unit) + ui.text(f"  {unit_name(unit)}", "bold")]
    if unit.reason and not any(unit.reason == attempt.message for attempt in unit.attempts[-1:]):
        lines.append(ui.text(unit.reason, CAUTION))
    for number, attempt in enumerate(unit.attempts, 1):
        who = ui.text(f"{number}. {attempt.model} model: " if attempt.model else f"{number}. no answer: ", QUIET)
        verdict = mark("fail", ui.shown(one_line(attempt.error))) if attempt.error else mark("ok", "accepted")
        lines += [Content(), who + verdict, *[ui.text(attempt.message)] * bool(attempt.message)]
    return lines + [Content(), quiet("No model was asked for it.")] * (not unit.attempts and unit.state != "waiting")


def _unit_state(job: JobRecord, unit: UnitRow) -> Content:
    if unit.state == "waiting":
        return mark("waiting", "waiting" if job.status == "running" else "not done")
    return mark("skip", "not needed") if unit.state == "not_needed" else mark(unit.state)


def _time(job: JobRecord) -> Content | None:
    if job.status != "running":
        return Content(f"took {whole_seconds(job.ended_at - job.started_at)}") if job.ended_at else None
    so_far = f"{whole_seconds(max(time.time() - job.started_at, 0))} so far"
    if job.total and not counts_of(job).waiting:
        return Content(f"{so_far}, finishing")
    left = "time left N/A" if job.seconds_left is None else f"about {whole_seconds(job.seconds_left)} left"
    return Content(f"{so_far}, {left}")


def _yield(units: Units) -> Content:
    if not units.answers:
        return quiet("yield N/A")
    return Content(f"yield {percent(units.good_answers / units.answers)} of {counted(units.answers, 'answer')}")


def _coverage(job: JobRecord, width: int) -> list[Content]:
    """What the job gained has glyphs of its own, to read without colour."""
    lines, room = [], _room(width)
    for name in ("lines", "branches"):
        before, after = figures_of(job, name)
        if before is not None:
            had, has = (min(max(int(share * room), 0), room) for share in (before, max(before, after or 0)))
            bar = Content.assemble(("▃" * had, BUSY), ("▆" * (has - had), GOOD), ("_" * (room - has), _FAINT))
            # Rounded down, as in the receipt, so that 100% means all.
            shares = [f"{int(share * 100 + 1e-9)}%" for share in (before, after) if share is not None]
            lines.append(_bar_row(name.title(), bar, " → ".join(shares)))
    return lines


def _findings(job: JobRecord, width: int) -> list[Content]:
    before, after = figures_of(job, "findings")
    most, room = max(before or 0, after or 0, 1), _room(width)
    rows = (("Findings", before, QUIET, "before"), ("" if before else "Findings", after, BAD, "left"))
    return [
        _bar_row(label, Content.styled("▆" * -int(-count * room // most), style).truncate(room, pad=True), figure)
        for label, count, style, word in rows
        if count is not None and (figure := f"{count:,.0f} {word}")
    ]


def _room(width: int) -> int:
    return max(width - _LABEL_WIDTH - _FIGURE_WIDTH - 1, 4)


def _bar_row(label: str, bar: Content, figure: str) -> Content:
    return Content.assemble((label.ljust(_LABEL_WIDTH), "bold"), bar, f" {figure}")
