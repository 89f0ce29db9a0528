"""What the server does for each MCP request."""

import asyncio
import json
import os
import time
from functools import cache, partial
from typing import Any

from mcp import types
from mcp.server import ServerRequestContext

from local_coding_slm.calls.completion import Work
from local_coding_slm.calls.recorder import Recorder
from local_coding_slm.calls.requests import Answer, Request, ResultRequest
from local_coding_slm.calls.runner import CallRunner
from local_coding_slm.config.host import Tier
from local_coding_slm.config.settings import Settings
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.jobs.records import JobRecords
from local_coding_slm.jobs.waiting import has_questions, waiting_work
from local_coding_slm.mcp_server import replies
from local_coding_slm.mcp_server.arguments import parse_arguments
from local_coding_slm.mcp_server.catalogue import TOOLS, ToolSpec
from local_coding_slm.mcp_server.job_results import wait_for_job
from local_coding_slm.mcp_server.pending import PendingCall, PendingCalls
from local_coding_slm.mcp_server.quirks import quirks_of
from local_coding_slm.mcp_server.roots import ClientRoots
from local_coding_slm.patches.commands import patch_command
from local_coding_slm.tasks.status import host_status
from local_coding_slm.workspace.root import find_workspace

_QUICK_TO_CHECK_CHARACTERS = 20_000

Context = ServerRequestContext[Any]


class Handlers:
    def __init__(self, runner: CallRunner, roots: ClientRoots) -> None:
        self._runner = runner
        self._calls = PendingCalls()
        self._roots = roots

    async def initialized(self, context: Context, _: object) -> None:
        if hello := context.session.client_params:
            self._runner.record_server(client=_client_name(context), client_version=hello.client_info.version[:40])

    async def list_tools(self, context: Context, _: object) -> types.ListToolsResult:
        asyncio.get_running_loop().call_soon(partial(self._runner.record_server, tools_listed_at=time.time()))
        return types.ListToolsResult(tools=[_listed(spec) for spec in TOOLS.values()])

    async def call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        raw = params.arguments or {}
        try:
            if (spec := TOOLS.get(params.name)) is None:
                raise SlmError(Code.INVALID_INPUT, "There is no such tool.", f"Call one of {', '.join(TOOLS)}.")
            if spec.work:
                return await self._collect(context, self._begin(context, spec, raw), 0, first_request=True)
            if spec.arguments is ResultRequest and isinstance(asked := parse_arguments(spec, raw), ResultRequest):
                return await self._result(context, asked)
            async with self._runner.pool() as pool:
                return replies.json_reply(await host_status(pool))
        except SlmError as error:
            return replies.error_reply(error)

    async def _result(self, context: Context, asked: ResultRequest) -> types.CallToolResult:
        """The id is that of a command's waiting questions, of a command's job, or of a call."""
        if not asked.offset and (waiting := await self._begin_waiting(context, asked.id)):
            return await self._collect(context, waiting, 0, first_request=True)
        if asked.id not in self._calls and (reply := await self._job_result(context, asked)):
            return reply
        pending = self._calls.find(asked.id)
        pending.recorder.polled()
        return await self._collect(context, pending, asked.offset, first_request=False)

    async def _job_result(self, context: Context, asked: ResultRequest) -> types.CallToolResult | None:
        settings, quirks = self._runner.settings, quirks_of(_client_name(context))
        records, seconds = JobRecords(settings.folders.state), settings.reply_within or quirks.reply_within
        if (job := await wait_for_job(records, asked.id, seconds, partial(_report, context))) is None:
            return None
        if job.status == "running":
            return replies.running_job_reply(job, patch_command(settings.folders, "jobs", job.id, "--wait"))
        return replies.page_reply(job.id, Answer(job.report), asked.offset, quirks)[0]

    def _begin(self, context: Context, spec: ToolSpec, raw: dict[str, Any]) -> PendingCall:
        client = _client_name(context)
        written = len(json.dumps(raw, ensure_ascii=False))
        recorder = self._runner.begin(spec.name, client, quirks_of(client).origin, written)
        prepare = partial(self._prepare, spec, raw, recorder)
        pending = PendingCall(recorder, asyncio.create_task(self._runner.delegate(recorder, prepare)), spec.unattended)
        self._calls.add(pending)
        return pending

    async def _begin_waiting(self, context: Context, job_id: str) -> PendingCall | None:
        """The call that asks what a command has left in the workspace under this id, if it has."""
        if self._calls.is_running(job_id):
            return None
        settings, client = self._runner.settings, _client_name(context)
        try:
            workspace = find_workspace(settings, [] if settings.root else await self._roots.listed(), os.environ)
        except SlmError:
            return None
        if not has_questions(workspace, job_id):
            return None

        async def prepare(settings: Settings) -> tuple[Tier, Work]:
            return "fast", await asyncio.to_thread(waiting_work, workspace, job_id, settings.folders.state)

        recorder = self._runner.begin("local_result", client, quirks_of(client).origin, len(job_id))
        self._calls.add(pending := PendingCall(recorder, asyncio.create_task(self._runner.delegate(recorder, prepare))))
        return pending

    async def _prepare(
        self, spec: ToolSpec, raw: dict[str, Any], recorder: Recorder, settings: Settings
    ) -> tuple[Tier, Work]:
        request = parse_arguments(spec, raw)
        assert isinstance(request, Request) and spec.work
        uses_files = any(getattr(request, name, None) for name in ("files", "file", "save", "revise", "question"))
        roots = await self._roots.listed() if uses_files and not settings.root else []
        workspace = cache(partial(find_workspace, settings, roots, os.environ))
        build = partial(spec.work, request, settings, workspace, recorder)
        # Files, schemas and long text could hold up other calls; a thread would only slow the rest.
        slow = uses_files or "jsonSchema" in raw or recorder.call.chars_inline > _QUICK_TO_CHECK_CHARACTERS
        work = await asyncio.to_thread(build) if slow else build()
        return request.model, work

    async def _collect(
        self, context: Context, pending: PendingCall, offset: int, *, first_request: bool
    ) -> types.CallToolResult:
        quirks, call_id = quirks_of(_client_name(context)), pending.recorder.call.id
        seconds = self._runner.settings.reply_within or quirks.reply_within
        outcome = await pending.wait(seconds, partial(_report, context))
        if outcome is None:
            folders = self._runner.settings.folders
            waits = patch_command(folders, "patches", call_id, "--wait") if pending.unattended else None
            return replies.running_reply(pending.recorder.call, pending.recorder.progress, waits)
        reply, whole = replies.page_reply(call_id, outcome, offset, quirks)
        if whole and first_request:
            self._calls.forget(call_id)
        return reply


async def _report(context: Context, beat: float, message: str) -> None:
    await context.session.report_progress(beat, message=message)


def _client_name(context: Context) -> str:
    hello = context.session.client_params
    return hello.client_info.name[:80] if hello else "unknown"


def _listed(spec: ToolSpec) -> types.Tool:
    # local_map only ever adds a file.
    hints = {"read_only_hint": True} if spec.read_only else {"read_only_hint": False, "destructive_hint": False}
    return types.Tool(
        name=spec.name,
        description=spec.description,
        input_schema=spec.input_schema,
        annotations=types.ToolAnnotations.model_validate(hints),
        _meta={"anthropic/alwaysLoad": True} if spec.always_load else None,
    )
