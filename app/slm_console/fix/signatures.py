"""A signature that lacks types goes to the kind `annotations`, which asks for the types alone."""

import ast
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from local_coding_slm.calls.inputs import Source
from local_coding_slm.edits.limits.annotations import Offer, offer_in
from local_coding_slm.edits.limits.python_types import GUARDED, expression
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.jobs.files import JobFile, Terms
from local_coding_slm.jobs.job import Candidate, Finding, Prompt, Reply, Verdict
from local_coding_slm.jobs.kinds.annotations import Annotations, SignatureUnit
from local_coding_slm.jobs.kinds.in_place import swaps_in
from local_coding_slm.languages.annotations import RESULT
from local_coding_slm.languages.rewriting import Swap, swapped
from local_coding_slm.languages.table import PYTHON
from local_coding_slm.workspace.root import Workspace
from slm_console.fix.drafts import Draft, Fix
from slm_console.fix.placing import Placed
from slm_console.fix.reading import judged, refusal
from slm_console.fix.seen_types import SeenTypes
from slm_console.fix.spots import Spot
from slm_console.fix.variables import declared
from slm_console.reconcile.amending import PROBE, with_common_bases
from slm_console.reconcile.origins import Place
from slm_console.reconcile.reconciling import Project, Proposal, Reconciling
from slm_console.running.reports.checkers.mypy import MYPY

_TASK = "Give exact types. Never use Any."


