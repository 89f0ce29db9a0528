"""From a block of code to its file's new text: the whole file, some of its definitions, or the selected lines."""

from collections.abc import Sequence
from contextlib import suppress

from local_coding_slm.edits.mandate import Mandate
from local_coding_slm.edits.parsing.look import indent_of
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.edits.selection import is_whole_definitions, parts_touched
from local_coding_slm.edits.splicing.neighbours import Neighbours
from local_coding_slm.edits.splicing.pairing import likeness
from local_coding_slm.edits.splicing.splice import Spliced, splice
from local_coding_slm.languages.document import Document, document_of
from local_coding_slm.languages.syntax import new_syntax_error
from local_coding_slm.patches.alignment import line_opcodes
from local_coding_slm.workspace.selectors import Lines, excerpt

_RESEMBLES = 0.3


def placed(
    path: str, old: str, block: str, mandate: Mandate, neighbours: Neighbours, selection: Sequence[Lines]
) -> Spliced:
    document = document_of(path, old)
    if selection and not (document and is_whole_definitions(document, selection)):
        return Spliced(_for_lines(path, old, block, mandate, neighbours, selection), is_partial=True)
    if document is None or not document.parts:
        return Spliced(block, is_partial=False)
    return _by_definition(path, document, block, mandate, neighbours, selection)


def _by_definition(
    path: str, old: Document, block: str, mandate: Mandate, neighbours: Neighbours, selection: Sequence[Lines]
) -> Spliced:
    spliced = splice(old, block, mandate, neighbours, parts_touched(old, selection))
    if not spliced.was_readable and not mandate.keeps_code and (fault := new_syntax_error(path, old.text, block)):
        # What the parser could not read must not be dropped in silence, nor be taken for a gap to fill.
        if all(part.short_name in block for part in old.definitions if " " not in part.short_name):
            return Spliced(block, is_partial=False)
        if not new_syntax_error(path, old.text, spliced.text):
            raise Unusable(f"its block for {path} is not whole: {fault.message}")
    return spliced


def _for_lines(
    path: str, old: str, block: str, mandate: Mandate, neighbours: Neighbours, selection: Sequence[Lines]
) -> str:
    """The block is those lines, or the definitions around them, or the file. The smallest change that parses wins."""
    lines = max(selection, key=lambda each: likeness(excerpt(old, each).split(), block.split()))
    shown, before = excerpt(old, lines), old.split("\n")
    texts = [block] if block.count("\n") * 2 > len(before) else []
    is_as_long = abs(block.count("\n") - shown.count("\n")) <= shown.count("\n") // 5
    if len(shown.split()) < 8 or is_as_long or likeness(shown.split(), block.split()) >= _RESEMBLES:
        for written in dict.fromkeys([_indented_as(shown, block), block]):
            texts.append("\n".join([*before[: lines.first - 1], written.removesuffix("\n"), *before[lines.last :]]))
    if document := document_of(path, old):
        with suppress(Unusable):
            spliced = _by_definition(path, document, block, mandate, neighbours, selection).text
            texts += [spliced] * (spliced != old)
    if not texts:
        raise Unusable(f"its block does not resemble the selected lines of {path}")
    return min(texts, key=lambda text: (bool(new_syntax_error(path, old, text)), _distance(before, text)))


def _distance(before: list[str], text: str) -> int:
    hunks = [hunk for hunk in line_opcodes(before, text.split("\n")) if hunk[0] != "equal"]
    return sum(old_end - old_start + end - start for _, old_start, old_end, start, end in hunks)


def _indented_as(shown: str, block: str) -> str:
    had, has = _margin(shown), _margin(block)
    return "\n".join(had + line.removeprefix(has) if line.strip() else line for line in block.split("\n"))


def _margin(text: str) -> str:
    return min((indent_of(line) for line in text.split("\n") if line.strip()), key=len, default="")
