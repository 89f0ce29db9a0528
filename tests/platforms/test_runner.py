"""The copy with no sandbox around it, which is all that Windows has."""

import os
import sys

import psutil
import pytest

from local_coding_slm.errors import SlmError
from slm_console.running.runner import Allowances, open_runner
from tests.support.processes import living
from tests.support.saved_patches import picture, write_files

CHECK = """
import pathlib, shutil, subprocess, sys, shop
print(shop.N, pathlib.Path("node_modules/p/i.js").read_text(), pathlib.Path("data/a.txt").read_text())
shutil.rmtree("data")
print(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"]).pid)
"""


def test_a_check_runs_on_the_copy(project, monkeypatch):
    write_files(project, {"check.py": CHECK, "src/shop.py": "N = 1", "data/a.txt": "a", "node_modules/p/i.js": "p"})
    monkeypatch.setenv("PYTHONPATH", str(project / "src"))
    before = picture(project)
    with open_runner(project, Allowances(no_sandbox=True)) as runner:
        for files, value in ({project / "src/shop.py": b"N = 2"}, "2"), ({}, "1"):
            run = runner.run(f'"{sys.executable}" "{project / "check.py"}"', files=files)
            *read, stray = run.output.split()
            assert (read, run.changed) == ([value, "p", "a"], (project / "data/a.txt",)), run.output
            assert not living(process for process in psutil.process_iter() if process.pid == int(stray))
    assert (picture(project), runner.temp.parent.exists()) == (before, False)


@pytest.mark.skipif(os.name != "nt", reason="other systems have a sandbox")
def test_windows_refuses_until_it_is_told(project):
    with pytest.raises(SlmError) as refused, open_runner(project):
        pass
    assert "--no-sandbox" in refused.value.next_step
