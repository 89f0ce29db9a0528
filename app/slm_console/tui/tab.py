"""The base of the tabs.

A tab is imported and mounted when it is first opened. Its styles go in DEFAULT_CSS; the screen has the class `-wide`
from 120 columns. Its BINDINGS are made with `keys.key`, and fill the footer, the help and the palette.
"""

from typing import ClassVar, cast

from textual.containers import Vertical

from slm_console.tui.base import WIDE, ConsoleBase


class Page(Vertical, can_focus=True):
    """Not called Tab, because Textual's styles for its own widget of that name would apply."""

    HELP: ClassVar[str] = ""
    """A few plain sentences for the help screen."""

    @property
    def ui(self) -> ConsoleBase:
        return cast(ConsoleBase, self.app)

    @property
    def is_wide(self) -> bool:
        return self.app.size.width >= WIDE

    def entered(self) -> None:
        """The tab has come to the front. Load its data here, and focus the widget that takes its keys."""
        self.focus()

    def point_at(self, name: str) -> None:
        """Another tab has sent the user here, to see one call, patch, job or host."""

    def reload(self) -> None:
        """The user has asked for fresh data."""

    def redraw(self) -> None:
        """Draw everything again from what is already known: the mask or the screen's size has changed."""

    def hosts_changed(self) -> None:
        """`ui.hosts` and `ui.settings` are fresh. Called every two seconds while the tab is in front."""

    def activity_changed(self) -> None:
        """`ui.activity` has changed while the tab is in front."""

    def jobs_changed(self) -> None:
        """`ui.jobs` has changed, or a job is running. Called up to twice a second while the tab is in front."""

    def time_passed(self) -> None:
        """Called several times a second while a call is open, or live text has come."""

    def on_resize(self) -> None:
        self.call_after_refresh(self.redraw)
