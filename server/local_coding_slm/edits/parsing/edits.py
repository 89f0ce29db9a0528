"""Search-and-replace edits, for files too long to write out again."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from local_coding_slm.edits.parsing.look import indent_of, look_of
from local_coding_slm.edits.parsing.targets import Targets
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.workspace.selectors import Lines

_SEARCH = re.compile(r"\s*(<{4,9} ?(SEARCH|ORIGINAL)|-{5,9} SEARCH)\W*", re.IGNORECASE)
_DIVIDER = re.compile(r"\s*={5,9}\s*")
_REPLACE = re.compile(r"\s*(>{4,9} ?(REPLACE|UPDATED)|\+{5,9} REPLACE)\W*", re.IGNORECASE)
_MOST_DIVIDERS = 20


@dataclass(frozen=True)
class Edit:
    path: str | None
    lines: tuple[str, ...]
    """Between its first and last marker."""

    def applied_to(self, text: str, path: str, selection: Sequence[Lines]) -> str:
        """A file may have lines of equals signs too. The divider is the last one above which all is in the file."""
        have = {look_of(line) for line in text.split("\n")}
        dividers = [at for at, line in enumerate(self.lines) if _DIVIDER.fullmatch(line)]
        known = next(
            (at for at, line in enumerate(self.lines) if line.strip() and look_of(line) not in have), len(self.lines)
        )
        *others, first = [at for at in reversed(dividers) if at <= known][:_MOST_DIVIDERS] or dividers[:1]
        for at in others:
            with suppress(Unusable):
                return self._split_at(at).applied_to(text, path, selection)
        return self._split_at(first).applied_to(text, path, selection)

    def _split_at(self, divider: int) -> "_Replacement":
        return _Replacement("\n".join(self.lines[:divider]), "\n".join(self.lines[divider + 1 :]))


@dataclass(frozen=True)
class _Replacement:
    search: str
    replace: str

    def applied_to(self, text: str, path: str, selection: Sequence[Lines]) -> str:
        if not self.search.strip():
            if text.strip():
                raise Unusable(f"an edit of {path} has nothing to search for")
            return self.replace + "\n"
        lines, wanted = text.split("\n"), self.search.strip("\n").split("\n")
        # Exactly; else with another indentation or look, which models often get wrong.
        for form in (str, look_of):
            have, want = list(map(form, lines)), list(map(form, wanted))
            places = [at for at in range(len(have)) if have[at] == want[0] and have[at : at + len(want)] == want]
            if places:
                selected = [at for at in places if any(first <= at + 1 <= last for first, last in selection)]
                at = self._only(selected or places, path)
                new = self._indented_as(lines[at : at + len(want)], wanted, path)
                return "\n".join([*lines[:at], *new, *lines[at + len(want) :]])
        # Part of one line, but never part of a word.
        one_line = "\n" not in self.search + self.replace
        parts = re.finditer(rf"(?<!\w){re.escape(self.search)}(?!\w)", text) if one_line else ()
        at = self._only([part.start() for part in parts], path)
        return text[:at] + self.replace + text[at + len(self.search) :]

    def _only(self, places: list[int], path: str) -> int:
        if len(places) != 1:
            how_often = "more than once" if places else "nowhere"
            raise Unusable(f"an edit of {path} matches {how_often}: {self.search.strip()[:60]!r}")
        return places[0]

    def _indented_as(self, found: list[str], wanted: list[str], path: str) -> list[str]:
        pairs = [(indent_of(real), indent_of(line)) for real, line in zip(found, wanted, strict=True) if line.strip()]
        # A model that writes spaces for the file's tabs does so on every line.
        spaces = next((len(line) // len(real) for real, line in pairs if real[:1] == "\t" and line[:1] == " "), 0)
        pairs = [(real, _with_tabs(line, spaces)) for real, line in pairs]
        missing = pairs[0][0].removesuffix(pairs[0][1])
        if any(real != missing + line for real, line in pairs):
            raise Unusable(f"an edit of {path} is indented otherwise than the file: {self.search.strip()[:60]!r}")
        replace = self.replace
        # Blank lines around the search text were not matched, so they are not written twice either.
        replace = replace.lstrip("\n") if self.search.startswith("\n") else replace
        replace = replace.rstrip("\n") if self.search.endswith("\n") else replace
        return [missing + _with_tabs(line, spaces) if line else line for line in replace.split("\n")] if replace else []


def _with_tabs(line: str, spaces: int) -> str:
    return re.sub(rf"^(?: {{{spaces}}})+", lambda lead: "\t" * (len(lead[0]) // spaces), line) if spaces else line


def has_edits(lines: Collection[str]) -> bool:
    return any(_SEARCH.fullmatch(line) for line in lines)


def parse_edits(lines: Collection[str], targets: Targets) -> list[Edit]:
    """An edit's path is the nearest one above it; None if there is none."""
    edits: list[Edit] = []
    path: str | None = None
    inside: list[str] | None = None
    for line in lines:
        if _SEARCH.fullmatch(line):
            if inside is not None:
                break
            inside = []
        elif inside is None:
            if _REPLACE.fullmatch(line):
                raise Unusable("a search-and-replace edit has no beginning")
            path = targets.in_lead([line]) or targets.named_by(line) or path
        elif not _REPLACE.fullmatch(line):
            inside.append(line)
        elif any(map(_DIVIDER.fullmatch, inside)):
            edits.append(Edit(path, tuple(inside)))
            inside = None
        else:
            break
    if inside is not None:
        raise Unusable("a search-and-replace edit is incomplete")
    return edits
