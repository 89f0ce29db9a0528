"""Adding, changing, using and removing hosts from the console. Each runs in a worker, because it asks."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial

from local_coding_slm.config.settings import Settings
from slm_console.hosts import choosing
from slm_console.hosts.discovery import add_discovered
from slm_console.hosts.guide import steps_for
from slm_console.hosts.health.hops import server_hop_name
from slm_console.hosts.profiles import HostProfile, find_profile
from slm_console.tui.base import ConsoleBase
from slm_console.tui.dialogs import Confirm, Viewer
from slm_console.tui.form import Form
from slm_console.tui.hosts import form
from slm_console.tui.hosts.connecting import bring_up_forwards, logs_in
from slm_console.tui.hosts.summary import step_lines


async def add_host(ui: ConsoleBase) -> None:
    def save(typed: Mapping[str, str]) -> tuple[HostProfile, list[str]]:
        return asyncio.run(add_discovered(ui.settings, form.profile_fields(typed)))

    dialog = Form("Add a host", form.host_fields(None), {}, save)
    if (added := await ui.push_screen_wait(dialog)) is None:
        return
    host, found = added
    ui.look_again()
    ui.open_tab("hosts", host.name)
    if dialog.typed["use"] in (form.ALONE, form.BESIDE):
        others = _names_in_use(ui) if dialog.typed["use"] == form.BESIDE else []
        await _use(ui, [*others, host.name], found)
    else:
        ui.tell(" ".join([f"Added {host.name}.", *found]))


async def edit_host(ui: ConsoleBase, host: HostProfile) -> None:
    def save(typed: Mapping[str, str]) -> list[str]:
        fields = form.profile_fields(typed)
        warnings = choosing.edit_host(ui.settings, host.name, fields)
        if fields.get("name", host.name) != host.name:
            ui.monitor.reload_settings()
            choosing.rename_host(ui.settings, host.name, typed["name"])
        return warnings

    dialog = Form(f"Change {host.name}", form.host_fields(host), form.typed_values(host), save)
    if (warnings := await ui.push_screen_wait(dialog)) is not None:
        name = dialog.typed["name"] or host.name
        _changed(ui, warnings, f"Changed {name}.")
        ui.open_tab("hosts", name)
        await _show_lan_steps(ui, name, unless_at=host.url)
        await bring_up_forwards(ui, [name])


async def use_alone(ui: ConsoleBase, host: HostProfile) -> None:
    await _use(ui, [host.name])


async def toggle_use(ui: ConsoleBase, host: HostProfile) -> None:
    names = _names_in_use(ui)
    if names == [host.name]:
        ui.tell("One host must stay in use. To stop delegating, set the mode to premium-only with m.", "warning")
    else:
        await _use(ui, [name for name in names if name != host.name] if host.name in names else [*names, host.name])


async def remove_host(ui: ConsoleBase, host: HostProfile) -> None:
    last = " The servers go back to the settings from before it." if _names_in_use(ui) == [host.name] else ""
    if await ui.push_screen_wait(Confirm("Remove host", f"Forget {host.name}?{last}", "Remove")):
        await ui.attempt(partial(choosing.remove_host, ui.settings, host.name))
        ui.look_again()


async def adopt_context(ui: ConsoleBase, settings: Settings, context: int) -> None:
    warnings = await ui.attempt(partial(choosing.adopt_context, settings, context))
    _changed(ui, warnings, f"The context is {context} from each server's next call.")


def _names_in_use(ui: ConsoleBase) -> list[str]:
    return [host.host_name for host in ui.settings.each_host() if host.host_name and host.host_kind]


async def _use(ui: ConsoleBase, names: Sequence[str], found: Sequence[str] = ()) -> None:
    before = _names_in_use(ui)
    cut = [
        host.host_name for host in ui.settings.each_host() if host.host_kind == "ssh" and host.host_name not in names
    ]
    if cut:
        running = " A request that is running there will break off." * bool(ui.activity.running)
        body = f"This ends the forward to {', '.join(map(str, cut))}.{running}"
        if not await ui.push_screen_wait(Confirm(f"Use only {', '.join(names)}?", body, "Switch")):
            return
    if any(host.name not in names and host.chain and host.chain.reachable for host in ui.hosts):
        for name in (name for name in names if name not in before):
            new = await ui.attempt(partial(find_profile, ui.settings.folders, name))
            if new is None or (new.kind == "ssh" and not await logs_in(ui, name)):
                return
    warnings = await ui.attempt(partial(choosing.use_host, ui.settings, *names))
    _changed(ui, warnings, " ".join([f"Using {', '.join(names)} from each server's next call.", *found]))
    if warnings is not None:
        for name in (name for name in names if name not in before):
            await _show_lan_steps(ui, name)
        await bring_up_forwards(ui, names)


async def _show_lan_steps(ui: ConsoleBase, name: str, unless_at: str | None = None) -> None:
    host = await ui.attempt(partial(find_profile, ui.settings.folders, name))
    if host and host.kind == "lan" and host.url != unless_at:
        settings = ui.settings.on_host(host)
        lines = step_lines(ui, steps_for(server_hop_name(settings), settings, host))
        await ui.push_screen_wait(Viewer("Setting up the host", lines))


def _changed(ui: ConsoleBase, warnings: list[str] | None, done: str) -> None:
    """None stands for a failure that has been reported."""
    if warnings is not None:
        ui.tell(" ".join([done, *warnings]), "warning" if warnings else "information")
        ui.look_again()
