"""Messages, on lines of their own above the keys. A toast would cover what it speaks of."""

from typing import Literal

from textual.content import Content
from textual.timer import Timer
from textual.widgets import Static

from slm_console.tui.marks import mark

Severity = Literal["information", "warning", "error"]
STATES = {"information": "ok", "warning": "warn", "error": "fail"}
_LEAST_SECONDS = 4
_CHARACTERS_A_SECOND = 15


class Notice(Static):
    DEFAULT_CSS = "Notice { display: none; height: auto; max-height: 6; padding: 0 1; background: $panel; }"
    _timer: Timer | None = None

    def say(self, message: str, severity: Severity) -> None:
        self.clear()
        state = "running" if message.endswith("…") else STATES[severity]
        self.update(mark(state, "") + Content(message))
        self.display = True
        self._timer = self.set_timer(_LEAST_SECONDS + len(message) / _CHARACTERS_A_SECOND, self.clear)

    def clear(self) -> None:
        if self._timer:
            self._timer.stop()
        self.display = False

    def on_click(self) -> None:
        self.clear()
