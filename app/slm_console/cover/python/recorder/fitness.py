"""Which types a parameter without annotation is meant for. Python lets a list through where text is expected."""

from __future__ import annotations

from collections.abc import Iterable

from .execution import Trial
from .messages import Arc
from .targets import Target

_USUAL_FIRST = ("str", "number", "list", "dict")
_Parameter = tuple[Target, str]


class Fitness:
    """A type is meant if a person or the model used it, or if it takes branches that the likelier types do not."""

    def __init__(self) -> None:
        self._meant: dict[_Parameter, set[str]] = {}
        self._is_settled = False

    def trust(self, trial: Trial) -> None:
        for parameter, kind in trial.types if trial.error is None else ():
            self._meant.setdefault(parameter, set()).add(kind)

    def settle(self, trials: Iterable[tuple[Trial, float]]) -> None:
        """From the cases that work, each with how much of it was a guess."""
        arcs: dict[_Parameter, dict[str, set[Arc]]] = {}
        oddness: dict[tuple[_Parameter, str], float] = {}
        for trial, odd in trials:
            for parameter, kind in trial.types:
                arcs.setdefault(parameter, {}).setdefault(kind, set()).update(trial.arcs)
                oddness[parameter, kind] = min(odd, oddness.get((parameter, kind), odd))
        for parameter, by_kind in arcs.items():
            meant = self._meant.setdefault(parameter, set())
            taken = {arc for kind in meant for arc in by_kind.get(kind, ())}
            ranks = {
                kind: (-len(found), round(oddness[parameter, kind]), (*_USUAL_FIRST, kind).index(kind), kind)
                for kind, found in by_kind.items()
            }
            for kind in sorted(ranks, key=ranks.__getitem__):
                if not by_kind[kind] <= taken or not meant:
                    meant.add(kind)
                    taken |= by_kind[kind]
        self._is_settled = True

    def fits(self, trial: Trial) -> bool:
        return not self._is_settled or all(kind in self._meant.get(each, (kind,)) for each, kind in trial.types)
