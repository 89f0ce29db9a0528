"""Several hosts, their slots and their queues, through the caller that every tool uses."""

import asyncio
import threading
from collections import Counter
from dataclasses import replace

import pytest

from local_coding_slm.backends.base import Message
from local_coding_slm.calls.completion import ModelCaller
from local_coding_slm.calls.recorder import Recorder
from local_coding_slm.config.settings import load_settings
from local_coding_slm.errors import SlmError
from local_coding_slm.journal.records import Call
from local_coding_slm.pool import health, tickets
from local_coding_slm.pool.pool import Pool
from tests.support.scripted_ollama import FAST, STRONG, Reply, answer, failure, prompt_of, token
from tests.support.waiting import PATIENCE, eventually


@pytest.fixture(autouse=True)
def no_hurry(monkeypatch):
    """On a busy machine, a slow host must not count as unknown, nor a waiter that was held up as dead."""
    monkeypatch.setattr(health, "_PATIENCE_SECONDS", PATIENCE)
    monkeypatch.setattr(tickets, "_FRESH_SECONDS", PATIENCE)


@pytest.fixture
async def caller():
    """Makes a caller with a pool of its own, as another server would have."""
    pools = []

    async def make(tier="fast", **fields):
        pools.append(pool := Pool(load_settings()))
        recorder = Recorder(Call("local_code", "test"), None, capture=False)
        return ModelCaller(pool, tier, await pool.window(tier), recorder, **fields)

    yield make
    for pool in pools:
        await pool.aclose()


def ask(model, text="Go.", max_tokens=100):
    return asyncio.ensure_future(model.ask([Message("user", text)], max_tokens))


def hold(*hosts):
    gate = threading.Event()
    for host in hosts:
        host.default = answer("Done.", after=gate)
    return gate


def queue_of(model):
    return model.pool.hosts[0].queue


async def test_requests_fill_every_slot_of_every_host(use_hosts, caller):
    first, second = use_hosts({"slots": 2}, {"slots": 3})
    gate, takers = hold(first, second), []
    model = await caller(on_host=takers.append)
    asked = [ask(model) for _ in range(9)]
    await eventually(lambda: len(first.chats) + len(second.chats) == 5)
    assert (model.slots, Counter(takers), queue_of(model).busy()) == (5, {"h0": 2, "h1": 3}, 2)
    gate.set()
    assert await asyncio.gather(*asked) == ["Done."] * 9
    assert (first.most_at_once, second.most_at_once, queue_of(model).busy()) == (2, 3, 0)


async def test_a_host_that_is_slow_takes_only_what_it_can(use_hosts, caller):
    slow, quick = use_hosts({}, {})
    gate = hold(slow)
    model = await caller()
    asked = [ask(model) for _ in range(10)]
    await eventually(lambda: sum(each.done() for each in asked) == 9)
    gate.set()
    await asyncio.gather(*asked)
    assert (len(slow.chats), len(quick.chats)) == (1, 9)


@pytest.mark.parametrize("same_server", [True, False])
async def test_a_call_waits_for_one_request_of_a_batch_at_most(ollama, caller, same_server):
    gate = hold(ollama)
    batch = await caller(background=True)
    asked = [ask(batch, f"file {number}") for number in range(4)]
    await eventually(lambda: ollama.chats)
    asked.append(ask(replace(batch, background=False) if same_server else await caller(), "urgent"))
    await eventually(lambda: queue_of(batch).waiting() == 4)
    gate.set()
    await asyncio.gather(*asked)
    assert list(map(prompt_of, ollama.chats)) == ["file 0", "urgent", "file 1", "file 2", "file 3"]


async def test_a_long_queue_has_one_ticket_and_a_cancelled_waiter_leaves_it(ollama, caller, slm_home):
    gate = hold(ollama)
    model, watcher = await caller(), await caller()
    asked = [ask(model, str(number)) for number in range(300)]
    await eventually(lambda: queue_of(watcher).waiting() == 299)
    assert len(list(slm_home.rglob("*.ticket"))) == 1
    for each in asked[1:-1]:
        each.cancel()
    await eventually(lambda: queue_of(watcher).waiting() == 1)
    gate.set()
    await asyncio.gather(asked[0], asked[-1])
    assert (list(map(prompt_of, ollama.chats)), list(slm_home.rglob("*.ticket"))) == (["0", "299"], [])


async def test_a_ticket_of_the_first_release_keeps_its_place_and_is_left_alone(ollama, caller, slm_home):
    model = await caller()
    await ask(model)
    [folder] = (slm_home / "state" / "queue").iterdir()
    earlier = folder / f"{1_700_000_000 * 10**9:020}-0a1b2c3d.ticket"
    earlier.touch()
    waiting = ask(model)
    await eventually(lambda: len(list(folder.glob("*.ticket"))) == 2)
    assert (min(folder.glob("*.ticket")), queue_of(model).waiting(), len(ollama.chats)) == (earlier, 2, 1)
    earlier.unlink()
    assert await waiting


async def test_a_request_goes_where_its_model_is_installed_and_rather_where_it_is_loaded(use_hosts, caller):
    lacking, cold, warm = use_hosts({}, {}, {})
    lacking.installed = lacking.installed[1:]
    warm.loaded = [{"name": FAST, "size": 9, "size_vram": 9}]
    await ask(await caller())
    assert (len(lacking.chats), len(cold.chats), len(warm.chats)) == (0, 0, 1)


