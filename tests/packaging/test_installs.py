"""The product as users install it, run from a project whose own packages are called app and server."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from local_coding_slm import PRODUCT
from local_coding_slm.launcher import shell_line
from slm_console.evaluation.corpus import builtin_case
from tests.support.batches import write_modules, writing_tests
from tests.support.requirements import unavailable
from tests.support.saved_patches import picture
from tests.support.terminal import Terminal

pytestmark = [pytest.mark.long, pytest.mark.timeout(600)]
CHECKOUT = Path(__file__).parents[2]
CONSTRAINTS = CHECKOUT / ".ci" / "constraints.txt"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    if not shutil.which("uv"):
        unavailable("installing needs uv")
    folder = tmp_path_factory.mktemp("dist")
    run("uv", "build", "--wheel", "--out-dir", folder, CHECKOUT)
    return {"wheel": next(folder.glob("*.whl")), "git": f"git+{CHECKOUT.as_uri()}"}


@pytest.fixture(scope="module")
def installs(tmp_path_factory):
    """Each test puts the product in anew; its dependencies, the slow part, stay."""
    return tmp_path_factory.mktemp("installed")


def with_pip(source, installs):
    folder = installs / "pip"
    run("uv", "venv", "--seed", "--python", sys.executable, folder)
    # pip still resolves the dependencies, but finds them there: uv links from its cache what pip would unpack.
    run("uv", "pip", "install", "--no-compile-bytecode", "--python", folder, "-c", CONSTRAINTS, source)
    run("uv", "pip", "uninstall", "--python", folder, PRODUCT)
    run(folder / "bin" / "pip", "install", "--no-compile", "-c", CONSTRAINTS, source)
    return folder


def with_uv_tool(source, installs):
    folder = installs / "uv"
    places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    options = ["--no-compile-bytecode", "--python", sys.executable, "--reinstall-package", PRODUCT, "-c", CONSTRAINTS]
    run("uv", "tool", "install", *options, source, env=os.environ | places)
    return folder


@pytest.mark.parametrize(("install", "source"), [(with_pip, "wheel"), (with_uv_tool, "git")])
def test_an_installed_copy_does_each_kind_of_work(sources, source, install, installs, project, ollama):
    folder = install(sources[source], installs)
    command = folder / "bin" / PRODUCT
    for package in ("app", "server"):
        (project / package).mkdir()
        (project / package / "__init__.py").write_text("raise SystemExit('the project was imported')\n")

    ollama.script("server/new.py\n```python\nx = 1\n```")
    reply = run(command, "call", "local_code", "--args", '{"task": "Go.", "save": true}', cwd=project)
    apply = reply.splitlines()[-1]
    assert apply.startswith(str(folder))
    run(apply, shell=True)
    assert (project / "server" / "new.py").read_text() == "x = 1\n"

    write_modules(project, 2)
    before, ollama.default = picture(project), writing_tests
    run(command, "batch", "Write tests.", "src", "--target", "tests/test_{stem}.py", cwd=project)
    newest = json.loads(run(command, "patches", "--json", cwd=project))[0]["id"]
    check = f"{shell_line([sys.executable])} -m pytest -q tests"
    assert "Kept 2 of 2 files" in run(command, "verify", newest, "--run", check, cwd=project)
    run(command, "undo", newest, cwd=project)
    assert picture(project) == before

    ollama.default = builtin_case("test_add_execute").reference
    assert json.loads(run(command, "check", "A6", "--json", cwd=project))[0]["status"] == "pass"

    with Terminal(command=[command], cwd=project) as console:
        console.wait_for("slm-call")
        assert console.quit() == 0


@pytest.mark.live
def test_try_runs_from_an_installed_copy(sources, trial_host, installs, project):
    folder = with_uv_tool(f"{PRODUCT}[trial] @ {sources['git']}", installs)
    said = run(folder / "bin" / PRODUCT, "try", "--headless", cwd=project)
    assert f"{folder}/tools" in said and "def test_" in said
