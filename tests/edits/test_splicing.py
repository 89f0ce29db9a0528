from textwrap import dedent

import pytest

from local_coding_slm.languages.document import document_of
from tests.support.proposals import Refused, block, propose, read_files
from tests.support.sample_sources import SAMPLES

TEN = "".join(f"function f{n}(a) {{\n  return a + {n};\n}}\n\n" for n in range(9))
TEN += "function splitName(name) {\n  return name.split(' ');\n}\n"
TWO_CLASSES = (
    "class A:\n    def run(self):\n        return go(1)\n\n\nclass B:\n    def run(self):\n        return go(2)\n"
)
OVERLOADS = (
    "class A {\n    int f(int a) {\n        return a;\n    }\n"
    "\n    int f(String a) {\n        return a.length();\n    }\n}\n"
)


def spliced(path, old, answer, task, **terms):
    return read_files(block(path, answer), {path: old}, task, **terms)[path]


@pytest.mark.parametrize("indented", [True, False])
@pytest.mark.parametrize(("name", "number"), [("first", "11"), ("second", "22")])
@pytest.mark.parametrize("path", SAMPLES)
def test_a_bare_definition_replaces_its_namesake_and_no_other_byte(path, name, number, indented):
    document = document_of(path, SAMPLES[path])
    [part] = document.called(name)
    bare = document.indent_at(part.head) + document.text[part.head : part.end].replace(number, "33").removeprefix(
        "export "
    ).removeprefix("default ")
    answer = bare if indented else dedent(bare)
    assert spliced(path, SAMPLES[path], answer, f"Use 33 in {name}.") == SAMPLES[path].replace(number, "33")


@pytest.mark.parametrize("path", SAMPLES)
def test_a_new_definition_is_added_and_everything_else_stays(path):
    document = document_of(path, SAMPLES[path])
    [part] = document.called("second")
    answer = (
        dedent(document.indent_at(part.start) + document.source(part)).replace("second", "third").replace("22", "33")
    )
    proposal = propose(block(path, answer), {path: SAMPLES[path]}, "Add third.")
    after = document_of(path, proposal.changes[0].after)
    assert {each.name for each in after.definitions} > {each.name for each in document.definitions}
    assert not [problem for problem in proposal.problems if problem.kind != "unbound"]
    assert "added: " in proposal.account[0] and "changed" not in proposal.account[0]


def test_a_word_inside_a_name_asks_for_nothing():
    answer = "/** The parts of a name. */\n" + TEN[TEN.index("function splitName") :]
    proposal = propose(block("a.js", answer), {"a.js": TEN}, "Add a doc comment to splitName")
    assert proposal.changes[0].after == TEN.replace(
        "function splitName", "/** The parts of a name. */\nfunction splitName"
    )
    assert proposal.account == ("a.js: only comments changed: splitName",)


def test_new_tests_join_the_old_ones_with_their_import():
    files = {"calc.py": "def add(a, b): ...\ndef sub(a, b): ...\n"}
    files["test_calc.py"] = "from calc import add\n\n\ndef test_add():\n    assert add(1, 1) == 2\n"
    answer = block("test_calc.py", "from calc import sub\n\n\ndef test_sub():\n    assert sub(1, 1) == 0\n")
    assert read_files(answer, files, "Write tests for sub", tool="local_generate_tests") == {
        "test_calc.py": "from calc import add\nfrom calc import sub\n\n\n"
        "def test_add():\n    assert add(1, 1) == 2\n\n\ndef test_sub():\n    assert sub(1, 1) == 0\n"
    }


def test_a_new_case_joins_its_suite_and_no_name_is_imported_twice():
    old = "import { a, b } from 'm';\n\ndescribe('m', () => {\n  it('a', () => {\n    a(b);\n  });\n});\n"
    answer = "import { b, c } from 'm';\n\ndescribe('m', () => {\n  it('c', () => {\n    c(b);\n  });\n});\n"
    assert spliced("m.test.js", old, answer, "Add a test for c.") == (
        "import { a, b } from 'm';\nimport { c } from 'm';\n\ndescribe('m', () => {\n"
        "  it('a', () => {\n    a(b);\n  });\n\n  it('c', () => {\n    c(b);\n  });\n});\n"
    )


