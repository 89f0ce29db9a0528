"""Where an answer goes. It may hold the lines that were asked for, some around them, their function or the file."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from local_coding_slm.jobs.kinds.excerpt import lines_of
from local_coding_slm.languages.document import Document, parsed
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.rewriting import lines_inside_strings
from local_coding_slm.languages.statements import statement_at
from local_coding_slm.languages.syntax import new_syntax_error
from local_coding_slm.languages.table import PYTHON, Language
from local_coding_slm.patches.alignment import line_opcodes
from slm_console.fix.spots import Spot

_MOST_ECHOED = 8
_GAP = re.compile(r"\.\.\.|pass|(#|//).*")
_FIRST_STEP = re.compile(r"(?m)^([ \t]*)(?:(?:def|class|if|for|while|try|with)\b.*:|\w.*\{)\n\1([ \t]+)\S")


@dataclass(frozen=True)
class Placed:
    text: str
    """The spot's excerpt with the answer in it."""
    imports: Sequence[str] = ()
    helpers: Sequence[tuple[str, str]] = ()
    """The name and the text of each definition that the file does not have."""


def placed(spot: Spot, code: str) -> Placed:
    """The reading that parses and changes the fewest lines; if none parses, the first."""
    old, document = lines_of(spot.excerpt.text), spot.document
    language = document.language if document else None
    whole = _in_steps_of(spot.draft.text, language, shifted(language, lines_of(code), ""))
    answer = parsed(language, _text(whole)) if language else None
    is_import = bool(document and any(document.lines_of(part)[0] in spot.asked.numbers for part in document.imports))
    imports = [part for part in answer.parts if part.kind in ("import", "package")] if answer and not is_import else []
    skipped = {
        line for part in imports if answer for line in range(answer.lines_of(part)[0], answer.lines_of(part)[1] + 1)
    }
    rest = _trimmed([line for number, line in enumerate(whole, 1) if number not in skipped])
    readings, helpers = list(_as_its_definition(spot, rest)), []
    if readings and answer:
        helpers = list(_new_definitions(spot, answer))
    part, is_bare_import = spot.part, bool(imports) and not rest
    if not readings or (document and part and document.line_at(part.head) in spot.asked.numbers and not helpers):
        readings += [old] if is_bare_import else [*_as_the_lines(spot, rest), *_as_a_file(spot, whole)]
    texts = [_text(lines) for lines in readings]
    sound = [text for text in texts if not (document and new_syntax_error(spot.path, spot.excerpt.text, text))]
    offered = [line for each in imports if answer and each.kind == "import" for line in _one_by_one(answer, each)]
    return Placed(min(sound or texts[:1], key=lambda text: _distance(old, lines_of(text))), offered, helpers)


