"""Words grant nothing: something goes only if the caller allows it and the answer says so."""

import pytest

from local_coding_slm.edits.narrowing import kind_asked
from local_coding_slm.workspace.root import Workspace
from tests.support.proposals import Refused, block, propose, read_files

KEEP = "def keep(a):\n    if a < 0:\n        return None\n    return a * 2\n"
HELPER = "def helper(a):\n    return a + 1\n"
OLD = f"{KEEP}\n\n{HELPER}"
TRIPLED = KEEP.replace("2", "3")
NAMING = ["Remove helper.", "Let's remove helper.", "Entferne `helper()`.", "Do not remove helper."]


@pytest.mark.parametrize("task", NAMING)
def test_leaving_a_definition_out_never_removes_it_and_raises_one_question(task):
    proposal = propose(block("a.py", TRIPLED), {"a.py": OLD}, task)
    assert (proposal.changes[0].after, proposal.draft.doubts) == (OLD.replace("2", "3"), ("helper",))


@pytest.mark.parametrize(
    ("answer", "reply"),
    [
        (block("a.py", KEEP), "Yes."),
        (block("a.py", KEEP), "REMOVE helper"),
        (block("a.py", KEEP) + "REMOVE helper", ""),
        (block("a.py", f"{KEEP}# REMOVE: helper"), ""),
        ("REMOVE `helper`", ""),
        (f"a.py\n<<<<<<< SEARCH\n    return a * 2\n\n\n{HELPER}=======\n    return a * 2\n>>>>>>> REPLACE", ""),
    ],
    ids=range(6),
)
@pytest.mark.parametrize(("task", "allowed"), [("Let's remove helper.", False), ("Tidy up.", True)])
def test_it_goes_if_the_caller_allows_it_and_the_answer_says_so(answer, reply, task, allowed):
    proposal = propose(answer, {"a.py": OLD}, task, allow_removals=allowed, reply=reply)
    assert (proposal.changes[0].after, proposal.removed) == (KEEP, ("a.py::helper",))


def test_the_answers_word_alone_removes_nothing():
    answer = block("a.py", TRIPLED) + "REMOVE helper"
    assert read_files(answer, {"a.py": OLD}, "Drop the unused functions.") == {"a.py": OLD.replace("2", "3")}


def test_an_order_that_names_nothing_in_the_files_is_content():
    assert read_files(block("a.sql", "DELETE FROM users"), {}, "Write a.sql.") == {"a.sql": "DELETE FROM users\n"}


def test_under_allow_removals_an_answer_of_one_function_leaves_the_others():
    old = OLD + "".join(f"\n\ndef f{n}():\n    return go({n})\n" for n in range(3))
    found = read_files(block("a.py", TRIPLED), {"a.py": old}, "Triple.", allow_removals=True, reply="YES")
    assert found == {"a.py": old.replace("a * 2", "a * 3")}


def test_a_statement_may_move_into_a_function_but_is_not_lost_beside_a_new_one():
    moved = f"{HELPER}\n\ndef main():\n    helper(1)\n"
    assert read_files(block("a.py", moved), {"a.py": f"{HELPER}\n\nhelper(1)\n"}, "Add main.") == {"a.py": moved}
    found = read_files(block("a.py", f"{moved}\n\n{KEEP}"), {"a.py": f"{moved}\n\nmain()\n"}, "Add keep.")
    assert found["a.py"].endswith("\nmain()\n")


def test_files_go_by_the_same_rule():
    files = {"src/a.py": OLD, "b.py": "x = 1\n"}
    assert read_files(block("b.py", "x = 2"), files, "Delete a.py and set x to 2.") == {"b.py": "x = 2\n"}
    assert read_files("REMOVE a.py", files, "Delete a.py.") == {"src/a.py": None}
    with pytest.raises(Refused, match="does not name"):
        read_files("REMOVE a.py", files, "Tidy up.")


@pytest.mark.parametrize(
    "answer",
    [
        block("src/c.py", HELPER.replace("1", "5")) + "RENAME a.py c.py",
        block("src/c.py", HELPER.replace("1", "5")) + "REMOVE src/a.py",
        block("src/c.py", OLD.replace("1", "5")),
    ],
)
def test_a_file_is_renamed(answer):
    proposal = propose(answer, {"src/a.py": OLD}, "Rename a.py to c.py, and add 5 in helper.", reply="YES")
    assert {(change.path, change.after, change.renamed_from) for change in proposal.changes} == {
        ("src/c.py", OLD.replace("+ 1", "+ 5"), "src/a.py"),
        ("src/a.py", None, None),
    }


ONE_FUNCTION = {
    "a.py": ("import os\nimport sys\n\n\n", 'def f():\n    return f"{os.sep}1"\n'),
    "a.js": ("import os from 'os';\nimport './polyfill';\n\n", "function f() {\n  return `${os.EOL}1`;\n}\n"),
    "a.go": ('package a\n\nimport "os"\n\n', "func f() {\n\tos.Exit(1)\n}\n"),
    "a.c": ("#include <stdlib.h>\n\n", "void f(void) {\n  exit(1);\n}\n"),
    "a.rb": ("require 'json'\n\n", "def f\n  JSON.dump(1)\nend\n"),
    "a.rs": ("use std::io::Write;\n\n", "fn f(w: W) {\n    w.write(1);\n}\n"),
}


