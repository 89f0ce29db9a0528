"""A table's columns, of which a narrow screen gets only the most needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from textual.content import Content

from slm_console.tui.marks import column, ending

Cells = Mapping[str, Content]
"""By their column's title."""


@dataclass(frozen=True)
class Column:
    title: str
    width: int = 0
    """0 takes what the others leave."""
    needs: int = 0
    """The least width of a table that shows it."""
    right: bool = False
    most: int = 1000
    """The most that a column takes of what is left."""
    is_path: bool = False


def table_row(columns: Sequence[Column], cells: Cells, width: int) -> Content:
    shown = [each for each in columns if each.needs <= width]
    left_over = max(width - sum(each.width + 1 for each in shown) + 1, 1)
    parts = []
    for each in shown:
        cell = cells.get(each.title, Content())
        if each.right:
            cell = cell.pad_left(max(each.width - 1 - cell.cell_length, 0))
        room = each.width or min(left_over, each.most)
        parts.append(column(ending(cell, room) if each.is_path else cell, room))
    return Content(" ").join(parts)


def table_heading(columns: Sequence[Column], width: int) -> Content:
    return table_row(columns, {each.title: Content(each.title) for each in columns}, width)
