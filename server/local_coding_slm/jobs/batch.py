"""A job over many files: choose their units, take up what is stored, run the loop, and assemble each file."""

import asyncio
import os
import secrets
from collections.abc import Sequence
from typing import Any

from local_coding_slm.calls import budget
from local_coding_slm.calls.completion import ModelCaller
from local_coding_slm.calls.inputs import characters_read, gather, source_at
from local_coding_slm.calls.recorder import Recorder
from local_coding_slm.calls.requests import FileArgument
from local_coding_slm.errors import Code
from local_coding_slm.jobs.asking import host_askers
from local_coding_slm.jobs.assemble import BatchFile, assemble, key_of
from local_coding_slm.jobs.files import Assembled, JobFile, SlowPattern, Terms
from local_coding_slm.jobs.format_1 import FinishedFiles
from local_coding_slm.jobs.job import Candidate, Finding, Job, NotNeeded, Outcome, Stop, Unit, Verdict
from local_coding_slm.jobs.kinds.choice import KindByFile
from local_coding_slm.jobs.loop import NOT_REACHED, finding_for, run_job
from local_coding_slm.jobs.plan import MAX_FILES, Item, refusal
from local_coding_slm.jobs.records import Progress
from local_coding_slm.jobs.store import UnitStore
from local_coding_slm.languages.table import language_of

# A thread cannot be cancelled, so it is given little at a time.
_FILES_AT_A_TIME = 25
# Beyond these, parsing a file again costs less than holding it: a kilobyte a line.
_FILES_KEPT_PARSED = 200


