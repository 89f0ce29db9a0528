"""The orders in a task: each verb that gives one, with its objects.

The verbs are English. A task that they do not fit permits nothing, which is the safe side: the code is kept.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ADD = _words("add append insert write create implement document annotate comment describe generate extend raise throw")
REMOVE = _words("remove delete drop strip prune eliminate inline rid")
RENAME = _words("rename")
MOVE = _words("move extract split wrap put hoist pull separate")
MERGE = _words("merge combine consolidate deduplicate dedupe unify")
REPLACE = _words("replace convert turn rewrite translate port migrate")
SHORTEN = _words("simplify shorten condense trim clean reduce disable")
_OTHER = _words("make change fix update use set refactor return call handle improve sort reorder switch import take")
_VERBS = ADD | REMOVE | RENAME | MOVE | MERGE | REPLACE | SHORTEN | _OTHER

_BEFORE_AN_ORDER = _words(". , : and so then also please just now but you simply completely get first finally - *")
_NEGATIONS = _words("not don't dont never without no")
_PREPOSITIONS = _words(
    "from in of inside within on to into with by at for that which because since as so if except but when where "
    "above below before after around about under out using whose"
)
KINDS = {
    **dict.fromkeys(_words("function method test helper procedure overload getter setter constructor"), "function"),
    **dict.fromkeys(_words("class classe interface struct type enum module"), "type"),
    **dict.fromkeys(_words("constant variable field property propertie"), "value"),
    **dict.fromkeys(_words("definition code everything all export member file"), ""),
}
UNUSED = _words("unused dead unreachable unreferenced")
_FILLERS = UNUSED | _words(
    "the a an both its their this these those now old legacy private public static empty obsolete redundant "
    "duplicate unnecessary entire whole two three entirely completely too"
)
_TOKEN = re.compile(r"`[^`\n]{1,200}`|\"[^\"\n]{1,200}\"|[\w$@][\w$./@-]*(?<![./-])(?:n't)?|'s\b|[,:*-]|[.;!?\n]")


@dataclass(frozen=True)
class Order:
    verb: str
    words: tuple[str, ...]
    """Up to the next order or the end of the sentence."""

    @property
    def objects(self) -> list[tuple[str, ...]]:
        """The phrases before the first preposition; and later ones that repeat it, as in `a from x and b from y`."""
        phrases = [phrase for phrase in _phrases(self.words) if phrase]
        objects: list[tuple[str, ...]] = []
        closer = None
        for phrase in phrases:
            thing = tuple(takewhile(lambda word: word.lower() not in _PREPOSITIONS, phrase))
            preposition = phrase[len(thing)].lower() if len(thing) < len(phrase) else None
            if closer is None or preposition == closer:
                objects.append(thing)
            closer = closer or preposition
        return objects

    @property
    def has_preposition(self) -> bool:
        return not _PREPOSITIONS.isdisjoint(self.words)

    @property
    def qualifier(self) -> tuple[str, list[str]]:
        """Its first preposition, and the words after it that could narrow it down."""
        at = next((at for at, word in enumerate(self.words) if word.lower() in _PREPOSITIONS), len(self.words))
        rest = [
            word for word in self.words[at + 1 :] if word not in _PREPOSITIONS and not re.search(r"\.\w{1,5}$|/", word)
        ]
        words = [word for word in rest if not _is_filler(word) or (word == "a" and word is rest[-1])]
        return (self.words[at] if words else ""), words

    def acts_on(self, *spellings: str) -> bool:
        for thing in self.objects:
            rest = [word for word in thing if not _is_filler(word) or word in spellings]
            if len(rest) == 1 and rest[0] in spellings:
                return True
        return False


def read_task(task: str) -> tuple[list[Order], list[str], list[str]]:
    """Its orders, all of its words, and those that are not the verb of an order."""
    tokens = ["." if token in ";!?\n" else token for token in _TOKEN.findall(task.replace("’", "'"))]
    verbs = set(_verb_places(tokens))
    nouns = [token.strip('`"') for at, token in enumerate(tokens) if at not in verbs]
    return [*_orders(tokens, verbs), *_passive_removals(tokens)], tokens, nouns


def _passive_removals(tokens: list[str]) -> Iterator[Order]:
    for at in range(3, len(tokens)):
        if (
            tokens[at] in ("removed", "deleted")
            and tokens[at - 1] == "be"
            and tokens[at - 2] in ("should", "must", "can")
        ):
            subject = list(takewhile(lambda word: word != ".", reversed(tokens[: at - 2])))
            yield Order("remove", tuple(word.strip('`"') for word in reversed(subject)))


def _verb_places(tokens: list[str]) -> Iterator[int]:
    negated = False
    for at, token in enumerate(tokens):
        word, before = token.lower(), tokens[at - 1].lower() if at else "."
        negated = (word in _NEGATIONS and tokens[at + 1 : at + 2] != ["longer"]) or (
            negated and word not in (".", "but")
        )
        asked = before in _BEFORE_AN_ORDER or (before == "to" and tokens[at - 2].lower() in ("you", "need", "want"))
        # In `add, remove and size` the middle one is a name: nothing follows it that could be its object.
        has_object = tokens[at + 1 : at + 2] not in ([], [","], ["."], ["and"])
        if word in _VERBS and asked and has_object and not negated:
            yield at


def _orders(tokens: list[str], verbs: set[int]) -> Iterator[Order]:
    for at in sorted(verbs):
        end = next((end for end in range(at + 1, len(tokens)) if end in verbs or tokens[end] == "."), len(tokens))
        words = [token.strip('`"').removesuffix("()") for token in tokens[at + 1 : end]]
        verb = tokens[at].lower()
        if verb == "rid" or (verb == "take" and words[:1] == ["out"]):
            verb, words = "remove", words[1:]
        if verb in REMOVE and words in (["it"], ["them"]):
            words = _subject_before(tokens, at)
        if [word.lower() for word in words[:3]] == ["the", "definition", "of"]:
            words = words[3:]
        yield Order(verb, tuple(words))


def _subject_before(tokens: list[str], verb: int) -> list[str]:
    """As in `f is unused, so remove it`. With any other form, `it` stands for nothing."""
    clause = list(takewhile(lambda word: word != ".", reversed(tokens[: verb - 1])))[::-1]
    linking = next((at for at, word in enumerate(clause) if word in ("is", "are")), 0)
    return [word.strip('`"') for word in clause[:linking]]


def _phrases(words: tuple[str, ...]) -> list[tuple[str, ...]]:
    phrases: list[list[str]] = [[]]
    for word in words:
        if word in (",", ":", "and", "or"):
            phrases.append([])
        else:
            phrases[-1].append(word)
    return list(map(tuple, phrases))


def _is_filler(word: str) -> bool:
    word = word.lower()
    return word in _FILLERS or word in KINDS or word.removesuffix("s") in KINDS or word.endswith("ed")
