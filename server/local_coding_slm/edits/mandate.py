"""What the caller has allowed. A task grants only by the names that it spells; its sentences are never read."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from local_coding_slm.languages.outline import Part


@dataclass(frozen=True)
class Mandate:
    task: str
    allow_removals: bool = False
    keeps_code: bool = False
    """Whether `only` will see to it that the code stays."""
    outright: frozenset[str] = frozenset()
    """The definitions, imports and files of which the answer says that they go."""
    settled: frozenset[str] = frozenset()
    """The definitions that the patch under revision removes already."""

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"[\w$]+", self.task))

    @cached_property
    def _names(self) -> frozenset[str]:
        """With their dots and slashes, so that `A.parse` and `src/a.py` are one name each."""
        return frozenset(re.findall(r"[\w$@][\w$./@-]*(?<![./-])", self.task.replace("::", ".")))

    def spells(self, words: Iterable[str]) -> bool:
        return any(word.strip("\"'`") in self.words for word in words)

    def names(self, part: Part) -> bool:
        short = part.short_name
        if " " in short:
            return short.partition(" ")[2] in self.task
        if short not in self.words:
            return False
        # `A.parse` does not name `B.parse`.
        dotted = [name for name in self._names if name.endswith(f".{short}") and name[0].isupper()]
        if dotted and short not in self._names and "." in part.name:
            return any(map(part.is_called, dotted))
        # A class is not named by its file's name, nor by the name of one of its members.
        return short in self._names or bool(dotted) or part.kind != "type"

    def names_file(self, path: str) -> bool:
        return any(f"/{path}".endswith(f"/{posixpath.normpath(name)}") for name in self._names) or (
            " " in path and path in self.task
        )

    def may_remove(self, part: Part) -> bool:
        return self.allow_removals or self.names(part)

    def removes(self, part: Part) -> bool:
        scopes = part.name.split(".")
        is_said = any(".".join(scopes[at:]) in self.outright for at in range(len(scopes)))
        is_said = is_said or (
            " " in part.short_name and self.outright.issuperset(re.findall(r"\w+", part.short_name)[1:])
        )
        return part.name in self.settled or (is_said and self.may_remove(part))
