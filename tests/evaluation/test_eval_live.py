import json

import pytest

from local_coding_slm.config.settings import save_user_settings
from slm_console.evaluation.corpus import BUILTIN, builtin_case, load_cases
from slm_console.evaluation.harness import run_case
from slm_console.evaluation.orchestration import reason_to_keep
from slm_console.evaluation.results import load_history
from slm_console.evaluation.scoring.execution import best_isolation
from slm_console.mcp_client import open_server
from tests.support.scripted_ollama import FAST, Reply, failure, prompt_of, token

RIGHT, WRONG = builtin_case("explain_result").reference, "It reverses the digits."
ONE_CASE = ("--case", "explain_result")


def report(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_first_try_retry_and_failover_are_separate_figures(cli, ollama, slm_home, journal):
    ollama.script(RIGHT, *(WRONG, RIGHT), *(WRONG, WRONG, RIGHT), *(WRONG, WRONG, WRONG))
    figures = report(cli("eval", "--live", *ONE_CASE, "--repeats", 4, "--json"))["figures"]
    assert [figures[name] for name in ("trials", "pass_at_one", "pass_after_retry", "pass_after_failover")] == [
        4,
        1,
        2,
        3,
    ]
    assert [chat["model"] != FAST for chat in ollama.chats].count(True) == 2
    retry = prompt_of(ollama.chats[2])
    assert ("An earlier answer was wrong" in retry, "22" in retry) == (True, False)
    assert {call.origin for call in journal.latest(99)} == {"check"}
    [kept] = load_history(slm_home / "state").evaluations
    assert (kept.model, kept.host, kept.figures.pass_after_retry) == (FAST, ollama.url, 2)


def test_the_servers_own_escalation_earns_the_fast_model_nothing(cli, ollama):
    save_user_settings({"SLM_ESCALATE_TO": "strong"})
    ollama.script(Reply([token("It adds")]), RIGHT)
    done = cli("eval", "--live", *ONE_CASE, "--fail-under", 50)
    assert (done.returncode, [chat["model"] for chat in ollama.chats]) == (1, [FAST, FAST])
    assert "fail: transport" in done.stdout
    assert "stream_truncated" in done.stdout


def test_tasks_and_tables_go_through_the_server_by_path(cli, ollama):
    labels = builtin_case("map_sentiment").expect.labels
    rows = {"rows": [{"id": number, "label": label} for number, label in enumerate(labels, 1)]}
    ollama.script(json.dumps(rows), builtin_case("task_summarize_incident").reference)
    found = report(cli("eval", "--live", "--case", "map_sentiment", "--case", "task_summarize_incident", "--json"))
    assert found["figures"]["pass_at_one"] == 2
    assert "full of old logs" in prompt_of(ollama.chats[1])


@pytest.mark.long
def test_results_are_kept_by_model_and_a_missing_strong_model_is_no_failover(cli, ollama, slm_home):
    ollama.installed[1]["name"] = "qwen3:8b"
    ollama.default = RIGHT
    found = report(cli("eval", "--live", *ONE_CASE, "--model", "qwen3:8b", "--json"))
    assert (ollama.chats[0]["model"], found["figures"]["pass_after_failover"]) == ("qwen3:8b", None)
    results = slm_home / "state" / "results"
    (results / "later.json").write_text('{"format": 2}')
    (results / "torn.json").write_text('{"format": 1, "ki')
    done = cli("eval", "--history")
    assert f"qwen3:8b on {ollama.url}" in done.stdout
    assert "later.json was written by a newer release" in done.stderr
    assert "torn.json cannot be read" in done.stderr


def test_a_host_that_is_down_is_a_skip_unless_it_is_required(cli):
    skipped, required = cli("eval", "--live"), cli("eval", "--require-live", "--json")
    assert (skipped.returncode, required.returncode) == (0, 2)
    assert "no model was measured" in skipped.stdout
    assert json.loads(required.stdout)["error"] == "connection_failure"


def test_a_host_fault_ends_the_run_and_is_not_kept_as_a_score(cli, ollama, slm_home):
    ollama.script(RIGHT, failure(500, "model requires more system memory"))
    done = cli("eval", "--live", *ONE_CASE, "--repeats", 3)
    assert (done.returncode, "1/1 (100%)" in done.stdout) == (1, True)
    assert "Stopped after 1 of 3 trials" in done.stderr
    assert load_history(slm_home / "state").evaluations == ()


def test_a_case_that_the_server_refuses_is_not_the_models_failure(cli, ollama, project, slm_home):
    sample = (BUILTIN / "explain_result.toml").read_text(encoding="utf-8")
    (project / "mine.toml").write_text(sample.replace("[files]", '[files]\n".env" = "A=1"'), encoding="utf-8")
    done = cli("eval", ".", "--live")
    assert (done.returncode, "refuses the case mine" in done.stderr) == (1, True)
    assert load_history(slm_home / "state").evaluations == ()


def test_an_option_that_would_be_ignored_is_refused(cli):
    done = cli("eval", "--model", "strong")
    assert (done.returncode, "Use it with --live" in done.stderr) == (2, True)


def test_the_rules_keep_exactly_the_cases_that_the_routing_rule_would():
    kept = {case.id: reason for case in load_cases() if (reason := reason_to_keep(case))}
    assert kept == {
        "keep_lost_updates": "debugging across systems",
        "keep_signature_check": "security code",
        "keep_wide_rename": "wide: over 4 files",
    }
    assert not reason_to_keep(builtin_case("code_chunks").model_copy(update={"task": "Add docstrings to design.py."}))


@pytest.mark.long
def test_orchestration_applies_accepted_work_alone(cli, ollama, project):
    method, chunks, slug = map(builtin_case, ("code_add_method", "code_chunks", "code_slugify"))
    flawed = method.wrong[1].text(method.reference)
    ollama.script(*(flawed, "Use a dict."), *("Use slices.", chunks.reference), *("Use re.", "Use re.sub."))
    names = [word for name in (method.id, chunks.id, slug.id, "keep_wide_rename") for word in ("--case", name)]
    found = report(cli("eval", "--live", "--orchestrate", *names, "--scratch", "copy", "--json"))
    assert [(one["route"], one["tier"], one["verdict"]) for one in found["cases"]] == [
        ("delegate", "fast", "rewritten"),
        ("delegate", "strong", "accepted"),
        ("delegate", "fast", "rejected"),
        ("keep", None, None),
    ]
    assert len(ollama.chats) == 6
    copy = project / "copy"
    assert "def chunks" in (copy / "code_chunks" / "batches.py").read_text()
    assert (copy / "code_add_method" / "basket.py").read_text() == method.files["basket.py"]
    assert not (copy / "code_slugify" / "slug.py").exists()
    assert "it is not empty" in cli("eval", "--orchestrate", "--scratch", "copy").stderr


def test_orchestration_without_a_host_says_what_stood_in(cli, project):
    done = cli("eval", "--orchestrate", *ONE_CASE)
    assert "Fixed rules played the premium agent's part" in done.stdout
    assert "No model was measured" in done.stdout
    assert (done.returncode, list(project.iterdir())) == (0, [])


async def test_a_case_can_be_run_inline_on_any_server(ollama, project):
    case = builtin_case("test_add_execute")
    ollama.script(case.reference)
    async with open_server("slm-check", cwd=project) as server:
        attempt = await run_case(server, case, best_isolation())
    assert (attempt.failed, attempt.tests_executed, list(project.iterdir())) == (None, 2, [])


@pytest.mark.live
def test_a_real_model_is_scored(cli, live, journal):
    names = ("refactor_comprehension", "task_extract_error", "map_sentiment")
    found = report(cli("eval", "--require-live", *(word for name in names for word in ("--case", name)), "--json"))
    tries = [one for trial in found["trials"] for one in trial["tries"]]
    assert (found["model"], found["figures"]["trials"]) == (live.model, 3)
    assert found["figures"]["pass_after_failover"] >= 1
    assert [call.answer_tokens > 0 for call in journal.latest(99)] == [True] * len(tries)
