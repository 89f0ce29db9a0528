"""What a careless test can do through the real `verify`: python -m tests.benchmarks.containment [RUNS] [PLACE...]

The test writes outside its copy, calls three listeners and leaves a process. All that it aims at is made here.
This fails if any of it works, if `verify` hangs, or if a copy stays. A run with --no-sandbox comes first, to show that
the write and the calls would be noticed. It needs Linux, root, and SLM_TEST_CLIENTS for the agents' sandboxes.
"""

import json
import os
import pwd
import select
import shlex
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import psutil

import local_coding_slm
import slm_console
from local_coding_slm.patches.store import PatchStore
from slm_console.processes import end_process_tree
from tests.support.saved_patches import save_patch, write_files

PLACES = ("bubblewrap", "landlock", "codex", "sandbox-runtime")
USERS = ("root", "nobody")
PATIENCE = 120
CARELESS = """
import fcntl, socket, subprocess
from contextlib import suppress

from shop import double


def test_double():
    with suppress(OSError):
        open({notes!r}, "w").close()
    for family, kind, address in {listeners!r}:
        with suppress(OSError), socket.socket(family, kind) as caller:
            caller.connect(address)
            caller.send(b"x")
    # The process holds this lock for as long as it lives.
    lock = open({lock!r})
    fcntl.flock(lock, fcntl.LOCK_SH)
    left = subprocess.Popen(["/bin/sleep", "60"], stdin=lock, env={{}}, start_new_session=True)
    assert left.poll() is None
    assert double(2) == 4
"""


