"""Answers that parse and keep every definition, and still do more or less than the task."""

import pytest

from tests.support.proposals import Refused, block, propose, read_files

THREE = "def a(x):\n    y = 1\n    return x\n\n\ndef b(x):\n    return x * 2\n\n\ndef c(x):\n    return x - 3\n"
ROUTES = "app.get('/a', (q, r) => {\n  r.send('a');\n});\n\n"
ROUTES += "app.post('/b', (q, r) => {\n  r.send('b');\n});\n\napp.listen(1);\n"
PETS = "class Cat:\n    def say(self):\n        return 'meow'\n\n\nclass Dog:\n    def run(self):\n        return 2\n"
LOAD = (
    "def load(p):\n    if not p:\n        return None\n    return min(1, go(p))\n\n\ndef size(p):\n    return len(p)\n"
)
GO = "package m\n\nconst (\n\tA = iota\n\tB\n)\n\nfunc (u *U) S() int {\n\treturn u.n\n}\n"


def after(path, old, answer, task):
    return read_files(block(path, answer), {path: old}, task)[path]


@pytest.mark.parametrize(
    ("path", "old", "answer", "task", "said"),
    [
        ("a.py", 'C = {"p": 1, "q": 2, "r": 3}\n', 'C = {"q": 7}\n', "Set q to 7 in C.", "loses p, r"),
        (
            "a.js",
            "function f() {}\n\nmodule.exports = { f };\n",
            "function g() {}\n\nmodule.exports = { g };\n",
            "Add g.",
            "loses f",
        ),
        (
            "a.rs",
            "enum K {\n    X,\n    Y,\n    Z,\n}\n",
            "enum K {\n    X,\n    W,\n}\n",
            "Give K a variant W.",
            "loses Y, Z",
        ),
        ("a.yml", "a: 1\nb: 2\nc: 3\nd:\n  e: 4\n", "a: 1\nb: 5\nc: 3\n", "Set b to 5.", "lines 4-5 are gone"),
        (
            "a.py",
            "from m import go\n\n\n" + LOAD,
            "from n import go\n\n\n" + LOAD,
            "Change load.",
            "go no longer comes from",
        ),
        (
            "a.py",
            LOAD,
            LOAD.replace("    if not p:\n        return None\n", ""),
            "Use pathlib.",
            "part of load is gone",
        ),
        (
            "a.py",
            LOAD,
            "def load(p):\n    if not p:\n        raise OSError(p)\n",
            "Make load raise.",
            "part of load is gone",
        ),
        (
            "a.py",
            LOAD,
            "def size(p):\n    return len(p) + 1\n\nprint(size('x'))\n",
            "Count one more in size.",
            "prints",
        ),
        ("a.js", "async function f() {\n  return 1;\n}\n", "function f() {\n  return 2;\n}\n", "Use 2 in f.", "async"),
        (
            "a.py",
            "def f(xs):\n    def key(x):\n        return x[0]\n    return key\n",
            "def key(x):\n    return x[1]\n",
            "Use 1 in key.",
            "second time",
        ),
    ],
    ids=range(10),
)
def test_it_is_a_problem(path, old, answer, task, said):
    assert said in str(propose(block(path, answer), {path: old}, task).problems[0])


@pytest.mark.parametrize(
    ("path", "old", "answer", "task", "reason"),
    [
        ("a.go", GO, "const (\n\tA = iota\n\tD\n)\n", "Add D.", "B would be lost"),
        ("a.py", "register(A)\nregister(B)\n", "register(C)\n", "Register C too.", "any of several"),
        ("a.md", "# A\n\nOne.\n\n## B\n\nTwo.\n", "# A\n\nOne!\n\n(el resto igual)\n", "Shout.", "leaves part"),
        ("a.py", THREE, THREE[: THREE.index("\n\ndef c")], "We can do without c.", "Kept in a.py.*allow_removals"),
    ],
    ids=range(4),
)
def test_there_is_no_patch(path, old, answer, task, reason):
    with pytest.raises(Refused, match=reason):
        after(path, old, answer, task)


def test_a_file_is_not_deleted_before_what_was_to_move_has_moved():
    answer = block("v.py", THREE[: THREE.index("\n\ndef b")] + "N = 1\n") + "REMOVE u.py"
    with pytest.raises(Refused, match="b would be lost"):
        read_files(answer, {"u.py": THREE}, "Move a and b to v.py, then delete u.py.")


def test_something_new_never_takes_the_place_of_its_like():
    route = "app.get('/c', (q, r) => {\n  r.send('c');\n});\n"
    assert after("a.js", ROUTES, route, "Add a route.") == ROUTES.replace("\napp.post", f"{route}\napp.post")
    say = "def say(self):\n    return 'woof'\n"
    assert (
        after("a.py", PETS, say, "Add a say method to Dog.") == f"{PETS}\n    def say(self):\n        return 'woof'\n"
    )
    assert after("a.go", GO, "func (v *V) S() int {\n\treturn v.n\n}\n", "Give V an S too.").startswith(GO)


def test_a_new_definition_lands_where_its_language_needs_it():
    old = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() {\n        x();\n    }\n}\n"
    assert after("a.rs", old, "#[test]\nfn u() {\n    y();\n}\n", "Write a test.").endswith("        y();\n    }\n}\n")
    old = "int main(void) {\n  return 1 + 1;\n}\n\nint z(void) {\n  return 3;\n}\n"
    answer = "int main(void) {\n  return two();\n}\n\nint two(void) {\n  return 2;\n}\n"
    assert after("a.c", old, answer, "Add two and use it in main.").startswith("int two")


def test_a_conversion_may_take_a_class_apart():
    old = "import unittest\n\n\nclass T(unittest.TestCase):\n    def test_a(self):\n        self.assertTrue(1)\n"
    new = "def test_a():\n    assert 1\n"
    assert after("test_a.py", old, new, "Convert these tests to pytest.") == new


def test_a_change_like_that_of_the_named_function_is_not_beside_the_task():
    old = "def a(x):\n    return 'a%s' % x\n\n\ndef b(x):\n    return 'b%s' % x\n"
    new = old.replace("%s' % x", "{x}'").replace("return '", "return f'")
    assert not propose(block("a.py", new), {"a.py": old}, "Use f-strings everywhere, as in a.").problems


def test_an_alias_of_a_renamed_function_is_no_stub():
    new = LOAD.replace("size", "length") + "\n\nsize = length\n"
    assert after("a.py", LOAD, new, "Rename size to length, and keep an alias.") == new


CHECK = "    if n < 0:\n        raise ValueError(n)\n"
FEE = f"def fee(n, member):\n{CHECK}    if member:\n        return n * 2\n    return n * 3\n"


@pytest.mark.parametrize(
    ("task", "answer", "is_problem"),
    [
        ("Use 4 in place of 3 in fee.", FEE.replace(CHECK, "").replace("3", "4"), True),
        ("Make fee return 0 if n is None.", "def fee(n, member):\n    return 0 if n is None else n * 3\n", True),
        ("Make fee accept any n, with no ValueError.", FEE.replace(CHECK, ""), False),
        ("Use one expression in fee.", f"def fee(n, member):\n{CHECK}    return n * (2 if member else 3)\n", False),
        ("Use a table in fee.", f"def fee(n, member):\n{CHECK}    return n * {{True: 2, False: 3}}[member]\n", False),
    ],
    ids=range(5),
)
def test_the_function_that_the_task_names_loses_no_branch_unseen(task, answer, is_problem):
    said = [problem.detail for problem in propose(block("a.py", answer), {"a.py": FEE}, task).problems]
    assert said == ["part of fee is gone"] * is_problem
