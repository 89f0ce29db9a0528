"""What a function does with a parameter, which tells its type and shape where no annotation does."""

from __future__ import annotations

import ast
import collections.abc
import datetime
import decimal
import inspect
import io
import pathlib
import re
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from .syntax import last_name
from .targets import Target, Targets
from .vocabulary import Vocabulary, Words

_BY_ATTRIBUTES = (str, list, dict, set, datetime.datetime, datetime.timedelta, pathlib.Path, io.StringIO, bytes)
_RARER = (re.Match, re.Pattern, float, decimal.Decimal)
_KEEPS_ITEMS = "iter list tuple set sorted reversed deque".split()
_BY_CALLEE: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys("range chr hex bin divmod".split(), (int,)),
    **dict.fromkeys("abs round floor ceil sqrt log".split(), (int, float)),
    **dict.fromkeys("int float".split(), (int, float, str)),
    **dict.fromkeys([*_KEEPS_ITEMS, *"sum enumerate zip islice chain tee extend join".split()], (list,)),
    **dict.fromkeys("match search sub findall finditer split fullmatch startswith normalize ord".split(), (str,)),
    **dict.fromkeys(("map", "filter", "callable"), (list, collections.abc.Callable)),
    "len": (list, str),
    "dict": (dict,),
    "open": (pathlib.Path,),
    "wraps": (collections.abc.Callable,),
}
_ARITHMETIC = (ast.Lt, ast.Gt, ast.LtE, ast.GtE, ast.Sub, ast.Div, ast.FloorDiv, ast.Mult)
_DEEPEST = 8


@dataclass
class Usage:
    kinds: list[Any] = field(default_factory=list)
    """The likelier ones more than once."""
    tested_for: list[Any] = field(default_factory=list)
    compared: Words = field(default_factory=Words)
    attributes: dict[str, Usage] = field(default_factory=dict)
    keys: dict[str, Usage] = field(default_factory=dict)
    item: Usage | None = None
    parts: list[Usage] = field(default_factory=list)
    """Of a value that is unpacked."""
    result: Usage | None = None
    """Of calling it."""
    is_awaited: bool = False
    is_a_condition: bool = False
    may_be_none: bool = False


