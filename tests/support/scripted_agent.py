"""A stand-in for the premium model, on loopback, in the three APIs that the real clients speak.

It plays a list of turns, each a list of calls that go out together. A call is a tool's name and its arguments:
a tool of this server, one of the client's own, or "shell" with a command line. In the arguments, `{product}`,
`{id}` and `{options}` stand for the parts of the apply command in an earlier reply, and `{job}` for the id of a
detached job.
"""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from local_coding_slm import PRODUCT

APPLY = ("shell", "{product} apply {id}{options}")
_APPLY_LINE = re.compile(rf"(?P<product>\S*{PRODUCT}) (?:apply|verify) (?P<id>\w+)(?P<options>(?: --home \S+)?)")
_JOB_LINE = re.compile(r"Job (?P<job>\w+) goes on in the background")
_CALL_ID = re.compile(r"\bturn_(\d+)_\d+\b")


def texts_in(value):
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in texts_in(item)]
    return [value] if isinstance(value, str) else []


def _next_calls(turns, history, results):
    """The calls of the first turn that the history lacks, each with its id."""
    number = max(map(int, _CALL_ID.findall(json.dumps(history))), default=-1) + 1
    shown = "\n".join(texts_in(results))
    calls = []
    for position, (name, arguments) in enumerate(turns[number] if number < len(turns) else []):
        if "{id}" in (written := json.dumps(arguments)) or "{job}" in written:
            if (offer := (_APPLY_LINE if "{id}" in written else _JOB_LINE).search(shown)) is None:
                return []
            for part, text in offer.groupdict().items():
                written = written.replace(f"{{{part}}}", text)
            arguments = json.loads(written)
        calls.append((f"turn_{number}_{position}", name, arguments))
    return calls


def _claude_call(call_id, name, arguments):
    if name == "shell":
        return call_id, "Bash", {"command": arguments}
    return call_id, f"mcp__{PRODUCT}__{name}" if name.startswith("local_") else name, arguments


def _messages_api(body, turns):
    blocks = [block for turn in body["messages"] if isinstance(turn["content"], list) for block in turn["content"]]
    results = [block for block in blocks if block["type"] == "tool_result"]
    calls = [_claude_call(*call) for call in _next_calls(turns, body["messages"], results)]
    offered = {tool["name"] for tool in body.get("tools", [])}
    if hidden := sorted({name for _, name, _ in calls} - offered):
        # Claude Code offers most tools only once the model has looked them up, and says to retry for a slow server.
        searched = results and results[-1]["tool_use_id"].startswith("search")
        search = (f"search_{len(results)}", "ToolSearch", {"query": f"select:{','.join(hidden)}"})
        calls = [] if searched and "still connecting" not in str(results[-1]) else [search]
    said = [({"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."})]
    uses = [
        (
            {"type": "tool_use", "id": call_id, "name": name, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(arguments)},
        )
        for call_id, name, arguments in calls
    ]
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{len(results)}", "type": "message", "role": "assistant", "model": body["model"]}
    events = [{"type": "message_start", "message": {**message, "content": [], "usage": usage}}]
    for index, (block, delta) in enumerate(uses or said):
        events += [
            {"type": "content_block_start", "index": index, "content_block": block},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    stop = {"type": "message_delta", "delta": {"stop_reason": "tool_use" if calls else "end_turn"}, "usage": usage}
    return results, [*events, stop, {"type": "message_stop"}]


def _responses_api(body, turns):
    results = [item for item in body["input"] if item.get("type") == "function_call_output"]
    items = []
    for call_id, name, arguments in _next_calls(turns, body["input"], results):
        call = {"type": "function_call", "call_id": call_id}
        if name == "shell":
            items.append(call | {"name": "exec_command", "arguments": json.dumps({"cmd": arguments})})
        for offered in body.get("tools", []):
            if offered.get("type") == "namespace" and name in texts_in(offered):
                items.append(call | {"namespace": offered["name"], "name": name, "arguments": json.dumps(arguments)})
    done = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    return results, [
        {"type": "response.created", "response": {"id": "resp_1"}},
        *({"type": "response.output_item.done", "item": item} for item in items or [done]),
        {"type": "response.completed", "response": {"id": "resp_1"}},
    ]


def _chat_api(body, turns):
    results = [turn for turn in body["messages"] if turn["role"] == "tool"]
    calls = []
    for call_id, name, arguments in _next_calls(turns, body["messages"], results):
        if name == "shell":
            function = {"name": "bash", "arguments": json.dumps({"command": arguments, "description": "Run it"})}
        else:
            function = {"name": f"{PRODUCT}-{name}", "arguments": json.dumps(arguments)}
        if function["name"] in texts_in(body.get("tools")):
            calls.append({"index": len(calls), "id": call_id, "type": "function", "function": function})
    delta, finish = ({"tool_calls": calls}, "tool_calls") if calls else ({"content": "Done."}, "stop")
    chunk = {"id": "chat_1", "object": "chat.completion.chunk", "created": 1, "model": body["model"]}
    return results, [
        {**chunk, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": None}]},
        {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
        "[DONE]",
    ]


_APIS = {"/v1/messages": _messages_api, "/v1/responses": _responses_api, "/v1/chat/completions": _chat_api}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api = _APIS.get(self.path.partition("?")[0])
        if api is None:
            self.send_error(404)
            return
        results, events = api(body, self.server.turns)
        self.server.tool_results = ["\n".join(texts_in(result)) for result in results] or self.server.tool_results
        self.server.requests.append(body)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


@contextmanager
def scripted_agent(port, turns):
    """Yields the server, with its `requests` and `tool_results`. A tool that is not offered is never called."""
    with ThreadingHTTPServer(("127.0.0.1", port), _Handler) as server:
        server.turns, server.tool_results, server.requests = turns, [], []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
