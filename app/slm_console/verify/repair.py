"""Asking the model to mend the files at fault: a job whose units are those files, and whose gate is the check."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from local_coding_slm.calls.in_process import run_async, with_model
from local_coding_slm.calls.inputs import Source, source_at
from local_coding_slm.config.settings import load_settings
from local_coding_slm.edits.answers import proposal_from
from local_coding_slm.edits.assignment import Assignment, Only
from local_coding_slm.edits.question import question_for
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.guard.secrets import check_file
from local_coding_slm.guard.withholding import StandIns
from local_coding_slm.jobs.asking import host_askers
from local_coding_slm.jobs.job import Asker, Candidate, Finding, Job, Outcome, Prompt, Reply, Unit, Verdict
from local_coding_slm.jobs.loop import run_job
from local_coding_slm.jobs.waiting import StoredAnswers
from local_coding_slm.languages.import_hint import import_hint
from local_coding_slm.patches.patch import Patch
from slm_console.verify.examination import Examiner
from slm_console.verify.excerpts import excerpt
from slm_console.verify.inspection import inspected
from slm_console.verify.repair_rules import objection_to
from slm_console.verify.sorting import Sorting
from slm_console.verify.versions import Flaw, Version, Versions, live

_MOST_LINES = 40
_MOST_SOURCES = 3
_LIMITS: dict[str | None, Only] = {"comments": "comments", "annotations": "annotations"}


@dataclass(frozen=True)
class Repairs:
    versions: Versions = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    """Why a file has none."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class _Faulty(Unit):
    version: Version
    """With its tests that break, and without those whose assertion fails."""
    flaws: tuple[Flaw, ...]


def repair(
    patch: Patch, examiner: Examiner, versions: Versions, sorting: Sorting, is_stopped: Callable[[], bool]
) -> Repairs:
    if not (units := list(_faulty_files(versions, sorting))):
        return Repairs()
    gate, mending = _CheckGate(examiner, versions, sorting), _Mending(patch, examiner, versions)
    job, notes = Job(mending, units, [gate]), []
    shown = [source for unit in units for source in mending.sources_of(unit)]
    try:
        if not (settings := load_settings()).repairs:
            return Repairs()
        job.attempts = settings.attempts_each()
        examiner.trials.tell(f"Repairing {len(units)} of {len(versions)} files")
        stand_ins = StandIns([(source.path, source.text) for source in shown])
        workspace = examiner.trials.check.workspace
        stored = StoredAnswers(patch.id, workspace, settings.folders.state, settings.num_ctx, stand_ins, _identity)
        try:
            with_model(
                "slm-verify",
                "local_code",
                lambda model: _until_stopped(job, host_askers(model.withholding(shown)), is_stopped),
                origin="check",
            )
        except SlmError as error:
            if error.code is not Code.CONNECTION_FAILURE:
                raise
            job.outcomes = {unit: each for unit, each in job.outcomes.items() if each.state == "done"}
            run_async(_until_stopped(job, [stored], is_stopped))
        if waits := stored.leave_questions():
            notes.append(f"No repair was made yet, since no host can be reached from this shell. {waits}")
    except SlmError as error:
        notes.append(f"No repair was made: {error.message}")
    examiner.trials.runner.heed_stop()
    failures = {
        unit.path: f"No repair: {each.verdict.message}"
        for unit, each in job.outcomes.items()
        if isinstance(each.verdict, Finding) and not notes
    }
    return Repairs(gate.accepted, failures, notes)


async def _until_stopped(job: Job[_Faulty], askers: Sequence[Asker], is_stopped: Callable[[], bool]) -> None:
    task = asyncio.create_task(run_job(job, *askers))
    while not task.done() and not is_stopped():
        await asyncio.wait([task], timeout=0.1)
    task.cancel()
    with suppress(asyncio.CancelledError):
        if (stop := await task) and stop.cause:
            raise stop.cause


def _identity(prompt: Prompt, path: str) -> object:
    """What the check prints differs from run to run, while a patch's file does not."""
    return [path, prompt.seed]


def _faulty_files(versions: Versions, sorting: Sorting) -> Iterator[_Faulty]:
    bad = {piece[0]: attempt for piece, attempt in sorting.bad.items()}
    has_bad_code = any(not versions[path].is_test for path in bad)
    for path, version in live(versions).items():
        faults = bad[path].faults if path in bad else ()
        judged = bad[path].versions[path] if path in bad else sorting.good.get(path, version)
        is_hopeless = any(fault.earlier or fault.is_final for fault in faults) or (has_bad_code and version.is_test)
        flaws = [*(fault.flaw for fault in faults), *(flaw for _, flaw in judged.dropped if flaw.cause == "error")]
        if flaws and version.text is not None and not is_hopeless:
            settled = {name: flaw for name, flaw in judged.dropped if flaw.cause != "error"}
            rest = version.without({case: settled[case.name] for case in version.new_cases if case.name in settled})
            yield _Faulty(path, "", rest, tuple(flaws))


