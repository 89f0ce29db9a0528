import pytest

from local_coding_slm.launcher import product_command
from local_coding_slm.mcp_server.routing import ROUTING_RULE
from slm_console.clients.instructions import instructions_for


@pytest.mark.parametrize(
    ("file", "text", "client", "is_sent"),
    [
        ("home/.claude/CLAUDE.md", ROUTING_RULE, "claude-code", False),
        ("project/AGENTS.md", ROUTING_RULE.replace("\n", "\r\n"), "codex-mcp-client", False),
        ("home/.claude/CLAUDE.md", ROUTING_RULE, "codex-mcp-client", True),
        ("home/.claude/CLAUDE.md", "An earlier rule.", "claude-code", True),
        ("home/.claude/CLAUDE.md", "caf\xe9", "claude-code", True),
    ],
    ids=["user", "project", "another client's", "earlier", "unreadable"],
)
def test_the_server_sends_the_rule_unless_the_client_reads_it_in_a_file(
    file, text, client, is_sent, tmp_path, project, slm_home, monkeypatch
):
    monkeypatch.chdir(project)
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_bytes(text.encode("latin-1"))
    said = instructions_for(client)
    assert (ROUTING_RULE in said) == is_sent
    assert product_command()[0] in said and f"--home {slm_home}" in said
