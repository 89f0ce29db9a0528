"""A stand-in for llama.cpp, vLLM or LM Studio. It takes the scripts of the scripted Ollama, and speaks them its way."""

import json
from dataclasses import replace

from tests.support.scripted_ollama import Reply, ScriptedOllama

DONE = b"data: [DONE]\n\n"


def event(fields):
    return f"data: {json.dumps(fields, ensure_ascii=False)}\n\n".encode()


def choice(finish_reason=None, **delta):
    return event({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})


class ScriptedOpenAi(ScriptedOllama):
    backend = "openai"
    chat_path = "/v1/chat/completions"

    def __init__(self, server="llamacpp"):
        super().__init__()
        self.server = server
        self.window = 16384
        self.slots = None

    def _fixed_replies(self):
        names = [model["name"].removesuffix(":latest") for model in self.installed]
        told = {"max_model_len": self.window} if self.server == "vllm" else {}
        replies = {"/v1/models": {"data": [{"id": name, "owned_by": self.server} | told for name in names]}}
        if self.server == "llamacpp":
            replies["/props"] = {"default_generation_settings": {"n_ctx": self.window}, "total_slots": self.slots}
        if self.server == "lmstudio":
            loaded = [{"config": {"context_length": self.window}}] if self.window else []
            replies["/api/v1/models"] = {"models": [{"key": name, "loaded_instances": loaded} for name in names]}
        return replies

    def _reply_to(self, path, body):
        reply = super()._reply_to(path, body)
        if self.server == "lmstudio" and reply.status == 404:
            return Reply([{"error": f"Unexpected endpoint or method. (GET {path})"}])
        if path != self.chat_path:
            return reply
        if reply.status != 200:
            return replace(reply, lines=[_nested(line) if isinstance(line, dict) else line for line in reply.lines])
        return replace(reply, lines=[spoken for line in reply.lines for spoken in _events(line)])


def _nested(line):
    return {"error": {"message": line["error"], "type": "server_error"}} if isinstance(line.get("error"), str) else line


def _events(line):
    if not isinstance(line, dict):
        return [line]
    if "error" in line:
        return [event(_nested(line)), DONE]
    if "message" not in line:
        return [line]
    said = line["message"]
    events = [choice(content=said.get("content"), reasoning_content=said.get("thinking"))]
    if line.get("done"):
        usage = {"prompt_tokens": line.get("prompt_eval_count"), "completion_tokens": line.get("eval_count")}
        events += [choice(line.get("done_reason")), event({"choices": [], "usage": usage}), DONE]
    return events
