"""Which lines of some files run, and in which order."""

from __future__ import annotations

import dis
from collections.abc import Callable
from types import FrameType
from typing import Any

_YIELDS = {dis.opmap[name] for name in ("YIELD_VALUE", "YIELD_FROM") if name in dis.opmap}
_RESUME, _YIELD_FROM = dis.opmap.get("RESUME"), dis.opmap.get("YIELD_FROM")


def follow(frame: FrameType, add: Callable[[tuple[int, int]], None]) -> Any:
    """The trace function for a frame that has just been entered, or has gone on after a yield."""
    code = frame.f_code
    first, at = -code.co_firstlineno, frame.f_lasti
    is_new = at < 0 if _RESUME is None else code.co_code[at] == _RESUME and not code.co_code[at + 1] & 3
    last = first if is_new else frame.f_lineno

    def trace(frame: FrameType, event: str, argument: object) -> Any:
        nonlocal last
        if event == "line":
            add((last, last := frame.f_lineno))
        elif event == "return" and not _is_yielding(frame):
            add((last, first))
        return trace

    return trace


def _is_yielding(frame: FrameType) -> bool:
    if not frame.f_code.co_flags & 0x2A0:
        return False
    code, at = frame.f_code.co_code, frame.f_lasti
    return code[at] in _YIELDS or code[at] == _RESUME or (at + 2 < len(code) and code[at + 2] == _YIELD_FROM)
