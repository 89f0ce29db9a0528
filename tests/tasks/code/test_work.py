import pytest

from local_coding_slm.calls.budget import estimate_tokens
from local_coding_slm.config.settings import save_user_settings
from tests.support import batches
from tests.support.proposals import block
from tests.support.scripted_ollama import failure, prompt_of

SMALL = "def f(a):\n    return a + 1\n\n\ndef g(a):\n    return a * 2\n"
ONLY_F = "def f(a):\n    return a + 5\n"
LONG = "import os\n\n\n" + "\n\n".join(
    f"def step_{n}(a):\n    b = os.go(a, {n})\n    return b + {n}\n" for n in range(1000)
)


def save(server, task, files=("a.py",), **arguments):
    return server.call("local_refactor", task=task, files=files, save=True, **arguments)


def applied(cli, reply, file):
    assert (done := cli("apply", reply.call_id)).returncode == 0, done.stderr
    return file.read_text()


@pytest.mark.parametrize(("path", "task"), [("a.py", "Subtract in step_700."), ("a.py::step_700", "Subtract.")])
def test_one_function_of_5000_lines_changes_in_a_small_window(server, ollama, project, cli, path, task):
    (project / "a.py").write_text(LONG)
    ollama.script(answer := block("a.py", "def step_700(a):\n    b = os.go(a, 700)\n    return b - 700\n"))
    reply = save(server, task, [path])
    [chat] = ollama.chats
    assert LONG.count("\n") > 5000 and chat["options"]["num_ctx"] == 16384
    assert (
        "import os" in prompt_of(chat) and "def step_700" in prompt_of(chat) and "def step_701" not in prompt_of(chat)
    )
    assert estimate_tokens(answer) < estimate_tokens(LONG) / 10
    assert reply.text.startswith("a.py: code changed: step_700\n")
    assert applied(cli, reply, project / "a.py") == LONG.replace("b + 700", "b - 700")


@pytest.mark.parametrize(
    ("path", "code", "said"),
    [
        ("a.py", "input_too_large", "step_0 4-6"),
        ("a.py::nope", "invalid_input", "step_0 4-6"),
        ("a.py:9000-9100", "invalid_input", "selects no lines"),
        ("b.py::f", "file_not_found", "does not exist"),
    ],
)
def test_what_cannot_be_shown_is_refused_with_the_way_to_select(server, ollama, project, path, code, said):
    (project / "a.py").write_text(LONG)
    error = save(server, "Tidy up.", [path]).error
    assert (error["error"], ollama.chats) == (code, []) and said in error["message"]


def test_selectors_and_globs_work_in_the_reading_tools_and_a_real_name_wins(server, ollama, project):
    for name, text in {"a.py": SMALL, "b.txt": "one\ntwo\n", "b.txt:2": "odd\n", "c.txt": "three\n"}.items():
        (project / name).write_text(text)
    server.call("local_explain", task="Explain.", files=["a.py::g", "*.txt"])
    server.call("local_task", kind="summarize", instruction="Briefly.", files=["a.py:1-2", "b.txt:2"])
    explained, summarized = map(prompt_of, ollama.chats)
    assert "a * 2" in explained and "a + 1" not in explained and "three" in explained
    assert "a + 1" in summarized and "a * 2" not in summarized and "odd" in summarized


def test_a_file_of_some_length_is_asked_for_by_definition(server, ollama, project):
    (project / "a.py").write_text(LONG[: LONG.index("def step_60")])
    save(server, "Subtract in step_7.")
    assert "only with the definitions that you change" in prompt_of(ollama.chats[0])


@pytest.mark.parametrize(("reply", "goes"), [("YES", True), ("No.", False), (block("a.py", ONLY_F), False)])
def test_a_whole_file_that_lacks_a_named_definition_is_asked_about_once(server, ollama, project, cli, reply, goes):
    (project / "a.py").write_text(SMALL)
    ollama.script(block("a.py", ONLY_F), reply)
    saved = save(server, "Let's remove g, and use 5 in f.")
    assert len(ollama.chats) == 2 and "leaves out: g" in prompt_of(ollama.chats[1])
    assert applied(cli, saved, project / "a.py") == (ONLY_F if goes else SMALL.replace("+ 1", "+ 5"))


@pytest.mark.parametrize("only", [None, "any"])
def test_a_task_that_asks_only_for_comments_changes_no_code_unless_that_is_turned_off(server, ollama, project, only):
    (project / "a.py").write_text(SMALL)
    ollama.default = block("a.py", SMALL.replace("    return a + 1", '    """One more."""\n    return a - 7'))
    reply = save(server, "Add docstrings. Use Google style.", **({"only": only} if only else {}))
    assert "One more" in reply.text
    assert ("a - 7" in reply.text, "`only: any`" in reply.notes) == (bool(only), not only)


