"""What is about a file and not part of it: line numbers, markers, escapes and tool calls. None may be written."""

import json
import re
from collections.abc import Sequence

from local_coding_slm.edits.parsing.look import ENTITY, look_of
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.languages.document import document_of
from local_coding_slm.languages.table import language_of

_NUMBERED = re.compile(r"\s*L?(\d{1,7})(\s?[|│→:]|\.(?=\s|$)|\t| |$)")
_MARKER = re.compile(
    r"\s*(<{4,9}|>{4,9})( ?[A-Za-z]+.*)?|\s*[-+]{5,9} ?(SEARCH|REPLACE)\W*|\*\*\* (Begin|End|Update) .*"
)
_DIVIDER = re.compile(r"={7}")
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`""")
_CALL_NAMES = {"name", "tool", "function", "tool_name", "action"}
_CALL_ARGUMENTS = {"arguments", "parameters", "args", "input", "tool_input"}


def without_label(path: str, old: str, lines: Sequence[str]) -> Sequence[str]:
    """The fence's language, which the model put on a line of its own."""
    language = language_of(path)
    is_label = language and lines[:1] and lines[0].strip() in language.fences.split()
    return lines[1:] if is_label and lines[0] not in old.split("\n") else lines


def without_line_numbers(path: str, old: str, lines: Sequence[str]) -> Sequence[str]:
    """Rising numbers before every line, in a file that has none."""
    filled = [line for line in lines if line.strip()]
    found = [match for line in filled if (match := _NUMBERED.match(line))]
    numbers = [int(match[1]) for match in found]
    if not filled or len(found) < 0.8 * len(filled) or numbers != sorted(set(numbers)):
        return lines
    language, known = language_of(path), {line.strip() for line in old.split("\n")}
    rests = [line[match.end() :] if (match := _NUMBERED.match(line)) else line for line in lines]
    matches_better = sum(rest.strip() in known for rest in rests if rest.strip()) > sum(
        line.strip() in known for line in filled
    )
    has_bars = len(found) > 1 and all(match[2].strip() in ("|", "│", "→") for match in found)
    if not (matches_better or (language and language.has_definitions) or (has_bars and not _NUMBERED.match(old))):
        return lines
    if len(found) < len(filled):
        raise Unusable(f"some lines of its block for {path} begin with line numbers")
    gap = min((len(rest) - len(rest.lstrip(" ")) for rest in rests if rest.strip()), default=0)
    return [rest[min(gap, 1) :] for rest in rests]


def check_is_file_content(path: str, old: str, block: str, task: str) -> None:
    known = {line.strip() for line in old.split("\n")}
    language = language_of(path)
    for line in block.split("\n"):
        if "\\n" in line and line.strip() not in known:
            pieces = [piece.strip() for piece in re.split(r"(?:\\r)?\\n", line)]
            is_all_there_is = line.strip() == block.strip() and _QUOTED.sub("", line).count("\\n") >= 2
            if sum(len(piece) > 0 and piece in known for piece in pieces) >= 2 or is_all_there_is:
                raise Unusable(f"its block for {path} has \\n written out where its lines should break")
    if _is_tool_call(path, block) and not (language and language.name == "JSON" and "tool" in task.lower()):
        raise Unusable(f"its block is a tool call, not the content of {path}")


def check_no_debris(path: str, old: str, new: str, task: str) -> None:
    """On the file's new text, whatever form the answer had."""
    language, known = language_of(path), set(old.split("\n"))
    fresh = [line for line in new.split("\n") if line not in known]
    is_prose = language is None or language.is_prose
    for line in fresh:
        is_marker = _MARKER.fullmatch(line) or (not is_prose and _DIVIDER.fullmatch(line) and _is_code(path, new, line))
        if is_marker and line.strip()[:4] not in task:
            raise Unusable(f"it would write the edit marker {line.strip()[:30]!r} into {path}")
    entities = {found for line in fresh for found in ENTITY.findall(line) if found not in old and found not in task}
    if entities and not (language and language.name == "HTML") and _are_for_plain_text(path, old, new, fresh, entities):
        raise Unusable(f"it writes HTML entities such as {min(entities)} into {path}, in place of the characters")


def _are_for_plain_text(path: str, old: str, new: str, fresh: list[str], entities: set[str]) -> bool:
    if any(_is_code(path, new, entity) for entity in entities):
        return True
    # In strings and prose an entity may be meant, but not where the file had the character itself.
    for line in fresh:
        for found in ENTITY.finditer(line):
            sides = (line[max(0, found.start() - 4) : found.end()], line[found.start() : found.end() + 4])
            if found[0] in entities and any(len(side) > 3 and side in old for side in map(look_of, sides)):
                return True
    return False


def _is_code(path: str, text: str, written: str) -> bool:
    """Whether it occurs outside strings and comments."""
    if (document := document_of(path, text)) is None:
        language = language_of(path)
        is_code = language is not None and language.name in ("SQL", "make", "Docker", "CSS")
        return is_code and written in _QUOTED.sub("", text)
    quiet = [
        token for token in document.tokens if token.role in ("string", "comment", "docstring") or token.text == written
    ]
    inside = sum(token.text.count(written) for token in quiet if token.role != "code" or written.startswith("&"))
    return text.count(written) > inside


def _is_tool_call(path: str, block: str) -> bool:
    try:
        value = json.loads(block)
    except (ValueError, RecursionError):
        return False
    call = value[0] if isinstance(value, list) and value else value
    if not isinstance(call, dict):
        return False
    if isinstance(inner := call.get("function"), dict):
        return "arguments" in inner
    is_call = bool(_CALL_NAMES & call.keys() and _CALL_ARGUMENTS & call.keys()) or "content" in call
    return is_call and (not path.endswith(".json") or json.dumps(path) in block)
