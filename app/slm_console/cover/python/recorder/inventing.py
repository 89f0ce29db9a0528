"""Making up arguments, as source code: by annotation, by what was seen to work, by default value and by use."""

from __future__ import annotations

import collections.abc as abc
import dataclasses
import datetime
import decimal
import enum
import fractions
import inspect
import io
import keyword
import re
import typing
import uuid
from dataclasses import dataclass, field, replace
from random import Random
from types import FrameType
from typing import Any

from .execution import Executor
from .hints import UNKNOWN, alternatives, scope_of
from .literals import literal
from .syntax import bound_names, snake_case
from .targets import Target, parameters_of, result_hint
from .usage import Usage, Usages
from .vocabulary import Vocabulary, Words, sample_of

_DEEPEST, _MOST_SEEN = 4, 8
_TEXTS = ("hello", "Hello World", "abc", "a", "one two three", "42", "a,b", "first\nsecond", "a-b_c", "x.y")
_NUMBERS = (1, 2, 3, 5, 10, 0, -1, 7, 100)
_FUNCTIONS = (
    "lambda x: x",
    "lambda x: x * 2",
    "lambda x: x > 1",
    "lambda x: x % 2",
    "lambda a, b: a + b",
    "len",
    "str",
)
_OF_A_ZONE = {"tzinfo", "utcoffset", "astimezone", "tzname", "timestamp", "utc"}
_ANYTHING = (str, str, str, int, int, int, list, list, list, float, dict, bool, tuple, bytes, type(None), abc.Callable)
_EXAMPLES: dict[Any, tuple[str, ...]] = {
    datetime.datetime: ("{}(2024, 3, 15, 12, 30)", "{}(2024, 1, 1)", "{}(2023, 12, 31, 23, 59, 59)"),
    datetime.date: ("{}(2024, 3, 15)", "{}(2024, 2, 29)", "{}(2023, 12, 31)"),
    datetime.time: ("{}(12, 30)", "{}(0, 0)"),
    datetime.timedelta: ("{}(days=1)", "{}(seconds=90)", "{}(hours=2, minutes=30)", "{}(days=400)"),
    datetime.timezone: ("{}.utc",),
    decimal.Decimal: ("{}('19.99')", "{}('100')", "{}('0')", "{}('-1.5')"),
    fractions.Fraction: ("{}(1, 3)", "{}(7, 2)"),
    uuid.UUID: ("{}(int=1)", "{}(int=2)"),
    complex: ("1 + 2j",),
    range: ("range(5)",),
    slice: ("slice(1, 3)", "slice(None, None, -1)"),
    bytearray: ("bytearray(b'abc')",),
    type: ("int", "str", "object", "Exception"),
    bool: ("True", "False"),
    type(None): ("None",),
    object: ("object()",),
}


@dataclass
class Draft:
    """A case in the making."""

    target: Target
    words: Words
    setup: list[str] = field(default_factory=list)
    oddness: float = 0
    """How much of it is a mere guess."""
    taken: set[str] = field(default_factory=set)