def test_a_revision_keeps_the_selection(server, ollama, project, cli):
    (project / "a.py").write_text(SMALL)
    ollama.script(block("a.py", ONLY_F), block("a.py", SMALL.replace("+ 1", "+ 6").replace("* 2", "* 3")))
    first = save(server, "Add five.", ["a.py::f"])
    second = server.call("local_refactor", task="No, six.", revise=first.call_id)
    assert applied(cli, second, project / "a.py") == SMALL.replace("+ 1", "+ 6")


@pytest.mark.parametrize("second", ["def f(a):\n    return a + 5\n", "STEP = 5\n"])
def test_a_problem_goes_back_once_and_the_repair_may_be_whole_or_a_mend(server, ollama, project, cli, second):
    (project / "a.py").write_text(SMALL)
    ollama.script(
        block("a.py", "def f(a):\n    # It takes a step of some size.\n    return a + STEP\n"), block("a.py", second)
    )
    reply = save(server, "Add five in f.")
    assert "STEP is used but not defined" in prompt_of(ollama.chats[1])
    assert reply.text.startswith("a.py: ") and server.journal.call(reply.call_id).escalation is None
    scope = {}
    exec(applied(cli, reply, project / "a.py"), scope)
    assert (scope["f"](1), scope["g"](1)) == (6, 2)


@pytest.mark.parametrize(("repairs", "second"), [("0", "Unused."), ("1", "No idea."), ("1", failure(500, "boom"))])
def test_a_problem_that_remains_stands_first(server, ollama, project, repairs, second):
    save_user_settings({"SLM_REPAIRS": repairs})
    (project / "a.py").write_text(SMALL)
    ollama.script(block("a.py", "def f(a):\n    return a + STEP\n"), second)
    reply = save(server, "Add five in f.")
    assert reply.text.startswith("Check before applying:\nIn a.py, line 2, STEP is used but not defined")
    assert len(ollama.chats) == 1 + int(repairs)


def test_a_patch_that_does_not_parse_is_held_until_it_is_revised(server, ollama, project, cli):
    (project / "a.py").write_text(SMALL)
    ollama.default = block("a.py", "def f(a):\n    return (a + 5\n")
    held = save(server, "Add five in f.")
    assert held.text.startswith("Held") and " apply " not in held.text
    assert cli("apply", held.call_id).returncode == 1
    ollama.default = block("a.py", SMALL.replace("+ 1", "+ 5"))
    revised = server.call("local_code", task="Close the bracket.", revise=held.call_id)
    assert "return (a + 5" in prompt_of(ollama.chats[-1])
    assert applied(cli, revised, project / "a.py") == SMALL.replace("+ 1", "+ 5")
    assert "cannot be revised" in server.call("local_code", task="Again.", revise=revised.call_id).error["message"]


def test_a_revision_is_one_patch_against_the_same_base(server, ollama, project, cli):
    (project / "a.py").write_text(SMALL)
    ollama.script(
        block("a.py", "def f(a):\n    return a + 5\n") + block("b.py", "x = 1"),
        block("a.py", "def g(a):\n    return a * 3\n"),
    )
    first = save(server, "Add five in f, and write b.py.")
    second = server.call("local_refactor", task="Also triple in g.", revise=first.call_id, files=["b.py"])
    assert second.text.startswith("a.py: code changed: f, g\n")
    assert applied(cli, second, project / "a.py") == SMALL.replace("+ 1", "+ 5").replace("* 2", "* 3")
    assert (project / "b.py").read_text() == "x = 1\n"


@pytest.mark.parametrize(
    ("path", "selector", "first", "second"),
    [
        ("a.py", "::step_700", "def step_700(a):\n    b = os.go(a, 700)\n    return b - 700\n", "b * 700"),
        ("a.py", "::step_700", "def step_700(a):\n    b = os.go(a, 700)\n    return (b - 700\n", "b * 700)"),
        ("a.txt", ":3505-3507", "    b = os.go(a, 700)\n    return b - 700\n\n", "b * 700"),
    ],
)
@pytest.mark.long
def test_a_patch_for_a_long_file_is_revised_where_it_changed(
    server, ollama, project, cli, path, selector, first, second
):
    (project / path).write_text(LONG)
    ollama.default = block(path, first)
    patch = save(server, "Subtract.", [path + selector])
    ollama.default = block(path, answer := first.replace("b - 700", second))
    revised = server.call("local_code", task="No, multiply.", revise=patch.call_id)
    assert "b - 700" in prompt_of(ollama.chats[-1]) and "go(a, 702)" not in prompt_of(ollama.chats[-1])
    product = answer.partition("return ")[2].strip()
    assert applied(cli, revised, project / path) == LONG.replace("b + 700", product)


