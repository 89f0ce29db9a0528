"""A host in use at a glance, for Overview and Hosts: meters, above history, above its models."""

import time

from textual.content import Content

from local_coding_slm.backends.base import LoadedModel
from slm_console.display import GIB, duration, one_line, size
from slm_console.hosts.health.chain import Chain
from slm_console.hosts.health.watch import HostState
from slm_console.hosts.survey import sensor_words
from slm_console.monitoring.hosts import HostView
from slm_console.tui.base import ConsoleBase
from slm_console.tui.charts import side_by_side
from slm_console.tui.host_history import history_charts, history_lines
from slm_console.tui.marks import BAD, BUSY, CAUTION, DOT, GOOD, WORK, column, mark, meter, placement, quiet

_A_YEAR_MS = 365 * 24 * 3600 * 1000
_LABEL_WIDTH, _FIGURE_WIDTH = 6, 17
_LEAST_CHART, _MOST_CHART = 4, 28
_FAULT_WORDS = {"SSH": "SSH failed", "forward": "tunnel down", "models": "no model"}


def health(ui: ConsoleBase, host: HostView) -> Content:
    """The first thing that is wrong, in two words."""
    chain = host.chain
    if chain is None:
        return mark("unknown", "looking…")
    if host.stale_seconds:
        return mark("warn", f"silent for {host.stale_seconds:.0f} s")
    if chain.broken:
        return mark("fail", ui.shown(_FAULT_WORDS.get(chain.broken.name, f"{chain.broken.name} down")))
    if not chain.reachable:
        return mark("warn", ui.shown(f"tunnel {chain.tunnel}"))
    if chain.spilling:
        return mark("warn", "spills" if any(model.placement == "split" for model in chain.loaded) else "on the CPU")
    return mark("ok", "up")


def host_name(ui: ConsoleBase, name: str) -> Content:
    return ui.text(one_line(name.removeprefix("http://")), "bold")


def card_titles(ui: ConsoleBase, host: HostView) -> tuple[Content, Content]:
    chain = host.chain
    title = [host_name(ui, host.name), health(ui, host)]
    if chain is None:
        return DOT.join(title), Content()
    title += [ui.text(one_line(chain.gpu_name), "not bold $text")] if chain.gpu_name else []
    hops = [mark(hop.state, ui.shown(hop.name)) for hop in chain.hops if hop.state != "skip"]
    return DOT.join(title), quiet(" → ").join(hops)


def card_lines(ui: ConsoleBase, host: HostView, width: int, height: int, *, with_models: bool = True) -> list[Content]:
    """`height` is a wish: the charts shrink to a line each before anything is left out."""
    if host.state is None:
        return [mark("unknown", "looking at the host…")]
    chain = host.state.chain
    faults = fault_lines(ui, chain)
    if not chain.reachable:
        return faults or [ui.text(one_line(hop.detail)) for hop in chain.hops if hop.state == "warn"]
    rest = [*(_model_lines(ui, host, chain, width) if with_models else ()), *faults]
    room = height - 3 - sum(-(-max(line.cell_length, 1) // width) for line in rest)
    if room < _LEAST_CHART:
        share = width * 3 // 5
        load, pace = history_lines(host, width - share)
        return [*side_by_side([_meters(host.state, share - 1), [load, Content(), pace]], share), *rest]
    return [*_meters(host.state, width), *history_charts(host, width, min(room, _MOST_CHART)), *rest]


def fault_lines(ui: ConsoleBase, chain: Chain) -> list[Content]:
    lines = []
    if chain.broken:
        lines.append(ui.text(one_line(f"✗ {chain.broken.detail}"), BAD))
        lines.append(Content.assemble(("Fix: ", "bold"), ui.text(chain.broken.fix)))
    lines += [ui.text(one_line(f"▲ {hop.detail} {hop.fix}"), CAUTION) for hop in chain.hops[1:2] if hop.state == "warn"]
    return lines + [ui.text(one_line(f"▲ {warning}"), CAUTION) for warning in chain.warnings]


def vram_words(chain: Chain) -> str:
    used = "N/A" if chain.vram_used is None else f"{chain.vram_used / GIB:.1f}"
    return f"{used} of {chain.vram_total / GIB:.1f} GiB" if chain.vram_total else "N/A"


def slot_words(state: HostState) -> str:
    return f"{state.busy} of {state.slots}"


def _meters(state: HostState, width: int) -> list[Content]:
    chain, room = state.chain, max(width - _LABEL_WIDTH - _FIGURE_WIDTH - 1, 4)
    waiting = f", {state.queued} queued" if state.queued else " busy"
    load = "N/A" if chain.gpu_load is None else f"{chain.gpu_load:.0f}%"
    rows = [
        ("GPU", chain.gpu_load, 100, f"{load} {sensor_words(chain.gpu_celsius, chain.gpu_watts)}".strip(), GOOD),
        ("VRAM", chain.vram_used, chain.vram_total, vram_words(chain), BUSY),
        ("Slots", state.busy, state.slots, slot_words(state) + waiting, WORK),
    ]
    lines = []
    for label, used, total, words, style in rows:
        if used is None or not total:
            bar = Content.styled("·" * room, "$foreground 25%")
        else:
            bar = meter(used, total, room, CAUTION if label == "VRAM" and used > 0.9 * total else style)
        lines.append(Content.assemble((label.ljust(_LABEL_WIDTH), "bold"), bar, " ", words))
    return lines


def _model_lines(ui: ConsoleBase, host: HostView, chain: Chain, width: int) -> list[Content]:
    name_width = max(min(width - 54, 36), 16)
    lines = []
    for model in chain.loaded:
        facts = quiet(" · ".join(filter(None, [size(model.size), f"ctx {model.context or 'N/A'}", _expiry(model)])))
        name = column(ui.text(one_line(model.tag), "bold"), name_width)
        lines.append(Content.assemble(name, " ", column(placement(model), 18), facts))
    if lines:
        return lines
    if chain.loaded_known:
        return [quiet("No model is loaded; the next call loads one.")]
    tags = ", ".join(dict.fromkeys(map(host.settings.tag, host.settings.tiers)))
    return [ui.text(one_line(tags), "bold") + quiet(f"  ctx {chain.window or 'N/A'} · placement N/A")]


def _expiry(model: LoadedModel) -> str:
    if model.expires_at is None:
        return ""
    left = (model.expires_at.timestamp() - time.time()) * 1000
    if left > _A_YEAR_MS:
        return "stays"
    return f"{duration(left)} left" if left > 0 else "expiring"
