"""Programs that run by their path, around or inside a check. They import only the standard library."""
