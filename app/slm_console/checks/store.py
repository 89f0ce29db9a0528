"""The latest result of each check on each host, and the operator's records."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from local_coding_slm import PRODUCT
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.storage import private_dir, write_atomically
from slm_console.checks.results import Record, Result

FORMAT = 1


class _Header(BaseModel):
    format: int


class _Kept(_Header):
    results: dict[str, dict[str, Result]] = {}
    """By host, then by check."""
    records: dict[str, dict[str, Record]] = {}
    """By what the record is about (a host or a repository), then by check."""


class Store:
    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / "checks.json"

    def results(self, host: str) -> dict[str, Result]:
        with self._locked():
            return self._read().results.get(host, {})

    def record(self, subject: str, check_id: str) -> Record | None:
        with self._locked():
            return self._read().records.get(subject, {}).get(check_id)

    def keep_result(self, result: Result) -> None:
        with self._changing() as kept:
            kept.results.setdefault(result.host, {})[result.id] = result

    def keep_record(self, subject: str, check_id: str, record: Record | None) -> None:
        with self._changing() as kept:
            records = kept.records.setdefault(subject, {})
            records.pop(check_id, None)
            records |= {check_id: record} if record else {}

    @contextmanager
    def _changing(self) -> Iterator[_Kept]:
        with self._locked():
            yield (kept := self._read())
            write_atomically(self._path, kept.model_dump_json(indent=1).encode())

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            with FileLock(private_dir(self._path.parent) / "checks.lock", timeout=10):
                yield
        except OSError as error:
            message = f"{self._path} cannot be used: {error.strerror or error}."
            raise SlmError(Code.INVALID_SETTINGS, message, "Make its folder writable.") from error

    def _read(self) -> _Kept:
        try:
            data = self._path.read_bytes()
            if (found := _Header.model_validate_json(data).format) > FORMAT:
                message = f"{self._path} has format {found}, from a newer version."
                raise SlmError(Code.INVALID_SETTINGS, message, f"Upgrade {PRODUCT}, or move the file away.")
            return _Kept.model_validate_json(data)
        except ValidationError:
            # The operator's notes may still be readable in it.
            self._path.replace(self._path.with_suffix(".damaged"))
        except FileNotFoundError:
            pass
        return _Kept(format=FORMAT)
