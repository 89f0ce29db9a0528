"""Breaks a long line of a test at its brackets, as a formatter would."""

from collections.abc import Iterator
from itertools import pairwise

from local_coding_slm.languages.document import parsed
from local_coding_slm.languages.table import Language

_WIDTH = 100
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def folded(language: Language, line: str, indent: str) -> Iterator[str]:
    """`line` is indented by tabs. One that opens a block, or has lines of its own, is left as it is."""
    text = line.lstrip("\t")
    depth = len(line) - len(text)
    is_long = len((indent * depth).expandtabs(4) + text) > _WIDTH and not text.endswith("=> {")
    if "\n" in text or not is_long or not (cuts := _widest_list(language, text)):
        # A template's lines are its value.
        yield indent * depth + (text if "`" in text else text.replace("\n", f"\n{indent * depth}"))
        return
    yield indent * depth + text[: cuts[0] + 1]
    for start, end in pairwise(cuts):
        if item := text[start + 1 : end].strip():
            yield from folded(language, "\t" * (depth + 1) + f"{item},", indent)
    yield indent * depth + text[cuts[-1] :]


def _widest_list(language: Language, text: str) -> list[int]:
    """The offsets of its opening bracket, its commas and its closing bracket."""
    lists: list[list[int]] = []
    opened: list[list[int]] = []
    marks = [token for token in parsed(language, text).tokens if token.role == "code"]
    if (
        "`" in text
        or any(token.text in ("<", "function", "for", "class", "return") for token in marks)
        or "=> {" in text.replace("=> {}", "")
    ):
        return []
    for token in marks:
        if token.text in _CLOSERS:
            opened.append([token.start])
        elif opened and token.text in (",", *_CLOSERS.values()):
            opened[-1].append(token.start)
            if token.text != ",":
                lists.append(opened.pop())
    # Parentheses that only group take no trailing comma.
    lists = [cuts for cuts in lists if text[cuts[0]] != "(" or text[cuts[0] - 1 : cuts[0]].isalnum()]
    widest = max(lists, key=lambda cuts: cuts[-1] - cuts[0], default=[])
    inner = [cuts for cuts in lists if widest and (cuts[0] - 1, cuts[-1] + 1) == (widest[0], widest[-1])]
    return inner[0] if inner else widest
