"""Every call, live, and what the operator can do about one."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from local_coding_slm.errors import SlmError
from local_coding_slm.journal.reader import CallFilter
from slm_console.monitoring.traffic import CallDetail, CallWindow, read_detail
from slm_console.tui.keys import key
from slm_console.tui.marks import CAUTION, QUIET
from slm_console.tui.tab import Page
from slm_console.tui.traffic.actions import CallActions
from slm_console.tui.traffic.call_log import CallLog
from slm_console.tui.traffic.pane import CallPane
from slm_console.tui.widgets.filter import Filter
from slm_console.tui.widgets.panel import entitle
from slm_console.tui.widgets.prose import fold

_Read = TypeVar("_Read")


async def _read(read: Callable[[], _Read]) -> _Read | None:
    # The monitor already reports a journal that cannot be read.
    with suppress(SlmError):
        return await asyncio.to_thread(read)
    return None


class TrafficTab(Page):
    HELP = """
    A row for each call of every connected agent, updated in place. The log follows the newest call; move up and it
    holds still. Below is the selected call's answer, as it is written. The console keeps the answers that it saw in
    memory, until it closes. Queue is the wait for a free slot, and work is the rest of the call's time.
    An arrow badge marks a broken answer that was escalated, with its reason and where the task went.
    """
    DEFAULT_CSS = """
    TrafficTab {
        & CallLog { height: 1fr; min-height: 4; }
    }
    """
    BINDINGS = [
        Binding("enter", "on_call('open')", "Open", tooltip="Read the selected call in full"),
        key("slash", "filter", "Show only calls with these words, error text included; Esc clears"),
        key("f", "faults", "Show only errors, escalations and interrupted calls"),
        key("p", "on_call('patch')", "Review the call's saved patch"),
        key("o", "on_call('judge')", "Record whether the answer was used, or withdraw your verdict"),
        key("x", "on_call('cancel')", "Cancel the selected call, in whichever server holds it"),
        key("y", "copy", "Copy the answer that is shown", show=False),
        key("C", "capture", "Turn the capture of whole prompts and answers on or off", show=False),
        key("E", "erase", "Erase every captured prompt and answer, and those in memory", show=False),
        Binding("escape", "clear_filter", show=False),
    ]

    def compose(self) -> ComposeResult:
        self._log, self._pane = CallLog(self.ui), CallPane(self.ui)
        self._actions = CallActions(self.ui)
        self._wanted = CallFilter()
        self._loaded = False
        self._detail: CallDetail | None = None
        self._stale = asyncio.Event()
        self._pane.display = False
        self._filter = Filter("Words in the client, tool, model, host, task, paths or error")
        yield self._filter
        yield self._log
        yield self._pane

    def on_mount(self) -> None:
        self._keep_current()

    def entered(self) -> None:
        self._log.focus()
        self._stale.set()

    def point_at(self, name: str) -> None:
        self._log.following = True
        self.action_clear_filter()

    def reload(self) -> None:
        self._loaded = False
        self._stale.set()

    def activity_changed(self) -> None:
        self._stale.set()

    def time_passed(self) -> None:
        self._log.draw_changes()
        self._pane.show(self._detail)

    def on_picker_moved(self) -> None:
        self._name_log()
        self._stale.set()

    def on_picker_chosen(self) -> None:
        self.action_on_call("open")

    @work
    async def _keep_current(self) -> None:
        """The one place that reads the journal, so that a burst of changes costs one read."""
        journal, log = self.ui.monitor.journal, self._log
        while await self._stale.wait():
            self._stale.clear()
            if not self._loaded or log.window.wanted != self._wanted:
                log.following = True
                await self._show(partial(CallWindow.newest, journal, self._wanted))
                self._loaded = True
            elif log.window.revision != self.ui.activity.revision:
                await self._show(partial(log.window.updated, journal, trim=log.following))
            if log.wants_older:
                await self._show(partial(log.window.with_older, journal))
            call = log.selected
            if call is None:
                self._detail = None
            elif self._detail is None or self._detail.call != call:
                self._detail = await _read(partial(read_detail, journal, call))
            self._name_log()
            self._pane.show(self._detail)

    async def _show(self, read: Callable[[], CallWindow]) -> None:
        if window := await _read(read):
            self._log.show_window(window)

    def redraw(self) -> None:
        self._log.show_window(self._log.window)
        self._name_log()
        self._pane.show(self._detail)

    def _name_log(self) -> None:
        log, ui = self._log, self.ui
        if self._loaded and not log.window.calls:
            why = ui.text(self._why_empty(), QUIET)
            rows = [Content(), *(why[start:end].pad_left(2) for start, end in fold(why.plain, log.item_width))]
            log.show_rows(len(rows), rows.__getitem__)
        filters = ["faults only"] * self._wanted.faults_only + [f"“{self._wanted.search}”"] * bool(self._wanted.search)
        place = "following" if log.following else f"+{log.unseen} new · End follows" if log.unseen else "End follows"
        entitle(log, Content("Calls"), ui.text(" · ".join([*filters, place]), CAUTION if filters or log.unseen else ""))

    def _why_empty(self) -> str:
        activity = self.ui.activity
        if activity.problem:
            return activity.problem
        if self._wanted != CallFilter():
            return "No call passes the filter. Esc clears it."
        if self.ui.settings.log == "off":
            return "The journal is off (SLM_LOG=off), so calls do not show here."
        return activity.why_no_calls

    def _want(self, wanted: CallFilter) -> None:
        self._wanted = wanted
        self._stale.set()

    def action_faults(self) -> None:
        self._want(replace(self._wanted, faults_only=not self._wanted.faults_only))

    def action_filter(self) -> None:
        self._filter.open_above(self._log)

    def on_input_changed(self) -> None:
        self._want(replace(self._wanted, search=self._filter.words))

    def action_clear_filter(self) -> None:
        self._filter.dismiss()
        self._log.focus()
        self._want(CallFilter())

    def action_copy(self) -> None:
        self.ui.copy(self._pane.answer_text if self._detail else "", "the answer")

    @work
    async def action_on_call(self, name: str) -> None:
        if call := self._log.selected:
            await getattr(self._actions, name)(call)

    @work
    async def action_capture(self) -> None:
        await self._actions.toggle_capture()

    @work
    async def action_erase(self) -> None:
        await self._actions.erase()
        self._detail = None
        self._stale.set()
