"""Which words are file paths, and what kind of file they name."""

import posixpath
import re

from local_coding_slm.languages.table import language_of, language_of_fence

_PATH = re.compile(r"(?:[A-Za-z]:)?[\w.@$+()\[\]/\\-]{1,250}")
_ANY_ENDING = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,11}$|(^|/)([A-Z]\w*file|LICENSE)$")
_PRODUCT_NAME = re.compile(r"(node|vue|next|nuxt|nest|react|express|d3|three|chart)\.js", re.IGNORECASE)
_QUOTED = re.compile(r"""["`“']([^"`“”'\n]{3,200})["`”']""")


def is_path(text: str) -> bool:
    return bool(_PATH.fullmatch(text) and _ANY_ENDING.search(text))


def is_surely_path(text: str) -> bool:
    """Unlike `os.path` or `e.g.`, it has a known ending or a folder."""
    return is_path(text) and ("/" in text or language_of(text) is not None) and not _PRODUCT_NAME.fullmatch(text)


def normal(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))


def paths_in(prose: str) -> list[str]:
    """A name with spaces counts if it stands in quotes."""
    quoted = [text for text in _QUOTED.findall(prose) if " " in text and is_surely_path(text.replace(" ", "-"))]
    spaced = [
        text for text in quoted if not any(map(is_surely_path, text.split()[:-1])) and not text.split()[0].islower()
    ]
    for name in spaced:
        prose = prose.replace(name, "")
    words = (word.rstrip(".)").removeprefix("(") for word in _PATH.findall(prose))
    return list(dict.fromkeys(map(normal, [*spaced, *filter(is_surely_path, words)])))


def can_hold(path: str, fence: str) -> bool:
    """False only if the file and the fence are each plainly of another language."""
    language = language_of(path)
    return language is None or language_of_fence(fence) is None or fence in language.fences.split()
