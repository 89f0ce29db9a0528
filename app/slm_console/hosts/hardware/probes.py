"""The fixed, read-only commands that describe a host, and how their output is read."""

import csv
import json
import re
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any, Literal

PROBE_SECONDS = 8
MOST_OUTPUT = 1 << 20

Run = Callable[[str], str | None]
"""Runs a command on the host, and gives its output if it succeeded."""


@dataclass(frozen=True)
class Gpu:
    vendor: Literal["nvidia", "amd", "apple"]
    name: str | None
    memory_total: int | None
    memory_used: int | None
    load_percent: float | None
    gtt_total: int | None = None
    """System memory that an AMD GPU may borrow. It counts only on unified memory."""
    gtt_used: int | None = None
    celsius: float | None = None
    watts: float | None = None


@dataclass(frozen=True)
class Inspection:
    """None is unknown."""

    gpus: tuple[Gpu, ...] | None = None
    rocm: bool | None = None
    wsl: bool | None = None
    listens_on: tuple[str, ...] | None = None
    """The addresses that Ollama's port is bound to. A wildcard reads 0.0.0.0 or ::."""
    ssh_address: str | None = None
    """The IP address that SSH connects to, which is unknown behind a jump host or proxy."""
    proxied: bool | None = None
    taken_at: float | None = None
    note: str = ""
    """Why nothing is known, if so."""

    @property
    def exposed(self) -> tuple[str, ...]:
        """The addresses on which other machines can reach Ollama."""
        return tuple(address for address in self.listens_on or () if not ip_address(address).is_loopback)


def _nvidia(run: Run, program: str) -> Iterator[Gpu]:
    fields = "name,memory.total,memory.used,utilization.gpu,temperature.gpu,power.draw"
    said = run(f"{program} --query-gpu={fields} --format=csv")
    for row in csv.reader((said or "").splitlines(), skipinitialspace=True):
        # A login script may print lines of its own, and a GPU with shared memory reports [N/A].
        if len(row) >= 3 and re.fullmatch(r"\d+( MiB)?|\[.*\]", row[1]):
            load, celsius, watts = map(_number, [*row[3:], "", "", ""][:3])
            yield Gpu(
                "nvidia", row[0], _bytes(row[1], "MiB"), _bytes(row[2], "MiB"), load, celsius=celsius, watts=watts
            )


def _rocm_smi(run: Run, program: str) -> Iterator[Gpu]:
    said = run(f"{program} --showproductname --showmeminfo vram gtt --showuse --showtemp --showpower --json")
    for key, card in _json(said).items():
        if key.startswith("card"):
            fields = {name.lower(): value for name, value in card.items()}
            total, used, gtt_total, gtt_used = (
                _bytes(fields.get(f"{pool} total {part}memory (b)"), "B")
                for pool in ("vram", "gtt")
                for part in ("", "used ")
            )
            name = _name(fields.get("card series"))
            # Which sensor and which kind of power a card reports depends on its generation.
            load, celsius, watts = (
                _first_number(value for label, value in fields.items() if re.fullmatch(pattern, label))
                for pattern in (r"gpu use \(%\)", r"temperature .*\(c\)", r"(average|current) .*power \(w\)")
            )
            yield Gpu("amd", name, total, used, load, gtt_total, gtt_used, celsius, watts)


def _amd_smi(run: Run, program: str) -> Iterator[Gpu]:
    cards = _amd_cards(run(f"{program} metric --mem-usage --usage --temperature --power --json"))
    described = _amd_cards(run(f"{program} static --asic --json")) if cards else []
    names = {card.get("gpu"): _part(card, "asic").get("market_name") for card in described}
    for card in cards:
        total, used, gtt_total, gtt_used = (
            _bytes(amount.get("value"), amount.get("unit", "MB"))
            for key in ("total_vram", "used_vram", "total_gtt", "used_gtt")
            for amount in [_part(_part(card, "mem_usage"), key)]
        )
        load = _number(_part(_part(card, "usage"), "gfx_activity").get("value"))
        celsius, watts = (
            _first_number(_part(_part(card, part), key).get("value") for key in keys)
            for part, keys in (("temperature", ("edge", "hotspot")), ("power", ("socket_power",)))
        )
        yield Gpu("amd", _name(names.get(card.get("gpu"))), total, used, load, gtt_total, gtt_used, celsius, watts)


