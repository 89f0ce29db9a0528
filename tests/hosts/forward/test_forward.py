"""The forward's process: its failures, its reconnects, and the calls that pass through it."""

import asyncio
import http.client
import json
import os
import random
import shutil
import socket
import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from local_coding_slm.config.settings import load_folders, load_settings
from slm_console.hosts import faults
from slm_console.hosts.faults import HopError
from slm_console.hosts.forward.status import status_path
from slm_console.hosts.ssh.config import resolve_route
from slm_console.hosts.ssh.link import MISSED_PINGS, PING_SECONDS
from slm_console.hosts.ssh.paramiko_link import ParamikoLink
from slm_console.hosts.ssh.prompts import Prompts
from slm_console.hosts.survey import survey_hosts
from tests.support.ports import spare_port
from tests.support.scripted_ollama import Reply, token
from tests.support.sshd import ALIAS, RemoteHost, accepts
from tests.support.waiting import until

pytestmark = pytest.mark.long

either_ssh = pytest.mark.parametrize("client", [{}, {"BindAddress": "127.0.0.1"}], ids=["paramiko", "system"])


def chain():
    return asyncio.run(survey_hosts(load_settings())).chain


def answer_has_begun(journal):
    return any(call.first_token_ms is not None for call in journal.latest(1))


def test_add_and_up_give_a_checked_chain_on_loopback_only(host, cli):
    host.start()
    ports = ("--local-port", host.local_port, "--remote-port", host.far_port)
    assert cli("host", "add", "downstairs", "--ssh", ALIAS, "--ssh-config", host.config, *ports).returncode == 0
    done = cli("tunnel", "up", "--json")
    assert done.returncode == 0, done.stderr
    shown = json.loads(done.stdout)
    assert [hop["state"] for hop in shown["hops"][:4]] == ["ok"] * 4
    listening = [row.laddr for row in psutil.Process(shown["pid"]).net_connections() if row.status == "LISTEN"]
    assert listening == [("127.0.0.1", host.local_port)]
    assert stat.S_IMODE(status_path(load_folders()).stat().st_mode) == 0o600

    assert "Stopped" in cli("tunnel", "down").stdout
    assert not accepts(host.local_port)
    down = cli("tunnel", "status")
    assert (down.returncode, "tunnel up" in down.stdout) == (1, True)


def test_two_at_once_give_one_process(host, cli):
    host.start().choose()
    with ThreadPoolExecutor(2) as threads:
        runs = list(threads.map(lambda _: cli("tunnel", "up", "--json"), range(2)))
    assert [run.returncode for run in runs] == [0, 0]
    assert len({json.loads(run.stdout)["pid"] for run in runs}) == 1
    assert host.log.count("Accepted publickey") == 1


def test_concurrent_bodies_arrive_whole_in_both_directions(host, ollama):
    ollama.routes["/echo"] = lambda body: Reply([body])
    host.start().up()

    def echoes(seed):
        text = random.Random(seed).randbytes(1_500_000).hex()
        connection = http.client.HTTPConnection("127.0.0.1", host.local_port)
        connection.request("POST", "/echo", json.dumps({"text": text}))
        with connection.getresponse() as response:
            return json.load(response) == {"text": text}

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(echoes, range(8))) == [True] * 8


def test_a_crowd_of_short_connections_breaks_nothing_and_leaves_nothing(host):
    process = host.start().up().process()
    until(lambda: host.status.inspection)
    threads_at_rest = process.num_threads()
    with ThreadPoolExecutor(16) as threads:
        assert all(threads.map(lambda _: host.answers(), range(160)))
    assert host.status.reconnects == 0
    until(lambda: process.num_threads() <= threads_at_rest + 4)


def test_a_taken_port_is_reported_with_its_owner(host, cli):
    host.start().choose()
    with socket.create_server(("127.0.0.1", host.local_port)):
        done = cli("tunnel", "up")
    assert done.returncode == 1
    assert f"forward hop: Local port {host.local_port} is taken by" in done.stderr
    assert f"(process {os.getpid()})" in done.stderr
    assert "--local-port" in done.stderr


def test_a_name_that_does_not_resolve(host):
    # A label of over 63 characters fails before any name server is asked.
    host.configure_client(HostName=f"{'a' * 70}.example")
    assert "was not resolved" in host.up().fault.message


@either_ssh
def test_a_refused_connection(host, client):
    host.configure_client(**client)
    assert host.up().fault == faults.refused("127.0.0.1", host.port)
    assert (chain().broken.name, chain().tunnel) == ("SSH", "down")


def test_a_port_that_is_not_ssh(host):
    with socket.create_server(("127.0.0.1", host.port)) as server:
        threading.Thread(target=lambda: server.accept()[0].close()).start()
        with pytest.raises(HopError, match="does not answer as an SSH server"):
            ParamikoLink(resolve_route(ALIAS, str(host.config)), host.far_port, Prompts(lambda _: None))


