"""Every job, from any agent or shell: how far it is, and what became of each unit."""

import asyncio
from contextlib import suppress
from functools import partial

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.content import Content

from local_coding_slm.errors import SlmError
from local_coding_slm.jobs.records import JobRecord, JobRecords
from local_coding_slm.jobs.unit_log import UnitRow
from local_coding_slm.patches.store import PatchStore
from slm_console.display import one_line
from slm_console.monitoring import patches
from slm_console.monitoring.jobs import Units, UnitsWatch, counts_of, state_of
from slm_console.tui.dialogs import Confirm, Viewer
from slm_console.tui.jobs import views
from slm_console.tui.jobs.starting import go_on
from slm_console.tui.keys import key
from slm_console.tui.marks import CAUTION, DOT, QUIET, column, mark, quiet
from slm_console.tui.notices import timeline_lines
from slm_console.tui.patches.actions import undo
from slm_console.tui.tab import Page
from slm_console.tui.widgets.columns import table_heading
from slm_console.tui.widgets.filter import Filter
from slm_console.tui.widgets.panel import Panel, entitle
from slm_console.tui.widgets.picker import Picker
from slm_console.tui.widgets.prose import Prose

_EMPTY = """\
No jobs yet. Press S to start one; it goes on when the console closes.

  cover   writes the tests that a project lacks
  fix     works until a checker is clean
  batch   does one task for each of many files

The jobs of your agents and shells show here too, for a week."""


