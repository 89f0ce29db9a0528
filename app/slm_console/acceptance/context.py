"""What a check is given."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from local_coding_slm.config.settings import Settings
from local_coding_slm.errors import Code, SlmError
from slm_console.acceptance.results import Record
from slm_console.hosts.faults import TUNNEL_UP
from slm_console.hosts.forward.status import forward_status
from slm_console.hosts.profiles import active_profile


@dataclass(frozen=True)
class Context:
    load_settings: Callable[[], Settings]
    folder: Path
    """The working directory, or --repo."""
    record: Record | None
    say: Callable[[str], None]
    """Reports progress."""
    no_sandbox: bool = False

    @property
    def settings(self) -> Settings:
        """Read on demand, so that an invalid setting fails only the checks that depend on it."""
        return self.load_settings()

    def settings_to_ask_host(self) -> Settings:
        """Refuses while our forward is down, since another Ollama may then hold its port."""
        profile = active_profile(self.settings)
        if profile and profile.kind == "ssh":
            forward = forward_status(self.settings.folders, profile)
            if forward is None or forward.state != "up":
                message = f"The forward is not up, so nothing at port {profile.local_port} is known to be the host."
                raise SlmError(Code.CONNECTION_FAILURE, message, f"Run {TUNNEL_UP}.")
        return self.settings
