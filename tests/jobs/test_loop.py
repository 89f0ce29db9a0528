import asyncio
import random
import time
from collections import Counter

import pytest

from local_coding_slm.backends.base import Message
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.jobs.job import Candidate, Finding, Job, Prompt, Reply, Unit, tally
from local_coding_slm.jobs.loop import run_job, with_findings


class Echo:
    """Two units share a first request. An answer is good for each unit that it names."""

    def groups(self, units, window, attempt):
        size = 1 if attempt else 2
        return [units[at : at + size] for at in range(0, len(units), size)]

    def prompt(self, group, window, earlier):
        return with_findings(Prompt([Message("user", " ".join(unit.name for unit in group))], 10), earlier, window)

    def read(self, group, reply):
        named = reply.text.split()
        return [Candidate(unit.name) if unit.name in named else Finding("wrong", "It is wrong.") for unit in group]


class Scripted:
    slots = 2

    def __init__(self, says):
        self.says, self.prompts = says, []

    async def window(self):
        return 1000

    async def answer(self, prompt, path):
        self.prompts.append(prompt)
        await asyncio.sleep(0)
        return Reply(self.says(prompt.messages[0].content))


def job_of(count, **options):
    return Job(Echo(), [Unit("a.py", str(number)) for number in range(count)], **{"attempts": 3} | options)


def test_only_the_failed_unit_is_asked_again_with_new_seeds_more_heat_and_its_finding():
    job, asker = job_of(2), Scripted(lambda asked: "0")
    assert asyncio.run(run_job(job, asker)) is None
    sent = [(each.messages[0].content, each.temperature, each.seed) for each in asker.prompts]
    assert sent == [("0 1", 0.2, None), ("1", 0.5, 1), ("1", 0.8, 2)]
    assert "It is wrong." in asker.prompts[1].messages[-1].content
    assert [(each.state, each.attempts) for each in job.outcomes.values()] == [("done", 1), ("failed", 3)]


@pytest.mark.parametrize("fault", [None, Code.HOST_ERROR, Code.STREAM_TRUNCATED, Code.REFUSAL])
def test_when_two_answers_in_three_fail_no_job_stops_early_and_the_counts_add_up(fault):
    asked_for, counts = Counter(), Counter()

    def says(asked):
        # By question, since threads decide the order in which they come.
        asked_for[asked] += 1
        if random.Random(f"{asked} {asked_for[asked]}").random() < 1 / 3:
            return asked
        if fault:
            raise SlmError(fault, "It failed.", "Try again.")
        return "nonsense"

    for _ in range(10):
        job = job_of(60)
        assert asyncio.run(run_job(job, Scripted(says))) is None
        assert {each.attempts for each in job.outcomes.values() if each.state == "failed"} == {3}
        counts.update(tally(job.outcomes.values()))
    assert counts.total() == 600 and 0.62 < counts["done"] / 600 < 0.78


def test_the_next_asker_gets_the_units_left_and_only_after_the_first_has_ended():
    order = []
    fast = Scripted(lambda asked: order.append("fast") or "0 2")
    strong = Scripted(lambda asked: order.append("strong") or asked)
    job = job_of(4)
    asyncio.run(run_job(job, fast, strong))
    assert (order, strong.prompts[0].messages[0].content) == (["fast"] * 6 + ["strong"], "1 3")
    assert tally(job.outcomes.values())["done"] == 4


def test_a_gate_refuses_or_amends_and_holds_up_no_request():
    asker = Scripted(lambda asked: asked)

    async def gate(candidates):
        while len(asker.prompts) < 6:
            await asyncio.sleep(0)
        verdicts = {"0": Finding("fails", "It fails.", final=True), "1": Candidate("amended")}
        return {unit: verdicts[unit.name] for unit in candidates if unit.name in verdicts}

    job = job_of(12, gates=[gate])
    asyncio.run(asyncio.wait_for(run_job(job, asker), 20))
    assert [job.outcomes[unit].verdict for unit in job.units[1:3]] == [Candidate("amended"), Candidate("2")]
    assert (job.outcomes[job.units[0]].state, len(asker.prompts)) == ("failed", 6)


def test_past_its_deadline_a_job_ends_with_every_unit_accounted_for():
    class Silent(Scripted):
        async def answer(self, prompt, path):
            await asyncio.Event().wait()

    job = job_of(30, deadline=time.monotonic() + 0.05)
    assert "budget" in asyncio.run(run_job(job, Silent(None))).reason
    assert [each.verdict.error for each in job.outcomes.values()] == ["not_done"] * 30
