"""`eval` without a model: do the cases' own answers score as the cases say they should?"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from slm_console.evaluation.case import Case, Layer
from slm_console.evaluation.results import Record
from slm_console.evaluation.scoring.execution import Isolation
from slm_console.evaluation.scoring.scorer import score_answer

_MOST_AT_ONCE = 4


class ReferenceCheck(Record):
    case: str
    suite: str
    failed: Layer | None
    """The layer at which the reference answer fails."""
    tests_executed: int
    wrong_answers: int
    wrong_caught: int
    problems: tuple[str, ...]


def check_references(
    cases: Sequence[Case], isolation: Isolation, on_done: Callable[[str], None]
) -> list[ReferenceCheck]:
    checks = []
    with ThreadPoolExecutor(min(_MOST_AT_ONCE, os.cpu_count() or 1)) as pool:
        for check in pool.map(lambda case: _check(case, isolation), cases):
            checks.append(check)
            on_done(check.case)
    return checks


def _check(case: Case, isolation: Isolation) -> ReferenceCheck:
    reference = score_answer(case, case.reference, isolation)
    missed = []
    for wrong in case.wrong:
        score = score_answer(case, wrong.text(case.reference), isolation)
        if score.failed != wrong.fails_at:
            did = f"fails at {score.failed} ({score.reason})" if score.failed else "passes"
            missed.append(f"the wrong answer {wrong.why!r} should fail at {wrong.fails_at}, but {did}")
    own = [f"the reference fails at {reference.failed}: {reference.reason}"] if reference.failed else []
    return ReferenceCheck(
        case=case.id,
        suite=case.suite,
        failed=reference.failed,
        tests_executed=reference.tests_executed,
        wrong_answers=len(case.wrong),
        wrong_caught=len(case.wrong) - len(missed),
        problems=(*own, *missed),
    )
