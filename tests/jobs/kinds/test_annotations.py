import subprocess
import sys

import pytest

from local_coding_slm.jobs.job import Candidate, Finding, NotNeeded
from local_coding_slm.jobs.kinds.annotations import Annotations
from local_coding_slm.workspace.root import Workspace
from tests.support.in_place import answered
from tests.support.proposals import block, propose

BODY = "def f(a):\n    print(a)\n"
TEAM = "from member import Member\n\n\nclass Team:\n    pass\n\n\ndef hire():\n    pass\n"
MEMBER = "class Member:\n    def __init__(self, team):\n        self.team = team\n"
GUARD = "from typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    from team import Team\n"


def annotated(text, answer, path="a.py", **terms):
    return answered(Annotations, path, text, answer, **terms)


def singly(text, answer, path="a.py", **terms):
    changes = propose(block(path, answer), {path: text}, "Do it.", only="annotations", **terms).changes
    return changes[0].after if changes else text


@pytest.mark.parametrize(
    ("before", "written", "spelt", "added"),
    [
        ("", "callable[[int], int]", "Callable[[int], int]", "from collections.abc import Callable"),
        ("", "List[any]", "list[Any]", "from typing import Any"),
        ("", "list[T]", "list[Any]", "from typing import Any"),
        ("class URL:\n    pass", "Url", "URL", ""),
        ("", "(int, string)", "tuple[int, str]", ""),
        ("", "typing.Optional[Path]", "Optional[Path]", "from pathlib import Path\nfrom typing import Optional"),
        ("", "Literal['a']", "Literal['a']", "from typing import Literal"),
        ("from typing import List", "List[int]", "List[int]", ""),
        ("import typing as t", "Any", "t.Any", ""),
        ("from datetime import datetime", "datetime.datetime", "datetime", ""),
        ("from datetime import datetime", "datetime.date", "date", "from datetime import date, datetime"),
        ("from typing import List", "Any", "Any", "from typing import Any, List"),
        ("import datetime", "datetime", "datetime.datetime", ""),
        ("import time", "datetime.time", "datetime_module.time", "import datetime as datetime_module"),
        ("uuid = dict", "uuid.UUID", "UUID", "from uuid import UUID"),
        ("Path = 3", "pathlib.Path", "pathlib.Path", "import pathlib"),
        ("def list():\n    pass", "list[int]", "builtins.list[int]", "import builtins"),
        ("class Node:\n    pass", '"Node" | None', "Node | None", ""),
        ("class Node:\n    pass", "Node[int]", '"Node[int]"', ""),
        ("import json", "json.JSONDecoder", '"json.JSONDecoder"', ""),
    ],
)
def test_a_type_is_spelt_so_that_the_module_still_runs(before, written, spelt, added):
    old, header = f"{before}\n\n\n{BODY}".lstrip(), f"def f(a: {written}) -> None:"
    text, _ = annotated(old, {"f": header})
    assert f"def f(a: {spelt}) -> None:" in text
    assert [
        line for line in text.split("\n") if line and line not in old.split("\n") and "def f" not in line
    ] == added.splitlines()
    assert singly(old, old.replace("def f(a):", header)) == text.replace("def list() -> None", "def list()")
    # Only this test's own text is run.
    exec(compile(text, "a.py", "exec", dont_inherit=True), {})


def test_an_import_that_the_standard_library_lacks_is_mended():
    text, _ = annotated(BODY, "from typing import Number\n\ndef f(a: Number) -> None:")
    assert text.startswith("from numbers import Number\n\n\ndef f(a: Number)")


def test_an_import_that_would_hide_a_module_is_not_taken():
    old = f"import datetime\n\n\n{BODY}"
    answer = old.replace("\n", "\nfrom datetime import datetime\n", 1).replace("(a):", "(a: datetime) -> None:")
    assert annotated(old, answer)[0] == singly(old, answer) == old.replace("(a):", "(a: datetime.datetime) -> None:")


