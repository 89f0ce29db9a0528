"""`cover`: measure, draft, check, and apply one patch."""

import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from local_coding_slm.calls.inputs import Source, source_at
from local_coding_slm.config.host import Tier
from local_coding_slm.config.settings import Settings
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.jobs.job import Asker, Candidate, Finding, Outcome, Prompt, Unit
from local_coding_slm.jobs.loop import NOT_REACHED
from local_coding_slm.jobs.records import Progress
from local_coding_slm.patches.building import build_patch, make_change
from local_coding_slm.patches.patch import Change
from local_coding_slm.patches.store import PatchStore
from local_coding_slm.workspace.expansion import expand
from local_coding_slm.workspace.root import Workspace
from slm_console.cover.drafting import Drafting
from slm_console.cover.language import Coverage, Project, Subject, Suite, Unusable
from slm_console.cover.languages import MakeSuite, suite_for
from slm_console.cover.outcome import CoverReceipt, Failure
from slm_console.cover.runners import Runners
from slm_console.delegation.asking import Delegation, Yield
from slm_console.display import some_of
from slm_console.running.runner import Allowances, open_runner
from slm_console.verify.verification import verify_patch

_MOST_FILES, _MOST_LISTED, _MOST_RUNNERS = 5000, 100_000, 4
TASK = "Write the tests that are missing."


@dataclass(frozen=True)
class Order:
    id: str
    """Of the job, its call and its patch."""
    paths: Sequence[str]
    command: str = ""
    target: str = ""
    prove: bool = False
    applies: bool = True
    attempts: int = 3
    deadline: float | None = None
    """By `time.monotonic`."""
    allowances: Allowances = field(default_factory=Allowances)
    model: Tier = "fast"


def cover(
    workspace: Workspace, settings: Settings, order: Order, progress: Progress, stop: threading.Event
) -> CoverReceipt:
    """Setting `stop` ends it with an SlmError, and no file changes."""
    runners = Runners(
        lambda: open_runner(workspace.root, order.allowances, is_stopped=stop.is_set, also=workspace.other_roots),
        min(_MOST_RUNNERS, max(2, os.cpu_count() or 1)),
    )
    with closing(runners):
        try:
            return _Covering(Project(workspace, runners, order.command, order.target), settings, order, stop).run(
                progress
            )
        finally:
            stop.set()


