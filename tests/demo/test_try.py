import re
import subprocess
import sys

import pytest

from local_coding_slm.launcher import product_command
from tests.support.covering import run_program
from tests.support.processes import descendants, living
from tests.support.waiting import until


@pytest.mark.live
def test_headless_prints_real_answers_and_touches_nothing_of_the_users(trial_host, cli, ollama, journal, slm_home):
    settings = (slm_home / "config" / ".env").read_text()
    ran = cli("try", "--headless", env={"OLLAMA_BASE_URL": ollama.url, "SLM_MODE": "premium-only"})
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert all(text in ran.stdout for text in ("not the quality", "serve --env-file", "def test_", "secret_detected"))
    lines, branches = map(int, re.search(r"shop.py +0% -> (\d+)% +0% -> (\d+)%", ran.stdout).groups())
    assert min(lines, branches) >= 80
    assert " passed" in run_program(slm_home / "state/trial/project", "pytest", "-q").stdout
    assert "Downloading" not in ran.stdout
    assert (ollama.requests, journal.latest(1), (slm_home / "config" / ".env").read_text()) == ([], [], settings)


@pytest.mark.live
def test_even_a_killed_try_leaves_no_process(trial_host):
    with subprocess.Popen([*product_command(), "try", "--headless"], stdout=subprocess.DEVNULL) as trial:
        until(lambda: descendants(trial.pid, "--model"), 120)
        family = descendants(trial.pid)
        trial.kill()
    until(lambda: not living(family))


def test_without_the_extra_it_says_what_to_install(tmp_path):
    code = (
        "import sys, platformdirs, pathlib; sys.modules['rattler'] = None; sys.argv[1:] = ['try'];"
        f"platformdirs.user_cache_path = lambda *a, **k: pathlib.Path({str(tmp_path)!r});"
        "from slm_console.cli.entry import main; main()"
    )
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert ran.returncode == 2 and ".[trial]" in ran.stderr


@pytest.mark.live
def test_the_model_splits_text_as_it_was_trained_to(trial_host):
    assert re.search(r"tokenizer.ggml.pre +smollm", trial_host.run("show", trial_host.model, "--verbose"))
