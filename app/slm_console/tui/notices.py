"""The timeline in words."""

from textual.content import Content

from slm_console.display import one_line
from slm_console.tui.base import ConsoleBase
from slm_console.tui.call_row import when
from slm_console.tui.marks import mark, quiet
from slm_console.tui.widgets.notice import STATES


def timeline_lines(ui: ConsoleBase, most: int | None = 30) -> list[Content]:
    lines = [
        Content.assemble(
            quiet(f"{when(event.at):<9}"), mark(STATES[event.severity], ""), ui.text(one_line(event.words))
        )
        for event in ui.events[:most]
    ]
    return lines or [quiet("Nothing yet. A job's end, a host that drops and a model that spills are listed here.")]
