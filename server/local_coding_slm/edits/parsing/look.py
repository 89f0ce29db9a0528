"""What a model changes only in look: spacing, entities and look-alike characters. The user's own bytes stay."""

import html
import itertools
import re
import unicodedata
from collections import Counter

from local_coding_slm.languages.document import document_of
from local_coding_slm.languages.rewriting import lines_inside_strings
from local_coding_slm.languages.syntax import new_syntax_error
from local_coding_slm.languages.table import language_of
from local_coding_slm.patches.alignment import line_opcodes

ENTITY = re.compile(r"&(?:lt|gt|amp|quot|apos|nbsp|#\d{2,4}|#x[0-9a-fA-F]{2,4});")
_LOOK_ALIKES = str.maketrans("“”„‘’‚–—−‐‑", "\"\"\"'''-----", "\u200b\u200c\u200d\u2060\ufeff\ufe0f\u00ad")
_SPACE_OUTSIDE_QUOTES = re.compile(r"""("[^"]*"|'[^']*'|`[^`]*`|(?<=\w)\s(?=\s*\w))|\s""")
_RULE = re.compile(r"[^\s#=][^=]*:(?!=)")


def indent_of(line: str) -> str:
    return line.removesuffix(line.lstrip())


def look_of(line: str) -> str:
    """Without its indentation."""
    line = ENTITY.sub(lambda found: html.unescape(found[0]), line)
    # Compatibility forms are not folded as a whole: a superscript two is no two.
    line = unicodedata.normalize("NFC", line).translate(_LOOK_ALIKES).replace("…", "...").replace("\u00a0", " ")
    return line.strip()


def is_all_that_changes(old: str, new: str) -> bool:
    """Whether the answer changes the look of lines and nothing else, so that this is the change that it means."""
    before, after = ([line for line in text.split("\n") if line.strip()] for text in (old, new))
    if before == after or len(before) != len(after) or len(ENTITY.findall(new)) > len(ENTITY.findall(old)):
        return False
    return all(_key(had, True)[1] == _key(has, True)[1] for had, has in zip(before, after, strict=True))


def in_look_of(path: str, old: str, new: str) -> str:
    """`new`, with the old line wherever the two differ only in look."""
    language = language_of(path)
    is_code = bool(language and language.has_definitions)
    spacing_is_free = is_code and language is not None and language.name != "shell"
    before, after = old.split("\n"), new.split("\n")
    keys = {line: _key(line, spacing_is_free) for line in {*before, *after}}
    if language and language.name == "make":
        keys = {line: (line[:1] + indent, look) if indent else (indent, look) for line, (indent, look) in keys.items()}
    opcodes = line_opcodes([keys[line] for line in before], [keys[line] for line in after])
    has_text = [True, *(bool("".join(before[a:b] + after[c:d]).strip()) for _, a, b, c, d in opcodes), True]
    lines: list[str] = []
    for at, (tag, old_start, old_end, start, end) in enumerate(opcodes):
        # Blank lines between two unchanged ones are look too. Beside a real change, they are part of it.
        is_look = tag == "equal" or (is_code and has_text[at : at + 3] == [True, False, True])
        lines += before[old_start:old_end] if is_look else after[start:end]
    restored = "\n".join(lines)
    # A look-alike character in the code may be the very fault that the answer mends.
    return new if restored != new and new_syntax_error(path, new, restored) else restored


def with_indentation_of(path: str, old: str, block: str) -> str:
    """The block in the file's tabs or number of spaces."""
    language = language_of(path)
    if language and language.name == "make":
        return _with_recipe_tabs(old, block)
    had, has = _unit(old), _unit(block)
    if not (had and has) or had == has or (language and language.is_prose):
        return block
    document = document_of(path, block)
    fixed = lines_inside_strings(document, 0, len(block)) if document else set()
    lines = block.split("\n")
    converted = [
        line if number in fixed else re.sub(f"^(?:{has})+", lambda lead: had * (len(lead[0]) // len(has)), line)
        for number, line in enumerate(lines, 1)
    ]
    known = set(old.split("\n"))
    gain = sum(line in known for line in converted) - sum(line in known for line in lines)
    return "\n".join(converted) if gain > 0 or (gain == 0 and len(has) <= 4) else block


def _key(line: str, spacing_is_free: bool) -> tuple[str, str]:
    look = look_of(line)
    if spacing_is_free:
        look = _SPACE_OUTSIDE_QUOTES.sub(lambda found: found[1] or "", look)
    return (indent_of(line).expandtabs(4) if look else ""), look


def _unit(text: str) -> str:
    """The commonest step by which its indentation grows."""
    leads = [line[: len(line) - len(line.lstrip(" \t"))] for line in text.split("\n") if line.strip()[:1] not in "*"]
    steps = Counter(new.removeprefix(old) for old, new in itertools.pairwise(leads) if new.startswith(old))
    return next((step for step, _ in steps.most_common() if step in ("\t", "  ", "   ", "    ", " " * 8)), "")


def _with_recipe_tabs(old: str, block: str) -> str:
    lines, known, in_rule = [], set(old.split("\n")), False
    for line in block.split("\n"):
        if line.startswith(" ") and line.strip():
            lines.append(f"\t{line.lstrip(' ')}" if in_rule and line not in known else line)
            continue
        if line.strip() and not line.startswith(("\t", "#", "if", "else", "endif")):
            in_rule = bool(_RULE.match(line))
        lines.append(line)
    return "\n".join(lines)