@pytest.mark.parametrize(
    "written", ["Widget", "go()", "dict[str]", "int[str]", "os", "helper", "3", "Optional[int, str]"]
)
def test_what_is_no_type_fails_the_unit(written):
    old = f"import os\n\n\ndef helper() -> None:\n    pass\n\n\n{BODY}"
    text, verdicts = annotated(old, {"f": f"def f(a: {written}) -> None:"})
    assert text == old and "not a type" in verdicts["f"].message


def test_a_class_is_quoted_inside_itself_and_its_members_hide_nothing():
    old = "class Node:\n    def list(self):\n        return go()\n\n    def link(self, a, b):\n        self.a = a\n"
    text, _ = annotated(old, {"Node.link": 'def link(self, a: "Node" | None, b: list[int]):'})
    assert 'def link(self, a: "Node | None", b: builtins.list[int]) -> None:' in text
    exec(text, {})


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "team.py").write_text(TEAM)
    (tmp_path / "member.py").write_text(MEMBER)
    return Workspace(tmp_path)


@pytest.mark.parametrize(
    ("opening", "spelt"),
    [
        ("from team import Team\n", '"Team"'),
        (GUARD, '"Team"'),
        (f"from __future__ import annotations\n\n{GUARD}", "Team"),
    ],
)
def test_the_projects_own_modules_are_imported_for_type_checkers_alone(workspace, opening, spelt):
    answer = f"{opening}\n\n{MEMBER.replace('team):', 'team: Team) -> None:')}"
    text, _ = annotated(MEMBER, block("member.py", answer), "member.py", workspace=workspace)
    assert GUARD in text and f"team: {spelt})" in text
    assert singly(MEMBER, answer, "member.py", workspace=workspace) == text
    (workspace.root / "member.py").write_text(text)
    subprocess.run([sys.executable, "-S", "-c", "import team"], cwd=workspace.root, check=True)


def test_a_guard_that_is_there_is_extended(workspace):
    old = GUARD.replace("team import Team", "member import Member") + f"\n\n{BODY}"
    text, _ = annotated(old, "from team import Team\ndef f(a: Team):", workspace=workspace)
    assert "    from member import Member\n    from team import Team\n\n\ndef f" in text


@pytest.mark.parametrize("line", ["from team import Squad as X", "from team import hire as X", "from .absent import X"])
def test_an_import_that_leads_nowhere_fails_the_unit(workspace, line):
    assert isinstance(annotated(BODY, f"{line}\ndef f(a: X):", workspace=workspace)[1]["f"], Finding)


def test_a_decorator_that_may_read_annotations_gets_none_that_cannot_be_evaluated(workspace):
    _, verdicts = annotated(f"@app.get('/')\n{BODY}", "from team import Team\ndef f(a: Team):", workspace=workspace)
    assert "may evaluate" in verdicts["f"].message


def test_a_module_of_the_project_that_hides_a_standard_one_is_not_imported_at_run_time(workspace):
    (workspace.root / "numbers.py").write_text("import a\n")
    assert "if TYPE_CHECKING:\n    from numbers" in annotated(BODY, "a: Number", workspace=workspace)[0]


def test_a_name_of_the_function_around_it_hides_nothing():
    text, _ = annotated("def outer(list):\n    def f(a):\n        go(a)\n", {"outer.f": "a: list[int]"})
    exec(f"{text}outer(None)", {})
    assert "a: builtins.list[int]" in text


def test_for_an_old_python_new_forms_are_quoted(workspace):
    (workspace.root / "pyproject.toml").write_text('[project]\nrequires-python = ">=3.9"\n')
    assert '(a: "int | None")' in annotated(BODY, "def f(a: int | None):", workspace=workspace)[0]


