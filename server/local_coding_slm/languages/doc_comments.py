"""What can have a doc comment, where that stands, and how prose is written as one."""

import inspect
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from xml.sax.saxutils import escape

from local_coding_slm.languages.document import Document
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.parser import Token
from local_coding_slm.languages.rewriting import Swap
from local_coding_slm.languages.table import PYTHON, SCRIPTS

LICENCE = re.compile(
    r"(?im)^\W*copyright\b|copyright\W.*\d{4}|©|SPDX-|@license|@preserve|licen[sc]ed under|^/\*!|\b(MIT|BSD|GPL) licen"
)
NOTE = re.compile(r"\b(HACK|FIXME|XXX|TODO|SAFETY)\b")

# What begins a doc comment; a new one takes the first. Elsewhere, any comment above a definition is one.
_MARKS = dict.fromkeys(("JavaScript", "TypeScript", "Java", "Kotlin", "PHP"), ("/**",)) | {
    **dict.fromkeys(("Rust", "C#", "Swift"), ("///", "/**")),
    **dict.fromkeys(("C", "C++"), ("/**", "///", "/*", "//")),
    "Go": ("//", "/*"),
}
_MODULE_MARKS = {"Python": ("",), "Go": ("//", "/*"), "Rust": ("//!", "/*!")}
_TYPE_KEYWORDS = frozenset({"type", "struct", "enum", "union", "typedef", "typealias"})
_ABOUT_THE_NEXT_LINE = re.compile(r"expect-error|ignore|next|disable=|^//(go:(?!build)|export|nolint)|__", re.I)
_DOCSTRING = re.compile(r"""(?P<prefix>\w*)(?P<quotes>"{3}|'{3}|["'])(?P<text>.*)(?P=quotes)""", re.DOTALL)
# Compilers end a comment at these, and some reorder what a reader sees.
_UNSEEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\x85\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff]")


@dataclass(frozen=True, eq=False)
class Subject:
    """A definition, or with no `part` the module."""

    part: Part | None
    doc: Sequence[Token]
    """Empty if it has no doc comment."""
    at: int | None
    """Where a new one goes. None if that would take a change to a line of code."""
    indent: str

    @property
    def name(self) -> str:
        return self.part.name if self.part else "(module)"


def subjects_of(document: Document) -> list[Subject]:
    """The module, where its language documents one, and then each function and type."""
    language = document.language
    subjects = [_module(document)] if language.name in _MODULE_MARKS and document.parts else []
    literal = {member for part in document.definitions if part.kind == "value" for member in part.members}
    previous = None
    for part in document.definitions:
        is_overload = language in SCRIPTS and previous and previous.name == part.name and not previous.body
        if not is_overload and part not in literal and _is_documentable(document, part):
            subjects.append(subject_of(document, part))
        previous = part
    return subjects


def _is_documentable(document: Document, part: Part) -> bool:
    opening = {token.text for token in document.between(part.head, min(part.end, part.head + 40))[:5]}
    if part.kind == "value":
        return document.language is not PYTHON and not _TYPE_KEYWORDS.isdisjoint(
            document.text[part.head : part.head + 40].partition(part.short_name or "=")[0].split()
        )
    is_scope = part.kind == "type" and not opening.isdisjoint({"impl", "namespace"})
    is_stub = re.search(r"(?m)@(\w+\.)?overload$", document.text[part.code_start : part.head])
    return not (is_scope or is_stub or part.short_name.startswith(("it ", "describe ")))


def subject_of(document: Document, part: Part) -> Subject:
    if document.language is PYTHON:
        return _with_docstring(document, part)
    lead = _without_header(document, list(document.between(_above_directives(document, part.start), part.code_start)))
    doc = _doc_among([*lead, *document.between(part.code_start, part.head)], _MARKS.get(document.language.name, ("#",)))
    first = lead[0].start if lead else part.code_start
    at = document.line_start(first) if _begins_a_line(document, first) else None
    return Subject(part, doc, at, document.indent_at(part.code_start))


def _with_docstring(document: Document, part: Part) -> Subject:
    first = _first_statement(document.between(*part.body) if part.body else ())
    doc = [first] if first and first.role == "docstring" else []
    if first is None or not _begins_a_line(document, first.start):
        return Subject(part, doc, None, "")
    colon = next((token for token in reversed(document.between(part.head, first.start)) if token.text == ":"), None)
    return Subject(part, doc, colon and document.text.find("\n", colon.end) + 1, document.indent_at(first.start))


def _module(document: Document) -> Subject:
    opening = list(takewhile(lambda token: token.role in ("comment", "directive"), document.tokens))
    first = document.tokens[len(opening)]
    if document.language is PYTHON:
        return Subject(None, [first] if first.role == "docstring" else (), first_code_offset(document), "")
    if document.language.name == "Go":
        opening = _without_header(document, _touching(document, opening, first.start))
    return Subject(None, _doc_among(opening, _MODULE_MARKS[document.language.name]), first_code_offset(document), "")


def first_code_offset(document: Document) -> int:
    """Below the file's header, and above the comments that belong to its first statement."""
    first = document.parts[0]
    lead = _without_header(document, list(document.between(first.start, first.code_start)))
    return document.line_start(lead[0].start if lead else first.code_start)


def _touching(document: Document, comments: list[Token], below: int) -> list[Token]:
    at = len(comments)
    while at and document.text.count("\n", comments[at - 1].end, below) < 2:
        at -= 1
        below = comments[at].start
    return comments[at:]


