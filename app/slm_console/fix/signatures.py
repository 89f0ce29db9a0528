"""A signature that lacks types goes to the kind `annotations`, which asks for the types alone."""

import re
from dataclasses import replace
from functools import lru_cache

from local_coding_slm.calls.inputs import Source
from local_coding_slm.jobs.files import JobFile, Terms
from local_coding_slm.jobs.job import Candidate, Finding, Prompt, Reply, Verdict
from local_coding_slm.jobs.kinds.annotations import Annotations, SignatureUnit
from local_coding_slm.jobs.kinds.in_place import swaps_in
from local_coding_slm.languages.annotations import RESULT, signatures_of
from local_coding_slm.languages.document import parsed
from local_coding_slm.languages.rewriting import Swap, swapped
from local_coding_slm.languages.table import PYTHON
from local_coding_slm.workspace.root import Workspace
from slm_console.fix.drafts import Draft, Fix
from slm_console.fix.placing import Placed
from slm_console.fix.reading import judged, refusal
from slm_console.fix.seen_types import SeenTypes
from slm_console.fix.spots import Spot
from slm_console.running.reports.checkers.mypy import wanted_type

_Function = tuple[str, str, int]
_TASK = "Give exact types. Never use Any."


class Signatures:
    def __init__(self, workspace: Workspace, task: str, seen: SeenTypes) -> None:
        self._seen = seen
        self._tried: dict[_Function, dict[str, str]] = {}
        self._amended: dict[_Function, dict[str, str]] = {}
        self._kind = Annotations(Terms(f"{_TASK} {task}".strip(), workspace, missing=True))
        self._units = lru_cache(maxsize=8)(self._units_of)

    def can_ask(self, spot: Spot) -> bool:
        return self._unit(spot) is not None

    def without_asking(self, spot: Spot) -> Fix | Finding | None:
        """Where the code itself or its tests show the types."""
        unit = self._unit(spot)
        return self._judged(spot, unit, known) if unit and (known := self._kind.without_asking(unit)) else None

    def prompt(self, spot: Spot, window: int) -> Prompt:
        unit = self._unit(spot)
        assert unit
        return self._kind.prompt([unit], window, ())

    def read(self, spot: Spot, reply: Reply) -> Fix | Finding:
        unit = self._unit(spot)
        assert unit
        return self._judged(spot, unit, self._kind.read([unit], reply)[0])

    def amend(self, spot: Spot, objection: str) -> bool:
        """Whether the checker said which type it wanted. The same signature is then tried again with that type."""
        unit, wanted = self._unit(spot), wanted_type(objection)
        if unit is None:
            return False
        self._amended.pop(key := _key(unit), None)
        signature, tried = unit.signature, self._tried.get(key, {})
        if not wanted or wanted.function not in ("", *signature.name.removesuffix(".__init__").split(".")[-1:]):
            return False
        places = [RESULT, *(name for name in signature.slots if name not in (RESULT, "self", "cls"))]
        slot = wanted.parameter if isinstance(wanted.parameter, str) else "".join(places[wanted.parameter :][:1])
        if slot not in tried or wanted.text == tried[slot]:
            return False
        members = [*tried[slot].split(" | ") * wanted.is_added, *wanted.text.split(" | ")]
        members = [each for each in members if each != "int" or "float" not in members]
        is_plain = "[" not in "".join(members)
        members = sorted(dict.fromkeys(members), key=lambda each: each == "None") if is_plain else members
        self._amended[key] = tried | {slot: " | ".join(members)}
        return True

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
        """Tests may show only some of the results, so the second attempt asks for that, and the third for all."""
        if amended := self._amended.get(_key(unit)):
            return amended
        seen = {**unit.given, **self._seen.get(_key(unit), {})}
        return {slot: kind for slot, kind in seen.items() if spot.attempt % 3 < 1 + (slot != RESULT)}

    def _judged(self, spot: Spot, unit: SignatureUnit, verdict: Verdict) -> Fix | Finding:
        if not isinstance(verdict, Candidate):
            return verdict if isinstance(verdict, Finding) else refusal("it names no types")
        document = unit.file.document
        swaps = [_without_any(swap, document.text, document.language is PYTHON) for swap in swaps_in(unit, verdict)]
        # The excerpt has the signature's lines as they are, and may lack others above them.
        at = spot.excerpt.numbers.index(document.line_at(unit.start))
        shift = sum(len(spot.draft.lines[number - 1]) + 1 for number in spot.excerpt.numbers[:at])
        shift -= document.line_start(unit.start)
        text = swapped(spot.excerpt.text, [Swap(each.start + shift, each.end + shift, each.text) for each in swaps])
        written = {each.name: each.slots for each in signatures_of(parsed(document.language, text))}
        slots = written.get(unit.signature.name, {})
        self._tried[_key(unit)] = {name: slot.present.strip('"') for name, slot in slots.items() if slot.present}
        imports = [line for line in verdict.imports if not line.endswith(" Any")]
        return judged(spot, Placed(text, imports), "", is_exact=True)


def _key(unit: SignatureUnit) -> _Function:
    return unit.path, unit.signature.name, unit.signature.occurrence


def _without_any(swap: Swap, text: str, is_python: bool) -> Swap:
    """Inside a container, or of `*args`, the top type says as much, and the checker then judges each use."""
    anything, top = (r"\b(\w+\.)?Any\b", "object") if is_python else (r"\bany\b", "unknown")
    is_starred = re.search(r"(\*|\.\.\.)\w+$", text[max(0, swap.start - 200) : swap.start])
    return (
        swap._replace(text=re.sub(anything, top, swap.text)) if is_starred or re.search(r"[\[<]", swap.text) else swap
    )
