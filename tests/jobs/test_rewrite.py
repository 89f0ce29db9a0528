import re

import pytest

from local_coding_slm.config.settings import save_user_settings
from local_coding_slm.errors import SlmError
from local_coding_slm.jobs.kinds.rewrite import Rewrite
from local_coding_slm.patches.apply import apply_patch
from local_coding_slm.tasks.batch.work import Options

TASK = "Call fresh in place of stale."
PYTHON = '''import clock


def one():
    return clock.stale(1)


def two():
    return 2


class Shop:
    """Sells."""

    rate = 3

    def three(self):
        return clock.stale(3)

    def four(self):
        return 4
'''
SCRIPT = """import * as clock from "clock";

export function one() {
  return clock.stale(1);
}

export class Shop {
  two() {
    return 2;
  }

  three() {
    return clock.stale(3);
  }
}
"""
FILLER = {
    "a.py": "".join(f"\n\ndef other_{number}():\n    return {number}\n" for number in range(110)),
    "a.ts": "".join(f"\nfunction other{number}() {{\n  return {number};\n}}\n" for number in range(110)),
}


def shown(chat):
    return re.findall(r"(?s)```\w*\n(.*?)```", chat["messages"][-1]["content"])[-1]


def editing(change):
    return lambda chat: f"```\n{change(shown(chat))}```"


def migrated(text):
    return text.replace("stale", "fresh")


def after(store, reply):
    [change] = store.load(reply["id"]).changes
    return change.after


@pytest.mark.parametrize("is_long", [False, True])
@pytest.mark.parametrize(("name", "text"), [("a.py", PYTHON), ("a.ts", SCRIPT)], ids=["python", "typescript"])
def test_only_the_definitions_that_match_are_shown_and_changed(batch, ollama, project, store, name, text, is_long):
    text = (text + FILLER[name] * is_long).replace("\n", "\r\n")
    (project / name).write_bytes(text.encode())
    (project / "other.py").write_text("x = 1\n")
    (project / "logo.png").write_bytes(b"\x89PNG\0\xff")
    ollama.default = editing(migrated)
    reply = batch(TASK, matching=r"\bstale\(")
    assert (reply["units"], reply["failed"]) == ({"done": 2, "not_needed": 2, "failed": 0}, [])
    assert after(store, reply) == migrated(text)
    [chat] = ollama.chats
    assert "return 2" not in shown(chat)


@pytest.mark.parametrize("is_long", [False, True])
def test_a_file_keeps_its_good_units_and_goes_on_after_they_are_applied(batch, ollama, project, store, is_long):
    (project / "a.py").write_text(text := PYTHON + FILLER["a.py"] * is_long)
    ollama.default = editing(lambda text: text.replace("stale(1)", "fresh(stale(1)").replace("(3)", "(3, 0)"))
    reply = batch(TASK, matching="stale")
    assert [(entry["path"], entry["unit"], entry["error"]) for entry in reply["failed"]] == [("a.py", "one", "syntax")]
    assert (reply["changed"], after(store, reply)) == (1, text.replace("(3)", "(3, 0)"))
    apply_patch(store, reply["id"])
    ollama.default, before = editing(migrated), len(ollama.chats)
    reply = batch(TASK, matching="stale", model="strong")
    assert (reply["units"], len(ollama.chats) - before) == ({"done": 1, "not_needed": 1, "failed": 0}, 1)
    assert after(store, reply) == text.replace("(3)", "(3, 0)").replace("stale(1)", "fresh(1)")


@pytest.mark.parametrize("is_long", [False, True])
def test_an_import_changes_with_its_users_and_never_without_them(batch, ollama, project, store, is_long):
    text = PYTHON.replace("import clock", "from clock import stale").replace("clock.", "") + FILLER["a.py"] * is_long
    (project / "a.py").write_text(text)
    ollama.default = editing(migrated)
    assert after(store, batch(TASK, matching="stale")) == migrated(text)
    ollama.default = editing(lambda text: migrated(text).replace("fresh(3)", "fresh(3"))
    reply = batch(TASK, matching="stale")
    assert "Shop.three" in [entry.get("unit") for entry in reply["failed"]]
    assert not reply["changed"] or re.search(r"import .*stale", after(store, reply))


