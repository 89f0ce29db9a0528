"""The new text of each file that an answer changes, with line feeds alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Draft:
    files: Mapping[str, str | None] = field(default_factory=dict)
    """None deletes a file."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """From a file's new path to its old one."""
    partial: frozenset[str] = frozenset()
    """The files of which the answer held only a part."""
    edited: bool = False
    """Whether the answer held search-and-replace edits."""
    kept: tuple[str, ...] = ()
    """What the server kept though the answer lacks it, a sentence each."""
    left_out: int = 0
    """How many of the model's changes `only` or a selection did not allow."""
    outright: frozenset[str] = frozenset()
    """The names of what the answer says outright is to go."""
    doubts: tuple[str, ...] = ()
    """The definitions and files that are kept, though the caller would let them go and the answer may mean that."""

    def over(self, texts: Mapping[str, str]) -> dict[str, str]:
        return {path: text for path, text in {**texts, **self.files}.items() if text is not None}

    def then(self, later: "Draft") -> "Draft":
        renamed = {new: self.renamed.get(old, old) for new, old in later.renamed.items()}
        return Draft(
            {**self.files, **later.files},
            {**self.renamed, **renamed},
            self.partial | later.partial,
            self.edited or later.edited,
            (*self.kept, *later.kept),
            self.left_out + later.left_out,
            self.outright | later.outright,
            later.doubts,
        )
