"""Wrong annotations, and what the real mypy's findings make of them. One job holds all the cases, each in its file."""

import os
import subprocess
import sys
from itertools import count

import pytest

from local_coding_slm.workspace.root import Workspace
from slm_console.reconcile.amending import PROBE
from slm_console.reconcile.reconciling import Project, Proposal, Reconciling
from slm_console.running.reports.checkers.checker import Printed
from slm_console.running.reports.checkers.mypy import MYPY
from tests.support.saved_patches import write_files

pytestmark = pytest.mark.long

# The code, each function's proposed types, and the headers that must come of them.
CASES = {
    "result": (
        "def f(a):\n    if a:\n        return None\n    return [a]",
        {"f": "int -> str"},
        ["f(a: int) -> list[int] | None"],
    ),
    "caller": ("def f(a):\n    print(a)\nf(b'')", {"f": "str -> None"}, ["f(a: bytes) -> None"]),
    "two_callers": ("def f(a):\n    print(a)\nf(b'')\nf('')", {"f": "str -> None"}, ["f(a: bytes | str) -> None"]),
    "callee": ("def f(a):\n    b = a\n    return chr(b)", {"f": "str -> str"}, ["f(a: int) -> str"]),
    "items": (
        "def f(a):\n    for b in a:\n        b.decode()",
        {"f": "list[str] -> None"},
        ["f(a: list[bytes]) -> None"],
    ),
    "containers": (
        "def f(a):\n    print(a)\nb = ('x', 'y')\nf(b)",
        {"f": "list[str] -> None"},
        ["f(a: Sequence[str]) -> None"],
    ),
    "field": (
        "class C:\n    def __init__(self, a):\n        self.a = a\n"
        "    def g(self) -> str:\n        return self.a.upper()",
        {"C.__init__": "str | None -> None"},
        ["__init__(self, a: str) -> None"],
    ),
    "attributes": (
        "class Cat:\n    lives = 9\ndef f(a):\n    return a.lives",
        {"f": "str -> str"},
        ["f(a: Cat) -> int"],
    ),
    "mappings": (
        "def f(a):\n    print(a)\nb: dict[str, int | str] = {}\nf(b)",
        {"f": "dict[str, str] -> None"},
        ["f(a: Mapping[str, str | int]) -> None"],
    ),
    "callback": (
        "def f(a):\n    a(b'')",
        {"f": "Callable[[str], None] -> None"},
        ["f(a: Callable[[bytes], None]) -> None"],
    ),
    "override": (
        "class B:\n    def f(self, a: int) -> int: return a\nclass C(B):\n    def f(self, a):\n        return 1",
        {"C.f": "str -> int"},
        ["f(self, a: int) -> int"] * 2,
    ),
    "default": ("def f(a=0.5):\n    print(a)", {"f": "int -> None"}, ["f(a: float = 0.5) -> None"]),
    "generator": ("def f(a):\n    yield a", {"f": "int -> Iterator[str]"}, ["f(a: int) -> Iterator[int]"]),
    "probe": ("def f(a):\n    return chr(a)", {"f": f"{PROBE} -> {PROBE}"}, ["f(a: int) -> str"]),
    "chain": (
        "def f(a):\n    return g(a)\ndef g(a):\n    return a.hex()\nf(b'')",
        {"f": "str -> int", "g": "str -> int"},
        ["f(a: bytes) -> str", "g(a: bytes) -> str"],
    ),
    "variables": (
        "class C:\n    def __init__(self, a):\n        self.names = []\n        self.sizes = {}\n"
        "        self.last = None\n"
        "    def add(self, a):\n        self.names.append(a)\n        self.sizes[a] = 1\n        self.last = a",
        {"C.__init__": "int -> None", "C.add": "str -> None"},
        ["__init__(self, a: int) -> None", "add(self, a: str) -> None"],
    ),
    "unknown_variable": ("def f(a):\n    b = []\n    print(b)", {"f": "int -> None"}, ["f(a)"]),
    "unanswered_probe": ("def f(a):\n    print(a)", {"f": f"{PROBE} -> None"}, ["f(a)"]),
    "hopeless": (
        "def f(a):\n    return 1 + ''\ndef g(a):\n    return a",
        {"f": "int -> int", "g": "int -> int"},
        ["f(a)", "g(a: int) -> int"],
    ),
    "old_finding": ("b: int = ''\ndef f(a):\n    return a", {"f": "int -> int"}, ["f(a: int) -> int"]),
    "seen_in_tests": (
        "def f(a):\n    return a.decode()",
        {"f": "str | bytes -> str"},
        ["f(a)"],
    ),
}


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    root, clock = tmp_path_factory.mktemp("project"), count(1)
    texts = {f"{name}_case.py": f"{code}\n" for name, (code, *_) in CASES.items()}

    def check(changed):
        write_files(root, texts | changed)
        # mypy's cache goes by a file's size and its time in seconds.
        stamp = next(clock)
        for path in texts:
            os.utime(root / path, (stamp, stamp))
        command = [sys.executable, "-m", "mypy", "--output=json", "--config-file=", "."]
        return list(MYPY.read(Printed.of(subprocess.run(command, cwd=root, stdout=-1, text=True, check=False).stdout)))

    project = Project(Workspace(root), texts, check({}), check, lambda finding: finding.kind)
    proposals = []
    for name, (_, proposed, _) in CASES.items():
        file = project.file(f"{name}_case.py")
        for signature in (each for each in file.signatures if each.name in proposed):
            types = dict(zip(signature.slots, proposed[signature.name].split(" -> "), strict=True))
            proposals.append(Proposal(file, signature, types, seen={"a": "str"} if name == "seen_in_tests" else {}))
    (work := Reconciling(project, proposals)).run()
    return work, texts | work.texts(), check


@pytest.mark.parametrize("name", CASES)
def test_a_wrong_type_becomes_the_one_that_mypy_asks_for_or_is_left_out(outcome, name):
    text, headers = outcome[1][f"{name}_case.py"], CASES[name][2]

    for header in headers:
        assert text.count(f"def {header}:") == headers.count(header), text


def test_a_variable_gets_a_type_where_its_function_needs_that(outcome):
    assert [line.strip() for line in outcome[1]["variables_case.py"].split("\n")[2:5]] == [
        "self.names: list[str] = []",
        "self.sizes: dict[str, int] = {}",
        "self.last: str | None = None",
    ]


def test_only_the_old_finding_is_left_and_each_refused_function_has_its_reason(outcome):
    work, texts, check = outcome

    assert [(each.path, each.line) for each in check(texts)] == [("old_finding_case.py", 1)]
    assert {str(place): finding.code for place, finding in work.dropped.items()} == {
        "hopeless_case.py::f": "operator",
        "unknown_variable_case.py::f": "var-annotated",
        "seen_in_tests_case.py::f": "union-attr",
    }
