"""The console and commands. Their contract is the command line; the modules are internal."""
