"""A git repository's files, as A10 to A12 read them."""

import asyncio
import json
import os
import subprocess
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from local_coding_slm.errors import Code, SlmError
from slm_console.acceptance.results import Finding, combined

_MAX_FILE_BYTES = 32 << 20
_MAX_LISTED = 50

Search = Callable[[str], Iterable[tuple[int, str]]]
"""Gives the offset and the kind of each thing that it finds in a text."""


@dataclass(frozen=True)
class Sweep:
    """Where things were found, never what they say: results are kept, and go into reports."""

    hits: tuple[str, ...]
    searched: int
    unread: tuple[str, ...]

    def finding(self, clean: str, dirty: str, next_step: str) -> Finding:
        found = Finding("pass", f"{clean} (files searched: {self.searched}).")
        if self.hits:
            found = Finding("fail", f"{dirty}:{_listing(self.hits)}", next_step)
        if not self.unread:
            return found
        unread = f"Too large or unreadable, so not searched:{_listing(self.unread)}"
        return combined([found, Finding("pending", unread, "Look through those files yourself.")])


@dataclass(frozen=True)
class Repository:
    root: Path
    not_git: str | None
    """Why git cannot list this folder's files, if it cannot."""

    @classmethod
    def around(cls, folder: Path) -> "Repository":
        try:
            top = _git(folder, "rev-parse", "--show-toplevel")
        except OSError:
            return cls(folder.resolve(), "git is not installed.")
        if top.returncode:
            said = os.fsdecode(top.stderr).strip().partition("\n")[0]
            return cls(folder.resolve(), f"This folder is not a repository that git can read ({said}).")
        return cls(Path(os.fsdecode(top.stdout).rstrip("\r\n")).resolve(), None)

    async def files(self, *, untracked_too: bool = False) -> list[str]:
        options = ["--others", "--exclude-standard"] if untracked_too else []
        listed = await asyncio.to_thread(_git, self.root, "ls-files", "-z", "--cached", *options)
        if listed.returncode:
            raise SlmError(Code.HOST_ERROR, f"git failed: {os.fsdecode(listed.stderr).strip()}", "Run `git status`.")
        return sorted({os.fsdecode(name) for name in listed.stdout.split(b"\0") if name})

    async def ignores(self, name: str) -> bool:
        return (await asyncio.to_thread(_git, self.root, "check-ignore", "-q", "--no-index", name)).returncode == 0

    async def sweep(self, names: Sequence[str], search: Search, say: Callable[[str], None]) -> Sweep:
        hits: list[str] = []
        unread: list[str] = []
        searched = 0
        for number, name in enumerate(names):
            if number % 500 == 0:
                say(f"Searching files: {number} of {len(names)}")
            shown = name.encode(errors="replace").decode()
            try:
                # A thread for each file, so that a cancel takes effect at once.
                found = await asyncio.to_thread(self._search_file, name, search)
            except OSError:
                unread.append(shown)
            else:
                searched += found is not None
                hits += [f"{shown}:{line}: {kind}" for line, kind in found or ()]
        return Sweep(tuple(hits), searched, tuple(unread))

    def _search_file(self, name: str, search: Search) -> list[tuple[int, str]] | None:
        """Lines and kinds, or None for what has no text: a binary file or a submodule."""
        data = self._content(name)
        if data is None or "\0" in (text := data.decode(json.detect_encoding(data), "replace")):
            return None
        if len(data) > _MAX_FILE_BYTES:
            raise OSError("too large")
        lines: dict[tuple[int, str], None] = {}
        line, counted_to = 1, 0
        for offset, kind in sorted(search(text)):
            line, counted_to = line + text.count("\n", counted_to, offset), offset
            lines[line, kind] = None
        return list(lines)

    def _content(self, name: str) -> bytes | None:
        path = self.root / name
        if not os.path.lexists(path):
            # A file that was deleted but not staged is still in the next commit.
            indexed = _git(self.root, "cat-file", "blob", f":0:{name}")
            if indexed.returncode:
                raise OSError("not in the index")
            return indexed.stdout
        if path.is_symlink():
            return os.fsencode(path.readlink())
        if not path.is_file():
            return None
        with path.open("rb") as stream:
            return stream.read(_MAX_FILE_BYTES + 1)


def _listing(lines: Sequence[str]) -> str:
    more = [f"and {len(lines) - _MAX_LISTED} more"] if len(lines) > _MAX_LISTED else []
    return "".join(f"\n  {line}" for line in [*lines[:_MAX_LISTED], *more])


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    # A repository's own config could otherwise name a program for git to run.
    command = ["git", "-c", "core.fsmonitor=false", "-C", str(folder), *arguments]
    # In a partial clone, reading a file could otherwise fetch it.
    env = {**os.environ, "GIT_NO_LAZY_FETCH": "1"}
    return subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=False)
