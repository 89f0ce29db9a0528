"""A batch's whole way: plan, ask for each file, save one patch, reply."""

import asyncio
from collections import Counter
from contextlib import suppress

from pydantic import Field

from local_coding_slm.calls import budget
from local_coding_slm.calls.completion import ModelCaller
from local_coding_slm.calls.inputs import FindWorkspace, gather
from local_coding_slm.calls.recorder import Recorder
from local_coding_slm.calls.requests import Answer, FileArgument, Paths, Request, Words
from local_coding_slm.config.settings import Settings
from local_coding_slm.edits.assignment import Assignment, Only
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.patches.building import build_patch
from local_coding_slm.patches.patch import Patch
from local_coding_slm.patches.store import PatchStore
from local_coding_slm.patches.targets import check_change
from local_coding_slm.tasks.batch.checkpoints import Checkpoints
from local_coding_slm.tasks.batch.pace import GO_ON, Stop
from local_coding_slm.tasks.batch.plan import plan_batch
from local_coding_slm.tasks.batch.reply import batch_reply
from local_coding_slm.tasks.batch.results import Failure, FileResult
from local_coding_slm.tasks.batch.run import BatchRun

# With a source and its target, that makes the twelve files of one request.
MAX_CONTEXT_FILES = 10
_CANCELLED = Stop("The batch was cancelled.", GO_ON)


class BatchRequest(Request):
    task: Words
    files: Paths = Field(min_length=1)
    target: str = ""
    context: Paths = ()
    only: Only | None = None
    style: str = ""


class BatchWork:
    def __init__(self, request: BatchRequest, settings: Settings, workspace: FindWorkspace, recorder: Recorder) -> None:
        self._settings, self._workspace, self._recorder = settings, workspace(), recorder
        texts = {"task": request.task, "style": request.style, "target": request.target}
        context = gather(texts, [FileArgument(path=path) for path in request.context], MAX_CONTEXT_FILES, workspace)
        self._plan = plan_batch(self._workspace, request.files, request.target.strip())
        self._shared = Assignment(
            self._workspace.relative_in(request.task),
            (),
            tool="local_refactor" if request.only in ("comments", "annotations") else "local_code",
            context=tuple(context),
            only=request.only,
            style=request.style,
            workspace=self._workspace,
            repairs=settings.repairs,
            in_parts=True,
        )
        terms = [list(map(str, self._workspace.folders.values())), request.model_dump(exclude={"files"})]
        self._checkpoints = Checkpoints(settings.folders.state, [*terms, [file.exact for file in context]])
        self._checkpoints.drop_expired()
        self._store = PatchStore(settings.folders.state)
        self._has_stale_files = False
        recorder.describe(self._shared.task, [item.path for item in self._plan], 0)

    async def __call__(self, model: ModelCaller) -> Answer:
        self._check_room(model.window)
        self._recorder.batch_began([item.path for item in self._plan])
        run = BatchRun(self._plan, self._shared, self._workspace, self._checkpoints, model)
        with self._store.making(self._recorder.call.id):
            try:
                await run.to_the_end()
            except asyncio.CancelledError:
                with suppress(SlmError):
                    if patch := self._save(run, _CANCELLED):
                        done = f"The {len(patch.changes)} changed so far, of {len(self._plan)} files, are patch"
                        self._recorder.kept_partial_work(f"{done} {patch.id}. {GO_ON}")
                raise
            if (halt := run.pace.host_fault or run.pace.pause) and not run.pace.proven:
                self._recorder.no_patch(halt.message)
                raise halt
            stop = run.pace.stop
            patch = await asyncio.to_thread(self._save, run, stop)
        results = {item.path: run.results.get(item.path) for item in self._plan}
        if run.pace.is_flawless and not self._has_stale_files:
            self._checkpoints.drop(self._plan)
        return batch_reply(self._recorder.call.id, results, patch, stop, run.reused, self._settings.folders)

    def _check_room(self, window: int) -> None:
        texts = [self._shared.task, self._shared.style, *(file.text for file in self._shared.context)]
        if (tokens := sum(map(budget.estimate_tokens, texts))) > window - budget.answer_cap(window):
            raise budget.too_large(
                f"The task and its context are about {tokens:,} tokens, which leaves no room for a file "
                f"and its answer in the window of {window:,}.",
                "Send less context.",
            )

    def _save(self, run: BatchRun, stop: Stop | None) -> Patch | None:
        self._fail_stale_files(run)
        self._recorder.describe(self._shared.task, [item.path for item in self._plan], run.characters_read)
        not_done = FileResult(failure=Failure("not_done", f"Not done. {stop.reason} {stop.next_step}" if stop else ""))
        results = {item.path: run.results.get(item.path, not_done) for item in self._plan}
        failed = [(path, result.failure.message) for path, result in results.items() if result.failure]
        if not (changed := [result for result in results.values() if result.change]):
            first = f"{len(failed)} of {len(results)} files failed. {': '.join(failed[0])}" if failed else ""
            self._recorder.no_patch(stop.reason if stop else first or "No file needed a change.")
            return None
        proofs = Counter(proof for result in changed for proof in result.proofs)
        patch = build_patch(
            self._recorder.call.id,
            self._workspace,
            [result.change for result in changed if result.change],
            task=self._shared.task,
            only=self._shared.only,
            style=self._shared.style,
            removed=[name for result in changed for name in result.removed],
            proofs=[proof for proof, files in proofs.items() if files == len(changed)],
            account=[line for result in changed for line in result.account],
            unchanged=[path for path, result in results.items() if result.state == "unchanged"],
            failed=failed,
            check=False,
        )
        try:
            self._store.save(patch)
        except OSError as error:
            message = f"The batch's patch cannot be saved in the state folder: {error.strerror}."
            raise SlmError(Code.INVALID_SETTINGS, message, f"Make that folder writable. {GO_ON}") from error
        self._checkpoints.offered_as(patch.id)
        self._recorder.produced(patch.characters_added, patch=True)
        return patch

    def _fail_stale_files(self, run: BatchRun) -> None:
        """A batch takes long, and one file that was edited meanwhile would make `apply` refuse them all."""
        for path, result in list(run.results.items()):
            try:
                if result.change:
                    check_change(self._workspace, result.change)
            except SlmError as refusal:
                self._has_stale_files = True
                run.record(path, FileResult(failure=Failure.of(refusal)))
