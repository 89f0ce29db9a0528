"""The server's entry in a client's config: what it should say, finding it, and putting it there.

Clients hide a server's tools until the model searches for them, and a model seldom searches for a tool that it has
not seen. So an entry has them shown from the first turn. It never holds an `${input:…}`, since VS Code does not give
such a server to its Copilot harness.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Literal

from local_coding_slm import PRODUCT
from local_coding_slm.config.settings import is_set, load_folders
from local_coding_slm.errors import SlmError
from local_coding_slm.launcher import product_command
from slm_console.clients import jsonc
from slm_console.clients.catalog import SCOPES, XDG_VARIABLES, Client, Scope, client_named
from slm_console.clients.config_file import guarding, holds_bare_servers, parse_config, place_of_entry
from slm_console.clients.edits import read_text
from slm_console.clients.folders import moved_by, repository_root
from slm_console.clients.formats import value_at, without_empty


@dataclass(frozen=True)
class Entry:
    path: Path
    scope: Scope | Literal["local"]
    command: tuple[str, ...]
    env: Mapping[str, str]
    switched_off: bool
    lacks: tuple[str, ...]
    """The keys that `connect` would add."""

    @property
    def asks_for_input(self) -> bool:
        return any("${input:" in word for word in (*self.command, *self.env.values()))


def find_entry(client: Client, scope: Scope, project: Path, reader: Client | None = None) -> Entry | None:
    """In the client's file, as `reader` sees it if that is another client."""
    path = client.config(scope, project)
    document = parse_config(client, read_text(path), path)
    place = place_of_entry(client, path, document)
    if not place[:-1] and not client.reads_bare_servers and not reader:
        return None
    return _entry(path, scope, value_at(document, place), {} if reader else client.defaults.get(scope, {}))


def readable_entry(client: Client, scope: Scope, project: Path) -> Entry | None:
    """A broken file of another client must not stand in the way of this one."""
    try:
        return find_entry(client, scope, project)
    except SlmError:
        return None


def local_entry(client: Client, project: Path) -> Entry | None:
    """Claude Code's third scope, which outranks the others. It is filed under the folder or its repository."""
    if client.id != "claude":
        return None
    path = client.user_config()
    projects = parse_config(client, read_text(path), path).get("projects")
    filed = {Path(name): fields for name, fields in projects.items()} if isinstance(projects, dict) else {}
    places = ((folder, client.servers_key, PRODUCT) for folder in (project.resolve(), repository_root(project)))
    return next(filter(None, (_entry(path, "local", value_at(filed, place), {}) for place in places)), None)


def has_plugin(client: Client, project: Path) -> bool:
    """Whether Claude Code has the server from the plugin. Of its settings files, the later outrank the earlier."""
    own = repository_root(project) / ".claude"
    paths = (
        moved_by("CLAUDE_CONFIG_DIR", ".claude") / "settings.json",
        own / "settings.json",
        own / "settings.local.json",
    )
    enabled: dict[str, object] = {}
    for path in paths if client.id == "claude" else ():
        with suppress(SlmError, ValueError, LookupError, TypeError, RecursionError):
            enabled |= client.format.loads(read_text(path))["enabledPlugins"]
    return any(is_on and str(name).partition("@")[0] == PRODUCT for name, is_on in enabled.items())


def entries_read_by(client: Client, project: Path) -> Iterator[Entry]:
    """The one that outranks the others first."""
    yield from filter(None, [local_entry(client, project)])
    for scope in reversed(SCOPES):
        yield from filter(None, [find_entry(client, scope, project)])
        if other := client.also_reads.get(scope):
            yield from filter(None, [find_entry(client_named(other), scope, project, client)])


