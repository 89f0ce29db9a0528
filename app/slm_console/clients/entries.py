"""The server's entry in a client's config: what it should say, finding it, and putting it there."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from local_coding_slm import PRODUCT
from local_coding_slm.launcher import product_command
from local_coding_slm.settings import is_set, load_folders
from slm_console.clients.catalog import SCOPES, XDG_VARIABLES, Client, Scope, client_named
from slm_console.clients.edits import read_text, refusal


@dataclass(frozen=True)
class Entry:
    path: Path
    scope: Scope
    command: tuple[str, ...]
    env: Mapping[str, str]
    switched_off: bool


def find_entry(client: Client, scope: Scope, project: Path) -> Entry | None:
    path = client.config(scope, project)
    fields = _servers(client, read_text(path), path).get(PRODUCT)
    if not isinstance(fields, dict):
        return None
    arguments, env = fields.get("args"), fields.get("env")
    return Entry(
        path,
        scope,
        tuple(map(str, [fields.get("command", ""), *(arguments if isinstance(arguments, list) else [])])),
        {key: str(value) for key, value in env.items()} if isinstance(env, dict) else {},
        fields.get("disabled") is True or fields.get("enabled") is False,
    )


def entries_read_by(client: Client, project: Path) -> Iterator[Entry]:
    for scope in SCOPES:
        owners = [client, *([client_named(client.also_reads[scope])] if scope in client.also_reads else [])]
        yield from filter(None, (find_entry(owner, scope, project) for owner in owners))


def with_entry(client: Client, scope: Scope, path: Path, text: str) -> str:
    """The config text with the server in it. What the user added to an earlier entry stays."""
    present = _servers(client, text, path).get(PRODUCT)
    launch, defaults = _launch_keys(client, scope), client.defaults.get(scope, {})
    changes: dict[tuple[str, ...], object]
    if isinstance(present, dict) and "command" in present:
        has = dict(_leaves(present))
        changes = {key: value for key, value in _leaves(defaults) if key not in has}
        changes |= {key: value for key, value in _leaves(launch) if has.get(key) != value}
    else:
        changes = {(): {**launch, **defaults}}
    try:
        others = _without_entry(client, text)
        for key, value in changes.items():
            text = client.format.with_value(text, [client.servers_key, PRODUCT, *key], value)
        # In some TOML layouts a new table swallows the keys that follow it.
        if _without_entry(client, text) != others:
            raise ValueError("its layout would change other settings")
    except (ValueError, TypeError) as error:
        raise refusal(f"The entry cannot be fitted into {path}: {error}.", _by_hand(client)) from error
    return text


def _without_entry(client: Client, text: str) -> object:
    document = client.format.loads(text)
    servers = document.pop(client.servers_key, None) or {}
    return document, {name: fields for name, fields in servers.items() if name != PRODUCT}


def _by_hand(client: Client) -> str:
    return f"Nothing was changed. Correct the file, or paste in what `{PRODUCT} connect {client.id} --print` gives."


def _servers(client: Client, text: str, path: Path) -> Mapping[str, Any]:
    try:
        document = client.format.loads(text)
    except (ValueError, RecursionError) as error:
        problem = f"{path} cannot be read as {client.format.name}: {error}."
    else:
        if not isinstance(document, dict):
            problem = f"{path} does not hold an object at its top level."
        elif isinstance(servers := document.get(client.servers_key), dict | None):
            return servers or {}
        else:
            problem = f'In {path}, "{client.servers_key}" does not hold servers by name.'
    raise refusal(problem, _by_hand(client))


def _launch_keys(client: Client, scope: Scope) -> dict[str, object]:
    """No base URL: the server reads it from the user's settings, so a switch of host reaches every client."""
    if scope == "project":
        return {**client.transport, "command": PRODUCT, "args": ["serve"]}
    # A client that starts from the desktop, or scrubs the environment, must still reach these settings and journal.
    program, *arguments = [*product_command(), "serve"]
    if is_set(env_file := os.environ.get("SLM_ENV_FILE", "")):
        arguments += ["--env-file", str(Path(env_file).expanduser().absolute())]
    if home := load_folders().home:
        return {**client.transport, "command": program, "args": [*arguments, "--home", str(home)]}
    env = {name: os.environ[name] for name in XDG_VARIABLES if os.environ.get(name)}
    return {**client.transport, "command": program, "args": arguments, **({"env": env} if env else {})}


def _leaves(fields: Mapping[str, object]) -> Iterator[tuple[tuple[str, ...], object]]:
    for key, value in fields.items():
        if isinstance(value, dict):
            yield from (((key, *path), leaf) for path, leaf in _leaves(value))
        else:
            yield (key,), value
