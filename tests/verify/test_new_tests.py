"""Patches that bring tests, under the real pytest and `node --test`."""

import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from local_coding_slm.launcher import shell_line
from local_coding_slm.patches.apply import undo_patch
from local_coding_slm.patches.store import PatchStore
from slm_console.verify.verification import verify_patch
from tests.support.saved_patches import change_to, picture, save_patch, write_files
from tests.support.scripted_ollama import prompt_of
from tests.verify.samples import CALC, GOOD, HEAD, SIGNS

pytestmark = pytest.mark.long

WRONG = "\n\ndef test_wrong():\n    assert add(1, 1) == 3\n"
BREAKS = "\n\ndef test_breaks():\n    assert ad(1, 2) == 3\n"
IDLE = "\n\ndef test_idle():\n    assert add.__name__ and sign.__name__\n"

SCRIPT = "exports.add = (a, b) => { return a + b; };\n"
SCRIPT_HEAD = (
    "const { test, describe, it } = require('node:test');\nconst assert = require('node:assert');\n"
    "const { add } = require('../calc.js');\n"
)
SCRIPT_GOOD = "\ntest('adds', () => {\n  assert.equal(add(2, 3), 5);\n});\n"


def block(path, text):
    return f"{path}\n```python\n{text}```\n"


@pytest.fixture(autouse=True)
def calc(project):
    write_files(project, {"calc.py": CALC})


@pytest.fixture
def editable(project, tmp_path, real_pytest):
    """The project is installed as editable, by a path file as pip and uv write it, and is found no other way."""
    (project / "src").mkdir()
    (project / "calc.py").rename(project / "src" / "calc.py")
    venv.create(tmp_path / "env", symlinks=sys.platform != "win32")
    places = {
        name: Path(sysconfig.get_path(name, "venv", {"base": tmp_path / "env"})) for name in ("purelib", "scripts")
    }
    (places["purelib"] / "calc.pth").write_text(f"{project / 'src'}\n{sysconfig.get_path('purelib')}\n")
    return shell_line([str(places["scripts"] / "python"), "-m", "pytest", "-q"])


@pytest.mark.parametrize("arguments", ["-qx --tb=no tests/test_calc.py tests/test_none.py", "{file}"])
def test_only_the_failing_tests_are_dropped_and_never_repaired(verify, repairing, project, editable, arguments):
    in_class = "\n\nclass TestMore:\n    def test_add(self):\n        assert add(0, 0) == 1\n"
    files = {"tests/test_calc.py": HEAD + WRONG + GOOD + in_class, "tests/test_none.py": HEAD + WRONG}
    receipt = verify(f"{editable} {arguments}", files)
    assert (receipt.exit_code, receipt.kept, receipt.reverted) == (3, ["tests/test_calc.py"], ["tests/test_none.py"])
    assert (project / "tests" / "test_calc.py").read_text() == HEAD + GOOD
    assert "tests/test_calc.py::test_wrong: assert 2 == 3" in "\n".join(receipt.lines())
    assert sorted(picture(project)) == ["src", "src/calc.py", "tests", "tests/test_calc.py"]
    assert not repairing.chats


def test_an_old_test_is_never_dropped_and_the_code_that_breaks_it_is_taken_back(verify, project, real_pytest):
    write_files(project, {"test_calc.py": HEAD + GOOD})
    strict = f"{real_pytest} -p no:cacheprovider --strict-config"
    receipt = verify(strict, {"calc.py": CALC.replace("+", "-"), "test_calc.py": HEAD + GOOD + SIGNS})
    assert (receipt.kept, receipt.reverted, receipt.dropped) == (["test_calc.py"], ["calc.py"], [])
    assert "assert -1 == 5" in receipt.reasons["calc.py"]