class Inventor:
    def __init__(self, executor: Executor, random: Random) -> None:
        self._names, self._fixtures, self._random = executor.names, executor.fixtures, random
        self._targets = executor.targets
        self.vocabulary = Vocabulary(executor.names.module)
        self._usages = Usages(executor.targets, self.vocabulary)
        self._seen: dict[tuple[Target | None, str], list[str]] = {}
        values = vars(executor.names.module).values()
        self._imported = [each for each in values if type(each) is type and each in _EXAMPLES]
        self._imported += [
            each
            for each in _EXAMPLES
            if any(getattr(v, "__name__", 0) == each.__module__ for v in values if inspect.ismodule(v))
        ]
        self._imported += dict.fromkeys(each.owner for each in executor.targets.all if each.owner)
        self._made: dict[type, list[str]] = {}

    def learn_arguments(self, target: Target, frame: FrameType) -> None:
        given = frame.f_locals
        for each in target.parameters:
            value = given.get(each.name, each.default)
            if value is not each.default and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
                text = self._match(value) if isinstance(value, re.Match) else literal(value, self._names)
                for seen in (self._seen.setdefault((owner, each.name), []) for owner in (target, None)):
                    if text and len(text) < 100 and text not in seen and len(seen) < _MOST_SEEN:
                        seen.append(text)

    def learn_maker(self, kind: type, text: str) -> None:
        if len(made := self._made.setdefault(kind, [])) < _MOST_SEEN and text not in made and len(text) < 120:
            made.append(text)

    def arguments(self, parameters: list[inspect.Parameter], owner: Target | None, draft: Draft, depth: int) -> str:
        given, share = [], self._random.choice((0, 0, 0.3, 0.6)) if depth < 3 else 0
        by_name = sum(each.default is each.empty for each in parameters) > 3
        for each in parameters:
            if each.kind is each.VAR_POSITIONAL:
                given += [
                    self.value(each, owner, draft, depth) for _ in range(self._random.randrange(3) * (not by_name))
                ]
            elif each.kind is each.VAR_KEYWORD:
                if share and not depth:
                    name = self._random.choice([key for key in draft.words.keys if _is_name(key)] or ["a"])
                    given.append(f"{name}={self.value(each, owner, draft, depth)}")
            elif each.default is each.empty or (self._random.random() < share and not each.name.startswith("_")):
                by_name |= each.default is not each.empty or each.kind is each.KEYWORD_ONLY
                is_named = by_name and each.kind is not each.POSITIONAL_ONLY
                given.append(f"{each.name}=" * is_named + self.value(each, owner, draft, depth))
            else:
                by_name = True
        return ", ".join(given)

    def value(self, parameter: inspect.Parameter, owner: Target | None, draft: Draft, depth: int = 0) -> str:
        chance, name = self._random.random(), parameter.name
        if self._fixtures.has(name) and chance < 0.8:
            return name
        usage = self._usages.of(owner, name) if owner else Usage()
        if (seen := self._seen.get((owner, name)) if owner else None) and chance < 0.4:
            return self._random.choice(seen)
        hints = alternatives(parameter.annotation, scope_of(owner.function if owner else draft.target.function))
        if type(parameter.default) is bool and hints in ([UNKNOWN], [bool]):
            return str(not parameter.default)
        if (hint := self._random.choice(hints)) is not UNKNOWN:
            return self._fitting(hint, usage, name, draft, depth)
        return self._guess(parameter, usage, seen or [], draft, depth)

    def _guess(self, parameter: inspect.Parameter, usage: Usage, seen: list[str], draft: Draft, depth: int) -> str:
        random, name, default = self._random, parameter.name, parameter.default
        if usage.may_be_none and default is not None and random.random() < 0.15:
            return "None"
        if usage.tested_for and random.random() < 0.4:
            return self.of_type(random.choice(usage.tested_for), name, draft, depth, usage)
        is_telling = inspect.isroutine(default) or literal(default, self._names) not in (None, "None")
        if is_telling and default is not parameter.empty and random.random() < 0.9:
            return self.of_type(abc.Callable if callable(default) else type(default), name, draft, depth, usage)
        if (alike := seen or self._seen.get((None, name))) and random.random() < (0.7 if seen else 0.4):
            return random.choice(alike)
        named = [kind for kind in self._imported if kind.__name__.lower() in name.replace("_", "")]
        if named and not name.endswith(("str", "string")) and random.random() < 0.6:
            return self.of_type(random.choice(named), name, draft, depth, usage)
        if (usage.kinds or usage.attributes or usage.compared.symbols) and random.random() < 0.88:
            draft.oddness += 0.2
            return self.shaped(usage, name, draft, depth)
        if draft.target.owner and name == "other" and random.random() < 0.8:
            return self.instance(draft.target.owner, draft, depth + 1)
        draft.oddness += 1.5 if seen or usage.kinds else 0.5
        return self.anything(name, draft, depth)

    def shaped(self, usage: Usage, name: str, draft: Draft, depth: int) -> str:
        """A value that has what the code asks of it."""
        random, kinds = self._random, self._usages.kinds_for(usage)
        if depth > _DEEPEST + 1 or (usage.may_be_none and depth and random.random() < 0.2):
            return "None"
        if usage.compared.symbols and random.random() < (0.4 if kinds else 0.9):
            return self._names.own(random.choice(usage.compared.symbols))
        if usage.parts:
            return f"({''.join(f'{self.shaped(each, name, draft, depth + 1)}, ' for each in usage.parts)})"
        return self._with_members(usage, kinds, name, draft, depth)

    def _with_members(self, usage: Usage, kinds: list[Any], name: str, draft: Draft, depth: int) -> str:
        random = self._random
        if usage.keys and set(usage.attributes) <= set(dir(dict)) and (not usage.tested_for or random.random() < 0.5):
            keys = list(usage.keys.items())[:8]
            return "{" + ", ".join(f"{key!r}: {self.shaped(each, key, draft, depth + 1)}" for key, each in keys) + "}"
        if usage.attributes and not kinds:
            if any(each.result for each in usage.attributes.values()):
                return self._fake(None, name, draft, depth, usage)
            fields = [f"{key}={self.shaped(each, key, draft, depth + 1)}" for key, each in usage.attributes.items()]
            made = f"{self._names.usual('SimpleNamespace')}({', '.join(fields)})"
            return made if depth else self.variable(name, made, draft)
        kind = random.choice(kinds or ((bool,) if usage.is_a_condition else (str, str, int)))
        item = usage.item or Usage()
        if (kind is list and (item.kinds or item.parts)) or (
            item.attributes and not self._usages.kinds_for(item).count(str)
        ):
            items = [self.shaped(item, name.rstrip("s"), draft, depth + 1) for _ in range(random.randint(1, 2))]
            return f"[{', '.join(items)}]"
        if kind in (int, float, str) and (usage.compared.numbers or usage.compared.texts) and random.random() < 0.6:
            draft = replace(draft, words=usage.compared)
        return self.of_type(kind, name, draft, depth, usage)

    def _fitting(self, hint: Any, usage: Usage | None, name: str, draft: Draft, depth: int) -> str:
        """By the annotation, unless that leaves the shape open."""
        usage, parts = usage or Usage(), alternatives(hint, {})
        is_open = UNKNOWN in parts or (usage.keys and any((typing.get_origin(each) or each) is dict for each in parts))
        return self.shaped(usage, name, draft, depth) if is_open else self.of_type(hint, name, draft, depth, usage)

    def anything(self, name: str, draft: Draft, depth: int) -> str:
        kinds = [kind for kind in draft.words.classes if not issubclass(kind, BaseException)]
        return self.of_type(
            self._random.choice([*_ANYTHING, *kinds, *self._imported[:4] * (not depth)]), name, draft, depth
        )

    def of_type(self, hint: Any, name: str, draft: Draft, depth: int, usage: Usage | None = None) -> str:
        random = self._random
        hint = random.choice(alternatives(hint, scope_of(draft.target.function)))
        kind, inner = typing.get_origin(hint) or hint, typing.get_args(hint)
        if kind is typing.Literal:
            return literal(random.choice(inner), self._names) or "None"
        if hint is UNKNOWN or not inspect.isclass(kind):
            return self.of_type(random.choice((int, str)), name, draft, depth)
        if kind is type and inner:
            return self._names.refer(inner[0]) or "int"
        if kind in (str, bytes, int, float) or kind.__module__ == "numbers":
            return self._scalar(kind, name, draft)
        if (
            kind in (datetime.datetime, datetime.time)
            and _OF_A_ZONE & {*draft.target.attributes_used}
            and random.random() < 0.7
        ):
            return f"{random.choice(_EXAMPLES[kind]).format(self._names.refer(kind))[:-1]}, tzinfo={self._zone()})"
        if kind in _EXAMPLES:
            return random.choice(_EXAMPLES[kind]).format(self._names.refer(kind))
        if kind.__name__ == "Callable":
            return self._function(inner, name, draft, depth, usage or Usage())
        if kind is list and inner and usage and usage.item and (usage.item.keys or usage.item.attributes):
            items = [
                self._fitting(inner[0], usage.item, name.rstrip("s"), draft, depth + 1)
                for _ in range(random.randint(0, 2))
            ]
            return f"[{', '.join(items)}]"
        return self._collection(kind, inner, name, draft, depth + 1) or self._object(kind, name, draft, depth, usage)

    def text(self, words: Words, name: str = "") -> str:
        chance = self._random.random()
        if words.patterns and chance < 0.3:
            return sample_of(self._random.choice(words.patterns), self._random)
        if words.texts and 0.3 <= chance < 0.6:
            return self._random.choice(words.texts)
        return self._random.choice(_TEXTS) if chance < 0.7 or len(name) < 3 else name.replace("_", "-")

    def number(self, words: Words) -> float:
        if words.numbers and self._random.random() < 0.5:
            return self._random.choice(words.numbers) + self._random.choice((0, 0, 1, -1))
        return self._random.choice(_NUMBERS)

    def _scalar(self, kind: type, name: str, draft: Draft) -> str:
        if kind in (str, bytes):
            text = self.text(draft.words, name)
            return repr(text if kind is str else text.encode(errors="replace"))
        number = self.number(draft.words)
        return repr(number + self._random.choice((0.0, 0.5)) if kind is float else int(number))

    def _collection(self, kind: type, inner: tuple[Any, ...], name: str, draft: Draft, depth: int) -> str:
        random = self._random
        if issubclass(kind, dict) and hasattr(kind, "__total__"):
            fields = kind.__annotations__.items()
            return "{" + ", ".join(f"{k!r}: {self.of_type(v, k, draft, depth)}" for k, v in fields) + "}"
        if kind.__module__ not in ("builtins", "collections", "collections.abc") or not issubclass(kind, abc.Iterable):
            return "[1, 2]" if kind in (abc.Sized, abc.Container) else "'key'" if kind is abc.Hashable else ""
        count = random.choice((0, 1, 2, 2, 3, 3, 4)) if depth < _DEEPEST else 0
        if issubclass(kind, abc.Mapping):
            return self._as(kind, dict, self._mapping(inner, count, name, draft, depth))
        if kind is tuple and inner and inner[-1] is not Ellipsis:
            return f"({''.join(f'{self.of_type(each, name, draft, depth)}, ' for each in inner)})"
        item = inner[0] if inner and alternatives(inner[0], {}) != [UNKNOWN] else self._item_kind(draft, depth)
        if item is int and random.random() < 0.5:
            items = ", ".join(str(number + 1) for number in range(count + 1))
        else:
            count = min(count, 2) if item not in (int, str, float) else count
            items = ", ".join(self.of_type(item, name.rstrip("s"), draft, depth) for _ in range(count))
        if kind is tuple:
            return f"({items}{',' * bool(items)})"
        if issubclass(kind, abc.Set):
            return self._as(kind, set, f"{{{items}}}" if items else "set()")
        return f"iter([{items}])" if issubclass(kind, abc.Iterator) else self._as(kind, list, f"[{items}]")

    def _item_kind(self, draft: Draft, depth: int) -> Any:
        nested = (list, tuple[str, int], *[dict] * (3 if draft.words.keys else 1)) if depth < 3 else ()
        return self._random.choice((int, int, int, str, str, *nested))

    def _mapping(self, inner: tuple[Any, ...], count: int, name: str, draft: Draft, depth: int) -> str:
        random = self._random
        key_hint, value_hint = inner if len(inner) == 2 else (str, UNKNOWN)
        if key_hint is str and draft.words.keys and random.random() < 0.8:
            keys = [repr(key) for key in draft.words.keys[:8] if random.random() < 0.8]
        elif key_hint is str and random.random() < 0.6:
            keys = [repr(key) for key in "abcd"[:count]]
        else:
            keys = list(dict.fromkeys(self.of_type(key_hint, "key", draft, depth) for _ in range(count)))
        is_free = alternatives(value_hint, {}) == [UNKNOWN]
        hints = [self._item_kind(draft, depth + 1) if is_free else value_hint for _ in keys]
        return (
            "{"
            + ", ".join(f"{k}: {self.of_type(h, k.strip(chr(39)), draft, depth)}" for k, h in zip(keys, hints))
            + "}"
        )

    def _as(self, kind: type, plain: type, text: str) -> str:
        if issubclass(plain, kind):
            return text
        return f"{self._names.refer(kind)}({'list, ' * (kind.__name__ == 'defaultdict')}{text})"

    def _function(self, inner: tuple[Any, ...], name: str, draft: Draft, depth: int, usage: Usage) -> str:
        takes_one = not inner or (isinstance(inner[0], list) and len(inner[0]) in (1, 2))
        is_awaited = bool(usage.result and usage.result.is_awaited)
        is_awaited |= "iscoroutinefunction" in draft.target.attributes_used and self._random.random() < 0.4
        if takes_one and not is_awaited and not draft.target.is_constructor and self._random.random() < 0.6:
            return self._random.choice(_FUNCTIONS)
        draft.oddness += 0.3
        gives = inner[-1] if inner else UNKNOWN
        is_awaited = is_awaited or typing.get_origin(gives) in (abc.Awaitable, abc.Coroutine)
        gives = typing.get_args(gives)[-1] if is_awaited and typing.get_args(gives) else gives
        result = self._fitting(gives, usage.result, "", draft, depth + 1)
        fake = self._names.usual("AsyncMock" if is_awaited else "Mock")
        return self.variable(name, f"{fake}(return_value={result})", draft)

    def _object(self, kind: type, name: str, draft: Draft, depth: int, usage: Usage | None) -> str:
        random, spelt = self._random, self._names.refer(kind)
        if issubclass(kind, enum.Enum) and len(kind):
            return f"{spelt}.{random.choice(list(kind)).name}"
        if issubclass(kind, BaseException):
            return f"{spelt}('boom')"
        if kind.__module__.startswith("pathlib") or kind.__name__ == "PathLike":
            return self._path(name, draft)
        if issubclass(kind, (io.IOBase, typing.IO)):
            is_binary = issubclass(kind, (typing.BinaryIO, io.BufferedIOBase))
            content = self._scalar(bytes if is_binary else str, "", draft)
            return self.variable(name, f"{self._names.usual('BytesIO' if is_binary else 'StringIO')}({content})", draft)
        if kind in (re.Match, re.Pattern):
            return self._searched(kind, draft)
        if kind is datetime.tzinfo:
            return self._zone()
        fixtures = [name for name, each in self._fixtures.types.items() if kind in each.__mro__]
        if fixtures and random.random() < 0.7:
            return random.choice(fixtures)
        if _is_interface(kind) or depth >= _DEEPEST or (not _is_data(kind) and random.random() < 0.25):
            return self._fake(kind, name, draft, depth, usage or Usage())
        made = self.instance(kind, draft, depth + 1)
        return self.variable(name or kind.__name__, made, draft) if not depth and random.random() < 0.7 else made

    def _searched(self, kind: type, draft: Draft) -> str:
        """A function that takes a match expects the groups of one of its module's patterns."""
        own = [name for name, each in vars(self._names.module).items() if isinstance(each, re.Pattern)]
        if own and self._random.random() < 0.8:
            (words := Words()).add(vars(self._names.module)[name := self._random.choice(own)])
            pattern, text = self._names.own(name), "".join(sample_of(each, self._random) for each in words.patterns)
        else:
            pattern, text = f"{self._names.usual('re')}.compile('(.+)')", self.text(draft.words)
        return pattern + f".match({text!r})" * (kind is re.Match)

    def _zone(self) -> str:
        zone, offset = self._names.usual("timezone"), self._random.choice(("", "hours=5, minutes=30", "hours=-8"))
        return f"{zone}({self._names.usual('timedelta')}({offset}))" if offset else f"{zone}.utc"

    def _path(self, name: str, draft: Draft) -> str:
        if (chance := self._random.random()) < 0.3:
            return "tmp_path" if chance < 0.15 else f"{self._names.usual('Path')}('docs/notes.txt')"
        path = self.variable(name, "tmp_path / 'data.txt'", draft)
        if chance < 0.8:
            draft.setup.append(f"{path}.write_text({self.text(draft.words)!r})")
        return path

    def _match(self, match: re.Match[str]) -> str:
        return f"{self._names.usual('re')}.search({match.re.pattern!r}, {match.group()!r})"

    def instance(self, kind: type, draft: Draft, depth: int) -> str:
        """Of the class, or of a subclass where the class is private or cannot be made."""
        random = self._random
        if issubclass(kind, enum.Enum) and len(kind):
            return f"{self._names.refer(kind)}.{random.choice(list(kind)).name}"
        made = [text for each, texts in self._made.items() if kind in each.__mro__ for text in texts]
        if made and random.random() < 0.6:
            return random.choice(made)
        family = [kind]
        for each in family:
            children: list[type] = type.__subclasses__(each)
            family += [child for child in children if self._names.refer(child) and len(family) < 9]
        usable = [each for each in family if not inspect.isabstract(each)] or family
        public = [each for each in usable if not each.__name__.startswith("_")] or usable
        kind = public[0] if random.random() < 0.5 else random.choice(public)
        return f"{self._names.refer(kind)}({self.arguments(parameters_of(kind), self._maker(kind), draft, depth)})"

    def _maker(self, kind: type) -> Target | None:
        makers = (self._targets.by_name.get(each.__name__, ()) for each in kind.__mro__)
        return next((target for found in makers for target in found if target.is_constructor), None)

    def _fake(self, kind: type | None, name: str, draft: Draft, depth: int, usage: Usage) -> str:
        """It is told what to answer to each thing that the function under test asks of it."""
        is_magic = any(hasattr(kind, each) for each in ("__enter__", "__aenter__"))
        is_async = not kind and any(each.result and each.result.is_awaited for each in usage.attributes.values())
        maker = self._names.usual("MagicMock" if is_magic else "AsyncMock" if is_async else "Mock")
        spec = self._names.refer(kind) if kind else None
        name = name or (kind.__name__ if kind else "fake")
        fake = self.variable(name, f"{maker}({f'spec={spec}' if spec else ''})", draft)
        for member in draft.target.attributes_used if depth < _DEEPEST else ():
            use, function = usage.attributes.get(member), getattr(kind, member, None)
            hint = getattr(kind, "__annotations__", {}).get(member, UNKNOWN)
            if inspect.isfunction(function) or (use and use.result):
                place, hint, use = f"{member}.return_value", result_hint(function), use and use.result
            else:
                place, hint = member, result_hint(function.fget) if isinstance(function, property) else hint
            is_needed = use and (place == member or replace(use, is_awaited=False) != Usage())
            if hint is not None and not member.startswith("_") and (hint is not UNKNOWN or is_needed):
                value = self._fitting(hint, use, member if place == member else "", draft, depth + 1)
                draft.setup.append(f"{fake}.{place} = {value}")
        return fake

    def variable(self, name: str, value: str, draft: Draft) -> str:
        if value.isidentifier():
            return value
        stem = snake_case(name) if _is_name(snake_case(name)) else "value"
        taken = {*bound_names(draft.setup), *draft.taken, "result", "self"}
        options = [stem, f"other_{stem}" if stem in taken else f"the_{stem}", *(f"{stem}_{n}" for n in range(2, 99))]
        free = next(n for n in options if n not in taken and not self._names.is_taken(n) and not self._fixtures.has(n))
        draft.setup.append(f"{free} = {value}")
        return free


def _is_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)


def _is_interface(kind: type) -> bool:
    return bool(getattr(kind, "_is_protocol", False) or inspect.isabstract(kind))


def _is_data(kind: type) -> bool:
    return dataclasses.is_dataclass(kind) or issubclass(kind, tuple) or kind.__eq__ is not object.__eq__
