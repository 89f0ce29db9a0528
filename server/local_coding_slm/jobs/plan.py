"""What a batch is to do with each file. A fault of the whole plan is refused here, before any request."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.guard.secrets import check_text
from local_coding_slm.jobs.kinds.tests import distinct_targets
from local_coding_slm.patches.building import make_change
from local_coding_slm.patches.targets import locate_target
from local_coding_slm.workspace.expansion import expand, without_selector
from local_coding_slm.workspace.root import Workspace

MAX_FILES = 5_000
_MOST_TO_SEARCH = 100_000
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


@dataclass(frozen=True)
class Item:
    path: str
    selections: tuple[str, ...]
    """The path as it was given: whole, or once for each selector."""
    target: str
    """The file to write, which is `path` itself for an edit."""

    @property
    def is_edit(self) -> bool:
        return self.target == self.path


def plan_batch(workspace: Workspace, files: Sequence[str], template: str, *, narrows: bool = False) -> list[Item]:
    """With `narrows`, the limit is for the files that turn out to need work."""
    items: dict[object, Item] = {}
    for name in expand(workspace, files, _MOST_TO_SEARCH if narrows else MAX_FILES):
        # Every name goes into the journal, and may go into the reply.
        check_text("A file's name", name)
        path = without_selector(workspace, name)
        # A link and the file that it leads to are one file.
        if (known := items.get(real := workspace.locate(path).real)) is None:
            items[real] = Item(path, (name,), target_of(workspace, path, template) if template else path)
        elif known.path == path:
            items[real] = replace(known, selections=(*known.selections, name))
    # Where tests lie beside their code, a folder also brings in the tests of an earlier batch.
    written = {item.target for item in items.values() if not item.is_edit}
    plan = [item for item in items.values() if item.path not in written]
    _check_one_source_each(workspace, [item for item in plan if not _is_empty(workspace, item.path)])
    targets = distinct_targets({item.path: item.target for item in plan if not item.is_edit}, workspace)
    return [replace(item, target=targets.get(item.path, item.target)) for item in plan]


def target_of(workspace: Workspace, path: str, template: str) -> str:
    root = next(prefix for prefix in reversed(workspace.folders) if path.startswith(prefix))
    source = PurePosixPath(path.removeprefix(root))
    values = {"dir": str(source.parent), "name": source.name, "stem": source.stem}
    if unknown := set(_PLACEHOLDER.findall(template)) - values.keys():
        raise refusal(f"target has {{{min(unknown)}}}, which stands for nothing.", "Use {stem}, {name} or {dir}.")
    filled = _PLACEHOLDER.sub(lambda found: values[found[1]], template)
    names_a_root = os.path.isabs(filled) or template.startswith("@")  # noqa: PTH117
    try:
        located = locate_target(workspace, make_change(filled if names_a_root else root + filled, None, ""))
    except SlmError as error:
        error.next_step = "Give a target among the project's own files, as in tests/test_{stem}.py."
        raise
    if filled.endswith(("/", "\\")) or os.path.isdir(located.real):  # noqa: PTH112 (never raises)
        raise refusal(f"The target {located.name} is a folder.", "Name a file, as in tests/test_{stem}.py.")
    return located.name


def _is_empty(workspace: Workspace, path: str) -> bool:
    """Every package has its marker, and nothing is written for one."""
    with suppress(OSError):
        return not workspace.locate(path).real.stat().st_size
    return False


def _check_one_source_each(workspace: Workspace, plan: Sequence[Item]) -> None:
    sources: dict[str, str] = {}
    for item in plan:
        real = workspace.locate(item.target).real
        # On macOS and Windows, two new files whose names differ only in case would be one.
        place = str(real) if os.path.lexists(real) else str(real).casefold()
        if (other := sources.setdefault(place, item.path)) != item.path:
            raise refusal(
                f"{other} and {item.path} would share the target {item.target}.",
                "Put {dir} and {stem} in target, as in tests/{dir}/test_{stem}.py, or send them in two batches.",
            )


def refusal(message: str, next_step: str) -> SlmError:
    return SlmError(Code.INVALID_INPUT, f"{message} Nothing was sent to the model.", next_step)
