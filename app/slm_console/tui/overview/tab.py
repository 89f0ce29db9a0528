"""Is every host working, how hard, and what came in last."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Grid, VerticalScroll
from textual.content import Content
from textual.message import Message

from local_coding_slm import PRODUCT
from slm_console.display import one_line
from slm_console.tui.call_row import call_rows, client_label, heading
from slm_console.tui.host_card import card_lines, card_titles
from slm_console.tui.keys import key
from slm_console.tui.marks import BAD, BUSY, QUIET, quiet
from slm_console.tui.tab import Page
from slm_console.tui.widgets.panel import Panel, entitle
from slm_console.tui.widgets.prose import Prose

_NARROWEST_CARD = 76
_FRAME_WIDTH, _FRAME_HEIGHT = 4, 2
_WELCOME = [
    Content.styled("Your agents can hand their mechanical work to a model on your own GPU.", "bold"),
    Content("No host is set up yet, and no Ollama answers on this machine.\n"),
    Content.assemble((" Enter ", f"bold reverse {BUSY}"), ("  Add your GPU host.", "bold")),
    quiet("         Type user@host, an alias from your ssh_config, or a URL.\n"),
    Content.assemble(("   4   ", f"bold {BUSY}"), "  Then connect your agent, with c.\n"),
    quiet(f"No GPU at hand? `{PRODUCT} try` runs a small model on this machine."),
]


class Card(Prose, can_focus=False):
    """Unlike a Panel, it sends only its changed lines to the terminal."""

    class Resized(Message):
        pass

    def on_resize(self) -> None:
        self.post_message(self.Resized())


class OverviewTab(Page):
    HELP = """
    A card for each host in use. Its lower edge is the way from an agent's server to the GPU; the first broken hop comes
    with its fix. The history is what this console has seen since it opened, and a dot is a moment that is not known.
    Placement is worded as in `ollama ps`: a model that is not wholly on the GPU is several times slower.
    """
    DEFAULT_CSS = """
    OverviewTab {
        & Grid { height: auto; grid-rows: auto; }
        & #welcome { display: none; height: 1fr; }
        & #settings { display: none; padding: 0 2; }
        & #latest { height: 1fr; min-height: 4; }
        & Grid Card { height: auto; }
    }
    """
    BINDINGS = [
        Binding("enter", "enter", show=False),
        key("n", "app.new_host", "Add a host"),
        key("S", "app.start_job", "Start a job"),
    ]

    def compose(self) -> ComposeResult:
        self._cards: list[Card] = []
        self._grid, self._latest = Grid(), Card(id="latest")
        self._welcome, self._problem = Panel("Welcome", id="welcome"), Panel(id="settings", boxed=False)
        self._welcome.show(*_WELCOME)
        yield VerticalScroll(self._problem, self._welcome, self._grid, self._latest)

    def entered(self) -> None:
        self.query_one(VerticalScroll).focus()
        self.redraw()

    def redraw(self) -> None:
        self.hosts_changed()

    def action_enter(self) -> None:
        if self._welcome.display:
            self.app.call_later(self.app.run_action, "new_host")

    def hosts_changed(self) -> None:
        ui = self.ui
        error, chain = ui.monitor.settings_error, ui.hosts[0].chain if ui.hosts else None
        self._problem.display = error is not None
        self._problem.show(ui.text(f"✗ {error.message} {error.next_step}" if error else "", BAD))
        is_new = bool(chain and not chain.reachable and "OLLAMA_BASE_URL" not in ui.settings.sources)
        self._welcome.display, self._grid.display = is_new, not is_new
        self._latest.display = not is_new or bool(ui.activity.latest)
        if self.size.width and not is_new:
            self._draw_cards()
        self.activity_changed()

    def _draw_cards(self) -> None:
        ui, hosts = self.ui, self.ui.hosts
        while len(self._cards) > len(hosts):
            self._cards.pop().remove()
        while len(self._cards) < len(hosts):
            self._cards.append(Card())
            self._grid.mount(self._cards[-1])
        across = max(min(len(hosts), self.size.width // _NARROWEST_CARD), 1)
        if self._grid.styles.grid_size_columns != across:
            self._grid.styles.grid_size_columns = across
        # One column is kept for a scrollbar.
        width = (self.size.width - 1) // across - _FRAME_WIDTH
        height = self.size.height * (6 if self.is_wide else 7) // 10 // max(-(-len(hosts) // across), 1) - _FRAME_HEIGHT
        for card, host in zip(self._cards, hosts, strict=True):
            entitle(card, *card_titles(ui, host))
            card.show(card_lines(ui, host, width, height))

    def on_card_resized(self) -> None:
        self.activity_changed()

    def time_passed(self) -> None:
        self._latest.draw_changes()

    def activity_changed(self) -> None:
        ui, panel = self.ui, self._latest
        panel.heading = (lambda: heading(panel.row_width).stylize(f"bold {QUIET}")) if ui.activity.latest else None
        if calls := ui.activity.latest[::-1][: panel.page_height]:
            panel.show_rows(len(calls), call_rows(ui, calls, lambda: panel.row_width))
        elif ui.activity.problem:
            panel.show([ui.text(ui.activity.problem, BAD)])
        else:
            why = "The journal is off, so calls do not show." if ui.settings.log == "off" else ui.activity.why_no_calls
            panel.show([ui.text(why, QUIET)])
        clients = ", ".join(sorted({client_label(server.client or "starting") for server in ui.activity.servers}))
        connected = f"connected: {one_line(clients)}" if clients else "no agent connected"
        entitle(panel, Content("Latest calls"), ui.text(connected))
