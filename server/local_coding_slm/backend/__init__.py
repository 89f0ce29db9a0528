"""The model host: a protocol, and Ollama behind it."""
