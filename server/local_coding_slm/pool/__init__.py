"""Which host serves a request, and when."""
