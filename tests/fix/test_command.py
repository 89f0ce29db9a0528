"""`fix` from the command to the files, in the real sandbox."""

import json
from textwrap import dedent

import pytest

from slm_console.running.reports.checkers.table import read_commands
from tests.support.covering import run_command, write_project
from tests.support.fixing import answering, run_fix
from tests.support.scripted_ollama import prompt_of

TYPE_TEST = "def NAME(x):\n    return type(x) == int\n"
RUFF = "ruff check --select E721,F,I"


def function(name):
    return TYPE_TEST.replace("NAME", name)


def test_safe_fixes_cost_no_request_keep_the_bytes_around_them_and_are_undone(project, ollama):
    before = b"import os\r\nimport sys\r\n\r\nprint('\xc3\xa9', f'x', sys.argv)\r\n"
    (project / "a.py").write_bytes(before)

    status, result = run_fix(project, "--check", RUFF)

    assert (status, result["before"], result["after"], ollama.chats) == (0, 2, 0, [])
    assert (project / "a.py").read_bytes() == before.replace(b"import os\r\n", b"").replace(b"f'", b"'")
    assert "Behaviour was not checked" in result["notes"][0]
    assert run_command(project, "undo", result["id"]).returncode == 0
    assert (project / "a.py").read_bytes() == before


def test_findings_outside_the_paths_are_counted_and_left(project, ollama):
    write_project(project, {"src/a.py": function("inner"), "tools/b.py": function("outer")})
    ollama.default = answering({"inner": "return type(x) is int"})

    status, result = run_fix(project, "src", "--check", RUFF, "--no-apply")

    assert (status, result["before"], result["after"], result["files"]) == (0, 2, 1, ["src/a.py"])
    assert [(each["path"], each["line"], each["reason"]) for each in result["left"]] == [
        ("tools/b.py", 2, "It is outside the paths given.")
    ]
    assert (project / "src/a.py").read_text() == function("inner")
    assert run_command(project, "apply", result["id"]).returncode == 0
    assert "is int" in (project / "src/a.py").read_text()


def test_an_import_that_a_fix_brings_is_sorted_by_the_checker(project, ollama):
    write_project(project, {"a.py": "import sys\n\n\ndef dump():\n    return json.dumps(sys.argv)\n"})
    ollama.default = answering({"dump": "import json"})

    assert run_fix(project, "--check", RUFF)[0] == 0
    assert (project / "a.py").read_text().startswith("import json\nimport sys\n")


def test_without_tests_a_module_must_still_import(project, ollama):
    write_project(project, {"a.py": "def dump():\n    return jason.dumps(1)\n"})
    ollama.default = answering({"dump": "import jason"})

    status, result = run_fix(project, "--check", RUFF, "--attempts", "1")

    assert (status, result["id"]) == (1, None)
    assert "can no longer be imported" in result["left"][0]["reason"]


def test_a_chain_of_checkers_shows_the_findings_of_each(project, ollama):
    write_project(project, {"a.py": f"import os\n\n\n{function('one')}"})
    ollama.default = answering({"one": "return type(x) is int"})

    status, result = run_fix(project, "--check", "ruff check --select F && ruff check --select E721 | head -1")

    assert (status, result["before"], result["after"]) == (0, 2, 0)


@pytest.mark.long
def test_a_type_that_breaks_a_caller_in_another_file_is_widened(project, ollama):
    files = {
        "a.py": "def half(x):\n    return x / 2\n\n\ndef twice(x, *rest):\n    return x * 2\n\n\n"
        "def log():\n    print(1)\n",
        "b.py": "import missing\nfrom a import half, twice\n\nhalf(1.5)\ntwice(1)\n",
    }
    write_project(project, files)
    ollama.default = answering(
        {
            "half": ["x: Any\nreturn: float", "x: int\nreturn: float"],
            "twice": "x: int\nreturn: int",
        }
    )

    status, result = run_fix(project, "--check", "mypy --strict .")

    heads = [line for line in (project / "a.py").read_text().split("\n") if line.startswith("def")]
    assert heads == ["def half(x: float) -> float:", "def twice(x: int, *rest: object) -> int:", "def log() -> None:"]
    assert (status, len(ollama.chats)) == (3, 2)
    assert [(each["path"], each["reason"]) for each in result["left"]] == [
        ("b.py", "It needs a change in another file.")
    ]


