"""One patch under review: its evidence above its diff, beside its files."""

import asyncio

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content

from slm_console.display import one_line
from slm_console.monitoring.patches import Review, state_of
from slm_console.tui.base import ConsoleBase
from slm_console.tui.marks import DOT, counted, ending, mark, quiet
from slm_console.tui.patches import views
from slm_console.tui.patches.diff import DiffView
from slm_console.tui.patches.layout import lay_out
from slm_console.tui.widgets.panel import entitle
from slm_console.tui.widgets.picker import Picker
from slm_console.tui.widgets.prose import Prose


class ReviewPane(Vertical):
    DEFAULT_CSS = """
    ReviewPane {
        height: 1fr;
        & #evidence { height: auto; max-height: 40%; }
        & Horizontal { height: 1fr; }
        & #files { width: 30%; max-width: 56; height: 1fr; }
        & DiffView { width: 1fr; height: 1fr; }
    }
    """

    def __init__(self, ui: ConsoleBase) -> None:
        super().__init__()
        self._ui = ui
        self.review: Review | None = None
        self._mask = ui.mask
        self._unticked: dict[str, set[str]] = {}
        self._applied: dict[str, frozenset[str]] = {}
        self._evidence, self._files = Prose(id="evidence", hanging=2), Picker(id="files")
        self.diff = DiffView(ui.shown, self._file_row)

    @property
    def waiting(self) -> list[str]:
        """The paths that are not applied."""
        review = self.review
        return [file.change.path for file in review.files if file.change.path not in review.applied] if review else []

    @property
    def ticked(self) -> list[str]:
        return [path for path in self.waiting if path not in self._left_out]

    @property
    def current(self) -> list[str]:
        return [self.review.files[self.diff.current].change.path] if self.review and self.review.files else []

    @property
    def _left_out(self) -> set[str]:
        return self._unticked.setdefault(self.review.patch.id if self.review else "", set())

    def compose(self) -> ComposeResult:
        yield self._evidence
        yield Horizontal(self._files, self.diff)

    async def show(self, review: Review | None) -> None:
        self.display = review is not None
        if review and review.files is not self.diff.laid_out.files:
            if not self.diff.size.width:
                # Or a long diff would be laid out twice, and the second time on the screen's thread.
                await self.wait_for_refresh()
            layout = await asyncio.to_thread(lay_out, review.files, max(self.diff.row_width, 40), self._ui.shown)
            self.review = review
            self._evidence.start_over()
            self.diff.show(layout)
            self.call_after_refresh(self.diff.on_resize)
        self.review = review
        if review and review.applied != self._applied.get(review.patch.id, frozenset()):
            # What an apply or a check left out was left out for a reason, so it does not go in by a stray key.
            self._applied[review.patch.id] = review.applied
            self._unticked[review.patch.id] = set(self.waiting if review.applied else ())
        self.draw()

    def redraw(self) -> None:
        if self.review and self._mask is not self._ui.mask:
            self._mask = self._ui.mask
            self.diff.show(lay_out(self.review.files, max(self.diff.row_width, 40), self._ui.shown), self.diff.current)
        self.draw()

    def draw(self) -> None:
        ui, review = self._ui, self.review
        if review is None:
            return
        self._evidence.show(views.evidence_lines(ui, review))
        title = DOT.join(
            [mark(state_of(review.patch, review.applied)), ui.text(one_line(review.patch.task) or review.patch.id)]
        )
        entitle(self._evidence, title, quiet(f"{review.patch.id} · i tells more"))
        self._files.show_items(
            [file.change.path for file in review.files], lambda index: self._file_row(index, self._files.item_width)
        )
        self.diff.draw_changes()
        self._follow_diff()

    def tick(self) -> None:
        self._left_out.symmetric_difference_update(self.current)
        self.draw()

    def tick_all(self) -> None:
        left_out = self._left_out
        if left_out:
            left_out.clear()
        else:
            left_out.update(self.waiting)
        self.draw()

    def on_diff_view_scrolled(self) -> None:
        self._follow_diff()

    def on_picker_moved(self, event: Picker.Moved) -> None:
        event.stop()
        self.diff.go_to_file(self._files.index)

    def on_picker_chosen(self, event: Picker.Chosen) -> None:
        event.stop()
        self.diff.focus()

    def _follow_diff(self) -> None:
        if not (files := self.review.files if self.review else ()):
            entitle(self.diff, Content("It changes no file"))
            return
        current, waiting = self.diff.current, len(self.waiting)
        if current != self._files.index:
            self._files.go_to(current)
        total = views.line_counts(sum(file.added for file in files), sum(file.removed for file in files))
        entitle(self._files, DOT.join([Content(counted(len(files), "file")), total]))
        ticks = [f"{len(self.ticked)} ticked"] * bool(waiting) + [f"{len(files) - waiting} in"] * (waiting < len(files))
        place = " · ".join([f"file {current + 1} of {len(files)}", *ticks, "←→ file"])
        path = self._ui.text(one_line(files[current].change.path))
        entitle(self.diff, ending(path, max(self.diff.size.width - 4, 20)), Content(place))

    def _file_row(self, index: int, width: int) -> Content:
        if self.review is None or index >= len(self.review.files):
            return Content()
        file = self.review.files[index]
        return views.file_row(self._ui, self.review, file, file.change.path not in self._left_out, width)
