"""A5 and A6: the tools, through a real stdio server."""

import asyncio
import json
import tempfile
from pathlib import Path

from local_coding_slm import PRODUCT
from local_coding_slm.config.host import Tier
from local_coding_slm.errors import Code
from slm_console.acceptance.context import Context
from slm_console.acceptance.models import left_to_another
from slm_console.acceptance.results import Finding, combined
from slm_console.display import duration
from slm_console.evaluation.corpus import builtin_case
from slm_console.evaluation.harness import run_case
from slm_console.evaluation.scoring.execution import best_isolation
from slm_console.hosts.profiles import pinned_to
from slm_console.mcp_client import open_server
from slm_console.running.sandboxes.choice import NoSandbox

_CASE = "test_add_execute"
_NO_WARM_UP = {"SLM_WARM_UP": "0"}


async def status_reports(context: Context) -> Finding:
    settings = context.settings_to_ask_host()
    context.say("Starting a server")
    async with open_server("slm-check", env=_NO_WARM_UP | pinned_to(settings)) as server:
        reply = await server.call("local_status", {})
    if reply.error:
        raise reply.error
    status = json.loads(reply.text)
    if not status["reachable"]:
        return Finding("fail", f"local_status cannot reach the host, {status['host']}.", f"Run `{PRODUCT} status`.")
    models = (_reported(tier, settings.tag(tier), status["models"][tier]) for tier in settings.tiers)
    return combined([Finding("pass", f"local_status reaches the host, {status['host']}."), *models])


async def generated_tests_run(context: Context) -> Finding:
    if skipped := left_to_another(context, "fast"):
        return skipped
    tag, pinned = context.settings_to_ask_host().fast_model, pinned_to(context.settings)
    try:
        isolation = await asyncio.to_thread(best_isolation, context.no_sandbox)
    except NoSandbox as error:
        return Finding("skip", error.message, f"`{PRODUCT} check A6 --no-sandbox` runs the model's tests without one.")
    context.say("Starting a server")
    with tempfile.TemporaryDirectory(prefix="slm-check-", ignore_cleanup_errors=True) as folder:
        async with open_server("slm-check", env={**_NO_WARM_UP, **pinned, "SLM_ROOT": folder}) as server:
            context.say(f"{tag} writes the tests, then they are run")
            attempt = await run_case(server, builtin_case(_CASE), isolation, workspace=Path(folder))
    if not attempt.passed:
        weak = f"Run it again, since answers vary. `{PRODUCT} eval` measures how often this model succeeds."
        evidence = f"{tag} failed {_CASE} at the {attempt.failed} layer: {attempt.reason}"
        # A tool error's own next step is worded for an agent.
        broken = attempt.error is not None and attempt.error.code != Code.OUTPUT_LIMIT
        return Finding("fail", evidence, f"Run `{PRODUCT} status`: it shows the mode and each hop." if broken else weak)
    return Finding(
        "pass",
        f"{tag} passed {_CASE} at transport, format, structure and behaviour, in {duration(attempt.latency_ms)}.\n"
        f"Tests executed: {attempt.tests_executed}. Isolation: {isolation}.",
    )


def _reported(tier: Tier, tag: str, model: dict[str, object]) -> Finding:
    if model["tag"] == tag and model["installed"]:
        return Finding("pass", f"It reports the {tier} model, {tag}, as installed.")
    return Finding("fail", f"It does not report the {tier} model, {tag}, as installed.", f"Run `{PRODUCT} pull {tag}`.")
