"""The schema, as the steps that build it. Append a step; never change a released one."""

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
)
VERSION = len(MIGRATIONS)
