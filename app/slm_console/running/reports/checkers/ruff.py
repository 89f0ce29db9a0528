import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from slm_console.running.reports.checkers.checker import Checker, Diagnostic, Edit, Printed

_LONGEST_EXAMPLE = 700


def _read(printed: Printed) -> Iterator[Diagnostic]:
    for record in printed.records:
        match record:
            case {"filename": str(path), "location": {"row": int(line)}, "end_location": {"row": int(last)}}:
                # In a notebook, rows count from the start of a cell.
                fix = {} if record.get("cell") else record.get("fix") or {}
                is_safe = fix.get("applicability") == "safe"
                edits = tuple(map(_edit, fix.get("edits", ())))
                finding = Diagnostic(
                    path, line, record["message"], record["code"] or "", last, fix.get("message") or ""
                )
                yield replace(finding, edits=edits) if is_safe else replace(finding, unsafe_edits=edits)


@cache
def worked_example(code: str) -> tuple[str, str] | None:
    """The wrong code and the right code from the rule's own page, which our copy of ruff holds."""
    if not re.fullmatch(r"[A-Z]+\d+", code):
        return None
    command = [sys.executable, "-I", "-m", "ruff", "rule", code]
    page = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False).stdout
    found = re.search(r"(?s)## Examples?\n.*?```py\w*\n(.*?)```\s+Use instead[^`]*```py\w*\n(.*?)```", page)
    if not found or len(found[1] + found[2]) > _LONGEST_EXAMPLE:
        return None
    return re.sub(r"\n{3,}", "\n\n", found[1]), re.sub(r"\n{3,}", "\n\n", found[2])


def _edit(edit: dict[str, Any]) -> Edit:
    start, end = ((edit[name]["row"], edit[name]["column"]) for name in ("location", "end_location"))
    return Edit(start, end, edit["content"] or "")


RUFF = Checker(
    "ruff",
    r"ruff\s+check",
    _read,
    # A project's settings may ask for fixes, which would be made in the copy alone.
    flags="--no-fix",
    variables={"RUFF_OUTPUT_FORMAT": "json-lines"},
    settings="ruff.toml .ruff.toml pyproject.toml#tool.ruff",
    wants_types="ANN001 ANN002 ANN003 ANN201 ANN202 ANN204 ANN205 ANN206",
)
