"""What each model has been good for, as local_status tells the agent."""

from collections.abc import Iterable
from contextlib import suppress

from local_coding_slm.config.settings import Settings
from local_coding_slm.errors import SlmError
from local_coding_slm.journal.database import BRIEF_SECONDS
from local_coding_slm.journal.reader import Journal
from local_coding_slm.journal.usage import files_kept_by_tool
from local_coding_slm.patches.follow_up import look_at_patches


def kept_rates(settings: Settings, tags: Iterable[str]) -> dict[str, dict[str, dict[str, float]]]:
    """By tag, then by tool. A model without a record is left out, as all are where there is no journal to read."""
    rates: dict[str, dict[str, dict[str, float]]] = {}
    if settings.log == "off":
        return rates
    with suppress(SlmError), Journal(settings.folders.state, BRIEF_SECONDS) as journal:
        look_at_patches(journal)
        for tag in tags:
            for tool, (kept, judged) in files_kept_by_tool(journal, tag).items():
                rates.setdefault(tag, {})[tool] = {"rate": round(kept / judged, 2), "files": judged}
    return rates
