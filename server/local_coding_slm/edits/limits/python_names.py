"""What the names of a Python module stand for, and where a type can be had from. None of the user's code is run."""

import ast
import builtins
import importlib
import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from local_coding_slm.edits.limits.declarations import Declarations
from local_coding_slm.errors import SlmError
from local_coding_slm.languages.python import syntax_tree
from local_coding_slm.languages.table import is_test_file
from local_coding_slm.workspace.reading import read_text
from local_coding_slm.workspace.root import Workspace, WorkspacePath

# The server looks names up in these, since importing them does nothing. A name that is in two is taken from the first.
_ALL_TYPES_OF = ("collections.abc", "typing", "collections", "pathlib", "datetime", "types", "io", "numbers")
# Their other names, such as Context and Handler, could as well be a project's own.
_SOME_TYPES = """decimal.Decimal fractions.Fraction re.Pattern re.Match enum.Enum uuid.UUID os.PathLike logging.Logger
argparse.ArgumentParser argparse.Namespace queue.Queue threading.Thread""".split()
_HOMES = (*_ALL_TYPES_OF, *(origin.partition(".")[0] for origin in _SOME_TYPES))
_LARGEST_MODULE, _MOST_NEAR = 1 << 20, 150
_MAKES_A_TYPE = ("TypeVar", "ParamSpec", "NewType", "namedtuple", "NamedTuple", "TypedDict", "Enum", "type")
UNKNOWN = object()
What = Literal["class", "alias", "module", "imported", "value"]


@dataclass(frozen=True)
class Bound:
    what: What
    origin: str = ""
    """The dotted path of what is imported."""
    line: int = 0
    """From which it is there at run time."""
    is_certain: bool = True
    """Not under a condition, such as TYPE_CHECKING."""


def bound_in(body: Iterable[ast.stmt], *, is_certain: bool = True) -> Iterator[tuple[str, Bound]]:
    for node in body:
        for name, what, origin in _bindings(node):
            yield name, Bound(what, origin, node.end_lineno or 0, is_certain)
        if not isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            for holder in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
                for field in ("body", "orelse", "finalbody"):
                    yield from bound_in(getattr(holder, field, ()), is_certain=False)


def _bindings(node: ast.stmt) -> list[tuple[str, What, str]]:
    match node:
        case ast.Import(names):
            origins = [(each.asname, each.name if each.asname else each.name.partition(".")[0]) for each in names]
            return [(name or origin, "module", origin) for name, origin in origins]
        case ast.ImportFrom(module, names, level):
            source = "." * level + (f"{module}." if module else "")
            return [(each.asname or each.name, "imported", source + each.name) for each in names]
        case ast.ClassDef(name) | ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
            return [(name, "class" if isinstance(node, ast.ClassDef) else "value", "")]
        case ast.AnnAssign(ast.Name(name), declared) if ast.unparse(declared).endswith("TypeAlias"):
            return [(name, "alias", "")]
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
            is_made = isinstance(value, ast.Call) and ast.unparse(value.func).rpartition(".")[2] in _MAKES_A_TYPE
            is_alias = is_made or isinstance(value, ast.Name | ast.Attribute | ast.Subscript | ast.BinOp)
            return [(name, "alias" if is_alias else "value", "")]
    heads = (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr | ast.withitem))
    stored = (each for head in heads for each in ast.walk(head) if isinstance(each, ast.Name))
    what: What = "alias" if type(node).__name__ == "TypeAlias" else "value"
    return [(each.id, what, "") for each in stored if not isinstance(each.ctx, ast.Load)]


def is_standard(origin: str) -> bool:
    return origin.partition(".")[0] in sys.stdlib_module_names


def standard_object(origin: str) -> Any:
    """None if the standard library has no such thing, and UNKNOWN if that cannot be told."""
    homes = [home for home in ("builtins", *_HOMES) if f"{origin}.".startswith(f"{home}.")]
    if not homes:
        return UNKNOWN
    found: Any = importlib.import_module(homes[0])
    for name in filter(None, origin.removeprefix(homes[0]).split(".")):
        found = getattr(found, name, None)
    return found


def is_type(thing: object) -> bool:
    return isinstance(thing, type) or type(thing).__module__ == "typing"