def _apple(run: Run, program: str) -> Iterator[Gpu]:
    said = run(f"{program} -r -d 1 -w 0 -c IOAccelerator") or ""
    if not (name := re.search(r'"model" = "(Apple[^"\n]*)"', said)):
        return
    used, load = (re.search(rf'"{key}"=(\d+)', said) for key in ("In use system memory", "Device Utilization %"))
    whole = _bytes(run("/usr/sbin/sysctl -n hw.memsize"), "B")
    # Unless a limit is set, macOS lets the GPU have about two thirds of the memory, or three quarters of a large one.
    usual = whole and (whole * 2 // 3 if whole < 36 << 30 else whole * 3 // 4)
    total = _bytes(run("/usr/sbin/sysctl -n iogpu.wired_limit_mb"), "MiB") or usual
    yield Gpu("apple", name[1], total, _bytes(used and used[1], "B"), _number(load and load[1]))


# No command uses shell syntax, so any login shell will do. An SSH session's PATH lacks the WSL and ROCm folders.
_GPU_PROBES = (
    (_nvidia, "nvidia-smi"),
    (_nvidia, "/usr/lib/wsl/lib/nvidia-smi"),
    (_rocm_smi, "rocm-smi"),
    (_rocm_smi, "/opt/rocm/bin/rocm-smi"),
    (_amd_smi, "amd-smi"),
    (_amd_smi, "/opt/rocm/bin/amd-smi"),
    (_apple, "/usr/sbin/ioreg"),
)
_SOCKET_LISTS = ("ss -ltn", "netstat -an")
# amd-smi writes MB and GB for powers of two.
_UNITS = {"B": 1, "KB": 1 << 10, "MB": 1 << 20, "MiB": 1 << 20, "GB": 1 << 30}


def probe(run: Run, ollama_port: int) -> Inspection:
    began = time.time()
    kernel = run("uname -sr")
    gpus = _gpus(run)
    return Inspection(
        gpus=gpus,
        rocm=any(gpu.vendor == "amd" for gpu in gpus or ()) if gpus or kernel else None,
        wsl="microsoft" in kernel.lower() if kernel else None,
        listens_on=_listeners(run, ollama_port),
        taken_at=began,
    )


def run_here(command: str) -> str | None:
    return output_of(command.split())


def output_of(words: list[str]) -> str | None:
    try:
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, timeout=PROBE_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout[:MOST_OUTPUT].decode(errors="replace")


def _gpus(run: Run) -> tuple[Gpu, ...] | None:
    for read, program in _GPU_PROBES:
        try:
            if gpus := tuple(read(run, program)):
                return gpus
        except (ValueError, TypeError, AttributeError, RecursionError, csv.Error):
            continue  # Output of another shape is no answer, and the next tool may give one.
    return None


def _listeners(run: Run, port: int) -> tuple[str, ...] | None:
    for command in _SOCKET_LISTS:
        # A listening socket has no peer, which holds in every language that Windows translates LISTENING into.
        rows = re.findall(r"(\S+)[:.](\d+)[ \t]+\S+[:.][*0](?!\S)", run(command) or "")
        if rows:
            found = (_address(address) for address, bound in rows if bound == str(port))
            return tuple(sorted({address for address in found if address}))
    return None


def _address(text: str) -> str | None:
    bare = re.sub(r"[\[\]]|%.*", "", text).removeprefix("::ffff:")
    try:
        return str(ip_address("0.0.0.0" if bare == "*" else bare))
    except ValueError:
        return None


def _json(said: str | None) -> Any:
    """These tools print warnings before their JSON."""
    start = re.search(r"^\s*(?=\{|\[\s*\{)", said or "", re.MULTILINE)
    return json.JSONDecoder().raw_decode(said, start.end())[0] if said and start else {}


def _amd_cards(said: str | None) -> list[Mapping[str, Any]]:
    listed = _json(said)
    return list(listed.get("gpu_data", []) if isinstance(listed, dict) else listed)


def _part(whole: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    """amd-smi writes "N/A" in place of any part that it lacks."""
    part = whole.get(key)
    return part if isinstance(part, dict) else {}


def _name(value: object) -> str | None:
    return value if isinstance(value, str) and value not in ("", "N/A") else None


def _number(value: object) -> float | None:
    digits = re.match(r"\d{1,18}(\.\d+)?", str(value))
    return float(digits[0]) if digits else None


def _first_number(values: Iterable[object]) -> float | None:
    return next((number for number in map(_number, values) if number is not None), None)


def _bytes(value: object, unit: str) -> int | None:
    number = _number(value)
    return None if number is None or unit not in _UNITS else int(number * _UNITS[unit])
