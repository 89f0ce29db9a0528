"""Calls written in JavaScript or TypeScript, by a model or in documentation, as steps that can be run and varied."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from local_coding_slm.languages.parser import parse, span_of, walk
from local_coding_slm.languages.table import TYPESCRIPT

if TYPE_CHECKING:
    from ast_grep_py import SgNode

Tree = dict[str, Any]
"""An expression whose constants, lists, objects and calls can be told apart. Its form is the recorder's."""

_MOST_STEPS = 8
_ONLY_TYPES = ("type_annotation", "type_arguments", "type_parameters", "accessibility_modifier", "implements_clause")
_DECLARATIONS = ("function_declaration", "generator_function_declaration", "class_declaration")
_RUN_AS_THEY_ARE = ("for_statement", "for_in_statement", *_DECLARATIONS)
_OUTSIDE = {"process", "global", "globalThis", "window", "eval", "require", "import", "fetch", "console", "expect"}
_SPY = re.compile(r"(jest|vi|(t\.)?mock|sinon)\.(fn|spy|stub)")
_STATED = re.compile(r"//\s*(?:=>|->|→|returns?:?)\s*(.+)", re.I)
_ESCAPES = {"\\'": "'", '"': '\\"', "\\`": "`", "\t": "\\t", "\n": "\\n"}


@dataclass(frozen=True)
class Step:
    tree: Tree
    name: str = ""
    """The variable that it declares."""
    declaration: str = ""
    """As in "const total: number". Empty for an expression or a statement."""
    is_statement: bool = False
    expected: Tree | None = None
    """What its writer took its value to be."""


def constant_of(node: "SgNode") -> str | float | None:
    with suppress(ValueError):
        if node.kind() == "number":
            text = node.text().replace("_", "")
            number = float(int(text, 0) if text[:2].lower() in ("0x", "0b", "0o") else text)
            return (int(number) if number.is_integer() else number) if abs(number) < 2**53 else None
        if node.kind() == "string":
            inside = re.sub(r'\\.|["\t\n]', lambda found: _ESCAPES.get(found[0], found[0]), node.text()[1:-1])
            return str(json.loads(f'"{inside}"'))
    return None


def scenarios_in(text: str, subjects: Collection[str], *, keeps_types: bool) -> list[list[Step]]:
    """One for each call, led by the earlier steps that touch the same variables."""
    earlier: list[tuple[Step, set[str]]] = []
    scenarios = []
    for step, names in _Reader(subjects, keeps_types).steps(parse(TYPESCRIPT, text)):
        if step.name:
            # A name that is declared again begins a new story.
            earlier = [(each, used) for each, used in earlier if step.name not in used]
        declared = {each.name for each, _ in earlier}
        needed, story = names & declared, [step]
        for each, used in reversed(earlier):
            if used & needed:
                story.insert(0, replace(each, expected=None))
                needed |= used & declared
        earlier.append((step, names | {step.name} - {""}))
        if len(story) <= _MOST_STEPS and (needed or names & set(subjects)):
            scenarios.append(story)
    return scenarios


