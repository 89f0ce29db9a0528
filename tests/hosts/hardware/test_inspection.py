"""The probes. There is no GPU here, so each tool's output is scripted."""

import json
import os
import subprocess
import time
from dataclasses import replace

import pytest

from local_coding_slm.config.settings import load_settings, save_user_settings
from slm_console.hosts.choosing import add_host, use_host
from slm_console.hosts.hardware.inspection import Gpu, gpu_memory, inspect_host
from slm_console.hosts.hardware.probes import probe
from slm_console.hosts.profiles import HostProfile
from tests.support.sshd import ALIAS, NVIDIA_SMI, accepts, script_program
from tests.support.waiting import until

MIB, GIB = 1 << 20, 1 << 30
RTX = Gpu("nvidia", "NVIDIA GeForce RTX 5060 Ti", 16311 * MIB, 15 * MIB, 3, celsius=41, watts=12.5)
HALO = Gpu("amd", "Radeon 8060S", 512 * MIB, 128 * MIB, 7, 96 * GIB, GIB, 52, 31)
ROCM_SMI = {
    "card0": {
        "GPU use (%)": "7",
        "VRAM Total Memory (B)": str(512 * MIB),
        "VRAM Total Used Memory (B)": str(128 * MIB),
        "GTT Total Memory (B)": str(96 * GIB),
        "GTT Total Used Memory (B)": str(GIB),
        "Temperature (Sensor edge) (C)": "N/A",
        "Temperature (Sensor junction) (C)": "52.0",
        "Current Socket Graphics Package Power (W)": "31.0",
        "Card Series": "Radeon 8060S",
    }
}
AMD_MEMORY = {"total_vram": 512, "used_vram": 128, "total_gtt": 96 * 1024, "used_gtt": 1024}
AMD_METRIC = {
    "gpu": 0,
    "usage": {"gfx_activity": {"value": 7, "unit": "%"}},
    "temperature": {"edge": "N/A", "hotspot": {"value": 52, "unit": "C"}},
    "power": {"socket_power": {"value": 31, "unit": "W"}},
    "mem_usage": {key: {"value": value, "unit": "MB"} for key, value in AMD_MEMORY.items()},
}
AMD_STATIC = {"gpu": 0, "asic": {"market_name": "Radeon 8060S"}}


def probed(outputs):
    return probe(
        lambda command: next((said for start, said in outputs.items() if command.startswith(start)), None), 11434
    )


@pytest.fixture
def workstation_gpu(tmp_path, monkeypatch):
    script_program(tmp_path / "bin", "nvidia-smi", "Workstation GPU, 8192 MiB, 1 MiB, 0 %")
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")


def test_nvidia_under_wsl():
    found = probed({"uname": "Linux 6.6.87.2-microsoft-standard-WSL2", "/usr/lib/wsl/lib/nvidia-smi": NVIDIA_SMI})
    assert (found.gpus, found.wsl, found.rocm) == ((RTX,), True, False)


@pytest.mark.parametrize(
    "outputs",
    [
        {"/opt/rocm/bin/rocm-smi": f"[warning] low power state\n{json.dumps(ROCM_SMI)}"},
        {"amd-smi metric": json.dumps([AMD_METRIC]), "amd-smi static": json.dumps([AMD_STATIC])},
        {
            "rocm-smi": '{"card0": 3}',
            "amd-smi metric": json.dumps({"gpu_data": [AMD_METRIC]}),
            "amd-smi static": json.dumps({"gpu_data": [AMD_STATIC]}),
        },
    ],
)
def test_amd(outputs):
    found = probed(outputs)
    assert (found.gpus, found.rocm) == ((HALO,), True)


def test_memory_counts_gtt_only_on_a_halo_and_a_typed_size_wins():
    found = probed({"rocm-smi": json.dumps(ROCM_SMI)})
    plain = HostProfile(name="box", kind="ssh", ssh="box")
    assert gpu_memory(found, plain).total == 512 * MIB
    assert gpu_memory(found, plain.model_copy(update={"halo": True})).total == 512 * MIB + 96 * GIB
    assert gpu_memory(found, plain.model_copy(update={"vram_gib": 24})).total == 24 * GIB
    assert gpu_memory(found, plain).used == 128 * MIB
    assert gpu_memory(replace(found, taken_at=time.time() - 600), plain).used is None


def test_unknown_is_never_zero():
    found = probed({"nvidia-smi": "Welcome, again, friend\nNVIDIA GB10, [N/A], [N/A], 0 %"})
    assert found.gpus == (Gpu("nvidia", "NVIDIA GB10", None, None, 0),)
    assert gpu_memory(found, None).total is None
    assert replace(probed({}), taken_at=None) == type(found)()


