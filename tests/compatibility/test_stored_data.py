"""What an earlier release stored opens whole. The folders here were written by that release, and never change."""

import shutil
from pathlib import Path

import pytest

from local_coding_slm.config.settings import load_settings
from local_coding_slm.journal.reader import Journal
from local_coding_slm.patches.store import PatchStore
from slm_console.acceptance.store import Store
from slm_console.evaluation.results import load_history
from slm_console.hosts.profiles import active_profile, load_profiles

PATCHED_CALL = "c7d58637c570"


@pytest.fixture
def settings(tmp_path, monkeypatch):
    home = shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "home", copy_function=shutil.copy)
    # Under its real name, git would ignore it.
    (home / "config" / "settings.env").rename(home / "config" / ".env")
    monkeypatch.setenv("SLM_HOME", str(home))
    return load_settings()


def test_settings_and_profiles(settings):
    assert (settings.host_id, settings.num_ctx, settings.warm_up) == ("here", 8192, False)
    assert active_profile(settings).vram_gib == 16
    _, remote = load_profiles(settings.folders)
    assert (remote.name, remote.kind, remote.ssh, remote.halo) == ("downstairs", "ssh", "user@gpu.example", True)


def test_the_journal_opens_whole_and_takes_new_calls(settings, start_server):
    start_server(SLM_MODE="premium-only").call("local_explain", task="New.")
    with Journal(settings.folders.state) as journal:
        patched, escalated, *_ = calls = journal.latest(99)
        assert [call.status for call in calls] == ["ok", "error", "interrupted", "ok", "ok", "ok", "error"]
        assert (patched.id, patched.paths, patched.verdict, patched.patch) == (
            PATCHED_CALL,
            ["a.py"],
            "rewritten",
            True,
        )
        assert (escalated.task, escalated.escalation["reason"]) == ("Explain é.", "stream_truncated")
        assert journal.exchanges(PATCHED_CALL)[0].answer == "a.py\n```python\nx = 2\n```"


def test_patches_and_results(settings):
    state = settings.folders.state
    [change] = PatchStore(state).load(PATCHED_CALL).changes
    assert (change.path, change.after) == ("a.py", "x = 2\n")
    assert Store(state).results("here")["A1"].status == "pass"
    assert Store(state).record("here", "A7").note == "Seen in the chat."
    history = load_history(state)
    assert (history.evaluations[0].figures.pass_at_one, history.benchmarks[0].warm.runs, history.skipped) == (1, 1, ())


def test_profiles_of_format_2(settings):
    shutil.copy(Path(__file__).with_name("format-2") / "config" / "hosts.json", settings.folders.hosts_file)
    plain, served = load_profiles(settings.folders)
    assert (plain.backend, plain.slots, plain.only, plain.api_key) == ("ollama", None, "fast", None)
    assert (served.backend, served.slots, served.api_key.get_secret_value()) == ("openai", 8, "sample")
