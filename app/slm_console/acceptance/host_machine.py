"""A4 and A13: the host machine itself."""

import asyncio
import errno
from contextlib import aclosing
from ipaddress import ip_address

from local_coding_slm import PRODUCT
from local_coding_slm.backends.faults import WORDS
from local_coding_slm.backends.registry import make_backend
from local_coding_slm.errors import SlmError
from local_coding_slm.guard.url import check_base_url
from slm_console.acceptance.context import Context
from slm_console.acceptance.models import load_and_place
from slm_console.acceptance.results import Finding, combined
from slm_console.hosts.forward.control import decline
from slm_console.hosts.hardware.inspection import Inspection, inspect_with_login
from slm_console.hosts.profiles import active_profile

SILENT_SECONDS = 3.0
_INSPECT = f"Run `{PRODUCT} host inspect`."


async def private_to_ssh(context: Context) -> Finding:
    settings = context.settings
    if not check_base_url(settings.base_url).loopback:
        unconfirmed = Finding(
            "pending",
            "On the LAN fallback only a firewall keeps others out, and that cannot be seen from here.",
            "From another machine, see that the host's Ollama port does not answer. "
            f"Then record it: `{PRODUCT} check A4 --record pass --note TEXT`.",
        )
        confirmed = context.record.finding() if context.record else unconfirmed
        return combined([await _answers(context, "over the LAN"), confirmed])
    context.say("Inspecting the host")
    profile, inspection = active_profile(settings), await inspect_with_login(settings, decline)
    if profile is None or not profile.over_ssh:
        if inspection.note:
            return Finding("pending", "The host is behind a forward that no host profile describes.", inspection.note)
        return Finding("skip", "The host is this machine, so there is no SSH hop. A12 looks at its listener.")
    parts = [await _answers(context, "through SSH"), _listener(inspection, profile.remote_port, settings.backend)]
    if not inspection.note:
        context.say("Trying the Ollama port at the host's own address")
        parts.append(await _from_outside(inspection, profile.remote_port))
    found = combined(parts)
    wsl = (
        "\nThe host is WSL: a Windows port proxy cannot be seen from inside it (`netsh interface portproxy show all`)."
    )
    return Finding(found.status, found.evidence + (wsl if inspection.wsl else ""), found.next)


async def halo_accelerated(context: Context) -> Finding:
    profile = active_profile(context.settings)
    if profile is None or not profile.halo:
        return Finding("skip", "The host is not marked as Halo-class (`host add --halo`).")
    context.say("Inspecting the host")
    inspection = await inspect_with_login(context.settings, decline)
    if inspection.rocm is None:
        rocm = Finding("pending", f"Whether ROCm is present is not known. {inspection.note}".strip(), _INSPECT)
    elif inspection.rocm:
        rocm = Finding("pass", "ROCm is present, and reports an AMD GPU.")
    else:
        rocm = Finding("fail", "Neither rocm-smi nor amd-smi reports a GPU.", "Install ROCm on the host.")
    return combined([rocm, await load_and_place(context, "fast")])


async def _answers(context: Context, way: str) -> Finding:
    server = WORDS[context.settings.backend].server
    try:
        async with aclosing(make_backend(context.settings_to_ask_host())) as host:
            version = await host.version()
            return Finding("pass", f"{server} {version if server == 'Ollama' else f'({version})'} answers {way}.")
    except SlmError as error:
        return Finding("fail", f"{server} does not answer {way}. {error.message}", error.next_step)


def _listener(inspection: Inspection, port: int, backend: str) -> Finding:
    if not inspection.listens_on:
        return Finding("pending", f"The host's listener at {port} was not seen. {inspection.note}".strip(), _INSPECT)
    if inspection.exposed:
        return Finding(
            "fail",
            f"The host listens at {port} on {', '.join(inspection.exposed)}, not on loopback alone.",
            f"On the host, set OLLAMA_HOST=127.0.0.1:{port} and restart Ollama."
            if backend == "ollama"
            else "On the host, start the server with --host 127.0.0.1.",
        )
    return Finding("pass", f"The host listens at {port} on loopback alone.")


async def _from_outside(inspection: Inspection, port: int) -> Finding:
    """The one probe of the checklist. It goes to the address that SSH itself connects to, and nowhere else."""
    address = inspection.ssh_address
    if inspection.proxied:
        return Finding("pass", "The host is behind a jump host, so only its listening address is checked.")
    if address is None:
        return Finding("pending", "The host's own address is not known.", _INSPECT)
    if ip_address(address).is_loopback:
        return Finding("pass", "SSH reaches the host at a loopback address, so only its listening address is checked.")
    try:
        _, writer = await asyncio.wait_for(asyncio.open_connection(address, port), SILENT_SECONDS)
    except TimeoutError:
        return Finding("pass", f"Port {port} at the host's own address does not answer.")
    except OSError as error:
        # A firewall that rejects a connection may call the host unreachable.
        if isinstance(error, ConnectionRefusedError) or error.errno == errno.EHOSTUNREACH:
            return Finding("pass", f"Port {port} at the host's own address refuses a connection.")
        return Finding("pending", f"The host's own address could not be tried: {error.strerror}.", "Run this again.")
    writer.close()
    return Finding(
        "fail",
        f"Port {port} at the host's own address accepts a connection, with no SSH.",
        "Bind the server to loopback, and remove any port proxy, relay or published container port for it.",
    )
