"""A journal full of varied calls, the same for the same seed and time."""

import random
import time
from contextlib import closing

from local_coding_slm.journal.database import Database
from local_coding_slm.journal.records import CALL_COLUMNS, Call

DAYS = 29
_CODING = ("local_code", "local_refactor", "local_generate_tests")
_TOOLS = (*_CODING, "local_explain", "local_review", "local_task", "local_map")
_CLIENTS = ("claude-code", "cursor-vscode", "codex-mcp-client", "Visual Studio Code")
_MODELS = {"fast": "qwen3.5:9b", "strong": "devstral-small-2"}
_ESCALATING = ("stream_truncated", "refusal", "empty_response", "connection_failure")
_TASKS = ("Write pytest tests for", "Add docstrings to", "Rename the parser in", "Summarize")


def write_calls(state_dir, calls):
    """Appends the calls in one transaction."""
    columns = [name for name in CALL_COLUMNS if name != "seq"]
    insert = f"INSERT INTO calls ({', '.join(columns)}) VALUES ({', '.join(f':{name}' for name in columns)})"
    with closing(Database(state_dir)) as database, database.connection() as connection:
        connection.execute("BEGIN IMMEDIATE")
        last = connection.execute("SELECT coalesce(max(rev), 0) FROM calls").fetchone()[0]
        connection.executemany(insert, (call.as_row() | {"rev": rev} for rev, call in enumerate(calls, last + 1)))


def fill_journal(state_dir, count, *, seed=0, now=None):
    """Finished calls, oldest first, spread evenly over the days up to `now`."""
    chance = random.Random(seed)
    now = time.time() if now is None else now
    gap = DAYS * 86_400 / max(count, 1)
    write_calls(state_dir, (_call(chance, now - (count - number) * gap) for number in range(count)))


def _call(chance, started_at):
    tool = chance.choice(_TOOLS)
    tier = "fast" if chance.random() < 0.8 else "strong"
    path = f"src/module_{chance.randrange(300)}.py"
    size = chance.randrange(1_000, 20_000)
    by_path = chance.random() < 0.92
    call = Call(
        id=f"c{chance.getrandbits(44):011x}",
        tool=tool,
        client=chance.choice(_CLIENTS),
        server_id="s-filled",
        host="gpu-box",
        started_at=started_at,
        status=chance.choices(("ok", "error", "cancelled", "interrupted"), (90, 7, 2, 1))[0],
        tier=tier,
        model=_MODELS[tier],
        task=f"{chance.choice(_TASKS)} {path}",
        paths=[path],
        total_ms=chance.lognormvariate(8 if tier == "fast" else 9.3, 0.6),
        queue_ms=chance.uniform(0, 20),
        chars_inline=chance.randrange(120, 500) + (0 if by_path else size),
        chars_read=size if by_path else 0,
    )
    if chance.random() < 0.02:
        call.client, call.origin = "slm-eval", "check"
    if call.status == "ok":
        _answer(call, chance, size)
    elif call.status == "error":
        _fail(call, chance)
    return call


def _answer(call, chance, size):
    call.chars_returned = chance.randrange(300, 4_000)
    call.prompt_tokens, call.answer_tokens = size // 4, call.chars_returned // 4
    call.load_ms, call.prompt_ms, call.answer_ms = (call.total_ms * share for share in (0.02, 0.18, 0.75))
    call.first_token_ms = call.load_ms + call.prompt_ms
    call.patch = call.tool in _CODING and chance.random() < 0.85
    call.chars_saved = call.chars_returned * 3 // 4 if call.patch else 0
    call.verdict = chance.choices((None, "accepted", "rewritten", "rejected"), (35, 48, 10, 7))[0]


def _fail(call, chance):
    call.error = chance.choice((*_ESCALATING, "timeout", "input_too_large"))
    call.message = f"The call ended with {call.error}."
    call.chars_returned = 250
    if call.error in _ESCALATING:
        fired_at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(call.started_at))
        call.escalation = {"from": call.tier, "to": "premium", "reason": call.error, "fired_at": fired_at}
