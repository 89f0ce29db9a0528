"""A batch's whole way: check the call, run the job, save one patch, reply."""

import asyncio
import json
import os
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field, ValidationError

from local_coding_slm.calls import budget
from local_coding_slm.calls.completion import ModelCaller
from local_coding_slm.calls.in_process import own_call
from local_coding_slm.calls.inputs import FindWorkspace, gather
from local_coding_slm.calls.recorder import Recorder
from local_coding_slm.calls.requests import Answer, FileArgument, Paths, Request, Words
from local_coding_slm.config.host import TIERS
from local_coding_slm.config.settings import Settings
from local_coding_slm.edits.limits.limiting import PROOFS
from local_coding_slm.edits.narrowing import kind_asked, narrowing_note
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.jobs.batch import Batch
from local_coding_slm.jobs.files import Terms
from local_coding_slm.jobs.format_1 import FinishedFiles
from local_coding_slm.jobs.job import Stop
from local_coding_slm.jobs.pace import GO_ON
from local_coding_slm.jobs.plan import plan_batch, refusal
from local_coding_slm.jobs.records import JobRecord, JobRecords
from local_coding_slm.jobs.store import UnitStore
from local_coding_slm.patches.building import build_patch
from local_coding_slm.patches.patch import Patch
from local_coding_slm.patches.store import PatchStore
from local_coding_slm.tasks.batch.reply import batch_reply, exit_code, in_words
from local_coding_slm.workspace.root import Workspace, find_workspace

if TYPE_CHECKING:
    import regex

# With a source and its target, that makes the twelve files of one request.
MAX_CONTEXT_FILES = 10
_CANCELLED = Stop("The batch was cancelled.", GO_ON)


class BatchRequest(Request):
    task: Words
    files: Paths = Field(min_length=1)
    target: str = ""
    context: Paths = ()
    only: Literal["comments", "annotations", "additions", "any"] | None = None
    style: str = ""
    matching: str = ""
    missing: bool = False

    def as_command(self, files: Sequence[str]) -> list[str]:
        texts = self.model_dump(include={"target", "only", "style", "matching", "model"})
        options = [*(f"--{name}={text}" for name, text in texts.items() if text), *["--missing"] * self.missing]
        return ["batch", *options, *(f"--context={path}" for path in self.context), "--", self.task, *files]


@dataclass(frozen=True)
class Options:
    """What a command can add to the tool's arguments."""

    attempts: int | None = None
    minutes: float | None = None
    show: Callable[[JobRecord], None] = lambda record: None


