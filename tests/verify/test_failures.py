"""`reports` holds what the real runners printed for the test files beside it. pytest and node run in other tests."""

from pathlib import Path

import pytest

from local_coding_slm.languages.cases import cases_in
from slm_console.verify.excerpts import excerpt, readable
from slm_console.verify.failures import read_failures

REPORTS = Path(__file__).with_name("reports")
SCRIPT = [("one", True), ("group > two", False), ("group > three %d", True)]


@pytest.mark.parametrize(
    ("runner", "path", "expected", "message"),
    [
        ("jest", "a.test.js", SCRIPT, "Expected: 3 Received: 2"),
        ("vitest", "a.test.js", SCRIPT, "expected 2 to be 3"),
        ("unittest", "test_a.py", [("TestA > test_one", True), ("TestA > test_two", False)], "2 != 3"),
        ("go", "a_test.go", [("TestOne", True), ("TestTwo", False)], "got 2, want 3"),
        ("cargo", "tests/a.rs", [("one", True)], "left: 2 right: 3"),
    ],
)
def test_a_report_gives_each_failing_test_and_whether_an_assertion_failed(runner, path, expected, message):
    cases = cases_in(path, (REPORTS / f"{Path(path).name}.txt").read_text("utf-8"))
    failures = [each for each in read_failures(readable((REPORTS / f"{runner}.txt").read_bytes())) if each.is_in(path)]
    found = {failure.case_among(cases, path).name: failure for failure in failures}
    assert {name: failure.is_assertion for name, failure in found.items()} == dict(expected)
    assert message in found[expected[0][0]].message


def test_an_excerpt_has_no_escape_code_and_no_part_of_a_key():
    key = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", *["QUJD" * 16] * 30, "-----END PRIVATE KEY-----"])
    lines = excerpt(readable(f"\x1b[31mfirst\x1b[0m\n{key}\nlast".encode()), 6, Path("/project"))
    assert lines == ["first", "[a private key is withheld]", "last"]
