"""The chain without SSH in it, and pulls."""

import asyncio
import signal
import subprocess
import sys
import threading
from contextlib import aclosing

import pytest

from local_coding_slm.backends.ollama.client import Ollama
from local_coding_slm.config.settings import load_folders, load_settings, save_user_settings
from local_coding_slm.launcher import product_command
from slm_console.hosts.choosing import add_host, use_host
from slm_console.hosts.hardware import inspection
from slm_console.hosts.health.chain import read_chain
from slm_console.hosts.models import pull_model
from tests.support.scripted_ollama import FAST, STRONG, Reply, answer
from tests.support.waiting import until

LAYERS = [
    {"status": "pulling manifest"},
    {"status": "pulling a", "digest": "a", "total": 100, "completed": 100},
    {"status": "pulling b", "digest": "b", "total": 300, "completed": 100},
]


def chain():
    async def read():
        async with aclosing(Ollama(load_settings())) as backend:
            return await read_chain(load_settings(), backend)

    return asyncio.run(read())


def loaded(size_vram):
    return [{"name": FAST, "size": 8 * 10**9, "size_vram": size_vram, "context_length": 16384}]


def test_a_host_that_is_down_is_a_broken_hop_and_no_error():
    down = chain()
    assert [hop.state for hop in down.hops] == ["skip", "skip", "fail", "unknown", "unknown"]
    assert (down.broken.name, down.reachable, down.latency_ms, down.tunnel) == ("Ollama", False, None, "none")


def test_a_whole_chain_with_typed_vram(ollama):
    add_host(load_settings(), {"name": "here", "kind": "local", "url": ollama.url, "vram_gib": 16})
    use_host(load_settings(), "here")
    whole = chain()
    assert (whole.broken, whole.version, whole.vram_total, whole.warnings) == (None, "0.24.0", 16 << 30, ())
    assert [line.partition(":")[0] for line in whole.fits.values()] == ["fits", "spills"]


def test_looking_again_starts_no_program_and_asks_for_no_metadata(ollama, monkeypatch):
    monkeypatch.setattr(inspection, "_FRESH_SECONDS", 3600)
    chain()
    ollama.requests.clear()
    monkeypatch.setattr(subprocess, "Popen", lambda *_, **__: pytest.fail("a program was started"))
    assert chain().reachable
    assert [path for path, _ in ollama.requests] == ["/api/version", "/api/tags", "/api/ps"]


def test_reading_the_chain_needs_no_paramiko():
    code = "import sys, slm_console.hosts.survey; sys.exit('paramiko' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_missing_model_gives_the_pull_command(ollama):
    ollama.installed = [row for row in ollama.installed if row["name"] != STRONG]
    assert (chain().broken.name, chain().broken.fix) == ("models", "Run `local-coding-slm pull devstral-small-2`.")


def test_a_cloud_stub_or_an_unofficial_tag_breaks_the_models_hop(ollama):
    ollama.installed[0]["remote_host"] = "https://cloud.example"
    assert "cloud model" in chain().broken.detail
    save_user_settings({"OLLAMA_FAST_MODEL": "someone/model"})
    assert "not on the list" in chain().broken.detail


def test_a_damaged_profile_file_is_a_warning(ollama):
    save_user_settings({"SLM_HOST_NAME": "here"})
    (load_folders().config / "hosts.json").write_text("[")
    assert "hosts.json cannot be read" in chain().warnings[0]


@pytest.mark.parametrize(("size_vram", "words"), [(6 * 10**9, "25%/75% CPU/GPU"), (0, "CPU alone")])
def test_a_model_off_the_gpu_is_a_warning(ollama, size_vram, words):
    ollama.loaded = loaded(size_vram)
    assert (chain().hops[-1].state, words in chain().warnings[0]) == ("warn", True)
    assert words not in chain().hops[-1].detail, "the two are shown side by side"


@pytest.mark.parametrize(("tokens_a_second", "warned"), [(4, True), (50, False)])
def test_full_gpu_at_the_speed_of_a_cpu_is_a_warning(ollama, start_server, tokens_a_second, warned):
    ollama.loaded = loaded(8 * 10**9)
    ollama.script(answer("An answer.", eval_count=10 * tokens_a_second, eval_duration=10 * 10**9))
    start_server().call("local_explain", task="Explain closures.")
    assert any("like a CPU" in warning for warning in chain().warnings) is warned


async def test_a_pull_sums_its_layers(ollama):
    ollama.routes["/api/pull"] = Reply([*LAYERS, {"status": "success"}])
    steps = [(step.completed, step.total) async for step in pull_model(load_settings(), FAST)]
    assert steps == [(0, 0), (100, 100), (200, 400), (200, 400)]


def test_the_command_pulls_both_models_and_only_allowed_tags(ollama, cli):
    ollama.routes["/api/pull"] = Reply([*LAYERS, {"status": "success"}])
    assert cli("pull").returncode == 0
    assert "model_not_allowed" in cli("pull", "someone/model").stderr
    assert [body["model"] for _, body in ollama.requests] == [FAST, "devstral-small-2"]
    ollama.routes["/api/pull"] = Reply([*LAYERS, {"error": "no space left"}])
    failed = cli("pull", "fast")
    assert (failed.returncode, "no space left" in failed.stderr, failed.stdout) == (1, True, "")


def test_ctrl_c_cancels_a_pull(ollama):
    ollama.routes["/api/pull"] = Reply([*LAYERS, threading.Event()])
    with subprocess.Popen([*product_command(), "pull"], stderr=subprocess.PIPE, text=True) as pulling:
        until(lambda: ollama.requests)
        pulling.send_signal(signal.SIGINT)
        assert "Traceback" not in pulling.communicate()[1]
    assert pulling.returncode != 0
    until(ollama.hung_up.is_set)


def test_a_spill_has_its_fix_and_stays_one_when_the_host_dies_until_the_model_is_seen_to_fit(ollama):
    add_host(load_settings(), {"name": "here", "kind": "local", "url": ollama.url, "vram_gib": 16})
    use_host(load_settings(), "here")
    ollama.loaded = loaded(6 * 10**9)
    assert "A smaller model would fit" in chain().warnings[0]
    ollama.stop()
    assert chain().fits[FAST] == "spills: 7.5 GiB measured earlier at 16384"
    ollama.start().loaded = loaded(8 * 10**9)
    assert chain().fits[FAST].startswith("fits")
    ollama.stop()
    assert chain().fits[FAST].startswith("fits: about")