def test_questions_are_passed_on_and_not_repaired(server, ollama, project):
    (project / "a.py").write_text(SMALL)
    ollama.script("Which function?")
    assert (save(server, "Change it.").text, len(ollama.chats)) == ("Which function?", 1)


@pytest.mark.parametrize(("encoding", "end"), [("cp1252", "\r\n"), ("utf-16", "\n"), ("utf-8-sig", "\r")])
def test_a_file_keeps_its_encoding_and_line_endings(server, ollama, project, cli, encoding, end):
    (project / "a.c").write_bytes(f"// Größe in €{end}int size = 1;{end}".encode(encoding))
    ollama.script(block("a.c", "// Größe in €\nint size = 2;"))
    assert cli("apply", save(server, "Set size to 2.", ["a.c"]).call_id).returncode == 0
    assert (project / "a.c").read_bytes() == f"// Größe in €{end}int size = 2;{end}".encode(encoding)


def test_a_task_may_name_a_file_by_its_absolute_path(server, ollama, project, cli):
    ollama.script(block(f"{project}/src/new.py", "x = 1"))
    reply = save(server, f"Write {project}/src/new.py.", [])
    assert str(project) not in prompt_of(ollama.chats[0])
    assert applied(cli, reply, project / "src" / "new.py") == "x = 1\n"


def test_a_limit_that_cannot_be_proved_is_refused_before_any_request(server, ollama, project):
    (project / "a.go").write_text("package a\n")
    assert "cannot be proved" in save(server, "Type it.", ["a.go"], only="annotations").error["message"]
    assert not ollama.chats


def test_without_save_a_partial_answer_says_so(server, ollama):
    ollama.script(answer := block("a.py", "def f(a):\n    return a + 5\n"))
    reply = server.call("local_code", task="Add five in f.", files=[{"path": "a.py", "content": SMALL}])
    assert reply.text == answer and "only a part of a.py" in reply.notes


@pytest.mark.long
def test_a_batchs_long_file_takes_several_requests_and_keeps_its_code(server, ollama, project, cli):
    def documenting(chat):
        shown = prompt_of(chat).split("```")[1].removeprefix("python\n")
        return block("a.py", shown.replace("(a):\n", '(a):\n    """A step."""\n').replace("b +", "b -"))

    (project / "a.py").write_text(old := LONG[: LONG.index("\n\ndef step_400")])
    ollama.default = documenting
    reply = server.call("local_batch", task="Add docstrings.", files=["a.py"], only="comments")
    assert len(ollama.chats) > 3 and reply.json["failed"] == []
    assert applied(cli, reply, project / "a.py") == old.replace("(a):\n", '(a):\n    """A step."""\n')


def test_a_file_is_renamed_and_another_deleted(server, ollama, project, cli):
    for name in ("a.py", "b.py"):
        (project / name).write_text(SMALL)
    ollama.script(block("c.py", ONLY_F) + "REMOVE b.py\nRENAME a.py c.py")
    reply = save(server, "Delete b.py. Rename a.py to c.py, and use 5 in f.", ["a.py", "b.py"])
    assert "b.py: removed: f, g" in reply.text
    assert applied(cli, reply, project / "c.py") == SMALL.replace("+ 1", "+ 5")
    assert [path.name for path in project.iterdir()] == ["c.py"]


def test_a_request_for_tests_says_how_to_import_the_code(server, ollama, project):
    (project / "lib").mkdir()
    (project / "lib" / "a.py").write_text(SMALL)
    server.call("local_batch", task="Write tests.", files=["lib/a.py"], target="tests/test_{stem}.py")
    assert "`from lib.a import f`" in prompt_of(ollama.chats[0])


def test_one_file_of_a_batch_is_revised_and_the_rest_are_carried_over(server, ollama, project, cli):
    paths = batches.write_modules(project, 14)
    ollama.default = batches.commenting
    first = server.call("local_batch", task=batches.TASK, files=["src"], only="comments").json["id"]
    assert server.call("local_code", task="Shorter.", revise=first).code == "input_too_large"
    assert "cannot prove" in server.call("local_code", task="Shorter.", revise=first, only="additions").error["message"]
    ollama.script(block(paths[3], batches.module(3, "# Three.\n").replace("+", "-")))
    reply = server.call("local_code", task="A shorter comment.", revise=first, files=[paths[3]])
    assert "byte for byte" in reply.text
    assert applied(cli, reply, project / paths[3]) == batches.module(3, "# Three.\n")
    assert (project / paths[4]).read_text() == batches.module(4, "# Adds 4.\n")
