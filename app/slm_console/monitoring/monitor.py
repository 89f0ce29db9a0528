"""What the console and `status` know of the running system. It works with no screen."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from local_coding_slm.config.settings import LiveSettings, Settings
from local_coding_slm.errors import SlmError
from local_coding_slm.journal.reader import Journal
from local_coding_slm.journal.records import Call, ServerRun
from slm_console.hosts.health.watch import among
from slm_console.hosts.profiles import personal_mask
from slm_console.masking import Mask
from slm_console.monitoring.hosts import HostView
from slm_console.monitoring.live import SeenAnswers

_LATEST_CALLS = 40
_SWEEP_SECONDS = 1.0


@dataclass(frozen=True)
class Activity:
    """What the journal says now."""

    revision: int = -1
    running: int = 0
    queued: int = 0
    latest: tuple[Call, ...] = ()
    servers: tuple[ServerRun, ...] = ()
    problem: str | None = None
    set_aside: str | None = None
    """The damaged journal that this empty one has replaced."""

    @property
    def why_no_calls(self) -> str:
        if self.set_aside:
            return f"The journal was damaged, so a new one began. The earlier calls are in {self.set_aside}."
        return "No calls yet. Press 4 and then c to connect an agent, or S to start a job yourself."


class Monitor:
    def __init__(self) -> None:
        self._live = LiveSettings()
        self.journal = Journal(self.settings.folders.state)
        self.settings_error: SlmError | None = None
        self.seen = SeenAnswers()
        self.hosts: list[HostView] = []
        """Those in use."""
        self._activity = Activity()
        self._swept_at = -_SWEEP_SECONDS

    @property
    def settings(self) -> Settings:
        """The newest valid ones."""
        return self._live.last_valid

    def reload_settings(self) -> None:
        try:
            self._live.current()
            self.settings_error = None
        except SlmError as error:
            self.settings_error = error

    async def look_at_hosts(self, changed: Callable[[], None]) -> None:
        """Returns at once. `changed` is called whenever more is known."""
        before = {(host.name, host.settings.route): host for host in self.hosts}
        hosts = []
        for settings in self.settings.each_host():
            known = before.pop((settings.host_id, settings.route), None)
            hosts.append(known or self.new_view(settings))
            hosts[-1].settings = settings.model_copy(update={"others": ()})
        others, self.hosts = hosts != self.hosts, hosts
        if others:
            changed()
        for host in hosts:
            host.sample(self.seen.tokens_of(host.name), hears_all=self._hears_all(host))
            host.look(partial(self._looked, changed))
        for gone in before.values():
            await gone.aclose()

    def _looked(self, changed: Callable[[], None]) -> None:
        states = [host.alone for host in self.hosts if host.alone]
        for host in self.hosts:
            host.state = host.alone and among(host.alone, states)
        changed()

    def new_view(self, settings: Settings) -> HostView:
        return HostView(settings)

    def _hears_all(self, host: HostView) -> bool:
        """A server with no journal sends no live text."""
        calls = [call for call in self._activity.latest if call.status == "running" and call.host == host.name]
        return self.settings.log != "off" and all(self.seen.of(call.id) for call in calls)

    def activity(self) -> Activity:
        """Blocks on the journal. While nothing changes it costs one small query."""
        known = self._activity
        try:
            servers = known.servers
            if time.monotonic() - self._swept_at >= _SWEEP_SECONDS:
                self._swept_at = time.monotonic()
                servers = tuple(self.journal.servers())
            revision = self.journal.revision()
            if (revision, servers) != (known.revision, known.servers):
                latest = tuple(self.journal.latest(_LATEST_CALLS))
                damaged = [] if latest else self.journal.damaged_files()
                set_aside = str(damaged[-1]) if damaged else None
                self._activity = Activity(revision, *self.journal.open_counts(), latest, servers, set_aside=set_aside)
        except SlmError as error:
            self._activity = Activity(problem=f"{error.message} {error.next_step}")
        return self._activity

    def look_at_patches(self) -> None:
        """Blocks on the workspaces, to find whether the latest calls' patches are still in them."""
        from local_coding_slm.patches.follow_up import look_at_patch
        from local_coding_slm.patches.store import PatchStore

        store = PatchStore(self.settings.folders.state)
        for call in self._activity.latest:
            with suppress(SlmError, OSError):
                if call.patch and call.outcome not in ("kept", "undone") and store.applications(call.id):
                    look_at_patch(store, call.id)

    def mask(self) -> Mask:
        return personal_mask(self.settings.folders)

    async def aclose(self) -> None:
        for host in self.hosts:
            await host.aclose()
        await asyncio.to_thread(self.journal.close)
