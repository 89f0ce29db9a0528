"""The manual says what the code does."""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from local_coding_slm import PRODUCT
from local_coding_slm.config.settings import KEYS, load_folders, load_settings, save_user_settings
from local_coding_slm.errors import Code
from local_coding_slm.mcp_server.catalogue import TOOLS
from local_coding_slm.mcp_server.quirks import CLIENTS, quirks_of
from slm_console.cli.app import app
from slm_console.hosts.forward.control import take_down
from tests.support.scripted_ollama import Reply
from tests.support.sshd import ALIAS, RemoteHost
from tests.support.terminal import Terminal

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")]


def table(page, first_heading):
    """The rows of the page's table whose first column has this heading."""
    text = (ROOT / page).read_text(encoding="utf-8")
    rows = text[text.index(f"| {first_heading} |") :].split("\n\n")[0].splitlines()[2:]
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", row)[1:-1]] for row in rows]


def names_in(cell):
    return re.findall(r"`(\w+)`", cell)


def readme_commands():
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)
    return [line.strip() for block in blocks for line in block.splitlines() if line.strip()]


def test_every_setting_is_listed_with_its_default(tmp_path):
    home = {"SLM_HOME": str(tmp_path), "SLM_ENV_FILE": str(ROOT / ".env.example")}
    defaults = load_settings(home)
    assert set(defaults.sources) == {"SLM_HOME"}
    listed = {name.strip("`"): default.strip("`") for name, default, _ in table("docs/settings.md", "Name")}
    assert list(listed) == list(KEYS)
    assert load_settings(listed | home).by_key() == defaults.by_key()
    assert {key for key, value in defaults.by_key().items() if value is not None} == set(filter(listed.get, listed))
    example = dict(re.findall(r"^# ([A-Z_]+)=(.*)$", (ROOT / ".env.example").read_text(), re.MULTILINE))
    assert {key: example.get(key) for key in listed if listed[key]} == {
        key: value for key, value in listed.items() if value
    }


def test_every_tool_is_listed_with_its_arguments():
    def arguments(spec):
        return ", ".join(f"**`{name}`**" if name in spec.required else f"`{name}`" for name in spec.properties)

    listed = {name: given for names, given, _ in table("docs/tools.md", "Tool") for name in names_in(names)}
    assert listed == {name: arguments(spec) for name, spec in TOOLS.items()}


@pytest.mark.parametrize("spec", TOOLS.values(), ids=TOOLS)
def test_a_tools_schema_has_the_arguments_that_it_takes(spec):
    fields = {field.alias or name: field for name, field in spec.arguments.model_fields.items()}
    assert set(spec.properties) == set(fields)
    assert set(spec.required) == {name for name, field in fields.items() if field.is_required()}


def test_every_client_is_listed_with_its_limits():
    clients = [row for row in CLIENTS if row.origin == "agent"]
    names = [f"`{row.name_prefix}`" for row in clients] + ["anything else"]
    limits = [[f"{row.reply_within:g}", f"{row.page_bytes:,}"] for row in [*clients, quirks_of("other")]]
    assert table("docs/tools.md", "`clientInfo.name` begins") == [
        [n, *row] for n, row in zip(names, limits, strict=True)
    ]


def test_every_error_code_is_listed():
    listed = [name for names, _ in table("docs/troubleshooting.md", "Code") for name in names_in(names)]
    assert sorted(listed) == sorted(Code)


def test_the_manual_shows_every_command_and_only_flags_that_they_take():
    commands, shown = get_command(app).commands, set()
    for page in (page for page in PAGES if page.name != "CHANGELOG.md"):
        for line in re.findall(rf"(?:`|{PRODUCT} )([a-z][^`#\n]*)", page.read_text(encoding="utf-8")):
            name, *words = re.sub(r'"[^"]*"', "", line.removeprefix(f"{PRODUCT} ")).split()
            if command := commands.get(name):
                shown.add(name)
                command = getattr(command, "commands", {}).get("".join(words[:1]), command)
                flags = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
                assert {word for word in words if word.startswith("--")} <= flags | {"--help"}, (page.name, line)
    assert shown == set(commands)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.live
def test_the_readmes_first_command_shows_real_calls_arriving(trial_host):
    first, second, *_ = readme_commands()
    assert second in (ROOT / ".ci" / "run").read_text().splitlines()
    with Terminal(*shlex.split(first.removeprefix(f"uv run {PRODUCT}"))) as terminal:
        terminal.wait_for("not the quality", 120)
        terminal.wait_for("Those were the sample calls", 280)
        terminal.press("1")
        terminal.wait_for("100% CPU")
        assert terminal.quit() == 0


@pytest.mark.long
def test_the_readmes_steps_for_another_machine_work_as_written(cli, ollama, tmp_path):
    remote = RemoteHost(tmp_path / "host", ollama.port).start()
    save_user_settings({"OLLAMA_BASE_URL": None})
    ollama.routes["/api/pull"] = Reply([{"status": "success"}])
    ports = f"--local-port {remote.local_port} --remote-port {ollama.port}"
    folders = "HOME CLAUDE_CONFIG_DIR CODEX_HOME COPILOT_HOME VSCODE_PORTABLE VSCODE_AGENT_FOLDER".split()
    env = dict.fromkeys(folders, str(tmp_path))
    _install, setup, *commands = readme_commands()[2:]
    (tmp_path / ".claude.json").write_text("{}")
    try:
        for command in (*commands, setup):
            line = command.replace("user@<host>", f"{ALIAS} --ssh-config {remote.config} {ports}")
            ran = cli(*shlex.split(line.removeprefix(PRODUCT)), env=env, input="y\n" * 6)
            assert ran.returncode == 0, command + ran.stdout + ran.stderr
        assert PRODUCT in (tmp_path / ".claude.json").read_text()
        with Terminal() as terminal:
            terminal.wait_for("tunnel up")
            terminal.wait_for("slm-check")
    finally:
        take_down(load_folders())
        remote.kill()
