import json

import pytest

from local_coding_slm.errors import SlmError
from slm_console.evaluation.case import LAYERS
from slm_console.evaluation.corpus import BUILTIN, builtin_case, load_cases, read_case, select

SAMPLE = (BUILTIN / "test_add_execute.toml").read_text(encoding="utf-8")


def test_the_corpus_covers_every_tool_layer_and_several_wide_refactors():
    cases = load_cases()
    coding = {"local_code", "local_refactor", "local_generate_tests", "local_explain", "local_review"}
    assert len(cases) >= 24
    assert {case.tool for case in cases} == coding | {"local_task", "local_map"}
    assert sum(case.suite == "refactor" and len(case.files) > 1 for case in cases) >= 6
    assert all(case.wrong for case in cases)
    assert {wrong.fails_at for case in cases for wrong in case.wrong} == set(LAYERS) - {"transport"}


@pytest.mark.long
def test_every_reference_passes_and_every_wrong_answer_fails_where_it_should(cli, ollama):
    done = cli("eval", "--json")
    report = json.loads(done.stdout)
    assert [problem for case in report["cases"] for problem in case["problems"]] == []
    assert (done.returncode, len(report["cases"]), report["measured"]) == (0, len(load_cases()), False)
    assert ollama.requests == []


def test_a_users_case_that_cannot_tell_right_from_wrong_is_reported(cli, project):
    lax = (BUILTIN / "explain_result.toml").read_text(encoding="utf-8").replace('"digits"], "22"]', '"digits"]]')
    (project / "mine.toml").write_text(lax, encoding="utf-8")
    done = cli("eval", ".")
    assert done.returncode == 1
    assert "'the wrong number' should fail at behaviour, but passes" in done.stdout
    assert "No model was measured" in done.stdout
    assert "Isolation: " in done.stdout


def test_a_case_saved_on_windows_is_the_same_case(tmp_path):
    path = tmp_path / "test_add_execute.TOML"
    path.write_bytes(SAMPLE.replace("behaviour", "Behavior").replace("\n", "\r\n").encode("utf-8-sig"))
    (tmp_path / "._test_add_execute.toml").write_bytes(b"\x00\x05\x16\x07")
    assert load_cases(tmp_path) == [builtin_case("test_add_execute")]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("format = 1", "format = 2", "its format is 2"),
        ('task = "Write', "task = ' ' # Write", "task: it is empty"),
        ("suite =", "suit =", "suit: Extra inputs"),
        ('kind = "tests"', "kind = tests", "line 2"),
        ('"calc.py" =', '"../calc.py" =', "not a relative path inside"),
        ('"calc.py" =', "calc.py =", "in quotes"),
        ('test_file = "test_calc.py"', "test_file = 'C:\\test_calc.py'", "not a relative path inside"),
        ('"a + b", "a - b"', '"a * b", "a - b"', "must occur exactly once in calc.py"),
        ('["assert ", ""]', '["absent", ""]', "does not differ from the reference"),
        ("local_generate_tests", "local_review", "expect.kind must be text"),
        ("local_generate_tests", "local_status", "tool must be one of"),
        ("max_tokens = 400", "save = true", "cannot hold save"),
        ("max_tokens = 400", "max_token = 400", "max_token: there is no such argument"),
        ("max_tokens = 400", "max_tokens = 40000", "max_tokens: it should be less"),
        ("[files]", '[files]\n"d" = "x"\n"D/e.py" = "y"', "'d' cannot be both a file and a folder"),
        ("[files]", f'[files]\n"{"d" * 256}" = "x"', "too long for a file"),
    ],
)
def test_a_faulty_case_is_refused_with_its_file_and_the_cause(tmp_path, old, new, said):
    assert old in SAMPLE
    (path := tmp_path / "mine.toml").write_text(SAMPLE.replace(old, new), encoding="utf-8")
    with pytest.raises(SlmError, match=r"mine\.toml") as raised:
        read_case(path)
    assert said in raised.value.message


def test_a_folder_without_cases_or_with_two_of_one_name_is_refused(tmp_path):
    with pytest.raises(SlmError, match="holds no case file"):
        load_cases(tmp_path)
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "same.toml").write_text(SAMPLE, encoding="utf-8")
    with pytest.raises(SlmError, match="has the same name"):
        load_cases(tmp_path)


def test_suites_and_cases_add_up_and_an_unknown_one_is_refused():
    chosen = select(load_cases(), ["map"], ["code_chunks"])
    assert [case.id for case in chosen] == ["code_chunks", "map_sentiment", "map_tickets"]
    with pytest.raises(SlmError, match="no suite maps"):
        select(chosen, ["maps"])


def test_the_manuals_example_is_a_working_case(cli, project, pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "measuring.md").read_text(encoding="utf-8")
    (project / "double.toml").write_text(manual.split("```toml")[1].split("```")[0], encoding="utf-8")
    assert "1 of 1 reference answers pass, and 1 of 1 wrong answers fail" in cli("eval", "double.toml").stdout


def test_a_faulty_case_is_wrong_use_and_no_model_is_asked(cli, project, ollama):
    (project / "mine.toml").write_text(SAMPLE.replace("max_tokens", "max_token"), encoding="utf-8")
    done = cli("eval", ".", "--live")
    assert (done.returncode, "mine.toml" in done.stderr, ollama.requests) == (2, True, [])
