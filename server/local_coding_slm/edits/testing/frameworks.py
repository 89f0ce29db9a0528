"""The test frameworks, a row each. A language's first row is its default."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from local_coding_slm.languages.table import Language


@dataclass(frozen=True)
class Framework:
    name: str
    languages: str
    sign: str
    """A pattern that shows its use, in a test file, a task or a manifest."""
    shape: str
    """One test, for the model to follow."""
    imports: Mapping[str, str] = field(default_factory=dict)
    """Each import, or in JavaScript its module, with the names whose use calls for it."""
    holder: str = ""
    """The class that tests must stand in, with places for its name and members."""


_SCRIPTS = "JavaScript TypeScript"
_EXPECT = "test('<case>', () => {\n  expect(<call>).toEqual(<value>);\n});"
_JAVA_CLASS = "public class %s {\n%s\n}"
_IN_PYTHON = {"import pytest": "pytest", "from unittest import mock": "mock"}
_IN_PYTHON |= {f"from unittest.mock import {name}": name for name in ("Mock", "MagicMock", "AsyncMock", "patch")}
_IN_PYTHON |= {"from unittest import TestCase": "TestCase", "from pathlib import Path": "Path"}
_IN_PYTHON |= {"from decimal import Decimal": "Decimal", "from io import StringIO": "StringIO"}
_IN_JAVA = {f"import java.util.{name};": name for name in ("List", "ArrayList", "Map", "HashMap", "Set", "Arrays")}
_ASSERTS = "assertEquals assertNotEquals assertTrue assertFalse assertNull assertNotNull assertThrows assertArrayEquals"
_IN_GO = "testing errors fmt reflect strings bytes math time sort strconv os io context".split()

FRAMEWORKS = (
    Framework(
        "pytest", "Python", r"(?m)pytest|^def test", "def test_<case>():\n    assert <call> == <value>", _IN_PYTHON
    ),
    Framework(
        "unittest",
        "Python",
        r"\bTestCase\b|unittest(?!\.mock| import mock)",
        "def test_<case>(self):\n    self.assertEqual(<call>, <value>)",
        _IN_PYTHON,
        "class %s(unittest.TestCase):\n%s",
    ),
    Framework("Jest", _SCRIPTS, r"(?i)\bjest\b", _EXPECT, {"node:assert": "assert"}),
    Framework(
        "Vitest",
        _SCRIPTS,
        r"(?i)\bvitest\b",
        _EXPECT,
        {"vitest": "describe it test expect vi beforeEach afterEach beforeAll afterAll", "node:assert": "assert"},
    ),
    Framework(
        "node:test",
        _SCRIPTS,
        r"node:test|node [^\n\"]*--test",
        "test('<case>', () => {\n  assert.deepStrictEqual(<call>, <value>);\n});",
        {"node:test": "describe it test mock before after beforeEach afterEach", "node:assert": "assert"},
    ),
    Framework(
        "Mocha",
        _SCRIPTS,
        r"(?i)\bmocha\b",
        "it('<case>', () => {\n  assert.deepStrictEqual(<call>, <value>);\n});",
        {"node:assert": "assert"},
    ),
    Framework(
        "Go's testing package",
        "Go",
        "testing",
        'func Test<Case>(t *testing.T) {\n\tif got := <call>; got != <value> {\n\t\tt.Errorf("got %v", got)\n\t}\n}',
        {f'import "{name}"': name for name in _IN_GO},
    ),
    Framework("cargo test", "Rust", r"#\[test", "#[test]\nfn <case>() {\n    assert_eq!(<call>, <value>);\n}"),
    Framework(
        "JUnit 5",
        "Java",
        r"jupiter|JUnit ?5",
        "@Test\nvoid <case>() {\n    assertEquals(<value>, <call>);\n}",
        {"import org.junit.jupiter.api.Test;": "Test", "import static org.junit.jupiter.api.Assertions.*;": _ASSERTS}
        | _IN_JAVA,
        _JAVA_CLASS,
    ),
    Framework(
        "JUnit 4",
        "Java",
        r"org\.junit\.(Test|Assert)\b|JUnit ?4|<artifactId>junit<",
        "@Test\npublic void <case>() {\n    assertEquals(<value>, <call>);\n}",
        {"import org.junit.Test;": "Test", "import static org.junit.Assert.*;": _ASSERTS} | _IN_JAVA,
        _JAVA_CLASS,
    ),
    Framework(
        "kotlin.test",
        "Kotlin",
        r"kotlin\.test",
        "@Test\nfun <case>() {\n    assertEquals(<value>, <call>)\n}",
        {f"import kotlin.test.{name}": name for name in ("Test", "assertEquals", "assertTrue", "assertFalse")},
        "class %s {\n%s\n}",
    ),
    *(
        Framework(
            name,
            "C#",
            f"(?i){name}",
            f"[{mark}]\npublic void <Case>()\n{{\n    Assert.{equal}(<value>, <call>);\n}}",
            {f"using {namespace};": mark},
            "public class %s\n{\n%s\n}",
        )
        for name, mark, equal, namespace in (
            ("xUnit", "Fact", "Equal", "Xunit"),
            ("NUnit", "Test", "AreEqual", "NUnit.Framework"),
        )
    ),
    Framework(
        "XCTest",
        "Swift",
        "XCTest",
        "func test<Case>() {\n    XCTAssertEqual(<call>, <value>)\n}",
        {"import XCTest": "XCTestCase"},
        "final class %s: XCTestCase {\n%s\n}",
    ),
    Framework(
        "Minitest",
        "Ruby",
        "(?i)minitest",
        "def test_<case>\n  assert_equal <value>, <call>\nend",
        {"require 'minitest/autorun'": "Minitest"},
        "class %s < Minitest::Test\n%s\nend",
    ),
    Framework(
        "RSpec",
        "Ruby",
        r"(?i)rspec|_spec\.rb",
        "RSpec.describe '<subject>' do\n  it '<case>' do\n    expect(<call>).to eq(<value>)\n  end\nend",
    ),
    Framework(
        "PHPUnit",
        "PHP",
        "(?i)phpunit",
        "public function test<Case>(): void\n{\n    $this->assertSame(<value>, <call>);\n}",
        {"use PHPUnit\\Framework\\TestCase;": "TestCase"},
        "class %s extends TestCase\n{\n%s\n}",
    ),
)


def framework_for(language: Language | None, evidence: Iterable[str] = ()) -> Framework | None:
    """The first text that shows one decides. None for a language whose tests no runner finds, such as C."""
    rows = [row for row in FRAMEWORKS if language and language.name in row.languages.split()]
    shown = (row for text in evidence for row in rows if re.search(row.sign, text))
    return next(shown, rows[0] if rows else None)
