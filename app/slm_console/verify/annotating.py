"""A patch of annotations that a type checker objects to keeps its good functions, with the types that it asks for."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from local_coding_slm.calls.inputs import plain
from local_coding_slm.edits.limits.annotations import Annotated, code_without_types, offer_in
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.languages.annotations import signatures_of
from local_coding_slm.languages.document import parsed
from local_coding_slm.languages.table import PYTHON
from local_coding_slm.patches.diffs import in_style_of
from slm_console.reconcile.reconciling import Project, Proposal, Reconciling
from slm_console.running.reports.checkers.checker import Diagnostic
from slm_console.verify.checker_verdict import likeness
from slm_console.verify.examination import Examiner
from slm_console.verify.trials import Step
from slm_console.verify.versions import Version, Versions


@dataclass(frozen=True)
class Reconciled:
    versions: Versions
    """Without the files in which no function keeps its new types."""
    amended: Sequence[str] = ()
    dropped: Mapping[str, str] = field(default_factory=dict)
    """For each function, as `path::name`, what the checker said."""


def reconciled(versions: Versions, examiner: Examiner) -> Reconciled:
    trials, check, verdict = examiner.trials, examiner.trials.check, examiner.checker
    step = Step(check.command, tuple(versions) if check.is_per_file else ())
    texts = {path: plain(each.earlier) for path, each in versions.items() if each.earlier and path.endswith(".py")}
    texts = {path: text for path, text in texts.items() if _changes_only_signatures(text, versions[path])}
    if not texts or (before := verdict.before(step)).failure:
        return Reconciled(versions)

    def with_texts(changed: Mapping[str, str]) -> Versions:
        others = {path: each for path, each in versions.items() if path not in texts}
        own = {path: versions[path] for path in changed}
        return others | {
            path: replace(each, text=in_style_of(each.earlier or "", changed[path])) for path, each in own.items()
        }

    def findings(changed: Mapping[str, str]) -> Sequence[Diagnostic] | None:
        trials.tell(f"Checking the types in {len(changed)} files")
        return None if (checked := verdict.checked(with_texts(changed), step)).failure else checked.findings

    project = Project(check.workspace, texts, before.findings, findings, likeness)
    proposals = [
        each for path in texts if (file := project.file(path)) for each in _proposals(file, versions[path].plain)
    ]
    (work := Reconciling(project, proposals)).run()
    if not (work.amended or work.dropped):
        return Reconciled(versions)
    dropped = {str(place): finding.words for place, finding in work.dropped.items()}
    return Reconciled(with_texts(work.texts()), list(map(str, work.amended)), dropped)


def _changes_only_signatures(earlier: str, version: Version) -> bool:
    """The file is written anew from its signatures, so anything else in it would be lost."""
    return code_without_types(parsed(PYTHON, earlier)) == code_without_types(parsed(PYTHON, version.plain))


def _proposals(file: Annotated, text: str) -> Iterator[Proposal]:
    offer = offer_in(PYTHON, text)
    for old, new in zip(file.signatures, signatures_of(parsed(PYTHON, text)), strict=False):
        types = {name: slot.present for name, slot in new.slots.items() if slot.present != old.slots[name].present}
        with suppress(Unusable):
            if (proposal := Proposal(file, old, types, offer)).written(types).swaps:
                yield proposal
