"""Making the runner take one sandbox, where it would take the best."""

import shutil

from slm_console.running.programs.restrict import landlock_version
from slm_console.running.runner import Allowances
from slm_console.running.sandboxes import bubblewrap, choice, landlock
from slm_console.running.sandboxes.policy import Unavailable
from tests.support.requirements import unavailable

EVERY_WAY = ["bubblewrap", "bubblewrap without overlays", "landlock", "none"]
SANDBOXED = [*EVERY_WAY[:-1], "landlock without namespaces"]


def use_sandbox(name, monkeypatch):
    """Returns the allowances with which a runner then opens."""
    kind = name.split()[0]
    if kind == "bubblewrap" and not shutil.which("bwrap"):
        unavailable("bubblewrap is not installed")
    if kind == "landlock" and landlock_version() < 3:
        unavailable("this kernel has no Landlock")
    sandboxes = {"bubblewrap": {kind: bubblewrap.Bubblewrap}, "landlock": {kind: landlock.Landlock}, "none": {}}
    monkeypatch.setattr(choice, "_BY_SYSTEM", {"linux": sandboxes[kind]})
    for variable in choice._AGENTS:
        monkeypatch.delenv(variable, raising=False)
    if name.endswith("without overlays"):
        monkeypatch.setattr(bubblewrap, "try_out", _refusing(bubblewrap.try_out, lambda words: "--overlay" in words))
    if name.endswith("without namespaces"):
        tried = _refusing(landlock.Landlock._try, lambda _, own_network: own_network)
        monkeypatch.setattr(landlock.Landlock, "_try", tried)
    return Allowances(no_sandbox=kind == "none")


def _refusing(function, is_refused):
    def tried(*arguments, **options):
        if is_refused(*arguments, **options):
            raise Unavailable("is forbidden by the test")
        return function(*arguments, **options)

    return tried
