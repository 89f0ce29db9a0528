"""The local port, and the copying of bytes between its clients and the link."""

import errno
import socket
import threading
import time
from contextlib import suppress

from paramiko import SSHException

from slm_console.hosts import faults
from slm_console.hosts.faults import Fault, HopError
from slm_console.hosts.ports import port_owner
from slm_console.hosts.profiles import HostProfile
from slm_console.hosts.ssh.link import Link, Stream

_READ_BYTES = 256 << 10
_BROKEN = (OSError, EOFError, SSHException)


class Relay:
    """Holds the port for the process's whole life, so that no other program gets the prompts during a reconnect."""

    def __init__(self, profile: HostProfile) -> None:
        self.link: Link | None = None
        port = profile.local_port
        try:
            self._listener = socket.create_server(("127.0.0.1", port), backlog=128)
        except OSError as error:
            taken = faults.port_taken(port, str(port_owner(port) or "") or None, profile.name)
            if error.errno == errno.EADDRINUSE:
                raise HopError(taken) from None
            raise HopError(Fault("forward", f"Local port {port} cannot be used: {error}.", taken.fix)) from None
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        # Closing alone leaves the port bound while another thread waits in accept.
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        while self._listener.fileno() != -1:
            try:
                client, _ = self._listener.accept()
            except OSError:
                time.sleep(0.1)  # Out of file handles, which passes as other clients leave.
                continue
            threading.Thread(target=self._carry, args=(client,), daemon=True).start()

    def _carry(self, client: socket.socket) -> None:
        with client, suppress(*_BROKEN):
            link = self.link
            if link is None or (far := link.open()) is None:
                return
            try:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=_send_requests, args=(client, far), daemon=True).start()
                while data := far.recv(_READ_BYTES):
                    link.far_fault = None
                    client.sendall(data)
            finally:
                with suppress(OSError):
                    client.shutdown(socket.SHUT_RDWR)
                far.close()


def _send_requests(client: socket.socket, far: Stream) -> None:
    with suppress(*_BROKEN):
        try:
            while data := client.recv(_READ_BYTES):
                far.sendall(data)
        finally:
            # Ollama stops generating when it sees this, which is how a cancelled call frees the GPU.
            far.shutdown(socket.SHUT_WR)
