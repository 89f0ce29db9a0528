"""What a check is given."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from local_coding_slm.settings import Settings
from slm_console.checks.results import Record


@dataclass(frozen=True)
class Context:
    load_settings: Callable[[], Settings]
    folder: Path
    """The working directory, or --repo."""
    record: Record | None
    say: Callable[[str], None]
    """Reports progress."""

    @property
    def settings(self) -> Settings:
        """Read on demand, so that an invalid setting fails only the checks that depend on it."""
        return self.load_settings()
