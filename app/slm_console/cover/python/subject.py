"""One Python module: what is recorded of it so far, what is still worth asking, and the tests that come of it."""

import ast
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

from local_coding_slm.calls.inputs import Source
from local_coding_slm.jobs.job import Prompt, Reply
from local_coding_slm.languages.planting import Bug
from slm_console.cover.choosing import fewest
from slm_console.cover.language import Function, Suspect, Written
from slm_console.cover.python.branches import Branches
from slm_console.cover.python.bugs import guiding_bugs
from slm_console.cover.python.checkers import Checkers
from slm_console.cover.python.layout import Layout
from slm_console.cover.python.naming import Namer
from slm_console.cover.python.own_calls import OwnCalls
from slm_console.cover.python.questions import Questions, question_about_values, script_in, values_in
from slm_console.cover.python.recorder.messages import Arc, Case, Dispute, Findings, PlantedBug, Record, Request, Script
from slm_console.cover.python.recorder.syntax import Definition, definitions, is_private, lines_of
from slm_console.cover.python.recording import Interpreter, record, replay
from slm_console.cover.python.test_file import TestFile
from slm_console.cover.python.writing import Style, Test, without_twins
from slm_console.cover.runners import Runners

_LINTINGS, _REPLACEMENTS = 4, 3
_FEWEST_SURVIVORS, _MOST_MARKS, _MOST_VALUES = 4, 3, 12
_BEYOND_A_MODEL = ("gives a secret", "ends the process")


@dataclass(frozen=True)
class Setting:
    layout: Layout
    runners: Runners
    interpreter: Interpreter
    own_calls: OwnCalls
    checkers: Checkers
    uses_pytest: bool


