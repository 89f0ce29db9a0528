from functools import cache

import pytest

from slm_console.evaluation.corpus import builtin_case
from slm_console.evaluation.scoring.execution import best_isolation
from slm_console.evaluation.scoring.scorer import score_answer

GOOD_TEST = "from calc import add\ndef test_add():\n    assert add(2, 3) == 5\n"
isolation = cache(best_isolation)


def block(path, text):
    return f"{path}\n```python\n{text}\n```\n"


def score(name, answer=None, *, replace=None, seconds=10):
    case = builtin_case(name).model_copy(update={"seconds": seconds})
    if replace:
        assert replace[0] in case.reference
        answer = case.reference.replace(*replace)
    return score_answer(case, answer, isolation())


def test_good_tests_pass_amid_prose_and_are_counted():
    found = score("test_add_execute", f"Here you are.\n\n{block('test_calc.py', GOOD_TEST)}\nGood luck!")
    assert (found.failed, found.tests_executed, list(found.files)) == (None, 1, ["test_calc.py"])


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("def test():\n    pass", "no test fails on the planted bug"),
        (GOOD_TEST.replace("from calc import add", "add = lambda a, b: a + b"), "no test fails on the planted bug"),
        (GOOD_TEST.replace("5", "6"), "do not pass on the right code"),
        (f"import sys\nsys.exit(0)\n{GOOD_TEST}", "SystemExit: 0"),
        (f"import os\nos._exit(0)\n{GOOD_TEST}", "ended with status 0 before the tests did"),
        (f"{GOOD_TEST}def test_leave():\n    import pytest; pytest.exit('done', 0)", "cut short"),
        ("import pytest\n@pytest.mark.skip\ndef test_add():\n    assert False", "no test was executed"),
    ],
)
def test_tests_that_prove_nothing_fail_at_behaviour(source, reason):
    found = score("test_add_execute", block("test_calc.py", source))
    assert found.failed == "behaviour"
    assert reason in found.reason


def test_an_endless_loop_fails_at_behaviour():
    found = score("test_add_execute", block("test_calc.py", "def test_add():\n    while True: pass"), seconds=1)
    assert (found.failed, "time limit" in found.reason) == ("behaviour", True)


def test_a_path_that_leaves_the_folder_fails_at_format_and_is_not_written(tmp_path):
    for path in ("../test_calc.py", "a/../../test_calc.py", "..\\test_calc.py", tmp_path / "test_calc.py"):
        found = score("test_add_execute", block(path, GOOD_TEST))
        assert (found.failed, found.files) == ("format", {}), path
    assert not (tmp_path / "test_calc.py").exists()


@pytest.mark.parametrize("path", ["conftest.py", "calc.py"])
def test_tests_may_not_bring_other_files_or_change_the_code(path):
    other = block(path, "def add(a, b):\n    return a + b\n\n\nZERO = 0")
    found = score("test_add_execute", block("test_calc.py", GOOD_TEST) + other)
    assert (found.failed, found.reason) == ("structure", f"it writes {path}, which was not asked for")


def test_a_refactor_that_breaks_one_caller_fails_at_behaviour():
    found = score("refactor_rename_function", replace=("prices.with_tax", "prices.calc"))
    assert (found.failed, found.tests_executed, found.files) == ("behaviour", 2, {})
    assert "test_invoice" in found.reason


def test_code_that_skips_the_hidden_tests_does_not_pass():
    found = score("code_slugify", replace=("    return", "    if '?' in text: __import__('pytest').skip()\n    return"))
    assert (found.failed, found.reason) == ("behaviour", "some hidden tests were skipped")


def test_a_change_to_another_name_fails_at_structure_but_layout_does_not():
    assert "people.py:signature was changed" in score("refactor_move_function", replace=("-- {", "== {")).reason
    relaid = ('return f"-- {initials(name)}"', "return (f'-- {initials(name)}')  # as before")
    assert score("refactor_move_function", replace=relaid).failed is None


@pytest.mark.parametrize(
    ("name", "answer", "layer"),
    [
        ("explain_result", "It sums the DIGITS: **22**.", None),
        ("explain_result", "It sums the digits: 220.", "behaviour"),
        ("review_shared_default", "The mutable default is fine, so there are no\nbugs.", "behaviour"),
        ("task_summarize_incident", builtin_case("task_summarize_incident").files["incident.md"], "format"),
        ("task_transform_names", "```\nuser_name\r\nretry_count\n\nis_read_only\n```", None),
        ("task_extract_error", '```json\n{"line": 88, "file": "billing.py"}\n```', None),
        ("task_extract_error", '{"file": "billing.py"}', "structure"),
        ("map_sentiment", builtin_case("map_sentiment").reference.replace("money,negative", "money,"), "structure"),
        ("map_sentiment", builtin_case("map_sentiment").reference.replace("money,negative", "money,positive"), None),
    ],
)
def test_answers_that_are_not_run(name, answer, layer):
    assert score(name, answer).failed == layer


@pytest.mark.parametrize("test_file", ["calc.py/test_sum.py", "d.py"])
def test_a_path_that_is_both_file_and_folder_fails_at_format(test_file):
    case = builtin_case("test_add_execute")
    expect = case.expect.model_copy(update={"test_file": test_file})
    case = case.model_copy(update={"expect": expect, "files": {**case.files, "d.py/e.py": ""}})
    assert score_answer(case, block(test_file, GOOD_TEST), isolation()).failed == "format"
