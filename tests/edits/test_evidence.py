"""Answers that look like files and are not, and changes that are only in look."""

import pytest

from tests.support.proposals import Refused, read_files

GO = 'package a\n\nfunc Less(a, b int) bool {\n\treturn a < b && b > 0\n}\n\nvar Tip = "it’s – fine"\n'
NEW = GO.replace("> 0", "> 1")
YAML = "steps:\n  - run: a && b\n  - run: c\n"


def read(answer, files, task="Use 1."):
    return read_files(answer, files, task)


@pytest.mark.parametrize("form", ["{n} | {line}", "{n:>3}: {line}", "{n}\t{line}", "{n}→{line}", "{n}. {line}"])
def test_line_numbers_are_taken_off(form):
    numbered = "\n".join(form.format(n=n, line=line) for n, line in enumerate(NEW.splitlines(), 7))
    assert read(f"a.go\n```go\n{numbered}\n```", {"a.go": GO}) == {"a.go": NEW}


@pytest.mark.parametrize(("path", "text"), [("a.md", "1. Mix.\n2. Bake.\n"), ("a.yml", "1: one\n2: two\n")])
def test_numbers_that_are_content_stay(path, text):
    assert read(f"{path}\n```\n{text}```", {}, f"Write {path}.") == {path: text}


@pytest.mark.parametrize(
    "answer",
    [
        NEW.replace("\t", "    "),
        NEW.replace("’", "'").replace("–", "-"),
        NEW.replace("(a, b", "(a,b").replace("\n\n", "\n"),
    ],
)
def test_a_line_that_changed_only_in_look_keeps_its_bytes(answer):
    assert read(f"a.go\n```go\n{answer}```", {"a.go": GO}) == {"a.go": NEW}


def test_look_changes_when_that_is_the_task_or_the_fault():
    spaced = GO.replace("\t", "  ")
    assert read(f"```go\n{spaced}```", {"a.go": GO}, "Indent with two spaces.") == {"a.go": spaced}
    assert read('```python\nx = "a"\n```', {"a.py": "x = “a”\n"}, "Fix it.") == {"a.py": 'x = "a"\n'}
    assert read('```python\nx = ","\n```', {"a.py": 'x = ", "\n'}, "Fix it.") == {"a.py": 'x = ","\n'}


def test_entities_are_undone_on_an_old_line_refused_on_a_new_one_and_kept_where_they_are_meant():
    escaped = YAML.replace("&&", "&amp;&amp;")
    assert read(f"```yaml\n{escaped.replace(': c', ': d')}```", {"a.yml": YAML}) == {
        "a.yml": YAML.replace(": c", ": d")
    }
    for path, old, new in (("a.yml", YAML, escaped.replace("b", "e")), ("a.sh", "a\n", "a &amp;&amp; b\n")):
        with pytest.raises(Refused, match="entities"):
            read(f"```\n{new}```", {path: old})
    code = 'def quote(s):\n    return s.replace("<", "&lt;")\n'
    assert read(f"q.py\n```python\n{code}```", {}) == {"q.py": code}


@pytest.mark.parametrize(
    ("answer", "files", "reason"),
    [
        ("a.yml\n```\n" + YAML.replace(": c", ": d").replace("\n", "\\n") + "\n```", {"a.yml": YAML}, "written out"),
        ("a.cfg\n```\n[a]\\nb = 1\\nc = 2\n```", {}, "written out"),
        ('a.yml\n```\n{"tool": "write", "args": {"text": "a: 1"}}\n```', {}, "tool call"),
        ('a.json\n```json\n{"name": "write", "arguments": {"path": "a.json"}}\n```', {}, "tool call"),
        (f"a.yml\n```\n<<<<<<< HEAD\n{YAML}=======\n{YAML}>>>>>>> new\n```", {"a.yml": YAML}, "marker"),
        ("a.yml\n```\nnpm install kiln\n```", {"a.yml": YAML}, "resemble"),
        ("# Kiln\n\nRun:\n\n```sh\nkiln\n```\n", {"README.md": "# Kiln\n"}, "cannot be told"),
        ("a.txt\n```\none\n```\ntwo\n\nand so:\n```\nthree\n```", {}, "looks like its end"),
        (f"copy.go\n```go\n{NEW}```", {"a.go": GO}, "reads as a.go"),
    ],
    ids=range(9),
)
def test_what_is_no_file_is_refused(answer, files, reason):
    with pytest.raises(Refused, match=reason):
        read(answer, files)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.js", "const help = `\n${1}\n`;\nconst more = 2;\n"),
        ("a.rb", "HELP = <<~END\n```\nrun\n```\nEND\n"),
        ("a.sh", "cat <<END\n```\n\nrun:\n```\nEND\n"),
        ("a.md", "Like this:\n\n```\nsetup.py\n```\n\nThe end.\n"),
    ],
)
def test_a_fence_inside_a_file_does_not_end_it(path, text):
    assert read(f"{path}\n```\n{text}```", {}) == {path: text}


@pytest.mark.parametrize("markers", [("<<<<<<< SEARCH>", ">>>>>>> REPLACE>"), ("------- SEARCH", "+++++++ REPLACE")])
def test_an_edit_is_read_whatever_its_markers_and_however_many_lines_of_equals_signs(markers):
    old = "Title\n=======\n\nOne.\n"
    answer = f"{markers[0]}\n{old}=======\n{old.replace('One', 'Two')}{markers[1]}"
    assert read(answer, {"a.rst": old}) == {"a.rst": old.replace("One", "Two")}


def test_an_edit_with_spaces_for_tabs_gets_tabs():
    answer = "<<<<<<< SEARCH\n    return a < b && b > 0\n=======\n    return a < b && b > 1\n>>>>>>> REPLACE"
    assert read(answer, {"a.go": GO}) == {"a.go": NEW}


def test_a_new_makefile_gets_tabs():
    assert read("Makefile\n```make\nall:\n    cc a.c\n```", {}) == {"Makefile": "all:\n\tcc a.c\n"}


def test_a_files_name_may_have_a_wrong_folder_or_spaces_and_a_remark_leaves_a_file_alone():
    answer = f"src/pkg/a.go\n```go\n{NEW}```\nb.yml\n```yaml\n# sin cambios\n```"
    assert read(answer, {"pkg/a.go": GO, "b.yml": YAML}) == {"pkg/a.go": NEW}
    assert list(read("Read Me.txt\n```\nHi.\n```", {}, "Write `Read Me.txt`.")) == ["Read Me.txt"]
