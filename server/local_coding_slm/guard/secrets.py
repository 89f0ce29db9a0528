"""Refusing text that holds a secret. A finding names its kind and line, never its value."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.guard.secret_files import is_template, secret_file_kind
from local_coding_slm.guard.secret_shapes import TOKENS

_NEEDLES = [(needle, shape) for shape in TOKENS for needle in shape.needles]
_SECRET_WORDS = ("secret", "pass", "token", "key", "pwd")
_SECRET_NAME = (
    r"(?:secret|pass(?:word|wd|phrase)|[_-]pass|[_-]pwd|token"
    r"|(?:api|access|secret|private|signing|encryption|master|app|auth)[_-]?key)"
)
# What stands between a name and its value: an optional type, then =, :, a call's comma or a tag's end.
_GLUE = r"[\"'\]]{0,2} {0,20}(?:: ?\w{1,12} ?=|:=|=>|[=:>]|(?<=[\"']),) {0,20}"
_ASSIGNED = re.compile(
    rf"(?:{_SECRET_NAME}(?:[_-](?:key|base|prod\w{{0,6}}|dev|live|v?\d)){{0,2}}|(?<!public)(?<!cache)(?-i:_KEY)){_GLUE}"
    r"(?:[\"']([^\s\"']{16,200}+)[\"']|([\w+/=.~-]{16,200}+)(?!\())",
    re.IGNORECASE,
)
_ENV_LINE = re.compile(
    r"(?<![\w.$-])([A-Z][A-Z0-9_]{0,60}+)=(\"[^\"\n]{0,200}\"|'[^'\n]{0,200}'|[^\s\"']{1,200}+)(?!\S)"
)
# Spaces or small letters make a line look like code, so its value must be a bare word with a digit.
_LOOSE_ENV_LINE = re.compile(
    r"^(?:([A-Z_]{1,60}+) = |([a-z_]{1,60}+)=)(?=[^\s\d]{0,60}\d)([^\s\"'_.,()\[\]]{8,200}+)\r?$", re.MULTILINE
)
_ENV_SECRET_NAME = re.compile(rf"{_SECRET_NAME}(_(BASE|PROD|PRODUCTION|DEV|LIVE|STAGING|V?\d))?$|^pass$", re.I)
_CONNECTION_STRING = re.compile(r"; ?(?:Password|Pwd|PWD)=([^;\s\"']{1,120}+)")
_URL_LOGIN = re.compile(r"://([\w.%+-]{0,80}+):([^\s/@\"'`]{1,120}+)@[\w\[]")
_AUTHORIZATION = re.compile(r"(?:[Bb]earer|Basic|: Token) ([\w+/=.~-]{20,200})")
_STAND_IN = re.compile(
    r"^[<{%\[(]|^\$(\(|[A-Z_]+\d?\b|[a-z_]+$)|[(,;]$|\$\{|\{\w*\}|xxx|\*\*\*|\.\.\.|example|change_?-?(me|this)|your|placeholder|dummy|redacted"
    r"|replace|^(my|test|fake|some)?[_-]?(pass(w(or)?d)?|pwd?|secret|token|key|test|none|null|true|false|always|never|todo)$",
    re.I,
)


@dataclass(frozen=True)
class Finding:
    kind: str
    line: int


def find_secret(text: str, *, template: bool = False) -> Finding | None:
    """In a template such as `.env.example`, only values that look generated count."""
    for kind, position in _findings(text, template):
        return Finding(kind, text.count("\n", 0, position) + 1)
    return None


def check_text(where: str, text: str, *, template: bool = False) -> None:
    if text and (finding := find_secret(text, template=template)):
        raise secret_found(where, finding)


def secret_found(where: str, finding: Finding) -> SlmError:
    return SlmError(
        Code.SECRET_DETECTED,
        f"{where}, line {finding.line}, holds a secret ({finding.kind}). Nothing was sent to the model.",
        "Leave that text out or put a placeholder in its place, or do the work yourself.",
        details={"file": where, "line": finding.line, "kind": finding.kind},
    )


def check_file_name(path: str, shown_as: str | None = None) -> None:
    check_text("A file's name", path)
    if kind := secret_file_kind(path):
        raise SlmError(
            Code.SECRET_DETECTED,
            f"{shown_as or path} is on the list of secret files ({kind}).",
            "Leave it out; a template such as .env.example is allowed.",
            details={"file": shown_as or path, "kind": kind},
        )


def check_file(path: str, text: str) -> None:
    check_file_name(path)
    check_text(path, text, template=is_template(path))


def _findings(text: str, template: bool) -> Iterator[tuple[str, int]]:
    for shape in dict.fromkeys([shape for needle, shape in _NEEDLES if needle in text]):
        yield from ((shape.kind, at.start()) for at in re.finditer(shape.pattern, text) if shape.confirm(at))
    for match in _URL_LOGIN.finditer(text):
        user, password = match.groups()
        if password != user and _is_password(password, template):
            yield "password in a URL", match.start()
    yield from (("authorization header", at.start()) for at in _AUTHORIZATION.finditer(text) if is_generated(at[1]))
    lowered = text.lower()
    if any(word in lowered for word in _SECRET_WORDS):
        yield from _named_values(text, template)


def _named_values(text: str, template: bool) -> Iterator[tuple[str, int]]:
    for match in chain(_ENV_LINE.finditer(text), _LOOSE_ENV_LINE.finditer(text)):
        *names, quoted = match.groups()
        name, value = "".join(filter(None, names)), quoted.strip("\"'")
        # As in CSRF_TOKEN="csrf_token" and POSTGRES_PASSWORD=postgres.
        repeats_name = set(re.split(r"[_-]", value.upper())) <= set(name.upper().split("_"))
        if _ENV_SECRET_NAME.search(name) and not repeats_name and _is_password(value, template):
            yield "env file content", match.start()
    for match in _CONNECTION_STRING.finditer(text):
        if _is_password(match[1], template):
            yield "password in a connection string", match.start()
    yield from (("assigned secret", at.start()) for at in _ASSIGNED.finditer(text) if is_generated(at[1] or at[2]))


def _is_password(value: str, template: bool) -> bool:
    if template:
        return len(value) >= 16 and is_generated(value)
    is_code = re.match(
        r"0x[0-9A-Fa-f]{1,16}$|[\w.]+[(\[]|[a-z_]+\)$|[A-Za-z_]+(\.[A-Za-z_]+)+$|[A-Z]+(_[A-Z]+)+$", value
    )
    return len(value) >= 5 and not is_code and not _STAND_IN.search(value)


def is_generated(value: str) -> bool:
    """Random strings keep changing between digits, capitals and small letters; names and words do not."""
    runs = re.findall(r"\d+|[A-Z]?[a-z]+|[A-Z]+", value)
    short_runs = sum(map(len, runs)) < 3.4 * len(runs)
    has_digit = any(run.isdigit() for run in runs)
    is_name = re.fullmatch(r"[a-z0-9]{1,8}([_.][a-z0-9]{1,8}){3,}", value, re.I)
    is_hex = re.fullmatch(r"[0-9a-f-]{32,}", value) and len(set(value)) > 8
    random_enough = short_runs and (has_digit or len(runs) > 11) and not is_name
    return bool(is_hex or random_enough) and not re.search(r"xxxxx|^your|://|^[\^{<\[]|\$\{|\\", value, re.I)