@either_ssh
def test_a_failed_login_is_not_tried_again(host, client):
    host.authorize()
    host.configure_client(**client)
    status = host.start(PasswordAuthentication="yes").up("one", "two", "three", keep_trying=True)
    assert (status.state, status.fault.hop) == ("failed", "SSH")
    assert "Login failed" in status.fault.message
    until(lambda: status.process() is None)
    # sshd answers first, and logs afterwards.
    until(lambda: host.log.count("Failed password") >= 3)
    assert host.log.count("Failed password") == 3


def test_with_no_one_to_ask_for_a_password_the_command_says_so(host, cli):
    host.authorize()
    host.start(PasswordAuthentication="yes").choose()
    done = cli("tunnel", "up")
    assert (done.returncode, "needs a password" in done.stderr) == (1, True)
    assert "Failed password" not in host.log


@either_ssh
def test_forwarding_disabled(host, client):
    host.configure_client(**client)
    status = host.start(AllowTcpForwarding="no").up(keep_trying=True)
    assert (status.state, status.fault) == ("failed", faults.forwarding_disabled(host.far_port))


@either_ssh
def test_nothing_listening_on_the_far_side_mends_itself(host, ollama, client):
    ollama.stop()
    host.configure_client(**client)
    assert host.start().up().state == "up"
    assert (chain().broken.name, chain().broken.detail) == ("Ollama", faults.nothing_listening(ollama.port).message)
    ollama.start()
    assert chain().broken is None
    until(lambda: host.status.fault is None)


def test_a_host_that_is_off_is_waited_for_with_a_growing_countdown(host):
    first = host.up(keep_trying=True)
    assert first.state == "retrying"
    until(lambda: host.status.word == "retry in 2 s")
    # Between two countdowns it is connecting.
    until(lambda: "refused" in chain().broken.detail)
    host.start()
    until(host.answers)
    assert host.status.pid == first.pid


def test_sshd_killed_mid_answer(host, ollama, start_server, journal):
    ollama.script(Reply([token("def half("), threading.Event()]))
    host.start().up()
    server = start_server()
    pending = server.begin("local_explain", task="Explain closures.")
    until(lambda: answer_has_begun(journal))
    assert host.answers()
    host.kill()
    assert pending.result().code == "stream_truncated"

    until(lambda: host.status.state != "up")
    error = server.call("local_explain", task="Explain closures.").error
    assert (error["error"], "forward is down" in error["message"]) == ("connection_failure", True)
    assert ALIAS not in json.dumps(error)

    host.start()
    until(host.answers)
    assert server.call("local_explain", task="Explain closures.").text == "The scripted answer."


@pytest.mark.long
def test_sshd_frozen_mid_answer(host, ollama, start_server, journal):
    assert PING_SECONDS * (MISSED_PINGS + 1) < 15
    ollama.script(Reply([token("def half("), threading.Event()]))
    host.start().up()
    pending = start_server().begin("local_explain", task="Explain closures.")
    until(lambda: answer_has_begun(journal))
    assert host.answers()
    host.freeze()
    assert pending.result().code == "stream_truncated"
    assert "silent" in until(lambda: host.status.fault).message
    host.kill()
    host.start()
    until(host.answers)


def test_a_cancelled_call_hangs_up_on_the_far_side(host, ollama, start_server):
    ollama.script(Reply([token("def half("), threading.Event()]))
    host.start().up()
    server = start_server()
    pending = server.begin("local_explain", task="Explain closures.")
    until(lambda: ollama.chats)
    server.cancel(pending)
    until(ollama.hung_up.is_set)


def test_a_call_with_no_forward_gives_the_command(host, start_server):
    host.choose()
    error = start_server(SLM_MODE="local-only").call("local_explain", task="Explain closures.").error
    assert "forward is down" in error["message"]
    assert "local-coding-slm tunnel up" in error["next"]


def test_a_killed_process_reads_as_down_and_is_replaced(host):
    first = host.start().up()
    first.process().kill()
    until(lambda: host.status.state == "failed" and not accepts(host.local_port))
    assert chain().broken.name == "forward"
    assert host.up().pid != first.pid
    assert host.answers()


def test_the_process_ends_when_its_state_is_deleted(host, slm_home):
    status = host.start().up()
    until(lambda: host.status.inspection)
    shutil.rmtree(slm_home / "state")
    until(lambda: status.process() is None)


def test_switching_host_stops_the_forward_that_leads_to_the_old_one(host):
    host.start().up()
    host.choose(name="attic", remote_port=spare_port())
    assert not accepts(host.local_port)


@pytest.mark.live
def test_from_a_stdio_server_through_sshd_to_the_real_ollama(live, tmp_path, start_server, journal):
    host = RemoteHost(tmp_path / "host", int(live.url.rpartition(":")[2])).start()
    try:
        assert host.up().state == "up"
        server = start_server()
        status = server.call("local_status").json
        assert status["reachable"]
        reply = server.call("local_task", kind="free", instruction="What is the capital of France? Answer in one word.")
        assert reply.text.strip()
        call = journal.call(reply.call_id)
        assert (call.status, call.host, call.answer_tokens > 0) == ("ok", "downstairs", True)
        host.kill()
        until(lambda: not server.call("local_status").json["reachable"])
    finally:
        host.kill()
