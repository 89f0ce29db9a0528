"""Which addresses of this machine listen at a port."""

import psutil

from slm_console.hosts.hardware.probes import probe, run_here


def listening_addresses(port: int) -> tuple[str, ...] | None:
    """None when the system does not tell."""
    try:
        sockets = psutil.net_connections("tcp")
    except (psutil.Error, OSError):
        # macOS shows psutil the sockets only as root, but shows them to anyone's netstat.
        return probe(run_here, port).listens_on
    return tuple(
        sorted({row.laddr.ip for row in sockets if row.status == "LISTEN" and row.laddr and row.laddr.port == port})
    )