async def test_fast_and_strong_can_each_keep_a_host(use_hosts, caller):
    small, large = use_hosts({"only": "fast"}, {"only": "strong", "strong_model": STRONG})
    fast, strong = await caller(), await caller("strong")
    await asyncio.gather(*(ask(model) for model in [fast, strong] * 3))
    assert [[chat["model"] for chat in host.chats] for host in (small, large)] == [[FAST] * 3, [STRONG] * 3]


async def test_a_prompt_goes_only_to_a_window_that_holds_it_and_so_does_a_long_answer(use_hosts, caller):
    small, large = use_hosts({"num_ctx": 4096}, {"num_ctx": 32768})
    model = await caller()
    await asyncio.gather(*(ask(model, "word " * 5000) for _ in range(3)))
    assert (model.window, len(small.chats), len(large.chats)) == (32768, 0, 3)
    small.script(answer("Cut", done_reason="length"))
    model = await caller()
    assert await ask(model, max_tokens=4096) == "The scripted answer."
    assert [host.chats[-1]["options"]["num_predict"] for host in (small, large)] == [1638, 4096]


@pytest.mark.parametrize(
    "fault", [Reply([], drop=True), failure(503, "server busy"), failure(500, "out of memory"), failure(500, "oh")]
)
async def test_a_host_that_fails_before_its_first_token_is_passed_over(use_hosts, caller, fault):
    broken, whole = use_hosts({}, {})
    broken.default = fault
    model = await caller()
    assert await asyncio.gather(*(ask(model) for _ in range(4))) == ["The scripted answer."] * 4
    assert (len(broken.chats), len(whole.chats), model.recorder.call.host) == (1, 4, "h1")


async def test_an_answer_that_breaks_off_goes_to_another_host_only_in_a_batch(use_hosts, caller):
    broken, _ = use_hosts({}, {})
    broken.default = Reply([token("PARTIAL")], drop=True)
    with pytest.raises(SlmError, match="broke off"):
        await ask(await caller())
    assert await ask(await caller(background=True)) == "The scripted answer."


async def test_a_host_is_used_again_when_it_returns_and_none_at_all_is_a_connection_failure(use_hosts, caller):
    first, second = use_hosts({}, {})
    first.stop()
    model = await caller()
    await ask(model)
    second.stop()
    with pytest.raises(SlmError) as failed:
        await ask(model)
    assert failed.value.code == "connection_failure"
    first.start()
    assert await ask(model)
    assert len(first.chats) == 1


def test_local_status_has_every_host_and_the_journal_the_one_that_answered(use_hosts, start_server, journal):
    first, second = use_hosts({}, {"slots": 4})
    first.stop()
    server = start_server()
    status = server.call("local_status").json
    assert (status["reachable"], status["host"]) == (True, second.url)
    assert [(host["reachable"], host["slots"]) for host in status["hosts"]] == [(False, 1), (True, 4)]
    call = journal.call(server.call("local_explain", task="Explain.").call_id)
    assert (call.status, call.host, call.escalation) == ("ok", "h1", None)


async def test_a_dead_host_does_not_hide_the_error_of_a_living_one(use_hosts, caller):
    living, dead = use_hosts({}, {})
    model = await caller()
    living.default = failure(500, "out of memory")
    dead.stop()
    with pytest.raises(SlmError) as failed:
        await ask(model)
    assert failed.value.code == "out_of_memory"


async def test_a_single_call_avoids_a_host_that_spills_while_a_better_one_is_free(use_hosts, caller):
    spilling, idle = use_hosts({}, {})
    spilling.loaded = [{"name": FAST, "size": 100, "size_vram": 60}]
    model = await caller()
    await ask(model)
    assert (len(spilling.chats), len(idle.chats)) == (0, 1)
    gate = hold(spilling, idle)
    both = [ask(model), ask(model)]
    await eventually(lambda: spilling.chats)
    gate.set()
    await asyncio.gather(*both)


async def test_ollama_gets_one_request_at_a_time_for_a_model_that_it_serves_so(use_hosts, caller):
    serial, other = use_hosts({"slots": 4}, {"slots": 2})
    serial.model_info = {"general.architecture": "qwen35"}
    gate, one, two = hold(serial, other), await caller(), await caller()
    asked = [ask(model) for model in (one, two) * 3]
    await eventually(lambda: len(serial.chats) + len(other.chats) >= 3)
    gate.set()
    await asyncio.gather(*asked)
    assert (one.slots, serial.most_at_once, other.most_at_once) == (3, 1, 2)


async def test_requests_that_overfill_a_shared_context_are_asked_again_in_less_company(use_hosts, caller):
    [host] = use_hosts({"backend": "openai", "slots": 4})
    all_in, full = threading.Event(), {"error": "Context size has been exceeded."}
    host.script(*[Reply([token("Beg"), all_in, full])] * 4)
    model = await caller()
    asked = [ask(model) for _ in range(4)]
    await eventually(lambda: len(host.chats) == 4)
    all_in.set()
    assert await asyncio.gather(*asked) == [host.default] * 4 and model.slots == 2
    host.default = Reply([full])
    with pytest.raises(SlmError, match="slots share") as raised:
        await ask(model)
    assert (raised.value.code, model.slots) == ("host_busy", 1)
