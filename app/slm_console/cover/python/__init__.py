"""`cover` for Python, with pytest or unittest."""
