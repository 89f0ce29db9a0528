"""Each client's config format, and connecting the server to it."""
