"""`fit` and `pull`."""

from typing import TYPE_CHECKING, Annotated

import typer

from local_coding_slm import PRODUCT
from local_coding_slm.errors import Code, SlmError
from slm_console.cli.host.options import OnHost
from slm_console.cli.host.printing import print_warnings
from slm_console.cli.output import JsonFlag, print_error, print_json, print_table, say
from slm_console.display import GIB, one_line, size

if TYPE_CHECKING:
    from local_coding_slm.config.settings import Settings
    from slm_console.hosts.fit.estimate import Fit
    from slm_console.hosts.survey import Survey

commands = typer.Typer()
Model = Annotated[str | None, typer.Argument(metavar="MODEL", help="A tag, `fast` or `strong`.")]


@commands.command()
def fit(
    model: Model = None,
    vram: Annotated[float | None, typer.Option(metavar="GIB", help="Judge for this much VRAM.")] = None,
    ctx: Annotated[int | None, typer.Option(metavar="N", min=1, max=1 << 24, help="Judge at this context.")] = None,
    host: OnHost = None,
    as_json: JsonFlag = False,
) -> None:
    """Say whether the models fit the GPU, and at what context."""
    from local_coding_slm.config.settings import load_settings
    from slm_console.hosts.profiles import hosts_meant

    if vram is not None and not 0.001 <= vram <= 4096:
        raise SlmError(Code.INVALID_INPUT, "--vram must be above 0 and at most 4096.", "Give it in GiB, such as 16.")
    hosts, listed = hosts_meant(load_settings(), host), []
    for settings in hosts:
        if len(hosts) > 1 and not as_json:
            say(f"On {settings.host_id}:")
        survey, rows = _judge(settings, model, vram, ctx, alone=len(hosts) == 1)
        shared = {"vram_bytes": survey.fit.vram, "together": survey.fit.together, "host": settings.host_id}
        shared |= {} if survey.chain.reachable else {"installed": None}
        listed += [row.as_json() | shared | {"suggested_ctx": survey.fit.suggested_ctx} for row in rows]
        if not as_json:
            _print_fit(survey, rows, whole=not model)
    if as_json:
        print_json(listed)


@commands.command()
def pull(model: Model = None, host: OnHost = None) -> None:
    """Download a model on each Ollama host. With none named, the fast and the strong one. Ctrl-C cancels."""
    import asyncio

    from local_coding_slm.config.settings import load_settings
    from local_coding_slm.guard.tags import model_warning
    from slm_console.hosts.profiles import hosts_meant

    hosts, errors = hosts_meant(load_settings(), host), []
    for settings in [each for each in hosts if each.backend == "ollama"] or hosts[:1]:
        where = f" on {settings.host_id}" if len(hosts) > 1 else ""
        try:
            for tag in [_tag(settings, model)] if model else dict.fromkeys(map(settings.tag, settings.tiers)):
                print_warnings([model_warning(tag)])
                asyncio.run(_pull(settings, tag))
                say(f"{tag} is installed{where}.")
        except SlmError as error:
            errors.append(
                SlmError(error.code, f"On {settings.host_id}: {error.message}", error.next_step) if where else error
            )
    for failure in errors[:-1]:
        print_error(failure)
    if errors:
        raise errors[-1]


def _judge(
    settings: "Settings", model: str | None, vram: float | None, ctx: int | None, *, alone: bool
) -> tuple["Survey", list["Fit"]]:
    import asyncio

    from local_coding_slm.backends.faults import Faults
    from slm_console.hosts.survey import survey_hosts

    settings = settings.model_copy(update={"num_ctx": ctx or settings.num_ctx})
    tags = [_tag(settings, model)] if model else []
    survey = asyncio.run(survey_hosts(settings, vram=round(vram * GIB) if vram else None, also=tags))
    rows = [row for row in survey.fit.rows if not tags or row is survey.fit.row(tags[0])]
    if alone and tags and not rows[0].installed and rows[0].need is None:
        if not survey.chain.reachable:
            raise Faults(settings).unreachable()
        more = " Only the default models can be judged before that." if settings.backend == "ollama" else ""
        raise Faults(settings).not_installed(tags[0], more)
    print_warnings(survey.chain.warnings)
    if not survey.chain.reachable and settings.backend == "ollama":
        print_warnings(["Ollama does not answer, so these are the published sizes of the default models."])
    return survey, rows


def _tag(settings: "Settings", model: str) -> str:
    return {"fast": settings.fast_model, "strong": settings.strong_model}.get(model.lower(), model)


def _print_fit(survey: "Survey", rows: list["Fit"], *, whole: bool) -> None:
    table = [("MODEL", "CONTEXT", "WEIGHTS", "KV CACHE", "NEEDS", "VERDICT", "FITS UP TO")]
    for row in rows:
        name = row.model + ("" if row.installed or not survey.chain.reachable else " (not installed)")
        sizes = (size(row.weights_bytes), size(row.kv_bytes), row.amount)
        table.append((name, str(row.num_ctx), *sizes, row.verdict, str(row.largest_ctx or "-")))
    print_table(table)
    report = survey.fit
    if not survey.chain.loaded_known:
        say("This server sets its own context, and tells neither a model's shape nor where it runs.")
        return
    if report.vram is None:
        say(f"The VRAM is not known. Pass --vram GIB, or run `{PRODUCT} host inspect`.")
        return
    say(f"VRAM: {size(report.vram)}. A range is an estimate. {report.together_line * whole}".rstrip())
    if whole and (context := report.suggested_ctx):
        command = f"`{PRODUCT} host edit {survey.active.name} --ctx {context}`" if survey.active else "OLLAMA_NUM_CTX"
        step = ", which is the present one" if context == survey.settings.num_ctx else f". Set it with {command}"
        say(f"Suggested context: {context}{step}.")


async def _pull(settings: "Settings", tag: str) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn

    from slm_console.hosts.models import pull_model

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn(True), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True)) as bar:
        task = bar.add_task(one_line(tag), total=None, visible=False)
        async for now in pull_model(settings, tag):
            words = one_line(f"{tag}: {now.status}")
            bar.update(task, description=words, completed=now.completed, total=now.total or None, visible=True)
