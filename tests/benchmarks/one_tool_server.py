"""The least that a server on the same SDK can be: one tool that passes a prompt on."""

import os

import httpx
from mcp.server.mcpserver import MCPServer

server = MCPServer("one-tool", log_level="WARNING")
client = httpx.AsyncClient(base_url=os.environ["OLLAMA_HOST"], trust_env=False)


@server.tool()
async def chat(prompt: str) -> str:
    body = {"model": "qwen3.5:9b", "stream": False, "messages": [{"role": "user", "content": prompt}]}
    return (await client.post("/api/chat", json=body)).json()["message"]["content"]


server.run()
