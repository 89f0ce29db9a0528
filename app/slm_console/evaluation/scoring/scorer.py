"""An answer's way through the format, structure and behaviour layers. Transport is the harness's to judge.

Format is that the answer can be read. Structure is that it parses, has the names, keys or labels that were asked for,
and changes nothing else. Behaviour is that hidden tests pass, planted bugs are caught, or the content is as expected.
Text is scored by its words, so a summary can pass with a wrong date. The scorer catches careless answers: code that
means to deceive it shares a process with the tests.
"""

from slm_console.evaluation.case import (
    Case,
    CodeExpectation,
    JsonExpectation,
    TableExpectation,
    TestsExpectation,
    TextExpectation,
)
from slm_console.evaluation.scoring.code import changed_files, score_code, score_tests
from slm_console.evaluation.scoring.content import score_json, score_table, score_text
from slm_console.evaluation.scoring.execution import Isolation
from slm_console.evaluation.scoring.score import Failed, Score


def score_answer(case: Case, answer: str, isolation: Isolation) -> Score:
    try:
        match expect := case.expect:
            case CodeExpectation():
                return score_code(case, expect, changed_files(case, answer), isolation)
            case TestsExpectation():
                return score_tests(case, expect, changed_files(case, answer), isolation)
            case TextExpectation():
                return score_text(case, expect, answer)
            case JsonExpectation():
                return score_json(expect, answer)
            case TableExpectation():
                return score_table(case, expect, answer)
    except Failed as failure:
        return failure.score
