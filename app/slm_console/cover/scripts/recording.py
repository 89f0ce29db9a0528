"""Runs the recorder as a test of the project's own runner, so that a module loads just as it will for its tests."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from local_coding_slm.languages.script_probes import Probed
from slm_console.cover.language import Unusable
from slm_console.cover.runners import Runners
from slm_console.cover.scripts.package import Package
from slm_console.running.process import Usage
from slm_console.running.runner import Run, Runner

STALL_SECONDS = 8.0
_RECORDER = Path(__file__).with_name("recorder")
_RUN_SECONDS, _MEMORY, _MOST_STARTS, _LINGER_SECONDS = 180, 3 << 30, 4, 1.0
_TO_THE_RECORDER = """if (globalThis.__slmProbe) return globalThis.__slmProbe(...arguments);
  (globalThis.__slmOnImport ??= new Set()).add(number);
  return arguments.length > 1 && arguments[1];"""
_DRIVER = """// @ts-nocheck
%(imports)s
test("records", %(before)s() => {
  const read = (path) => process.getBuiltinModule("fs").readFileSync(path, "utf8");
  return new Function(read(%(start)s))(subject, JSON.parse(read(%(order)s)));
}%(after)s);
"""


class Line(BaseModel, frozen=True):
    """Of a test."""

    kind: Literal["do", "equal", "throws", "rejects", "calls"]
    actual: str
    expected: str = ""
    is_object: bool = False


class Scenario(BaseModel):
    steps: list[dict[str, Any]]
    origin: str
    lines: tuple[Line, ...]
    hits: frozenset[int]
    catches: frozenset[int]
    cost: float
    about: str
    """The function that it calls last."""
    callee: str
    row: tuple[str, ...]
    """The arguments, if it is one call with constants."""


class Difference(BaseModel, frozen=True):
    call: str
    expected: str
    actual: str
    by: str


class Result(BaseModel):
    names: list[str]
    """What a test may import."""
    whole: str
    """The one of them that is the default export, or all of `module.exports`."""
    on_import: frozenset[int] = frozenset()
    scenarios: list[Scenario] = []
    suspects: list[Difference] = []
    failures: dict[str, str] = {}
    refused: list[str] = []
    records: list[tuple[Line, ...]] = []


class _Progress(BaseModel):
    refused: str = ""
    callees: list[str] = []


def with_counter(file: Probed, body: str) -> str:
    """The counter is a declaration at the end, so "use strict" stays first and circular imports find it."""
    first, rest = file.text.split("\n", 1) if file.text.startswith("#!") else ("", file.text)
    return f"{first and first + chr(10)}// @ts-nocheck\n{rest}\nfunction __slm(number) {{\n  {body}\n}}\n"


def last_words(run: Run) -> str:
    lines = [line.strip(" #") for line in run.output.splitlines() if line.strip()]
    errors = [line for line in lines if "Error" in line.partition(" ")[0] or line.startswith("Cannot find")]
    return (errors[0] if errors else lines[-1] if lines else "It printed nothing.")[:240]


@dataclass
class Recorder:
    runners: Runners
    package: Package
    source: Path
    file: Probed
    test: Path
    specifier: str
    test_is_module: bool
    standing: Mapping[str, Any]
    """The part of each order that does not change."""
    refused: list[str] = field(default_factory=list)
    """Calls that hang, crash or contradict the documentation."""
    not_varied: list[str] = field(default_factory=list)

    def carry_out(self, order: Mapping[str, Any], env: Mapping[str, str] = {}) -> Result:
        """A call that hangs or eats memory ends the run, which then starts again without it."""
        with self.runners.borrowed() as runner:
            for _ in range(_MOST_STARTS):
                run, watch = self._run(runner, order, env)
                try:
                    return self._read(runner, watch.result)
                except (OSError, ValidationError):
                    last = watch.last_call()
                if not last.refused:
                    raise Unusable(
                        f"It cannot be imported under {self.package.runner}: {last_words(run)} {run.denied}".strip()
                    )
                self.refused.append(last.refused)
                self.not_varied += last.callees[-1:]
        raise Unusable(f"Its calls keep hanging or crashing, as `{last.refused[:100]}` did. Test it by hand.")

    def _read(self, runner: Runner, path: Path) -> Result:
        result = Result.model_validate_json(path.read_bytes())
        self.refused = list(dict.fromkeys([*self.refused, *result.refused]))
        places = [self.package.folder, runner.seen_as(self.package.folder), runner.temp, Path.home()]
        private = [json.dumps(str(place))[1:-1] for place in places if len(place.parts) > 1]

        def is_clean(*texts: str) -> bool:
            return not any(runner.mask(text) != text or any(place in text for place in private) for text in texts)

        def are_clean(lines: tuple[Line, ...]) -> bool:
            return all(is_clean(line.actual, line.expected) for line in lines)

        for scenario in result.scenarios:
            if not are_clean(scenario.lines):
                result.failures[scenario.about.rpartition(".")[2]] = (
                    "Its result holds a secret or a path of this machine."
                )
        result.scenarios = [scenario for scenario in result.scenarios if are_clean(scenario.lines)]
        result.records = [lines if are_clean(lines) else () for lines in result.records]
        result.suspects = [suspect for suspect in result.suspects if is_clean(suspect.actual)]
        result.failures = {name: runner.mask(failure) for name, failure in result.failures.items()}
        return result

    def _run(self, runner: Runner, order: Mapping[str, Any], env: Mapping[str, str]) -> tuple[Run, "_Watch"]:
        watch, path = _Watch(runner.temp / "result.json", runner.temp / "progress.json"), runner.temp / "order.json"
        places = {"recorder": str(_RECORDER), "result": str(watch.result), "progress": str(watch.progress)}
        avoided = {"refused": self.refused, "not_varied": self.not_varied}
        path.write_text(json.dumps({**self.standing, **order, **places, **avoided}))
        files = {
            self.source: with_counter(self.file, _TO_THE_RECORDER).encode(),
            self.test: self._driver(path).encode(),
        }
        command = self.package.command([self.test], alone=True)
        run = runner.run(
            command,
            files=files,
            cwd=self.package.folder,
            env={"NO_COLOR": "1", **env},
            timeout=_RUN_SECONDS,
            memory=_MEMORY,
            limit=watch,
        )
        return run, watch

    def _driver(self, order: Path) -> str:
        origin = {"vitest": '"vitest"', "node": '"node:test"'}.get(self.package.runner)
        if self.test_is_module:
            imports = [f"import * as subject from {json.dumps(self.specifier)};", f"import {{ test }} from {origin};"]
        else:
            imports = [
                f"const subject = require({json.dumps(self.specifier)});",
                f"const {{ test }} = require({origin});",
            ]
        limit = 1000 * _RUN_SECONDS
        before, after = ("", f", {limit}") if self.package.runner == "jest" else (f"{{ timeout: {limit} }}, ", "")
        paths = {"start": json.dumps(str(_RECORDER / "start.cjs")), "order": json.dumps(str(order))}
        return _DRIVER % {"imports": "\n".join(imports[: 1 + bool(origin)]), "before": before, "after": after, **paths}


class _Watch:
    """Ends a run that is stuck in one call, or that has given its result and lingers."""

    def __init__(self, result: Path, progress: Path) -> None:
        self.result, self.progress = result, progress
        self._seen, self._since = b"", time.monotonic()
        for path in result, progress:
            path.unlink(missing_ok=True)

    def __call__(self, usage: Usage) -> str:
        if (now := self._note()) != self._seen or not now:
            self._seen, self._since = now, time.monotonic()
        patience = _LINGER_SECONDS if self.result.exists() else STALL_SECONDS
        return "limit for one call" if time.monotonic() - self._since > patience else ""

    def last_call(self) -> _Progress:
        try:
            return _Progress.model_validate_json(self._note().partition(b"\n")[0])
        except ValidationError:
            return _Progress()

    def _note(self) -> bytes:
        return self.progress.read_bytes() if self.progress.is_file() else b""
