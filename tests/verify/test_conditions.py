"""What exit code 0 stands for, under the real pytest and unittest."""

import pytest

from local_coding_slm.config.settings import save_user_settings
from tests.support.saved_patches import picture, write_files
from tests.verify.samples import CALC, GOOD, HEAD, SIGNS

pytestmark = pytest.mark.long

FALSE = "    assert add(1, 1) == 999\n"


@pytest.fixture(autouse=True)
def calc(project):
    write_files(project, {"calc.py": CALC})


def test_no_test_is_kept_that_never_ran_or_shows_nothing(verify, project, real_pytest):
    idle = {
        "test_skipped": f"@pytest.mark.skip\ndef test_skipped():\n{FALSE}",
        "test_skips": f"def test_skips():\n    pytest.skip('later')\n{FALSE}",
        "Sums > test_sum": f"class Sums:\n    def test_sum(self):\n    {FALSE}",
        "test_hidden": f"def test_hidden():\n{FALSE}\n\ndef test_hidden():\n    add(1, 1)\n",
        "test_exits": f"def test_exits():\n    os._exit(0)\n{FALSE}",
        "test_swallows": f"def test_swallows():\n    try:\n    {FALSE}    except Exception:\n        pass\n",
        "test_expected": "def test_expected():\n    expected = add(1, 1)\n    assert expected == expected\n",
        "check_sum": f"def check_sum():\n{FALSE}",
    }
    nested = f"\n    def test_nested():\n    {FALSE}"
    text = f"import os\nimport pytest\n{HEAD}{GOOD}{nested}" + "".join(f"\n\n{each}" for each in idle.values())
    receipt = verify(real_pytest, {"test_calc.py": text})
    assert {test.test for test in receipt.dropped} == {*idle, "test_nested"}
    assert (receipt.exit_code, (project / "test_calc.py").read_text()) == (3, HEAD + GOOD)


@pytest.mark.parametrize("check", ["-m pytest", "-m unittest", "-m unittest {file}", "{file}", "-m py_compile {file}"])
def test_a_check_that_does_not_run_the_new_tests_keeps_none(verify, project, python, check):
    write_files(project, {"pytest.ini": "[pytest]\ntestpaths = old\npythonpath = .\n", "old/test_old.py": HEAD + SIGNS})
    receipt = verify(f"{python} {check}", {"test_calc.py": HEAD + GOOD})
    assert (receipt.exit_code, receipt.tests.new_dropped) == (1, 1) and "never ran" in receipt.dropped[0].message


def test_with_no_report_each_test_is_shown_to_run_by_wrecking_it(verify, project, python):
    receipt = verify(f"{python} {{file}} | tail -1", {"test_calc.py": f"{HEAD}{GOOD}{SIGNS}\n\ntest_add()\n"})
    assert [test.test for test in receipt.dropped] == ["test_signs"] and receipt.kept == ["test_calc.py"]


def test_with_no_report_an_old_test_is_still_not_changed_to_fit(verify, project, python):
    write_files(project, {"test_calc.py": (old := f"{HEAD}{GOOD}\n\ntest_add()\n")})
    files = {"calc.py": CALC.replace("+", "*"), "test_calc.py": old.replace("5", "6")}
    assert verify(f"{python} test_calc.py", files).exit_code == 1


def test_a_pager_hides_no_failure(verify):
    assert verify("! grep -r bad . | cat; test ! -e a.txt | tail -1", {"a.txt": "a\n"}).exit_code == 1


@pytest.mark.parametrize("head", ["", "from calc import add\n\n\n"])
def test_a_test_of_its_own_copy_of_the_subject_is_not_kept(verify, real_pytest, head):
    receipt = verify(real_pytest, {"test_calc.py": f"{head}def add(a, b):\n    return a + b\n{GOOD}"})
    assert (receipt.exit_code, receipt.dropped[0].message) == (1, "it tests the file's own copy of add")


def test_a_test_of_a_mock_alone_is_not_kept(verify, real_pytest):
    text = "from unittest.mock import Mock\n\n\ndef test_sum():\n    assert Mock(return_value=3)(1, 2) == 3\n"
    assert verify(real_pytest, {"test_calc.py": text}).dropped[0].message == "it uses nothing of the project"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (HEAD + GOOD.replace("(2, 3) == 5", "(1, 1) == 2"), "changes what test_add expects"),
        (HEAD + GOOD + GOOD.replace("(2, 3) == 5", "(1, 1) == 2"), "hide an older test"),
        (HEAD + GOOD.replace("def ", "@__import__('pytest').mark.skip\ndef ") + SIGNS, "no longer runs"),
        (HEAD + SIGNS, "no longer runs"),
    ],
)
def test_an_old_test_is_not_changed_hidden_or_silenced(verify, project, real_pytest, text, said):
    write_files(project, {"test_calc.py": HEAD + GOOD})
    receipt = verify(real_pytest, {"test_calc.py": text})
    assert receipt.exit_code == 1 and said in "\n".join(receipt.lines())


def test_old_tests_may_move_to_another_file(verify, project, real_pytest):
    write_files(project, {"test_calc.py": HEAD + GOOD + SIGNS})
    assert verify(real_pytest, {"test_calc.py": HEAD + GOOD, "test_signs.py": HEAD + SIGNS}).exit_code == 0