def test_a_search_that_finds_nothing_is_clean(project):
    write_project(project, {"a.py": "x = 1\n"})

    done = run_command(project, "fix", "--check", "grep -rn os.path .", "--task", "Use pathlib.")

    assert (done.returncode, done.stdout) == (0, "The checker finds nothing.\n")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--check", "no-such-checker ."], "command not found"),
        (["--check", "echo it broke; exit 1"], "it broke"),
        (["--check", "ruff check --no-such-flag"], "--no-such-flag"),
        (["--check", "grep -rn type nowhere", "--task", "Go."], "nowhere"),
        (["--check", "grep -rl type .", "--task", "Go."], "path:line:text"),
        (["--check", "grep -rn type ."], "--task"),
        (["--check", "ruff check --select F --fix"], "rewrites a.py"),
        (["--check", "ruff check {file}"], "{file}"),
        (["--check", RUFF, "--run", "echo no runner; exit 2"], "no runner"),
        (["b.py", "--check", RUFF], "b.py"),
    ],
)
def test_what_cannot_be_judged_is_an_error_and_never_clean(project, ollama, arguments, words):
    write_project(project, files := {"a.py": f"import os\n\n\n{function('one')}"})

    done = run_command(project, "fix", *arguments)

    assert (done.returncode, done.stdout, ollama.chats) == (1, "", [])
    assert words in done.stderr
    assert (project / "a.py").read_text() == files["a.py"]


def test_what_is_left_is_listed_within_four_kilobytes(project, ollama):
    write_project(project, {"a.py": "\n\n".join(function(f"f{number}") for number in range(80))})
    ollama.default = "I cannot say."

    done = run_command(project, "fix", "--check", RUFF, "--attempts", "1")

    assert done.returncode == 1 and len(done.stdout.encode()) < 4096
    assert "a.py\n  2: Use `is`" in done.stdout and "--json` lists them all" in done.stdout


def test_a_password_that_a_search_finds_reaches_neither_the_model_nor_the_receipt(project, ollama):
    write_project(project, {"db.py": 'DB_PASSWORD = "tulip-garden"  # old_api\n'})

    done = run_command(
        project, "fix", "--check", "grep -rn old_api .", "--task", "Say new_api.", "--json", "--attempts", "1"
    )

    assert len(json.loads(done.stdout)["left"]) == 1
    assert "tulip-garden" not in done.stdout + json.dumps(ollama.chats)


def test_without_a_host_the_safe_fixes_are_made_and_the_server_answers_the_rest(project, ollama, start_server):
    write_project(project, {"a.py": f"import os\n\n\n{function('one')}"})
    ollama.default = answering({"one": "return type(x) is int"})
    arguments, cut_off = ["--check", "ruff check --select E721,F"], {"OLLAMA_BASE_URL": "http://127.0.0.1:9"}

    status, result = run_fix(project, *arguments, **cut_off)
    assert (status, result["after"]) == (3, 1)
    start_server().call("local_result", id=next(project.glob(".slm/waiting/*.json")).stem)

    assert run_fix(project, *arguments, **cut_off)[0] == 0


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ("uv run mypy src", ["uv run mypy --output=json src"]),
        ("make mypy", ["make mypy"]),
        ("mypy src | grep -v tests", ["mypy src | grep -v tests"]),
        ("cd web && npx eslint . && tsc", ["cd web  &&  npx eslint --format=json . ", "cd web  &&  tsc"]),
        ("grep -r 'a && mypy' src", ["grep -HnI -r 'a && mypy' src"]),
    ],
)
def test_a_command_gains_only_the_flags_for_structured_output(command, scripts):
    assert [each.script for each in read_commands(command)] == scripts


