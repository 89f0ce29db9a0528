"""Running records again on another day, in another folder and in another order. `cover` sets the zone and hash seed."""

from __future__ import annotations

import datetime
import os
import sys
import tempfile
import time
from random import Random
from typing import Any

from .execution import Executor
from .messages import Record
from .observing import Observer

_DAY = 86_400


def move_clock(number: int) -> None:
    """Before the subject is imported. Each number gives another year, weekday and hour."""
    shift = (-1) ** number * (number * 1543 * _DAY + number * 19_000.5)
    real = {name: getattr(time, name) for name in ("time", "time_ns", "localtime", "gmtime", "strftime", "ctime")}

    def now() -> float:
        return float(real["time"]() + shift)

    vars(time).update(
        time=now,
        time_ns=lambda: real["time_ns"]() + int(shift * 1e9),
        strftime=lambda form, *when: real["strftime"](form, *when or [real["localtime"](now())]),
        **{
            name: lambda seconds=None, name=name: real[name](now() if seconds is None else seconds)
            for name in ("localtime", "gmtime", "ctime")
        },
    )
    # date.today() asks time.time(), but datetime.now() asks the system. Only ctypes can change a built-in class.
    import ctypes
    import gc

    methods = gc.get_referents(vars(datetime.datetime))[0]
    methods["now"] = classmethod(lambda kind, tz=None: kind.fromtimestamp(now(), tz))
    methods["utcnow"] = classmethod(lambda kind: kind.fromtimestamp(now(), datetime.timezone.utc).replace(tzinfo=None))
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(datetime.datetime))
    gc.get_referents(vars(datetime.date))[0]["today"] = classmethod(lambda kind: kind.fromtimestamp(now()))
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(datetime.date))


def failing_checks(executor: Executor, records: list[Record], number: int) -> list[tuple[int, int]]:
    sys.path[:] = map(os.path.abspath, sys.path)
    os.chdir(tempfile.mkdtemp())
    if number % 2:
        os.environ.clear()
    executor.state = None
    order: list[Any] = list(enumerate(records))
    Random(number).shuffle(order)
    observer = Observer(executor)
    return sorted({(at, check) for at, record in [*order, *reversed(order)] for check in observer.failing(record)[0]})
