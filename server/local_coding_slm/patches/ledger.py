"""What a patch has done to a folder. It is noted before the files are touched, so that a kill can be mended."""

import getpass
import json
import os
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from local_coding_slm import PRODUCT
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.patches.patch import fingerprint
from local_coding_slm.patches.sealing import sealed, unsealed
from local_coding_slm.storage import read_versioned, write_atomically
from local_coding_slm.workspace.records import make_records_folder, records_folder

_FORMAT = 1
_SUFFIX = ".applied"


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")


class Written(_Stored):
    """One file. None is no file."""

    original: bytes | None
    mode: int | None
    versions: tuple[bytes | None, ...]
    """What the patch may have left there: one content, or several while the work is unfinished."""


class Application(_Stored):
    folder: Path
    files: dict[str, Written] = {}
    """Empty once the patch is undone."""
    made_folders: tuple[str, ...] = ()
    finished: bool = True
    at: float = 0
    """When it last changed, in seconds since the epoch."""


class Ledger:
    """In the state folder or, where an agent's sandbox forbids writing there, in the workspace's `.slm/`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def places(self, roots: Iterable[Path] = ()) -> list[Path]:
        user = os.getuid() if hasattr(os, "getuid") else getpass.getuser()
        # Records that an earlier release could not put in the state folder are here.
        spare = Path(tempfile.gettempdir(), f"{PRODUCT}-{user}-{_short(self._folder)}")
        return [self._folder, *[spare] * _is_private(spare), *filter(None, map(records_folder, roots))]

    def applications(self, patch_id: str, roots: Iterable[Path]) -> list[Application]:
        """One for each folder that the patch has been in."""
        found = [_read(path) for place in self.places() for path in place.glob(f"{patch_id}.*{_SUFFIX}")]
        for root in roots:
            if (place := records_folder(root)) and (path := place / _name(patch_id, root)).is_file():
                found += [] if path.is_symlink() else [_confined(_read(path), root)]
        return list({record.folder: record for record in sorted(found, key=lambda record: record.at)}.values())

    def note(self, patch_id: str, application: Application) -> None:
        name = _name(patch_id, application.folder)
        data = sealed({"format": _FORMAT, **application.model_dump(mode="json"), "at": time.time()})
        try:
            write_atomically(self._folder / name, data, durable=True)
        except OSError:
            if (path := make_records_folder(application.folder) / name).is_symlink():
                path.unlink()
            write_atomically(path, data, durable=True)
        else:
            _remove(name, filter(None, [records_folder(application.folder)]))
        # The week starts again.
        for suffix in (".json", ".diff"):
            with suppress(OSError):
                os.utime(self._folder / f"{patch_id}{suffix}")

    def forget(self, patch_id: str, folder: Path) -> None:
        _remove(_name(patch_id, folder), self.places([folder]))


def _confined(record: Application, root: Path) -> Application:
    """A record from the workspace may speak of that workspace alone."""
    folders = tuple(each for each in record.made_folders if root in Path(os.path.realpath(each)).parents)
    files = {
        path: each.model_copy(update={"mode": each.mode and each.mode & 0o777}) for path, each in record.files.items()
    }
    return record.model_copy(update={"folder": root, "made_folders": folders, "files": files})


def _remove(name: str, places: Iterable[Path]) -> None:
    for place in places:
        with suppress(OSError):
            (place / name).unlink()


def _read(path: Path) -> Application:
    try:
        fields = unsealed(read_versioned(path, _FORMAT, Code.INVALID_INPUT))
        return Application.model_validate_json(json.dumps(fields))
    except (OSError, ValueError, LookupError, TypeError) as error:
        message = f"{path}, the record of what a patch wrote, is damaged."
        raise SlmError(Code.INVALID_INPUT, message, "Delete that file, and run the command again.") from error


def _is_private(folder: Path) -> bool:
    try:
        status = folder.lstat()
    except OSError:
        return False
    return not hasattr(os, "getuid") or (status.st_uid == os.getuid() and not status.st_mode & 0o077)


def _name(patch_id: str, folder: Path) -> str:
    return f"{patch_id}.{_short(folder)}{_SUFFIX}"


def _short(folder: Path) -> str:
    return fingerprint(os.fsencode(os.path.normcase(folder)))[:12]
