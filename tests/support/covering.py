"""Projects for `cover`, and running it on one."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

from local_coding_slm.launcher import product_command
from tests.support import warm_start

PROGRAMS = Path(sys.executable).parent


def write_project(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(textwrap.dedent(text).lstrip("\n"))
    return root


def environment(**more):
    path = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
    return {**os.environ, "PATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **more}


def run_command(root, *arguments, **env):
    return warm_start.run([*product_command(), *arguments], root, environment(**env), "")


def run_cover(root, *arguments, **env):
    """Gives the exit code and the JSON."""
    done = run_command(root, "cover", "--json", *arguments, **env)
    assert done.stdout.startswith("{"), done.stderr
    return done.returncode, json.loads(done.stdout)


def run_program(root, *command, **env):
    words = [sys.executable, "-m", *command]
    return subprocess.run(words, cwd=root, env=environment(**env), capture_output=True, text=True, check=False)
