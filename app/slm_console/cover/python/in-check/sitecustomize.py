"""Python runs this at its start, when `cover` measures a suite. It writes down which lines of the sources ran."""

from __future__ import annotations

import atexit
import json
import os
import sys
import threading
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from typing import Any

from slm_tracing import follow  # type: ignore[import-not-found]

_HERE = os.path.dirname(__file__)
_open, _real = open, os.path.realpath

with _open(os.path.join(_HERE, "sources.json"), encoding="utf-8") as _file:
    _ARCS: dict[str, Any] = {_real(path): (name, set()) for name, path in json.load(_file).items()}
_ADDERS: dict[str, Any] = {}


def _enter(frame: Any, event: str, argument: object) -> Any:
    name = frame.f_code.co_filename
    if name not in _ADDERS:
        found = _ARCS.get(_real(name))
        _ADDERS[name] = found and found[1].add
    return _ADDERS[name] and follow(frame, _ADDERS[name])


def _write_down(getpid: Any = os.getpid, dumps: Any = json.dumps) -> None:
    sys.settrace(None)
    with _open(f"{_HERE}/{getpid()}.arcs", "w", encoding="utf-8") as file:
        file.write(dumps({name: list(arcs) for name, arcs in _ARCS.values() if arcs}))


def _run_the_hidden_one() -> None:
    spec = PathFinder.find_spec("sitecustomize", sys.path[sys.path.index(_HERE) + 1 :])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


_run_the_hidden_one()
atexit.register(_write_down)
threading.settrace(_enter)
sys.settrace(_enter)
