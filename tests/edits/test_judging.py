import inspect
import random
from pathlib import Path

import pytest

from local_coding_slm.workspace.root import Workspace
from tests.support import damage
from tests.support.proposals import Refused, block, propose, read_files
from tests.support.sample_sources import SAMPLES

KEEP = "def keep(a):\n    if a < 0:\n        return None\n    return a * 2\n"
HELPER = "def helper(a):\n    return a + 1\n"
OLD = f"{KEEP}\n\n{HELPER}"


def problems(answer, files, task, **terms):
    return [(problem.kind, problem.detail) for problem in propose(answer, files, task, **terms).problems]


def test_an_edit_cannot_delete_what_a_block_could_not():
    with pytest.raises(Refused, match="helper would be lost"):
        read_files(f"a.py\n<<<<<<< SEARCH\n{HELPER}=======\n>>>>>>> REPLACE", {"a.py": OLD}, "Change keep.")
    edit = "<<<<<<< SEARCH\nimport java.util.List;\n=======\n>>>>>>> REPLACE"
    with pytest.raises(Refused, match="import of List"):
        read_files(edit, {"Box.java": SAMPLES["Box.java"]}, "Change first.")


@pytest.mark.parametrize("body", ["# wie zuvor\n    pass", "...", "raise NotImplementedError", "return None"])
def test_a_stub_never_replaces_a_body(body):
    stub = f"def helper(a):\n    {body}\n"
    answer = block("a.py", f"{KEEP.replace('2', '3')}\n\n{stub}")
    assert read_files(answer, {"a.py": OLD}, "Triple in keep.") == {"a.py": OLD.replace("2", "3")}
    with pytest.raises(Refused, match="stub"):
        read_files(block("a.py", stub), {"a.py": OLD}, "Speed helper up.")


def test_a_short_body_that_the_task_spells_out_is_no_stub():
    assert read_files(block("a.py", "def helper(a):\n    return 0\n"), {"a.py": OLD}, "Make helper return 0.")


@pytest.mark.parametrize("remark", damage.REST)
def test_a_remark_in_place_of_a_branch_is_an_omission_in_any_language(remark):
    answer = block("a.py", OLD.replace("if a < 0:\n        return None", f"# {remark}"))
    with pytest.raises(Refused, match="leaves part"):
        read_files(answer, {"a.py": OLD}, "Change helper.")


@pytest.mark.parametrize("task", ["Add logging.", "Use f-strings everywhere.", "Make helper add two."])
def test_a_branch_that_goes_unasked_is_a_problem(task):
    answer = block(
        "a.py",
        OLD.replace("    if a < 0:\n        return None\n", "").replace("+ 1", "+ 2" if "two" in task else "+ 1"),
    )
    [(kind, detail)] = problems(answer, {"a.py": OLD}, task)
    assert kind == "unasked" and "keep" in detail


def test_a_caller_may_follow_the_definition_that_the_task_names():
    old = f"{HELPER}\n\ndef caller():\n    return helper(1)\n"
    assert not problems(
        block("a.py", old.replace("(a)", "(a, b)").replace("(1)", "(1, 2)")),
        {"a.py": old},
        "Give helper a second parameter.",
    )


@pytest.mark.parametrize(
    ("path", "old", "new", "found"),
    [
        ("a.py", HELPER, HELPER.replace("+ 1", "+ STEP"), ("unbound", "STEP")),
        ("a.py", HELPER, HELPER.replace("return a", "return value"), ("unbound", "value")),
        ("a.py", HELPER, f"from .gone import x\n\n\n{HELPER}", ("import", ".gone")),
        ("a.py", HELPER, f"from . import x\n\n\n{HELPER}", ("import", ".")),
        (
            "a.js",
            "const f = (a) => a;\nconst g = (b) => b;\n",
            "const f = (a) => b;\nconst g = (b) => b;\n",
            ("unbound", "b"),
        ),
        ("a.tsx", "const A = () => <p />;\n", "const A = () => <Box><p /></Box>;\n", ("unbound", "Box")),
        ("a.ts", "export const a = 1;\n", "import { b } from '../b';\nexport const a = b;\n", ("import", "../b")),
        ("a.py", HELPER, HELPER + "\n\n" + HELPER.replace("1", "2"), ("twice", "helper")),
    ],
)
def test_names_that_lead_nowhere_are_problems(tmp_path, path, old, new, found):
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / path).write_text(old)
    assert problems(block(f"src/{path}", new), {f"src/{path}": old}, "Change it.", workspace=Workspace(tmp_path)) == [
        found
    ]


def test_what_was_unbound_before_and_what_the_platform_binds_are_none():
    old = "function f({ a, b: [c = 1] }, ...rest) {\n  return $(a, c, rest);\n}\n"
    new = old.replace("return", "for (const d of rest) try { fetch(d); } catch (e) { console.log({ e }); }\n  return")
    assert not problems(block("a.js", new), {"a.js": old}, "Fetch in f.")


