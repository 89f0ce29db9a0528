"""The five coding tools."""

import asyncio
from dataclasses import replace
from typing import Literal

from pydantic import Field

from local_coding_slm.calls import budget
from local_coding_slm.calls.completion import ModelCaller
from local_coding_slm.calls.inputs import FindWorkspace, Source, characters_read, gather
from local_coding_slm.calls.recorder import Recorder
from local_coding_slm.calls.requests import Answer, FileArgument, Name, Request, Words
from local_coding_slm.config.settings import Settings
from local_coding_slm.edits.answers import selections_of
from local_coding_slm.edits.assignment import Assignment, Only
from local_coding_slm.edits.limits.limiting import check_provable
from local_coding_slm.edits.narrowing import Narrowed, kind_asked, narrowing_note
from local_coding_slm.edits.proposal import Proposal
from local_coding_slm.edits.question import Question, question_for
from local_coding_slm.errors import SlmError
from local_coding_slm.patches.building import build_patch
from local_coding_slm.patches.patch import Change, Patch
from local_coding_slm.patches.problems import Problem
from local_coding_slm.patches.store import PatchStore
from local_coding_slm.tasks.citations.notes import prose_notes
from local_coding_slm.tasks.code.attempts import best_proposal
from local_coding_slm.tasks.code.reply import answer_reply, patch_reply
from local_coding_slm.tasks.code.revision import continued, with_carried

MAX_FILES = 12


class ReadingRequest(Request):
    task: Words
    files: tuple[FileArgument, ...] = ()
    language: str = ""
    style: str = ""
    max_tokens: int | None = Field(default=None, ge=1, le=budget.MAX_TOKENS, strict=True)


class WritingRequest(ReadingRequest):
    save: bool = False
    only: Literal[Only, "any"] | None = None
    revise: Name | None = None
    allow_removals: bool = False


class ReadingWork:
    def __init__(
        self, request: ReadingRequest, settings: Settings, workspace: FindWorkspace, recorder: Recorder
    ) -> None:
        assignment = _described(_assignment(request, workspace, recorder), recorder)
        self._assignment = replace(assignment, sources=tuple(source.masked() for source in assignment.sources))
        self._window, self._question = settings.num_ctx, _first_question(self._assignment, settings.num_ctx)

    async def __call__(self, model: ModelCaller) -> Answer:
        question = self._question if model.window == self._window else _first_question(self._assignment, model.window)
        text = await model.ask(question.messages, question.max_tokens)
        assignment = self._assignment
        return Answer(text, await prose_notes(assignment.tool, text, assignment.texts, assignment.task))


class WritingWork:
    def __init__(
        self, request: WritingRequest, settings: Settings, workspace: FindWorkspace, recorder: Recorder
    ) -> None:
        self._store = PatchStore(settings.folders.state)
        self._parent = self._store.load(request.revise) if request.revise else None
        self._carried: list[Change] = []
        assignment = replace(
            _assignment(request, workspace, recorder, self._parent),
            only=None if request.only == "any" else request.only,
            allow_removals=request.allow_removals,
        )
        if request.save or self._parent:
            assignment = replace(assignment, workspace=workspace())
        if self._parent:
            named = [file.path for file in request.files if file.path]
            assignment, self._carried = continued(assignment, self._parent, workspace(), named, MAX_FILES)
        self._narrowed = None if request.only or self._parent else _narrowed(assignment)
        assignment = replace(assignment, only=assignment.only or self._narrowed)
        self._assignment = _described(assignment, recorder)
        check_provable(assignment)
        # The agent waits for a single call, so it gets fewer attempts than a job unless the user has set their number.
        attempts = settings.attempts_each() if "attempts" in settings.model_fields_set else settings.repairs + 1
        self._attempts = attempts if assignment.workspace else 1
        # So that a prompt that no window holds is refused before a host is asked.
        self._window, self._question = settings.num_ctx, _first_question(assignment, settings.num_ctx)

    async def __call__(self, model: ModelCaller) -> Answer:
        assignment, question = self._assignment, self._question
        if model.window != self._window:
            question = await asyncio.to_thread(_first_question, assignment, model.window)
        # A revision shows files as the earlier patch left them.
        drafted = [Source(path, text, inline=True) for path, text in assignment.first_draft.files.items() if text]
        model = await asyncio.to_thread(model.withholding, [*assignment.sources, *drafted])
        answer = await self._reply(await best_proposal(assignment, question, model, self._attempts), model)
        return replace(answer, notes=(*answer.notes, narrowing_note(self._narrowed))) if self._narrowed else answer

    async def _reply(self, proposal: Proposal, model: ModelCaller) -> Answer:
        assignment = self._assignment
        if assignment.workspace and proposal.changes:
            try:
                patch = await asyncio.to_thread(self._save, model.recorder.call.id, proposal)
            except OSError as error:
                unsaved = Problem("unreadable", detail=f"the state folder cannot be written ({error.strerror})")
                proposal = replace(proposal, changes=(), problems=(unsaved,))
            else:
                model.recorder.produced(patch.characters_added, patch=True, held=patch.held)
                return patch_reply(patch, proposal, model.settings.folders)
        if assignment.workspace:
            model.recorder.no_patch(f"{proposal.problems[0]}.")
        is_limited = bool(assignment.only or any(source.selection for source in assignment.sources))
        return answer_reply(proposal, saving=bool(assignment.workspace), is_limited=is_limited)

    def _save(self, patch_id: str, proposal: Proposal) -> Patch:
        assignment, parent = self._assignment, self._parent
        assert assignment.workspace
        proposal = with_carried(proposal, parent, self._carried) if parent else proposal
        patch = build_patch(
            patch_id,
            assignment.workspace,
            proposal.changes,
            task=assignment.whole_mandate.task,
            only=assignment.only,
            style=assignment.style,
            parent=parent.id if parent else None,
            removed=proposal.removed,
            problems=proposal.problems,
            proofs=proposal.proofs,
            account=proposal.account,
            check=False,
        )
        self._store.save(patch)
        return patch


def _assignment(
    request: ReadingRequest, workspace: FindWorkspace, recorder: Recorder, revised: Patch | None = None
) -> Assignment:
    texts = {"task": request.task, "style": request.style, "language": request.language}
    # A file that the revised patch creates is not on the disk.
    created = {change.path for change in revised.changes if change.before is None} if revised else set()
    sources = gather(texts, [file for file in request.files if file.path not in created], MAX_FILES, workspace)
    on_disk = revised or getattr(request, "save", False) or not all(source.inline for source in sources)
    return Assignment(
        workspace().relative_in(request.task) if on_disk else request.task,
        tuple(sources),
        recorder.call.tool,
        style=request.style,
        language=request.language,
        max_tokens=request.max_tokens,
    )


def _narrowed(assignment: Assignment) -> Narrowed | None:
    """Only where the limit can be proved for every file, or it would discard the work on the others."""
    if (kind := kind_asked(assignment.task)) is None or not assignment.sources or assignment.brief.writes_tests:
        return None
    try:
        for source in assignment.sources:
            check_provable(replace(assignment, sources=(source,), only=kind))
    except SlmError:
        return None
    return kind


def _described(assignment: Assignment, recorder: Recorder) -> Assignment:
    paths = [source.path for source in assignment.sources]
    recorder.describe(assignment.task, paths, characters_read(assignment.sources))
    return assignment


def _first_question(assignment: Assignment, window: int) -> Question:
    texts = assignment.first_draft.over(assignment.texts)
    return question_for(assignment, texts, selections_of(assignment), window)
