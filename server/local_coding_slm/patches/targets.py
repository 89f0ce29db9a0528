"""Which files a patch may write, and whether they are still as the model saw them."""

import os
from collections.abc import Iterable
from contextlib import suppress

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.patches.patch import Change, fingerprint
from local_coding_slm.workspace.decoding import decoded, is_python, plain_name
from local_coding_slm.workspace.reading import check_not_secret, read_bytes
from local_coding_slm.workspace.root import Workspace, WorkspacePath

_LARGEST_TARGET = 16 << 20
_DELEGATE_AGAIN = "Nothing was written. Delegate the task again, or make the change yourself."


def check_change(workspace: Workspace, change: Change) -> WorkspacePath:
    """The target, if the change may be made."""
    located = locate_target(workspace, change)
    present = content_of(located)
    if present == encoded(change):
        raise refusal(f"{located.name} already has this change.")
    if present and present.decode(change.encoding, "replace") == change.base and fingerprint(present) != change.before:
        message = f"{located.name} cannot be written back byte for byte in {plain_name(change.encoding)}."
        raise refusal(message, "Save it as UTF-8, or make the change yourself.")
    check_unchanged(located, present, change)
    _check_reads_back(change)
    return located


def _check_reads_back(change: Change) -> None:
    """An edit may drop a coding line, and some codecs put a similar character for one that they lack."""
    if (data := change.data) and is_python(change.path):
        with suppress(ValueError):
            if decoded(data, change.path).text == change.after:
                return
        encoding = plain_name(change.encoding)
        raise refusal(f"{change.path} is in {encoding}, and Python would not read the new text as it is written.")


def locate_target(workspace: Workspace, change: Change) -> WorkspacePath:
    located = workspace.locate(change.path)
    names = f"{located.name}/{located.real_name}".split("/")
    parts = [part.lower().rstrip(". ") or part for part in names if part != ".."]
    if ".git" in parts or "git~1" in parts:
        raise refusal(f"{located.name} is inside .git.")
    check_not_secret(located)
    if not change.named and any(part.startswith(".") for part in parts):
        raise refusal(f"{located.name} is a hidden file or folder (a dot-path) that the call did not name.")
    if change.after is None and _is_link(workspace, located):
        raise refusal(f"{located.name} is a link, and a patch deletes or renames only regular files.")
    return located


def content_of(located: WorkspacePath) -> bytes | None:
    return read_bytes(located, _LARGEST_TARGET, "is too large to patch") if os.path.lexists(located.real) else None


def encoded(change: Change) -> bytes | None:
    try:
        return change.data
    except UnicodeEncodeError as error:
        encoding, character = plain_name(change.encoding), f"U+{ord(error.object[error.start]):04X}"
        raise refusal(f"{change.path} is in {encoding}, which cannot hold the character {character}.") from None


def check_unchanged(located: WorkspacePath, present: bytes | None, change: Change) -> None:
    if present is not None and change.before is None:
        raise refusal(f"It would overwrite {located.name}, a file that the model never saw.")
    if (present if present is None else fingerprint(present)) != change.before:
        raise refusal(f"{located.name} has changed since the model saw it.")


def check_distinct(targets: Iterable[WorkspacePath]) -> None:
    seen: dict[object, str] = {}
    for located in targets:
        status = located.real.stat() if located.real.exists() else None
        identity = (status.st_dev, status.st_ino) if status and status.st_nlink > 1 else located.real
        if identity in seen:
            raise refusal(f"Two of its paths lead to the same file: {seen[identity]} and {located.name}.")
        seen[identity] = located.name


def _is_link(workspace: Workspace, located: WorkspacePath) -> bool:
    folder, _, name = located.name.rpartition("/")
    return (workspace.locate(folder or ".").real / name).is_symlink()


def refusal(message: str, next_step: str = _DELEGATE_AGAIN) -> SlmError:
    return SlmError(Code.INVALID_INPUT, message, next_step)
