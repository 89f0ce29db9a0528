import re
import threading

import pytest

from local_coding_slm.config.settings import save_user_settings
from slm_console.mcp_client import call_once
from tests.support.scripted_ollama import Reply, answer, done, failure, token

TOOL_CALL = {
    "message": {"content": "", "tool_calls": [{"function": {"name": "shell", "arguments": {}}}]},
    "done": False,
}
FAILURES = {
    "stream_truncated": Reply([token("PARTIAL")]),
    "malformed_tool_call": Reply([{"error": "error parsing tool call: raw='PARTIAL'"}]),
    "unknown_tool": Reply([token("PARTIAL"), TOOL_CALL, done()]),
    "refusal": answer("I'm sorry, but I can't help with that."),
    "connection_failure": Reply([], drop=True),
    "empty_response": answer(" \n"),
}
each_failure = pytest.mark.parametrize("reason", FAILURES)


def explain(server, **arguments):
    result = server.call("local_explain", task="Explain.", **arguments)
    return result, server.journal.call(result.call_id)


@each_failure
def test_local_first_hands_the_task_back(server, ollama, reason):
    ollama.script(FAILURES[reason])
    result, call = explain(server)
    escalation = result.error["escalation"]
    assert (result.code, escalation["from"], escalation["to"], escalation["reason"]) == (
        reason,
        "fast",
        "premium",
        reason,
    )
    assert escalation["fired_at"] and "yourself" in result.error["next"]
    assert (call.escalation, len(ollama.chats)) == (escalation, 1)
    assert explain(server)[1].escalation is None


@each_failure
def test_to_strong_restarts_once_and_cleanly(server, ollama, reason):
    save_user_settings({"SLM_ESCALATE_TO": "strong"})
    ollama.script(FAILURES[reason], "Strong's answer.")
    result, call = explain(server)
    if reason == "connection_failure":
        assert (result.error["escalation"]["to"], len(ollama.chats)) == ("premium", 1)
        return
    first, second = ollama.chats
    assert (result.text, second["model"], second["messages"]) == (
        "Strong's answer.",
        "devstral-small-2",
        first["messages"],
    )
    assert "PARTIAL" not in str(result.blocks) and reason in result.notes
    assert (call.status, call.tier, call.escalation["to"], call.escalation["reason"]) == (
        "ok",
        "strong",
        "strong",
        reason,
    )


@each_failure
def test_a_second_failure_never_escalates_again(server, ollama, reason):
    save_user_settings({"SLM_ESCALATE_TO": "strong"})
    ollama.script(FAILURES["refusal"], FAILURES[reason])
    result, call = explain(server)
    assert (result.code, len(ollama.chats), call.escalation["reason"]) == (reason, 2, "refusal")
    assert "escalation" not in result.error


def test_a_call_already_on_strong_goes_to_premium(server, ollama):
    save_user_settings({"SLM_ESCALATE_TO": "strong"})
    ollama.script(FAILURES["refusal"])
    escalation = explain(server, model="strong")[0].error["escalation"]
    assert (escalation["from"], escalation["to"]) == ("strong", "premium")


@each_failure
def test_local_only_gives_a_plain_error(server, ollama, reason):
    save_user_settings({"SLM_MODE": "local-only", "SLM_ESCALATE_TO": "strong"})
    ollama.script(FAILURES[reason])
    result, call = explain(server)
    assert (result.code, "escalation" in result.error, call.escalation, len(ollama.chats)) == (reason, False, None, 1)


@each_failure
def test_premium_only_makes_no_request(server, ollama, reason):
    save_user_settings({"SLM_MODE": "premium-only"})
    ollama.script(FAILURES[reason])
    result, call = explain(server)
    assert (result.code, call.escalation, ollama.requests) == ("delegation_paused", None, [])


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (answer("Slow.", after=0.5), None),
        (answer("idk"), None),
        (answer("I can't see the caller, but it adds two numbers."), None),
        (answer("Never.", after=threading.Event()), "timeout"),
        (answer("Cut", done_reason="length"), "output_limit"),
        (failure(500, "out of memory"), "out_of_memory"),
    ],
)
def test_slow_weak_and_otherwise_failed_answers_do_not_escalate(server, ollama, reply, error):
    save_user_settings({"SLM_ESCALATE_TO": "strong", "SLM_FAST_TIMEOUT": "1" if error == "timeout" else None})
    ollama.script(reply)
    _, call = explain(server)
    assert (call.error, call.escalation, call.tier) == (error, None, "fast")


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ('<tool_call>{"name": "ls", "arguments": {}}</tool_call>', "unknown_tool"),
        ("I will read it first.\n<tool_call><function=read_file></function></tool_call>", "unknown_tool"),
        ('[TOOL_CALLS]read_file[ARGS]{"path": "a.py"}', "unknown_tool"),
        ('{"name": "read_file", "arguments": {"path": "a.py"}}', "unknown_tool"),
        ("<tool_call>{oh", "malformed_tool_call"),
    ],
)
def test_a_tool_call_written_as_text_is_no_answer(server, ollama, text, code):
    ollama.script(text)
    assert explain(server)[0].code == code


def test_the_mode_command_reaches_a_running_server(server, cli):
    assert cli("mode", "premium-only").stdout == "premium-only\n"
    assert explain(server)[0].code == "delegation_paused"
    assert "the environment" in cli("mode", "local-first", env={"SLM_MODE": "local-only"}).stderr
    assert explain(server)[0].text


async def test_a_person_gets_the_step_that_is_worded_for_them(ollama):
    ollama.stop()
    error = (await call_once("slm-check", "local_explain", {"task": "Explain x = 1."})).error
    assert "yourself" in error.as_json()["next"]
    assert error.next_step and not re.search("yourself|For the user", error.next_step)
