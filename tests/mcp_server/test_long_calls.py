import asyncio
import json
import re
import sys
import threading

import pytest

from local_coding_slm.calls.recorder import Recorder
from local_coding_slm.config.settings import save_user_settings
from local_coding_slm.journal.records import Call
from local_coding_slm.mcp_server import pending
from local_coding_slm.mcp_server.quirks import quirks_of
from slm_console.mcp_client import open_server
from tests.support.scripted_ollama import answer
from tests.support.waiting import until

LONG = "".join(f"línea {number} 漢字\n" for number in range(2500))
# Where a client's limit is under a minute, a hundredth of it stands for the whole.
HURRIED_SERVER = [
    sys.executable,
    "-c",
    "import sys; from local_coding_slm.mcp_server.quirks import CLIENTS\n"
    "for row in CLIENTS: vars(row)['reply_within'] /= 100 if row.reply_within < 60 else 1\n"
    "sys.argv[1:] = ['serve']; from slm_console.cli.entry import main; main()",
]


def test_a_slow_call_answers_running_and_local_result_delivers_it(server, ollama):
    save_user_settings({"SLM_REPLY_WITHIN": "0.2"})
    loaded = threading.Event()
    ollama.script(answer("At last.", after=loaded))
    first = server.call("local_explain", task="Explain.").json
    assert first["status"] == "running" and first["progress"]
    assert server.call("local_result", id=first["id"]).json["status"] == "running"
    save_user_settings({"SLM_REPLY_WITHIN": None})
    loaded.set()
    assert [server.call("local_result", id=first["id"]).text for _ in range(2)] == ["At last."] * 2
    assert server.call("local_result", id=first["id"], offset=99).code == "invalid_input"
    assert server.call("local_result", id="c0").code == "invalid_input"
    assert len(ollama.chats) == 1


def test_cursor_hears_within_its_60_seconds_and_a_more_patient_client_waits_for_the_answer(start_server, ollama):
    assert quirks_of("cursor-vscode").reply_within < 60 < quirks_of("claude-code").reply_within
    loaded = threading.Event()
    ollama.default = answer("At last.", after=loaded)
    patient, cursor = (start_server(name, command=HURRIED_SERVER) for name in ("claude-code", "cursor-vscode"))
    waiting = patient.begin("local_explain", task="Explain.")
    first = cursor.call("local_explain", task="Explain.").json
    loaded.set()
    assert (first["status"], waiting.result().text) == ("running", "At last.")
    until(lambda: cursor.call("local_result", id=first["id"]).text == "At last.")


@pytest.mark.parametrize(
    ("client", "kept_whole"), [("Visual Studio Code - Insiders", 8000), ("codex-mcp-client", 12000)]
)
def test_a_long_reply_is_paged_within_the_clients_limit(start_server, ollama, client, kept_whole):
    ollama.script(LONG)
    server = start_server(client)
    pages = [server.call("local_explain", task="Explain.")]
    while rest := re.search(r"local_result with (.*)", pages[-1].notes):
        pages.append(server.call("local_result", **json.loads(rest[1])))
    assert "".join(page.text for page in pages) == LONG
    assert all(len("".join(page.blocks).encode()) < kept_whole for page in pages)


async def test_our_own_client_collects_running_and_paged_replies(ollama):
    ollama.script(answer(LONG, after=0.5))
    async with open_server("slm-call", env={"SLM_REPLY_WITHIN": "0.1"}) as server:
        assert (await server.call("local_explain", {"task": "Explain."})).text == LONG


async def test_a_call_that_nobody_polls_is_cancelled(monkeypatch):
    monkeypatch.setattr(pending, "ABANDON_SECONDS", 0.05)
    job = pending.PendingCall(
        Recorder(Call("local_code", "test"), None, capture=False), asyncio.create_task(asyncio.sleep(60))
    )
    assert await job.wait(0.01, lambda *_: asyncio.sleep(0)) is None
    await asyncio.wait([job.task], timeout=30)
    assert job.task.cancelled()


def test_blocks_stay_apart_in_a_client_that_runs_them_together(start_server, ollama):
    ollama.default = "a.py\n```python\nx = 1\n```"
    blocks = start_server("copilot-cli").call("local_code", task="Write a.py.", save=True).blocks
    assert len(blocks) == 2 and blocks[0].splitlines()[-1] in "".join(blocks).splitlines()
