"""All that logs in to a host from the console, with its questions in dialogs."""

import asyncio
from collections.abc import Collection
from functools import partial

from pydantic import SecretStr

from local_coding_slm.config.settings import Settings
from local_coding_slm.errors import SlmError
from slm_console.hosts.choosing import beside_those_in_use
from slm_console.hosts.discovery import correct_backend
from slm_console.hosts.forward.control import bring_up, take_down
from slm_console.hosts.forward.status import Question
from slm_console.hosts.hardware.inspection import inspect_with_login
from slm_console.hosts.health.hops import server_hop_name
from slm_console.hosts.profiles import active_profile
from slm_console.hosts.survey import inspection_rows
from slm_console.monitoring.hosts import HostView
from slm_console.tui.base import ConsoleBase
from slm_console.tui.dialogs import Choose, Confirm, Prompt, Viewer

_COMPARE = "To compare, run this on the host:\nssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub"


async def bring_up_forwards(ui: ConsoleBase, names: Collection[str] | None = None) -> None:
    """Those of the hosts in use that are ours to manage; in turn, since each may ask. Run it in a worker."""
    for settings in ui.settings.each_host():
        if settings.host_kind == "ssh" and (names is None or settings.host_name in names):
            await _bring_up(ui, settings)


async def _bring_up(ui: ConsoleBase, settings: Settings) -> None:
    profile = await ui.attempt(partial(active_profile, settings))
    if profile is None:
        return
    try:
        status = await bring_up(settings.folders, profile, partial(ask_in_dialog, ui, profile.name), keep_trying=True)
    except SlmError as error:
        ui.report(error)
        return
    try:
        found = await correct_backend(settings, profile) if status.state == "up" and not status.ended else []
    except SlmError as error:
        found = [f"{error.message} {error.next_step}"]
    ui.look_again()
    if found:
        ui.tell(" ".join(found))
    elif status.ended and status.fault:
        ui.tell(f"{profile.name}: {status.fault.message}", "error")
    elif status.fallback:
        ui.tell(f"The system's ssh carries the forward to {profile.name}: {status.fallback}.")


async def logs_in(ui: ConsoleBase, name: str) -> bool:
    """Brings up the forward to a host that is not in use yet, while those in use go on working."""
    folders = ui.settings.folders
    try:
        host = await asyncio.to_thread(beside_those_in_use, ui.settings, name)
        ui.tell(f"Logging in to {name}…")
        status = await bring_up(folders, host, partial(ask_in_dialog, ui, name))
        if status.state == "up" and not status.ended:
            return True
        await asyncio.to_thread(take_down, folders, host)
        why = status.fault.message if status.fault else "The login did not succeed."
    except SlmError as error:
        why = f"{error.message} {error.next_step}"
    ui.tell(f"{name} is not in use, and the hosts in use stay as they were. {why}", "error")
    return False


async def toggle_forward(ui: ConsoleBase, host: HostView) -> None:
    tunnel, settings = host.chain.tunnel if host.chain else "down", host.settings
    choice: str | None = "connect"
    if settings.host_kind != "ssh":
        ui.tell(f"{host.name} has no forward for the console to manage.", "warning")
        return
    if tunnel == "up":
        question = Confirm("Stop the forward", f"No call reaches {host.name} until it is up again.", "Stop")
        choice = "stop" if await ui.push_screen_wait(question) else None
    elif tunnel != "down":
        options = {"connect": "Connect now", "stop": "Stop trying"}
        choice = await ui.push_screen_wait(Choose(f"The forward to {host.name}", options))
    if choice == "connect":
        await _bring_up(ui, settings)
    elif choice == "stop" and (profile := await ui.attempt(partial(active_profile, settings))):
        await ui.attempt(partial(take_down, settings.folders, profile))
        ui.look_again()


async def show_inspection(ui: ConsoleBase, settings: Settings) -> None:
    ui.tell(f"Inspecting {settings.host_id}…")
    try:
        found = await inspect_with_login(settings, partial(ask_in_dialog, ui, settings.host_id))
    except SlmError as error:
        ui.report(error)
        return
    ui.notice.clear()
    ui.look_again()
    rows = "\n".join(f"{label:<19}{value}" for label, value in inspection_rows(found, server_hop_name(settings)))
    await ui.push_screen(Viewer(f"Inspection of {settings.host_id}", found.note or rows))


async def ask_in_dialog(ui: ConsoleBase, host: str, question: Question) -> SecretStr | None:
    if question.kind == "host_key":
        trust = Confirm(f"New host key for {host}", f"{question.prompt}\n\n{_COMPARE}", "Trust it")
        return SecretStr("yes") if await ui.push_screen_wait(trust) else None
    answer = await ui.push_screen_wait(Prompt(f"SSH login to {host}", question.prompt, secret=True))
    return None if answer is None else SecretStr(answer)
