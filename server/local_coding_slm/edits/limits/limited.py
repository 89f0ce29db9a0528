"""What is left of a change under a limit."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from local_coding_slm.edits.splicing.pairing import likeness
from local_coding_slm.languages.rewriting import Swap, swapped
from local_coding_slm.patches.alignment import line_opcodes

_MOST_TRIES = 40
_SAME_LINE = 0.5
_MOST_COMPARISONS = 10_000


@dataclass(frozen=True)
class Limited:
    text: str
    left_out: int
    """How many of the model's changes the limit does not allow."""
    refused: frozenset[int] = frozenset()
    """From `provable`: the places of those changes."""


def provable(text: str, changes: Sequence[Sequence[Swap]], holds: Callable[[str], bool]) -> Limited:
    """The text with as many of the changes as keep `holds` true, found by halving."""

    def with_changes(places: Sequence[int]) -> str:
        return swapped(text, [swap for at in sorted(places) for swap in changes[at]])

    taken: list[int] = []
    waiting = [range(len(changes))] if changes else []
    for _ in range(_MOST_TRIES):
        if not waiting:
            break
        group = waiting.pop()
        if holds(with_changes([*taken, *group])):
            taken += group
        elif len(group) > 1:
            waiting += [group[len(group) // 2 :], group[: len(group) // 2]]
    return Limited(with_changes(taken), len(changes) - len(taken), frozenset(range(len(changes))) - set(taken))


def counterparts(old: Sequence[Sequence[Hashable]], new: Sequence[Sequence[Hashable]]) -> dict[int, int]:
    """For each old line that is still there, changed or not, its place among the new ones."""
    places: dict[int, int] = {}
    for tag, old_start, old_end, start, end in line_opcodes(old, new):
        if tag == "equal":
            places |= zip(range(old_start, old_end), range(start, end), strict=True)
        elif (old_end - old_start) * (end - start) <= _MOST_COMPARISONS:
            for at in range(old_start, old_end):
                score, best = max(((likeness(old[at], new[to]), -to) for to in range(start, end)), default=(0, 0))
                if score >= _SAME_LINE:
                    places[at], start = -best, 1 - best
    return places
