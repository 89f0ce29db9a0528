"""The project's other functions, which may make an argument that nothing else can, or hand one to the subject."""

from __future__ import annotations

import inspect
import sys
from typing import Any

from .names import Names
from .targets import parameters_of

_MOST_ENTRANCES = 40


def entrances(names: Names) -> list[tuple[str, Any]]:
    """The functions that the packages around the subject give out, each as a test would call it."""
    parts = names.module.__name__.split(".")
    packages = [sys.modules.get(".".join(parts[:count])) for count in range(1, len(parts))]
    functions = dict.fromkeys(
        function
        for package in filter(None, packages)
        for _, function in _public_functions(vars(package))
        if function.__module__.partition(".")[0] == parts[0] and function.__module__ != names.module.__name__
        if _required(function)
    )
    return [(spelt, each) for each in list(functions)[:_MOST_ENTRANCES] if (spelt := names.refer(each))]


def makers(owner: Any, names: Names) -> list[tuple[str, inspect.Parameter]]:
    """The methods of an object, or else the subject's functions, that take one value; each with its parameter."""
    if owner is None:
        found = [pair for pair in _public_functions(vars(names.module)) if pair[1].__module__ == names.module.__name__]
    else:
        members = {name: each for kind in reversed(type(owner).__mro__) for name, each in vars(kind).items()}
        found = [(name, getattr(owner, name)) for name, _ in _public_functions(members)]
    return [(name, required[0]) for name, function in found if len(required := _required(function)) == 1]


def _public_functions(members: dict[str, Any]) -> list[tuple[str, Any]]:
    """As a list, since reading a function's annotations may import more into its package."""
    return [(name, each) for name, each in members.items() if inspect.isfunction(each) and not name.startswith("_")]


def _required(function: Any) -> list[inspect.Parameter]:
    return [each for each in parameters_of(function) if each.default is each.empty and each.kind < each.VAR_POSITIONAL]
