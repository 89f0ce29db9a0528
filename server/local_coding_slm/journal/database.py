"""Opening the journal file: created, migrated, or set aside when it is damaged."""

import sqlite3
import time
from pathlib import Path

from filelock import FileLock

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.journal.migrations import VERSION, format_of, migrate
from local_coding_slm.storage import private_dir

BUSY_SECONDS = 1.0
BRIEF_SECONDS = 0.05
"""The patience of whatever an agent waits for."""
NEXT_REV = "(SELECT coalesce(max(rev), 0) + 1 FROM calls)"
IS_OPEN = "status IN ('queued', 'running')"
_FILE_NAME = "journal.sqlite3"


class Database:
    """A connection that follows the journal's path, should another process replace the file."""

    def __init__(self, state_dir: Path, patience: float = BUSY_SECONDS) -> None:
        """`patience` is how many seconds a statement waits for another writer."""
        self._patience = patience
        self.path = state_dir / _FILE_NAME
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None
        self.opened = 0
        """How often a file was opened; when it changes, the rows may be other ones."""

    def connection(self) -> sqlite3.Connection:
        if self._connection is None or self._inode != self._inode_now():
            self.close()
            with self._setup_lock():
                try:
                    self._connection = self._open()
                except sqlite3.DatabaseError as error:
                    if not is_damage(error):
                        raise
                    self._move_aside()
                    self._connection = self._open()
            self.opened += 1
        return self._connection

    def set_aside(self) -> None:
        """Keep the damaged file under another name; the next use starts a new journal."""
        self.close()
        with self._setup_lock():
            if self._inode == self._inode_now():
                self._move_aside()

    def damaged_files(self) -> list[Path]:
        return sorted(self.path.parent.glob("journal.damaged-*.sqlite3"))

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _setup_lock(self) -> FileLock:
        return FileLock(private_dir(self.path.parent) / "journal.lock", timeout=5 * self._patience)

    def _inode_now(self) -> int | None:
        try:
            return self.path.stat().st_ino
        except OSError:
            return None

    def _open(self) -> sqlite3.Connection:
        if not self.path.exists():
            self.path.touch(mode=0o600)
        self._inode = self._inode_now()
        connection = sqlite3.connect(self.path, timeout=self._patience, isolation_level=None, check_same_thread=False)
        try:
            self._prepare(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        version = format_of(connection)
        if version > VERSION:
            raise SlmError(
                Code.INVALID_SETTINGS,
                f"The journal {self.path} has format {version}, newer than this release's {VERSION}. "
                "It is left untouched, and calls are not recorded.",
                "Upgrade local-coding-slm, or set SLM_HOME to another folder.",
            )
        for pragma in (
            "journal_mode = WAL",
            "synchronous = NORMAL",
            "foreign_keys = ON",
            "secure_delete = ON",
        ):
            connection.execute(f"PRAGMA {pragma}")
        if version < VERSION:
            migrate(connection)
        connection.row_factory = sqlite3.Row

    def _move_aside(self) -> None:
        name = f"journal.damaged-{time.time_ns()}.sqlite3"
        for suffix in ("-wal", "-shm", ""):
            part = self.path.with_name(_FILE_NAME + suffix)
            if part.exists():
                part.rename(self.path.with_name(name + suffix))


def is_damage(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
