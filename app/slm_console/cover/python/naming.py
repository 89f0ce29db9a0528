"""A test's name: what happens, and under which of the function's own conditions."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from slm_console.cover.python.branches import Branches
from slm_console.cover.python.recorder.messages import PATCHER, RESULT, Record
from slm_console.cover.python.recorder.syntax import definitions, last_name, snake_case

_LONGEST_CONDITION, _LONGEST_NAME, _MOST_WORDS = 42, 76, 5
_SIGNS: dict[type, tuple[str, str]] = {
    **dict.fromkeys((ast.Eq, ast.Is), ("is", "is not")),
    **dict.fromkeys((ast.NotEq, ast.IsNot), ("is not", "is")),
    ast.Lt: ("is below", "is at least"),
    ast.LtE: ("is at most", "is above"),
    ast.Gt: ("is above", "is at most"),
    ast.GtE: ("is at least", "is below"),
    ast.In: ("is in", "is not in"),
    ast.NotIn: ("is not in", "is in"),
}
_MARKS = dict(
    zip(
        " \n\t-+.,:;/\\'\"*=#_@%&|!?<>()[]{}`",
        """space newline tab minus plus dot comma colon semicolon slash backslash quote quote star equals hash
        underscore at percent ampersand pipe bang question_mark less_than greater_than paren paren bracket bracket brace
        brace backtick""".split(),
        strict=True,
    )
)
_OPERATIONS = {"__init__": "new", "__post_init__": "new", "__new__": "new", "__eq__": "equality", "__len__": "length"}


class Namer:
    def __init__(self, text: str, branches: Branches) -> None:
        self._branches, tree = branches, ast.parse(text)
        self._forks: dict[int, ast.If | ast.ExceptHandler] = {
            node.lineno: node for node in ast.walk(tree) if isinstance(node, ast.If | ast.ExceptHandler)
        }
        self._guards = {
            node.lineno: (line, node in fork.body)
            for line, fork in self._forks.items()
            for node in [*fork.body, *getattr(fork, "orelse", ())]
            if isinstance(node, ast.Raise)
        }
        """For each `raise`, the way that leads to it."""
        self._namesakes = Counter(node.name for _, node in definitions(tree.body))

    def subject(self, target: str) -> str:
        """A method's class is named only where the method's own name does not tell."""
        *owners, name = target.split(".")
        if _OPERATIONS.get(name) == "new":
            return "_".join(map(snake_case, ["new", *owners]))
        is_telling = self._namesakes[name] == 1 and not name.endswith("__")
        return "_".join(snake_case(part) for part in [*owners * (not is_telling), _OPERATIONS.get(name, name)])

    def names_for(self, record: Record, siblings: Sequence[Record], own_lines: range) -> Iterator[str]:
        """The best first. `siblings` are all the tests of its function."""
        start = f"test_{self.subject(record.target)}"
        outcome = _outcome(record)
        taken = [self._ways(each) for each in siblings if each is not record]
        shared = {way: sum(way in ways for ways in taken) for way in self._ways(record)}
        telling = [way for way, count in shared.items() if count < len(taken) or (way[1] and "raises" in outcome)]
        telling = [(line, enters) for line, enters in telling if enters or line in own_lines]
        telling.sort(key=lambda way: (shared[way] + 2.5 * (not way[1]), way[0] not in own_lines, -way[0]))
        conditions = [f"when {words}" for way in telling if (words := self._in_words(*way))]
        own = [*_circumstances(record)]
        rarest = conditions[:1] if telling and shared[telling[0]] < 2 else []
        endings = [*rarest, *own, *conditions] if taken or "raises" in outcome else own[:1]
        endings = [*self._causes(record), *endings, *_own_constants(record, siblings), ""]
        for ending in [*endings, *(f"{a} {b}" for a in conditions[:2] for b in own)]:
            if len(name := _identifier(f"{start} {outcome} {ending}")) <= _LONGEST_NAME:
                yield name
        yield from (_identifier(f"{start} {outcome} {'' if number < 2 else number}") for number in range(1, 10_000))

    def _causes(self, record: Record) -> Iterator[str]:
        """Of an error: the condition of its `raise`, or else its own words."""
        checks = {check.kind: check.expected for check in record.checks}
        ran = {end for _, end in record.arcs} if "raises" in checks else set()
        for line, enters in sorted(way for raised, way in self._guards.items() if raised in ran)[-1:]:
            if isinstance(self._forks[line], ast.If) and (words := self._in_words(line, enters)):
                yield f"when {words}"
        said = ast.literal_eval(checks.get("says", "''"))
        if opening := re.findall(r"[A-Za-z]+", re.split(r"""['"]""", said)[0]):
            yield " ".join(["saying", *opening[-_MOST_WORDS:]])

    def _ways(self, record: Record) -> set[tuple[int, bool]]:
        """Each `if` and `except` that it meets, and whether it enters. In a loop that goes both ways, it enters."""
        ways: dict[int, bool] = {}
        for start, end in record.arcs:
            start, end = self._branches.first_line(start), self._branches.first_line(end)
            if (fork := self._forks.get(start)) and start != end:
                enters = fork.body[0].lineno <= end <= (fork.body[-1].end_lineno or 0)
                ways[start] = ways.get(start, False) or enters
        return set(ways.items())

    def _in_words(self, line: int, holds: bool) -> str:
        fork = self._forks[line]
        if isinstance(fork, ast.ExceptHandler):
            return f"{_noun(fork.type)} is raised" if holds and fork.type and _noun(fork.type) else ""
        words = _condition(fork.test, holds)
        return words if "?" not in words and len(words) <= _LONGEST_CONDITION else ""


def _own_constants(record: Record, siblings: Sequence[Record]) -> Iterator[str]:
    """The short ones that no other test of its function has."""

    def constants(each: Record) -> list[object]:
        return [node.value for node in ast.walk(ast.parse("\n".join(each.case))) if isinstance(node, ast.Constant)]

    others = [constants(each) for each in siblings if each is not record]
    for value in reversed(constants(record) if others else []):
        text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
        words = [_MARKS.get(each, each) for each in re.findall(r"[A-Za-z0-9]+|\r\n|.", text, re.DOTALL) if each != " "]
        if 0 < len(words) <= _MOST_WORDS and not all(value in each for each in others):
            yield " ".join(["for", *words]).replace("\r\n", "crlf")


def _identifier(words: str) -> str:
    return "_".join(re.findall(r"[a-z0-9]+", words.lower()))


def _outcome(record: Record) -> str:
    kinds = {check.kind: check for check in reversed(record.checks)}
    first = record.checks[0]
    if "raises" in kinds:
        return f"raises {snake_case(kinds['raises'].expected.rpartition('.')[2])}"
    if "called" in kinds and first.actual != RESULT:
        commands = [each.actual.partition(".assert_")[0] for each in record.checks if each.kind == "called"]
        return f"calls {commands[-1]}"
    if first.actual == RESULT and first.expected in ("None", "True", "False"):
        return f"{'returns' if first.expected == 'None' else 'is'} {first.expected}"
    if first.actual == RESULT and first.expected in ("''", "[]", "{}", "()", "b''", "set()"):
        return "is empty"
    if first.kind == "instance":
        return "" if "__" in record.target else f"returns {snake_case(first.expected.rpartition('.')[2])}"
    if first.kind in ("prints", "warns"):
        return first.kind
    changed = [name for name in re.findall(r"[A-Za-z_]\w*", first.actual.partition("[")[0]) if name != "getvalue"]
    if RESULT in changed or not changed:
        return ""
    return f"sets {({'len': 'length', 'list': 'items', 'dict': 'items', 'str': 'text'}).get(changed[0], changed[-1])}"


def _circumstances(record: Record) -> Iterator[str]:
    """What the case itself shows: a fake that fails, an earlier step, an option, a plain argument."""
    *setup, act = (ast.parse(statement).body[0] for statement in record.case)
    for node in reversed(setup):
        if ast.unparse(node).startswith(f"{PATCHER}."):
            yield from ["later"] * (node is not setup[0])
        elif isinstance(node, ast.Assign) and isinstance(place := node.targets[0], ast.Attribute):
            if place.attr == "side_effect":
                yield f"when {_noun(place.value)} fails"
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and last_name(node.value.func) != "run":
            yield f"after {last_name(node.value.func)}"
    name = record.target.removesuffix(".__init__").rpartition(".")[2]
    for call in (node for node in ast.walk(act) if isinstance(node, ast.Call) and last_name(node.func) == name):
        if options := [each.arg for each in call.keywords if each.arg][:2]:
            yield f"with {' and '.join(options)}"
        yield from (f"for {kind}" for kind in map(_kind_of, call.args) if kind)


def _kind_of(node: ast.expr) -> str:
    text = ast.unparse(node)
    known = {"''": "empty text", "[]": "empty list", "{}": "empty dict", "None": "none", "0": "zero", "b''": "no bytes"}
    if text in known or (isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub)):
        return known.get(text, "negative number")
    kinds: dict[type, str] = {ast.List: "list", ast.Dict: "dict", ast.Tuple: "tuple", ast.Set: "set"}
    is_named = isinstance(node, ast.Attribute | ast.Call)
    return kinds.get(type(node)) or (_noun(node) if is_named else "")


