"""What each key means, on every tab. The help and the palette are made from the bindings, so neither falls behind."""

from collections.abc import Iterator
from functools import partial

from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.content import Content
from textual.dom import DOMNode

from slm_console.tui.marks import BUSY
from slm_console.tui.tab import Page

MEANINGS = {
    "a": "Apply",
    "A": "Again",
    "b": "Batch",
    "c": "Connect",
    "C": "Capture",
    "d": "Discard",
    "e": "Edit",
    "E": "Erase answers",
    "f": "Faults",
    "F": "Fit the context",
    "g": "Group by",
    "h": "How to set up",
    "i": "Inspect",
    "l": "Load",
    "L": "Unload",
    "m": "Mode",
    "n": "New host",
    "N": "Notices",
    "o": "Verdict",
    "p": "Patch",
    "P": "Pull",
    "q": "Quit",
    "r": "Refresh",
    "R": "Run all",
    "s": "Send back",
    "S": "Start",
    "t": "Tunnel",
    "T": "Tick all",
    "u": "Undo",
    "v": "Verify",
    "w": "Write report",
    "x": "Cancel",
    "y": "Copy",
    "z": "Mask names",
    "slash": "Filter",
    "space": "Tick",
    "question_mark": "Help",
}


def key(name: str, action: str, tooltip: str, *, show: bool = True) -> Binding:
    # Or the words that follow `/` in one burst, as over a slow link, would each be taken for a key.
    return Binding(name, action, MEANINGS[name], show=show, tooltip=tooltip, priority=name == "slash")


def help_text(app: App[None], tab: Page | None) -> Content:
    lines = [Content(" ".join(tab.HELP.split())), Content()] if tab else []
    for heading, node in (("On this tab", tab), ("Everywhere", app)):
        if node is not None and (bindings := _described(node)):
            lines.append(Content.styled(heading, "bold"))
            for binding in bindings:
                shown = app.get_key_display(binding.with_key(binding.key.split(",")[0], binding.key_display))
                lines.append(
                    Content.assemble((f"  {shown:<7} ", f"bold {BUSY}"), binding.tooltip or binding.description)
                )
            lines.append(Content())
    return Content("\n").join(lines[:-1])


def palette_commands(app: App[None], tab: Page | None) -> Iterator[SystemCommand]:
    for node in filter(None, (tab, app)):
        for binding in _described(node):
            if binding.action != "command_palette":
                run = partial(app.run_action, binding.action, node)
                yield SystemCommand(binding.description, binding.tooltip, run)


def _described(node: DOMNode) -> list[Binding]:
    """A tab repeats one of the console's own keys only to have it in the footer."""
    bindings = [binding for binding in type(node).BINDINGS if isinstance(binding, Binding)]
    return [binding for binding in bindings if binding.description and not binding.action.startswith("app.")]
