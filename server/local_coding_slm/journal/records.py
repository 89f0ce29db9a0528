"""The rows of the journal. Each field is a column of the same name; None means not known."""

import json
import secrets
import time
from dataclasses import dataclass, field, fields
from typing import Any, Literal

Status = Literal["queued", "running", "ok", "error", "cancelled", "interrupted"]
Verdict = Literal["accepted", "rewritten", "rejected"]
Origin = Literal["agent", "check"]


def new_id(prefix: str) -> str:
    # The leading letter keeps a model from passing an id back as a number.
    return prefix + secrets.token_hex(6)[1:]


@dataclass
class Call:
    tool: str
    client: str
    id: str = field(default_factory=lambda: new_id("c"))
    server_id: str = ""
    origin: Origin = "agent"
    host: str = ""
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
    patch: bool = False
    chars_inline: int = 0
    """What the agent wrote: the call's arguments."""
    chars_read: int = 0
    """What the server read by path."""
    chars_returned: int = 0
    """What the agent was given to read."""
    chars_saved: int = 0
    """New text that reaches a file without the agent typing it: a patch's added lines, or a table's labels."""
    verdict: Verdict | None = None
    seq: int = 0
    """Order of arrival."""
    rev: int = 0
    """Grows with every change to any call, so that a reader can ask what is new."""

    @property
    def is_open(self) -> bool:
        return self.status in ("queued", "running")

    def as_row(self) -> dict[str, Any]:
        escalation = self.escalation and json.dumps(self.escalation)
        return vars(self) | {"paths": json.dumps(self.paths, ensure_ascii=False), "escalation": escalation}

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> "Call":
        call = cls(**row)
        call.paths = json.loads(row["paths"])
        call.escalation = row["escalation"] and json.loads(row["escalation"])
        call.patch = bool(row["patch"])
        return call

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("seq", "rev", "server_id")}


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


CALL_COLUMNS = tuple(column.name for column in fields(Call))
SERVER_COLUMNS = tuple(column.name for column in fields(ServerRun))