@cache
def standard_types() -> dict[str, str]:
    """The origin of each, by its name; also in small letters, as models write `callable` and `any`."""
    origins = {name: f"builtins.{name}" for name, thing in vars(builtins).items() if is_type(thing)}
    for home in _ALL_TYPES_OF:
        for name in importlib.import_module(home).__all__:
            if name[0] != "_" and is_type(standard_object(f"{home}.{name}")):
                origins.setdefault(name, f"{home}.{name}")
    origins |= {name: f"builtins.{name.lower()}" for name in ("List", "Dict", "Set", "FrozenSet", "Tuple", "Type")}
    origins |= {"string": "builtins.str", "integer": "builtins.int", "boolean": "builtins.bool"}
    origins |= {"function": origins["Callable"]} | {origin.partition(".")[2]: origin for origin in _SOME_TYPES}
    return {name.lower(): origin for name, origin in origins.items()} | origins


class Neighbours:
    """The modules that one module can import from its workspace."""

    def __init__(self, workspace: Workspace | None, path: str) -> None:
        self._workspace, self._path, self._folder = workspace, path, posixpath.dirname(path)
        self._known: dict[str, dict[str, Bound] | None] = {}

    def names_in(self, module: str) -> dict[str, Bound] | None:
        """None if it is not in the workspace."""
        if module not in self._known:
            self._known[module] = None
            for text in filter(lambda text: text is not None, map(self._text, self._paths(module))):
                with suppress(SyntaxError, ValueError, RecursionError):
                    self._known[module] = dict(bound_in(syntax_tree((text or "").removeprefix("\ufeff")).body))
                break
        return self._known[module]

    def declarations(self) -> Iterator[tuple[str, Declarations]]:
        """Of the other modules of its package, the nearest first, each with its name in a relative import."""
        for path in islice(self._near(), _MOST_NEAR):
            with suppress(SlmError, OSError):
                assert self._workspace
                located = self._workspace.locate(path)
                steps = posixpath.relpath(path.removesuffix(".py"), self._folder or ".").split("/")
                inner = ".".join(step for step in steps if step not in ("..", "__init__"))
                yield "." * (1 + steps.count("..")) + inner, _declarations_in(located, located.real.stat().st_mtime_ns)

    def _near(self) -> Iterator[str]:
        folder, below = self._folder, ""
        with suppress(SlmError, OSError):
            while folder and self._workspace and self._workspace.has(f"{folder}/__init__.py"):
                real = self._workspace.locate(folder).real
                paths = (f"{folder}/{name}" for name in _modules_in(real, real.stat().st_mtime_ns))
                yield from (path for path in paths if path != self._path and posixpath.dirname(path) != below)
                folder, below = posixpath.dirname(folder), folder

    @property
    def can_be_read(self) -> bool:
        return self._workspace is not None

    @cached_property
    def oldest_python(self) -> int:
        """The minor version."""
        found = re.search(r"requires-python\s*=\s*\W+3\.(\d+)", self._text("pyproject.toml") or "")
        return int(found[1]) if found else 10

    def _paths(self, module: str) -> list[str]:
        inner = module.lstrip(".").replace(".", "/")
        if level := len(module) - len(module.lstrip(".")):
            roots = [posixpath.join(self._folder, *[".."] * (level - 1))]
        else:
            steps = self._folder.split("/")
            roots = ["/".join(steps[:depth]) for depth in range(len(steps) + 1)] + ["src"]
        stems = [posixpath.normpath(posixpath.join(root, inner)) for root in roots]
        return [f"{stem}{ending}" for stem in stems for ending in ("/__init__.py", ".py")]

    def _text(self, path: str) -> str | None:
        with suppress(SlmError):
            return read_text(self._workspace.locate(path), _LARGEST_MODULE)[0] if self._workspace else None
        return None


@lru_cache(maxsize=16)
def _modules_in(folder: Path, changed: int) -> list[str]:
    names = (each.relative_to(folder).as_posix() for form in ("*.py", "*/*.py") for each in sorted(folder.glob(form)))
    importable = (name for name in names if re.fullmatch(r"(\w+/)?\w+\.py", name) and not is_test_file(name))
    return list(islice(importable, _MOST_NEAR))


@lru_cache(maxsize=4 * _MOST_NEAR)
def _declarations_in(module: WorkspacePath, changed: int) -> Declarations:
    with suppress(SlmError, SyntaxError, ValueError, RecursionError):
        return Declarations.of(syntax_tree(read_text(module, _LARGEST_MODULE)[0].removeprefix("\ufeff")))
    return Declarations.of(ast.Module([], []))