def with_entry(client: Client, scope: Scope, path: Path, text: str) -> str:
    """The config text with the server in it. What the user added to an earlier entry stays."""
    if not client.reads_bare_servers and holds_bare_servers(client, path, text):
        text = jsonc.wrapped(text, client.servers_key)
    document = parse_config(client, text, path)
    place = place_of_entry(client, path, document)
    present = value_at(document, place)
    # An entry that was made from inside `try` points at a host that ended with it.
    earlier, trial = serve_options(_arguments(present)), load_folders().trial
    options = {name: value for name, value in earlier.items() if not Path(value).is_relative_to(trial)}
    options |= options_in_force(scope)
    launch, defaults = _launch_keys(client, scope, options), client.defaults.get(scope, {})
    changes: dict[tuple[str, ...], object]
    if isinstance(present, dict) and "command" in present:
        has = dict(_leaves(present))
        changes = _missing(present, defaults) | {key: value for key, value in _leaves(launch) if has.get(key) != value}
    else:
        changes = {(): {**launch, **defaults}}
    with guarding(client, path, text, place) as checked:
        for key, value in changes.items():
            text = client.format.with_value(text, [*place, *key], value)
        return checked(text)


def without_entry(client: Client, path: Path, text: str, earlier: str | None) -> str:
    document = parse_config(client, text, path)
    if value_at(document, place := place_of_entry(client, path, document)) is None:
        return text
    if earlier and value_at(client.format.loads(earlier), place) is not None:
        earlier = None
    with guarding(client, path, text, place) as checked:
        return checked(without_empty(client.format, client.format.without(text, place), place[:-1], earlier))


def entry_alone(client: Client, path: Path, text: str) -> str:
    """The config text with nothing but this server's entry."""
    document = parse_config(client, text, path)
    present = value_at(document, place := place_of_entry(client, path, document))
    return "" if present is None else client.format.with_value("", place, present)


def serve_options(words: Sequence[str]) -> dict[str, str]:
    """All that `serve` takes. Other words belong to whatever launched it before."""
    split = chain.from_iterable(word.split("=", 1) if word.startswith("--") else [word] for word in words)
    return {name: value for name, value in pairwise(split) if name in ("--env-file", "--home")}


def options_in_force(scope: Scope) -> dict[str, str]:
    """A client that starts from the desktop, or scrubs the environment, must still reach these settings and journal."""
    named = os.environ.get("SLM_ENV_FILE", "")
    paths = {"--env-file": is_set(named) and Path(named).expanduser().absolute(), "--home": load_folders().home}
    return {name: str(path) for name, path in paths.items() if path and scope == "user"}


def _arguments(fields: object) -> list[str]:
    arguments = fields.get("args") if isinstance(fields, dict) else None
    return list(map(str, arguments)) if isinstance(arguments, list) else []


def _entry(path: Path, scope: Scope | Literal["local"], fields: object, defaults: Mapping[str, object]) -> Entry | None:
    if not isinstance(fields, dict):
        return None
    env = fields.get("env")
    return Entry(
        path,
        scope,
        (str(fields.get("command", "")), *_arguments(fields)),
        {key: str(value) for key, value in env.items()} if isinstance(env, dict) else {},
        fields.get("disabled") is True or fields.get("enabled") is False,
        tuple(dict.fromkeys(key[0] for key in _missing(fields, defaults))),
    )


def _missing(fields: Mapping[str, object], defaults: Mapping[str, object]) -> dict[tuple[str, ...], object]:
    has = dict(_leaves(fields))
    return {key: value for key, value in _leaves(defaults) if key not in has}


def _launch_keys(client: Client, scope: Scope, options: Mapping[str, str]) -> dict[str, object]:
    """No base URL: the server reads it from the user's settings, so a switch of host reaches every client."""
    program, *arguments = product_command() if scope == "user" else [PRODUCT]
    arguments += ["serve", *chain.from_iterable(options.items())]
    carried = XDG_VARIABLES if scope == "user" and "--home" not in options else ()
    env = {name: os.environ[name] for name in carried if os.environ.get(name)}
    return {**client.transport, "command": program, "args": arguments, **({"env": env} if env else {})}


def _leaves(fields: Mapping[str, object]) -> Iterator[tuple[tuple[str, ...], object]]:
    for key, value in fields.items():
        if isinstance(value, dict):
            yield from (((key, *path), leaf) for path, leaf in _leaves(value))
        else:
            yield (key,), value
