"""Starting the recorder in a sandbox, and reading what it found."""

import getpass
import json
import shlex
import shutil
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter

from local_coding_slm.guard.secrets import find_secret
from slm_console.cover.language import Unusable
from slm_console.cover.python.recorder.messages import Findings, Record, Request
from slm_console.display import one_line
from slm_console.running.reports.result import Python
from slm_console.running.runner import Runner
from slm_console.running.scratch import fresh_folder, read_plain

_RECORDER = Path(__file__).with_name("recorder")
_SECONDS, _MEMORY = 900, 4 << 30
# A set of two keeps its order under every second hash seed.
_REPLAYS = 7
_FINDINGS = TypeAdapter(Findings)
# Zones that need no database: they differ in date, and by fractions of an hour.
_ZONES = ("AAA-13:45", "BBB+11", "CCC-5:30", "UTC0")


@dataclass(frozen=True)
class Interpreter:
    """The one that runs the project's tests, by paths that hold in any copy of the workspace."""

    executable: Path
    search_path: tuple[Path, ...]
    root: Path

    @classmethod
    def of(cls, python: Python, runner: Runner, root: Path) -> "Interpreter":
        folders = [runner.original(Path(each)) for each in python.path if Path(each).is_absolute()]
        lasting = (each for each in folders if not each.is_relative_to(runner.temp.parent))
        return cls(runner.original(Path(python.executable)), tuple(lasting), root)


def record(runner: Runner, interpreter: Interpreter, request: Request) -> Findings:
    """Nothing in what it gives holds a secret or a path of this machine."""
    (findings,) = _run(runner, interpreter, request, [0])
    return _without_private(findings, _privacy(runner, interpreter), runner.mask)


def replay(runner: Runner, interpreter: Interpreter, request: Request) -> set[tuple[int, int]]:
    """The checks that do not hold on another day, machine or hash seed, or in another order."""
    return {each for found in _run(runner, interpreter, request, range(1, _REPLAYS + 1)) for each in found.failing}


def _run(runner: Runner, interpreter: Interpreter, request: Request, numbers: Sequence[int]) -> list[Findings]:
    folder = fresh_folder(runner.temp / "slm-record")
    shutil.copytree(_RECORDER, folder / "slm_recorder", ignore=shutil.ignore_patterns("__pycache__"))
    request.search_path = [str(runner.seen_as(each)) for each in interpreter.search_path]
    (folder / "request.json").write_text(json.dumps(asdict(request)), "utf-8")
    start = "import sys; sys.path[0] = sys.argv[1]; from slm_recorder.start import main; main(*sys.argv[1:])"
    python = [str(runner.seen_as(interpreter.executable)), "-c", start, str(folder)]
    script = "; ".join(shlex.join(["env", *_surroundings(n, runner), *python, str(n)]) for n in numbers)
    # Compiling the recorder and the project again for each run would take longer than most runs.
    caching = {"PYTHONDONTWRITEBYTECODE": ""}
    run = runner.run(script, env=caching, timeout=_SECONDS, memory=_MEMORY)
    try:
        found = [_FINDINGS.validate_json(read_plain(folder / f"findings-{number}.json")) for number in numbers]
    except ValueError:
        ending = "gave no result" if run.passed else run.ending
        raise Unusable(f"The run that records its calls {ending}. {last_words(run.output)}") from None
    if found[0].unimportable and not numbers[0]:
        reason = one_line(runner.mask(found[0].unimportable)).rstrip(".")
        raise Unusable(f"It cannot be imported: {reason}. {run.denied or 'Mend that, or leave the file out.'}")
    return found


def _surroundings(number: int, runner: Runner) -> list[str]:
    other = [f"TZ={_ZONES[number % len(_ZONES)]}", f"COLUMNS={70 + number}", f"HOME={runner.temp}/home{number}"]
    other += [f"{name}=user{number}" for name in ("USER", "LOGNAME")]
    return [f"PYTHONHASHSEED={number}", *other * bool(number)]


def _privacy(runner: Runner, interpreter: Interpreter) -> Callable[[str], bool]:
    folders = [Path.home(), runner.temp.parent, interpreter.executable.parent.parent, *interpreter.search_path]
    marks = {str(each) for each in (*folders, interpreter.root) if len(each.parts) > 2 or each == Path.home()} - {"/"}
    with suppress(OSError, KeyError):
        marks |= {name for name in (socket.gethostname(), getpass.getuser()) if len(name) > 5 and name != "localhost"}
    return lambda text: runner.mask(text) != text or any(mark in text for mark in marks) or bool(find_secret(text))


def _without_private(findings: Findings, is_private: Callable[[str], bool], mask: Callable[[str], str]) -> Findings:
    def is_clean(record: Record) -> bool:
        texts = [f"{check.actual} = {check.expected}" for check in record.checks]
        if not is_private("\n".join([*record.case, *texts, *(text.replace("\\", "") for text in texts)])):
            return True
        findings.obstacles[record.target] = "gives a secret or a path of this machine"
        return False

    findings.records = list(filter(is_clean, findings.records))
    findings.obstacles = {name: mask(fault) for name, fault in findings.obstacles.items()}
    for dispute in findings.disputes:
        texts = (dispute.call, dispute.expected, dispute.actual)
        dispute.call, dispute.expected, dispute.actual = ("[withheld]" if is_private(t) else t[:300] for t in texts)
    return findings


def last_words(output: str) -> str:
    lines = [line for line in output.splitlines() if line.strip(" ^~")]
    return f"It said: {one_line(' '.join(lines[-3:]))[-300:]}" if lines else ""
