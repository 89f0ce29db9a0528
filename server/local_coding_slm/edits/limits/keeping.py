"""What a comment's new text must keep of its old one."""

import re
from difflib import SequenceMatcher

from local_coding_slm.languages.doc_comments import LICENCE, NOTE

_PARAGRAPH = re.compile(r"(?ms)^[ \t]*```.*?^[ \t]*```|(?:^(?![ \t]*```)[^\n]+\n?)+")
_RUNS = re.compile(r"(?m)^[ \t]*(>>>|```|# ///)")
_LEAST_SHARE = 0.75
_FEW_WORDS = 3
_MOST_WORDS = 2000


def must_stay(text: str) -> bool:
    """A licence, a warning to the next programmer, or something that a tool runs or reads."""
    return any(pattern.search(text) for pattern in (LICENCE, NOTE, _RUNS))


def with_what_must_stay(old: str, new: str) -> str:
    """Where the new prose lacks or alters such a paragraph, the old one is put back."""
    before, after = ([each.rstrip("\n") for each in _PARAGRAPH.findall(text)] for text in (old, new))
    lost = [each for each in before if must_stay(each) and each not in after]
    if not lost:
        return new
    return "\n\n".join([*(each for each in after if each in before or not must_stay(each)), *lost])


def is_cut_short(old: str, new: str) -> bool:
    """Much shorter, or without a paragraph or a run of words for which nothing else stands."""
    before, after = old.split(), new.split()
    # In bytes, a translation is about as long as its source.
    if len("".join(after).encode()) < _LEAST_SHARE * len("".join(before).encode()):
        return True
    if new.count("\n\n") < old.count("\n\n"):
        return True
    matcher = SequenceMatcher(None, before[:_MOST_WORDS], after[:_MOST_WORDS], autojunk=False)
    return matcher.ratio() > 1 / 3 and any(
        old_end - old_start > _FEW_WORDS + 2 * (end - start)
        for _, old_start, old_end, start, end in matcher.get_opcodes()
    )
