"""Saved patches, in the state folder, for a week after their last use."""

import json
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.patches import format_1
from local_coding_slm.patches.checkouts import counterpart, is_within
from local_coding_slm.patches.ledger import Application, Ledger
from local_coding_slm.patches.patch import Patch
from local_coding_slm.patches.sealing import sealed, unsealed
from local_coding_slm.storage import is_locked, private_dir, read_versioned, write_atomically
from local_coding_slm.workspace.records import make_records_folder, records_folder

_FORMAT = 2
_KEEP_SECONDS = 7 * 24 * 3600


class PatchStore:
    def __init__(self, state_dir: Path, here: Path | None = None) -> None:
        """With `here`, a patch that the state folder does not take goes into the `.slm/` of that folder's project."""
        self._here = here
        self.state_dir = state_dir
        self._folder = state_dir / "patches"
        self.ledger = Ledger(self._folder)
        self._workspaces: dict[str, Path] = {}

    def diff_file(self, patch_id: str) -> Path:
        """A copy of the diff, for `git apply`."""
        return self._file(patch_id, "diff")

    def save(self, patch: Patch) -> None:
        fields = {name: value for name, value in asdict(patch).items() if name not in ("state", "rejected")}
        fields |= {"workspace": str(patch.workspace), "other_roots": list(map(str, patch.other_roots))}
        fields |= {"held": patch.held or patch.state == "held", "created": patch.created or time.time()}
        data = sealed({"format": _FORMAT, **fields})
        try:
            write_atomically(self._folder / f"{_checked(patch.id)}.diff", patch.diff.encode())
        except OSError:
            if self._here is None:
                raise
            (spare := make_records_folder(patch.workspace) / f"{patch.id}.json").unlink(missing_ok=True)
            write_atomically(spare, data)
            return
        write_atomically(self._folder / f"{patch.id}.json", data)
        own = [path for place in self.ledger.places([patch.workspace]) for path in place.glob("*.applied")]
        for path in [*self._folder.iterdir(), *own]:
            with suppress(OSError):
                if _is_expired(path):
                    path.unlink()

    def load(self, patch_id: str) -> Patch:
        try:
            patch = self._read(patch_id)
        except FileNotFoundError:
            raise _missing(patch_id) from None
        except (OSError, ValueError, LookupError, TypeError) as error:
            plain = isinstance(error, OSError | ValueError) and not isinstance(error, ValidationError)
            message = f"Patch {patch_id} is damaged, and cannot be read: {error if plain else 'a field is wrong'}."
            raise SlmError(Code.INVALID_INPUT, message, "Nothing was written. Delegate the task again.") from error
        self._workspaces[patch_id] = patch.workspace
        patch = replace(patch, rejected=self._file(patch_id, "rejected").exists())
        if applications := self.applications(patch_id):
            return replace(patch, state="applied" if any(each.files for each in applications) else "undone")
        return replace(patch, state="held") if patch.held else patch

    def load_when_made(self, patch_id: str) -> Patch:
        if self.is_being_made(patch_id):
            next_step = f"`patches {patch_id} --wait` returns when it is ready."
            raise SlmError(Code.INVALID_INPUT, f"Patch {patch_id} is still being made.", next_step)
        return self.load(patch_id)

    def applications(self, patch_id: str, *worktrees: Path) -> list[Application]:
        """A sandboxed command's record is in the folder where it ran: the patch's workspace, or one of `worktrees`."""
        return self.ledger.applications(_checked(patch_id), {*self._workspace_of(patch_id), *worktrees})

    def patches(self, folder: Path | None = None) -> list[Patch]:
        """Those that can be read, newest first; with `folder`, those of the project that it lies in."""
        found = []
        for path in self._folder.glob("*.json"):
            with suppress(SlmError):
                patch = self.load(path.stem)
                if folder is None or _belongs(patch, folder.resolve()):
                    found.append(patch)
        return sorted(found, key=lambda patch: patch.created, reverse=True)

    def revision(self) -> tuple[int, ...]:
        """Differs after any patch is saved, applied, undone or rejected."""
        places = self.ledger.places(sorted(set(self._workspaces.values())))
        return tuple(place.stat().st_mtime_ns for place in places if place.exists())

    def last_uses(self) -> dict[str, float]:
        """When each stored patch was last saved, applied or undone. The ledger may be in another folder."""
        uses: dict[str, float] = {}
        roots = {root for path in self._folder.glob("*.json") for root in self._workspace_of(path.stem)}
        for path in [path for place in self.ledger.places(roots) for path in place.glob("?*.*")]:
            with suppress(OSError):
                if not _is_expired(path):
                    patch_id = path.name.partition(".")[0]
                    uses[patch_id] = max(uses.get(patch_id, 0), path.stat().st_mtime)
        return uses

    def keep_receipt(self, patch_id: str, lines: Sequence[str]) -> None:
        """What its last check came to, as plain text. A state folder that cannot be written fails no check."""
        with suppress(OSError):
            write_atomically(self._file(patch_id, "receipt"), "\n".join(lines).encode(errors="replace"))

    def receipt(self, patch_id: str) -> tuple[float, str] | None:
        """When the last check ended, and its words."""
        with suppress(OSError):
            path = self._file(patch_id, "receipt")
            return path.stat().st_mtime, path.read_text("utf-8", "replace")
        return None

    def mark_rejected(self, patch_id: str, rejected: bool) -> None:
        if rejected:
            write_atomically(self._file(patch_id, "rejected"), b"")
        else:
            self._file(patch_id, "rejected").unlink(missing_ok=True)

    @contextmanager
    def making(self, patch_id: str) -> Iterator[None]:
        """Around the work on a patch, its last save included. The mark is a lock, so a killed maker leaves none."""
        mark = self._file(patch_id, "making")
        with ExitStack() as stack:
            # A state folder that cannot be written is reported when the patch is saved.
            with suppress(OSError):
                private_dir(self._folder)
                stack.callback(_remove, mark)
                stack.enter_context(FileLock(mark, timeout=2, mode=0o600, thread_local=False))
            yield

    def is_being_made(self, patch_id: str) -> bool:
        return is_locked(self._file(patch_id, "making"))

    def _workspace_of(self, patch_id: str) -> list[Path]:
        with suppress(SlmError, OSError, ValueError, LookupError, TypeError):
            if patch_id not in self._workspaces:
                self._workspaces[patch_id] = Path(json.loads(self._file(patch_id, "json").read_bytes())["workspace"])
            return [self._workspaces[patch_id]]
        return []

    def _read(self, patch_id: str) -> Patch:
        root = self._project_with(patch_id)
        path = root / ".slm" / f"{patch_id}.json" if root else self._file(patch_id, "json")
        if _is_expired(path):
            raise FileNotFoundError
        record = read_versioned(path, _FORMAT, Code.INVALID_INPUT)
        if root:
            # Anything in the project may have written it, so it may speak of that project alone.
            return replace(_validator().validate_python(unsealed(record)), id=patch_id, workspace=root, other_roots=())
        if record["format"] == 1 and "checksum" not in record:
            diff = self.diff_file(patch_id)
            patch = format_1.read_patch(patch_id, record, diff.read_bytes().decode() if diff.exists() else "")
            return replace(patch, created=path.stat().st_mtime, state="applied" if format_1.is_in(patch) else "saved")
        return replace(_validator().validate_python(unsealed(record)), id=patch_id)

    def _project_with(self, patch_id: str) -> Path | None:
        """The one whose `.slm/` has this patch, if the state folder has not."""
        if self._here is None or self._file(patch_id, "json").exists():
            return None
        for root in (here := self._here.resolve(), *here.parents):
            path = (folder := records_folder(root)) and folder / f"{patch_id}.json"
            if path and path.is_file() and not path.is_symlink():
                return root
        return None

    def _file(self, patch_id: str, kind: str) -> Path:
        return self._folder / f"{_checked(patch_id)}.{kind}"


@cache
def _validator() -> TypeAdapter[Patch]:
    return TypeAdapter(Patch)


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _belongs(patch: Patch, folder: Path) -> bool:
    roots = [counterpart(root, folder) for root in (patch.workspace, *patch.other_roots)]
    return any(is_within(folder, root) or is_within(root, folder) for root in roots)


def _checked(patch_id: str) -> str:
    if not re.fullmatch(r"\w{1,100}", patch_id):
        raise _missing(patch_id)
    return patch_id


def _missing(patch_id: str) -> SlmError:
    message = f"There is no patch {patch_id}; saved patches expire after a week."
    return SlmError(Code.FILE_NOT_FOUND, message, "Check the id, or delegate the task again.")


def _is_expired(path: Path) -> bool:
    return time.time() - path.stat().st_mtime > _KEEP_SECONDS
