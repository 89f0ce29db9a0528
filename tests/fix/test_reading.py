"""From an answer, in whatever form, to the file that it makes."""

from textwrap import dedent, indent

import pytest

from local_coding_slm.calls.inputs import Source
from local_coding_slm.jobs.job import Finding, Reply
from slm_console.fix.culprits import culprits
from slm_console.fix.drafts import Draft, revised
from slm_console.fix.examples import Examples
from slm_console.fix.questions import Questions
from slm_console.fix.reading import fix_in
from slm_console.fix.spots import spots_in
from slm_console.running.reports.checkers.checker import Diagnostic, Edit

FILE = '''\
import os

LIMIT = os.path.join("a", "b")
DEPTH = os.path.join("c", "d")


class Store:
    @staticmethod
    def place(folder, names=[]):
        """Where it lies."""
        # The first one wins.
        for name in names:
            if name != 'skip':
                return os.path.join(folder, name)  # never a link
        return None


def other():
    return os.getcwd()
'''
JOIN = "os.path.join(folder, name)"
FIXED = FILE.replace(JOIN, "str(Path(folder) / name)").replace("import os\n", "import os\nfrom pathlib import Path\n")


def fixed(answer, mark, text=FILE, path="m.py", *, is_match=False, message="Wrong.", is_cut=False):
    """The file, or the reason for a refusal."""
    draft = Draft(Source(path, text, inline=False), text)
    line = next(number for number, line in enumerate(draft.lines, 1) if mark in line)
    finding = Diagnostic(path, line, draft.lines[line - 1] if is_match else message, is_match=is_match)
    (spot,) = spots_in(draft, draft.unit_at(line), [finding], 0)
    fix = fix_in(spot, Reply(answer if "```" in answer else f"```\n{dedent(answer)}\n```", is_cut), "")
    return fix.message if isinstance(fix, Finding) else revised(draft, [fix]).draft.text


@pytest.mark.parametrize(
    "answer",
    [
        "return str(Path(folder) / name)",
        "from pathlib import Path\nimport sys\n\nreturn str(Path(folder) / name)  # now with pathlib",
        "if name != 'skip':\n    return str(Path(folder) / name)",
        "for name in names:\n    ...\n    if name != 'skip':\n        return str(Path(folder) / name)\nreturn None",
        'def place(folder, names=[]):\n  for name in names:\n    if name != "skip":\n'
        "      return str(Path(folder) / name)\n  return None",
        f"It was:\n```python\nreturn {JOIN}\n```\nNow:\n```python\nreturn str(Path(folder) / name)\n```",
        FIXED,
        FIXED.replace("os.getcwd()", "0").replace('"a"', '"z"'),
    ],
)
def test_each_form_of_answer_changes_only_the_finding_and_keeps_the_comments(answer):
    assert fixed(answer, JOIN) == FIXED


def test_a_docstring_stays_first_when_lines_are_added_below_the_head():
    answer = """
        def place(folder, names=None):
            if names is None:
                names = []
            for name in names:
                if name != 'skip':
                    return os.path.join(folder, name)
            return None"""
    added = '"""Where it lies."""\n        if names is None:\n            names = []\n'

    assert fixed(answer, "names=[]") == FILE.replace("=[]", "=None").replace('"""Where it lies."""\n', added)


def test_a_line_outside_any_definition_is_taken_from_a_whole_file():
    answer = FILE.replace('os.path.join("a", "b")', '"a/b"').replace('os.path.join("c", "d")', '"c/d"')

    assert fixed(answer, "DEPTH") == FILE.replace('os.path.join("c", "d")', '"c/d"')


def test_a_fix_may_be_an_import_alone():
    text = "import os\n\n\ndef dump(row):\n    return json.dumps(row, os.sep)\n"

    assert fixed("import json", "json.dumps", text) == text.replace("import os\n", "import os\nimport json\n")


def test_an_import_goes_with_its_last_use():
    text = "import os\nimport sys\n\n\ndef here():\n    return os.getcwd(), sys.argv\n"
    expected = "import sys\nfrom pathlib import Path\n\n\ndef here():\n    return Path.cwd(), sys.argv\n"

    assert fixed("return Path.cwd(), sys.argv", "getcwd", text) == expected


def test_a_comment_is_the_fix_when_no_code_changes():
    text = "def one():\n    return 1  # type: ignore\n"

    assert fixed("return 1", "return", text) == "def one():\n    return 1\n"
    assert fixed("return 1  # type: ignore[misc]", "return", text) == text.replace("ignore", "ignore[misc]")


