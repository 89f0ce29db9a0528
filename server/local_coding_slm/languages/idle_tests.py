"""Test code that would pass whatever the project does: it is never called, or it tests a stand-in of its own."""

import re
import sys
from collections import Counter
from collections.abc import Collection

from local_coding_slm.languages.assertions import Assertions
from local_coding_slm.languages.document import Document
from local_coding_slm.languages.imports import bindings_of
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.parser import parse, span_of
from local_coding_slm.languages.table import PYTHON, SCRIPTS

_CALLED_BY_THE_RUNNER = re.compile(r"(?i)(setup|teardown|pytest_|load_tests).*")
# These can run or read a project without importing it.
_WAYS_OUT = {"subprocess", "importlib", "runpy", "os", "sys", "pathlib", "pkgutil", "doctest", "urllib", "http", "glob"}
_WAYS_OUT |= {"open", "__import__", "exec", "eval", "require", "import", "fetch", "document", "window", "globalThis"}
_OWN_FIXTURES = {"self", "tmp_path", "tmpdir", "monkeypatch", "capsys", "capfd", "caplog", "mocker", "subtests"}
_TEST_LIBRARY = re.compile(r"""['"](node:test|(node:)?assert(/strict)?|vitest|@jest/globals|chai)['"]""")


def uncalled_checks(document: Document) -> dict[str, tuple[int, int]]:
    """The functions that assert and that nothing calls, as a test that is indented into another. Each with its span."""
    language = document.language
    if language is not PYTHON and language not in SCRIPTS:
        return {}
    assertions, found = Assertions(document), {}
    uses = Counter(token.text for token in document.tokens)
    root = parse(language, document.text)
    kinds = ["function_definition"] if language is PYTHON else ["function_declaration", "lexical_declaration"]
    for node in [node for kind in kinds for node in root.find_all(kind=kind)]:
        holder = node.named_children()[0] if node.kind() == "lexical_declaration" else node
        name, value, around = holder.field("name"), holder.field("value"), [each.kind() for each in node.ancestors()]
        if name is None or uses[name.text()] > 1 or (holder is not node and not (value and value.field("body"))):
            continue
        if language is PYTHON:
            is_collected = around == ["module"] and name.text().startswith("test")
            is_plain = around == ["module"] or around[:2] == ["block", "function_definition"]
            is_plain = is_plain and not (is_collected or _CALLED_BY_THE_RUNNER.fullmatch(name.text()))
        else:
            is_plain = around[0] != "export_statement"
        if is_plain and assertions.between(*span_of(node)):
            found[name.text()] = span_of(node)
    return found


def own_copies(document: Document, subject: Collection[str]) -> list[Part]:
    """What the test file defines under a name from the code that it is to test."""
    scopes = {part.scope for part in document.definitions if document.is_test(part)}
    scopes = scopes if document.language is not PYTHON else set()
    return [
        part
        for part in document.definitions
        if part.kind != "value" and part.short_name in subject and part.scope in ("", *scopes)
        if part.head == part.code_start or "fixture" not in document.source(part)
        if not document.is_test(part) and part.name not in scopes
    ]


class Reach:
    """What each test of a file uses, itself or through the file's other definitions."""

    def __init__(self, document: Document, subject: Collection[str]) -> None:
        self._document = document
        self._copies = {part.short_name for part in own_copies(document, subject)}
        self._real = set(subject) - self._copies
        self._defined: dict[str, list[Part]] = {}
        for part in document.definitions:
            if not document.is_test(part):
                self._defined.setdefault(part.short_name, []).append(part)
        self._is_cut_off = _imports_nothing_of_a_project(document, subject)

    def stand_in_of(self, test: Part) -> str | None:
        """Why the test shows nothing of the project, if so."""
        names = self._names(test)
        if (copies := names & self._copies) and not names & self._real:
            return f"it tests the file's own copy of {min(copies)}"
        if self._is_cut_off and not self._has_foreign_fixture(test):
            return "it uses nothing of the project"
        return None

    def _names(self, test: Part) -> set[str]:
        document, names = self._document, set[str]()
        beside = [part for parts in self._defined.values() for part in parts if test.scope and part.scope == test.scope]
        waiting = [test, *beside] if self._copies else []
        while waiting:
            part = waiting.pop()
            new = document.names(part.code_start, part.end) - names
            names |= new
            waiting += [each for name in new - self._copies for each in self._defined.get(name, ())]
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
        bound = {binding.name for part in document.imports for binding in bindings_of(document, part)}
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
