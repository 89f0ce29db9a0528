"""The one thing that the server writes in a workspace: a new labelled table in the output folder."""

import csv
import io
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.workspace.root import Workspace, WorkspacePath
from local_coding_slm.workspace.tables import Table

_FORMULA = re.compile(r"\s*[=+@-]\s*\S")
_NUMBER = re.compile(r"\s*[+-][.,]?\d[\d.,]*(?:[eE][+-]?\d+)?%?\s*")


@dataclass(frozen=True)
class Written:
    name: str
    formulas_escaped: int


class OutputFolder:
    def __init__(self, workspace: Workspace, setting: str) -> None:
        self._workspace = workspace
        self._setting = setting
        # Before any work is done, so that a bad folder does not lose it.
        self._prepare()

    def write(self, source: str, table: Table, column: str, labels: Sequence[str]) -> Written:
        rows = [[*table.header, column], *([*row, label] for row, label in zip(table.rows, labels, strict=True))]
        escaped = sum(_is_formula(cell) for row in rows for cell in row)
        text = io.StringIO()
        writer = csv.writer(text, delimiter=table.separator)
        writer.writerows([f"'{cell}" if _is_formula(cell) else cell for cell in row] for row in rows)
        # Excel reads UTF-8 only after a byte order mark.
        plain = table.encoding == "utf-8" and not table.has_bom
        stem = re.sub(r"[^\w-]+", "-", PurePosixPath(source).stem)[:40].strip("-") or "table"
        name = f"{stem}-labelled-{secrets.token_hex(4)}.{'tsv' if source.lower().endswith('.tsv') else 'csv'}"
        folder = self._prepare()
        try:
            _create(folder.real / name, text.getvalue().encode("utf-8" if plain else "utf-8-sig"))
        except OSError as error:
            raise _unwritable(folder, error) from error
        return Written(f"{folder.name}/{name}", escaped)

    def _prepare(self) -> WorkspacePath:
        folder = self._locate()
        try:
            folder.real.mkdir(parents=True, exist_ok=True)
            folder = self._locate()
            # A folder that has the user's own files must not be hidden from git.
            if not any(folder.real.iterdir()):
                with suppress(FileExistsError):
                    _create(folder.real / ".gitignore", b"*\n")
        except OSError as error:
            raise _unwritable(folder, error) from error
        return folder

    def _locate(self) -> WorkspacePath:
        next_step = "Set SLM_OUTPUT_DIR to a folder inside the workspace."
        try:
            folder = self._workspace.locate(self._setting)
        except SlmError as error:
            raise SlmError(error.code, f"The output folder cannot be used: {error.message}", next_step) from None
        if ".git" in folder.real_name.lower().split("/"):
            raise SlmError(Code.OUTSIDE_WORKSPACE, "The output folder is inside .git.", next_step)
        return folder


def _is_formula(cell: str) -> bool:
    return bool(_FORMULA.match(cell)) and not _NUMBER.fullmatch(cell)


def _create(path: Path, data: bytes) -> None:
    stream = path.open("xb")
    try:
        with stream:
            stream.write(data)
    except OSError:
        path.unlink()
        raise


def _unwritable(folder: WorkspacePath, error: OSError) -> SlmError:
    return SlmError(
        Code.INVALID_SETTINGS,
        f"The output folder {folder.name} cannot be written: {error.strerror}.",
        "Make it writable, or set SLM_OUTPUT_DIR to another folder in the workspace.",
    )
