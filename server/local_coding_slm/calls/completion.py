"""One request to one model: choose a host, queue, ask, judge.

The agent gets one whole text, yet the request streams. Only a stream tells loading from generating, and a host that
never answered from one that broke off, which escalate differently. It also shows the endings that come after HTTP
200, such as a crashed runner. Cancelling closes the connection, which stops the generation.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from local_coding_slm.backends.base import TEMPERATURE, ChatRequest, Completion, Message
from local_coding_slm.backends.faults import Crowded, looping
from local_coding_slm.calls import budget
from local_coding_slm.calls.inputs import Source
from local_coding_slm.calls.loops import LoopWatch
from local_coding_slm.calls.non_answers import Expected, answer_text
from local_coding_slm.calls.recorder import Recorder
from local_coding_slm.calls.requests import Answer
from local_coding_slm.config.host import Tier
from local_coding_slm.config.settings import Settings
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.guard.secrets import check_text
from local_coding_slm.guard.withholding import StandIns
from local_coding_slm.pool.health import Offer
from local_coding_slm.pool.pool import Pool, own_copy
from local_coding_slm.pool.queue import Stuck, first_turn
from local_coding_slm.pool.tickets import new_rank

# Before the first token these say nothing about the request, so another host may do better.
_HOST_FAULTS = frozenset(
    {
        Code.CONNECTION_FAILURE,
        Code.HOST_BUSY,
        Code.HOST_ERROR,
        Code.INVALID_SETTINGS,
        Code.MODEL_NOT_ALLOWED,
        Code.MODEL_NOT_FOUND,
        Code.OUT_OF_MEMORY,
        Code.STREAM_TRUNCATED,
        Code.TIMEOUT,
    }
)
# Reading an answer holds the interpreter's lock, and the host would stand idle until the next request got past it.
_HANDOVER_SECONDS = 0.02
# Each halves the requests that a host gets at once, so the last try has llama.cpp's four slots to itself.
_MOST_CROWDINGS = 3


@dataclass(frozen=True)
class ModelCaller:
    pool: Pool
    tier: Tier
    window: int
    """The largest of the hosts that are ready."""
    recorder: Recorder
    background: bool = False
    """A batch's requests let every other call go first."""
    on_host: Callable[[str], None] = lambda host_id: None
    """Told which host has taken a request, each time that one does."""
    temperature: float = TEMPERATURE
    seed: int | None = None
    stop: Sequence[str] = ()
    guards_prompts: bool = False
    """For a caller whose text has not come through `gather`."""
    stand_ins: StandIns = field(default_factory=lambda: StandIns(()))

    def withholding(self, sources: Iterable[Source]) -> "ModelCaller":
        """Its prompts have stand-ins for the secret values of these files, and its answers have the values again."""
        return replace(self, stand_ins=StandIns([(source.path, source.text) for source in sources]))

    @property
    def settings(self) -> Settings:
        return self.pool.settings

    @property
    def slots(self) -> int:
        """How many requests the hosts can serve at once."""
        return self.pool.slots(self.tier)

    async def ask(
        self,
        messages: Sequence[Message],
        max_tokens: int,
        schema: Mapping[str, Any] | None = None,
        *,
        given: str = "",
        instruction: str = "",
    ) -> str:
        """A slot is held for this request alone. Any number may be asked at once. The last two are for `Expected`."""
        hidden = [replace(turn, content=self.stand_ins.hide(turn.content)) for turn in messages]
        for turn in hidden if self.guards_prompts else ():
            if turn.role == "user":
                check_text("The prompt", turn.content)
        request = _Request(self, hidden, max_tokens, schema)
        text = ""
        try:
            tag, completion = await request.served()
            text = completion.text
        finally:
            self.recorder.exchanged(hidden, text)
        if self.background:
            await asyncio.sleep(_HANDOVER_SECONDS)
        completion = replace(completion, text=self.stand_ins.restore(text))
        return answer_text(
            completion, tag, max_tokens, Expected(messages[-1].content, schema is not None, given, instruction)
        )


