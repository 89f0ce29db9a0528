"""Whether a stretch of test code states an expectation that can fail."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from local_coding_slm.languages.document import Document
from local_coding_slm.languages.imports import bindings_of
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.parser import Token, parse, span_of
from local_coding_slm.languages.table import PYTHON, SCRIPTS

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_KEYWORDS = ("assert", "raise", "throw")
# By language: what stands before a bracket, a dot or a mark to state an expectation.
_CALLS = {
    "Python": r"(?i).*assert.*|raises\w*|warns|deprecated_call|fail\w*|expect|verify\w*",
    "JavaScript": r"(?i).*assert.*|expect\w*|should|t|fail|reject|done|verify",
    "Go": r"Errorf?|Fatalf?|Fail\w*|panic|assert|require",
    "Rust": r".*assert.*|panic|unreachable|unwrap\w*|expect\w*|Err",
    "Java": r"(?i).*assert.*|fail\w*|verify\w*|\w*expect\w*|then\w*",
}
_CALLS["TypeScript"] = _CALLS["JavaScript"]
_HANDLES = {"Go": "t", "JavaScript": "done", "TypeScript": "done"}
_MARKS = re.compile(r"should_panic|\bexpected\w*\s*=")
_CANNOT_FAIL = re.compile(
    r"(assert(True|\.ok)?\W*(True|true|1)|expect\(true\)\.toBe(Truthy\(|\(true))\)?;?$|console\.assert", re.M
)
_CATCHES_ASSERTIONS = re.compile(r"except\s*:|except[^:]*\b(Exception|BaseException|AssertionError)\b|catch")
_SOURCE_OF_CHECKS = re.compile(r"(?i)assert|test|chai|helper|support|util|from \.")
_NEGATION = re.compile(r"not( \w+)?|is not|!==?|(assert|to|is|does)\w*(Not|False|Falsy)\w*|\w*_ne|(not|Not)[A-Z]\w*")
# By language: a call of a method that may be inherited.
_OWN_CALL = {"Python": r"\bself\.(?!subTest|skipTest|addCleanup|enterContext)(\w+)\(", "Java": r"(?m)^\s+(\w+)\(.*;$"}


class Assertions:
    def __init__(self, document: Document, subject: Collection[str] = ()) -> None:
        """`subject` are the names of the code under test, whose calls assert nothing."""
        self._document, self._calls = document, _CALLS.get(document.language.name)
        self._functions: dict[str, list[Part]] = {}
        for part in document.definitions:
            self._functions.setdefault(part.short_name, []).extend([part] * (part.kind == "function"))
        # A function from a test library or a fellow test module may assert for its caller.
        self._borrowed = {
            binding.name
            for part in document.imports
            if _SOURCE_OF_CHECKS.search(_module_of(document, part))
            for binding in bindings_of(document, part)
        } - {"test", "it", "describe", "mock", "vi", "jest", "pytest", "unittest", "testing", "Mock", "MagicMock"}
        self._borrowed -= set(subject)
        # So may a method of a base class in another file.
        calls = re.findall(_OWN_CALL.get(document.language.name, "(?!)"), document.text)
        has_base = document.language is PYTHON or " extends " in document.text
        own = {*re.findall(r"\bself\.(\w+) =", document.text), *filter(self._functions.get, calls)}
        self._inherited = set(calls) - own if has_base else set()
        self._idle: list[tuple[int, int]] = []
        idle = sorted([*(found.span() for found in _CANNOT_FAIL.finditer(document.text)), *self._idle_spans()])
        for start, end in idle:
            if not self._idle or end > self._idle[-1][1]:
                self._idle.append((start, end))

    def are_in(self, part: Part, seen: set[Part] | None = None) -> bool:
        """Itself, or through a function of the same file. True where the language's ways are not known."""
        seen = {part} if seen is None else seen
        start, end = part.body or (part.start, part.end)
        if not self._calls or _MARKS.search(self._document.text, part.code_start, start) or self.between(start, end):
            return True
        names = {token.text for token in self._live(start, end)}
        called = {each for name in names for each in self._functions.get(name, ())} - seen
        seen |= called
        return any(self.are_in(each, seen) for each in called)

    def between(self, start: int, end: int) -> list[Token]:
        tokens = self._live(start, end)
        texts = ["", *(token.text for token in tokens), ""]
        return [token for at, token in enumerate(tokens) if self._asserts(*texts[at : at + 3])]

    def senses(self, start: int, end: int) -> list[str]:
        """Whether each asserting statement affirms or denies, which its constants do not show."""
        heads = {token.start for token in self.between(start, end) if self._is_plain(token.text)}
        negations: list[int] = []
        depth, before, text = None, None, self._document.text
        for token in self._live(start, end):
            if before and depth == 0 and token.text != "." and "\n" in text[before.end : token.start]:
                depth = None
            if depth is None and token.start in heads:
                depth = 0
                negations.append(0)
            if depth is not None:
                is_not = token.text == "!" and before is not None and before.text == "("
                negations[-1] += is_not or bool(_NEGATION.fullmatch(token.text))
                depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
                depth = None if depth < 0 or (depth, token.text) == (0, ";") else depth
            before = token
        return ["<denies>" if count % 2 else "<affirms>" for count in negations]

    def _is_plain(self, word: str) -> bool:
        """Not a helper, which may come and go as the code is moved about."""
        is_rust = self._document.language.name == "Rust"
        return bool(re.search("^assert" if is_rust else r"(?i)assert|^(expect|raises|warns)$", word))

    def _asserts(self, before: str, word: str, after: str) -> bool:
        if word in _KEYWORDS or (word in self._borrowed and after in ("(", ".") and before != "."):
            return True
        language = self._document.language.name
        # Whatever is handed the test's own handle can fail the test.
        is_handed_on = before in ("(", ",", ":") and after in (",", ")", "}")
        if (is_handed_on and word == _HANDLES.get(language)) or (language, word) == ("Rust", "?"):
            return True
        if word in self._inherited and after == "(":
            return True
        return after in ("(", ".", "!", "<", "::") and bool(re.fullmatch(self._calls or "assert.*", word))

    def _live(self, start: int, end: int) -> list[Token]:
        def is_idle(token: Token) -> bool:
            at = bisect_right(self._idle, token.start, key=lambda span: span[0])
            return bool(at) and token.start < self._idle[at - 1][1]

        tokens = self._document.between(start, end)
        return [token for token in tokens if token.role in ("name", "code") and not is_idle(token)]

    def _idle_spans(self) -> Iterator[tuple[int, int]]:
        """Assertions whose failure is caught and dropped, or that compare nothing."""
        language = self._document.language
        if language is not PYTHON and language not in SCRIPTS:
            return
        root = parse(language, self._document.text)
        for node in root.find_all(kind="try_statement"):
            handlers = [each for each in node.children() if _CATCHES_ASSERTIONS.match(each.text())]
            if (body := node.field("body")) and any(not self.between(*span_of(each)) for each in handlers):
                yield span_of(body)
        for node in root.find_all(kind="assert_statement" if language is PYTHON else "expression_statement"):
            if _compares_nothing(node.named_children()[0], language is PYTHON):
                yield span_of(node)


def _compares_nothing(stated: "SgNode", is_python: bool) -> bool:
    if not is_python:
        # `expect(x)` with no matcher.
        callee = stated.field("function")
        return callee is not None and callee.text() == "expect"
    sides = [each.text() for each in stated.named_children()]
    is_with_itself = stated.kind() == "comparison_operator" and len(set(sides)) == 1 and "(" not in sides[0]
    return stated.kind() in ("tuple", "string") or is_with_itself


def _module_of(document: Document, part: Part) -> str:
    text = document.text[part.code_start : part.end]
    if document.language is PYTHON:
        return "" if "mock" in text else text.partition(" import ")[0]
    return " ".join(token.text for token in document.between(part.code_start, part.end) if token.role == "string")
