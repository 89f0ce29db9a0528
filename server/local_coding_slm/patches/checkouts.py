"""Git worktrees, told apart by git's own files: the same project can be checked out in several folders."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.patches.patch import Patch
from local_coding_slm.workspace.root import Workspace


def workspace_for(patch: Patch, cwd: Path | None) -> Workspace:
    """The patch's own workspace, unless `cwd` is in another worktree of the same repository."""
    root, others = patch.workspace, list(patch.other_roots)
    if cwd is not None:
        cwd = cwd.resolve()
        # A worktree may lie inside the workspace, and then the paths may already lead into it.
        here = top_of(cwd)
        if here == top_of(root) or any(top_of((root / change.path).parent) != here for change in patch.changes):
            root, others = counterpart(root, cwd), [_other_root(patch, other, cwd) for other in others]
    if not root.is_dir():
        raise SlmError(Code.FILE_NOT_FOUND, f"The workspace {root} is gone.", "Delegate the task again.")
    return Workspace(root, others)


def counterpart(root: Path, cwd: Path) -> Path:
    """The folder that stands for `root` in the worktree that `cwd` is in; otherwise `root` itself."""
    for top, repository in _checkouts(root):
        for other_top, other_repository in _checkouts(cwd):
            if other_repository.samefile(repository):
                return root if other_top.samefile(top) else other_top / root.relative_to(top)
    return root


def is_within(path: Path, folder: Path) -> bool:
    """By the file system's own word, since macOS spells one folder in several ways."""
    with suppress(OSError):
        return path.is_relative_to(folder) or any(each.samefile(folder) for each in (path, *path.parents))
    return False


def top_of(folder: Path) -> Path:
    """The checkout that the folder is in, or the folder itself."""
    return next((top for top, _ in _checkouts(folder)), folder)


def _other_root(patch: Patch, root: Path, cwd: Path) -> Path:
    """Paths in it begin with its folder's name, so it cannot move to a folder of another name."""
    moved = counterpart(root, cwd)
    if moved.name == root.name:
        return moved
    made_in = Workspace(patch.workspace, patch.other_roots)
    if any(made_in.locate(change.path).real.is_relative_to(root) for change in patch.changes):
        message = f"The patch changes files in {root}, and this is another worktree of it, {moved}."
        raise SlmError(Code.INVALID_INPUT, message, f"Nothing was written. Run the command in {root}.")
    return root


def _checkouts(folder: Path) -> Iterator[tuple[Path, Path]]:
    """Each checkout around the folder, innermost first, with the repository that all its worktrees share."""
    for top in (folder, *folder.parents):
        git = top / ".git"
        with suppress(OSError, ValueError):
            if git.is_file():
                git = top / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
            if (git / "commondir").is_file():
                git /= os.fsdecode((git / "commondir").read_bytes()).strip()
            # While it runs a command, Codex puts an empty .git in each folder that it may write to, /tmp included.
            if (git / "HEAD").exists():
                yield top, git.resolve()