class _Mending:
    def __init__(self, patch: Patch, examiner: Examiner, versions: Versions) -> None:
        self._patch, self._workspace, self._versions = patch, examiner.trials.check.workspace, versions

    def groups(self, units: Sequence[_Faulty], window: int, attempt: int) -> list[Sequence[_Faulty]]:
        return [units]

    def prompt(self, group: Sequence[_Faulty], window: int, earlier: Sequence[Outcome]) -> Prompt:
        assignment = self._assignment(group[0])
        try:
            question = question_for(assignment, assignment.texts, {}, window)
        except SlmError:
            question = question_for(replace(assignment, context=assignment.context[-1:]), assignment.texts, {}, window)
        return Prompt(question.messages, question.max_tokens)

    def read(self, group: Sequence[_Faulty], reply: Reply) -> list[Verdict]:
        unit, assignment = group[0], self._assignment(group[0])
        if reply.is_cut:
            return [Finding("output_limit", "The model's answer was cut off.")]
        # A whole new file stands by itself. Merged with the faulty one, it would get the faults back.
        afresh = [replace(assignment, sources=(), target=unit.path)] * (unit.version.earlier is None)
        objection = ""
        for reading in [*afresh, assignment]:
            proposal = proposal_from(reply.text, reading)
            text = proposal.draft.files.get(unit.path)
            if proposal.problems or not text or text == unit.version.plain:
                objection = f"has a problem: {next(iter(proposal.problems), 'it does not change this file')}"
            elif not (objection := objection_to(unit.version, text, unit.flaws, self._patch.only)):
                return [Candidate(text)]
        return [Finding("unasked", f"The model's answer {objection}.")]

    def sources_of(self, unit: _Faulty) -> list[Source]:
        return [Source(unit.path, unit.version.plain, inline=True), *self._sources(unit.version)]

    def _assignment(self, unit: _Faulty) -> Assignment:
        version, path, workspace = unit.version, unit.path, self._workspace
        task = f"A check fails on {path}; check-output.txt has what it printed. Correct the error in {path} alone."
        task += " Keep each test's expected values as they are." * version.is_test
        sources = list(self._sources(version))
        if version.is_test and sources:
            task += f" {import_hint(sources[0].path, path, workspace.has)}"
        printed = "\n".join(dict.fromkeys(flaw.evidence or flaw.message for flaw in unit.flaws))
        output = Source("check-output.txt", "\n".join(excerpt(printed, _MOST_LINES, workspace.root)), inline=True)
        check_file(path, version.plain)
        return Assignment(
            task,
            (Source(path, version.plain, inline=True),),
            context=(*sources, output),
            style=self._patch.style,
            only=_LIMITS.get(self._patch.only),
        )

    def _sources(self, version: Version) -> Iterator[Source]:
        for path in [path for path in version.change.sources if path != version.path][:_MOST_SOURCES]:
            with suppress(SlmError):
                is_changed = path in self._versions
                source = (
                    Source(path, self._versions[path].plain, True) if is_changed else source_at(self._workspace, path)
                )
                check_file(path, source.text)
                yield source


class _CheckGate:
    """Candidates that arrive during a run are judged together in the next."""

    def __init__(self, examiner: Examiner, versions: Versions, sorting: Sorting) -> None:
        self.accepted: Versions = {}
        self._examiner, self._versions, self._good = examiner, versions, dict(sorting.good)
        self._waiting: Versions = {}
        self._turn = asyncio.Lock()

    async def __call__(self, candidates: Mapping[_Faulty, Candidate], /) -> dict[_Faulty, Verdict]:
        for unit, candidate in candidates.items():
            version = unit.version.repaired_to(candidate.text)
            self._waiting[unit.path] = inspected(version, self._examiner.trials.check.workspace, self._versions)
        async with self._turn:
            waiting, self._waiting = self._waiting, {}
            if waiting:
                await asyncio.to_thread(self._judge, waiting)
        refusal = Finding("unasked", "The model's answer did not help.")
        return {unit: refusal for unit in candidates if unit.path not in self.accepted}

    def _judge(self, waiting: Versions) -> None:
        settled = {path: version for path, version in self._good.items() if path not in waiting}
        passing = live(Sorting(self._examiner, waiting, settled).good)
        for path in waiting.keys() & passing.keys():
            if path not in live(self._good) or len(passing[path].new_cases) > len(self._good[path].new_cases):
                self.accepted[path] = self._good[path] = passing[path]
