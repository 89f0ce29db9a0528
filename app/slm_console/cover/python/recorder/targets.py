"""The subject's functions and methods: how each is called, and what it does with its arguments."""

from __future__ import annotations

import ast
import inspect
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from types import ModuleType
from typing import Any

from .hints import UNKNOWN, resolved, scope_of
from .syntax import Definition, decorators, definitions, is_private, last_name, lines_of


@dataclass(eq=False)
class Target:
    name: str
    node: Definition
    owner: Any
    """Its class, or None."""
    function: Any
    calls: list[Target] = field(default_factory=list)

    @property
    def is_private(self) -> bool:
        return is_private(self.node.name)

    @cached_property
    def lines(self) -> range:
        return lines_of(self.node)

    @cached_property
    def is_property(self) -> bool:
        return self.owner is not None and not callable(getattr(self.owner, self.node.name, None))

    @property
    def is_constructor(self) -> bool:
        return self.owner is not None and self.node.name in ("__init__", "__new__", "__post_init__")

    @cached_property
    def needs_instance(self) -> bool:
        is_of_class = {"staticmethod", "classmethod"} & set(decorators(self.node))
        return self.owner is not None and not is_of_class and not self.is_constructor

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        if self.is_constructor:
            return parameters_of(self.owner)
        return parameters_of(self.function)[self.owner is not None and "staticmethod" not in decorators(self.node) :]

    @cached_property
    def is_getter(self) -> bool:
        """A public method that only tells something of its object."""
        is_plain = self.needs_instance and not (self.parameters or self.is_property or self.node.name.startswith("_"))
        return is_plain and self.gives_value and isinstance(self.node, ast.FunctionDef) and not _may_change(self)

    @cached_property
    def gives_value(self) -> bool:
        return any(isinstance(node, ast.Return) and node.value for node in ast.walk(self.node))

    @cached_property
    def attributes_used(self) -> list[str]:
        nodes = (node for each in self.reach for node in ast.walk(each.node))
        return list(dict.fromkeys(node.attr for node in nodes if isinstance(node, ast.Attribute)))

    @cached_property
    def reach(self) -> list[Target]:
        """Itself and those that it calls, the nearest first."""
        found = [self]
        for target in found:
            found += [each for each in target.calls if each not in found and len(found) < 25]
        return found


def parameters_of(function: Any, *, follow_wrapped: bool = True) -> list[inspect.Parameter]:
    try:
        parameters = inspect.signature(function, follow_wrapped=follow_wrapped).parameters.values()
    except Exception:
        return []
    scope = scope_of(function)
    return [each.replace(annotation=resolved(each.annotation, scope)) for each in parameters]


def result_hint(function: Any) -> Any:
    with suppress(Exception):
        return resolved(inspect.signature(function).return_annotation, scope_of(function))
    return UNKNOWN


class Targets:
    def __init__(self, module: ModuleType, text: str) -> None:
        self.tree = ast.parse(text)
        self.all = [each for name, node in definitions(self.tree.body) if (each := _target(module, name, node))]
        self.by_line = {line: target for target in self.all for line in target.lines}
        self._users: dict[int, list[int]] | None = None
        self._methods: dict[type, list[Target]] = {}
        self.by_name: dict[str, list[Target]] = {}
        for target in self.all:
            self.by_name.setdefault(target.owner.__name__ if target.is_constructor else target.node.name, []).append(
                target
            )
        for target in self.all:
            named = dict.fromkeys(last_name(node) for node in ast.walk(target.node))
            for others in filter(None, map(self.by_name.get, named)):
                target.calls += [each for each in others if each.owner is target.owner] or others[:3]

    def users_of(self, line: int) -> list[int]:
        """The lines of functions that name what is assigned on that line, outside any function."""
        if self._users is None:
            self._users = {}
            nodes = list(ast.walk(self.tree))
            uses: dict[str, list[int]] = {}
            for node in nodes:
                if isinstance(node, (ast.Name, ast.Attribute)) and node.lineno in self.by_line:
                    uses.setdefault(last_name(node), []).append(node.lineno)
            for node in nodes:
                if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.lineno not in self.by_line:
                    name = last_name(node.targets[0] if isinstance(node, ast.Assign) else node.target)
                    self._users |= dict.fromkeys(range(node.lineno, (node.end_lineno or 0) + 1), uses.get(name, []))
        return self._users.get(line, [])

    def methods_of(self, kind: type) -> list[Target]:
        """The public ones that may change an instance."""
        if kind not in self._methods:
            methods = [each for each in self.all if each.owner in kind.__mro__ and each.needs_instance]
            self._methods[kind] = [each for each in methods if not each.is_private and _may_change(each)]
        return self._methods[kind]


def _may_change(target: Target) -> bool:
    for node in (node for each in target.reach for node in ast.walk(each.node)):
        is_store = isinstance(node, (ast.Attribute, ast.Subscript)) and not isinstance(node.ctx, ast.Load)
        is_command = isinstance(node, ast.Expr) and not isinstance(node.value, ast.Constant)
        if is_store or is_command or (isinstance(node, ast.Attribute) and node.attr.startswith(("pop", "setdefault"))):
            return True
    return False


def _target(module: ModuleType, name: str, node: Definition) -> Target | None:
    parts = name.split(".")
    role = parts.pop() if parts[-1] != node.name else ""
    owner: Any = module
    for part in parts[:-1]:
        owner = getattr(owner, part, None)
    is_mangled = parts[:-1] and node.name.startswith("__") and not node.name.endswith("__")
    function = getattr(owner, "__dict__", {}).get(f"_{parts[-2].lstrip('_')}{node.name}" if is_mangled else node.name)
    if isinstance(function, property):
        function = {"setter": function.fset, "deleter": function.fdel}.get(role, function.fget)
    for holder in ("__func__", "func"):
        function = function if inspect.isfunction(function) else getattr(function, holder, function)
    if function is None or not (owner is module or inspect.isclass(owner)):
        return None
    return Target(name, node, None if owner is module else owner, function)
