"""`eval`'s code cases as a user gets them: saved, applied and then scored, on the host that the environment names.

Usage: python -m tests.benchmarks.real_patches [COMMAND...]
Each COMMAND is the `local-coding-slm` of one installation. They take turns, so that their times compare.

The cases are not independent: several checks were written after reading a model's answers to them, and the prompt's
worked examples were chosen on `test_add_execute`.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

from local_coding_slm.launcher import product_command
from slm_console.evaluation.case import write_files
from slm_console.evaluation.corpus import load_cases, select
from slm_console.evaluation.scoring.code import score_code, score_tests
from slm_console.evaluation.scoring.execution import best_isolation
from slm_console.evaluation.scoring.score import Failed
from tests.support.stdio import StdioServer

_WARNINGS = ("Check before applying", "Syntax error")


def attempt(command, case, folder):
    """The outcome, the seconds to the reply, and the reply."""
    project, env = folder / "project", {"SLM_HOME": str(folder / "home"), "SLM_WARM_UP": "0"}
    project.mkdir()
    write_files(project, case.files)
    server = StdioServer(project, env, [*command, "serve"]).initialize("slm-eval")
    began = time.monotonic()
    reply = server.begin(case.tool, **case.call_arguments(), save=True).result(1200)
    seconds, said = time.monotonic() - began, "\n".join(reply.blocks)
    server.close()
    applying = subprocess.run(
        [*command, "apply", reply.call_id], cwd=project, env=os.environ | env, capture_output=True, check=False
    )
    if applying.returncode:
        return "no patch, or held", seconds, said
    files = {path.relative_to(project).as_posix(): path.read_text() for path in project.rglob("*") if path.is_file()}
    changed = {path: text for path, text in files.items() if text != case.files.get(path)}
    warned = "warned" if any(words in said for words in _WARNINGS) else "no warning"
    try:
        (score_code if case.expect.kind == "code" else score_tests)(case, case.expect, changed, best_isolation())
    except Failed as failure:
        return f"wrong, {warned}", seconds, f"{said}\n{failure}"
    return f"usable, {warned}", seconds, ""


def main():
    commands = [[command] for command in sys.argv[1:]] or [product_command()]
    results = defaultdict(list)
    for number, case in enumerate(select(load_cases(), ["code", "refactor", "tests"])):
        # The second finds some of its prompt in the host's cache.
        for command in commands[:: -1 if number % 2 else 1]:
            with tempfile.TemporaryDirectory() as folder:
                outcome, seconds, said = attempt(command, case, Path(folder))
            results[command[0]].append((outcome, seconds))
            print(f"== {case.id}, {command[0]}: {outcome}, {seconds:.0f} s\n{said}", flush=True)
    for command, rows in results.items():
        usable = [seconds for outcome, seconds in rows if outcome.startswith("usable")]
        print(command, dict(Counter(outcome for outcome, _ in rows)))
        print(f"  {sum(seconds for _, seconds in rows):.0f} s in all; median if usable {median(usable or [0]):.1f} s")


if __name__ == "__main__":
    main()
