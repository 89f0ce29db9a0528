"""Whatever form an answer has, its whole tests join the file, run, and leave the older ones as they were."""

import ast
import shutil
import subprocess
import sys
from textwrap import dedent

import pytest

from local_coding_slm.calls.inputs import source_at
from local_coding_slm.jobs.files import JobFile, Terms
from local_coding_slm.jobs.job import Candidate, Finding, NotNeeded, Reply
from local_coding_slm.jobs.kinds import tests as kind
from local_coding_slm.languages.cases import cases_in
from local_coding_slm.languages.syntax import new_syntax_error
from local_coding_slm.workspace.root import Workspace
from tests.support.proposals import block, propose, read_files

FEE = "def fee(weight):\n    return 5 if weight < 10 else 9\n"
LIGHT = "def test_fee():\n    assert fee(1) == 5\n"
HEAVY = "def test_heavy():\n    assert fee(20) == 9\n"
IMPORT = "from ship import fee\n\n\n"


class Project:
    def __init__(self, root, files, target, task="Write tests."):
        for path, text in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)
        workspace, source = Workspace(root), next(iter(files))
        assert kind.Tests.serves(source, target)
        self.root, self.kind = root, kind.Tests(Terms(task, workspace))
        existing = source_at(workspace, target) if target in files else None
        self.file = JobFile(source_at(workspace, source), target, existing)
        self.units = list(self.kind.units(self.file))

    def verdict(self, code, unit=0, is_cut=False):
        answer = f"```\n{code}" + "```" * (not is_cut)
        return self.kind.read([self.units[unit]], Reply(answer, is_cut))[0]

    def written(self, *codes, is_cut=False):
        good = [(self.units[at], self.verdict(code, at, is_cut)) for at, code in enumerate(codes)]
        assert all(isinstance(verdict, Candidate) for _, verdict in good), good
        assembled = self.kind.assemble(self.file, good)
        assert not assembled.refused
        (self.root / self.file.target).parent.mkdir(parents=True, exist_ok=True)
        (self.root / self.file.target).write_text(assembled.text)
        return assembled.text

    def run(self, *command):
        if not shutil.which(command[0]):
            pytest.skip(f"{command[0]} is not installed")
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr


def test_the_units_are_the_public_functions_and_methods_and_each_is_shown_with_what_it_uses(tmp_path):
    source = (
        f"RATE = 2\nOTHER = 3\n\n\n{FEE}\n\ndef _own():\n    return 1\n\n\nclass Cart:\n    def __init__(self, n):\n"
    )
    source += "        self.n = n\n\n    def total(self):\n        return RATE * fee(self.n)\n\n"
    source += "    def size(self):\n        return 1\n"
    project = Project(tmp_path, {"ship.py": source}, "test_ship.py")
    assert [unit.name for unit in project.units] == ["fee", "Cart.total", "Cart.size"]
    shown = project.kind.prompt(project.units[1:2], 4096, []).messages[-1].content
    assert all(text in shown for text in ("RATE = 2", "def fee", "class Cart:", "self.n = n", "from ship import Cart"))
    assert "OTHER" not in shown and "size" not in shown


@pytest.mark.parametrize(
    ("answer", "is_cut"),
    [
        (IMPORT + HEAVY, False),
        (HEAVY, False),
        ("from your_module import fee\n\n\n" + HEAVY, False),
        ("from post.ship import fee\n\n\n" + HEAVY, False),
        ("from ship import fee, price\n\n\n" + HEAVY + "\n\ndef test_price():\n    assert price(1)\n", False),
        (f"{FEE.replace('9', '7')}\n\n{HEAVY}", False),
        (f"{HEAVY}\n\ndef test_broken():\n    assert fee(1 == 5\n", False),
        (f"def test_broken():\n    assert fee('1) == 5\n\n\n{HEAVY}", False),
        (f"{HEAVY}\n\ndef test_cut():\n    assert fee(1) == 1", True),
        (f"{HEAVY}\n\ndef test_unbound():\n    assert fee(make()) == 1\n", False),
    ],
    ids=range(10),
)
def test_the_product_writes_the_import_and_drops_only_what_is_broken(tmp_path, answer, is_cut):
    assert Project(tmp_path, {"ship.py": FEE}, "test_ship.py").written(answer, is_cut=is_cut) == IMPORT + HEAVY


