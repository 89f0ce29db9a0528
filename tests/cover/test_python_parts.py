import ast
from types import ModuleType

import pytest

from local_coding_slm.jobs.job import Reply
from local_coding_slm.jobs.records import Progress
from local_coding_slm.workspace.root import Workspace
from slm_console.cover.choosing import fewest
from slm_console.cover.drafting import Drafting
from slm_console.cover.language import Coverage, Function, Project, Suspect, Written
from slm_console.cover.outcome import CoverReceipt, Failure
from slm_console.cover.python.branches import Branches
from slm_console.cover.python.bugs import guiding_bugs
from slm_console.cover.python.layout import Layout
from slm_console.cover.python.naming import Namer
from slm_console.cover.python.questions import script_in, values_in
from slm_console.cover.python.recorder.literals import literal
from slm_console.cover.python.recorder.messages import Check, Record
from slm_console.cover.python.recorder.names import Names
from slm_console.cover.python.recorder.seeds import scripted
from slm_console.cover.python.subject import distinct
from slm_console.cover.python.writing import Style, Test, without_twins
from tests.support.covering import write_project


def test_the_fewest_tests_show_all_and_the_plainer_of_two_is_kept():
    shown = {"a": {1, 2}, "ugly a": {1, 2}, "b": {3}, "c": {2, 3, 4}, "nothing": set()}

    assert fewest(list(shown), shown.get, len) == ["a", "c"]


@pytest.mark.parametrize(
    ("answer", "calls"),
    [
        ("Sure!\n```python\nf(1)\n```\nThat calls it.", ["f(1)"]),
        ("f(1)\nf([1,\n   2])\nf('cut", ["f(1)", "f([1, 2])"]),
        (">>> print(f(1))", ["f(1)"]),
        (">>> f([1,\n... 2])\nValueError\n>>> f(2)\n[4]", ["f([1, 2])", "f(2)"]),
        ("def test_it():\n    x = 2\n    assert f(x) == 3", ["x = 2", "f(x)"]),
        ("try:\n    f(0)\nexcept ValueError:\n    pass", ["f(0)"]),
        ("with pytest.raises(ValueError):\n    f(0)", ["f(0)"]),
        ("I cannot do that for you.", []),
    ],
)
def test_the_calls_are_taken_from_whatever_form_an_answer_has(answer, calls):
    assert [ast.unparse(step.node) for step in scripted(script_in(Reply(answer)))] == calls


def test_only_short_literals_are_taken_as_values():
    answer = (
        f"```python\nemail: str = 'a@example.org' #\nnow = time()\nsize = 3\nsize = 4\nlong = '{'x' * 99}'\ncut = ['a"
    )

    assert values_in(Reply(answer)) == {"email": "'a@example.org'", "size": "3"}


def test_a_case_that_comes_again_by_another_path_makes_no_second_test():
    first, other = Record("f", ("f()",), [], [(1, 2)], 1, catches=[1]), Record("f", ("f(0)",), [], [(1, 2)], 1)

    assert distinct([first, other, Record("f", ("f()",), [], [(1, 3)], 1, catches=[2])]) == [first, other]
    assert first.catches == [1, 2]


ACCOUNT = """\
class Account:
    def take(self, cents):
        if cents > 0:
            if self.is_frozen:
                raise ValueError("frozen")
        if cents % 5:
            raise ValueError(f"no coins for '{cents}'")
"""


@pytest.mark.parametrize(
    ("arcs", "says", "name"),
    [
        ([(3, 4), (4, 5)], "^frozen$", "test_take_raises_value_error_when_is_frozen"),
        ([(3, 4), (4, 6), (6, 7)], "^no coins for '7'$", "test_take_raises_value_error_saying_no_coins_for"),
    ],
)
def test_a_test_of_an_error_is_named_for_its_cause(arcs, says, name):
    checks = [Check("raises", "", "ValueError"), Check("says", "", repr(says))]
    record = Record("Account.take", ("Account().take(7)",), checks, arcs, 1)

    assert next(Namer(ACCOUNT, Branches(ACCOUNT)).names_for(record, [record], range(2, 8))) == name


