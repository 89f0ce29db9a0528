import json

import pytest

from local_coding_slm.calls.in_process import run_async
from local_coding_slm.guard.withholding import StandIns
from local_coding_slm.jobs.job import Job, Unit
from local_coding_slm.jobs.loop import run_job
from local_coding_slm.jobs.waiting import StoredAnswers
from local_coding_slm.journal.records import new_id
from local_coding_slm.workspace.root import Workspace
from tests.jobs.test_loop import Echo
from tests.support.fake_secrets import fake_secrets


@pytest.fixture
def job_id():
    return new_id("c")


@pytest.fixture
def command(project, server, job_id):
    def run():
        asker = StoredAnswers(job_id, Workspace(project), server.home / "state", 4096, StandIns([]))
        job = Job(Echo(), [Unit("a.py", "one"), Unit("a.py", "two")], attempts=2)
        run_async(run_job(job, asker))
        return [job.outcomes[unit].state for unit in job.units], asker.leave_questions()

    return run


def test_the_server_asks_what_a_command_left_and_the_command_goes_on(command, server, ollama, project, job_id):
    ollama.script("one", "two")
    for states in (["failed", "failed"], ["done", "failed"]):
        assert command() == (
            states,
            f"1 question waits for the model. Call local_result with the id {job_id}, then run this command again.",
        )
        assert server.call("local_result", id=job_id).json["answered"] == 1
    assert (command(), len(ollama.chats)) == ((["done", "done"], None), 2)
    assert [(path.name, path.read_text()) for path in project.glob(".slm/**/*") if path.is_file()] == [
        (".gitignore", "*\n")
    ]


def test_questions_are_untrusted(command, server, ollama, project, job_id):
    command()
    file = project / ".slm" / "waiting" / f"{job_id}.json"
    good = file.read_text()
    [question] = json.loads(good)["questions"].values()
    for text, code in [
        (good.replace("one two", f"key = {fake_secrets()['GitHub']}"), "secret_detected"),
        (good + " " * (4 << 20), "input_too_large"),
        (json.dumps({"questions": dict.fromkeys(map(str, range(201)), question)}), "invalid_input"),
        (good.replace('"format":1', '"format":2'), "invalid_input"),
        (good[:-5], "invalid_input"),
    ]:
        file.write_text(text)
        assert server.call("local_result", id=job_id).code == code
    (project / "elsewhere.json").write_text(good)
    file.unlink()
    file.symlink_to(project / "elsewhere.json")
    assert "link" in server.call("local_result", id=job_id).error["message"]
    assert "cannot be written" in command()[1]
    assert (ollama.chats, (project / "elsewhere.json").read_text()) == ([], good)
