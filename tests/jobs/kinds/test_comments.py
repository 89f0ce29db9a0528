import ast
import re
import warnings

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from local_coding_slm.edits.limits.comments import has_same_code
from local_coding_slm.jobs.job import Candidate, Finding, NotNeeded
from local_coding_slm.jobs.kinds.comments import Comments
from local_coding_slm.languages.document import document_of
from local_coding_slm.workspace.root import Workspace
from local_coding_slm.workspace.selectors import Lines
from tests.support.in_place import answered
from tests.support.proposals import block, propose
from tests.support.sample_sources import SAMPLES

PORT = "import functools\n\n\n@functools.cache\ndef port():\n    return 8080\n"
DOCUMENTED = PORT.replace("():\n", '():\n    """Return the port."""\n')


def commented(path, text, answer, **terms):
    return answered(Comments, path, text, answer, **terms)


def singly(path, text, answer, **terms):
    changes = propose(block(path, answer), {path: text}, "Do it.", only="comments", **terms).changes
    return changes[0].after if changes else text


def only_inserts(old, new):
    remaining = iter(new.split("\n"))
    return all(line in remaining for line in old.split("\n"))


@pytest.mark.parametrize("path", SAMPLES)
def test_prose_becomes_a_doc_comment_in_each_language_and_is_then_not_missing(path):
    text, verdicts = commented(path, SAMPLES[path], "Adds a number.", missing=True)
    assert "Adds a number." in text and only_inserts(SAMPLES[path], text)
    assert not any(isinstance(each, Finding) for each in verdicts.values())
    assert set(commented(path, text, {}, missing=True)[1].values()) == {NotNeeded()}


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.go", "package a\n\nfunc f() {}\n", "package a\n\n// Goes.\nfunc f() {}\n"),
        ("a.go", "package a\n\n//go:noinline\nfunc f() {}\n", "package a\n\n// Goes.\n//go:noinline\nfunc f() {}\n"),
        ("a.rs", "#[inline]\nfn f() {}\n", "/// Goes.\n#[inline]\nfn f() {}\n"),
        ("a.rb", "# frozen_string_literal: true\ndef f\nend\n", "# frozen_string_literal: true\n# Goes.\ndef f\nend\n"),
        ("a.sh", "#!/bin/sh\nf() {\n  :\n}\n", "#!/bin/sh\n# Goes.\nf() {\n  :\n}\n"),
        (
            "a.ts",
            "// @ts-expect-error x\nfunction f(n) {}\n",
            "/** Goes. */\n// @ts-expect-error x\nfunction f(n) {}\n",
        ),
        ("a.ts", "// @ts-ignore\n\nfunction f(n) {}\n", "/** Goes. */\n// @ts-ignore\n\nfunction f(n) {}\n"),
        ("a.js", "/* @flow */\nfunction f() {}\n", "/* @flow */\n/** Goes. */\nfunction f() {}\n"),
        ("a.js", "/** @license MIT */\nfunction f() {}\n", "/** @license MIT */\n/** Goes. */\nfunction f() {}\n"),
        ("a.c", "// Copyright 2020 A\nvoid f() {}\n", "// Copyright 2020 A\n/** Goes. */\nvoid f() {}\n"),
    ],
)
def test_a_doc_comment_goes_below_the_files_header_and_above_a_directive_for_its_code(path, old, new):
    assert commented(path, old, {"f": "Goes."}, missing=True)[0] == new


def test_a_whole_file_that_parts_a_directive_from_its_line_is_mended():
    old = "// @ts-expect-error no type\nexport function twice(n) {\n  return n * 2;\n}\n"
    answer = old.replace("export", "/**\n * Doubles.\n */\nexport")
    assert commented("a.ts", old, block("a.ts", answer))[0] == singly("a.ts", old, answer) == f"/** Doubles. */\n{old}"


