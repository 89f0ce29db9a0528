"""An annotation taken apart into the members of its union, and put together again."""

import ast
from collections.abc import Iterable
from functools import reduce

from local_coding_slm.edits.limits.expression_types import CONTAINERS


def head_of(annotation: ast.expr) -> str:
    """`list` for `typing.List[int]`."""
    name = ast.unparse(annotation.value if isinstance(annotation, ast.Subscript) else annotation).rpartition(".")[2]
    return name.lower() if name.lower() in CONTAINERS else name


def arguments_of(annotation: ast.expr) -> list[ast.expr]:
    inner = annotation.slice if isinstance(annotation, ast.Subscript) else ast.Tuple([])
    return inner.elts if isinstance(inner, ast.Tuple) else [inner]


def members_of(annotation: ast.expr) -> list[ast.expr]:
    if isinstance(annotation, ast.BinOp):
        return members_of(annotation.left) + members_of(annotation.right)
    if head_of(annotation) in ("Union", "Optional"):
        members = [member for each in arguments_of(annotation) for member in members_of(each)]
        return members + [ast.Constant(None)] * (head_of(annotation) == "Optional")
    return [annotation]


def union_of(members: Iterable[ast.expr]) -> ast.expr:
    distinct = {ast.unparse(member): member for member in members}.values()
    return reduce(lambda left, right: ast.BinOp(left, ast.BitOr(), right), distinct)
