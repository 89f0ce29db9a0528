"""local_status, which does not wait in the queue."""

import asyncio

from local_coding_slm.backends.base import InstalledModel, LoadedModel, ModelAdmin, find_model
from local_coding_slm.calls import budget
from local_coding_slm.config.host import TIERS
from local_coding_slm.edits.prompts import BRIEFS
from local_coding_slm.errors import SlmError
from local_coding_slm.guard.tags import model_warning
from local_coding_slm.guard.url import check_base_url
from local_coding_slm.pool.health import Host
from local_coding_slm.pool.pool import Pool
from local_coding_slm.tasks.track_record import kept_rates


async def host_status(pool: Pool) -> dict[str, object]:
    """With several hosts, the top fields are those of the first that works, and `hosts` has them all."""
    each = await asyncio.gather(*map(_status_of, pool.hosts))
    leading = min(each, key=lambda status: ("problem" in status, not status["reachable"]))
    tags = {host.settings.tag(tier) for host in pool.hosts for tier in TIERS}
    kept = await asyncio.to_thread(kept_rates, pool.settings, sorted(tags))
    return leading | {"mode": pool.settings.mode, "kept": kept} | ({"hosts": each} if len(each) > 1 else {})


async def _status_of(host: Host) -> dict[str, object]:
    settings = host.settings
    installed = loaded = None
    window = settings.num_ctx
    problem = None
    try:
        installed = await host.backend.installed()
        loaded = await host.backend.loaded() if isinstance(host.backend, ModelAdmin) else None
        window = await host.backend.window(settings.tag(settings.only or "fast"))
    except SlmError as error:
        problem = error
    overhead = max(budget.estimate_prompt(brief.opening()) for brief in BRIEFS.values())
    status: dict[str, object] = {
        "reachable": installed is not None,
        "host": settings.base_url,
        "backend": settings.backend,
        "models": {tier: _model_status(settings.tag(tier), installed, loaded) for tier in TIERS},
        "num_ctx": settings.num_ctx if settings.backend == "ollama" or problem else window,
        "input_budget": window - budget.answer_cap(window) - overhead,
        "slots": settings.host_slots,
        "queued": host.queue.waiting(),
    }
    if problem:
        status |= {"problem": problem.message, "next": problem.next_step}
    warnings = [check_base_url(settings.base_url).warning, *(model_warning(settings.tag(tier)) for tier in TIERS)]
    if any(warnings):
        status["warning"] = " ".join(filter(None, dict.fromkeys(warnings)))
    return status


def _model_status(
    tag: str, installed: list[InstalledModel] | None, loaded: list[LoadedModel] | None
) -> dict[str, object]:
    running = find_model(loaded or [], tag)
    return {
        "tag": tag,
        "installed": None if installed is None else find_model(installed, tag) is not None,
        "loaded": None if loaded is None else running is not None,
        "processor": running.processor if running else None,
    }
