"""Keeping a file's secret values from the model, while the rest of the file is used."""

import re
from collections.abc import Sequence

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.guard.secret_values import is_made_up, secret_spans

MARK = "[withheld]"
# A value is known by the words before it, since a password such as "postgres" also stands elsewhere as a mere word.
_LEAD = 24
_NEEDS_NO_QUOTES = re.compile(r"\w[\w.+-]*")


def masked(path: str, text: str) -> str:
    """For text that is only read. Every line keeps its number."""
    pieces, at = [], 0
    for start, end in secret_spans(path, text):
        pieces += [text[at:start], MARK]
        at = end
    return "".join([*pieces, text[at:]])


class StandIns:
    """For text that is rewritten: the model gets a name for each value, and its answer gets the values back."""

    def __init__(self, files: Sequence[tuple[str, str]]) -> None:
        """Each is a path and its text."""
        self._stem = "WITHHELD_"
        while any(self._stem in text.upper() for _, text in files):
            self._stem += "X"
        self._hidden: dict[str, str] = {}
        self._values: dict[str, str] = {}
        self._quotes: set[tuple[str, str]] = set()
        names: dict[str, str] = {}
        for path, text in files:
            at = 0
            for start, end in secret_spans(path, text):
                lead, value, at = _lead(text, at, start), text[start:end], end
                name = names.setdefault(value, f"{self._stem}{len(names) + 1:05}")
                self._hidden[lead + value], self._values[name] = lead + name, value
                if is_made_up(value):
                    self._hidden[value] = name
                self._quotes.add((name, _quote_before(text, start)))

    def hide(self, prompt: str) -> str:
        present = sorted((each for each in self._hidden if each in prompt), key=len, reverse=True)
        if not present:
            return prompt
        return re.sub("|".join(map(re.escape, present)), lambda found: self._hidden[found[0]], prompt)

    def restore(self, answer: str) -> str:
        """Raises rather than let a stand-in through, or a value into quotes that it was not written for."""
        return re.sub(rf"(?i){self._stem}\d{{0,5}}", self._value_of, answer) if self._values else answer

    def _value_of(self, found: re.Match[str]) -> str:
        name = found[0].upper()
        value, quote = self._values.get(name), _quote_before(found.string, found.start())
        if value is None or not (_NEEDS_NO_QUOTES.fullmatch(value) or (name, quote) in self._quotes):
            raise SlmError(
                Code.SECRET_DETECTED,
                "The answer alters a password or key, whose value was withheld from the model. It was discarded.",
                "Select only the lines that are to change, or do the work yourself.",
            )
        # A later prompt may show this answer again.
        lead = re.split(rf"(?i){self._stem}\d*", _lead(found.string, 0, found.start()))[-1]
        self._hidden[lead + value] = lead + name
        return value


def _lead(text: str, earliest: int, at: int) -> str:
    return text[max(earliest, at - _LEAD) : at].rpartition("\n")[2].lstrip()


def _quote_before(text: str, at: int) -> str:
    return text[at - 1] if at and text[at - 1] in "\"'" else ""
