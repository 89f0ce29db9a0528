import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from local_coding_slm.config.settings import load_folders, save_user_settings
from local_coding_slm.launcher import product_command
from slm_console.acceptance.listeners import listening_addresses
from slm_console.hosts.profiles import changing_profiles, make_profile
from tests.support.isolated_client import in_new_network
from tests.support.requirements import unavailable

ROOT = Path(__file__).parents[2]
LAN = "192.168.1.20"  # slm: allow
MAIL = "someone@gmail.com"  # slm: allow


@pytest.fixture
def no_listeners(monkeypatch):
    """The developer's own Ollama must not decide these tests."""
    monkeypatch.setattr("slm_console.acceptance.privacy.listening_addresses", lambda port: ())


async def test_a10_is_pending_until_the_operator_confirms_for_this_repository(check, track, vouch, tmp_path):
    track(".mcp.json", '{"env": {"OLLAMA_BASE_URL": "http://127.0.0.1:11436", "A": "https://example.com"}}')
    track(".github/workflows/copilot-setup-steps.yml", "# never: local-coding-slm serve\nsteps:\n- run: pytest\n")
    track(
        "a/mcp.json",
        '{"OLLAMA_BASE_URL": "${URL:-http://localhost:1}", "OLLAMA_HOST": "${env:H}", "B": "${user.home}"}',
    )
    track(".github/agents/docs.md", "- run: pip install local-coding-slm\n- run: >\n    mkdocs\n    serve\n")
    track(".github/agents/typist.md", "Cloud agents cannot use local-coding-slm.\n")
    assert (await check("A10")).status == "pending"

    vouch("A10")

    result = await check("A10")
    assert (result.status, result.basis) == ("pass", "operator")
    assert (await check("A10", tmp_path)).status == "pending"


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        (".vscode/mcp.json", f'{{\n"url": "http://{LAN}:11434"}}', 2),
        (".codex/config.toml", 'url = "http://box.lan:11434"', 1),
        ("web/.cursor/mcp.json", '{"url": "http://box:11434"}', 1),
        (".github/workflows/copilot-setup-steps.yml", "steps:\n- run: uv run local-coding-slm --home x serve &", 2),
        (".github/agents/a.agent.md", "---\nmcp-servers:\n  local-coding-slm:\n    type: local\n---", 3),
        (".github/agents/b.md", "mcp-servers:\n  slm:\n    command: local-coding-slm\n    args: [serve]", 3),
        (".cursor/environment.json", '{"start": "python -m slm_console serve"}', 1),
        (".github/agents/c.md", "command: uvx\nargs:\n  - local-coding-slm@latest\n  - serve", 3),
        (".github/agents/d.md", "args:\n  - 'local-coding-slm'\n  - --home\n  - /x\n  - 'serve'", 2),
        (".github/workflows/copilot-setup-steps.yml", "- run: >\n   local-coding-slm\n   --home ${{ a }}\n   serve", 2),
        (".mcp.json", '{"OLLAMA_BASE_URL":"gpubox.lan:11434"}', 1),
        (".mcp.json", '{"OLLAMA_HOST": "gpubox"}', 1),
        (".mcp.json", '{"args": ["gpubox.lan:11434"]}', 1),
        (".mcp.json", '{"A": "http://${GPU:-gpubox}:11434"}', 1),
        (".mcp.json", r'{"A": "http:\/\/gpubox.lan"}', 1),
    ],
)
async def test_a10_fails_whatever_the_operator_says(name, content, line, check, track, vouch):
    track(name, content)
    vouch("A10")
    result = await check("A10")
    assert (result.status, result.basis) == ("fail", "observed")
    assert f"{name}:{line}:" in result.evidence


async def test_a10_looks_at_a_folder_that_is_no_repository(check, project):
    (project / ".mcp.json").write_text(f'"http://{LAN}"')
    assert (await check("A10")).status == "fail"


async def test_a11_gives_file_and_line_but_not_the_value(check, track, project):
    with changing_profiles(load_folders()) as profiles:
        fields = {"name": "a", "kind": "ssh", "ssh": "op7" + "@rack7", "ssh_config": str(project / ".gitignore")}
        profiles["a"] = make_profile(fields)
    track("clean.md", "user@<host> on 10.0.0.0/8\n")
    track("picture.png", b"\x89PNG\0\0" + LAN.encode())
    (project / "untracked.md").write_text(LAN)
    assert (await check("A11")).status == "pass"

    track("docs/é b.md", f"one\r\n{LAN}\r\n{MAIL}\r\nssh RACK7\r\n")
    track("setup.ps1", f"\n\nssh {LAN}".encode("utf-16"))
    result = await check("A11")

    assert result.status == "fail"
    assert [line.strip() for line in result.evidence.splitlines()[1:]] == [
        "docs/é b.md:2: private address",
        "docs/é b.md:3: e-mail address",
        "docs/é b.md:4: one of your SSH host or user names",
        "setup.ps1:3: private address",
    ]


