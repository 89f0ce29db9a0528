"""Figures as words and rows, the same for the commands and for the Stats tab."""
