"""A11 and A12: nothing private is tracked, and this machine is set up safely."""

import asyncio
from ipaddress import ip_address
from itertools import chain
from pathlib import PurePosixPath

from local_coding_slm.config.saved_hosts import OLLAMA_PORT
from local_coding_slm.config.settings import load_folders
from local_coding_slm.errors import SlmError
from local_coding_slm.guard.tags import check_tag
from local_coding_slm.guard.url import check_base_url
from slm_console.acceptance import leaks
from slm_console.acceptance.context import Context
from slm_console.acceptance.listeners import listening_addresses
from slm_console.acceptance.repository import Repository
from slm_console.acceptance.results import Finding, combined
from slm_console.hosts.profiles import personal_names

_NAME_A_REPOSITORY = "Run this in a git repository, or name one with --repo."
_REPLACE = f"Put in a placeholder such as <host>, or mark a harmless line with `{leaks.ALLOW_MARKER}`."


async def nothing_personal_tracked(context: Context) -> Finding:
    repository = await asyncio.to_thread(Repository.around, context.folder)
    if repository.not_git:
        return Finding("skip", repository.not_git, _NAME_A_REPOSITORY)
    names = leaks.telling_names(await asyncio.to_thread(personal_names, load_folders()))

    def search(text: str) -> leaks.Hits:
        return chain(leaks.private_addresses(text), leaks.email_addresses(text), leaks.personal_names_in(text, names))

    swept = await repository.sweep(await repository.files(), search, context.say)
    own = "and none of your SSH names" if names else "and no SSH name is known to look for"
    clean = f"Tracked files hold no private address and no e-mail address, {own}"
    return swept.finding(clean, "Tracked files hold something personal", _REPLACE)


async def deployed_safely(context: Context) -> Finding:
    listeners = await asyncio.to_thread(listening_addresses, OLLAMA_PORT)
    found = combined([*_of_settings(context), *await _of_repository(context), _of_listeners(listeners)])
    limits = "This cannot vouch for a model's weights, or for any other machine."
    return Finding(found.status, f"{found.evidence}\n{limits}", found.next)


def _of_settings(context: Context) -> list[Finding]:
    try:
        hosts = context.settings.each_host()
    except SlmError as error:
        return [Finding.of_error(error)]
    url = Finding("pass", "The base URL is loopback.")
    if warning := next(filter(None, (check_base_url(host.base_url).warning for host in hosts)), None):
        url = Finding("warn", warning, "Add the host with `host add NAME --ssh DEST`, and use that.")
    # The list of official tags is Ollama's alone.
    tags = dict.fromkeys(host.tag(tier) for host in hosts if host.backend == "ollama" for tier in host.tiers)
    return [url, *map(_of_tag, tags)]


def _of_tag(tag: str) -> Finding:
    try:
        check_tag(tag, allow_unofficial=False)
    except SlmError as error:
        return Finding("fail", error.message, "Set OLLAMA_FAST_MODEL and OLLAMA_STRONG_MODEL to official tags.")
    return Finding("pass", f"{tag} is an official tag.")


async def _of_repository(context: Context) -> list[Finding]:
    repository = await asyncio.to_thread(Repository.around, context.folder)
    if repository.not_git:
        return [Finding("pending", repository.not_git, _NAME_A_REPOSITORY)]
    names = await repository.files()
    env_files = [
        Finding("fail", f"{name} is tracked.", "Untrack it with `git rm --cached`, and change any secret in it.")
        for name in names
        if PurePosixPath(name).name == ".env"
    ]
    if not await repository.ignores(".env"):
        env_files.append(Finding("fail", "git does not ignore .env.", "Add a line `.env` to .gitignore."))
    swept = await repository.sweep(names, leaks.private_addresses, context.say)
    return [
        *(env_files or [Finding("pass", ".env is ignored by git and untracked.")]),
        swept.finding("Tracked files hold no private address", "Tracked files hold a private address", _REPLACE),
    ]


def _of_listeners(addresses: tuple[str, ...] | None) -> Finding:
    if addresses is None:
        return Finding("pending", "This system does not list its listening ports.", "Run this as an administrator.")
    rebind = f"Set OLLAMA_HOST=127.0.0.1:{OLLAMA_PORT} for Ollama on this machine, and restart it."
    exposed = [address for address in map(ip_address, addresses) if not address.is_loopback]
    if wildcards := [str(address) for address in exposed if address.is_unspecified]:
        return Finding("fail", f"This machine listens at {OLLAMA_PORT} on a wildcard: {', '.join(wildcards)}", rebind)
    if exposed:
        return Finding("warn", f"This machine listens at {OLLAMA_PORT} on {', '.join(map(str, exposed))}", rebind)
    return Finding("pass", f"Nothing on this machine listens on a wildcard address at port {OLLAMA_PORT}.")
