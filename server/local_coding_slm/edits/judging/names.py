"""Names that a change leaves without a meaning: unbound ones, imports that lead nowhere, uses of what is gone."""

import ast
import posixpath
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from local_coding_slm.edits.judging.comparison import Comparison
from local_coding_slm.languages import python, scripts
from local_coding_slm.languages.document import Document, document_of
from local_coding_slm.languages.table import PYTHON, SCRIPTS
from local_coding_slm.patches.problems import Problem

_SCRIPT_ENDINGS = ("", ".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".json", ".d.ts", ".vue")


@dataclass(frozen=True)
class Files:
    """The workspace as the patch would leave it."""

    texts: Mapping[str, str | None]
    """The files of the call. None for one that is deleted."""
    on_disk: Callable[[str], bool] | None
    """None without a workspace."""

    def may_exist(self, path: str) -> bool:
        if path in self.texts:
            return self.texts[path] is not None
        return any(known.startswith(f"{path}/") for known in self.texts) or not self.on_disk or self.on_disk(path)


@dataclass(frozen=True)
class _Import:
    spelling: str
    line: int
    places: tuple[str, ...]
    """The files that it could mean. None are listed for a module that is looked up on Python's path."""
    names: tuple[str, ...]


def name_problems(path: str, old: str | None, new: Document, files: Files, before: Files) -> Iterator[Problem]:
    if new.language is not PYTHON and new.language not in SCRIPTS:
        return
    earlier = document_of(path, old) if old else None
    if new.text != old and (unbound := _unbound(new)):
        known = _unbound(earlier) if earlier else {}
        yield from (Problem("unbound", path, line, name) for name, line in unbound.items() if name not in known)
    if dead := dict(_dead_imports(path, new, files)):
        known = dict(_dead_imports(path, earlier, before)) if earlier else {}
        yield from (Problem("import", path, line, what) for what, line in dead.items() if what not in known)


def remaining_uses(comparisons: Sequence[Comparison], documents: Mapping[str, Document]) -> Iterator[Problem]:
    """Of definitions that no file of the call has any more."""
    defined = {part.short_name for document in documents.values() for part in document.definitions}
    for comparison in comparisons:
        for part in comparison.removed:
            if part.short_name in defined:
                continue
            # Another object may have a member of the same name, but hardly one that has just been renamed.
            owners = None if part in comparison.renamed else {"self", "this", "cls", part.scope.rpartition(".")[2]}
            stem = posixpath.splitext(posixpath.basename(comparison.path))[0]
            for path, document in documents.items():
                if line := _use_of(document, part.short_name, owners if part.scope else {stem}, bool(part.scope)):
                    yield Problem("still_used", path, line, part.name)


def _use_of(document: Document, name: str, owners: set[str] | None, is_member: bool) -> int | None:
    if name not in document.used_names and not any(name in document.source(part) for part in document.imports):
        return None
    # Where scopes are known, a bare name that is gone shows as unbound or as a dead import.
    bare_counts = document.language is not PYTHON and document.language not in SCRIPTS
    tokens = document.tokens
    for at, token in enumerate(tokens):
        if token.text == name and token.role == "name":
            dotted = at > 1 and tokens[at - 1].text in (".", "?.", "->", "::")
            if dotted and (owners is None or tokens[at - 2].text in owners):
                return document.line_at(token.start)
            is_call = [each.text for each in tokens[at + 1 : at + 2]] == ["("]
            if not dotted and bare_counts and (is_call or (not is_member and not name.islower())):
                return document.line_at(token.start)
    return None


def _unbound(document: Document) -> dict[str, int]:
    if document.language is PYTHON:
        return python.unbound_names(document.text)
    return {} if document.faults else scripts.unbound_names(document.language, document.text)


def _dead_imports(path: str, document: Document, files: Files) -> Iterator[tuple[str, int]]:
    for found in _python_imports(path, document) if document.language is PYTHON else _script_imports(path, document):
        places = found.places or _on_pythons_path(found.spelling, files)
        known = next((text for place in places if (text := files.texts.get(place)) is not None), None)
        if places == (path,) and found.names:
            yield f"{found.spelling} (the file itself)", found.line
        elif known is not None:
            is_package = any(place.endswith("__init__.py") and files.texts.get(place) for place in places)
            if not is_package and not re.search(r"import \*|export \*|__getattr__|module\.exports *= *[\w(]", known):
                words = set(re.findall(r"[\w$]+", known))
                yield from ((f"{name} from {found.spelling}", found.line) for name in found.names if name not in words)
        elif places and not any(map(files.may_exist, places)):
            yield found.spelling, found.line
        elif not places and (home := _real_home(found, path, files)):
            yield f"{found.spelling} (meaning {home})", found.line


def _on_pythons_path(module: str, files: Files) -> tuple[str, ...]:
    """The files of the call that an absolute import could mean."""
    if module in sys.stdlib_module_names:
        return ()
    endings = [f"/{module.replace('.', '/')}{ending}" for ending in (".py", "/__init__.py")]
    return tuple(path for path in files.texts if f"/{path}".endswith(tuple(endings)))


def _real_home(found: _Import, path: str, files: Files) -> str | None:
    """The file of the call that defines the names, if they are taken from a module that the workspace lacks."""
    package = found.spelling.partition(".")[0]
    if not found.names or package in sys.stdlib_module_names:
        return None
    for other, text in files.texts.items():
        document = document_of(other, text) if text and other != path and other.endswith(".py") else None
        if document and set(found.names) <= {part.name for part in document.parts}:
            folders = other.split("/")[:-1]
            roots = ["/".join(folders[:depth]) for depth in range(len(folders) + 1)]
            places = [posixpath.join(root, found.spelling.replace(".", "/")) for root in roots]
            # The workspace may itself be a folder inside the package.
            is_outer = found.spelling.replace(".", "/").endswith(f"/{other.removesuffix('.py')}") and bool(
                files.on_disk and files.on_disk("__init__.py")
            )
            exists = any(files.may_exist(place + end) for place in places for end in (".py", "/__init__.py"))
            return None if is_outer or exists else other
    return None


def _python_imports(path: str, document: Document) -> Iterator[_Import]:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        for node in ast.walk(python.syntax_tree(document.text)):
            if isinstance(node, ast.Import):
                yield from (_Import(each.name, node.lineno, (), ()) for each in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = node.module or ""
                up = [".."] * (node.level - 1)
                base = posixpath.normpath(posixpath.join(posixpath.dirname(path), *up, *module.split(".")))
                places = tuple(base + end for end in (".py", "/__init__.py", ".pyi", ".pyx", "")) if node.level else ()
                names = tuple(each.name for each in node.names if each.name != "*")
                if node.level and not module and names:
                    # A folder with no `__init__.py` offers its modules and nothing else.
                    places = tuple(
                        posixpath.normpath(f"{base}/{end}") for end in ("__init__.py", f"{names[0]}.py", names[0])
                    )
                yield _Import("." * node.level + module, node.lineno, places, names if module else ())


def _script_imports(path: str, document: Document) -> Iterator[_Import]:
    tokens = document.tokens
    for at, token in enumerate(tokens):
        lead = [each.text for each in tokens[max(0, at - 2) : at]]
        is_import = lead[-1:] in (["from"], ["import"]) or lead in (["require", "("], ["import", "("])
        if token.role == "string" and is_import and re.fullmatch(r"""['"]\.\.?/[^?#]*""", token.text):
            base = posixpath.normpath(posixpath.join(posixpath.dirname(path), token.text[1:-1]))
            # TypeScript's imports name the file that the compiler will write.
            bases = (base, re.sub(r"\.[mc]?jsx?$", "", base), f"{base}/index")
            places = tuple(each + ending for each in bases for ending in _SCRIPT_ENDINGS)
            listed = re.search(r"\{([^{}]*)\}\s*from\s*$", document.text[max(0, token.start - 2000) : token.start])
            entries = re.sub(r"//.*|/\*.*?\*/|\btype\s", "", listed[1]).split(",") if listed else []
            names = tuple(entry.split()[0] for entry in entries if entry.strip())
            yield _Import(token.text[1:-1], document.line_at(token.start), places, names)
