"""What only the servers with OpenAI's API do or say."""

import threading

import pytest

from local_coding_slm.config.settings import load_settings, save_user_settings
from tests.support.scripted_ollama import Reply, answer, failure
from tests.support.scripted_openai import DONE, choice, event
from tests.support.waiting import until

KEY = "open-sesame"
BEGUN = choice(content="PARTIAL")
VLLM_OVERFLOW = "This model's maximum context length is 4096 tokens and your request has 5000 input tokens"
STUDIO_OVERFLOW = "Trying to keep the first 111490 tokens when context the overflows."
ENDINGS = {
    "done with no reason": (Reply([BEGUN, DONE]), "stream_truncated"),
    "aborted": (Reply([BEGUN, choice("abort"), DONE]), "stream_truncated"),
    "an error after the reason": (Reply([BEGUN, choice("stop"), event({"error": "oh"}), DONE]), "stream_truncated"),
    "an older error event": (Reply([BEGUN, b'error: {"code": 500, "message": "oh"}\n\n', DONE]), "stream_truncated"),
    "filtered": (Reply([BEGUN, choice("content_filter"), DONE]), "refusal"),
    "loading": (failure(503, "Loading model"), "host_busy"),
    "rate limit": (failure(429, "slow down"), "host_busy"),
    "vLLM overflow": (Reply([{"object": "error", "message": VLLM_OVERFLOW}], status=400), "input_too_large"),
    "vLLM model": (failure(404, "The model `x` does not exist."), "model_not_found"),
    "LM Studio overflow": (Reply([b"event: error\n", event({"error": STUDIO_OVERFLOW})]), "input_too_large"),
    "context shifted": (answer("PARTIAL", prompt_eval_count=16000, eval_count=900), "input_too_large"),
    "a tool call": (
        Reply([choice(tool_calls=[{"function": {"name": "ls", "arguments": "{}"}}]), choice("tool_calls"), DONE]),
        "unknown_tool",
    ),
    "half a tool call": (
        Reply([choice(tool_calls=[{"function": {"name": "ls", "arguments": "{"}}]), choice("tool_calls"), DONE]),
        "malformed_tool_call",
    ),
}


def explain(server, task="Explain."):
    return server.call("local_explain", task=task, max_tokens=100)


@pytest.mark.parametrize(("reply", "code"), ENDINGS.values(), ids=ENDINGS)
def test_only_a_stop_ends_an_answer(server, openai, reply, code):
    openai.script(reply)
    result = explain(server)
    assert (result.code, "PARTIAL" in str(result.blocks)) == (code, False)


def test_comments_crlf_and_a_missing_end_do_no_harm(server, openai):
    openai.script(Reply([b": ping\r\n\r\n", BEGUN.replace(b"\n", b"\r\n"), choice("stop"), threading.Event()]))
    assert explain(server).text == "PARTIAL"


def test_thinking_is_switched_off_and_cut_off_where_the_template_opened_it(server, openai):
    openai.default = "Let me see.\n</think>\n\nFour."
    assert explain(server).text == "Four."
    assert openai.chats[0]["chat_template_kwargs"] == {"enable_thinking": False}
    assert explain(server, "What does </think> mean?").text == openai.default


@pytest.mark.parametrize("kind", ["llamacpp", "vllm", "lmstudio"])
@pytest.mark.parametrize(("window", "fits"), [(4096, False), (65536, True)])
def test_the_window_is_the_servers_own(server, openai, kind, window, fits):
    openai.server, openai.window = kind, window
    openai.default = answer("Read.", prompt_eval_count=20_000 + 9)
    result = explain(server, "a " * 20_000)
    assert result.text == "Read." if fits else (result.code, openai.chats) == ("input_too_large", [])
    assert server.call("local_status").json["num_ctx"] == window


@pytest.mark.parametrize(("counts", "whole"), [((3000, 3016), True), ((3000, 3000), False), ((400, 416), False)])
def test_a_prompt_that_lm_studio_cut_in_silence_is_found_out(server, openai, counts, whole):
    openai.server, openai.window = "lmstudio", 4096
    openai.script(*(answer("Read.", prompt_eval_count=count) for count in counts))
    result = explain(server, "qzxjkvw " * 1500)
    assert result.text == "Read." if whole else result.code == "input_too_large"


def test_a_model_that_lm_studio_has_not_loaded_gets_no_prompt(server, openai):
    openai.server, openai.window = "lmstudio", None
    assert ("Load it" in explain(server).error["next"], openai.chats) == (True, [])


def test_ollama_is_not_spoken_to_through_this_api(server, openai):
    openai.server, openai.routes["/api/version"] = "library", Reply([{"version": "0.24.0"}])
    assert ("SLM_BACKEND=ollama" in explain(server).error["next"], openai.chats) == (True, [])


def test_any_name_that_the_server_lists_may_be_used_and_a_wrong_one_gets_the_list(server, openai):
    openai.installed = [{"name": "Qwen/Qwen3-Coder-30B"}]
    assert "Qwen/Qwen3-Coder-30B" in explain(server).error["message"]
    save_user_settings({"OLLAMA_FAST_MODEL": "qwen/qwen3-coder-30b"})
    assert explain(server).text and openai.chats[0]["model"] == "Qwen/Qwen3-Coder-30B"


def test_the_key_goes_with_every_request_and_into_no_reply(server, openai):
    save_user_settings({"SLM_API_KEY": KEY})
    openai.script(failure(401, f"Invalid API Key {KEY}"), failure(500, f"Bearer {KEY} upset me"))
    refused, echoed = explain(server), explain(server)
    assert (refused.code, openai.logins) == ("invalid_settings", {f"Bearer {KEY}"})
    assert KEY not in str([refused.raw, echoed.raw, server.call("local_status").raw, load_settings()])


def test_a_saved_key_does_not_follow_a_url_from_elsewhere(monkeypatch):
    save_user_settings({"SLM_API_KEY": KEY, "SLM_BACKEND": "openai"})
    monkeypatch.setenv("OLLAMA_BASE_URL", "http://127.0.0.1:8")
    assert load_settings().api_key is None


def test_each_host_gets_its_own_key_alone(use_hosts, start_server):
    hosts = use_hosts({"backend": "openai", "api_key": KEY}, {"backend": "openai"}, {})
    start_server().call("local_status")
    assert [host.logins for host in hosts] == [{f"Bearer {KEY}"}, {None}, {None}]


def test_no_connection_is_kept_for_the_server_to_close_under_the_next_request(server, openai):
    assert explain(server).text
    until(lambda: not openai._sockets)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("llamacpp", {"repeat_penalty": 1}),
        ("vllm", {"repetition_penalty": 1}),
        ("lmstudio", {"repeat_penalty": 1, "reasoning_effort": "none"}),
    ],
)
def test_each_server_is_told_in_its_own_words_not_to_penalise_repetition(server, openai, kind, options):
    openai.server = kind
    explain(server)
    assert openai.chats[0].items() >= (options | {"presence_penalty": 0}).items()


@pytest.mark.parametrize(("thought", "taken"), [('{"n": 4}', True), ('Perhaps {"n": 4}', False)])
def test_schema_bound_json_that_comes_as_thinking_is_the_answer(server, openai, thought, taken):
    openai.default = Reply([choice(reasoning_content=thought), choice("stop"), DONE])
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    result = server.call("local_task", kind="extract", instruction="The count.", text="four", jsonSchema=schema)
    assert result.json == {"n": 4} if taken else result.code == "empty_response"
    assert explain(server).code == "empty_response"
