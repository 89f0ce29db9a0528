"""The constants of a case, each under the name of the parameter, field or key that it fills."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from .execution import Executor
from .messages import Case
from .syntax import last_name
from .targets import parameters_of

_SCALARS = (str, bytes, int, float)


@dataclass(frozen=True)
class Slot:
    name: str
    holder: str
    """The function, class or fake that takes it."""
    kind: str
    """The name of its type. Empty if only the search's guess speaks for that type."""
    statement: int
    node: ast.expr

    @property
    def text(self) -> str:
        return ast.unparse(self.node)


def slots_in(case: Case, executor: Executor) -> Iterator[Slot]:
    for at, statement in enumerate(case):
        for node in ast.walk(ast.parse(statement)):
            for name, holder, is_typed, value in _places(node, executor):
                with suppress(ValueError, TypeError):
                    kind = type(constant := ast.literal_eval(value))
                    if name.isidentifier() and (kind in _SCALARS or (kind in (list, dict) and constant)):
                        yield Slot(name, holder, kind.__name__ * is_typed, at, value)


def guesses_in(case: Case, executor: Executor) -> dict[str, tuple[str, str]]:
    return {slot.name: (slot.holder, slot.kind) for slot in slots_in(case, executor)}


def _places(node: ast.AST, executor: Executor) -> Iterator[tuple[str, str, bool, ast.expr]]:
    if isinstance(node, ast.Assign) and isinstance(place := node.targets[0], ast.Attribute):
        *owners, name = ast.unparse(place).removesuffix(".return_value").split(".")
        yield name, ".".join(owners), True, node.value
    elif isinstance(node, ast.Dict):
        keys = (getattr(key, "value", None) for key in node.keys)
        yield from ((key, "", False, value) for key, value in zip(keys, node.values) if isinstance(key, str))
    elif isinstance(node, ast.Call):
        parameters = _parameters(callee := last_name(node.func), executor)
        typed = {each.name for each in parameters if each.annotation is not each.empty}
        in_order = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
        for name, value in [*zip(in_order, node.args), *((each.arg or "", each.value) for each in node.keywords)]:
            if name != "return_value":
                yield name, callee, name in typed, value


def _parameters(callee: str, executor: Executor) -> list[inspect.Parameter]:
    if found := executor.targets.by_name.get(callee):
        return found[0].parameters
    kind = executor.names.values.get(callee)
    package = executor.names.module.__name__.partition(".")[0]
    return parameters_of(kind) if isinstance(kind, type) and kind.__module__.partition(".")[0] == package else []
