"""How each screen looks, in a scripted scene whose clock stands still."""

import time

import pytest

from local_coding_slm.config.settings import save_user_settings
from slm_console.tui.app import ConsoleApp
from tests.support.console import sees, settled
from tests.support.console_scene import NOW, scripted_monitor, set_the_scene

ONE, TWO, THREE = ["downstairs"], ["downstairs", "attic"], ["downstairs", "attic", "garage"]
# A screen's tab and hosts in use; then, in turn, words to wait for and keys to press.
SCREENS = {
    "overview": ("overview", ONE, "6/11"),
    "overview-two-hosts": ("overview", TWO, "6/11"),
    "welcome": ("overview", [], "Add your GPU host"),
    "traffic-batch": ("traffic", TWO, "96 tokens"),
    "traffic-live": ("traffic", TWO, "96 tokens", "up", "58 tokens"),
    "hosts": ("hosts", THREE, "Context 16384"),
    "hosts-down": ("hosts", THREE, "Context 16384", "end", "Models on garage"),
    "host-form": ("hosts", ONE, "Context 16384", "n", "Add a host"),
    "checks": ("checks", ONE, "Both models are installed"),
    "stats": ("stats", ONE, "Calls by day"),
    "patches": ("patches", TWO, "file 1 of 10"),
    "patches-review": ("patches", TWO, "file 1 of 10", "enter right space", "9 ticked"),
    "patches-held": ("patches", TWO, "file 1 of 10", "down", "file 1 of 1 "),
    "batch-form": ("patches", TWO, "file 1 of 10", "b", "New batch job"),
    "jobs": ("jobs", TWO, "34% → 86%"),
    "jobs-units": ("jobs", TWO, "34% → 86%", "down", "7 left", "enter down down", "Enter shows the attempts"),
    "jobs-attempts": ("jobs", TWO, "34% → 86%", "enter down down enter", "Esc closes"),
    "cover-form": ("jobs", TWO, "34% → 86%", "S", "Start a job", "enter", "New cover job"),
}
LOOKS = {
    "80x24-dark": ((80, 24), "textual-dark"),
    "160x50-dark": ((160, 50), "textual-dark"),
    "160x50-light": ((160, 50), "textual-light"),
    "80x24-no-color": ((80, 24), None),
}
CASES = [
    *((screen, look) for screen in SCREENS for look in ("80x24-dark", "160x50-dark")),
    *((screen, look) for screen in ("traffic-batch", "patches") for look in ("160x50-light", "80x24-no-color")),
]


@pytest.fixture
def stopped_clock(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "UTC")
        patch.setattr(time, "time", lambda: NOW)
        time.tzset()
        yield
    time.tzset()


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the time zone cannot be set")
@pytest.mark.parametrize(
    ("screen", "look"), [pytest.param(*case, marks=[pytest.mark.long] * (case[1] != "80x24-dark")) for case in CASES]
)
def test_a_screen(stopped_clock, slm_home, project, snap_compare, monkeypatch, screen, look):
    (tab, in_use, *steps), (size, theme) = SCREENS[screen], LOOKS[look]
    monkeypatch.chdir(project)
    monkeypatch.setenv("NO_COLOR", "1")
    if theme:
        monkeypatch.delenv("NO_COLOR")
    save_user_settings({"OLLAMA_BASE_URL": None})
    writer = set_the_scene(slm_home / "state", project, in_use) if in_use else None
    app = ConsoleApp(scripted_monitor(), tab=tab)
    app.drafts["batch"] = app.drafts["cover"] = {"folder": "~/shop"}

    async def drawn(pilot):
        app.theme = theme or app.theme
        await settled(pilot)
        await sees(pilot, "2 running" if in_use else "idle", steps[0])
        for keys, words in zip(steps[1::2], steps[2::2], strict=True):
            await pilot.press(*keys.split())
            await sees(pilot, words)
        for field in app.screen.query("Input"):
            field.cursor_blink = False
        before = None
        while before != (before := app.export_screenshot()):
            await pilot.pause(0.2)

    assert snap_compare(app, terminal_size=size, run_before=drawn)
    del writer
