"""The code under test, as a test file must see it: imported from where it is, and never copied."""

import posixpath
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from local_coding_slm.edits.splicing.imports import with_added_imports, without_names
from local_coding_slm.edits.testing.frameworks import Framework
from local_coding_slm.languages import python, scripts
from local_coding_slm.languages.document import Document, parsed
from local_coding_slm.languages.imports import bindings_of, imported_names
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.rewriting import Swap, removal, swapped
from local_coding_slm.languages.table import PYTHON, SCRIPTS

_TEST_LIBRARIES = ("pytest", "hypothesis")
_LONGEST_LINE = 88


@dataclass(frozen=True, eq=False)
class Subject:
    source: Document
    path: str
    module: str
    """What the test file imports it as. Empty where the language needs no import."""
    old: Document
    """The test file as it is."""
    framework: Framework
    known_text: str = ""
    """The task and the context, which may speak of further modules."""
    is_certain: bool = True
    """Whether `module` is known to be right. If not, any other way to spell the source's path will do."""
    has_module: Callable[[str], bool] = lambda name: False
    """Whether the project has a Python module or package of that name."""

    @cached_property
    def names(self) -> set[str]:
        return {part.name for part in self.source.parts if part.is_definition} - {"main"}

    def import_of(self, names: Sequence[str]) -> str:
        if self.source.language is PYTHON:
            return f"from {self.module} import {', '.join(names)}"
        if self.source.language in SCRIPTS:
            default = re.search(
                r"(?:export default(?: async)?(?: function| class)?|module\.exports =) (\w+)", self.source.text
            )
            return self._script_import(names, self.module, default[1] if default else "")
        forms = {"Rust": "use %s::*;", "Ruby": "require_relative '%s'"}
        return forms[self.source.language.name] % self.module if self.module else ""

    def bound(self, block: Document) -> Document:
        """The block without its copy of the subject and its invented imports, and with the imports that it lacks."""
        language = block.language
        copies = [part for part in block.parts if part.name in self.names and not self._holds_tests(block, part)]
        swaps = [removal(block, part.start, part.end) for part in copies]
        for part in block.imports:
            if wrong := self._wrongly_imported(block, part):
                is_all = wrong >= {each.name for each in bindings_of(block, part)}
                kept = Swap(part.code_start, part.end, "" if is_all else without_names(block, part, wrong))
                swaps.append(removal(block, part.code_start, part.end) if is_all else kept)
        block = parsed(language, self._in_package(parsed(language, swapped(block.text, swaps))))
        lines = [line for line in dict.fromkeys(self._wanted(block)) if line and line not in block.text]
        offered = parsed(language, "<?php\n" * (language.name == "PHP") + "\n".join([*lines, ""]))
        return parsed(
            language,
            re.sub(r"\n{3,}(?=import)", "\n\n", with_added_imports(block, offered, offered.imports)).lstrip("\n"),
        )

    def with_one_import(self, text: str) -> str:
        """Each unit's tests bring an import of their own name, and a person would write one for all."""
        before, _, after = self.import_of(["NAMES"]).partition("NAMES")
        pattern = re.compile(rf"^{re.escape(before)}([\w$, ]+){re.escape(after)}\n", re.MULTILINE)
        found = [each for each in pattern.finditer(text) if each[0] not in self.old.text]
        names = ", ".join(sorted(name.strip() for each in found for name in each[1].split(",")))
        if len(found) < 2:
            return text
        if len(before + names + after) > _LONGEST_LINE:
            listed = "".join(f"\n    {name}," for name in names.split(", ")) + "\n"
            names = f"({listed})" if self.source.language is PYTHON else listed
            before, after = (before, after) if self.source.language is PYTHON else (before.rstrip(), after.lstrip())
        return swapped(text, [Swap(*each.span(), f"{before}{names}{after}\n" * (each is found[0])) for each in found])

    def unbound(self, block: Document) -> set[str]:
        """Where the language lets that be known. What the test file has will be there too."""
        if block.language is PYTHON:
            return python.unbound_names(block.text).keys() - self._in_the_file
        if block.language in SCRIPTS:
            return scripts.unbound_names(block.language, block.text).keys() - self._in_the_file
        return set()

    @cached_property
    def _in_the_file(self) -> set[str]:
        return imported_names(self.old) | {part.name for part in self.old.parts}

    def _holds_tests(self, block: Document, part: Part) -> bool:
        return block.is_test(part) or any(map(block.is_test, part.members))

    def _wrongly_imported(self, block: Document, part: Part) -> set[str]:
        """The names. `*` stands for an import that spells none."""
        names = {each.name for each in bindings_of(block, part)} or {"*"}
        code, language = block.code(part.code_start, part.end), block.language
        if language is PYTHON:
            module = re.split(r"[\s,]", block.text[part.code_start : part.end].split(maxsplit=1)[1])[0]
            return self._wrong_in_python(
                module, names, {name for sign, name in pairwise(code) if sign == "as"}, is_from=code[0] == "from"
            )
        if language in SCRIPTS:
            spelt = next((text.strip("'\"") for text in reversed(code) if text[0] in "'\""), "")
            is_right = posixpath.splitext(spelt)[0] == posixpath.splitext(self.module)[0] or spelt == self.module
            is_for_node = spelt == self.module or not self.module.endswith("js") or "require" in code
            other_runner = spelt in ("vitest", "node:test", "@jest/globals") and self._other_runner(spelt)
            return names if other_runner else set() if is_right and is_for_node else names & (self.names | {self._stem})
        if language.name == "Go":
            return names - block.used_names - {"_"} | ({self._package[-1]} & names if self._is_inside else set())
        is_guessed = (
            language.name == "Rust" and not part.scope and (code[1] in ("super", "crate") or names <= self.names)
        )
        return names if self.module and (is_guessed or (language.name == "Ruby" and self._stem in code[-1])) else set()

    def _other_runner(self, module: str) -> bool:
        return bool(self.old.parts) and module not in self.old.text and module not in self.framework.imports

    def _wrong_in_python(self, module: str, names: set[str], aliases: set[str], *, is_from: bool) -> set[str]:
        spells_the_path = f"/{self.path}".endswith(f"/{module.replace('.', '/')}.py")
        if module == self.module or (spells_the_path and not self.is_certain):
            is_open = not is_from or "import *" in self.source.text or "__getattr__" in self.names
            return set() if is_open else names - {"*"} - self.source.used_names - imported_names(self.source) - aliases
        package = module.partition(".")[0]
        if module.rpartition(".")[2] == self._stem and package not in sys.stdlib_module_names:
            return names
        is_known = package in (*sys.stdlib_module_names, *_TEST_LIBRARIES) or self.has_module(package)
        is_known = is_known or any(re.search(rf"\b{re.escape(package)}\b", text) for text in self._texts)
        return names & self.names if is_known and is_from else set() if is_known else names

    @property
    def _texts(self) -> list[str]:
        return [self.known_text, *(each.source(part) for each in (self.source, self.old) for part in each.imports)]

    @property
    def _stem(self) -> str:
        return posixpath.splitext(posixpath.basename(self.path))[0]

    @cached_property
    def _package(self) -> tuple[str, ...]:
        return _package_of(self.source)

    @property
    def _is_inside(self) -> bool:
        return bool(self._package) and _package_of(self.old) in ((), self._package)

    def _in_package(self, block: Document) -> str:
        """Go's and Java's tests stand in the package of their subject, and so need no import."""
        if block.language.name not in ("Go", "Java", "Kotlin") or not self._is_inside:
            return block.text
        line = next(
            self.source.text[part.code_start : part.end] for part in self.source.parts if part.kind == "package"
        )
        swaps = [Swap(part.code_start, part.end, line) for part in block.parts if part.kind == "package"]
        text = swapped(block.text, swaps) if swaps else f"{line}\n\n{block.text}"
        return re.sub(rf"(?<![\w.\"]){self._package[-1]}\.(?=[A-Z])", "", text) if block.language.name == "Go" else text

    def _wanted(self, block: Document) -> Iterator[str]:
        language, defined = block.language, {part.name for part in block.parts}
        has = imported_names(block) | defined | self._in_the_file
        used = (
            self.unbound(block)
            if language is PYTHON
            else {name for name in block.used_names - has if block.uses_bare(name)}
        )
        if language.name == "Go":
            used = {name for name in used if f"{name}." in block.text}
        for line, names in self.framework.imports.items():
            if (wanted := sorted(used.intersection(names.split()) - self.names)) and line not in self._foreign(block):
                yield self._script_import(wanted, line, "assert") if language in SCRIPTS else line
        if language is PYTHON:
            yield from self._wanted_in_python(used)
        elif language not in SCRIPTS or used & self.names:
            yield self.import_of(sorted(used & self.names))

    def _foreign(self, block: Document) -> set[str]:
        """A wildcard of ours would clash with that of another framework."""
        has_one = any(
            "static" in each.source(part) and "*" in each.source(part)
            for each in (block, self.old)
            for part in each.imports
        )
        return {line for line in self.framework.imports if has_one and "*" in line}

    def _wanted_in_python(self, used: set[str]) -> Iterator[str]:
        own = used & self.names
        for part in self.source.imports:
            for each in bindings_of(self.source, part):
                lead = self.source.text[part.code_start : part.end].partition("import")[0]
                if each.name in used - own and not lead.startswith("from ."):
                    yield f"{lead}import {self.source.text[each.start : each.end]}"
                elif each.name in used:
                    own.add(each.name)
        rest = used - own - imported_names(self.source)
        package, _, name = self.module.rpartition(".")
        yield from (f"import {each}" for each in sorted(rest & sys.stdlib_module_names - {name}))
        yield from [f"from {package} import {name}" if package else f"import {name}"] * (name in rest)
        yield from [self.import_of(sorted(own))] * bool(own)

    def _script_import(self, names: Sequence[str], module: str, default: str) -> str:
        texts = [each.text for each in (self.old, self.source) if each.imports or "export" in each.text]
        requires = bool(texts) and bool(re.search(r"\brequire\(|\bexports\b", texts[0])) and module != "vitest"
        requires = requires and not re.search(r"(?m)^(import|export) ", texts[0])
        listed = ", ".join(name for name in names if name != default)
        bindings = [*[default] * (default in names), *[f"{{ {listed} }}"] * bool(listed)]
        return "\n".join(
            f"const {each} = require('{module}');" if requires else f"import {each} from '{module}';"
            for each in bindings
        )


def _package_of(document: Document) -> tuple[str, ...]:
    parts = (part for part in document.parts if part.kind == "package")
    return next((tuple(text for text in document.code(part.code_start, part.end) if text != ";") for part in parts), ())
