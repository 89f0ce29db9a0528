"""A saved proposal: what it does to each file, and the evidence that came with it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from local_coding_slm.patches.diffs import file_diff
from local_coding_slm.patches.problems import Problem

State = Literal["saved", "held", "applied", "undone"]


@dataclass(frozen=True)
class Change:
    path: str
    before: str | None
    """The SHA-256 of the bytes that the model saw; None for a new file."""
    after: str | None
    """The exact new text, with its byte order mark and line endings; None deletes the file."""
    named: bool
    """Whether the caller named this path, in `files` or in the task."""
    base: str | None = None
    """The exact text that the model saw. None for a new file, and in patches of format 1."""
    encoding: str = "utf-8"
    """Of `base` and `after`."""
    renamed_from: str | None = None
    """A file that the same patch deletes, whose mode this one takes."""
    sources: tuple[str, ...] = ()
    """The other files that the model read to write this one: for tests, the code under test."""
    selection: tuple[tuple[int, int], ...] = ()
    """The first and last lines of `base` to which the change was limited, and so is a revision of it."""

    @property
    def data(self) -> bytes | None:
        """What the file is to hold."""
        return None if self.after is None else self.after.encode(self.encoding)

    @cached_property
    def diff(self) -> list[str]:
        """Against its own base. A patch and its reply both need it."""
        return file_diff(self.path, self.base, self.after)


@dataclass(frozen=True)
class Patch:
    id: str
    """That of the call that made it."""
    workspace: Path
    changes: tuple[Change, ...]
    diff: str
    state: State = "saved"
    parent: str | None = None
    """The patch that this one revises."""
    other_roots: tuple[Path, ...] = ()
    task: str = ""
    only: str | None = None
    removed: tuple[str, ...] = ()
    """Every definition that goes, as `path::name`."""
    problems: tuple[Problem, ...] = ()
    proofs: tuple[str, ...] = ()
    """What the server has shown to hold, a sentence each."""
    account: tuple[str, ...] = ()
    """What it does by definition, a line each."""
    style: str = ""
    unchanged: tuple[str, ...] = ()
    """The files of a batch that needed no change."""
    failed: tuple[tuple[str, str], ...] = ()
    """The files of a batch that have no change in it, each with its error."""
    held: bool = False
    """Whether `apply` needs `--force`. Unlike the state, this outlasts an apply and an undo."""
    rejected: bool = False
    """Whether someone has turned it down since it was last applied."""
    created: float = 0
    """When it was saved, in seconds since the epoch."""

    @property
    def characters_added(self) -> int:
        return sum(len(line) for line in self.diff.split("\n") if line.startswith("+") and not line.startswith("+++ "))


def fingerprint(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
