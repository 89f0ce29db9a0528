import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.proposals import Refused, propose, read_files

OLD = "import os\n\n\ndef a():\n    return 1\n\n\ndef b():\n    return 1\n"
NEW = OLD.replace("def a():\n    return 1", "def a():\n    return 2")
TWO = {"src/m.py": OLD, "src/other.py": "x = 1\n"}


def read(answer, files=TWO, task="Change it.", writes_tests=False, **terms):
    return read_files(answer, files, task, tool="local_generate_tests" if writes_tests else "local_code", **terms)


def edit(search, replace):
    return f"<<<<<<< SEARCH\n{search}\n=======\n{replace}\n>>>>>>> REPLACE\n"


DIFF = "--- a/src/m.py\n+++ b/src/m.py\n@@ -40,9 +40,2 @@\n\n def a():\n-    return 1\n+    return 2\n"
EDIT = edit("def a():\n    return 1", "def a():\n    return 2")


@pytest.mark.parametrize(
    "answer",
    [
        f"```src/m.py\n{NEW}```",
        f"```python src/m.py\n{NEW}```",
        f"```python:src/m.py\n{NEW}```",
        f'```python title="src/m.py"\n{NEW}```',
        f"```python\n# src/m.py\n{NEW}```",
        f"```python\n# File: ./src/m.py\n{NEW}```",
        f"src/m.py\n```python\n{NEW}```",
        f"### `src/m.py`\n\n```python\n{NEW}```\nThat is all.",
        f"**File: src/m.py**\n~~~python\n{NEW}~~~",
        f"Here is the updated `m.py`:\n```python\n{NEW}```",
        f"1. src\\m.py\n```python\n{NEW}```\nRun it:\n```bash\npytest\n```",
        f"src/m.py\n```python\n{NEW}```".replace("\n", "\r\n"),
        f"```diff\n{DIFF}```",
        DIFF,
        f"src/m.py\n```\n{EDIT}```",
        f"```\nsrc/m.py\n{EDIT}```",
        f"src/m.py\n{EDIT}",
        f"### 1. `src/m.py`\nThis holds a.\n```python\n{NEW}```\nExample usage:\n```python\na()\n```",
        f"Here's the updated `src/m.py` with the change:\n```python\n{NEW}```",
        f"```python\nsrc/m.py\n{NEW}```",
        f"{DIFF}\nThis changes a.",
        "src/m.py\n```python\n def a():\n-    return 1\n+    return 2\n```",
        f"src/m.py\n```\n{edit('import os', 'import os')}```\n```\n{EDIT}```",
    ],
    ids=range(23),
)
def test_the_shapes_that_models_write(answer):
    assert read(answer) == {"src/m.py": NEW}


def test_one_unnamed_block_is_the_one_file_that_was_sent():
    assert read(f"Sure.\n```python\n{NEW}```", {"m.py": OLD}) == {"m.py": NEW}


def test_a_first_line_that_the_file_really_has_is_kept():
    assert read("```python\n# m.py\nx = 2\n```", {"m.py": "# m.py\nx = 1\n"}) == {"m.py": "# m.py\nx = 2\n"}


@pytest.mark.parametrize(("outer", "inner"), [("````", "```"), ("```", "```bash"), ("```", "```")])
def test_nested_fences_stay_in_their_file(outer, inner):
    readme = f"# Use\n\n{inner}\nrun it\n```\n\nThe end.\n"
    answer = f"README.md\n{outer}markdown\n{readme}{outer}\n\nb.py\n```python\nx = 1\n```"
    assert read(answer, {}) == {"README.md": readme, "b.py": "x = 1\n"}


