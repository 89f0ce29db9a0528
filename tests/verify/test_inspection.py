"""What is decided from a test's text alone, with no run."""

import pytest

from local_coding_slm.workspace.root import Workspace
from slm_console.verify.inspection import bent_tests, inspected
from slm_console.verify.repair_rules import objection_to
from slm_console.verify.versions import Flaw, Version
from tests.support.saved_patches import change_to, write_files
from tests.verify.samples import CALC, GOOD, HEAD

RUST = "pub fn add(a: u32, b: u32) -> u32 {\n    a + b\n}\n"
RUST_TESTS = "\n#[cfg(test)]\nmod tests {\n    use super::*;\n%s\n    #[test]\n    fn adds() {\n        %s\n    }\n}\n"
GO = 'package calc\n\nimport "testing"\n\n'
SCRIPT = "import { add } from './calc';\n"
SUBJECTS = {
    "calc.py": CALC,
    "utils.py": CALC,
    "calc.js": "export const add = (a, b) => a + b;\n",
    "calc.go": "package calc\n\ntype Till struct{}\n\nfunc (t Till) Close() {}\n",
}


@pytest.fixture
def inspect(project):
    """Gives the first file of the patch, less the tests that show nothing."""
    write_files(project, SUBJECTS)

    def run(files, earlier=None):
        patch = {path: Version(change_to(project, path, text), text, earlier) for path, text in files.items()}
        return inspected(next(iter(patch.values())), Workspace(project), patch)

    return run


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("test_calc.py", f"{HEAD}class FakeDb:\n    def test_link(self):\n        return 1\n{GOOD}    FakeDb()\n"),
        ("test_calc.py", f"{HEAD}@mark.parametrize('name', ['fixture'])\ndef test_a(name):\n    assert add(name, '')"),
        ("test_calc.py", f"{HEAD}class TestAdd(Base):\n    def test_a(self):\n        self.same(add(1, 2), 3)\n"),
        ("test_calc.py", "import calc\nadd = None\ndef sign(x):\n    return 1\ndef test_a():\n    assert calc.sign(1)"),
        ("calc.test.js", f"{SCRIPT}it('calls back', (done) => {{ add(1, done); }});\n"),
        ("calc_test.go", f"{GO}func TestA(t *testing.T) {{ same(1, t, 2) }}\n"),
        ("calc_test.go", f"{GO}func (f fake) Close() {{}}\n\nfunc TestA(t *testing.T) {{ t.Error(x.Close) }}\n"),
        ("calc_test.go", "package calc\n\nfunc ExampleTill() {\n\t// Output:\n}\n"),
        ("CalcTest.java", "class CalcTest {\n@Test void a() { assertTrue(testData(1)); }\nint testData(int n) {}\n}\n"),
        ("CalcTest.java", "class CalcTest extends Base {\n  @Test void a() {\n    same(3, Calc.add(1, 2));\n  }\n}\n"),
        ("src/lib.rs", RUST + RUST_TESTS % ("", "assert_eq!(add(1, 2), 3);")),
    ],
)
def test_a_sound_file_of_tests_stays_whole(inspect, path, text):
    version = inspect({path: text})
    assert (version.dropped, version.has_no_tests_left) == ((), False)


@pytest.mark.parametrize(
    ("path", "text", "said"),
    [
        ("test_utils.py", "from utils import add\ndef test_a():\n    add(1, 2)\n", "asserts nothing"),
        ("test_utils.py", "import utils\ndef test_a():\n    utils.add(1, 2)\n", "asserts nothing"),
        ("test_calc.py", "def test_a():\n    def add(a):\n        return a\n    assert add(1) == 1\n", "own copy"),
        ("calc.test.js", "it('a', () => {\n  const add = (a) => a;\n  expect(add(1)).toBe(1);\n});\n", "own copy"),
        ("src/lib.rs", RUST + RUST_TESTS % (RUST, "assert_eq!(add(1, 2), 3);"), "own copy"),
        ("calc.test.js", f"{SCRIPT}xit('a', () => {{ expect(add(1)).toBe(9); }});\n", "skipped"),
        ("calc.test.js", f"{SCRIPT}describe('b', () => {{ test.skip.each([1])('a', (n) => expect(n).ok); }});", "skip"),
    ],
)
def test_a_test_that_shows_nothing_is_dropped(inspect, path, text, said):
    [(_, flaw)] = inspect({path: text}).dropped
    assert said in flaw.message


def test_a_test_that_is_indented_into_an_old_one_is_dropped(inspect):
    nested = "\n    def test_more():\n        assert add(1, 1) == 9\n"
    version = inspect({"test_calc.py": HEAD + GOOD + nested}, HEAD + GOOD)
    assert (version.text, version.has_no_tests_left) == (HEAD + GOOD, True)


def test_a_file_of_helpers_stays_only_if_the_patch_uses_it(inspect):
    helpers = {"test_base.py": "def same(a, b):\n    assert a == b\n"}
    assert inspect(helpers).has_no_tests_left
    version = inspect(helpers | {"test_calc.py": "from test_base import same\n"})
    assert (version.text, version.has_no_tests_left) == (helpers["test_base.py"], False)


def test_old_tests_that_follow_a_rename_stay_when_the_new_one_goes(inspect):
    version = inspect({"test_calc.py": f"{HEAD}{GOOD.replace('add(2', 'plus(2')}def test_b():\n    pass"}, HEAD + GOOD)
    assert version.dropped and not version.has_no_tests_left


def test_an_export_stays_when_the_one_test_that_used_it_goes(inspect):
    earlier = f"pub use sums::Sum;\n\n{RUST}"
    assert inspect({"src/lib.rs": earlier + RUST_TESTS % ("", "Sum::new();")}, earlier).text.startswith(earlier)


def in_a_test(path, line):
    return f"def test_a(self):\n    {line}\n" if path.endswith(".py") else f"it('a', () => {{\n  {line};\n}});\n"


@pytest.mark.parametrize(
    ("path", "before", "after", "is_bent"),
    [
        ("test_a.py", "assert f() == 3", "assert f() == -3", True),
        ("test_a.py", "assert f()", "assert not f()", True),
        ("test_a.py", "assert a in f()", "assert a not in f()", True),
        ("test_a.py", "self.assertTrue(f())", "self.assertFalse(f())", True),
        ("a.test.js", "expect(f()).toBe(3)", "expect(f())\n.not.toBe(3)", True),
        ("a.test.js", "assert.equal(f(), 3)", "assert.notEqual(f(), 3)", True),
        ("a.test.js", "assert.ok(f())", "assert.ok(!f())", True),
        ("test_a.py", "self.assertFalse(f())", "assert not f()", False),
        ("test_a.py", "self.assertNotIn(a, f())", "assert a not in f()", False),
        ("test_a.py", "with patch('calc.add'): assert f()", "with patch('calc.plus'): assert f()", False),
        ("a.test.js", "assert.ok(f() == 3)", "assert.ok(f() === 3)", False),
    ],
)
def test_neither_a_patch_nor_a_repair_turns_an_expectation_round(project, path, before, after, is_bent):
    before, after = in_a_test(path, before), in_a_test(path, after)
    assert bool(bent_tests(Version(change_to(project, path, after), after, before))) is is_bent
    if is_bent:
        broken = Version(change_to(project, path, before), before, None)
        assert objection_to(broken, after, [Flaw("error", "NameError")], None) == "changes what a test expects"