def test_an_import_that_several_units_add_is_added_once(batch, ollama, project, store):
    (project / "a.py").write_text(PYTHON)
    ollama.script("I cannot tell.")
    ollama.default = editing(
        lambda text: (
            text.replace("clock\n", "clock\nimport time\n" + "import os\n" * ("three" in text))
            .replace("clock.stale", "time.sleep")
            .replace("(3)", "(os.sep)")
        )
    )
    new = after(store, batch("Use time.sleep.", matching="stale"))
    assert new == PYTHON.replace("clock\n", "clock\nimport time\nimport os\n").replace(
        "clock.stale", "time.sleep"
    ).replace("(3)", "(os.sep)")


@pytest.mark.parametrize("selector", ["::Shop.three", ":17-18", ":18", "::Shop"])
def test_a_selection_is_all_that_changes(batch, ollama, project, store, selector):
    (project / "a.py").write_text(PYTHON)
    ollama.default = editing(migrated)
    assert after(store, batch(TASK, f"a.py{selector}")) == PYTHON.replace("stale(3)", "fresh(3)")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", PYTHON + FILLER["a.py"].replace("return", "return clock.stale() +")),
        ("a.txt", "It is stale now.\n\n" * 500),
    ],
    ids=["code", "prose"],
)
def test_a_file_too_long_for_one_answer_takes_several(batch, ollama, project, store, name, text):
    save_user_settings({"OLLAMA_NUM_CTX": "4096"})
    (project / name).write_text(text)
    ollama.default = editing(migrated)
    reply = batch(TASK)
    assert (reply["failed"], after(store, reply), 1 < len(ollama.chats) < 9) == ([], migrated(text), True)


@pytest.mark.parametrize(
    ("answer", "state"),
    [
        ("NO CHANGE", "not_needed"),
        ("No changes needed.", "not_needed"),
        (f"```python\n{PYTHON}```", "not_needed"),
        (f"```python\n{migrated(PYTHON)}```", "failed"),
        ("No change? Which lines do you mean?", "failed"),
    ],
    ids=["word", "sentence", "same", "discarded", "question"],
)
def test_saying_that_nothing_is_needed_is_not_a_failure_but_a_discarded_answer_is(
    batch, ollama, project, answer, state
):
    (project / "a.py").write_text(PYTHON)
    ollama.default = answer
    reply = batch("Log each call.", only="additions")
    assert (reply["units"][state], reply["unchanged"]) == (1, state == "not_needed")
    assert len(ollama.chats) == (3 if state == "failed" else 1)


@pytest.mark.parametrize(("said", "removed"), [("YES", ("a.py::two",)), ("NO", ())])
def test_a_definition_that_is_only_left_out_is_asked_about_once(batch, ollama, project, store, said, removed):
    (project / "a.py").write_text(PYTHON)
    ollama.script(editing(lambda text: migrated(text).replace("def two():\n    return 2\n\n\n", "")), said)
    reply = batch("Call fresh, and drop two.")
    assert (store.load(reply["id"]).removed, len(ollama.chats)) == (removed, 2)


@pytest.mark.parametrize(
    ("settings", "attempts", "asked"),
    [({}, None, 3), ({"SLM_ATTEMPTS": "2"}, None, 2), ({"SLM_REPAIRS": "0"}, None, 1), ({"SLM_REPAIRS": "0"}, 4, 4)],
)
def test_the_settings_say_how_often_a_unit_is_asked_for(batch, ollama, project, settings, attempts, asked):
    save_user_settings(settings)
    (project / "a.py").write_text(PYTHON)
    ollama.default = "I would rather not say."
    for _ in range(2):
        batch(TASK, options=Options(attempts))
    seeds = [chat["options"]["seed"] for chat in ollama.chats if "seed" in chat["options"]]
    assert (len(ollama.chats), len(set(seeds))) == (2 * asked, 2 * asked - 2)


def test_the_strong_model_gets_what_is_left(batch, ollama, project, journal):
    save_user_settings({"SLM_ESCALATE_TO": "strong", "SLM_ATTEMPTS": "1"})
    for name in "abc":
        (project / f"{name}.py").write_text(PYTHON)
    ollama.script(editing(migrated), "Pardon?", "Pardon?")
    ollama.default = editing(migrated)
    reply = batch(TASK)
    fast, strong = dict.fromkeys(models := [chat["model"] for chat in ollama.chats])
    assert (models, reply["units"]["done"]) == ([fast] * 3 + [strong] * 2, 3)
    assert journal.call(reply["id"]).escalation["to"] == "strong"


