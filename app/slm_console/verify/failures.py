"""Reading which tests failed, and why, from what a test runner printed. Each runner is a row."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from local_coding_slm.languages.cases import Case


@dataclass(frozen=True)
class Failure:
    path: str
    """As the runner printed it; empty if it did not."""
    test: str
    message: str
    is_assertion: bool
    """Also when the runner did not say: such a test may have found a bug, so it is never repaired."""
    report: str
    is_placed: bool = False
    """Whether `path` has been found in the workspace, and is its name there."""

    def is_in(self, path: str) -> bool:
        if self.is_placed:
            return self.path == path
        if not self.path:
            return mentions(self.report, path.rpartition("/")[2])
        mine, other = (f"/{each.replace(chr(92), '/').removeprefix('./')}" for each in (self.path, path))
        return mine.endswith(other) or other.endswith(mine)

    def case_among(self, cases: Sequence[Case], path: str) -> Case | None:
        """By its name or, where that is not enough, by a line of the report."""
        said = _words(self.test)
        named = [case for case in cases if _words(case.name) == said]
        named = named or [case for case in cases if _words(case.titles[-1]) == said]
        if len(named) == 1 or not said:
            return named[0] if named else None
        lines = re.findall(rf'(?<![\w.-]){re.escape(path.rpartition("/")[2])}(?::|", line )(\d+)', self.report)
        placed = (case for line in lines for case in named or cases if int(line) in case.lines)
        return next(placed, named[-1] if named else None)


@dataclass(frozen=True)
class _Runner:
    heading: str
    """Begins the report on one test, which runs to the next heading or to `end`."""
    end: str
    message: str
    error: str
    """In a report, a sign that the test broke in some other way than by an assertion."""


_SCRIPT_ERROR = r"\A\s*(?!Assertion|Error: expect)\w*Error\b"
_PYTEST = _Runner(
    r"^(?:FAILED|ERROR) (?P<path>[^\n]+?\.py)(?:::(?P<test>[\w:]+)(?:\[.*?\])?)?(?= - |$)",
    r"\n",
    r"(?: - |^E +)(.+)",
    r"\A - (?!assert|Assert|Failed)[\w.]+(:|$)"
    r"|^E +(?!assert|Assert|Failed)[\w.]+(Error|Exception)\b(?![\s\S]*^E +(assert|Assert|Failed))",
)
_RUNNERS = {
    "pytest": _PYTEST,
    "unittest": _Runner(
        r"^(?:FAIL|ERROR): (?P<test>\w+) \(.*",
        r"^(=====|Ran \d)",
        r"^(\w[\w.]*(?:Error|Exception)\b.*)",
        r"\A(?![\s\S]*^Assertion)",
    ),
    "node, to a pipe": _Runner(
        r"^ *not ok \d+ - (?P<test>.*)\n(?: .*\n){1,3}? +location: '(?P<path>.*):\d+:\d+'(?!\n.*'subtestsFailed')",
        r"^ *\.\.\.$",
        r"error: (?:\|-\n)?((?:.|\n)*?)\n +code: ",
        r"code: 'ERR_(?!ASSERTION)",
    ),
    "node, to a terminal": _Runner(
        r"^test at (?P<path>.*):\d+:\d+\n✖ (?P<test>.*) \([\d.]+ms\)",
        r"^\S",
        r"\s*((?:.|\n)*?)(?:\n +at |\Z)",
        r"\A\s*(?!Assertion)\S",
    ),
    "jest": _Runner(
        r"^(?: ?FAIL +(?P<file>\S+)(?: \(.*\))?|  ● (?!Console$)(?P<test>.+))$",
        r"^\S",
        r"\s*((?:.|\n)*?)(?:\n +>? *\d+ \||\n +at |\Z)",
        r"\A\s*(?!expect[(.]|Assertion|assert)\S",
    ),
    "vitest": _Runner(r"^ FAIL  (?P<path>\S+) (?:> (?P<test>.+)|\[.*\])$", r"^⎯", r"(.+)", _SCRIPT_ERROR),
    "go": _Runner(r"^--- FAIL: (?P<test>\w+) .*", r"^(--- |=== |FAIL|PASS|exit status )", r"(\S.*)", r"^panic"),
    "cargo": _Runner(
        r"^---- (?:\w+::)*(?P<test>\w+) stdout ----$", r"^failures:", r"panicked at .*\n((?:.+\n){1,3})", r"(?!)"
    ),
}
_NO_TESTS = re.compile(r"no tests ran in |\b\d+ deselected in |^Ran 0 tests|^No tests? (files )?found", re.MULTILINE)
_PYTEST_SECTION = re.compile(r"^_+ (?:ERROR (?:at \w+ of|collecting) )?(\S.*?) _+$|^=+ .* =+$", re.MULTILINE)
_LONGEST_REPORT = 20_000


def read_failures(output: str) -> list[Failure]:
    return [failure for runner in _RUNNERS.values() for failure in _read(runner, output)]


def found_no_tests(command: str, status: int, output: str) -> bool:
    # With -q twice, pytest says it by its exit code alone.
    is_said = (status == 5 and "pytest" in command) or _NO_TESTS.search(output)
    return bool(is_said) and "file or directory not found" not in output


def mentions(text: str, path: str) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(path)}(?!\w)", text.replace("\\", "/")))


def _read(runner: _Runner, output: str) -> Iterator[Failure]:
    headings = list(re.finditer(runner.heading, output, re.MULTILINE))
    sections = _pytest_sections(output) if runner is _PYTEST and headings else {}
    file = ""
    for heading, following in pairwise([*headings, None]):
        assert heading
        fields = {name: value for name, value in heading.groupdict().items() if value}
        if "file" in fields:
            file = fields["file"]
            continue
        body = output[heading.end() : following.start() if following else None][:_LONGEST_REPORT]
        body = re.split(runner.end, body, maxsplit=1, flags=re.MULTILINE)[0]
        path, test = fields.get("path", file), fields.get("test", "")
        # pytest cuts its summary to the width of the screen, and has the whole reason further up.
        found = [text for text in sections.get(test.replace("::", ".") or path, []) if mentions(text, path)]
        if found:
            body = f"{'' if body.endswith('...') else body}\n{found[0]}"
        said = re.search(runner.message, body, re.MULTILINE)
        failure = Failure(path, test, " ".join(said[1].split()) if said else "", True, heading[0] + body)
        broke = heading[0].startswith("ERROR") or re.search(runner.error, body, re.MULTILINE)
        yield replace(failure, is_assertion=False) if broke else failure


def _pytest_sections(output: str) -> dict[str, list[str]]:
    sections: dict[str, list[str]] = {}
    for heading, following in pairwise(_PYTEST_SECTION.finditer(re.sub(r"(?m)^(_ )+_?$", " ", output))):
        if heading[1]:
            text = heading.string[heading.end() : following.start()]
            sections.setdefault(heading[1].partition("[")[0], []).append(text[-_LONGEST_REPORT:])
    return sections


def _words(name: str) -> list[str]:
    return re.findall(r"\w+", name)
