"""`fix`: run the checker, fix in rounds, and apply one patch."""

import threading
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from local_coding_slm.calls.inputs import source_at
from local_coding_slm.config.host import Tier
from local_coding_slm.config.settings import Settings
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.guard.secrets import check_file, check_text
from local_coding_slm.guard.withholding import masked
from local_coding_slm.jobs.job import Asker, Finding, Outcome, Unit, tally
from local_coding_slm.jobs.records import Progress
from local_coding_slm.patches.apply import apply_patch
from local_coding_slm.patches.building import build_patch
from local_coding_slm.patches.store import PatchStore
from local_coding_slm.patches.targets import locate_target
from local_coding_slm.workspace.expansion import expand
from local_coding_slm.workspace.root import Workspace
from slm_console.delegation.asking import Delegation, Yield
from slm_console.display import some_of
from slm_console.fix.behaviour import Behaviour
from slm_console.fix.drafts import Draft
from slm_console.fix.judging import Judge
from slm_console.fix.outcome import OUTSIDE, FixReceipt, Left
from slm_console.fix.rounds import Rounds
from slm_console.fix.seen_types import seen_types
from slm_console.fix.signatures import Signatures
from slm_console.fix.variables import NEEDS_A_TYPE
from slm_console.running.reports.checkers.checker import Diagnostic
from slm_console.running.reports.checkers.checking import Checking
from slm_console.running.reports.checkers.table import WANT_TYPES
from slm_console.running.runner import Allowances, open_runner
from slm_console.verify.command import FILE
from slm_console.verify.excerpts import excerpt, safe_line
from slm_console.verify.trials import Check
from slm_console.verify.verification import TIMEOUT_SECONDS

_MOST_FILES, _MOST_FINDINGS, _MOST_LISTED, _OUTPUT_LINES = 5000, 50_000, 100_000, 20


@dataclass(frozen=True)
class Order:
    id: str
    """Of the job, its call and its patch."""
    paths: Sequence[str]
    check: str
    run: str = ""
    task: str = ""
    applies: bool = True
    attempts: int = 3
    deadline: float | None = None
    """By `time.monotonic`."""
    allowances: Allowances = field(default_factory=Allowances)
    model: Tier = "fast"
    timeout: float = TIMEOUT_SECONDS

    @property
    def title(self) -> str:
        return self.task or "Fix what the checker finds."


def fix(
    workspace: Workspace, settings: Settings, order: Order, progress: Progress, stop: threading.Event
) -> FixReceipt:
    wanted, cwd = _wanted(workspace, order), _folder(workspace)
    with open_runner(workspace.root, order.allowances, is_stopped=stop.is_set, also=workspace.other_roots) as runner:
        checking = Checking(order.check, runner, workspace, cwd, order.timeout)
        findings = _first_findings(checking, workspace, wanted, order)
        receipt, progress.figures = FixReceipt(order.id, len(findings), runner.sandbox), {"before": len(findings)}
        drafts, unreadable = _drafts(workspace, {each.path for each in findings} & wanted)
        tests = Check(order.run, workspace, cwd, order.timeout)
        judge = Judge(checking, Behaviour(tests, runner, drafts), drafts, findings)
        untyped = {
            each.path for each in findings if each.code in {*WANT_TYPES, NEEDS_A_TYPE} and each.path.endswith(".py")
        }
        watched = {path: draft for path, draft in drafts.items() if path in untyped}
        seen = seen_types(tests, runner, watched) if order.run and watched else {}
        rounds = Rounds(judge, Signatures(workspace, order.task, seen), order.task, progress)

        async def work(askers: Sequence[Asker]) -> Yield:
            ended = await rounds.run(askers, order.attempts, order.deadline)
            return Yield(sum(map(_new_characters, judge.drafts.values())), ended)

        if drafts:
            judge.behaviour.require_working_tests()
            terms, sources = [list(order.paths), order.check, order.task], [each.source for each in drafts.values()]
            delegation = Delegation("fix", order.id, order.title, terms, order.model, sources, rounds.naming)
            receipt.notes += delegation.run(work, workspace, settings, stop)
        runner.heed_stop()
        receipt.notes += filter(None, [runner.limits])
    refused = {Unit(path, ""): Outcome(Finding("unreadable", reason)) for path, reason in unreadable.items()}
    progress.begin(refused, refused)
    receipt.units = tally([*rounds.conclude().values(), *refused.values()])
    for each in sorted(judge.findings, key=lambda each: (each.path not in wanted, each.path, each.line)):
        reason = rounds.reason_for(each) if each.path in drafts else unreadable.get(each.path, OUTSIDE)
        words = masked(each.path, each.words) if each.is_match else each.words
        receipt.left.append(Left(each.path, each.line, *(safe_line(text, workspace.root) for text in (words, reason))))
    if changed := [draft for draft in judge.drafts.values() if draft.text != draft.source.text]:
        receipt.notes += judge.behaviour.notes()
        _keep(changed, workspace, settings, order, receipt)
    return receipt


