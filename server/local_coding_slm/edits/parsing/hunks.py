"""Unified diffs as models write them. Line counts are ignored; hunks are placed by their text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from local_coding_slm.edits.parsing.file_removals import FileRemovals
from local_coding_slm.edits.parsing.look import indent_of, look_of
from local_coding_slm.edits.parsing.targets import Targets
from local_coding_slm.edits.parsing.unusable import Unusable

_METADATA = (
    "diff --git ",
    "index ",
    "new file mode ",
    "deleted file mode ",
    "similarity index ",
    "rename to ",
    "\\ No newline",
)


@dataclass
class Hunk:
    path: str | None
    stated_line: int | None
    lines: list[str] = field(default_factory=list)

    def applied_to(self, text: str, path: str, shift: int) -> str:
        """`shift` is how many lines the earlier hunks added."""
        old = [_form(line[1:]) for line in self.lines if not line.startswith("+")]
        current = text.removesuffix("\n").split("\n") if text else []
        start = self._place(old, list(map(_form, current)), path, shift)
        result, position = current[:start], start
        for line in self.lines:
            if line.startswith("+"):
                result.append(line[1:])
                continue
            if not line.startswith("-"):
                result.append(current[position])
            position += 1
        return "".join(f"{line}\n" for line in result + current[position:])

    def _place(self, old: list[str], current: list[str], path: str, shift: int) -> int:
        if not old and current:
            raise Unusable(f"a hunk for {path} has no context lines, so its place cannot be told")
        places = [at for at in range(len(current) - len(old) + 1) if current[at : at + len(old)] == old]
        if len(places) == 1:
            return places[0]
        if self.stated_line is not None and (stated := self.stated_line - 1 + shift) in places:
            return stated
        raise Unusable(f"a hunk for {path} matches {'more than once' if places else 'nowhere'}")


def is_diff(lines: Sequence[str]) -> bool:
    first = next((line for line in lines if line.strip()), "")
    return first.startswith(("diff --git ", "--- ", "@@")) and any(
        line.startswith(("@@", "rename to ", "+++ /dev/null")) for line in lines
    )


def is_marked_up(lines: Sequence[str], files: Iterable[str]) -> bool:
    """A diff with no headers, in a fence that does not call it one."""
    removed = [line[1:] for line in lines if line.startswith("-") and line[1:].strip()]
    marked = all(line.startswith(("+", "-", " ")) for line in lines if line)
    context = [line[1:] for line in lines if line.startswith(" ") and line.strip()]
    known = removed or (context if any(line.startswith("+") for line in lines) else [])
    return marked and bool(known) and any(set(known) <= set(text.split("\n")) for text in files)


def parse_hunks(lines: Sequence[str], targets: Targets, removals: FileRemovals) -> list[Hunk]:
    hunks: list[Hunk] = []
    path: str | None = None
    in_hunk = deleting = False
    for index, line in enumerate(lines):
        following = lines[index + 1] if index + 1 < len(lines) else ""
        if line.startswith("--- ") and following.startswith("+++ "):
            path, in_hunk = _header_path(line, following, targets, removals), False
            deleting = following.startswith("+++ /dev/null")
        elif line.startswith("rename from ") and following.startswith("rename to "):
            removals.rename(line.removeprefix("rename from "), following.removeprefix("rename to "))
        elif line.startswith("@@") and not deleting:
            stated = re.match(r"@@ -(\d{1,9})", line)
            hunks.append(Hunk(path, int(stated[1]) if stated else None))
            in_hunk = True
        elif in_hunk and not line.startswith(_METADATA):
            # Models drop the space in front of a context line.
            hunks[-1].lines.append(line if line.startswith(("+", "-", " ")) else f" {line}")
    for hunk in hunks:
        while hunk.lines and hunk.lines[-1] == " ":
            hunk.lines.pop()
    if not hunks and not removals:
        raise Unusable("its diff has no hunk")
    return hunks


def _header_path(old_line: str, new_line: str, targets: Targets, removals: FileRemovals) -> str:
    old, new = (line[4:].split("\t")[0].strip() for line in (old_line, new_line))
    if new == "/dev/null":
        gone = targets.resolve(old.removeprefix("a/")) or old[:60]
        removals.delete(gone)
        return gone
    path = targets.resolve(new.removeprefix("b/") if old.startswith(("a/", "/dev/")) else new)
    if path is None:
        raise Unusable(f"its diff is for {new[:60]!r}, which is not a file's path")
    if (
        old not in ("/dev/null", new)
        and (source := targets.resolve(old.removeprefix("a/").removesuffix(".orig"))) != path
    ):
        removals.rename(source or old[:60], path)
    return path


def _form(line: str) -> str:
    return indent_of(line).expandtabs(4) + look_of(line) if line.strip() else ""