def test_a_file_that_no_grammar_reads_has_its_line_replaced():
    text = "a: 1\nimage: old\nb: 2\n"

    assert fixed("image: new", "old", text, "ci.yml", is_match=True) == "a: 1\nimage: new\nb: 2\n"


def test_a_method_of_a_script_is_placed_in_its_class():
    text = "class A {\n  // Why.\n  same(x) {\n    const y = 1;\n    return x == y;\n  }\n}\n"

    assert fixed("same(x) {\n  const y = 1;\n  return x === y;\n}", "==", text, "a.js") == text.replace("==", "===")


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (f"return {JOIN}  # noqa: PTH118", "only silences"),
        ("from typing import Any, cast\nreturn cast(Any, folder) / name", "adds `Any`"),
        ("try:\n    return folder / name\nexcept TypeError:\n    pass", "swallows"),
        ("def place(folder, names=[]):\n    return None", "empties"),
        ("return folder\nprint(name)", "can never run"),
        ("return getattr(os.path, 'join')(folder, name)", "getattr"),
        ("return glue(folder, name)", "`glue`, which nothing defines"),
        ("from os.path import join\nreturn join(folder, name)", "another name"),
        ("return os.path .join(folder, name)", "only the layout"),
        (f"return {JOIN}", "changes nothing"),
        ("return (folder /", "does not parse"),
        (
            "def place(folder):\n    for name in folder:\n        if name != 'skip':\n            return folder / name",
            "parameters",
        ),
    ],
)
def test_an_answer_that_is_no_fix_is_refused(answer, reason):
    assert reason in fixed(answer, JOIN, is_match=True)


@pytest.mark.parametrize(
    ("body", "mark", "answer", "reason"),
    [
        ("total = a + 1\n    return total", "return", "return a + 1", "leaves `total` unused"),
        ("row = go(a)\n    print(row)\n    return row", "return", "return go(a)", "does `go(a)` once more"),
        ("for b in a:\n        out.append(b)", "append", "out.extend(b for b in a)", "does `for … in a` once more"),
        ("for b in a:\n        out.append(b)", "append", "out.extend(b)", "added as one item"),
    ],
)
def test_a_fix_may_not_ignore_the_lines_above_it(body, mark, answer, reason):
    assert reason in fixed(answer, mark, f"def one(a, out):\n    {body}\n")


def test_a_fix_may_change_the_type_of_a_result_only_to_meet_its_annotation():
    text = "def one():\n    print(1)\n    return tuple()\n"

    assert "a list in place of a tuple" in fixed("return []", "return", text)
    assert "return []" in fixed("return []", "return", text.replace("():", "() -> list[int]:"))


def test_a_new_method_that_nothing_calls_is_refused():
    text = 'class A:\n    """About."""\n\n    def __eq__(self, other):\n        return True\n'

    assert "nothing here calls" in fixed(f"{text}\n    def __hash__(self):\n        return 1", "class A", text)


def test_a_line_inside_brackets_keeps_its_indent():
    text = 'def one():\n    warn(\n        "old",\n        Kind,\n    )\n'

    assert fixed('warn(\n"old",\n    Kind, level=2,\n)', "warn", text) == text.replace("Kind,", "Kind, level=2,")


def test_a_second_attempt_shows_the_loop_around_a_statement():
    text = "def one(a):\n    out = []\n    for b in a:\n        out.append(b)\n    return out\n"
    draft, finding = Draft(Source("m.py", text, inline=False), text), Diagnostic("m.py", 4, "Wrong.")

    assert [tuple(next(spots_in(draft, "one", [finding], attempt)).asked) for attempt in range(3)] == [
        (4, 4),
        (2, 4),
        (1, 5),
    ]


def test_context_that_begins_in_a_deeper_block_keeps_its_shape():
    body = "".join(f"        go({number})\n" for number in range(14))
    text = f"def one(a):\n    if a:\n{body}    return a\n"
    (spot,) = spots_in(Draft(Source("m.py", text, inline=False), text), "one", [Diagnostic("m.py", 17, "Wrong.")], 0)

    question = Questions(None, Examples(), "", 0).prompt([spot], 4096, ()).messages[-1].content

    assert "```python\n    go(2)\n" in question and "\n    go(13)\nreturn a\n" in question


def test_a_type_may_not_be_dropped():
    assert "drops the type" in fixed("def one(a):\n    return a + 1", "def", "def one(a: str):\n    return a + 1\n")


