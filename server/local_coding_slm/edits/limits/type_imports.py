"""Where the imports that annotations need are written."""

import re
from collections.abc import Iterable
from itertools import takewhile

from local_coding_slm.edits.limits.python_names import is_standard
from local_coding_slm.edits.limits.python_types import FUTURE, GUARDED
from local_coding_slm.languages.doc_comments import first_code_offset
from local_coding_slm.languages.document import Document
from local_coding_slm.languages.imports import imported_names
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.rewriting import Swap
from local_coding_slm.languages.table import PYTHON


def import_swaps(document: Document, wanted: Iterable[str]) -> list[Swap]:
    """Only whole lines are added, and above the first statement that is no import."""
    # Where two answers bring one name, an import for run time serves both.
    ordered = sorted(set(wanted), key=lambda line: (not line.startswith(GUARDED), line))
    is_python = document.language is PYTHON
    lines = sorted({line.split()[-1] if is_python else line.partition(" from ")[0]: line for line in ordered}.values())
    opening = list(takewhile(lambda part: _is_prologue(document, part), document.parts))
    run = [part for part in opening if part.kind == "import"]
    guarded = _merged(line.removeprefix(GUARDED) for line in lines if line.startswith(GUARDED))
    plain = [line for line in lines if not line.startswith(GUARDED) and line != FUTURE]
    swaps, block = [], ""
    if guarded and (guard := _guard(document)) and guard.members == ():
        indent = re.findall(r"\n([ \t]+)\S", document.source(guard))[0]
        swaps.append(Swap(guard.end, guard.end, "".join(f"\n{indent}{line}" for line in guarded)))
    elif guarded:
        is_bound = any("TYPE_CHECKING" in document.source(part) for part in run) and "TYPE_CHECKING" in imported_names(
            document
        )
        plain += ["from typing import TYPE_CHECKING"] * (not is_bound)
        block = "\n".join(["if TYPE_CHECKING:", *(f"    {line}" for line in guarded)])
    future, standard = FUTURE * (FUTURE in lines), "\n".join(_merged(plain) if is_python else plain)
    if not run:
        at = _line_after(document, opening[-1].end) if opening else first_code_offset(document)
        text = "\n\n".join(filter(None, (future, standard, block)))
        starts_with_definition = is_python and document.parts[len(opening)].kind in ("function", "type")
        gap = "\n" * starts_with_definition
        return [*swaps, Swap(at, at, f"\n{text}\n" if opening else f"{text}\n\n{gap}")] if text else swaps
    top, end = document.line_start(run[0].code_start), _line_after(document, run[-1].end)
    early = list(takewhile(lambda part: not is_python or is_standard(document.code(part.head, part.end)[1]), run))
    swaps += [Swap(top, top, f"{future}\n\n")] * bool(future)
    if standard and early:
        at, gap = _line_after(document, early[-1].end), "\n" * ("__future__" in document.source(early[-1]))
        swaps.append(Swap(at, at, f"{gap}{standard}\n"))
    elif standard:
        swaps.append(Swap(top, top, f"{standard}\n\n"))
    return [*swaps, *[Swap(end, end, f"\n{block}\n")] * bool(block)]


def _is_prologue(document: Document, part: Part) -> bool:
    return part.kind in ("import", "docstring") or document.text.startswith(("'use ", '"use '), part.head)


def _guard(document: Document) -> Part | None:
    """One with no other branch."""
    form = re.compile(r"if (\w+\.)?TYPE_CHECKING:[^\n]*(\n([ \t]+[^\n]*)?)+")
    return next((part for part in document.parts if form.fullmatch(document.text, part.head, part.end)), None)


def _line_after(document: Document, offset: int) -> int:
    return document.text.find("\n", offset) + 1 or len(document.text)


def _merged(lines: Iterable[str]) -> list[str]:
    names: dict[str, list[str]] = {}
    for line in sorted(
        lines, key=lambda line: (line.startswith("from"), line.split()[1], not line.split()[-1].isupper(), line)
    ):
        opening, _, name = line.rpartition(" ") if line.startswith("from") else (line, "", "")
        names.setdefault(opening, []).append(name)
    return [f"{opening} {', '.join(each)}".rstrip() for opening, each in names.items()]
