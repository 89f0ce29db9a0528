"""Cargo starts each test binary through this. libtest gives JSON only if RUSTC_BOOTSTRAP is set."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from slm_results import record

_JSON = ["-Zunstable-options", "--format=json"]
_OUTCOMES = {"started": "running", "ok": "passed", "ignored": "skipped"}
# With these, a test's own printing would land in the middle of the report.
_DISTURBING = re.compile(r"\0(--no-?capture|--fail-fast|--format[=\0]\w+)(?=\0|$)")


def main(binary: str, arguments: list[str]) -> int:
    environ = {name: value for name, value in os.environ.items() if "slm_cargo" not in value}
    is_libtest = Path(binary).parent.name == "deps" and b"RUST_TEST_THREADS" in Path(binary).read_bytes()
    if not is_libtest or {"--list", "--bench"} & set(arguments):
        return subprocess.call([binary, *arguments], env=environ)
    environ.update(RUSTC_BOOTSTRAP="1", RUST_TEST_NOCAPTURE="0")
    listed = subprocess.run([binary, "--list", *_JSON], env=environ, stdout=subprocess.PIPE, check=False).stdout
    places = {event["name"]: event for event in _events(listed.splitlines())}
    command = [*_DISTURBING.sub("", "\0".join([binary, *arguments])).split("\0"), *_JSON]
    has_failures = False
    record("cargo")
    with subprocess.Popen(command, env=environ, stdout=subprocess.PIPE) as tests:
        for event in _events(tests.stdout or ()):
            if event["event"] in (*_OUTCOMES, "failed"):
                has_failures |= event["event"] == "failed"
                _record(event, places.get(event["name"], {}))
    # Cargo would stop at the first binary that fails. The records judge the tests.
    return 0 if has_failures else tests.returncode


def _events(lines: Any) -> Iterator[dict[str, Any]]:
    for line in lines:
        if found := re.search(rb'\{ "type": "test", .*\}', line):
            yield json.loads(found[0].decode(errors="replace"))


def _record(event: dict[str, Any], place: dict[str, Any]) -> None:
    printed = event.get("stdout", "") + event.get("message", "")
    panic = re.search(r"panicked at .*\n((?:(?!note: |stack backtrace).+\n?){1,3})", printed)
    message = "it is ignored" if event["event"] == "ignored" else panic[1] if panic else printed
    # The name starts at the root of cargo's workspace, and the binary runs in its package.
    files = [folder / place.get("source_path", "") for folder in (Path.cwd(), *Path.cwd().parents)]
    path = next((str(file) for file in files if file.is_file()), "")
    test = {"path": path, "titles": event["name"].split("::"), "line": place.get("start_line", 0)}
    record("cargo", message, printed, outcome=_OUTCOMES.get(event["event"], "failed"), **test)


sys.exit(main(sys.argv[1], sys.argv[2:]))
