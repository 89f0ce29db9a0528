"""A checker's row, and what is read from its output."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from json import JSONDecodeError, JSONDecoder
from typing import Any, NamedTuple


class Edit(NamedTuple):
    """Each place is a line and a column, both from 1 and in characters."""

    start: tuple[int, int]
    end: tuple[int, int]
    text: str


@dataclass(frozen=True, eq=False)
class Diagnostic:
    """One finding of a checker."""

    path: str
    line: int
    message: str
    code: str = ""
    last_line: int = 0
    advice: str = ""
    edits: tuple[Edit, ...] = ()
    """The checker's own fix, if it calls that safe."""
    is_match: bool = False
    """Of a search, whose message is only the line itself."""
    unsafe_edits: tuple[Edit, ...] = ()
    """The checker's own fix, if that may change behaviour. The model is shown it."""
    column: int = 0
    """From 0, where the checker gives it."""

    @property
    def reach(self) -> list[int]:
        """The lines on which the unsafe edits begin and end."""
        return [row for start, end, _ in self.unsafe_edits for row in (start[0], max(start[0], end[0] - (end[1] == 1)))]

    @property
    def lines(self) -> range:
        return range(self.line, max(self.line, self.last_line) + 1)

    @property
    def kind(self) -> str:
        """What stays the same when the code around it changes."""
        return "" if self.is_match else self.code or re.sub(r"\d+", "", self.message)

    @property
    def words(self) -> str:
        return f"{self.message} [{self.code}]" if self.code else self.message


@dataclass(frozen=True)
class Printed:
    values: Sequence[Any]
    """The JSON values that begin at the start of a line."""
    text: str
    """The other lines."""

    @classmethod
    def of(cls, output: str) -> "Printed":
        values, lines, at, decoder = [], [], 0, JSONDecoder()
        while at < len(output):
            end = output.find("\n", at) + 1 or len(output)
            # An error's message counts the lines before it, so most lines are not tried.
            if output.startswith(('{"', "{\n", "{}", "[{", "[\n", "[]"), at):
                try:
                    value, at = decoder.raw_decode(output, at)
                    values.append(value)
                    continue
                except (JSONDecodeError, RecursionError):
                    pass
            lines.append(output[at:end])
            at = end
        return cls(values, "".join(lines))

    @property
    def records(self) -> Iterator[Any]:
        """The same, whether they came in a list or a line each."""
        for value in self.values:
            yield from value if isinstance(value, list) else [value]


@dataclass(frozen=True)
class Checker:
    name: str
    program: str
    """A pattern for its words in a command."""
    read: Callable[[Printed], Iterable[Diagnostic]]
    flags: str = ""
    """For structured output. They go after its words."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """For the same. They also reach a checker that make or npm starts."""
    statuses: tuple[int, ...] = (0, 1)
    """Any other is a crash."""
    settings: str = ""
    """Patterns for its files of settings, with `#table` for a part of a TOML file."""
    wants_types: str = ""
    """Its codes for a signature that lacks annotations."""
    caused_elsewhere: str = ""
    """Its codes for which the place of the finding is not the place to fix."""
    is_search: bool = False
