"""Mending a draft that does not parse."""

import pytest

from local_coding_slm.calls.inputs import Source
from local_coding_slm.edits.answers import proposal_from
from local_coding_slm.edits.assignment import Assignment, Earlier
from local_coding_slm.edits.draft import Draft
from local_coding_slm.edits.rework import reworked_lines
from tests.support.proposals import block

FUNCTIONS = {
    "a.py": ("def fN(a):\n    b = go(a, N)\n    return b + N\n", '    """\n    return b + 1'),
    "a.js": ("function fN(a) {\n  const b = go(a, N);\n  return b + N;\n}\n", "  if (b) {\n  return b + 1;"),
    "a.go": ("func fN(a int) int {\n\tb := g(a, N)\n\treturn b + N\n}\n", "\tif b {\n\treturn b + 1"),
    "a.rb": ("def fN(a)\n  b = go(a, N)\n  b + N\nend\n", "  if b\n  b + 1"),
}


def function(path, number):
    return FUNCTIONS[path][0].replace("N", str(number))


def base(path):
    return "\n\n".join(function(path, number) for number in range(5))


def broken(path):
    """f1 does not parse, and f3 has a good change."""
    fault = FUNCTIONS[path][1]
    return base(path).replace(fault.rpartition("\n")[2], fault).replace("b + 3", "b * 3")


def revised(answer, *paths):
    sources = tuple(Source(path, base(path), inline=False) for path in paths)
    draft = Draft({path: broken(path) for path in paths})
    assignment = Assignment("Mend it.", sources, earlier=Earlier("Change f1 and f3.", draft, frozenset()))
    return proposal_from(answer, assignment, draft, {})


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("path", FUNCTIONS)
def test_a_correct_answer_takes_the_place_of_what_did_not_parse_and_the_rest_stays(path, whole):
    wanted = base(path).replace("b + 1", "b - 1").replace("b + 3", "b * 3")
    proposal = revised(block(path, wanted if whole else function(path, 1).replace("+", "-")), path)
    assert ([change.after for change in proposal.changes], proposal.problems) == ([wanted], ())


def test_an_edit_is_made_in_the_draft_as_it_was_shown():
    proposal = revised(block("a.js", "<<<<<<< SEARCH\n  if (b) {\n=======\n  b++;\n>>>>>>> REPLACE"), "a.js")
    assert [change.after for change in proposal.changes] == [broken("a.js").replace("if (b) {", "b++;")]


def test_a_broken_file_that_the_answer_leaves_alone_keeps_the_patch_held():
    assert revised(block("a.py", function("a.py", 1).replace("+", "-")), "a.py", "a.js").is_held


@pytest.mark.parametrize(
    ("path", "text", "lines"),
    [
        ("a.js", broken("a.js"), ((7, 11), (20, 23))),
        ("a.js", base("a.js") + "\nconst z = 1;\n", ((29, 30),)),
        ("a.txt", base("a.js").replace("b + 2", "b - 2"), ((14, 16),)),
        ("a.txt", base("a.js").partition("\n")[2], ((1, 1),)),
    ],
    ids=range(4),
)
def test_the_lines_that_a_draft_has_reworked(path, text, lines):
    assert reworked_lines(path, base("a.js"), text) == lines
