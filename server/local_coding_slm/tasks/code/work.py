"""The five coding tools."""

import asyncio
from dataclasses import replace

from pydantic import Field

from local_coding_slm.calls import budget
from local_coding_slm.calls.completion import ModelCaller
from local_coding_slm.calls.inputs import FindWorkspace, Source, characters_read, gather
from local_coding_slm.calls.recorder import Recorder
from local_coding_slm.calls.requests import Answer, FileArgument, Name, Request, Words
from local_coding_slm.config.settings import Settings
from local_coding_slm.edits.assignment import Assignment, Only
from local_coding_slm.edits.limits.limiting import check_provable
from local_coding_slm.edits.proposal import Proposal
from local_coding_slm.edits.question import Question, pieces_of, question_for
from local_coding_slm.patches.building import build_patch
from local_coding_slm.patches.patch import Change, Patch
from local_coding_slm.patches.problems import Problem
from local_coding_slm.patches.store import PatchStore
from local_coding_slm.tasks.citations.notes import prose_notes
from local_coding_slm.tasks.code.propose import propose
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
    only: Only | None = None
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
            only=request.only,
            allow_removals=request.allow_removals,
        )
        if request.save or self._parent:
            assignment = replace(assignment, workspace=workspace(), repairs=settings.repairs)
        if self._parent:
            assignment, self._carried = continued(assignment, self._parent, workspace(), MAX_FILES)
        self._assignment = _described(assignment, recorder)
        check_provable(assignment)
        # So that a prompt that no window holds is refused before a host is asked.
        self._window, self._question = settings.num_ctx, _first_question(assignment, settings.num_ctx)

    async def __call__(self, model: ModelCaller) -> Answer:
        assignment = self._assignment
        # A revision shows files as the earlier patch left them.
        drafted = [Source(path, text, inline=True) for path, text in assignment.first_draft.files.items() if text]
        model = await asyncio.to_thread(model.withholding, [*assignment.sources, *drafted])
        proposal = await propose(assignment, model, self._question if model.window == self._window else None)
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
            task=assignment.whole_intent.task,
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


def _described(assignment: Assignment, recorder: Recorder) -> Assignment:
    paths = [source.path for source in assignment.sources]
    recorder.describe(assignment.task, paths, characters_read(assignment.sources))
    return assignment


def _first_question(assignment: Assignment, window: int) -> Question:
    texts = assignment.first_draft.over(assignment.texts)
    return question_for(assignment, texts, pieces_of(assignment, window)[0], window)