class _Covering:
    def __init__(self, project: Project, settings: Settings, order: Order, stop: threading.Event) -> None:
        self._project, self._workspace, self._settings = project, project.workspace, settings
        self._order, self._stop = order, stop
        self._receipt = CoverReceipt()
        self._subjects: dict[Subject, Suite] = {}
        self._sources: list[Source] = []
        self._existing: dict[str, Source | None] = {}

    def run(self, progress: Progress) -> CoverReceipt:
        receipt = self._receipt
        for make_suite, sources in self._sources_by_suite().items():
            self._measure(make_suite, sources)
        receipt.after = dict(receipt.before)
        progress.figures = {"before": receipt.as_json()["before"]}
        texts = {path: source.text if source else None for path, source in self._existing.items()}
        order, at_once = self._order, self._project.runners.most
        drafting = Drafting(list(self._subjects), texts, order.attempts, order.deadline, at_once, progress)
        if self._subjects:
            self._draft(drafting)
        reasons = self._keep(drafting) if drafting.written else {}
        for subject in self._subjects:
            receipt.suspects += subject.suspects
            for unit in subject.functions:
                if receipt.after[unit.path].gaps(unit.lines) < receipt.before[unit.path].gaps(unit.lines):
                    receipt.done += 1
                else:
                    reason = reasons.get(subject.test_path) or drafting.obstacles.get(unit) or subject.obstacle(unit)
                    receipt.failed.append(Failure(unit.path, unit.name, reason))
        _conclude(progress, receipt)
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

    def _draft(self, drafting: Drafting) -> None:
        async def work(askers: Sequence[Asker]) -> Yield:
            await drafting.run(askers)
            added = (len(drafting.texts[path] or "") - len(self._earlier(path)) for path in drafting.written)
            return Yield(sum(added), drafting.stop)

        order = self._order
        delegation = Delegation("cover", order.id, TASK, list(order.paths), order.model, self._sources, _naming)
        self._receipt.notes += delegation.run(work, self._workspace, self._settings, self._stop)

    def _earlier(self, path: str) -> str:
        return source.text if (source := self._existing[path]) else ""

    def _keep(self, drafting: Drafting) -> Mapping[str, str]:
        """Gives the reason for each test file that is not kept."""
        receipt, order = self._receipt, self._order
        suites: dict[Suite, dict[str, None]] = {}
        for subject, suite in self._subjects.items():
            if subject.test_path in drafting.written:
                suites.setdefault(suite, {})[subject.test_path] = None
        command = "; ".join(dict.fromkeys(suite.check(list(paths)) for suite, paths in suites.items()))
        store = self._saved({path: drafting.texts[path] or "" for path in sorted(drafting.written)})
        checked = verify_patch(
            store,
            order.id,
            command,
            prove=order.prove,
            repairs=False,
            applies=order.applies,
            allowances=order.allowances,
            cwd=self._workspace.root,
            stop=self._stop,
        )
        kept = checked.texts
        if kept and not order.applies and checked.exit_code:
            self._saved(kept)
        store.keep_receipt(order.id, checked.lines())
        receipt.id, receipt.files, receipt.applied = order.id * bool(kept), list(kept), order.applies and bool(kept)
        receipt.tests, receipt.sandbox = checked.tests.new_passed, checked.sandbox
        receipt.notes += [*checked.notes, *checked.not_shown]
        receipt.notes += [f"They failed before too: {some_of(checked.set_aside, 3)}"] * bool(checked.set_aside)
        if checked.scores is not None:
            receipt.proof = sum(each.planted for each in checked.scores), sum(each.caught for each in checked.scores)
        for suite, paths in suites.items():
            receipt.after |= self._measured_again(suite, {path: kept[path] for path in paths if path in kept})
        lost = [path for path in drafting.written if path not in kept]
        return {path: f"Its tests were not kept: {checked.verdict or checked.reasons.get(path)}" for path in lost}

    def _measured_again(self, suite: Suite, files: Mapping[str, str]) -> Mapping[str, Coverage]:
        try:
            return suite.measure(files) if files else {}
        except Unusable as reason:
            self._receipt.notes.append(f"Coverage could not be measured again: {reason}")
            return {}

    def _saved(self, texts: Mapping[str, str]) -> PatchStore:
        changes = [self._change(path, text) for path, text in texts.items()]
        store = PatchStore(self._settings.folders.state, self._workspace.root)
        store.save(build_patch(self._order.id, self._workspace, changes, task=TASK))
        return store

    def _change(self, path: str, text: str) -> Change:
        sources = [subject.functions[0].path for subject in self._subjects if subject.test_path == path]
        if (earlier := self._existing[path]) is None:
            return make_change(path, None, text, sources=sources)
        if "\r\n" in earlier.exact:
            text = text.replace("\n", "\r\n")
        text = "\ufeff" * earlier.exact.startswith("\ufeff") + text
        return make_change(path, earlier.exact, text, encoding=earlier.encoding, sources=sources)


def _naming(prompt: Prompt, place: str) -> tuple[str, str]:
    """By its function and its attempt, since its words change as tests are added."""
    path, _, function = place.rpartition("::")
    return path, f"{function} {prompt.seed}"


def _conclude(progress: Progress, receipt: CoverReceipt) -> None:
    """Only the check tells which functions have gained a test."""
    reasons = {(failure.path, failure.name): failure.reason for failure in receipt.failed}
    outcomes = {Unit(*place): Outcome(Finding("", reason)) for place, reason in reasons.items() if not place[1]}
    for unit, row in progress.rows.items():
        if (reason := reasons.get((unit.path, unit.name))) is None:
            outcomes[unit] = Outcome(Candidate(""))
        else:
            outcomes[unit] = Outcome(NOT_REACHED if row.state == "waiting" else Finding("", reason))
    progress.begin(outcomes, outcomes)
