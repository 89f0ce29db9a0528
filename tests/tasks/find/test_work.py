import asyncio
import json
import re
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from local_coding_slm.calls.recorder import Recorder
from local_coding_slm.config.settings import load_settings
from local_coding_slm.journal.records import Call
from local_coding_slm.tasks.find.work import FindRequest, FindWork
from local_coding_slm.workspace.root import Workspace
from tests.support.config_files import CONFIG_FILES
from tests.support.fake_secrets import fake_secrets
from tests.support.scripted_ollama import answer, prompt_of

RETRY = "function nextWait(attempt) {\n  // Doubles each time.\n  return retryDelay * 2 ** attempt;\n}"
QUOTE = re.compile(r"^(\S+):(\d+)-(\d+)(?: \(.*\))?\n(`{3,})\n((?s:.*?))\n\4$", re.MULTILINE)


@pytest.fixture
def ollama(ollama):
    ollama.default = '{"passages": [1]}'
    return ollama


@pytest.fixture
def project(project):
    (project / "net.js").write_text(f"function connect() {{\n  return open();\n}}\n\n{RETRY}\n")
    (project / "notes.md").write_text("A delay is annoying.\n")
    return project


def find(server, question="Where is the retry delay computed?", **arguments):
    return server.call("local_find", question=question, **arguments)


def test_the_chosen_definition_is_copied_from_the_file(server, ollama):
    text = find(server).text
    assert text.startswith(f"net.js:5-8 (nextWait)\n```\n{RETRY}\n```\n\nRead 2 files, 9 lines in all")
    assert "connect" not in prompt_of(ollama.chats[0])


@pytest.mark.parametrize("selector", [":1-3", "::connect"])
def test_a_selector_limits_the_search(server, selector):
    assert find(server, "Which function retries?", files=[f"net.js{selector}"]).text.startswith("net.js:1-3 (connect)")


def test_finding_nothing_is_an_answer(server, ollama):
    ollama.default = '{"passages": []}'
    assert find(server).text.startswith("Nothing found: the model chose none")
    ollama.default = "Pardon?"
    assert "by their words" not in find(server, "zzzzqq").text


@pytest.mark.parametrize("reply", ["It is in evil.py:1-2.", '{"passages": [77]}', answer("[1", done_reason="length")])
def test_an_answer_that_points_nowhere_leaves_the_ranking(server, ollama, reply):
    ollama.default = reply
    text = find(server).text
    assert "by their words alone" in text and RETRY in text and "evil" not in text


def test_secrets_reach_neither_model_nor_reply_and_what_is_skipped_is_named(server, ollama, project):
    token, body = fake_secrets()["GitHub"], "retry/delay/" + "Ab1" * 17
    (project / ".env").write_text("RETRY_DELAY=hush\n")
    (project / "leaky.py").write_text(f"def retry_delay():\n    return '{token}'\n\n\ndef delay_twice():\n    pass\n")
    (project / "key.txt").write_text("-----BEGIN RSA PRIV" + "ATE KEY-----\n" + f"{body}\n" * 90)
    (project / "logo.png").write_bytes(b"\x89PNG\0retry delay")
    (project / f"{token}.txt").write_text("retry delay")
    (project / ".gitignore").write_text("out/\n")
    (project / "out").mkdir()
    (project / "out" / "built.js").write_text(RETRY)
    with (project / "huge.log").open("wb") as huge:
        huge.truncate(51 << 20)
    ollama.default = '{"passages": [1, 2, 3]}'
    text = find(server).text
    assert not any(word in text + json.dumps(ollama.chats) for word in (token, body, "hush", "built.js"))
    assert "delay_twice" in prompt_of(ollama.chats[0])
    for line in ("Skipped, secret: .env", "leaky.py line 1", "not text: logo.png", "over 50 MiB: huge.log"):
        assert line in text