def _condition(node: ast.expr, holds: bool) -> str:
    """With a question mark where it cannot be said."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return _condition(node.operand, not holds)
    if isinstance(node, ast.BoolOp):
        parts = [_condition(each, holds) for each in node.values]
        is_all = isinstance(node.op, ast.And) == holds
        whole = (" and " if is_all else " or ").join(parts)
        return whole if not is_all or ("?" not in whole and len(whole) <= _LONGEST_CONDITION) else parts[-1]
    if isinstance(node, ast.Compare):
        if node.ops[1:]:
            return f"{_noun(node.comparators[0])} is {'in' if holds else 'out of'} range"
        return f"{_noun(node.left)} {_SIGNS[type(node.ops[0])][not holds]} {_noun(node.comparators[0])}"
    negation = "" if holds else "not "
    if isinstance(node, ast.Call):
        if last_name(node.func) in ("isinstance", "issubclass") and node.args[1:]:
            return f"{_noun(node.args[0])} is {negation}{_noun(node.args[1])}"
        owner = _noun(node.func.value) if isinstance(node.func, ast.Attribute) else ""
        return f"{owner.replace('self', '')} {negation}{last_name(node.func)} {' '.join(map(_noun, node.args[:1]))}"
    noun = _noun(node)
    return f"{negation}{noun}" if noun.startswith(("is_", "has_")) else f"{noun} is {negation}set"


def _noun(node: ast.expr) -> str:
    if isinstance(node, ast.Constant):
        value = node.value.decode("latin-1") if isinstance(node.value, bytes) else str(node.value)
        return _MARKS.get(value) or (
            "empty" if not value else value if re.fullmatch(r"[\w .-]*[a-zA-Z0-9]", value) else "?"
        )
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return f"minus {_noun(node.operand)}"
    if isinstance(node, ast.Subscript):
        is_named = isinstance(node.slice, ast.Constant) and isinstance(node.slice.value, str)
        return _noun(node.slice) if is_named else "?"
    if isinstance(node, ast.Call):
        name = last_name(node.func)
        if name in ("len", "abs", "type", "get") and node.args:
            return f"{_noun(node.args[0])} {({'len': 'length', 'abs': 'size', 'type': 'type'}).get(name, '')}"
        return snake_case(name) or "?"
    if isinstance(node, ast.Tuple | ast.List | ast.Set) and 0 < len(node.elts) < 3:
        return " or ".join(map(_noun, node.elts))
    return snake_case(last_name(node)) or "?"
