"""`try`."""

from typing import TYPE_CHECKING, Annotated

import typer

from local_coding_slm.errors import SlmError
from slm_console.cli.output import say

if TYPE_CHECKING:
    from pathlib import Path

    from slm_console.demo.samples import Sample
    from slm_console.mcp_client import ToolReply
    from slm_console.tui.base import ConsoleBase

commands = typer.Typer()

_CAVEAT = "This is a 360M model on the CPU. It shows the workings, not the quality of a real host's models."


@commands.command("try")
def try_it(
    headless: Annotated[bool, typer.Option("--headless", help="Print the sample calls' answers and exit.")] = False,
) -> None:
    """See it work, with an Ollama and a small model of its own."""
    from local_coding_slm.launcher import product_command, shell_line
    from slm_console.demo.surroundings import open_trial

    with open_trial(say) as trial:
        server = shell_line([*product_command(), "serve", "--env-file", str(trial.env_file)])
        pointer = (
            f"While `try` runs, an agent can use this host: give it this stdio MCP server,\n  {server}\n"
            "or connect it from the console's Checks tab."
        )
        say(f"The trial's own Ollama is at {trial.url}.\n{_CAVEAT}\n{pointer}")
        if headless:
            raise typer.Exit(0 if _print_samples(trial.project) else 1)
        _watch_samples(trial.project)


def _print_samples(project: "Path") -> bool:
    import asyncio

    from slm_console.demo.samples import send_samples

    as_expected = []

    def show(sample: "Sample", reply: "ToolReply") -> None:
        failure = f"{reply.error.code}: {reply.error.message}" if reply.error else None
        say("\n".join(filter(None, [f"\n== {sample.title} ({sample.tool})", failure, reply.text, reply.notes])))
        as_expected.append((reply.error and reply.error.code) == sample.expected_error)

    asyncio.run(send_samples(project, show, lambda receipt: say(f"\n== The batch, applied with a check\n{receipt}")))
    return all(as_expected)


def _watch_samples(project: "Path") -> None:
    from slm_console.demo.samples import send_samples
    from slm_console.tui.app import run_console

    async def companion(ui: "ConsoleBase") -> None:
        ui.tell(_CAVEAT, "warning")
        try:
            await send_samples(project, lambda sample, reply: None, ui.tell)
        except SlmError as error:
            ui.report(error)
        else:
            ui.tell(
                "Those were the sample calls; the last is refused on purpose. Enter opens one, and ? explains. "
                "To point your own agent at this host, press 4, then c."
            )

    run_console(tab="traffic", companion=companion)
