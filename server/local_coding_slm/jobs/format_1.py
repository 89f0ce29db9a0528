"""The finished files of a batch that was stored a file at a time, in format 1."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from local_coding_slm.calls.inputs import plain
from local_coding_slm.errors import SlmError
from local_coding_slm.jobs.files import Assembled, JobFile
from local_coding_slm.jobs.job import NotNeeded
from local_coding_slm.jobs.store import digest, was_tried
from local_coding_slm.patches.sealing import unsealed
from local_coding_slm.patches.store import PatchStore
from local_coding_slm.storage import read_versioned


class FinishedFiles:
    def __init__(self, state_dir: Path, spellings: Sequence[object]) -> None:
        """`spellings` are the batch's terms as that format wrote them, with each model."""
        self._folders = [folder for terms in spellings if (folder := state_dir / "batches" / digest(terms)).is_dir()]
        store, marks = PatchStore(state_dir), [mark for each in self._folders for mark in each.glob("*.offered")]
        tried = [store.load(mark.stem) for mark in marks if was_tried(store, mark.stem)]
        self._turned_down = {(change.path, change.after) for patch in tried for change in patch.changes}

    def recall(self, selections: Sequence[str], file: JobFile) -> Assembled | NotNeeded | None:
        present = {each.path: digest(each.exact) for each in file.sources}
        for path in self._files(selections):
            with suppress(OSError, ValueError, LookupError, TypeError, SlmError):
                kept = unsealed(read_versioned(path, 1))
                result, seen = kept["result"], kept["seen"]
                after = result["change"] and result["change"]["after"]
                if present == seen | ({file.target: digest(after)} if after else {}):
                    return NotNeeded()
                if present == seen and (file.target, after) not in self._turned_down:
                    account, removed, proofs = (tuple(result[name]) for name in ("account", "removed", "proofs"))
                    return Assembled(plain(after), {}, account, removed, proofs, result["left_out"])
        return None

    def drop(self, selections: Sequence[str]) -> None:
        for path in self._files(selections):
            with suppress(OSError):
                path.unlink()

    def _files(self, selections: Sequence[str]) -> Iterator[Path]:
        return (folder / f"{digest(selections)}.json" for folder in self._folders)