@dataclass
class _Request:
    model: ModelCaller
    messages: Sequence[Message]
    max_tokens: int
    schema: Mapping[str, Any] | None
    least_window: int = 1
    answering: bool = False

    async def served(self) -> tuple[str, Completion]:
        """Goes from host to host until one answers, trying each once, and keeps its place in their queues."""
        model, rank = self.model, new_rank(background=self.model.background)
        await model.pool.look(model.tier)
        untried = list(model.pool.offers[model.tier])
        failure, crowdings = None, 0
        while offers := {offer.host.queue: offer for offer in self._candidates(untried)}:
            joined, widths = time.monotonic(), {queue: offer.slots for queue, offer in offers.items()}
            try:
                async with first_turn(widths, rank, self._seconds, model.recorder.waiting) as queue:
                    offer = offers[queue]
                    if offer not in self._candidates(untried) or offer.slots < widths[queue]:
                        continue  # It failed another request while this one waited.
                    model.recorder.left_queue(joined, offer.host.settings, offer.tag)
                    if completion := await self._put_to(offer):
                        return offer.tag, completion
            except SlmError as error:
                offer = offers[error.queue] if isinstance(error, Stuck) else offer
                if isinstance(error, Crowded) and (crowdings := crowdings + 1) <= _MOST_CROWDINGS:
                    offer.crowded(widths[offer.host.queue])
                    continue
                # That one host is down says little while another has answered.
                failure = failure if failure and error.code is Code.CONNECTION_FAILURE else error
                self._take_in(error, offer)
            untried.remove(offer)
        raise failure or self._no_host()

    @property
    def _seconds(self) -> float:
        return self.model.settings.timeout(self.model.tier)

    @cached_property
    def _prompt_tokens(self) -> int:
        return budget.estimate_prompt(self.messages)

    def _candidates(self, offers: Sequence[Offer]) -> list[Offer]:
        """Best first. Hosts that are passed over are still tried when there is no other."""
        fitting = [offer for offer in offers if self._fits(offer.window)]
        ready = [offer for offer in fitting if offer.ready] or fitting
        return sorted(ready, key=lambda offer: (offer.spill, not offer.loaded, offer.host.queue.held / offer.slots))

    def _fits(self, window: int) -> bool:
        if window < self.least_window:
            return False
        return window >= self.model.window or self._prompt_tokens + self._answer_tokens(window) <= window

    def _answer_tokens(self, window: int) -> int:
        """Most answers are far below their limit, so a smaller host may try with the limit that it would set."""
        return self.max_tokens if window >= self.model.window else min(self.max_tokens, budget.answer_cap(window))

    async def _put_to(self, offer: Offer) -> Completion | None:
        """None if the answer needs a host with a larger window."""
        model, backend, limit = self.model, offer.host.backend, self._answer_tokens(offer.window)
        model.on_host(host_id := offer.host.settings.host_id)
        self.answering, watch = False, LoopWatch(self.messages, limit, is_data=self.schema is not None)
        try:
            async with asyncio.timeout(self._seconds):
                # After a long wait, this checks again that the model is there and runs on the host.
                window = await backend.window(offer.tag)
                request = ChatRequest(
                    offer.tag, self.messages, limit, window, self.schema, model.temperature, model.seed, model.stop
                )
                with model.recorder.live.answer(host_id, offer.tag) as live:
                    completion = await backend.chat(request, partial(self._take_text, live.write, watch, offer.tag))
        except TimeoutError:
            raise SlmError(
                Code.TIMEOUT,
                f"{offer.tag} did not finish within {self._seconds:g} s.",
                f"Ask for less, do the work yourself, or raise SLM_{model.tier.upper()}_TIMEOUT.",
            ) from None
        offer.served()
        model.recorder.completed(completion)
        if completion.hit_limit and watch.ended_in_a_loop():
            raise looping(offer.tag)
        if completion.hit_limit and limit < self.max_tokens:
            self.least_window = offer.window + 1
            return None
        return completion

    def _take_text(self, show: Callable[[str], None], watch: LoopWatch, tag: str, text: str) -> None:
        show(text)
        self.answering = True
        self.model.recorder.token(text)
        if watch.loops_with(text):
            raise looping(tag)

    def _take_in(self, error: SlmError, offer: Offer) -> None:
        """Raises the error unless another host may do better."""
        # A batch has no one to hand a broken answer back to, and must outlive a host.
        broke_off = self.model.background and error.code is Code.STREAM_TRUNCATED
        if error.code is Code.INPUT_TOO_LARGE:
            self.least_window = offer.window + 1
        elif broke_off or (error.code in _HOST_FAULTS and not self.answering):
            offer.pass_over(own_copy(error))
        else:
            raise error

    def _no_host(self) -> SlmError:
        if any(offer.fault for offer in self.model.pool.offers[self.model.tier]):
            return self.model.pool.fault(self.model.tier)
        return budget.too_large("The prompt and its answer fit the window of no host.")


Work = Callable[[ModelCaller], Awaitable[Answer]]
"""A checked call, ready to be put to a model; again from the start, if it escalates."""
