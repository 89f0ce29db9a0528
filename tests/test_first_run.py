"""`setup`. It is shown only the ports of servers that the test has started."""

import json

import pytest
from typer.testing import CliRunner

from local_coding_slm import PRODUCT
from local_coding_slm.config.settings import load_settings, save_user_settings
from local_coding_slm.errors import SlmError
from local_coding_slm.mcp_server.routing import ROUTING_RULE
from slm_console import first_run
from slm_console.cli.app import app
from slm_console.display import GIB
from slm_console.hosts.profiles import load_profiles
from tests.support.client_homes import home  # noqa: F401 (a fixture for every test)
from tests.support.ports import spare_port
from tests.support.scripted_ollama import Reply, ScriptedOllama
from tests.support.scripted_openai import ScriptedOpenAi

SHAPE = {"block_count": 32, "attention.head_count": 32, "attention.head_count_kv": 8, "embedding_length": 4096}


@pytest.fixture
def running(monkeypatch, project):
    """Starts a server with these models and their GiB, at a usual port of a machine with 32 GiB and no GPU."""
    started = []
    save_user_settings({"OLLAMA_BASE_URL": None})
    monkeypatch.chdir(project)
    monkeypatch.setenv("PATH", str(project))
    monkeypatch.setattr(first_run, "USUAL_PORTS", {spare_port(): "Ollama", spare_port(): "LM Studio"})
    monkeypatch.setattr(first_run, "_memory", lambda: 32 * GIB)

    def start(host, models):
        host.installed = [{"name": name, "size": int(gib * GIB), "digest": name} for name, gib in models.items()]
        host.model_info |= {f"llama.{key}": value for key, value in SHAPE.items()}
        started.append(host.start())
        first_run.USUAL_PORTS[host.port] = "another"
        return host

    yield start
    for host in started:
        host.stop()


def setup(*arguments, answers=""):
    return CliRunner().invoke(app, ["setup", *arguments], input=answers, catch_exceptions=False)


def test_it_proposes_models_that_fit_proves_them_and_connects_the_agents_that_are_wanted(running, tmp_path):
    sizes = {"qwen3:0.6b": 0.5, "qwen3:8b": 5, "qwen3:14b": 9, "qwen3:32b": 20, "nomic-embed-text": 7, "own/x": 7}
    host, folder = running(ScriptedOllama(), sizes), tmp_path / "home"
    (folder / ".claude.json").write_text("{}")
    (folder / ".cursor").mkdir()

    ran = setup(answers="y\nn\ny\n")

    settings = load_settings()
    assert (settings.base_url, settings.fast_model, settings.strong_model) == (host.url, "qwen3:8b", "qwen3:14b")
    assert (ran.exit_code, [chat["model"] for chat in host.chats]) == (0, ["qwen3:8b"])
    assert PRODUCT in json.loads((folder / ".claude.json").read_text())["mcpServers"]
    assert ROUTING_RULE in (folder / ".claude/CLAUDE.md").read_text()
    assert list((folder / ".cursor").iterdir()) == [] and not (folder / ".claude/settings.json").exists()
    assert "Codex" not in ran.output


@pytest.mark.parametrize("server", ["llamacpp", "lmstudio"])
async def test_another_server_is_found_and_a_second_run_changes_nothing(server, running):
    running(ScriptedOllama(), {})
    host = running(ScriptedOpenAi(server), {"text-embedding": 1, "coder": 1})
    first_run.adopt(load_settings(), (await first_run.propose(load_settings(), None, None)).host)

    settings = load_settings()
    assert (settings.base_url, settings.backend, settings.fast_model) == (host.url, "openai", "coder")
    assert (await first_run.propose(settings, None, None)).is_in_use


async def test_a_named_model_changes_the_host_that_is_there(running):
    running(ScriptedOllama(), {"qwen3:4b": 3, "qwen3:8b": 5})
    for model in (None, "qwen3:4b"):
        first_run.adopt(load_settings(), (await first_run.propose(load_settings(), None, model)).host)
    [saved] = load_profiles(load_settings().folders)
    assert saved.strong_model == load_settings().fast_model == "qwen3:4b"


def test_without_a_yes_nothing_is_changed(running):
    host = running(ScriptedOllama(), {"qwen3:8b": 5})
    assert (setup(answers="\n").exit_code, load_profiles(load_settings().folders), host.chats) == (1, [], [])


def test_the_plugin_is_not_connected_a_second_time(running, tmp_path):
    running(ScriptedOllama(), {"qwen3:8b": 5})
    (config := tmp_path / "home/.claude.json").write_text("{}")
    config.with_name(".claude").mkdir()
    (config.parent / ".claude/settings.json").write_text(json.dumps({"enabledPlugins": {f"{PRODUCT}@any": True}}))
    assert "has the plugin" in setup("--yes").output
    assert config.read_text() == "{}"


def test_a_model_that_does_not_answer_connects_no_agent(running, tmp_path):
    running(ScriptedOllama(), {"qwen3:8b": 5}).default = Reply([{"error": "out of memory"}], status=500)
    (config := tmp_path / "home/.claude.json").write_text("{}")
    with pytest.raises(SlmError, match="memory"):
        setup("--yes")
    assert config.read_text() == "{}"


@pytest.mark.parametrize(
    ("models", "named", "step"),
    [
        (None, None, "try` needs none"),
        ({}, None, "ollama pull qwen3.5:9b"),
        ({"own/x": 1, "gpt-oss:120b-cloud": 0}, None, "OLLAMA_ALLOW_UNOFFICIAL_TAGS"),
        ({"qwen3:8b": 5}, "qwen3:4b", "ollama pull qwen3:4b"),
    ],
)
async def test_with_nothing_to_use_it_says_what_to_do(models, named, step, running):
    if models is not None:
        running(ScriptedOllama(), models)
    with pytest.raises(SlmError) as caught:
        await first_run.propose(load_settings(), None, named)
    assert step in caught.value.next_step


async def test_a_chosen_host_that_is_down_is_not_given_up_for_another(running):
    other = running(ScriptedOllama(), {"qwen3:8b": 5})
    save_user_settings({"OLLAMA_BASE_URL": f"http://127.0.0.1:{spare_port()}"})
    with pytest.raises(SlmError, match="No model server answers"):
        await first_run.propose(load_settings(), None, None)
    assert other.requests == []
