"""What every tab and dialog may use of the running console."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TypeVar

from rich.segment import Segments
from rich.traceback import Traceback
from textual.app import App
from textual.content import Content

from local_coding_slm.config.settings import Settings, save_user_settings
from local_coding_slm.errors import SlmError
from slm_console.display import printable
from slm_console.masking import Mask
from slm_console.monitoring.hosts import HostView
from slm_console.monitoring.monitor import Activity, Monitor
from slm_console.tui.widgets.notice import Notice, Severity

if TYPE_CHECKING:
    from local_coding_slm.jobs.records import JobRecord
    from slm_console.monitoring.timeline import Event

WIDE = 120
"""The least columns of a wide screen."""

_Result = TypeVar("_Result")


class ConsoleBase(App[None]):
    def __init__(self, monitor: Monitor) -> None:
        super().__init__()
        self.monitor = monitor
        self.seen = monitor.seen
        self.notice = Notice()
        self.drafts: dict[str, Mapping[str, str]] = {}
        """What was last typed into a form, so that a second try starts from it."""
        self.at_work: list[str] = []
        """What closing the console would stop, in words."""
        self.activity = Activity()
        self.jobs: list[JobRecord] = []
        """The newest first."""
        self.events: list[Event] = []
        self.mask: Mask | None = None
        self._look_again = asyncio.Event()

    @property
    def settings(self) -> Settings:
        return self.monitor.settings

    @property
    def hosts(self) -> list[HostView]:
        """Those in use."""
        return self.monitor.hosts

    @property
    def tab_name(self) -> str:
        raise NotImplementedError

    def open_tab(self, name: str, sought: str = "") -> None:
        """`sought` is the call, patch or host to put the cursor on."""
        raise NotImplementedError

    def shown(self, text: str) -> str:
        """Every text from a user, file, host or model passes through here on its way to the screen."""
        return printable(self.mask(text) if self.mask else text)

    def text(self, text: str, style: str = "") -> Content:
        """Unlike a plain string, this is never read as markup."""
        return Content.styled(self.shown(text), style) if style else Content(self.shown(text))

    def tell(self, message: str, severity: Severity = "information") -> None:
        if self.is_running:
            self.notice.say(self.shown(message), severity)

    def copy(self, text: str, what: str) -> None:
        if text:
            self.copy_to_clipboard(printable(text))
            self.tell(f"Copied {what}, if your terminal allows that.")
        else:
            self.tell("There is nothing to copy.", "warning")

    @contextmanager
    def working_on(self, words: str) -> Iterator[None]:
        self.at_work.append(words)
        try:
            yield
        finally:
            self.at_work.remove(words)

    def report(self, error: SlmError) -> None:
        self.tell(f"{error.message} {error.next_step}".strip(), "error")

    async def attempt(self, work: Callable[[], _Result]) -> _Result | None:
        """Run blocking work off the screen's thread. A failure is reported, and gives None."""
        try:
            return await asyncio.to_thread(work)
        except SlmError as error:
            self.report(error)
            return None

    async def change_settings(self, changes: Mapping[str, str | None], done: str) -> None:
        warnings = await self.attempt(lambda: save_user_settings(changes))
        if warnings is not None:
            self.tell("\n".join(warnings) or done, "warning" if warnings else "information")
            self.look_again()

    def look_again(self) -> None:
        """Take up changed settings and look at the host now, not at the next tick."""
        self.monitor.reload_settings()
        with suppress(SlmError):
            self.mask = self.mask and self.monitor.mask()
        self._look_again.set()

    def _fatal_error(self) -> None:
        # Textual's own crash report prints local variables, and one of them may be a passphrase.
        self._exit_renderables.append(Segments(self.console.render(Traceback(show_locals=False))))
        self._close_messages_no_wait()
