import re
from collections.abc import Iterator

from slm_console.running.reports.checkers.checker import Checker, Diagnostic, Printed

# After the line of code and its caret may come details, as in "symbol: class List".
_FINDING = re.compile(r"(?m)^(\S.*\.java):(\d+): (?:error|warning): (?:\[([\w-]+)\] )?(.*)\n.*\n\s*\^\n((?: +.*\n)*)")


def _read(printed: Printed) -> Iterator[Diagnostic]:
    for path, line, code, message, details in _FINDING.findall(printed.text):
        yield Diagnostic(path, int(line), " ".join(f"{message} {details}".split()), code)


# It stops at a hundred of each unless it is told otherwise.
JAVAC = Checker("javac", "javac", _read, flags="-Xmaxerrs 1000000 -Xmaxwarns 1000000")