def test_a_fence_inside_a_python_string_stays():
    code = 'HELP = """\n```\nrun it\n```\n"""\n'
    assert read(f"a.py\n```python\n{code}```", {}) == {"a.py": code}


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("src/m.py\n```python\nimport os\n# ... rest of the file unchanged\n```", "changes nothing"),
        (f"src/m.py\n```python\n{NEW}# rest unchanged\n```", "leaves part"),
        (f"src/m.py\n```python\n{NEW}// ... existing code ...\n```", "leaves part"),
        (f"```python\n{NEW}```", "cannot be told"),
        (f"Tests for `src/m.py`:\n```python\n{NEW}```", "cannot be told"),
        (f"src/m.py\n```python\n{NEW}```\nand\n```python\ny = 2\n```", "cannot be told"),
        (f"src/m.py\n```python\n{NEW}", "never closed"),
        (f"src/m.py\n```\n{NEW}```\nsrc/m.py\n```\n{NEW}y = 2\n```", "two different versions"),
        ("src/m.py\n```\n```", "empty"),
        ("Which function do you mean?", "no code block"),
        ("../x.py\n```python\nx = 1\n```", "leaves the workspace"),
        ("/etc/x.py\n```python\nx = 1\n```", "leaves the workspace"),
        ("src/m.py\n" + edit("    return 1", "    return 2"), "more than once"),
        ("src/m.py\n" + edit("    return 7", "    return 2"), "nowhere"),
        ("src/m.py\n<<<<<<< SEARCH\nimport os\n=======\n", "incomplete"),
        (DIFF.replace("def a", "def c"), "nowhere"),
        ("--- a/src/m.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-import os\n", "deletes"),
    ],
    ids=range(17),
)
def test_what_cannot_be_trusted_is_refused_with_the_reason(answer, reason):
    with pytest.raises(Refused, match=reason):
        read(answer)


def test_a_silent_fragment_loses_nothing_unless_the_task_asks_for_less():
    given = {"m.py": "".join(f"x{n} = {n}\n" for n in range(30))}
    assert read("```python\nx1 = 5\n```", given) == {"m.py": given["m.py"].replace("x1 = 1\n", "x1 = 5\n")}
    assert read("```python\nx1 = 1\n```", given, task="Delete all but x1.", allow_removals=True, reply="Yes.") == {
        "m.py": "x1 = 1\n"
    }


def test_comments_and_stubs_that_only_look_like_omissions_pass():
    code = NEW + "\n\ndef c(items):\n    # Skip the rest of the line.\n    # Other methods call this.\n    ...\n"
    assert read(f"src/m.py\n```python\n{code}```") == {"src/m.py": code}


def test_tests_never_replace_the_code_that_they_test():
    tests, given = "```python\ndef test_a():\n    assert True\n```", {"m.py": OLD}
    assert list(read(tests, given, "Put them in tests/test_m.py.", writes_tests=True)) == ["tests/test_m.py"]
    with pytest.raises(Refused, match="cannot be told"):
        read(tests, given, writes_tests=True)
    with pytest.raises(Refused, match="code under test"):
        read(f"m.py\n{tests}", given, writes_tests=True)


def test_an_unnamed_block_is_ambiguous_when_the_task_names_a_new_file():
    with pytest.raises(Refused, match="cannot be told"):
        read("```python\ny = 2\n```", {"m.py": "x = 1\n"}, "Write cli.py, which uses m.py.")


@pytest.mark.parametrize(("path", "text"), [("a.py", "def f(:\n"), ("a.json", "{'a': 1}"), ("a.toml", "a = \n")])
def test_syntax_errors_are_noted(path, text):
    assert str(propose(f"{path}\n```\n{text}\n```", {}, "Write it.").problems[0]).startswith(f"Syntax error in {path}")


JS = "".join(f"function f{n}() {{\n  return {n};\n}}\n" for n in range(6))


@pytest.mark.parametrize(
    "remark", ["// f4 and f5 unchanged", "// ... f4, f5 ...", "/* existing exports */", "// and two more like these"]
)
def test_a_remark_in_place_of_definitions_gives_way_to_them_whatever_it_says(remark):
    new = JS.replace("return 1", "return -1")
    answer = f"u.js\n```js\n{new[: new.index('function f4')]}{remark}\n```"
    assert read(answer, {"u.js": JS}, "Simplify f1.") == {"u.js": new}


@pytest.mark.parametrize(
    ("task", "answer"),
    [
        ("Change f2.", f"```js\n{JS[: JS.index('function f5')]}```"),
        ("Change it.", f"Do you mean this?\n```js\n{JS}```"),
        ("Port this to Go.", "```go\n" + JS.replace("function", "func") + "```"),
    ],
)
def test_a_fragment_a_question_or_another_language_never_replaces_the_file(task, answer):
    with pytest.raises(Refused):
        read(answer, {"u.js": JS}, task)


