"""The Textual console. It shows what plain functions return, and does no I/O of its own."""
