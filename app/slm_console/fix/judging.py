"""Many fixes are judged in one run. Only a state that the checker and the tests have both seen is kept."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field

from slm_console.fix.behaviour import Behaviour
from slm_console.fix.culprits import culprits
from slm_console.fix.drafts import Draft, Fix, Revision, revised
from slm_console.fix.findings import Objection, Suspects, unexpected
from slm_console.fix.offers import with_edits
from slm_console.reconcile.reconciling import Project
from slm_console.running.reports.checkers.checker import Diagnostic
from slm_console.running.reports.checkers.checking import Checking

_MOST_TIDYING = 2


@dataclass(frozen=True)
class _Trial:
    revisions: Mapping[str, Revision]
    findings: Sequence[Diagnostic]
    objections: Sequence[Objection]


@dataclass
class Judge:
    checking: Checking
    behaviour: Behaviour
    drafts: dict[str, Draft]
    findings: Sequence[Diagnostic]
    """Of the drafts as they are, and of all other files."""
    _harmful: dict[Hashable, str] = field(default_factory=dict)
    _revised: dict[str, tuple[Sequence[Fix], Revision]] = field(default_factory=dict)

    def admit(self, offered: Sequence[Fix]) -> dict[Fix, str]:
        """Keeps all that can be kept, and gives the reason for each of the others."""
        refused = {fix: reason for fix in offered if (reason := self._harmful.get(self._likeness(fix)))}
        while fixes := [fix for fix in offered if fix not in refused]:
            trial = self._tidied(self._checked(fixes, self._revisions(fixes)), fixes)
            if trial.objections:
                refused |= _blamed(fixes, trial.objections, self._checker_objections)
            elif objections := self.behaviour.objections(self._with(trial.revisions), fixes):
                harmful = _blamed(fixes, objections, self._test_objections)
                self._harmful |= {self._likeness(fix): reason for fix, reason in harmful.items()}
                refused |= harmful
            else:
                self.drafts, self.findings = self._with(trial.revisions), trial.findings
                break
        self._revised.clear()
        return refused

    def as_project(self) -> Project:
        def check(texts: Mapping[str, str]) -> Sequence[Diagnostic] | None:
            drafts = self.drafts | {path: Draft(self.drafts[path].source, text) for path, text in texts.items()}
            checked = self.checking.run({path: draft.change.data for path, draft in drafts.items()})
            return None if checked.failure else checked.findings

        texts = {path: draft.text for path, draft in self.drafts.items()}
        return Project(self.checking.workspace, texts, self.findings, check, lambda finding: finding.kind)

    def _checker_objections(self, fixes: Sequence[Fix]) -> Sequence[Objection]:
        return self._checked(fixes, self._revisions(fixes)).objections

    def _test_objections(self, fixes: Sequence[Fix]) -> Sequence[Objection]:
        return self.behaviour.objections(self._with(self._revisions(fixes)), fixes)

    def _checked(self, fixes: Sequence[Fix], revisions: Mapping[str, Revision]) -> _Trial:
        checked = self.checking.run({path: draft.change.data for path, draft in self._with(revisions).items()})
        if checked.failure:
            reason = f"with it, the checker {checked.failure}"
            return _Trial(revisions, (), [Objection("failure", reason, Suspects(fixes).named_in(checked.output))])
        objections = unexpected(self.findings, checked.findings, fixes, self.drafts, revisions)
        return _Trial(revisions, checked.findings, list(objections))

    def _tidied(self, first: _Trial, fixes: Sequence[Fix]) -> _Trial:
        """A new finding that the checker can fix itself, such as the order of imports, is held against no fix."""
        trial = first
        for _ in range(_MOST_TIDYING):
            mendable: dict[str, list[Diagnostic]] = {}
            others = []
            for each in trial.objections:
                if each.finding and each.finding.edits and each.finding.path in trial.revisions:
                    mendable.setdefault(each.finding.path, []).append(each.finding)
                else:
                    others.append(each)
            if others and trial is first:
                return _Trial(first.revisions, (), others)
            if others or not mendable:
                break
            revisions = dict(trial.revisions)
            for path, findings in mendable.items():
                revisions[path] = revisions[path].then(with_edits(revisions[path].draft.text, findings)[0])
            trial = self._checked(fixes, revisions)
        return first if trial.objections else trial

    def _revisions(self, fixes: Sequence[Fix]) -> dict[str, Revision]:
        by_file: dict[str, list[Fix]] = {}
        for fix in fixes:
            by_file.setdefault(fix.path, []).append(fix)
        for path, own in by_file.items():
            if path not in self._revised or self._revised[path][0] != own:
                self._revised[path] = own, revised(self.drafts[path], own)
        return {path: self._revised[path][1] for path in by_file}

    def _with(self, revisions: Mapping[str, Revision]) -> dict[str, Draft]:
        return self.drafts | {path: revision.draft for path, revision in revisions.items()}

    def _likeness(self, fix: Fix) -> Hashable:
        """A model often gives the same answer again, and the lines may have moved since."""
        lines = self.drafts[fix.path].lines
        return (
            fix.path,
            fix.unit,
            fix.imports,
            *((*lines[each.start : each.end], None, *each.lines) for each in fix.hunks),
        )


def _blamed(
    fixes: Sequence[Fix], objections: Sequence[Objection], objections_to: Callable[[Sequence[Fix]], Sequence[Objection]]
) -> dict[Fix, str]:
    """At least one. What is certain comes first, since the rest often goes with it."""
    if certain := {fix: each.reason for each in reversed(objections) if each.is_certain for fix in each.suspects}:
        return certain
    reasons = {each.subject: each.reason for each in objections}
    hints = {each.subject: each.suspects for each in objections}
    found = culprits(fixes, hints, lambda some: {each.subject for each in objections_to(some)})
    return {fix: reasons[subject] for fix, subject in found.items()}
