"""The test cases in a file, and the file without some of them. Texts have line feeds alone."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from local_coding_slm.languages.assertions import Assertions
from local_coding_slm.languages.document import Document, document_of
from local_coding_slm.languages.imports import bindings_of
from local_coding_slm.languages.outline import Part, flattened
from local_coding_slm.languages.parser import Token
from local_coding_slm.languages.table import PYTHON, SCRIPTS

_CONSTANT = re.compile(r"\d.*|True|False|None|true|false|null|nil|undefined|[=!<>]==?|not|-")
_MATCHER = re.compile(r"to[A-Z]\w+")
# A string in these calls names code, and so changes when that is renamed or moved.
_NAMES_CODE = re.compile(r"\b(patch|patch\.object|setattr|mock|spyOn|require|import)\(\s*([\w.]+,\s*)?$")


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
            code, expected = (
                document.code(part.code_start, part.end),
                tuple(_expectations(assertions, document, [part])),
            )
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


def without_orphaned_imports(path: str, earlier: str, text: str, spared: Collection[str] = ()) -> str:
    """Less the imports that only code of the earlier text used. Go refuses to build with one, and linters object."""
    before, document = document_of(path, earlier), document_of(path, text)
    if before is None or document is None:
        return text
    orphans, spans = before.used_names - document.used_names - set(spared), []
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
    if (document := document_of(path, text)) is None:
        return None
    return _expectations(Assertions(document), document, [part for part in document.parts if part.kind != "import"])


def stated_in(path: str, text: str) -> list[str]:
    """What the assertions expect: their constants and comparisons, less the arguments of the calls under test."""
    if (document := document_of(path, text)) is None:
        return []
    assertions = Assertions(document)
    starts, stated = {token.start for token in assertions.between(0, len(text))}, assertions.senses(0, len(text))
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
            stated += _constants(text, [token])
        before = [token]
    return stated


def _expectations(assertions: Assertions, document: Document, parts: Iterable[Part]) -> list[str]:
    found: list[str] = []
    for part in parts:
        found += _constants(document.text, document.between(part.code_start, part.end))
        found += assertions.senses(part.code_start, part.end)
    return found


def _constants(text: str, tokens: Iterable[Token]) -> Iterator[str]:
    for token in tokens:
        lead = text[max(0, token.start - 200) : token.start]
        if token.role == "string":
            if not _NAMES_CODE.search(lead) or not re.fullmatch(r"[\w./@-]+", token.text[1:-1]):
                yield token.text.strip("'\"`")
        elif token.role in ("code", "name") and (_CONSTANT.fullmatch(token.text) or _MATCHER.fullmatch(token.text)):
            is_negative = token.text[0].isdigit() and lead.rstrip().endswith("-")
            yield "-" * is_negative + {"===": "==", "!==": "!="}.get(token.text, token.text)


def _only_serves_tests(document: Document, part: Part) -> bool:
    """A helper, a fixture or a fake's method whose name begins as a test's does."""
    marks, language = document.text[part.code_start : part.head], document.language
    if language.name == "Go":
        return not part.name.startswith("Test") or "testing.T" not in part.parameters or "." in part.name
    if language is PYTHON:
        owner = part.scope.rpartition(".")[2]
        is_made = owner and "Test" not in owner and re.search(rf"(?<!class )\b{re.escape(owner)}\(", document.text)
        return bool(is_made or re.search(r"@[\w.]*fixture\b", marks))
    if language.name in ("Java", "Kotlin") and not re.search(language.test_names, marks):
        return part.parameters != "()" or len(re.findall(rf"\b{re.escape(part.short_name)}\(", document.text)) > 1
    return False


def _next_indent(rest: str) -> str:
    return rest[: len(rest) - len(rest.lstrip())].rpartition("\n")[2]
