"""A server's side of the journal. Nothing here raises: a journal that cannot be written never fails a call."""

import logging
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from local_coding_slm.errors import SlmError
from local_coding_slm.journal.database import NEXT_REV, Database, is_damage
from local_coding_slm.journal.presence import close_dead_servers, life_lock
from local_coding_slm.journal.records import CALL_COLUMNS, SERVER_COLUMNS, Call, Exchange, ServerRun

KEEP_CALLS = 200_000
_KEEP_SERVERS = 2_000
_MAX_UNSAVED = 1_000
_PAUSE_WHEN_LOCKED_SECONDS = 5.0

# The verdict belongs to the operator, and may be set while the server still updates the row.
_OWN = [name for name in CALL_COLUMNS if name not in ("seq", "rev", "verdict")]
_SAVE_CALL = (
    f"INSERT INTO calls (rev, {', '.join(_OWN)}) VALUES ({NEXT_REV}, {', '.join(f':{name}' for name in _OWN)}) "
    "ON CONFLICT (id) DO UPDATE SET "
    + ", ".join(f"{name} = excluded.{name}" for name in ["rev", *_OWN] if name != "id")
)
_SAVE_SERVER = (
    f"REPLACE INTO servers ({', '.join(SERVER_COLUMNS)}) VALUES ({', '.join(f':{name}' for name in SERVER_COLUMNS)})"
)
_FAULTS = (sqlite3.Error, OSError, SlmError, ValueError, OverflowError)

log = logging.getLogger(__name__)


class JournalWriter:
    def __init__(self, state_dir: Path, server: ServerRun) -> None:
        self.server = server
        self._state_dir = state_dir
        self._database = Database(state_dir)
        self._life: object = None
        self._introduced_to = 0
        self._unsaved: dict[str, Call] = {}
        self._paused_until = 0.0
        self._last_fault = ""

    def save_server(self) -> None:
        self._write(lambda connection: connection.execute(_SAVE_SERVER, vars(self.server)))

    def save(self, call: Call) -> None:
        """Write the call as it stands, and any that could not be written before."""
        self._unsaved[call.id] = call
        if len(self._unsaved) > _MAX_UNSAVED:
            del self._unsaved[next(iter(self._unsaved))]
        self.flush()

    def flush(self) -> None:
        if self._unsaved:
            self._write(self._save_unsaved)

    @property
    def behind(self) -> bool:
        return bool(self._unsaved)

    def save_exchange(self, call_id: str, exchange: Exchange) -> None:
        row = [call_id, exchange.prompt, exchange.answer]
        self._write(lambda connection: connection.execute("INSERT INTO exchanges VALUES (?, ?, ?)", row))

    def cancel_requested(self, call_id: str) -> bool:
        with suppress(*_FAULTS):
            query = "SELECT 1 FROM calls WHERE id = ? AND cancel_requested"
            return bool(self._database.connection().execute(query, [call_id]).fetchall())
        return False

    def _save_unsaved(self, connection: sqlite3.Connection) -> None:
        for call in list(self._unsaved.values()):
            # A value that SQLite cannot hold must not keep every later call out.
            with suppress(ValueError, OverflowError):
                connection.execute(_SAVE_CALL, call.as_row())
            del self._unsaved[call.id]
        connection.execute("DELETE FROM calls WHERE seq <= (SELECT max(seq) FROM calls) - ?", [KEEP_CALLS])

    def _write(self, change: Callable[[sqlite3.Connection], object]) -> None:
        if time.monotonic() < self._paused_until:
            return
        try:
            try:
                change(self._connection())
            except sqlite3.DatabaseError as error:
                if not is_damage(error):
                    raise
                self._database.set_aside()
                change(self._connection())
        except _FAULTS as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY or isinstance(error, TimeoutError):
                # Waiting out another program's lock at every write would slow every call.
                self._paused_until = time.monotonic() + _PAUSE_WHEN_LOCKED_SECONDS
            if str(error) != self._last_fault:
                self._last_fault = str(error)
                log.warning("The journal cannot be written; calls go on without it. %s", error)

    def _connection(self) -> sqlite3.Connection:
        connection = self._database.connection()
        if self._life is None:
            self._life = life_lock(self._state_dir, self.server.id).acquire()
        if self._introduced_to != self._database.opened:
            # A writer touches few pages, and the default cache would grow to 2 MiB with the file.
            connection.execute("PRAGMA cache_size = -128")
            connection.execute(_SAVE_SERVER, vars(self.server))
            close_dead_servers(connection, self._state_dir)
            connection.execute(
                "DELETE FROM servers WHERE ended_at AND rowid <= (SELECT max(rowid) FROM servers) - ?",
                [_KEEP_SERVERS],
            )
            self._introduced_to = self._database.opened
        return connection
