"""An agent pays for each line of a receipt, so the words are few and the JSON has everything."""

from typing import Protocol

from slm_console.display import one_line

_LONGEST_LINE, _MOST_BYTES = 200, 3900


class JobReceipt(Protocol):
    @property
    def exit_code(self) -> int: ...

    def as_json(self) -> dict[str, object]: ...

    def lines(self) -> list[str]: ...


def short(text: str) -> str:
    line = one_line(text)
    return line if len(line) <= 2 * _LONGEST_LINE else f"{line[:_LONGEST_LINE]} … {line[-_LONGEST_LINE:]}"


def within_limit(lines: list[str], instead: str = "--json has the rest.") -> list[str]:
    room = _MOST_BYTES
    for index, line in enumerate(lines):
        if (room := room - len(line.encode(errors="replace")) - 1) < 0:
            return [*lines[:index], instead]
    return lines
