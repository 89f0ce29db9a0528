"""Running a case's tests on model-written code, under limits, with nothing of the user's in sight."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest
from pydantic import BaseModel, ConfigDict, ValidationError

from slm_console.evaluation.case import inside_path
from slm_console.running.process import Usage
from slm_console.running.runner import Allowances, Runner, open_runner
from slm_console.running.scratch import open_scratch

_TALLY = Path(__file__).with_name("tally.py")
_MIB = 1 << 20
# Processor time is the real limit, since a busy machine does not change it. The clock catches code that waits.
_CLOCK_ALLOWANCE = 6


@dataclass(frozen=True)
class Isolation:
    sandbox: str
    limits: str

    def __str__(self) -> str:
        if self.sandbox == "none":
            return "process limits only, so the code can reach your files and the network"
        return f"{self.sandbox} ({self.limits.rstrip('.') or 'no network, no writing outside its temporary folder'})"


@dataclass(frozen=True)
class Limits:
    seconds: int = 10
    memory: int = 512 * _MIB
    output: int = _MIB
    disk: int = 32 * _MIB
    processes: int = 32


class Outcome(BaseModel):
    model_config = ConfigDict(frozen=True)

    collected: int = 0
    passed: int = 0
    failed: int = 0
    clean: bool = False
    """pytest ran to its end and found no fault. An exit status of 0 proves nothing: the code can exit itself."""
    problems: tuple[str, ...] = ()

    @property
    def executed(self) -> int:
        return self.passed + self.failed


def best_isolation(no_sandbox: bool = False) -> Isolation:
    """Raises where there is no sandbox, which is best known before a model is asked."""
    with _empty_workspace(no_sandbox) as (_, runner):
        return Isolation(runner.sandbox, runner.limits)


def run_tests(files: Mapping[str, str], test_file: str, isolation: Isolation, limits: Limits) -> Outcome:
    with _empty_workspace(isolation.sandbox == "none") as (root, runner):
        report = runner.temp / "report.json"
        run = runner.run(
            _script(runner.temp, test_file, report, limits),
            files={root / inside_path(path): text.encode(errors="replace") for path, text in files.items()},
            env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            timeout=limits.seconds * _CLOCK_ALLOWANCE,
            memory=limits.memory,
            limit=partial(_limit_passed, limits, (runner.temp, runner.in_copy(root))),
        )
        if run.stopped_at or run.status is None:
            return Outcome(problems=(f"it was stopped at the {run.stopped_at or f'time limit ({limits.seconds} s)'}",))
        try:
            return Outcome.model_validate_json(report.read_bytes() if report.is_file() else b"")
        except (OSError, ValidationError):
            return Outcome(problems=(f"the process ended with status {run.status} before the tests did",))


@contextmanager
def _empty_workspace(no_sandbox: bool) -> Iterator[tuple[Path, Runner]]:
    needed = [_TALLY, *map(Path, _library_paths())]
    with open_scratch() as empty, open_runner(empty.temp, Allowances(no_sandbox), only=needed) as runner:
        yield empty.temp, runner


def _script(folder: Path, test_file: str, report: Path, limits: Limits) -> str:
    # A config file of its own keeps pytest from taking one from a folder above.
    config, orders = folder / "pytest.ini", folder / "order.json"
    config.write_text("[pytest]\n", encoding="utf-8")
    order = {
        "test_file": test_file,
        "config": str(config),
        "report": str(report),
        "libraries": _library_paths(),
        "limits": {
            "RLIMIT_CPU": limits.seconds + 5,
            "RLIMIT_AS": 4 * limits.memory,
            "RLIMIT_FSIZE": limits.disk + 1,
            "RLIMIT_CORE": 0,
        },
    }
    orders.write_text(json.dumps(order), encoding="utf-8")
    command = [sys.executable, "-I", "-B", "-X", "utf8", str(_TALLY), str(orders)]
    return subprocess.list2cmdline(command) if os.name == "nt" else shlex.join(command)


def _library_paths() -> list[str]:
    """Where pytest and its dependencies are. Isolated mode would miss them after `pip install --user`."""
    installed = [path for path in sys.path if Path(path).name in ("site-packages", "dist-packages")]
    return list(dict.fromkeys([*installed, str(Path(pytest.__file__).parent.parent)]))


def _limit_passed(limits: Limits, writable: tuple[Path, ...], usage: Usage) -> str:
    passed = {
        f"time limit ({limits.seconds} s)": usage.seconds > limits.seconds,
        f"limit of {limits.processes} processes": usage.processes > limits.processes,
        f"output limit ({limits.output // _MIB} MiB)": usage.output > limits.output,
        f"disk limit ({limits.disk // _MIB} MiB)": sum(map(_size, writable)) > limits.disk,
    }
    return next((limit for limit, over in passed.items() if over), "")


def _size(folder: Path) -> int:
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                size += Path(parent, name).lstat().st_size
    return size
