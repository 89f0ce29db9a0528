"""From new texts to a patch that `apply` will take."""

from collections.abc import Sequence
from dataclasses import dataclass

from local_coding_slm.patches.diffs import file_diff, line_counts, unified_diff
from local_coding_slm.patches.patch import Change, Patch, fingerprint
from local_coding_slm.patches.problems import Problem
from local_coding_slm.patches.targets import check_change, check_distinct
from local_coding_slm.workspace.decoding import declared_in
from local_coding_slm.workspace.root import Workspace


@dataclass(frozen=True)
class FileDiff:
    """One file of a patch as a reader sees it: a rename is one file, not two."""

    change: Change
    lines: list[str]
    added: int
    removed: int

    @property
    def action(self) -> str:
        if self.change.renamed_from:
            return "renamed"
        return "deleted" if self.change.after is None else "new" if self.change.before is None else "changed"

    def __str__(self) -> str:
        lead = {"changed": "", "renamed": f"renamed from {self.change.renamed_from}, "}.get(self.action)
        return f"{self.change.path} ({f'{self.action}, ' if lead is None else lead}+{self.added} -{self.removed})"


def make_change(
    path: str,
    base: str | None,
    after: str | None,
    *,
    named: bool = True,
    encoding: str = "utf-8",
    renamed_from: str | None = None,
    sources: Sequence[str] = (),
) -> Change:
    """Both texts are exact: in `encoding`, they are the file's bytes."""
    if base is None and after and not renamed_from:
        encoding = declared_in(path, after)
    before = None if base is None else fingerprint(base.encode(encoding))
    return Change(path, before, after, named, base, encoding, renamed_from, tuple(sources))


def build_patch(
    patch_id: str,
    workspace: Workspace,
    changes: Sequence[Change],
    *,
    task: str = "",
    only: str | None = None,
    parent: str | None = None,
    removed: Sequence[str] = (),
    problems: Sequence[Problem] = (),
    proofs: Sequence[str] = (),
    account: Sequence[str] = (),
    style: str = "",
    unchanged: Sequence[str] = (),
    failed: Sequence[tuple[str, str]] = (),
    check: bool = True,
) -> Patch:
    """Raises what `apply` would refuse it with. Without `check`, the caller has used `check_change` on each."""
    if check:
        check_distinct([check_change(workspace, change) for change in changes])
    held = any(problem.kind == "syntax" for problem in problems)
    return Patch(
        patch_id,
        workspace.root,
        tuple(changes),
        unified_diff([diff.lines for diff in file_diffs(changes)]),
        state="held" if held else "saved",
        held=held,
        parent=parent,
        other_roots=workspace.other_roots,
        task=task,
        only=only,
        removed=tuple(removed),
        problems=tuple(problems),
        proofs=tuple(proofs),
        account=tuple(account),
        style=style,
        unchanged=tuple(unchanged),
        failed=tuple(failed),
    )


def file_diffs(changes: Sequence[Change]) -> list[FileDiff]:
    bases = {change.path: change.base for change in changes}
    moved = {change.renamed_from for change in changes}
    diffs = []
    for change in changes:
        if change.after is not None or change.path not in moved:
            origin = change.renamed_from
            lines = file_diff(change.path, bases.get(origin), change.after, origin) if origin else change.diff
            diffs.append(FileDiff(change, lines, *line_counts(lines)))
    return diffs
