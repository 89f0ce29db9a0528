"""The three syntaxes of config files. Each reads a text, and sets one value while leaving the rest alone."""

import json
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import tomlkit

from slm_console.clients import jsonc


@dataclass(frozen=True)
class Format:
    name: str
    loads: Callable[[str], Any]
    """Raises ValueError, with the line and column in its message."""
    with_value: Callable[[str, Sequence[str], object], str]


def _strict_json(text: str) -> Any:
    return json.loads(text) if text.strip() else {}


def _toml_with_value(text: str, path: Sequence[str], value: object) -> str:
    windows = "\r\n" in text and text.count("\r\n") == text.count("\n")
    text = text.replace("\r\n", "\n") if windows else text
    text = _toml_appended(text, path, value) or _toml_edited(text, path, value)
    return text.replace("\n", "\r\n") if windows else text


def _toml_appended(text: str, path: Sequence[str], value: object) -> str | None:
    """A new table goes last. tomlkit would put it between another table and the comment above that one."""
    if not isinstance(value, dict):
        return None
    gap = ("\n" if text.endswith("\n") else "\n\n") if text else ""
    appended = text + gap + tomlkit.dumps(jsonc.nested(path, value))
    try:
        tomllib.loads(appended)
    except tomllib.TOMLDecodeError:
        return None
    return appended


def _toml_edited(text: str, path: Sequence[str], value: object) -> str:
    document = tomlkit.parse(text)
    table: Any = document
    for key in path[:-1]:
        table = table.setdefault(key, tomlkit.inline_table())
    table[path[-1]] = value
    return document.as_string()


JSON = Format("plain JSON, with no comments or trailing commas", _strict_json, jsonc.with_value)
JSONC = Format("JSON", jsonc.loads, jsonc.with_value)
TOML = Format("TOML", tomllib.loads, _toml_with_value)
