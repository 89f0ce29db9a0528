"""Ordering files and passages by a question's words: BM25, with more weight for names and for words side by side.

On a small model, the model's choice was no better than this order. So the reply also names the best passages that
were not chosen.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from local_coding_slm.languages.table import is_test_file
from local_coding_slm.tasks.find.logs import ALARM
from local_coding_slm.tasks.find.passages import Passage
from local_coding_slm.tasks.find.words import Query

_SATURATION = 1.2
_IN_THE_NAME = 0.7
_IN_THE_PATH = 0.3
_SIDE_BY_SIDE = 0.4
_A_TEST = 0.7
# A question about a failure seldom has the words of the line that reports it.
_AN_ALARM = 1.5
_A_RARE_ENTRY = 0.5


def rank_files(counts: Mapping[str, Sequence[int]], sizes: Mapping[str, int], query: Query) -> list[str]:
    """`counts` has, for each file, how often each term's needle is in it. Files with none come last."""
    rarity = [_rarity(sum(map(bool, column)), len(counts)) for column in zip(*counts.values(), strict=True)]
    usual = sum(sizes.values()) / max(len(sizes), 1) or 1

    def score(path: str) -> float:
        # Length counts for little, since one passage is wanted and a long file may well have it.
        damping = 0.6 + 0.4 * sizes[path] / usual
        found = sum(weight * _saturated(count, damping) for weight, count in zip(rarity, counts[path], strict=True))
        return found * _standing(path, query)

    return sorted(counts, key=score, reverse=True)


def rank_passages(passages: Sequence[Passage], query: Query) -> list[Passage]:
    """Best first, without those that have nothing to recommend them."""
    hits = [query.hits(passage.text) for passage in passages]
    having = Counter(term for each in hits for term, count in each.counts.items() if count > 0.5)
    rarity = {term: _rarity(having[term], len(passages)) for term in query.terms}
    usual = sum(each.length for each in hits) / max(len(hits), 1) or 1

    def in_name(name: str) -> float:
        return sum(rarity[term] * min(count, 1) for term, count in query.hits(name).counts.items())

    paths = {path: (in_name(path), _standing(path, query)) for path in {passage.path for passage in passages}}
    scores = []
    for passage, each in zip(passages, hits, strict=True):
        damping = 0.4 + 0.6 * each.length / usual
        score = sum(rarity[term] * _saturated(count, damping) for term, count in each.counts.items())
        score += _SIDE_BY_SIDE * sum(min(rarity[first], rarity[second]) for first, second in each.pairs)
        in_path, standing = paths[passage.path]
        if passage.in_log:
            score += (_AN_ALARM * bool(ALARM.search(passage.text)) + _A_RARE_ENTRY) * (1 + 1 / passage.repeats)
        else:
            score += _IN_THE_NAME * in_name(passage.title) + _IN_THE_PATH * in_path
        scores.append(score * standing)
    return [passages[at] for at in sorted(range(len(scores)), key=scores.__getitem__, reverse=True) if scores[at]]


def _rarity(having: int, total: int) -> float:
    return math.log(1 + (total - having + 0.5) / (max(having, 1) + 0.5))


def _saturated(count: float, damping: float) -> float:
    return count * (_SATURATION + 1) / (count + _SATURATION * damping)


def _standing(path: str, query: Query) -> float:
    """Tests repeat the words of the code that they test, and are less often what is wanted."""
    return _A_TEST if is_test_file(path) and not any(term.startswith("test") for term in query.terms) else 1
