"""The schema, as the steps that build it. Append a step; never change a released one."""

import sqlite3

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE calls (
            seq INTEGER PRIMARY KEY, rev INTEGER NOT NULL, id TEXT NOT NULL UNIQUE,
            server_id TEXT NOT NULL, client TEXT NOT NULL, origin TEXT NOT NULL, host TEXT NOT NULL,
            tool TEXT NOT NULL, tier TEXT, model TEXT, started_at REAL NOT NULL, status TEXT NOT NULL,
            total_ms REAL, queue_ms REAL, load_ms REAL, first_token_ms REAL, prompt_ms REAL, answer_ms REAL,
            prompt_tokens INTEGER, answer_tokens INTEGER, error TEXT, escalation TEXT, verdict TEXT,
            patch INTEGER NOT NULL, chars_inline INTEGER NOT NULL, chars_read INTEGER NOT NULL,
            chars_returned INTEGER NOT NULL, chars_saved INTEGER NOT NULL,
            cancel_requested INTEGER NOT NULL DEFAULT 0,
            task TEXT NOT NULL, paths TEXT NOT NULL, message TEXT
        )""",
        "CREATE INDEX calls_by_rev ON calls (rev)",
        "CREATE INDEX open_calls ON calls (server_id) WHERE status IN ('queued', 'running')",
        """CREATE TABLE exchanges (
            call_id TEXT NOT NULL REFERENCES calls (id) ON DELETE CASCADE,
            prompt TEXT NOT NULL, answer TEXT NOT NULL
        )""",
        "CREATE INDEX exchanges_by_call ON exchanges (call_id)",
        """CREATE TABLE servers (
            id TEXT PRIMARY KEY, pid INTEGER NOT NULL, client TEXT, client_version TEXT,
            base_url TEXT NOT NULL, host TEXT NOT NULL,
            started_at REAL NOT NULL, tools_listed_at REAL, ended_at REAL
        )""",
    ),
    (
        "CREATE TABLE format (version INTEGER NOT NULL)",
        "INSERT INTO format VALUES (2)",
        *(
            f"ALTER TABLE calls ADD COLUMN {column}"
            for column in (
                "turns INTEGER NOT NULL DEFAULT 1",
                "repairs INTEGER NOT NULL DEFAULT 0",
                "held INTEGER NOT NULL DEFAULT 0",
                "files INTEGER",
                "outcome TEXT",
                "files_proposed INTEGER NOT NULL DEFAULT 0",
                "files_applied INTEGER NOT NULL DEFAULT 0",
                "files_kept INTEGER NOT NULL DEFAULT 0",
                "edits_kept REAL NOT NULL DEFAULT 0",
                "chars_kept INTEGER NOT NULL DEFAULT 0",
                "verified INTEGER NOT NULL DEFAULT 0",
                "settled_at REAL",
                "no_patch TEXT",
                "route TEXT",
                "hosts TEXT",
                "seconds_left REAL",
                "parts TEXT",
            )
        ),
        "CREATE INDEX patch_calls ON calls (started_at) WHERE patch OR no_patch IS NOT NULL",
    ),
)
VERSION = len(MIGRATIONS)


def format_of(connection: sqlite3.Connection) -> int:
    """The steps taken. Some journals of format 2 have the number 1, and are known by their table `format`."""
    number = int(connection.execute("PRAGMA user_version").fetchone()[0])
    is_2 = number == 1 and connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'format'").fetchall()
    return 2 if is_2 else number


def migrate(connection: sqlite3.Connection) -> None:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for step in MIGRATIONS[format_of(connection) :]:
            for statement in step:
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {VERSION}")