class Batch:
    def __init__(
        self, terms: Terms, plan: Sequence[Item], store: UnitStore, older: FinishedFiles, recorder: Recorder
    ) -> None:
        assert terms.workspace
        self._terms, self._workspace, self._store, self._older = terms, terms.workspace, store, older
        self._recorder = recorder
        self._kind = KindByFile(terms)
        self.files = {item.path: BatchFile(item) for item in plan}
        self.outcomes: dict[Unit, Outcome] = {}
        self.characters_read = characters_read(terms.context)
        self.progress = Progress()
        self._failed_before: set[str] = set()
        self._files_at_work = self._files_listed = self._files_ended = 0

    async def choose_units(self) -> None:
        files = list(self.files.values())
        for at in range(0, len(files), _FILES_AT_A_TIME):
            await asyncio.to_thread(list, map(self._choose, files[at : at + _FILES_AT_A_TIME]))
            if self._files_at_work > MAX_FILES:
                message = f"More than {MAX_FILES:,} files need work, which is the limit."
                raise budget.too_large(message, "Name fewer files, or narrow `matching`.")

    async def run(self, model: ModelCaller, attempts: int, deadline: float | None) -> Stop | None:
        # With `matching` or `missing`, the journal would otherwise list thousands of files that have no part in it.
        listed = [each for each in self.files.values() if each.file or not self._terms.narrows or self._failure(each)]
        self._recorder.batch_began([each.item.path for each in listed])
        for each in listed:
            if not each.open_units:
                self._report(each)
        # What failed last time goes last, or it could stop the job again before any other unit had its turn.
        in_turn = sorted(self.files.values(), key=lambda each: each.item.path in self._failed_before)
        units = [unit for each in in_turn for unit in each.units]
        self.progress.begin(units, self.outcomes)
        self._files_ended, self._files_listed = sum(not each.open_units for each in listed), len(listed)
        self._report_progress()
        seed = secrets.randbelow(1 << 30) if self._failed_before else 0
        job: Job[Any] = Job(self._kind, units, (), attempts, self.outcomes, self._ended, deadline, seed)
        shown = {source.path: source for each in listed if each.file for source in each.file.sources}
        model = await asyncio.to_thread(model.withholding, [*self._terms.context, *shown.values()])
        return await run_job(job, *host_askers(model))

    def assemble(self) -> None:
        for each in self.files.values():
            for unit in assemble(each, self._kind, self._terms, self.outcomes):
                self._store.keep(each.key, unit.name, self.outcomes[unit])
            self._set_aside(each)
            if self._is_reached(each) or each.change:
                self._report(each)
            else:
                self._recorder.file_state(each.item.path, "waiting")
        self.progress.begin(self.outcomes, self.outcomes)

    @property
    def can_go_on(self) -> bool:
        return any(isinstance(each.verdict, Finding) and not each.verdict.final for each in self.outcomes.values())

    def close(self, patch_id: str) -> None:
        """What is stored stays only if another run could do better."""
        if self.can_go_on:
            for each in self.files.values():
                if each.change:
                    settled = [unit.name for unit in each.units if self.outcomes[unit].state != "failed"]
                    self._store.offered(each.key, patch_id, each.key_after_change(), settled)
        else:
            self._store.drop(each.key for each in self.files.values() if each.key)
            self._store.drop(each.key_after_change() for each in self.files.values() if each.change)
            for each in self.files.values():
                self._older.drop(each.item.selections)

    @property
    def has_results(self) -> bool:
        return any(
            each.state == "done" or (each.attempts and each.state != "failed") for each in self.outcomes.values()
        )

    def not_reached(self) -> int:
        return sum(not self._is_reached(each) for each in self.files.values())

    def _is_reached(self, each: BatchFile) -> bool:
        return all(self.outcomes[unit].verdict is not NOT_REACHED for unit in each.units)

    def _choose(self, each: BatchFile) -> None:
        whole = Unit(each.item.path, "")
        verdicts: dict[Unit, Verdict | None]
        try:
            file = self._read(each.item)
            verdicts = self._recalled(each, file) if file else {}
        except SlowPattern:
            raise refusal("`matching` takes seconds on one file.", "Give a simpler expression.") from None
        except Exception as fault:
            finding = finding_for(fault)
            # A search passes over a picture in the same way.
            is_no_code = finding.error == Code.INVALID_INPUT and not language_of(each.item.path)
            verdicts = {} if is_no_code and self._terms.narrows else {whole: finding}
        each.units = list(verdicts := verdicts or {whole: NotNeeded()})
        each.open_units = sum(verdict is None for verdict in verdicts.values())
        self.outcomes |= {unit: Outcome(verdict) for unit, verdict in verdicts.items() if verdict}
        self._files_at_work += bool(each.file)
        self._set_aside(each)

    def _set_aside(self, each: BatchFile) -> None:
        if each.file and self._files_at_work > _FILES_KEPT_PARSED:
            each.file.set_aside()

    def _read(self, item: Item) -> JobFile | None:
        """None if it cannot hold a unit."""
        workspace = self._workspace
        if self._terms.matching and not self._terms.matches(source_at(workspace, item.path).text):
            return None
        extended = not item.is_edit and os.path.lexists(workspace.locate(item.target).real)
        paths = [FileArgument(path=path) for path in (*item.selections, *[item.target] * extended)]
        sources = gather({}, paths, len(paths), lambda: workspace)
        # There is nothing to test or to comment in an empty file, such as a package's marker.
        if not sources[0].text.strip() and (self._terms.only in ("comments", "annotations") or not item.is_edit):
            return None
        return JobFile(sources[0], item.target, sources[-1] if extended or item.is_edit else None)

    def _recalled(self, each: BatchFile, file: JobFile) -> dict[Unit, Verdict | None]:
        each.key = key_of(each.item, file, file.existing.exact if file.existing else None)
        verdicts: dict[Unit, Verdict | None]
        if finished := self._older.recall(each.item.selections, file):
            each.assembled, each.is_reused = finished if isinstance(finished, Assembled) else None, True
            verdicts = {Unit(each.item.path, ""): finished if isinstance(finished, NotNeeded) else Candidate("")}
        else:
            verdicts, stored = dict(self._kind.units(file)), self._store.recall(each.key)
            for unit, verdict in verdicts.items():
                if isinstance(verdict, Finding):
                    verdicts[unit] = Finding(verdict.error, verdict.message, final=True)
                elif verdict is None and unit.name in stored:
                    verdicts[unit] = stored[unit.name]
                    each.is_reused |= bool(stored[unit.name])
                    self._failed_before |= set() if stored[unit.name] else {unit.path}
        if each.is_reused or not all(isinstance(verdict, NotNeeded) for verdict in verdicts.values()):
            each.file = file
            self.characters_read += characters_read(file.sources)
        return verdicts

    def _ended(self, unit: Unit, outcome: Outcome) -> None:
        each = self.files[unit.path]
        self._store.keep(each.key, unit.name, outcome)
        # With the strong model, a unit ends a second time.
        if self.progress.ended(unit, outcome):
            each.open_units -= 1
            self._files_ended += not each.open_units
        if not each.open_units:
            self._report(each)
            self._set_aside(each)
        self._report_progress()

    def _failure(self, each: BatchFile) -> str | None:
        return next((finding.message for _, finding in each.failures(self.outcomes)), None)

    def _report(self, each: BatchFile) -> None:
        self._recorder.file_state(each.item.path, each.state(self.outcomes), error=self._failure(each))

    def _report_progress(self) -> None:
        self._recorder.time_left(self.progress.seconds_left)
        self._recorder.part = f"{self._files_ended} of {self._files_listed} files done{self.progress.time_in_words}"
