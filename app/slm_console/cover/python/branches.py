"""A file's lines and branches, counted as coverage.py counts them."""

from collections.abc import Iterable

from coverage.config import DEFAULT_EXCLUDE, DEFAULT_PARTIAL, DEFAULT_PARTIAL_ALWAYS
from coverage.exceptions import CoverageException
from coverage.misc import join_regex
from coverage.parser import PythonParser

from slm_console.cover.language import Coverage, Unusable
from slm_console.cover.python.recorder.messages import Arc


class Branches:
    """A goal is a branch, as the arc that takes it, or a line, as (line, 0)."""

    def __init__(self, text: str) -> None:
        self._parser = parser = PythonParser(text=text or "\n", exclude=join_regex(DEFAULT_EXCLUDE))
        try:
            parser.parse_source()
            arcs, exits = parser.arcs(), parser.exit_counts()
        except (CoverageException, SyntaxError, ValueError, RecursionError) as error:
            reason = str(error).replace("Couldn't parse '<code>' as Python source: ", "")
            raise Unusable(
                f"It does not parse: {reason}. If its syntax is new, run `cover` on a newer Python."
            ) from None
        self.first_lines = {line: first for line, first in parser.multiline_map.items() if line != first}
        self._one_way = parser.lines_matching(join_regex([*DEFAULT_PARTIAL, *DEFAULT_PARTIAL_ALWAYS]))
        self._ways = {line: count for line, count in exits.items() if count > 1}
        self.goals = {(line, 0) for line in parser.statements}
        self.goals |= {
            (a, b) for a, b in arcs if a in self._ways and a not in self._one_way and b not in parser.excluded
        }

    def first_line(self, line: int) -> int:
        return self.first_lines.get(line, line)

    def reached(self, arcs: Iterable[Arc]) -> set[Arc]:
        arcs = list(arcs)
        lines = self._parser.translate_lines({end for _, end in arcs if end > 0})
        return ({(line, 0) for line in lines} | self._parser.translate_arcs(arcs)) & self.goals

    def coverage(self, reached: set[Arc]) -> Coverage:
        missed = [start for start, end in self.goals - reached if end]
        taken = dict(self._ways)
        for line in missed:
            taken[line] -= 1
        lines = {line: (line, 0) in reached for line in sorted(self._parser.statements)}
        return Coverage(lines, {line: (taken[line], ways) for line, ways in self._ways.items()})