@pytest.mark.parametrize(
    ("others", "written", "kept"),
    [
        ({}, "src.ship", "src.ship"),
        ({}, "lib.ship", "ship"),
        ({"pytest.ini": "[pytest]\npythonpath = .\n"}, "ship", "src.ship"),
        ({"pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["src"]\n'}, "src.ship", "ship"),
    ],
)
def test_a_module_outside_a_package_is_imported_as_the_project_or_else_the_model_has_it(
    tmp_path, others, written, kept
):
    project = Project(tmp_path, {"src/ship.py": FEE, **others}, "tests/test_ship.py")
    assert project.written(f"from {written} import fee\n\n\n{HEAVY}") == f"from {kept} import fee\n\n\n{HEAVY}"


def test_another_module_of_the_project_may_be_imported(tmp_path):
    answer = f"from parcels import HEAVY\n{IMPORT}{HEAVY.replace('20', 'HEAVY')}"
    assert Project(tmp_path, {"ship.py": FEE, "parcels.py": "HEAVY = 20\n"}, "test_ship.py").written(answer) == answer


def test_the_obvious_imports_are_added_and_the_file_runs(tmp_path):
    files = {"post/ship.py": f"from fractions import Fraction\n\n\n{FEE}\n\ndef free():\n    return 0\n"}
    project = Project(tmp_path, files, "tests/test_ship.py")
    first = "def test_it():\n    with pytest.raises(TypeError):\n        fee(Mock())\n"
    first += "    assert fee(Fraction(math.pi)) == 5\n"
    project.written(first, "def test_it():\n    assert ship.free() == 0\n")
    assert "2 passed" in project.run(sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider")


@pytest.mark.parametrize("width", [1, 40])
def test_a_new_file_imports_its_subject_once(tmp_path, width):
    names = ["b" * width, "a" * width]
    project = Project(tmp_path, {"ship.py": "".join(FEE.replace("fee", name) for name in names)}, "test_ship.py")
    text = project.written(*(HEAVY.replace("fee", name) for name in names))
    [imported] = [node for node in ast.parse(text).body if isinstance(node, ast.ImportFrom)]
    assert [each.name for each in imported.names] == sorted(names)


@pytest.mark.parametrize("answer", ["No tests are needed.", FEE, "def test_a():\n    assert price(1)\n"])
def test_an_answer_with_no_usable_test_fails(tmp_path, answer):
    assert isinstance(Project(tmp_path, {"ship.py": FEE}, "test_ship.py").verdict(answer), Finding)


def test_an_answer_that_repeats_the_file_needs_no_change(tmp_path):
    project = Project(tmp_path, {"ship.py": FEE, "test_ship.py": IMPORT + LIGHT}, "test_ship.py")
    assert project.verdict(IMPORT + LIGHT) == NotNeeded()


UNITTEST = (
    "import unittest\n\nfrom ship import fee\n\n\nclass LightTest(unittest.TestCase):\n    def test_fee(self):\n"
    '        self.assertEqual(fee(1), 5)\n\n\nif __name__ == "__main__":\n    unittest.main()\n'
)


@pytest.mark.parametrize(
    "answer",
    [
        f"{UNITTEST}\n\nclass HeavyTest(unittest.TestCase):\n    def test_heavy(self):\n        assert fee(20) == 9\n",
        UNITTEST.replace("(1), 5", "(20), 9"),
        "def test_heavy(self):\n    self.assertEqual(fee(20), 9)\n",
        HEAVY,
    ],
    ids=range(4),
)
def test_new_tests_follow_the_files_framework_and_stand_above_its_main_block(tmp_path, answer):
    project = Project(tmp_path, {"ship.py": FEE, "test_ship.py": UNITTEST}, "test_ship.py")
    assert "(1), 5" in project.written(answer)
    assert "Ran 2 tests" in project.run(sys.executable, "test_ship.py")


JS = "function fee(weight) {\n  return weight < 10 ? 5 : 9;\n}\n\nmodule.exports = { fee };\n"
# The source, the test file, how that begins and ends, and a test with places for a name and a value.
SUITES = {
    "ship.py": (FEE, "test_ship.py", IMPORT, "", "def test_NAME():\n    assert fee(N)\n"),
    "ship.js": (
        JS,
        "ship.test.js",
        "describe('fee', () => {\n",
        "});\n",
        "  it('NAME', () => {\n    expect(fee(N));\n  });\n",
    ),
    "ship.ts": (
        "export const fee = (w: number) => w;\n",
        "ship.spec.ts",
        "",
        "",
        "test('NAME', () => {\n  expect(fee(N));\n});\n",
    ),
    "ship.go": (
        "package ship\n\nfunc Fee(w int) int {\n\treturn w\n}\n",
        "ship_test.go",
        'package ship\n\nimport "testing"\n\n',
        "",
        "func TestNAME(t *testing.T) {\n\tif Fee(N) != N {\n\t\tt.Fail()\n\t}\n}\n",
    ),
    "src/lib.rs": (
        "pub fn fee(w: u8) -> u8 {\n    w\n}\n",
        "tests/lib.rs",
        "",
        "",
        "#[test]\nfn NAME() {\n    assert!(fee(N));\n}\n",
    ),
    "Fee.java": (
        "class Fee {\n    static int of(int w) {\n        return w;\n    }\n}\n",
        "FeeTest.java",
        "public class FeeTest {\n",
        "}\n",
        "    static void testNAME() {\n        assert Fee.of(N) == N;\n    }\n",
    ),
    "Fee.cs": (
        "class Fee\n{\n    public static int Of(int w)\n    {\n        return w;\n    }\n}\n",
        "FeeTests.cs",
        "public class FeeTests\n{\n",
        "}\n",
        "    [Fact]\n    public void NAME()\n    {\n        Assert.Equal(N, Fee.Of(N));\n    }\n",
    ),
    "Fee.kt": (
        "fun fee(w: Int): Int {\n    return w\n}\n",
        "FeeTest.kt",
        "class FeeTest {\n",
        "}\n",
        "    @Test\n    fun NAME() {\n        assertTrue(fee(N))\n    }\n",
    ),
    "Fee.swift": (
        "func fee(_ w: Int) -> Int {\n    return w\n}\n",
        "FeeTests.swift",
        "final class FeeTests: XCTestCase {\n",
        "}\n",
        "    func testNAME() {\n        XCTAssertTrue(fee(N))\n    }\n",
    ),
    "fee.rb": (
        "def fee(w)\n  w\nend\n",
        "test_fee.rb",
        "class TestFee < Minitest::Test\n",
        "end\n",
        "  def test_NAME\n    assert fee(N)\n  end\n",
    ),
    "Fee.php": (
        "<?php\nfunction fee($w)\n{\n    return $w;\n}\n",
        "FeeTest.php",
        "<?php\nclass FeeTest extends TestCase\n{\n",
        "}\n",
        "    public function testNAME(): void\n    {\n        $this->assertTrue(fee(N));\n    }\n",
    ),
}


@pytest.mark.parametrize("fault", ["same name", "after the end", "alone", "cut"])
@pytest.mark.parametrize("source", SUITES)
def test_in_every_language_the_older_test_stays_and_the_new_one_joins_it(tmp_path, source, fault):
    code, target, top, bottom, shape = SUITES[source]
    light, same_name, heavy = (
        shape.replace("NAME", name).replace("(N", f"({n}").replace(" N", f" {n}")
        for name, n in (("Light", 11), ("Light", 22), ("Heavy", 22))
    )
    answer = {
        "same name": top + same_name + bottom,
        "after the end": f"{top}{light}{bottom}\n{dedent(heavy)}",
        "alone": heavy,
        "cut": f"{top}{heavy}\n{light.replace('11', '33').partition('33')[0]}3",
    }[fault]
    text = Project(tmp_path, {source: code, target: top + light + bottom}, target).written(
        answer, is_cut=fault == "cut"
    )
    cases = cases_in(target, text)
    assert light in text and "(22" in text and not new_syntax_error(target, "", text)
    assert len({case.name for case in cases}) == len(cases) == 2
    assert source.endswith(".js") or cases[0].titles[:-1] == cases[1].titles[:-1]


@pytest.mark.parametrize("source", ["ship.py", "ship.ts", "src/lib.rs"])
def test_a_nested_test_is_lifted(tmp_path, source):
    code, target, _, _, shape = SUITES[source]
    outer, inner = (shape.replace("NAME", name).replace("(N", f"({n}") for name, n in (("a", 1), ("b", 2)))
    body, end = (outer, "") if source == "ship.py" else (outer[: outer.rindex("}")], outer[outer.rindex("}") :])
    nested = body + "\n" + "".join(f"    {line}\n" for line in inner.splitlines()) + end
    assert (
        Project(tmp_path, {source: code}, target).written(nested).split()[-len((outer + inner).split()) :]
        == (outer + inner).split()
    )


@pytest.mark.parametrize("mark", ["test.only", "fit", "it.concurrent.only"])
def test_no_new_test_silences_the_others(tmp_path, mark):
    answer = f"{mark}('heavy', () => {{\n  expect(fee(20)).toBe(9);\n}});\n"
    text = Project(tmp_path, {"ship.js": JS}, "ship.test.js").written(answer)
    assert "heavy" in text and "only" not in text and "fit" not in text


def test_a_script_gets_the_imports_of_the_projects_runner_and_runs(tmp_path):
    files = {"lib/ship.js": JS, "package.json": '{"scripts": {"test": "node --test"}}'}
    project = Project(tmp_path, files, "test/ship.test.js")
    project.written("const { fee } = require('./ship');\n\ntest('heavy', () => {\n  assert.equal(fee(20), 9);\n});\n")
    assert "pass 1" in project.run("node", "--test", "test/ship.test.js")


def test_go_gets_its_package_and_loses_the_imports_that_would_not_compile(tmp_path):
    code, target, top, _, shape = SUITES["ship.go"]
    test = shape.replace("NAME", "Fee").replace("N", "2")
    answer = 'package ship_test\n\nimport "fmt"\nimport "example.com/ship"\n\n' + test.replace(" Fee(", " ship.Fee(")
    assert Project(tmp_path, {"ship.go": code}, target).written(answer) == top + test


def test_rust_uses_its_crate_and_not_its_parent(tmp_path):
    code, target, _, _, shape = SUITES["src/lib.rs"]
    test = shape.replace("NAME", "heavy").replace("N", "2")
    project = Project(tmp_path, {"src/lib.rs": code, "Cargo.toml": '[package]\nname = "post-fees"\n'}, target)
    assert project.written(f"use super::*;\n\n{test}") == f"use post_fees::*;\n\n{test}"


def test_java_gets_its_package_its_class_and_the_imports_of_its_junit(tmp_path):
    files = {
        "src/post/Fee.java": "package post;\n\n" + SUITES["Fee.java"][0],
        "pom.xml": "<artifactId>junit</artifactId>",
    }
    text = Project(tmp_path, files, "test/post/FeeTest.java").written(
        "@Test\npublic void one() {\n    assertEquals(1, Fee.of(1));\n}\n"
    )
    assert text.startswith(
        "package post;\n\nimport org.junit.Test;\nimport static org.junit.Assert.*;\n\npublic class FeeTest {\n"
    )


def test_a_java_main_calls_the_new_one(tmp_path):
    main = "class FeeTest {\n    public static void main(String[] args) {\n        assert Fee.of(1) == 1;\n    }\n}\n"
    project = Project(tmp_path, {"Fee.java": SUITES["Fee.java"][0], "FeeTest.java": main}, "FeeTest.java")
    assert "== 1;\n        main2(new String[0]);\n" in project.written(main.replace("1", "2"))


def test_two_new_files_of_one_name_are_told_apart_unless_they_are_in_packages(tmp_path):
    targets = {f"{folder}/rules.py": f"tests/{folder}/test_rules.py" for folder in ("orders", "stock", "tax")}
    (tmp_path / "tests/tax").mkdir(parents=True)
    (tmp_path / "tests/tax/__init__.py").touch()
    assert list(kind.distinct_targets(targets, Workspace(tmp_path)).values()) == [
        "tests/orders/test_orders_rules.py",
        "tests/stock/test_stock_rules.py",
        "tests/tax/test_rules.py",
    ]


def test_a_single_call_adds_its_tests_in_the_same_way():
    files = {"ship.py": FEE, "test_ship.py": IMPORT + LIGHT}
    answer = block("test_ship.py", IMPORT + HEAVY.replace("heavy", "fee"))
    assert read_files(answer, files, "Test heavy parcels.", tool="local_generate_tests") == {
        "test_ship.py": f"{IMPORT}{LIGHT}\n\n{HEAVY.replace('heavy', 'fee_2')}"
    }


def test_where_a_file_is_written_whole_harm_to_an_older_test_is_a_problem():
    old = "void test_fee(void) {\n  assert(fee(1) == 5);\n}\n"
    files = {"fee.c": "int fee(int w) {\n  return w;\n}\n", "test_fee.c": old}
    changed = propose(block("test_fee.c", old.replace("1", "20")), files, "Test more.", tool="local_generate_tests")
    old = "test('a', () => {\n  expect(1);\n});\n"
    focused = propose(block("a.test.js", old.replace("test", "test.only")), {"a.test.js": old}, "Tidy up.")
    assert "older test test_fee is changed" in str(changed.problems[0]) and "run alone" in str(focused.problems[0])
