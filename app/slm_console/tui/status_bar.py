"""The line that is always there: host, tunnel, Ollama's latency, mode and queue."""

from textual.content import Content
from textual.widgets import Static

from slm_console.display import duration, one_line
from slm_console.tui.marks import CAUTION, QUIET, column, mark
from slm_console.tui.shell import Shell

_SHORTEST_HOST = 8


class StatusBar(Static):
    DEFAULT_CSS = "StatusBar { dock: top; height: 1; background: $panel; padding: 0 1; text-wrap: nowrap; }"
    _shown = Content()

    def show(self, shell: Shell) -> None:
        parts = [*_link(shell), _mode(shell), _queue(shell)]
        if shell.settings.log == "full":
            parts.append(Content.styled("● capture", f"bold {CAUTION}"))
        if shell.mask:
            parts.append(Content.styled("masked", QUIET))
        host = shell.text(one_line(shell.settings.host_id.removeprefix("http://")), "bold")
        roomy = sum(part.cell_length + 3 for part in [host, *parts]) <= shell.size.width + 1
        rest = Content.styled(" │ " if roomy else "│", QUIET).join([Content(), *parts])
        line = column(host, min(host.cell_length, max(_SHORTEST_HOST, shell.size.width - 2 - rest.cell_length))) + rest
        if not line.is_same(self._shown):
            self._shown = line
            self.update(line, layout=False)


def _link(shell: Shell) -> list[Content]:
    chain = shell.chain
    if chain is None:
        return [mark("unknown", "looking at the host…")]
    if chain.tunnel == "none":
        tunnel = Content.styled("no tunnel", QUIET)
    else:
        tunnel = mark({"up": "ok", "down": "fail"}.get(chain.tunnel, "warn"), f"tunnel {chain.tunnel}")
    ollama = mark("ok", f"Ollama {duration(chain.latency_ms)}") if chain.reachable else mark("fail", "Ollama down")
    return [tunnel, ollama]


def _mode(shell: Shell) -> Content:
    if shell.monitor.settings_error:
        return mark("fail", "bad settings")
    mode = shell.settings.mode
    return mark("warn", mode) if mode == "premium-only" else Content(mode)


def _queue(shell: Shell) -> Content:
    activity = shell.activity
    if activity.problem or activity.revision < 0 or shell.settings.log == "off":
        return Content.styled("queue N/A", QUIET)
    return mark("running", f"queue {activity.queued}") if activity.running else Content(f"queue {activity.queued}")
