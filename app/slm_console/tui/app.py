"""The console: a status bar, seven tabs, and the loops that keep them current."""

import asyncio
import gc
import importlib
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from textual import work
from textual.app import ComposeResult, SystemCommand
from textual.binding import Binding
from textual.content import Content
from textual.screen import Screen
from textual.widgets import TabbedContent, TabPane

from local_coding_slm import PRODUCT
from slm_console.monitoring.hosts import SAMPLE_SECONDS
from slm_console.monitoring.live import watching
from slm_console.monitoring.monitor import Monitor
from slm_console.tui.base import WIDE, ConsoleBase
from slm_console.tui.dialogs import Choose, Confirm, Viewer
from slm_console.tui.keys import help_text, key, palette_commands
from slm_console.tui.marks import CAUTION
from slm_console.tui.notices import timeline_lines
from slm_console.tui.status_bar import StatusBar
from slm_console.tui.tab import Page
from slm_console.tui.widgets.footer import KeysFooter

if TYPE_CHECKING:
    from slm_console.monitoring.timeline import Event, Timeline

TABS = ("overview", "traffic", "hosts", "checks", "stats", "patches", "jobs")
"""The tab `name` is the class `NameTab` in `tui/name/tab.py`."""

_ACTIVITY_SECONDS, _JOBS_SECONDS = 0.15, 0.5
_FATES_SECONDS = 30
_MODES = {
    "local-first": "local-first    delegate; a broken answer escalates",
    "local-only": "local-only     delegate; a broken answer is a plain error",
    "premium-only": "premium-only   pause: agents are told to do the work themselves",
}

Companion = Callable[[ConsoleBase], Awaitable[None]]
"""Work that runs beside the console for as long as it is open."""


