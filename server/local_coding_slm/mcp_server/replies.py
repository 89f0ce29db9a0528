"""Replies as the client gets them: text blocks, in pages that it keeps whole."""

import json
from collections.abc import Mapping, Sequence

from mcp.types import CallToolResult, TextContent

from local_coding_slm.calls.requests import Answer
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.jobs.records import JobRecord
from local_coding_slm.journal.records import Call
from local_coding_slm.mcp_server.quirks import META_KEY, Quirks

_INCOMPLETE = "INCOMPLETE: the answer was cut off, and this is only its beginning.\n\n"


def json_reply(value: Mapping[str, object], meta: Mapping[str, object] | None = None) -> CallToolResult:
    return _result([json.dumps(value, ensure_ascii=False)], meta)


def error_reply(error: SlmError) -> CallToolResult:
    return _result([json.dumps(error.as_json(), ensure_ascii=False)], None, is_error=True)


def running_reply(call: Call, progress: str, waiting_command: str | None) -> CallToolResult:
    body: dict[str, object] = {"status": "running", "id": call.id, "progress": progress}
    if call.parts:
        done = sum(part.state not in ("waiting", "running") for part in call.parts)
        body |= {"done": done, "files": len(call.parts), "seconds_left": call.seconds_left}
    body["next"] = "Call local_result with this id."
    if waiting_command:
        body["next"] = f"Do not poll. This command returns when the batch ends: {waiting_command}"
    return json_reply(body, {"id": call.id, "running": True, "next_offset": 0})


def running_job_reply(job: JobRecord, waiting_command: str) -> CallToolResult:
    step = f"Do not poll. Run this in the background, and it returns when the job ends: {waiting_command}"
    body = {"status": "running", "id": job.id, "progress": job.progress_in_words, "next": step}
    return json_reply(body, {"id": job.id, "running": True, "next_offset": 0})


def page_reply(call_id: str, outcome: Answer | SlmError, offset: int, quirks: Quirks) -> tuple[CallToolResult, bool]:
    """The page that begins `offset` characters into the text, and whether it is the whole reply."""
    if isinstance(outcome, SlmError):
        head = [json.dumps(outcome.as_json(), ensure_ascii=False)]
        text, notes = outcome.partial and _INCOMPLETE + outcome.partial, []
    else:
        head, text, notes = [], outcome.text, list(outcome.notes)
    if offset and offset >= len(text):
        message = f"offset {offset} is past the end of the reply, which has {len(text)} characters."
        raise SlmError(Code.INVALID_INPUT, message, "Use the offset that the last page gave.")
    page = _first_page(text[offset:], quirks.page_bytes)
    end = offset + len(page)
    meta: dict[str, object] = {"id": call_id}
    if isinstance(outcome, SlmError) and outcome.for_agent:
        meta["for_person"] = outcome.next_step
    if end < len(text):
        meta["next_offset"] = end
        rest = json.dumps({"id": call_id, "offset": end})
        notes.insert(0, f"Paged: characters {offset} to {end} of {len(text)}. For more, call local_result with {rest}")
    blocks = [*head, *filter(None, [page, "\n".join(notes)])]
    if quirks.joins_blocks:
        blocks[1:] = [f"\n\n{block}" for block in blocks[1:]]
    return _result(blocks, meta, is_error=bool(head)), len(page) == len(text)


def _first_page(text: str, page_bytes: int) -> str:
    page = text[:page_bytes].encode()[:page_bytes].decode(errors="ignore")
    last_break = page.rfind("\n", len(page) // 2)
    return page[: last_break + 1] if len(page) < len(text) and last_break > 0 else page


def _result(blocks: Sequence[str], meta: Mapping[str, object] | None, *, is_error: bool = False) -> CallToolResult:
    return CallToolResult(
        content=[TextContent(type="text", text=block) for block in blocks],
        is_error=is_error,
        _meta={META_KEY: meta} if meta else None,
    )
