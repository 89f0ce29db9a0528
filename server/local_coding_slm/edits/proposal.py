"""What an answer would do to the files, what is wrong with that, and what is proved of it."""

from dataclasses import dataclass, field

from local_coding_slm.edits.draft import Draft
from local_coding_slm.patches.patch import Change
from local_coding_slm.patches.problems import Problem


@dataclass(frozen=True)
class Proposal:
    answer: str
    """The model's text."""
    changes: tuple[Change, ...] = ()
    """None, if a problem rules a patch out."""
    problems: tuple[Problem, ...] = ()
    account: tuple[str, ...] = ()
    """By definition, a line for each file."""
    removed: tuple[str, ...] = ()
    """As `path::name`."""
    proofs: tuple[str, ...] = ()
    draft: Draft = field(default_factory=Draft)

    @property
    def left_out(self) -> int:
        return self.draft.left_out

    @property
    def is_held(self) -> bool:
        return any(problem.kind == "syntax" for problem in self.problems)

    @property
    def badness(self) -> tuple[bool, bool, int]:
        return not self.changes, self.is_held, len(self.problems)
