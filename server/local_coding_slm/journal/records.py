"""The rows of the journal. A field is a column of the same name; None means not known."""

import json
import secrets
import time
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

Status = Literal["queued", "running", "ok", "error", "cancelled", "interrupted"]
Verdict = Literal["accepted", "rewritten", "rejected"]
Origin = Literal["agent", "check"]
FileState = Literal["waiting", "running", "changed", "unchanged", "failed"]
Outcome = Literal["applied", "kept", "edited", "undone", "unapplied"]
"""What the workspace shows of a patch. One that is still in place after a day goes from applied to kept."""

VERDICT_OF: dict[Outcome, Verdict] = {
    "applied": "accepted",
    "kept": "accepted",
    "edited": "rewritten",
    "undone": "rejected",
    "unapplied": "rejected",
}
_JSON_COLUMNS = ("paths", "escalation", "hosts", "parts")


def new_id(prefix: str) -> str:
    # The leading letter keeps a model from passing an id back as a number.
    return prefix + secrets.token_hex(6)[1:]


@dataclass
class Part:
    """One file of a batch."""

    path: str
    state: FileState = "waiting"
    host: str | None = None
    error: str | None = None


@dataclass
class Call:
    tool: str
    client: str
    id: str = field(default_factory=lambda: new_id("c"))
    server_id: str = ""
    origin: Origin = "agent"
    host: str = ""
    """The host that took the latest request or, before any did, the first one in use."""
    route: str | None = None
    """Which machine that name stood for, as a digest. None until a host takes a request."""
    hosts: dict[str, int] = field(default_factory=dict)
    """How many requests each host took."""
    started_at: float = field(default_factory=time.time)
    status: Status = "queued"
    tier: str | None = None
    model: str | None = None
    task: str = ""
    paths: list[str] = field(default_factory=list)
    total_ms: float | None = None
    queue_ms: float | None = None
    load_ms: float | None = None
    first_token_ms: float | None = None
    """From leaving the queue, so it includes the load."""
    prompt_ms: float | None = None
    answer_ms: float | None = None
    prompt_tokens: int | None = None
    answer_tokens: int | None = None
    error: str | None = None
    message: str | None = None
    escalation: dict[str, str] | None = None
    """`from`, `to`, `reason` and `fired_at`."""
    repairs: int = 0
    turns: int = 1
    """How often the agent called a tool for it: once, and again for each wait or page."""
    patch: bool = False
    held: bool = False
    """Whether the patch does not parse."""
    no_patch: str | None = None
    """Why an answer that was to be saved gave no patch."""
    files: int | None = None
    """How many files a batch has."""
    parts: list[Part] = field(default_factory=list)
    seconds_left: float | None = None
    chars_inline: int = 0
    """What the agent wrote: the call's arguments."""
    chars_read: int = 0
    """What the server read by path."""
    chars_returned: int = 0
    """What the agent was given to read."""
    chars_saved: int = 0
    """New text that reaches a file without the agent typing it: a patch's added lines, or a table's labels."""
    outcome: Outcome | None = None
    verdict: Verdict | None = None
    """A person's, which alone is stored; failing that, what the outcome amounts to."""
    verdict_by: Literal["person", "workspace"] | None = None
    seq: int = 0
    """Order of arrival."""
    rev: int = 0
    """Grows with every change to any call, so that a reader can ask what is new."""

    @property
    def is_open(self) -> bool:
        return self.status in ("queued", "running")

    @property
    def files_done(self) -> int:
        """Those of a batch that have ended, in any way."""
        return sum(part.state not in ("waiting", "running") for part in self.parts)

    @property
    def files_failed(self) -> int:
        return sum(part.state == "failed" for part in self.parts)

    def as_row(self) -> dict[str, Any]:
        row = vars(self) | {"verdict": None if self.verdict_by == "workspace" else self.verdict}
        for name in _JSON_COLUMNS:
            # The column `paths` takes no null.
            stored = row[name] or name == "paths"
            row[name] = json.dumps(row[name], ensure_ascii=False, default=vars) if stored else None
        return row

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> "Call":
        parsed = {name: json.loads(text) for name in _JSON_COLUMNS if (text := row.pop(name))}
        parsed["parts"] = [Part(**part) for part in parsed.get("parts", ())]
        call = cls(**row, **parsed)
        call.patch, call.held = bool(call.patch), bool(call.held)
        if call.verdict:
            call.verdict_by = "person"
        elif call.outcome in VERDICT_OF:
            call.verdict, call.verdict_by = VERDICT_OF[call.outcome], "workspace"
        return call

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name not in ("seq", "rev", "server_id", "route")}


@dataclass(frozen=True)
class Fate:
    """What became of a call's patch, as last seen in the workspace."""

    outcome: Outcome | None = None
    """None while the patch may yet be applied."""
    files_proposed: int = 0
    files_applied: int = 0
    files_kept: int = 0
    edits_kept: float = 0
    """How many edits an agent would have made for the lines that are still there."""
    chars_kept: int = 0
    """What it would have typed in those edits."""
    verified: bool = False
    """Whether the command that applied the patch also ran the check."""
    settled_at: float | None = None
    """When the workspace was looked at for the last time."""


@dataclass
class ServerRun:
    """One server process, from its start to its end."""

    pid: int
    base_url: str
    host: str
    id: str = field(default_factory=lambda: new_id("s"))
    client: str | None = None
    client_version: str | None = None
    started_at: float = field(default_factory=time.time)
    tools_listed_at: float | None = None
    ended_at: float | None = None


@dataclass(frozen=True)
class Exchange:
    """One request to the model and its answer, kept only under SLM_LOG=full."""

    prompt: str
    answer: str


CALL_COLUMNS = tuple(column.name for column in fields(Call) if column.name != "verdict_by")
FATE_COLUMNS = tuple(column.name for column in fields(Fate))
SERVER_COLUMNS = tuple(column.name for column in fields(ServerRun))