def test_types_that_the_tests_show_cost_no_request(project, ollama):
    source = """\
        import functools


        class Row:
            pass


        @functools.cache
        def first(day, row):
            return [day.year] if row else None


        def pairs(table):
            for key in table:
                yield key, table[key]
            table = None


        async def half(number):
            return number / 2
        """
    tests = """\
        import asyncio, datetime, pytest, a

        class Fake(a.Row):
            pass

        def test_all():
            assert a.first(datetime.date(2020, 1, 1), Fake()) and not a.first(datetime.date(2020, 1, 1), None)
            assert list(a.pairs({"a": 1})) and list(a.pairs({"b": ""})) and not list(a.pairs({}))
            assert asyncio.run(a.half(1)) and asyncio.run(a.half(1.0))
            with pytest.raises(TypeError):
                asyncio.run(a.half("a"))
        """
    write_project(project, {"a.py": dedent(source), "test_a.py": dedent(tests)})

    status, result = run_fix(project, "a.py", "--check", "ruff check --select ANN a.py", "--run", "python -m pytest -q")

    assert (status, result["left"], ollama.chats) == (0, [], [])
    assert [line for line in (project / "a.py").read_text().split("\n") if "def " in line] == [
        "def first(day: date, row: Row | None) -> list[int] | None:",
        "def pairs(table: dict[str, int | str]) -> Iterator[tuple[str, int | str]]:",
        "async def half(number: float) -> float:",
    ]


def test_an_unsafe_fix_of_the_checker_is_shown_to_the_model_and_not_taken(project, ollama):
    write_project(project, {"a.py": "def one(a):\n    print(a)\n    total = a + 1\n    return total\n"})
    ollama.default = answering({"total": "return 1 + a"})

    assert run_fix(project, "--check", "ruff check --select RET504", "--attempts", "1")[0] == 0
    assert (project / "a.py").read_text() == "def one(a):\n    print(a)\n    return 1 + a\n"
    assert "keeps the behaviour:\n```python\nreturn a + 1\n```" in prompt_of(ollama.chats[0])


def test_tests_that_cannot_even_be_collected_are_no_judge(project, ollama):
    write_project(project, {"a.py": function("one"), "test_a.py": "import absent\n"})

    done = run_command(project, "fix", "a.py", "--check", RUFF, "--run", "python -m pytest -q")

    assert (done.returncode, ollama.chats) == (1, [])
    assert "No test of --run passes before any fix" in done.stderr


def test_a_finding_that_spans_many_lines_is_left_at_no_cost(project, ollama):
    write_project(project, {"a.py": "TABLE = dict(\n" + "".join(f"    key{n}={n},\n" for n in range(70)) + ")\n"})

    _, result = run_fix(project, "--check", "ruff check --select C408")

    assert "more than 60 lines" in result["left"][0]["reason"] and ollama.chats == []


def test_the_type_that_mypy_asks_for_is_tried_without_another_request(project, ollama):
    source = """\
        from datetime import timedelta, tzinfo


        class Zero(tzinfo):
            def dst(self, dt):
                return timedelta(0)


        def twice(number):
            return [number, number]


        twice(1)
        """
    write_project(project, {"a.py": dedent(source)})
    ollama.default = answering({"dst": "def dst(self, dt: datetime) -> int:", "twice": "def twice(number: Widget):"})

    _, result = run_fix(project, "--check", "mypy --strict a.py", "--attempts", "1")

    assert "def dst(self, dt: datetime | None) -> timedelta" in (project / "a.py").read_text()
    assert len(ollama.chats) == 2
    assert "def twice(number: int) -> list[int]:" in (project / "a.py").read_text()
    assert result["left"] == []


@pytest.mark.long
def test_a_call_waits_for_a_function_whose_types_nothing_shows(project, ollama):
    write_project(project, {"a.py": "def show(thing):\n    print(thing)\n\n\ndef go(x):\n    show(x)\n"})
    ollama.default = "thing: Widget\nx: Widget"

    _, result = run_fix(project, "--check", "mypy --strict a.py", "--attempts", "1")

    assert result["left"][-1]["reason"] == "It goes once `show` has its types."


