"""Stopping the clock, for a case that runs a line of the subject which reads it."""

from __future__ import annotations

import ast
import datetime
import time
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

from .messages import PATCHER
from .names import Names
from .targets import Targets

_SECONDS = "1700000000"
_READINGS = {
    "now": "lambda tz=None: {}(2024, 3, 15, 12, 30, tzinfo=tz)",
    "utcnow": "lambda: {}(2024, 3, 15, 12, 30)",
    "today": "lambda: {}(2024, 3, 15)",
}


class Patcher:
    """As much of pytest's fixture as a case uses, since pytest is slow to import."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack

    def setattr(self, dotted: str, value: object) -> None:
        self._stack.enter_context(patch(dotted, value))


def stoppers(targets: Targets, names: Names) -> dict[int, str]:
    """For each line that reads the clock, the statement that stops it."""
    known, found = vars(names.module), {}
    calls = [node for each in targets.all for node in ast.walk(each.node) if isinstance(node, ast.Call)]
    for call in calls:
        name, _, member = ast.unparse(call.func).partition(".")
        value, own = known.get(name), f"{names.module.__name__}.{name}"
        if (value is time and member == "time") or (value is time.time and not member):
            found[call.lineno] = f"{PATCHER}.setattr({'time.time' if member else own!r}, lambda: {_SECONDS})"
        elif member in _READINGS and (fake := _fake_class(name, value, targets, names)):
            found[call.lineno] = f"{PATCHER}.setattr({own!r}, {fake})"
    return found


def later(stopper: str) -> str:
    """An hour or a month on."""
    return stopper.replace(_SECONDS, str(int(_SECONDS) + 3600)).replace("(2024, 3, 15", "(2024, 4, 15")


def _fake_class(name: str, kind: Any, targets: Targets, names: Names) -> str:
    """Empty if the subject needs the real class, as `isinstance` does. A fake can only pass calls on."""
    if kind is not datetime.datetime and kind is not datetime.date:
        return ""
    nodes = [node for each in targets.all for statement in each.node.body for node in ast.walk(statement)]
    callees = [node.func for node in nodes if isinstance(node, ast.Call)]
    called = {*callees, *(getattr(each, "value", None) for each in callees)}
    if any(isinstance(node, ast.Name) and node.id == name and node not in called for node in nodes):
        return ""
    spelt, read = names.refer(kind), set(map(ast.unparse, callees))
    members = [f"{member}={form.format(spelt)}" for member, form in _READINGS.items() if f"{name}.{member}" in read]
    return f"{names.usual('Mock')}(wraps={spelt}, {', '.join(members)})"
