"""Every saved patch: read it, and decide."""

import asyncio
import importlib
from contextlib import suppress
from functools import partial

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from local_coding_slm.errors import SlmError
from local_coding_slm.patches.store import PatchStore
from slm_console.display import one_line
from slm_console.monitoring.patches import Listed, list_patches, read_review
from slm_console.tui.dialogs import Viewer
from slm_console.tui.keys import key
from slm_console.tui.marks import CAUTION, mark, quiet
from slm_console.tui.patches import views
from slm_console.tui.patches.actions import PatchActions
from slm_console.tui.patches.review import ReviewPane
from slm_console.tui.tab import Page
from slm_console.tui.widgets.columns import table_heading
from slm_console.tui.widgets.filter import Filter
from slm_console.tui.widgets.panel import Panel, entitle
from slm_console.tui.widgets.picker import Picker

_EMPTY = """\
No patches yet. Each waits here for a week, and no file changes until you or your agent apply it.

Press b to start a batch: one task for many files, such as "Add a docstring to each function" for src/**/*.py.
An agent makes a patch with local_batch, or with save: true."""


class PatchesTab(Page):
    HELP = """
    The patches of the last week, from every project. Above the diff stands what the server found: problems and
    removed definitions first, then what it has proved. Enter moves into the diff, and Esc back to the list.
    Every file starts ticked; a applies the ticked ones, and v applies the whole patch and keeps what passes your check.
    """
    DEFAULT_CSS = """
    PatchesTab {
        & #list { height: auto; max-height: 25%; min-height: 4; }
        & #empty { height: 1fr; }
        & #checking { display: none; height: 1; padding: 0 2; text-wrap: nowrap; text-overflow: ellipsis; }
    }
    """
    BINDINGS = [
        key("a", "apply", "Apply the ticked files"),
        key("v", "verify", "Apply with a check: run your command, and keep what passes"),
        key("s", "revise", "Revise: tell the model in a sentence what should be different"),
        key("d", "on_patch('reject')", "Reject the patch; it can still be applied later"),
        key("u", "on_patch('undo')", "Restore the files as they were before the patch"),
        key("slash", "filter", "Show only patches with these words in their task, paths, project or state", show=False),
        key("space", "tick", "Tick or untick the current file"),
        key("T", "tick_all", "Tick every file, or none", show=False),
        Binding("left", "file(-1)", "Previous file", show=False, priority=True, tooltip="Go to the previous file"),
        Binding("right", "file(1)", "Next file", show=False, priority=True, tooltip="Go to the next file"),
        key("i", "inspect", "Read the last check's receipt, each failed file's error, and the account", show=False),
        key("x", "cancel", "Stop the running check; nothing is written", show=False),
        key("y", "copy", "Copy the diff", show=False),
        Binding("escape", "back", show=False),
    ]

    def compose(self) -> ComposeResult:
        self._store = PatchStore(self.ui.settings.folders.state)
        self._actions = PatchActions(self.ui, self._store)
        self._listed: list[Listed] = []
        self._revision: object = None
        self._sought = ""
        self._stale = asyncio.Event()
        self._list, self._pane = Picker(id="list"), ReviewPane(self.ui)
        self._empty, self._checking = Panel("Patches", id="empty"), Panel(id="checking", boxed=False)
        self._empty.show(quiet("Reading the patches…"))
        self._list.display = self._pane.display = False
        self._filter = Filter("Words in the task, paths, project, state or id")
        yield from (self._filter, self._empty, self._list, self._pane, self._checking)

    def on_mount(self) -> None:
        self._keep_current()

    def entered(self) -> None:
        self._show_list()
        self._stale.set()

    def point_at(self, name: str) -> None:
        self._sought = name
        self._filter.dismiss()
        self._draw_list()
        self._stale.set()

    def reload(self) -> None:
        self._revision = None
        self._stale.set()

    def hosts_changed(self) -> None:
        self._stale.set()

    def activity_changed(self) -> None:
        self._stale.set()

    def redraw(self) -> None:
        self._draw_list()
        self._pane.redraw()

    def on_picker_moved(self) -> None:
        self._stale.set()

    def on_picker_chosen(self) -> None:
        self._pane.diff.focus()
        # A small screen needs the list's lines for the diff.
        self._list.display = self.is_wide

    @work
    async def _keep_current(self) -> None:
        while await self._stale.wait():
            self._stale.clear()
            with suppress(OSError):
                changed = self._revision != (revision := self._store.revision())
                if changed:
                    self._revision = revision
                    await self._read_list()
                sought, self._sought = self._sought, ""
                self._list.pick(sought)
                review, chosen = self._pane.review, self._list.chosen
                if changed or chosen != (review and review.patch.id) or (review and review.being_written):
                    await self._read_review(chosen)
                if sought and sought == chosen:
                    self.on_picker_chosen()
                elif sought:
                    self.ui.tell(f"Patch {sought} cannot be read; saved patches expire after a week.", "warning")

    async def _read_list(self) -> None:
        had_none = not self._listed
        self._listed = await asyncio.to_thread(list_patches, self._store)
        self._empty.show(Content(_EMPTY))
        self._draw_list()
        if had_none != (not self._listed):
            self._empty.display, self._list.display = not self._listed, bool(self._listed)
            if self.has_focus_within or self.has_focus:
                self._show_list()

    async def _read_review(self, patch_id: str | None) -> None:
        try:
            review = (
                await asyncio.to_thread(read_review, self._store, patch_id, self._pane.review) if patch_id else None
            )
        except SlmError as error:
            review = None
            self.ui.report(error)
        await self._pane.show(review)

    def _draw_list(self) -> None:
        listed, picker = [patch for patch in self._listed if self._filter.passes(patch.words)], self._list
        picker.show_items(
            [patch.id for patch in listed],
            lambda index: views.patch_row(self.ui, listed[index], picker.item_width),
            partial(table_heading, views.COLUMNS),
        )
        waiting = sum(patch.state in ("saved", "held") for patch in listed)
        found = f"{len(listed)} of {len(self._listed)} have {self._filter.label} · Esc clears"
        hint = self.ui.text(found, CAUTION) if self._filter.words else None
        entitle(picker, Content("Patches"), hint or Content(f"{waiting} to review · Enter reads · / filters"))

    def _say_checking(self, words: str) -> None:
        self._checking.display = bool(words)
        self._checking.show(mark("running", "Checking (x cancels): ") + self.ui.text(one_line(words)))

    def action_filter(self) -> None:
        if self._listed:
            self._list.display = True
            self._filter.open_above(self._list)

    def on_input_changed(self) -> None:
        self._draw_list()
        self._stale.set()

    def action_back(self) -> None:
        if not self._pane.has_focus_within:
            self._filter.dismiss()
        self._show_list()

    def _show_list(self) -> None:
        self._list.display = bool(self._listed)
        (self._list if self._listed else self).focus()

    def action_file(self, step: int) -> None:
        self._pane.diff.go_to_file(self._pane.diff.current + step)

    def action_tick(self) -> None:
        self._pane.tick()

    def action_tick_all(self) -> None:
        self._pane.tick_all()

    def action_cancel(self) -> None:
        self._actions.cancel_check()

    def action_copy(self) -> None:
        self.ui.copy(self._pane.review.patch.diff if self._pane.review else "", "the diff")

    def action_inspect(self) -> None:
        if review := self._pane.review:
            lines = [*views.evidence_lines(self.ui, review, None), Content(), *views.account_lines(self.ui, review)]
            self.app.push_screen(Viewer(f"Patch {review.patch.id}", lines))

    def action_apply(self) -> None:
        self.action_on_patch("apply", self._pane.ticked)

    def action_verify(self) -> None:
        if self._pane.ticked != self._pane.waiting and self._pane.ticked:
            self.ui.tell("A check takes the whole patch, and keeps what passes. T ticks every file.", "warning")
        else:
            self.action_on_patch("verify", self._say_checking)

    async def action_revise(self) -> None:
        # The server's code takes a while to import, which must not freeze the screen.
        await asyncio.to_thread(importlib.import_module, "slm_console.tui.patches.revising")
        from slm_console.tui.patches.revising import revise

        if self._pane.review:
            self.app.run_worker(revise(self.ui, self._pane.review.patch, self._pane.ticked, self._pane.current))

    @work
    async def action_on_patch(self, name: str, *arguments: object) -> None:
        if review := self._pane.review:
            await getattr(self._actions, name)(review, *arguments)
            self.reload()
