"""A batch: its bar, the time left, and each file's state and host."""

from textual.content import Content

from local_coding_slm.journal.records import Call
from slm_console.display import duration, one_line
from slm_console.tui.base import ConsoleBase
from slm_console.tui.call_row import whole_seconds
from slm_console.tui.marks import BAD, BUSY, DOT, GOOD, QUIET, mark, meter, quiet
from slm_console.tui.widgets.columns import Column, table_row
from slm_console.tui.widgets.picker import Picker

_COLUMNS = (Column("state", 11), Column("file", is_path=True), Column("host", 11))
_WIDE = 50


def progress_line(call: Call, width: int) -> Content:
    done, total = call.files_done, call.files or 0
    words = [Content.styled(f"{done} of {total} files", "bold")]
    if call.files_failed:
        words.append(Content.styled(f"{call.files_failed} failed", BAD))
    if call.is_open and call.seconds_left is not None:
        words.append(Content(f"about {whole_seconds(call.seconds_left)} left"))
    elif call.is_open:
        words.append(quiet("time left N/A"))
    elif call.total_ms is not None:
        words.append(Content(f"took {duration(call.total_ms)}"))
    rest = DOT.join(words)
    style = BUSY if call.is_open else GOOD if call.status == "ok" else BAD
    return Content.assemble(meter(done, total or 1, max(width - rest.cell_length - 1, 4), style), " ", rest)


class BatchFiles(Picker):
    """Until the user takes it, the cursor stays with a file that is being written."""

    def show_files(self, ui: ConsoleBase, call: Call) -> None:
        parts = call.parts

        def row(index: int) -> Content:
            part, wide = parts[index], self.item_width >= _WIDE
            # A batch that ended early never came to these.
            state: str = part.state if call.is_open or part.state not in ("waiting", "running") else "not done"
            state = "in part" if state == "changed" and part.error else state
            cells = {
                "state": mark(state) if wide else mark(state)[:1],
                "file": ui.text(one_line(part.path)),
                "host": ui.text(one_line(part.host or "").removeprefix("http://"), QUIET),
            }
            narrow = Column("state", 1), Column("file", is_path=True), Column("host", self.item_width // 4 + 1)
            return table_row(_COLUMNS if wide else narrow, cells, self.item_width)

        self.show_items([part.path for part in parts], row)
        writing = {answer.path for answer in ui.seen.writing() if answer.call == call.id}
        running = [index for index, part in enumerate(parts) if part.path in writing]
        if call.is_open and running and not self.has_focus and self.index not in running:
            self.go_to(running[-1])
            self.scroll_to_row(running[-1] - self.page_height * 2 // 3)
