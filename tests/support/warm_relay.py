"""A program that has the warm parent start the product on this program's own pipes, and ends when that does."""

import json
import os
import socket
import sys


def request_start(address, command, cwd, env, streams):
    """Returns the lines that tell the new process's id, and later its exit status."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
        connection.connect(address)
        socket.send_fds(connection, [json.dumps([command, cwd, env]).encode()], streams)
        return connection.makefile()


if __name__ == "__main__":
    with request_start(sys.argv[1], sys.argv[2:], os.getcwd(), dict(os.environ), [0, 1, 2]) as lines:  # noqa: PTH109
        _, status = lines
    sys.exit(int(status))