@pytest.mark.parametrize(
    ("old", "header"),
    [
        ("def f():\n    print(1)\n", "def f() -> None:"),
        ("def f(loud=False):\n    return f'{loud}'\n", "def f(loud: bool = False) -> str:"),
        ("class A:\n    def __eq__(self, other):\n        return go()\n", "def __eq__(self, other: object) -> bool:"),
        ("def f():\n    if go():\n        return 'a'\n", "def f() -> str | None:"),
        ("SAFE = ';'\n\n\ndef f(keep=SAFE):\n    go(keep)\n", "def f(keep: str = SAFE) -> None:"),
        ("def f(a):\n    a = a.strip()\n    return a.startswith(b'#')\n", "def f(a: bytes) -> bool:"),
        ("def f(a=None):\n    if a is not None:\n        go(a.split(','))\n", "def f(a: str | None = None) -> None:"),
        ("import re\n\nR = re.compile('a')\n\n\ndef f(a):\n    R.sub('', a)\n", "def f(a: str) -> None:"),
        ("def f(a):\n    return g(a)[1:]\n\n\ndef g(b):\n    return b.encode()\n", "def f(a: str) -> bytes:"),
        ("class A:\n    def __enter__(self):\n        return self\n", 'def __enter__(self) -> "A":'),
        (
            "class A:\n    def __init__(self):\n        self.b = bytearray()\n\n"
            "    def head(self):\n        out = self.b[:2]\n        return out\n",
            "def head(self) -> bytearray:",
        ),
    ],
)
def test_what_the_code_shows_takes_no_request(old, header):
    text, verdicts = annotated(old, {})
    assert header in text and all(isinstance(each, Candidate) for each in verdicts.values())


@pytest.mark.parametrize(
    "body",
    [
        "raise NotImplementedError",
        "go(); raise Stop",
        "...",
        "yield",
        "return go()",
        "return f()",
        "total = 0; total += go(); return total",
        "a = 1; a, b = go(); return a",
    ],
)
def test_a_result_that_the_code_does_not_show_is_asked_for(body):
    assert annotated(f"def f():\n    {body}\n", {})[1] == {"f": None}


@pytest.mark.parametrize(
    ("old", "answer", "header"),
    [
        ("def f(a=None):\n    go(a)\n", "def f(a: int = None):", "def f(a: int | None = None) -> None:"),
        ("def f(*a, **b):\n    go(a)\n", "def f(*a: tuple[int, ...], **b):", "def f(*a: int, **b: Any) -> None:"),
        ("def f(a='x'):\n    go(a)\n", "a: str | None", "def f(a: str = 'x') -> None:"),
        ("def f(a):\n    return a + 1\n", "a: Optional[int]\nreturn: int | None", "def f(a: int) -> int:"),
        ("def f(a):\n    return a and a.real\n", "a: int | None\nreturn: int | None", "(a: int | None) -> int | None:"),
        ("def f(a):\n    go(a.read(4))\n", "a: bytes", "def f(a: IO[bytes]) -> None:"),
        ("def f(a):\n    go(a())\n", "a: int", "def f(a: Callable[..., int]) -> None:"),
        ("def f(a):\n    go(a.items())\n", "a: list[int] | dict[str, int]", "def f(a: dict[str, int]) -> None:"),
        ("def f(a=None):\n    go(a[0])\n", "a: Optional[Iterable[int]] | None", "(a: Sequence[int] | None = None)"),
        ("def f():\n    yield 1\n", "def f() -> int:", "def f() -> Iterator[int]:"),
        ("def f():\n    return tuple(go())\n", "def f() -> list[int]:", "def f() -> tuple[int, ...]:"),
        ("def f():\n    return tuple(go())\n", "return: tuple[int]", "def f() -> tuple[int, ...]:"),
        ("def f(a):\n    go(a[0])\n", "a: Iterable[int]", "def f(a: Sequence[int]) -> None:"),
        ("def f(a):\n    if isinstance(a, str):\n        a = a.encode()\n", "a: str", "def f(a: str | bytes) -> None:"),
        ("def f(a):\n    if isinstance(a, str):\n        raise Bad\n", "a: int", "def f(a: int) -> None:"),
        ("def f():\n    for a in go():\n        return a\n", "`def f() -> int`", "def f() -> int | None:"),
    ],
)
def test_a_type_is_mended_where_the_code_says_how(old, answer, header):
    assert header in annotated(old, answer)[0]


