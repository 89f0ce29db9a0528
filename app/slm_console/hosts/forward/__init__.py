"""The background process that carries the local port to the host, and how it is started and watched."""
