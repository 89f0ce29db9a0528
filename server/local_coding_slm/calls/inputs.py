"""Gathering the text that is bound for the model: within the limits, and past the secret guard."""

import os
import posixpath
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from local_coding_slm.calls.budget import MAX_TEXT_BYTES, too_large
from local_coding_slm.calls.requests import FileArgument
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.guard.secrets import check_file, check_text
from local_coding_slm.guard.withholding import masked
from local_coding_slm.workspace.decoding import BOM
from local_coding_slm.workspace.expansion import expand, without_selector
from local_coding_slm.workspace.reading import read_text
from local_coding_slm.workspace.root import Workspace, check_path_text
from local_coding_slm.workspace.selectors import Lines, excerpt, joined, select

FindWorkspace = Callable[[], Workspace]
"""Called only when a path is used, so that inline calls work with no workspace."""


@dataclass(frozen=True)
class Source:
    path: str
    exact: str
    inline: bool
    encoding: str = "utf-8"
    selection: tuple[Lines, ...] = ()
    """Empty for the whole file."""

    @cached_property
    def text(self) -> str:
        return plain(self.exact)

    @property
    def selected(self) -> str:
        return "…\n".join(excerpt(self.text, lines) for lines in self.selection) or self.text

    def masked(self) -> "Source":
        """Without its secret values, for an answer that is only read."""
        return replace(self, exact=masked(self.path, self.text))


def plain(text: str) -> str:
    """As the model sees it: no byte order mark, and line feeds alone."""
    return text.removeprefix(BOM).replace("\r\n" if "\n" in text else "\r", "\n")


def gather(
    texts: Mapping[str, str], files: Sequence[FileArgument], max_files: int, workspace: FindWorkspace
) -> list[Source]:
    """`texts` are the call's other arguments, by name."""
    if len(files) > max_files:
        raise too_large(f"The call has {len(files)} files; the limit is {max_files}.")
    room = MAX_TEXT_BYTES - sum(
        len(text.encode()) for text in [*texts.values(), *(file.content or "" for file in files)]
    )
    if room < 0:
        raise too_large("The call has more than 1 MiB of text.")
    for name, text in texts.items():
        check_text(name, text)
    sources: dict[str, Source] = {}
    for file in files:
        check_path_text(file.path)
        check_text("A file's name", file.path)
        for path in _names(file, max_files, workspace):
            source = _inline(file, workspace) if path is None else _selected(workspace(), path, sources, room)
            if (known := sources.get(source.path)) is None:
                check_file(source.path, source.text)
                room -= 0 if source.inline else len(source.exact.encode())
            elif known.text != source.text:
                raise SlmError(
                    Code.INVALID_INPUT, f"{source.path} is given twice, with different text.", "Pass it once."
                )
            else:
                both = known.selection and source.selection and joined(known.selection + source.selection)
                source = replace(known, selection=both)
            sources[source.path] = source
            if len(sources) > max_files:
                raise too_large(f"The call has more than {max_files} files, which is the limit.")
    return list(sources.values())


def characters_read(sources: Sequence[Source]) -> int:
    return sum(len(source.selected if source.selection else source.exact) for source in sources if not source.inline)


def source_at(workspace: Workspace, path: str, limit: int = MAX_TEXT_BYTES) -> Source:
    located = workspace.locate(path)
    exact, encoding = read_text(located, limit)
    return Source(located.name, exact, False, encoding)


def _names(file: FileArgument, max_files: int, workspace: FindWorkspace) -> Sequence[str | None]:
    """What a path stands for; None for content that is passed inline."""
    if file.content is None:
        return expand(workspace(), [file.path], max_files)
    # Models fill in every field of a schema, so an empty content beside a real file means "read it".
    if not file.content:
        try:
            names = expand(workspace(), [file.path], max_files)
            if os.path.lexists(workspace().locate(without_selector(workspace(), names[0])).real):
                return names
        except SlmError as error:
            if error.code not in (Code.FILE_NOT_FOUND, Code.OUTSIDE_WORKSPACE):
                raise
    return [None]


def _selected(workspace: Workspace, name: str, known: Mapping[str, Source], room: int) -> Source:
    path = without_selector(workspace, name)
    source = known[path] if path in known and not known[path].inline else source_at(workspace, path, room)
    if path == name:
        return replace(source, selection=())
    # An error would show the file's outline.
    check_file(source.path, source.text)
    return replace(source, selection=joined(select(source.path, source.text, name.removeprefix(path))))


def _inline(file: FileArgument, workspace: FindWorkspace) -> Source:
    path = posixpath.normpath(file.path.replace("\\", "/"))
    if path.startswith("/") or path[1:2] == ":":
        with suppress(SlmError):
            path = workspace().locate(path).name
    return Source(path, file.content or "", inline=True)
