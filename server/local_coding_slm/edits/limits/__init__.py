"""Keeping of a change only what `only` or a selection allows, and proving it."""
