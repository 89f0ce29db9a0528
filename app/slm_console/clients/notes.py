"""What a user should know before a client is connected."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from local_coding_slm import PRODUCT
from local_coding_slm.config.settings import KEYS, is_set, load_folders
from local_coding_slm.errors import SlmError
from slm_console.clients.catalog import CLIENTS, Client, Scope, client_named
from slm_console.clients.config_file import holds_bare_servers
from slm_console.clients.edits import read_text
from slm_console.clients.entries import (
    Entry,
    has_plugin,
    local_entry,
    options_in_force,
    readable_entry,
    serve_options,
)

ASKS_FOR_INPUT = "The entry has an ${input:…}, so VS Code does not give the server to its Copilot harness. Remove that."


def notes_on(client: Client, owner: Client, scope: Scope, project: Path) -> tuple[str, ...]:
    return (
        *_about_sharing(client, owner, scope, project),
        *_about_settings(scope, readable_entry(owner, scope, project)),
        *(_about_file(client, scope, project) if owner is client else ()),
    )


def _about_sharing(client: Client, owner: Client, scope: Scope, project: Path) -> Iterator[str]:
    path = owner.config(scope, project)
    if owner is not client:
        yield (
            f"{client.title} also reads {path}, which has the server, so it is not registered twice. "
            f"If your version does not list it, run `{PRODUCT} connect {client.id} --scope {scope} --own-file`."
        )
    for reader in CLIENTS:
        shares = scope in reader.also_reads and client_named(reader.also_reads[scope]).config(scope, project) == path
        if shares and (twin := readable_entry(reader, scope, project)):
            yield f"{reader.title} reads this file too. If it lists the server twice, remove it from {twin.path}."


def _about_file(client: Client, scope: Scope, project: Path) -> Iterator[str]:
    path = client.config(scope, project)
    if not client.reads_bare_servers and holds_bare_servers(client, path, read_text(path)):
        yield (
            f"{path} has its servers at the top level, where {client.title} does not look. They all move under "
            f'"{client.servers_key}", which every client reads.'
        )
    if has_plugin(client, project):
        yield f"{client.title} has the server from the plugin. With this entry too, it would pay for every tool twice."
    with suppress(SlmError):
        if local := local_entry(client, project):
            yield (
                f"{local.path} has a local-scope entry for this folder, which outranks this one. "
                f"Run `claude mcp remove {PRODUCT} --scope local` here."
            )


def _about_settings(scope: Scope, present: Entry | None) -> Iterator[str]:
    if scope == "user" and any((folder / "CACHEDIR.TAG").exists() for folder in Path(sys.prefix).parents):
        yield "This copy runs from a cache, as under uvx, and its entry ends with that cache. Use `uv tool install`."
    if present and present.switched_off:
        yield "The entry is switched off in this file, and stays so until you switch it on."
    if present and present.asks_for_input:
        yield ASKS_FOR_INPUT
    if present and "OLLAMA_BASE_URL" in present.env:
        yield "The entry sets OLLAMA_BASE_URL. Remove it there, or a switch of host will not reach this client."
    if exported := [key for key in KEYS if key != "SLM_HOME" and is_set(os.environ.get(key, ""))]:
        yield (
            f"Set only in this shell, so the client may not see it: {', '.join(exported)}. "
            f"Settings in {load_folders().user_file} reach every client."
        )
    earlier = serve_options(present.command if present else ())
    for name, path in options_in_force(scope).items():
        if earlier.get(name, path) != path:
            yield f"The entry's {name} {earlier[name]} gives way to the one in force, {path}."
    moved = any(is_set(os.environ.get(key, "")) for key in ("SLM_HOME", "SLM_ENV_FILE"))
    if moved and scope == "user":
        yield "The entry is tied to the SLM_HOME or env file that is in force. To undo that, delete it from `args`."
    elif moved:
        yield (
            "A project file holds no path of yours, so the entry lacks the SLM_HOME or env file that is in force. "
            "Start the client with those variables set, or use the user scope."
        )
