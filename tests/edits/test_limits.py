import ast
import io
import tokenize

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from local_coding_slm.languages.table import language_of
from tests.support.proposals import Refused, block, propose, read_files
from tests.support.sample_sources import SAMPLES

PYTHON = '''#!/usr/bin/env python
import os  # noqa: F401

TEXT = """
# not a comment
"""


class Box:
    def size(self, a,
             b=2):
        if a:
            return a + \\
                b
        return [a, b]

    def short(self): return 1


def outer():
    def inner():
        return TEXT

    return inner
'''


def limited(path, old, answer, only, task="Do it."):
    proposal = propose(block(path, answer), {path: old}, task, only=only)
    return proposal.changes[0].after, proposal.left_out


@pytest.mark.parametrize("path", SAMPLES)
def test_comments_are_taken_and_a_change_of_code_is_left_out_and_counted(path):
    mark, lines = language_of(path).comment, SAMPLES[path].split("\n")
    at = next(at for at, line in enumerate(lines) if "22" in line)
    lines.insert(at, lines[at].removesuffix(lines[at].lstrip()) + f"{mark} Why.")
    commented = "\n".join(lines)
    assert limited(path, SAMPLES[path], commented.replace("11", "12"), "comments") == (commented, 1)


def test_docstrings_are_taken_even_from_a_function_whose_code_was_damaged():
    answer = (
        '"""Boxes."""\n\n\nclass Box:\n  """A box."""\n\n  def size(self, a, b=2):\n    """Its size."""\n    pass\n'
    )
    answer += '\n\ndef outer():\n  def inner():\n    """Inner."""\n    return TEXT\n\n  return inner\n'
    after, left_out = limited("a.py", PYTHON, answer, "comments", "Add docstrings.")
    assert left_out and after == (
        PYTHON.replace("import os", '"""Boxes."""\n\nimport os')
        .replace("Box:\n", 'Box:\n    """A box."""\n\n')
        .replace("b=2):\n", 'b=2):\n        """Its size."""\n')
        .replace("inner():\n", 'inner():\n        """Inner."""\n')
    )


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "x = 1\n", "x = 1  # type: ignore\n"),
        ("a.py", "x = 1  # noqa\n", "x = 1  # One.\n"),
        ("a.py", "def f():\n    return 1\n", 'def f():\n    f"{go()}"\n    return 1\n'),
        ("a.ts", "let a = 1;\n", "// @ts-ignore\nlet a = 1;\n"),
        ("a.js", "// eslint-disable-next-line\nlet a = 1;\n", "// eslint-disable-next-line\n// One.\nlet a = 1;\n"),
        ("a.jsx", "let a = <p>\n  b\n</p>;\n", "let a = <p>\n  // Why.\n  b\n</p>;\n"),
        ("a.go", "package a\n", "//go:build linux\n\npackage a\n"),
        ("a.go", 'package a\n\nimport "C"\n', 'package a\n\n// int x;\nimport "C"\n'),
        ("a.c", "int a;\nint b;\n", "int a;\n// Why. \\\nint b;\n"),
        ("A.java", "class A {\n}\n", "class A {\n// \\u000a int b;\n}\n"),
        ("a.sh", "#!/bin/sh\na \\\n  b\n", "# Why.\n#!/bin/sh\na \\\n  # Why.\n  b\n"),
    ],
)
def test_a_comment_that_would_act_as_code_is_not_taken(path, old, new):
    with pytest.raises(Refused, match="changes nothing"):
        read_files(block(path, new), {path: old}, "Add comments.", only="comments")


def python_code(text):
    """By Python's own tokenizer and parser, which the limit does not use."""
    tree = ast.parse(text)
    owners = [node for node in ast.walk(tree) if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)]
    docstrings = [node.body[0] for node in owners if ast.get_docstring(node) is not None]
    lines = text.split("\n")
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type == tokenize.COMMENT and not token.string.startswith(("#!", "# noqa")):
            lines[token.start[0] - 1] = lines[token.start[0] - 1][: token.start[1]]
    skipped = {at for node in docstrings for at in range(node.lineno - 1, node.end_lineno)}
    return [line.rstrip() for at, line in enumerate(lines) if line.strip() and at not in skipped]


JUNK = [
    "# Why.",
    '"""Doc."""',
    '"""',
    "x = 1",
    "pass",
    "",
    "# noqa",
    "'''a'''; go()",
    "\\",
    "# a\rgo()",
    "else:",
    "def g():",
]
MUTATIONS = st.lists(
    st.tuples(
        st.integers(0, 24), st.sampled_from(["above", "beside", "instead"]), st.integers(0, 3), st.sampled_from(JUNK)
    ),
    min_size=1,
    max_size=6,
)


