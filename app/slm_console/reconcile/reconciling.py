"""Check all the new signatures in one run, amend those that the findings point to, and check again."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby

from local_coding_slm.calls.inputs import source_at
from local_coding_slm.edits.limits.annotations import Annotated, Offer, Taken
from local_coding_slm.edits.limits.expression_types import Body
from local_coding_slm.edits.limits.python_types import expression
from local_coding_slm.edits.limits.type_imports import import_swaps
from local_coding_slm.edits.limits.unions import members_of, union_of
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.errors import SlmError
from local_coding_slm.languages.annotations import RESULT, Signature
from local_coding_slm.languages.document import parsed
from local_coding_slm.languages.rewriting import swapped
from local_coding_slm.languages.table import PYTHON
from local_coding_slm.workspace.root import Workspace
from slm_console.reconcile.amending import PROBE, admits, with_common_bases
from slm_console.reconcile.bodies import NAMED_RESULT, InBody
from slm_console.reconcile.origins import Functions, Place
from slm_console.reconcile.remedies import Complaint
from slm_console.running.reports.checkers.checker import Diagnostic

Types = dict[str, str]
"""By slot."""
_MOST_AMENDING, _MOST_DROPPING = 8, 8
_OF_THE_RESULT, _UNCHECKED = "return-value", "no-any-return"


@dataclass(frozen=True)
class Proposal:
    file: Annotated
    """As it is without any proposal."""
    signature: Signature
    types: Types
    offer: Offer = field(default_factory=lambda: Offer({}, {}))
    """What their names mean, where the file lacks them."""
    seen: Mapping[str, str] = field(default_factory=dict)
    """What the tests gave it and got from it."""

    @cached_property
    def body(self) -> Body:
        return self.file.body_of(self.signature)

    def held_to_facts(self, types: Types, slot: str, kind: ast.expr) -> str:
        """A checker sees no caller without types, so it may be content with less than is true."""
        body = self.body
        values = body.returned * (not body.yields) if slot == RESULT else filter(None, [body.defaults.get(slot)])
        if any(value is None or ast.unparse(value) == "None" for value in values):
            kind = union_of([*members_of(kind), ast.Constant(None)])
        if slot in self.seen and not admits(kind, expression(self.seen[slot])):
            raise Unusable(f"the tests show that `{slot}` can be {self.seen[slot]}")
        self.written(types | {slot: (text := ast.unparse(with_common_bases(kind, self.file.package)))})
        return text

    def written(self, types: Types) -> Taken:
        taken, body = Taken(), InBody(self.body, self.file.document)
        if sum(slot.startswith(NAMED_RESULT) for slot in types) > 1:
            raise Unusable("only one of its results can be named")
        for slot, text in types.items():
            kind = types.get(RESULT, text) if slot.startswith(NAMED_RESULT) else text
            spelt, imports = self.file.spelt(self.signature, expression(kind), self.offer)
            own = self.signature.slots.get(slot)
            taken.swaps += [own.filled(spelt)] if own else body.swaps(slot, spelt)
            taken.imports += imports
        return taken


@dataclass(frozen=True)
class Project:
    """As it is without any proposal."""

    workspace: Workspace
    texts: Mapping[str, str]
    """Of the files that differ from those on disk, at least."""
    findings: Sequence[Diagnostic]
    check: Callable[[Mapping[str, str]], Sequence[Diagnostic] | None]
    """With other texts for some files. None if the checker fails."""
    likeness: Callable[[Diagnostic], Hashable]
    """What makes a finding an old one, in the function that had it."""

    def file(self, path: str) -> Annotated | None:
        with suppress(SlmError):
            if path.endswith(".py"):
                text = self.texts[path] if path in self.texts else source_at(self.workspace, path).text
                return Annotated(path, parsed(PYTHON, text), self.workspace)
        return None

    def located(self, findings: Sequence[Diagnostic]) -> Iterator[tuple[Diagnostic, Functions, Hashable]]:
        """Each with its file, and with what it has in common with the same finding in another version."""
        for path, own in groupby(sorted(findings, key=lambda each: each.path), lambda each: each.path):
            if file := self.file(path):
                functions = Functions(file)
                yield from ((each, functions, (path, functions.at(each.line), self.likeness(each))) for each in own)


class Reconciling:
    def __init__(self, project: Project, proposals: Sequence[Proposal]) -> None:
        self._project = project
        self._proposals = {Place.of(each.file.path, each.signature): each for each in proposals}
        self.types = {place: each.types for place, each in self._proposals.items()}
        """Of the functions that are still in."""
        self.dropped: dict[Place, Diagnostic] = {}
        self._tried = {(place, slot, text) for place, types in self.types.items() for slot, text in types.items()}
        self._earlier: dict[Place, tuple[Types, Counter[bool]]] = {}
        self._old = Counter(identity for *_, identity in project.located(project.findings))
        self._first: dict[Place, Diagnostic] = {}
        self._written: dict[str, tuple[object, str]] = {}

    def run(self) -> None:
        for runs in range(_MOST_AMENDING + _MOST_DROPPING):
            complaints = self._complaints() if self.types else []
            # Each function that is dropped leaves its callers with a result that is unchecked.
            open_to_amending = [each for each in complaints if runs < _MOST_AMENDING or each.finding.code == _UNCHECKED]
            if not (self._amend(open_to_amending) or self._drop(complaints)):
                break
        self._drop(())

    @property
    def amended(self) -> list[Place]:
        return [place for place, types in self.types.items() if types != self._proposals[place].types]

    def taken(self, place: Place) -> Taken:
        return self._proposals[place].written(self.types[place])

    def texts(self) -> dict[str, str]:
        by_file: dict[str, dict[Place, Types]] = {}
        for place, types in self.types.items():
            by_file.setdefault(place.path, {})[place] = types
        for path, own in by_file.items():
            if path not in self._written or self._written[path][0] != own:
                taken, document = list(map(self.taken, own)), self._proposals[next(iter(own))].file.document
                text = swapped(document.text, [swap for each in taken for swap in each.swaps])
                imports = [line for each in taken for line in each.imports]
                self._written[path] = own, swapped(text, import_swaps(parsed(PYTHON, text), imports) if imports else ())
        return {path: self._written[path][1] for path in by_file}

    def _complaints(self) -> list[Complaint]:
        texts = self.texts()
        by_name: dict[str, list[Place]] = {}
        for place in self.types:
            by_name.setdefault(place.called_as, []).append(place)
        bodies = {place: self._proposals[place].body for place in self.types}
        seen = {place: self._proposals[place].seen for place in self.types}
        now, old, complaints = replace(self._project, texts={**self._project.texts, **texts}), self._old.copy(), []
        for finding, functions, identity in now.located(self._project.check(texts) or ()):
            old[identity] -= 1
            complaints += [Complaint(finding, functions, by_name, bodies, seen)] * (old[identity] < 0)
        return complaints

    def _amend(self, complaints: Sequence[Complaint]) -> bool:
        """An amendment that did its own function harm is taken back, and the finding's next remedy gets its turn."""
        harm: dict[Place | None, Counter[bool]] = defaultdict(Counter)
        for each in complaints:
            if each.place and PROBE not in each.finding.message:
                self._first.setdefault(each.place, each.finding)
            harm[each.place][each.finding.code == _OF_THE_RESULT] += 1
        worse = {
            place: types for place, (types, was) in self._earlier.items() if self._is_worse(place, harm[place] - was)
        }
        before, self.types, self._earlier = self.types, self.types | worse, {}
        amended: set[tuple[Place, str]] = set()
        for complaint in complaints:
            if complaint.place not in worse and (remedy := next(self._untried(complaint, amended), None)):
                place, slot, text = remedy
                # A function's own findings say more of its result than those of its callers do.
                is_early = slot == RESULT and place != complaint.place and harm[place]
                if place not in worse and (place, slot) not in amended and not is_early:
                    self._tried.add(remedy)
                    amended.add((place, slot))
                    self.types[place] = self.types[place] | {slot: text}
                    if slot != RESULT or place != complaint.place:
                        self._earlier[place] = before[place], harm[place]
        return bool(worse or amended)

    def _is_worse(self, place: Place, gained: Counter[bool]) -> bool:
        """A parameter's right type may well show that the result's is wrong."""
        earlier = self._earlier[place][0]
        is_of_the_result = place in self.types and self.types[place].get(RESULT) != earlier.get(RESULT)
        return place in self.types and bool(gained[False] or (gained[True] and is_of_the_result))

    def _untried(self, complaint: Complaint, amended: set[tuple[Place, str]]) -> Iterator[tuple[Place, str, str]]:
        for (place, slot, _, start), amendment in complaint.remedies():
            with suppress(Unusable):
                if (place, slot) in amended:
                    # This finding may have gone with that.
                    yield place, slot, ""
                elif place in self.types and complaint.may_be_about(
                    place, present := self.types[place].get(slot, start)
                ):
                    if (kind := amendment(expression(present))) is None:
                        continue
                    remedy = place, slot, self._proposals[place].held_to_facts(self.types[place], slot, kind)
                    yield from {remedy} - self._tried

    def _drop(self, complaints: Sequence[Complaint]) -> bool:
        """Those with a probe go first, since the findings that it draws are no fault of the others."""
        leaving = {place for place, types in self.types.items() if PROBE in "".join(types.values())}
        self.dropped |= {place: self._first[place] for place in leaving & self._first.keys()}
        if not leaving:
            self.dropped |= {place: each.finding for each in reversed(complaints) for place in self._blamed(each)}
            leaving = self.types.keys() & self.dropped.keys()
        self.types = {place: types for place, types in self.types.items() if place not in leaving}
        return bool(leaving)

    def _blamed(self, complaint: Complaint) -> Sequence[Place]:
        """The function that holds it, or else the one that it is traced to, or else those that its line names."""
        if complaint.place in self.types and complaint.place:
            return [complaint.place]
        if traced := [origin.place for origin, _ in complaint.remedies() if origin.place in self.types]:
            return traced[:1]
        finding, document = complaint.finding, complaint.functions.file.document
        line = "".join(document.text.split("\n", finding.line)[finding.line - 1 : finding.line])
        return [place for word in re.findall(r"\w+", line + finding.message) for place in complaint.named(word)]
