import json
import re
import shlex
import signal
import threading

import pytest

from local_coding_slm.config.settings import save_user_settings
from local_coding_slm.mcp_server.quirks import CLIENTS
from local_coding_slm.patches.apply import apply_patch
from local_coding_slm.patches.store import PatchStore
from tests.support.batches import TASK, asked_about, commenting, held_after, module, write_modules, writing_tests
from tests.support.fake_secrets import fake_secrets
from tests.support.scripted_ollama import Reply, done, failure, prompt_of, token
from tests.support.terminal import Terminal
from tests.support.waiting import until


@pytest.fixture
def store(server):
    return PatchStore(server.home / "state")


def batch(server, **arguments):
    return server.call("local_batch", **{"task": TASK, "files": ["src"]} | arguments)


def units(done=0, not_needed=0, failed=0):
    return {"done": done, "not_needed": not_needed, "failed": failed}


def states(journal):
    return [part.state for call in journal.latest(1) if call.is_open for part in call.parts or ()]


def test_one_call_and_its_command_change_every_file(server, ollama, project, cli):
    names = write_modules(project, 3)
    result = batch(server)
    assert result.json == {"id": result.call_id, "changed": 3, "unchanged": 0, "failed": [], "units": units(done=3)}
    assert (project / names[2]).read_text() == module(2) and "+# Adds 1." in result.notes
    assert cli(*shlex.split(result.notes.splitlines()[-1])[1:]).returncode == 0
    assert [(project / name).read_text() for name in names] == [module(n, f"# Adds {n}.\n") for n in range(3)]
    parts = server.journal.call(result.call_id).parts
    assert [(part.path, part.state, part.host) for part in parts] == [(name, "changed", ollama.url) for name in names]


def test_a_target_is_written_for_each_source_and_the_shared_part_comes_first(server, ollama, project, store):
    write_modules(project, 2)
    (project / "src" / "__init__.py").touch()
    (project / "STYLE.md").write_text("One assertion a test.\n")
    ollama.default = writing_tests
    summary = batch(server, task="Write tests.", target="tests/test_{stem}.py", context="STYLE.md").json
    assert (summary["changed"], summary["unchanged"]) == (2, 1)
    changes = [(change.path, change.sources[0]) for change in store.load(summary["id"]).changes]
    assert changes == [("tests/test_m000.py", "src/m000.py"), ("tests/test_m001.py", "src/m001.py")]
    first, second = (json.dumps(chat["messages"]).partition("One assertion a test.") for chat in ollama.chats)
    assert first[1] and first[:2] == second[:2]


def test_files_that_a_guard_refuses_fail_alone(server, ollama, project):
    write_modules(project, 1)
    secret = fake_secrets()["GitHub"]
    bad = {"a.py": f"key = '{secret}'\n".encode(), "b.png": b"\x89PNG\0\0\xff", "c.py": b"x = 1\n" * 200_000}
    for name, data in (bad | {"d.pem": b"x", "e.key": b"x"}).items():
        (project / name).write_bytes(data)
    result = batch(server, files=["*.*", "gone.py", "src"])
    codes = ["secret_detected", "invalid_input", "input_too_large", *["secret_detected"] * 2, "file_not_found"]
    assert [entry["error"] for entry in result.json["failed"]] == codes
    assert (result.json["changed"], len(ollama.chats), secret in str(result.blocks)) == (1, 1, False)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"target": "all_tests.py"}, "invalid_input"),
        ({"target": "../{name}"}, "outside_workspace"),
        ({"files": []}, "invalid_input"),
        ({"files": [{"path": "a.py", "content": "x = 1"}]}, "invalid_input"),
        ({"context": [".env"]}, "secret_detected"),
        ({"task": "word " * 13_000}, "input_too_large"),
    ],
)
def test_a_fault_of_the_whole_batch_is_refused_before_any_request(server, ollama, project, arguments, code):
    write_modules(project, 2)
    assert (batch(server, **arguments).code, ollama.chats) == (code, [])


def test_a_bad_answer_fails_its_file_and_only_that_is_redone(server, ollama, project, store):
    names = write_modules(project, 4)
    answers = {1: "Which comment would you like?", 2: "NO CHANGE"}
    ollama.default = lambda chat: answers.get(asked_about(chat)) or commenting(chat)
    summary = batch(server).json
    assert (summary["changed"], summary["unchanged"], summary["failed"][0]["path"]) == (2, 1, names[1])
    assert [change.path for change in store.load(summary["id"]).changes] == [names[0], names[3]]
    ollama.default, before = commenting, len(ollama.chats)
    assert (batch(server).json["changed"], list(map(asked_about, ollama.chats[before:]))) == (3, [1])
    assert "reused" not in batch(server).json


