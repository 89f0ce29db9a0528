"""Moving a patch's files from one version to another: all of them or none. Commands do this, never the server."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import permutations
from pathlib import Path

from local_coding_slm.errors import SlmError
from local_coding_slm.patches import disk
from local_coding_slm.patches.checkouts import workspace_for
from local_coding_slm.patches.exclusion import signals_held, workspace_lock
from local_coding_slm.patches.ledger import Application, Written
from local_coding_slm.patches.patch import Patch
from local_coding_slm.patches.store import PatchStore
from local_coding_slm.patches.targets import check_distinct, content_of, locate_target, refusal
from local_coding_slm.workspace.root import Workspace, WorkspacePath

Contents = Mapping[str, bytes | None]
"""By a change's path. None is no file."""


class Transaction:
    """One patch in one folder, while the lock is held."""

    def __init__(self, store: PatchStore, patch: Patch, workspace: Workspace) -> None:
        self.store, self.patch, self.workspace = store, patch, workspace
        self.changes = {change.path: change for change in patch.changes}
        here = [each for each in store.applications(patch.id, workspace.root) if each.folder == workspace.root]
        self.is_first = not here
        self.record = here[0] if here else Application(folder=workspace.root)
        if strays := self.record.files.keys() - self.changes.keys():
            message = f"The record of patch {patch.id} names {min(strays)}, which the patch does not change."
            raise refusal(message, f"Nothing was written. Delete its record in {workspace.root / '.slm'}.")

    def locate(self, path: str) -> WorkspacePath:
        return locate_target(self.workspace, self.changes[path])

    def content(self, path: str) -> bytes | None:
        return content_of(self.locate(path))

    def wrote(self, path: str, present: bytes | None) -> bool:
        """Whether the file holds something that this patch found or left there, so that nobody's work is in it."""
        if path not in self.record.files:
            return False
        written = self.record.files[path]
        known = [written.original, *written.versions]
        if present in known or self.record.finished or present is None:
            return present in known
        return any(disk.is_torn(present, *pair) for pair in permutations([v for v in known if v is not None], 2))

    def adopt(self, originals: Contents) -> None:
        """Takes what something else has put in these files for this patch's own work."""
        files = dict(self.record.files)
        for path, data in originals.items():
            mode = files[path].mode if path in files else disk.mode_of(self.locate(path).real)
            files[path] = Written(original=data, mode=mode, versions=(self.content(path),))
        self.record = self.record.model_copy(update={"files": files})

    def write(self, targets: Contents, expected: Contents, *, finished: bool = True) -> None:
        """`expected` is what the caller found in those files. Without `finished`, more writes are to follow."""
        located = {path: self.locate(path) for path in targets}
        check_distinct(located.values())
        earlier = self.record
        with signals_held() as caught:
            self._note(self._intent(targets, expected, located))
            begun: list[str] = []
            try:
                for path, data in targets.items():
                    if caught:
                        raise refusal("The command was stopped.", "Nothing was written.")
                    self._put(path, data, expected[path], begun)
            except BaseException:
                self._take_back({path: expected[path] for path in reversed(begun)}, earlier)
                raise
            # Should this fail, the unfinished record that stays still serves `undo`.
            with suppress(SlmError):
                self._note(self._outcome(targets, finished))

    def _intent(self, targets: Contents, expected: Contents, located: Mapping[str, WorkspacePath]) -> Application:
        files, folders = dict(self.record.files), set(self.record.made_folders)
        for path, data in targets.items():
            real = located[path].real
            if self.wrote(path, expected[path]):
                written = files[path]
                mode = (disk.mode_of(real) if self.record.finished else None) or written.mode
                versions = tuple(dict.fromkeys([*written.versions, expected[path], data]))
                files[path] = Written(original=written.original, mode=mode, versions=versions)
            else:
                origin = self.changes[path].renamed_from
                mode = disk.mode_of(self.locate(origin).real if origin in self.changes else real)
                files[path] = Written(original=expected[path], mode=mode, versions=(data,))
            if data is not None:
                folders.update(map(str, disk.missing_folders(real)))
        return Application(folder=self.record.folder, files=files, made_folders=tuple(sorted(folders)), finished=False)

    def _put(self, path: str, data: bytes | None, expected: bytes | None, begun: list[str]) -> None:
        located, mode = self.locate(path), self.record.files[path].mode
        if content_of(located) != expected:
            raise refusal(f"{located.name} changed while the patch was being written.")
        disk.remove_draft(located.real)
        try:
            if data != expected or (data is not None and mode not in (None, disk.mode_of(located.real))):
                begun.append(path)
                disk.put(located.real, data, mode)
        except OSError as error:
            raise refusal(f"{located.name} cannot be written: {error.strerror}.") from error

    def _take_back(self, contents: Contents, earlier: Application) -> None:
        try:
            for path, data in contents.items():
                if self.content(path) != data:
                    disk.put(self.locate(path).real, data, self.record.files[path].mode)
        except OSError as error:
            message = f"The write failed, and {path} cannot be restored either: {error.strerror}."
            raise refusal(message, f"Mend that, then run `undo {self.patch.id}`.") from error
        self._remove_empty_folders()
        self.record = earlier
        with suppress(SlmError):
            self._note(earlier)
        if self.is_first and not earlier.files:
            self.store.ledger.forget(self.patch.id, earlier.folder)

    def _outcome(self, targets: Contents, finished: bool) -> Application:
        files = dict(self.record.files)
        for path, data in targets.items():
            if data == files[path].original:
                del files[path]
            else:
                files[path] = files[path].model_copy(update={"versions": (data,)})
        self._remove_empty_folders()
        folders = tuple(filter(lambda folder: Path(folder).is_dir(), self.record.made_folders))
        return Application(folder=self.record.folder, files=files, made_folders=folders, finished=finished)

    def _remove_empty_folders(self) -> None:
        for folder in sorted(self.record.made_folders, reverse=True):
            disk.remove_if_empty(Path(folder))

    def _note(self, record: Application) -> None:
        try:
            self.store.ledger.note(self.patch.id, record)
        except OSError as error:
            message = f"What the patch writes cannot be recorded for `undo`: {error.strerror}."
            raise refusal(message, f"Nothing was written. Make {self.store.state_dir} writable.") from error
        self.record = record


@contextmanager
def transaction(store: PatchStore, patch_id: str, cwd: Path | None) -> Iterator[Transaction]:
    patch = store.load_when_made(patch_id)
    workspace = workspace_for(patch, cwd)
    with workspace_lock(workspace):
        try:
            yield Transaction(store, patch, workspace)
        except SlmError as error:
            if workspace.root == patch.workspace:
                raise
            where = f"The patch was made in {patch.workspace}, and this is another worktree, {workspace.root}."
            raise SlmError(error.code, f"{error.message} {where}", error.next_step) from error
