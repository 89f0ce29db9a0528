"""What git ignores, from its files as dulwich reads them, since the server starts no process.

dulwich's IgnoreFilterManager is not used: it holds a folder's own `.gitignore` against that folder, so `*` and `!keep`
hide `keep`, and it judges every parent again for each file.
"""

import io
import os
from codecs import BOM_UTF8
from contextlib import suppress
from functools import cache
from pathlib import Path

from dulwich.ignore import IgnoreFilter, Pattern, default_user_ignore_filter_path, read_ignore_patterns
from dulwich.index import read_index
from dulwich.repo import Repo

_LARGEST_RULE_FILE = 1 << 20


class IgnoreRules:
    """Those of one checkout, or of a folder that is in none."""

    def __init__(self, top: Path) -> None:
        self._top, self._start = top, len(top.as_posix().rstrip("/")) + 1
        self._everywhere: list[Pattern] = []
        self._tracked: set[str] = set()
        self._rules_in = cache(self._read_rules)
        # Git writes kinds of repository and index that dulwich cannot read, and dulwich has no one error for that.
        with suppress(Exception), Repo(top) as repository:
            personal = top / Path(default_user_ignore_filter_path(repository.get_config_stack())).expanduser()
            self._everywhere = _patterns(Path(repository.commondir(), "info", "exclude")) + _patterns(personal)
            with Path(repository.index_path()).open("rb") as index:
                for name in (os.fsdecode(entry.name) for entry in read_index(index)):
                    while name and name not in self._tracked:
                        self._tracked.add(name)
                        name = name.rpartition("/")[0]

    def ignore(self, path: str, *, is_folder: bool) -> bool:
        """`path` is absolute, with forward slashes. No rule holds for what git tracks."""
        return (name := path[self._start :]) not in self._tracked and self._excludes(name, is_folder)

    def inside(self, folder: Path) -> "IgnoreRules":
        """A repository of its own starts afresh."""
        return IgnoreRules(folder) if os.path.lexists(folder / ".git") else self

    def _excludes(self, name: str, is_folder: bool) -> bool:
        if (rules := self._rules_in(name.rpartition("/")[0])) is None:
            return True
        path = os.fsencode(name)
        return next((rule.is_exclude for start, rule in rules if rule.matches(path[start:], is_folder)), False)

    def _read_rules(self, folder: str) -> list[tuple[int, Pattern]] | None:
        """The strongest first, each with the length of its folder's name. None if the folder itself is excluded."""
        own = self._top / folder / ".gitignore"
        if not folder:
            return [(0, rule) for rule in _patterns(own) + self._everywhere]
        if self._excludes(folder, is_folder=True):
            return None
        outer = self._rules_in(folder.rpartition("/")[0]) or []
        return [(len(os.fsencode(folder)) + 1, rule) for rule in _patterns(own)] + outer


def rules_at(root: Path) -> IgnoreRules:
    """Those for a workspace's root, which may lie deep in a repository."""
    top = next((folder for folder in (root, *root.parents) if os.path.lexists(folder / ".git")), root)
    rules = IgnoreRules(top)
    # A project inside an ignored folder, as under a home folder kept in git, is no part of that repository.
    return IgnoreRules(root) if top != root and rules.ignore(root.as_posix(), is_folder=True) else rules


def _patterns(file: Path) -> list[Pattern]:
    with suppress(OSError, ValueError):
        if file.is_file() and file.stat().st_size <= _LARGEST_RULE_FILE:
            lines = read_ignore_patterns(io.BytesIO(file.read_bytes().removeprefix(BOM_UTF8)))
            return IgnoreFilter(lines).patterns[::-1]
    return []