def test_a_file_that_can_never_be_sent_does_not_leave_the_batch_unfinished(server, ollama, project):
    write_modules(project, 1)
    (project / "src" / "blob.py").write_bytes(b"\0\xff\0")
    assert ["reused" in batch(server).json for _ in range(2)] == [False, False] and len(ollama.chats) == 2


def test_what_a_check_took_back_is_not_offered_again(server, ollama, project, cli):
    write_modules(project, 2)
    ollama.default = lambda chat: commenting(chat) if asked_about(chat) else "Which comment would you like?"
    assert cli("verify", batch(server).call_id, "--run", "exit 1").returncode == 1
    ollama.default = commenting
    assert (batch(server).json["units"], list(map(asked_about, ollama.chats)).count(1)) == (units(done=2), 2)


def test_a_task_that_no_answer_meets_stops_early(server, ollama, project):
    write_modules(project, 60)
    ollama.default = "I would rather write a poem."
    result = batch(server)
    assert (result.json["units"], result.json["not_done"]) == (units(failed=60), 60 - len(ollama.chats))
    assert "Only 0 of the first 25 answers" in result.json["stopped"] and "No patch" in result.notes


def test_however_many_files_fail_the_reply_fits_every_page(server, ollama, project, store):
    write_modules(project, 1)
    for number in range(199):
        (project / "src" / f"{'ü' * 20}{number}.bin").write_bytes(b"\0\xff\0")
    result = batch(server)
    assert len("".join(result.blocks).encode()) < min(6000, *(client.page_bytes for client in CLIENTS))
    assert len(result.json["failed"]) + result.json["more_failed"] == len(store.load(result.call_id).failed) == 199


def test_a_file_edited_meanwhile_is_left_out(server, ollama, project, store):
    names, gate = write_modules(project, 3), threading.Event()
    ollama.default = held_after(2, gate)
    pending = server.begin("local_batch", task=TASK, files=["src"])
    until(lambda: len(ollama.chats) == 3)
    (project / names[0]).write_text("mine = True\n")
    gate.set()
    summary = pending.result().json
    assert [entry["path"] for entry in summary["failed"]] == names[:1]
    assert list(apply_patch(store, summary["id"]).paths) == names[1:]


def test_cancelling_keeps_a_patch_and_what_was_applied_is_not_done_twice(server, ollama, project, store):
    write_modules(project, 6)
    ollama.default = held_after(2, threading.Event())
    pending = server.begin("local_batch", task=TASK, files=["src"])
    until(lambda: states(server.journal).count("changed") == 2 and len(ollama.chats) == 3)
    [call] = server.journal.latest(1)
    server.journal.request_cancel(call.id)
    assert f"patch {call.id}" in pending.result().error["message"]
    assert len(apply_patch(store, call.id).paths) == 2
    ollama.default, before = commenting, len(ollama.chats)
    summary = batch(server).json
    assert (summary["changed"], summary["unchanged"], len(ollama.chats) - before) == (4, 2, 4)


def test_a_pause_stops_the_asking_and_keeps_what_is_done(server, ollama, project, store):
    write_modules(project, 9)

    def pausing(chat):
        if len(ollama.chats) == 3:
            save_user_settings({"SLM_MODE": "premium-only"})
        return commenting(chat)

    ollama.default = pausing
    summary = batch(server).json
    assert (summary["changed"], summary["failed"], summary["not_done"], len(ollama.chats)) == (3, [], 6, 3)
    assert "paused" in summary["stopped"] and len(store.load(summary["id"]).changes) == 3
    save_user_settings({"SLM_MODE": "local-first"})
    assert (batch(server).json["changed"], len(ollama.chats)) == (9, 9)


@pytest.mark.parametrize("fault", [Reply([], drop=True), failure(500, "It broke.")], ids=["gone", "failing"])
def test_when_the_host_fails_it_stops_asking_and_keeps_its_work(server, ollama, project, store, fault):
    write_modules(project, 40)
    ollama.default = lambda chat: commenting(chat) if len(ollama.chats) <= 3 else fault
    summary = batch(server).json
    assert "host failed" in summary["stopped"] and "same call or command again" in summary["next"]
    # A good answer that is slow to end starts the count of 40 faults again. Going on would take 114 requests.
    assert (len(store.load(summary["id"]).changes), len(ollama.chats) < 90) == (3, True)
    ollama.default = commenting
    assert batch(server).json["changed"] == 40


