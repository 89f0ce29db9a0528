"""The part of a check's output that a model gets to read: short, and with no secret in it."""

import re
from pathlib import Path

from local_coding_slm.guard.secrets import find_secret

_RULE = re.compile(r"([=_⎯!~^-])\1{5,}")
_NOISE = re.compile(r"^\W*$|\(node:internal/|\(node:async_hooks|^\s*(at )?(async )?node:|^\s*duration_ms")
_WIDEST = 200


def mentions(text: str, path: str) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(path.rpartition('/')[2])}(?!\w)", text))


def excerpt(text: str, most_lines: int, root: Path) -> list[str]:
    """The first lines and the last: a compiler begins with the cause, and a test runner ends with it."""
    lines = [line for line in text.split("\n") if not _NOISE.search(line[:_WIDEST])]
    if len(lines) > most_lines:
        head = most_lines // 3
        lines = [*lines[:head], "[…]", *lines[head - most_lines + 1 :]]
    lines = [safe_line(line, root) for line in lines]
    # Some secrets show only over several lines.
    return ["[the output holds a secret, and is withheld]"] if find_secret("\n".join(lines)) else lines


def safe_line(line: str, root: Path) -> str:
    # Looked at well past the cut, which could otherwise leave the start of a secret that no longer looks like one.
    if finding := find_secret(line[: 10 * _WIDEST]):
        return f"[a line with a secret is withheld: {finding.kind}]"
    line = _RULE.sub(r"\1\1\1", line[: 10 * _WIDEST].rstrip())
    line = line.replace(str(root), ".").replace(str(Path.home()), "~") if Path.home().name else line
    return line if len(line) <= _WIDEST else f"{line[: _WIDEST - 1]}…"
