"""The best sandbox that works here."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from local_coding_slm.errors import Code, SlmError
from slm_console.running.plan import Reach
from slm_console.running.sandboxes.bubblewrap import Bubblewrap
from slm_console.running.sandboxes.landlock import Landlock
from slm_console.running.sandboxes.policy import Policy, Sandbox, Unavailable
from slm_console.running.sandboxes.seatbelt import Seatbelt
from slm_console.running.survey import Bulk

_BY_SYSTEM: dict[str, dict[str, Callable[[Policy, Mapping[Path, Bulk]], Sandbox]]] = {
    "linux": {"bubblewrap": Bubblewrap, "Landlock": Landlock},
    "darwin": {"Seatbelt": Seatbelt},
}
_AGENTS = {
    "CODEX_SANDBOX": "codex",
    "CODEX_SANDBOX_NETWORK_DISABLED": "codex",
    "SANDBOX_RUNTIME": "sandbox-runtime",
    "CURSOR_SANDBOX": "cursor",
}


@dataclass
class CopyOnly:
    kind: str = "none"
    limits: str = "No sandbox held the check: it ran on a copy, but could reach your files and the network."
    reach: Reach = Reach.LINKS

    def wrap(self, command: list[str], cwd: Path, bulk: Mapping[Path, Bulk]) -> list[str]:
        return command


class NoSandbox(SlmError):
    def __init__(self, why: str) -> None:
        install = "Install bubblewrap, or pass" if sys.platform == "linux" else "Pass"
        super().__init__(
            Code.INVALID_INPUT,
            f"There is no sandbox to run code in: {why}.",
            f"{install} --no-sandbox to run it on a copy, from which it can reach your files and the network.",
        )


def best_sandbox(policy: Policy, bulk: Mapping[Path, Bulk]) -> Sandbox:
    reasons = []
    for name, sandbox in _BY_SYSTEM.get(sys.platform, {}).items():
        try:
            return sandbox(policy, bulk)
        except Unavailable as reason:
            reasons.append(f"{name} {reason}")
    for variable, agent in _AGENTS.items():
        if os.environ.get(variable):
            return CopyOnly(
                agent,
                f"Only the agent's own sandbox ({agent}) held the check, and that lets it write to the workspace.",
            )
    raise NoSandbox("; ".join(reasons) or "this system has none")
