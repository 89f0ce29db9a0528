import json
import subprocess
import sys
import threading

import pytest

from local_coding_slm.config.settings import save_user_settings
from tests.support.scripted_ollama import FAST, STRONG, Reply, answer, done, token
from tests.support.waiting import PATIENCE, until


def test_a_discover_probe_before_initialize_does_not_lose_the_server(start_server, ollama):
    server = start_server(client=None)
    envelope = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "copilot-cli", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    probe = server.send("server/discover", {"_meta": envelope})
    server.initialize("copilot-cli")
    assert probe.reply.result(PATIENCE)["error"]["code"] == -32601
    assert server.call("local_explain", task="Explain.").text == "The scripted answer."


def test_the_tool_list_is_small_flat_and_read_only_but_for_local_map(server):
    listed = server.request("tools/list")["result"]
    text = json.dumps(listed)
    assert len(text.encode()) < 6000
    assert not any(word in text for word in ("$ref", "anyOf", "null", "outputSchema"))
    assert len(listed["tools"]) == 11
    assert [tool["name"] for tool in listed["tools"] if not tool["annotations"]["readOnlyHint"]] == ["local_map"]
    shown = [tool["name"] for tool in listed["tools"] if tool.get("_meta") == {"anthropic/alwaysLoad": True}]
    assert shown == ["local_batch", "local_result"]
    assert server.greeting["serverInfo"]["name"] == "local-coding-slm"
    assert 0 < len(server.greeting["instructions"]) < 1500


def test_status_reports_the_host_and_never_guesses(server, ollama):
    ollama.loaded = [{"name": FAST, "size": 100, "size_vram": 72}]
    status = server.call("local_status").json
    assert status["models"] == {
        "fast": {"tag": FAST, "installed": True, "loaded": True, "processor": "28%/72% CPU/GPU"},
        "strong": {"tag": "devstral-small-2", "installed": True, "loaded": False, "processor": None},
    }
    assert (status["reachable"], status["host"], status["mode"], status["queued"]) == (
        True,
        ollama.url,
        "local-first",
        0,
    )
    assert 11_000 < status["input_budget"] < 16384 - 4096
    ollama.stop()
    status = server.call("local_status").json
    assert (status["reachable"], status["models"]["fast"]["installed"]) == (False, None)


def test_progress_tells_queued_loading_and_generating(server, ollama):
    gates = [threading.Event() for _ in range(3)]
    ollama.script(Reply([gates[0], done()]), Reply([gates[1], token("Hi"), gates[2], done()]))
    server.begin("local_explain", task="First.")
    until(lambda: ollama.chats)
    call = {"name": "local_explain", "arguments": {"task": "Second."}, "_meta": {"progressToken": "t"}}
    second = server.send("tools/call", call)
    for gate, word in zip(gates, ("queued", "loading", "generating"), strict=True):
        until(lambda word=word: any(word in note["params"]["message"] for note in server.notifications))
        gate.set()
    assert second.result().text == "Hi"
    steps = [note["params"]["progress"] for note in server.notifications]
    assert steps == sorted(set(steps))


@pytest.mark.parametrize("canceller", ["client", "operator"])
def test_a_cancel_closes_the_request_and_frees_the_slot(server, ollama, canceller):
    ollama.script(Reply([token("Hi"), threading.Event()]))
    pending = server.begin("local_explain", task="Explain.")
    until(lambda: ollama.chats)
    [call] = server.journal.latest(1)
    if canceller == "client":
        server.cancel(pending)
    else:
        server.journal.request_cancel(call.id)
        assert pending.result().code == "cancelled"
    until(ollama.hung_up.is_set)
    until(lambda: server.journal.call(call.id).status == "cancelled")
    assert server.call("local_explain", task="Explain.").text


def test_warm_up_sends_the_options_of_a_call(start_server, ollama):
    server = start_server(SLM_WARM_UP="1")
    [warming] = until(lambda: [body for path, body in ollama.requests if path == "/api/chat"])
    server.call("local_explain", task="Explain.")
    [chat] = ollama.chats
    assert warming["messages"] == []
    assert all(warming[key] == chat[key] for key in ("model", "shift", "truncate", "keep_alive"))
    assert warming["options"]["num_ctx"] == chat["options"]["num_ctx"]


def test_warm_up_evicts_nothing(start_server, ollama):
    ollama.loaded = [{"name": STRONG, "size": 1, "size_vram": 1}]
    server = start_server(SLM_WARM_UP="1")
    until(lambda: ollama.requests)
    server.call("local_explain", task="Explain.", model="strong")
    assert [body["model"] for path, body in ollama.requests if path == "/api/chat"] == ["devstral-small-2"]


@pytest.mark.parametrize("as_uri", [True, False])
def test_the_workspace_is_the_clients_root_even_as_a_bare_path(start_server, ollama, tmp_path, as_uri):
    root = tmp_path / "my project"
    root.mkdir()
    (root / "a.py").write_text("from_the_root = 1\n")
    server = start_server(roots=[root.as_uri() if as_uri else str(root)])
    assert server.call("local_explain", task="Explain.", files=["a.py"]).text
    assert "from_the_root" in str(ollama.chats)


def test_a_changed_file_reaches_a_running_server_through_the_guards(server, ollama):
    path = server.home / "config" / ".env"
    good = path.read_text()
    path.write_text("OLLAMA_BASE_URL=http://example.com\n")
    assert server.call("local_explain", task="Explain.").code == "invalid_settings"
    path.write_text(good)
    save_user_settings({"OLLAMA_NUM_CTX": "8192"})
    server.call("local_explain", task="Explain.")
    assert ollama.chats[-1]["options"]["num_ctx"] == 8192


def test_the_server_ends_with_its_input_even_during_a_call(start_server, ollama, journal):
    ollama.script(answer("late", after=threading.Event()))
    server = start_server()
    server.begin("local_explain", task="Explain.")
    until(lambda: ollama.chats)
    server.process.stdin.close()
    assert server.process.wait(30) == 0
    assert journal.latest(1)[0].status == "cancelled"


def test_serve_loads_nothing_of_the_console():
    code = "import sys; sys.argv[1:] = ['serve']; from slm_console.cli.entry import main; main(); print(*sys.modules)"
    ran = subprocess.run([sys.executable, "-c", code], input="", capture_output=True, text=True, check=True)
    assert "mcp" in ran.stderr.split()
    assert not {"textual", "paramiko", "typer", "rich", "slm_console.cli.app"} & set(ran.stderr.split())
