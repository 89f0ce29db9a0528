"""Comparing each file before and after: what changed, what is lost, and what no longer holds together."""
