"""Test code that would pass whatever the project does: it is never called, or it tests a stand-in of its own."""

import re
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from local_coding_slm.languages.assertions import Assertions
from local_coding_slm.languages.document import Document
from local_coding_slm.languages.imports import imported_names
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.parser import parse, span_of
from local_coding_slm.languages.table import PYTHON, SCRIPTS

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_PYTHON_DEFINITIONS = "function_definition class_definition"
_SCRIPT_DEFINITIONS = "function_declaration lexical_declaration class_declaration"
_SWITCHED_OFF = re.compile(r"(xit|xtest|(it|test)(\.\w+)*\.(skip|todo))\b")
_CALLED_BY_THE_RUNNER = re.compile(r"(?i)(setup|teardown|pytest_|load_tests).*")
# These can run or read a project without importing it.
_WAYS_OUT = {"subprocess", "importlib", "runpy", "os", "sys", "pathlib", "pkgutil", "doctest", "urllib", "http", "glob"}
_WAYS_OUT |= {"open", "__import__", "exec", "eval", "require", "import", "fetch", "document", "window", "globalThis"}
_OWN_FIXTURES = {"self", "tmp_path", "tmpdir", "monkeypatch", "capsys", "capfd", "caplog", "mocker", "subtests"}
_TEST_LIBRARY = re.compile(r"""['"](node:test|(node:)?assert(/strict)?|vitest|@jest/globals|chai)['"]""")


def uncalled_checks(document: Document) -> dict[str, tuple[int, int]]:
    """The functions that assert and that nothing calls, as a test that is indented into another. Each with its span."""
    language, assertions, found = document.language, Assertions(document), {}
    uses = Counter(token.text for token in document.tokens)
    for name, node in _named(document):
        if uses[name] > 1 or node.kind().startswith("class"):
            continue
        around = [each.kind() for each in node.ancestors()]
        if language is PYTHON:
            is_collected = around == ["module"] and name.startswith("test")
            is_plain = around == ["module"] or around[:2] == ["block", "function_definition"]
            is_plain = is_plain and not (is_collected or _CALLED_BY_THE_RUNNER.fullmatch(name))
        else:
            is_plain = around[0] != "export_statement"
        if is_plain and assertions.between(*span_of(node)):
            found[name] = span_of(node)
    return found


def switched_off(document: Document) -> dict[str, tuple[int, int]]:
    """A script's tests that are skipped in a way that the outline does not take for a test. Each with its span."""
    statements = [part for part in document.all_parts if part.kind == "statement" and document.language in SCRIPTS]
    found = {}
    for part in statements:
        if _SWITCHED_OFF.match(document.text, part.head):
            titles = [token.text[1:-1] for token in document.between(part.head, part.end) if token.role == "string"]
            found[next(iter(titles), "")] = (part.start, part.end)
    return found


def _named(document: Document) -> Iterator[tuple[str, "SgNode"]]:
    """Definitions at any depth, in Python and in scripts."""
    if document.language is PYTHON or document.language in SCRIPTS:
        kinds = _PYTHON_DEFINITIONS if document.language is PYTHON else _SCRIPT_DEFINITIONS
        root = parse(document.language, document.text)
        for node in [node for kind in kinds.split() for node in root.find_all(kind=kind)]:
            holder = node.named_children()[0] if node.kind() == "lexical_declaration" else node
            name, value = holder.field("name"), holder.field("value")
            if name and (holder is node or (value and value.field("body"))):
                yield name.text(), node


def own_copies(document: Document, subject: Collection[str], *, is_inline: bool) -> list[Part]:
    """What the tests define under a name from the code that they are to test. Inline tests share its file."""
    scopes = {part.scope for part in document.definitions if document.is_test(part)}
    scopes = scopes if document.language is not PYTHON else set()
    places = scopes - {""} if is_inline else {"", *scopes}
    return [
        part
        for part in document.definitions
        if part.kind != "value" and part.own_name in subject and part.scope in places
        if not document.text.startswith(("impl", "extension"), part.head)
        if part.head == part.code_start or "fixture" not in document.source(part)
        if not document.is_test(part) and part.name not in scopes
    ]


class Reach:
    """What each test of a file uses, itself or through the file's other definitions."""

    def __init__(
        self, document: Document, subject: Collection[str], modules: Collection[str], *, is_inline: bool
    ) -> None:
        """`subject` are the names that the code under test defines, and `modules` those of its files."""
        self._document = document
        self._copies = {part.short_name for part in own_copies(document, subject, is_inline=is_inline)}
        self._inner = [(name, span_of(node)[0]) for name, node in _named(document) if name in subject]
        # A test may well compare `calc.add` with an `add` of its own.
        self._real = {*subject, *imported_names(document).intersection(modules)}
        self._defined: dict[str, list[Part]] = {}
        for part in document.definitions:
            if not document.is_test(part):
                self._defined.setdefault(part.short_name, []).append(part)
        self._is_cut_off = _imports_nothing_of_a_project(document, subject)

    def stand_in_of(self, test: Part) -> str | None:
        """Why the test shows nothing of the project, if so."""
        own = self._copies | {name for name, at in self._inner if test.head < at < test.end}
        names = self._names(test, own) if own else set()
        if (copies := names & own) and not names & self._real - own:
            return f"it tests the file's own copy of {min(copies)}"
        if self._is_cut_off and not self._has_foreign_fixture(test):
            return "it uses nothing of the project"
        return None

    def _names(self, test: Part, copies: set[str]) -> set[str]:
        document, names = self._document, set[str]()
        beside = [part for parts in self._defined.values() for part in parts if test.scope and part.scope == test.scope]
        waiting = [test, *beside]
        while waiting:
            part = waiting.pop()
            new = document.names(part.code_start, part.end) - names
            names |= new
            waiting += [each for name in new - copies for each in self._defined.get(name, ())]
        return names

    def _has_foreign_fixture(self, test: Part) -> bool:
        if self._document.language is not PYTHON:
            return False
        parts = [test, *(part for parts in self._defined.values() for part in parts if part.head > part.code_start)]
        taken = {name for part in parts for name in re.findall(r"[(,]\s*(\w+)", part.parameters)}
        marks = set(re.findall(r"\w+", self._document.text[test.code_start : test.head]))
        return bool(taken - _OWN_FIXTURES - marks - self._defined.keys()) or "usefixtures" in self._document.text


def _imports_nothing_of_a_project(document: Document, subject: Collection[str]) -> bool:
    if document.language is PYTHON:
        root = parse(PYTHON, document.text)
        named = [each for node in root.find_all(kind="import_statement") for each in node.named_children()]
        named += [node.named_children()[0] for node in root.find_all(kind="import_from_statement")]
        modules = {re.split(r"[. ]", node.text())[0] for node in named}
        bound = imported_names(document)
        # A project's module may have the name of one in the standard library.
        if not modules <= {*sys.stdlib_module_names, "pytest", "mock"} - _WAYS_OUT or bound & set(subject):
            return False
    elif document.language not in SCRIPTS or not all(
        _TEST_LIBRARY.search(document.source(p)) for p in document.imports
    ):
        return False
    inside = [(part.start, part.end) for part in document.imports]
    words = [token for token in document.tokens if token.text in _WAYS_OUT or token.text in subject]
    defined = {part.short_name for part in document.definitions}
    return all(token.text in defined or any(a <= token.start < b for a, b in inside) for token in words)
