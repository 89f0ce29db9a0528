import json
import tomllib

import pytest

from local_coding_slm import PRODUCT
from local_coding_slm.mcp_server.catalogue import TOOLS
from local_coding_slm.mcp_server.routing import ROUTING_RULE


def test_it_shows_the_change_asks_writes_proves_and_offers_the_rule(cli, project, journal):
    done = cli("connect", "claude", "--scope", "project", input="y\ny\n")

    assert done.returncode == 0, done.stderr
    assert done.stdout.index(f'+    "{PRODUCT}"') < done.stdout.index("Make this change?")
    assert f"listed {len(TOOLS)} tools" in done.stdout
    assert ROUTING_RULE in (project / "CLAUDE.md").read_text()
    (server,) = journal.servers(running_only=False)
    assert server.client == "slm-check"
    assert server.tools_listed_at


def test_a_user_entry_reaches_the_same_journal_without_this_shells_settings(cli, home, journal):
    shell = {"OLLAMA_BASE_URL": "http://127.0.0.1:7", "SLM_TEST_COLD": "1"}
    done = cli("connect", "codex", "--yes", "--no-rule", env=shell)

    assert done.returncode == 0, done.stderr
    assert "Set only in this shell" in done.stdout
    assert [server.base_url for server in journal.servers(running_only=False)] == ["http://127.0.0.1:9"]
    assert not (home / ".codex/AGENTS.md").exists()


@pytest.mark.parametrize(("answer", "code"), [("n\n", 1), ("\n", 1), ("", 2)])
def test_without_a_yes_nothing_is_written(answer, code, cli, home):
    assert cli("connect", "cursor", input=answer).returncode == code
    assert list(home.iterdir()) == []


def test_print_gives_a_config_to_paste_and_writes_nothing(cli, home):
    assert PRODUCT in json.loads(cli("connect", "vscode", "--print").stdout)["servers"]
    assert PRODUCT in tomllib.loads(cli("connect", "codex", "--print").stdout)["mcp_servers"]
    assert list(home.iterdir()) == []


def test_a_server_that_does_not_start_is_no_success(cli, slm_home):
    (slm_home / "config/.env").write_text("OLLAMA_NUM_CTX=1\n")
    done = cli("connect", "cursor", "--yes")
    assert done.returncode == 2
    assert "did not start" in done.stderr
    assert "OLLAMA_NUM_CTX" in done.stderr


def test_a_project_entry_warns_when_the_command_is_not_on_the_path(cli, tmp_path):
    done = cli("connect", "cursor", "--scope", "project", "--yes", env={"PATH": str(tmp_path)})
    assert "not on the PATH" in done.stderr


def test_an_unknown_client_is_wrong_use(cli):
    done = cli("connect", "emacs")
    assert done.returncode == 2
    assert "copilot-cli" in done.stderr


def test_an_option_that_only_the_client_can_expand_stays_and_does_not_fail_the_proof(cli, project):
    arguments = ["serve", "--env-file", "${CLAUDE_PROJECT_DIR}/slm.env"]
    (path := project / ".mcp.json").write_text(
        json.dumps({"mcpServers": {PRODUCT: {"command": "x", "args": arguments}}})
    )
    assert cli("connect", "claude", "--scope", "project", "--yes").returncode == 0
    assert json.loads(path.read_text())["mcpServers"][PRODUCT]["args"] == arguments


def test_yes_adds_the_rule_and_says_so_but_grants_nothing(cli, home):
    said = cli("connect", "claude", "--yes").stdout
    assert ROUTING_RULE in (home / ".claude/CLAUDE.md").read_text()
    assert ("--no-rule" in said, "--allow" in said, (home / ".claude/settings.json").exists()) == (True, True, False)


def test_a_rule_that_was_not_asked_for_by_name_does_not_fail_the_connection(cli, home):
    (home / ".codex").mkdir()
    (home / ".codex/AGENTS.md").write_bytes(b"caf\xe9")
    done = cli("connect", "codex", "--yes")
    assert (done.returncode, "AGENTS.md is not UTF-8" in done.stderr) == (0, True)


def test_permissions_are_offered_and_disconnect_asks_before_it_takes_everything_out(cli, home):
    assert "without asking?" in cli("connect", "claude", input="y\ny\ny\n").stdout
    assert " apply:*)" in (home / ".claude/settings.json").read_text()
    assert cli("disconnect", "claude", input="n\n").returncode == 1
    assert "nothing of ours in the project scope" in cli("disconnect", "claude", "--scope", "PROJECT").stdout
    assert (home / ".claude.json").exists()
    assert cli("disconnect", "claude", input="y\n").returncode == 0
    assert list(home.iterdir()) == []
