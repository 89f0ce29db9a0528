"""Ask for every unit that is left, judge the answers together, and go round again."""

import asyncio
import re
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from local_coding_slm.jobs.job import Asker, Attempt, Candidate, Finding, Job, Outcome, Prompt, Stop, Unit, Verdict
from local_coding_slm.jobs.loop import NOT_REACHED, run_job
from local_coding_slm.jobs.pace import OUT_OF_TIME
from local_coding_slm.jobs.records import Progress
from local_coding_slm.jobs.store import digest
from slm_console.fix.drafts import Fix, without_overlaps
from slm_console.fix.examples import Examples
from slm_console.fix.judging import Judge
from slm_console.fix.offers import offered_fixes, unused_imports
from slm_console.fix.questions import Questions
from slm_console.fix.reading import refusal
from slm_console.fix.signatures import Signatures
from slm_console.fix.spots import Spot, spots_in
from slm_console.running.reports.checkers.checker import Diagnostic
from slm_console.running.reports.checkers.table import CAUSED_ELSEWHERE

Place = tuple[str, str]
"""A unit's path and name."""

ELSEWHERE = "It needs a change in another file."
# A fix that overlaps another waits a round, and one fix may let the next through.
_OFFER_PASSES, _SPARE_ROUNDS = 3, 4


@dataclass
class _Record:
    unit: Unit
    history: list[Attempt] = field(default_factory=list)
    failures: int = 0
    """With the present asker."""
    last: Finding = NOT_REACHED


