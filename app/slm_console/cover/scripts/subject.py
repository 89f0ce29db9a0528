"""One JavaScript or TypeScript file on its way to tests."""

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import asdict
from pathlib import Path, PurePosixPath
from typing import Any

from local_coding_slm.calls.inputs import Source, source_at
from local_coding_slm.jobs.job import Prompt, Reply
from local_coding_slm.languages.document import parsed
from local_coding_slm.languages.script_calls import scenarios_in
from local_coding_slm.languages.script_functions import script_of
from local_coding_slm.languages.script_probes import Probed
from local_coding_slm.languages.table import JAVASCRIPT, language_of
from slm_console.cover.choosing import fewest
from slm_console.cover.language import Function, Project, Suspect, Written
from slm_console.cover.scripts.layout import Layout, style_of
from slm_console.cover.scripts.linting import Linters, with_casts
from slm_console.cover.scripts.question import code_in, question_about
from slm_console.cover.scripts.recording import Recorder, Result, Scenario
from slm_console.cover.scripts.writing import SPIES, Writer

# An effort of 1 is one call that does not wait. The seconds end a search whose calls are slow.
_EFFORT_A_GAP, _LEAST_EFFORT, _MOST_EFFORT, _SEARCH_SECONDS = 100, 500, 8000, 4
_MOST_CHOICES = 4
_ELSEWHERE = {"TZ": "Pacific/Chatham", "LC_ALL": "de_DE.UTF-8"}
_EXAMPLE = re.compile(r"@example\b(.*?)(?=^\s*@\w|\Z)|```\w*\n(.*?)```", re.S | re.M)


