"""The part of an answer that parses. A test that is broken or cut off goes, and the others stay."""

import re
from collections.abc import Iterator
from textwrap import dedent

from local_coding_slm.edits.parsing.look import indent_of
from local_coding_slm.languages.syntax import new_syntax_error
from local_coding_slm.languages.table import PYTHON, language_of, language_of_fence

_BLOCK = re.compile(r"^( *)(`{3,}|~{3,})([\w#+]*)[^`\n]*\n(.*?)(^ {0,3}\1?\2[ \t]*$|\Z)", re.MULTILINE | re.DOTALL)
_GOES_ON = re.compile(r"[)\]{}.]|(end|else|elif|except|finally|catch|rescue|ensure)\b")
_LEADS_IN = re.compile(r"[@#\[*]|/[/*]")
_HOLDS_TESTS = re.compile(r"(\w+[ .])*(class|describe|context|suite|mod|module|namespace|object|struct|extension)\b")
_CLOSERS = {"(": ")", "{": "}"}


def code_in(answer: str, path: str, *, is_cut: bool = False) -> Iterator[str]:
    """Each block in the file's language, or the answer itself if it has no fence."""
    answer, language = answer.replace("\r\n", "\n"), language_of(path)
    blocks = [(found[3].lower(), found[4], bool(found[5])) for found in _BLOCK.finditer(answer)]
    for fence, code, is_closed in blocks or [("", answer, False)]:
        if language and (fence in language.fences.split() or not language_of_fence(fence)):
            # A Python test can be cut short and still parse, but not with a bracket left open.
            whole = dedent(code) + "(" * (is_cut and not is_closed)
            opening = "<?php\n" * (language.name == "PHP" and "<?php" not in code)
            lines = whole.split("\n")
            kept = whole if _parses(path, whole) else "\n".join(_sound(path, lines))
            yield opening + kept.strip("\n") + "\n"


def _parses(path: str, code: str) -> bool:
    language = language_of(path)
    assert language
    opening = "<?php\n" * (language.name == "PHP" and "<?php" not in code)
    forms = [code, *[(language.class_template or "%s") % code] * bool(language.class_template)]
    return any(not new_syntax_error(path, "", f"{opening}{form}\n") for form in forms)


def _sound(path: str, lines: list[str]) -> Iterator[str]:
    """Where the parser fails, only indentation still tells one test from the next."""
    for piece in _pieces(lines):
        if _parses(path, dedent("\n".join(piece))):
            yield from piece
            continue
        head = next((at for at, line in enumerate(piece) if line.strip() and not _LEADS_IN.match(line.strip())), 0)
        if _HOLDS_TESTS.match(piece[head].strip()):
            indent, start = indent_of(piece[head]), head + 1 + ("".join(piece[head + 1 : head + 2]).strip() == "{")
            inside = [line for line in piece[start:] if not line.strip() or len(indent_of(line)) > len(indent)]
            if members := "\n".join(_sound(path, inside)).rstrip():
                yield from [*piece[:start], members, indent + _closing(path, "".join(piece[head:start])), ""]


def _pieces(lines: list[str]) -> list[list[str]]:
    """Each begins at the outermost indentation, with its comments and decorators."""
    margin = min((len(indent_of(line)) for line in lines if line.strip()), default=0)
    pieces: list[list[str]] = [[]]
    is_led_in = True
    for line in lines:
        if line.strip() and len(indent_of(line)) == margin and not _GOES_ON.match(line.strip()):
            pieces += [[]] * (not is_led_in)
            is_led_in = bool(_LEADS_IN.match(line.strip()))
        pieces[-1].append(line)
    return [piece for piece in pieces if piece]


def _closing(path: str, header: str) -> str:
    language = language_of(path)
    if language is PYTHON or (language and language.name == "Ruby"):
        return "" if language is PYTHON else "end"
    opened: list[str] = []
    for bracket in re.findall(r"[(){}]", re.sub(r"""(["'`]).*?\1""", "", header)):
        opened = [*opened, bracket] if bracket in _CLOSERS else opened[:-1]
    closers = "".join(_CLOSERS[bracket] for bracket in reversed(opened))
    return closers + ";" * closers.endswith(")")
