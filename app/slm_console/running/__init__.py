"""Running a command on a disposable copy of the workspace, in a sandbox."""
