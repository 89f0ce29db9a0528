"""The forward's process. It has one to itself, because a busy thread beside paramiko slows it many times over."""

import logging
import signal
import sys

from slm_console.hosts.forward.status import Job
from slm_console.hosts.forward.supervisor import Supervisor

if sys.platform != "win32":
    import resource

    # A core dump would hold the passwords that are kept for reconnecting.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

logging.disable()
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
Supervisor(Job.model_validate_json(sys.stdin.buffer.readline()), sys.stdin.buffer).run()