@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize(
    "answer",
    [
        "Return the port.",
        '"Return the port."',
        '"""Return the port."""',
        "# Return the port.",
        "```python\n# Return the port.\n",
        f"Return the port.\n\n{block('a.py', PORT).replace('````', '```')}",
        '```python\n"""\nReturn the port.\n"""\n```',
        "Here is the docstring:\n\n```\nReturn the port.\n```\nIt says what it does.",
        'def port():\n    """Return the port."""',
        block("a.py", 'def port():\n    """Return the port."""\n    return 80'),
        block("a.py", DOCUMENTED),
        block("a.py", PORT.replace("@", '"""Return the port."""\n@')),
    ],
)
def test_the_comment_is_taken_from_whatever_form_comes(answer, missing):
    assert commented("a.py", PORT, {"port": answer}, missing=missing)[0] == DOCUMENTED


@pytest.mark.parametrize("path", ["a.js", "a.ts", "Box.java"])
def test_a_sentence_in_quotes_is_not_taken_for_a_member_of_a_class(path):
    assert "Adds a number." in commented(path, SAMPLES[path], {"Box.second": '"Adds a number."'})[0]


def test_a_method_may_come_without_its_class():
    text, _ = commented("Box.java", SAMPLES["Box.java"], {"Box.second": "/** Adds. */\nint second(int b) {"})
    assert "    /** Adds. */\n    int second" in text


@pytest.mark.parametrize(
    "answer",
    [
        PORT,
        block("a.py", "def other():\n    '''Other.'''\n    return 1"),
        "return 8080",
        "...",
        "Which port?",
        "I have made the changes that you asked for.",
        '"""Ret',
    ],
)
def test_an_answer_with_no_comment_for_the_unit_fails_it(answer):
    text, verdicts = commented("a.py", PORT, answer)
    assert text == PORT and isinstance(verdicts["port"], Finding)


def test_only_a_unit_that_may_stay_can_be_said_to_need_nothing():
    assert commented("a.py", DOCUMENTED, "No changes needed.")[1] == {"port": NotNeeded()}
    assert commented("a.py", DOCUMENTED, block("a.py", DOCUMENTED))[1] == {"port": NotNeeded()}
    assert isinstance(commented("a.py", DOCUMENTED, block("a.py", DOCUMENTED.replace("80", "9")))[1]["port"], Finding)
    assert isinstance(commented("a.py", PORT, "NO CHANGE", missing=True)[1]["port"], Finding)


def test_prose_that_was_cut_off_is_not_taken_but_a_whole_docstring_before_the_cut_is():
    assert commented("a.py", PORT, "Return the", is_cut=True)[0] == PORT
    assert commented("a.py", PORT, f"```python\n{DOCUMENTED[:-6]}", is_cut=True)[0] == DOCUMENTED


@pytest.mark.parametrize("prose", [r"Match \b\d+\b here.", r"As in C:\Users\me", 'It says "hi"', "It ends in a \\"])
def test_a_docstring_reads_as_it_was_written(prose):
    texts = [commented("a.py", PORT, prose)[0]]
    if not prose.endswith(('"', "\\")):
        texts += [singly("a.py", PORT, DOCUMENTED.replace("Return the port.", prose))]
    for text in texts:
        with warnings.catch_warnings(action="error"):
            assert ast.get_docstring(ast.parse(text).body[1]).strip() == prose


PIECES = ["*/", "/*", '"""', "'''", "\\", "\n", "\r", "\\u000a", "?>", "\u2028", "??/", " go(); ", '"', "noqa", "#"]


@settings(max_examples=150)
@given(st.sampled_from(sorted(SAMPLES)), st.lists(st.sampled_from(PIECES), max_size=5))
def test_no_prose_can_become_code(path, pieces):
    text, verdicts = commented(path, SAMPLES[path], f"It does some more work {''.join(pieces)}", missing=True)
    assert has_same_code(document_of(path, SAMPLES[path]), document_of(path, text))
    assert "syntax" not in [each.error for each in verdicts.values() if isinstance(each, Finding)]
    assert not re.search(r"\r|\u2028", text) and ("\\u" not in text or not path.endswith(".java"))


