import json
import re
import subprocess

import pytest
import typer

from local_coding_slm import __version__
from local_coding_slm.launcher import product_command
from slm_console.cli.app import app
from tests.support.scripted_ollama import Reply, token


def test_call_then_log_then_verdict(cli, ollama, project):
    (project / "a.py").write_text("x = 1\n")
    ollama.script("Red \x1b[31m text.", Reply([token("Half")]))
    good = cli("call", "local_explain", "--task", "Explain \x1b[2J.", "--file", "a.py")
    assert (good.returncode, good.stdout) == (0, "Red \ufffd[31m text.\n")
    bad = cli("call", "local_explain", "--args", '{"task": "Again."}')
    assert bad.returncode == 1 and "stream_truncated" in bad.stderr
    first, second = map(json.loads, cli("log", "--json").stdout.splitlines())
    assert (first["client"], first["tool"], first["model"], first["verdict"]) == (
        "slm-call",
        "local_explain",
        "qwen3.5:9b",
        None,
    )
    assert (second["status"], second["error"], second["escalation"]["to"]) == ("error", "stream_truncated", "premium")
    assert [cli("verdict", call["id"], "rewritten").returncode for call in (first, second)] == [0, 2]
    shown = cli("log").stdout
    assert "ok, rewritten" in shown and "\x1b" not in shown
    assert cli("log", "--limit", "1").stdout.count("\n") == 1


def test_output_survives_a_pipe_that_is_not_utf8(cli, ollama):
    ollama.script("Done ✓")
    assert cli("call", "local_explain", "--task", "Go.", env={"PYTHONIOENCODING": "cp1252"}).stdout == "Done \\u2713\n"


def test_log_follows_new_calls(start_server, ollama):
    server = start_server()
    server.call("local_explain", task="Before.")
    with subprocess.Popen([*product_command(), "log", "--follow", "--json"], stdout=subprocess.PIPE) as follower:
        try:
            assert json.loads(follower.stdout.readline())["task"] == "Before."
            server.call("local_explain", task="After.")
            assert next(call for call in map(json.loads, follower.stdout) if call["status"] == "ok")["task"] == "After."
        finally:
            follower.terminate()


def test_status_shows_sources_and_the_url_that_each_server_really_uses(cli, ollama, start_server, tmp_path):
    start_server("cursor-vscode", OLLAMA_BASE_URL="http://127.0.0.1:9").request("tools/list")
    (tmp_path / "my.env").write_text("OLLAMA_NUM_CTX=8192\n")
    shown = cli("status", "--json", "--env-file", tmp_path / "my.env")
    report = json.loads(shown.stdout)
    assert shown.returncode == 0
    assert report["settings"]["OLLAMA_NUM_CTX"] == {"value": 8192, "source": str(tmp_path / "my.env")}
    assert [(run["client"], run["base_url"]) for run in report["servers"]] == [("cursor-vscode", "http://127.0.0.1:9")]
    ollama.stop()
    shown = cli("status")
    assert shown.returncode == 1 and "Fix: " in shown.stdout


@pytest.mark.parametrize(("key", "value"), [("OLLAMA_BASE_URL", "http://example.com"), ("SLM_MODE", "fastest")])
def test_serve_exits_2_naming_the_setting_and_its_source(cli, key, value):
    ran = cli("serve", env={key: value})
    assert (ran.returncode, ran.stdout) == (2, "")
    assert f"{key}, set in the environment" in ran.stderr


@pytest.mark.parametrize(
    "arguments",
    [["call", "local_code", "--args", "[1"], ["mode", "fastest"], ["status", "--env-file", "none"], ["nope"]],
)
def test_wrong_use_exits_2_without_a_traceback(cli, arguments):
    ran = cli(*arguments)
    assert ran.returncode == 2 and "Traceback" not in ran.stderr


def test_version_and_shell_completion(cli):
    assert cli("--version").stdout == f"local-coding-slm {__version__}\n"
    asking = {"_LOCAL_CODING_SLM_COMPLETE": "complete_bash", "COMP_WORDS": "local-coding-slm sta", "COMP_CWORD": "1"}
    assert cli(env=asking).stdout.split() == ["status", "stats"]


def test_help_imports_none_of_the_heavy_libraries(cli):
    imported = {
        line.split("|")[-1].strip() for line in cli("--help", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.splitlines()
    }
    assert "typer" in imported
    assert not imported & {"mcp", "textual", "paramiko", "httpx", "pydantic"}


def test_help_lists_every_command_once_and_the_main_jobs_first(cli):
    listed = re.findall(r"^  (\w+)  ", cli("--help").stdout, re.MULTILINE)
    assert listed[0] == "cover" and sorted(listed) == sorted(typer.main.get_command(app).commands)


def help_pages(command, name, parent=None):
    context = command.make_context(name, [], parent=parent, resilient_parsing=True, terminal_width=78)
    yield command.get_help(context)
    for inner_name, inner in getattr(command, "commands", {}).items():
        yield from help_pages(inner, inner_name, context)


def test_no_help_page_shows_a_python_type_or_cuts_a_summary_short():
    pages = "\n".join(help_pages(typer.main.get_command(app), "slm"))
    assert "Usage: slm batch [OPTIONS] TASK PATH...\n" in pages and "Usage: slm patches [OPTIONS] [ID]\n" in pages
    assert re.findall(r".*(?:<[^|>]*>|\bNone\b|\[\[|[a-z,]\.\.\.).*", pages) == []
