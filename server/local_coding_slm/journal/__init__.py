"""The SQLite record of calls, written by every server and read by the console."""
