"""A job, its units, and what the loop needs from a kind, a gate and whoever answers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple, Protocol, TypeVar

from local_coding_slm.backends.base import TEMPERATURE, Message
from local_coding_slm.errors import SlmError

State = Literal["done", "not_needed", "failed"]


@dataclass(frozen=True, eq=False)
class Unit:
    """One small piece of work. A kind's subclass adds what the kind needs to know of it."""

    path: str
    name: str
    """Of its definition; empty for a whole file."""


U = TypeVar("U", bound=Unit)


@dataclass(frozen=True)
class Candidate:
    """A unit's part of an answer. It is all that is stored, so a file must be assembled from it alone."""

    text: str
    imports: tuple[str, ...] = ()


@dataclass(frozen=True)
class NotNeeded:
    """The unit needs no change."""


@dataclass(frozen=True)
class Finding:
    error: str
    """An error code, or the kind of a problem with the answer."""
    message: str
    final: bool = False
    """Whether another attempt could do no better."""
    cause: SlmError | None = None
    """Set if there was no answer to read."""

    @classmethod
    def of(cls, error: SlmError, *, final: bool = False) -> "Finding":
        return cls(error.code.value, error.message, final, error)


Verdict = Candidate | NotNeeded | Finding


class Attempt(NamedTuple):
    model: str
    """Fast or strong; empty if no model answered."""
    error: str
    """Empty if the answer was accepted."""
    message: str


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    answer: str = ""
    """The model's text, kept only of a failure."""
    attempts: int = 0
    history: tuple[Attempt, ...] = field(default=(), compare=False)

    @property
    def state(self) -> State:
        if isinstance(self.verdict, Finding):
            return "failed"
        return "done" if isinstance(self.verdict, Candidate) else "not_needed"


@dataclass(frozen=True)
class Prompt:
    messages: Sequence[Message]
    max_tokens: int
    schema: Mapping[str, Any] | None = None
    temperature: float = TEMPERATURE
    """For a first attempt. The loop adds heat to the later ones."""
    seed: int | None = None
    stop: Sequence[str] = ()
    """The answer ends before any of these."""


@dataclass(frozen=True)
class Reply:
    text: str
    is_cut: bool = False
    """It ran into its limit. The units that it has whole still count."""
    clarification: str | None = None
    """The model's reply to the question that an `Unclear` put."""
    model: str = field(default="", compare=False)
    """The tier that wrote it, if it has just been written."""


@dataclass
class Unclear(Exception):
    """Raised by a kind's `read`, to ask the model one short question about its answer and then read it again."""

    question: str
    max_tokens: int


class Kind(Protocol[U]):
    """`prompt` and `read` run in threads. An SlmError from either fails the group, and it is not asked again."""

    def groups(self, units: Sequence[U], window: int, attempt: int) -> Iterable[Sequence[U]]:
        """Which of these units, all of one file, share a request. The first attempt is 0."""

    def prompt(self, group: Sequence[U], window: int, earlier: Sequence[Outcome]) -> Prompt:
        """`earlier` has each unit's last failure, or is empty. To send findings back, use `with_findings`."""

    def read(self, group: Sequence[U], reply: Reply) -> Sequence[Verdict]:
        """One for each unit, in order."""


class Gate(Protocol[U]):
    async def __call__(self, candidates: Mapping[U, Candidate], /) -> Mapping[U, Verdict]:
        """Of one answer. A unit that is left out is accepted; a Candidate takes the place of the unit's own."""


class Asker(Protocol):
    @property
    def slots(self) -> int:
        """How many requests it can serve at once."""

    async def window(self) -> int: ...

    async def answer(self, prompt: Prompt, path: str) -> Reply:
        """Raises an SlmError, or Unanswered."""


class Unanswered(Exception):
    """The question was left for someone else to ask. Its units fail as `waiting`."""


@dataclass(frozen=True)
class Stop:
    reason: str
    next_step: str
    cause: SlmError | None = None
    for_agent: str = ""
    """As an SlmError's."""


@dataclass
class Job(Generic[U]):
    kind: Kind[U]
    units: Sequence[U]
    gates: Sequence[Gate[U]] = ()
    attempts: int = 1
    """With each asker."""
    outcomes: dict[U, Outcome] = field(default_factory=dict)
    """A unit that is settled here beforehand is not asked for. In the end, however it comes, each has one."""
    on_outcome: Callable[[U, Outcome], None] = lambda unit, outcome: None
    """Told as each unit ends, but not of those that were never reached."""
    deadline: float | None = None
    """By `time.monotonic`."""
    seed: int = 0
    """Another for each run of a job, or its later attempts would repeat those that failed."""

    def left(self) -> list[U]:
        return [unit for unit in self.units if unit not in self.outcomes or self.outcomes[unit].state == "failed"]


def tally(outcomes: Iterable[Outcome]) -> dict[State, int]:
    counts: dict[State, int] = {"done": 0, "not_needed": 0, "failed": 0}
    for outcome in outcomes:
        counts[outcome.state] += 1
    return counts
