import json

import pytest

from local_coding_slm.languages.document import document_of
from slm_console.evaluation.jobs.counting import annotation_faults
from slm_console.evaluation.jobs.stripping import without_annotations, without_doc_comments
from slm_console.running.runner import open_runner
from tests.support.scripted_ollama import prompt_of

pytestmark = pytest.mark.long

SHOP = '''"""A shop."""

from collections.abc import Sequence


def total(prices: Sequence[int], tip: int = 0) -> int:
    """Add up."""
    return sum(prices) + tip


def label(name: str) -> str:
    """Shout."""
    return name.upper()
'''


@pytest.fixture
def measure(cli, project, ollama, journal):
    def run(kind, model, *more):
        (project / "shop.py").write_text(SHOP)
        ollama.script(*[model] * 20)
        done = cli("eval", "--job", kind, "--code", "shop.py", "--json", *more)
        assert (project / "shop.py").read_text() == SHOP and journal.latest(1) == []
        return done.returncode, json.loads(done.stdout)

    return run


def test_stripping_leaves_no_hint_and_the_same_code():
    document = document_of("a.py", SHOP + '\n\nclass Empty:\n    """Nothing."""\n')
    assert '"""' not in without_doc_comments(document) and "class Empty:\n    pass\n" in without_doc_comments(document)
    assert "def total(prices, tip=0):" in without_annotations(document) and "Seq" not in without_annotations(document)


def test_doc_comments_are_counted_from_the_files(measure):
    status, figures = measure(
        "comments", lambda chat: "..." if "`label`" in prompt_of(chat) else "It sells.", "--fail-under", "90"
    )
    assert (status, figures["units"], figures["done"]) == (1, 3, 2)
    assert figures["faults"] == {"shop.py::label": "no doc comment"} and figures["answer_tokens"] > 0


def test_annotations_count_as_verify_leaves_them(measure):
    def model(chat):
        return (
            "name: Widget"
            if "def label" in chat["messages"][-1]["content"]
            else "prices: list[int]\ntip: int\nreturn: str"
        )

    status, figures = measure("annotations", model)
    assert (status, figures["done"], figures["faults"]) == (0, 1, {"shop.py::label": "not fully annotated"})


def test_an_annotation_that_mypy_refuses_is_not_done(project):
    wrong = SHOP.replace("(name: str) -> str", "(name: bytes) -> int")
    (project / "shop.py").write_text(SHOP)
    with open_runner(project) as runner:
        changes = {"shop.py": (document_of("shop.py", SHOP), document_of("shop.py", wrong))}
        faults = annotation_faults(changes, runner, project)
    assert faults["shop.py::total"] == "" and "Incompatible" in faults["shop.py::label"]


def test_only_tests_that_pass_are_counted(measure):
    def model(chat):
        is_total = "def total" in chat["messages"][-1]["content"]
        name, claim = ("total", "total([1, 2]) == 3") if is_total else ("label", "label('a') == 'b'")
        return f"```python\ndef test_{name}():\n    assert {claim}\n```"

    _, figures = measure("tests", model)
    assert (figures["tests_kept"], list(figures["faults"])) == (1, ["shop.py::label"])


def test_job_needs_code(cli):
    done = cli("eval", "--job", "comments")
    assert done.returncode == 2 and "--code" in done.stderr