class Rounds:
    def __init__(self, judge: Judge, signatures: Signatures, task: str, progress: Progress) -> None:
        self._judge, self._signatures, self._task, self._progress = judge, signatures, task, progress
        self._records = {place: _Record(Unit(*place)) for place in self._open()}
        self._examples = Examples()
        self._seed = secrets.randbelow(1 << 30)
        self._refused_offers: set[tuple[Place, str]] = set()
        progress.begin([record.unit for record in self._records.values()], {})

    def naming(self, prompt: Prompt, path: str) -> tuple[str, str]:
        attempt = 0 if prompt.seed is None else prompt.seed - self._seed
        return path, digest([[turn.content for turn in prompt.messages], attempt])

    async def run(self, askers: Sequence[Asker], attempts: int, deadline: float | None) -> Stop | None:
        await asyncio.to_thread(self._take_offers)
        stop = None
        for number, asker in enumerate(askers):
            for record in self._records.values():
                record.failures = 0
            for _ in range(attempts + _SPARE_ROUNDS):
                if not (spots := await asyncio.to_thread(list, self._spots(attempts, number * attempts))):
                    break
                # Other findings change, or go, once the functions around them have types.
                first = [spot for spot in spots if not spot.attempt and self._signatures.shows_types(spot)]
                spots = first or spots
                if deadline is not None and time.monotonic() > deadline:
                    return OUT_OF_TIME
                if stop := await self._round(spots, asker, deadline):
                    break
            if stop and (stop.cause or stop is OUT_OF_TIME):
                break
        return stop

    def conclude(self) -> dict[Unit, Outcome]:
        left = self._open()
        outcomes = {record.unit: self._outcome(place, left) for place, record in self._records.items()}
        self._progress.begin(outcomes, outcomes)
        return outcomes

    def reason_for(self, finding: Diagnostic) -> str:
        if finding.code in CAUSED_ELSEWHERE:
            called = re.search(r'"(\w+)"', finding.message)
            document = self._judge.drafts[finding.path].document
            is_here = called and document and re.search(rf"\b(def|class) {called[1]}\b", document.text)
            return f"It goes once `{called[1]}` has its types." if called and is_here else ELSEWHERE
        record = self._records.get(self._place(finding))
        return (record.last if record else NOT_REACHED).message

    def _take_offers(self) -> None:
        for _ in range(_OFFER_PASSES):
            by_file: dict[str, list[Diagnostic]] = {}
            for place, findings in self._open().items():
                wanted = (each for each in findings if (place, each.kind) not in self._refused_offers)
                by_file.setdefault(place[0], []).extend(wanted)
            offers = (
                fix
                for path, own in by_file.items()
                for offer in (offered_fixes, unused_imports)
                for fix in offer(self._judge.drafts[path], own)
            )
            if not (fixes := list(without_overlaps(offers))):
                return
            places = {each: self._place(each) for fix in fixes for each in fix.findings}
            refused = self._judge.admit(fixes)
            self._refused_offers |= {(places[each], each.kind) for fix in refused for each in fix.findings}
            self._publish()

    def _spots(self, attempts: int, earlier: int) -> Iterator[Spot]:
        for (path, name), findings in self._open().items():
            record = self._records.get((path, name))
            if record and record.failures < attempts and not record.last.final:
                own = [finding for finding in findings if finding.code not in CAUSED_ELSEWHERE]
                draft = self._judge.drafts[path]
                for spot in spots_in(draft, name, own, earlier + record.failures) if draft.lines else ():
                    yield replace(spot, wants_types=spot.wants_types and self._signatures.can_ask(spot))

    async def _round(self, spots: Sequence[Spot], asker: Asker, deadline: float | None) -> Stop | None:
        questions = Questions(self._signatures, self._examples, self._task, self._seed)
        evident = await asyncio.to_thread(questions.settle_the_evident, spots)
        job = Job(questions, [spot for spot in spots if spot not in evident], deadline=deadline)
        stop = await run_job(job, asker)
        outcomes = evident | job.outcomes
        for spot, fix in (await asyncio.to_thread(self._signatures.reconciled, self._judge.as_project())).items():
            outcomes[spot] = replace(outcomes[spot], verdict=questions.taken(spot, fix))
        fixes = list(without_overlaps(questions.fixes[spot] for spot in spots if spot in questions.fixes))
        refused = await asyncio.to_thread(self._judge.admit, fixes)
        self._account(outcomes, questions.fixes, set(fixes), refused)
        self._publish()
        return stop

    def _account(
        self, outcomes: Mapping[Spot, Outcome], fixes: Mapping[Spot, Fix], judged: set[Fix], refused: Mapping[Fix, str]
    ) -> None:
        """A round costs a unit one attempt, however many of its statements fail."""
        failed: set[Place] = set()
        for spot, outcome in outcomes.items():
            record, fix, verdict = self._records[spot.path, spot.name], fixes.get(spot), outcome.verdict
            if verdict is NOT_REACHED or (fix and fix not in judged):
                continue
            if fix and fix in refused:
                verdict = refusal(refused[fix].rstrip("."))
            elif fix:
                self._examples.learn(spot, fix)
            model = outcome.history[-1].model if outcome.history else ""
            if isinstance(verdict, Finding):
                failed.add((spot.path, spot.name))
                record.last = verdict
                record.history.append(Attempt(model, verdict.error, verdict.message))
            elif model:
                record.history.append(Attempt(model, "", ""))
        for place in failed:
            self._records[place].failures += 1

    def _publish(self) -> None:
        left = self._open()
        for place, record in self._records.items():
            if place not in left:
                self._progress.ended(record.unit, self._outcome(place, left))
        self._progress.figures = self._progress.figures | {"after": len(self._judge.findings)}

    def _outcome(self, place: Place, left: Mapping[Place, Sequence[Diagnostic]]) -> Outcome:
        record = self._records[place]
        verdict: Verdict = record.last if place in left else Candidate("")
        if place in left and all(finding.code in CAUSED_ELSEWHERE for finding in left[place]):
            verdict = Finding("elsewhere", self.reason_for(left[place][0]))
        return Outcome(verdict, history=tuple(record.history))

    def _open(self) -> dict[Place, list[Diagnostic]]:
        units: dict[Place, list[Diagnostic]] = {}
        for finding in self._judge.findings:
            if finding.path in self._judge.drafts:
                units.setdefault(self._place(finding), []).append(finding)
        return units

    def _place(self, finding: Diagnostic) -> Place:
        return finding.path, self._judge.drafts[finding.path].unit_at(finding.line)