@pytest.mark.parametrize("allowed", [False, True])
@pytest.mark.parametrize("task", ["Use 2.", "Convert it to use 2, and keep the imports."])
@pytest.mark.parametrize("path", ONE_FUNCTION)
def test_a_files_only_function_may_come_back_without_the_imports(path, task, allowed):
    top, function = ONE_FUNCTION[path]
    found = read_files(block(path, function.replace("1", "2")), {path: top + function}, task, allow_removals=allowed)
    assert found == {path: top + function.replace("1", "2")}


@pytest.mark.parametrize(
    ("path", "used", "unused", "rest"),
    [
        ("a.py", "import json\n", "import os\n", "\n\ndef f(row):\n    return json.dumps(row)\n"),
        ("a.ts", "import { a } from 'a';\n", "import { b } from 'b';\n", "\nexport const c = a;\n"),
        ("A.java", "import a.B;\n", "import a.C;\n", "\nclass A {\n    B b;\n}\n"),
        ("a.rs", "use a::B;\n", "use a::C;\n", "\nfn f(b: B) {}\n"),
    ],
)
def test_an_unused_import_may_go_whatever_the_task_says(path, used, unused, rest):
    assert read_files(block(path, used + rest), {path: used + unused + rest}, "Fix the lint errors.") == {
        path: used + rest
    }


@pytest.mark.parametrize(
    ("path", "rest", "other"),
    [
        ("test_a.py", "def test_a(fee):\n    assert 1\n", ""),
        ("test_a.py", '@uses("fee")\ndef test_a():\n    assert 1\n', ""),
        ("conftest.py", "N = 1\n", ""),
        ("post/__init__.py", "N = 1\n", ""),
        ("post/compat.py", "N = 1\n", "from post.compat import (\n    N,\n    fee,\n)\n"),
        ("post/compat.py", "N = 1\n", "from post import compat\n\ncompat.fee()\n"),
    ],
)
def test_an_import_stays_if_it_is_a_fixture_or_others_take_it_from_there(tmp_path, path, rest, other):
    old = f"import os\nfrom ship import fee\n\n{rest}"
    (tmp_path / "post").mkdir()
    (tmp_path / path).write_text(old)
    (tmp_path / "main.py").write_text(other)
    found = read_files(block(path, rest), {path: old}, "Remove unused imports.", workspace=Workspace(tmp_path))
    assert found == {path: old.removeprefix("import os\n")}


def test_an_edit_cannot_remove_a_re_export():
    edit = "<<<<<<< SEARCH\npub use a::B;\n=======\n>>>>>>> REPLACE"
    with pytest.raises(Refused, match="import of B"):
        read_files(edit, {"a.rs": "pub use a::B;\n\nfn f() {}\n"}, "Fix the lint errors.")


@pytest.mark.parametrize(
    ("answer", "terms", "kind"),
    [
        (f"# Doubles.\n{OLD}", {}, "no_change"),
        (f"# Doubles.\n{KEEP}", {}, "unreadable"),
        (OLD, {}, "unreadable"),
        (f"# Doubles.\n{OLD}".replace("2", "3"), {"only": "additions"}, "unreadable"),
    ],
    ids=range(4),
)
def test_a_discarded_answer_is_not_one_that_needs_no_change(answer, terms, kind):
    proposal = propose(block("a.py", answer), {"a.py": f"# Doubles.\n{OLD}"}, "Tidy up.", **terms)
    assert [problem.kind for problem in proposal.problems] == [kind]


def test_comments_go_only_under_allow_removals():
    assert read_files(block("a.py", OLD), {"a.py": f"# Doubles.\n{OLD}"}, "No comments.", allow_removals=True) == {
        "a.py": OLD
    }


@pytest.mark.parametrize(
    ("task", "kind"),
    [
        ("Add docstrings. Use Google style.", "comments"),
        ("Add docstrings. Use Google style. Wrap lines at 80 columns.", "comments"),
        ("Please write a one-line doc comment for every public function and class in src/a.ts", "comments"),
        ("Add missing type hints to parse.", "annotations"),
        ("Add docstrings and type hints.", None),
        ("Add logging and comments.", None),
        ("Add a docstring to f and return 2.", None),
        ("Add a docstring to f, rename g.", None),
        ("Add a function that strips comments.", None),
        ("Add support for comments.", None),
        ("Add a comment field to Order.", None),
        ("Remove all comments.", None),
        ("Fix parse. Add docstrings.", None),
    ],
)
def test_a_task_is_narrowed_only_if_its_first_sentence_asks_for_nothing_else(task, kind):
    assert kind_asked(task) == kind
