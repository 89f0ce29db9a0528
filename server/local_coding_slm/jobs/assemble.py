"""One file of a batch: its units, and the change that the good ones make."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from local_coding_slm.jobs.files import Assembled, FileKind, JobFile, Terms
from local_coding_slm.jobs.job import Candidate, Finding, NotNeeded, Outcome, Unit
from local_coding_slm.jobs.loop import finding_for
from local_coding_slm.jobs.plan import Item
from local_coding_slm.jobs.store import digest
from local_coding_slm.journal.records import FileState
from local_coding_slm.patches.building import make_change
from local_coding_slm.patches.diffs import in_style_of
from local_coding_slm.patches.patch import Change
from local_coding_slm.patches.targets import check_change


@dataclass(eq=False)
class BatchFile:
    item: Item
    units: list[Unit] = field(default_factory=list)
    file: JobFile | None = None
    """None if it was settled before it had any use."""
    key: str = ""
    open_units: int = 0
    is_reused: bool = False
    assembled: Assembled | None = None
    change: Change | None = None

    def failures(self, outcomes: Mapping[Unit, Outcome]) -> list[tuple[Unit, Finding]]:
        return [(unit, found) for unit in self.units if isinstance(found := outcomes[unit].verdict, Finding)]

    def state(self, outcomes: Mapping[Unit, Outcome]) -> FileState:
        states = {outcomes[unit].state for unit in self.units}
        return "changed" if "done" in states else "failed" if "failed" in states else "unchanged"

    def key_after_change(self) -> str:
        assert self.file and self.change
        return key_of(self.item, self.file, self.change.after)


def key_of(item: Item, file: JobFile, target_text: str | None) -> str:
    return digest([item.selections, item.target, not item.is_edit and file.source.exact, target_text])


def assemble(batch_file: BatchFile, kind: FileKind[Any], terms: Terms, outcomes: dict[Unit, Outcome]) -> list[Unit]:
    """Gives the file its change. Returns the units that were done and are left out after all, with new outcomes."""
    good = [(unit, each) for unit in batch_file.units if isinstance(each := outcomes[unit].verdict, Candidate)]
    if not good or (file := batch_file.file) is None:
        return []
    old = file.existing
    revised: dict[Unit, Finding | NotNeeded]
    try:
        made = batch_file.assembled = batch_file.assembled or kind.assemble(file, good)
        revised = dict(made.refused)
        if len(revised) < len(good) and made.text != (old and old.text):
            change = make_change(
                file.target,
                old.exact if old else None,
                in_style_of(old.exact if old else "", made.text),
                encoding=old.encoding if old else "utf-8",
                sources=[file.source.path] * (file.source.path != file.target),
            )
            change = replace(change, selection=old.selection if old else ())
            # A batch takes long, and one file that was edited meanwhile would make `apply` refuse them all.
            if terms.workspace:
                check_change(terms.workspace, change)
            batch_file.change = replace(change, selection=file.source.selection if old is file.source else ())
        else:
            revised = {unit: NotNeeded() for unit, _ in good} | revised
    except Exception as fault:
        revised = dict.fromkeys((unit for unit, _ in good), replace(finding_for(fault), final=False))
    outcomes |= {unit: replace(outcomes[unit], verdict=verdict) for unit, verdict in revised.items()}
    return list(revised)
