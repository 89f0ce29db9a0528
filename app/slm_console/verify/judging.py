"""From a patch that fails its check to the part of it that passes."""

import re
from dataclasses import replace

from local_coding_slm.config.settings import load_settings
from local_coding_slm.errors import SlmError
from local_coding_slm.patches.apply import partners
from local_coding_slm.patches.diffs import file_diff
from local_coding_slm.patches.moves import half_moves
from local_coding_slm.patches.transaction import Transaction
from slm_console.verify.excerpts import excerpt, safe_line
from slm_console.verify.isolation import Isolation, Sorting, Unit, is_blamed, units_of
from slm_console.verify.receipt import DroppedTest, Receipt
from slm_console.verify.running import Run
from slm_console.verify.trials import Trials
from slm_console.verify.versions import Version, Versions

_OUTPUT_LINES = 12
_BEFORE = "before the patch too, so nothing can be told"


class Judge:
    def __init__(self, work: Transaction, trials: Trials, receipt: Receipt) -> None:
        self._work, self._trials, self._receipt = work, trials, receipt
        self._unrepaired: dict[str, str] = {}

    def passing_part(self, versions: Versions) -> Versions:
        """Fills in the receipt's reasons on the way."""
        is_per_file = self._trials.check.is_per_file
        versions = self._without_earlier_failures(versions) if is_per_file else versions
        if not is_per_file and not self._trials.run(versions).passed and self._failed_before(versions):
            return {}
        sorting = Isolation(self._trials, versions).sort()
        if sorting.bad:
            sorting = self._after_repairs(versions, sorting)
        sorting = self._without_half_moves(sorting)
        kept = {path: version for path, version in sorting.good.items() if not version.is_spent}
        self._describe(sorting)
        if kept and not is_per_file and not (run := self._trials.run(sorting.good)).passed:
            self._receipt.reasons |= dict.fromkeys(kept, f"the check {run.ending}, so it showed nothing")
            return {}
        for path, version in kept.items():
            if version.repair:
                self._receipt.repairs[path] = "".join(file_diff(path, *version.repair))
        return kept

    def _failed_before(self, versions: Versions) -> bool:
        after, before = self._trials.run(versions), self._trials.run({})
        if after.status is None and before.status is not None:
            # Each further run that hangs would otherwise cost the whole limit.
            check = self._trials.check
            self._trials.check = replace(check, timeout=min(check.timeout, round(60 + 10 * before.seconds)))
        adds_tests = any(version.is_test for version in versions.values())
        # A runner may object to the empty stand-in for a new file, and to nothing else.
        new = [path for path, data in self._trials.originals.items() if data is None]
        only_stand_ins = before.failures and all(any(map(failure.is_in, new)) for failure in before.failures)
        if before.passed or only_stand_ins or (before.found_no_tests and (adds_tests or not after.found_no_tests)):
            return False
        self._receipt.verdict = f"Nothing was kept. The check {before.ending} {_BEFORE}."
        self._note_earlier_failure(tuple(versions), before)
        return True

    def _without_earlier_failures(self, versions: Versions) -> Versions:
        checked = [u for u in units_of(versions) if versions[u[0]].text is not None and not versions[u[0]].is_spent]
        runs = {unit: self._trials.run(versions, unit[0]) for unit in checked}
        for unit, after in runs.items():
            if not after.passed:
                before = self._trials.run({}, unit[-1])
                is_new = self._trials.originals[unit[-1]] is None
                if not (before.passed or before.found_no_tests) and (
                    not is_new or _fails_anyway(unit[0], before, after)
                ):
                    self._note_earlier_failure(unit, before)
        rest = {path: version for path, version in versions.items() if path not in self._receipt.reasons}
        if not rest:
            self._receipt.verdict = f"Nothing was kept. The check {before.ending} {_BEFORE}."
        return rest

    def _note_earlier_failure(self, paths: Unit, run: Run) -> None:
        self._receipt.failed_before = True
        self._receipt.reasons |= dict.fromkeys(paths, f"the check {run.ending} {_BEFORE}")
        self._show_output(run)

    def _after_repairs(self, versions: Versions, first: Sorting) -> Sorting:
        at_fault = {unit[0]: replace(bad.versions[unit[0]], had_its_chance=True) for unit, bad in first.bad.items()}
        repaired = self._repaired(versions, first, at_fault)
        # Tests that were dropped for want of working code get another chance with the repaired code.
        code_changed = any(not version.is_test for version in repaired.values())
        again = (versions if code_changed else versions | first.good | at_fault) | repaired
        again |= {path: replace(again[path], had_its_chance=True) for path in versions if again[path].is_test}
        isolation = Isolation(self._trials, again)
        sorting = isolation.sort(suspects=first.bad)
        # Where a repair made things worse, the file's other tests may still be good.
        for unit in [unit for unit in first.bad if unit[0] in repaired and again[unit[0]].is_test]:
            if unit in sorting.bad or sorting.good[unit[0]].is_spent:
                isolation.try_adding([unit], again | at_fault)
        return sorting

    def _repaired(self, versions: Versions, first: Sorting, at_fault: Versions) -> Versions:
        whole = None if self._trials.check.is_per_file else self._trials.attempt(versions)
        code_is_bad = any(not version.is_test for version in at_fault.values())
        faults: dict[str, tuple[Version, Run]] = {}
        for (path, *_), bad in first.bad.items():
            if whole and code_is_bad and is_blamed(whole.run, path):
                faults[path] = whole.versions[path], whole.run
            elif at_fault[path].text is not None and not (whole and code_is_bad and at_fault[path].is_test):
                faults[path] = at_fault[path], bad.run
        faults = {path: fault for path, fault in faults.items() if fault[0].text is not None and not fault[0].is_spent}
        if not faults or not _repairs_are_on():
            return {}
        # Imported here, since the protocol's library takes a second to load.
        from slm_console.verify.repair import repair_files

        self._trials.place(versions | {path: version for path, (version, _) in faults.items()})
        results = repair_files(self._work, self._trials, faults)
        for path, result in results.items():
            self._unrepaired[path] = f"No repair: {result}" if isinstance(result, str) else "A repair did not help."
        return {path: result for path, result in results.items() if isinstance(result, Version)}

    def _without_half_moves(self, sorting: Sorting) -> Sorting:
        """A check may well pass without a definition that nothing tests."""
        patch = self._work.patch
        while moves := half_moves(patch, [path for path, version in sorting.good.items() if not version.is_spent]):
            for move in moves:
                reason = f"{move.name} would be lost, since it moves to {move.destination}, which is not kept"
                self._receipt.reasons |= {change.path: reason for change in partners(patch, [move.source])}
            rest = {path: version for path, version in sorting.good.items() if path not in self._receipt.reasons}
            again = Isolation(self._trials, rest).sort()
            sorting = Sorting(again.good, sorting.bad | again.bad)
        return sorting

    def _describe(self, sorting: Sorting) -> None:
        receipt, root = self._receipt, self._work.workspace.root
        judged = sorting.good | {unit[0]: bad.versions[unit[0]] for unit, bad in sorting.bad.items()}
        for path, version in judged.items():
            for name, failure in version.dropped:
                receipt.dropped.append(DroppedTest(path, name, safe_line(failure.message, root), failure.is_assertion))
            if version.is_spent:
                receipt.reasons[path] = "no new test in it passes" if version.dropped else "it holds no test"
        for unit, bad in sorting.bad.items():
            run = bad.run
            failures = [each for each in run.failures if each.is_in(unit[0])] or run.failures
            said = next((each.message for each in failures if each.message.strip("'") not in ("", "test failed")), "")
            cause = f"the check {run.ending}" + f": {safe_line(said, root).rstrip('.')}" * bool(said)
            receipt.reasons |= dict.fromkeys(unit, f"{cause}. {self._unrepaired.get(unit[0], '')}".strip())
            if not said:
                self._show_output(run)

    def _show_output(self, run: Run) -> None:
        self._receipt.output = self._receipt.output or excerpt(run.output, _OUTPUT_LINES, self._work.workspace.root)


def _fails_anyway(path: str, empty: Run, written: Run) -> bool:
    """A new file has no earlier state. It is innocent if an empty one fails elsewhere, or in the very same way."""
    texts = {re.sub(r"[\d.]+", "", run.output) for run in (empty, written)}
    is_same = empty.status == written.status and (empty.status is None or (len(texts) == 1 and texts != {""}))
    return is_same or any(not failure.is_in(path) for failure in empty.failures)


def _repairs_are_on() -> bool:
    try:
        return load_settings().repairs > 0
    except SlmError:
        # The server then says what is wrong with them.
        return True
