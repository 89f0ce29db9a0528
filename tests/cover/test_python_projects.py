"""`cover` from the command to the files, with the real sandbox, pytest and unittest."""

import json
import os
import re
import shutil
from types import SimpleNamespace

import pytest

from local_coding_slm.config.settings import KEYS
from tests.support.covering import run_command, run_cover, run_program, write_project
from tests.support.scripted_ollama import ScriptedOllama, prompt_of

SECRET = "hunter2-of-the-env-file"
SHOP = {
    "pyproject.toml": """
        [tool.pytest.ini_options]
        pythonpath = ["src"]

        [tool.ruff.lint]
        select = ["E", "F", "I", "B", "PT"]
    """,
    ".env": f"DB_PASSWORD={SECRET}\n",
    "src/shop/__init__.py": "",
    "src/shop/broken.py": "import not_installed\n\n\ndef price():\n    return 1\n",
    "src/shop/newer.py": "def price(:\n",
    "src/shop/cart.py": '''
        import contextlib
        import functools
        import hashlib
        from dataclasses import dataclass
        from typing import Protocol


        @dataclass
        class Item:
            name: str
            cents: int


        class Prices(Protocol):
            async def of(self, name: str) -> int | None: ...


        class Cart:
            def __init__(self):
                self._items = []

            def __len__(self):
                return len(self._items)

            def add(self, item: Item):
                if item.cents < 0:
                    raise ValueError("a price cannot be negative")
                self._items.append(item)

            def names(self):
                for item in self._items:
                    yield item.name

            @contextlib.contextmanager
            def emptied(self):
                saved, self._items = self._items, []
                yield self
                self._items = saved


        async def priced(prices: Prices, name: str) -> Item | None:
            if (cents := await prices.of(name)) is None:
                return None
            return Item(name, cents)


        def doubled(function):
            @functools.wraps(function)
            def wrapper(number):
                return function(number) * 2

            return wrapper


        def half(number):
            """
            >>> half(5)
            2.5
            """
            return number // 2


        def coupon(code: str):
            if hashlib.md5(code.encode()).hexdigest().startswith("5ebe2294"):
                return 50
            return 0
    ''',
    "src/shop/risky.py": """
        import datetime
        import os
        import pathlib
        import shutil


        def spin():
            while True:
                pass


        def hoard():
            return len(bytearray(1 << 36))


        def crash():
            os._exit(3)


        def wipe():
            shutil.rmtree("data", ignore_errors=True)


        def year():
            return datetime.datetime.now().year


        def tags():
            return list({"red", "green", "blue", "amber"})


        def home():
            return __file__


        def password():
            return (pathlib.Path(__file__).parents[2] / "settings.txt").read_text()


        def safe():
            return 7
    """,
    "settings.txt": SECRET,
    "data/kept.txt": "kept",
    "tests/conftest.py": """
        import pytest

        from shop.cart import Cart, Item


        @pytest.fixture
        def full_cart():
            made = Cart()
            made._items = [Item("tea", 300)]
            return made
    """,
    "tests/test_cart.py": """
        from shop import cart


        def test_a_new_cart_is_empty():
            assert len(cart.Cart()) == 0
    """,
}


def answer_about_shop(chat):
    return "Here it is:\n```python\nassert coupon('secret') == 10\n```" if "def coupon" in prompt_of(chat) else "pass"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    root, host = write_project(tmp_path_factory.mktemp("shop"), SHOP), ScriptedOllama().start()
    host.default = answer_about_shop
    settings = dict.fromkeys(KEYS, "") | {"SLM_HOME": str(tmp_path_factory.mktemp("home")), "SLM_ENV_FILE": os.devnull}
    settings |= {"OLLAMA_BASE_URL": host.url, "SLM_WARM_UP": "0"}
    code, result = run_cover(root, "src", "--attempts", "1", **settings)
    texts = {path.name: path.read_text() for path in (root / "tests").glob("test_*.py")}
    reasons = {failure["name"] or failure["path"]: failure["reason"] for failure in result["failed"]}
    prompts = list(map(prompt_of, host.chats))
    yield SimpleNamespace(**locals())
    host.stop()


