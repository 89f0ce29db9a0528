"""What a kind adds to serve a batch: a file's units, and the file that its good units make."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from local_coding_slm.calls.inputs import Source
from local_coding_slm.jobs.job import Candidate, Finding, Kind, U, Unit, Verdict
from local_coding_slm.languages.document import Document, document_of
from local_coding_slm.workspace.root import Workspace

if TYPE_CHECKING:
    import regex

NO_CHANGE = "If nothing here needs the change, reply with just NO CHANGE."
_SAYS_NO_CHANGE = re.compile(r"\bno[ _]changes?\b", re.IGNORECASE)
_LONGEST_NO_CHANGE = 200
_MATCH_SECONDS = 2


class SlowPattern(Exception):
    """It ends the whole job, where an SlmError would fail one file and go on to be as slow with the next."""


@dataclass(frozen=True)
class Terms:
    """What all of a job's requests have in common. A kind is made from it."""

    task: str
    workspace: Workspace | None = None
    context: tuple[Source, ...] = ()
    style: str = ""
    only: str | None = None
    matching: "regex.Pattern[str] | None" = None
    missing: bool = False
    is_implied: bool = False
    """Whether `only` comes from the task's words. A file for which it cannot be proved is then simply rewritten."""
    window: int = 16_384
    """Of the model that is asked first."""

    @property
    def narrows(self) -> bool:
        return self.missing or self.matching is not None

    def matches(self, text: str) -> bool:
        try:
            return self.matching is None or bool(self.matching.search(text, concurrent=True, timeout=_MATCH_SECONDS))
        except TimeoutError:
            raise SlowPattern from None


@dataclass(frozen=True, eq=False)
class JobFile:
    source: Source
    """With its selection, if it has one."""
    target: str
    """The file to write, which is the source's own path for an edit."""
    existing: Source | None
    """The target as it is now; None for a new file."""

    @property
    def sources(self) -> tuple[Source, ...]:
        return (self.source, self.existing) if self.existing and self.target != self.source.path else (self.source,)

    @cached_property
    def document(self) -> Document | None:
        return document_of(self.source.path, self.source.text)

    def set_aside(self) -> None:
        """Until its turn comes, or after it: a job holds thousands."""
        if document := vars(self).get("document"):
            document.forget_tokens()


@dataclass(frozen=True)
class Assembled:
    text: str
    """All of the target, with line feeds alone. The job gives it the line endings and encoding that it had."""
    refused: Mapping[Unit, Finding] = field(default_factory=dict)
    """The units that were left out after all, as they do not go with the others."""
    account: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    proofs: tuple[str, ...] = ()
    left_out: int = 0


class FileKind(Kind[U], Protocol[U]):
    def units(self, file: JobFile) -> Mapping[U, Verdict | None]:
        """In the file's order, each with None if it must be asked for. An SlmError fails the file."""

    def assemble(self, file: JobFile, good: Sequence[tuple[U, Candidate]]) -> Assembled:
        """Called once for a file that has any good unit. They come in the file's order."""


def says_no_change(answer: str) -> bool:
    """Whether it is the reply that NO_CHANGE offers, with a sentence around it at most."""
    text = answer.strip().strip("`").strip()
    return len(text) <= _LONGEST_NO_CHANGE and not set(text) & set("?\n") and bool(_SAYS_NO_CHANGE.search(text))
