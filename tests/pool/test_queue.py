import signal
import sys
import threading

import pytest

from tests.support.scripted_ollama import answer, prompt_of
from tests.support.waiting import PATIENCE, until

# A server that stands still for most of a second loses its place, as one may on a busy machine.
PATIENT_SERVER = (
    f"import sys; from local_coding_slm.pool import tickets; tickets._FRESH_SECONDS = {PATIENCE};"
    "sys.argv[1:] = ['serve']; from slm_console.cli.entry import main; main()"
)


def held(ollama):
    gate = threading.Event()
    ollama.script(answer("Held.", after=gate))
    return gate


def queued(server, count):
    until(lambda: server.call("local_status").json["queued"] == count)


@pytest.mark.long
def test_17_calls_from_three_servers_take_turns_and_waiting_is_no_timeout(start_server, ollama, cli, journal):
    ollama.default = answer("Done.", after=0.3)
    servers = [start_server(f"client-{number}", SLM_FAST_TIMEOUT="3") for number in range(3)]
    calls = [servers[number % 3].begin("local_explain", task=f"Call {number}.") for number in range(17)]
    results = [call.result() for call in calls]
    assert {result.text for result in results} == {"Done."}
    assert ollama.most_at_once == 1
    until(lambda: [call.status for call in journal.latest(17)] == ["ok"] * 17)
    logged = cli("log", "--json").stdout
    assert all(result.call_id in logged for result in results)
    assert logged.count('"status": "ok"') == 17


def test_first_come_is_first_served_across_servers(start_server, ollama):
    gate = held(ollama)
    servers = [start_server(command=[sys.executable, "-c", PATIENT_SERVER]) for _ in range(2)]
    calls = [servers[0].begin("local_explain", task="0")]
    until(lambda: ollama.chats)
    for number in range(1, 6):
        calls.append(servers[number % 2].begin("local_explain", task=str(number)))
        queued(servers[0], number)
    gate.set()
    assert all(call.result().text for call in calls)
    assert [prompt_of(chat)[-1] for chat in ollama.chats] == list("012345")


def test_a_killed_holder_and_a_killed_waiter_block_nobody(start_server, ollama, journal):
    held(ollama)
    holder, waiter, last = start_server(), start_server(), start_server()
    holder.begin("local_explain", task="Hold.")
    until(lambda: ollama.chats and journal.open_counts() == (1, 0))
    waiter.begin("local_explain", task="Wait.")
    queued(last, 1)
    until(lambda: journal.open_counts() == (1, 1))
    pending = last.begin("local_explain", task="Last.")
    queued(last, 2)
    waiter.close()
    holder.close()
    assert pending.result().text
    journal.sweep()
    until(lambda: [call.status for call in journal.latest(3)] == ["interrupted", "interrupted", "ok"])


def test_a_frozen_holder_gives_host_busy_past_its_own_timeout(start_server, ollama):
    held(ollama)
    holder, waiter = start_server(SLM_FAST_TIMEOUT="2"), start_server()
    ollama.routes["/api/chat"] = lambda _: holder.process.send_signal(signal.SIGSTOP) or "Too late."
    holder.begin("local_explain", task="Hold.")
    until(lambda: ollama.chats)
    assert waiter.call("local_explain", task="Wait.").code == "host_busy"


def test_two_slots_admit_two_calls(start_server, ollama):
    gate = threading.Event()
    ollama.default = answer("Done.", after=gate)
    server = start_server(SLM_HOST_SLOTS="2")
    calls = [server.begin("local_explain", task="Explain.") for _ in range(3)]
    until(lambda: len(ollama.chats) == 2)
    queued(server, 1)
    gate.set()
    assert all(call.result().text for call in calls)
    assert ollama.most_at_once == 2
