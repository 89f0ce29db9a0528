"""The share of each job that the real model got done. docs/figures.md says how each was measured."""

COVER = 0.96
COVER_BRANCHES = 0.82
"""For an agent that also finishes the branches which are left in the functions that gained a test."""
FIX = 0.52
COMMENTS = 1.0
