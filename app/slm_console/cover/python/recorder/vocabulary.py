"""The constants that a function knows, since those are the values that it tells apart."""

from __future__ import annotations

import ast
import inspect
import itertools
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random
from types import ModuleType
from typing import Any

from .syntax import last_name
from .targets import Target

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    _parser: Any = getattr(re, "_parser", None) or __import__("sre_parse")

_MOST_OF_A_TABLE, _LONGEST_WORD = 60, 40
_HAVE_LITERALS = (str, bytes, int, float, bool, list, tuple, set, frozenset, dict)
_FILLER = "abcdefghij" * 30
_EXAMPLES = {"DIGIT": "1205", "NOT_DIGIT": "a", "SPACE": " ", "NOT_SPACE": "ab", "WORD": "abc", "NOT_WORD": "-"}


@dataclass
class Words:
    texts: list[str] = field(default_factory=list)
    numbers: list[float] = field(default_factory=list)
    patterns: list[Any] = field(default_factory=list)
    classes: list[type] = field(default_factory=list)
    """Those that it tests for, or catches."""
    keys: list[str] = field(default_factory=list)
    symbols: list[str] = field(default_factory=list)
    """The globals that it compares with and that have no literal, such as sentinels, as it spells them."""

    def extend(self, other: Words) -> None:
        for name, values in vars(other).items():
            mine = getattr(self, name)
            mine += [value for value in values if value not in mine]

    def add(self, value: Any, depth: int = 0) -> None:
        if isinstance(value, bytes):
            value = value.decode("latin-1")
        if type(value) is str and len(value) <= _LONGEST_WORD:
            self.texts.append(value)
        elif type(value) is str and " " not in value:
            self.texts += [value[0], value[-1]]
        elif type(value) in (int, float) and abs(value) < 1e40 and math.isfinite(value):
            self.numbers.append(value)
        elif isinstance(value, re.Pattern):
            with suppress(Exception):
                self.patterns.append(_parser.parse(value.pattern, value.flags))
        elif isinstance(value, (list, tuple, set, frozenset, dict)) and depth < 3:
            items = sorted(value, key=repr) if isinstance(value, (set, frozenset)) else value
            for item in itertools.islice(items.items() if isinstance(items, dict) else items, _MOST_OF_A_TABLE):
                self.add(item, depth + 1)


