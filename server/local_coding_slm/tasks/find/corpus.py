"""The files that a search reads, and the account of those that it cannot."""

import codecs
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from local_coding_slm.calls.budget import too_large
from local_coding_slm.calls.inputs import plain
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.guard.secret_files import is_template
from local_coding_slm.guard.secrets import check_text, find_secret
from local_coding_slm.guard.withholding import masked
from local_coding_slm.tasks.find.logs import has_log_name
from local_coding_slm.tasks.find.passages import Passage
from local_coding_slm.workspace.decoding import BOM, decoded, is_python
from local_coding_slm.workspace.reading import read_bytes
from local_coding_slm.workspace.root import Workspace, WorkspacePath
from local_coding_slm.workspace.selectors import Lines, excerpt, joined, select

LARGEST_FILE = 50 << 20
_MOST_BYTES = 1 << 30
# As git tells text from binary.
_SNIFFED_BYTES = 8000
_REASONS = {Code.SECRET_DETECTED: "secret", Code.INPUT_TOO_LARGE: "over 50 MiB", Code.FILE_NOT_FOUND: "not found"}
_KEY_BEGINS = re.compile(rb"BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY|PuTTY-User-Key-File-")
_KEY_ENDS = re.compile(rb"END [A-Z0-9 ]{0,30}PRIVATE KEY|Private-MAC")
_LONGEST_KEY = 1 << 15


@dataclass
class Corpus:
    workspace: Workspace
    selectors: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For the files of which only a part is wanted."""
    sizes: dict[str, int] = field(default_factory=dict)
    """Of the files that were read."""
    lines: int = 0
    skipped: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """Names, by the reason."""
    _bytes: int = 0
    _folders: dict[str, WorkspacePath] = field(default_factory=dict)
    _key_lines: dict[str, list[range]] = field(default_factory=dict)

    def take_in(self, name: str) -> bytes | None:
        """The first reading of a file, which is counted."""
        if (data := self._read(name)) is not None:
            self.sizes[name] = len(data)
            self.lines += data.count(b"\n") + (data[-1:] not in b"\n")
            self._bytes += len(data)
            if self._bytes > _MOST_BYTES:
                raise too_large("The files have more than 1 GiB of text.", "Name the folders to search.")
        return data

    def open(self, name: str, *, masking: bool) -> bytes:
        """In UTF-8. A value may be named lines before it, so a document is masked whole; a log is too long for that."""
        data = self._read(name) or b""
        data = data if data.isascii() or is_python(name) else _as_utf8(data)
        self._key_lines[name] = list(_lines_of_keys(data))
        data = masked(name, data.decode()).encode() if masking else data
        return _selected(name, data, self.selectors[name]) if name in self.selectors else data

    def holds_secret(self, passage: Passage) -> bool:
        in_key = any(passage.first < key.stop and key.start <= passage.last for key in self._key_lines[passage.path])
        return in_key or bool(find_secret(f"{passage.title}\n{passage.text}", template=is_template(passage.path)))

    def _read(self, name: str) -> bytes | None:
        """In an encoding that has ASCII's letters, which is enough for counting most words."""
        try:
            data = read_bytes(self._locate(name), LARGEST_FILE, "is too large")
        except SlmError as refusal:
            shown = "a file whose name holds one" if find_secret(name) else name
            self.skipped[_REASONS.get(refusal.code, "unreadable")].append(shown)
            return None
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return _as_utf8(data)
        if b"\0" in data[:_SNIFFED_BYTES] and not has_log_name(name):
            self.skipped["not text"].append(name)
            return None
        if is_python(name) and not data.isascii():
            data = _as_utf8(data, name)
        # A crash leaves a run of zeros in a log, just where it is most wanted.
        data = data.replace(b"\0", b"")
        return data if b"\n" in data else data.replace(b"\r", b"\n")

    def _locate(self, name: str) -> WorkspacePath:
        """Following a path's links takes longer than reading its file, so that is done once for each folder."""
        parent, _, last = name.rpartition("/")
        if parent not in self._folders:
            self._folders[parent] = self.workspace.locate(parent or os.curdir)
        folder = self._folders[parent]
        if os.path.islink(real := folder.real / last):  # noqa: PTH114 (never raises)
            return self.workspace.locate(name)
        return WorkspacePath(name, f"{folder.real_name}/{last}".removeprefix("./"), real)


def _selected(name: str, data: bytes, selectors: Sequence[str]) -> bytes:
    """From the first selected line to the last, after as many blank lines as keep their numbers."""
    text = plain(data.decode())
    try:
        ranges = joined(lines for selector in selectors for lines in select(name, text, selector))
    except SlmError as error:
        # It may show the file's outline.
        check_text(name, error.message)
        raise
    return ("\n" * (ranges[0].first - 1) + excerpt(text, Lines(ranges[0].first, ranges[-1].last))).encode()


def _as_utf8(data: bytes, name: str = "") -> bytes:
    try:
        return decoded(data, name).text.removeprefix(BOM).encode()
    except ValueError:
        # A few bytes that are no text must not hide a whole log.
        return data.decode(errors="replace").encode()


def _lines_of_keys(data: bytes) -> Iterator[range]:
    """A private key is longer than a passage, and the guard knows it only by its first lines."""
    at, line = 0, 1
    while begins := _KEY_BEGINS.search(data, at):
        start = begins.start()
        line += data.count(b"\n", at, start)
        at = begins.end()
        if find_secret(data[start : start + 600].decode(errors="replace")):
            ends = _KEY_ENDS.search(data, at, at + _LONGEST_KEY)
            at = ends.end() if ends else at + _LONGEST_KEY
            first, line = line, line + data.count(b"\n", start, at)
            yield range(first, line + 1)
