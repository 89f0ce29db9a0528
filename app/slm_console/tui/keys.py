"""The help screen and the palette, both made from the bindings, so that neither can fall behind."""

from collections.abc import Iterator
from functools import partial

from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.content import Content
from textual.dom import DOMNode

from slm_console.tui.marks import BUSY
from slm_console.tui.tab import Page


def help_text(app: App[None], tab: Page | None) -> Content:
    lines = [Content(" ".join(tab.HELP.split())), Content()] if tab else []
    for heading, node in (("On this tab", tab), ("Everywhere", app)):
        if node is not None and (bindings := _described(node)):
            lines.append(Content.styled(heading, "bold"))
            for binding in bindings:
                key = app.get_key_display(binding.with_key(binding.key.split(",")[0], binding.key_display))
                lines.append(Content.assemble((f"  {key:<7} ", f"bold {BUSY}"), binding.tooltip or binding.description))
            lines.append(Content())
    return Content("\n").join(lines[:-1])


def palette_commands(app: App[None], tab: Page | None) -> Iterator[SystemCommand]:
    for node in filter(None, (tab, app)):
        for binding in _described(node):
            if binding.action != "command_palette":
                run = partial(app.run_action, binding.action, node)
                yield SystemCommand(binding.description, binding.tooltip, run)


def _described(node: DOMNode) -> list[Binding]:
    return [binding for binding in type(node).BINDINGS if isinstance(binding, Binding) and binding.description]
