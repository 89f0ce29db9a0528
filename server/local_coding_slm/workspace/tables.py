"""Reading a CSV file as people save it. What is ambiguous is refused, with its line."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import median_high

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.guard.secrets import check_text
from local_coding_slm.workspace.decoding import BOM
from local_coding_slm.workspace.reading import as_text, read_bytes
from local_coding_slm.workspace.root import WorkspacePath

MAX_ROWS = 2000
MAX_BYTES = 8 << 20
_MAX_COLUMNS = 1000
_MAX_TITLE_ROWS = 5
_SAMPLE_ROWS = 50
_SEPARATORS = "\t;,|"
_QUOTE_IT = "Put quotes around cells that hold the separator, or save the table again from a spreadsheet."

_NOT_A_NAME = re.compile(r"^ |^[^a-zA-Z]*\d[^a-zA-Z]*$|.{61}")

csv.field_size_limit(MAX_BYTES)


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    """Where each row begins in the file."""
    separator: str
    encoding: str
    has_bom: bool
    skipped: list[str]
    """Title lines above the header."""
    characters: int


@dataclass(frozen=True)
class _Record:
    line: int
    cells: list[str]
    after_gap: bool

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())

    @property
    def names_columns(self) -> bool:
        """Numbers, dates and the halves of a sentence that was split at its comma are seldom names."""
        return not any(_NOT_A_NAME.search(cell[:100]) for cell in self.cells if cell.strip())


def read_table(located: WorkspacePath) -> Table:
    exact, encoding = as_text(located, read_bytes(located, MAX_BYTES, "is over the limit of 8 MiB"))
    text = exact.removeprefix(BOM)
    hint = re.match(r"\"?sep=(.)\"?(?=\r|\n)", text)
    body = text[hint.end() :] if hint else text
    separator = hint[1] if hint else max(_SEPARATORS, key=lambda candidate: _regularity(body, candidate))
    if not hint and not _regularity(body, separator)[0]:
        separator = ","
    titles, header, records = _split(located.name, body, separator)
    check_text(located.name, text)
    rows = [record.cells for record in records]
    lines = [record.line for record in records]
    return Table(header, rows, lines, separator, encoding, text != exact, titles, len(text))


def _records(text: str, separator: str) -> Iterator[_Record]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
    line, gap = 1, False
    try:
        for cells in reader:
            blank = not (cells and any(map(str.strip, cells)))
            if not blank:
                yield _Record(line, cells, gap)
            line, gap = reader.line_num + 1, blank
    except csv.Error:
        raise ValueError(line) from None


def _regularity(text: str, separator: str) -> tuple[int, bool]:
    """How many of the first rows agree on a width above one; a tie goes to the rarer separator."""
    widths: Counter[int] = Counter()
    whole = True
    try:
        if separator in text:
            widths.update(len(record.cells) for record in islice(_records(text, separator), _SAMPLE_ROWS))
    except ValueError:
        whole = False
    agreeing = max((count for width, count in widths.items() if width > 1), default=0)
    return agreeing if agreeing >= widths[1] or widths[1] <= _MAX_TITLE_ROWS < agreeing else 0, whole


def _split(name: str, text: str, separator: str) -> tuple[list[str], list[str], list[_Record]]:
    try:
        records = list(islice(_records(text, separator), MAX_ROWS + _MAX_TITLE_ROWS + 2))
    except ValueError as error:
        message = f"{name}, line {error}: a quoted cell is never closed, or has text after its closing quote."
        raise _invalid(message, 'Close the quote; a quote inside a quoted cell is written "".') from None
    if len(records) < 2:
        raise _invalid(f"{name} has no rows under a header.", "Give it a header line and at least one row.")
    start = _header_index(name, records)
    header, rows = records[start], records[start + 1 :]
    if len(rows) > MAX_ROWS or len(header.cells) > _MAX_COLUMNS:
        message = f"{name} has more than {MAX_ROWS:,} rows or {_MAX_COLUMNS:,} columns."
        raise SlmError(Code.INPUT_TOO_LARGE, message, "Split it into smaller files.")
    for row in rows:
        if len(row.cells) < len(header.cells) or any(map(str.strip, row.cells[len(header.cells) :])):
            raise _invalid(
                f"{name} has ragged rows: line {row.line} has {len(row.cells)} cells, "
                f"and the header on line {header.line} has {len(header.cells)}.",
                _QUOTE_IT,
            )
        del row.cells[len(header.cells) :]
    return [" ".join(record.cells).strip() for record in records[:start]], header.cells, rows


def _header_index(name: str, records: list[_Record]) -> int:
    sample = records[: _SAMPLE_ROWS + _MAX_TITLE_ROWS]
    width = Counter(len(record.cells) for record in reversed(sample)).most_common(1)[0][0]
    usual = median_high(record.filled for record in sample if len(record.cells) == width)
    last = min(_MAX_TITLE_ROWS, len(records) - 2)

    def is_title(at: int) -> bool:
        record, set_apart = records[at], records[at + 1].after_gap
        if len(record.cells) != width:
            return set_apart or record.filled == 1
        if record.filled == width - 1 and not record.cells[0].strip():
            # pandas leaves its index column unnamed.
            return False
        return record.filled < usual or (set_apart and records[at + 1].names_columns and not record.names_columns)

    start = next((at for at in range(last) if not is_title(at)), last)
    if start and (records[start].names_columns or records[start].after_gap):
        return start
    lone_gap = last and records[1].after_gap and not any(record.after_gap for record in sample[2:])
    if (start and len(records[0].cells) == width > 2 and records[0].filled == 1) or (
        usual == 1 and lone_gap and not start
    ):
        raise _invalid(
            f"{name}, line {records[0].line}, may be a title or the header.",
            "Remove the title; or name every column, and leave no blank line under the header.",
        )
    return 0


def _invalid(message: str, next_step: str) -> SlmError:
    return SlmError(Code.INVALID_INPUT, message, next_step)
