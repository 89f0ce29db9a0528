"""The share of each job's units that the real model got done. docs/figures.md says how each was measured."""

COVER = 0.85
FIX = 0.50
COMMENTS = 1.0
