"""What is refused before any run, since neither the checker nor the tests need notice it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from local_coding_slm.languages.annotations import RESULT, signatures_of
from local_coding_slm.languages.document import Document, parsed
from local_coding_slm.languages.imports import imported_names
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.statements import declared_variables
from local_coding_slm.languages.table import PYTHON, SCRIPTS
from slm_console.fix.offers import with_edits
from slm_console.fix.slips import leftover, other_result
from slm_console.fix.spots import Spot
from slm_console.verify.silencing import new_evasion

OTHER_FILES = "which needs a change in other files"
_SENSES = {"==": True, "===": True, "is": True, "!=": False, "!==": False}


def objections(spot: Spot, old: Document, new: Document, imports: Sequence[str], task: str) -> Iterator[str]:
    """Both documents are of the spot's excerpt."""
    yield from filter(None, [new_evasion(spot.path, old.text, new.text)])
    left = Counter(part.name for part in new.definitions)
    for part in old.definitions:
        if not left[part.name] and not _is_dead(spot, old, part):
            yield f"it removes or renames {part.name}, {OTHER_FILES}"
    docstrings = [sum(token.role == "docstring" for token in each.tokens) for each in (old, new)]
    if docstrings[1] < docstrings[0]:
        yield "it displaces a docstring"
    if old.language is PYTHON:
        yield from filter(None, [leftover(old.text, new.text)])
    if not task and _is_only_inverted(old, new):
        yield "it turns a comparison into its opposite"
    yield from _changes_beside_the_point(spot, old, new)
    if old.language in SCRIPTS:
        yield from _lost_declarations(spot, old, new)
    if old.language is PYTHON and not task:
        yield from _unasked_changes(old, new)
    if matches := [finding.message for finding in spot.findings if finding.is_match]:
        yield from _evasions_of_a_search(old, new, " ".join(matches), [line for line in imports if line not in task])


def _unasked_changes(old: Document, new: Document) -> Iterator[str]:
    """In Python, where no task may have asked for them."""
    # Where the function declares its result, a checker may be asking for just that change.
    signatures = signatures_of(old)
    is_declared = any(each.slots[RESULT].present for each in signatures if RESULT in each.slots)
    if not is_declared and (reason := other_result(old.text, new.text)):
        yield reason
    parameters = {each.name: list(each.slots) for each in signatures_of(new)}
    for each in signatures:
        is_public = not re.fullmatch(r"_\w*[^_]", each.short_name)
        if is_public and parameters.get(each.name, list(each.slots)) != list(each.slots):
            yield f"it changes the parameters of {each.name}, {OTHER_FILES}"
    known, mentions = {part.name for part in old.definitions}, Counter(token.text for token in new.tokens)
    for part in new.definitions:
        if part.scope and part.kind == "function" and part.name not in known and mentions[part.short_name] == 1:
            yield f"it adds {part.name}, which nothing here calls, so no run would judge it"


def _changes_beside_the_point(spot: Spot, old: Document, new: Document) -> Iterator[str]:
    """In text, where tests seldom look."""
    if all(finding.unsafe_edits for finding in spot.findings) and (added := _literals(new) - _literals(old)):
        proposed = with_edits(spot.draft.text, [replace(each, edits=each.unsafe_edits) for each in spot.findings])[0]
        if others := added - _literals(parsed(old.language, proposed)):
            yield f"it writes `{min(others)[:60]}`, which neither the code nor the checker's fix has"
    is_search = any(finding.is_match for finding in spot.findings)
    if is_search and (lost := Counter(_free_words(old)) - Counter(_free_words(new))):
        yield f"it drops `{min(lost)}` from a docstring"


def _literals(document: Document) -> set[str]:
    strings = (token.text for token in document.tokens if token.role == "string")
    return {re.sub(r"""['"\s]""", "", text) for text in strings}


def _free_words(document: Document) -> list[str]:
    """Those of its docstrings that are given as arguments. No run judges an example there."""
    docstrings = (token.text for token in document.tokens if token.role == "docstring")
    return [word for text in docstrings for word in re.findall(r"(?<![\w.])\w+(?=\s*[,)])", text)]


def _is_only_inverted(old: Document, new: Document) -> bool:
    """With nothing else changed that could make up for it. Tests often take only one side of a comparison."""
    before, after = (each.code(0, len(each.text)) for each in (old, new))
    changes = [(was, now) for was, now in zip(before, after, strict=False) if was != now]
    is_in_place = len(before) == len(after) and all({was, now} <= _SENSES.keys() for was, now in changes)
    return is_in_place and any(_SENSES[was] != _SENSES[now] for was, now in changes)


def _lost_declarations(spot: Spot, old: Document, new: Document) -> Iterator[str]:
    """Outside strict mode, such a variable silently becomes a global."""
    named = {word for finding in spot.findings for word in re.findall(r"[\w$]+", finding.message)}
    lost = Counter(declared_variables(old)) - Counter(declared_variables(new))
    assigned = {name.text for name, after in pairwise(new.tokens) if after.text in ("=", "in", "of")}
    for name in sorted(lost.keys() & assigned):
        around = old if spot.part and spot.part.kind == "function" else spot.draft.document or old
        if name not in named or declared_variables(around).count(name) <= lost[name]:
            yield f"it assigns `{name}` without declaring it"


def _is_dead(spot: Spot, old: Document, part: Part) -> bool:
    """The checker names it, nothing in its file does, and no other file can."""
    name, whole = part.short_name, spot.draft.document
    is_named = any(re.search(rf"\b{re.escape(name)}\b", finding.message) for finding in spot.findings)
    is_private = name.startswith("_") if old.language is PYTHON else not re.match("export|pub", old.text[part.head :])
    is_unused = whole is not None and name not in imported_names(whole)
    return is_named and is_private and is_unused and len(re.findall(rf"\b{re.escape(name)}\b", spot.draft.text)) == 1


def _evasions_of_a_search(old: Document, new: Document, matched: str, imports: Sequence[str]) -> Iterator[str]:
    """A search sees only spelling, so the same call under another name would satisfy it."""
    unwrapped = [
        [token.text for token in each.tokens if token.text not in "()" and token.role != "block"] for each in (old, new)
    ]
    if unwrapped[0] == unwrapped[1]:
        yield "it changes only the layout"
    for line in imports:
        named = re.fullmatch(r"(?:from (\S+) )?import (\S+)( as \w+)?", line)
        if named and (named[1] or named[3]) and f"{'.'.join(filter(None, named.group(1, 2)))}" in matched:
            yield f"it only gives the old call another name, with `{line}`"
