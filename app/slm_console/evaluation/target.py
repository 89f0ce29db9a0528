"""The model that a live measurement is aimed at, and the real server through which it is reached.

The server runs in `local-only` mode, so that its own escalation cannot flatter the fast model. An SSH host counts as
down unless its own forward is up, whatever else answers on that port.
"""

import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from local_coding_slm import PRODUCT
from local_coding_slm.backends.registry import make_backend
from local_coding_slm.config.host import Tier, is_tag
from local_coding_slm.config.settings import Settings, load_settings
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.guard.tags import full_tag
from slm_console.evaluation.case import Case
from slm_console.evaluation.harness import Attempt, run_case
from slm_console.evaluation.scoring.execution import Isolation
from slm_console.hosts.forward.status import forward_status
from slm_console.hosts.profiles import active_profile, pinned_to
from slm_console.mcp_client import ServerConnection, open_server

# These say nothing about a model's answers, so they end a run instead of lowering its score.
HOST_FAULTS = (
    Code.CONNECTION_FAILURE,
    Code.HOST_BUSY,
    Code.HOST_ERROR,
    Code.MODEL_NOT_FOUND,
    Code.MODEL_NOT_ALLOWED,
    Code.OUT_OF_MEMORY,
    Code.INVALID_SETTINGS,
)
_CASE_FAULTS = (Code.INVALID_INPUT, Code.SECRET_DETECTED, Code.OUTSIDE_WORKSPACE, Code.FILE_NOT_FOUND)


@dataclass(frozen=True)
class Target:
    settings: Settings
    tier: Tier
    failover: str | None
    """The strong model, where it can take over from this one."""
    notes: tuple[str, ...]

    @property
    def tag(self) -> str:
        return self.settings.tag(self.tier)


async def find_target(model: str, host: Settings | None = None) -> Target:
    """`model` is fast, strong, or a tag that takes the fast model's place. Raises unless it can be asked.

    With no host given, it is the first in use that serves the tier.
    """
    tier: Tier = "strong" if model.lower() == "strong" else "fast"
    settings = host or min(load_settings().each_host(), key=lambda each: tier not in each.tiers)
    if model.lower() not in ("fast", "strong"):
        if not is_tag(model.strip()):
            message = f"{model!r} is not a model."
            raise SlmError(Code.INVALID_INPUT, message, "Give fast, strong, or a tag such as qwen3.5:9b.")
        settings = settings.model_copy(update={"fast_model": model.strip()})
    _require_forward(settings)
    async with aclosing(make_backend(settings)) as backend:
        await backend.window(settings.tag(tier))
        if tier == "strong":
            return Target(settings, tier, None, ())
        try:
            await backend.window(settings.strong_model)
        except SlmError as error:
            return Target(settings, tier, None, (f"There is no failover. {error.message}",))
    same = full_tag(settings.strong_model) == full_tag(settings.fast_model)
    notes = ("The strong model is the fast one, so failover is only one more try.",) if same else ()
    return Target(settings, tier, settings.strong_model, notes)


@dataclass(frozen=True)
class Session:
    server: ServerConnection
    workspace: Path

    async def attempt(self, case: Case, isolation: Isolation, tier: Tier, hint: str = "") -> Attempt:
        for entry in self.workspace.iterdir():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        attempt = await run_case(self.server, case, isolation, tier, workspace=self.workspace, hint=hint)
        if attempt.error and attempt.error.code in HOST_FAULTS:
            raise attempt.error
        # A hint quotes the model's answer, so a refusal is the case's fault only when there is no hint.
        if attempt.error and attempt.error.code in _CASE_FAULTS and not hint:
            message = f"The server refuses the case {case.id}: {attempt.error.message}"
            raise SlmError(Code.INVALID_INPUT, message, "Correct the case.")
        return attempt


@asynccontextmanager
async def open_session(client: str, target: Target) -> AsyncIterator[Session]:
    settings = target.settings
    with tempfile.TemporaryDirectory(prefix="slm-eval-", ignore_cleanup_errors=True) as name:
        workspace = Path(name).resolve()
        env = {
            # Pinned, so that a change of host during the run cannot be filed under the old one.
            **pinned_to(settings),
            # The server's own escalation would credit the strong model's answer to the fast one.
            "SLM_MODE": "local-only",
            "SLM_WARM_UP": "0",
            "SLM_ROOT": str(workspace),
            "SLM_OUTPUT_DIR": "out",
            "SLM_LOG": "summary" if settings.log == "off" and client == "slm-bench" else settings.log,
        }
        async with open_server(client, env=env) as server:
            yield Session(server, workspace)
    _require_forward(settings)


def why_stopped(error: BaseException) -> str:
    """For a run that a fault or Ctrl+C ended. What it finished may have taken many minutes, so that is reported."""
    return f"{error.message} {error.next_step}" if isinstance(error, SlmError) else "It was interrupted."


def _require_forward(settings: Settings) -> None:
    """Without our forward, whatever answers on its port is another host, and must not be filed under this name."""
    profile = active_profile(settings)
    if profile and profile.kind == "ssh":
        forward = forward_status(settings.folders, profile)
        if not forward or forward.state != "up":
            message = f"The forward to {profile.name} is down."
            raise SlmError(Code.CONNECTION_FAILURE, message, f"Run `{PRODUCT} tunnel up`.")
