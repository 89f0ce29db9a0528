"""The Hosts tab, by keys alone."""

import threading

import pytest

from local_coding_slm.config.settings import load_folders, load_settings
from slm_console.hosts.choosing import add_host, use_host
from slm_console.hosts.forward.control import take_down
from slm_console.hosts.profiles import load_profiles
from tests.support.console import fill, open_console, screen_text, sees, selects, type_in
from tests.support.ports import spare_port
from tests.support.scripted_ollama import FAST, Reply
from tests.support.scripted_openai import ScriptedOpenAi
from tests.support.sshd import ALIAS, NVIDIA_SMI, PASSWORD, RemoteHost, script_program
from tests.support.waiting import eventually

KEY = "a-key-for-the-rack"
CONNECTED = "✓ SSH → ✓ forward → ✓ Ollama → ✓ models → ✓ GPU"


@pytest.fixture
def remote(tmp_path, ollama, monkeypatch):
    monkeypatch.setattr("slm_console.hosts.choosing.FORWARD_PORT", spare_port())
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    host = RemoteHost(tmp_path / "host", ollama.port)
    script_program(host.programs, "nvidia-smi", NVIDIA_SMI)
    yield host
    take_down(load_folders())
    host.kill()


@pytest.fixture
def other_server():
    host = ScriptedOpenAi().start()
    yield host
    host.stop()


@pytest.fixture
def here(ollama):
    add_host(load_settings(), {"name": "here", "kind": "local", "url": ollama.url, "vram_gib": 16})
    use_host(load_settings(), "here")


async def test_from_empty_to_connected(remote):
    remote.known_hosts.write_text("")
    remote.authorize()
    remote.start(PasswordAuthentication="yes")
    async with open_console("hosts") as pilot:
        await sees(pilot, "No hosts yet")
        await pilot.press("n")
        await sees(pilot, "Add a host")
        await fill(pilot, address=ALIAS, name="downstairs", ssh_config=remote.config)
        await fill(pilot, local_port=remote.local_port, remote_port=remote.far_port)
        await pilot.press("enter")
        await sees(pilot, "SHA256:")
        await pilot.press("y")
        await sees(pilot, "Password for")
        type_in(pilot, PASSWORD)
        await sees(pilot, "•" * len(PASSWORD))
        await pilot.press("enter")
        await sees(pilot, CONNECTED)
        await sees(pilot, "RTX 5060 Ti")
        await pilot.press("z")
        await eventually(lambda: ALIAS not in screen_text(pilot.app))
    assert load_settings().host_name == "downstairs"
    assert remote.answers(), "the forward outlives the console"


async def test_opening_the_console_connects_and_t_stops_and_starts(remote):
    remote.start().choose()
    async with open_console("hosts") as pilot:
        await sees(pilot, CONNECTED)
        await pilot.press("i")
        await sees(pilot, "15 MiB of 15.9 GiB used")
        await pilot.press("escape", "t")
        await sees(pilot, "Stop the forward")
        await pilot.press("y")
        await sees(pilot, "The forward is down")
        assert not remote.answers()
        await pilot.press("t")
        await sees(pilot, CONNECTED)
        remote.kill()
        await sees(pilot, "Retry in")
        await sees(pilot, "sudo apt install openssh-server")


async def test_the_working_forward_ends_only_once_the_other_host_has_logged_in(remote):
    remote.start().choose()
    config = remote.folder / "other_config"
    config.write_text(remote.client_block("attic", User="nobody"))
    way = {"ssh": "attic", "ssh_config": str(config), "local_port": remote.local_port, "remote_port": remote.far_port}
    add_host(load_settings(), {"name": "attic", "kind": "ssh"} | way)

    async def switch():
        await pilot.press("enter")
        await sees(pilot, "This ends the forward to downstairs")
        await pilot.press("y")

    async with open_console("hosts") as pilot:
        await sees(pilot, CONNECTED)
        first = remote.status.pid
        await pilot.press("down")
        await switch()
        await sees(pilot, "attic is not in use")
        assert (load_settings().host_name, remote.status.pid) == ("downstairs", first) and remote.answers()
        config.write_text(remote.client_block("attic"))
        await switch()
        await sees(pilot, "Using attic", CONNECTED)
        assert load_settings().host_name == "attic" and not remote.answers()


async def test_a_form_with_a_mistake_keeps_what_was_typed(here):
    async with open_console("hosts") as pilot:
        await selects(pilot, "here")
        await pilot.press("n")
        await sees(pilot, "Add a host")
        type_in(pilot, "-o[/x]")
        await pilot.press("down")
        type_in(pilot, "attic")
        await sees(pilot, "attic")
        await pilot.press("enter")
        await sees(pilot, "The SSH destination is not valid")
        assert "-o[/x]" in screen_text(pilot.app)
        await pilot.press("escape")
    assert [host.name for host in load_profiles(load_folders())] == ["here"]