class PythonSubject:
    def __init__(self, setting: Setting, source: Source, branches: Branches, reached: set[Arc]) -> None:
        self._setting, self._source, self._branches = setting, source, branches
        self._wanted = branches.goals - reached
        self._left = set(self._wanted)
        lines = {line for line, _ in self._wanted}
        found = dict(definitions(ast.parse(source.text).body))
        units = [Function(source.path, name, _inside(node)) for name, node in found.items()]
        self._functions = [unit for unit in units if not lines.isdisjoint(unit.lines)]
        ran = {line for line, _ in reached}
        self._untouched = {unit.name for unit in self._functions if ran.isdisjoint(unit.lines)}
        self._records: list[Record] = []
        self._dropped: list[Record] = []
        """Kept alive, since records are told apart by their ids."""
        self._caught: set[int] = set()
        self._disputes: list[Dispute] = []
        self._obstacles: dict[str, str] = {}
        self._asked_about_bugs: set[Function] = set()
        self._set_ups: dict[Function, Sequence[str]] = {}
        """Of the session that each function's question shows, since the answer goes on from there."""
        self._values: dict[str, str] = {}
        self._unpolished: dict[int, Record] = {}
        """By the id of the polished record, whose place it takes again if that one is dropped."""
        self._found = Findings()
        if self._functions:
            self._module, self._root = setting.layout.module_of(source.path, setting.interpreter.search_path)
            self.test_path = setting.layout.test_path_for(source.path, self._module)
            existing = setting.layout.text(self.test_path)
            self._is_pytest = setting.uses_pytest and ("TestCase" not in existing or "\ndef test" in existing)

    @property
    def functions(self) -> Sequence[Function]:
        """Those with the most left first, in case the time ends."""
        left = {line for line, _ in self._left}
        return sorted(self._functions, key=lambda unit: -len(left.intersection(unit.lines)))

    @property
    def suspects(self) -> list[Suspect]:
        found = [
            Suspect(self._source.path, each.call, each.expected, each.actual, each.origin) for each in self._disputes
        ]
        return sorted(dict.fromkeys(found), key=lambda suspect: suspect.by)

    @cached_property
    def _questions(self) -> Questions:
        return Questions(self._source.text)

    @cached_property
    def _bugs(self) -> list[Bug]:
        """On lines that no test runs yet, so that a second `cover` does not test the others again."""
        first, bugs = self._branches.first_line, guiding_bugs(self._source.path, self._source.text)
        headings = {line for name in self._untouched for line in lines_of(self._questions.definitions[name])}
        return [bug for bug in bugs if (first(bug.line), 0) in self._wanted or bug.line in headings]

    def explore(self) -> None:
        names = [name.partition(".")[0] for name in self._questions.definitions]
        calls = self._setting.own_calls.runnable(dict.fromkeys(names))
        self._search([Script(call, "project") for call in calls], "")

    def take(self, function: Function, reply: Reply) -> None:
        if not self._gaps(function):
            self._asked_about_bugs.add(function)
        if script := script_in(reply):
            self._search([Script("\n".join([*self._set_ups.get(function, ()), script]), "model")], function.name)

    def _search(self, scripts: list[Script], focus: str) -> None:
        request = self._request(self._chosen(self._records))
        request.scripts, request.focus, request.wanted = scripts, focus, sorted(self._left)
        request.first_lines = {str(line): first for line, first in self._branches.first_lines.items()}
        request.bugs = [bug for bug in self._planted() if bug.number not in self._caught]
        request.disputed = [each for each in self._disputes if each.origin == "documentation"]
        self._found = found = self._record(request)
        records = [each for each in found.records if each.target in self._questions.definitions]
        self._records = distinct([*self._records, *records])
        self._left = self._left - self._branches.reached(
            arc for each in records for arc in (*each.arcs, *each.setup_arcs)
        )
        self._caught = self._caught | {number for each in records for number in each.catches}
        self._disputes += found.disputes
        for name, fault in found.obstacles.items():
            if fault and (name not in self._obstacles or not fault.startswith("raises")):
                self._obstacles[name] = fault
        found.records = []

    def _planted(self) -> list[PlantedBug]:
        return [PlantedBug(at, bug.line, bug.start, bug.end, bug.replacement) for at, bug in enumerate(self._bugs)]

    def _request(self, records: list[Record]) -> Request:
        layout, source = self._setting.layout, self._source
        fixtures = layout.fixtures_for(self.test_path) if self._is_pytest else {}
        request = Request(source.path, self._module, source.text, self._root, fixtures, self._found.imports, records)
        request.checks_types, request.is_pytest = self._setting.checkers.checks_types, self._is_pytest
        return request

    def _record(self, request: Request) -> Findings:
        with self._setting.runners.borrowed() as runner:
            return record(runner, self._setting.interpreter, request)

    def _chosen(self, records: list[Record]) -> list[Record]:
        """A private function is called, or an object only made, just for what no better test reaches."""
        goals = {id(each): self._branches.reached(each.arcs) & self._wanted for each in records}
        good = [each for each in records if not _is_a_last_resort(each)]
        unclaimed = self._wanted.difference(*(goals[id(each)] for each in good))
        for each in good:
            goals[id(each)] |= self._branches.reached(each.setup_arcs) & unclaimed
        unclaimed = unclaimed.difference(*(goals[id(each)] for each in good))
        others = [each for each in records if goals[id(each)] & unclaimed]
        typical = {id(each) for each in self._typical(good)}

        def shows(record: Record) -> set[Hashable]:
            return {*goals[id(record)], *record.catches, *[record.target] * (id(record) in typical)}

        return fewest([*good, *others], shows, lambda record: record.cost**2)

    def _typical(self, records: list[Record]) -> list[Record]:
        """For each function that has no test, the one that best shows what it is for."""
        best: dict[str, Record] = {}
        set_up = {arc for each in records for arc in each.setup_arcs}
        for each in sorted(records, key=lambda each: len(each.arcs) ** 0.5 / each.cost**2):
            is_only_made = each.target.endswith(".__init__") and set_up.issuperset(each.arcs)
            if each.checks[0].kind != "raises" and each.target in self._untouched and not is_only_made:
                best[each.target] = each
        return list(best.values())

    def _gaps(self, function: Function) -> list[Arc]:
        return sorted(goal for goal in self._left if goal[0] in function.lines)

    def prompt(self, function: Function, attempt: int) -> Prompt | None:
        if self._obstacles.get(function.name, "").startswith(_BEYOND_A_MODEL):
            return None
        if not (marks := self._uncovered(function) or self._survivors(function)):
            return None
        first, heading = min(marks), function.lines[0]

        def nearness(record: Record) -> tuple[object, ...]:
            ran = [line for _, line in record.arcs if heading <= line <= first]
            return max(ran, default=0), not is_private(record.target), -record.cost

        best = max(self._records, key=nearness, default=None)
        example = best.case if best and nearness(best)[0] else ()
        entry = best.target if best and example and is_private(function.name.rpartition(".")[2]) else function.name
        self._set_ups[function] = example[:-1]
        return self._questions.prompt(function.name, marks, example, entry, self._notes(function, bool(example)))

    def _uncovered(self, function: Function) -> dict[int, str]:
        """The first line of each stretch, or else the branches whose other way has no line of its own."""
        gaps = self._gaps(function)
        missed = {line for line, end in gaps if not end}
        entered = {end for line, end in gaps if end in missed and line not in missed}
        marks = dict.fromkeys(sorted(entered or missed)[: _MOST_MARKS if entered else 1], "MARKED")
        for line, end in gaps:
            if end and end not in missed and line not in missed and len(marks) < _MOST_MARKS:
                is_loop = self._source.text.split("\n")[line - 1].split()[0] in ("for", "while", "async")
                marks[line] = f"MARKED: {'let it run to its end' if is_loop else 'make this false'}"
        return marks

    def _survivors(self, function: Function) -> dict[int, str]:
        """A few survivors are mostly changes that no test could see."""
        planted = [(number, bug) for number, bug in enumerate(self._bugs) if bug.line in function.lines]
        alive = [bug for number, bug in planted if number not in self._caught]
        if function in self._asked_about_bugs or len(alive) < max(_FEWEST_SURVIVORS, len(planted) / 3):
            return {}
        return {bug.line: f"MARKED: the result must differ if {bug.description}" for bug in alive[:_MOST_MARKS]}

    def _notes(self, function: Function, has_example: bool) -> str:
        if has_example:
            return ""
        name = function.name.removesuffix(".__init__").rpartition(".")[2]
        calls = [f"The project calls it so: {call}" for call in list(self._setting.own_calls.of(name))[:1]]
        fixtures = ", ".join(f"{name}: {kind}" for name, kind in list(self._found.fixtures.items())[:8])
        return "\n".join([*calls, *[f"These exist: {fixtures}"] * bool(fixtures)])

    def obstacle(self, function: Function) -> str:
        fault = self._obstacles.get(function.name)
        if fault and not fault.startswith(("raises", "gives")):
            return f"A call of it {fault}."
        if fault and (function.lines[0], 0) in self._left:
            return f"No call of it worked. The usual one {fault.rstrip('.')}."
        return "No call reached what is uncovered." if self._gaps(function) else "Its tests were dropped in the check."

    def values_prompt(self) -> Prompt | None:
        chosen = self._chosen(self._records)
        uses = Counter(name for each in chosen for name in each.guesses)
        guesses = {name: guess for each in chosen for name, guess in each.guesses.items()}
        wanted = {name: guesses[name] for name, _ in uses.most_common(_MOST_VALUES)}
        return question_about_values(self._module, wanted) if wanted else None

    def take_values(self, reply: Reply) -> None:
        self._values = values_in(reply)

    def _polish(self) -> None:
        request = self._request(self._chosen(self._records))
        if not request.records:
            return
        request.polishes, request.values, request.bugs = True, self._values, self._planted()
        found, chosen = self._record(request), {each.base: each for each in request.records}
        polished = {id(chosen[each.replaces]): each for each in found.records if each.replaces in chosen}
        self._unpolished = {id(each): chosen[each.replaces] for each in polished.values() if each.base != each.replaces}
        self._dropped += [*request.records, *found.records]
        self._records = distinct([*polished.values(), *(each for each in self._records if id(each) not in polished)])
        self._found.imports = found.imports

    def write(self, existing: str | None) -> Written:
        self._polish()
        checkers = self._setting.checkers
        is_typed = checkers.wants_annotations or bool(re.search(r"def test\w*\(.*\) -> None", existing or ""))
        style = Style(self._is_pytest, is_typed, frozenset(self._found.fixtures))
        root = self._root if self._found.needs_root else ""
        file = TestFile(self.test_path, self._module, existing, style, self._found.imports, root, checkers)
        namer = Namer(self._source.text, self._branches)
        stable: set[int] = set()
        typed: set[int] = set()
        for attempt in range(_LINTINGS + 1):
            chosen = self._stable(stable, replaces=attempt < _LINTINGS - 1)
            if not (tests := without_twins(file.tests(chosen, self._questions.definitions, namer), style)):
                break
            for test in tests:
                test.names_types = id(test.records[0]) in typed
            if not self._heed(list(checkers.complaints(self.test_path, text := file.text(tests))), text, tests, typed):
                return Written(text, sum(len(test.records) for test in tests) if self._is_pytest else len(tests))
        return Written("", 0)

    def _stable(self, stable: set[int], replaces: bool) -> list[Record]:
        """The chosen records, once each has held in all surroundings. Another may replace one that has not."""
        for _ in range(_REPLACEMENTS * replaces):
            chosen = self._chosen(self._records)
            if all(id(each) in stable for each in chosen):
                break
            with self._setting.runners.borrowed() as runner:
                failing = replay(runner, self._setting.interpreter, self._request(chosen))
            for at, each in enumerate(chosen):
                holding = [check for number, check in enumerate(each.checks) if (at, number) not in failing]
                is_hollow = holding != each.checks and all(check.kind == "instance" for check in holding)
                if (at, -1) in failing or is_hollow:
                    self._drop(each, "varies with the clock, the machine, the hash seed or the order of tests")
                else:
                    each.checks = holding
                    stable.add(id(each))
        return self._chosen([each for each in self._records if id(each) in stable])

    def _heed(self, complaints: list[tuple[int, str]], text: str, tests: list[Test], typed: set[int]) -> bool:
        """Whether any was about a new test."""
        nodes = {node.name: node for _, node in definitions(ast.parse(text).body)} if complaints else {}
        heeded = False
        for test in tests:
            said = [
                (line, words) for line, words in complaints if test.name in nodes and line in lines_of(nodes[test.name])
            ]
            heeded |= bool(said)
            if said and not test.names_types and all(_wants_a_type(words) for _, words in said):
                typed.add(id(test.records[0]))
            elif said:
                for each in test.records:
                    self._drop(each, f"fails the project's checks: {said[0][1]}")
        return heeded

    def _drop(self, record: Record, why: str) -> None:
        self._records = [each for each in self._records if each is not record]
        self._records = distinct([*self._records, *filter(None, [self._unpolished.pop(id(record), None)])])
        self._obstacles[record.target] = why
        self._dropped.append(record)


def distinct(records: list[Record]) -> list[Record]:
    """The same case can come again, even by another path, as when it meets a cache that is full by then."""
    by_case: dict[Case, Record] = {}
    for each in records:
        if (first := by_case.setdefault(each.case, each)) is not each:
            first.catches = sorted({*first.catches, *each.catches})
    return list(by_case.values())


def _is_a_last_resort(record: Record) -> bool:
    return is_private(record.target.rpartition(".")[2]) or [each.kind for each in record.checks] == ["instance"]


def _wants_a_type(complaint: str) -> bool:
    return complaint.endswith(("[var-annotated]", "[union-attr]", "[index]", "[attr-defined]"))


def _inside(node: Definition) -> range:
    """Its heading runs when the module is imported, and so says nothing of its tests."""
    return range(node.body[ast.get_docstring(node) is not None and len(node.body) > 1].lineno, lines_of(node).stop)
