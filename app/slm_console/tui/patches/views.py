"""A patch as a row of the list, its evidence, and a row for each of its files."""

from textual.content import Content

from local_coding_slm.patches.building import FileDiff
from slm_console.display import one_line, some_of
from slm_console.monitoring.patches import Listed, Review, left_out
from slm_console.tui.base import ConsoleBase
from slm_console.tui.call_row import when
from slm_console.tui.marks import BAD, CAUTION, GOOD, QUIET, column, counted, ending, mark, quiet, tick_box
from slm_console.tui.widgets.columns import Column, table_row

COLUMNS = (
    Column("state", 10),
    Column("saved", 9, needs=100),
    Column("id", 13, needs=100),
    Column("project", 14, needs=130),
    Column("files", 8, right=True),
    Column("evidence", 27),
    Column("task"),
)
_ROOM_FOR_WORDS, _RECEIPT_LINES = 60, 4


def patch_row(ui: ConsoleBase, patch: Listed, width: int) -> Content:
    evidence = [
        patch.problems and mark("fail", counted(patch.problems, "problem")),
        patch.removed and mark("warn", f"removes {patch.removed}"),
        patch.failed and mark("warn", f"{patch.failed} failed"),
        patch.not_done and mark("waiting", f"{patch.not_done} not done"),
        patch.proofs and mark("ok", f"only {patch.only}" if patch.only else counted(patch.proofs, "proof")),
    ]
    cells = {
        "state": mark(patch.state),
        "saved": quiet(when(patch.created)),
        "id": ui.text(patch.id, QUIET),
        "project": ui.text(one_line(patch.workspace.name)),
        "files": Content(f"{patch.applied}/" * (patch.state == "in part") + str(patch.files)),
        "evidence": Content(" ").join(each for each in evidence if each) or quiet("none"),
        "task": ui.text(one_line(patch.task)),
    }
    return table_row(COLUMNS, cells, width)


def evidence_lines(ui: ConsoleBase, review: Review, receipt: int | None = _RECEIPT_LINES) -> list[Content]:
    """What could do harm comes first. `receipt` is how many lines of the last check's are shown."""
    patch = review.patch

    def said(state: str, text: str, style: str = "") -> Content:
        return mark(state, "") + ui.text(one_line(text), style)

    lines = [said("fail", "An apply was cut short: a finishes it, and u takes it back.", BAD)] * review.unfinished
    lines += [said("running", "Its files are being written.")] * review.being_written
    lines += [said("fail", "Held: it does not parse. s sends it back to the model.", BAD)] * (patch.state == "held")
    lines += [said("fail", str(problem), BAD) for problem in patch.problems]
    lines += [said("warn", f"Removes {', '.join(patch.removed)}", CAUTION)] * bool(patch.removed)
    lines += receipt_lines(ui, review)[:receipt]
    for names, state, words in zip(left_out(patch), ("warn", "waiting"), ("failed", "not done"), strict=True):
        lines += [said(state, f"{counted(len(names), 'unit')} {words}: {some_of(names, 3)}", CAUTION)] * bool(names)
    lines += [said("ok", proof) for proof in patch.proofs]
    is_unproved = not patch.proofs and not review.receipt
    lines += [said("skip", "Nothing was proved of this patch. Read all of it.", QUIET)] * is_unproved
    return lines


def receipt_lines(ui: ConsoleBase, review: Review) -> list[Content]:
    if review.receipt is None:
        return []
    first, *rest = review.receipt[1].split("\n")
    return [Content.styled(f"Checked {when(review.receipt[0])}: ", "bold") + ui.text(first), *map(ui.text, rest)]


def account_lines(ui: ConsoleBase, review: Review) -> list[Content]:
    patch = review.patch
    facts = [
        ("Task", patch.task),
        ("In", str(patch.workspace)),
        ("Revises", patch.parent or ""),
        ("Unchanged", some_of(patch.unchanged)),
        *((f"Left out, {path}", error) for path, error in patch.failed),
    ]
    lines = [ui.text(f"{one_line(name)}: ", QUIET) + ui.text(one_line(value)) for name, value in facts if value]
    return [*lines, *(ui.text(one_line(line)) for line in patch.account)]


def line_counts(added: int, removed: int) -> Content:
    return Content.assemble(
        (f"+{added:,}", GOOD if added else QUIET), " ", (f"−{removed:,}", BAD if removed else QUIET)
    )


def file_row(ui: ConsoleBase, review: Review, file: FileDiff, ticked: bool, width: int) -> Content:
    path, patch = file.change.path, review.patch
    words = slice(None if width >= _ROOM_FOR_WORDS else 1)
    flags = [
        any(problem.path == path for problem in patch.problems) and mark("fail", "problem")[words],
        any(name.startswith(f"{path}::") for name in patch.removed) and mark("warn", "removes")[words],
        file.action != "changed" and Content.styled(file.action, BAD if file.action == "deleted" else CAUTION),
        line_counts(file.added, file.removed),
    ]
    right = Content(" ").join(flag for flag in flags if flag)
    box = Content.styled(" in", f"bold {GOOD}") if path in review.applied else tick_box(ticked)
    room = max(width - right.cell_length - 6, 8)
    return Content.assemble(box, " ", column(ending(ui.text(one_line(path)), room), room), " ", right)
