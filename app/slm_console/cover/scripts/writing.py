"""Recorded scenarios as a test file, in the project's own style."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from local_coding_slm.languages.document import parsed
from local_coding_slm.languages.script_functions import Script
from local_coding_slm.languages.script_probes import Probe
from local_coding_slm.languages.table import JAVASCRIPT, Language
from slm_console.cover.language import PINNED
from slm_console.cover.scripts.folding import folded
from slm_console.cover.scripts.layout import Style
from slm_console.cover.scripts.package import TestRunner
from slm_console.cover.scripts.recording import Line, Result, Scenario
from slm_console.cover.scripts.titles import title_of

SPIES = {"vitest": "vi.fn", "jest": "jest.fn", "node": "mock.fn"}
_ORIGINS = {"vitest": "vitest", "jest": "@jest/globals", "node": "node:test"}
_FEWEST_ROWS, _LONGEST_ROW = 3, 80
_PRIMITIVE = re.compile(r"""(?P<string>["'])|(?P<number>-?[\d.]+(e[+-]?\d+)?$)|(?P<boolean>(true|false)$)""")
_REQUIRES = re.compile(r"""["']use strict|(const|let|var)\b[^;]*?=\s*require\(""")


@dataclass(frozen=True)
class Writer:
    runner: TestRunner
    style: Style
    language: Language
    is_module: bool
    specifier: str
    script: Script
    probes: Sequence[Probe]

    def numbered(self, scenarios: Sequence[Scenario], exported: Result) -> str:
        """For the linters. Each test's title is its place in `scenarios`."""
        tests = [line for at, each in enumerate(scenarios) for line in self._test(f"scenario {at}", each)]
        return self._with_imports(self._text(self._block("describe", "all", tests)), exported, "")

    def file(self, scenarios: Sequence[Scenario], exported: Result, existing: str | None) -> str:
        order = {each.whole_name: at for at, each in reversed(list(enumerate(self.script.functions)))}
        groups: dict[str, list[Scenario]] = {}
        for scenario in sorted(
            scenarios, key=lambda each: (order.get(each.about, len(order)), _fails(each), each.cost)
        ):
            name = scenario.about.removesuffix(".constructor") or _first_name(scenario, exported)
            groups.setdefault(re.sub(r"^default\b", exported.whole, name), []).append(scenario)
        blocks = [self._text(self._block("describe", name, list(self._tests(group)))) for name, group in groups.items()]
        note = f"// {PINNED}\n" * (PINNED not in (existing or ""))
        return self._with_imports(note + "\n" * bool(note) + "\n".join(blocks), exported, existing or "")

    def _tests(self, group: Sequence[Scenario]) -> Iterator[str]:
        tables: dict[tuple[str, ...], list[Scenario]] = {}
        for scenario in group:
            if columns := self._columns(scenario):
                tables.setdefault(columns, []).append(scenario)
        titles, counts = Counter[str](), Counter(hit for scenario in group for hit in scenario.hits)
        for scenario in group:
            if len(rows := tables.get(self._columns(scenario), [])) < _FEWEST_ROWS:
                own = [self.probes[hit] for hit in sorted(scenario.hits) if counts[hit] == 1 and len(group) > 1]
                lines = next((each.lines for each in self.script.functions if each.whole_name == scenario.about), ())
                # A condition of another function explains little, unless this one call is all that there is.
                own = [probe for probe in own if probe.line in lines or len(scenario.steps) == 1]
                title = title_of(scenario, own, titles)
                yield from [""] * (scenario is not group[0]) + self._test(title, scenario)
            elif scenario is rows[0]:
                yield from [""] * (scenario is not group[0]) + self._table(rows)

    def _columns(self, scenario: Scenario) -> tuple[str, ...]:
        """Empty unless it can be a row. A column has one plain type, so that a type checker accepts the table."""
        function = next((each for each in self.script.functions if each.whole_name == scenario.about), None)
        line, cells = scenario.lines[0], (*scenario.row, scenario.lines[0].expected)
        if not (function and scenario.row and line.kind == "equal") or len("".join(cells)) > _LONGEST_ROW:
            return ()
        shapes = function.parameters[: len(scenario.row)]
        kinds = [found.lastgroup or "" if (found := _PRIMITIVE.match(cell)) else "" for cell in cells]
        names = [shape.name for shape in shapes if re.fullmatch(r"[A-Za-z]\w*", shape.name) and not shape.spread]
        is_plain = line.actual == f"{scenario.callee}({', '.join(scenario.row)})" and all(kinds[:-1])
        is_plain &= len({*names, "expected", scenario.callee.partition(".")[0]}) == len(scenario.row) + 2
        if self.language is not JAVASCRIPT:
            is_plain &= bool(kinds[-1]) and [shape.kind for shape in shapes] == kinds[:-1]
        return (scenario.callee, *names) if is_plain else ()

    def _table(self, rows: Sequence[Scenario]) -> list[str]:
        callee, *names = self._columns(rows[0])
        listed, end = ", ".join(names), self.style.semicolon
        cells = [zip([*names, "expected"], [*row.row, row.lines[0].expected], strict=True) for row in rows]
        table = [f"\t{{ {', '.join(f'{name}: {cell}' for name, cell in row)} }}," for row in cells]
        is_object = any(row.lines[0].is_object for row in rows)
        check = self._statement(
            Line(kind="equal", actual=f"{callee}({listed})", expected="expected", is_object=is_object)
        )
        if self.runner != "node":
            title = self._quoted(f"returns $expected for {', '.join(f'${name}' for name in names)}")
            opening = f"])({title}, ({{ {listed}, expected }}) => {{"
            return [f"{self.style.test}.each([", *table, opening, f"\t{check}{end}", f"}}){end}"]
        title = f"`returns ${{JSON.stringify(expected)}} for ${{JSON.stringify([{listed}])}}`"
        test = [f"\t{self.style.test}({title}, () => {{", f"\t\t{check}{end}", f"\t}}){end}"]
        return [f"for (const {{ {listed}, expected }} of [", *table, "]) {", *test, "}"]

    def _test(self, title: str, scenario: Scenario) -> list[str]:
        statements = [self._statement(line) for line in scenario.lines]
        ended = [
            each + self.style.semicolon * (not re.match(r"for\b|class\b|(async )?function\b", each))
            for each in statements
        ]
        # Without semicolons, such a line would continue the one above.
        body = [";" * (each[0] in "([`" and not self.style.semicolon) + each for each in ended]
        is_async = any("await" in (token.text for token in parsed(self.language, each).tokens) for each in body)
        return self._block(self.style.test, title, body, is_async)

    def _statement(self, line: Line) -> str:
        actual, expected = line.actual, line.expected
        if line.kind == "do":
            return actual
        if self.runner == "node":
            return {
                "equal": f"assert.{'deepStrictEqual' if line.is_object else 'strictEqual'}({actual}, {expected})",
                "calls": f"assert.deepStrictEqual({actual}.mock.calls.map((call) => call.arguments), {expected})",
                "throws": f"assert.throws(() => {actual}, {{ message: {expected} }})",
                "rejects": f"await assert.rejects({actual}, {{ message: {expected} }})",
            }[line.kind]
        message = expected * (len(expected) > 2)
        return {
            "equal": f"expect({actual}).{'toEqual' if line.is_object else 'toBe'}({expected})",
            "calls": f"expect({actual}).not.toHaveBeenCalled()"
            if expected == "[]"
            else f"expect({actual}.mock.calls).toEqual({expected})",
            "throws": f"expect(() => {actual}).toThrow({message})",
            "rejects": f"await expect({actual}).rejects.toThrow({message})",
        }[line.kind]

    def _block(self, call: str, title: str, body: Sequence[str], is_async: bool = False) -> list[str]:
        opening = f"{call}({self._quoted(title)}, {'async ' * is_async}() => {{"
        return [opening, *(line and f"\t{line}" for line in body), f"}}){self.style.semicolon}"]

    def _quoted(self, text: str) -> str:
        other = "'" if self.style.quote == '"' else '"'
        quote = other if self.style.quote in text and other not in text else self.style.quote
        return quote + re.sub(rf"[\\{quote}]", r"\\\g<0>", text) + quote

    def _text(self, lines: Sequence[str]) -> str:
        return "".join(f"{piece}\n" for line in lines for piece in folded(self.language, line, self.style.indent))

    def _with_imports(self, tests: str, exported: Result, existing: str) -> str:
        old, new = parsed(self.language, existing), parsed(self.language, tests)
        heads = [part for part in old.parts if part.kind == "import" or _REQUIRES.match(existing, part.head)]
        bound = {name for part in heads for name in old.names(part.start, part.end)}

        def wanted(names: Sequence[str]) -> list[str]:
            return sorted((name for name in names if new.uses_bare(name) and name not in bound), key=str.lower)

        own = wanted(["describe", "expect", self.style.test, SPIES[self.runner].partition(".")[0]])
        is_global = self.runner == "jest" and not self.is_module and self.language is JAVASCRIPT
        if self.runner != "node" and (self.style.has_globals or is_global):
            own = [name for name in own if name == "jest" and self.is_module and self.language is JAVASCRIPT]
        named = wanted([name for name in exported.names if name != exported.whole])
        lines = [
            self._import("node:assert/strict", "".join(wanted(["assert"])), []),
            self._import(_ORIGINS[self.runner], "", own),
            self._import(self.specifier, "".join(wanted([exported.whole])), named),
        ]
        imports = self._text([line for line in lines if line])
        if not existing.strip():
            return f"{imports}\n{tests}"
        at = existing.find("\n", heads[-1].end) + 1 or len(existing) if heads else 0
        before = existing[:at] + "\n" * (0 < at == len(existing) and not existing.endswith("\n"))
        return f"{before}{imports}{existing[at:]}".rstrip("\n") + f"\n\n{tests}"

    def _import(self, origin: str, whole: str, names: Sequence[str]) -> str:
        bound = ", ".join(filter(None, [whole, f"{{ {', '.join(names)} }}" * bool(names)]))
        form = "import {} from {}{}" if self.is_module else "const {} = require({}){}"
        return bound and form.format(bound, self._quoted(origin), self.style.semicolon)


def _fails(scenario: Scenario) -> bool:
    return any(line.kind in ("throws", "rejects") for line in scenario.lines)


def _first_name(scenario: Scenario, exported: Result) -> str:
    words = re.findall(r"[\w$]+", " ".join(line.actual for line in scenario.lines))
    return next((word for word in words if word in exported.names), exported.names[0])
