"""Which of many fixes cause some failures. All failures share each run, so that runs grow with the logarithm."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def culprits(
    suspects: Sequence[T],
    hints: Mapping[Hashable, Collection[T]],
    failures_of: Callable[[list[T]], Collection[Hashable]],
) -> dict[T, Hashable]:
    """`hints` has the likely causes of each failure. A run without those blamed must confirm the result."""
    groups = [(list(suspects), list(hints))]
    tried = {each for likely in hints.values() for each in likely}
    while open_groups := [members for members, _ in groups if len(members) > 1]:
        if not 0 < len(tried) < len(suspects):
            tried = {each for members in open_groups for each in members[: len(members) // 2]}
        failing = failures_of([each for each in suspects if each in tried])
        halves = [
            (
                [each for each in members if (each in tried) is side],
                [one for one in failures if (one in failing) is side],
            )
            for members, failures in groups
            for side in (True, False)
            if len(members) > 1
        ]
        groups = [group for group in groups if len(group[0]) == 1] + [half for half in halves if half[1]]
        tried = set()
    return {members[0]: failures[0] for members, failures in groups}