class Vocabulary:
    def __init__(self, module: ModuleType) -> None:
        self._globals = vars(module)
        self._by_target: dict[Target, dict[int, Words]] = {}
        self._learnt: set[tuple[Target, str, int]] = set()
        self._whole: dict[Target, Words] = {}

    def of(self, target: Target) -> Words:
        """With those of the functions that it calls."""
        if target not in self._whole:
            self._whole[target] = words = Words()
            for each in target.reach:
                for found in self.by_line(each).values():
                    words.extend(found)
        return self._whole[target]

    def learn_patterns(self, target: Target, compiled: dict[Target, dict[str, int]]) -> bool:
        """Those that are put together at run time. Gives whether any was new."""
        new = [
            each
            for part in target.reach
            for each in compiled.get(part, {}).items()
            if (target, *each) not in self._learnt
        ]
        for pattern, flags in new:
            self._learnt.add((target, pattern, flags))
            with suppress(Exception):
                self.of(target).add(re.compile(pattern, flags))
        return bool(new)

    def by_line(self, target: Target) -> dict[int, Words]:
        """By the first line of each statement."""
        if target not in self._by_target:
            lines = self._by_target.setdefault(target, {})
            waiting: list[tuple[ast.AST, int]] = [(node, node.lineno) for node in target.node.body]
            waiting += [(node, target.node.lineno) for node in target.node.args.defaults]
            for node, line in waiting:
                is_prose = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
                if not is_prose and not isinstance(node, ast.Raise):
                    line = node.lineno if isinstance(node, (ast.stmt, ast.ExceptHandler)) else line
                    self._note(node, target, lines.setdefault(line, Words()))
                    waiting += [(child, line) for child in ast.iter_child_nodes(node)]
        return self._by_target[target]

    def value_of(self, node: ast.AST, target: Target) -> Any:
        """Of a constant, a global, or an attribute of one or of the class. Else None."""
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Name):
            if node.id in ("self", "cls"):
                return target.owner
            return self._globals.get(node.id, self._globals["__builtins__"].get(node.id))
        if isinstance(node, ast.Attribute) and (owner := self.value_of(node.value, target)) is not None:
            return inspect.getattr_static(owner, node.attr, None)
        return None

    def symbols_in(self, node: ast.AST, target: Target) -> list[str]:
        sides = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
        parts = [part for side in sides for part in getattr(side, "elts", [side])]
        own = {each.arg for each in ast.walk(target.node) if isinstance(each, ast.arg)}
        return [
            spelt
            for part in parts
            if re.fullmatch(r"[A-Za-z][\w.]*", spelt := ast.unparse(part)) and not isinstance(part, ast.Constant)
            if spelt.partition(".")[0] in self._globals.keys() - own
            if type(self.value_of(part, target)) not in _HAVE_LITERALS
        ]

    def constants_on(self, tree: ast.Module, line: int) -> list[Any]:
        return [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and node.lineno == line]

    def classes_in(self, node: ast.AST, target: Target) -> list[type]:
        values = [self.value_of(each, target) for each in ast.walk(node)]
        flat = [each for value in values for each in (value if isinstance(value, tuple) else [value])]
        return [each for each in flat if inspect.isclass(each)]

    def _note(self, node: ast.AST, target: Target, words: Words) -> None:
        words.add(self.value_of(node, target))
        words.symbols += self.symbols_in(node, target)
        if isinstance(node, ast.BinOp) and all(isinstance(each, ast.Constant) for each in (node.left, node.right)):
            with suppress(Exception):
                words.add(eval(ast.unparse(node)))
        elif isinstance(node, ast.Compare) and last_name(getattr(node.left, "func", node)) == "len":
            if type(length := self.value_of(node.comparators[0], target)) is int and 3 < length < len(_FILLER):
                words.texts += [_FILLER[: length + step] for step in (0, 1, -1)]
        elif isinstance(node, ast.ExceptHandler) and node.type:
            words.classes += self.classes_in(node.type, target)
        elif isinstance(node, ast.Subscript) and type(key := self.value_of(node.slice, target)) is str:
            words.keys.append(key)
        elif isinstance(node, ast.Call) and node.args:
            self._note_call(node, target, words)

    def _note_call(self, node: ast.Call, target: Target, words: Words) -> None:
        first, name = self.value_of(node.args[0], target), last_name(node.func)
        if name in ("isinstance", "issubclass"):
            words.classes += self.classes_in(node.args[-1], target)
        elif type(first) is str and getattr(self.value_of(node.func, target), "__module__", "") == "re":
            with suppress(Exception):
                words.add(re.compile(first))
        elif type(first) is str and name in ("get", "pop", "setdefault"):
            words.keys.append(first)


def sample_of(pattern: Any, random: Random) -> str:
    """A text that a parsed regular expression is likely to match."""
    return "".join(_pieces(pattern, random))[:80]


def _pieces(pattern: Any, random: Random) -> Iterator[str]:
    for operation, argument in pattern:
        name = str(operation)
        if name == "LITERAL":
            yield chr(argument)
        elif name in ("ANY", "NOT_LITERAL"):
            yield random.choice("abx")
        elif name == "IN":
            yield _member(argument, random)
        elif name == "BRANCH":
            yield from _pieces(random.choice(argument[1]), random)
        elif name == "SUBPATTERN":
            yield from _pieces(argument[-1], random)
        elif name.endswith("_REPEAT"):
            least, most, inner = argument
            for _ in range(min(most, least + random.choice((0, 1, 1, 2)), 40)):
                yield from _pieces(inner, random)


def _member(choices: Any, random: Random) -> str:
    operation, argument = random.choice(choices)
    if str(choices[0][0]) == "NEGATE":
        return random.choice("ax1-é")
    if str(operation) == "RANGE":
        return chr(random.randint(argument[0], min(argument[1], argument[0] + 5)))
    if str(operation) == "LITERAL":
        return chr(argument)
    return random.choice(_EXAMPLES.get(str(argument).replace("CATEGORY_", ""), "a"))