def test_a_file_at_fault_gets_one_repair_with_the_failure_and_no_secret(verify, repairing, store, project, real_pytest):
    secret = "ghp_" + "a1B2c3D4e5" * 4
    write_files(project, {"leak.txt": secret})
    before = picture(project)
    noisy = "\n\ndef test_breaks():\n    assert add(int(open('leak.txt').read()), 2) == 3\n"
    mended = HEAD + GOOD + noisy.replace("int(open('leak.txt').read())", "1")
    repairing.script(block("test_calc.py", mended))
    receipt = verify(real_pytest, {"test_calc.py": HEAD + GOOD + WRONG + noisy})
    assert (receipt.repaired, (project / "test_calc.py").read_text()) == (["test_calc.py"], mended)
    assert "+    assert add(1, 2) == 3" in receipt.lines()
    [prompt] = map(prompt_of, repairing.chats)
    assert "test_breaks" in prompt and "withheld" in prompt and secret not in prompt and "test_wrong" not in prompt
    undo_patch(store, "c1")
    assert picture(project) == before


@pytest.mark.long
def test_a_test_file_that_does_not_load_is_told_how_to_import_the_code(verify, repairing, project, real_pytest):
    repairing.script(block("tests/test_calc.py", HEAD + GOOD))
    guess = change_to(project, "tests/test_calc.py", f"from tests import add\n{GOOD}", sources=["calc.py"])
    receipt = verify(real_pytest, {}, guess)
    assert (receipt.exit_code, receipt.repaired) == (0, ["tests/test_calc.py"])
    assert "`from calc import`" in prompt_of(repairing.chats[0])


@pytest.mark.long
def test_with_no_host_a_test_that_breaks_is_dropped_and_a_broken_file_taken_back(
    verify, repairing, project, real_pytest
):
    repairing.stop()
    receipt = verify(
        real_pytest,
        {"test_a.py": HEAD + GOOD + BREAKS, "test_b.py": "import nowhere\n" + GOOD},
        patch_id="c0123456789a",
    )
    assert ((project / "test_a.py").read_text(), receipt.reverted) == (HEAD + GOOD, ["test_b.py"])
    assert "No module named 'nowhere'" in receipt.reasons["test_b.py"] and "2 questions wait" in receipt.notes[0]
    assert [(test.test, test.assertion) for test in receipt.dropped] == [("test_breaks", False)]


@pytest.mark.long
def test_under_an_unknown_runner_a_repair_may_not_bend_an_expectation(verify, repairing, project, python):
    script = "from calc import add\n\nassert add(1, 1) == 3\n"
    repairing.default = lambda _: block("test_calc.py", script.replace("3", "2"))
    receipt = verify(f"{python} {{file}}", {"test_calc.py": script})
    assert receipt.exit_code == 1 and "changes what a test expects" in receipt.reasons["test_calc.py"]


@pytest.mark.long
def test_a_repair_may_not_come_to_expect_the_exception(verify, repairing, project, real_pytest):
    head, call = f"import pytest\n{HEAD}{GOOD}\n\ndef test_text():\n    ", "assert sign('1')\n"
    repairing.script(block("test_calc.py", f"{head}with pytest.raises(TypeError):\n        {call}"))
    receipt = verify(real_pytest, {"test_calc.py": head + call})
    assert (receipt.repaired, [test.test for test in receipt.dropped]) == ([], ["test_text"]) and repairing.chats


@pytest.mark.parametrize("repaired", ["add(1, 2) == -3", "add(1, 2) != 3", "add(1, 2) == 4"])
def test_a_repair_may_not_change_an_expected_value(verify, repairing, real_pytest, repaired):
    repairing.script(block("test_calc.py", HEAD + BREAKS.replace("ad(1, 2) == 3", repaired)))
    receipt = verify(real_pytest, {"test_calc.py": HEAD + BREAKS})
    assert (receipt.exit_code, receipt.repaired) == (1, []) and repairing.chats


def test_the_repair_of_a_new_file_replaces_it_and_a_later_attempt_counts(verify, repairing, project, real_pytest):
    broken, mended = BREAKS.replace("test_breaks", "test_sum"), BREAKS.replace("ad(", "add(")
    still_broken = BREAKS.replace("ad(", "add.x(")
    repairing.script(block("test_calc.py", HEAD + GOOD + still_broken), block("test_calc.py", HEAD + GOOD + mended))
    receipt = verify(real_pytest, {"test_calc.py": HEAD + GOOD + broken})
    assert (receipt.exit_code, (project / "test_calc.py").read_text()) == (0, HEAD + GOOD + mended)


