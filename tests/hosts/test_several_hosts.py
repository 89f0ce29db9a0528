"""Putting several hosts in use, of either backend, and the commands that must know which is meant."""

import json
import stat
from pathlib import Path

import pytest

from local_coding_slm.config.settings import load_folders, load_settings, save_user_settings
from local_coding_slm.errors import SlmError
from slm_console.hosts.choosing import add_host, edit_host, name_for, remove_host, rename_host, use_host
from slm_console.hosts.discovery import add_discovered
from slm_console.hosts.forward.control import bring_up, decline
from slm_console.hosts.health.watch import HostWatch
from slm_console.hosts.profiles import load_profiles, pinned_to, profiles_in_use
from slm_console.hosts.user_settings import saved_values
from tests.support.scripted_ollama import Reply, failure
from tests.support.scripted_openai import ScriptedOpenAi

KEY = "open-sesame"
OWN = {"OLLAMA_FAST_MODEL": "qwen3:8b", "SLM_HOST_SLOTS": "2", "SLM_BACKEND": "openai", "SLM_API_KEY": KEY}


def add(name, **fields):
    return add_host(load_settings(), {"name": name, "kind": "ssh", "ssh": f"me@{name}.example"} | fields)


def in_use():
    return [host.name for host in profiles_in_use(load_settings())]


@pytest.fixture
def llama():
    host = ScriptedOpenAi().start()
    host.installed = [{"name": "text-embedding"}, {"name": "coder.gguf"}]
    yield host
    host.stop()


async def states():
    watch = HostWatch()
    try:
        return await watch.states(load_settings())
    finally:
        await watch.aclose()


def test_each_host_in_use_has_its_own_forward_models_and_slots():
    add("a"), add("b", fast_model="qwen3:8b", slots=4), add("c", kind="external")
    use_host(load_settings(), "a", "b", "c")
    hosts = [(host.base_url[-5:], host.fast_model, host.host_slots) for host in load_settings().each_host()]
    assert hosts == [("11437", "qwen3.5:9b", 1), ("11438", "qwen3:8b", 4), ("11436", "qwen3.5:9b", 1)]
    edit_host(load_settings().each_host()[1], "b", {"slots": 6})
    assert [host.host_slots for host in load_settings().each_host()] == [1, 6, 1]
    remove_host(load_settings(), "a")
    assert (in_use(), load_settings().host_slots) == (["b", "c"], 6)
    use_host(load_settings(), "c")
    assert (in_use(), load_settings().host_slots) == (["c"], 1)


def test_one_url_cannot_be_in_use_twice():
    for name in "ab":
        add(name, kind="local", ssh=None, url="http://127.0.0.1:9")
    with pytest.raises(SlmError, match="are one host"):
        use_host(load_settings(), "a", "b")
    assert in_use() == []


def test_removing_the_last_host_brings_back_every_setting_that_any_replaced():
    save_user_settings(OWN)
    before = saved_values(load_folders())
    add("a", slots=8), add("b", num_ctx=8192)
    said = use_host(load_settings(), "a")
    assert (load_settings().api_key, load_settings().backend, KEY in str(said)) == (None, "ollama", False)
    use_host(load_settings(), "b")
    assert load_settings().host_slots == 2
    rename_host(load_settings(), "b", "attic")
    assert remove_host(load_settings(), "attic")
    assert saved_values(load_folders()) == before


def test_a_value_changed_by_hand_since_is_left_as_it_is():
    use_host(load_settings(), add("a").name)
    save_user_settings({"OLLAMA_NUM_CTX": "5000"})
    remove_host(load_settings(), "a")
    assert (load_settings().num_ctx, load_settings().base_url) == (5000, "http://127.0.0.1:9")


def test_a_record_of_replaced_settings_in_format_1_is_read():
    use_host(load_settings(), add("a").name)
    sample = Path(__file__).parents[1] / "compatibility" / "format-2" / "config" / "replaced-settings.json"
    (load_folders().config / sample.name).write_bytes(sample.read_bytes())
    remove_host(load_settings(), "a")
    assert (load_settings().base_url, load_settings().source("OLLAMA_NUM_CTX")) == ("http://127.0.0.1:8", "default")


def test_a_rename_keeps_the_host_in_use_in_its_place_and_on_its_route():
    add("a"), add("b", backend="openai", api_key=KEY)
    use_host(load_settings(), "a", "b")
    routes = [host.route for host in load_settings().each_host()]
    for old, new in ("ax", "by"):
        assert rename_host(load_settings(), old, new) == []
    assert (in_use(), [host.route for host in load_settings().each_host()]) == (["x", "y"], routes)
    assert load_settings().others[0].api_key.get_secret_value() == KEY
    for taken_or_bad in ("y", "../up"):
        with pytest.raises(SlmError):
            rename_host(load_settings(), "x", taken_or_bad)


@pytest.mark.parametrize(
    ("address", "name"),
    [("attic", "attic"), ("me@tower.example:22", "tower"), ("gpu", "gpu-2"), ("me@[::1]", "host-1")],
)
def test_a_host_with_no_name_is_named_after_its_alias(address, name):
    assert name_for(address, {"gpu"}) == name