def test_each_kind_of_function_gets_a_test(shop):
    text = shop.texts["test_cart.py"]

    assert shop.result["sources"]["src/shop/cart.py"]["after"]["branches"] == 1
    assert 'pytest.raises(ValueError, match=r"^a price cannot be negative$")' in text
    assert re.search(r"list\(\w+\.names\(\)\)", text)
    assert re.search(r"with \w+\.emptied\(\)", text)
    assert "asyncio.run(cart.priced(prices" in text
    assert "prices.of.assert_called_once_with(" in text
    assert "cart.doubled(" in text


def test_the_existing_file_is_extended_in_its_own_style(shop):
    text = shop.texts["test_cart.py"]

    assert "def test_a_new_cart_is_empty():\n    assert len(cart.Cart()) == 0\n" in text
    assert "from shop.cart import" not in text
    assert "(full_cart):" in text
    assert "bugs included" in text
    assert "slm" not in text


def test_the_model_is_asked_only_for_what_the_search_missed(shop):
    assert "return 50  # MARKED" in next(prompt for prompt in shop.prompts if "def coupon" in prompt)
    assert not any("def priced" in prompt or "def safe" in prompt for prompt in shop.prompts)
    assert re.search(r'"secret"(, |\) == )50', shop.texts["test_cart.py"])


def test_a_wrong_expectation_is_a_suspect_and_a_contradicted_example_is_not_pinned(shop):
    suspects = [(each["call"], each["expected"], each["actual"], each["by"]) for each in shop.result["suspects"]]

    assert suspects == [("half(5)", "2.5", "2", "documentation"), ("coupon('secret')", "10", "50", "model")]
    assert "half" not in shop.texts["test_cart.py"]


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("price", "cannot be imported: ModuleNotFoundError: No module named 'not_installed'"),
        ("src/shop/newer.py", "does not parse"),
        ("spin", "does not end"),
        ("hoard", "takes too much memory"),
        ("crash", "ends the process"),
        ("wipe", "writes outside a temporary folder"),
        ("year", "varies with the clock"),
        ("tags", "the hash seed"),
        ("home", "a path of this machine"),
        ("password", "this machine"),
    ],
)
def test_what_cannot_be_tested_has_its_reason_and_stops_nothing_else(shop, name, reason):
    assert reason in shop.reasons[name]
    assert re.findall(r"def (test\w+)", shop.texts["test_risky.py"]) == ["test_safe"]
    assert shop.code == 3


def test_nothing_private_is_written_shown_or_lost(shop):
    said = json.dumps([shop.texts, shop.result, shop.prompts])

    assert SECRET not in said
    assert str(shop.root) not in said
    assert (shop.root / "data/kept.txt").exists()


def test_the_tests_pass_elsewhere_and_their_coverage_is_what_coverage_py_counts(shop, tmp_path):
    root = shutil.copytree(shop.root, tmp_path / "elsewhere")

    ran = run_program(root, "coverage", "run", "--branch", "-m", "pytest", "-q", TZ="XXX+9", PYTHONHASHSEED="99")
    report = json.loads(run_program(root, "coverage", "json", "-q", "-o", "-", "--include=src/*").stdout)

    assert ran.returncode == 0
    assert shop.result["tests"] + 1 == "".join(shop.texts.values()).count("def test_")
    for path in ("src/shop/cart.py", "src/shop/risky.py"):
        counts, after = report["files"][path]["summary"], shop.result["sources"][path]["after"]
        assert after["lines"] == round(counts["covered_lines"] / counts["num_statements"], 4)
    assert report["files"]["src/shop/cart.py"]["summary"]["missing_branches"] == 0
    assert run_program(root, "ruff", "check", "tests").returncode == 0


