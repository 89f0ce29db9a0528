"""Runs a command in a sandbox that has no network, with the model's Unix socket on its loopback.

Arguments: the socket, the port and the command.
"""

import contextlib
import socket
import socketserver
import subprocess
import sys
import threading


def pump(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.socket(socket.AF_UNIX) as model:
            model.connect(sys.argv[1])
            threading.Thread(target=pump, args=(self.request, model), daemon=True).start()
            pump(model, self.request)


server = socketserver.ThreadingTCPServer(("127.0.0.1", int(sys.argv[2])), Relay)
server.daemon_threads, server.block_on_close = True, False
threading.Thread(target=server.serve_forever, daemon=True).start()
sys.exit(subprocess.call(sys.argv[3:]))
