"""Small questions about source code."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Union

Definition = Union[ast.FunctionDef, ast.AsyncFunctionDef]
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def definitions(body: Iterable[ast.stmt], owner: str = "") -> Iterator[tuple[str, Definition]]:
    """Functions and methods by their dotted names. One that is nested in a function is a part of that function."""
    for node in body:
        if isinstance(node, DEFINITIONS):
            marks = decorators(node)
            if "overload" not in marks:
                yield owner + node.name + "".join(f".{m}" for m in marks if m in ("setter", "deleter")), node
        elif isinstance(node, ast.ClassDef):
            yield from definitions(node.body, f"{owner}{node.name}.")
        elif isinstance(node, (ast.If, ast.Try)):
            handled = [each for handler in getattr(node, "handlers", ()) for each in handler.body]
            yield from definitions([*node.body, *handled, *node.orelse], owner)


def decorators(node: Definition | ast.ClassDef) -> list[str]:
    return [last_name(each.func if isinstance(each, ast.Call) else each) for each in node.decorator_list]


def last_name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def lines_of(node: Definition) -> range:
    return range(min(each.lineno for each in [node, *node.decorator_list]), (node.end_lineno or node.lineno) + 1)


def is_private(dotted: str) -> bool:
    return any(part.startswith("_") and not part.endswith("__") for part in dotted.split("."))


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).strip("_").lower()


@lru_cache(maxsize=4096)
def names_in(statement: str) -> tuple[frozenset[str], frozenset[str]]:
    """Those that it needs from outside, and those that it binds."""
    tree = ast.parse(statement)
    nodes = list(ast.walk(tree))
    used = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    bound = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    own = {node.arg for node in nodes if isinstance(node, ast.arg)}
    own |= {node.name for node in nodes if isinstance(node, ast.ExceptHandler) and node.name}
    for node in nodes:
        if isinstance(node, ast.comprehension):
            own |= {each.id for each in ast.walk(node.target) if isinstance(each, ast.Name)}
    if tree.body and isinstance(first := tree.body[0], (*DEFINITIONS, ast.ClassDef)):
        return frozenset(used - own - bound - {first.name}), frozenset([first.name])
    if tree.body and not isinstance(tree.body[0], ast.Assign):
        used -= bound
    return frozenset(used - own), frozenset(bound - own)


def free_names(statements: Iterable[str]) -> set[str]:
    free: set[str] = set()
    bound: set[str] = set()
    for statement in statements:
        uses, binds = names_in(statement)
        free |= uses - bound
        bound |= binds
    return free


def bound_names(statements: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for statement in statements for name in sorted(names_in(statement)[1])))


def expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def is_expression(statement: str) -> bool:
    return isinstance(ast.parse(statement).body[0], ast.Expr)
