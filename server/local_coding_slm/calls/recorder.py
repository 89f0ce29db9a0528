"""The one owner of a call's journal row, which nothing else changes; and its progress in words."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime

from local_coding_slm.backends.base import Completion, Message
from local_coding_slm.calls.requests import Answer
from local_coding_slm.config.host import HostConfig
from local_coding_slm.errors import SlmError
from local_coding_slm.journal.records import Call, Exchange, FileState, Part, Status
from local_coding_slm.journal.writer import JournalWriter
from local_coding_slm.live.call import LiveCall

_TASK_CHARACTERS = 80
_REASON_CHARACTERS = 200
# A row holds all of a batch's files, so the more it has, the less often it is saved.
_PARTS_SAVED_A_SECOND = 2_000


class Recorder:
    def __init__(self, call: Call, journal: JournalWriter | None, *, capture: bool) -> None:
        self.call = call
        self.live = LiveCall(call.id)
        self.part = ""
        """Which chunk or batch is at work."""
        self._journal = journal
        self._capture = capture
        self._began = self._asked = self._saved = time.monotonic()
        self._stage = "starting"
        self._tokens = 0
        self._changed = True
        self._parts: dict[str, Part] = {}

    @property
    def progress(self) -> str:
        stage = f"generating, {self._tokens} tokens so far" if self._tokens else self._stage
        return f"{self.part}: {stage}" if self.part else stage

    def describe(self, task: str, paths: Sequence[str], characters_read: int) -> None:
        """Only for text that has passed the secret guard."""
        self.call.task = task[:_TASK_CHARACTERS]
        self.call.paths = list(paths)
        self.call.chars_read = characters_read
        self._changed = True

    def chose_model(self, tier: str, tag: str) -> None:
        self.call.tier, self.call.model = tier, tag
        self._changed = True

    def escalated(self, tier: str, target: str, reason: str) -> dict[str, str]:
        fired_at = datetime.now(UTC).isoformat(timespec="seconds")
        self.call.escalation = {"from": tier, "to": target, "reason": reason, "fired_at": fired_at}
        return self.call.escalation

    def repaired(self) -> None:
        self.call.repairs += 1

    def produced(self, characters: int, *, patch: bool = False, held: bool = False) -> None:
        """Text that can reach a file without the agent typing it."""
        self.call.chars_saved, self.call.patch, self.call.held = characters, patch, held

    def no_patch(self, reason: str) -> None:
        self.call.no_patch = reason[:_REASON_CHARACTERS]

    def batch_began(self, paths: Sequence[str]) -> None:
        self._parts = {path: Part(path) for path in paths}
        self.call.parts, self.call.files = list(self._parts.values()), len(self._parts)
        self._changed = True

    def file_state(self, path: str, state: FileState, host: str | None = None, error: str | None = None) -> None:
        """A file keeps the host that it was last given."""
        if part := self._parts.get(path):
            part.state, part.host, part.error = state, host or part.host, error and error[:_REASON_CHARACTERS]
            self._changed = True

    def time_left(self, seconds: float | None) -> None:
        self.call.seconds_left = seconds and round(seconds)
        self._changed = True

    def polled(self) -> None:
        """The agent has spent another turn on the call, to wait for it or to get a page."""
        self.call.turns += 1
        self._save()

    def kept_partial_work(self, message: str) -> None:
        self.call.message = message

    def waiting(self, ahead: int) -> None:
        self._stage, self._tokens = f"queued behind {ahead}", 0

    def left_queue(self, joined: float, host: HostConfig, tag: str) -> None:
        """A host has taken a request that began to wait at `joined`. Several may be under way at once."""
        self.call.queue_ms = (self.call.queue_ms or 0) + _since(joined)
        self.call.host, self.call.route, self.call.model = host.host_id, host.route, tag
        self.call.hosts[host.host_id] = self.call.hosts.get(host.host_id, 0) + 1
        self._asked, self._tokens = time.monotonic(), 0
        self._stage = "loading the model and reading the prompt"
        if self.call.status == "queued":
            self.call.status = "running"
            self._save()

    def token(self, text: str) -> None:
        self._tokens += 1
        if self.call.first_token_ms is None:
            self.call.first_token_ms = _since(self._asked)
            self._changed = True

    def completed(self, completion: Completion) -> None:
        for name in ("load_ms", "prompt_ms", "answer_ms", "prompt_tokens", "answer_tokens"):
            if (amount := getattr(completion, name)) is not None:
                setattr(self.call, name, (getattr(self.call, name) or 0) + amount)
        self._changed = True

    def exchanged(self, messages: Sequence[Message], answer: str) -> None:
        if self._journal and self._capture:
            prompt = "\n\n".join(f"**{turn.role}**\n\n{turn.content}" for turn in messages)
            self._journal.save_exchange(self.call.id, Exchange(prompt, answer))

    def save_changes(self) -> None:
        if self._changed and time.monotonic() - self._saved >= len(self._parts) / _PARTS_SAVED_A_SECOND:
            self._save()

    def operator_cancelled(self) -> bool:
        return self._journal is not None and self._journal.cancel_requested(self.call.id)

    def answered(self, answer: Answer) -> None:
        self.call.chars_returned = len(answer.text) + sum(map(len, answer.notes))
        self._finish("ok")

    def failed(self, error: SlmError) -> None:
        self.call.error, self.call.message = error.code.value, error.message
        self.call.chars_returned = len(str(error.as_json())) + len(error.partial)
        self._finish("error")

    def cancelled(self) -> None:
        self._finish("cancelled")

    def _finish(self, status: Status) -> None:
        self.call.status = status
        self.call.total_ms, self.call.seconds_left = _since(self._began), None
        self._save()

    def _save(self) -> None:
        self._changed, self._saved = False, time.monotonic()
        if self._journal:
            self._journal.save(self.call)


def _since(moment: float) -> float:
    return round((time.monotonic() - moment) * 1000, 1)
