"""The tracer with which `fix` watches the tests. It notes the types that functions take and give."""

from __future__ import annotations

import dis
import re
import sys
from collections import OrderedDict, defaultdict, deque
from contextlib import suppress
from itertools import islice
from os.path import realpath
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

_MOST_CALLS, _MOST_ITEMS, _DEEPEST, _LONGEST_RECORD = 2000, 12, 2, 4
_STARRED, _GENERATOR, _ASYNC_GENERATOR = 0x04, 0x20, 0x200
_UNKNOWN = "object"
_CONTAINERS: dict[type, str] = {kind: kind.__name__ for kind in (list, set, frozenset, tuple, dict)}
_CONTAINERS.update({OrderedDict: "dict", defaultdict: "dict", deque: "collections.deque"})

SOURCES: dict[str, str] = {}
_NAMES: dict[str, str | None] = {}
_MODULES: dict[str, dict[str, Any]] = {}
_CALLS: dict[Any, int] = {}
_SEEN: set[tuple[str | None, int, str, str]] = set()


def _described(value: Any, names: dict[str, Any], depth: int = 0) -> str:
    """None of the value's own code is run."""
    kind = type(value)
    if kind in (FunctionType, BuiltinFunctionType, MethodType):
        return "Callable[..., Any]"
    if kind in (re.Pattern, re.Match):
        return f"re.{kind.__name__}[{type(value.pattern if kind is re.Pattern else value.re.pattern).__name__}]"
    if kind not in _CONTAINERS:
        return "None" if value is None else _name_of(kind, names)
    if depth == _DEEPEST:
        return _UNKNOWN
    sides = (value, value.values()) if _CONTAINERS[kind] == "dict" else (value,)
    items = [[_described(each, names, depth + 1) for each in islice(side, _MOST_ITEMS)] for side in sides]
    if kind is tuple and len(value) <= _LONGEST_RECORD:
        return f"tuple[{', '.join(items[0]) or '()'}]"
    inner = ["{" + ", ".join(sorted(set(side))) + "}" for side in items if side] + ["..."] * (kind is tuple)
    return f"{_CONTAINERS[kind]}[{', '.join(inner) or '()'}]"


def _name_of(kind: type, names: dict[str, Any]) -> str:
    """A class that the tests made stands for the nearest one that the project could import."""
    for each in kind.__mro__[:-1]:
        module, name = str(each.__module__), each.__name__
        if names.get(name) is each or (module == "builtins" and vars(sys.modules[module]).get(name) is each):
            return name
        is_of_the_tests = any(part.startswith(("test", "conftest", "mock", "_pytest")) for part in module.split("."))
        for home in () if is_of_the_tests else (module.lstrip("_"), module):
            if getattr(sys.modules.get(home), "__dict__", {}).get(name) is each:
                return f"{home}.{name}"
    return _UNKNOWN


def _note(frame: Any, slot: str, value: Any) -> None:
    code = frame.f_code
    _SEEN.add((_NAMES[code.co_filename], code.co_firstlineno, slot, _described(value, frame.f_globals)))


def _note_containers(variables: Any, names: dict[str, Any], line: int, prefix: str = "") -> None:
    """Line 0 stands for the whole module. A class's own are left out, since an annotation may make a field of one."""
    for name, value in list(variables.items()):
        if type(value) in _CONTAINERS and value:
            _SEEN.add((_NAMES.get(names.get("__file__", "")), line, f"={prefix}{name}", _described(value, names)))


def enter(frame: Any, event: str, argument: object) -> Any:
    code = frame.f_code
    if code.co_filename not in _NAMES:
        _NAMES[code.co_filename] = SOURCES.get(realpath(code.co_filename))
    if not _NAMES[code.co_filename] or _CALLS.get(code, 0) > _MOST_CALLS:
        return None
    _MODULES[code.co_filename] = frame.f_globals
    _CALLS[code] = _CALLS.get(code, 0) + 1
    # A generator comes here again after each yield, and its parameters may hold other things by then.
    if frame.f_trace is None:
        frame.f_trace_lines = False
        return _leaving(_arguments(code, frame.f_locals))
    return frame.f_trace


def _arguments(code: Any, values: dict[str, Any]) -> list[tuple[str, Any]]:
    """A starred parameter has the type of each thing that it gathers."""
    count = code.co_argcount + code.co_kwonlyargcount
    given = [(slot, values.get(slot)) for slot in code.co_varnames[:count]]
    for slot in code.co_varnames[count : count + bool(code.co_flags & _STARRED)]:
        given += [(slot, each) for each in islice(values.get(slot, ()), _MOST_ITEMS)]
    return given


def _leaving(given: list[tuple[str, Any]]) -> Any:
    """The arguments of a call that raises are not noted, since tests give wrong ones on purpose."""

    def trace(frame: Any, event: str, value: object) -> Any:
        code = frame.f_code
        step = dis.opname[code.co_code[frame.f_lasti]]
        if event == "return" and value is not NotImplemented and step.startswith(("RETURN", "YIELD", "RESUME")):
            while given:
                _note(frame, *given.pop())
            if code.co_flags & _GENERATOR and not step.startswith("RETURN"):
                _note(frame, "yield", value)
            elif step.startswith("RETURN") and not code.co_flags & (_GENERATOR | _ASYNC_GENERATOR):
                _note(frame, "return", value)
                _note_containers(frame.f_locals, frame.f_globals, code.co_firstlineno)
                fields = frame.f_locals.get("self")
                with suppress(AttributeError):
                    _note_containers(object.__getattribute__(fields, "__dict__"), frame.f_globals, 0, "self.")
        return trace

    return trace


def notes() -> list[tuple[str | None, int, str, str]]:
    for names in _MODULES.values():
        _note_containers(names, names, 0)
    return [each for each in _SEEN if each[0]]
