"""What differs between systems, through the real commands. The workflow and .ci/wine run these off Linux too."""

import json
import os
import shutil
import subprocess
import sys
import threading

import psutil
import pytest

from local_coding_slm.config.settings import save_user_settings
from local_coding_slm.launcher import product_command, shell_line
from local_coding_slm.patches.apply import apply_patch, undo_patch
from local_coding_slm.storage import write_atomically
from slm_console.running.runner import Allowances
from slm_console.verify.verification import verify_patch
from tests.support.batches import asked_about, write_modules, writing_tests
from tests.support.processes import living
from tests.support.saved_patches import picture, save_patch, write_files
from tests.support.waiting import until

PYTHON = shell_line([sys.executable])
POWERSHELL = shutil.which("pwsh")


def run(project, *arguments, status=0):
    done = subprocess.run([*product_command(), *arguments], cwd=project, input=b"", capture_output=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout.decode()


def test_a_call_prints_utf8_to_a_pipe_and_its_command_runs_in_the_systems_shell(project, ollama):
    write_files(project, {"src/café.py": "x = 1\r\n"})
    ollama.script("src/café.py\n```python\nx = '✓ 漢'\n```")
    arguments = json.dumps({"task": "Change x.", "files": [str(project / "src" / "café.py")], "save": True})
    reply = run(project, "call", "local_code", "--args", arguments)
    assert "+x = '✓ 漢'" in reply
    subprocess.run(reply.splitlines()[-1], shell=True, cwd=project, input=b"", capture_output=True, check=True)
    assert (project / "src" / "café.py").read_bytes() == "x = '✓ 漢'\r\n".encode()


def test_a_batch_is_checked_proved_and_undone(project, ollama, store):
    write_modules(project, 2)
    before = picture(project)
    ollama.default = lambda chat: writing_tests(chat).replace("==", "!=" if asked_about(chat) else "==")
    run(project, "batch", "Write tests.", "src", "--target", "tests/test_{stem}.py")
    [patch] = store.patches(project)
    check = ["--run", f"{PYTHON} -m pytest -q {{file}}", "--prove", "--json", *["--no-sandbox"] * (os.name == "nt")]
    receipt = json.loads(run(project, "verify", patch.id, *check, status=3))
    assert (receipt["kept"], receipt["reverted"]) == (["tests/test_m000.py"], ["tests/test_m001.py"])
    assert (receipt["planted"], receipt["caught"]) == (3, 2)
    run(project, "undo", patch.id)
    assert picture(project) == before


def test_connect_writes_a_command_that_starts_the_server(project, ollama, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE", "APPDATA", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    said = run(project, "connect", "cursor", "--yes")
    [config] = (tmp_path / "home").rglob("mcp.json")
    entry = json.loads(config.read_bytes())["mcpServers"]["local-coding-slm"]
    assert entry["command"] == product_command()[0] and "\\u27" not in said


def test_a_client_root_is_the_workspace(start_server, ollama, tmp_path):
    root = tmp_path / "my root"
    write_files(root, {"a.py": "mark = 1\n"})
    # As VS Code spells a drive.
    uri = "file://" + root.as_uri().removeprefix("file://").replace(":", "%3A")
    assert start_server(roots=[uri]).call("local_explain", task="Explain.", files=["a.py"]).text
    assert "mark = 1" in ollama.chats[0]["messages"][-1]["content"]


def test_files_are_replaced_while_they_are_open_or_read_only(store, project, tmp_path):
    write_files(project, {"open.txt": "a\n", "fixed.txt": "b\n", "gone.txt": "c\n"})
    for name in ("fixed.txt", "gone.txt"):
        (project / name).chmod(0o444)
    before = picture(project)
    save_patch(store, project, {"open.txt": "A\n", "fixed.txt": "B\n", "gone.txt": None})
    with (project / "open.txt").open():
        apply_patch(store, "c1")
    assert {name: file[0] for name, file in picture(project).items()} == {"open.txt": b"A\n", "fixed.txt": b"B\n"}
    undo_patch(store, "c1")
    assert picture(project) == before
    write_atomically(settings := tmp_path / "settings", b"old")
    with settings.open() as reader:
        threading.Timer(0.1, reader.close).start()
        write_atomically(settings, b"new")
    assert settings.read_bytes() == b"new"


def test_a_name_stays_one_argument_and_no_child_outlives_the_check(store, project, tmp_path):
    save_user_settings({"SLM_REPAIRS": "0"})
    name = "a & mkdir x ^ $(mkdir y).txt"
    script = (
        "import subprocess, sys\nopen(sys.argv[1]).close()\n"
        "sleep = 'import time; print(flush=True); time.sleep(600)'\n"
        "child = subprocess.Popen([sys.executable, '-c', sleep], stdout=subprocess.PIPE)\n"
        "child.stdout.readline()\nopen(sys.argv[2], 'w').write(str(child.pid))\n"
    )
    write_files(tmp_path, {"check.py": script})
    check = shell_line([sys.executable, str(tmp_path / "check.py"), "{file}", str(tmp_path / "pid")])
    receipt = verify_patch(
        store, save_patch(store, project, {name: "a\n"}), check, allowances=Allowances(no_sandbox=True)
    )
    assert receipt.kept == list(picture(project)) == [name], receipt.lines()
    pid = int((tmp_path / "pid").read_text())
    until(lambda: not living(process for process in psutil.process_iter() if process.pid == pid))


@pytest.mark.parametrize("shell", ["system", "PowerShell"])
def test_a_command_in_the_form_for_windows_runs_from_a_folder_with_awkward_characters(tmp_path, shell):
    if shell == "PowerShell" and not POWERSHELL:
        pytest.skip("there is no PowerShell")
    program = tmp_path / "Ann O'Neil (x86)" / ("say.bat" if os.name == "nt" else "say")
    write_files(program.parent, {program.name: "@echo %~2\r\n" if os.name == "nt" else '#!/bin/sh\necho "$2"\n'})
    program.chmod(0o755)
    line = shell_line([str(program), "--home", "C:\\a b"], windows=True)
    (tmp_path / "line.ps1").write_text(line)
    command = line if shell == "system" else [POWERSHELL, "-ExecutionPolicy", "Bypass", "-File", tmp_path / "line.ps1"]
    done = subprocess.run(command, shell=shell == "system", input="", capture_output=True, text=True, check=False)
    assert done.stdout.strip() == "C:/a b", done.stderr
