"""Asking the hosts, on behalf of the loop."""

from dataclasses import dataclass, replace

from local_coding_slm.calls.completion import ModelCaller
from local_coding_slm.config.host import Tier
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.jobs.job import Prompt, Reply


@dataclass
class HostAsker:
    model: ModelCaller
    escalates_to: Tier | None = None
    """Nothing is asked of that tier's hosts until its turn comes."""

    @property
    def slots(self) -> int:
        return self.model.slots

    async def window(self) -> int:
        if (tier := self.escalates_to) and tier != self.model.tier:
            window = await self.model.pool.window(tier)
            self.model.recorder.escalated(self.model.tier, tier, "units_left")
            self.model = replace(self.model, tier=tier, window=window)
        return self.model.window

    async def answer(self, prompt: Prompt, path: str) -> Reply:
        recorder = self.model.recorder

        def taken_by(host: str) -> None:
            self.model.on_host(host)
            recorder.file_state(path, "running", host)

        if prompt.seed is not None:
            recorder.repaired()
        ask = replace(
            self.model, on_host=taken_by, temperature=prompt.temperature, seed=prompt.seed, stop=prompt.stop
        ).ask
        try:
            with recorder.live.working_on(path):
                return Reply(await ask(prompt.messages, prompt.max_tokens, prompt.schema), model=self.model.tier)
        except SlmError as error:
            if error.code is Code.OUTPUT_LIMIT and error.partial:
                return Reply(error.partial, is_cut=True, model=self.model.tier)
            raise


def host_askers(model: ModelCaller) -> list[HostAsker]:
    """For a job of many units: other calls go first, and the strong model follows if the settings say so."""
    model, settings = replace(model, background=True), model.settings
    escalates = model.tier == "fast" and settings.escalate_to == "strong" and settings.mode == "local-first"
    return [HostAsker(model), *[HostAsker(model, "strong")] * escalates]