async def test_one_key_takes_the_suggested_context_and_the_form_changes_a_model(here):
    async with open_console("hosts") as pilot:
        await sees(pilot, "F takes the suggested 11264")
        await pilot.press("F")
        await eventually(lambda: load_settings().num_ctx == 11264)
        await sees(pilot, "▲ tight")
        await pilot.press("e")
        await sees(pilot, "Change here")
        await fill(pilot, fast_model="qwen3:8b")
        await pilot.press("enter")
        await sees(pilot, "ollama pull qwen3:8b")
    [host] = load_profiles(load_folders())
    assert (host.num_ctx, host.fast_model, host.vram_gib) == (11264, "qwen3:8b", 16)


async def test_switching_and_removing(here):
    add_host(load_settings(), {"name": "spare", "kind": "local", "url": "http://127.0.0.1:9"})
    async with open_console("hosts") as pilot:
        await sees(pilot, "spare")
        await pilot.press("down", "enter")
        await sees(pilot, "✗ Ollama →")
        assert load_settings().host_name == "spare"
        await pilot.press("up", "d")
        await sees(pilot, "Forget here?")
        await pilot.press("y")
        await eventually(lambda: [host.name for host in load_profiles(load_folders())] == ["spare"])


async def test_pull_cancel_load_and_unload(here, ollama):
    quarter = {"status": "pulling a", "digest": "a", "total": 4 << 30, "completed": 1 << 30}
    ollama.routes["/api/pull"] = Reply([quarter, threading.Event()])

    def chats():
        return [(body["model"], body["keep_alive"]) for path, body in ollama.requests if path == "/api/chat"]

    async with open_console("hosts") as pilot:
        await sees(pilot, "not loaded")
        await pilot.press("P")
        await sees(pilot, "Pull a model")
        await pilot.press("enter")
        await sees(pilot, "25% of 4.0 GiB")
        await pilot.press("x")
        await eventually(ollama.hung_up.is_set)
        await pilot.press("l")
        await eventually(chats)
        await pilot.press("L")
        await sees(pilot, f"Unload {FAST} on here?")
        await pilot.press("y")
        await eventually(lambda: chats() == [(FAST, "30m"), (FAST, 0)])


async def test_the_detail_and_the_keys_follow_the_cursor(use_hosts):
    first, second = use_hosts({}, {})
    second.loaded = [{"name": FAST, "size": 100 << 20, "size_vram": 72 << 20}]
    async with open_console("hosts") as pilot:
        await sees(pilot, "Models on h0")
        assert "CPU/GPU" not in screen_text(pilot.app)
        await pilot.press("down")
        await sees(pilot, "Models on h1", "28%/72% CPU/GPU")
        await pilot.press("l")
        await eventually(lambda: any(path == "/api/chat" for path, _ in second.requests))
        assert not any(path == "/api/chat" for path, _ in first.requests)


async def test_space_adds_a_host_to_those_in_use_and_takes_it_out(use_hosts):
    use_hosts({}, {})

    def in_use():
        return [host.host_id for host in load_settings().each_host()]

    async with open_console("hosts") as pilot:
        await selects(pilot, "[✓] h0")
        await pilot.press("space")
        await selects(pilot, "[ ] h0")
        await sees(pilot, "Not in use")
        await pilot.press("down", "space")
        await sees(pilot, "One host must stay in use")
        assert in_use() == ["h1"]
        await pilot.press("up", "space")
        await selects(pilot, "[✓] h0")
        assert in_use() == ["h1", "h0"]


async def test_a_message_covers_no_column_on_a_small_screen(here):
    async with open_console("hosts") as pilot:
        await sees(pilot, "F takes the suggested")
        await pilot.press("F")
        await sees(pilot, "The context is", "max ctx", "✓ fits", "▲ tight")


async def test_the_form_finds_out_the_server_and_never_shows_its_key(here, other_server):
    async with open_console("hosts", size=(160, 50)) as pilot:
        await pilot.press("n")
        await sees(pilot, "Add a host")
        await fill(pilot, address=other_server.url, name="rack", api_key=KEY, slots=4)
        assert KEY not in screen_text(pilot.app)
        await pilot.press("enter")
        await selects(pilot, "openai  0 of 4")
        await sees(pilot, "here ✓ up", "rack ✓ up", "their fit is not known")
        await pilot.press("e")
        await sees(pilot, "Change rack", "one is saved")
        assert pilot.app.screen.query_one("#api_key").value == ""
        await fill(pilot, name="shelf", slots=2)
        await pilot.press("enter")
        await sees(pilot, "shelf ✓ up", "0 of 2")
        await pilot.press("1")
        await sees(pilot, "placement N/A")
    shelf = load_settings().each_host()[1]
    assert (shelf.host_name, shelf.host_slots, shelf.api_key.get_secret_value()) == ("shelf", 2, KEY)