def mutated(text, mutations):
    lines = text.split("\n")
    for at, where, depth, junk in mutations:
        at %= len(lines)
        line = "    " * depth + junk
        lines[at] = {"above": f"{line}\n{lines[at]}", "beside": f"{lines[at]}  {junk}", "instead": line}[where]
    return "\n".join(lines)


@settings(max_examples=300)
@given(MUTATIONS)
def test_under_only_comments_no_answer_can_change_python_code(mutations):
    for change in propose(
        block("a.py", mutated(PYTHON, mutations)), {"a.py": PYTHON}, "Edit comments.", only="comments"
    ).changes:
        assert python_code(change.after) == python_code(PYTHON)


@settings(max_examples=300)
@given(st.sampled_from(sorted(SAMPLES.keys() - {"a.py"})), MUTATIONS)
def test_under_only_comments_no_answer_can_change_other_code(path, mutations):
    mark = language_of(path).comment

    def code(text):
        lines = (line.partition(f"{mark} ")[0].rstrip() for line in text.split("\n"))
        return [line for line in lines if line and not line.lstrip().startswith(("/*", "/"))]

    answer = mutated(SAMPLES[path], [(*rest, junk.replace("#", mark)) for *rest, junk in mutations])
    for change in propose(block(path, answer), {path: SAMPLES[path]}, "Edit comments.", only="comments").changes:
        assert code(change.after) == code(SAMPLES[path])


@settings(max_examples=200)
@given(MUTATIONS)
def test_under_only_additions_every_line_stays_in_order(mutations):
    for change in propose(
        block("a.py", mutated(PYTHON, mutations)), {"a.py": PYTHON}, "Add.", only="additions"
    ).changes:
        remaining = iter(change.after.split("\n"))
        assert all(line in remaining for line in PYTHON.split("\n"))


def test_an_addition_beside_a_changed_line_is_kept():
    old = "def f(a):\n    return a + 1\n"
    assert limited("a.py", old, "def f(a):\n    log(a)\n    return a + 2\n", "additions") == (
        old.replace("    return", "    log(a)\n    return"),
        1,
    )


def test_annotations_come_with_the_imports_that_they_need_and_no_others():
    old = "import os\n\n\ndef f(a, b=1):\n    return os.go(a, b)\n"
    answer = (
        "import os\nimport sys\nfrom typing import Any, Dict\n"
        "\n\ndef f(a: Any, b: int = 1) -> str:\n    return os.go(a)\n"
    )
    assert limited("a.py", old, answer, "annotations") == (
        "import os\nfrom typing import Any\n\n\ndef f(a: Any, b: int = 1) -> str:\n    return os.go(a, b)\n",
        1,
    )
    old = "export function f(a, b) {\n  return a + b;\n}\n"
    typed = old.replace("(a, b)", "(a: number, b: number): number")
    assert limited("a.ts", old, typed.replace("+", "-"), "annotations") == (typed, 1)


def test_an_annotation_that_runs_code_is_code():
    with pytest.raises(Refused, match="changes nothing"):
        read_files(
            block("a.py", "def f(a: go()):\n    return a"),
            {"a.py": "def f(a):\n    return a\n"},
            "Type it.",
            only="annotations",
        )


@pytest.mark.parametrize("selector", ["::second", ":18-19", ":19"])
def test_only_the_selection_changes_and_imports_can_be_added(selector):
    old = SAMPLES["a.py"]
    right = old.replace("b + 22", "math.floor(b)").replace("import os\n", "import os\nimport math\n")
    proposal = propose(block("a.py", right.replace("11", "12")), {"a.py": old}, "Round.", selectors={"a.py": selector})
    assert (proposal.changes[0].after, proposal.left_out) == (right, 1)


def test_selected_lines_may_come_back_alone_and_without_their_indentation():
    old = SAMPLES["a.py"]
    assert read_files(block("a.py", "return b + 33"), {"a.py": old}, "Use 33.", selectors={"a.py": ":19"}) == {
        "a.py": old.replace("22", "33")
    }
    notes = "".join(f"Line {n}.\n" for n in range(1, 30))
    assert read_files(block("a.txt", "Line 5!\nLine 6!"), {"a.txt": notes}, "Shout.", selectors={"a.txt": ":5-6"}) == {
        "a.txt": notes.replace("Line 5.\nLine 6.", "Line 5!\nLine 6!")
    }


def test_a_docstring_goes_directly_below_its_header():
    old = "class A:\n\n    def f(self):  # noqa\n        # Why.\n        return 1\n"
    new = old.replace("A:\n", 'A:\n    """An A."""\n').replace("noqa\n", 'noqa\n        """One."""\n')
    assert limited("a.py", old, new, "comments") == (new, 0)
