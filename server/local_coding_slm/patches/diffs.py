"""Exact unified diffs, and giving a model's text the line endings of the file that it replaces."""

import re
from collections.abc import Iterator, Sequence

from local_coding_slm.calls.inputs import plain
from local_coding_slm.patches.alignment import Opcode, line_opcodes
from local_coding_slm.workspace.decoding import BOM

_CONTEXT = 3


def file_diff(path: str, old: str | None, new: str | None, renamed_from: str | None = None) -> list[str]:
    """Its lines, in the form whose paths `git apply` reads from the current folder. None is no file."""
    source = renamed_from or path
    header = []
    if renamed_from:
        header = [f"diff --git a/{source} b/{path}\n", f"rename from {source}\n", f"rename to {path}\n"]
    elif not old and not new and old != new:
        header = [f"diff --git a/{path} b/{path}\n", f"{'new' if old is None else 'deleted'} file mode 100644\n"]
    if hunks := list(_hunks(split_lines(old or ""), split_lines(new or ""))):
        header += [f"--- {_label('a', source, old)}\n", f"+++ {_label('b', path, new)}\n"]
    return header + [line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in hunks]


def unified_diff(diffs: Sequence[list[str]]) -> str:
    # Only git's own header can rename a file or create an empty one, and it would swallow a plain header after it.
    return "".join(sorted(map("".join, diffs), key=lambda diff: diff.startswith("diff --git")))


def line_counts(diff: Sequence[str]) -> tuple[int, int]:
    """The lines added and removed, in what `file_diff` gave."""
    signs = "".join(line[0] for line in diff).partition("@")[2]
    return signs.count("+"), signs.count("-")


def in_style_of(old: str, new: str) -> str:
    """`new` with the byte order mark, line endings and last newline of `old`."""
    if not old or not new:
        return new
    if "\r" in old and "\n" not in old:
        return in_style_of(old.replace("\r", "\n"), new).replace("\n", "\r")
    exact = split_lines(old.removeprefix(BOM))
    lines = split_lines(new.removesuffix("\n") + "\n")
    crlf = old.count("\r\n")
    styled = [line[:-1] + "\r\n" for line in lines] if crlf * 2 > old.count("\n") else list(lines)
    if 0 < crlf < old.count("\n"):
        for tag, at, old_end, to, new_end in line_opcodes(split_lines(plain(old)), lines):
            if tag == "equal":
                styled[to:new_end] = exact[at:old_end]
    text = "".join(styled)
    if not old.endswith("\n"):
        text = text.removesuffix("\n").removesuffix("\r")
    return BOM + text.removeprefix(BOM) if old.startswith(BOM) else text


def split_lines(text: str) -> list[str]:
    # str.splitlines also splits at form feeds and lone carriage returns; git does not.
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _label(side: str, path: str, text: str | None) -> str:
    # A tab ends a name that has spaces.
    return "/dev/null" if text is None else f"{side}/{path}" + "\t" * (" " in path)


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    groups: list[list[Opcode]] = []
    for opcode in line_opcodes(old, new):
        if opcode[0] != "equal":
            if not groups or opcode[1] - groups[-1][-1][2] > 2 * _CONTEXT:
                groups.append([])
            groups[-1].append(opcode)
    for group in groups:
        lead, trail = min(_CONTEXT, group[0][1]), min(_CONTEXT, len(old) - group[-1][2])
        at, end = group[0][1] - lead, group[-1][2] + trail
        yield f"@@ -{_span(at, end)} +{_span(group[0][3] - lead, group[-1][4] + trail)} @@\n"
        for _, old_start, old_end, new_start, new_end in group:
            yield from (f" {line}" for line in old[at:old_start])
            yield from (f"-{line}" for line in old[old_start:old_end])
            yield from (f"+{line}" for line in new[new_start:new_end])
            at = old_end
        yield from (f" {line}" for line in old[at:end])


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"