async def test_a11_does_not_pass_on_what_it_could_not_read(check, track, project, monkeypatch):
    track("gone.md", "")
    (project / "gone.md").unlink()
    track("large.txt", "a" * 200)
    monkeypatch.setattr("slm_console.acceptance.repository._MAX_FILE_BYTES", 100)
    result = await check("A11")
    assert (result.status, "large.txt" in result.evidence, "gone.md" in result.evidence) == ("pending", True, False)


async def test_a_file_deleted_from_the_disk_alone_is_read_from_the_index(check, track, project, no_listeners):
    track("1:notes.md", LAN)
    (project / "1:notes.md").unlink()
    for result in (await check("A11"), await check("A12")):
        assert (result.status, "notes.md:1: private address" in result.evidence) == ("fail", True)


async def test_outside_a_repository_neither_a11_nor_a12_passes(check, no_listeners):
    assert [(await check(check_id)).status for check_id in ("A11", "A12")] == ["skip", "pending"]


@pytest.mark.parametrize(
    ("settings", "files", "status", "said"),
    [
        ({}, {}, "pass", "cannot vouch for a model's weights"),
        ({"OLLAMA_BASE_URL": f"http://{LAN}:11434"}, {}, "warn", "private LAN address"),
        ({"OLLAMA_FAST_MODEL": "someone/tuned", "OLLAMA_ALLOW_UNOFFICIAL_TAGS": "1"}, {}, "fail", "someone/tuned"),
        ({}, {".gitignore": "*.pyc\n"}, "fail", "does not ignore .env"),
        ({}, {"api/.env": "A=1\n"}, "fail", "api/.env is tracked"),
        ({}, {"notes.md": LAN}, "fail", "notes.md:1"),
    ],
)
async def test_a12(settings, files, status, said, check, track, no_listeners):
    save_user_settings(settings)
    for name, content in files.items():
        track(name, content)
    result = await check("A12")
    assert (result.status, said in result.evidence) == (status, True)


async def test_a_refused_url_fails_a12_and_leaves_a11_alone(check, track, no_listeners, monkeypatch):
    monkeypatch.setenv("OLLAMA_BASE_URL", "https://tunnel.example.com")
    assert [(await check(check_id)).status for check_id in ("A11", "A12")] == ["pass", "fail"]


LISTEN_THEN_RUN = """
import socket, subprocess, sys
with socket.create_server((sys.argv[1], 11434), family=socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET):
    sys.exit(subprocess.call(sys.argv[2:]))
"""


@pytest.mark.parametrize(
    ("address", "status", "code"), [("127.0.0.1", "pass", 0), ("0.0.0.0", "fail", 1), ("::", "fail", 1)]
)
def test_a12_sees_a_real_listener(address, status, code, track, project):
    command = in_new_network(
        sys.executable, "-c", LISTEN_THEN_RUN, address, *product_command(), "check", "A12", "--json"
    )
    done = subprocess.run(command, cwd=project, capture_output=True, text=True, check=False)
    if "Address family not supported" in done.stderr:
        pytest.skip("this system has no IPv6")
    assert (json.loads(done.stdout)[0]["status"], done.returncode) == (status, code)


def test_listeners_are_found_where_psutil_is_denied(ollama, monkeypatch):
    def denied(kind):
        raise psutil.AccessDenied

    monkeypatch.setattr("psutil.net_connections", denied)
    if (found := listening_addresses(ollama.port)) is None:
        unavailable("neither ss nor netstat is installed")
    assert found == ("127.0.0.1",)


async def test_a10_to_a12_find_nothing_in_this_repository(check, no_listeners):
    if not (ROOT / ".git").exists():
        unavailable("this is not a git checkout")
    a10, a11, a12 = [await check(check_id, ROOT) for check_id in ("A10", "A11", "A12")]
    assert (a10.status, a10.evidence.count("✓")) == ("pending", 2), a10.evidence
    assert a11.status == "pass", a11.evidence
    assert a12.status == "pass", a12.evidence
