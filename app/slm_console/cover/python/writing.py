"""Records as test code, for pytest or unittest. The layout is left to the formatter."""

import ast
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from slm_console.cover.python.recorder.messages import RESULT, Check, Record
from slm_console.cover.python.recorder.syntax import bound_names, expression, free_names, is_expression, names_in

_AROUND_THE_CALL = ("raises", "says", "warns")
_FEWEST_ROWS, _LONGEST_ROW, _LONGEST_INLINE = 2, 160, 100
_FIXTURE_TYPES = {"tmp_path": "Path", "monkeypatch": "pytest.MonkeyPatch", "capsys": "pytest.CaptureFixture[str]"}
USUAL_IMPORTS = {
    **{name: f"import {name}" for name in ("pytest", "unittest", "contextlib", "io", "shutil", "sys", "tempfile")},
    "Path": "from pathlib import Path",
    "Any": "from typing import Any",
}


@dataclass(frozen=True)
class Style:
    is_pytest: bool
    is_typed: bool
    fixtures: frozenset[str] = frozenset()


@dataclass
class Test:
    __test__ = False
    records: list[Record]
    """Several for a table."""
    columns: list[str] = field(default_factory=list)
    name: str = ""
    names_types: bool = False
    """Whether a type checker asked for its variables' types."""


def tests_of(records: Sequence[Record], parameters: Sequence[str], fixtures: frozenset[str]) -> list[Test]:
    """Of one function. Calls that differ only in their values become a table."""
    tables: dict[object, list[Record]] = {}
    for record in records:
        tables.setdefault(_shape(record, parameters, fixtures) or id(record), []).append(record)
    tests = []
    for rows in tables.values():
        if len(rows) < _FEWEST_ROWS + bool(rows[0].case[1:]):
            tests += [Test([record]) for record in rows]
        else:
            call = _call_in(rows[0])
            names = [*parameters[: len(call.args)], *(each.arg or "" for each in call.keywords)]
            taken = {
                "request",
                "expected",
                "self",
                "pytest",
                *names_in(ast.unparse(call.func))[0],
                *bound_names(rows[0].case),
                *free_names(rows[0].case),
            }
            tests.append(Test(rows, [f"{name}_value" if name in taken else name for name in names]))
    return sorted(tests, key=lambda test: (test.records[0].checks[0].kind == "raises", not test.columns))


def _call_in(record: Record) -> ast.Call:
    call = expression(record.case[-1])
    while isinstance(call, ast.Call) and ast.unparse(call.func) in ("list", "asyncio.run") and call.args:
        call = call.args[0]
    return call if isinstance(call, ast.Call) else ast.Call(ast.Name(""), [], [])


def _shape(record: Record, parameters: Sequence[str], fixtures: frozenset[str]) -> object:
    check, text = record.checks[0], record.case[-1]
    is_plain = not (record.case[3:] or record.checks[1:]) and check.actual == RESULT and is_expression(text)
    if not is_plain or check.kind == "instance" or len(text + check.expected) > _LONGEST_ROW:
        return None
    call = _call_in(record)
    is_spread = any(isinstance(each, ast.Starred) for each in call.args) or not all(k.arg for k in call.keywords)
    is_own = ast.unparse(call.func).rpartition(".")[2] == record.target.rpartition(".")[2]
    if is_spread or not is_own or not (call.args or call.keywords) or len(call.args) > len(parameters):
        return None
    values = [*map(ast.unparse, [*call.args, *(each.value for each in call.keywords)]), check.expected]
    if free_names(values) & {*bound_names(record.case), *fixtures, "tmp_path"} or "lambda" in text:
        return None
    kind = "equals" if check.expected == "None" else check.kind
    return (
        record.case[:-1],
        text.replace(ast.unparse(call), ""),
        ast.unparse(call.func),
        len(call.args),
        *(k.arg for k in call.keywords),
        kind,
    )


def without_twins(tests: Sequence[Test], style: Style) -> list[Test]:
    """One function's check of the state may be another's call, as `len(queue)` is."""
    by_code: dict[object, Test] = {}
    for test in tests:
        by_code.setdefault(id(test) if test.columns else tuple(filter(None, _steps(test, style))), test)
    return list(by_code.values())


def code_of(test: Test, style: Style) -> str:
    decorator, parameters, body = _table(test, style) if test.columns else ("", [], list(_steps(test, style)))
    free = free_names(["\n".join(body)] if test.columns else body)
    if style.is_pytest:
        parameters += sorted(free & {*style.fixtures, *_FIXTURE_TYPES} - {*parameters})
        parameters = [f"{name}: {_FIXTURE_TYPES.get(name, 'Any')}" if style.is_typed else name for name in parameters]
    elif "tmp_path" in free:
        body = ["tmp_path = Path(tempfile.mkdtemp())", "self.addCleanup(shutil.rmtree, tmp_path)", *body]
    heading = f"def {test.name}({', '.join(parameters) if style.is_pytest else 'self'}){' -> None' * style.is_typed}:"
    return f"{decorator}{heading}\n{_indented(body)}\n"


