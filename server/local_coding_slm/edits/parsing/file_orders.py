"""Deleting and renaming files. Only the task can ask for that; an answer can at most agree."""

import posixpath
from collections.abc import Mapping

from local_coding_slm.edits.intent import Intent
from local_coding_slm.edits.parsing import paths
from local_coding_slm.edits.parsing.unusable import Unusable


class FileOrders:
    def __init__(self, intent: Intent, texts: Mapping[str, str]) -> None:
        self._intent, self._texts = intent, texts
        self.renamed: dict[str, str] = {}
        """From the new path to the old."""
        self.confirmed = False
        """Whether the answer itself has deleted or renamed a file."""
        self._deleted = {path for path in texts if intent.deletes_file(*self._spellings(path), outright=True)}
        for path in texts:
            if (new := self._new_path(path)) and new not in texts:
                self.renamed[new] = path

    @property
    def are_all_there_is(self) -> bool:
        return bool(self._intent.orders) and len(self._deleted) + len(self.renamed) >= len(self._intent.orders)

    def confirm_deletion(self, path: str) -> bool:
        """False if the task does not ask for it."""
        if path in self.renamed.values():
            return True
        if path in self._texts and (self._intent.allow_removals or self._intent.deletes_file(*self._spellings(path))):
            self._deleted.add(path)
            self.confirmed = True
        return path in self._deleted

    def confirm_rename(self, old: str, new: str) -> None:
        if self.renamed.get(new) != old:
            raise Unusable(f"it renames {old} to {new}, which the task does not ask for")
        self.confirmed = True

    def carried_out(self, files: Mapping[str, str | None]) -> tuple[dict[str, str | None], dict[str, str]]:
        result = dict(files) | dict.fromkeys(self._deleted)
        for new, old in self.renamed.items():
            result |= {new: files.get(new) or files.get(old) or self._texts[old], old: None}
        return result, self.renamed

    def _spellings(self, path: str) -> tuple[str, ...]:
        name = posixpath.basename(path)
        is_unique = [posixpath.basename(other) for other in self._texts].count(name) == 1
        return path, f"./{path}", *[name] * is_unique

    def _new_path(self, path: str) -> str | None:
        said = self._intent.new_name_of_file(*self._spellings(path))
        if said is None or not paths.is_path(said.replace(" ", "-")) or said.startswith(("/", "../")):
            return None
        # A bare name stays in its folder.
        return paths.normal(said if "/" in said else posixpath.join(posixpath.dirname(path), said))
