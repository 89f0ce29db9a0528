"""`cover` under the real runners, with a scripted model."""

import json
import os
from pathlib import Path

import pytest

from tests.support.requirements import unavailable
from tests.support.scripted_ollama import prompt_of

TOKEN = "s3cr3t-Value-0f-the-env-file"


@pytest.fixture
def packages(project, monkeypatch):
    folder = Path(os.environ.get("SLM_TEST_CLIENTS", "")).absolute() / "node_modules"
    if not (folder / "vitest").is_dir():
        unavailable("SLM_TEST_CLIENTS does not name a folder with Jest and Vitest")
    monkeypatch.setenv("PATH", f"{folder}/node/bin{os.pathsep}{os.environ['PATH']}")
    (project.parent / "node_modules").symlink_to(folder)
    return folder


@pytest.fixture
def cover(cli, project, ollama, packages):
    def run(files, *paths):
        for name, text in files.items():
            (project / name).parent.mkdir(exist_ok=True)
            (project / name).write_text(text if isinstance(text, str) else json.dumps(text))
        done = cli("cover", *paths, "--json", "--attempts", "1")
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    return run


MEMBERS = """\
/**
 * @example
 * double(2) // => 5
 */
export const double = (n) => n * 2;

export async function welcome(users, mailer, id) {
  const user = await users.find(id);
  if (!/^\\w+@\\w+\\.org$/.test(user.email)) throw new RangeError("no address");
  mailer.send(user.email);
}

export const today = () => new Date().toDateString();
export const hour = () => new Date(0).getHours();
export const folder = () => import.meta.dirname;
export const key = () => process.getBuiltinModule("fs").readFileSync(".env", "utf8");
export const dice = () => Math.random();
export function forever() {
  for (;;) double(1);
}
"""
CALLS = """```js
const users = { find: async () => ({ email: "ada@example.org" }) };
const mailer = { send: () => {} };
nonsense(users);
expect(await welcome(users, mailer, 7)).toBe(true);
```"""


def test_under_node_the_model_reaches_what_the_search_cannot_and_nothing_unsteady_is_pinned(cover, ollama, project):
    ollama.default = CALLS
    files = {
        "package.json": {"type": "module"},
        "members.js": MEMBERS,
    }
    receipt = cover(
        {**files, ".env": f"API_TOKEN={TOKEN}\n", "broken.js": 'import "gone";\nexport const f = () => 1;\n'}, "."
    )
    tests = (project / "members.test.js").read_text()
    assert "const mailer = { send: mock.fn() };" in tests
    assert '[["ada@example.org"]]' in tests
    assert "double(2)" not in tests and "double(" in tests
    assert not any(word in tests for word in ("today(", "hour", "folder", "dice", "forever", TOKEN, "nonsense"))
    suspects = {
        (each["call"].partition("(")[0], each["expected"], each["actual"], each["by"]) for each in receipt["suspects"]
    }
    assert suspects == {("double", "5", "4", "documentation"), ("welcome", "true", "undefined", "model")}
    assert "It cannot be imported under node" in json.dumps(receipt)
    assert not any("Call double" in prompt_of(chat) for chat in ollama.chats)


STACK = """\
class Stack {
    constructor() { this._items = [] }
    push(item) { this._items.push(item) }
    pop() {
        if (!this._items.length) throw new Error('empty')
        return this._items.pop()
    }
}
module.exports = Stack
"""
OLD_TEST = (
    "const Stack = require('../lib/stack')\n\ntest('is made', () => {\n    expect(new Stack()).toBeDefined()\n})\n"
)


def test_under_jest_a_file_is_extended_in_its_own_style_and_only_once(cover, ollama, project):
    files = {"package.json": {"scripts": {"test": "jest"}}, "lib/stack.js": STACK, "test/stack.spec.js": OLD_TEST}
    receipt = cover(files, "lib")
    tests = (project / "test/stack.spec.js").read_text()
    assert (receipt["before"]["branches"], receipt["after"]) == (0, {"lines": 1, "branches": 1})
    assert tests.startswith(OLD_TEST) and tests.count("require(") == 1
    assert "        expect(() => stack.pop()).toThrow('empty')\n" in tests
    assert not ollama.chats
    assert cover({}, "lib")["tests"] == 0


PRICES = """\
import type { Order } from "./order";

export function band(total: number): string {
  if (total >= 1000) return "gold";
  return total >= 100 ? "silver" : "plain";
}

export const isLarge = (order: Order): boolean => order.total > 50;
"""


def test_under_vitest_typescript_tests_satisfy_the_type_checker(cover, project, packages):
    if not (packages / "typescript").is_dir():
        unavailable("SLM_TEST_CLIENTS has no TypeScript")
    settings = {"compilerOptions": {"strict": True, "module": "preserve", "skipLibCheck": True}}
    files = {"package.json": {"type": "module", "scripts": {"test": "vitest"}}, "tsconfig.json": settings}
    order = "export interface Order { id: string; total: number }\n"
    receipt = cover({**files, "src/prices.ts": PRICES, "src/order.ts": order}, "src")
    tests = (project / "src/prices.test.ts").read_text()
    assert receipt["after"] == {"lines": 1, "branches": 1}
    assert 'import { band, isLarge } from "./prices";' in tests
    assert "it.each([" in tests and 'expected: "gold" }' in tests
    assert "} as never)" in tests


def test_a_call_that_never_returns_stops_nothing_else(cover, project):
    text = "exports.spin = () => require('./spin')();\nexports.next = (n) => n * 2;\n"
    receipt = cover({"a.js": text, "spin.js": "module.exports = () => { for (;;); };\n"}, "a.js")
    assert receipt["units"] == {"done": 1, "not_needed": 0, "failed": 1}
    assert "next(" in (project / "a.test.js").read_text()
