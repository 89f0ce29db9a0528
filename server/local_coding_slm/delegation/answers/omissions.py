"""Noticing that a rewritten file is not whole."""

import re

from local_coding_slm.delegation.answers.unusable import Unusable

_REMARK = re.compile(r"(?:^|\s)(?:#|//|/\*|\{/\*|<!--|--\s|;\s)(.*)|^\W*(\.\.\..*|….*|[\[(].*[\])])$")
_LEFT_OUT = re.compile(
    r"\b(rest|remainder) (of (the |your |this )?(\w+ )?(code|file|class|module|function|method|test|import|"
    r"implementation|content|script|document|logic|config)|(is |remains |stays )?(unchanged|the same|as before))"
    r"|\b(code|file|class|functions?|methods?|tests?|imports?|lines|content|else|sections?) "
    r"(is |are |remains? |stays? |goes |go )?(unchanged|omitted|the same|as before|as is|as above)"
    r"|^\W*(unchanged|omitted|snip|truncated|no changes?|same as (before|above)|and so on|etc)\W*$"
    r"|^\W*(keep |your )?(the )?(existing|previous|other|remaining|original|more|unchanged) "
    r"(code|functions|methods|tests|imports|content|implementation|lines)( (go(es)? )?here)?\W*$"
    r"|for brevity|(\.\.\.|…) ?\(?(existing|previous|other|remaining|rest|more|same|unchanged)\b|^\W*(\.\.\.|…)\W*$",
    re.IGNORECASE,
)
_ASKS_FOR_LESS = re.compile(
    r"\b(remov|delet|drop|strip|split|mov(e|ing)|extract|simplif|shorten|condens|dedup|merg|inlin|trim)", re.I
)
_LONGEST_REMARK = 200


def check_no_placeholder(path: str, old: str, new: str) -> None:
    old_lines = {line.strip() for line in old.split("\n")}
    shrank = new.count("\n") < old.count("\n")
    for line in (line.strip() for line in new.split("\n")):
        if line in old_lines or len(line) > _LONGEST_REMARK:
            continue
        if line in ("...", "…"):
            # Alone, that is also Python for an empty body.
            left_out = shrank
        else:
            remark = _REMARK.search(line)
            left_out = bool(remark and _LEFT_OUT.search(remark[1] or remark[2] or ""))
        if left_out:
            raise Unusable(f"it leaves part of {path} out ({line[:60]!r})")


def check_not_a_fragment(path: str, old: str, new: str, task: str) -> None:
    """Models also send back only the part that they changed, with no remark."""
    old_count, new_count = (sum(1 for line in text.split("\n") if line.strip()) for text in (old, new))
    if old_count and not new_count:
        raise Unusable(f"its block for {path} is empty")
    if old_count >= 8 and new_count < old_count / 2 and not _ASKS_FOR_LESS.search(task):
        raise Unusable(f"it has {new_count} lines for {path}, which has {old_count}, so it leaves part of it out")


def check_only_adds(path: str, old: str, new: str) -> None:
    remaining = iter(line.strip() for line in new.split("\n"))
    if not all(line.strip() in remaining for line in old.split("\n") if line.strip()):
        raise Unusable(f"it would replace {path}, the code under test; name the test file in the task")
