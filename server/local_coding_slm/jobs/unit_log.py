"""A job's units for whoever watches: a line for each change, so that neither side handles the whole list again."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import TypeAdapter

from local_coding_slm.jobs.job import Attempt, State


class UnitRow(NamedTuple):
    number: int
    """A later line with the same number replaces this one."""
    path: str
    name: str
    state: Literal[State, "waiting"] = "waiting"
    reason: str = ""
    attempts: tuple[Attempt, ...] = ()
    ended_at: float | None = None


def append_rows(log: Path, rows: Sequence[UnitRow]) -> None:
    if rows:
        with open(log, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
            stream.write("".join(f"{json.dumps(row)}\n" for row in rows).encode())


class UnitLog:
    def __init__(self, log: Path) -> None:
        self._log, self._read_to, self._shape = log, 0, TypeAdapter(UnitRow)
        self.rows: dict[int, UnitRow] = {}

    def read_on(self) -> bool:
        """Takes in the whole lines that have come since, and returns whether there were any."""
        try:
            with self._log.open("rb") as stream:
                stream.seek(self._read_to)
                lines = [line for line in stream if line.endswith(b"\n")]
        except OSError:
            return False
        for line in lines:
            self._read_to += len(line)
            with suppress(ValueError):
                row = self._shape.validate_python(json.loads(line))
                self.rows[row.number] = row
        return bool(lines)
