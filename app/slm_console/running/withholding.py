"""Secrets that a command does not get, and values that nobody gets to read in its output."""

import io
import json
import os
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

from dotenv.main import resolve_variables
from dotenv.parser import parse_stream

from local_coding_slm.guard.secrets import find_secret

MASK = "[withheld]"
_SECRET_NAME = re.compile(
    r"SECRET|TOKEN(?!IZ)|PASSW|PASSPHRASE|CREDENTIAL|APIKEY|COOKIE|ASKPASS|WEBHOOK"
    r"|(^|_)(PASS|PAT|AUTH|AUTHORIZATION|CREDS|DSN|JWT|BEARER)(_|$)|_PWD$|(^|_)(ACCESS)?KEYS?(_(ID|BASE|FILE|PATH))?$"
    r"|(API|ACCESS|PRIVATE|SIGNING)_KEY",
    re.IGNORECASE,
)
_ENV_FILE = re.compile(r"\.env(rc|[._-].*)?|.*\.env", re.IGNORECASE)
_SAMPLE = re.compile(r".*[._-](example|sample|template|dist|py|js|ts|md)", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^@\s]+)@")
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY.{0,20000}?(-----END [A-Z0-9 ]+-----|\Z)", re.DOTALL)
# What runners put in the middle of a value that they shorten.
_CUT = re.compile(r"\.\.\.|…")
# `1`, `true` and `test` are all over any output, and tell nothing.
_SHORTEST, _SHORTEST_SECRET, _SHORTEST_PIECE = 6, 4, 5
_LARGEST_ENV_FILE = 1 << 20


def is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or find_secret(f"{name}={value}"))


def _is_env_file(name: str) -> bool:
    return bool(_ENV_FILE.fullmatch(name)) and not _SAMPLE.fullmatch(name)


def env_file_values(roots: Sequence[Path], skipped: Container[Path]) -> Iterator[tuple[str, str]]:
    """A value that only names a file or folder of the workspace is left alone, since a report needs its paths."""
    files: list[Path] = []
    names = {str(path) for root in roots for path in (root, *root.parents, *root.parts)}
    for root in roots:
        for folder, inner, found in os.walk(root):
            names.update(inner, found, (name.partition(".")[0] for name in found))
            inner[:] = [name for name in inner if name != ".git" and Path(folder, name) not in skipped]
            files += filter(Path.is_file, (Path(folder, name) for name in found if _is_env_file(name)))
    return ((name, value) for name, value in _values(files) if value not in names or is_secret(name, value))


def _values(files: Iterable[Path]) -> Iterator[tuple[str, str]]:
    for file in files:
        with suppress(OSError), file.open("rb") as stream:
            text = stream.read(_LARGEST_ENV_FILE).decode("utf-8-sig", errors="replace")
            # The parser gives a name's every value, where a dictionary would keep only the last.
            written = [(line.key, line.value) for line in parse_stream(io.StringIO(text, newline=None)) if line.key]
            expanded = resolve_variables(written, override=True).items()
            yield from ((name, value) for name, value in (*written, *expanded) if value)


class Mask:
    def __init__(self, variables: Iterable[tuple[str, str]], paths: Mapping[str, str]) -> None:
        self._paths = paths
        forms = {form for name, value in variables for form in _forms(name, value)}
        self._values = sorted(forms, key=len, reverse=True)
        self._whole = re.compile("|".join(map(_pattern, self._values)) or "(?!)")

    def __call__(self, text: str) -> str:
        for seen, real in self._paths.items():
            text = text.replace(seen, real)
        text = self._whole.sub(MASK, _PRIVATE_KEY.sub("[a private key is withheld]", text))
        pieces, cuts = _CUT.split(text), _CUT.findall(text)
        for index in range(len(cuts) if self._values else 0):
            pieces[index], pieces[index + 1] = self._around_cut(pieces[index], pieces[index + 1])
        return "".join(piece + cut for piece, cut in zip(pieces, [*cuts, ""], strict=True))

    def _around_cut(self, before: str, after: str) -> tuple[str, str]:
        for value in self._values:
            start = before.rfind(value[:_SHORTEST_PIECE], -len(value))
            if start >= 0 and value.startswith(before[start:]):
                before = before[:start] + MASK
            end = after.find(value[-_SHORTEST_PIECE:], 0, len(value))
            if end >= 0 and value.endswith(after[: end + _SHORTEST_PIECE]):
                after = MASK + after[end + _SHORTEST_PIECE :]
        return before, after


def _forms(name: str, value: str) -> Iterator[str]:
    """As it is, and as a program would print it: escaped, in an address, or line by line."""
    passwords = [form for password in _URL_PASSWORD.findall(value) for form in (password, unquote(password))]
    shortest = _SHORTEST_SECRET if is_secret(name, value) else _SHORTEST
    for part in value, *value.splitlines(), *passwords:
        if len(part.strip()) >= shortest and part.lower() not in ("true", "false", "none", "null", "test"):
            yield from (part, repr(part)[1:-1], json.dumps(part)[1:-1], quote(os.fsencode(part), safe=""))


def _pattern(value: str) -> str:
    """A short value is masked only as a word of its own, since it may be part of any name."""
    return re.escape(value) if len(value) >= 12 else rf"(?<!\w){re.escape(value)}(?!\w)"
