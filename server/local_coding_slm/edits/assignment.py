"""A piece of writing for the model: the task, the files, and the limits on what may change."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from local_coding_slm.calls.inputs import Source
from local_coding_slm.edits.draft import Draft
from local_coding_slm.edits.mandate import Mandate
from local_coding_slm.edits.prompts import BRIEFS, Brief
from local_coding_slm.languages.table import is_test_file, language_of
from local_coding_slm.workspace.root import Workspace

Only = Literal["comments", "annotations", "additions"]


@dataclass(frozen=True)
class Earlier:
    """The patch that a revision continues from."""

    task: str
    draft: Draft
    removed: frozenset[str]
    """The names of the definitions that it removes."""


@dataclass(frozen=True)
class Assignment:
    task: str
    sources: tuple[Source, ...]
    """With a `target`, they are only read; but the target is among them if it exists."""
    tool: str = "local_code"
    """Chooses the model's brief."""
    context: tuple[Source, ...] = ()
    """Shown first and never changed, so that a host's prefix cache serves them."""
    target: str | None = None
    """The one file to write or extend."""
    only: Only | None = None
    style: str = ""
    language: str = ""
    allow_removals: bool = False
    max_tokens: int | None = None
    workspace: Workspace | None = None
    """Where the changes are to be applied. Without it, they are not checked against the disk."""
    earlier: Earlier | None = None

    @property
    def brief(self) -> Brief:
        return BRIEFS[self.tool]

    @cached_property
    def texts(self) -> Mapping[str, str]:
        """Of the sources, by their paths."""
        return {source.path: source.text for source in self.sources}

    @property
    def context_texts(self) -> dict[str, str]:
        return {source.path: source.text for source in self.context}

    @property
    def first_draft(self) -> Draft:
        return self.earlier.draft if self.earlier else Draft()

    @cached_property
    def wording(self) -> str:
        """The task as the model gets it."""
        if not self.earlier:
            return self.task
        return f"The files are a draft, made for: {self.earlier.task}\nRevise them: {self.task}"

    @cached_property
    def mandate(self) -> Mandate:
        return Mandate(self.task, self.allow_removals, keeps_code=self.only is not None)

    @cached_property
    def whole_mandate(self) -> Mandate:
        """What the patch as a whole may do, which for a revision takes in the earlier task."""
        if not self.earlier:
            return self.mandate
        return Mandate(f"{self.earlier.task}\n{self.task}", self.allow_removals, settled=self.earlier.removed)

    def may_change(self, path: str) -> bool:
        if self.target:
            return path == self.target
        language = language_of(path)
        return not self.brief.writes_tests or is_test_file(path) or bool(language and language.holds_its_tests)
