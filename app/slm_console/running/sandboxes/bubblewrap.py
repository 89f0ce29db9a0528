"""Linux namespaces. The copy is mounted at the workspace's own path, so whatever points there finds the copy."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from slm_console.running.plan import Places, Reach
from slm_console.running.sandboxes.landlock import socket_guard
from slm_console.running.sandboxes.policy import PROGRAMS, Policy, Unavailable, has_no_sockets, try_out
from slm_console.running.survey import Bulk

_TMP = Path("/tmp")


class Bubblewrap:
    kind = "bubblewrap"
    limits = ""

    def __init__(self, policy: Policy, bulk: Mapping[Path, Bulk]) -> None:
        found = shutil.which("bwrap")
        if found is None:
            raise Unavailable("is not installed")
        self._policy = policy
        places = [folder for root in policy.roots for folder in (root, root / "node_modules") if folder.is_dir()]
        self._linked = [
            Path(os.path.realpath(path)) for folder in places for path in folder.iterdir() if path.is_symlink()
        ]
        self._start = [found, "--die-with-parent", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"]
        if not (policy.network or has_no_sockets()):
            self._start.append("--unshare-net")
        for path in map(str, [Path("/")] if policy.only is None else policy.only):
            self._start += ["--ro-bind-try", path, path]
        self._start += ["--dev", "/dev", "--proc", "/proc"]
        self.reach = Reach.OVERLAYS
        overlaid = [word for path, kind in bulk.items() for word in self._overlay(path, kind)]
        try:
            try_out([*self._start, *overlaid, "/bin/sh", "-c", ":"])
        except Unavailable:
            self.reach = Reach.MOUNTS
            try_out([*self._start, "/bin/sh", "-c", ":"])

    def wrap(self, command: list[str], cwd: Path, bulk: Mapping[Path, Bulk]) -> list[str]:
        policy = self._policy
        if policy.only is not None:
            sealed = ["--remount-ro", "/dev", "--remount-ro", "/"]
            return [*self._start, *self._workspace(bulk), *sealed, "--chdir", str(cwd), "--", *command]
        guard = socket_guard(policy.scratch, policy.writable)
        mounts = [*self._outside(), *self._workspace(bulk), *([] if guard else self._covered_sockets())]
        return [*self._start, *mounts, "--chdir", str(cwd), "--", *guard, *command]

    @property
    def _places(self) -> Places:
        return Places(self._policy.roots, self._policy.scratch, self.reach)

    def _lent(self) -> list[Path]:
        """/tmp is private, but for the folders in it that hold the workspace or a tool."""
        tools = [
            *os.get_exec_path(),
            *os.environ.get("PYTHONPATH", "").split(os.pathsep),
            sys.prefix,
            sys.base_prefix,
            str(PROGRAMS),
            str(Path.home()),
        ]
        paths = [*(root.parent for root in self._policy.roots), *map(Path, tools), *self._linked]
        return sorted({Path(*path.parts[:3]) for path in paths if _TMP in path.parents} - {*self._policy.roots})

    def _outside(self) -> Iterator[str]:
        policy = self._policy
        yield from ("--tmpfs", str(_TMP))
        for path in self._lent():
            yield from ("--ro-bind-try", str(path), str(path))
        for path in policy.writable:
            yield from ("--bind", str(path), str(path))
        for path in policy.hidden:
            yield from ("--tmpfs", str(path)) if path.is_dir() else ("--ro-bind", os.devnull, str(path))

    def _workspace(self, bulk: Mapping[Path, Bulk]) -> Iterator[str]:
        policy, places = self._policy, self._places
        for root in policy.roots:
            places.untouched(root).mkdir(parents=True, exist_ok=True)
            yield from ("--bind", str(places.copied(root)), str(root))
        yield from ("--ro-bind", str(policy.scratch), str(policy.scratch))
        yield from ("--bind", str(policy.temp), str(policy.temp))
        for root in policy.roots:
            # Beside what is not copied stands the copy, so that a link out of node_modules finds no old code.
            yield from ("--ro-bind", str(places.copied(root)), str(places.untouched(root)))
        for path, kind in bulk.items():
            if self.reach is Reach.OVERLAYS and (overlay := self._overlay(path, kind)):
                yield from overlay
            elif kind in (Bulk.FILE, Bulk.ENVIRONMENT):
                yield from ("--ro-bind-try", str(path), str(path))
            elif kind is not Bulk.LEFT_OUT and places.holds(path):
                yield from ("--ro-bind-try", str(path), str(places.untouched(path)))

    def _overlay(self, path: Path, kind: Bulk) -> list[str]:
        if kind in (Bulk.CACHE, Bulk.PACKAGES, Bulk.ENVIRONMENT, Bulk.DATA):
            # What is written lands in the copy, from which all but a cache's is cleared before the next run.
            upper, work = self._places.copied(path), self._places.below("work", path)
            for folder in upper, work:
                folder.mkdir(parents=True, exist_ok=True)
            return ["--overlay-src", str(path), "--overlay", str(upper), str(work), str(path)]
        return []

    def _covered_sockets(self) -> Iterator[str]:
        """A read-only mount does not stop a connection to a socket in it, such as Docker's."""
        policy = self._policy
        unseen = [*policy.roots, *policy.hidden, *policy.writable, Path("/dev")]
        for path in _listening_sockets():
            is_private = _TMP in path.parents and not any(map(path.is_relative_to, self._lent()))
            if not (is_private or any(map(path.is_relative_to, unseen))):
                yield from ("--ro-bind", os.devnull, str(path))


def _listening_sockets() -> Iterator[Path]:
    with suppress(OSError):
        rows = [row.split(None, 7) for row in os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines()]
        for name in sorted({row[7] for row in rows if len(row) == 8 and row[7].startswith("/")}):
            with suppress(OSError):
                if Path(name).is_socket():
                    yield Path(name).resolve()