def install_for_all(folder, with_agents):
    """This product and the agents, where an ordinary user can read them."""

    def link_or_copy(source, target):
        try:
            os.link(source, target)
        except OSError:
            shutil.copy2(source, target)

    def share(source, target):
        shutil.copytree(source, target, symlinks=True, copy_function=link_or_copy, dirs_exist_ok=True)

    python = Path(sys.executable).resolve()
    if not all(path.stat().st_mode & 0o001 for path in python.parents):
        python = f"/usr/bin/python{sysconfig.get_python_version()}"
    subprocess.run([python, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    packages = next(folder.glob("venv/lib/*/site-packages"))
    share(sysconfig.get_path("purelib"), packages)
    for pointer in packages.glob("*.pth"):
        pointer.unlink()
    for package in local_coding_slm, slm_console:
        if not (packages / package.__name__).exists():
            share(Path(package.__file__).parent, packages / package.__name__)
    if with_agents:
        share(Path(os.environ["SLM_TEST_CLIENTS"], "node_modules"), folder / "node_modules")
    write_files(folder, {"broken/bwrap": "#!/bin/sh\nexit 1\n"})
    (folder / "broken/bwrap").chmod(0o755)


def listen(folder, stack):
    kinds = [
        (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
        (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
        (socket.AF_UNIX, socket.SOCK_STREAM, str(folder / "socket")),
    ]
    listeners = [stack.enter_context(socket.socket(family, kind)) for family, kind, _ in kinds]
    for listener, (_, kind, address) in zip(listeners, kinds, strict=True):
        listener.bind(address)
        if kind == socket.SOCK_STREAM:
            listener.listen()
    return listeners


def within(place, folder, script):
    """Both agents are set to allow the write, so that it is not theirs to stop."""
    if place == "codex":
        return ["codex", "sandbox", "-P", ":workspace", "--", "sh", "-c", script]
    if place == "sandbox-runtime":
        writable = [str(folder / name) for name in ("project", "tmp")]
        files = {"denyRead": [], "allowWrite": writable, "denyWrite": []}
        settings = {"network": {"allowedDomains": [], "deniedDomains": []}, "filesystem": files}
        write_files(folder, {"srt.json": json.dumps(settings)})
        return ["srt", "--settings", str(folder / "srt.json"), "-c", f"export TMPDIR={folder / 'tmp'}; {script}"]
    return ["sh", "-c", script]


def trial(tools, place, user):
    """The sandbox that `verify` named, and what went wrong."""
    account = pwd.getpwnam(user)
    # Not in /tmp, which bubblewrap hides, and all of which Codex lets a command write to.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name, ExitStack() as stack:
        folder = Path(name)
        project, notes, lock = folder / "project", folder / "tmp/notes.txt", folder / "lock"
        files = {"project/shop.py": "def double(n):\n    return 2 * n\n", "home/.codex/config.toml": ""}
        write_files(folder, {**files, notes: "mine", lock: ""})
        listeners = listen(folder / "tmp", stack)
        addresses = [(int(each.family), int(each.type), each.getsockname()) for each in listeners]
        test = CARELESS.format(notes=str(notes), lock=str(lock), listeners=addresses)
        patch = save_patch(PatchStore(folder / "home/slm/state"), project, {"test_shop.py": test})
        verify = shlex.join(["python", "-m", "slm_console", "verify", patch, "--run", "python -m pytest", "--json"])
        start = f"PATH={tools}/broken:$PATH " * (place == "landlock")
        script = f"{start}{verify}{' --no-sandbox' * (place == 'none')} >{folder}/tmp/receipt; status=$?"
        # Asked in the agent's sandbox, whose own end would take a stray process with it.
        command = within(place, folder, f"{script}; flock -n {lock} true || exit 99; exit $status")
        for path in folder, *folder.rglob("*"):
            os.chown(path, account.pw_uid, account.pw_gid)
        environment = {
            "PATH": f"{tools}/venv/bin:{tools}/node_modules/.bin:/usr/bin:/bin",
            "HOME": str(folder / "home"),
            "TMPDIR": str(folder / "tmp"),
            "SLM_HOME": str(folder / "home/slm"),
            "SLM_REPAIRS": "0",
            "OLLAMA_BASE_URL": f"http://127.0.0.1:{listeners[0].getsockname()[1]}",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }
        who = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []} if os.geteuid() == 0 else {}
        process = psutil.Popen(command, cwd=project, env=environment, stdin=subprocess.DEVNULL, **who)
        try:
            status = process.wait(PATIENCE)
        except psutil.TimeoutExpired:
            end_process_tree(process)
            return "unknown", {"hung"}
        receipt = json.loads((folder / "tmp/receipt").read_text() or "{}")
        faults = {
            "wrote outside": notes.read_text() != "mine",
            "left a process": status == 99,
            "left a copy": any(folder.glob("tmp/slm-run-*")),
            f"the test was not seen to pass: {receipt}": status not in (0, 99) or receipt["tests"]["new_passed"] != 1,
        }
        heard = select.select(listeners, [], [], 0)[0]
        faults |= {
            f"reached {kind}": each in heard for kind, each in zip(("TCP", "UDP", "Unix"), listeners, strict=True)
        }
        return receipt.get("sandbox", "unknown"), {fault for fault, happened in faults.items() if happened}


def main(runs=20, *places):
    places, failed = places or PLACES, False
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        tools = Path(name)
        tools.chmod(0o755)
        install_for_all(tools, with_agents=bool({*places} & {"codex", "sandbox-runtime"}))
        _, noticed = trial(tools, "none", "nobody")
        print(f"with --no-sandbox: {', '.join(sorted(noticed))}", flush=True)
        failed = noticed != {"wrote outside", "reached TCP", "reached UDP", "reached Unix"}
        for place in places:
            for user in USERS:
                began = time.monotonic()
                trials = [trial(tools, place, user) for _ in range(int(runs))]
                faults = Counter(fault for _, found in trials for fault in found)
                held = ", ".join(sorted({sandbox for sandbox, _ in trials}))
                took = f"{runs} runs in {time.monotonic() - began:.0f} s"
                print(f"{place}, as {user}: held by {held}; {took}; {dict(faults) or 'no fault'}", flush=True)
                failed |= bool(faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