@pytest.mark.parametrize(
    ("name", "form"),
    [
        *((name, CONFIG_FILES[name]) for name in ("docker-compose.yml", "settings.py", "appsettings.json")),
        ("pod.yaml:2-3", "- name: DB_PASSWORD\n  value: §\n- name: billing\n"),
        ("app.log", "2026-01-01 10:00:00 billing password=§ ok\n"),
    ],
)
def test_a_password_is_withheld_and_the_lines_around_it_are_found(server, ollama, project, name, form):
    (project / name.partition(":")[0]).write_text(form.replace("§", "Tr0ub4dor"))
    for text in (find(server, "What is the billing password?", files=[name]).text, prompt_of(ollama.chats[0])):
        assert ("billing" in text, "[withheld]" in text, "Tr0ub4dor" in text) == (True, True, False)


def test_a_request_has_twelve_files_at_most(server, ollama, project):
    for number in range(30):
        (project / f"f{number}.txt").write_text("retry delay\n")
    assert find(server).text
    assert len(re.findall(r"^\[\d+\] ", prompt_of(ollama.chats[0]), re.MULTILINE)) == 12


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"question": "???"}, "invalid_input"),
        ({"question": fake_secrets()["GitHub"]}, "secret_detected"),
        ({"files": ["gone.log"]}, "file_not_found"),
        ({"files": [".."]}, "outside_workspace"),
    ],
)
def test_bad_input_gets_its_code(server, ollama, arguments, code):
    assert (find(server, **arguments).code, ollama.chats) == (code, [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_windows_saves_it_gives_the_same_quote(server, project, encoding):
    (project / "menu.txt").write_bytes("Über uns\r\nDas Café öffnet früh.\r\n".encode(encoding))
    text = find(server, "Wann öffnet das CAFÉ?").text
    assert text.startswith("menu.txt:1-2\n```\nÜber uns\nDas Café öffnet früh.\n```")


def test_the_command_reads_a_pipe_of_more_than_a_call_can_carry(ollama, cli):
    calm = "".join(f"2026-01-01 10:00:00 INFO request {number} served\n" for number in range(15_000))
    ran = cli("find", "Why did it stop?", "-", input=f"{calm}2026-01-01 10:00:01 FATAL disk \x1b[31mfull\n{calm}")
    assert ran.returncode == 0, ran.stderr
    assert "stdin:15001-15001" in ran.stdout and "FATAL disk" in ran.stdout and "\x1b" not in ran.stdout


LINES = [
    "",
    " ",
    "def retry():",
    "    delay = 1",
    "```",
    "x.py:1-2",
    "é retry\f\u2028",
    "10:00:00 ERROR 7",
    "retry " * 70,
]
ANSWERS = st.text() | st.lists(st.integers(-1, 6)).map(lambda numbers: json.dumps({"passages": numbers}))


@settings(max_examples=50)
@given(st.lists(st.lists(st.sampled_from(LINES), max_size=70), min_size=3, max_size=3), st.booleans(), ANSWERS)
def test_whatever_the_model_answers_each_quoted_line_is_in_that_file_at_that_number(tmp_path, texts, crlf, said):
    files = dict(zip(("a.py", "b.log", "c.md"), texts, strict=True))
    for name, lines in files.items():
        (tmp_path / name).write_bytes(("\r\n" if crlf else "\n").join([*lines, "retry"]).encode())

    async def ask(*_):
        return said

    recorder = Recorder(Call("local_find", "test"), None, capture=False)
    work = FindWork(FindRequest(question="retry delay"), load_settings(), lambda: Workspace(tmp_path), recorder)
    reply = asyncio.run(work(SimpleNamespace(ask=ask, window=16384)))
    quotes = QUOTE.findall(reply.text)
    assert len(reply.text.encode()) <= 4096 and (quotes or reply.text.startswith("Nothing found"))
    for path, first, last, _, quoted in quotes:
        assert quoted.split("\n") == [*files[path], "retry"][int(first) - 1 : int(last)]