def test_a_cut_answer_is_refused_though_it_parses():
    assert "cut off" in fixed("```python\nreturn str(Path(folder))", JOIN, is_cut=True)


def test_a_definition_may_go_only_if_no_other_file_can_use_it():
    text = "const unused = 1;\nexport const shared = 2;\nconsole.log(3);\n"

    assert fixed("", "unused", text, "a.js", message="'unused' is never used.") == text.partition("\n")[2]
    assert "other files" in fixed("", "shared", text, "a.js", message="'shared' is never used.")


@pytest.mark.parametrize(("hints", "most_runs"), [({}, 10), ({"a": [7], "b": [400], "c": [999]}, 3), ({"a": [8]}, 11)])
def test_three_culprits_among_a_thousand_share_their_runs(hints, most_runs):
    causes, runs = {"a": 7, "b": 400, "c": 999}, []

    def failures_of(some):
        runs.append(some)
        return {name for name, cause in causes.items() if cause in some}

    assert culprits(range(1000), dict.fromkeys(causes, ()) | hints, failures_of) == {7: "a", 400: "b", 999: "c"}
    assert len(runs) <= most_runs


@pytest.mark.parametrize(
    ("answer", "expected"),
    [("a = 2; var b = 3;", "a = 2; var b = 3;"), ("a = 2, b = 3;", "it assigns `b` without declaring it")],
)
def test_a_script_variable_does_not_become_a_global(answer, expected):
    text = "function f() {\n  var a = 1;\n  var a = 2, b = 3;\n  return a + b;\n}\n"

    assert expected in fixed(answer, "a = 2", text, "m.js", message="'a' is already defined.")


def test_the_last_declaration_of_a_script_variable_stays():
    text = "function f() {\n  var a = 1;\n  var a = 2;\n  return a;\n}\n"
    answer = text.replace("var ", "")

    assert "without declaring" in fixed(answer, "a = 2", text, "m.js", message="'a' is already defined.")


@pytest.mark.parametrize(("operator", "expected"), [("===", "a === b"), ("!==", "into its opposite")])
def test_a_comparison_is_not_inverted(operator, expected):
    text = "function f(a, b) {\n  return a == b;\n}\n"

    assert expected in fixed(f"return a {operator} b;", "==", text, "m.js")


def test_an_answer_may_hold_one_of_the_statements_that_were_asked_for():
    handler = "try:\n    b = int(a)\nexcept ValueError:\n    raise KeyError(a)"
    text = f"def one(a):\n    b = a\n    if a:\n{indent(handler, ' ' * 8)}\n    return b\n"
    draft = Draft(Source("m.py", text, inline=False), text)
    (spot,) = spots_in(draft, "one", [Diagnostic("m.py", 7, "Wrong.")], 2)

    fix = fix_in(spot, Reply(f"```\n{handler} from None\n```"), "")

    assert revised(draft, [fix]).draft.text == text.replace("KeyError(a)", "KeyError(a) from None")


@pytest.mark.parametrize(("pattern", "is_kept"), [("/[/]a$/", True), ("/a$/", False)])
def test_a_literal_changes_only_as_the_checker_proposes(pattern, is_kept):
    text = "function f(x) {\n  return /[\\/]a$/.test(x);\n}\n"
    draft = Draft(Source("m.js", text, inline=False), text)
    finding = Diagnostic("m.js", 2, "Needless escape.", unsafe_edits=(Edit((2, 12), (2, 13), ""),))
    (spot,) = spots_in(draft, "f", [finding], 0)

    fix = fix_in(spot, Reply(f"```\nreturn {pattern}.test(x);\n```"), "")

    assert isinstance(fix, Finding) is not is_kept


@pytest.mark.parametrize(
    ("arguments", "expected"), [("folder, 'a'", "Path(folder, 'a')"), ("'b', 'a'", "drops `folder`")]
)
def test_an_example_in_a_docstring_keeps_its_arguments(arguments, expected):
    text = 'def one():\n    """As in:\n\n    show(os.path.join(folder, \'a\'))\n    """\n'
    answer = text.replace("os.path.join(folder, 'a')", f"Path({arguments})")

    assert expected in fixed(answer, "os.path", text, is_match=True)


def test_adjacent_strings_move_with_their_statement():
    text = 'def one():\n    if a:\n        raise E(\n            "a"\n            "b"\n        )\n'

    assert fixed('raise E(\n    "a"\n    "b"\n) from None', "raise", text) == text.replace("  )\n", "  ) from None\n")