@pytest.mark.parametrize(
    "text",
    [
        "{'a': [1, (2,)], 'b': {'x', 'y'}}",
        "Decimal('1.50')",
        "datetime(2024, 3, 15, 12, 30, tzinfo=timezone.utc)",
        "-timedelta(hours=2)",
        "deque([b'a'])",
        "float('inf')",
    ],
)
def test_a_value_is_written_as_a_person_would_type_it(text):
    names = Names(ModuleType("subject"), {})
    for name in ("Decimal", "datetime", "timezone", "timedelta", "deque"):
        names.resolve(name)

    assert literal(eval(text, names.values), Names(ModuleType("subject"), {})) == text


@pytest.mark.parametrize(
    "value", [object(), float("nan"), "<object object at 0x7f3a5c1e4b80>", "x" * 1000, [lambda: 1]]
)
def test_a_value_that_would_not_compare_equal_has_no_literal(value):
    assert literal(value, Names(ModuleType("subject"), {})) is None


def test_every_guiding_bug_parses_and_moves_no_line():
    text = "def f(é, b):\n    'Prose.'\n    c = ('é'\n         'x')\n    b += 1\n    g(c)\n    return é < b\n"

    bugs = guiding_bugs("a.py", text)

    assert {"< became <=", "+= became =", "None was assigned", "the call was left out"} < {b.description for b in bugs}
    assert all(ast.parse(bug.planted_in(text)).body[0].end_lineno == 7 and bug.line != 2 for bug in bugs)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, "tests/test_parse.py"),
        ({"test/test_a.py": ""}, "test/test_parse.py"),
        ({"tests/unit/test_parse.py": "from app.io import parse"}, "tests/unit/test_parse.py"),
        ({"tests/test_parse.py": "from other import parse"}, "tests/test_io_parse.py"),
        ({"tests/io/test_a.py": ""}, "tests/io/test_parse.py"),
        ({"checks/a_test.py": ""}, "checks/parse_test.py"),
        ({"pytest.ini": "[pytest]\ntestpaths = qa\n"}, "qa/test_parse.py"),
    ],
)
def test_a_test_file_goes_where_the_project_keeps_them(project, files, expected):
    write_project(
        project, {"src/app/__init__.py": "", "src/app/io/__init__.py": "", "src/app/io/parse.py": "", **files}
    )
    layout = Layout(Project(Workspace(project), None, command="pytest"))

    assert layout.module_of("src/app/io/parse.py", []) == ("app.io.parse", "src")
    assert layout.test_path_for("src/app/io/parse.py", "app.io.parse") == expected


def test_a_receipt_stays_under_4_kb_and_drives_no_terminal():
    paths = [f"src/{'ü' * 80}{number}.py" for number in range(500)]
    receipt = CoverReceipt("c1", dict.fromkeys(paths, Coverage({1: False})), dict.fromkeys(paths, Coverage({1: True})))
    receipt.files, receipt.notes = paths, ["\x1b[2J" * 500] * 9
    receipt.failed = [Failure(path, "f", "why " * 500) for path in paths]
    receipt.suspects = [Suspect(path, "f()" * 99, "1", "2", "model") for path in paths]

    text = "\n".join(receipt.lines())

    assert len(text.encode()) < 4096
    assert "\x1b" not in text
    assert receipt.exit_code == 3


def test_two_functions_do_not_get_the_same_test():
    adding = Record("Q.add", ("q = Q()", "q.add(1)"), [Check("equals", "len(q)", "1")], [], 1)
    length = Record("Q.__len__", ("q = Q()", "q.add(1)", "len(q)"), [Check("equals", "result", "1")], [], 1)
    empty = Record("Q.__len__", ("q = Q()", "len(q)"), [Check("equals", "result", "0")], [], 1)

    kept = without_twins([Test([adding]), Test([length]), Test([empty])], Style(is_pytest=True, is_typed=False))

    assert [test.records for test in kept] == [[adding], [empty]]


async def test_a_fault_on_one_file_leaves_the_others_their_tests():
    class Subject:
        def __init__(self, name, write):
            self.test_path, self.functions, self.write = name, [Function(name, "f", range(1, 2))], write

        explore = values_prompt = prompt = lambda *_: None

    class Host:
        slots = 1

        async def window(self):
            return 4096

    subjects = [Subject("a", lambda _: 1 / 0), Subject("b", lambda _: Written("tests", 1))]
    drafting = Drafting(subjects, {"a": None, "b": None}, 1, None, 1, Progress())

    await drafting.run([Host()])

    assert drafting.written == {"b": 1} and "ZeroDivisionError" in drafting.obstacles[subjects[0].functions[0]]
