"""State as a glyph, a word and a colour, so that it also reads without colour."""

from textual.content import Content

from local_coding_slm.backends.base import LoadedModel

GOOD, CAUTION, BAD, BUSY, QUIET = "$text-success", "$text-warning", "$text-error", "$text-primary", "dim"
WORK = "#9d7bf0"
"""For speed and slots. The theme's accent is too near the colour of a warning."""

_LOOKS = {
    ("✓", GOOD): ("ok", "pass", "changed", "applied", "done"),
    ("▲", CAUTION): ("warn", "held", "in part"),
    ("✗", BAD): ("fail", "failed", "error", "interrupted"),
    ("●", BUSY): ("running",),
    ("◆", BUSY): ("saved",),
    ("○", CAUTION): ("queued", "pending"),
    ("○", QUIET): ("waiting",),
    ("■", QUIET): ("cancelled", "rejected", "stopped"),
    ("←", QUIET): ("undone",),
    ("–", QUIET): ("skip", "unchanged"),
    ("?", QUIET): ("unknown",),
}
_MARKS = {state: look for look, states in _LOOKS.items() for state in states}
DOT = Content.styled(" · ", QUIET)


def mark(state: str, word: str | None = None) -> Content:
    """`word` replaces the state's own name."""
    glyph, style = _MARKS.get(state, _MARKS["unknown"])
    return Content.styled(f"{glyph} {state if word is None else word}", style)


def quiet(text: str) -> Content:
    """For the product's own words."""
    return Content.styled(text, QUIET)


def tick_box(ticked: bool) -> Content:
    return Content.assemble(("[", QUIET), ("✓" if ticked else " ", GOOD), ("]", QUIET))


def option(words: str, chosen: bool) -> Content:
    return Content.styled(f"● {words}", "bold") if chosen else quiet(f"○ {words}")


def placement(model: LoadedModel) -> Content:
    return mark({"gpu": "ok", "unknown": "unknown"}.get(model.placement, "warn"), model.processor)


def meter(used: float, total: float, width: int, style: str = BUSY) -> Content:
    """Full only when all is used, and empty only when nothing is."""
    filled = width if used >= total else min(max(round(used / total * width), 1), width - 1)
    filled = filled if used > 0 else 0
    return Content.assemble(("━" * filled, f"bold {style}"), ("─" * (width - filled), "$foreground 25%"))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def column(content: Content, width: int) -> Content:
    """Exactly `width` cells wide."""
    return content.truncate(width, ellipsis=True, pad=True)


def ending(path: Content, width: int) -> Content:
    """At most `width` cells. A path loses its beginning, since its end is the file's name."""
    if path.cell_length <= width:
        return path
    start = len(path) - max(width - 1, 0)
    while start < len(path) and path[start:].cell_length >= width:
        start += 1
    return quiet("…") + path[start:]
