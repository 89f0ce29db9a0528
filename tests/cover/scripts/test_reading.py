"""What is read from JavaScript and TypeScript before anything runs."""

import json
import shutil
import subprocess

import pytest

from local_coding_slm.languages.document import parsed
from local_coding_slm.languages.script_calls import scenarios_in
from local_coding_slm.languages.script_functions import script_of
from local_coding_slm.languages.script_probes import probed
from local_coding_slm.languages.table import JAVASCRIPT, TYPESCRIPT
from slm_console.cover.language import Unusable
from slm_console.cover.scripts.folding import folded
from slm_console.cover.scripts.package import package_at
from slm_console.cover.scripts.recording import with_counter
from tests.support.requirements import unavailable

AWKWARD = """#!/usr/bin/env node
'use strict'
class Base { constructor(n) { this.n = n } }
class Box extends Base {
  constructor(n = 2, { by = 3 } = {}) { super(n * by) }
  *upTo() { outer: for (let i = 0; i < this.n; i++) if (i > 2) break outer; else yield i }
}
const kind = (x) => ({ 1: 'one' })[x] ?? (x && 'other')
function sign(n) {
  switch (true) { case n < 0: return '-' // less
    case n === 0:
    default: do n--; while (n > 5)
  }
  if (n) return n
  else if (this === undefined) return 'é😀 strict'
}
console.log(JSON.stringify([[...new Box().upTo()], kind(1), kind(2), kind(0), sign(-1), sign(9), sign(1)]))
"""


def printed(text):
    if not shutil.which("node"):
        unavailable("Node.js is not installed")
    return subprocess.run(["node", "-"], input=text, capture_output=True, text=True, check=True).stdout


def test_probes_change_nothing_until_a_bug_is_switched_on():
    file = probed(JAVASCRIPT, "a.js", AWKWARD)
    bug = next(at for at, probe in enumerate(file.probes) if probe.kind == "bug" and probe.line == 6)
    quiet, planted = (
        with_counter(file, f"return arguments.length > 1 ? arguments[1] : number === {n};") for n in (-1, bug)
    )
    assert json.loads(printed(quiet)) == [[0, 1, 2], "one", "other", 0, "-", 5, "é😀 strict"]
    assert json.loads(printed(planted))[0] == [1, 2]


def test_each_way_of_a_condition_is_a_branch_and_types_are_left_alone():
    text = "enum E { A = 1 }\nexport function f(a: 1 | 2, b = 0): number {\n  return a > b ? a : b || 1;\n}\n"
    file = probed(TYPESCRIPT, "a.ts", text)
    assert not parsed(TYPESCRIPT, file.text).faults
    assert "A = 1 }" in file.text and "a: 1 | 2" in file.text
    conditions = [probe.condition for probe in file.probes if probe.kind == "branch"]
    assert conditions == ["without b", "when a > b", "unless a > b", "", ""]


def test_functions_are_found_however_they_are_declared():
    text = """(function () {
      function a() { function inner() {} }
      exports.b = () => 1;
      Thing.prototype.c = function () {};
      class D { e() {} f = () => 2 }
      const g = { h() {} };
      module.exports = function () {};
    })();"""
    names = [each.whole_name for each in script_of(JAVASCRIPT, text).functions]
    assert names == ["a", "b", "Thing.c", "D.e", "D.f", "g.h", "default"]


def outline(shape):
    fields = {each.name + "?" * each.optional: outline(each) for each in shape.fields}
    return fields or (sorted(map(outline, shape.inner)) if shape.kind == "union" else shape.constant or shape.kind)


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        (
            TYPESCRIPT,
            "interface O { unit?: 'm' | 'km'; by: number }\nfunction f(o: O) {}",
            {"unit?": ["km", "m"], "by": "number"},
        ),
        (JAVASCRIPT, "/** @param {Object} o\n@param {string} [o.unit] */\nfunction f(o) {}", {"unit?": "string"}),
        (JAVASCRIPT, "function f(o) { return o.name.trim() + o.load() }", {"name": "string", "load": "function"}),
        (JAVASCRIPT, "function f(n) { return g(n) }\nfunction g(m) { return m * 2 }", "number"),
        (JAVASCRIPT, "function f(n) { return f(n) }", "any"),
    ],
)
def test_a_parameter_is_known_by_its_type_its_comment_or_its_use(language, text, expected):
    assert outline(script_of(language, text).functions[0].parameters[0]) == expected


