"""The checklist: run, watch, read the evidence, and follow the guided steps."""

import asyncio
from contextlib import suppress
from pathlib import Path

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from local_coding_slm.errors import SlmError
from slm_console.acceptance.checklist import CHECKS, Check
from slm_console.acceptance.guides import CLAUDE
from slm_console.acceptance.report import write_report
from slm_console.acceptance.results import Result
from slm_console.acceptance.runner import kept_results, record, run_check
from slm_console.acceptance.stages import Progress, progress_of
from slm_console.hosts.profiles import HostProfile, active_profile
from slm_console.tui.checks import views
from slm_console.tui.checks.connecting import connect_client
from slm_console.tui.dialogs import Choose, Confirm, Prompt
from slm_console.tui.host_card import host_name
from slm_console.tui.keys import key
from slm_console.tui.tab import Page

_WORDS = {"pass": "pass    I saw this", "fail": "fail    it is not so", "clear": "clear   withdraw my record"}


class ChecksTab(Page):
    HELP = """
    The acceptance checklist for the host in use, and for the repository in the working directory. A check passes only
    on evidence. A7 to A9 are guided: follow the steps in your client, and the stages tick by themselves.
    """
    DEFAULT_CSS = """
    ChecksTab {
        layout: horizontal;
        & > OptionList, & > OptionList:focus, & > VerticalScroll {
            height: 1fr; padding: 0; background: transparent; background-tint: transparent;
            border: round $primary 60%; border-title-color: $text-primary; border-title-style: bold;
            border-subtitle-color: $text-muted;
        }
        & > OptionList { width: 35; }
        & > OptionList:focus > .option-list--option-highlighted { background: $primary 30%; color: $text; }
        & > VerticalScroll { width: 1fr; padding: 0 1; }
        & > VerticalScroll:focus { border: round $primary; }
    }
    """
    BINDINGS = [
        Binding("enter", "run", "Run", priority=True, tooltip="Run this check; r does too"),
        key("R", "run_all", "Run every check; A2 and A3 load both models"),
        key("x", "cancel", "Stop the run; earlier results stay"),
        key("c", "connect", "Add the server to a client's config"),
        key("o", "record", "Record pass or fail yourself, with a note"),
        key("w", "report", "Write the results as Markdown that is safe to publish", show=False),
        key("y", "copy_prompt", "Copy a guided check's prompt"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._folder = Path.cwd()
        self._host: HostProfile | str | None = None
        self._results: dict[str, Result] = {}
        self._progress: dict[str, Progress] = {}
        self._queue: list[Check] = []
        """The first is running."""
        self._doing = ""
        self._list = OptionList(*(Option(views.row(check, None), check.id) for check in CHECKS))
        self._text = Static(markup=False)
        self._pane = VerticalScroll(self._text)

    @property
    def _selected(self) -> Check:
        return CHECKS[self._list.highlighted or 0]

    def compose(self) -> ComposeResult:
        yield self._list
        yield self._pane

    def entered(self) -> None:
        self._list.focus()
        self._load_results()
        self._follow_stages()

    def hosts_changed(self) -> None:
        if self._host != self._host_now():
            self._load_results()
        self._follow_stages()

    def activity_changed(self) -> None:
        self._follow_stages()

    def on_option_list_option_highlighted(self) -> None:
        self._pane.scroll_home(animate=False)
        self.redraw()
        self._follow_stages()

    def on_option_list_option_selected(self) -> None:
        self.action_run()

    def redraw(self) -> None:
        for check in CHECKS:
            self._list.replace_option_prompt(check.id, views.row(check, self._state(check)))
        passed = sum(result.status == "pass" for result in self._results.values())
        self._list.border_subtitle = f"{passed} of {len(CHECKS)} pass"
        self._list.border_title = Content("Checks of ") + host_name(self.ui, self.ui.settings.host_id)
        check = self._selected
        doing = self._doing if self._state(check) == "running" else None
        self._pane.border_title = Content(f"{check.id} {check.title}")
        self._text.update(
            views.detail(self.ui, check, self._results.get(check.id), doing, self._progress.get(check.id))
        )
        self.call_after_refresh(self._hint_at_more)

    def reload(self) -> None:
        self.action_run()

    def action_run(self) -> None:
        self._enqueue(self._selected)

    @work
    async def action_run_all(self) -> None:
        warning = "A2 and A3 load both models, which may push out one that is in use. A9 runs `claude mcp list`."
        if await self.ui.push_screen_wait(Confirm("Run all checks?", warning, "Run")):
            self._enqueue(*CHECKS)

    def action_cancel(self) -> None:
        if self._queue:
            self.workers.cancel_group(self, "run")
            self._queue = []
            self.ui.tell("Cancelled. Earlier results stay.")
            self.redraw()

    def action_copy_prompt(self) -> None:
        if guide := self._selected.guide:
            self.ui.copy_to_clipboard(guide.prompt)
            self.ui.tell(f"Copied. If your terminal does not allow that, `check {self._selected.id}` prints it.")
        else:
            self.ui.tell("Only A7, A8 and A9 have a prompt.")

    @work
    async def action_connect(self) -> None:
        guide = self._selected.guide
        try:
            await connect_client(self.ui, self._folder, guide.client.id if guide else "")
        except SlmError as error:
            self.ui.report(error)
        self._follow_stages()

    @work
    async def action_record(self) -> None:
        check = self._selected
        if not check.asks_operator:
            self.ui.tell(f"{check.id} is decided by evidence alone.")
            return
        word = await self.ui.push_screen_wait(Choose(f"Record {check.id}", _WORDS, check.asks_operator))
        note: str | None = ""
        while word in ("pass", "fail") and note is not None and not note.strip():
            note = await self.ui.push_screen_wait(Prompt(f"Record {check.id}: {word}", "Say what you saw."))
        if word is None or note is None:
            return
        try:
            await asyncio.to_thread(record, check, self._folder, None if word == "clear" else word == "pass", note)
        except SlmError as error:
            self.ui.report(error)
        else:
            self._enqueue(check)

    @work
    async def action_report(self) -> None:
        name: str | None = "checks-report.md"
        question = "Addresses, names and home paths are masked. A file of this name is replaced."
        while name := await self.ui.push_screen_wait(Prompt("Write the report", question, value=name or "")):
            try:
                await asyncio.to_thread(write_report, dict(self._results), self._folder / Path(name).expanduser())
            except SlmError as error:
                self.ui.report(error)
            else:
                self.ui.tell(f"Wrote {name}.")
                return

    def _state(self, check: Check) -> str | None:
        if check in self._queue:
            return "running" if check is self._queue[0] else "queued"
        return self._results[check.id].status if check.id in self._results else None

    def _hint_at_more(self) -> None:
        self._pane.border_subtitle = "Tab, then ↓, scrolls" if self._pane.max_scroll_y else None

    def _enqueue(self, *checks: Check) -> None:
        idle = not self._queue
        self._queue += [check for check in checks if check not in self._queue]
        if idle:
            self._run_queue(self._queue)
        self.redraw()

    @work(group="run")
    async def _run_queue(self, queue: list[Check]) -> None:
        while queue:
            host = self._host
            self._say("")
            result = await run_check(queue[0], self._folder, self._say)
            if self._host == host:
                self._results[result.id] = result
            del queue[0]
        self.redraw()

    def _host_now(self) -> HostProfile | str:
        """The whole profile, since an edit can point its name at another machine."""
        with suppress(SlmError):
            if profile := active_profile(self.ui.settings):
                return profile
        return self.ui.settings.host_id

    def _say(self, doing: str) -> None:
        self._doing = doing
        self.redraw()

    @work(group="results", exclusive=True)
    async def _load_results(self) -> None:
        self._host = self._host_now()
        self._progress.clear()
        self._results = await self.ui.attempt(lambda: kept_results(self._folder)) or {}
        self.redraw()

    @work(group="stages")
    async def _follow_stages(self) -> None:
        check = self._selected
        if check.guide is None:
            return
        # The status bar already reports a journal that cannot be read.
        with suppress(SlmError):
            now = await asyncio.to_thread(progress_of, check.guide, self.ui.settings, self._folder)
            before, self._progress[check.id] = self._progress.get(check.id), now
            if now != before:
                self.redraw()
            # A9 starts every server that Claude Code knows, so merely looking at it must not run it.
            is_news = now.call != before.call if before else check.guide is not CLAUDE
            if now.call and is_news and self._state(check) != "pass":
                self._enqueue(check)
