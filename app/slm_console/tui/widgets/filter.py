"""The line that `/` opens above a list. Enter keeps its words and goes back to the list."""

from textual.widget import Widget
from textual.widgets import Input


class Filter(Input):
    DEFAULT_CSS = "Filter { display: none; }"

    def __init__(self, placeholder: str) -> None:
        super().__init__(placeholder=placeholder, compact=True, select_on_focus=False)
        self._list: Widget | None = None

    @property
    def words(self) -> str:
        return self.value.strip()

    @property
    def label(self) -> str:
        return f"“{self.words}”" if self.words else ""

    def passes(self, text: str) -> bool:
        return all(word in text.casefold() for word in self.value.casefold().split())

    def open_above(self, rows: Widget) -> None:
        self._list, self.display = rows, True
        self.screen.set_focus(self)

    def dismiss(self) -> None:
        self.display = False
        self.clear()

    def on_input_submitted(self) -> None:
        self.display = False
        if self._list:
            self._list.focus()

    def check_consume_key(self, key: str, character: str | None) -> bool:
        """The tabs bind these with priority."""
        return key in ("left", "right", "slash") or super().check_consume_key(key, character)
