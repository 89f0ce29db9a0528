"""The server's only way to a user's files."""
