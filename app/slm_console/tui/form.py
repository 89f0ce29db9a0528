"""A form of one-line fields. It stays open, with all that was typed, until `accept` takes it."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input, Label, Static

from local_coding_slm.errors import SlmError
from slm_console.tui.dialogs import Dialog
from slm_console.tui.marks import BAD, option, quiet

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    hint: str = ""
    choices: tuple[str, ...] = ()
    personal: bool = False
    """Hidden while names are masked."""
    secret: bool = False


class _Choice(Widget, can_focus=True):
    DEFAULT_CSS = "_Choice { height: 1; }"
    BINDINGS = [Binding("right,space", "step(1)"), Binding("left", "step(-1)")]

    def __init__(self, field: Field, value: str) -> None:
        super().__init__(id=field.name)
        self._field = field
        self.value = value if value in field.choices else field.choices[0]

    def render(self) -> Content:
        return Content("  ").join(option(each, each == self.value) for each in self._field.choices)

    def action_step(self, step: int) -> None:
        choices = self._field.choices
        self.value = choices[(choices.index(self.value) + step) % len(choices)]
        self.refresh()

    def on_click(self) -> None:
        self.action_step(1)


class Form(Dialog[_Result | None]):
    """`accept` runs off the screen's thread, and raises SlmError for what is wrong."""

    AUTO_FOCUS = "Input"
    DEFAULT_CSS = """
    Form {
        & .field { height: 1; }
        & .field Label { width: 16; }
        & .field:focus-within Label { text-style: bold; color: $text-primary; }
        & .field Input, & .field _Choice { width: 1fr; background: $boost; }
        & .field Input:focus, & .field _Choice:focus { background: $primary 30%; }
    }
    """
    BINDINGS = [
        Binding("enter", "accept", priority=True),
        Binding("escape", "dismiss(None)"),
        # With priority, or keys that arrive in a burst over a slow link would land in the field before.
        Binding("down,tab", "app.focus_next", priority=True),
        Binding("up,shift+tab", "app.focus_previous", priority=True),
    ]

    def __init__(
        self,
        title: str,
        fields: Sequence[Field],
        start: Mapping[str, str],
        accept: Callable[[Mapping[str, str]], _Result],
        verb: str = "saves",
    ) -> None:
        super().__init__(title, keys=f"Enter {verb} · ↑↓ move · ←→ choose · Esc cancels")
        self._fields, self._accept = fields, accept
        self.typed = start
        self._inputs: dict[str, Input | _Choice] = {}
        self._problem = Static(markup=False)
        self._accepting = False

    def controls(self) -> ComposeResult:
        for field in self._fields:
            value, hidden = self.typed.get(field.name, ""), field.secret or (field.personal and bool(self.ui.mask))
            self._inputs[field.name] = entry = (
                _Choice(field, value)
                if field.choices
                else Input(value, field.hint, id=field.name, compact=True, password=hidden)
            )
            yield Horizontal(Label(field.label), entry, classes="field")
        yield self._problem

    @work
    async def action_accept(self) -> None:
        if self._accepting:
            return
        self._accepting = True
        self.typed = {name: entry.value.strip() for name, entry in self._inputs.items()}
        self._problem.update(quiet("One moment…"))
        try:
            result = await asyncio.to_thread(self._accept, self.typed)
        except SlmError as error:
            self._problem.update(self.ui.text(f"✗ {error.message} {error.next_step}", BAD))
            self._accepting = False
        else:
            if self.is_current:
                self.dismiss(result)
