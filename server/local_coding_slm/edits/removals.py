"""How an answer says outright that something goes, and the one question for an answer that only leaves it out."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from local_coding_slm.edits.parsing.paths import is_path
from local_coding_slm.languages.document import document_of

HOW_TO_REMOVE = "To remove a definition or a file, add the line `REMOVE name`; to rename a file, `RENAME old new`."
REPLY_TOKENS = 16
_ORDER = re.compile(r"[\s#/*`-]*(REMOVE|DELETE|RENAME)[:*\s]+(.{1,2000}?)[.*`\s]*")


@dataclass(frozen=True)
class Stated:
    answer: str
    """Without the lines that state these."""
    removed: frozenset[str]
    renamed: Mapping[str, str]
    """From a file's new name to its old one, as the answer spells them."""


def stated_in(answer: str, texts: Mapping[str, str]) -> Stated:
    """A line counts only if it names nothing but what the files have: `DELETE FROM users` is content."""
    lines: list[str] = []
    removed: set[str] = set()
    renamed: dict[str, str] = {}
    for line in answer.split("\n"):
        order = _ORDER.fullmatch(line)
        if order is None or any(line.strip() in text for text in texts.values()):
            lines.append(line)
        elif order[1] == "RENAME" and len(pair := _paths(order[2])) == 2:
            renamed[pair[1]] = pair[0]
        elif order[1] != "RENAME" and all(_is_there(name, texts) for name in _names(order[2])):
            removed.update(_names(order[2]))
        else:
            lines.append(line)
    return Stated("\n".join(lines), frozenset(removed), renamed)


def question_about(names: Sequence[str]) -> str:
    return f"Your answer leaves out: {', '.join(names)}. Does the task ask to remove that? Reply only YES or NO."


def with_reply(answer: str, names: Sequence[str], reply: str) -> str:
    """The answer, with the removals that the reply to `question_about` confirms."""
    orders = [line for line in reply.split("\n") if _ORDER.fullmatch(line)]
    if not orders and re.match(r"\W*yes\b", reply, re.IGNORECASE):
        orders = [f"REMOVE {name}" for name in names]
    return "\n".join([*orders, answer])


def _names(listed: str) -> list[str]:
    return [name.strip(" `").removesuffix("()") for name in listed.split(",")]


def _paths(listed: str) -> list[str]:
    return [word for word in listed.replace("`", " ").split() if is_path(word)]


def _is_there(name: str, texts: Mapping[str, str]) -> bool:
    documents = (document_of(path, text) for path, text in texts.items())
    return any(f"/{path}".endswith(f"/{name}") for path in texts) or any(
        document.called(name) or any(name in document.names(part.start, part.end) for part in document.imports)
        for document in filter(None, documents)
    )
