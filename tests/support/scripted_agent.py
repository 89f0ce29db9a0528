"""A stand-in for the premium model, on loopback, in the three APIs that the real clients speak.

It plays one plan: call a tool of this server; then, if a shell is offered and the reply holds an apply command, run it.
"""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from local_coding_slm import PRODUCT

_APPLY = re.compile(rf"^\S*{PRODUCT} apply .*", re.MULTILINE)


def _texts(value):
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in _texts(item)]
    return [value] if isinstance(value, str) else []


def _messages_api(body, tool, arguments):
    blocks = [block for turn in body["messages"] if isinstance(turn["content"], list) for block in turn["content"]]
    results = [block for block in blocks if block["type"] == "tool_result"]
    used = [block["name"] for block in blocks if block["type"] == "tool_use"]
    name, call = f"mcp__{PRODUCT}__{tool}", None
    if name not in used and name in _texts(body.get("tools")):
        call = (name, arguments)
    elif not used or "still connecting" in str(results[-1]):
        # Claude Code offers an MCP tool only once the model has looked it up, and says to retry for a slow server.
        call = ("ToolSearch", {"query": f"select:{name}"})
    elif used[-1] == name and (command := _APPLY.search("\n".join(_texts(results)))):
        call = ("Bash", {"command": command[0]})
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{len(results)}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{len(results)}", "type": "message", "role": "assistant", "model": body["model"]}
    return results, [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses_api(body, tool, arguments):
    results = [item for item in body["input"] if item.get("type") == "function_call_output"]
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    for offered in [] if results else body.get("tools", []):
        if offered.get("type") == "namespace" and tool in _texts(offered):
            item = {"type": "function_call", "call_id": "call_1", "namespace": offered["name"], "name": tool}
            item["arguments"] = json.dumps(arguments)
    return results, [
        {"type": "response.created", "response": {"id": "resp_1"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "resp_1"}},
    ]


def _chat_api(body, tool, arguments):
    results = [turn for turn in body["messages"] if turn["role"] == "tool"]
    name, delta, finish = f"{PRODUCT}-{tool}", {"content": "Done."}, "stop"
    if not results and name in _texts(body.get("tools")):
        function = {"name": name, "arguments": json.dumps(arguments)}
        delta = {"tool_calls": [{"index": 0, "id": "call_1", "type": "function", "function": function}]}
        finish = "tool_calls"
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
        results, events = api(body, *self.server.plan)
        self.server.tool_results += _texts(results)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


@contextmanager
def scripted_agent(port, tool, arguments):
    """Yields the texts that the client sent back as tool results. A tool that is not offered is never called."""
    with ThreadingHTTPServer(("127.0.0.1", port), _Handler) as server:
        server.plan, server.tool_results = (tool, arguments), []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server.tool_results
        server.shutdown()
