import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from slm_console.running.reports.checkers.checker import Checker, Diagnostic, Edit, Printed

# Its usual form, which a script of npm prints: a file's name, then a line for each finding.
_STYLISH_FILE = re.compile(r"(?m)^(\S.*)\n((?: +\d+:\d+ +(?:error|warning) .*\n)+)")
_STYLISH_LINE = re.compile(r"(?m)^ +(\d+):\d+ +\w+ +(.+?)(?: {2,}(\S+))? *$")

# ESLint ships no pages for its rules. Each is the wrong code and the right code, for a rule that offers no fix.
EXAMPLES = {
    "no-redeclare": (
        "var size = list.length;\nfor (var i = 0; i < size; i++) {",
        "size = list.length;\nfor (i = 0; i < size; i++) {",
    ),
    "no-unused-vars": (
        "try {\n  load();\n} catch (error) {\n  return null;\n}",
        "try {\n  load();\n} catch {\n  return null;\n}",
    ),
    "no-plusplus": ("for (let i = 0; i < n; i++) {\n  left--;\n}", "for (let i = 0; i < n; i += 1) {\n  left -= 1;\n}"),
    "prefer-rest-params": (
        "function log(level) {\n  write(level, [].slice.call(arguments, 1));\n}",
        "function log(level, ...rest) {\n  write(level, rest);\n}",
    ),
    "prefer-spread": ("list.push.apply(list, more);", "list.push(...more);"),
    "no-cond-assign": ("if (found = search(text)) {", "found = search(text);\nif (found) {"),
}
# These messages do not say what to write, and a small model then gives the lines back as they were.
_ADVICE = {
    "no-redeclare": "Delete the word `var`, so that the line only assigns",
    "no-plusplus": "Write `+= 1` or `-= 1`",
}


def _read(printed: Printed) -> Iterator[Diagnostic]:
    for record in printed.records:
        match record:
            case {"filePath": str(path), "messages": list(messages)}:
                yield from (_finding(path, each, record.get("source", "")) for each in messages if "line" in each)
    for path, lines in _STYLISH_FILE.findall(printed.text):
        for line, message, code in _STYLISH_LINE.findall(lines):
            yield Diagnostic(path, int(line), message, code)


def _finding(path: str, message: dict[str, Any], source: str) -> Diagnostic:
    suggestion: dict[str, Any] = next(iter(message.get("suggestions", ())), {})
    safe, unsafe = ((_edit(each["fix"], source),) if "fix" in each and source else () for each in (message, suggestion))
    finding = Diagnostic(path, message["line"], message["message"], message["ruleId"] or "", message.get("endLine", 0))
    return replace(
        finding, advice=suggestion.get("desc", _ADVICE.get(finding.code, "")), edits=safe, unsafe_edits=unsafe
    )


def _edit(fix: dict[str, Any], source: str) -> Edit:
    """Its offsets count UTF-16 units, after the byte order mark."""
    units = source.removeprefix("\ufeff").encode("utf-16-le", "surrogatepass")
    befores = (units[: 2 * offset].decode("utf-16-le", "surrogatepass") for offset in fix["range"])
    start, end = ((before.count("\n") + 1, len(before) - before.rfind("\n")) for before in befores)
    return Edit(start, end, fix["text"])


ESLINT = Checker(
    "eslint",
    "eslint",
    _read,
    flags="--format=json",
    settings="eslint.config.* .eslintrc* .eslintignore eslint-suppressions.json",
    wants_types="@typescript-eslint/explicit-function-return-type @typescript-eslint/explicit-module-boundary-types",
)
