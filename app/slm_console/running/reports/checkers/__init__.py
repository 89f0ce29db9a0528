"""What linters, type checkers and searches find. Each is a file here and a row in `table.py`."""
