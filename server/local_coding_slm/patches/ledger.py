"""What a patch has done to a folder. It is noted before the files are touched, so that a kill can be mended."""

import getpass
import json
import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from local_coding_slm import PRODUCT
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.patches.patch import fingerprint
from local_coding_slm.patches.sealing import sealed, unsealed
from local_coding_slm.storage import private_dir, read_versioned, write_atomically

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
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def places(self) -> list[Path]:
        """An agent's sandbox may forbid writing in the state folder. The temporary folder then takes its place."""
        spare = self._spare()
        return [self._folder, spare] if _is_private(spare) else [self._folder]

    def applications(self, patch_id: str) -> list[Application]:
        """One for each folder that the patch has been in."""
        found = [_read(path) for place in self.places() for path in place.glob(f"{patch_id}.*{_SUFFIX}")]
        return list({record.folder: record for record in sorted(found, key=lambda record: record.at)}.values())

    def note(self, patch_id: str, application: Application) -> None:
        name = _name(patch_id, application.folder)
        data = sealed({"format": _FORMAT, **application.model_dump(mode="json"), "at": time.time()})
        self._write(name, data)
        # The week starts again.
        for suffix in (".json", ".diff"):
            with suppress(OSError):
                os.utime(self._folder / f"{patch_id}{suffix}")

    def forget(self, patch_id: str, folder: Path) -> None:
        for place in self.places():
            with suppress(OSError):
                (place / _name(patch_id, folder)).unlink()

    def keep_copy(self, patch_id: str, data: bytes) -> Path:
        """Of someone else's text that is about to be overwritten."""
        return self._write(f"{patch_id}.{fingerprint(data)[:12]}.saved", data)

    def _write(self, name: str, data: bytes) -> Path:
        try:
            write_atomically(path := self._folder / name, data, durable=True)
        except OSError:
            if not _is_private(private_dir(self._spare())):
                raise
            write_atomically(path := self._spare() / name, data, durable=True)
        return path

    def _spare(self) -> Path:
        user = os.getuid() if hasattr(os, "getuid") else getpass.getuser()
        return Path(tempfile.gettempdir(), f"{PRODUCT}-{user}-{_short(self._folder)}")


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