@dataclass(frozen=True)
class _Reader:
    subjects: Collection[str]
    keeps_types: bool

    def steps(self, block: "SgNode") -> Iterator[tuple[Step, set[str]]]:
        for node in block.named_children():
            if bodies := _bodies_around_calls(node):
                yield from (step for body in bodies for step in self.steps(body))
            elif not any(each.kind() == "ERROR" or not each.text() for each in walk(node)):
                with suppress(RecursionError):
                    yield from self._allowed(self._steps_of(node))

    def _allowed(self, steps: Iterator[tuple[Step, "SgNode"]]) -> Iterator[tuple[Step, set[str]]]:
        for step, node in steps:
            words = {(each.kind(), each.text()) for each in walk(node) if not each.children()}
            names = {text for kind, text in words if kind in ("identifier", "shorthand_property_identifier", "import")}
            is_private = any(
                text.startswith(("_", "#")) for kind, text in words if kind.endswith("property_identifier")
            )
            if not (is_private or names & _OUTSIDE or step.name in self.subjects):
                yield step, names

    def _steps_of(self, node: "SgNode") -> Iterator[tuple[Step, "SgNode"]]:
        if node.kind() in ("lexical_declaration", "variable_declaration"):
            for declarator in node.named_children():
                name, value, kind = (declarator.field(each) for each in ("name", "value", "type"))
                if name and value and name.kind() == "identifier":
                    keyword = "const" if node.text().startswith("const") else "let"
                    declaration = f"{keyword} {name.text()}{kind.text() if kind and self.keeps_types else ''}"
                    yield Step(self._fake(value), name.text(), declaration, expected=self._stated(node)), value
                elif value:
                    yield Step(self._tree(_without_await(value))), value
        elif node.kind() in _RUN_AS_THEY_ARE:
            name = node.field("name")
            yield Step(self._tree(node), name.text() if name else "", is_statement=True), node
        elif node.kind() == "expression_statement":
            actual, expected = _checked(_without_await(node.named_children()[0]))
            stated = self._tree(expected) if expected else self._stated(node)
            is_change = actual.kind() in ("assignment_expression", "augmented_assignment_expression")
            # A test may change its own variables, and nothing that other tests share.
            owner = actual.text().partition(".")[0]
            if not is_change or not (owner[:1].isupper() or owner in self.subjects):
                yield Step(self._tree(actual), is_statement=is_change, expected=stated), actual

    def _stated(self, statement: "SgNode") -> Tree | None:
        """The result that a comment beside or below it gives."""
        after = statement.next()
        last = statement.children()[-1]
        comment = last if last.kind() == "comment" else after
        found = _STATED.match(comment.text()) if comment and comment.kind() == "comment" else None
        root = parse(TYPESCRIPT, f"({found[1].rstrip('; ')}\n)") if found else None
        if root is None or any(each.kind() == "ERROR" for each in walk(root)):
            return None
        return self._tree(_parts(_parts(_parts(root)[0])[0])[0])

    def _fake(self, node: "SgNode") -> Tree:
        """A function that a test hands in has its calls noted."""
        if node.kind() in ("arrow_function", "function_expression"):
            return {"t": "spy", "of": self._tree(node), "implied": True}
        tree = self._tree(node)
        if tree["t"] == "object":
            values = [pair.field("value") or pair for pair in _parts(node)]
            tree["entries"] = [
                [key, self._fake(value)] for (key, _), value in zip(tree["entries"], values, strict=True)
            ]
        return tree

    def _tree(self, node: "SgNode") -> Tree:
        kind, parts = node.kind(), _parts(node)
        if (constant := constant_of(node)) is not None or kind in ("true", "false", "null"):
            return {"t": "value", "v": json.loads(kind) if constant is None else constant}
        if kind == "unary_expression" and node.text()[0] == "-" and isinstance(n := constant_of(parts[0]), int | float):
            return {"t": "value", "v": -n} if n else {"t": "code", "parts": ["-0"]}
        if kind == "array":
            return {"t": "array", "items": [self._tree(part) for part in parts]}
        if kind == "object" and all(map(_key_of, parts)):
            return {"t": "object", "entries": [[_key_of(p), self._tree(p.field("value") or p)] for p in parts]}
        if kind in ("call_expression", "new_expression") and (call := self._call(node)):
            return call
        return {"t": "code", "parts": list(self._pieces(node))}

    def _call(self, node: "SgNode") -> Tree | None:
        callee, arguments = node.field("function") or node.field("constructor"), node.field("arguments")
        if not (callee and arguments and arguments.kind() == "arguments"):
            return None
        given, name = [self._tree(part) for part in _parts(arguments)], callee.text()
        if _SPY.fullmatch(name):
            return {"t": "spy", "of": given[0] if given else None}
        if given and (found := re.fullmatch(rf"{_SPY.pattern}\(\)\.mock(?P<how>Return|Resolved)Value", name)):
            arrow = "async () => (" if found["how"] == "Resolved" else "() => ("
            return {"t": "spy", "of": {"t": "code", "parts": [arrow, given[0], ")"]}}
        if not re.fullmatch(r"[\w$.]+", name):
            return None
        types = each.text() if (each := node.field("type_arguments")) and self.keeps_types else ""
        return {"t": "call", "callee": name, "new": node.kind() == "new_expression", "types": types, "args": given}

    def _pieces(self, node: "SgNode") -> Iterator[str | Tree]:
        text, (start, end) = node.text(), span_of(node)
        is_cast = node.kind() in ("as_expression", "satisfies_expression", "non_null_expression")
        at = 0
        for child in _parts(node)[:1] if is_cast else node.named_children():
            begin, finish = (offset - start for offset in span_of(child))
            yield text[at:begin]
            if child.kind() in _ONLY_TYPES:
                yield {"t": "type", "text": child.text() * self.keeps_types}
            elif child.kind() != "comment":
                yield self._tree(child) if child.named_children() or child.kind() == "number" else child.text()
            at = finish
        yield {"t": "type", "text": text[at:] * self.keeps_types} if is_cast else text[at : end - start]


def _parts(node: "SgNode") -> list["SgNode"]:
    return [child for child in node.named_children() if child.kind() != "comment"]


def _key_of(pair: "SgNode") -> str:
    key = pair.field("key") if pair.kind() == "pair" else None
    return "" if key is None else key.text() if key.kind() == "property_identifier" else str(constant_of(key) or "")


def _without_await(node: "SgNode") -> "SgNode":
    return _parts(node)[0] if node.kind() == "await_expression" else node


def _bodies_around_calls(statement: "SgNode") -> list["SgNode"]:
    """Told not to, a model still wraps its calls in tests, in `try`, or in a function that it calls at once."""
    if statement.kind() in ("try_statement", "statement_block"):
        return [statement.field("body") or statement]
    if statement.kind() == "expression_statement" and re.match(
        r"(describe|it|test|beforeEach)\(|\((async )?\(\)", statement.text()
    ):
        return [each for each in walk(statement) if each.kind() == "statement_block"][:1]
    return []


def _checked(expression: "SgNode") -> tuple["SgNode", "SgNode | None"]:
    """The expression inside `expect(…)`, `assert.equal(…)` or `console.log(…)`, and what it is compared with."""
    callee, arguments = expression.field("function"), expression.field("arguments")
    if not (callee and arguments and re.match(r"expect\(|assert\b|console\.", callee.text())):
        return expression, None
    given = _parts(arguments)
    if inner := next((each for each in walk(callee) if each.kind() == "arguments"), None):
        is_equal = re.search(r"\)\.(resolves\.)?to(Be|Equal|StrictEqual)$", callee.text())
        actual, expected = (_parts(inner) or [expression])[0], given[0] if given and is_equal else None
    elif callee.text().startswith("console"):
        actual, expected = (given or [expression])[-1], None
    else:
        is_equal = re.search(r"\.(deep)?(strict)?equal$", callee.text(), re.I)
        actual, expected = (given or [expression])[0], given[1] if is_equal and given[1:] else None
    body = actual.field("body") if actual.kind() == "arrow_function" else None
    if body and body.kind() == "statement_block":
        body = next((_parts(each)[0] for each in _parts(body) if each.kind() == "expression_statement"), None)
    return _without_await(body or actual), expected
