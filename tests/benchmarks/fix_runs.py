"""How often `fix` runs the checker and the tests. `python -m tests.benchmarks.fix_runs [FINDINGS [FILES]]`

The real ruff and pytest judge a scripted host, three of whose fixes break a test each time that it gives them.
"""

import json
import re
import subprocess
import sys
import time

from local_coding_slm.launcher import product_command
from tests.benchmarks.rig import scratch_host
from tests.support.covering import environment, write_project
from tests.support.scripted_ollama import prompt_of


def measure(findings, files):
    with scratch_host() as (host, project):
        (log := project.with_name("runs")).touch()
        for file in range(files):
            numbers = range(file, findings, files)
            code = "\n\n".join(f"def is_{number}(x):\n    return type(x) == int\n" for number in numbers)
            calls = ", ".join(f"m{file}.is_{number}(1)" for number in numbers)
            test = f"from src import m{file}\n\n\ndef test_all():\n    assert all([{calls}])\n"
            write_project(project, {f"src/m{file}.py": code, f"tests/test_m{file}.py": test})
        harmful = {findings // 7, findings // 2, findings - 2}

        def reply(chat):
            is_harmful = int(re.search(r"def is_(\d+)", prompt_of(chat))[1]) in harmful
            return f"```python\nreturn type(x) is {'str' if is_harmful else 'int'}\n```"

        host.default, began = reply, time.monotonic()
        check, run = f"echo checker >> {log}; ruff check --select E721 src", f"echo tests >> {log}; python -m pytest -q"
        command = [*product_command(), "fix", "--check", check, "--run", run, "--allow-write", str(log), "--json"]
        result = json.loads(subprocess.run(command, cwd=project, env=environment(), capture_output=True).stdout)
        assert (result["before"], result["after"]) == (findings, len(harmful)), result
        runs = log.read_text().split()
        return runs.count("checker"), runs.count("tests"), time.monotonic() - began


def main(findings=1000, files=300):
    for scale in (10, 1):
        checker, tests, seconds = measure(findings // scale, files // scale)
        print(f"{findings // scale} findings: {checker} runs of the checker, {tests} of the tests, {seconds:.1f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
