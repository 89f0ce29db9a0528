import asyncio
import subprocess
import sys
import time

import pytest

from local_coding_slm.backends.base import Message
from local_coding_slm.calls.in_process import run_async, with_model
from local_coding_slm.config.settings import save_user_settings
from local_coding_slm.errors import SlmError
from tests.support.fake_secrets import fake_secrets


def asked(text):
    return with_model("test", "local_code", lambda model: model.ask([Message("user", text)], 10))


@pytest.mark.timeout(60)
def test_a_command_does_not_hang_where_a_thread_cannot_wake_the_loop(monkeypatch):
    monkeypatch.setattr(asyncio.selector_events.BaseSelectorEventLoop, "_write_to_self", lambda loop: None)
    assert run_async(asyncio.to_thread(lambda: time.sleep(0.05) or "done")) == "done"


def test_a_commands_call_is_journalled_and_guarded(ollama, journal):
    ollama.default = "Two."
    assert asked("One and one?") == "Two."
    with pytest.raises(SlmError, match="secret"):
        asked(f"The check printed {fake_secrets()['GitHub']}")
    save_user_settings({"SLM_MODE": "premium-only"})
    with pytest.raises(SlmError, match="paused"):
        asked("One and one?")
    assert {call.error for call in journal.latest(5)} == {None, "secret_detected", "delegation_paused"}
    assert len(ollama.chats) == 1


def test_a_batch_of_ones_own_needs_no_mcp():
    code = "import sys, local_coding_slm.tasks.batch.work; sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
