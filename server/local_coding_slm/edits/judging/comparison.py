"""One file before and after, definition by definition: the account, and what is lost."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from local_coding_slm.edits.judging.lines import dropped_runs
from local_coding_slm.edits.mandate import Mandate
from local_coding_slm.edits.splicing.departures import Departures
from local_coding_slm.edits.splicing.neighbours import Neighbours
from local_coding_slm.edits.splicing.pairing import Pairing
from local_coding_slm.languages.document import Document
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.parser import REMARKS
from local_coding_slm.patches.problems import Problem
from local_coding_slm.workspace.selectors import Lines

_LISTED = 8


class Comparison:
    def __init__(self, old: Document, new: Document, mandate: Mandate, neighbours: Neighbours) -> None:
        self.path, self.old, self.new, self._mandate, self.neighbours = neighbours.path, old, new, mandate, neighbours
        self._pairing = Pairing(old, new, mandate)
        self.departures = Departures(self._pairing, mandate, neighbours)
        self.gone, self.added = self._pairing.gone, self._pairing.added
        pairs = self._pairing.now.items()
        self.changed = [(before, after) for before, after in pairs if old.source(before) != new.source(after)]
        self.renamed = {old: new for old, new in self.changed if old.is_definition and old.own_name != new.own_name}

    @cached_property
    def removed(self) -> list[Part]:
        """Every definition that the file no longer has under its name."""
        present = {part.name for part in self.new.definitions}
        moved = {part for part, reason in self.departures.reasons.items() if reason == "moved within the file"}
        gone = [part for part in self.gone if part.is_definition and not (part in moved and part.name in present)]
        return sorted([*gone, *self.renamed], key=lambda part: part.start)

    def losses(self) -> Iterator[Problem]:
        """What rules a patch out."""
        lost = [part.name if part.is_definition else "the package line" for part in _outermost(self.departures.lost)]
        lost += [f"the import of {name}" for name in self.departures.lost_imports()]
        if lost := lost or self._lost_from_groups() or self._lost_where_unreadable():
            yield Problem("lost", self.path, detail=listed(lost))
        if stubs := [old.name for old, new in self.changed if self.departures.became_stub(old, new)]:
            yield Problem("stub", self.path, detail=listed(stubs))

    def _lost_from_groups(self) -> list[str]:
        """Go declares several constants, variables or types in one pair of brackets."""
        if self.old.language.name != "Go" or self._mandate.allow_removals:
            return []
        values = [part for part in self.old.parts if part.kind == "value"]
        groups = [self.old.source(part) for part in values if self.old.code(part.head, part.end)[1:2] == ("(",)]
        declared = [name for text in groups for name in re.findall(r"(?m)^\t(\w+)", text)]
        present = self.new.names(0, len(self.new.text)) if declared else set()
        explained = {"_", *present, *self._mandate.words, *self.neighbours.arrivals}
        return [name for name in declared if name not in explained]

    def _lost_where_unreadable(self) -> list[str]:
        """Where the grammar fails, as on macros, its outline may miss a definition. There, lines have to tell."""
        old = self.old
        if not old.faults or self._mandate.allow_removals:
            return []
        trusted = [part for part in old.definitions if part.kind == "function" and not old.has_fault_in(part)]
        free = {line for part in (*trusted, *self.departures.reasons) for line in Lines(*old.lines_of(part)).numbers}
        runs = dropped_runs(self.path, old.text, self.new.text)
        return [f"lines {run[0]}-{run[-1]}" for run in runs if len(set(run) - free) > bool(self.departures.reasons)]

    def names_absent(self) -> str:
        """For a new text that does not parse: the lost definitions whose names it does not even hold."""
        words = set(re.findall(r"[\w$]+", self.new.text))
        lost = [part for part in self.departures.lost if part.is_definition and part.short_name.isidentifier()]
        return listed([part.name for part in lost if part.short_name not in words])

    def account(self) -> str:
        if self.old.text == self.new.text:
            return "the text is the same"
        rows: dict[str, list[str]] = defaultdict(list)
        for part in _outermost([part for part in self.gone if part.kind not in ("import", "docstring")]):
            if self.old.source(part) != "pass":
                rows[self.departures.reasons.get(part, "removed")].append(called(self.old, part))
        rows["renamed"] = [f"{old.name} to {new.own_name}" for old, new in self.renamed.items()]
        for before, after in self.changed:
            old_code, new_code = code_of(self.old, before), code_of(self.new, after)
            renamed = [after.short_name if text == before.short_name else text for text in old_code]
            if before.kind != "docstring" and new_code not in (old_code, renamed):
                rows["code changed"].append(called(self.new, after))
            elif before.kind != "docstring" and _remarks(self.old, before) != _remarks(self.new, after):
                rows["only comments changed"].append(called(self.new, after))
        added = _outermost([part for part in self.added if part.kind not in ("import", "docstring", "package")])
        rows["added"] = [called(self.new, part) for part in added]
        said = [f"{what}: {listed(names, what)}" for what, names in rows.items() if names]
        imports = [sum(part.kind == "import" for part in parts) for parts in (self.added, self.gone)]
        said += [f"imports: +{imports[0]} -{imports[1]}"] * any(imports)
        same_code = self.old.code(0, len(self.old.text)) == self.new.code(0, len(self.new.text)) if not said else False
        return "; ".join(said) or (
            "only comments or layout changed" if same_code else "changed outside its definitions"
        )


def listed(names: list[str], what: str = "") -> str:
    """Whatever goes is named in full."""
    if len(names) <= _LISTED or what.startswith(("removed", "moved", "renamed", "code")):
        return ", ".join(names)
    return f"{', '.join(names[:_LISTED])} and {len(names) - _LISTED} more"


def _outermost(parts: list[Part]) -> list[Part]:
    outermost: list[Part] = []
    for part in parts:
        if not (outermost and outermost[-1].is_definition and outermost[-1].holds(part)):
            outermost.append(part)
    return outermost


def called(document: Document, part: Part) -> str:
    if part.is_definition:
        return part.name
    return (
        "the package line" if part.kind == "package" else f"the statement at line {document.line_at(part.code_start)}"
    )


def code_of(document: Document, part: Part) -> list[str]:
    return [token.text for token in document.own_tokens(part) if token.role not in REMARKS]


def _remarks(document: Document, part: Part) -> list[str]:
    own = [token.text for token in document.own_tokens(part) if token.role in REMARKS]
    return own + [document.source(member) for member in part.members if member.kind == "docstring"]