@pytest.mark.parametrize(
    ("old", "answer"),
    [
        ("def f(a=1):\n    go(a)\n", "def f(a: str = 1):"),
        ("def f(a):\n    go(a.name)\n", "a: str"),
        ("def f():\n    return go()\n", "def f() -> None:"),
        ("def f():\n    return 1, go()\n", "def f() -> tuple[int]:"),
        ("def f(a, b):\n    go(a)\n", "def f(a: int, b):"),
        (BODY, "NO CHANGE"),
        (BODY, "def g(a: int):"),
    ],
)
def test_an_answer_that_contradicts_the_code_or_is_not_whole_fails(old, answer):
    text, verdicts = annotated(old, answer)
    assert text == old and isinstance(verdicts["f"], Finding)


@pytest.mark.parametrize(
    "answer",
    [
        "a: int\nb: dict[str, int]\nreturn: str",
        "- `a`: `int` (a count of them)\n- `*b`: dict[str, int]  # by name\n- Returns: str\n\nNote: a is small.",
        "```\na: int = 1,\nb: dict[str, int],\nreturn: str\n```",
    ],
)
def test_types_may_come_a_line_each(answer):
    text, _ = annotated("def f(a, b):\n    return go(a)\n", answer)
    assert text.startswith("def f(a: int, b: dict[str, int]) -> str:\n")


def test_a_type_must_admit_what_the_module_passes():
    _, verdicts = annotated(f"{BODY}\n\ndef g() -> None:\n    f('a')\n", {"f": "a: dict[str, str]"}, missing=True)
    assert "a caller's `a` is of the type str" in verdicts["f"].message


def test_missing_leaves_what_is_there():
    old = "def f(a: int, b):\n    go(a)\n\n\ndef g(a: int) -> None:\n    pass\n"
    text, verdicts = annotated(old, {"f": "def f(a: str, b: str) -> None:"}, missing=True)
    assert text == old.replace("b):", "b: str) -> None:") and verdicts["g"] == NotNeeded()
    assert "def g(a: str)" in annotated(old, {"g": "def g(a: str) -> None:"})[0]


def test_namesakes_and_nested_functions_each_get_their_own_types():
    right = "class A:\n    def f(self, a: int) -> None:\n        def g(b: str) -> None:\n            go()\n\n\n"
    right += "class B:\n    @staticmethod\n    def f(a: bytes) -> None:\n        go()\n"
    old = right.replace(" -> None", "").replace(": int", "").replace(": str", "").replace(": bytes", "")
    assert annotated(old, block("a.py", right))[0] == singly(old, right) == right


def test_a_signature_before_a_cut_counts_and_one_inside_it_does_not():
    assert "a: int" in annotated(BODY, "```python\ndef f(a: int):\n    pri", is_cut=True)[0]
    assert annotated("def f():\n    return go()\n", "def f() -> list", is_cut=True)[0] == "def f():\n    return go()\n"


def test_imports_go_below_the_header_and_the_future():
    top = '# Copyright 2020 A\n"""About."""\n\nfrom __future__ import annotations\n'
    text, _ = annotated(f"{top}\nimport rich\n\n\n{BODY}", "def f(a: Any):")
    assert text.startswith(f"{top}\nfrom typing import Any\n\nimport rich\n")


SCRIPT = """export class Box {
  constructor(size) {}

  put(item, at?, n = 1) {
    this.items.push(item);
  }
}

export const twice = (n) => n * 2;
"""


def test_typescript_takes_bare_headers_and_imports_types_alone():
    answers = {
        "Box.constructor": "constructor(size: number)",
        "Box.put": "import { Item, go } from 'shop';\nclass Box {\n  put(item: Item, at?: number, n = 1) {}\n}",
        "twice": "n: number\nreturn: number",
    }
    text, _ = annotated(SCRIPT, answers, "a.ts")
    assert text == "import type { Item } from 'shop';\n\n" + (
        SCRIPT.replace("(size)", "(size: number)")
        .replace("(item, at?, n = 1)", "(item: Item, at?: number, n = 1): void")
        .replace("(n) =>", "(n: number): number =>")
    )
    assert isinstance(annotated(SCRIPT, {"twice": "function twice<T>(n: T): T"}, "a.ts")[1]["twice"], Finding)
