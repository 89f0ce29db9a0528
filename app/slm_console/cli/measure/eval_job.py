"""`eval --job`, and what it prints."""

import os
from collections.abc import Sequence

import typer

from local_coding_slm.launcher import product_command
from local_coding_slm.workspace.root import find_workspace
from slm_console.cli.output import print_json, print_table, say
from slm_console.display import one_line
from slm_console.evaluation.jobs.measuring import Installation, JobKind, measure_job, sources_in
from slm_console.evaluation.target import Target
from slm_console.hosts.profiles import pinned_to

_HANDED_ON = ("OLLAMA_ALLOW_UNOFFICIAL_TAGS", "SLM_FAST_TIMEOUT", "SLM_REPAIRS", "SLM_ATTEMPTS")
_FAULTS_SHOWN = 20


def run_job_measure(
    kind: JobKind, code: Sequence[str], target: Target, fail_under: float | None, as_json: bool
) -> None:
    settings, values = target.settings, target.settings.by_key()
    # The batch has a home of its own, and so none of the user's settings and profiles.
    environ = pinned_to(settings) | {key: str(values[key]) for key in _HANDED_ON if values.get(key) is not None}
    environ |= {"OLLAMA_FAST_MODEL": target.tag, "SLM_HOST_NAME": "", "SLM_HOST_KIND": ""}
    environ |= {"SLM_API_KEY": settings.api_key.get_secret_value()} if settings.api_key else {}
    workspace = find_workspace(settings, (), os.environ)
    measure = measure_job(kind, workspace.root, sources_in(workspace, code), Installation(product_command(), environ))
    faults = {unit: fault for unit, fault in measure.faults.items() if fault}
    figures = {
        "kind": kind,
        "model": target.tag,
        "units": len(measure.faults),
        "done": measure.done,
        "share": round(measure.share, 3),
        "tests_kept": measure.tests_kept,
        "prompt_tokens": measure.prompt_tokens,
        "answer_tokens": measure.answer_tokens,
        "answer_tokens_a_done_unit": measure.tokens_a_unit and round(measure.tokens_a_unit),
        "seconds": round(measure.seconds),
    }
    if as_json:
        print_json(figures | {"faults": faults, "files": measure.texts})
    else:
        print_table([[name.replace("_", " "), str(value)] for name, value in figures.items() if value is not None])
        for unit in list(faults)[:_FAULTS_SHOWN]:
            say(one_line(f"- {unit}: {faults[unit]}"))
        say("Your files are as they were. --json has every fault, and the files as the job left them.")
    if fail_under is not None and 100 * measure.share < fail_under:
        raise typer.Exit(1)
