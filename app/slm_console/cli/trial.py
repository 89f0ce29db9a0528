"""`try`."""

from typing import TYPE_CHECKING, Annotated

import typer

from local_coding_slm import PRODUCT
from local_coding_slm.errors import SlmError
from slm_console.cli.output import say
from slm_console.cli.sandbox_options import NoSandbox

if TYPE_CHECKING:
    from pathlib import Path

    from slm_console.demo.samples import Sample
    from slm_console.mcp_client import ToolReply
    from slm_console.tui.base import ConsoleBase

commands = typer.Typer()

_CAVEAT = "This is a 360M model on the CPU. It shows the workings, not the quality of a real host's models."
_LINES_SHOWN = 24


@commands.command("try")
def try_it(
    headless: Annotated[bool, typer.Option("--headless", help="Print the results, and open no console.")] = False,
    no_sandbox: NoSandbox = False,
) -> None:
    """See cover work, with an Ollama and a small model of its own."""
    from local_coding_slm.launcher import product_command, shell_line
    from slm_console.demo.surroundings import open_trial

    with open_trial(say) as trial:
        server = shell_line([*product_command(), "serve", "--env-file", str(trial.env_file)])
        pointer = (
            f"While `try` runs, an agent can use this host: give it this stdio MCP server,\n  {server}\n"
            "or connect it from the console's Checks tab."
        )
        say(f"The trial's own Ollama is at {trial.url}.\n{_CAVEAT}\n{pointer}")
        receipt = _show_cover(trial.project, ["--no-sandbox"] * no_sandbox)
        as_expected = _print_samples(trial.project) if headless else _watch_samples(trial.project, receipt)
    say(f"\nNext: with a model server of your own running, `{PRODUCT} setup`.")
    raise typer.Exit(0 if as_expected and receipt else 1)


def _show_cover(project: "Path", options: list[str]) -> str | None:
    """The receipt, if tests were kept."""
    from slm_console.demo.samples import COVER, TEST_FILE, run_cover

    say(f"\n== Tests for a module that has none, in {project}\n$ {' '.join([PRODUCT, *COVER, *options])}")
    say(receipt := run_cover(project, options))
    if not (tests := project / TEST_FILE).exists():
        return None
    say("\n".join([f"\n== The start of {tests}", *tests.read_text("utf-8").splitlines()[:_LINES_SHOWN]]))
    return receipt


def _print_samples(project: "Path") -> bool:
    import asyncio

    from slm_console.demo.samples import send_samples

    as_expected = []

    def show(sample: "Sample", reply: "ToolReply") -> None:
        failure = f"{reply.error.code}: {reply.error.message}" if reply.error else None
        say("\n".join(filter(None, [f"\n== {sample.title} ({sample.tool})", failure, reply.text, reply.notes])))
        as_expected.append((reply.error and reply.error.code) == sample.expected_error)

    asyncio.run(send_samples(project, show))
    return all(as_expected)


def _watch_samples(project: "Path", receipt: str | None) -> bool:
    from slm_console.demo.samples import send_samples
    from slm_console.tui.app import run_console

    async def companion(ui: "ConsoleBase") -> None:
        outcome = receipt.splitlines()[0] if receipt else "cover kept no test."
        ui.tell(f"{outcome}\n{_CAVEAT}", "warning")
        try:
            await send_samples(project, lambda sample, reply: None)
        except SlmError as error:
            ui.report(error)
        else:
            ui.tell(
                f"{outcome}\nThose were the sample calls; the last is refused on purpose. Enter opens one, and ? "
                "explains. q quits, and shows the coverage before and after."
            )

    run_console(tab="traffic", companion=companion)
    return True
