import re
from collections.abc import Iterator

from slm_console.running.reports.checkers.checker import Checker, Diagnostic, Printed

_FINDING = re.compile(r"(?m)^(\S.*?)\((\d+),\d+\): error (TS\d+): (.*)((?:\n  .*)*)")


def _read(printed: Printed) -> Iterator[Diagnostic]:
    for path, line, code, message, advice in _FINDING.findall(printed.text):
        yield Diagnostic(path, int(line), message, code, advice=advice.strip())


TSC = Checker(
    "tsc",
    "(?:vue-)?tsc",
    _read,
    statuses=(0, 1, 2),
    settings="[tj]sconfig*.json",
    wants_types="TS7006 TS7010 TS7019 TS7031",
    caused_elsewhere="TS2307 TS7016",
)