def test_definitions_may_be_removed_by_name_renamed_or_moved():
    kept, last = JS[: JS.index("function f5")], JS[JS.index("function f5") :]
    assert read(f"```js\n{kept}```", {"u.js": JS}, "Delete f5.", reply="YES") == {"u.js": kept}
    assert read(f"```js\n{JS.replace(' f', ' g')}```", {"u.js": JS}, "Use better names.")
    assert len(read(f"u.js\n```\n{kept}```\nv.js\n```\n{last}```", {"u.js": JS}, "Move the last one.")) == 2


@pytest.mark.parametrize("comment", ["# Skip the rest of the file", "# Leave the file unchanged if it is sorted"])
def test_a_new_comment_that_replaces_nothing_is_no_omission(comment):
    assert read(f"src/m.py\n```python\n{comment}\n{OLD}```") == {"src/m.py": f"{comment}\n{OLD}"}


@pytest.mark.parametrize(
    ("given", "task", "heading", "language", "target"),
    [
        ("a.js", "Convert it to TypeScript as a.ts.", "", "typescript", "a.ts"),
        ("a.py", "Write its docs in docs/a.md.", "", "markdown", "docs/a.md"),
        ("a.py", "Have it read config.json.", "", "python", "a.py"),
        ("docs/README.md", "Create README.md in the style of docs/README.md.", "README.md", "", "README.md"),
        ("a.py", "Put them in tests/unit/test_a.py.", "test_a.py", "python", "tests/unit/test_a.py"),
        ("a.py", "Write app/(auth)/users.$id.tsx.", "app/(auth)/users.$id.tsx", "", "app/(auth)/users.$id.tsx"),
        ("a.py", "Write My Docs/notes.md.", "My Docs/notes.md", "", "My Docs/notes.md"),
        ("a.js", "Port it to Node.js.", "", "js", "a.js"),
    ],
)
def test_the_task_and_the_language_decide_between_targets(given, task, heading, language, target):
    assert list(read(f"{heading}\n```{language}\nnew\n```", {given: "old\n"}, task)) == [target]


def test_a_first_comment_about_another_file_does_not_beat_the_heading():
    assert read("w.js\n```js\n// jquery.js\nx = 2\n```", {"w.js": "x = 1\n"}) == {"w.js": "// jquery.js\nx = 2\n"}


@pytest.mark.parametrize(
    "answer",
    [
        f"src/m.py\n```\n{NEW}```\nAnd this:\n```\nx = 2\n```",
        f"src/m.py\n```\n{NEW}```\nThen:\n```bash\n#!/bin/sh\nls\n```",
        f"```python\n# src/m.py\n{NEW}\n# src/other.py\nx = 2\n```",
    ],
)
def test_no_part_of_an_answer_is_dropped_or_merged_in_silence(answer):
    with pytest.raises(Refused):
        read(answer)


def test_a_bare_fence_is_inner_in_a_comment_and_closes_a_markdown_file_before_the_next():
    code = "/*\n```\nexample\n```\n*/\nlet q = 2;\n"
    assert read(f"p.js\n```js\n{code}```", {}) == {"p.js": code}
    answer = "README.md\n```markdown\n# T\n```\n\nrequirements.txt\n```\nhttpx\n```"
    assert read(answer, {}) == {"README.md": "# T\n", "requirements.txt": "httpx\n"}


def test_an_edit_takes_the_files_indentation_and_never_matches_inside_a_word():
    given = {"a.py": "max_tries = 10\nfor i in y:\n        go()\n"}
    assert read(edit("    go()", "    go()\n    log()"), given)["a.py"].endswith("        go()\n        log()\n")
    assert read(edit("in y", "in z"), given)["a.py"] == given["a.py"].replace("in y", "in z")
    with pytest.raises(Refused, match="nowhere"):
        read(edit("tries = 1", "tries = 5"), given)


LINES = ["```", "```python", "```diff", "````md", "src/m.py", "# src/other.py", "", " ", "x = 1", "+x = 2", "-x = 1"]
LINES += ["@@", "--- a/src/m.py", "+++ b/src/m.py", "+++ ", "<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE", "..."]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(LINES)).map("\n".join), st.booleans())
def test_any_answer_gives_files_inside_the_workspace_or_a_reason(answer, writes_tests):
    try:
        assert set(read(answer, writes_tests=writes_tests)) <= set(TWO)
    except Refused as reason:
        assert str(reason)
