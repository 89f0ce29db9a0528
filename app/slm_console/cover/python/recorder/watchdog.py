"""The search runs in a child. If a case kills or freezes it, another child begins again without that case."""

from __future__ import annotations

import ast
import mmap
import os
import select
import signal
import sys
import traceback
from collections.abc import Callable

from .messages import Case
from .restraint import HANGS

_SIZE, _SILENT_SECONDS, _MOST_CHILDREN = 1 << 16, 8, 12


class Pulse:
    """Which case the child is at."""

    def __init__(self) -> None:
        self.context = ""
        """The function that is searched, or the bug that is planted."""
        self._page = mmap.mmap(-1, _SIZE)
        self._fatal: dict[tuple[str, Case], str] = {}
        self.given_up: dict[str, str] = {}
        """Each restart costs all the work so far, so a context gets two."""
        self._count = 0

    def beat(self, case: Case) -> str:
        """What this case did to an earlier child, if anything."""
        if fault := self._fatal.get((self.context, case)) or self.given_up.get(self.context):
            return fault
        self._count += 1
        data = ascii((self._count, self.context, case)).encode()[: _SIZE - 1] + b"\0"
        self._page[: len(data)] = data
        return ""

    def last(self) -> bytes:
        return self._page[: self._page.find(b"\0")]

    def blame(self, fault: str) -> None:
        _, context, case = ast.literal_eval(self.last().decode() or "0, '', ()")
        if context and any(context == earlier for earlier, _ in self._fatal):
            self.given_up[context] = fault
        self._fatal[context, case] = fault


def supervised(work: Callable[[], None], pulse: Pulse) -> str:
    """Gives what kept all the children from finishing, or nothing."""
    fault = ""
    for _ in range(_MOST_CHILDREN):
        ended, lifeline = os.pipe()
        if not (child := os.fork()):
            _as_child(work, lifeline)
        os.close(lifeline)
        seen = None
        while seen != (seen := pulse.last()) and not select.select([ended], [], [], _SILENT_SECONDS)[0]:
            pass
        is_frozen = not select.select([ended], [], [], 0)[0]
        word = b"" if is_frozen else os.read(ended, 1)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        os.close(ended)
        if word:
            return "" if word == b"+" else "failed"
        pulse.blame(fault := HANGS if is_frozen else "ends the process")
    return fault


def _as_child(work: Callable[[], None], lifeline: int) -> None:
    try:
        work()
        os.write(lifeline, b"+")
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
        os.write(lifeline, b"-")
    os._exit(0)