def _table(test: Test, style: Style) -> tuple[str, list[str], list[str]]:
    columns, rows = [*test.columns, "expected"], []
    for record in test.records:
        call = _call_in(record)
        values = [*map(ast.unparse, [*call.args, *(each.value for each in call.keywords)]), record.checks[0].expected]
        rows.append(f"({', '.join(values)}),")
    first = test.records[0]
    call = _call_in(first)
    given = zip([*[""] * len(call.args), *(f"{each.arg}=" for each in call.keywords)], test.columns, strict=True)
    general = f"{ast.unparse(call.func)}({', '.join(lead + name for lead, name in given)})"
    kind = "equals" if any(each.checks[0].kind == "equals" for each in test.records) else first.checks[0].kind
    check = _assertion(Check(kind, first.case[-1].replace(ast.unparse(call), general), "expected"), style)
    if style.is_pytest:
        return (
            f"@pytest.mark.parametrize({tuple(columns)!r}, [{' '.join(rows)}],)\n",
            columns,
            [*first.case[:-1], check],
        )
    labels = ", ".join(f"{name}={name}" for name in test.columns)
    subtest = f"with self.subTest({labels}):\n{_indented([*first.case[:-1], check])}"
    loop = f"for {', '.join(columns)} in cases:\n{_indented([subtest])}"
    return "", [], [f"cases{': list[Any]' * test.names_types} = [{' '.join(rows)}]", loop]


def _steps(test: Test, style: Style) -> Iterator[str]:
    record = test.records[0]
    *setup, act = record.case
    around: dict[str, str] = {
        check.kind: check.expected for check in record.checks if check.kind in (*_AROUND_THE_CALL, "prints")
    }
    inside = [_assertion(check, style) for check in record.checks if check.inside]
    after = [check for check in record.checks if not check.inside and check.kind not in _AROUND_THE_CALL]
    on_result = [check for check in after if re.search(rf"(?<![\w.]){RESULT}\b", check.actual)]
    yield from (re.sub(r"^(\w+) = ", r"\1: Any = ", each) if test.names_types else each for each in setup)
    if len(on_result) == 1 and not around and len(act + on_result[0].expected) < _LONGEST_INLINE:
        check = after.pop(after.index(on_result[0]))
        is_whole = check.actual == RESULT and isinstance(expression(act), ast.Call | ast.Attribute | ast.Subscript)
        actual = re.sub(rf"(?<![\w.]){RESULT}\b", lambda _: act if is_whole else f"({act})", check.actual, count=1)
        act = _assertion(Check(check.kind, ast.unparse(expression(actual)), check.expected), style)
    elif on_result:
        act = f"{RESULT}{': Any' * test.names_types} = {act}"
    elif is_expression(act) and not isinstance(expression(act), ast.Call):
        act = f"_ = {act}"
    if inside:
        act = f"{act.removesuffix('    pass')}{_indented(inside)}"
    if not any(re.search(r"\bvalue\b", each) for each in [*inside, *(check.actual for check in after)]):
        act = re.sub(r"^(with .*) as value:\n", r"\1:\n", act)
    is_long = (len(setup) > 1 or len(after) > 1) and bool(setup)
    yield from [""] * is_long
    yield _within(around, act, style)
    yield from [""] * (is_long and bool(after) and not act.startswith(("assert ", "self.assert")))
    yield from (_assertion(check, style) for check in after)


def _within(around: Mapping[str, str], act: str, style: Style) -> str:
    contexts = []
    says = around.get("says", "")
    if "warns" in around:
        contexts.append(_expecting("warns", around["warns"], "" if "raises" in around else says, style))
    if "prints" in around and not style.is_pytest:
        contexts.append("contextlib.redirect_stdout(io.StringIO()) as output")
    if "raises" in around:
        contexts.append(_expecting("raises", around["raises"], says, style))
    if contexts and act.startswith("with "):
        return f"with {', '.join(contexts)}, {act.removeprefix('with ')}"
    return f"with {', '.join(contexts)}:\n{_indented([act])}" if contexts else act


def _expecting(verb: str, kind: str, says: str, style: Style) -> str:
    opening = f"pytest.{verb}" if style.is_pytest else f"self.assert{verb.title()}{'Regex' * bool(says)}"
    return f"{opening}({kind}, {'match=' * style.is_pytest}{_raw(says)})" if says else f"{opening}({kind})"


def _raw(pattern: str) -> str:
    text = ast.literal_eval(pattern)
    quote = next((each for each in "\"'" if each not in text), "")
    return f"r{quote}{text}{quote}" if quote and text.isprintable() else pattern


def _assertion(check: Check, style: Style) -> str:
    actual, expected = check.actual, check.expected
    if check.kind == "called":
        return actual
    if check.kind == "prints":
        actual = "capsys.readouterr().out" if style.is_pytest else "output.getvalue()"
    if style.is_pytest:
        actual = f"({actual})" if isinstance(expression(actual), ast.Compare | ast.BoolOp | ast.IfExp) else actual
        forms = {"is": "{} is {}", "near": "{} == pytest.approx({})", "instance": "isinstance({}, {})"}
        return f"assert {forms.get(check.kind, '{} == {}').format(actual, expected)}"
    if check.kind == "is" and expected == "None":
        return f"self.assertIsNone({actual})"
    if check.kind == "near":
        tolerance = f"abs({expected}) / 1e6" if expected == "expected" else f"{abs(float(expected)) / 1e6 + 1e-12:.0e}"
        return f"self.assertAlmostEqual({actual}, {expected}, delta={tolerance})"
    return f"self.assert{({'is': 'Is', 'instance': 'IsInstance'}).get(check.kind, 'Equal')}({actual}, {expected})"


def _indented(lines: Sequence[str]) -> str:
    return textwrap.indent("\n".join(lines), "    ")