def shifted(language: Language | None, lines: Sequence[str], indent: str) -> list[str]:
    """So that the first line has `indent`. The inside of a string stays as it is."""
    present = indent_of(next((line for line in lines if line.strip()), ""))
    if present == indent:
        return list(lines)
    text = _text(lines)
    fixed = lines_inside_strings(parsed(language, text), 0, len(text)) if language else set()
    return [
        line if number in fixed or not line.strip() else indent + line.removeprefix(present)
        for number, line in enumerate(lines, 1)
    ]


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _in_steps_of(file: str, language: Language | None, lines: list[str]) -> list[str]:
    """A model indents by its own habit."""
    text = _text(lines)
    own, wanted = (found[2] if (found := _FIRST_STEP.search(each)) else "" for each in (text, file))
    if not (language and own and wanted and own != wanted):
        return lines
    fixed, steps = lines_inside_strings(parsed(language, text), 0, len(text)), re.compile(f"^(?:{own})+")
    return [
        line if number in fixed else steps.sub(lambda found: wanted * (len(found[0]) // len(own)), line)
        for number, line in enumerate(lines, 1)
    ]


def _as_its_definition(spot: Spot, code: Sequence[str]) -> Iterator[list[str]]:
    document, part = spot.document, spot.part
    if not (document and part and part.kind in ("function", "type")):
        return
    old, language = lines_of(spot.excerpt.text), document.language
    for form in filter(None, ("%s", language.class_template)):
        answer = parsed(language, form % _text(code))
        twins = [each for each in answer.called(part.name) or answer.called(part.short_name) if each.kind == part.kind]
        for twin in twins:
            # A model leaves out the decorators that it was not shown.
            is_bare = twin.head == twin.code_start
            first = document.line_at(part.head if is_bare else part.code_start)
            lines = lines_of(answer.text)[answer.line_at(twin.code_start) - 1 : answer.lines_of(twin)[1]]
            lines = shifted(language, lines, indent_of(old[first - 1]))
            yield [*old[: first - 1], *lines, *old[document.lines_of(part)[1] :]]
        if twins:
            return


def _as_the_lines(spot: Spot, code: Sequence[str]) -> Iterator[list[str]]:
    old, (first, last) = lines_of(spot.excerpt.text), spot.asked
    language, said = spot.document.language if spot.document else None, [line.strip() for line in code]
    bare, sizes = [line.strip() for line in old], range(min(_MOST_ECHOED, len(said)), 0, -1)
    before = next((size for size in sizes if size < first and said[:size] == bare[first - 1 - size : first - 1]), 0)
    after = next((size for size in sizes if said[-size:] == bare[last : last + size]), 0)
    for start, end in dict.fromkeys(
        [(first, last), (first - before, last), (first, last + after), (first - before, last + after)]
    ):
        yield [*old[: start - 1], *shifted(language, code, indent_of(old[start - 1])), *old[end:]]
    # An answer may give only the one statement that it changes, of several that were asked for.
    for start in (line for line in range(first + 1, last + 1) if said and bare[line - 1] == said[0]):
        if spot.document and (found := statement_at(spot.document, start, start)) and found[0] == start:
            yield [*old[: start - 1], *shifted(language, code, indent_of(old[start - 1])), *old[found[2] :]]
    opening, closing = _echoed(said, bare[: first - 1]), _echoed(said[::-1], bare[last:][::-1])
    if (opening or closing) and (inner := _trimmed(code[opening : len(code) - closing])):
        yield [*old[: first - 1], *shifted(language, inner, indent_of(old[first - 1])), *old[last:]]


def _echoed(said: Sequence[str], around: Sequence[str]) -> int:
    """How many of an answer's first lines only sketch the code around it, with gaps."""
    ahead, count = iter(around), 0
    for number, line in enumerate(said, 1):
        if line and not _GAP.fullmatch(line):
            if line not in ahead:
                break
            count = number
    return count


def _as_a_file(spot: Spot, code: Sequence[str]) -> Iterator[list[str]]:
    """Of a long answer, only what it does to the spot's own lines is taken."""
    whole, numbers = spot.draft.lines, spot.excerpt.numbers
    first, last = numbers[spot.asked.first - 1] - 1, numbers[spot.asked.last - 1]
    if len(code) * 3 < len(whole) or last - first != spot.asked.last - spot.asked.first + 1:
        return
    opcodes = line_opcodes(whole, code)
    kept = [
        line for tag, at, end, *_ in opcodes if tag == "equal" for line in range(at, end) if not first <= line < last
    ]
    if not any(any(map(str.isalpha, whole[line])) for line in kept):
        return
    lines: list[str] = []
    for tag, at, old_end, start, end in opcodes:
        if old_end - at == end - start:
            lines += code[start + max(0, first - at) : max(start, end - max(0, old_end - last))]
        elif first <= at <= old_end <= last:
            lines += code[start:end]
        elif at < last and first < old_end and tag == "replace":
            lines += _trimmed(code[start:end])
    old = lines_of(spot.excerpt.text)
    yield [*old[: spot.asked.first - 1], *lines, *old[spot.asked.last :]]


def _new_definitions(spot: Spot, answer: Document) -> Iterator[tuple[str, str]]:
    known = spot.draft.document
    for part in answer.parts:
        if known and part.is_definition and not known.called(part.short_name):
            yield part.short_name, answer.text[part.code_start : part.end]


def _one_by_one(answer: Document, part: Part) -> list[str]:
    """In Python, a line for each name."""
    text = answer.text[part.code_start : part.end]
    if answer.language is not PYTHON:
        return [text]
    try:
        statement = ast.parse(text).body[0]
    except (SyntaxError, ValueError):
        return []
    assert isinstance(statement, ast.Import | ast.ImportFrom)
    opening = ast.unparse(statement).partition("import ")[0] if isinstance(statement, ast.ImportFrom) else ""
    return [f"{opening}import {ast.unparse(name)}" for name in statement.names]


def _trimmed(lines: Sequence[str]) -> list[str]:
    filled = [at for at, line in enumerate(lines) if line.strip()]
    return list(lines[filled[0] : filled[-1] + 1]) if filled else []


def _text(lines: Sequence[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _distance(old: Sequence[str], new: Sequence[str]) -> int:
    opcodes = line_opcodes(old, new)
    return sum(old_end - at + end - start for tag, at, old_end, start, end in opcodes if tag != "equal")
