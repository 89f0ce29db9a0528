"""Putting a block's tests where a runner finds them, and taking out what would silence others."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from textwrap import dedent, indent

from local_coding_slm.edits.testing.frameworks import Framework
from local_coding_slm.edits.testing.joining import holder_in, is_main_block, with_tests
from local_coding_slm.languages.document import Document, parsed
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.rewriting import Swap, reindented, removal, swapped
from local_coding_slm.languages.table import PYTHON

FOCUS = re.compile(
    r"^[ \t]*(?:(?:it|test|describe|context|suite)(?:\.\w+)?(\.only)\b|(f)(?:it|describe|context)\b(?=[( ]['\"`\w])"
    r"|(?:it|describe|context) .*?(, (?::focus|focus: true)))",
    re.MULTILINE,
)
"""A mark that switches the file's other tests off."""
_DEEPEST = 8


def tidied(block: Document, path: str, old: Document, framework: Framework) -> Document:
    """`old` is the file that it will join."""
    language = block.language
    marks = [Swap(*found.span(found.lastindex or 0), "") for found in FOCUS.finditer(block.text)]
    block = parsed(language, swapped(block.text, marks)) if language is not PYTHON else block
    for _ in range(_DEEPEST):
        if swaps := [swap for part in block.definitions for swap in _lifting(block, part)]:
            block = parsed(language, swapped(block.text, swaps))
    block = _with_main_last(block)
    holder = holder_in(old)
    name = (
        holder.short_name if holder else re.sub(r"(?:^|[\W_]+)(\w)", lambda at: at[1].upper(), PurePosixPath(path).stem)
    )
    return _in_its_class(block, name, framework) if framework.holder else block


def _lifting(block: Document, part: Part) -> Iterator[Swap]:
    """A test inside another function never runs."""
    if part.kind != "function" or not part.body:
        return
    start, end = part.body
    start, end = (start + 1, end - 1) if block.text[start] == "{" else (block.line_start(start), end)
    inner = parsed(block.language, block.text[start:end])
    margin, gap = block.indent_at(part.start), "\n\n\n" if block.language is PYTHON and not part.scope else "\n\n"
    for nested in filter(inner.is_test, inner.parts):
        if block.code(*part.body).count(nested.short_name) <= 1:
            yield removal(block, start + nested.start, start + nested.end)
            yield Swap(part.end, part.end, gap + margin + reindented(inner, nested.start, nested.end, margin))
            # Python has no empty body.
            if block.language is PYTHON and all(map(inner.is_test, inner.parts)):
                yield Swap(part.start, part.end, "")


def _with_main_last(block: Document) -> Document:
    mains = [part for part in block.parts if is_main_block(block, part)]
    if not mains or mains == [block.parts[-1]]:
        return block
    rest = swapped(block.text, [removal(block, part.start, part.end) for part in mains])
    return parsed(block.language, f"{rest.rstrip()}\n\n\n{block.source(mains[0])}\n")


def _in_its_class(block: Document, name: str, framework: Framework) -> Document:
    language, holder = block.language, holder_in(block)
    if language.class_template:
        # Outside a class these languages' members do not parse as such, so all that follows the last type is taken.
        end = max((part.end for part in block.parts if part.kind in ("import", "package", "type")), default=0)
        swaps = [Swap(end, len(block.text), "\n")]
        members = indent(dedent(block.text[end:]).strip("\n"), "    ")
    else:
        takes_helpers = language.name in ("Kotlin", "Swift")
        loose = [part for part in block.parts if block.is_test(part) or (takes_helpers and part.kind == "function")]
        loose = [part for part in loose if " " not in part.name]
        swaps = [removal(block, part.start, part.end) for part in loose]
        members = "\n\n".join(_as_member(block, part) for part in loose)
    if holder and language.name == "Java" and not holder.scope and any(map(block.is_test, holder.members)):
        # The compiler wants the class to have its file's name.
        swaps += [Swap(each.start, each.end, name) for each in block.between(0, end) if each.text == holder.short_name]
    elif holder and any(map(block.is_test, holder.members)):
        name = holder.short_name
    rest = parsed(language, swapped(block.text, swaps))
    if not members.strip():
        return rest
    opening = "<?php\n" * (language.name == "PHP")
    return parsed(language, with_tests(rest, [opening + framework.holder % (name, members)]).lstrip("\n"))


def _as_member(block: Document, part: Part) -> str:
    margin = "  " if block.language.name == "Ruby" else "    "
    text = margin + reindented(block, part.start, part.end, margin)
    return text.replace(f"{part.name}()", f"{part.name}(self)", 1) if block.language is PYTHON else text