class ConsoleApp(ConsoleBase):
    TITLE = PRODUCT
    AUTO_FOCUS = ""
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE, "-wide")]
    CSS_PATH = "console.tcss"
    BINDINGS = [
        *(
            Binding(str(number), f"open('{name}')", name.title(), show=False, tooltip=f"Open the {name.title()} tab")
            for number, name in enumerate(TABS, 1)
        ),
        key("S", "start_job", "Start a job: cover, fix or a batch", show=False),
        key("b", "start_job('batch')", "Start a batch: one task for many files", show=False),
        key("N", "notices", "Show the timeline: jobs that ended, hosts that dropped, models that spilled", show=False),
        key("n", "new_host", "Add a host", show=False),
        key("r", "refresh", "Read everything on this tab again now", show=False),
        key("m", "mode", "Set the mode; servers obey it at their next call", show=False),
        key("z", "mask", "Hide names, addresses and home paths, for screenshots", show=False),
        Binding("ctrl+p", "command_palette", "Palette", show=False, priority=True, tooltip="Find any action by name"),
        key("question_mark", "help", "Explain this tab and its keys"),
        key("q", "quit", "Close the console; jobs, servers and the forwards keep running"),
    ]

    def __init__(self, monitor: Monitor | None = None, *, tab: str = TABS[0], companion: Companion | None = None):
        super().__init__(monitor or Monitor())
        self.animation_level = "none"
        self.front: Page | None = None
        self._companion = companion
        self._tabs: dict[str, Page] = {}
        self._pages = TabbedContent(initial=tab)
        self._status_bar = StatusBar()
        self._sought = ""
        self._timeline: Timeline | None = None
        self._unseen: Counter[str] = Counter()

    def compose(self) -> ComposeResult:
        yield self._status_bar
        with self._pages:
            for number, name in enumerate(TABS, 1):
                yield TabPane(f"{number} {name.title()}", id=name)
        yield self.notice
        yield KeysFooter(show_command_palette=False, compact=True)

    def on_mount(self) -> None:
        self._watch_hosts()
        self._watch_activity()
        self._watch_answers()
        self._watch_jobs()
        self._watch_fates()
        if any(host.host_kind == "ssh" for host in self.settings.each_host()):
            from slm_console.tui.hosts.connecting import bring_up_forwards

            self.run_worker(bring_up_forwards(self))
        if self._companion:
            self.run_worker(self._companion(self))

    async def on_unmount(self) -> None:
        self.workers.cancel_all()
        await self.monitor.aclose()

    def on_resize(self) -> None:
        self.call_after_refresh(self._status_bar.show, self)

    async def on_tabbed_content_tab_activated(self, event: TabbedContent.TabActivated) -> None:
        name = event.pane.id
        if event.tabbed_content is not self._pages or name is None or name != self._pages.active:
            return
        if name not in self._tabs:
            # Imported only now, so that the first screen does not wait for the others.
            module = importlib.import_module(f"slm_console.tui.{name}.tab")
            self._tabs[name] = getattr(module, f"{name.title()}Tab")()
            await event.pane.mount(self._tabs[name])
        self.front = self._tabs[name]
        self.front.entered()
        self._set_badge(name, 0)
        self._point()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        on_a_tab_only = ("open", "start_job", "notices", "new_host", "refresh", "mode", "mask", "help")
        return action not in on_a_tab_only or len(self.screen_stack) == 1

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if screen is self.screen_stack[0]:
            yield from palette_commands(self, self.front)
        yield from (stock for stock in super().get_system_commands(screen) if stock.title in ("Theme", "Screenshot"))

    @property
    def tab_name(self) -> str:
        return self._pages.active

    def open_tab(self, name: str, sought: str = "") -> None:
        self._sought = sought
        if name == self._pages.active:
            self._point()
        else:
            # A pane that keeps the focus would bring itself back to the front.
            self.set_focus(None)
            self._pages.active = name

    def _point(self) -> None:
        if self._sought and self.front:
            self.front.point_at(self._sought)
            self._sought = ""

    def action_open(self, name: str) -> None:
        self.open_tab(name)

    def action_help(self) -> None:
        self.push_screen(Viewer(f"Help: {self._pages.active.title()}", help_text(self, self.front)))

    def action_refresh(self) -> None:
        self.look_again()
        if self.front:
            self.front.reload()

    def action_start_job(self, command: str | None = None) -> None:
        from slm_console.tui.jobs.starting import start_job

        self.run_worker(start_job(self, command))

    def action_notices(self) -> None:
        for name in list(self._unseen):
            self._set_badge(name, 0)
        self.push_screen(Viewer("Timeline", timeline_lines(self, None)))

    def action_new_host(self) -> None:
        from slm_console.tui.hosts.choosing import add_host

        self.run_worker(add_host(self))

    async def action_quit(self) -> None:
        self.run_worker(self._quit_after_asking())

    async def _quit_after_asking(self) -> None:
        stopped = f"Closing the console stops {' and '.join(self.at_work)}."
        if not self.at_work or await self.push_screen_wait(Confirm("Quit?", stopped, "Quit")):
            self.exit()

    @work
    async def action_mode(self) -> None:
        if mode := await self.push_screen_wait(Choose("Mode", _MODES, current=self.settings.mode)):
            await self.change_settings({"SLM_MODE": mode}, f"Mode is {mode} from each server's next call.")

    @work
    async def action_mask(self) -> None:
        self.mask = None if self.mask else await self.attempt(self.monitor.mask)
        self.notice.clear()
        self._status_bar.show(self)
        for tab in self._tabs.values():
            tab.redraw()

    def _hosts_changed(self) -> None:
        if self.is_running:
            self._status_bar.show(self)
            if self._timeline:
                self._announce(self._timeline.of_hosts(self.hosts), self._timeline)
            if self.front:
                self.front.hosts_changed()

    def _announce(self, news: Sequence["Event"], timeline: "Timeline") -> None:
        self.events = timeline.events
        for event in news:
            self.tell(event.words, event.severity)
            self._set_badge(event.tab, (self._unseen[event.tab] + 1) * (event.tab != self.tab_name))
        if news:
            self.bell()

    def _set_badge(self, name: str, count: int) -> None:
        if count != self._unseen[name]:
            self._unseen[name] = count
            badge = Content.styled(f" ●{count}" if count else "", f"bold {CAUTION}")
            self._pages.get_tab(name).label = Content(f"{TABS.index(name) + 1} {name.title()}") + badge

    @work
    async def _watch_jobs(self) -> None:
        # The first screen does not wait for these imports.
        await asyncio.to_thread(importlib.import_module, "slm_console.monitoring.timeline")
        from slm_console.monitoring.jobs import JobsWatch
        from slm_console.monitoring.timeline import Timeline

        watch, timeline = JobsWatch(self.settings.folders.state), Timeline()
        self._timeline = timeline
        timeline.of_hosts(self.hosts)
        while True:
            before, self.jobs = self.jobs, await asyncio.to_thread(watch.look)
            if self.is_running:
                self._announce(timeline.of_jobs(self.jobs), timeline)
                if self.front and (self.jobs != before or any(job.status == "running" for job in self.jobs)):
                    self.front.jobs_changed()
            await asyncio.sleep(_JOBS_SECONDS)

    @work
    async def _watch_hosts(self) -> None:
        while True:
            self._look_again.clear()
            self.monitor.reload_settings()
            await self.monitor.look_at_hosts(self._hosts_changed)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._look_again.wait(), SAMPLE_SECONDS)

    @work
    async def _watch_activity(self) -> None:
        version = self.seen.version
        while True:
            activity = await asyncio.to_thread(self.monitor.activity)
            news, self.activity = activity != self.activity, activity
            if news:
                self._status_bar.show(self)
            if self.front and self.is_running:
                if news:
                    self.front.activity_changed()
                if version != (version := self.seen.version) or activity.running or activity.queued:
                    self.front.time_passed()
            await asyncio.sleep(_ACTIVITY_SECONDS)

    @work
    async def _watch_fates(self) -> None:
        while True:
            await asyncio.sleep(_FATES_SECONDS)
            await asyncio.to_thread(self.monitor.look_at_patches)

    @work
    async def _watch_answers(self) -> None:
        try:
            async with watching(self.settings.folders.state, self.seen.take):
                await asyncio.Future()
        except OSError as error:
            self.tell(f"Answers will not show as they are written: {error.strerror or error}.", "warning")


def run_console(*, tab: str = TABS[0], companion: Companion | None = None) -> None:
    app = ConsoleApp(tab=tab, companion=companion)
    # A key waits for each pause of the collector. So young objects are looked at while they are few, and all rarely.
    gc.freeze()
    gc.set_threshold(5_000, 1, 1_000)
    app.run()
    if app.return_code:
        raise SystemExit(app.return_code)
