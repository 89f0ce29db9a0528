"""A client's config as a whole: reading it, where our entry belongs, and leaving the rest of it as it is.

Claude Code and Copilot CLI share `.mcp.json`, but only Copilot CLI reads servers at its top level. So connecting
Claude Code moves them all under `mcpServers`. Claude Code cannot read comments there either.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from local_coding_slm import PRODUCT
from slm_console.clients.catalog import Client
from slm_console.clients.edits import refusal


@contextmanager
def guarding(client: Client, path: Path, text: str, place: Sequence[str]) -> Iterator[Callable[[str], str]]:
    """Yields a check of the new text: in some TOML layouts a new table swallows the keys that follow it."""

    def others(text: str) -> object:
        document = client.format.loads(text)
        servers = document.pop(client.servers_key, None) or {} if place[:-1] else document
        servers.pop(PRODUCT, None)
        return document, servers

    def checked(changed: str) -> str:
        if others(changed) != others(text):
            raise ValueError("its layout would change other settings")
        return changed

    try:
        yield checked
    except (ValueError, TypeError, LookupError) as error:
        raise refusal(f"The entry in {path} cannot be changed: {error}.", _by_hand(client)) from error


def place_of_entry(client: Client, path: Path, document: Mapping[str, Any]) -> list[str]:
    """The keys that lead to the entry. A .mcp.json may hold its servers at the top level."""
    servers = (
        fields for fields in document.values() if isinstance(fields, dict) and fields.keys() & {"command", "url"}
    )
    bare = path.name == ".mcp.json" and client.servers_key not in document and any(servers)
    return [PRODUCT] if bare else [client.servers_key, PRODUCT]


def _by_hand(client: Client) -> str:
    return f"Nothing was changed. Correct the file, or paste in what `{PRODUCT} connect {client.id} --print` gives."


def parse_config(client: Client, text: str, path: Path) -> Mapping[str, Any]:
    try:
        document = client.format.loads(text)
    except (ValueError, RecursionError) as error:
        problem = f"{path} cannot be read as {client.format.name}: {error}."
    else:
        if not isinstance(document, dict):
            problem = f"{path} does not hold an object at its top level."
        elif isinstance(document.get(client.servers_key), dict | None):
            return document
        else:
            problem = f'In {path}, "{client.servers_key}" does not hold servers by name.'
    raise refusal(problem, _by_hand(client))


def holds_bare_servers(client: Client, path: Path, text: str) -> bool:
    return place_of_entry(client, path, parse_config(client, text, path)) == [PRODUCT]
