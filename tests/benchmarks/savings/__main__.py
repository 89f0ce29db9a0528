"""What jobs cost the real Claude Code, alone and delegated: python -m tests.benchmarks.savings [JOB…]

It needs SLM_TEST_CLIENTS. SLM_KEEP_REQUESTS names a file for the last run's requests. The product does the share of a
job's units that yields.py gives, and the agent does the rest itself. A job's further rows show the product's own cost.
It fails if a job with no unit left costs more than 0.15 of working alone, or if `stats` has the wrong sign.
"""

import sys
from dataclasses import dataclass

from tests.benchmarks.savings import jobs, prices, yields
from tests.benchmarks.savings.runs import Run, run

BIG_JOBS = {
    "cover": ("`cover`, 120 functions", jobs.cover, (1, yields.COVER, yields.COVER_BRANCHES)),
    "fix": ("`fix`, 120 functions", jobs.fix, (yields.FIX, 1)),
    "comments": ("Doc comments, 40 files", jobs.comments, (yields.COMMENTS, 1, 0)),
}
SMALL_JOBS = {
    "test": ("One new test file", jobs.one_test_file),
    "edit": ("One small edit", jobs.small_edit),
    "question": ("A question that one `grep` answers", jobs.repository_question),
    "log": ("A failure in a 2 MB log", jobs.log_failure),
}
AIM = 0.15
HEADING = ("Job", "Yield", "Turns", "Alone", "Delegated", "Ratio", "Ratio, new session", "Saved", "`stats` says")


@dataclass(frozen=True)
class Comparison:
    alone: Run
    delegated: Run

    @property
    def saved(self):
        return self.alone.price - self.delegated.price

    @property
    def in_session(self):
        """Both prices where the client's own prompt is already cached. What we add to it is still paid in full."""
        cached = (prices.CACHE_WRITE - prices.CACHE_READ) * self.alone.first_request
        return self.alone.price - cached, self.delegated.price - cached

    @property
    def ratio(self):
        return self.in_session[1] / self.in_session[0]


def variants(name):
    """Each with its title and yield."""
    if name in SMALL_JOBS:
        title, make = SMALL_JOBS[name]
        return [(title, None, make())]
    title, make, shares = BIG_JOBS[name]
    return [(title, share, make(share)) for share in dict.fromkeys(shares)]


def show(title, share, both):
    amounts = [f"{round(amount, -2):,.0f}" for amount in (*both.in_session, both.saved, both.delegated.estimate)]
    ratios = [f"{ratio:.2f}" for ratio in (both.ratio, both.delegated.price / both.alone.price)]
    start = [title, "" if share is None else f"{share:.0%}", f"{both.alone.turns} / {both.delegated.turns}"]
    print("|", " | ".join([*start, *amounts[:2], *ratios, *amounts[2:]]), "|", flush=True)


def main(names):
    faults, files = [], None
    print("|", " | ".join(HEADING), "|\n|" + "---|" * len(HEADING))
    for title, share, job in (variant for name in names for variant in variants(name)):
        if (title, job.files) != files:
            files, alone = (title, job.files), run(job, delegating=False)
        show(title, share, both := Comparison(alone, run(job, delegating=True)))
        if both.delegated.estimate * both.saved < 0:
            faults.append(f"{title}: stats has the wrong sign.")
        if share == 1 and both.ratio > AIM:
            faults.append(f"{title}: it costs more than {AIM} of working alone, with no unit left.")
    own, ours = both.alone.first_request, both.delegated.first_request - both.alone.first_request
    print(f"\nThe client's first request has {own:,.0f} tokens, and we add {ours:,.0f}.")
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main(sys.argv[1:] or [*BIG_JOBS, *SMALL_JOBS])
