"""The stdio MCP server. Its contract is its tools and settings; the modules are internal."""

__version__ = "0.1.0"
PRODUCT = "local-coding-slm"
