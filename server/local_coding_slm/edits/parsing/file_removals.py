"""Deleting and renaming files. That takes both the caller's leave and the answer's own word."""

from collections.abc import Mapping

from local_coding_slm.edits.mandate import Mandate
from local_coding_slm.edits.parsing.unusable import Unusable


class FileRemovals:
    def __init__(self, mandate: Mandate, texts: Mapping[str, str]) -> None:
        self._mandate, self._texts = mandate, texts
        self.deleted: set[str] = set()
        self.renamed: dict[str, str] = {}
        """From the new path to the old."""

    def __bool__(self) -> bool:
        return bool(self.deleted or self.renamed)

    def may_go(self, path: str) -> bool:
        return path in self._texts and (self._mandate.allow_removals or self._mandate.names_file(path))

    def delete(self, path: str) -> None:
        if not self.may_go(path):
            raise Unusable(f"it deletes {path}, which the task does not name")
        self.deleted.add(path)

    def rename(self, old: str, new: str) -> None:
        if not self.may_go(old) or new in self._texts:
            raise Unusable(f"it renames {old} to {new}, which the task does not allow")
        self.renamed[new] = old

    def carried_out(self, files: Mapping[str, str | None]) -> dict[str, str | None]:
        """A file that the answer also writes is replaced, not deleted."""
        result = dict.fromkeys(self.deleted) | dict(files)
        for new, old in self.renamed.items():
            result |= {new: files.get(new) or files.get(old) or self._texts[old], old: None}
        return result
