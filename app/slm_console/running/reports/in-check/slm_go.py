"""`go test -exec` starts each test binary through this.

GOFLAGS=-json would not do: a pipe loses the report, and `go vet` then exits with 0.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from slm_results import record

_OUTCOMES = {"run": "running", "cont": "running", "pause": "waiting", "pass": "passed", "skip": "skipped"}


def main(binary: str, arguments: list[str]) -> int:
    os.environ["GOFLAGS"] = os.environ.get("GOFLAGS", "").partition(" ")[2]
    if not binary.endswith((".test", ".test.exe")):
        return subprocess.call([binary, *arguments])
    verbose = "-test.v=test2json" if b"test2json" in Path(binary).read_bytes() else "-test.v=true"
    kept = [each for each in arguments if not each.startswith(("-test.v=", "-test.failfast"))]
    printed: dict[str, str] = {}
    has_failures = False
    record("go")
    with subprocess.Popen(["go", "tool", "test2json", binary, verbose, *kept], stdout=subprocess.PIPE) as tests:
        for event in map(json.loads, tests.stdout or ()):
            name, bar, subtest = event.get("Test", "").partition("/")
            if event["Action"] == "output":
                sys.stdout.buffer.write(event["Output"].encode(errors="replace"))
                if not re.match(r"\s*(=== |--- )", event["Output"]):
                    printed[name] = printed.get(name, "")[-8000:] + event["Output"]
            elif name and event["Action"] in (*_OUTCOMES, "fail"):
                has_failures |= event["Action"] == "fail"
                _record(event["Action"], name, bar + subtest, printed.get(name, ""))
    # The records judge the tests, so the exit code is left to say that a package does not build.
    return 0 if has_failures else tests.returncode


def _record(action: str, name: str, subtest: str, printed: str) -> None:
    panic = re.search(r"(?m)^panic: .*", printed)
    said = panic or re.search(r"(?m)^\s+\S+\.go:\d+: .*(\n\s{8}.*){0,3}", printed)
    outcome = _OUTCOMES.get(action) or ("broke" if panic else "failed")
    message = "it is skipped" if action == "skip" else said[0] if said and action == "fail" else ""
    place = {"path": f"{os.getcwd()}/", "titles": [name], "variant": subtest}
    record("go", message, printed if action == "fail" else "", outcome=outcome, **place)


sys.exit(main(sys.argv[1], sys.argv[2:]))
