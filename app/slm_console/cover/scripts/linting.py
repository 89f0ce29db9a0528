"""The project's own type checker, linter and formatter, where it has them installed."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from local_coding_slm.languages.script_calls import Tree
from slm_console.cover.runners import Runners
from slm_console.cover.scripts.package import Package, quoted
from slm_console.cover.scripts.recording import Scenario

_SETTINGS = "tsconfig.cover.json"
_TITLE = re.compile(r"""["'`]scenario (\d+)["'`]""")
_ESLINT, _PRETTIER, _TSC = "eslint/bin/eslint.js", "prettier/bin/prettier.cjs", "typescript/bin/tsc"
_ERROR, _PRICE_OF_A_CAST = 2, 1.5


@dataclass(frozen=True)
class Linters:
    runners: Runners
    package: Package
    test: Path

    def accepted(self, scenarios: Sequence[Scenario], numbered: Callable[[Sequence[Scenario]], str]) -> list[Scenario]:
        """All are checked before any is chosen, so that another can take the place of one that is refused."""
        if not scenarios:
            return []
        text = numbered(scenarios)
        refused = {*self._ill_typed(text), *self._ill_written(text)}
        return [scenario for at, scenario in enumerate(scenarios) if at not in refused]

    def formatted(self, text: str, existing: str | None) -> str:
        for program, option in (_PRETTIER, "--write"), (_ESLINT, "--fix"):
            if path := self.package.program(program):
                mended = self._run(["node", path, option, self._name], text)[1]
                # The project's own lines stay as they are.
                if set((existing or "").splitlines()) <= set(mended.splitlines()):
                    text = mended or text
        return text

    @property
    def _name(self) -> str:
        return (
            self.test.relative_to(self.package.folder).as_posix()
            if self.test.is_relative_to(self.package.folder)
            else str(self.test)
        )

    def _ill_typed(self, text: str) -> Iterator[int]:
        tsc = self.package.program(_TSC)
        if tsc and "ts" in self.test.suffix and (self.package.folder / "tsconfig.json").is_file():
            output, _ = self._run(["node", tsc, "--project", _SETTINGS, "--pretty", "false"], text)
            yield from _scenarios_at(text, map(int, re.findall(rf"^{re.escape(self._name)}\((\d+),", output, re.M)))

    def _ill_written(self, text: str) -> Iterator[int]:
        if eslint := self.package.program(_ESLINT):
            output, mended = self._run(["node", eslint, "--fix", "--format", "json", self._name], text)
            with suppress(ValueError, LookupError, TypeError):
                report = json.loads(next((line for line in output.splitlines() if line.startswith("[{")), "[]"))
                lines = [each["line"] for each in report[0]["messages"] if each["severity"] == _ERROR]
                yield from _scenarios_at(mended, iter(lines))

    def _run(self, words: Sequence[str], text: str) -> tuple[str, str]:
        """Gives what it printed, and the test file as it left it."""
        options = {
            "noEmit": True,
            "emitDeclarationOnly": False,
            "composite": False,
            "incremental": False,
            "rootDir": "/",
        }
        settings = {
            "extends": "./tsconfig.json",
            "compilerOptions": options,
            "files": [self._name],
            "include": ["**/*.d.ts"],
        }
        files = {self.test: text.encode(), self.package.folder / _SETTINGS: json.dumps(settings).encode()}
        with self.runners.borrowed() as runner:
            run = runner.run(quoted(words), files=files, cwd=self.package.folder)
            left = runner.in_copy(self.test)
            return run.output, left.read_text(encoding="utf-8", errors="replace") if left.is_file() else ""


def with_casts(scenario: Scenario) -> Scenario:
    """Each object that is handed in is cast to `never`, which fits any parameter and which linters allow."""
    fakes = [
        {"t": "code", "parts": [step["name"]]} for step in scenario.steps if step["tree"]["t"] in ("object", "spy")
    ]

    def cast(tree: Tree) -> Tree:
        is_fake = tree["t"] in ("object", "array") or tree in fakes
        return {"t": "code", "parts": [tree, {"t": "type", "text": " as never"}]} if is_fake else in_call(tree)

    def in_call(tree: Tree) -> Tree:
        return {**tree, "args": list(map(cast, tree["args"]))} if tree["t"] == "call" else tree

    steps = [{**step, "tree": in_call(step["tree"])} for step in scenario.steps]
    return scenario.model_copy(update={"steps": steps, "cost": scenario.cost * _PRICE_OF_A_CAST})


def _scenarios_at(text: str, lines: Iterator[int]) -> Iterator[int]:
    """A finding above the first test is about an import, and is no fault of any."""
    titles = [(text.count("\n", 0, found.start()) + 1, int(found[1])) for found in _TITLE.finditer(text)]
    for line in lines:
        yield from [number for start, number in titles if start <= line][-1:]
