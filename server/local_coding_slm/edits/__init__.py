"""Reading an answer, placing it, and proving what changed."""
