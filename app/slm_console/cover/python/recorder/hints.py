"""Annotations at run time."""

from __future__ import annotations

import builtins
import collections.abc
import inspect
import sys
import types
import typing
from contextlib import suppress
from typing import Any
from unittest.mock import NonCallableMock

UNKNOWN: Any = inspect.Parameter.empty
_UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))
_WIDER: dict[Any, tuple[type, ...]] = {float: (float, int), complex: (complex, float, int), bytes: (bytes, bytearray)}


def resolved(annotation: Any, scope: dict[str, Any]) -> Any:
    for _ in range(3):
        annotation = getattr(annotation, "__forward_arg__", annotation)
        if not isinstance(annotation, str):
            break
        try:
            annotation = eval(annotation, scope)
        except Exception:
            parts = annotation.split(" | ")
            known = tuple(resolved(part, scope) for part in parts) if parts[1:] else (UNKNOWN,)
            return UNKNOWN if UNKNOWN in known else typing.Union[known]
    return annotation


def alternatives(hint: Any, scope: dict[str, Any], depth: int = 0) -> list[Any]:
    """The plain types that it stands for. One of them is UNKNOWN if anything may do."""
    hint = resolved(hint, scope)
    origin, inner = typing.get_origin(hint), None
    if origin in _UNIONS:
        inner = typing.get_args(hint)
    elif origin in (typing.Annotated, typing.Final, typing.ClassVar):
        inner = typing.get_args(hint)[:1]
    elif isinstance(hint, typing.TypeVar):
        inner = hint.__constraints__ or (hint.__bound__ or UNKNOWN,)
    elif hasattr(hint, "__supertype__") or type(hint).__name__ == "TypeAliasType":
        inner = (getattr(hint, "__supertype__", None) or hint.__value__,)
    if inner is not None:
        return [each for part in inner for each in alternatives(part, scope, depth + 1)] if depth < 5 else [UNKNOWN]
    if hint is None:
        return [type(None)]
    is_known = origin is not None or (inspect.isclass(hint) and hint not in (Any, object))
    return [hint if is_known else UNKNOWN]


def conforms(value: Any, hint: Any, scope: dict[str, Any]) -> bool:
    """True where it cannot be told."""
    if hint is UNKNOWN or isinstance(value, NonCallableMock):
        return True
    return any(_is_a(value, each, scope) for each in alternatives(hint, scope))


def _is_a(value: Any, hint: Any, scope: dict[str, Any]) -> bool:
    kind, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if kind is typing.Literal:
        return any(type(value) is type(each) and value == each for each in arguments)
    try:
        if hint is not UNKNOWN and not isinstance(value, _WIDER.get(kind, kind)):
            return False
    except TypeError:
        return True
    if not arguments or type(value) not in (list, set, frozenset, tuple, dict, str):
        return True
    if kind is tuple and arguments[-1] is not Ellipsis:
        return len(value) == len(arguments) and all(conforms(v, h, scope) for v, h in zip(value, arguments))
    if issubclass(kind, collections.abc.Mapping) and len(arguments) == 2:
        return all(conforms(k, arguments[0], scope) and conforms(v, arguments[1], scope) for k, v in value.items())
    return all(conforms(item, arguments[0], scope) for item in list(value)[:10])


def scope_of(value: Any) -> dict[str, Any]:
    """Where its annotations were written, with what was imported there only for type checkers."""
    return _scope_of_module(getattr(value, "__module__", None) or "builtins")


_SCOPES: dict[str, dict[str, Any]] = {}


def _scope_of_module(name: str) -> dict[str, Any]:
    import ast

    if name not in _SCOPES:
        module = sys.modules.get(name, builtins)
        _SCOPES[name] = scope = dict(vars(module))
        with suppress(Exception):
            for node in ast.parse(inspect.getsource(module)).body if _may_guard(scope) else ():
                if isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test):
                    for statement in node.body:
                        with suppress(Exception):
                            exec(ast.unparse(statement), scope)
    return _SCOPES[name]


def _may_guard(scope: dict[str, Any]) -> bool:
    return "TYPE_CHECKING" in scope or any(value is typing for value in scope.values())