def test_a_killed_server_loses_only_the_request_in_flight(start_server, ollama, project, journal):
    names, first = write_modules(project, 8), start_server()
    ollama.default = held_after(4, threading.Event())
    first.begin("local_batch", task=TASK, files=["src"])
    until(lambda: states(journal).count("changed") == 4 and len(ollama.chats) == 5)
    first.close()
    finished, before = [asked_about(chat) for chat in ollama.chats[:4]], len(ollama.chats)
    (project / names[finished[0]]).write_bytes(module(finished[0]).replace("\n", "\r\n").encode())
    ollama.default = commenting
    summary = batch(start_server()).json
    assert (summary["changed"], summary["reused"]) == (8, 3)
    assert sorted(map(asked_about, ollama.chats[before:])) == sorted(set(range(8)) - set(finished[1:]))


def test_it_fills_every_slot_yet_another_call_waits_for_one_request(server, ollama, project):
    save_user_settings({"SLM_HOST_SLOTS": "6"})
    write_modules(project, 12)
    first, others = threading.Event(), threading.Event()
    ollama.default = lambda chat: Reply([others, token(commenting(chat)), done()])
    ollama.script(commenting, lambda chat: Reply([first, token(commenting(chat)), done()]))
    pending = server.begin("local_batch", task=TASK, files=["src"])
    until(lambda: len(ollama.chats) == 7)
    ollama.script("It adds.")
    call = {"name": "local_explain", "arguments": {"task": "Explain."}, "_meta": {"progressToken": "t"}}
    question = server.send("tools/call", call)
    until(lambda: any("queued" in note["params"]["message"] for note in server.notifications))
    first.set()
    assert question.result().text == "It adds."
    others.set()
    assert (pending.result().json["changed"], ollama.most_at_once) == (12, 6)


def test_a_long_batch_tells_its_progress_and_one_command_waits_for_it(server, ollama, project, cli):
    save_user_settings({"SLM_REPLY_WITHIN": "1"})
    names, gate = write_modules(project, 4), threading.Event()
    ollama.default = held_after(2, gate)
    running = batch(server).json
    until(lambda: states(server.journal).count("changed") == 2)
    running = server.call("local_result", id=running["id"]).json
    assert (running["status"], running["done"], running["files"]) == ("running", 2, 4)
    assert running["seconds_left"] is not None and "2 of 4 files done" in running["progress"]
    threading.Timer(0.5, gate.set).start()
    waited = cli(*shlex.split(running["next"].partition("ends: ")[2])[1:])
    assert all(name in waited.stdout for name in names), waited.stderr


def test_the_command_names_what_failed_and_says_so_in_its_exit_code(ollama, project, cli):
    write_modules(project, 2)
    (project / "src" / "server.key").touch()
    ran = cli("batch", TASK, "src/*", "--style", "Brief.")
    assert ran.returncode == 3, ran.stderr
    assert "2 changed, 0 unchanged, 1 failed.\n- src/server.key (secret_detected)" in ran.stdout
    assert "Brief." in str(ollama.chats[0])


def test_under_only_comments_a_change_to_the_code_is_left_out_and_the_proof_is_given(server, ollama, project, store):
    write_modules(project, 2)
    ollama.default = lambda chat: commenting(chat).replace("x + 1", "x - 1")
    result = batch(server, only="comments")
    assert "Proved for every file: Only comments" in result.notes and "left out: 1" in result.notes
    assert store.load(result.call_id).changes[1].after == module(1, "# Adds 1.\n")


def test_a_long_file_takes_several_requests_and_is_one_change(server, ollama, project, store):
    save_user_settings({"OLLAMA_NUM_CTX": "4096"})
    (project / "long.py").write_text("\n\n".join(map(module, range(120))))

    def comment_what_is_shown(chat):
        shown = map(int, re.findall(r"def part_(\d+)\(x\):\n    return", prompt_of(chat)))
        return "long.py\n```python\n" + "\n\n".join(module(number, f"# Adds {number}.\n") for number in shown) + "```"

    ollama.default = comment_what_is_shown
    [change] = store.load(batch(server, files=["long.py"], only="comments").call_id).changes
    assert change.after == "\n\n".join(module(number, f"# Adds {number}.\n") for number in range(120))
    assert len(ollama.chats) > 1


@pytest.mark.long
def test_the_command_shows_a_bar_and_ctrl_c_keeps_what_is_done(ollama, project, slm_home):
    write_modules(project, 4)
    ollama.default = held_after(2, threading.Event())
    with Terminal("batch", TASK, "src", cwd=project) as terminal:
        terminal.wait_for("2 of 4 units")
        terminal.process.send_signal(signal.SIGINT)
        terminal.wait_for("the same command goes on")
    [patch] = until(PatchStore(slm_home / "state").patches)
    assert len(patch.changes) == 2