KEPT = '''#!/usr/bin/env python
# Copyright 2020 Someone
# SPDX-License-Identifier: MIT
# /// script
# dependencies = ["rich"]
# ///
import os


def twice(n):
    """Double it.

    >>> twice("a\\\\n")
    'a\\\\na\\\\n'
    """
    # HACK: faster than a product
    return n + n  # noqa: X1
'''


@pytest.mark.parametrize("may_remove", [False, True])
def test_licences_script_headers_doctests_and_notes_stay_byte_for_byte(may_remove):
    prose = "Return the value added to itself, whatever it is.\n\n>>> twice(2)\n5"
    answer = "# A script that doubles all that it is given, and says so in many words.\nimport os\n\n\n"
    answer += f'def twice(n):\n    """{prose}\n"""\n'
    answer += "    # Adds the number to itself, which doubles it.\n    return n + n\n"
    right = KEPT.replace("Double it.", prose.partition("\n")[0])
    assert singly("a.py", KEPT, answer, allow_removals=may_remove) == right
    assert commented("a.py", KEPT, block("a.py", answer))[0] == commented("a.py", KEPT, prose)[0] == right


LONG = 'def f(a):\n    """Return the sum.\n\n    It is slow for long lists of them.\n    """\n    return sum(a)\n'


@pytest.mark.parametrize(
    "prose",
    [
        "Return the sum.",
        "Adds up.",
        "Give back to whoever has called it, as a plain number, and at once, Return the sum.",
    ],
)
def test_a_comment_is_not_cut_short(prose):
    text, verdicts = commented("a.py", LONG, prose)
    assert text == LONG and "leaves out" in verdicts["f"].message
    assert singly("a.py", LONG, f'def f(a):\n    """{prose}"""\n    return sum(a)\n') == LONG


def test_a_comment_can_be_translated_and_with_leave_removed():
    text, _ = commented("a.py", LONG, "Gibt die Summe zurück.\n\nBei langen Listen ist das langsam.")
    assert "Summe" in text and "slow" not in text
    bare = "def f(a):\n    return sum(a)\n"
    assert (singly("a.py", LONG, bare), singly("a.py", LONG, bare, allow_removals=True)) == (LONG, bare)


def test_comments_inside_a_function_are_taken_unless_only_the_missing_are_wanted():
    answer = DOCUMENTED.replace("    return", "    # The usual one.\n    return")
    assert commented("a.py", PORT, block("a.py", answer))[0] == answer
    assert commented("a.py", PORT, {"port": block("a.py", answer)}, missing=True)[0] == DOCUMENTED


def test_missing_takes_the_module_too_and_asks_for_nothing_else():
    text, verdicts = commented("a.py", KEPT, "Doubles things.", missing=True)
    assert text == KEPT.replace("import os", '"""Doubles things."""\n\nimport os')
    assert isinstance(verdicts["(module)"], Candidate) and verdicts["twice"] == NotNeeded()


def test_one_file_of_a_go_package_gets_its_comment(tmp_path):
    text = "package shop\n\nfunc f() {}\n"
    for name in ("a.go", "b.go"):
        (tmp_path / name).write_text(text)
    terms = {"missing": True, "workspace": Workspace(tmp_path)}
    assert commented("a.go", text, {"(module)": "Package shop sells."}, **terms)[0] == f"// Package shop sells.\n{text}"
    assert list(commented("b.go", text, {}, **terms)[1]) == ["f"]


def test_a_definition_on_one_line_fails_with_no_request():
    (verdict,) = commented("a.py", "def f(): return 1\n", {})[1].values()
    assert verdict.final and "shares a line" in verdict.message


def test_a_selection_or_a_pattern_narrows_the_units():
    assert list(commented("a.py", SAMPLES["a.py"], {}, selection=(Lines(19, 19),))[1]) == ["Box.second"]
    assert list(commented("a.py", SAMPLES["a.py"], {}, matching=regex.compile("22"))[1]) == ["Box.second"]


def test_a_long_line_of_prose_is_wrapped():
    text, _ = commented("a.py", PORT, "Return the port " * 12)
    assert text.count("Return") == 12 and max(map(len, text.split("\n"))) <= 79
