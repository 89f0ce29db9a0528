"""Choosing few tests that show all that many would."""

import heapq
from collections.abc import Callable, Hashable, Sequence, Set
from typing import TypeVar

T = TypeVar("T")


def fewest(tests: Sequence[T], shows: Callable[[T], Set[Hashable]], cost: Callable[[T], float]) -> list[T]:
    """In their own order. `shows` gives the branches that a test covers and the bugs that it catches."""
    shown = [shows(test) for test in tests]
    queue = [(-len(shown[index]) / cost(test), index) for index, test in enumerate(tests)]
    heapq.heapify(queue)
    counts: dict[Hashable, int] = {}
    chosen: list[int] = []
    while queue:
        _, index = heapq.heappop(queue)
        entry = -sum(goal not in counts for goal in shown[index]) / cost(tests[index]), index
        if entry[0] and queue and entry > queue[0]:
            heapq.heappush(queue, entry)
        elif entry[0]:
            chosen.append(index)
            counts |= {goal: counts.get(goal, 0) + 1 for goal in shown[index]}
    kept = []
    for index in sorted(chosen, key=lambda index: -cost(tests[index])):
        if any(counts[goal] == 1 for goal in shown[index]):
            kept.append(index)
        else:
            counts |= {goal: counts[goal] - 1 for goal in shown[index]}
    return [tests[index] for index in sorted(kept)]
