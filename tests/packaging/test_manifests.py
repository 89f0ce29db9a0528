"""The plugin, the bundle and the registry's entry."""

import json
import re
import shlex
import tomllib
from pathlib import Path

import pytest
from typer.main import get_command

from local_coding_slm import PRODUCT, __version__
from local_coding_slm.mcp_server.routing import ROUTING_RULE
from slm_console.cli.app import app

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", [".claude-plugin/plugin.json", "manifest.json", "server.json"])
def test_a_manifest_describes_this_release(name):
    manifest = json.loads((ROOT / name).read_text())
    assert {each["version"] for each in (manifest, *manifest.get("packages", ()))} == {__version__}
    assert manifest["description"] == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["description"]


@pytest.mark.parametrize("text", [ROUTING_RULE, (ROOT / "skills/delegate/SKILL.md").read_text()], ids=["rule", "skill"])
def test_the_agent_is_taught_only_commands_and_flags_that_exist(text):
    commands = get_command(app).commands
    lines = [shlex.split(line) for line in re.findall(rf"`(?:{PRODUCT} )?([^`]+)`", text)]
    taught = [(name, words) for name, *words in lines if name in commands]
    assert "cover" in {name for name, _ in taught}
    for name, words in taught:
        commands[name].make_context(name, words)