def test_a_kept_fix_is_the_example_for_the_next_of_its_kind(project, ollama):
    write_project(project, {"a.py": f"{function('one')}\n\ndef two(y):\n    return type(y) == str\n"})
    ollama.default = answering(
        {"two": ["return type(y) == str", "return type(y) is str"], "one": "return type(x) is int"}
    )

    assert run_fix(project, "--check", RUFF)[0] == 0
    examples = [chat["messages"][2]["content"] for chat in ollama.chats]
    assert ["return type(x) is int" in each for each in examples] == [False, False, True]


def test_an_unused_import_that_a_finding_names_goes_at_no_cost(project, ollama):
    write_project(project, {"a.py": "from typing import Any, Dict, List, Optional\n\nrows: List[Any] = []\n"})

    status, _ = run_fix(project, "--check", "ruff check --select UP --target-version py311")

    assert (status, ollama.chats) == (0, [])
    assert (project / "a.py").read_text() == "from typing import Any, Optional\n\nrows: list[Any] = []\n"


@pytest.mark.long
def test_containers_and_a_family_of_methods_get_the_types_that_the_tests_saw(project, ollama):
    source = """\
        SEEN = {}


        class Shape:
            def __init__(self, *sides, **more):
                self.marks = []

            def fits(self, other):
                raise NotImplementedError


        class Square(Shape):
            def fits(self, other):
                SEEN["square"] = [1]
                return True


        class Circle(Shape):
            def fits(self, box):
                return False
        """
    test = "from a import *\n\n\ndef test_it():\n    one = Square(1, 2.5, depth=3)\n    one.marks += ['x']\n"
    test += "    assert one.fits(Circle()) and not Circle().fits(one)\n"
    write_project(project, {"a.py": dedent(source), "test_a.py": test})

    status, _ = run_fix(project, "--check", "mypy --strict a.py", "--run", "python -m pytest -q")

    text = (project / "a.py").read_text()
    assert (status, ollama.chats) == (0, [])
    assert "SEEN: dict[str, list[int]] = {}" in text
    assert "self.marks: list[str] = []" in text and "*sides: float, **more: object" in text
    assert text.count("Shape) -> bool:") == 2 and 'other: "Shape") -> bool:' in text


@pytest.mark.long
def test_a_parameter_that_took_many_kinds_of_thing_is_not_left_to_a_guess(project, ollama):
    test = "from a import show\n\n\ndef test_it():\n    assert all(map(show, ['a', 1, [1], (2,), {'b': 1}]))\n"
    write_project(project, {"a.py": "def show(thing):\n    return repr(thing)\n", "test_a.py": test})
    ollama.default = "thing: str"

    run_fix(project, "--check", "mypy --strict a.py", "--run", "python -m pytest -q")

    assert "thing: Mapping[str, object] | Sequence[object] | int | str)" in (project / "a.py").read_text()


@pytest.mark.long
def test_a_result_that_the_tests_saw_may_be_named_and_a_last_return_spelt_out(project, ollama):
    load = "import json\n\n\ndef load(text):\n    return json.loads(\n        text\n    )  # a count\n"
    half = "\n\ndef half(number):\n    if number:\n        return number // 2\n"
    unseen = "\n\ndef other(text):\n    return json.loads(text)\n"
    test = "from a import *\n\n\ndef test_it():\n    assert (load('1'), half(0), half(4)) == (1, None, 2)\n"
    write_project(project, {"a.py": load + half + unseen, "test_a.py": test})
    ollama.default = "text: str\nreturn: int"

    run_fix(project, "--check", "mypy --strict a.py", "--run", "python -m pytest -q", "--attempts", "1")

    text = (project / "a.py").read_text()
    assert "    result: int = json.loads(\n        text\n    )  # a count\n    return result\n" in text
    assert "-> int | None:\n    if number:\n        return number // 2\n    return None\n" in text
    assert text.endswith(unseen)
