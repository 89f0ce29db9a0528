"""What lines alone can tell: a remark where code was, and, in a file with no grammar, that it is not whole.

A file with no grammar, or with a line of over 20,000 characters, must resemble the one that it replaces. Unless
removals are allowed, it may not lose half of its lines, or a line that reads as a definition which the task does not
name.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial

from local_coding_slm.edits.mandate import Mandate
from local_coding_slm.edits.splicing.pairing import likeness
from local_coding_slm.languages.table import language_of
from local_coding_slm.patches.alignment import is_subsequence, line_opcodes
from local_coding_slm.patches.problems import Problem

_REMARK = re.compile(r"(?:^|\s)(?:#|//|/\*|\{/\*|<!--|--\s)(.*)|^([.…(\[].*)$")
_ONLY_A_REMARK = re.compile(r"(pass\s*)?(#(?![a-z\[!])|//|/\*|\*(\s|/|$)|\{/\*|<!--|--\s|(\.\.\.|…)(?![\w\[({$]))")
_SURELY_LEFT_OUT = re.compile(
    r"\b(rest|remainder|everything else)\b(?! of the line)[\w\s]{0,40}"
    r"\b(unchanged|the same|as before|omitted|goes here)"
    r"|^\W*(\.\.\.|…)\W*(existing|previous|other|remaining|rest|more|same|unchanged)\b|for brevity"
    r"|^\W*((keep|your|the) )*(existing|previous|remaining|original) "
    r"(code|functions|methods|tests)( (go(es)? )?here)?\W*$",
    re.IGNORECASE,
)
_ELLIPSIS = re.compile(r"\.\.\.|…")
_ASIDE = re.compile(r"[*_]*(\([^()]*\)|\[[^\[\]]*\]|<!--.*-->)[*_]*")
_DEFINITION = re.compile(
    r"^[ \t]*(?:(?:export|default|async|pub|public|private|static|abstract|local) ){0,4}"
    r"(?:def|class|function|func|fn|sub|interface|struct|enum|trait) (\w+)"
    r"|^(?:export )?(?:const|let|var) (\w+)",
    re.MULTILINE,
)
_LONGEST_REMARK = 200
_COMMENTED_OUT = 0.8
_RESEMBLES = 0.4


def is_placeholder(comment: str) -> bool:
    """Whether a new comment says that code is left out, wherever it stands."""
    remark = _remark(comment)
    return bool(_SURELY_LEFT_OUT.search(remark) or _ELLIPSIS.match(remark.strip(" ([")))


def has_only_remarks(text: str) -> bool:
    lines = _lines(text)
    return not _code(lines) or (len(lines) == 1 and bool(_ASIDE.fullmatch(lines[0])) and not lines[0].startswith("["))


def placeholder_in(path: str, old: str, new: str, mandate: Mandate) -> Problem | None:
    """In any human language: code is gone, and a new remark stands in its place."""
    before, after = _lines(old), _lines(new)
    known, gone = set(before), Counter(before) - Counter(after)
    for kind, old_start, old_end, start, end in line_opcodes(before, after):
        added = [line for line in after[start:end] if line not in known] if kind != "equal" else []
        lost, written = (
            [line for line in _content(path, before[old_start:old_end]) if gone[line]],
            _content(path, after[start:end]),
        )
        shrinks = len(lost) > len(written)
        stands_in = shrinks and not mandate.allow_removals and len(lost) >= 3 * len(written) and not _is_prose(path)
        for line in added:
            remark, is_remark = _remark(line), bool(_ONLY_A_REMARK.match(line))
            elides = shrinks and (_ELLIPSIS.search(remark) or (_ASIDE.fullmatch(line) and _is_prose(path)))
            if _SURELY_LEFT_OUT.search(remark) or elides or (stands_in and is_remark and not _repeats(line, lost)):
                return Problem("left_out", path, detail=repr(line[:60]))
    return None


def fragment_of_file(
    path: str, old: str, new: str, mandate: Mandate, others: Sequence[str], prose: str
) -> Problem | None:
    """For a file with no grammar that came back whole. `others` are the answer's other files, since code may move."""
    before, after = _lines(old), _lines(new)
    if len(after) < len(before) and (said := _SURELY_LEFT_OUT.search(prose)):
        return Problem("left_out", path, detail=repr(said[0][:60]))
    if mandate.allow_removals:
        return None
    defined = _defined(old) if not _is_prose(path) else set()
    gone = defined - _defined(new)
    unexplained = gone - {name for text in others for name in _defined(text)}
    if unexplained := unexplained - mandate.words:
        return Problem("lost", path, detail=", ".join(sorted(unexplained)[:5]))
    shrinks_by_leave = bool(gone) or _shares_words(
        "\n".join((Counter(before) - Counter(after)).elements()), "\n".join(others)
    )
    least = len(before) / 2 if len(before) >= 4 and not shrinks_by_leave else 0
    # A translation shares no words with its file, but is about as long.
    is_meant = not others or path.rpartition("/")[2] in mandate.task
    is_as_long = len(before) <= 1 or (len(before) >= 4 and abs(len(after) - len(before)) <= len(before) / 5)
    resembles = (is_meant and is_as_long) or bool(gone) or _shares_words(old, new) or _shares_words(new, old)
    if len(after) < least:
        return Problem("left_out", path, detail=f"it has {len(after)} lines, and the file has {len(before)}")
    return (
        None
        if resembles
        else Problem("unreadable", detail=f"its block does not resemble {path}, which it would replace")
    )


def dropped_runs(path: str, old: str, new: str, more_than: int = 0) -> list[list[int]]:
    """The numbers of the lines of code in each run that is gone, with that many fewer in its place, or none."""
    content = partial(_content, path)
    before, after = ([line.strip() for line in text.split("\n")] for text in (old, new))
    gone, runs = Counter(before) - Counter(after), []
    for tag, old_start, old_end, start, end in line_opcodes(before, after):
        run = [
            at + 1 for at in range(old_start, old_end) if tag != "equal" and gone[before[at]] and content([before[at]])
        ]
        written = len(content(after[start:end]))
        if len(run) > written + more_than or (run and not written):
            runs.append(run)
    return runs


def only_adds(old: str, new: str) -> bool:
    return is_subsequence(_lines(old), _lines(new))


def _shares_words(old: str, new: str) -> bool:
    before, after = (Counter(re.findall(r"\w+", text.lower())) for text in (old, new))
    return (before & after).total() >= _RESEMBLES * before.total()


def _repeats(comment: str, lost: list[str]) -> bool:
    return any(likeness(comment.lstrip("#/*- "), line) > _COMMENTED_OUT for line in lost[:20])


def _is_prose(path: str) -> bool:
    language = language_of(path)
    return bool(language and language.is_prose)


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def _content(path: str, lines: list[str]) -> list[str]:
    """In prose, a heading or a list's entry is no remark."""
    return [line for line in lines if line and not _ASIDE.fullmatch(line)] if _is_prose(path) else _code(lines)


def _code(lines: list[str]) -> list[str]:
    return [line for line in lines if line and not _ONLY_A_REMARK.match(line)]


def _remark(line: str) -> str:
    match = _REMARK.search(line) if len(line) <= _LONGEST_REMARK else None
    return (match[1] or match[2] or "") if match else ""


def _defined(text: str) -> set[str]:
    return {function or variable for function, variable in _DEFINITION.findall(text)}
