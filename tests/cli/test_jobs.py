import json
import os
import signal
import subprocess
import threading

import psutil
import pytest

from local_coding_slm.jobs.records import JobRecords
from local_coding_slm.launcher import product_command
from tests.support.batches import TASK, asked_about, commenting, held_after, write_modules
from tests.support.waiting import until

BATCH = ("batch", TASK, "src", "--only", "any", "--json")


@pytest.fixture
def records(slm_home):
    return JobRecords(slm_home / "state")


@pytest.mark.skipif(os.name == "nt", reason="It hangs up a process group.")
def test_a_detached_job_outlives_its_terminal(ollama, project, cli):
    write_modules(project, 3)
    ollama.default = held_after(1, gate := threading.Event())
    script = ["sh", "-c", '"$@" --detach | tr -d "\\n"; echo; exec sleep 60', "sh", *product_command(), *BATCH]
    with subprocess.Popen(script, cwd=project, stdout=subprocess.PIPE, start_new_session=True) as shell:
        job_id = json.loads(shell.stdout.readline())["id"]
        os.killpg(shell.pid, signal.SIGHUP)
    gate.set()
    waited = cli("jobs", job_id, "--wait", "--json")
    job = json.loads(waited.stdout)
    assert (waited.returncode, job["status"], job["changed"], job["units"]["done"]) == (0, "ended", 3, 3)
    assert f"{job_id}  ended" in cli("jobs").stdout


def test_after_a_kill_a_stop_or_its_budget_the_same_command_asks_only_for_what_is_missing(
    ollama, project, cli, records
):
    write_modules(project, 6)

    def running(count):
        ollama.default = held_after(2, threading.Event())
        process = psutil.Popen([*product_command(), *BATCH], cwd=project, stderr=subprocess.DEVNULL)
        until(lambda: [job.units["done"] for job in records.newest_first()[:1]] == [count])
        return process, records.newest_first()[0].id

    process, job_id = running(2)
    process.kill()
    process.wait()
    assert records.load(job_id).status == "interrupted"
    process, job_id = running(4)
    stopped = json.loads(cli("jobs", job_id, "--stop", "--json").stdout)
    assert (stopped["status"], stopped["changed"], process.wait()) == ("stopped", 4, 130)
    assert "4 of 6 units." in cli("jobs", job_id).stdout, "what was never reached has not failed"
    ran = cli(*BATCH, "--budget", "0.005")
    assert (ran.returncode, "budget" in json.loads(ran.stdout)["stopped"]) == (3, True)
    ollama.default, before = commenting, len(ollama.chats)
    assert json.loads(cli(*BATCH, "--model", "strong").stdout)["changed"] == 6
    assert len({asked_about(chat) for chat in ollama.chats[before:]}) == len(ollama.chats) - before == 2


def test_a_wrong_argument_is_told_by_the_command_that_would_detach(ollama, project, cli, records):
    ran = cli("batch", TASK, "../elsewhere", "--detach")
    assert (ran.returncode, "outside_workspace" in ran.stderr, records.newest_first()) == (1, True, [])


def test_local_result_waits_for_a_detached_job_and_outlasts_no_client(ollama, project, cli, start_server):
    write_modules(project, 2)
    ollama.default = held_after(1, gate := threading.Event())
    job_id = json.loads(cli(*BATCH, "--detach").stdout)["id"]
    running = start_server(SLM_REPLY_WITHIN="0.1").call("local_result", id=job_id).json
    assert running["status"] == "running" and f"jobs {job_id} --wait" in running["next"]
    waiting = start_server().begin("local_result", id=job_id)
    gate.set()
    assert waiting.result().text.startswith(f"Job {job_id}: ended, 2 of 2 units.\nBatch {job_id}: 2 changed")


def test_a_job_that_cannot_be_detached_runs_in_the_shell(ollama, project, cli, slm_home):
    write_modules(project, 1)
    (slm_home / "state").mkdir(exist_ok=True)
    (slm_home / "state/jobs").write_text("Not a folder, so that not even root can write there.")
    ollama.default = commenting
    ran = cli(*BATCH, "--detach")
    assert "It runs here instead" in ran.stderr and json.loads(ran.stdout)["changed"] == 1
