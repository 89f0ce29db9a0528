"""A parsed file, and the questions that are asked of it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property, lru_cache

from local_coding_slm.languages.outline import Outliner, Part, flattened
from local_coding_slm.languages.parser import REMARKS, Token, parse, tokens_of
from local_coding_slm.languages.table import Language, language_of

_LONGEST_LINE = 20_000
_WORD = re.compile(r"[\w$]+")
_INTERPOLATED = re.compile(r"\{[^{}]*\}|\$\w+|^.[\w.\[\], |]+.$")


class Document:
    def __init__(self, language: Language, text: str) -> None:
        self.language, self.text = language, text
        root = parse(language, text)
        self.tokens, self.faults = tokens_of(language, root, text)
        self.parts = Outliner(language, text, self.tokens).parts_in(root)

    def forget_tokens(self) -> None:
        """They are most of its memory. They are made again if they are needed, and the parts stay the same."""
        for name in ("tokens", "_starts"):
            vars(self).pop(name, None)

    @cached_property
    def tokens(self) -> list[Token]:
        return tokens_of(self.language, parse(self.language, self.text), self.text)[0]

    @cached_property
    def _starts(self) -> list[int]:
        return [token.start for token in self.tokens]

    @cached_property
    def all_parts(self) -> list[Part]:
        return list(flattened(self.parts))

    @cached_property
    def definitions(self) -> list[Part]:
        return [part for part in self.all_parts if part.is_definition]

    @cached_property
    def imports(self) -> list[Part]:
        return [part for part in self.all_parts if part.kind == "import"]

    @cached_property
    def used_names(self) -> frozenset[str]:
        """Outside the imports."""
        edges = [0, *(edge for part in self.imports for edge in (part.start, part.end)), len(self.text)]
        return frozenset().union(*(self.names(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True)))

    def uses_bare(self, name: str) -> bool:
        """Outside the imports, and not as another object's member."""
        return name in self.used_names and name in self._bare_names

    @cached_property
    def _bare_names(self) -> set[str]:
        spans = [(part.start, part.end) for part in self.imports]
        imported = {token.start for span in spans for token in self.between(*span)}
        pairs = zip(self.tokens, self.tokens[1:], strict=False)
        bare = {
            token.text
            for before, token in pairs
            if before.text not in (".", "->", "?.") and token.start not in imported
        }
        strings = [token for token in self.tokens if token.role == "string" and token.start not in imported]
        return bare.union(
            *(self.names(each.start, each.end) for each in strings), (each.text for each in self.tokens[:1])
        )

    def called(self, name: str) -> list[Part]:
        """By its whole name, or else by the end of it."""
        namesakes = self._by_short_name.get(name.rpartition(".")[2], [])
        return [part for part in namesakes if part.name == name] or [part for part in namesakes if part.is_called(name)]

    @cached_property
    def _by_short_name(self) -> dict[str, list[Part]]:
        found: dict[str, list[Part]] = {}
        for part in self.definitions:
            found.setdefault(part.short_name, []).append(part)
        return found

    @cached_property
    def tests(self) -> list[Part]:
        return list(filter(self.is_test, self.definitions))

    def nested_in(self, function: Part) -> list[Part]:
        """The definitions inside a function, which the outline leaves out."""
        if not function.body or not {"def", "class"} & {token.text for token in self.between(*function.body)}:
            return []
        return [part for part in self._nested if function.body[0] <= part.head < function.body[1]]

    @cached_property
    def _nested(self) -> list[Part]:
        root = parse(self.language, self.text)
        return Outliner(self.language, self.text, self.tokens).every_definition(root)

    def has_fault_in(self, part: Part) -> bool:
        return any(part.start <= offset <= part.end for offset in self.faults)

    def source(self, part: Part) -> str:
        return self.text[part.start : part.end]

    def between(self, start: int, end: int) -> Sequence[Token]:
        return self.tokens[bisect_left(self._starts, start) : bisect_left(self._starts, end)]

    def code(self, start: int, end: int) -> tuple[str, ...]:
        """Without layout, comments and docstrings."""
        return tuple(token.text for token in self.between(start, end) if token.role not in REMARKS)

    def own_tokens(self, part: Part) -> list[Token]:
        """Less those of its members."""
        edges = [part.start, *(edge for member in part.members for edge in (member.start, member.end)), part.end]
        spans = zip(edges[::2], edges[1::2], strict=True)
        tokens = [token for span in spans for token in self.between(*span)]
        return [token for token in tokens if token.role != "block"] if part.kind == "type" else tokens

    def names(self, start: int, end: int) -> set[str]:
        """Also those that strings interpolate, or spell as a type."""
        names: set[str] = set()
        for token in self.between(start, end):
            if token.role == "name":
                names.add(token.text)
            elif token.role == "string":
                names.update(_WORD.findall(" ".join(_INTERPOLATED.findall(token.text))))
        return names

    def line_at(self, offset: int) -> int:
        """The first line is 1."""
        return bisect_right(self._line_starts, offset)

    def lines_of(self, part: Part) -> tuple[int, int]:
        return self.line_at(part.start), self.line_at(part.end - 1)

    def line_start(self, offset: int) -> int:
        return self.offset_of(self.line_at(offset))

    def offset_of(self, line: int) -> int:
        return self._line_starts[line - 1]

    def indent_at(self, offset: int) -> str:
        lead = self.text[self.line_start(offset) : offset + 1]
        return lead[: len(lead) - len(lead.lstrip(" \t"))]

    def is_test(self, part: Part) -> bool:
        marks = (part.short_name, self.text[part.code_start : part.head])
        return part.kind == "function" and any(re.search(self.language.test_names, mark) for mark in marks)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]


def document_of(path: str, text: str) -> Document | None:
    """None for a language with no definitions, and for minified code. `text` has line feeds alone."""
    language = language_of(path)
    if language is None or not language.has_definitions or max(map(len, text.split("\n"))) > _LONGEST_LINE:
        return None
    return parsed(language, text)


# One answer is judged from several sides, and each side asks for the same few texts.
parsed = lru_cache(maxsize=8)(Document)