def callees(text):
    stories = scenarios_in(text, ["add", "Cart"], keeps_types=False)
    return [[step.tree.get("callee") for step in story] for story in stories]


@pytest.mark.parametrize(
    "text",
    [
        "add(1, 2)",
        "import { add } from './add';\nconsole.log('sum', add(1, 2));",
        "describe('a', () => { it('b', async () => { expect(await add(1, 2)).toBe(4); }); });",
        "try { assert.throws(() => { add(1, 2); }); } catch (error) { console.log(error) }",
        "function add(a, b) { return 0 }\nadd(1, 2);\nadd(process.env.HOME);\nadd.cache = 1;\nadd(1,",
    ],
)
def test_the_call_is_taken_out_of_whatever_a_model_wraps_it_in(text):
    assert callees(text) == [["add"]]


def test_each_call_is_led_by_the_steps_that_touch_its_variables():
    text = "const a = new Cart();\nconst b = new Cart();\na.put(1);\nb._items = [];\nb.total();\na.total();"
    assert callees(text)[2:] == [["Cart", "a.put"], ["Cart", "b.total"], ["Cart", "a.put", "a.total"]]


@pytest.mark.parametrize("text", ["add(1, 2) // => [3]", "add(1, 2);\n//=> [3]", "expect(add(1, 2)).toEqual([3])"])
def test_a_stated_result_is_kept_beside_the_call(text):
    [[step]] = scenarios_in(text, ["add"], keeps_types=False)
    assert step.expected == {"t": "array", "items": [{"t": "value", "v": 3}]}


@pytest.mark.parametrize(
    ("script", "command"),
    [
        (
            "xo && vitest --coverage --config v.ts",
            "node node_modules/vitest/vitest.mjs run --passWithNoTests --config v.ts",
        ),
        (
            "cross-env NODE_OPTIONS='--a --b' jest --watch",
            "NODE_OPTIONS='--a --b' node node_modules/jest/bin/jest.js --passWithNoTests",
        ),
        ("c8 node --import tsx --test test/*.ts", "node --import tsx --test test/*.ts"),
        ('echo "Error: no test specified" && exit 1', "node --test"),
    ],
)
def test_the_runner_keeps_the_options_of_the_test_script(project, script, command):
    for program in "vitest/vitest.mjs", "jest/bin/jest.js":
        (project / "node_modules" / program).parent.mkdir(parents=True)
        (project / "node_modules" / program).touch()
    (project / "package.json").write_text("\ufeff" + json.dumps({"scripts": {"test": script}}), encoding="utf-8")
    assert package_at(project, "").command() == command


@pytest.mark.parametrize(
    ("manifest", "reason"),
    [
        ('{"scripts": {"test": "mocha"}}', "run with `mocha`"),
        ('{"devDependencies": {"jest": "30"}}', "jest, which is not installed"),
        ("{", "package.json cannot be read"),
    ],
)
def test_a_runner_that_cannot_be_used_is_named(project, manifest, reason):
    (project / "package.json").write_text(manifest)
    with pytest.raises(Unusable, match=reason):
        package_at(project, "")


def test_a_long_line_breaks_at_its_widest_list():
    word = "'" + "a, (" * 12 + "'"
    lines = list(folded(JAVASCRIPT, f"\texpect(f(1)).toEqual({{ a: {word}, b: {word} }});", "  "))
    assert lines == ["  expect(f(1)).toEqual({", f"    a: {word},", f"    b: {word},", "  });"]
