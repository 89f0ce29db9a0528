"""From thousands of files to a few passages, in three steps of which each reads less and looks closer.

Nothing is indexed: a question's few words can be counted in a file about as fast as it can be read.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from local_coding_slm.calls.inputs import plain
from local_coding_slm.guard.withholding import masked
from local_coding_slm.tasks.find.corpus import Corpus
from local_coding_slm.tasks.find.logs import folded, is_log
from local_coding_slm.tasks.find.passages import Passage, by_definitions, by_paragraphs
from local_coding_slm.tasks.find.ranking import rank_files, rank_passages
from local_coding_slm.tasks.find.words import Query

MOST_PASSAGES = 20
# Of any one request to the model.
_MOST_FILES = 12
_FILES_READ_CLOSELY = 100
_BYTES_READ_CLOSELY = 1_500_000
_LOG_BYTES_READ_CLOSELY = 100 << 20
_BYTES_PARSED = 400_000


@dataclass(frozen=True)
class Candidates:
    passages: tuple[Passage, ...]
    """Best first. None of them holds a secret."""
    withheld: tuple[Passage, ...]
    """Those that would have been among them, but hold one."""
    by_words: bool = True
    """False when none has a word of the question, so that their order says nothing."""


def search(corpus: Corpus, names: Sequence[str], query: Query) -> Candidates:
    needles = query.needles()
    counts = {name: _counts(name, data, needles) for name in names if (data := corpus.take_in(name))}
    texts: dict[str, str] = {}
    cut: dict[str, list[Passage]] = {}
    room, log_room = _BYTES_READ_CLOSELY, _LOG_BYTES_READ_CLOSELY
    for name in rank_files(counts, corpus.sizes, query)[:_FILES_READ_CLOSELY]:
        if is_log(name, data := corpus.open(name, masking=False)):
            if (log_room := log_room - len(data)) >= 0:
                cut[name] = folded(name, data, query)
        elif room > 0:
            texts[name], room = plain(corpus.open(name, masking=True).decode()), room - len(data)
            cut[name] = by_paragraphs(name, texts[name])
    ranked = rank_passages([passage for passages in cut.values() for passage in passages], query)
    if parsed := {name: by_definitions(name, texts[name]) for name in _worth_parsing(ranked, texts)}:
        ranked = rank_passages([passage for passages in (cut | parsed).values() for passage in passages], query)
    # With no word in common, as in a question in another language, a small corpus can still be shown whole.
    everything = [passage for passages in (cut | parsed).values() for passage in passages]
    best = _best(corpus, ranked or (everything if len(everything) <= MOST_PASSAGES else ()))
    return replace(best, by_words=bool(ranked))


def _counts(name: str, data: bytes, needles: Sequence[tuple[bytes, ...]]) -> list[int]:
    lowered, path = data.lower(), name.lower().encode()
    return [sum(lowered.count(form) + 3 * (form in path) for form in forms) for forms in needles]


def _worth_parsing(ranked: Iterable[Passage], texts: Mapping[str, str]) -> Iterator[str]:
    room = _BYTES_PARSED
    for name in list(dict.fromkeys(passage.path for passage in ranked))[: 2 * _MOST_FILES]:
        if name in texts and room > 0:
            room -= len(texts[name])
            yield name


def _best(corpus: Corpus, ranked: Iterable[Passage]) -> Candidates:
    passages: list[Passage] = []
    withheld: list[Passage] = []
    for passage in ranked:
        if len({passage.path, *(each.path for each in passages)}) <= _MOST_FILES:
            shown = _masked(passage) if passage.in_log else passage
            (withheld if corpus.holds_secret(shown) else passages).append(shown)
        if len(passages) == MOST_PASSAGES:
            break
    return Candidates(tuple(passages), tuple(withheld))


def _masked(passage: Passage) -> Passage:
    return replace(passage, lines=tuple(masked(passage.path, passage.text).split("\n")))
