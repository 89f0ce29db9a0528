"""The line that is always there: each host in use, the mode and the queue."""

from textual.content import Content
from textual.widgets import Static

from slm_console.display import duration
from slm_console.monitoring.hosts import HostView
from slm_console.tui.base import ConsoleBase
from slm_console.tui.host_card import health, host_name
from slm_console.tui.marks import CAUTION, QUIET, column, mark, quiet

_SHORTEST_HOST = 8


class StatusBar(Static):
    DEFAULT_CSS = "StatusBar { dock: top; height: 1; background: $panel; padding: 0 1; text-wrap: nowrap; }"
    _shown = Content()

    def show(self, ui: ConsoleBase) -> None:
        hosts = ui.hosts
        parts = [*(_link(ui, hosts[0]) if len(hosts) == 1 else ()), _mode(ui), _queue(ui)]
        if ui.settings.log == "full":
            parts.append(Content.styled("● capture", f"bold {CAUTION}"))
        if ui.mask:
            parts.append(quiet("masked"))
        room = ui.size.width - 2 - sum(part.cell_length + 3 for part in parts)
        lead = _several(ui, hosts, room) if len(hosts) > 1 else host_name(ui, ui.settings.host_id)
        rest = Content.styled(" │ " if lead.cell_length <= room else "│", QUIET).join([Content(), *parts])
        line = column(lead, min(lead.cell_length, max(_SHORTEST_HOST, ui.size.width - 2 - rest.cell_length))) + rest
        if not line.is_same(self._shown):
            self._shown = line
            self.update(line, layout=False)


def _link(ui: ConsoleBase, host: HostView) -> list[Content]:
    chain = host.chain
    if chain is None or host.stale_seconds or not chain.reachable:
        return [health(ui, host)]
    tunnel = (
        [] if chain.tunnel == "none" else [mark("ok" if chain.tunnel == "up" else "warn", f"tunnel {chain.tunnel}")]
    )
    server = mark("ok", ui.shown(f"{chain.hops[2].name} {duration(chain.latency_ms)}"))
    return [*tunnel, health(ui, host) if chain.broken or chain.spilling else server]


def _several(ui: ConsoleBase, hosts: list[HostView], room: int) -> Content:
    line = quiet(" │ ").join(Content.assemble(host_name(ui, host.name), " ", health(ui, host)) for host in hosts)
    if line.cell_length <= room:
        return line
    up = sum(
        bool(host.chain and host.chain.reachable and not host.chain.broken and not host.stale_seconds) for host in hosts
    )
    spilling = sum(bool(host.chain and host.chain.spilling) for host in hosts)
    words = f"{up} of {len(hosts)} hosts up" + f", {spilling} off the GPU" * bool(spilling)
    return mark("ok" if up == len(hosts) and not spilling else "warn" if up else "fail", words)


def _mode(ui: ConsoleBase) -> Content:
    if ui.monitor.settings_error:
        return mark("fail", "bad settings")
    mode = ui.settings.mode
    return mark("warn", mode) if mode == "premium-only" else Content(mode)


def _queue(ui: ConsoleBase) -> Content:
    activity = ui.activity
    if activity.problem or activity.revision < 0 or ui.settings.log == "off":
        return quiet("queue N/A")
    if not activity.running and not activity.queued:
        return quiet("idle")
    return mark("running", f"{activity.running} running" + f", {activity.queued} queued" * bool(activity.queued))