def _wanted(workspace: Workspace, order: Order) -> set[str]:
    check_text("The task", order.task)
    if not order.check.strip():
        raise SlmError(Code.INVALID_INPUT, "The check is empty.", 'Give a checker, as in --check "mypy src".')
    if FILE in order.check + order.run:
        raise SlmError(
            Code.INVALID_INPUT, f"`fix` runs a command on all files at once, so it has no {FILE}.", "Name a folder."
        )
    names = expand(workspace, order.paths, _MOST_LISTED)
    if missing := [name for name in names if not workspace.has(name)]:
        raise SlmError(
            Code.FILE_NOT_FOUND, f"There is no {missing[0]}.", "Name files, globs or folders of the project."
        )
    return set(names)


def _folder(workspace: Workspace) -> Path:
    """Where the command was typed, if that is in the project."""
    with suppress(SlmError):
        return workspace.locate(str(Path.cwd())).real
    return workspace.root


def _first_findings(
    checking: Checking, workspace: Workspace, wanted: Collection[str], order: Order
) -> Sequence[Diagnostic]:
    checked = checking.run({})
    if checked.failure:
        printed = excerpt(checked.output, _OUTPUT_LINES, workspace.root)
        message = "\n".join([f"The checker {checked.failure}.", *printed])
        raise SlmError(
            Code.INVALID_INPUT, message, checked.denied or "Mend the command of --check; nothing was changed."
        )
    if rewritten := [name for name in checked.rewritten if name in wanted]:
        message = f"The checker rewrites {some_of(rewritten, 3)} in its copy, so its findings are not the project's."
        raise SlmError(
            Code.INVALID_INPUT, message, "Leave out its option for fixing; `fix` takes its safe fixes itself."
        )
    if not order.task and any(each.is_match for each in checked.findings):
        raise SlmError(
            Code.INVALID_INPUT, "A search does not say what should change.", 'Add a --task, such as "Use pathlib."'
        )
    own = [each.path for each in checked.findings if each.path in wanted]
    if len(own) > _MOST_FINDINGS or len(set(own)) > _MOST_FILES:
        message = f"There are {len(own):,} findings in {len(set(own)):,} files"
        raise SlmError(
            Code.INPUT_TOO_LARGE,
            f"{message}; the limit is {_MOST_FINDINGS:,} in {_MOST_FILES:,}.",
            "Name a smaller folder.",
        )
    return checked.findings


def _drafts(workspace: Workspace, paths: Collection[str]) -> tuple[dict[str, Draft], Mapping[str, str]]:
    """Also gives the reason for each file that cannot be worked on."""
    drafts, unreadable = {}, {}
    for path in sorted(paths):
        try:
            source = source_at(workspace, path)
            check_file(path, source.text)
            locate_target(workspace, Draft(source, source.text).change)
            drafts[path] = Draft(source, source.text)
        except SlmError as error:
            unreadable[path] = error.message
    return drafts, unreadable


def _new_characters(draft: Draft) -> int:
    old = set(draft.source.text.split("\n"))
    return sum(len(line) + 1 for line in draft.lines if line not in old) or int(draft.text != draft.source.text)


def _keep(drafts: Sequence[Draft], workspace: Workspace, settings: Settings, order: Order, receipt: FixReceipt) -> None:
    store = PatchStore(settings.folders.state, workspace.root)
    store.save(build_patch(order.id, workspace, [draft.change for draft in drafts], task=order.title, check=False))
    store.keep_receipt(order.id, [f"Findings went from {receipt.before} to {len(receipt.left)}.", *receipt.notes])
    receipt.files = [draft.path for draft in drafts]
    if order.applies:
        try:
            apply_patch(store, order.id, cwd=workspace.root, checked=bool(order.run))
            receipt.applied = True
        except SlmError as error:
            receipt.is_stuck = True
            receipt.notes.insert(0, f"The patch is saved, and not applied. {error.message}")
