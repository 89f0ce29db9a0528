"""Everything that the Hosts tab and the host commands show, read in one go."""

from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass

from local_coding_slm.backends.registry import make_backend
from local_coding_slm.config.settings import Settings
from slm_console.display import size
from slm_console.hosts.choosing import override_warning
from slm_console.hosts.fit.report import FitReport, report_fit
from slm_console.hosts.guide import Step, steps_for
from slm_console.hosts.hardware.inspection import Inspection, recent_inspection
from slm_console.hosts.health.chain import Chain, read_chain
from slm_console.hosts.profiles import HostProfile, active_profile, load_profiles


@dataclass(frozen=True)
class Survey:
    settings: Settings
    profiles: tuple[HostProfile, ...]
    active: HostProfile | None
    override: str | None
    chain: Chain
    inspection: Inspection
    fit: FitReport
    steps: tuple[Step, ...]
    """The commands that set up the broken hop."""


async def survey_hosts(
    settings: Settings, chain: Chain | None = None, *, vram: int | None = None, also: Sequence[str] = ()
) -> Survey:
    """`vram` judges the fit for another GPU than the host's, and `also` for models that it may not have."""
    async with aclosing(make_backend(settings)) as backend:
        chain = chain or await read_chain(settings, backend)
        tags = [*also, *(model.tag for model in chain.installed if not model.cloud)]
        fit = await report_fit(
            settings, backend, chain.installed, chain.loaded, vram or chain.vram_total, also=tags, what_if=bool(vram)
        )
    active = active_profile(settings)
    return Survey(
        settings,
        tuple(load_profiles(settings.folders)),
        active,
        override_warning(settings),
        chain,
        await recent_inspection(settings, active),
        fit,
        tuple(steps_for(chain.broken.name, settings, active)) if chain.broken else (),
    )


def sensor_words(celsius: float | None, watts: float | None) -> str:
    return " ".join(f"{value:.0f} {unit}" for value, unit in ((celsius, "°C"), (watts, "W")) if value is not None)


def inspection_rows(inspection: Inspection, server: str = "Ollama") -> list[tuple[str, str]]:
    rows = []
    for gpu in inspection.gpus or ():
        load = "N/A" if gpu.load_percent is None else f"{gpu.load_percent:.0f}%"
        gtt = f", GTT {size(gpu.gtt_total)}" if gpu.gtt_total else ""
        memory = f"{size(gpu.memory_used)} of {size(gpu.memory_total)} used{gtt}"
        rows += [("GPU", gpu.name or gpu.vendor.upper()), ("Memory", memory), ("Load", load)]
        rows += [("Sensors", sensors)] if (sensors := sensor_words(gpu.celsius, gpu.watts)) else []
    listens = "N/A" if inspection.listens_on is None else ", ".join(inspection.listens_on) or "nothing"
    answers = {True: "yes", False: "no", None: "N/A"}
    return [
        *(rows or [("GPU", "N/A: no nvidia-smi, rocm-smi, amd-smi or ioreg answered")]),
        (f"{server} listens on", listens),
        ("ROCm", answers[inspection.rocm]),
        ("WSL", answers[inspection.wsl]),
    ]
