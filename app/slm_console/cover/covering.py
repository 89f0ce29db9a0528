"""`cover`: measure, draft, check, and apply one patch."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from local_coding_slm.calls.completion import ModelCaller
from local_coding_slm.calls.in_process import run_async, with_model
from local_coding_slm.calls.inputs import Source, plain, source_at
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.jobs.asking import host_askers
from local_coding_slm.journal.records import new_id
from local_coding_slm.patches.building import build_patch, make_change
from local_coding_slm.patches.patch import Change
from local_coding_slm.patches.store import PatchStore
from local_coding_slm.workspace.expansion import expand
from local_coding_slm.workspace.root import Workspace
from slm_console.cover.drafting import Drafting, Progress
from slm_console.cover.language import Coverage, Project, Subject, Suite, Unusable
from slm_console.cover.languages import MakeSuite, suite_for
from slm_console.cover.outcome import CoverReceipt, Failure
from slm_console.cover.runners import Runners
from slm_console.running.runner import Allowances, open_runner

_MOST_FILES, _MOST_LISTED, _MOST_RUNNERS = 5000, 100_000, 4
_TASK = "Write the tests that are missing."


@dataclass(frozen=True)
class Order:
    paths: Sequence[str]
    command: str = ""
    target: str = ""
    prove: bool = False
    applies: bool = True
    attempts: int = 3
    deadline: float | None = None
    """By `time.monotonic`."""
    allowances: Allowances = field(default_factory=Allowances)


def cover(
    workspace: Workspace, store: PatchStore, order: Order, on_progress: Callable[[Progress], None] = lambda _: None
) -> CoverReceipt:
    stop = threading.Event()
    runners = Runners(
        lambda: open_runner(workspace.root, order.allowances, is_stopped=stop.is_set, also=workspace.other_roots),
        min(_MOST_RUNNERS, max(2, os.cpu_count() or 1)),
    )
    with closing(runners):
        try:
            return _Covering(Project(workspace, runners, order.command, order.target), store, order, on_progress).run()
        finally:
            stop.set()


class _Covering:
    def __init__(self, project: Project, store: PatchStore, order: Order, tell: Callable[[Progress], None]) -> None:
        self._project, self._workspace, self._store = project, project.workspace, store
        self._order, self._tell = order, tell
        self._receipt = CoverReceipt()
        self._subjects: dict[Subject, Suite] = {}
        self._sources: list[Source] = []
        self._existing: dict[str, Source | None] = {}

    def run(self) -> CoverReceipt:
        receipt = self._receipt
        self._tell(Progress("measuring coverage"))
        for make_suite, sources in self._sources_by_suite().items():
            self._measure(make_suite, sources)
        receipt.after = dict(receipt.before)
        texts = {path: source.text if source else None for path, source in self._existing.items()}
        order, at_once = self._order, self._project.runners.most
        drafting = Drafting(list(self._subjects), texts, order.attempts, order.deadline, at_once, self._tell)
        reasons = self._keep(self._draft(drafting), drafting) if self._subjects else {}
        if drafting.stop:
            receipt.notes.append(f"The model was not asked for all: {drafting.stop.reason}")
        for subject in self._subjects:
            receipt.suspects += subject.suspects
            for unit in subject.functions:
                if receipt.after[unit.path].gaps(unit.lines) < receipt.before[unit.path].gaps(unit.lines):
                    receipt.done += 1
                else:
                    reason = reasons.get(subject.test_path) or drafting.obstacles.get(unit) or subject.obstacle(unit)
                    receipt.failed.append(Failure(unit.path, unit.name, reason))
        return receipt

    def _sources_by_suite(self) -> dict[MakeSuite, list[Source]]:
        found: dict[MakeSuite, list[Source]] = {}
        named = expand(self._workspace, self._order.paths, _MOST_LISTED)
        paths = {path: suite for path in named if (suite := suite_for(path))}
        if not paths:
            message = "There is no Python, JavaScript or TypeScript source there, other than tests."
            raise SlmError(Code.INVALID_INPUT, message, "Name the code to be tested, as in `cover src/`.")
        if len(paths) > _MOST_FILES:
            message = f"There are {len(paths):,} source files, and the limit is {_MOST_FILES:,}."
            raise SlmError(Code.INPUT_TOO_LARGE, message, "Name a smaller folder.")
        for path, suite in paths.items():
            try:
                source = source_at(self._workspace, path)
            except SlmError as error:
                if error.code is Code.FILE_NOT_FOUND:
                    raise
                self._receipt.failed.append(Failure(path, "", error.message))
            else:
                found.setdefault(suite, []).append(source)
        return found

    def _measure(self, make_suite: MakeSuite, sources: Sequence[Source]) -> None:
        try:
            suite = make_suite(self._project, sources)
            self._receipt.before |= (before := suite.measure({}))
        except Unusable as reason:
            self._receipt.failed.append(Failure(sources[0].path if len(sources) == 1 else "*", "", str(reason)))
            return
        for source in sources:
            try:
                if (subject := suite.subject(source, before.get(source.path))).functions:
                    path = subject.test_path
                    self._existing[path] = source_at(self._workspace, path) if self._workspace.has(path) else None
                    self._subjects[subject] = suite
                    self._sources.append(source)
            except (Unusable, SlmError) as reason:
                self._receipt.failed.append(Failure(source.path, "", str(reason)))

    def _draft(self, drafting: Drafting) -> str:
        """Gives the patch's id, which is that of the call if there is one."""
        began: list[str] = []

        async def work(model: ModelCaller) -> None:
            began.append(model.recorder.call.id)
            paths = [source.path for source in self._sources]
            model.recorder.describe(_TASK, paths, sum(len(source.exact) for source in self._sources))
            await drafting.run(host_askers(model.withholding(self._sources)))
            added = (len(drafting.texts[path] or "") - len(self._earlier(path)) for path in drafting.written)
            model.recorder.produced(sum(added), patch=bool(drafting.written))

        try:
            with_model("slm-cover", "local_batch", work)
        except SlmError as error:
            if began:
                raise
            self._receipt.notes.append(f"No model was asked, so only the search ran: {error.message} {error.next_step}")
            run_async(drafting.run(()))
        return began[0] if began else new_id("c")

    def _earlier(self, path: str) -> str:
        return source.text if (source := self._existing[path]) else ""

    def _keep(self, patch_id: str, drafting: Drafting) -> Mapping[str, str]:
        """Gives the reason for each test file that is not kept."""
        from slm_console.verify.verification import verify_patch

        if not drafting.written:
            return {}
        receipt, order = self._receipt, self._order
        self._tell(Progress("checking the tests"))
        self._save(patch_id, {path: drafting.texts[path] or "" for path in sorted(drafting.written)})
        suites: dict[Suite, dict[str, None]] = {}
        for subject, suite in self._subjects.items():
            if subject.test_path in drafting.written:
                suites.setdefault(suite, {})[subject.test_path] = None
        command = "; ".join(dict.fromkeys(suite.check(list(paths)) for suite, paths in suites.items()))
        checked = verify_patch(self._store, patch_id, command, prove=order.prove)
        receipt.id, receipt.files, receipt.applied = patch_id, checked.kept, order.applies and bool(checked.kept)
        receipt.tests = sum(drafting.written[path] for path in checked.kept)
        kept = {path: plain(source_at(self._workspace, path).exact) for path in checked.kept}
        self._tell(Progress("measuring coverage"))
        for suite, paths in suites.items():
            receipt.after |= self._measured_again(suite, {path: kept[path] for path in paths if path in kept})
        return checked.reasons

    def _measured_again(self, suite: Suite, files: Mapping[str, str]) -> Mapping[str, Coverage]:
        try:
            return suite.measure(files) if files else {}
        except Unusable as reason:
            self._receipt.notes.append(f"Coverage could not be measured again: {reason}")
            return {}

    def _save(self, patch_id: str, texts: Mapping[str, str]) -> None:
        changes = [self._change(path, text) for path, text in texts.items()]
        self._store.save(build_patch(patch_id, self._workspace, changes, task=_TASK))

    def _change(self, path: str, text: str) -> Change:
        sources = [subject.functions[0].path for subject in self._subjects if subject.test_path == path]
        if (earlier := self._existing[path]) is None:
            return make_change(path, None, text, sources=sources)
        if "\r\n" in earlier.exact:
            text = text.replace("\n", "\r\n")
        text = "\ufeff" * earlier.exact.startswith("\ufeff") + text
        return make_change(path, earlier.exact, text, encoding=earlier.encoding, sources=sources)