class Signatures:
    def __init__(self, workspace: Workspace, task: str, seen: SeenTypes) -> None:
        self._seen, self._workspace = seen, workspace
        self._waiting: dict[Spot, tuple[SignatureUnit, Proposal]] = {}
        self._kind = Annotations(Terms(f"{_TASK} {task}".strip(), workspace, missing=True))
        self._units = lru_cache(maxsize=8)(self._units_of)

    def can_ask(self, spot: Spot) -> bool:
        return self._unit(spot) is not None

    def shows_types(self, spot: Spot) -> bool:
        return spot.wants_types or declared(spot, self._seen, self._workspace) is not None

    def without_asking(self, spot: Spot) -> Fix | Finding | None:
        """Where the code itself or its tests show the types."""
        if not spot.wants_types:
            return declared(spot, self._seen, self._workspace)
        unit = self._unit(spot)
        return self._judged(spot, unit, known) if unit and (known := self._kind.without_asking(unit)) else None

    def prompt(self, spot: Spot, window: int) -> Prompt:
        unit = self._unit(spot)
        assert unit
        return self._kind.prompt([unit], window, ())

    def read(self, spot: Spot, reply: Reply) -> Fix | Finding:
        unit = self._unit(spot)
        assert unit
        verdict = self._kind.read([unit], reply)[0]
        if isinstance(verdict, Finding) and _is_for_mypy(spot):
            self._probe(spot, unit, self._kind.offer_for(unit, reply))
        return self._judged(spot, unit, verdict)

    def reconciled(self, project: Project) -> dict[Spot, Fix | Finding]:
        """What mypy's findings make of the signatures that were read since the last call, where that is news."""
        waiting, self._waiting = self._waiting, {}
        if not waiting:
            return {}
        (work := Reconciling(project, [proposal for _, proposal in waiting.values()])).run()
        verdicts: dict[Spot, Fix | Finding] = {}
        for spot, (unit, _) in waiting.items():
            if (place := _place_of(unit)) in work.types:
                taken = work.taken(place)
                verdicts[spot] = self._fix(spot, unit, taken.swaps, taken.imports)
            elif place in work.dropped:
                verdicts[spot] = refusal(f"it brings a new finding: {work.dropped[place].words}")
        return verdicts

    def _units_of(self, draft: Draft) -> list[SignatureUnit]:
        source = Source(draft.path, draft.text, inline=False)
        return list(self._kind.units(JobFile(source, draft.path, source)))

    def _unit(self, spot: Spot) -> SignatureUnit | None:
        for unit in reversed(self._units(spot.draft)):
            line_at, signature = unit.file.document.line_at, unit.signature
            if line_at(signature.start) <= spot.findings[0].line <= line_at(signature.body_start):
                is_lacking = any(slot.is_lacking for slot in signature.slots.values())
                return replace(unit, given=self._given(spot, unit)) if is_lacking else None
        return None

    def _given(self, spot: Spot, unit: SignatureUnit) -> dict[str, str]:
        """What the tests saw is a fact. The package's precedents are only a first guess."""
        return {**({} if spot.attempt else unit.given), **self._facts(unit)}

    def _facts(self, unit: SignatureUnit) -> Mapping[str, str]:
        """Each keyword in `**kwargs` has a type of its own, so those that tests pass say nothing of others."""
        seen = self._seen.get(_place_of(unit), {})
        with suppress(Unusable):
            if unit.file.document.language is PYTHON and (
                keywords := unit.file.body_of(unit.signature).function.args.kwarg
            ):
                return {**seen, keywords.arg: "object"}
        return seen

    def _judged(self, spot: Spot, unit: SignatureUnit, verdict: Verdict) -> Fix | Finding:
        if not isinstance(verdict, Candidate):
            return verdict if isinstance(verdict, Finding) else refusal("it names no types")
        document = unit.file.document
        swaps = [_without_any(swap, document.text, document.language is PYTHON) for swap in swaps_in(unit, verdict)]
        imports = [line for line in verdict.imports if not line.endswith(" Any")]
        if _is_for_mypy(spot):
            slots = {slot.start: name for name, slot in unit.signature.slots.items()}
            types = {slots[swap.start]: re.sub(r"^(:| ->) | = $", "", swap.text) for swap in swaps}
            offer = offer_in(PYTHON, "\n".join(line.removeprefix(GUARDED) for line in imports))
            types = {name: PROBE if text == "Any" else text for name, text in types.items()}
            self._wait(spot, unit, Proposal(unit.file, unit.signature, types, offer))
        return self._fix(spot, unit, swaps, imports)

    def _probe(self, spot: Spot, unit: SignatureUnit, offer: Offer) -> None:
        """Where an answer has no usable type, the checker may name one. A parameter that is never read takes any."""
        file, signature = unit.file, unit.signature
        known = file.writable(
            signature, {**(offer.types_for(signature) or {}), **unit.given, **file.computed(signature)}
        )
        read = {node.id for node in ast.walk(file.body_of(signature).function) if isinstance(node, ast.Name)}
        lacking = (name for name, slot in signature.slots.items() if slot.is_lacking)
        types = {name: known.get(name, PROBE if name in {RESULT, *read} else "object") for name in lacking}
        types = {name: PROBE if text == "Any" else re.sub(r"\bAny\b", "object", text) for name, text in types.items()}
        if types.get(RESULT) == PROBE and file.body_of(signature).yields:
            types[RESULT] = f"Iterator[{PROBE}]"
        self._wait(spot, unit, Proposal(file, signature, types))

    def _wait(self, spot: Spot, unit: SignatureUnit, proposal: Proposal) -> None:
        with suppress(Unusable):
            kinds = {
                slot: with_common_bases(expression(text), unit.file.package) for slot, text in proposal.types.items()
            }
            proposal = replace(proposal, types={slot: ast.unparse(kind) for slot, kind in kinds.items()})
            proposal.written(proposal.types)
            of_the_module, own = self._seen.get(Place.of_module(unit.path), {}), self._facts(unit)
            fields = {slot: kind for slot, kind in of_the_module.items() if slot.startswith("=self.")}
            self._waiting[spot] = unit, replace(proposal, seen={**fields, **own})

    def _fix(self, spot: Spot, unit: SignatureUnit, swaps: Sequence[Swap], imports: Sequence[str]) -> Fix | Finding:
        document = unit.file.document
        # The excerpt has the signature's lines as they are, and may lack others above them.
        at = spot.excerpt.numbers.index(document.line_at(unit.start))
        shift = sum(len(spot.draft.lines[number - 1]) + 1 for number in spot.excerpt.numbers[:at])
        shift -= document.line_start(unit.start)
        text = swapped(spot.excerpt.text, [Swap(each.start + shift, each.end + shift, each.text) for each in swaps])
        return judged(spot, Placed(text, list(imports)), "", is_exact=True)


def _place_of(unit: SignatureUnit) -> Place:
    return Place.of(unit.path, unit.signature)


def _is_for_mypy(spot: Spot) -> bool:
    return spot.findings[0].code == MYPY.wants_types


def _without_any(swap: Swap, text: str, is_python: bool) -> Swap:
    """Inside a container, or of `*args`, the top type says as much, and the checker then judges each use."""
    anything, top = (r"\b(\w+\.)?Any\b", "object") if is_python else (r"\bany\b", "unknown")
    is_starred = re.search(r"(\*|\.\.\.)\w+$", text[max(0, swap.start - 200) : swap.start])
    return (
        swap._replace(text=re.sub(anything, top, swap.text)) if is_starred or re.search(r"[\[<]", swap.text) else swap
    )
