"""What the project's tests say of some fixes, as `verify` judges a patch. With none, modules must still import."""

from collections.abc import Iterator, Mapping, Sequence

from local_coding_slm.errors import Code, SlmError
from slm_console.display import some_of
from slm_console.fix.drafts import Draft, Fix
from slm_console.fix.findings import Objection, Suspects
from slm_console.running.runner import Runner
from slm_console.verify.examination import Examiner, Seen
from slm_console.verify.excerpts import excerpt
from slm_console.verify.modules import ImportCheck
from slm_console.verify.trials import Check, Step, Trials
from slm_console.verify.versions import Version

_OUTPUT_LINES = 12


class Behaviour:
    def __init__(self, check: Check, runner: Runner, drafts: Mapping[str, Draft]) -> None:
        self._trials = Trials(check, runner, {path: each.change.data for path, each in drafts.items()}, lambda _: None)
        self._examiner, self._imports = Examiner(self._trials, ()), ImportCheck(self._trials)
        self._command, self._seen = check.command, Seen()

    def require_working_tests(self) -> None:
        """Before any request is spent on fixes that could not be judged."""
        if not self._command:
            return
        trial = self._trials.of({}, Step(self._command))
        outcomes = {result.outcome for result in trial.report.results}
        if "passed" not in outcomes and (outcomes or not trial.run.passed):
            printed = excerpt(trial.run.output, _OUTPUT_LINES, self._trials.check.workspace.root)
            message = "\n".join(["No test of --run passes before any fix.", *printed])
            raise SlmError(Code.INVALID_INPUT, message, self._trials.denial or "Mend that command, or leave it out.")

    def objections(self, drafts: Mapping[str, Draft], fixes: Sequence[Fix]) -> list[Objection]:
        changed = {path: draft for path, draft in drafts.items() if draft.text != draft.source.text}
        versions = {path: Version(each.change, each.change.after, each.source.exact) for path, each in changed.items()}
        if self._command:
            attempt = self._examiner.attempt(versions)
            faults, seen = attempt.faults, attempt.seen
        else:
            faults = self._imports.faults(versions, None, (seen := Seen()).unshown)
        self._seen, suspects = self._seen if faults else seen, Suspects(fixes)
        return [
            Objection(
                (fault.subject, fault.path),
                fault.flaw.message,
                suspects.named_in(f"{fault.path} {fault.flaw.message} {fault.flaw.evidence}"),
            )
            for fault in faults
        ]

    def notes(self) -> Iterator[str]:
        seen = self._seen
        if not self._command:
            yield "Behaviour was not checked, since no --run was given."
        elif seen.runners:
            yield f"Tests that passed before and after: {len(seen.old_passed)}."
        else:
            yield "The command of --run passes. It gave no report on single tests."
        if seen.set_aside:
            yield f"Set aside, since they failed before too: {some_of(sorted(seen.set_aside), 3)}"
        yield from dict.fromkeys(seen.unshown)
