"""The command line: one thin module a command group, each importing its work only when it runs."""
