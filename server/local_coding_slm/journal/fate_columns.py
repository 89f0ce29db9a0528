"""The columns that say what became of each patch."""

from local_coding_slm.journal.database import NEXT_REV
from local_coding_slm.journal.reader import Journal
from local_coding_slm.journal.records import FATE_COLUMNS, Fate

_GET = f"SELECT {', '.join(FATE_COLUMNS)} FROM calls WHERE patch AND id = ?"
_SET = f"UPDATE calls SET {', '.join(f'{name} = ?' for name in FATE_COLUMNS)}, rev = {NEXT_REV} WHERE id = ?"


def fate_of(journal: Journal, call_id: str) -> Fate | None:
    """None where the journal has no call that made this patch."""
    return next((Fate(*row) for row in journal.rows(_GET, [call_id])), None)


def set_fate(journal: Journal, call_id: str, fate: Fate) -> None:
    journal.rows(_SET, [*vars(fate).values(), call_id])
