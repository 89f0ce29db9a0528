"""A check as a row of the list, and in full."""

from collections.abc import Iterator

from textual.content import Content

from slm_console.acceptance.checklist import Check
from slm_console.acceptance.guides import Guide
from slm_console.acceptance.results import GLYPHS, Result
from slm_console.acceptance.stages import STAGES_REACHED, Progress
from slm_console.display import date_time
from slm_console.tui.base import ConsoleBase
from slm_console.tui.marks import QUIET, column, mark

_STATUS_OF_GLYPH = {glyph: status for status, glyph in GLYPHS.items()}


def row(check: Check, state: str | None) -> Content:
    shown = mark(state) if state else Content.styled("· not run", QUIET)
    return Content.assemble(f"{check.id:<4}", column(shown, 10), check.title)


def detail(
    ui: ConsoleBase, check: Check, result: Result | None, doing: str | None, progress: Progress | None
) -> Content:
    """`doing` is what a check that is running now is busy with."""
    guide = check.guide
    sections = [
        [mark("running", ui.shown(doing or "running"))] if doing is not None else [],
        list(_prompt(guide)) if guide else [],
        list(_result(ui, result, progress)) if result else [],
        list(_stages(ui, progress)) if progress else [],
        list(_steps(guide)) if guide else [],
        [Content.styled(f"Passes when {check.passes_when}.", QUIET)],
        [Content("Press Enter to run it, or R to run all.")] if result is None and doing is None else [],
    ]
    return Content("\n\n").join(Content("\n").join(section) for section in sections if section)


def _result(ui: ConsoleBase, result: Result, progress: Progress | None) -> Iterator[Content]:
    by_operator = ", on the operator's word" if result.basis == "operator" else ""
    yield Content.assemble(
        mark(result.status), ui.text(f"  {date_time(result.at)} on {result.host}{by_operator}", QUIET)
    )
    for line in result.evidence.splitlines():
        status = _STATUS_OF_GLYPH.get(line[:1])
        # The current stages are shown below, so the stored ones are left out.
        if not line.startswith(STAGES_REACHED):
            yield Content.assemble(mark(status, ""), ui.text(line[2:])) if status else ui.text(line)
    # While the stages are followed they say what comes next, and the stored step may long have been taken.
    if progress is None or result.status in ("fail", "skip"):
        yield from (Content.assemble(("Next: ", "bold"), ui.text(step)) for step in result.next.splitlines())


def _stages(ui: ConsoleBase, progress: Progress) -> Iterator[Content]:
    for stage in progress.stages:
        seen = ui.text(f"  {stage.evidence}" if stage.evidence else "", QUIET)
        yield Content.assemble(mark("pass" if stage.evidence else "pending", stage.name), seen)
    if progress.outdated:
        yield mark("warn", ui.shown(f"{progress.outdated} {progress.renewal}"))
    if progress.likely_cause:
        yield Content.assemble(("Waiting: ", "bold"), ui.text(progress.likely_cause))


def _steps(guide: Guide) -> Iterator[Content]:
    yield Content.assemble(("Steps", "bold"), (" (c connects a client)", QUIET))
    yield from (Content(f"{number}. {step}") for number, step in enumerate(guide.steps, 1))


def _prompt(guide: Guide) -> Iterator[Content]:
    yield Content.assemble(("Prompt to paste", "bold"), (" (y copies it)", QUIET))
    yield Content(guide.prompt)
