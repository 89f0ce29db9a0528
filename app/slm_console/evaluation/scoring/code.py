"""Scoring answers that are code: new or refactored code against hidden tests, and tests against planted bugs."""

from local_coding_slm.calls.inputs import Source
from local_coding_slm.edits.answers import proposal_from
from local_coding_slm.edits.assignment import Assignment
from local_coding_slm.edits.draft import Draft
from slm_console.evaluation.case import Case, CodeExpectation, TestsExpectation, check_tree, inside_path
from slm_console.evaluation.scoring import structure
from slm_console.evaluation.scoring.execution import Isolation, Limits, Outcome, run_tests
from slm_console.evaluation.scoring.score import Failed, Score

_HIDDEN_TESTS = "test_hidden_behaviour.py"


def score_code(case: Case, expect: CodeExpectation, changed: dict[str, str], isolation: Isolation) -> Score:
    structure.check_code(case.files, changed, expect)
    if expect.hidden_tests is None:
        return Score(files=changed)
    files = {**case.files, **changed, _HIDDEN_TESTS: expect.hidden_tests}
    outcome = run_tests(files, _HIDDEN_TESTS, isolation, Limits(case.seconds))
    _require_pass(outcome, "the hidden tests do not pass")
    if outcome.passed < outcome.collected:
        raise Failed("behaviour", "some hidden tests were skipped", outcome.executed)
    return Score(tests_executed=outcome.executed, files=changed)


def score_tests(case: Case, expect: TestsExpectation, changed: dict[str, str], isolation: Isolation) -> Score:
    structure.check_tests(changed, expect.test_file)
    files, limits = {**case.files, **changed}, Limits(case.seconds)
    outcome = run_tests(files, expect.test_file, isolation, limits)
    _require_pass(outcome, "the tests do not pass on the right code")
    for bug in expect.bugs:
        planted = {**files, bug.path: files[bug.path].replace(*bug.replace)}
        if not run_tests(planted, expect.test_file, isolation, limits).failed:
            was, now = (text.strip() for text in bug.replace)
            raise Failed("behaviour", f"no test fails on the planted bug, `{now}` for `{was}`", outcome.executed)
    return Score(tests_executed=outcome.executed, files=changed)


def changed_files(case: Case, answer: str) -> dict[str, str]:
    """The format layer reads an answer exactly as `save: true` does."""
    sources = tuple(Source(path, text, inline=True) for path, text in case.files.items())
    assignment = Assignment(
        case.task,
        sources,
        case.tool,
        only=case.arguments.get("only"),
        allow_removals=bool(case.arguments.get("allow_removals")),
    )
    proposal = proposal_from(answer, assignment, Draft(), {})
    if not proposal.changes and proposal.problems[0].kind != "no_change":
        raise Failed("format", str(proposal.problems[0]))
    try:
        changed = {inside_path(change.path): change.after or "" for change in proposal.changes}
        check_tree([*case.files, *changed, _HIDDEN_TESTS])
    except ValueError as error:
        raise Failed("format", str(error)) from None
    return changed


def _require_pass(outcome: Outcome, complaint: str) -> None:
    if outcome.problems:
        raise Failed("behaviour", f"{complaint}: {outcome.problems[0]}", outcome.executed)
    if not outcome.executed:
        raise Failed("behaviour", "no test was executed")
    if not outcome.clean:
        raise Failed("behaviour", f"{complaint}: the run was cut short", outcome.executed)