class BatchWork:
    def __init__(
        self,
        request: BatchRequest,
        settings: Settings,
        workspace: FindWorkspace,
        recorder: Recorder,
        options: Options | None = None,
    ) -> None:
        self._settings, self._workspace, self._recorder = settings, workspace(), recorder
        self._request, self._options = request, (options := options or Options())
        self._deadline = options.minutes and time.monotonic() + 60 * options.minutes
        texts = {name: getattr(request, name) for name in ("task", "style", "target", "matching")}
        context = gather(texts, [FileArgument(path=path) for path in request.context], MAX_CONTEXT_FILES, workspace)
        self._narrowed = None if request.only or request.target.strip() else kind_asked(request.task)
        only = None if request.only == "any" else request.only or self._narrowed
        if request.missing and only not in ("comments", "annotations") and not request.target.strip():
            raise refusal("`missing` needs a job of comments, annotations or tests.", "Set `only` or `target`.")
        task, matching = (
            self._workspace.relative_in(request.task),
            _pattern(request.matching) if request.matching else None,
        )
        self._terms = Terms(
            task, self._workspace, tuple(context), request.style, only, matching, request.missing, bool(self._narrowed)
        )
        self._plan = plan_batch(self._workspace, request.files, request.target.strip(), narrows=self._terms.narrows)
        roots, shown = list(map(str, self._workspace.folders.values())), [file.exact for file in context]
        state, asked = settings.folders.state, request.model_dump(exclude={"files", "model", "matching", "missing"})
        self._units = UnitStore(state, [roots, asked | {"only": only}, shown, request.matching, request.missing])
        spellings = [[roots, {"model": tier, **asked}, shown] for tier in TIERS if not self._terms.narrows]
        self._older = FinishedFiles(state, spellings)
        self._patches = PatchStore(state)
        recorder.describe(task, [item.path for item in self._plan if not self._terms.narrows], 0)

    async def __call__(self, model: ModelCaller) -> Answer:
        self._check_room(model.window)
        call = self._recorder.call
        batch = Batch(replace(self._terms, window=model.window), self._plan, self._units, self._older, self._recorder)
        record = self.record = JobRecord(call.id, "batch", call.task, str(self._workspace.root))
        record.arguments = self._request.as_command(self._request.files)
        async with JobRecords(self._settings.folders.state).running(record, batch.progress, self._options.show):
            with self._patches.making(call.id):
                await batch.choose_units()
                attempts = self._settings.attempts_each(self._options.attempts)
                try:
                    stop = await batch.run(model, attempts, self._deadline)
                except asyncio.CancelledError:
                    with suppress(SlmError):
                        self._finish(batch, _CANCELLED, record)
                    raise
                if stop and stop.cause and not batch.has_results:
                    self._recorder.no_patch(stop.cause.message)
                    raise stop.cause
                return await asyncio.to_thread(self._finish, batch, stop, record)

    def _check_room(self, window: int) -> None:
        texts = [self._terms.task, self._terms.style, *(file.text for file in self._terms.context)]
        if (tokens := sum(map(budget.estimate_tokens, texts))) > window - budget.answer_cap(window):
            raise budget.too_large(
                f"The task and its context are about {tokens:,} tokens, which leaves no room for a file "
                f"and its answer in the window of {window:,}.",
                "Send less context.",
            )

    def _finish(self, batch: Batch, stop: Stop | None, record: JobRecord) -> Answer:
        batch.assemble()
        paths = [part.path for part in self._recorder.call.parts]
        self._recorder.describe(self._terms.task, paths, batch.characters_read)
        patch = self._save(batch, stop)
        batch.close(record.id)
        if not batch.can_go_on:
            # Nothing is stored, so the whole command would do the good files again.
            left = [each.item.selections for each in batch.files.values() if each.failures(batch.outcomes)]
            record.arguments = self._request.as_command([name for names in left for name in names]) * bool(left)
        if patch and stop is _CANCELLED:
            done = f"The {len(patch.changes)} changed so far, of {len(paths)} files, are patch {patch.id}."
            self._recorder.kept_partial_work(f"{done} {GO_ON}")
        summary, notes = batch_reply(record.id, batch, patch, stop, self._settings.folders)
        notes = [narrowing_note(self._narrowed), *notes] if self._narrowed else notes
        record.result, record.exit_code = summary | {"notes": "\n".join(notes)}, exit_code(summary)
        record.text = "\n".join([*in_words(summary, stop, batch.progress.unfinished), *notes])
        return Answer(json.dumps(summary, ensure_ascii=False), tuple(notes))

    def _save(self, batch: Batch, stop: Stop | None) -> Patch | None:
        files = batch.files.values()
        failed = [
            (f"{unit.path}::{unit.name}" if unit.name else unit.path, finding.message)
            for each in files
            for unit, finding in each.failures(batch.outcomes)
        ]
        if not (changed := [(each.change, each.assembled) for each in files if each.change and each.assembled]):
            first = f"{len(failed)} of {len(batch.outcomes)} units failed. {': '.join(failed[0])}" if failed else ""
            self._recorder.no_patch(stop.reason if stop else first or "No file needed a change.")
            return None
        proofs = Counter(proof for _, made in changed for proof in made.proofs)
        is_limited = not self._narrowed or proofs[PROOFS[self._narrowed]] == len(changed)
        patch = build_patch(
            self._recorder.call.id,
            self._workspace,
            [change for change, _ in changed],
            task=self._terms.task,
            only=self._terms.only if is_limited else None,
            style=self._terms.style,
            removed=[name for _, made in changed for name in made.removed],
            proofs=[proof for proof, count in proofs.items() if count == len(changed)],
            account=[line for _, made in changed for line in made.account],
            unchanged=[part.path for part in self._recorder.call.parts if part.state == "unchanged"],
            failed=failed,
            check=False,
        )
        try:
            self._patches.save(patch)
        except OSError as error:
            message = f"The batch's patch cannot be saved in the state folder: {error.strerror}."
            raise SlmError(Code.INVALID_SETTINGS, message, f"Make that folder writable. {GO_ON}") from error
        self._recorder.produced(patch.characters_added, patch=True)
        return patch


async def own_batch(
    client: str, arguments: Mapping[str, object], options: Options, job_id: str = "", root: Path | None = None
) -> JobRecord:
    """A batch in the caller's own process. `root` takes the place of the workspace that the settings give."""
    try:
        request = BatchRequest.model_validate(arguments)
    except ValidationError:
        raise refusal("A batch needs a task and files.", "Say what to do, and to which files.") from None
    works: list[BatchWork] = []

    def prepare(settings: Settings, recorder: Recorder) -> BatchWork:
        workspace = Workspace(root) if root else find_workspace(settings, (), os.environ)
        recorder.call.chars_inline = len(request.model_dump_json(exclude_defaults=True))
        works.append(BatchWork(request, settings, lambda: workspace, recorder, options))
        return works[0]

    await own_call(client, "local_batch", prepare, request.model, call_id=job_id)
    return works[0].record


def _pattern(matching: str) -> "regex.Pattern[str]":
    # Unlike `re`, it can be given a time limit. Imported here to keep it out of the server's start.
    import regex

    try:
        return regex.compile(matching, regex.MULTILINE)
    except (regex.error, OverflowError, RecursionError) as error:
        raise refusal(f"`matching` is no regular expression: {error}.", "Put a backslash before ( [ * and ?.") from None
