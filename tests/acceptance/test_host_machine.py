import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from local_coding_slm.config.settings import save_user_settings
from tests.support.isolated_client import in_new_network
from tests.support.ports import spare_port
from tests.support.scripted_ollama import FAST, ScriptedOllama
from tests.support.sshd import ALIAS, NVIDIA_SMI, Sshd, script_program

OWN_ADDRESS = "192.0.2.7"
LAN_ADDRESS = "10.9.8.7"  # slm: allow
ROCM_SMI = json.dumps({"card0": {"VRAM Total Memory (B)": "1073741824", "VRAM Total Used Memory (B)": "0"}})


@pytest.fixture
def sshd(tmp_path):
    server = Sshd(tmp_path / "sshd")
    yield server
    server.kill()


@pytest.fixture
def use_ssh_host(cli, sshd, ollama):
    def use(*options):
        ports = ["--local-port", spare_port(), "--remote-port", ollama.port]
        add = ["host", "add", "box", "--ssh", ALIAS, "--ssh-config", sshd.config, *ports, *options]
        for command in (add, ["host", "use", "box"], ["tunnel", "up"]):
            done = cli(*command)
            assert done.returncode == 0, done.stderr

    yield use
    cli("tunnel", "down")


@pytest.mark.long
def test_the_cases_that_need_addresses_of_their_own(monkeypatch):
    """Runs the class below where no address can be another machine's."""
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    command = in_new_network(
        sys.executable, "-m", "pytest", __file__, "-q", "-n", "0", "-p", "no:cacheprovider", "-k", "InOwnNetwork"
    )
    done = subprocess.run(
        command,
        cwd=Path(__file__).parents[2],
        env={**os.environ, "SLM_TEST_OWN_NETWORK": "1"},
        capture_output=True,
        text=True,
    )
    if "2 skipped" in done.stdout:
        pytest.skip(done.stdout)
    assert "2 passed" in done.stdout, done.stdout


class TestInOwnNetwork:
    __test__ = "SLM_TEST_OWN_NETWORK" in os.environ

    @pytest.fixture(autouse=True)
    def addresses(self):
        assert [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] == []
        for address in (OWN_ADDRESS, LAN_ADDRESS):
            subprocess.run(["ip", "address", "replace", f"{address}/32", "dev", "lo"], check=True)

    async def test_a4_tries_the_hosts_own_address(self, check, sshd, ollama, use_ssh_host, monkeypatch):
        sshd.known_hosts.write_text(sshd.known_hosts.read_text().replace("127.0.0.1", OWN_ADDRESS))
        sshd.configure_client(HostName=OWN_ADDRESS)
        sshd.start(f"ListenAddress {OWN_ADDRESS}:{sshd.port}")
        use_ssh_host()
        result = await check("A4")
        assert (result.status, "refuses a connection" in result.evidence) == ("pass", True), result

        with socket.create_server((OWN_ADDRESS, ollama.port)):
            result = await check("A4")
            assert (result.status, "not on loopback alone" in result.evidence) == ("fail", True)

            # As with a Windows port proxy in front of WSL: the host itself sees only its loopback listener.
            script_program(sshd.programs, "ss", f"LISTEN 0 4096 127.0.0.1:{ollama.port} 0.0.0.0:*")
            script_program(sshd.programs, "uname", "Linux 6.6.87.2-microsoft-standard-WSL2")
            result = await check("A4")
            assert result.status == "fail"
            assert all(part in result.evidence for part in ("accepts a connection", "port proxy cannot be seen"))

        # A full backlog drops further attempts, as a firewall does.
        monkeypatch.setattr("slm_console.acceptance.host_machine.SILENT_SECONDS", 0.2)
        address = (OWN_ADDRESS, ollama.port)
        with socket.create_server(address, backlog=0), socket.create_connection(address):
            result = await check("A4")
        assert (result.status, "does not answer" in result.evidence) == ("pass", True)

    async def test_a4_on_the_lan_waits_for_the_operator(self, check, vouch, monkeypatch):
        monkeypatch.setattr("tests.support.scripted_ollama._Server.server_bind", bind_to_the_lan)
        host = ScriptedOllama().start()
        save_user_settings({"OLLAMA_BASE_URL": f"http://{LAN_ADDRESS}:{host.port}"})
        assert (await check("A4")).status == "pending"

        vouch("A4")
        result = await check("A4")
        assert (result.status, result.basis) == ("pass", "operator")

        host.stop()
        assert (await check("A4")).status == "fail"


def bind_to_the_lan(server):
    server.socket.bind((LAN_ADDRESS, 0))
    server.server_port = server.socket.getsockname()[1]


async def test_a4_and_a13_are_skipped_on_an_ordinary_local_host(check, ollama):
    assert [(await check(check_id)).status for check_id in ("A4", "A13")] == ["skip", "skip"]


async def test_a4_does_not_take_an_undescribed_forward_for_this_machine(check, ollama):
    save_user_settings({"SLM_HOST_KIND": "external"})
    assert (await check("A4")).status == "pending"


async def test_a_stranger_on_the_forwards_port_is_not_taken_for_the_host(check, cli, sshd, ollama):
    sshd.start()
    cli("host", "add", "box", "--ssh", ALIAS, "--ssh-config", sshd.config, "--local-port", ollama.port, "--halo")
    for check_id in ("A1", "A2", "A3", "A4", "A5", "A6", "A13"):
        result = await check(check_id)
        assert (result.status, "The forward is not up" in result.evidence) == ("fail", True), result
    assert ollama.requests == []


@pytest.mark.long
async def test_behind_a_jump_host_the_listener_decides_a4_and_a_halo_needs_rocm_and_the_gpu(
    check, sshd, ollama, use_ssh_host
):
    sshd.config.write_text(sshd.client_block(ProxyJump="gate") + sshd.client_block("gate"))
    script_program(sshd.programs, "rocm-smi", ROCM_SMI)
    sshd.start()
    use_ssh_host("--halo")

    result = await check("A4")
    assert (result.status, "only its listening address" in result.evidence) == ("pass", True), result
    script_program(sshd.programs, "ss", f"LISTEN 0 4096 *:{ollama.port} *:*")
    assert (await check("A4")).status == "fail"

    ollama.loaded = [{"name": FAST, "size": 9, "size_vram": 9}]
    assert (await check("A13")).status == "pass"
    ollama.loaded[0]["size_vram"] = 0
    assert (await check("A13")).status == "fail"

    ollama.loaded[0]["size_vram"] = 9
    script_program(sshd.programs, "nvidia-smi", NVIDIA_SMI)
    result = await check("A13")
    assert (result.status, result.next) == ("fail", "Install ROCm on the host.")

    sshd.kill()
    result = await check("A4")
    assert (result.status, "does not answer through SSH" in result.evidence) == ("fail", True)
