"""Changes that make a checker quiet, and the code no better. Each is counted, so what a file had before may stay."""

import posixpath
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatch
from typing import Any

from local_coding_slm.languages.annotations import ANNOTATED, signatures_of
from local_coding_slm.languages.document import Document, document_of
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.statements import unreachable_statements
from local_coding_slm.languages.table import PYTHON, SCRIPTS
from slm_console.running.reports.checkers.table import CHECKERS

_IGNORE_COMMENT = re.compile(
    r"(?i)(?:#|//|/\*|--)[\s*]*((?:noqa|nosec|nolint|nosonar|nosemgrep|ast-grep-ignore|biome-ignore|go:build|\+build"
    r"|lint:(?:file-)?ignore|(?:type|ty|pyrefly): *ignore|(?:mypy|pyright|ruff|flake8|pylint|isort):|shellcheck disable"
    r"|eslint(?:-disable\S*|\s)|(?<=\* )globals?\s|@ts-(?:ignore|expect-error|nocheck)))(.*)"
)
_IGNORE_IN_CODE = re.compile(
    r"# (?:! )?\[ (?:allow|expect|cfg_attr|cfg(?! \( test \)))\b|@ Suppress\w*"
    r"|\bno_type_check\b|\bnot \S* ?\.? ?TYPE_CHECKING"
)
_ANY = re.compile(r"\bAny\b")
_SCRIPT_ANY = re.compile(r"(?<!\. )\bany\b|\bas unknown as\b|\bas never\b")
_HANDLERS, _RAISES = {"except", "catch", "rescue", "suppress", "recover"}, {"raise", "throw"}
_GIVING_UP = {*_RAISES, "panic", "todo", "unimplemented", "unreachable"}
_BROAD_HANDLER = re.compile(r"\b(?:except|suppress|catch) (?::|\(? ?(?:Base)?(?:Exception|Throwable)\b)")


def new_ignoring(path: str, old: str, new: str) -> str:
    """How `new` tells a checker to look away, if it does. Texts have line feeds alone."""
    if _changes_settings(path, old, new):
        return "it changes a checker's settings"
    before, after = (Counter(_ignores(path, text)) for text in (old, new))
    gone = list((before - after).elements())
    for mark, codes in (after - before).elements():
        # To name the codes of one that named none, or to name fewer, is a gain.
        wider = next(
            (each for each in gone if each[0] == mark and (not each[1] or frozenset() < codes <= each[1])), None
        )
        if wider is None:
            return f"it adds `{mark}`, which only silences the checker"
        gone.remove(wider)
    return ""


def new_evasion(path: str, old: str, new: str) -> str:
    """How `new` leaves a checker nothing to see, if it does."""
    before, after = document_of(path, old), document_of(path, new)
    if before is None or after is None:
        return ""
    for count, reason in _COUNTS.items():
        if count(after) > count(before):
            return reason
    typed = _typed_slots(after)
    if any(was_typed and not typed.get(slot, True) for slot, was_typed in _typed_slots(before).items()):
        return "it drops the type of a parameter or a result"
    namesakes = Counter[str]()
    for part in (each for each in before.definitions if each.kind == "function"):
        twins = [each for each in after.called(part.name) if each.name == part.name][namesakes[part.name] :]
        namesakes[part.name] += 1
        if twins and _is_emptied(before, part, after, twins[0]):
            return f"it empties {part.name}"
    return ""


def _ignores(path: str, text: str) -> Iterator[tuple[str, frozenset[str]]]:
    document = document_of(path, text)
    comments = [each.text for each in document.tokens if each.role in ("comment", "directive")] if document else [text]
    for comment in comments:
        for part in re.split(r"(?<=\s)(?=#)|\n", comment):
            if found := _IGNORE_COMMENT.search(part):
                yield found[1].strip(), frozenset(re.findall(r"[\w@/-]*\w", found[2]))
    for mark in _IGNORE_IN_CODE.findall(_code(document)) if document else ():
        yield mark.replace(" ", ""), frozenset()


def _changes_settings(path: str, old: str, new: str) -> bool:
    name = posixpath.basename(path)
    patterns = (each.partition("#") for checker in CHECKERS for each in checker.settings.split())
    return any(_table(old, table) != _table(new, table) for pattern, _, table in patterns if fnmatch(name, pattern))


def _table(text: str, name: str) -> object:
    with suppress(tomllib.TOMLDecodeError, AttributeError):
        table: Any = tomllib.loads(text) if name else {"": text}
        for key in name.split("."):
            table = table.get(key, {})
        return table
    return text


def _words(document: Document) -> list[str]:
    """The code outside the imports. A string counts for the names that it spells."""
    imported = {token.start for part in document.imports for token in document.between(part.start, part.end)}
    tokens = (token for token in document.tokens if token.start not in imported)
    return [
        token.text if token.role != "string" else f'"{" ".join(document.names(token.start, token.end))}"'
        for token in tokens
        if token.role in ("name", "code", "string")
    ]


def _code(document: Document) -> str:
    return " ".join(_words(document))


def _anys(document: Document) -> int:
    if document.language is PYTHON:
        renamed = sum("Any as " in document.source(part) for part in document.imports)
        return len(_ANY.findall(_code(document))) + renamed
    bare = " ".join(word for word in _words(document) if not word.startswith('"'))
    return len(_SCRIPT_ANY.findall(bare)) if document.language in SCRIPTS else 0


def _swallowed(document: Document) -> int:
    words = _words(document)
    return sum(word in _HANDLERS for word in words) - sum(word in _RAISES for word in words)


def _typed_slots(document: Document) -> dict[tuple[str, int, str], bool]:
    signatures = signatures_of(document) if document.language in ANNOTATED else ()
    return {
        (each.name, each.occurrence, name): bool(slot.present)
        for each in signatures
        for name, slot in each.slots.items()
    }


def _is_emptied(before: Document, old: Part, after: Document, new: Part) -> bool:
    if not old.body:
        return False
    was, now = (
        [each for each in document.between(*part.body or (0, 0)) if each.role in ("name", "string", "code")]
        for document, part in ((before, old), (after, new))
    )
    openings = [next((each.text for each in tokens if each.text != "{"), "") for tokens in (was, now)]
    if openings[1] in _GIVING_UP and openings[0] not in _GIVING_UP:
        return True
    names, later = ({each.text for each in tokens if each.role == "name"} for tokens in (was, now))
    return len(names & later) * 3 < len(names) and (len(now) * 2 < len(was) or not later)


_COUNTS: dict[Callable[[Document], int], str] = {
    _anys: "it adds `Any`, or a cast through it, which only silences the checker",
    _swallowed: "it swallows an exception, or drops one that was raised",
    lambda document: len(_BROAD_HANDLER.findall(_code(document))): "it catches every exception",
    unreachable_statements: "it leaves code that can never run",
    lambda document: _words(document).count("getattr"): "it hides a name from the checker with getattr",
    lambda document: _words(document).count("hasattr"): "it skips code for want of a name, with hasattr",
}
