"""A test file: its tests in the order of the source, their imports, and what the file had before."""

import ast
import io
import posixpath
import re
import textwrap
import tokenize
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from local_coding_slm.edits.testing.joining import with_tests
from local_coding_slm.languages.document import parsed
from local_coding_slm.languages.table import PYTHON
from slm_console.cover.language import PINNED, Unusable
from slm_console.cover.python.checkers import Checkers
from slm_console.cover.python.naming import Namer
from slm_console.cover.python.recorder.messages import Record
from slm_console.cover.python.recorder.syntax import DEFINITIONS, Definition, free_names, is_private, lines_of
from slm_console.cover.python.writing import USUAL_IMPORTS, Style, Test, code_of, tests_of

_LONGEST_PIECE = 60


@dataclass(frozen=True)
class TestFile:
    __test__ = False
    path: str
    module: str
    existing: str | None
    style: Style
    imports: Mapping[str, str]
    import_root: str
    """A folder that the file must put on the path itself, if any."""
    checkers: Checkers

    def tests(self, records: Sequence[Record], functions: Mapping[str, Definition], namer: Namer) -> list[Test]:
        by_target: dict[str, list[Record]] = {}
        for record in sorted(records, key=lambda each: each.cost):
            by_target.setdefault(record.target, []).append(record)
        taken = set(re.findall(r"def (\w+)", self.existing or ""))
        tests = []
        for target in sorted(by_target, key=lambda name: (is_private(name), functions[name].lineno)):
            node, siblings = functions[target], by_target[target]
            parameters = [
                each.arg for each in [*node.args.posonlyargs, *node.args.args] if each.arg not in ("self", "cls")
            ]
            for test in tests_of(siblings, parameters, self.style.fixtures):
                own = namer.names_for(test.records[0], siblings, lines_of(node))
                names = _table_names(test, namer.subject(target)) if test.columns else own
                test.name = next(name for name in names if name not in taken)
                taken.add(test.name)
                tests.append(test)
        return tests

    def text(self, tests: Sequence[Test]) -> str:
        body = self._body(tests)
        statements = {**USUAL_IMPORTS, **self.imports}
        wanted = {name: statements[name] for name in sorted(_needed_by(body)) if name in statements}
        wanted, body = self._as_the_file_has_them(wanted, body)
        imports = [each for each in wanted.values() if each.startswith(("import ", "from "))]
        code = _in_pieces("\n\n\n".join([*(each for each in wanted.values() if each not in imports), body]))
        if self.existing and self.existing.strip():
            note = f"# {PINNED}\n" * (PINNED not in self.existing)
            block = self.checkers.tidied(self.path, "\n".join(imports) + f"\n\n\n{note}{code}")
            joined = with_tests(parsed(PYTHON, self.existing), [block])
            return self.checkers.with_imports_in_order(self.path, joined, self.existing)
        heading = f'"""Tests of {self.module}.\n\n{PINNED}\n"""\n\n'
        return self.checkers.tidied(self.path, heading + "\n".join(self._with_root(imports)) + f"\n\n\n{code}")

    def _body(self, tests: Sequence[Test]) -> str:
        if self.style.is_pytest:
            return "\n\n".join(code_of(test, self.style) for test in tests)
        classes: dict[str, list[str]] = {}
        for test in tests:
            owner = test.records[0].target.rpartition(".")[0].partition(".")[0] or self.module.rpartition(".")[2]
            name = "".join(word[:1].upper() + word[1:] for word in owner.split("_"))
            classes.setdefault(name, []).append(textwrap.indent(code_of(test, self.style), "    "))
        return "\n\n".join(
            f"class Test{name}(unittest.TestCase):\n" + "\n".join(each) for name, each in classes.items()
        )

    def _with_root(self, imports: list[str]) -> list[str]:
        if not self.import_root:
            return imports
        package = self.module.partition(".")[0]
        own = [each for each in imports if each.split()[1].partition(".")[0] == package]
        folder = f"Path(__file__).resolve().parents[{self.path.count('/')}]"
        folder += "".join(f" / {part!r}" for part in posixpath.normpath(self.import_root).split("/") if part != ".")
        others = [each for each in imports if each not in own]
        return ["import sys", USUAL_IMPORTS["Path"], *others, "", f"sys.path.insert(0, str({folder}))", "", *own]

    def _as_the_file_has_them(self, wanted: dict[str, str], body: str) -> tuple[dict[str, str], str]:
        """A name that the file imports already is not imported again, and one that it uses otherwise is left to it."""
        known = _meanings(self.existing or "")
        module = next((name for name, meaning in known.items() if meaning == self.module), "")
        respelt, needed = {}, {}
        for name, statement in wanted.items():
            meaning = _meanings(statement).get(name, "")
            if name in known and _is_same(known[name], meaning):
                continue
            if module and meaning == f"{self.module}.{name}":
                respelt[name] = f"{module}.{name}"
            elif name in known and meaning:
                respelt[name] = f"{name}_"
                needed[name] = f"{statement.partition(' as ')[0]} as {name}_"
            else:
                needed[name] = statement
        return needed, _respelt(body, respelt)


