"""Every tool that takes a file keeps its passwords from the model, and none writes a stand-in."""

import json
import re

import pytest

from local_coding_slm.patches.apply import apply_patch
from local_coding_slm.patches.store import PatchStore
from tests.support.scripted_ollama import prompt_of

VALUE = "Tr0ub4dor!"
TEXT = f"production:\n  password: {VALUE}\n  pool: 5\n"


@pytest.fixture(autouse=True)
def settings_file(project, ollama):
    (project / "database.yml").write_text(TEXT)
    yield
    assert ollama.chats and VALUE not in json.dumps(ollama.chats)


def with_a_larger_pool(chat):
    [line] = set(re.findall(r"  password: \w+", prompt_of(chat)))
    return f"database.yml\n```yaml\nproduction:\n{line}\n  pool: 9\n```"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("local_explain", {"task": "Explain."}),
        ("local_review", {"task": "Review."}),
        ("local_task", {"kind": "summarize", "instruction": "Briefly."}),
    ],
)
def test_an_answer_in_prose_and_its_notes_have_no_password(server, ollama, tool, arguments):
    ollama.default = "- database.yml:2 has a password in plain text."
    result = server.call(tool, files=["database.yml"], **arguments)
    assert result.text and VALUE not in str(result.blocks)


@pytest.mark.parametrize(("tool", "arguments"), [("local_code", {"save": True}), ("local_batch", {})])
def test_an_edit_keeps_the_password(server, ollama, project, tool, arguments):
    ollama.default = with_a_larger_pool
    result = server.call(tool, task="Set pool to 9.", files=["database.yml"], **arguments)
    apply_patch(PatchStore(server.home / "state"), result.call_id, cwd=project)
    assert (project / "database.yml").read_text() == TEXT.replace("5", "9")


def test_a_transformed_text_has_its_password(server, ollama):
    ollama.default = with_a_larger_pool
    assert VALUE in server.call("local_task", kind="transform", instruction="Set pool.", files=["database.yml"]).text


def test_an_answer_that_garbles_a_stand_in_is_not_passed_on(server, ollama):
    ollama.default = "```yaml\nproduction:\n  password: WITHHELD_2\n  pool: 9\n```"
    assert server.call("local_code", task="Set pool to 9.", files=["database.yml"]).code == "secret_detected"
