"""Anything that prints `path:line: message`, and searches that print `path:line:text`."""

import re
from collections.abc import Iterator

from slm_console.running.reports.checkers.checker import Checker, Diagnostic, Printed

_PLACE = r"((?:[A-Za-z]:)?[^:\n]+):(\d+)"
_MATCH = re.compile(rf"(?m)^{_PLACE}:(.*)")
_FINDING = re.compile(rf"(?m)^[ \t]*(?:vet: )?{_PLACE}(?::\d+)*(?::| -) *(?:error: )?(.+?)(?:  \[([\w-]+)\])?$")
# As rustc and ruff print it, with the place below the message.
_POINTED_AT = re.compile(rf"(?m)^(?!note|help)(\S.*)\n +--> {_PLACE}")


def read_findings(printed: Printed) -> Iterator[Diagnostic]:
    for path, line, message, code in _FINDING.findall(printed.text):
        if not message.startswith("note:"):
            yield Diagnostic(path, int(line), message, code)
    for message, path, line in _POINTED_AT.findall(printed.text):
        yield Diagnostic(path, int(line), message)


def _read_matches(printed: Printed) -> Iterator[Diagnostic]:
    for path, line, text in _MATCH.findall(printed.text):
        yield Diagnostic(path, int(line), text.strip(), is_match=True)


# Each line must name its file and its number, and a compiled file that still holds the old text does not count.
GREP = Checker("grep", r"(?:git\s+)?[ef]?grep", _read_matches, flags="-HnI", is_search=True)
RIPGREP = Checker("ripgrep", "rg", _read_matches, flags="-Hn", is_search=True)
