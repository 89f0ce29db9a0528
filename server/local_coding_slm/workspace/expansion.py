"""Globs and folders, as the files that they stand for: in name order, and without what git ignores."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.guard.secrets import check_text
from local_coding_slm.workspace.globs import Glob, is_glob
from local_coding_slm.workspace.root import Workspace, check_path_text

if TYPE_CHECKING:
    from local_coding_slm.workspace.ignoring import IgnoreRules

# Names that no call could give, and no reply could show.
_UNSPEAKABLE = re.compile("[\x00-\x1f\x7f\\\\\ud800-\udfff]")


def expand(workspace: Workspace, paths: Sequence[str], limit: int, *, hidden: bool = False) -> list[str]:
    """Workspace names, each once, in the order of `paths`.

    A path that is neither a glob nor a folder comes back as one name, with its selector, whether or not it exists
    or is ignored. `hidden` lets wildcards and folders take in names that begin with a dot.
    """
    names: dict[str, None] = {}
    for path in paths:
        check_path_text(path)
        check_text("A file's name", path)
        names |= dict.fromkeys(_expanded(workspace, path, limit, hidden))
        if len(names) > limit:
            raise SlmError(
                Code.INPUT_TOO_LARGE,
                f"The call has more than {limit:,} files, which is the limit.",
                "Name fewer files, a smaller folder or a narrower glob.",
            )
    return list(names)


def without_selector(workspace: Workspace, name: str) -> str:
    """The file that a name such as `a.py::parse` selects from. A file that really has such a name wins."""
    files = [name, *(name[: colon.start()] for colon in re.finditer("(?<=[^:]):", name))]
    return next((file for file in files if os.path.isfile(workspace.locate(file).real)), name)  # noqa: PTH113


def _expanded(workspace: Workspace, path: str, limit: int, hidden: bool) -> list[str]:
    spellings = _spellings(workspace, path)
    found = {spelling: _matches(workspace, spelling, limit, hidden) for spelling in spellings[:1]}
    if not found[path]:
        for spelling in spellings[1:]:
            with suppress(SlmError):
                found[spelling] = _matches(workspace, spelling, limit, hidden)
    matches = list(dict.fromkeys(tuple(names) for names in found.values() if names))
    if len(matches) > 1:
        message = f"{path} is in several roots: {', '.join(names[0] for names in matches)}."
        raise SlmError(Code.INVALID_INPUT, message, "Give it by one of those names.")
    if matches:
        return list(matches[0])
    name = workspace.locate(path).name
    if found[path] is None:
        return [name]
    raise SlmError(
        Code.FILE_NOT_FOUND,
        f"{name} stands for no file. Globs and folders leave out what git ignores"
        + ("." if hidden else ", and names that begin with a dot."),
        "Check the path from the project's root, or name each file.",
    )


def _spellings(workspace: Workspace, path: str) -> list[str]:
    """A relative path may be meant from another root, or begin with that root's folder, as editors show it."""
    if Path(path).is_absolute():
        return [path]
    others = list(workspace.folders.items())[1:]
    head, _, rest = path.replace("\\", "/").partition("/")
    return [
        path,
        *(prefix + path for prefix, _ in others),
        *(prefix + rest for prefix, at in others if at.name == head),
    ]


def _matches(workspace: Workspace, path: str, limit: int, hidden: bool) -> list[str] | None:
    """None for a plain path that leads to nothing."""
    located = workspace.locate(path)
    if os.path.isdir(located.real):  # noqa: PTH112 (never raises)
        folder, pattern = located.name, "**"
    elif os.path.lexists(located.real) or without_selector(workspace, located.name) != located.name:
        return [located.name]
    elif is_glob(located.name):
        folder, pattern = _split_at_last_folder(workspace, located.name)
    else:
        return None
    start = workspace.locate(folder)
    if (rules := _rules_in(workspace, start.real)) is None:
        return []
    prefix = "" if start.name == "." else f"{start.name}/"
    return sorted(islice(_walk(workspace, start.real, prefix, Glob(pattern, hidden=hidden), rules), limit + 1))


def _split_at_last_folder(workspace: Workspace, name: str) -> tuple[str, str]:
    """A folder that really has a name such as `[id]` is no pattern."""
    parts, depth = name.split("/"), 0
    while depth < len(parts) - 1 and os.path.isdir(workspace.locate("/".join(parts[: depth + 1])).real):  # noqa: PTH112
        depth += 1
    return "/".join(parts[:depth]) or ".", "/".join(parts[depth:])


def _rules_in(workspace: Workspace, folder: Path) -> "IgnoreRules | None":
    """None if the folder is itself ignored."""
    # dulwich is slow to import, and an IDE waits for the server's start.
    from local_coding_slm.workspace.ignoring import rules_at

    at = next(root for root in workspace.folders.values() if folder.is_relative_to(root))
    rules = rules_at(at)
    for name in folder.relative_to(at).parts:
        at /= name
        if name == ".git" or rules.ignore(at.as_posix(), is_folder=True):
            return None
        rules = rules.inside(at)
    return rules


def _walk(workspace: Workspace, start: Path, prefix: str, glob: Glob, rules: "IgnoreRules") -> Iterator[str]:
    """Links to folders are not followed, as in git."""
    waiting = [(start, "", rules)]
    while waiting:
        folder, below, rules = waiting.pop()
        absolute = folder.as_posix()
        for entry in _entries(folder):
            name, is_folder = below + entry.name, entry.is_dir(follow_symlinks=False)
            wanted = glob.may_match_in(name) if is_folder else glob.matches(name)
            if not wanted or rules.ignore(f"{absolute}/{entry.name}", is_folder=is_folder):
                continue
            if is_folder:
                waiting.append((folder / entry.name, f"{name}/", rules.inside(folder / entry.name)))
            elif entry.is_file(follow_symlinks=False) or _leads_to_a_file(workspace, prefix + name):
                yield prefix + name


def _entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        yield from (entry for entry in entries if entry.name != ".git" and not _UNSPEAKABLE.search(entry.name))


def _leads_to_a_file(workspace: Workspace, name: str) -> bool:
    with suppress(SlmError, OSError):
        return workspace.locate(name).real.is_file()
    return False
