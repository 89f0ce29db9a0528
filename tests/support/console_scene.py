"""A busy afternoon, for snapshots. The hosts, their GPUs, the calls and the patches are all scripted."""

import math
from dataclasses import replace
from datetime import UTC, datetime

from local_coding_slm.backends.base import InstalledModel, LoadedModel
from local_coding_slm.config.settings import load_settings
from local_coding_slm.journal.fate_columns import set_fate
from local_coding_slm.journal.reader import Journal
from local_coding_slm.journal.records import Call, Fate, Part, ServerRun
from local_coding_slm.journal.writer import JournalWriter
from local_coding_slm.live.events import News
from local_coding_slm.patches.problems import Problem
from local_coding_slm.patches.store import PatchStore
from slm_console.acceptance.results import Result
from slm_console.acceptance.store import Store
from slm_console.hosts.choosing import add_host, use_host
from slm_console.hosts.health.chain import Chain, Hop
from slm_console.hosts.health.watch import HostState
from slm_console.monitoring.hosts import Sample
from tests.support.big_journal import fill_journal
from tests.support.console import FixedMonitor
from tests.support.saved_jobs import save_job, unit_rows
from tests.support.saved_patches import save_patch, write_files
from tests.support.scripted_ollama import FAST, STRONG

GIB = 1 << 30
NOW = datetime(2026, 3, 2, 14, 30, tzinfo=UTC).timestamp()
BATCH, SINGLE = "c00000000001", "c00000000002"
_NAMES = ("cache", "client", "config", "errors", "events", "export", "fetch", "index", "limits", "models", "orders")
_CODE = """import time


class {title}:
    def __init__(self, limit=128):{one}
        self.limit = limit
        self.items = {{}}

    def get(self, key, default=None):{two}
        value, expires = self.items.get(key, (default, None))
        if expires is not None and expires < time.time():
            return default
        return value
"""
_DOCSTRINGS = {
    "one": '\n        """Hold at most `limit` items."""',
    "two": '\n        """Return the value for `key`, or `default` once it has expired."""',
}
_CHAIN = Chain(
    hops=(
        Hop("SSH", "skip", "user@gpu.example, run by hand"),
        Hop("forward", "ok", "its local port is open"),
        Hop("Ollama", "ok", "version 0.24.0"),
        Hop("models", "ok", "qwen3.5:9b, devstral-small-2"),
        Hop("GPU", "ok", "NVIDIA GeForce RTX 5060 Ti"),
    ),
    reachable=True,
    version="0.24.0",
    latency_ms=3,
    tunnel="up",
    installed=(InstalledModel(FAST, 6_594_474_711, "a", False), InstalledModel(STRONG, 15_177_374_099, "b", False)),
    loaded=(LoadedModel(FAST, 8 * GIB, 8 * GIB, 16384, datetime.fromtimestamp(NOW + 1500, UTC)),),
    gpu_name="NVIDIA GeForce RTX 5060 Ti",
    vram_total=16 * GIB,
    vram_used=9 * GIB,
    gpu_load=87,
    gpu_celsius=71,
    gpu_watts=148,
)
CHAINS = {
    "downstairs": _CHAIN,
    "attic": replace(
        _CHAIN,
        hops=(*_CHAIN.hops[:4], Hop("GPU", "warn", "NVIDIA GeForce RTX 4070 Ti Super")),
        loaded=(LoadedModel(STRONG, 18 * GIB, 15 * GIB, 16384, None),),
        gpu_name="NVIDIA GeForce RTX 4070 Ti Super",
        vram_used=int(15.4 * GIB),
        gpu_load=41,
        warnings=(f"{STRONG} spills out of the GPU (17%/83% CPU/GPU), which slows it.",),
    ),
    "garage": Chain(
        hops=(
            Hop("SSH", "fail", "garage.example refused the connection. Retry in 4 s.", "Start sshd on the host."),
            *(Hop(name, "unknown", "not reached") for name in ("forward", "Ollama", "models", "GPU")),
        ),
        tunnel="retry in 4 s",
    ),
}
_NOTHING_HERE = Chain(hops=(Hop("Ollama", "fail", "Nothing answers.", "Start it."),))


def source(name, *, documented=False):
    return _CODE.format(title=name.title(), **_DOCSTRINGS if documented else dict.fromkeys(_DOCSTRINGS, ""))


def set_the_scene(state, project, in_use):
    """Returns a writer, whose lock keeps its open calls from counting as interrupted."""
    for port, name in enumerate(CHAINS, 9):
        way = {"name": name, "kind": "external", "ssh": f"user@{name}.example", "local_port": port}
        add_host(load_settings(), way | {"vram_gib": 16, "slots": 2})
    use_host(load_settings(), *in_use)
    fill_journal(state, 400, now=NOW - 600)
    with Journal(state) as journal:
        for number, call in enumerate(call for call in journal.latest(400) if call.patch):
            kept = Fate("kept", 12, 12, 12 - number % 3, 60, call.chars_saved * 30)
            set_fate(journal, call.id, kept if number % 5 else Fate("unapplied", 12))
    _save_patches(state, project)
    _save_jobs(state)
    for result in (
        Result("A1", "pass", "Both models are installed.", "", "observed", NOW, in_use[0]),
        Result("A2", "warn", "It is split.", "Lower the context.", "observed", NOW, in_use[0]),
        Result("A3", "fail", "It ran on the CPU.", "Install the driver.", "observed", NOW, in_use[0]),
    ):
        Store(state).keep_result(result)
    return _open_calls(state)


