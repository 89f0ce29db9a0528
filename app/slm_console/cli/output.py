"""Printing. Text from files, hosts and models passes through here, so none of it can drive the terminal."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer

from local_coding_slm.errors import SlmError
from slm_console.display import one_line, printable

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def print_json(value: object, *, indent: int | None = 2) -> None:
    print(json.dumps(value, indent=indent, default=str), flush=True)


def print_table(rows: Iterable[Sequence[str]]) -> None:
    """Aligned columns, never wrapped, so that lines survive a pipe."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def print_error(error: SlmError) -> None:
    warn(f"{error.code}: {error.message}\nNext: {error.next_step}")
