"""The share of each job that the real model got done. docs/figures.md says how each was measured."""

# Of the branches, which is less than the share of functions that gained a test.
COVER = 0.82
FIX = 0.50
COMMENTS = 1.0
