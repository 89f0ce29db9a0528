"""`status` and `mode`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from slm_console.cli.output import JsonFlag, print_json, print_table, say, warn
from slm_console.display import date_time, size

if TYPE_CHECKING:
    from slm_console.hosts.health.watch import HostState

commands = typer.Typer()


@commands.command()
def status(as_json: JsonFlag = False) -> None:
    """Show the hosts, the settings and the running servers. Exits 1 if a hop on the way to a host is broken."""
    import asyncio

    report = asyncio.run(_report())
    if as_json:
        print_json(report)
    else:
        _print(report)
    raise typer.Exit(0 if report["healthy"] else 1)


async def _report() -> dict[str, Any]:
    from contextlib import aclosing

    from slm_console.hosts.health.watch import HostWatch
    from slm_console.monitoring.monitor import Monitor

    async with aclosing(Monitor()) as monitor, aclosing(HostWatch()) as watch:
        activity, settings = monitor.activity(), monitor.settings
        hosts = [_of_host(state) for state in await watch.states(settings)]
        damaged = [f"A damaged journal was set aside as {path}." for path in monitor.journal.damaged_files()]
    of_hosts = [f"{host['name']}: {text}" if len(hosts) > 1 else text for host in hosts for text in host["warnings"]]
    values = settings.by_key() | {"SLM_HOME": settings.folders.home}
    return {
        **{field: hosts[0][field] for field in ("reachable", "host", "hops")},
        "loaded": hosts[0]["loaded"] or [],
        "healthy": all(host["healthy"] for host in hosts),
        "hosts": hosts,
        "mode": settings.mode,
        "warnings": [*of_hosts, *filter(None, [activity.problem]), *damaged],
        "settings": {key: {"value": value, "source": settings.source(key)} for key, value in values.items()},
        "settings_file": settings.folders.user_file,
        "state_folder": settings.folders.state,
        "servers": [
            {"pid": run.pid, "client": run.client, "base_url": run.base_url, "started_at": run.started_at}
            for run in activity.servers
        ],
    }


def _of_host(state: "HostState") -> dict[str, Any]:
    chain = state.chain
    loaded = [
        {"tag": model.tag, "size": model.size, "processor": model.processor, "context": model.context}
        for model in chain.loaded
    ]
    return {
        **{field: getattr(state, field) for field in ("name", "backend", "slots", "busy", "queued")},
        "host": state.settings.base_url,
        "healthy": chain.broken is None,
        "reachable": chain.reachable,
        "hops": [asdict(hop) for hop in chain.hops],
        "loaded": loaded if chain.loaded_known else None,
        "window": chain.window,
        "gpu_celsius": chain.gpu_celsius,
        "gpu_watts": chain.gpu_watts,
        "warnings": chain.warnings,
    }


def _print_host(host: dict[str, Any]) -> None:
    say(f"{host['name']}: slots busy {host['busy']} of {host['slots']}, queued {host['queued']}")
    print_table((hop["name"], hop["state"], hop["detail"]) for hop in host["hops"])
    if fix := next((hop["fix"] for hop in host["hops"] if hop["state"] == "fail"), None):
        say(f"Fix: {fix}")
    if host["window"]:
        say(f"Window: {host['window']} tokens. This server does not tell where its model runs.")
    for model in host["loaded"] or []:
        say(f"Loaded: {model['tag']}, {size(model['size'])}, {model['processor']}, context {model['context'] or 'N/A'}")


def _print(report: dict[str, Any]) -> None:
    for number, host in enumerate(report["hosts"]):
        if number:
            say()
        _print_host(host)
    for warning in report["warnings"]:
        say(f"Warning: {warning}")
    say()
    settings = report["settings"].items()
    print_table((key, "" if row["value"] is None else str(row["value"]), row["source"]) for key, row in settings)
    say(f"\nSettings file: {report['settings_file']}\nState folder:  {report['state_folder']}\n")
    say("Running servers:" if report["servers"] else "No server is running. A connected client starts its own.")
    print_table(
        (run["client"] or "(starting)", run["base_url"], f"pid {run['pid']}", f"since {date_time(run['started_at'])}")
        for run in report["servers"]
    )


@commands.command()
def mode(
    new: Annotated[
        Literal["local-first", "local-only", "premium-only"] | None,
        typer.Argument(metavar="MODE", case_sensitive=False, help="local-first, local-only or premium-only."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show or set the mode. Running servers obey it at their next call, and a pause at their next request."""
    from local_coding_slm.config.settings import load_settings, save_user_settings

    for warning in save_user_settings({"SLM_MODE": new}) if new else []:
        warn(f"Warning: {warning}")
    settings = load_settings()
    if as_json:
        print_json({"mode": settings.mode, "source": settings.source("SLM_MODE")})
    else:
        say(settings.mode)
