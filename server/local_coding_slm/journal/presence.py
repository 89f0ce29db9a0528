"""Which servers are alive: each holds a lock file for life, which the system frees however it dies."""

import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from local_coding_slm.journal.database import IS_OPEN, NEXT_REV
from local_coding_slm.storage import private_dir


def life_lock(state_dir: Path, server_id: str) -> FileLock:
    path = private_dir(state_dir / "servers") / f"{server_id}.lock"
    return FileLock(path, blocking=False, thread_local=False)


def close_dead_servers(connection: sqlite3.Connection, state_dir: Path) -> None:
    """Mark servers whose lock is free as ended, and their open calls as interrupted."""
    suspects = connection.execute(
        f"SELECT id FROM servers WHERE ended_at IS NULL UNION SELECT server_id FROM calls WHERE {IS_OPEN}"
    )
    for (server_id,) in suspects.fetchall():
        lock = life_lock(state_dir, server_id)
        with suppress(Timeout):
            with lock, connection:
                connection.execute("BEGIN IMMEDIATE")
                orphans = connection.execute(f"SELECT seq FROM calls WHERE server_id = ? AND {IS_OPEN}", [server_id])
                connection.executemany(
                    f"UPDATE calls SET status = 'interrupted', rev = {NEXT_REV} WHERE seq = ?",
                    orphans.fetchall(),
                )
                connection.execute("UPDATE servers SET ended_at = ? WHERE id = ?", [time.time(), server_id])
            Path(lock.lock_file).unlink(missing_ok=True)
