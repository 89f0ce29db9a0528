"""The test cases in a file, and the file without some of them. Texts have line feeds alone."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from local_coding_slm.languages.assertions import Assertions
from local_coding_slm.languages.document import Document, document_of
from local_coding_slm.languages.imports import bindings_of
from local_coding_slm.languages.outline import Part, flattened
from local_coding_slm.languages.parser import Token
from local_coding_slm.languages.table import SCRIPTS

_CONSTANT = re.compile(r"\d.*|True|False|None|true|false|null|nil|undefined|[=!<>]==?|not|-")
_MATCHER = re.compile(r"to[A-Z]\w+")


@dataclass(frozen=True)
class Case:
    titles: tuple[str, ...]
    """Those of its classes or suites, then its own."""
    lines: range
    asserts: bool
    """Whether it states any expectation, itself or through a function of the same file."""
    code: tuple[str, ...] = field(default=(), compare=False)
    expectations: tuple[str, ...] = field(default=(), compare=False)
    body: tuple[int, int] | None = field(default=None, compare=False)

    @property
    def name(self) -> str:
        return " > ".join(self.titles)


def cases_in(path: str, text: str) -> list[Case]:
    document = document_of(path, text)
    return list(cases_of(document).values()) if document else []


def cases_of(document: Document) -> dict[Part, Case]:
    cases, assertions = {}, Assertions(document)
    for part in document.definitions:
        if document.is_test(part) and not _only_serves_tests(document, part):
            first, last = document.lines_of(part)
            titles = tuple(re.sub(r"^(describe|it) ", "", title) for title in part.name.split("."))
            code, expected = document.code(part.code_start, part.end), tuple(_expectations(document, [part]))
            cases[part] = Case(titles, range(first, last + 1), assertions.are_in(part), code, expected, part.body)
    return cases


def has_assertions(path: str, text: str) -> bool:
    """Outside functions that nothing calls."""
    if (document := document_of(path, text)) is None:
        return True
    statements = [part for part in document.parts if part.kind in ("statement", "value")]
    # In these languages, a program starts in a function.
    starts = [part for part in document.definitions if part.short_name.lower() == "main"]
    return any(map(Assertions(document).are_in, [*statements, *starts]))


def without_cases(path: str, text: str, unwanted: Collection[Case]) -> str:
    """A class or suite that would be left empty goes too."""
    document = document_of(path, text)
    if document is None:
        return text
    gone = {part for part, case in cases_of(document).items() if case in unwanted}
    for part in reversed(document.definitions):
        if part.kind == "type" and gone.intersection(part.members):
            left = [member for member in part.members if member not in gone and member.kind != "docstring"]
            if not left or (document.language in SCRIPTS and not set(filter(document.is_test, flattened(left))) - gone):
                gone.add(part)
    return without_spans(document, [(part.start, part.end) for part in gone])


def without_spans(document: Document, spans: Iterable[tuple[int, int]]) -> str:
    text, at = document.text, 0
    pieces: list[str] = []
    for start, end in sorted(spans):
        if start >= at:
            before = text[at:start]
            # The blank lines above it go with it or, at the top of a block, those below.
            is_first = not "".join([*pieces, before]).strip() or before.rstrip().endswith((":", "{", "("))
            pieces.append(before if is_first else before.rstrip())
            at = end
            if is_first and document.indent_at(start) == _next_indent(text[at:]):
                at = len(text) - len(text[at:].lstrip())
    return "".join([*pieces, text[at:]])


def without_orphaned_imports(path: str, earlier: str, text: str) -> str:
    """Less the imports that only code of the earlier text used. Go refuses to build with one, and linters object."""
    before, document = document_of(path, earlier), document_of(path, text)
    if before is None or document is None:
        return text
    orphans, spans = before.used_names - document.used_names, []
    for part in document.imports:
        bindings = bindings_of(document, part)
        gone = [binding for binding in bindings if binding.name in orphans]
        if gone and len(gone) == len(bindings):
            spans.append((part.code_start, part.end))
            continue
        for binding in gone:
            is_last = all(other in gone for other in bindings if other.start > binding.start)
            before_it = re.search(r",?\s*$" if is_last else "$", text[part.code_start : binding.start])
            after_it = re.match("" if is_last else r",?\s*", text[binding.end : part.end])
            assert before_it and after_it
            spans.append((binding.start - len(before_it[0]), binding.end + len(after_it[0])))
    whole = {part.code_start for part in document.imports}
    for start, end in sorted(spans, reverse=True):
        end += start in whole and text[end : end + 1] == "\n"
        text = text[:start] + text[end:]
    return text.lstrip("\n") if spans else text


def expectations(path: str, text: str) -> list[str] | None:
    """The constants and comparisons outside the imports. None where the language is not known."""
    document = document_of(path, text)
    return _expectations(document, [part for part in document.parts if part.kind != "import"]) if document else None


def stated_in(path: str, text: str) -> list[str]:
    """What the assertions expect: their constants and comparisons, less the arguments of the calls under test."""
    if (document := document_of(path, text)) is None:
        return []
    assertions, stated = Assertions(document).between(0, len(text)), []
    starts = {token.start for token in assertions}
    is_stating, before = False, document.tokens[:1]
    calls: list[bool] = []
    for token in document.tokens:
        if not calls and "\n" in text[before[0].end : token.start]:
            # A value that is set aside for an assertion is expected too.
            is_stating = bool(re.match(r"(const |let |var )?(expected|want)", text[token.start : token.start + 20]))
        is_stating |= token.start in starts
        if token.text in ("(", "[", "{") and (calls or is_stating):
            callee = before[0]
            is_matcher = callee.start in starts or bool(re.search(r"^to[A-Z]|(?i:equal)|^approx$", callee.text))
            calls.append(token.text == "(" and callee.role == "name" and not is_matcher)
        elif token.text in (")", "]", "}") and calls:
            calls.pop()
        elif is_stating and not any(calls):
            stated += _constants([token])
        before = [token]
    return stated


def _expectations(document: Document, parts: Iterable[Part]) -> list[str]:
    return _constants(token for part in parts for token in document.between(part.code_start, part.end))


def _constants(tokens: Iterable[Token]) -> list[str]:
    return [
        token.text.strip("'\"`")
        for token in tokens
        if token.role == "string"
        or (token.role in ("code", "name") and (_CONSTANT.fullmatch(token.text) or _MATCHER.fullmatch(token.text)))
    ]


def _only_serves_tests(document: Document, part: Part) -> bool:
    """A helper or a fixture whose name begins as a test's does."""
    marks = document.text[part.code_start : part.head]
    if document.language.name == "Go":
        return not part.name.startswith("Test") or "testing.T" not in part.parameters or "." in part.name
    return "fixture" in marks and "usefixtures" not in marks


def _next_indent(rest: str) -> str:
    return rest[: len(rest) - len(rest.lstrip())].rpartition("\n")[2]
