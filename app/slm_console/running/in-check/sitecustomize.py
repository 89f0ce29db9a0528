"""Python runs this at its start, when a command watches the tests. It starts that command's tracer."""

from __future__ import annotations

import atexit
import json
import os
import sys
import threading
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from typing import Any

import slm_tracer  # type: ignore[import-not-found]

_HERE = os.path.dirname(__file__)


def _write_down(getpid: Any = os.getpid, dumps: Any = json.dumps, open_file: Any = open) -> None:
    """The tests may have replaced any of these by now."""
    sys.settrace(None)
    with open_file(f"{_HERE}/{getpid()}.notes", "w", encoding="utf-8") as file:
        file.write(dumps(slm_tracer.notes()))


def _run_the_hidden_one() -> None:
    spec = PathFinder.find_spec("sitecustomize", sys.path[sys.path.index(_HERE) + 1 :])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


with open(os.path.join(_HERE, "sources.json"), encoding="utf-8") as _file:
    slm_tracer.SOURCES.update({os.path.realpath(path): name for name, path in json.load(_file).items()})
_run_the_hidden_one()
atexit.register(_write_down)
threading.settrace(slm_tracer.enter)
sys.settrace(slm_tracer.enter)
