"""An unfinished batch's units, a line each in the state folder, so that any process can go on with any model."""

import json
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from local_coding_slm.errors import SlmError
from local_coding_slm.jobs.job import Candidate, NotNeeded, Outcome, Verdict
from local_coding_slm.patches.patch import fingerprint
from local_coding_slm.patches.sealing import sealed, unsealed
from local_coding_slm.patches.store import PatchStore
from local_coding_slm.storage import private_dir

KEEP_SECONDS = 7 * 24 * 3600
_FORMAT = 2


class UnitStore:
    """It only saves time, so what cannot be written or read is passed over.

    A `key` stands for a file as the model saw it. Lines are only added, so a kill can spoil the last one at most.
    """

    def __init__(self, state_dir: Path, terms: object) -> None:
        """`terms` is all that the batch's requests have in common."""
        self._folder = state_dir / "batches" / digest(terms)
        self._was_tried = cache(lambda patch_id: was_tried(PatchStore(state_dir), patch_id))
        with suppress(OSError):
            for folder in list(self._folder.parent.iterdir()):
                if time.time() - folder.stat().st_mtime > KEEP_SECONDS:
                    shutil.rmtree(folder, ignore_errors=True)

    def recall(self, key: str) -> dict[str, Verdict | None]:
        """By the units' names; None for one that failed."""
        known: dict[str, Verdict | None] = {}
        for line in self._lines(key):
            match line:
                case {"unit": str(name), "state": "done", "text": str(text), "imports": list(imports)}:
                    known[name] = Candidate(text, tuple(imports))
                case {"unit": str(name), "state": state}:
                    known[name] = NotNeeded() if state == "not_needed" else None
                # The file is as before a patch that was tried, so that was taken back, and is not offered twice.
                case {"offered": str(patch_id)} if self._was_tried(patch_id):
                    known = {name: None if isinstance(each, Candidate) else each for name, each in known.items()}
        return known

    def keep(self, key: str, name: str, outcome: Outcome) -> None:
        candidate = vars(outcome.verdict) if isinstance(outcome.verdict, Candidate) else {}
        self._add(key, {"unit": name, "state": outcome.state, **candidate})

    def offered(self, key: str, patch_id: str, key_after: str, settled: Iterable[str]) -> None:
        """Once the patch is applied, the units that were settled need nothing more."""
        self._add(key, {"offered": patch_id})
        self._add(key_after, *({"unit": name, "state": "not_needed"} for name in settled))

    def drop(self, keys: Iterable[str]) -> None:
        for key in keys if self._folder.exists() else ():
            with suppress(OSError):
                self._file(key).unlink()
        with suppress(OSError):
            self._folder.rmdir()

    def _add(self, key: str, *lines: dict[str, Any]) -> None:
        with suppress(OSError):
            private_dir(self._folder.parent)
            os.utime(private_dir(self._folder))
            with open(self._file(key), "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
                stream.write(b"".join(b"\n" + sealed({"format": _FORMAT, **line}) for line in lines))

    def _lines(self, key: str) -> Iterator[dict[str, Any]]:
        with suppress(OSError):
            for line in self._file(key).read_bytes().split(b"\n"):
                with suppress(ValueError, LookupError, TypeError):
                    if (record := json.loads(line))["format"] == _FORMAT:
                        yield unsealed(record)

    def _file(self, key: str) -> Path:
        return self._folder / f"{key}.jsonl"


def was_tried(store: PatchStore, patch_id: str) -> bool:
    with suppress(SlmError):
        return (patch := store.load(patch_id)).rejected or patch.state in ("applied", "undone")
    return False


def digest(value: object) -> str:
    return fingerprint(json.dumps(value).encode())[:32]
