"""The benchmark's own pricing, and one of its jobs, so that it keeps working and `stats` stays close to it."""

import pytest

from tests.benchmarks.savings import jobs, prices
from tests.benchmarks.savings.runs import run


def test_a_repeated_prefix_is_a_cache_read_and_a_hidden_tool_is_free():
    hidden = {"name": "t", "description": "d" * 999, "input_schema": {}, "defer_loading": True}
    first = {"tools": [hidden], "system": [{"text": "s" * 4000}], "messages": [{"role": "user", "content": "u" * 400}]}
    more = [{"role": "assistant", "content": "a" * 40}, {"role": "user", "content": "r" * 800}]
    second = first | {"messages": first["messages"] + more}
    assert prices.price([first, second]) == 1.25 * 1100 + (0.1 * 1100 + 1.25 * 210) + 5 * 10


@pytest.mark.long
def test_stats_is_within_a_quarter_of_what_the_real_claude_code_saves_on_a_batch():
    job = jobs.comments(1)
    alone, delegated = run(job, delegating=False), run(job, delegating=True)
    assert delegated.estimate == pytest.approx(alone.price - delegated.price, rel=0.25)
