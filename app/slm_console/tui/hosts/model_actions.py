"""Pulling, loading and unloading from the console. Each runs in a worker."""

from contextlib import aclosing

from textual.content import Content
from textual.widgets import Static

from local_coding_slm.errors import SlmError
from slm_console.display import one_line, size
from slm_console.hosts.models import Download, load_model, pull_model, unload_model
from slm_console.tui.dialogs import Confirm, Prompt
from slm_console.tui.marks import QUIET, meter
from slm_console.tui.shell import Shell


class DownloadBar(Static):
    DEFAULT_CSS = "DownloadBar { display: none; height: 1; padding: 0 2; }"

    def show(self, shell: Shell, tag: str, now: Download) -> None:
        parts = [shell.text(f"{one_line(tag)} ", "bold")]
        if now.total and now.completed < now.total:
            amount = f" {now.completed / now.total:.0%} of {size(now.total)}"
            parts += [meter(now.completed, now.total, 24), Content(amount)]
        else:
            parts.append(shell.text(one_line(now.status)[:40]))
        self.update(Content.assemble(*parts, ("  Esc cancels", QUIET)))
        self.display = True


async def pull(shell: Shell, bar: DownloadBar, offer: str) -> None:
    typed = await shell.push_screen_wait(Prompt("Pull a model", "An official Ollama tag:", value=offer))
    if not (tag := (typed or "").strip()):
        return
    bar.show(shell, tag, Download("asking the host", 0, 0))
    try:
        async with aclosing(pull_model(shell.settings, tag)) as steps:
            async for now in steps:
                bar.show(shell, tag, now)
        shell.tell(f"{tag} is installed.")
    except SlmError as error:
        shell.report(error)
    finally:
        bar.display = False
    shell.look_again()


async def load(shell: Shell, tag: str) -> None:
    shell.tell(f"Loading {tag}…")
    try:
        await load_model(shell.settings, tag)
        shell.tell(f"{tag} is loaded.")
    except SlmError as error:
        shell.report(error)
    shell.look_again()


async def unload(shell: Shell, tag: str) -> None:
    if not await shell.push_screen_wait(Confirm("Unload", f"Unload {tag}? The next call loads it again.", "Unload")):
        return
    try:
        await unload_model(shell.settings, tag)
        shell.tell(f"{tag} is unloaded.")
    except SlmError as error:
        shell.report(error)
    shell.look_again()