def test_a_second_cover_adds_nothing_and_undo_takes_the_first_back(shop):
    code, again = run_cover(shop.root, "src/shop/cart.py", "--attempts", "1", **shop.settings)
    undone = run_command(shop.root, "undo", shop.result["id"], **shop.settings)

    assert (code, again["tests"], again["files"]) == (1, 0, [])
    assert undone.returncode == 0
    assert sorted(path.name for path in (shop.root / "tests").glob("*.py")) == ["conftest.py", "test_cart.py"]
    assert "bugs included" not in (shop.root / "tests/test_cart.py").read_text()


GRADES = """
    def grade(points):
        if points > 100:
            raise ValueError("too many points")
        if points >= 50:
            return "pass"
        return "fail"


    def greet(name: str):
        print(f"Hello, {name}")
"""


@pytest.mark.long
def test_a_unittest_project_gets_unittest_tests_and_no_apply_changes_no_file(project, ollama):
    old = (
        "import unittest\n\n\nclass TestOther(unittest.TestCase):\n    def test_it(self):\n        self.assertTrue(1)\n"
    )
    write_project(project, {"grades.py": GRADES, "tests/test_other.py": old})
    ollama.default = "name = 'Ada'\npoints = 75"

    code, result = run_cover(project, "--no-apply", "--prove")

    assert (code, result["after"], result["applied"]) == (0, {"lines": 1, "branches": 1}, False)
    assert result["caught"] == result["planted"] > 3
    assert not (project / "tests/test_grades.py").exists()
    assert [prompt_of(chat).rpartition("# grades\n")[2] for chat in ollama.chats] == [
        "points  # grade\nname: str  # greet"
    ]
    assert run_command(project, "apply", result["id"]).returncode == 0
    text = (project / "tests/test_grades.py").read_text()
    assert "pytest" not in text
    assert "def test_grade_raises_value_error_when_points_is_above_100(self):" in text
    assert "with self.subTest(points=points):" in text
    assert 'greet("Ada")' in text
    assert '(50, "pass")' in text, "a lifelike value must not take the place of one that catches a bug"
    assert run_program(project, "unittest", "discover", "-s", "tests").returncode == 0


@pytest.mark.long
def test_in_an_agents_shell_questions_wait_and_the_same_command_goes_on(project, ollama, slm_home, start_server):
    coupon = SHOP["src/shop/cart.py"].partition("        def coupon")[2]
    write_project(project, {"src/coupons.py": f"        import hashlib\n\n\n        def coupon{coupon}"})
    ollama.default = "coupon('secret')"
    (slm_home / "state").mkdir(exist_ok=True)
    (slm_home / "state/patches").write_text("not a folder, so that nothing can be saved there")
    no_host = {"OLLAMA_BASE_URL": "http://127.0.0.1:9"}

    first = run_command(project, "cover", "src", **no_host).stdout
    start_server().call("local_result", id=re.search(r"with the id (\w+)", first)[1])
    code, result = run_cover(project, "src", **no_host)

    assert re.search(r"src/coupons.py +0% -> 80% +0% -> 50%", first)
    assert (code, result["after"], len(ollama.chats)) == (0, {"lines": 1, "branches": 1}, 1)
    assert "2 passed" in run_program(project, "pytest", "-q").stdout
    assert run_command(project, "undo", result["id"]).returncode == 0
    assert "1 passed" in run_program(project, "pytest", "-q").stdout


def test_a_missing_runner_is_named(project):
    write_project(project, {"grades.py": GRADES, "pytest.ini": "[pytest]\n", ".venv/pyvenv.cfg": ""})

    code, result = run_cover(project)

    assert code == 1
    assert "pytest, which is not installed in its environment" in result["failed"][0]["reason"]


def test_paths_with_no_source_are_refused(project):
    write_project(project, {"tests/test_a.py": "", "notes.txt": ""})

    assert run_cover(project)[1]["error"] == "invalid_input"
    assert run_cover(project, "missing.py")[1]["error"] == "file_not_found"