def test_a_task_of_comments_runs_as_that_kind_unless_told_otherwise(batch, ollama, project, store):
    (project / "a.py").write_text(PYTHON)
    ollama.default = f"```python\n{migrated(PYTHON)}```"
    narrowed, free = (batch("Add docstrings. Use Google style.", only=only) for only in (None, "any"))
    assert "only: comments" in narrowed["notes"] and "fresh" not in narrowed["notes"]
    assert after(store, free) == migrated(PYTHON)


@pytest.mark.parametrize("arguments", [{"matching": "stale("}, {"missing": True}, {"matching": "(a|aa)+$"}])
def test_narrowing_that_cannot_be_done_is_refused(batch, ollama, project, monkeypatch, arguments):
    monkeypatch.setattr("local_coding_slm.jobs.files._MATCH_SECONDS", 0.05)
    (project / "a.py").write_text(f"# {'a' * 80}!\n")
    with pytest.raises(SlmError, match="Nothing was sent"):
        batch(TASK, **arguments)


def test_the_limit_is_for_the_files_that_need_work(batch, ollama, project, monkeypatch):
    for module in ("plan", "batch"):
        monkeypatch.setattr(f"local_coding_slm.jobs.{module}.MAX_FILES", 2)
    for number in range(4):
        (project / f"m{number}.py").write_text(f"x = 'stale {number}'\n")
    ollama.default = editing(migrated)
    assert batch(TASK, matching="stale [01]")["changed"] == 2
    for matching in ("", "stale"):
        with pytest.raises(SlmError, match="limit"):
            batch(TASK, matching=matching)


def test_what_units_add_apart_is_not_there_twice(batch, ollama, project, store):
    (project / "a.py").write_text(PYTHON)

    def adding(text):
        imports = "import time\nimport os\n" if "three" in text else "import time\n"
        helper = f"\n\ndef fresh(n):\n    return time.sleep(n) or {'os.sep' if 'three' in text else 'None'}\n"
        return text.replace("clock\n", f"clock\n{imports}").replace("clock.stale", "fresh") + helper

    ollama.script("I cannot tell.")
    ollama.default = editing(adding)
    reply = batch(TASK, matching="stale")
    assert [entry["error"] for entry in reply["failed"]] == ["twice"]
    assert (after(store, reply).count("def fresh"), after(store, reply).count("import time")) == (1, 1)


def test_a_fault_of_our_own_fails_one_file_and_no_other(batch, ollama, project, monkeypatch):
    for name in "abc":
        (project / f"{name}.py").write_text(PYTHON)
    for method, path in (("units", "a.py"), ("assemble", "b.py")):

        def failing(self, file, *rest, path=path, sound=getattr(Rewrite, method)):  # noqa: B008
            if file.target == path:
                raise RecursionError
            return sound(self, file, *rest)

        monkeypatch.setattr(Rewrite, method, failing)
    ollama.default = editing(migrated)
    reply = batch(TASK)
    assert (reply["changed"], [entry["path"] for entry in reply["failed"]]) == (1, ["a.py", "b.py"])


def test_a_file_that_is_set_aside_until_its_turn_comes_out_the_same(batch, ollama, project, store, monkeypatch):
    (project / "a.py").write_text(PYTHON)
    ollama.default = "Works it out."
    kept = after(store, batch("Describe each.", only="comments", missing=True))
    monkeypatch.setattr("local_coding_slm.jobs.batch._FILES_KEPT_PARSED", 0)
    assert after(store, batch("Describe each.", only="comments", missing=True)) == kept != PYTHON


def test_a_kind_that_only_the_task_implies_does_not_refuse_a_file_that_has_no_proof(batch, ollama, project, store):
    (project / "a.py").write_text("def one():\n    return 1\n")
    (project / "b.yml").write_text("port: 1\n")
    ollama.default = lambda chat: "```yaml\n# Where.\nport: 1\n```" if "port: 1" in str(chat) else "Works it out."
    mixed, proved = (store.load(batch("Add comments.", files)["id"]) for files in (".", "a.py"))
    assert (mixed.changes[1].after, mixed.only, proved.only) == ("# Where.\nport: 1\n", None, "comments")
    assert batch("Add comments.", "b.yml", only="comments")["failed"][0]["error"] == "invalid_input"
