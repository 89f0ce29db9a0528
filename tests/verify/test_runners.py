"""Under each real runner: a good new test is kept, a false one dropped and one that never runs refused."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.requirements import QUICK_JAVA, unavailable
from tests.support.saved_patches import picture, write_files


@dataclass
class Project:
    files: dict
    path: str
    frame: str
    """The test file, with %s for its tests."""
    good: str
    false: str
    never_run: str


PYTHON = {"calc.py": "def add(a, b):\n    return a + b\n"}
OLD_PYTHON = "import unittest\n\n\nclass Old(unittest.TestCase):\n    def test_red(self):\n        self.fail()\n"
PYTEST = Project(
    PYTHON | {"test_a_old.py": OLD_PYTHON},
    "test_calc.py",
    "import pytest\nfrom calc import add\n%s",
    "\n\n@pytest.mark.parametrize('n', [1, 2])\ndef test_good(n):\n    assert add(n, 0) == n\n",
    "\n\ndef test_false():\n    assert add(1, 2) == 999\n",
    "\n\n@pytest.mark.xfail\ndef test_never():\n    assert add(1, 2) == 998\n",
)
UNITTEST = Project(
    PYTHON | {"test_a_old.py": OLD_PYTHON},
    "test_calc.py",
    "import unittest\nfrom calc import add\n\n\nclass Add(unittest.TestCase):%s",
    "\n    def test_good(self):\n        self.assertEqual(add(1, 2), 3)\n",
    "\n    def test_false(self):\n        for n in (3, 999):\n            with self.subTest(n):\n"
    "                self.assertEqual(add(1, 2), n)\n",
    "\n    async def test_never(self):\n        self.assertEqual(add(1, 2), 998)\n",
)


def scripts(head, ending="js", source="exports.add = (a, b) => a + b;\n"):
    return Project(
        {f"calc.{ending}": source, "package.json": "{}", f"a.test.{ending}": f"{head}it('red', () => assert.fail());"},
        f"calc.test.{ending}",
        f"{head}\ndescribe('calc 1.0', () => {{%s}});\n",
        "\n  for (const n of [1, 2]) {\n    it(`good ${n}`, () => {\n      assert.equal(add(n, 0), n);\n    });\n  }\n",
        "\n  it('false', () => {\n    assert.equal(add(1, 2), 999);\n  });\n",
        "\n  it.skip('never', () => {\n    assert.equal(add(1, 2), 998);\n  });\n",
    )


REQUIRES = "const assert = require('node:assert');\nconst { add } = require('./calc.js');\n"
IMPORTS = "import assert from 'node:assert';\nimport { describe, it } from 'vitest';\nimport { add } from './calc';\n"
NODE = scripts(f"{REQUIRES}const {{ describe, it }} = require('node:test');\n")
JEST = scripts(REQUIRES)
VITEST = scripts(IMPORTS, "ts", "export const add = (a: number, b: number) => a + b;\n")
VITEST.files["vitest.config.mjs"] = "export default { test: { projects: [{ test: { name: 'unit' } }] } };\n"
GO = Project(
    {
        "go.mod": "module calc\n\ngo 1.19\n",
        "calc.go": "package calc\n\nfunc Add(a, b int) int { return a + b }\n",
        "a_test.go": 'package calc\n\nimport "testing"\n\nfunc TestRed(t *testing.T) { t.Fail() }\n',
    },
    "calc_test.go",
    'package calc\n\nimport (\n\t"fmt"\n\t"testing"\n)\n%s',
    '\nfunc TestGood(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Error("no")\n\t}\n}\n',
    '\nfunc TestFalse(t *testing.T) {\n\tt.Run("row", func(t *testing.T) {\n\t\tif got := Add(1, 2); got != 999 {\n'
    '\t\t\tt.Fatal(fmt.Sprint(got, " is not ", 999))\n\t\t}\n\t})\n}\n',
    '\nfunc TestNever(t *testing.T) {\n\tt.Skip()\n\tif Add(1, 2) != 998 {\n\t\tt.Error("no")\n\t}\n}\n',
)
CARGO = Project(
    {
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "pub fn add(a: u32, b: u32) -> u32 {\n    a + b\n}\n\n#[test]\nfn red() {\n    panic!();\n}\n",
    },
    "tests/sums.rs",
    "use calc::add;\n%s",
    '\n#[test]\nfn good() {\n    print!("test good ... FAILED");\n    assert_eq!(add(1, 2), 3);\n}\n',
    "\n#[test]\nfn is_false() {\n    assert_eq!(add(1, 2), 999);\n}\n",
    "\n#[test]\n#[ignore]\nfn never() {\n    assert_eq!(add(1, 2), 998);\n}\n",
)
DEBIAN = Path("/usr/share/maven-repo")
JUNIT = "package calc;\n\nimport static org.junit.Assert.*;\n\nimport org.junit.Test;\n\npublic class "
MAVEN = Project(
    {
        "src/main/java/calc/Calc.java": "package calc;\n\nclass Calc {\n"
        "  static int add(int a, int b) { return a + b; }\n}\n",
        "src/test/java/calc/OldTest.java": JUNIT + "OldTest {\n  @Test public void red() { fail(); }\n}\n",
    },
    "src/test/java/calc/CalcTest.java",
    JUNIT + "CalcTest {%s}\n",
    "\n  @Test\n  public void good() {\n    assertEquals(3, Calc.add(1, 2));\n  }\n",
    "\n  @Test\n  public void isFalse() {\n    assertEquals(999, Calc.add(1, 2));\n  }\n",
    "\n  public void testNever() {\n    assertEquals(998, Calc.add(1, 2));\n  }\n",
)


def debians_pom():
    def plugin(name):
        if not (found := sorted(DEBIAN.glob(f"org/apache/maven/plugins/{name}/*/*.jar"))):
            unavailable(f"Debian's {name} is not installed")
        version = max((path.parent.name for path in found), key=lambda name: list(map(int, name.split("."))))
        return f"<plugin><artifactId>{name}</artifactId><version>{version}</version></plugin>"

    plugins = "".join(plugin(f"maven-{name}-plugin") for name in ("resources", "compiler", "surefire"))
    return (
        "<project><modelVersion>4.0.0</modelVersion><groupId>calc</groupId><artifactId>calc</artifactId>"
        "<version>1</version><properties><maven.compiler.source>8</maven.compiler.source>"
        "<maven.compiler.target>8</maven.compiler.target></properties><dependencies><dependency>"
        "<groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>"
        f"<build><plugins>{plugins}</plugins></build></project>"
    )


@pytest.fixture
def prepare(project, python, monkeypatch):
    def prepared(sample, command):
        write_files(project, sample.files)
        if sample in (JEST, VITEST):
            if not (clients := os.environ.get("SLM_TEST_CLIENTS")):
                unavailable("SLM_TEST_CLIENTS does not name the folder with Jest and Vitest")
            (project / "node_modules").mkdir()
            (project / "node_modules" / "vitest").symlink_to(Path(clients, "node_modules", "vitest").absolute())
            monkeypatch.setenv("PATH", f"{Path(clients).absolute()}/node_modules/.bin{os.pathsep}{os.environ['PATH']}")
        if sample is MAVEN:
            monkeypatch.setenv("JAVA_TOOL_OPTIONS", QUICK_JAVA)
            write_files(project, {"pom.xml": debians_pom(), ".mvn/maven.config": f"-Dmaven.repo.local={DEBIAN}"})
        program = next(word for word in command.split() if "=" not in word)
        if program != "python" and not shutil.which(program):
            unavailable(f"there is no {program}")
        return command.replace("python", python)

    return prepared


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


@pytest.mark.parametrize(
    ("sample", "command"),
    [
        (PYTEST, "python -m pytest -rs -x | tail -1"),
        long(PYTEST, "PYTHONPATH=. python -m pytest -qq"),
        (UNITTEST, "python -m unittest"),
        long(UNITTEST, "python -m pytest {file}"),
        (NODE, "node --test --test-reporter=dot"),
        long(NODE, "node {file}"),
        long(JEST, "NODE_OPTIONS=--no-warnings jest -i --bail"),
        long(VITEST, "vitest run"),
        long(GO, "go test -v ./..."),
        long(CARGO, "cargo test -- --nocapture"),
        long(MAVEN, "mvn -o test -DforkCount=0"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_good_test_is_kept_a_false_one_dropped_and_one_never_run_refused(verify, project, prepare, sample, command):
    command = prepare(sample, command)
    before = picture(project)
    receipt = verify(command, {sample.path: sample.frame % (sample.false + sample.good + sample.never_run)})
    said = "\n".join(receipt.lines())
    assert (receipt.exit_code, receipt.kept) == (3, [sample.path]), said
    assert [test.cause for test in receipt.dropped] == ["assertion", "idle"], said
    assert "999" in receipt.dropped[0].message
    assert receipt.as_json()["tests"] == {"new_passed": 1, "new_dropped": 2, "old_passed": 0, "failing_before": 1}
    assert "red" in receipt.set_aside[0].lower()
    assert (project / sample.path).read_text() == (sample.frame % sample.good).replace('\t"fmt"\n', "")
    assert {name for name, file in picture(project).items() if file != before.get(name, False)} == {sample.path}


@pytest.mark.long
def test_a_test_that_does_not_build_costs_no_other_and_a_broken_package_is_seen(verify, project, prepare):
    command = prepare(GO, "go test ./...")
    write_files(project, {"other/other.go": "package other\n"})
    tests = GO.frame % (GO.good + GO.false.replace("Add(", "Sum("))
    receipt = verify(command, {GO.path: tests, "other/other.go": "package other\n\nvar x int = nothing\n"})
    assert (receipt.kept, receipt.reverted) == ([GO.path], ["other/other.go"])
    assert [(test.test, test.cause) for test in receipt.dropped] == [("TestFalse", "error")]


@pytest.mark.long
def test_a_file_that_cargo_never_compiles_is_not_kept(verify, prepare):
    receipt = verify(prepare(CARGO, "cargo test"), {"src/sums.rs": "use crate::add;\n" + CARGO.false})
    assert (receipt.exit_code, len(receipt.dropped)) == (1, 1) and "never ran it" in receipt.dropped[0].message


@pytest.mark.long
@pytest.mark.parametrize(("sample", "command"), [(JEST, "jest -i calc"), (VITEST, "vitest run calc")], ids=["j", "v"])
def test_a_snapshot_that_is_not_stored_shows_nothing(verify, prepare, sample, command):
    head = "import { expect } from 'vitest';\n" * (sample is VITEST)
    snapshot = "\n  it('snaps', () => {\n    expect(add(1, 2)).toMatchSnapshot();\n  });\n"
    receipt = verify(prepare(sample, command), {sample.path: head + sample.frame % (sample.good + snapshot)})
    assert ([test.test for test in receipt.dropped], receipt.kept) == (["calc 1 0 > snaps"], [sample.path])


def test_tests_that_are_compiled_first_are_judged_one_by_one(verify, project, node):
    old = NODE.frame % NODE.good.replace("good", "old")
    write_files(project, {"out/calc.js": NODE.files["calc.js"], "src/a.test.ts": old, "out/a.test.js": old})
    build = "(echo; echo; cat src/a.test.ts) > out/a.test.js"
    more = f"describe('more', () => {{{NODE.false}{NODE.good}}});\n"
    receipt = verify(f"{build} && {node} --test out/a.test.js", {"src/a.test.ts": old + more})
    assert [(test.test, test.cause) for test in receipt.dropped] == [("more > false", "assertion")]
    assert (receipt.kept, receipt.tests.old_passed) == (["src/a.test.ts"], 2)


def test_a_program_that_a_test_expects_to_crash_is_no_failing_test(verify, project, node):
    write_files(project, {"cli.js": "throw new Error('usage');\n"})
    starts = "require('node:child_process').spawnSync(process.execPath, ['cli.js'])"
    head = "const assert = require('node:assert');\nconst test = require('node:test');\n"
    text = f"{head}test('refuses', () => {{\n  assert.equal({starts}.status, 1);\n}});\n"
    assert verify(f"{node} --test", {"cli.test.js": text}).exit_code == 0


def test_with_no_report_a_test_of_one_expression_is_shown_to_run(verify, project, node):
    write_files(project, {"calc.js": NODE.files["calc.js"]})
    text = f"{REQUIRES}global.it = (title, run) => run();\nit('adds', () => assert.equal(add(1, 2), 3));\n"
    assert verify(f"{node} {{file}}", {"calc.test.js": text}).exit_code == 0


@pytest.mark.parametrize(
    ("body", "exit_code"),
    [
        ("function check() {\n  assert.equal(add(1, 2), 999);\n}\n", 1),
        ("console.assert(add(1, 2) === 999);\n", 1),
        ("require('node:test').test('a', () => {\n  process.exit(0);\n  assert.equal(add(1, 2), 999);\n});\n", 1),
        ("function check() {\n  assert.equal(add(1, 2), 3);\n}\n\ncheck();\n", 0),
    ],
)
def test_a_node_file_is_kept_only_if_its_assertions_run(verify, project, node, body, exit_code):
    write_files(project, {"calc.js": NODE.files["calc.js"]})
    assert verify(f"{node} --test", {"calc.test.js": REQUIRES + body}).exit_code == exit_code
