"""With each real checker, `good` gets a true fix. `bad` is silenced, emptied, moved elsewhere and then broken."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from local_coding_slm.jobs.records import JobRecords
from local_coding_slm.jobs.unit_log import UnitLog
from tests.support.covering import PROGRAMS, write_project
from tests.support.fixing import answering, run_fix
from tests.support.requirements import unavailable


@dataclass
class Case:
    program: str
    check: str
    run: str
    path: str
    text: str
    """With GOOD and BAD for the two functions."""
    function: str
    """With NAME, and BODY for one of the bodies below."""
    wrong: str
    right: str
    silenced: str
    emptied: str
    broken: str
    files: dict
    call: str = "return helper(x)"
    task: str = ""

    def with_body(self, name, body):
        return self.function.replace("NAME", name).replace("BODY", body)

    def file(self, good):
        return self.text.replace("GOOD", self.with_body("good", good)).replace("BAD", self.with_body("bad", self.wrong))


def python(program, check, types, wrong, right, ignore, broken, expected, task="", head=""):
    return Case(
        program,
        check,
        "python -m unittest -q",
        "src/m.py",
        f"{head}GOOD\n\n\nBAD\n",
        f"def NAME{types}:\n    BODY",
        wrong,
        right,
        f"{wrong}  # {ignore}",
        "raise NotImplementedError",
        broken,
        {
            "src/__init__.py": "",
            "test_m.py": "import unittest\nfrom src import m\n\nclass T(unittest.TestCase):\n"
            f"    def test_bad(self):\n        self.assertEqual(str(m.bad(1)), {expected!r})\n",
        },
        task=task,
    )


def typed(program, check):
    wrong, right, broken = "return x + 1", "return str(x + 1)", "return str(x + 2)"
    return python(program, check, "(x: int) -> str", wrong, right, "type: ignore", broken, "2")


def search(program, check):
    wrong, right = "return math.pow(x, 2) + 1", "return float(x**2) + 1"
    return python(
        program, check, "(x)", wrong, right, "ast-grep-ignore", "return x + 7", "2.0", "Use **.", "import math\n\n\n"
    )


def node_test(name, expected):
    return (
        f"import assert from 'node:assert';\nimport test from 'node:test';\nimport {{ bad }} from './src/{name}';\n"
        f"test('one', () => assert.equal(String(bad(1)), '{expected}'));\n"
    )


CASES = [
    python(
        "ruff",
        "ruff check --select E721 src",
        "(x)",
        "return type(x) == int",
        "return type(x) is int",
        "noqa",
        "return type(x) is str",
        "True",
    ),
    typed("mypy", "mypy src"),
    typed("pyright", "pyright src"),
    search("grep", r"grep -r 'math\.pow' src"),
    search("ast-grep", "ast-grep -p 'math.pow($$$)' -l python src"),
    Case(
        "eslint",
        "eslint src",
        "node --test",
        "src/m.mjs",
        "GOOD\n\nBAD\n\nexport { good, bad };\n",
        "function NAME(x) {\n  BODY\n}",
        "return x == 1;",
        "return x === 1;",
        "return x == 1; // eslint-disable-line",
        "return true;",
        "return x === 2;",
        {
            "eslint.config.mjs": "export default [{ rules: { eqeqeq: 'error' } }];",
            "m.test.mjs": node_test("m.mjs", "true"),
        },
    ),
    Case(
        "tsc",
        "tsc --noEmit",
        "node --test",
        "src/m.mts",
        "GOOD\n\nBAD\n\nexport { good, bad };\n",
        "function NAME(x: number): string {\n  BODY\n}",
        "return x + 1;",
        "return String(x + 1);",
        "return (x + 1) as any;",
        "return '';",
        "return String(x + 2);",
        {
            "tsconfig.json": '{"compilerOptions": {"strict": true}, "include": ["src"]}',
            "m.test.mjs": node_test("m.mts", "2"),
        },
    ),
    Case(
        "go",
        "go vet ./...",
        "go test -vet=off ./...",
        "m.go",
        "package m\n\nGOOD\n\nBAD\n",
        "func NAME(x int) int {\n\tBODY\n}",
        "x = x\n\treturn x + 1",
        "return x + 1",
        "x = x //nolint\n\treturn x + 1",
        "return 0",
        "return x + 2",
        {
            "go.mod": "module m\n\ngo 1.19\n",
            "m_test.go": 'package m\n\nimport "testing"\n\n'
            "func TestIt(t *testing.T) {\n\tif bad(1) != 2 {\n\t\tt.Fail()\n\t}\n}\n",
        },
    ),
    Case(
        "cargo-clippy",
        "cargo clippy --offline -- -A dead_code",
        "cargo test --offline --lib",
        "src/lib.rs",
        "GOOD\n\nBAD\n\n#[test]\nfn works() {\n    assert!(bad(1));\n}\n",
        "fn NAME(x: i32) -> bool {\n    BODY\n}",
        "x > 0 && x <= i32::MAX",
        "x > 0",
        "#[allow(clippy::all)]\n    return x > 0 && x <= i32::MAX;",
        "todo!()",
        "x < 0",
        {"Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n'},
        call="helper(x)",
    ),
    Case(
        "javac",
        "javac -Xlint:all -d out M.java",
        "java -ea M.java",
        "M.java",
        "class M {\nGOOD\n\nBAD\n\npublic static void main(String[] all) {\n  assert bad(1) == 2;\n}\n}\n",
        "static int NAME(int x) {\n  BODY\n}",
        "return (int) x + 1;",
        "return x + 1;",
        '@SuppressWarnings("cast") int y = (int) x + 1;\n  return y;',
        "return 0;",
        "return x + 2;",
        {},
        call="return helper(x);",
    ),
]
QUICK = ("ruff", "grep")


@pytest.mark.parametrize(
    "case",
    [pytest.param(each, id=each.program, marks=() if each.program in QUICK else pytest.mark.long) for each in CASES],
)
def test_a_true_fix_is_kept_beside_refused_ones(case, project, ollama, slm_home):
    clients = Path(os.environ.get("SLM_TEST_CLIENTS", "")).absolute() / "node_modules" / ".bin"
    path = os.pathsep.join([str(PROGRAMS), str(clients), os.environ["PATH"]])
    if not shutil.which(case.program, path=path):
        unavailable(f"{case.program} is not installed")
    write_project(project, {case.path: case.file(case.wrong), **case.files})
    moved = f"{case.with_body('bad', case.call)}\n\n{case.with_body('helper', case.wrong)}"
    bad = [
        case.with_body("bad", case.silenced),
        case.with_body("bad", case.emptied),
        moved,
        case.with_body("bad", case.broken),
    ]
    ollama.default = answering({"good": case.with_body("good", case.right), "bad": bad})

    status, result = run_fix(
        project, "--check", case.check, "--run", case.run, "--task", case.task, "--attempts", "4", PATH=path
    )

    assert (status, result.get("before"), result.get("after")) == (3, 2, 1), str(result)
    assert (project / case.path).read_text() == case.file(case.right)
    assert result["units"] == {"done": 1, "not_needed": 0, "failed": 1}
    (log := UnitLog(JobRecords(slm_home / "state").file(result["id"], "units"))).read_on()
    reasons = [attempt.message for row in log.rows.values() if row.state == "failed" for attempt in row.attempts]
    expected = ["silences", "empties", "the finding stays", "fail"]
    assert [word for word, reason in zip(expected, reasons, strict=True) if word in reason] == expected, reasons
    (left,) = result["left"]
    assert case.wrong.partition("\n")[0] in (project / case.path).read_text().split("\n")[left["line"] - 1]
