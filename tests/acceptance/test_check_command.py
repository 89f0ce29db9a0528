import getpass
import json
import socket

import pytest

from local_coding_slm.config.settings import load_folders, load_settings, save_user_settings
from local_coding_slm.errors import SlmError
from slm_console.acceptance.checklist import select
from slm_console.acceptance.report import report_text
from slm_console.acceptance.results import Result
from slm_console.acceptance.runner import kept_results
from slm_console.hosts.choosing import add_host, edit_host, remove_host, use_host
from slm_console.hosts.profiles import changing_profiles, make_profile


@pytest.mark.long
def test_json_lists_every_check_and_any_fail_exits_1(cli):
    done = cli("check", "--json")
    results = json.loads(done.stdout)

    assert [result["id"] for result in results] == [f"A{number}" for number in range(1, 14)]
    assert all(result.keys() >= {"id", "status", "evidence", "next"} and result["evidence"] for result in results)
    assert "pass" not in {result["status"] for result in results}, "with no host and no repository, nothing is shown"
    assert done.returncode == 1


def test_pending_is_no_failure_and_a_guided_check_prints_its_steps(cli):
    done = cli("check", "a8")
    assert done.returncode == 0
    assert all(part in done.stdout for part in ("pending", "Agent mode", "tools picker", "policy", "Prompt: "))


def test_a_record_says_that_it_is_the_operators(cli):
    done = cli("check", "A7", "--record", "fail", "--note", "It typed \x1b[31mall by itself.")
    assert (done.returncode, "recorded by the operator" in done.stdout, "\x1b" in done.stdout) == (1, True, False)


@pytest.mark.parametrize(
    "words", ["A14", "A1 --record pass --note x", "A7 --record pass", "--record pass --note x", "A11 --repo missing"]
)
def test_wrong_use_exits_2(words, cli):
    assert cli("check", *words.split()).returncode == 2


def test_checks_are_named_as_people_type_them():
    assert [check.id for check in select(["a12,A2", "10–A11", "2"])] == ["A2", "A10", "A11", "A12"]
    with pytest.raises(SlmError):
        select(["A3-A1"])


async def test_results_are_kept_by_host_and_repository(check, ollama, project, tmp_path):
    ran = {"A1": await check("A1"), "A11": await check("A11")}
    assert kept_results(project) == ran
    assert kept_results(tmp_path).keys() == {"A1"}

    save_user_settings({"OLLAMA_BASE_URL": "http://127.0.0.1:9"})
    assert kept_results(project) == {}
    await check("A1")

    save_user_settings({"OLLAMA_BASE_URL": ollama.url})
    assert kept_results(project) == ran


async def test_a_damaged_store_is_set_aside_and_a_newer_one_is_left_alone(check, project):
    await check("A13")
    store = load_folders().state / "checks.json"
    assert json.loads(store.read_text())["format"] == 1

    store.write_text('{"format": 2}')
    assert "not kept" in (await check("A13")).evidence
    assert store.read_text() == '{"format": 2}'

    store.write_text('{"format": 1, "resu')
    await check("A13")
    assert kept_results(project).keys() == {"A13"}
    assert store.with_suffix(".damaged").read_text() == '{"format": 1, "resu'


def test_the_report_is_safe_to_publish(cli, project, home):
    with changing_profiles(load_folders()) as profiles:
        fields = {"name": "attic", "kind": "ssh", "ssh": "op7" + "@rack7", "ssh_config": "/dev/null"}
        profiles["attic"] = make_profile(fields)
    save_user_settings({"SLM_HOST_NAME": "attic"})
    private = ["attic", "op7", "rack7", "203.0.113.9", "2001:db8::7", "nas.lan", "someone@example.com", str(home)]
    private += [socket.gethostname(), getpass.getuser()]
    cli("check", "A8", "--record", "pass", "--note", "\n```\n# <img src=x> | " + " ".join(private))

    cli("check", "A13", "--report", "out/report.md")

    report = (project / "out/report.md").read_text()
    assert [name for name in private if name in report] == []
    assert "| A8 | VS Code runs a tool | ✓ pass | the operator's record |" in report
    assert "| A1 | Models installed | not run |" in report
    assert all(line.startswith("    ") for line in report.splitlines() if "<img" in line)


def use_box(ssh):
    add_host(load_settings(), {"name": "box", "kind": "ssh", "ssh": ssh, "ssh_config": "/dev/null"})
    use_host(load_settings(), "box")


@pytest.mark.parametrize("change", ["edit", "remove and add"])
async def test_results_and_records_stay_with_the_machine(change, check, vouch, project):
    use_box("ada@one.example")
    vouch("A8")
    vouch("A10")
    await check("A8")
    edit_host(load_settings(), "box", {"num_ctx": 8192, "local_port": 9})
    assert kept_results(project)["A8"].status == "pass"

    if change == "edit":
        edit_host(load_settings(), "box", {"ssh": "ada@two.example"})
    else:
        remove_host(load_settings(), "box")
        use_box("ada@two.example")

    assert kept_results(project) == {}
    assert [(await check(check_id)).status for check_id in ("A8", "A10")] == ["pending", "pass"]


def test_the_report_masks_a_login_that_no_profile_holds_any_more():
    old = Result("A4", "fail", "Login failed for margaret@127.0.0.1.", "", "observed", 0, "box")
    assert "Login failed for <name>@127.0.0.1." in report_text({"A4": old})