class ScriptSubject:
    def __init__(
        self, project: Project, layout: Layout, source: Source, file: Probed, reached: Set[int], target: str
    ) -> None:
        language = language_of(source.path) or JAVASCRIPT
        self._source, self._probes, self._script = source, file.probes, script_of(language, source.text)
        self._goals = frozenset(range(len(file.probes))) - reached
        self._declared = {Function(source.path, each.whole_name, each.lines): each for each in self._script.functions}
        self._scenarios: list[Scenario] = []
        self._result = Result(names=[], whole="")
        self._failures: dict[str, str] = {}
        self._searches = 0
        self.suspects: list[Suspect] = []
        self._uncovered = self._lines_left()
        self.functions = [function for function in self._declared if self._gaps(function)]
        self.test_path = target or layout.test_path(source, self._script.is_module)
        self._test_language = language_of(self.test_path) or language
        workspace, package = project.workspace, layout.package
        earlier = source_at(workspace, self.test_path).text if workspace.has(self.test_path) else ""
        is_module = script_of(self._test_language, earlier).is_module if earlier.strip() else self._script.is_module
        is_module = is_module or package.runner == "vitest" or self.test_path.endswith((".mjs", ".mts"))
        style = style_of(parsed(self._test_language, earlier or source.text), earlier or layout.sample)
        specifier = layout.specifier(source, self.test_path, is_module)
        self._writer = Writer(
            package.runner, style, self._test_language, is_module, specifier, self._script, file.probes
        )
        real_source, real_test = (Path(workspace.locate(path).real) for path in (source.path, self.test_path))
        self._linters = Linters(project.runners, package, real_test)
        standing = {
            "functions": [
                {
                    key: value
                    for key, value in asdict(each).items()
                    if key in ("owner", "name", "parameters", "constants")
                }
                for each in self._script.functions
            ],
            "constants": self._script.constants,
            "private": self._script.private,
            "is_module": self._script.is_module,
            "is_typed": language is not JAVASCRIPT,
            "speaks_of_nan": "NaN" in source.text,
            "default_name": _name_for(source.path),
            "style": {"quote": style.quote, "spy": SPIES[package.runner]},
            "goals": sorted(self._goals),
            "bugs": [number for number in sorted(self._goals) if file.probes[number].kind == "bug"],
            "seconds": _SEARCH_SECONDS,
        }
        self._recorder = Recorder(
            project.runners, package, real_source, file, real_test, specifier, is_module, standing
        )

    def explore(self) -> None:
        names = [name for each in self._script.functions for name in (each.owner or each.name,)]
        examples = (example for each in self._script.functions for example in _examples_in(each.comment))
        self._search(
            [
                given
                for example in examples
                for given in self._given(example, [*names, _name_for(self._source.path)], "documentation")
            ]
        )

    def prompt(self, function: Function, attempt: int) -> Prompt | None:
        if not (gaps := self._gaps(function)) or not self._result.names:
            return None
        declared = self._declared[function]
        reaching = [
            each for each in self._scenarios if any(self._probes[hit].line in function.lines for hit in each.hits)
        ]
        worked = min(reaching, key=lambda scenario: scenario.cost, default=None)
        return question_about(
            declared, self._script, self._result, gaps, worked, self._failures.get(declared.name, "") * bool(attempt)
        )

    def take(self, function: Function, reply: Reply) -> None:
        if given := self._given(code_in(reply), self._result.names, "model"):
            self._search(given)

    def values_prompt(self) -> Prompt | None:
        """The search itself puts plain words in place of its guesses."""
        return None

    def take_values(self, reply: Reply) -> None:
        pass

    def obstacle(self, function: Function) -> str:
        if not self._result.names:
            return "The file exports nothing that a test could call."
        failure = self._failures.get(self._declared[function].name)
        return (
            f"No call of it could be kept. The last one: {failure}"
            if failure
            else "No call reached what is left of it."
        )

    def write(self, existing: str | None) -> Written:
        pool = self._acceptable()
        self._note_loss(self._scenarios, pool, "The project's linter or type checker refused it.")
        chosen: list[Scenario] = []
        for _ in range(_MOST_CHOICES):
            wanted = fewest(pool, self._shows, lambda scenario: scenario.cost)
            chosen = self._steady(wanted) if wanted else []
            if len(chosen) == len(wanted):
                break
            self._note_loss(wanted, chosen, "Its result varies with the clock, the zone, the locale or the order.")
            lost = [each for each in wanted if not any(each.steps == kept.steps for kept in chosen)]
            pool = [each for each in pool if not any(each.hits == other.hits for other in lost)]
        if not any(self._probes[hit].is_coverage for each in chosen for hit in each.hits & self._goals):
            return Written("", 0)
        return Written(
            self._linters.formatted(self._writer.file(chosen, self._result, existing), existing), len(chosen)
        )

    def _acceptable(self) -> list[Scenario]:
        """A fake has only what the code uses, so one that the type checker refuses is tried again with a cast."""

        def numbered(scenarios: Sequence[Scenario]) -> str:
            return self._writer.numbered(scenarios, self._result)

        pool = self._linters.accepted(self._scenarios, numbered)
        lacking = self._goals.difference(*map(self._shows, pool))
        cast = [with_casts(each) for each in self._scenarios if self._shows(each) & lacking]
        if self._test_language is JAVASCRIPT or not cast:
            return pool
        records = self._recorder.carry_out({"known": [{"steps": each.steps} for each in cast]}).records
        recorded = [
            each.model_copy(update={"lines": lines}) for each, lines in zip(cast, records, strict=False) if lines
        ]
        return pool + self._linters.accepted(recorded, numbered)

    def _shows(self, scenario: Scenario) -> Set[int]:
        return {hit for hit in scenario.hits & self._goals if self._probes[hit].is_coverage} | scenario.catches

    def _steady(self, scenarios: Sequence[Scenario]) -> list[Scenario]:
        """Recorded afresh, since the search's other calls may have changed the module's state."""
        known = [{"steps": scenario.steps} for scenario in scenarios]
        here = self._recorder.carry_out({"known": known}).records
        elsewhere = self._recorder.carry_out({"known": known[::-1], "shifted": True}, _ELSEWHERE).records[::-1]
        return [
            scenario.model_copy(update={"lines": lines})
            for scenario, lines, again in zip(scenarios, here, elsewhere, strict=False)
            if lines == again and any(line.kind != "do" for line in lines)
        ]

    def _note_loss(self, before: Sequence[Scenario], after: Sequence[Scenario], reason: str) -> None:
        lost = {each.about for each in before} - {each.about for each in after}
        self._failures |= {name.rpartition(".")[2]: reason for name in lost}

    def _given(self, code: str, names: Sequence[str], by: str) -> list[dict[str, Any]]:
        scenarios = scenarios_in(code, names, keeps_types=self._test_language is not JAVASCRIPT)
        return [{"steps": [asdict(step) for step in steps], "by": by} for steps in scenarios]

    def _search(self, given: Sequence[dict[str, Any]]) -> None:
        self._searches += 1
        known = [{"steps": scenario.steps, "origin": scenario.origin} for scenario in self._scenarios]
        effort = min(_MOST_EFFORT, _LEAST_EFFORT + _EFFORT_A_GAP * len(self._uncovered))
        self._result = self._recorder.carry_out(
            {"given": given, "known": known, "effort": effort, "seed": self._searches}
        )
        self._scenarios, self._failures = self._result.scenarios, self._failures | self._result.failures
        self._uncovered = self._lines_left()
        found = (Suspect(self._source.path, **each.model_dump()) for each in self._result.suspects)
        self.suspects = list(dict.fromkeys([*self.suspects, *found]))

    def _lines_left(self) -> set[int]:
        left = self._goals.difference(self._result.on_import, *(scenario.hits for scenario in self._scenarios))
        return {self._probes[number].line for number in left if self._probes[number].is_coverage}

    def _gaps(self, function: Function) -> set[int]:
        return self._uncovered.intersection(function.lines)


def _examples_in(comment: str) -> Iterator[str]:
    text = re.sub(r"^\s*(/\*\*|\*/|\* ?)|\*/$", "", comment, flags=re.M)
    return (re.sub(r"```\w*", "", found[1] or found[2] or "") for found in _EXAMPLE.finditer(text))


def _name_for(path: str) -> str:
    """For a default export that has no name of its own."""
    file = PurePosixPath(path)
    first, *rest = re.findall(r"[A-Za-z]\w*", file.parent.name if file.stem == "index" else file.stem) or ["subject"]
    return "".join([first, *(word[0].upper() + word[1:] for word in rest)])