class Usages:
    def __init__(self, targets: Targets, vocabulary: Vocabulary) -> None:
        self._targets, self._vocabulary = targets, vocabulary
        self._known: dict[tuple[Target, str], Usage] = {}
        self._classes = list(dict.fromkeys(target.owner for target in targets.all if target.owner))
        self._attributes_of = cache(self._attributes_of_class)

    def of(self, target: Target, name: str) -> Usage:
        if (target, name) not in self._known:
            self._known[target, name] = usage = Usage()
            self._follow_name(name, target, usage, 0)
            for field_name in _fields_set_from(target, name):
                for other in self._targets.all:
                    if other.owner is target.owner:
                        self._follow_name(f"self.{field_name}", other, usage, 0)
        return self._known[target, name]

    def kinds_for(self, usage: Usage) -> list[Any]:
        """Empty if nothing is known, or if no known class has its attributes."""
        if not usage.attributes:
            return usage.kinds
        for kinds in (_BY_ATTRIBUTES, self._classes, _RARER):
            if found := [kind for kind in kinds if usage.attributes.keys() <= self._attributes_of(kind)]:
                return found[:2] * 3 + usage.tested_for
        return usage.kinds if usage.tested_for else []

    def _attributes_of_class(self, kind: type) -> set[str]:
        nodes = [node for each in self._targets.all if each.owner in kind.__mro__ for node in ast.walk(each.node)]
        stored = {node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)}
        return {*dir(kind), *stored, *getattr(kind, "__annotations__", ())}

    def _follow_name(self, spelt: str, target: Target, usage: Usage, depth: int) -> None:
        for node in _tree_of(target)[1].get(spelt, ()):
            self._follow(node, target, usage, depth + 1)

    def _follow(self, node: ast.AST, target: Target, usage: Usage, depth: int) -> None:
        """`usage` learns what becomes of this expression's value."""
        parent = _tree_of(target)[0].get(node)
        if depth > _DEEPEST:
            return
        if isinstance(parent, (ast.Await, ast.BoolOp)):
            usage.is_awaited |= isinstance(parent, ast.Await)
            self._follow(parent, target, usage, depth)
        elif isinstance(parent, (ast.Assign, ast.NamedExpr, ast.AnnAssign)) and parent.value is node:
            place = parent.targets[0] if isinstance(parent, ast.Assign) else parent.target
            if isinstance(place, ast.Name) and place.id != last_name(node):
                self._follow_name(place.id, target, usage, depth + 1)
        elif isinstance(parent, ast.Attribute) and not parent.attr.startswith("__"):
            self._follow(parent, target, usage.attributes.setdefault(parent.attr, Usage()), depth + 1)
            self._follow_lookup(parent, target, usage, depth)
        elif isinstance(parent, ast.Call):
            self._follow_call(parent, node, target, usage, depth)
        elif isinstance(parent, (ast.For, ast.AsyncFor, ast.comprehension)) and parent.iter is node:
            usage.kinds += [list, list, str] if isinstance(parent.target, ast.Name) else [list]
            usage.item = usage.item or Usage()
            self._follow_place(parent.target, target, usage.item, depth)
        elif isinstance(parent, ast.Subscript) and parent.value is node:
            self._follow_subscript(parent, target, usage, depth)
        elif parent is not None:
            self._note(parent, node, target, usage)

    def _follow_place(self, place: ast.expr, target: Target, usage: Usage, depth: int) -> None:
        if isinstance(place, ast.Tuple):
            usage.parts = usage.parts or [Usage() for _ in place.elts]
            for each, part in zip(place.elts, usage.parts):
                self._follow_place(each, target, part, depth)
        else:
            self._follow_name(last_name(place), target, usage, depth)

    def _follow_lookup(self, method: ast.Attribute, target: Target, usage: Usage, depth: int) -> None:
        call = _tree_of(target)[0].get(method)
        if method.attr == "get" and isinstance(call, ast.Call) and call.args and isinstance(call.args[0], ast.Constant):
            self._follow(call, target, usage.keys.setdefault(str(call.args[0].value), Usage()), depth + 1)

    def _follow_subscript(self, parent: ast.Subscript, target: Target, usage: Usage, depth: int) -> None:
        key = self._vocabulary.value_of(parent.slice, target)
        if type(key) is str:
            usage.kinds += [dict] * 3
            self._follow(parent, target, usage.keys.setdefault(key, Usage()), depth + 1)
        else:
            is_position = isinstance(parent.slice, (ast.Slice, ast.Constant, ast.UnaryOp))
            usage.kinds += [str, list] if is_position else [list, dict]

    def _follow_call(self, call: ast.Call, node: ast.AST, target: Target, usage: Usage, depth: int) -> None:
        name = last_name(call.func)
        if call.func is node:
            usage.kinds += [collections.abc.Callable] * 4
            usage.result = usage.result or Usage()
            self._follow(call, target, usage.result, depth + 1)
        elif name in ("isinstance", "issubclass"):
            is_tested = call.args[0] is node and name == "isinstance"
            usage.tested_for += self._vocabulary.classes_in(call.args[-1], target) * is_tested
            usage.kinds += usage.tested_for if is_tested else [type] * 3
        elif node in call.args and (callees := self._targets.by_name.get(name)):
            for parameter in callees[0].parameters[call.args.index(node) :][:1]:
                if parameter.annotation is not inspect.Parameter.empty:
                    usage.kinds.append(parameter.annotation)
                elif callees[0] is not target:
                    self._follow_name(parameter.name, callees[0], usage, depth + 3)
        else:
            usage.kinds += _BY_CALLEE.get(name, ())
            usage.tested_for += [collections.abc.Callable] * (name == "callable")
            if name in _KEEPS_ITEMS:
                self._follow(call, target, usage, depth + 1)

    def _note(self, parent: ast.AST, node: ast.AST, target: Target, usage: Usage) -> None:
        if isinstance(parent, (ast.Starred, ast.YieldFrom, ast.Slice)):
            usage.kinds += [int] if isinstance(parent, ast.Slice) else [list, list, tuple]
        elif isinstance(parent, (ast.If, ast.IfExp, ast.While, ast.UnaryOp)):
            usage.is_a_condition = True
        elif isinstance(parent, (ast.Compare, ast.BinOp, ast.AugAssign)):
            others = [each for each in ast.iter_child_nodes(parent) if isinstance(each, ast.expr) and each is not node]
            usage.may_be_none |= any(isinstance(each, ast.Constant) and each.value is None for each in others)
            parts = [part for each in others for part in getattr(each, "elts", [each])]
            values = [self._vocabulary.value_of(each, target) for each in parts]
            usage.compared.add(values)
            usage.compared.symbols += self._vocabulary.symbols_in(parent, target)
            sign = parent.ops[0] if isinstance(parent, ast.Compare) else parent.op
            kinds = [type(each) for each in values if type(each) in (int, float, str, bytes)]
            usage.kinds += kinds[:2] or [int] * isinstance(sign, _ARITHMETIC)


@cache
def _tree_of(target: Target) -> tuple[dict[ast.AST, ast.AST], dict[str, list[ast.AST]]]:
    """Each node's parent, and where each variable or field is used."""
    parents = {child: node for node in ast.walk(target.node) for child in ast.iter_child_nodes(node)}
    uses: dict[str, list[ast.AST]] = {}
    for node in parents:
        if isinstance(node, (ast.Name, ast.Attribute)):
            spelt = f"{last_name(node.value)}.{node.attr}" if isinstance(node, ast.Attribute) else node.id
            uses.setdefault(spelt, []).append(node)
    return parents, uses


def _fields_set_from(target: Target, name: str) -> list[str]:
    if target.node.name == "__post_init__":
        return [name]
    return [
        place.attr
        for node in ast.walk(target.node)
        if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value
        if name in map(last_name, getattr(node.value, "values", [node.value]))
        for place in (node.targets if isinstance(node, ast.Assign) else [node.target])
        if isinstance(place, ast.Attribute)
    ]
