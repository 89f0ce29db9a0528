"""Each format of the journal."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from local_coding_slm.journal.fate_columns import fate_of
from local_coding_slm.journal.reader import Journal
from local_coding_slm.journal.records import Part


def sample(name, folder):
    return shutil.copy(Path(__file__).with_name(name) / "state" / "journal.sqlite3", folder)


def rows(connection, table, columns="*"):
    return connection.execute(f"SELECT {columns} FROM {table}").fetchall()


def test_format_1_is_migrated_with_every_value_as_it_was(tmp_path):
    with closing(sqlite3.connect(sample("format-1", tmp_path))) as file:
        columns = ", ".join(row[1] for row in file.execute("PRAGMA table_info(calls)"))

        def seen():
            return rows(file, "calls", columns), rows(file, "servers"), rows(file, "exchanges")

        before = seen()
        for _ in range(2):
            with Journal(tmp_path) as journal:
                assert (len(journal.latest(99)), seen(), journal.damaged_files()) == (6, before, [])


def test_format_2_opens_whole(tmp_path):
    sample("format-2", tmp_path)
    with Journal(tmp_path) as journal:
        batch, refused = journal.latest(99)
        assert (batch.hosts, batch.route, batch.turns, batch.repairs) == (
            {"gpu": 2, "lab": 1},
            "0123456789abcdef",
            2,
            1,
        )
        assert batch.parts == [Part("a.py", "changed", "gpu"), Part("é.py", "failed", "lab", "It is binary.")]
        assert (batch.outcome, batch.verdict, batch.verdict_by) == ("kept", "accepted", "workspace")
        assert (fate_of(journal, batch.id).chars_kept, refused.no_patch) == (900, "it changes nothing")
