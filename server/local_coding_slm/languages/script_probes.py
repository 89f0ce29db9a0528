"""JavaScript or TypeScript that reports each statement and branch that runs, and has its planted bugs on a switch.

The text calls `__slm(number)`, which whoever runs it must define. A bug is on while that returns true for its number.
Where something is compared, the call is `__slm(number, operand)`, which must return the operand.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from local_coding_slm.languages.parser import parse, span_of, walk
from local_coding_slm.languages.planting import Bug, bugs_for
from local_coding_slm.languages.script_functions import FUNCTIONS
from local_coding_slm.languages.table import Language

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_LOOPS = ("for_statement", "for_in_statement", "while_statement", "do_statement")
_STATEMENTS = {*_LOOPS, "lexical_declaration", "variable_declaration"}
_STATEMENTS |= {f"{word}_statement" for word in "expression if switch try return throw break continue labeled".split()}
_LISTS = ("program", "statement_block", "switch_case", "switch_default")
_DEFAULTS = {"assignment_pattern": "right", "object_assignment_pattern": "right"}
_DEFAULTS |= {"required_parameter": "value", "optional_parameter": "value"}
_NEVER_RUNS = ("ambient_declaration", "enum_declaration", "literal_type", "type_annotation", "decorator")
_COMPARISONS = ("==", "!=", "===", "!==", "<", "<=", ">", ">=")
_Wrap = tuple[str, str]
ProbeKind = Literal["statement", "branch", "bug", "operand"]


@dataclass(frozen=True)
class Probe:
    kind: ProbeKind
    line: int
    condition: str = ""
    """Under which a branch is taken, as in "when size < 1"."""

    @property
    def is_coverage(self) -> bool:
        return self.kind in ("statement", "branch")


@dataclass(frozen=True)
class Probed:
    text: str
    probes: list[Probe]
    """A probe's number is its place here."""


def probed(language: Language, path: str, text: str) -> Probed:
    return _Prober(text, bugs_for(path, text)).through(parse(language, text))


class _Prober:
    def __init__(self, text: str, bugs: list[Bug]) -> None:
        self._text = text
        self._bugs = {(bug.start, bug.end): bug for bug in bugs}
        self._probes: list[Probe] = []

    def through(self, root: "SgNode") -> Probed:
        pieces: list[str] = []
        at = 0
        waiting: list[tuple[SgNode, bool] | tuple[int, str]] = [(child, False) for child in root.named_children()[::-1]]
        while waiting:
            match waiting.pop():
                case int(offset), str(inserted):
                    pieces += [self._text[at:offset], inserted]
                    at = offset
                case node, bool(in_function) if not isinstance(node, int) and node.kind() not in _NEVER_RUNS:
                    start, end = span_of(node)
                    wraps = [
                        *self._counters(node, in_function),
                        *(self._switches(node, start, end) if in_function else ()),
                    ]
                    waiting += [(end, closing) for _, closing in wraps]
                    inside = in_function or node.kind() in FUNCTIONS
                    for child in reversed(node.children()):
                        waiting += [(child, inside)] if child.is_named() else self._after(child, node)
                    waiting += [(start, opening) for opening, _ in reversed(wraps)]
        return Probed("".join([*pieces, self._text[at:]]), self._probes)

    def _new(self, kind: ProbeKind, node: "SgNode", condition: str = "") -> str:
        self._probes.append(Probe(kind, node.range().start.line + 1, " ".join(condition.split())))
        return f"__slm({len(self._probes) - 1})"

    def _counters(self, node: "SgNode", in_function: bool) -> Iterator[_Wrap]:
        parent = node.parent()
        assert parent is not None
        kind, above = node.kind(), parent.kind()
        if kind in _STATEMENTS and not _must_come_first(node) and (in_function or not _defines_a_function(node)):
            if above in _LISTS:
                yield f"{self._new('statement', node)};", ""
            elif above in ("if_statement", "else_clause") or (above in _LOOPS and _is(parent, "body", node)):
                yield f"{{{self._new('statement', node)};", "\n}"
        elif above in ("if_statement", "ternary_expression") and _is(parent, "condition", node):
            test = _bare(node).text()
            yes, no = self._new("branch", parent, f"when {test}"), self._new("branch", parent, f"unless {test}")
            yield "((", f") ? ({yes}, true) : ({no}, false))"
        elif above == "arrow_function" and kind != "statement_block" and _is(parent, "body", node):
            yield f"({self._new('statement', node)}, ", ")"
        elif above in _DEFAULTS and _is(parent, _DEFAULTS[above], node):
            yield f"({self._new('branch', node, f'without {parent.named_children()[0].text()}')}, ", ")"
        elif _is_logical(parent) and kind != "comment" and not _is_logical(_bare(node)):
            yield f"({self._new('branch', node)}, ", ")"
        elif kind in ("identifier", "member_expression", "subscript_expression") and _operator(parent) in _COMPARISONS:
            yield f"{self._new('operand', node).removesuffix(')')}, ", ")"

    def _after(self, token: "SgNode", node: "SgNode") -> list[tuple[int, str]]:
        if token.kind() != ":" or node.kind() not in ("switch_case", "switch_default"):
            return []
        condition = f"for {value.text()}" if (value := node.field("value")) else ""
        return [(span_of(token)[1], f" {self._new('branch', node, condition)};")]

    def _switches(self, node: "SgNode", start: int, end: int) -> Iterator[_Wrap]:
        parent, operator = node.parent(), node.field("operator")
        if parent is None or any(_is(parent, field, node) for field in ("key", "name")):
            return
        for span in (start, end), span_of(operator) if operator else None:
            if span and (bug := self._bugs.pop(span, None)):
                planted = self._text[start : bug.start] + bug.replacement + self._text[bug.end : end]
                yield f"({self._new('bug', node)} ? ({planted}) : (", "))"


def _is(parent: "SgNode", field: str, node: "SgNode") -> bool:
    return (child := parent.field(field)) is not None and span_of(child) == span_of(node)


def _bare(node: "SgNode") -> "SgNode":
    while node.kind() == "parenthesized_expression":
        node = next(child for child in node.named_children() if child.kind() != "comment")
    return node


def _operator(node: "SgNode") -> str:
    operator = node.field("operator") if node.kind() == "binary_expression" else None
    return operator.text() if operator else ""


def _is_logical(node: "SgNode") -> bool:
    return _operator(node) in ("&&", "||", "??")


def _defines_a_function(statement: "SgNode") -> bool:
    """An import runs such a statement, and that must not count for the function on its lines."""
    return any(node.kind() in FUNCTIONS for node in walk(statement))


def _must_come_first(statement: "SgNode") -> bool:
    """As "use strict" and a call of `super` must."""
    inner = statement.child(0) if statement.kind() == "expression_statement" else None
    callee = inner.field("function") if inner else None
    return bool(inner and (inner.kind() in ("string", "internal_module") or (callee and callee.kind() == "super")))
