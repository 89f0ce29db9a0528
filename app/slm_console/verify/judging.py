"""From a patch to the part of it that passes, and the reasons for the rest."""

from collections.abc import Callable

from local_coding_slm.patches.apply import partners
from local_coding_slm.patches.diffs import file_diff
from local_coding_slm.patches.moves import half_moves
from local_coding_slm.patches.patch import Patch
from slm_console.display import some_of
from slm_console.verify.annotating import reconciled
from slm_console.verify.comparison import Fault
from slm_console.verify.examination import Examiner
from slm_console.verify.excerpts import excerpt, safe_line
from slm_console.verify.inspection import inspected
from slm_console.verify.receipt import DroppedTest, Receipt, Tests
from slm_console.verify.repair import Repairs, repair
from slm_console.verify.sorting import Sorting
from slm_console.verify.versions import Versions, live

_OUTPUT_LINES = 12


class Judge:
    def __init__(self, patch: Patch, examiner: Examiner, receipt: Receipt, is_stopped: Callable[[], bool]) -> None:
        self._patch, self._examiner, self._receipt, self._is_stopped = patch, examiner, receipt, is_stopped
        self._workspace = examiner.trials.check.workspace

    def passing_part(self, proposed: Versions, *, repairs: bool = True) -> Versions:
        """Fills in the receipt's reasons on the way."""
        versions = {path: inspected(version, self._workspace, proposed) for path, version in proposed.items()}
        if self._patch.only == "annotations" and self._examiner.attempt(versions).faults:
            versions = self._with_agreeing_types(versions)
        sorting = Sorting(self._examiner, versions)
        mended = repair(self._patch, self._examiner, versions, sorting, self._is_stopped) if repairs else Repairs()
        if mended.versions:
            # Tests that were dropped for want of working code get another chance with the repaired code.
            is_code = not all(version.is_test for version in mended.versions.values())
            again = versions | ({} if is_code else sorting.good) | mended.versions
            sorting = Sorting(self._examiner, again)
        sorting = self._without_half_moves(sorting)
        self._describe(sorting, mended)
        return live(sorting.good)

    def _with_agreeing_types(self, versions: Versions) -> Versions:
        receipt, result = self._receipt, reconciled(versions, self._examiner)
        receipt.untyped = {name: safe_line(said, self._workspace.root) for name, said in result.dropped.items()}
        receipt.reasons |= dict.fromkeys(versions.keys() - result.versions.keys(), "no new signature in it passes.")
        if result.amended:
            receipt.notes.append(f"The checker's findings corrected the types of {some_of(result.amended, 5)}.")
        return result.versions

    def _without_half_moves(self, sorting: Sorting) -> Sorting:
        """A check may well pass without a definition that nothing tests."""
        reasons = self._receipt.reasons
        while moves := half_moves(self._patch, live(sorting.good)):
            for move in moves:
                reason = f"{move.name} would be lost, since it moves to {move.destination}, which is not kept"
                reasons |= {change.path: reason for change in partners(self._patch, [move.source])}
            bad = sorting.bad
            sorting = Sorting(self._examiner, {p: each for p, each in sorting.good.items() if p not in reasons})
            sorting.bad |= bad
        return sorting

    def _describe(self, sorting: Sorting, repairs: Repairs) -> None:
        receipt, kept = self._receipt, live(sorting.good)
        for path, version in (
            sorting.good | {path: bad.versions[path] for (path, *_), bad in sorting.bad.items()}
        ).items():
            for name, flaw in version.dropped:
                message = safe_line(flaw.message, self._workspace.root)
                receipt.dropped.append(DroppedTest(path, name, message, flaw.cause == "assertion", flaw.cause))
            if version.has_no_tests_left:
                receipt.reasons[path] = "no new test in it passes" if version.dropped else "it holds no test"
            if version.repair and path in kept:
                receipt.repairs[path] = "".join(file_diff(path, *version.repair))
        for piece, bad in sorting.bad.items():
            fault = next((each for each in bad.faults if each.path == piece[0]), bad.faults[0])
            said = [self._reason(fault), repairs.failures.get(piece[0], "")]
            receipt.reasons |= dict.fromkeys(piece, " ".join(filter(None, said)))
        if not kept and sorting.bad and all(bad.faults[0].earlier for bad in sorting.bad.values()):
            reason = receipt.reasons[next(iter(sorting.bad))[0]]
            receipt.verdict = f"Nothing was kept. {reason[0].upper()}{reason[1:]}"
        receipt.notes += repairs.notes
        seen, new = sorting.seen, sum(len(version.new_cases) or version.is_script for version in kept.values())
        receipt.set_aside = [safe_line(name, self._workspace.root) for name in sorted(seen.set_aside)]
        receipt.tests = Tests(new, len(receipt.dropped), len(seen.old_passed), len(seen.set_aside))
        receipt.has_old_findings = seen.has_old_findings
        unreported = ["The check gave no report on single tests, so its exit code is the judge."] * (
            not seen.runners and not seen.has_old_findings
        )
        receipt.not_shown += [*unreported, *dict.fromkeys(seen.unshown)] if kept else []

    def _reason(self, fault: Fault) -> str:
        receipt, root = self._receipt, self._workspace.root
        message, printed = fault.flaw.message, fault.flaw.evidence
        if fault.earlier:
            receipt.failed_before = True
            message = f"the check {fault.earlier.ending} before the patch too, so nothing can be told"
            printed = fault.earlier.run.output
        if not receipt.output and (fault.earlier or not printed.startswith(message)):
            receipt.output, receipt.output_is_earlier = excerpt(printed, _OUTPUT_LINES, root), bool(fault.earlier)
        return f"{safe_line(message, root).rstrip('.')}."
