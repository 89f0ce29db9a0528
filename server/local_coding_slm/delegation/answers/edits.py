"""Search-and-replace edits, for files too long to write out again."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from local_coding_slm.delegation.answers.targets import as_path, in_heading
from local_coding_slm.delegation.answers.unusable import Unusable

_SEARCH = re.compile(r"\s*<{5,9} ?SEARCH\s*")
_DIVIDER = re.compile(r"\s*={5,9}\s*")
_REPLACE = re.compile(r"\s*>{5,9} ?REPLACE\s*")


@dataclass(frozen=True)
class Edit:
    path: str | None
    search: str
    replace: str

    def applied_to(self, text: str, path: str) -> str:
        if not self.search.strip():
            if text.strip():
                raise Unusable(f"an edit of {path} has nothing to search for")
            return self.replace + "\n"
        # Whole lines come first, so that `x = 1` is not ambiguous with `max = 10`.
        padded, lines = f"\n{text}\n", f"\n{self.search}\n"
        replacement = f"\n{self.replace}\n" if self.replace else "\n"
        if lines not in padded:
            lines, replacement = self.search, self.replace
        first = padded.find(lines)
        if first < 0 or padded.find(lines, first + 1) >= 0:
            how_often = "nowhere" if first < 0 else "more than once"
            raise Unusable(f"an edit of {path} matches {how_often}: {self.search.strip()[:60]!r}")
        return (padded[:first] + replacement + padded[first + len(lines) :])[1:-1]


def has_edits(lines: Collection[str]) -> bool:
    return any(_SEARCH.fullmatch(line) for line in lines)


def parse_edits(lines: Collection[str], given: Collection[str]) -> list[Edit]:
    """An edit's path is the nearest one above it; None if there is none."""
    edits: list[Edit] = []
    path: str | None = None
    parts: list[list[str]] = []
    for line in lines:
        if _SEARCH.fullmatch(line):
            if parts:
                break
            parts = [[]]
        elif not parts:
            if _REPLACE.fullmatch(line):
                raise Unusable("a search-and-replace edit has no beginning")
            path = in_heading((line,), given) or as_path(line.lstrip("/"), given) or path
        elif _DIVIDER.fullmatch(line):
            parts.append([])
        elif _REPLACE.fullmatch(line):
            if len(parts) != 2:
                break
            edits.append(Edit(path, "\n".join(parts[0]), "\n".join(parts[1])))
            parts = []
        else:
            parts[-1].append(line)
    if parts:
        raise Unusable("a search-and-replace edit is incomplete")
    return edits
