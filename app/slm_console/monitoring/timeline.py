"""What happened while nobody looked: a job ended, a host dropped or came back, a model spilled."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

from local_coding_slm.jobs.records import JobRecord
from slm_console.display import one_line
from slm_console.hosts.health.chain import Chain
from slm_console.monitoring.hosts import HostView
from slm_console.monitoring.jobs import counts_of, state_of

Severity = Literal["information", "warning", "error"]

_MOST_EVENTS = 1000
_JOB_ENDINGS: dict[str, tuple[str, Severity]] = {
    "done": ("is done", "information"),
    "in part": ("is done in part", "warning"),
    "stopped": ("was stopped", "warning"),
    "interrupted": ("was interrupted", "error"),
    "failed": ("failed", "error"),
}


@dataclass(frozen=True)
class Event:
    at: float
    severity: Severity
    words: str
    tab: Literal["jobs", "hosts"]


class Timeline:
    """Each `of_…` returns what is news. What was so at the first look is listed, and is no news."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        """The newest first."""
        self._ended: set[str] | None = None
        self._is_up: dict[str, bool] = {}
        self._spills: set[tuple[str, str]] = set()

    def of_jobs(self, jobs: Sequence[JobRecord]) -> list[Event]:
        before, self._ended = self._ended, {job.id for job in jobs if job.status != "running"}
        new = self._ended - (before or set())
        events = self._kept(_ending(job, is_news=before is not None) for job in jobs if job.id in new)
        return [] if before is None else events

    def of_hosts(self, hosts: Sequence[HostView]) -> list[Event]:
        self._is_up = {host.name: self._is_up[host.name] for host in hosts if host.name in self._is_up}
        news = []
        for host in hosts:
            if host.chain:
                is_known = host.name in self._is_up
                events = self._kept([*self._changes(host.name, host.chain)])
                news += events * is_known
        return news

    def _changes(self, name: str, chain: Chain) -> Iterator[Event]:
        now, was_up = time.time(), self._is_up.get(name)
        # A host that has never answered is being set up, and has not dropped.
        if chain.reachable or was_up is not None:
            self._is_up[name] = chain.reachable
        if was_up and not chain.reachable:
            yield Event(now, "error", f"{name} dropped. {chain.broken.detail if chain.broken else ''}".strip(), "hosts")
        elif was_up is False and chain.reachable:
            yield Event(now, "information", f"{name} is back.", "hosts")
        # A model that expires and spills again at each load is told of once, until it has been seen to fit.
        self._spills -= {(name, model.tag) for model in chain.loaded if model.placement == "gpu"}
        for model in chain.spilling:
            if (name, model.tag) not in self._spills:
                self._spills.add((name, model.tag))
                yield Event(now, "warning", f"{model.tag} spills on {name} ({model.processor}).", "hosts")

    def _kept(self, events: Iterable[Event]) -> list[Event]:
        if new := list(events):
            self.events = sorted([*new, *self.events], key=lambda event: event.at, reverse=True)[:_MOST_EVENTS]
        return new


def _ending(job: JobRecord, *, is_news: bool) -> Event:
    (verb, severity), counts = _JOB_ENDINGS[state_of(job)], counts_of(job)
    parts = zip((counts.done, counts.failed, counts.waiting), ("done", "failed", "not done"), strict=True)
    units = ", ".join(f"{count:,} {word}" for count, word in parts if count)
    words = one_line(f"{job.command} in {PurePath(job.folder).name} {verb}") + (f": {units}." if units else ".")
    # A job that was killed left no time of its end.
    return Event(job.ended_at or (time.time() if is_news else job.started_at), severity, words, "jobs")
