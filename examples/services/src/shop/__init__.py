"""A small shop's services."""
