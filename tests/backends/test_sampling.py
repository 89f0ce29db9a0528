"""A request's sampling reaches either kind of host."""

from local_coding_slm.backends.base import ChatRequest, Message
from local_coding_slm.backends.registry import make_backend
from local_coding_slm.config.settings import load_settings
from tests.support.scripted_ollama import FAST


async def test_heat_and_seed_are_the_requests_own_and_repetition_is_free(host):
    backend = make_backend(load_settings())
    for sampling in ({}, {"temperature": 0.8, "seed": 0, "stop": ("END",)}):
        await backend.chat(ChatRequest(FAST, [Message("user", "Hello.")], 10, 4096, **sampling), lambda _: None)
    await backend.aclose()
    sent = [chat.get("options", chat) for chat in host.chats]
    assert [(each["temperature"], each.get("seed")) for each in sent] == [(0.2, None), (0.8, 0)]
    assert [each.get("stop") for each in sent] == [None, ["END"]]
    assert {(each["presence_penalty"], each["repeat_penalty"]) for each in sent} == {(0, 1)}