def scripted_monitor():
    def chain_of(settings):
        return CHAINS.get(settings.host_id, _NOTHING_HERE)

    def history(settings):
        shift = len(settings.host_id)
        busy = [max(math.sin((step + shift) / 7) + math.sin(step) / 4 + 0.9, 0) / 2.2 for step in range(140)]
        return [Sample(round(95 * share), round(shift * 9 * share)) for share in busy] + [
            Sample(chain_of(settings).gpu_load, shift * 8)
        ]

    monitor = FixedMonitor(lambda settings: HostState(settings, chain_of(settings), 1, 0), history)
    text = f"src/fetch.py\n```python\n{source('fetch', documented=True)[:330]}"
    monitor.seen.take(News(BATCH, 7, "src/fetch.py", "downstairs", FAST, "writing", text, 96, 2.3))
    answer = "`get` compares `expires` with the wall clock, so an item outlives its time when the clock is set back."
    monitor.seen.take(News(SINGLE, 1, "", "attic", STRONG, "writing", f"{answer}\n\n{text[13:130]}", 58, 4.1))
    monitor.seen.silence = lambda answer: 0
    return monitor


def _open_calls(state):
    writer = JournalWriter(state, ServerRun(1, "", "downstairs", client="claude-code"))
    common = {"server_id": writer.server.id, "status": "running", "tier": "fast", "queue_ms": 640}
    states = ["changed", "changed", "unchanged", "changed", "failed", "changed", "running", "running", *["waiting"] * 3]
    parts = [
        Part(f"src/{name}.py", state, None if state == "waiting" else ("downstairs", "attic")[number % 2])
        for number, (name, state) in enumerate(zip(_NAMES, states, strict=True))
    ]
    single = {"task": "Why does the cache keep old items?", "paths": ["src/cache.py"], "started_at": NOW - 52}
    writer.save(Call("local_explain", "codex-mcp-client", SINGLE, host="attic", model=STRONG, **common | single))
    batch = {"task": "Add a docstring to each method", "started_at": NOW - 48, "hosts": {"downstairs": 4, "attic": 4}}
    batch |= {"parts": parts, "files": len(parts), "seconds_left": 40, "model": FAST, "host": "downstairs"}
    writer.save(Call("local_batch", "claude-code", BATCH, **common | batch))
    return writer


def _save_patches(state, project):
    store = PatchStore(state)
    write_files(project, {f"src/{name}.py": source(name) for name in _NAMES})
    shorter = source("cache").partition("\n    def get")[0].replace("limit=128", "limit: int = 128")
    save_patch(
        store,
        project,
        {"src/cache.py": f"{shorter}\n    def load(self, key:\n"},
        patch_id="c00000000003",
        task="Rename get to load",
        problems=[Problem("syntax", "src/cache.py", 9, "'(' was never closed")],
        removed=["src/cache.py::Cache.get"],
    )
    save_patch(
        store,
        project,
        {f"src/{name}.py": source(name, documented=True) for name in _NAMES[:-1]},
        patch_id="c00000000004",
        task="Add a docstring to each method",
        only="comments",
        proofs=["Only comments changed: the code is yours, byte for byte.", "All 10 files parse."],
        failed=[("src/orders.py", "The answer broke off.")],
    )
    for age, patch in enumerate(sorted(store.patches(), key=lambda patch: patch.id, reverse=True), 1):
        store.save(replace(patch, created=NOW - 300 * age))


def _save_jobs(state):
    common = {"folder": "/srv/shop", "ended_at": NOW - 3600}
    shares = {"before": {"lines": 0.34, "branches": 0.21}, "after": {"lines": 0.86, "branches": 0.78}}
    cover = {"result": shares, "exit_code": 3, "started_at": NOW - 5400, "arguments": ["cover", "src"]}
    cover["text"] = "Added 214 passing tests for 103 functions: tests/test_cache.py and 10 more"
    save_job(state, "c00000000007", "cover", unit_rows(120, NOW - 5400, 1800), **common | cover)
    fix = {"result": {"before": 48, "after": 7}, "exit_code": 3, "started_at": NOW - 7200, "ended_at": NOW - 6600}
    fix |= {"task": "Make mypy clean.", "text": "Findings went from 48 to 7."}
    save_job(state, "c00000000008", "fix", unit_rows(40, NOW - 7200, 600), **common | fix)
    batch = {"status": "stopped", "started_at": NOW - 9000, "ended_at": NOW - 8400, "task": "Annotate each function"}
    batch["arguments"] = ["batch", "--only=annotations", "--", batch["task"], "src"]
    save_job(state, "c00000000009", "batch", unit_rows(900, NOW - 9000, 600, ended=300), **common | batch)