def test_tests_must_import_the_module_that_exists(tmp_path):
    (tmp_path / "a.py").write_text(OLD)
    for module, found in (
        ("a", []),
        ("test_a", [("import", "test_a (the file itself)")]),
        ("your_module", [("import", "your_module (meaning a.py)")]),
    ):
        answer = block(
            "test_a.py",
            f"import pytest\nfrom {module} import keep\n\n\ndef test_keep():\n    assert keep(1) == pytest.approx(2)\n",
        )
        assert (
            problems(answer, {"a.py": OLD}, "Test it.", tool="local_generate_tests", workspace=Workspace(tmp_path))
            == found
        )


def test_a_rename_that_leaves_a_use_in_another_file_is_a_problem():
    files = {"a.py": "class A:\n    def get(self):\n        return go(1)\n", "b.py": "def f(a):\n    return a.get()\n"}
    assert problems(block("a.py", files["a.py"].replace("get", "fetch")), files, "Rename get to fetch.") == [
        ("still_used", "A.get")
    ]
    files = {"a.py": OLD, "b.py": "from a import helper\n"}
    assert problems(block("a.py", KEEP), files, "Remove helper.", reply="YES") == [("import", "helper from a")]


def test_a_rename_that_changes_more_than_names_is_a_problem():
    answer = block("a.py", OLD.replace("helper", "aide").replace("a + 1", "a[1]"))
    assert problems(answer, {"a.py": OLD}, "Rename helper to aide.") == [
        ("unasked", "more than names changed in helper")
    ]


def test_a_definition_that_is_renamed_or_added_beside_the_task_is_a_problem():
    answer = block(
        "a.py", OLD.replace("helper", "aide").replace("keep", "retain") + "\n\ndef area(w):\n    return w * w\n"
    )
    assert problems(answer, {"a.py": OLD}, "Rename helper to aide.") == [
        ("unasked", "keep is renamed"),
        ("unasked", "area is added"),
    ]


def test_a_file_that_the_task_asks_for_must_be_written(tmp_path):
    (tmp_path / "a.py").write_text(OLD)
    answer, task = block("a.py", KEEP) + block("help.py", HELPER), "Move helper to a new file helping.py."
    assert problems(answer, {"a.py": OLD}, task, workspace=Workspace(tmp_path)) == [("unwritten", "")]


def test_where_the_grammar_fails_lines_tell_what_is_lost():
    old = (
        "namespace a VISIBLE(default) {\nBEGIN_A\nclass B {\n  B() NOEXCEPT_IF(x) {\n"
        "    go();\n  }\n  int f() { return 1; }\n};\nEND_A\n}\n"
    )
    answer = block("a.h", old.replace("  B() NOEXCEPT_IF(x) {\n    go();\n  }\n", "").replace("1", "2"))
    proposal = propose(answer, {"a.h": old}, "Return 2 in f.")
    assert not proposal.changes or "go();" in proposal.changes[0].after


def real_sources():
    """This project's own modules, and the samples of the other languages with more functions put in."""
    modules = sorted(Path(inspect.getfile(Workspace)).parent.glob("*.py"))
    files = [[(path.name, path.read_text(encoding="utf-8")) for path in modules if path.stat().st_size > 1500]]
    shapes = {
        "a.js": ("", "function f{n}(a) {{\n  if (a > {n}) {{\n    go(a);\n  }}\n  return a + {n};\n}}\n", ""),
        "a.go": (
            "package a\n\n",
            "func f{n}(a int) int {{\n\tif a > {n} {{\n\t\tdo(a)\n\t}}\n\treturn a + {n}\n}}\n",
            "",
        ),
        "a.rs": ("", "fn f{n}(a: i32) -> i32 {{\n    if a > {n} {{\n        go(a);\n    }}\n    a + {n}\n}}\n", ""),
        "A.java": (
            "class A {\n",
            "  int f{n}(int a) {{\n    if (a > {n}) {{\n      go(a);\n    }}\n    return a + {n};\n  }}\n",
            "}\n",
        ),
        "a.rb": ("", "def f{n}(a)\n  if a > {n}\n    go(a)\n  end\n  a + {n}\nend\n", ""),
    }
    for path, (top, function, bottom) in shapes.items():
        files.append([(path, top + "\n".join(function.format(n=n) for n in range(2, 8)) + bottom)])
    return files


def test_no_damaged_answer_loses_a_definition_or_goes_unnamed():
    outcomes = {
        damage.outcome_of_damage(case) for case in damage.cases(real_sources(), damage.DAMAGES, 126, random.Random(1))
    }
    assert outcomes >= {"nothing lost", "no patch", "named as a problem"}
    assert not any(map(str.isupper, outcomes))


def test_correct_answers_become_the_right_patch():
    outcomes = {
        damage.outcome_of_edit(case) for case in damage.cases(real_sources(), damage.EDITS, 84, random.Random(1))
    }
    assert outcomes <= {"right", "right, with a problem"}
