"""Bringing an answer's imports into a file that keeps its own."""

import re
from collections.abc import Callable, Sequence

from local_coding_slm.languages.document import Document, parsed
from local_coding_slm.languages.imports import Binding, bindings_of, imported_names
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.rewriting import Swap, reindented, removal, swapped


def with_imports(
    text: str,
    old: Document,
    answer: Document,
    offered: Sequence[Part],
    unwanted: set[str],
    stays: Callable[[Part, str], bool],
) -> str:
    """`text` is `old` after the splice. Its imports gain those offered. Of those that nothing uses, they lose the
    `unwanted` ones and those that the splice has made idle, unless one `stays` for others.
    """
    document = parsed(old.language, text)
    present = [part for part in document.imports if not document.indent_at(part.start)] or document.imports
    spelt = {document.code(part.code_start, part.end) for part in document.imports}
    offered = [part for part in offered if answer.code(part.code_start, part.end) not in spelt]
    defined = {part.short_name for part in document.parts} - {part.short_name for part in old.parts}
    idle = (old.used_names - document.used_names - imported_names(answer)) | unwanted
    bound = {each.name: part for part in old.imports for each in bindings_of(old, part)}
    gone = {name for name in idle & bound.keys() if not (document.uses_bare(name) or stays(bound[name], name))}
    needless = frozenset(gone | defined)
    swaps, taken = [], set()
    for part in present:
        names = {binding.name for binding in bindings_of(document, part)}
        successor = next((each for each in offered if _supersedes(answer, each, names, needless)), None)
        if successor and successor not in taken:
            taken.add(successor)
            indent = document.indent_at(part.start)
            swaps.append(
                Swap(part.code_start, part.end, reindented(answer, successor.code_start, successor.end, indent))
            )
        elif names and (successor or names <= needless):
            swaps.append(removal(document, part.code_start, part.end))
        elif names & needless:
            swaps.append(Swap(part.code_start, part.end, without_names(document, part, needless)))
    document = parsed(old.language, swapped(text, swaps))
    return with_added_imports(document, answer, [part for part in offered if part not in taken])


def with_added_imports(
    document: Document, answer: Document, offered: Sequence[Part], unwanted: frozenset[str] = frozenset()
) -> str:
    """Less the names that the file has, and the `unwanted` ones."""
    has = imported_names(document) | unwanted | {part.short_name for part in document.parts}
    swaps = []
    for part in offered:
        names = {binding.name for binding in bindings_of(answer, part)}
        if not names or not names <= has or _is_submodule(document, answer, part, unwanted):
            swaps.append(_insertion(document, without_names(answer, part, has if names - has else set())))
            has |= names
    if swaps and not document.imports:
        swaps = [_first_import(document, [swap.text.strip() for swap in swaps])]
    return swapped(document.text, swaps)


def _is_submodule(document: Document, answer: Document, part: Part, unwanted: frozenset[str]) -> bool:
    code = answer.code(part.code_start, part.end)
    is_wanted = _is_dotted(answer, part) and code[1] not in unwanted
    return is_wanted and code not in {document.code(each.code_start, each.end) for each in document.imports}


def _is_dotted(document: Document, part: Part) -> bool:
    """`import os.path` binds the name that `import os` does, and is needed all the same."""
    code = document.code(part.code_start, part.end)
    return document.language.name == "Python" and code[0] == "import" and "." in code


def _supersedes(answer: Document, part: Part, names: set[str], needless: frozenset[str]) -> bool:
    brought = {binding.name for binding in bindings_of(answer, part)}
    return bool(brought & names) and names - brought <= needless and not _is_dotted(answer, part)


def without_names(document: Document, part: Part, names: frozenset[str] | set[str]) -> str:
    bindings = bindings_of(document, part)
    swaps = [_entry_removal(document.text, binding) for binding in bindings if binding.name in names]
    text = swapped(document.text[: part.end], swaps)[part.code_start :]
    return re.sub(r",\s*$", "", text) if swaps else text


def _entry_removal(text: str, binding: Binding) -> Swap:
    after = re.compile(r"[ \t]*,\s*|[ \t]*\n[ \t]+").match(text, binding.end)
    before = len(text[: binding.start].rstrip().removesuffix(","))
    return Swap(binding.start, after.end(), "") if after else Swap(before, binding.end, "")


def _insertion(document: Document, line: str) -> Swap:
    if not document.imports:
        return Swap(0, 0, line)
    # The first run of imports: later ones may stand after the code that would need this one.
    siblings = next(
        parts
        for parts in (document.parts, *(part.members for part in document.all_parts))
        if document.imports[0] in parts
    )
    first = last = siblings.index(document.imports[0])
    while last + 1 < len(siblings) and siblings[last + 1].kind == "import":
        last += 1
    indent = document.indent_at(siblings[last].start)
    if "__future__" in line:
        return Swap(siblings[first].start, siblings[first].start, f"{line}\n{indent}")
    end = siblings[last].end
    if document.language.name == "Go" and document.text[:end].endswith("\n)"):
        entries = re.findall(r'(?:[\w.]+ )?"[^"]+"', line.removeprefix("import"))
        return Swap(end - 1, end - 1, "".join(f"\t{entry}\n" for entry in entries))
    return Swap(end, end, f"\n{indent}{line}")


def _first_import(document: Document, lines: list[str]) -> Swap:
    text = "\n".join(sorted(lines, key=lambda line: "__future__" not in line))
    for part in document.parts:
        is_prologue = document.source(part).startswith(("'use ", '"use ', "#pragma", "#![", "#define"))
        if part.kind not in ("package", "docstring") and not is_prologue:
            gap = "\n\n\n" if document.language.name == "Python" and part.kind in ("function", "type") else "\n\n"
            return Swap(part.start, part.start, text + gap)
    return Swap(len(document.text), len(document.text), f"\n{text}\n")
