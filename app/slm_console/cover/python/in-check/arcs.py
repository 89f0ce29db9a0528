"""The tracer with which `cover` measures a suite. It notes which lines of the sources ran."""

from __future__ import annotations

from os.path import realpath
from typing import Any

from slm_tracing import follow  # type: ignore[import-not-found]

SOURCES: dict[str, str] = {}
_ARCS: dict[str, set[Any]] = {}
_ADDERS: dict[str, Any] = {}


def enter(frame: Any, event: str, argument: object) -> Any:
    file = frame.f_code.co_filename
    if file not in _ADDERS:
        name = SOURCES.get(realpath(file))
        _ADDERS[file] = name and _ARCS.setdefault(name, set()).add
    return _ADDERS[file] and follow(frame, _ADDERS[file])


def notes() -> dict[str, list[Any]]:
    return {name: list(arcs) for name, arcs in _ARCS.items() if arcs}