@pytest.mark.long
def test_prove_tells_idle_tests_from_good_ones_and_leaves_the_project_alone(verify, project, editable, tmp_path):
    # Each planted bug costs a run for each file.
    calc = "def add(a, b):\n    return a + b\n\n\ndef sign(x):\n    return x\n"
    both = f"{HEAD}{GOOD}\n\ndef test_sign():\n    assert sign(1) == 1\n"
    write_files(project, {"src/calc.py": calc, "tests/test_old.py": both})
    files = {"tests/test_good.py": both, "tests/test_half.py": HEAD + GOOD, "tests/test_idle.py": HEAD + IDLE}
    changes = [change_to(project, name, text, sources=["src/calc.py"]) for name, text in files.items()]
    source = project / "src" / "calc.py"
    written = source.stat().st_ctime_ns
    receipt = verify(editable, {}, *changes, prove=True)
    assert [(score.caught, score.planted) for score in receipt.scores] == [(3, 3), (2, 3), (0, 3)]
    assert "- tests/test_half.py: 2 of 3, unseen at src/calc.py:6" in receipt.lines()
    assert (receipt.as_json()["planted"], receipt.as_json()["caught"]) == (9, 5)
    assert (source.read_text(), source.stat().st_ctime_ns) == (calc, written)


@pytest.mark.long
def test_prove_under_node_and_with_a_build_step_that_writes_no_bug_home(verify, project, node):
    write_files(project, {"calc.js": SCRIPT, "dist/calc.js": SCRIPT})
    idle = "\ntest('runs', () => { assert.ok(add.length); });\n"
    texts = {"test/calc.test.js": SCRIPT_HEAD + SCRIPT_GOOD, "test/idle.test.js": SCRIPT_HEAD + idle}
    changes = [change_to(project, name, text, sources=["calc.js"]) for name, text in texts.items()]
    good, idle = verify(f"cp calc.js dist && {node} --test", {}, *changes, prove=True).scores
    assert (good.caught, good.planted, idle.caught, idle.planted) == (2, 2, 0, 2)
    assert (project / "dist" / "calc.js").read_text() == SCRIPT


@pytest.mark.long
def test_a_planted_bug_that_turns_a_guard_round_deletes_nothing(verify, project, real_pytest, tmp_path):
    write_files(tmp_path, {"home/photos/a.jpg": "mine"})
    purge = f"shutil.rmtree({str(tmp_path / 'home' / 'photos')!r})"
    write_files(
        project, {"calc.py": f"import shutil\n\n\ndef wipe(sure):\n    if not sure:\n        return\n    {purge}\n"}
    )
    receipt = verify(
        real_pytest, {"test_calc.py": f"{HEAD}\n\ndef test_asks():\n    assert wipe(False) is None\n"}, prove=True
    )
    assert (receipt.exit_code, receipt.as_json()["planted"]) == (0, 1)
    assert (tmp_path / "home" / "photos" / "a.jpg").read_text() == "mine"


def test_a_shell_with_no_host_leaves_its_question_and_goes_on_from_the_answer(server, ollama, project, real_pytest):
    store, mended = PatchStore(server.home / "state"), HEAD + GOOD + BREAKS.replace("ad(", "add(")
    patch_id = save_patch(store, project, {"test_calc.py": HEAD + GOOD + BREAKS}, patch_id="c0123456789b")
    ollama.script(block("test_calc.py", mended))

    def verify_with_no_host():
        with pytest.MonkeyPatch.context() as shell:
            shell.setenv("OLLAMA_BASE_URL", "http://127.0.0.1:9")
            return verify_patch(store, patch_id, real_pytest)

    first = verify_with_no_host()
    assert first.exit_code == 3 and f"Call local_result with the id {patch_id}" in first.notes[0]
    assert server.call("local_result", id=patch_id).json["answered"] == 1
    assert (verify_with_no_host().exit_code, (project / "test_calc.py").read_text()) == (0, mended)
    undo_patch(store, patch_id)
    assert not (project / "test_calc.py").exists()
