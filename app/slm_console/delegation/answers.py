"""The model's answers are stored as they come, so that the same command asks only for what is missing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from local_coding_slm.calls.inputs import Source
from local_coding_slm.jobs.job import Asker, Candidate, Outcome, Prompt, Reply
from local_coding_slm.jobs.store import UnitStore, digest
from local_coding_slm.jobs.waiting import StoredAnswers

Naming = Callable[[Prompt, str], tuple[str, str]]
"""A question's file, and what makes it the same question in the next run."""


class AnswerStore:
    def __init__(self, state_dir: Path, terms: object, sources: Sequence[Source], naming: Naming) -> None:
        self._store, self._naming = UnitStore(state_dir, terms), naming
        self._keys = {source.path: digest([source.path, source.text]) for source in sources}
        self._known = {path: self._store.recall(key) for path, key in self._keys.items()}

    def before(self, asker: Asker, number: int) -> Asker:
        return _Remembering(self, asker, number)

    async def answer(self, asker: Asker, number: int, prompt: Prompt, place: str) -> Reply:
        path, name = self._naming(prompt, place)
        if isinstance(known := self._known[path].get(name := f"{name} {number}"), Candidate):
            return Reply(known.text)
        if not (reply := await asker.answer(prompt, place)).is_cut:
            self._store.keep(self._keys[path], name, Outcome(Candidate(reply.text)))
        return reply

    def drop(self) -> None:
        """Once a job has had all its answers, the next may as well get other ones."""
        self._store.drop(self._keys.values())


def reaches_a_host(asker: Asker) -> bool:
    """If not, each new question costs an agent a turn."""
    return not (isinstance(asker, _Remembering) and isinstance(asker.asker, StoredAnswers))


@dataclass(frozen=True)
class _Remembering:
    store: AnswerStore
    asker: Asker
    number: int

    @property
    def slots(self) -> int:
        return self.asker.slots

    async def window(self) -> int:
        return await self.asker.window()

    async def answer(self, prompt: Prompt, path: str) -> Reply:
        return await self.store.answer(self.asker, self.number, prompt, path)
