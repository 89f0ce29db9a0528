"""What a task permits. Only a verb that gives an order counts, and only its object is what it acts on."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from local_coding_slm.edits.orders import (
    ADD,
    KINDS,
    MERGE,
    MOVE,
    REMOVE,
    RENAME,
    REPLACE,
    SHORTEN,
    UNUSED,
    Order,
    read_task,
)
from local_coding_slm.languages.outline import Part

_COMMENTS = re.compile(r"comments?|docs?|doc-?(string|comment|block)s?|document\w*|(js|ts|java|k|go|rust|php)doc\w*")
_LOOK = re.compile(
    r"(re)?(format|indent)(s|ted|ting|ed|ation)?|white-?space|spac(e|es|ing)|tabs?|quot(es|ation)|entit(y|ies)|"
    r"(un)?escape\w*|ascii|unicode|pep-?8|prettier|black|ruff|flake8|\w*lint\w*|\w+fmt|align\w*|dash(es)?|blank|apostrophes?|typograph\w+"
)


class Intent:
    def __init__(
        self,
        task: str,
        *,
        allow_removals: bool = False,
        keeps_code: bool = False,
        already_removed: frozenset[str] = frozenset(),
    ) -> None:
        self.keeps_code = keeps_code
        """Whether `only` will see to it that the code stays."""
        self.task, self.allow_removals, self._already_removed = task, allow_removals, already_removed
        self.orders, tokens, self._nouns = read_task(task)
        self._plain = {token.lower() for token in tokens}
        self.words = frozenset(word for noun in self._nouns for word in re.findall(r"[\w$]+", noun))
        self._qualified = {noun.replace("::", ".").partition("(")[0] for noun in self._nouns}

    def _has(self, verbs: frozenset[str]) -> bool:
        return any(order.verb in verbs for order in self.orders)

    @cached_property
    def removes(self) -> bool:
        """Whether lines may go."""
        comments_out = any(order.verb == "comment" and "out" in order.words for order in self.orders)
        return self.allow_removals or comments_out or self._has(REMOVE | MERGE | SHORTEN)

    @cached_property
    def removes_definitions(self) -> bool:
        """Whether it removes some that it does not name."""
        return self.allow_removals or self.merges or any(self._classes_removed())

    @cached_property
    def renames(self) -> bool:
        return self._has(RENAME) or bool(self._plain & {"names", "snake_case", "camelcase", "pascalcase"})

    @cached_property
    def moves(self) -> bool:
        return self._has(MOVE)

    @cached_property
    def merges(self) -> bool:
        return self._has(MERGE)

    @cached_property
    def rewrites(self) -> bool:
        return self._has(REPLACE)

    @cached_property
    def adds(self) -> bool:
        """A task with no order that is known here may well do so."""
        return self._has(ADD | {"split"}) or not self.orders

    @cached_property
    def only_adds(self) -> bool:
        return bool(self.orders) and all(order.verb in ADD for order in self.orders) and not self.removes

    @cached_property
    def only_renames(self) -> bool:
        return self._has(RENAME) and all(order.verb in ("rename", "update") for order in self.orders)

    @cached_property
    def files_to_write(self) -> list[str]:
        """Words that follow a verb of making, and are not what the work is taken from or modelled on."""
        making = [order for order in self.orders if order.verb in ("create", "write", "put", "move", "extract")]
        pairs = (pair for order in making for pair in pairwise(("", *order.words)))
        return [word for before, word in pairs if before in ("", "to", "into", "file", "module", "named", "called")]

    @cached_property
    def about_comments(self) -> bool:
        return any(map(_COMMENTS.fullmatch, self._plain)) or bool(self._plain & {"header", "licence", "license"})

    @cached_property
    def only_comments(self) -> bool:
        def documents(order: Order) -> bool:
            heads = [thing[-1].lower() for thing in order.objects if thing]
            return order.verb == "document" or (bool(heads) and all(map(_COMMENTS.fullmatch, heads)))

        # What follows `to f and` could be a second object, so any other code word leaves the question open.
        others = self._plain & {"hints", "annotations", "types", "logging", "tests", "validation", "checks"}
        return self.only_adds and not others and all(map(documents, self.orders))

    @cached_property
    def about_look(self) -> bool:
        return any(map(_LOOK.fullmatch, self._plain))

    @cached_property
    def is_wide(self) -> bool:
        """Whether a name in it is an example at most."""
        # `in all cases` is about values, not about places in the file.
        task = re.sub(
            r"\b(all|every|each|any|other) (case|time|input|value|item|element|error)s?\b", "", self.task.lower()
        )
        return bool(re.search(r"\b(all|every|each|everywhere|throughout|others?|any)\b", task))

    def mentions(self, *words: str) -> bool:
        return not self._plain.isdisjoint(words)

    def spells_as_code(self, name: str) -> bool:
        word = re.escape(name)
        marked = rf"[`.:]{word}\b|\b{word}\(|\b(function|method|[Ii]n) {word}\b|\b{word} (function|method)"
        return bool(re.search(r"_|\d|[a-z][A-Z]", name) or re.search(marked, self.task))

    def names(self, part: Part) -> bool:
        short = part.short_name
        if " " in short:
            return short.partition(" ")[2] in self.task
        # `A.parse` does not name `B.parse`.
        dotted = [noun for noun in self._qualified if noun.endswith(f".{short}") and noun[0].isupper()]
        if dotted and short not in self._qualified and "." in part.name:
            return any(part.is_called(noun) for noun in dotted)
        # A class is not named by its file's name, nor by the name of one of its members.
        return short in self._qualified or bool(dotted) or (short in self.words and part.kind != "type")

    def asks_away(self, part: Part, *, in_use: bool) -> bool:
        if self.allow_removals or part.name in self._already_removed or self.orders_on(REMOVE, part):
            return True
        for order, kind, only_unused in self._classes_removed():
            fits = kind in ("", part.kind) or (kind == "type" and part.kind == "value")
            if fits and not (only_unused and in_use) and self._is_within(order, part):
                return True
        return False

    def _is_within(self, order: Order, part: Part) -> bool:
        preposition, words = order.qualifier
        if preposition in ("in", "from", "inside", "within", "of"):
            return any(scope in words for scope in part.scope.split("."))
        if preposition in ("", "except", "but") or {"never", "not", "longer"} & set(words):
            return not self.names(part)
        return any(word.lower() in part.short_name.lower() for word in words if len(word) > 2)

    def asks_to_move(self, part: Part) -> bool:
        return self.orders_on(MOVE, part) or ((self.moves or self.merges) and self.mentions("everything", "all"))

    def asks_to_replace(self, part: Part) -> bool:
        return self.orders_on(RENAME | REPLACE | MERGE | {"split"}, part)

    def orders_on(self, verbs: frozenset[str], part: Part) -> bool:
        names = part.name.split(".")
        spellings = [".".join(names[at:]) for at in range(len(names))] + [part.short_name.partition(" ")[2]]
        return any(order.verb in verbs and order.acts_on(*spellings) for order in self.orders)

    def deletes_file(self, *spellings: str, outright: bool = False) -> bool:
        """`outright` leaves out `remove a.py from the list`."""
        orders = [order for order in self.orders if order.verb in ("remove", "delete", "drop", "rid")]
        return any(order.acts_on(*spellings) and not (outright and order.has_preposition) for order in orders)

    @cached_property
    def removing_all(self) -> "Intent":
        return Intent(self.task, allow_removals=True)

    def new_name_of_file(self, *spellings: str) -> str | None:
        for order in self.orders:
            if order.verb in ("rename", "move") and order.acts_on(*spellings) and len(order.objects) == 1:
                tail = order.words[len(order.objects[0]) :]
                said = tail[1] if len(tail) > 1 and tail[0] in ("to", "into", "as") else None
                return f"{said}/{spellings[0].rpartition('/')[2]}" if said and f"{said}/" in self.task else said
        return None

    def _classes_removed(self) -> Iterator[tuple[Order, str, bool]]:
        """Each order for a class of definitions, with their kind, and whether only the unused ones go."""
        for order in self.orders:
            for thing in order.objects if order.verb in REMOVE else ():
                words = [word.lower() for word in thing] or [""]
                kind, unused = KINDS.get(words[-1].removesuffix("s")), not UNUSED.isdisjoint(words)
                many = words[-1] in ("all", "everything") or (words[-1].endswith("s") and words[-1] != "class")
                if kind is not None and (many or unused) and "'s" not in words and not words[-1].startswith("file"):
                    yield order, kind, unused or not (UNUSED | {"never", "not", "longer"}).isdisjoint(order.words)