def test_a_test_that_a_later_step_of_the_check_runs_is_kept(verify, project, python, real_pytest):
    write_files(project, {"test_old.py": HEAD + SIGNS})
    check = f"{real_pytest} test_old.py && {python} test_calc.py"
    assert verify(check, {"test_calc.py": f"{HEAD}{GOOD}\n\ntest_add()\n"}).exit_code == 0


def test_a_test_is_not_lost_because_its_code_was_suspected_for_a_time(verify, project, real_pytest):
    write_files(project, {"a.txt": "", "test_calc.py": HEAD + SIGNS})
    files = {"calc.py": f"{CALC}\n\nsub = int.__sub__\n", "a.txt": "bad"}
    files["test_calc.py"] = f"{HEAD}{SIGNS}\n\ndef test_sub():\n    assert sub(3, 1) == 2\n"
    receipt = verify(f"! grep bad a.txt || {{ echo a.txt calc.py; exit 1; }}; {real_pytest}", files)
    assert (receipt.kept, receipt.dropped) == (["calc.py", "test_calc.py"], [])


def test_tests_that_failed_before_are_set_aside_and_the_rest_of_the_command_still_counts(verify, project, real_pytest):
    write_files(project, {"test_old.py": f"{HEAD}{SIGNS}\n\ndef test_red():\n{FALSE}", "a.txt": "", "b.txt": ""})
    receipt = verify(f"{real_pytest} -x && ! grep bad *.txt", {"a.txt": "bad\n", "b.txt": "good\n"})
    assert (receipt.kept, receipt.set_aside, receipt.tests.old_passed) == (["b.txt"], ["test_old.py::test_red"], 1)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("shutil.rmtree('data')", "changes or deletes data/orders.csv"),
        ("shutil.copy('data/orders.csv', 'calc.py')", "changes or deletes calc.py"),
        ("shutil.os.close(shutil.os.open('test.db', 192))", "leaves test.db behind"),
    ],
)
def test_a_test_that_would_harm_the_project_does_not_and_is_not_kept(verify, project, real_pytest, body, said):
    write_files(project, {"data/orders.csv": "1,2\n"})
    before = picture(project)
    receipt = verify(f"{real_pytest} {{file}}", {"test_calc.py": f"import shutil\n{HEAD}{GOOD}    {body}\n"})
    assert (receipt.exit_code, receipt.failed_before, picture(project)) == (1, False, before)
    assert said in receipt.reasons["test_calc.py"]


def test_the_whole_suite_runs_once_and_many_files_take_few_runs(verify, project, real_pytest):
    write_files(project, {"test_zz.py": HEAD + SIGNS})
    files = {f"test_{number:02}.py": HEAD + GOOD for number in range(20)}
    stub = f"import sys\n{HEAD}\nsys.modules['calc'] = type(sys)('calc')\n{GOOD}"
    receipt = verify(f"{real_pytest} {{file}}", files)
    assert (receipt.exit_code, receipt.runs, receipt.tests.new_passed, receipt.tests.old_passed) == (0, 3, 20, 1)
    receipt = verify(f"{real_pytest} {{file}}", {"test_stub.py": stub}, patch_id="c2")
    assert receipt.exit_code == 1 and "in the whole suite" in receipt.reasons["test_stub.py"]


def test_of_two_files_with_one_name_one_is_kept(verify, project, real_pytest):
    receipt = verify(f"{real_pytest} {{file}}", {"a/test_calc.py": HEAD + GOOD, "b/test_calc.py": HEAD + SIGNS})
    assert len(receipt.kept) == 1 and "import file mismatch" in receipt.reasons[receipt.reverted[0]]


def test_a_module_that_no_test_imports_must_still_import(verify, project, real_pytest):
    write_files(project, {"test_calc.py": HEAD + GOOD, "a.py": "", "pkg/b.py": "", "c.py": "import nowhere\n"})
    receipt = verify(
        real_pytest, {"a.py": "x: callable[int] = 1\n", "pkg/b.py": "import calc\n", "c.py": "import no\n"}
    )
    assert (receipt.kept, receipt.reverted) == (["pkg/b.py", "c.py"], ["a.py"])
    assert "can no longer be imported: TypeError" in receipt.reasons["a.py"] and "c.py" in receipt.not_shown[0]


def test_a_test_that_hangs_is_dropped_alone(verify, project, real_pytest):
    hangs = f"\n\ndef test_hangs():\n    __import__('time').sleep(600)\n{FALSE}"
    receipt = verify(real_pytest, {"test_calc.py": HEAD + hangs + GOOD}, timeout=10)
    assert [test.message for test in receipt.dropped] == ["it did not end within 10 s"] and receipt.kept


def test_no_value_from_a_dot_env_file_reaches_the_receipt_or_the_model(verify, ollama, project, real_pytest):
    save_user_settings({"SLM_REPAIRS": None, "SLM_ATTEMPTS": "1"})
    write_files(project, {".env": "MAIL_LOGIN=plum-orchard-7\n"})
    reads = "open('.env').read().split('=')[1].strip()"
    text = f"{HEAD}{GOOD}\n\ndef test_a():\n    assert {reads} == 'x'\n\n\ndef test_b():\n    assert int({reads})\n"
    receipt = verify(real_pytest, {"test_calc.py": text})
    assert len(receipt.dropped) == 2 and len(ollama.chats) == 1 and "ValueError" in str(ollama.chats)
    assert "orchard" not in str(receipt.as_json()) + str(ollama.chats)