def test_add_finds_the_backend_and_models_and_shows_the_key_nowhere(cli, llama):
    added = cli("host", "add", "rack", "--url", f"{llama.url}/v1", "--slots", 8, "--ask-key", input=f"{KEY}\n")
    assert "llama.cpp answers. Its models: text-embedding, coder.gguf." in added.stdout
    settings = load_settings()
    assert (settings.backend, settings.fast_model, settings.host_slots) == ("openai", "coder.gguf", 8)
    status, listed = cli("status", "--json"), cli("host", "list", "--json")
    [host] = json.loads(status.stdout)["hosts"]
    assert (status.returncode, host["hops"][2]["detail"], host["loaded"], host["window"]) == (
        0,
        "llama.cpp",
        None,
        16384,
    )
    assert KEY not in "".join(ran.stdout + ran.stderr for ran in (added, status, listed))
    holders = [
        path for path in settings.folders.home.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()
    ]
    assert [(path.name, stat.S_IMODE(path.stat().st_mode)) for path in holders] == [("hosts.json", 0o600)]


async def test_a_key_in_the_environment_goes_to_the_host_that_it_was_added_with_alone(llama, ollama, monkeypatch):
    monkeypatch.setenv("SLM_API_KEY", KEY)
    await add_discovered(load_settings(), {"name": "plain", "kind": "local", "url": f"{ollama.url}/v1"})
    await add_discovered(load_settings(), {"name": "rack", "kind": "local", "url": llama.url})
    use_host(load_settings(), add("other", backend="openai").name)
    keys = [(host.backend, bool(host.api_key)) for host in load_profiles(load_folders())]
    assert keys == [("ollama", False), ("openai", True), ("openai", False)]
    assert (ollama.logins, load_settings().api_key) == ({None}, None)
    assert "key" in edit_host(load_settings(), "rack", {"url": "http://127.0.0.1:9"})[-1]
    assert not any(host.api_key for host in load_profiles(load_folders()))


async def test_a_host_that_wants_a_key_says_so_when_added_and_in_its_chain(llama):
    llama.routes["/props"] = failure(401, "Invalid API Key")
    _, [note] = await add_discovered(load_settings(), {"name": "rack", "kind": "local", "url": llama.url})
    use_host(load_settings(), "rack")
    [state] = await states()
    assert "--ask-key" in note and "asks for an API key" in state.chain.broken.detail


async def test_a_host_may_lack_a_model_only_while_another_has_it(use_hosts):
    first, second = use_hosts({}, {})
    del first.installed[1], second.installed[0]
    assert [state.chain.broken for state in await states()] == [None, None]
    second.stop()
    assert [state.chain.broken.name for state in await states()] == ["models", "Ollama"]


def test_pull_and_fit_go_to_every_host_or_to_the_one_named(use_hosts, cli):
    hosts = use_hosts({"only": "fast"}, {"only": "strong"}, {"backend": "openai"})
    for host in hosts:
        host.routes["/api/pull"] = Reply([{"status": "success"}])
    assert cli("pull").returncode == cli("pull", "qwen3:8b", "--host", "h1").returncode == 0
    pulled = [[body["model"] for path, body in host.requests if path == "/api/pull"] for host in hosts]
    assert pulled == [["qwen3.5:9b"], ["devstral-small-2", "qwen3:8b"], []]
    rows = json.loads(cli("fit", "fast", "--vram", 16, "--json").stdout)
    assert [(row["host"], row["verdict"]) for row in rows] == [("h0", "fits"), ("h1", "fits"), ("h2", "unknown")]


def test_a_pinned_environment_has_one_host_with_its_own_key(use_hosts, monkeypatch):
    use_hosts({}, {"backend": "openai", "api_key": KEY})
    for wanted in load_settings().each_host():
        with monkeypatch.context() as pinned:
            for key, value in pinned_to(wanted).items():
                pinned.setenv(key, value)
            [host] = load_settings().each_host()
        assert (host.host_id, host.backend, host.api_key) == (wanted.host_id, wanted.backend, wanted.api_key)


def test_the_checklist_takes_the_host_that_is_named_and_leaves_unknown_what_it_cannot_tell(use_hosts, cli):
    first, _ = use_hosts({}, {"backend": "openai", "only": "strong"})
    results = json.loads(cli("check", "A1-A3", "A5", "--host", "h1", "--json").stdout)
    assert [(row["host"], row["status"]) for row in results] == [("h1", s) for s in ("pass", "skip", "warn", "pass")]
    assert first.requests == []


async def test_no_forward_may_take_the_port_of_another_host_in_use():
    use_host(load_settings(), add("a").name)
    with pytest.raises(SlmError, match="taken by the host a"):
        await bring_up(load_folders(), add("b", ssh="127.0.0.1:9"), decline)


def test_host_add_needs_no_name(cli, tmp_path):
    (config := tmp_path / "ssh_config").write_text("Host attic\n  HostName 127.0.0.1\n  Port 9\n")
    added = cli("host", "add", "--ssh", "attic", "--ssh-config", config, env={"HOME": str(tmp_path)})
    assert "Added attic." in added.stdout


def test_adding_llama_cpp_takes_its_slots_and_more_than_it_has_are_warned_of(cli):
    host = ScriptedOpenAi().start()
    host.slots = 4
    try:
        assert "Requests at once: 4" in cli("host", "add", "rack", "--url", host.url).stdout
        assert load_settings().host_slots == 4
        host.slots = 2
        assert "only 2 of the 4 slots" in cli("status").stdout
    finally:
        host.stop()