@pytest.mark.parametrize(
    ("command", "said", "listens_on", "exposed"),
    [
        ("ss", "LISTEN 0 4096 127.0.0.1:11434 0.0.0.0:*\nLISTEN 0 128 0.0.0.0:22 0.0.0.0:*", ("127.0.0.1",), False),
        ("ss", "LISTEN 0 4096 *:11434 *:*", ("0.0.0.0",), True),
        ("ss", "LISTEN 0 4096 [::]:11434 [::]:*", ("::",), True),
        ("ss", "LISTEN 0 128 0.0.0.0:22 0.0.0.0:*", (), False),
        ("netstat", "tcp46 0 0 *.11434 *.* LISTEN", ("0.0.0.0",), True),
        ("netstat", " TCP [::1]:11434 [::]:0 ABHÖREN\r\n TCP 127.0.0.1:11434 127.0.0.1:50 X\r\n", ("::1",), False),
    ],
)
def test_where_ollama_listens(command, said, listens_on, exposed):
    found = probed({command: said})
    assert (found.listens_on, bool(found.exposed)) == (listens_on, exposed)


def test_this_machine_is_probed_here(ollama, workstation_gpu):
    found = inspect_host(load_settings())
    assert (found.gpus[0].name, found.listens_on) == ("Workstation GPU", ("127.0.0.1",))


@pytest.mark.parametrize("client", [{}, {"BindAddress": "127.0.0.1"}], ids=["paramiko", "system"])
def test_a_remote_host_is_probed_afresh_over_the_forwards_own_connection(host, workstation_gpu, client):
    host.configure_client(**client)
    host.start().up()
    until(lambda: host.status.inspection)
    script_program(host.programs, "nvidia-smi", NVIDIA_SMI)
    found = inspect_host(load_settings())
    assert (found.gpus, found.listens_on) == ((RTX,), ("127.0.0.1",))
    assert (found.ssh_address, found.proxied) == ("127.0.0.1", False)
    assert host.log.count("Accepted publickey") == 1


def test_a_remote_host_that_is_down_shows_no_gpu(host, workstation_gpu, cli):
    host.choose()
    done = cli("host", "inspect", "--json")
    assert (done.returncode, json.loads(done.stdout)["gpus"]) == (1, None)
    assert "refused" in json.loads(done.stdout)["note"]
    assert "--vram" in done.stderr


@pytest.mark.long
def test_a_forward_run_by_hand_is_watched_and_never_taken_for_this_machine(host, workstation_gpu, cli):
    script_program(host.programs, "nvidia-smi", NVIDIA_SMI)
    host.start()
    save_user_settings({"OLLAMA_BASE_URL": f"http://127.0.0.1:{host.local_port}"})
    forward = f"{host.local_port}:127.0.0.1:{host.far_port}"
    with subprocess.Popen(["ssh", "-F", host.config, "-N", "-L", forward, ALIAS]) as by_hand:
        try:
            until(lambda: accepts(host.local_port))
            assert inspect_host(load_settings()).gpus is None
            host.choose(kind="external")
            assert "RTX 5060 Ti" in cli("host", "inspect").stdout
            cli("tunnel", "down")
            watched = cli("tunnel", "status")
            assert (watched.returncode, "RTX 5060 Ti" in watched.stdout) == (0, True)
        finally:
            by_hand.kill()
    down = cli("tunnel", "status")
    assert (down.returncode, f"ssh -N -L 127.0.0.1:{forward}" in down.stdout) == (1, True)


def test_a_lan_host_is_not_probed(workstation_gpu):
    address = ".".join(map(str, (10, 0, 0, 5))) + ":11434"
    use_host(load_settings(), add_host(load_settings(), {"name": "lan", "kind": "lan", "url": address}).name)
    found = inspect_host(load_settings())
    assert (found.gpus, "LAN" in found.note) == (None, True)


@pytest.mark.parametrize(("memory", "limit", "total"), [(24, 0, 16), (64, 0, 48), (64, 57344, 56)])
def test_apples_gpu_has_its_share_of_the_memory(memory, limit, total):
    statistics = '{"In use system memory (driver)"=0,"Device Utilization %"=68,"In use system memory"=1073741824}'
    found = probed(
        {
            "/usr/sbin/ioreg": f'  "PerformanceStatistics" = {statistics}\n  "model" = "Apple M2 Pro"',
            "/usr/sbin/sysctl -n hw.memsize": f"{memory * GIB}\n",
            "/usr/sbin/sysctl -n iogpu": f"{limit}\n",
        }
    )
    assert found.gpus == (Gpu("apple", "Apple M2 Pro", total * GIB, GIB, 68),)


def test_the_load_is_that_of_all_gpus_and_expires():
    found = probed({"nvidia-smi": "A, 8 MiB, 1 MiB, 90 %\nB, 8 MiB, 1 MiB, 10 %"})
    assert (gpu_memory(found, None).load, gpu_memory(replace(found, taken_at=1), None).load) == (50, None)