class JobsTab(Page):
    HELP = """
    The batch, cover and fix jobs of the last week, from any agent or shell. Enter moves into a job's units, and again
    shows a unit's attempts with the reason for each. Esc goes back. The yield is the share of the model's answers that
    were accepted. A unit that is not done was never reached, and has not failed.
    """
    DEFAULT_CSS = """
    JobsTab {
        & #empty, & #below, & #units, & #detail { height: 1fr; }
        & #above { height: auto; max-height: 30%; }
        & #jobs { height: auto; max-height: 100%; width: 3fr; }
        & #timeline { height: 100%; width: 2fr; }
        & #middle, & #summary { height: auto; }
        & #summary, & #units { width: 3fr; }
        & #pace, & #detail { width: 2fr; }
        & #pace { height: 100%; }
    }
    """
    BINDINGS = [
        key("S", "app.start_job", "Start a job"),
        key("x", "on_job('stop')", "Stop the job; what is done is kept"),
        key("A", "on_job('retry')", "Try the job's failed and unfinished units again, with either model"),
        key("p", "on_job('review')", "Review the job's patch"),
        key("u", "on_job('undo')", "Restore the files as they were before the job"),
        key("f", "faults", "Show only the units that failed"),
        key("slash", "filter", "Show only units with these words in their name, state or reason", show=False),
        key("i", "on_job('inspect')", "Read the job's receipt and its command", show=False),
        Binding("escape", "back", show=False),
    ]

    def compose(self) -> ComposeResult:
        state = self.ui.settings.folders.state
        self._records, self._store = JobRecords(state), PatchStore(state)
        self._listed: list[JobRecord] = []
        self._watch: UnitsWatch | None = None
        self._job: JobRecord | None = None
        """The one that the units are of."""
        self._found, self._failed_only, self._wanted = Units(), False, (False, "")
        self._patch, self._patch_revision = "", object()
        self._sought = ""
        self._stale = asyncio.Event()
        self._jobs, self._timeline = Picker(id="jobs"), Prose(id="timeline", hanging=11)
        self._summary, self._pace = Panel(id="summary"), Panel("Units a minute", id="pace")
        self._units, self._detail = Picker(id="units"), Prose(id="detail")
        self._empty, self._filter = Panel("Jobs", id="empty"), Filter("Words in the unit's name, state or reason")
        self._above = Horizontal(self._jobs, self._timeline, id="above")
        self._boxes = (
            Horizontal(self._summary, self._pace, id="middle"),
            Horizontal(self._units, self._detail, id="below"),
        )
        entitle(self._timeline, Content("Timeline"), Content("N shows all"))
        self._empty.show(Content(_EMPTY))
        yield from (self._empty, self._above, self._boxes[0], self._filter, self._boxes[1])

    def on_mount(self) -> None:
        self._keep_current()

    def entered(self) -> None:
        self._focus_jobs()
        self._stale.set()

    def point_at(self, name: str) -> None:
        self._sought = name
        self._focus_jobs()
        self._stale.set()

    def jobs_changed(self) -> None:
        self._stale.set()

    hosts_changed = reload = jobs_changed

    def on_input_changed(self) -> None:
        self._stale.set()

    def on_descendant_focus(self) -> None:
        self.redraw()

    def on_picker_moved(self, event: Picker.Moved) -> None:
        self._detail.start_over()
        if event.picker is self._jobs:
            self._stale.set()
        else:
            self._draw_detail()

    def on_picker_chosen(self, event: Picker.Chosen) -> None:
        if event.picker is self._jobs:
            self._units.focus()
        elif self._job and self._unit:
            self.app.push_screen(Viewer("Attempts", views.attempt_lines(self.ui, self._job, self._unit)))

    @property
    def _unit(self) -> UnitRow | None:
        return self._found.rows[self._units.index] if self._found.rows else None

    @work
    async def _keep_current(self) -> None:
        while await self._stale.wait():
            self._stale.clear()
            had_none, self._listed = not self._listed, self.ui.jobs
            self._draw_jobs()
            if any(job.id == self._sought for job in self._listed):
                self._jobs.pick(self._sought)
                self._sought = ""
            if job := self._listed and self._listed[self._jobs.index]:
                await self._read(job)
            else:
                self._job = None
            self.redraw()
            if had_none != (not self._listed) and self.ui.tab_name == "jobs":
                self._focus_jobs()

    async def _read(self, job: JobRecord) -> None:
        is_other = self._watch is None or self._watch.job_id != job.id
        watch = self._watch = UnitsWatch(self._records, job.id) if is_other or not self._watch else self._watch
        found, wanted = self._found, (self._failed_only, self._filter.words)
        if await asyncio.to_thread(watch.has_news) or is_other or wanted != self._wanted:
            passes = self._filter.passes if self._filter.words else None
            found = await asyncio.to_thread(watch.units, failed_only=wanted[0], passes=passes)
        patch = await asyncio.to_thread(self._patch_state, job)
        self._job, self._found, self._wanted, self._patch = job, found, wanted, patch
        if is_other:
            self._units.show_items((), lambda _: Content())

    def _patch_state(self, job: JobRecord) -> str:
        with suppress(SlmError, OSError):
            known, self._patch_revision = self._patch_revision, (job.id, job.status, self._store.revision())
            if known == self._patch_revision:
                return self._patch
            if job.status != "running":
                return patches.state_of(self._store.load(job.id), patches.applied_paths(self._store, job.id))
        return ""

    def redraw(self) -> None:
        ui, job, is_wide = self.ui, self._job, self.is_wide
        self._empty.display = not self._listed
        # A small screen needs the list's lines for the units.
        self._above.display = bool(self._listed) and (is_wide or not (self._units.has_focus or self._filter.display))
        self._timeline.display = self._pace.display = self._detail.display = is_wide
        for box in self._boxes:
            box.display = job is not None
        self._draw_jobs()
        self._timeline.show(timeline_lines(ui))
        if job:
            self._draw_units(job)
            self._draw_detail()
            self.call_after_refresh(self._draw_summary, job)

    def _draw_jobs(self) -> None:
        listed, picker = self._listed, self._jobs
        picker.show_items(
            [job.id for job in listed],
            lambda index: views.job_row(self.ui, listed[index], picker.item_width),
            partial(table_heading, views.JOB_COLUMNS),
        )
        running = sum(job.status == "running" for job in listed)
        entitle(picker, Content("Jobs"), Content(f"{running} running · " * bool(running) + "Enter shows the units"))

    def _draw_summary(self, job: JobRecord) -> None:
        ui, width = self.ui, self._summary.size.width
        lines = views.summary_lines(job, self._found, self._patch, width)
        if not self.is_wide and (words := views.ending_words(job)):
            lines.append(column(ui.text(one_line(words)), width))
        self._summary.show(*lines)
        title = DOT.join([mark(state_of(job)), ui.text(one_line(f"{job.command}: {job.task}"))])
        entitle(self._summary, title, quiet(f"{job.id} · i tells more"))
        if self.is_wide:
            self._pace.show(*views.pace_chart(job, self._found, *self._pace.size))

    def _draw_units(self, job: JobRecord) -> None:
        found, picker = self._found, self._units
        picker.show_items(
            found.keys,
            lambda index: views.unit_row(self.ui, job, found.rows[index], picker.item_width),
            lambda width: table_heading(views.unit_columns(width), width),
        )
        if filters := [each for each in ("failed only" * self._failed_only, self._filter.label) if each]:
            hint = self.ui.text(" · ".join([f"{len(found.rows):,} of {found.listed:,}", *filters]), CAUTION)
        else:
            hint = Content("Enter shows the attempts" if picker.has_focus else "")
        entitle(picker, Content("Units"), hint)

    def _draw_detail(self) -> None:
        if not (job := self._job) or not self.is_wide:
            return
        unit = None if self._jobs.has_focus else self._unit
        entitle(self._detail, Content("Attempts" if unit else "Receipt"))
        self._detail.show(views.attempt_lines(self.ui, job, unit) if unit else self._receipt(job))

    def _receipt(self, job: JobRecord) -> list[Content]:
        facts = {"In": job.folder, "Task": job.task, "To go on": " ".join(job.arguments)}
        lines = [quiet(f"{name}: ") + self.ui.text(one_line(value)) for name, value in facts.items() if value]
        return [self.ui.text(views.ending_words(job)) or Content.styled("It is running.", QUIET), Content(), *lines]

    def _focus_jobs(self) -> None:
        self._above.display = bool(self._listed)
        (self._jobs if self._listed else self).focus()

    def action_back(self) -> None:
        if self._filter.display or self._filter.words or self._failed_only:
            self._failed_only = False
            if self._filter.has_focus:
                self._units.focus()
            self._filter.dismiss()
            self._stale.set()
        else:
            self._focus_jobs()

    def action_faults(self) -> None:
        self._failed_only = not self._failed_only
        self._stale.set()

    def action_filter(self) -> None:
        if self._job:
            self._filter.open_above(self._units)

    @work
    async def action_on_job(self, name: str) -> None:
        if self._listed:
            await getattr(self, f"_{name}")(self._listed[self._jobs.index])
            self._stale.set()

    async def _stop(self, job: JobRecord) -> None:
        question = Confirm(
            "Stop this job?", f"{job.task}\nThe answers so far are kept, and A goes on from them.", "Stop"
        )
        if job.status != "running":
            self.ui.tell("That job has already ended.", "warning")
        elif await self.ui.push_screen_wait(question):
            self.ui.tell("Stopping it…")
            await self.ui.attempt(partial(self._records.stop, job.id))

    async def _retry(self, job: JobRecord) -> None:
        counts = counts_of(job)
        if job.status == "running":
            self.ui.tell("That job is still running.", "warning")
        elif not job.arguments or (job.status == "ended" and not counts.failed + counts.waiting):
            self.ui.tell("That job has nothing left to try.", "warning")
        else:
            await go_on(self.ui, job)

    async def _review(self, job: JobRecord) -> None:
        if await asyncio.to_thread(self._store.diff_file(job.id).exists):
            self.ui.open_tab("patches", job.id)
        else:
            self.ui.tell(f"That job has made no patch{' yet' * (job.status == 'running')}.", "warning")

    async def _undo(self, job: JobRecord) -> None:
        if applied := await self.ui.attempt(partial(patches.applied_paths, self._store, job.id)):
            await undo(self.ui, self._store, job.id, applied)
        elif applied is not None:
            self.ui.tell("Nothing of that job is in your files.", "warning")

    async def _inspect(self, job: JobRecord) -> None:
        await self.ui.push_screen(Viewer(f"Job {job.id}", self._receipt(job), copies=job.text))