def _table_names(test: Test, subject: str) -> Iterator[str]:
    start, first, *others = f"test_{subject}", *test.columns
    options = [each.arg for each in ast.walk(ast.parse(test.records[0].case[-1])) if isinstance(each, ast.keyword)]
    named = [name for name in others if name in options]
    yield f"{start}_with_{'_and_'.join(named[:3])}" if named else f"{start}_for_each_{first.strip('_')}"
    yield f"{start}_for_each_{'_and_'.join(test.columns[:3])}"
    yield from (f"{start}_for_each_{first.strip('_')}_{number}" for number in range(2, 10_000))


def _needed_by(body: str) -> set[str]:
    nodes = [
        inner for node in ast.parse(body).body for inner in (node.body if isinstance(node, ast.ClassDef) else [node])
    ]
    return {name for node in nodes for name in free_names([ast.unparse(node)])} | set(
        re.findall(r"\((unittest)\.", body)
    )


def _meanings(text: str) -> dict[str, str]:
    """What each name at the top of a file stands for: a dotted name, or nothing for the file's own."""
    try:
        body = ast.parse(text).body
    except (SyntaxError, ValueError):
        raise Unusable("Its test file does not parse. Mend that file, or name another with --target.") from None
    meanings: dict[str, str] = {}
    for node in body:
        if isinstance(node, ast.Import):
            meanings |= {each.asname or each.name: each.name for each in node.names}
        elif isinstance(node, ast.ImportFrom):
            meanings |= {each.asname or each.name: f"{node.module or ''}.{each.name}" for each in node.names}
        elif isinstance(node, (*DEFINITIONS, ast.ClassDef)):
            meanings[node.name] = ""
        elif isinstance(node, ast.Assign):
            meanings |= {each.id: "" for each in node.targets if isinstance(each, ast.Name)}
    return meanings


def _is_same(known: str, wanted: str) -> bool:
    """A package gives out the names of its modules."""
    (home, _, name), (other_home, _, other_name) = known.rpartition("."), wanted.rpartition(".")
    is_near = bool(home and other_home) and (f"{other_home}.".startswith(f"{home}.") or other_home.endswith(home))
    return known == wanted or (name == other_name and is_near)


def _respelt(code: str, names: Mapping[str, str]) -> str:
    lines = [line.encode() for line in code.split("\n")]
    nodes = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name) and node.id in names]
    for node in sorted(nodes, key=lambda each: -each.col_offset):
        line = lines[node.lineno - 1]
        lines[node.lineno - 1] = line[: node.col_offset] + names[node.id].encode() + line[node.end_col_offset :]
    return b"\n".join(lines).decode()


def _in_pieces(code: str) -> str:
    """A formatter breaks no string, but it joins the pieces that fit on a line."""
    lines = code.split("\n")
    for token in reversed(list(tokenize.generate_tokens(io.StringIO(code).readline))):
        is_plain = (
            token.type == tokenize.STRING and token.string.lstrip("b")[0] in "'\"" and token.start[0] == token.end[0]
        )
        if is_plain and len(token.string) > _LONGEST_PIECE + 8:
            value = ast.literal_eval(token.string)
            text = value.decode("latin-1") if isinstance(value, bytes) else value
            pieces = re.findall(r"[^\n]{0,50}\n|[^\n]{1,50}(?: |\Z)|[^\n]{1,50}", text)
            spelt = " ".join(repr(each.encode("latin-1") if isinstance(value, bytes) else each) for each in pieces)
            line = lines[token.start[0] - 1]
            lines[token.start[0] - 1] = line[: token.start[1]] + spelt + line[token.end[1] :]
    return "\n".join(lines)
