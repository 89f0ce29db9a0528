"""The latest result of each check on each host, and the operator's records."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel

from local_coding_slm.storage import locked, read_versioned, write_atomically
from slm_console.acceptance.results import Record, Result

FORMAT = 1


class _Kept(BaseModel):
    format: int
    results: dict[str, dict[str, Result]] = {}
    """By host, then by check."""
    records: dict[str, dict[str, Record]] = {}
    """By what the record is about (a host or a repository), then by check."""


class Store:
    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / "checks.json"
        self._lock = state_dir / "checks.lock"

    def results(self, host: str) -> dict[str, Result]:
        with locked(self._lock):
            return self._read().results.get(host, {})

    def record(self, subject: str, check_id: str) -> Record | None:
        with locked(self._lock):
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
        with locked(self._lock):
            yield (kept := self._read())
            write_atomically(self._path, kept.model_dump_json(indent=1).encode())

    def _read(self) -> _Kept:
        try:
            return _Kept.model_validate(read_versioned(self._path, FORMAT))
        except (ValueError, RecursionError):
            # The operator's notes may still be readable in it.
            self._path.replace(self._path.with_suffix(".damaged"))
        except FileNotFoundError:
            pass
        return _Kept(format=FORMAT)
