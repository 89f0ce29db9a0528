"""Arguments that no literal can stand for. The search finds these with no model."""

import pytest

from local_coding_slm.config.settings import load_folders
from local_coding_slm.patches.store import PatchStore
from tests.support.covering import run_cover, run_program, write_project

pytestmark = pytest.mark.long

LIBRARY = {
    "lib/__init__.py": """
        from lib.walk import Walker


        def measure(text):
            return Walker().depth(memoryview(text.encode()))
    """,
    "lib/walk.py": """
        class Walker:
            def depth(self, view):
                if view.tobytes().startswith(b"(") and type(view) is memoryview:
                    return view.nbytes
                return 0
    """,
    "lib/kinds.py": """
        OPEN, CLOSE = object(), object()


        def balance(tokens):
            level = 0
            for kind, weight in tokens:
                if kind is OPEN:
                    level += weight * 2
                elif kind is CLOSE:
                    level -= 1
            return level
    """,
    "lib/passes.py": """
        import time
        import zlib


        class Gate:
            def issue(self, name: str) -> str:
                body = f"{name}:{int(time.time())}"
                return f"{body}:{zlib.crc32(body.encode())}"

            def admit(self, ticket: str) -> str:
                body, _, mark = ticket.rpartition(":")
                if mark != str(zlib.crc32(body.encode())) or not body:
                    return "forged"
                if time.time() - int(body.rpartition(":")[2]) > 600:
                    return "expired"
                return "welcome"
    """,
    "lib/days.py": """
        import re
        import warnings
        from datetime import datetime

        DAY = re.compile(r"(?P<count>[1-9])(?P<unit>[dw])")


        def days(match: re.Match):
            return int(match["count"]) * (7 if match["unit"] == "w" else 1)


        def year():
            warnings.warn("ask the calendar", DeprecationWarning, stacklevel=2)
            return datetime.now().year


        def offset(moment: datetime):
            if moment.tzinfo is None:
                return None
            return moment.utcoffset().total_seconds()
    """,
    "lib/holding.py": """
        import contextlib


        class Shelf:
            def __init__(self):
                self.items, self.loans = [], 0

            @contextlib.contextmanager
            def holding(self, item: str):
                self.items.append(item)
                self.loans += 1
                yield
                self.items.pop()

            def was_used(self, least: int):
                if self.loans > 0 and self.loans >= least:
                    return "used"
                return "new"
    """,
    "lib/late.py": """
        def opening(is_open: bool):
            from lib import kinds

            return "yes" if is_open and kinds.OPEN else "no"
    """,
    "lib/idle.py": """
        from collections.abc import Callable


        class Timer:
            def __init__(self, clock: Callable[[], float]):
                self._clock, self._began = clock, clock()

            def state(self):
                if self._clock() - self._began > 900:
                    return "idle"
                return "busy"
    """,
    "lib/counting.py": """
        def _counter(limit):
            def decorator(function):
                def wrapper(*arguments):
                    return function(*arguments)

                wrapper.limit = lambda: limit
                return wrapper

            return decorator


        def counted(limit=3):
            if callable(limit):
                return _counter(3)(limit)
            return _counter(limit)
    """,
}


@pytest.mark.parametrize(
    ("module", "expected"),
    [
        ("walk", ["assert measure("]),
        ("kinds", ["(OPEN, ", "(CLOSE, "]),
        ("passes", ['monkeypatch.setattr("time.time", lambda: 1700000000)', '== "expired"', '== "welcome"']),
        ("days", ["(DAY.match(", "== 2024", "^ask the calendar$", "tzinfo=timezone"]),
        ("holding", ['with shelf.holding("', '== "used"']),
        ("late", ['"yes"']),
        ("idle", ["clock.return_value = ", '== "idle"']),
        ("counting", [".limit() == 3"]),
    ],
)
def test_each_branch_is_reached(project, module, expected):
    write_project(project, LIBRARY)

    _, receipt = run_cover(project, f"lib/{module}.py", "--run", "python -m pytest", SLM_MODE="premium-only")

    written = (project / receipt["files"][0]).read_text()
    assert receipt["after"]["branches"] == 1 and [each for each in expected if each not in written] == []
    assert PatchStore(load_folders().state).receipt(receipt["id"])[1].startswith("The check passes")
    assert run_program(project, "pytest", TZ="AAA-13").returncode == 0
