"""Where the imports that annotations need are written."""

import re
from collections.abc import Iterable
from itertools import takewhile

from local_coding_slm.edits.limits.python_names import is_standard
from local_coding_slm.edits.limits.python_types import FUTURE, GUARDED
from local_coding_slm.languages.doc_comments import first_code_offset
from local_coding_slm.languages.document import Document
from local_coding_slm.languages.imports import bindings_of
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.rewriting import Swap
from local_coding_slm.languages.table import PYTHON

_WIDTH = 86


def import_swaps(document: Document, wanted: Iterable[str]) -> list[Swap]:
    """They only insert, and what runs stands above the first statement that is no import."""
    opening = list(takewhile(lambda part: _is_prologue(document, part), document.parts))
    run = [part for part in opening if part.kind == "import"]
    if document.language is not PYTHON:
        lines = sorted({line.partition(" from ")[0]: line for line in wanted}.values())
        return _inserted(document, opening, run, "", "\n".join(lines), "")
    # Where two answers bring one name, an import for run time serves both.
    ordered = sorted(wanted, key=lambda line: (not line.startswith(GUARDED), line))
    lines = list({line.split()[-1]: line for line in ordered}.values())
    guarded = _merged(line.removeprefix(GUARDED) for line in lines if line.startswith(GUARDED))
    plain = [line for line in lines if not line.startswith(GUARDED) and line != FUTURE]
    swaps, block = [], ""
    if guarded and (guard := _guard(document)):
        indent = re.findall(r"\n([ \t]+)\S", document.source(guard))[0]
        swaps.append(Swap(guard.end, guard.end, "".join(f"\n{indent}{line}" for line in guarded)))
    elif guarded:
        is_bound = any(each.name == "TYPE_CHECKING" for part in run for each in bindings_of(document, part))
        plain += ["from typing import TYPE_CHECKING"] * (not is_bound)
        block = "\n".join(["if TYPE_CHECKING:", *(f"    {line}" for line in guarded)])
    joined = {line: _joined(document, run, line) for line in _merged(plain)}
    swaps += [swap for each in joined.values() for swap in each]
    standard = "\n".join(line for line, each in joined.items() if not each)
    early = list(takewhile(lambda part: is_standard(document.code(part.head, part.end)[1]), run))
    return swaps + _inserted(document, opening, early, FUTURE * (FUTURE in lines), standard, block)


def _joined(document: Document, run: list[Part], line: str) -> list[Swap]:
    """Its names in the line that imports from that module already, if there is one and it has room."""
    opening, _, names = line.partition(" import ")
    for part in run:
        present = document.text[part.head : part.end]
        if re.fullmatch(rf"{re.escape(opening)} import \w+(, \w+)*", present) and len(present + names) < _WIDTH:
            listed, swaps = bindings_of(document, part), []
            for name in names.split(", "):
                at = next((each.start for each in listed if _order(each.name) > _order(name)), None)
                swaps.append(Swap(at, at, f"{name}, ") if at else Swap(part.end, part.end, f", {name}"))
            return swaps
    return []


def _inserted(
    document: Document, opening: list[Part], early: list[Part], future: str, plain: str, block: str
) -> list[Swap]:
    """`plain` follows the `early` imports, and `block` all of them."""
    if not (run := [part for part in opening if part.kind == "import"]):
        at = _line_after(document, opening[-1].end) if opening else first_code_offset(document)
        text = "\n\n".join(filter(None, (future, plain, block)))
        gap = "\n" * (document.language is PYTHON and document.parts[len(opening)].kind in ("function", "type"))
        return [Swap(at, at, f"\n{text}\n" if opening else f"{text}\n\n{gap}")] if text else []
    top, end = document.line_start(run[0].code_start), _line_after(document, run[-1].end)
    swaps = [Swap(top, top, f"{future}\n\n")] * bool(future)
    if plain and early:
        at, gap = _line_after(document, early[-1].end), "\n" * ("__future__" in document.source(early[-1]))
        swaps.append(Swap(at, at, f"{gap}{plain}\n"))
    elif plain:
        swaps.append(Swap(top, top, f"{plain}\n\n"))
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
    """One line for each module, in the order that import sorters use."""
    names: dict[str, list[str]] = {}
    for line in sorted(lines, key=lambda line: (line.startswith("from"), line.split()[1], _order(line.split()[-1]))):
        opening, _, name = line.rpartition(" ") if line.startswith("from") else (line, "", "")
        names.setdefault(opening, []).append(name)
    return [f"{opening} {', '.join(each)}".rstrip() for opening, each in names.items()]


def _order(name: str) -> tuple[bool, str]:
    return not name.isupper(), name