def test_a_go_import_joins_the_block():
    answer = 'import (\n\t"fmt"\n\t"os"\n)\n\nfunc third() {\n\tfmt.Println(os.Args)\n}\n'
    assert 'import (\n\t"fmt"\n\t"os"\n)\n' in spliced("a.go", SAMPLES["a.go"], answer, "Add third.")


def test_an_import_follows_a_rename():
    old = "from m import old, kept\n\n\ndef f():\n    return old()\n\n\ndef g():\n    return kept()\n"
    new = spliced("a.py", old, "from m import new\n\n\ndef f():\n    return new()\n", "Have f call new.")
    assert new == old.replace("old, kept", "kept\nfrom m import new").replace("old()", "new()")


def test_the_same_name_in_two_classes_needs_the_task_or_a_selection():
    answer, right = "def run(self):\n    return go(3)\n", TWO_CLASSES.replace("go(2)", "go(3)")
    with pytest.raises(Refused, match=r"A\.run or B\.run"):
        spliced("a.py", TWO_CLASSES, answer, "Use 3 in run.")
    assert spliced("a.py", TWO_CLASSES, answer, "Use 3 in B.run.") == right
    assert spliced("a.py", TWO_CLASSES, answer, "Use 3.", selectors={"a.py": "::B.run"}) == right


def test_overloads_go_by_their_parameters():
    assert spliced(
        "A.java", OVERLOADS, "int f(String a) {\n    return 0 + a.length();\n}", "Fix f."
    ) == OVERLOADS.replace("return a.l", "return 0 + a.l")
    added = spliced("A.java", OVERLOADS, "int f(long a) {\n    return (int) a;\n}", "Add an overload of f for long.")
    assert added.count("int f(") == 3
    with pytest.raises(Refused, match="any of several"):
        spliced("A.java", OVERLOADS, "int f(long b, long c) {\n    return go(b, c);\n}", "Change f.")


def test_a_class_with_methods_missing_keeps_them_and_its_bases():
    old = (
        '@final\nclass A(Base):\n    """Doc."""\n\n    def a(self):\n'
        "        return go(1)\n\n    def b(self):\n        return go(2)\n"
    )
    answer = "class A:\n    # ...\n    def b(self):\n        return go(3)\n"
    assert spliced("a.py", old, answer, "Use 3 in b.") == old.replace("go(2)", "go(3)")


def test_what_surrounds_a_files_only_function_stays():
    old = (
        "#!/usr/bin/env python\n# Licence\n\nimport os\n\nN = 2\n\n\ndef f():\n"
        '    """Doc."""\n    return N\n\n\nif __name__ == "__main__":\n    f()\n'
    )
    assert spliced("a.py", old, "def f():\n    return N + 1\n", "Remove the bug in f.") == old.replace(
        "return N", "return N + 1"
    )


def test_a_new_constant_goes_to_the_top_and_a_string_keeps_its_lines():
    old = "import os\n\n\nclass A:\n    def f(self):\n        return os.sep\n\n    def g(self):\n        return go(2)\n"
    answer = 'WIDTH = 3\n\n\ndef f(self):\n    return """a\nb""" * WIDTH + os.sep\n'
    assert spliced("a.py", old, answer, "Repeat a text in f.") == old.replace(
        "os\n\n\n", "os\n\nWIDTH = 3\n\n\n"
    ).replace("return os.sep", 'return """a\nb""" * WIDTH + os.sep')


def test_definitions_may_come_in_several_blocks():
    answer = block("a.js", "function f1(a) {\n  return a - 1;\n}") + block(
        "a.js", "function f2(a) {\n  return a - 2;\n}"
    )
    assert read_files(answer, {"a.js": TEN}, "Subtract in f1 and f2.") == {
        "a.js": TEN.replace("+ 1", "- 1").replace("+ 2", "- 2")
    }


def test_loose_lines_have_no_place():
    with pytest.raises(Refused, match="loose lines"):
        spliced("a.js", TEN, "  return a + 70;", "Change f7.")