def _above_directives(document: Document, start: int) -> int:
    """A directive about the next line of code reaches across blank lines."""
    above = document.between(max(start - 400, 0), start)[-1:]
    if above and above[0].role == "directive" and _ABOUT_THE_NEXT_LINE.search(above[0].text):
        return above[0].start if _begins_a_line(document, above[0].start) else start
    return start


def _without_header(document: Document, lead: list[Token]) -> list[Token]:
    """A licence, a script's metadata and a directive about the whole file stay above all that is added."""
    is_on_top = bool(lead) and document.line_at(lead[0].start) <= 2
    end, is_header = 0, False
    for at, token in enumerate(lead, 1):
        is_line = not token.text.startswith("/*")
        is_header = (is_header and is_line and token.role == "comment") or bool(
            LICENCE.search(token.text) or token.text.startswith("# ///")
        )
        if is_header or (is_on_top and token.role == "directive" and not _ABOUT_THE_NEXT_LINE.search(token.text)):
            end = at
        is_header &= is_line
    return lead[end:]


def _doc_among(tokens: Sequence[Token], marks: tuple[str, ...]) -> Sequence[Token]:
    """From the first doc comment to the last. A block that only looks like a directive is one; a note is none."""
    places = [
        at
        for at, token in enumerate(tokens)
        if token.text.startswith(marks)
        and (token.role == "comment" or (token.role == "directive" and "\n" in token.text))
    ]
    if not places or (len(places) < 4 and NOTE.match(tokens[places[0]].text.lstrip("/*# "))):
        return ()
    return tokens[places[-1] if tokens[places[-1]].text.startswith("/*") else places[0] : places[-1] + 1]


def _first_statement(tokens: Sequence[Token]) -> Token | None:
    return next((token for token in tokens if token.role not in ("block", "comment", "directive")), None)


def _begins_a_line(document: Document, offset: int) -> bool:
    return not document.text[document.line_start(offset) : offset].strip()


def prose_of(comment: str) -> str:
    """A comment or a docstring without its marks and its indentation."""
    comment = comment.strip()
    if found := _DOCSTRING.fullmatch(comment):
        text = found["text"] if "r" in found["prefix"].lower() else _unescaped(found["text"])
    elif comment.startswith("/*"):
        text = re.sub(r"(?m)^[ \t]*\*(?: |$)", "", re.sub(r"\A/\*[*!]?|\*+/\Z", "", comment))
        text = text if text.startswith("\n") else text.lstrip()
    else:
        text = "\n" + re.sub(r"(?m)^[ \t]*(//[/!]?|#+) ?", "", comment)
    return "\n".join(line.rstrip() for line in inspect.cleandoc(text).split("\n")).strip("\n")


def _unescaped(text: str) -> str:
    return re.sub(r'\\([\\"])', r"\1", text)


def written(document: Document, subject: Subject, prose: str) -> Swap:
    """The prose as the subject's doc comment. Whatever it holds, it stays text."""
    assert subject.at is not None
    present = document.text[subject.doc[0].start : subject.doc[-1].end] if subject.doc else ""
    language, indent = document.language, subject.indent
    prose = _UNSEEN.sub(" ", prose)
    if language is PYTHON:
        lines = _docstring(prose, present)
    else:
        marks = (_MARKS if subject.part else _MODULE_MARKS).get(language.name, ("#",))
        lines = _comment(_escaped(prose, language.name), next(filter(present.startswith, marks), marks[0]))
    text = "\n".join(f"{indent}{line}".rstrip() for line in lines)
    if present:
        return Swap(subject.doc[0].start, subject.doc[-1].end, text.lstrip())
    stands_apart = (subject.part.kind == "type" and language is PYTHON) if subject.part else language.name != "Go"
    has_gap = document.text.startswith("\n", subject.at)
    return Swap(subject.at, subject.at, text + ("\n\n" if stands_apart and not has_gap else "\n"))


def _docstring(prose: str, present: str) -> list[str]:
    found = _DOCSTRING.fullmatch(present)
    quotes = "'''" if found and found["quotes"] == "'''" else '"""'
    lines = prose.replace(quotes, "'''" if quotes == '"""' else '"""').split("\n")
    prefix = "r" if "\\" in prose else ""
    if found and "r" not in found["prefix"].lower() and "\\" in present:
        # Its escapes mean something, so its lines keep their spelling.
        spelt = {_unescaped(line): line for line in map(str.strip, found["text"].split("\n"))}
        prefix = ""
        lines = [
            line.replace(line.strip(), spelt.get(line.strip(), line.strip().replace("\\", "\\\\"))) for line in lines
        ]
    lines[0] = f"{prefix}{quotes}{' ' * lines[0].startswith(quotes[0])}{lines[0]}"
    if len(lines) > 1 or lines[0].endswith((quotes[0], "\\")):
        return [*lines, quotes]
    return [lines[0] + quotes]


def _escaped(prose: str, language: str) -> str:
    if language == "C#" and not prose.startswith("<"):
        return f"<summary>\n{escape(prose)}\n</summary>"
    return re.sub(r"\\(?=u)", "&#92;", prose) if language == "Java" else prose


def _comment(prose: str, mark: str) -> list[str]:
    # A backslash at the end would join the next line to this one.
    prose = re.sub(r"(?m)(\\|\?\?/)[ \t]*$", r"\1.", prose)
    if not mark.startswith("/*"):
        return [f"{mark} {line}" for line in prose.split("\n")]
    # Some languages nest their block comments.
    lines = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)", r"\\", prose).split("\n")
    return [f"{mark} {lines[0]} */"] if len(lines) == 1 else [mark, *(f" * {line}" for line in lines), " */"]
