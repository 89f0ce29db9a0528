"""The model's answers are stored as they come, so that the same command asks only for what is missing."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from local_coding_slm.calls.inputs import Source
from local_coding_slm.jobs.job import Asker, Candidate, Outcome, Prompt, Reply
from local_coding_slm.jobs.store import UnitStore, digest


class AnswerStore:
    """A question is known by its file's text, its function and its attempt. Its words change as tests are added."""

    def __init__(self, state_dir: Path, root: Path, sources: Sequence[Source]) -> None:
        self._store = UnitStore(state_dir, ["cover", str(root)])
        self._keys = {source.path: digest([source.path, source.text]) for source in sources}
        self._known = {path: self._store.recall(key) for path, key in self._keys.items()}

    def identity(self, prompt: Prompt, place: str) -> object:
        return [self._keys[place.rpartition("::")[0]], place, prompt.seed]

    def before(self, asker: Asker, number: int) -> Asker:
        return _Remembering(self, asker, number)

    def recall(self, path: str, name: str) -> Reply | None:
        return Reply(known.text) if isinstance(known := self._known[path].get(name), Candidate) else None

    def keep(self, path: str, name: str, reply: Reply) -> None:
        self._store.keep(self._keys[path], name, Outcome(Candidate(reply.text)))

    def drop(self) -> None:
        """Once a job has had all its answers, the next may as well get other ones."""
        self._store.drop(self._keys.values())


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
        file, _, function = path.rpartition("::")
        name = f"{function} {self.number} {prompt.seed}"
        if (reply := self.store.recall(file, name)) is None:
            self.store.keep(file, name, reply := await self.asker.answer(prompt, path))
        return reply
