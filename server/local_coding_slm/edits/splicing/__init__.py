"""Putting the definitions of an answer into their file."""
