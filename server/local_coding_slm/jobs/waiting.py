"""Questions that a command cannot put to a host, as in an agent's sandbox, and that the server asks for it.

The command may write only in the workspace, and the server only in the state folder; each reads what the other wrote.
"""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from local_coding_slm.calls import budget
from local_coding_slm.calls.completion import ModelCaller
from local_coding_slm.calls.requests import Answer
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.guard.secrets import check_text
from local_coding_slm.guard.withholding import StandIns
from local_coding_slm.jobs.asking import HostAsker, host_askers
from local_coding_slm.jobs.job import Prompt, Reply, Unanswered
from local_coding_slm.jobs.pace import Pace
from local_coding_slm.jobs.records import JOB_ID, JobRecords
from local_coding_slm.jobs.store import digest
from local_coding_slm.storage import write_atomically
from local_coding_slm.workspace.reading import read_bytes
from local_coding_slm.workspace.records import make_records_folder
from local_coding_slm.workspace.root import Workspace, WorkspacePath

MOST_QUESTIONS = 200
_MOST_BYTES = 4 << 20


class _Questions(BaseModel, extra="forbid", defer_build=True):
    format: int = Field(default=1, ge=1, le=1)
    questions: dict[str, Prompt] = Field(max_length=MOST_QUESTIONS)


class _Answers(BaseModel, defer_build=True):
    format: int = Field(default=1, ge=1, le=1)
    answers: dict[str, Reply] = {}


@dataclass
class StoredAnswers:
    """An asker. A question that has no answer yet is left in the workspace, and its units end as `waiting`."""

    job_id: str
    workspace: Workspace
    state_dir: Path
    context_window: int
    stand_ins: StandIns
    """For the files that the prompts show."""
    identity: Callable[[Prompt, str], object] = lambda prompt, path: [repr(prompt), path]
    """What makes a question the same in the next run, as JSON. A prompt that holds a check's output never is."""
    waiting: dict[str, Prompt] = field(default_factory=dict)
    slots = 1

    async def window(self) -> int:
        self._answers = _answers(self.state_dir, self.job_id)
        return self.context_window

    async def answer(self, prompt: Prompt, path: str) -> Reply:
        if reply := self._answers.get(key := digest(self.identity(prompt, path))):
            return Reply(self.stand_ins.restore(reply.text), reply.is_cut)
        messages = [replace(turn, content=self.stand_ins.hide(turn.content)) for turn in prompt.messages]
        _check(prompt := replace(prompt, messages=messages))
        self.waiting[key] = prompt
        raise Unanswered

    def leave_questions(self) -> str | None:
        """After the job. Returns what to tell the agent, if any question waits."""
        try:
            place = _place(self.workspace, self.job_id).real
            if not self.waiting:
                place.unlink(missing_ok=True)
                return None
            kept = dict(list(self.waiting.items())[:MOST_QUESTIONS])
            while len(data := _Questions(questions=kept).model_dump_json().encode()) > _MOST_BYTES:
                kept.popitem()
            make_records_folder(self.workspace.root)
            write_atomically(place, data)
        except (OSError, SlmError):
            return "No host can be reached from this shell, and .slm/ cannot be written." if self.waiting else None
        count = f"{len(kept)} questions wait" if len(kept) > 1 else "1 question waits"
        return f"{count} for the model. Call local_result with the id {self.job_id}, then run this command again."


@dataclass(frozen=True)
class WaitingWork:
    """The server's side: the call that `local_result` makes."""

    job_id: str
    questions: dict[str, Prompt]
    state_dir: Path

    async def __call__(self, model: ModelCaller) -> Answer:
        answers, pace = _answers(self.state_dir, self.job_id), Pace()
        asker = host_askers(model)[0]
        turns = asyncio.Semaphore(2 * asker.slots)
        model.recorder.describe(f"The waiting questions of {self.job_id}", [], 0)

        async def ask(key: str, prompt: Prompt) -> None:
            async with turns:
                if not pace.stop and (reply := await _reply(asker, prompt, model.window, pace)):
                    answers[key] = reply

        try:
            await asyncio.gather(*(ask(key, each) for key, each in self.questions.items() if key not in answers))
        finally:
            data = _Answers(answers=answers).model_dump_json().encode()
            write_atomically(JobRecords(self.state_dir).file(self.job_id, "answers"), data)
        if pace.stop and pace.stop.cause:
            raise pace.stop.cause
        answered = len(answers.keys() & self.questions.keys())
        return Answer(f'{{"id": "{self.job_id}", "answered": {answered}, "next": "Run the same command again."}}')


def waiting_work(workspace: Workspace, job_id: str, state_dir: Path) -> WaitingWork:
    """Anything in the workspace may have written the file, so it is held to what a call's arguments are."""
    data = read_bytes(_place(workspace, job_id), _MOST_BYTES, "is over 4 MiB")
    try:
        questions = _Questions.model_validate_json(data).questions
    except ValidationError:
        raise SlmError(Code.INVALID_INPUT, "The waiting questions cannot be read.", "Run the command again.") from None
    for prompt in questions.values():
        _check(prompt)
    return WaitingWork(job_id, questions, state_dir)


def has_questions(workspace: Workspace, job_id: str) -> bool:
    return bool(JOB_ID.fullmatch(job_id)) and os.path.lexists(workspace.root / _name(job_id))


async def _reply(asker: HostAsker, prompt: Prompt, window: int, pace: Pace) -> Reply | None:
    """An answer of no use is stored as an empty one, so that the command can go on to its next attempt."""
    try:
        limit = min(prompt.max_tokens, budget.answer_cap(window))
        reply = await asker.answer(replace(prompt, max_tokens=limit), "")
    except SlmError as error:
        pace.requested(error)
        return None if pace.stop else Reply("")
    pace.requested(None)
    return reply


def _check(prompt: Prompt) -> None:
    texts = [turn.content for turn in prompt.messages]
    if not (texts and prompt.max_tokens > 0 and 0 <= prompt.temperature <= 2 and prompt.schema is None):
        raise SlmError(Code.INVALID_INPUT, "A waiting question is not one that a job asks.", "Run the command again.")
    if len(text := "\n".join(texts)) > budget.MAX_TEXT_BYTES:
        raise budget.too_large("A waiting question has more than 1 MiB of text.")
    check_text("A waiting question", text)


def _answers(state_dir: Path, job_id: str) -> dict[str, Reply]:
    with suppress(OSError, ValidationError):
        return _Answers.model_validate_json(JobRecords(state_dir).file(job_id, "answers").read_bytes()).answers
    return {}


def _name(job_id: str) -> str:
    return f".slm/waiting/{job_id}.json"


def _place(workspace: Workspace, job_id: str) -> WorkspacePath:
    if (located := workspace.locate(_name(job_id))).real_name != _name(job_id):
        raise SlmError(Code.INVALID_INPUT, f"{_name(job_id)} lies behind a link.", "Remove that link.")
    return located
