"""How a job grows with its files and with a file's length, on a host that answers at once.

`python -m tests.benchmarks.jobs`. Each figure is of the whole `batch` command; its start is a job of one small file.
"""

import json
import os
import random
import re
import shutil
import subprocess
import time
from dataclasses import dataclass

from local_coding_slm.launcher import product_command
from tests.benchmarks.rig import scratch_host

TASK = "Call fresh in place of stale."


@dataclass
class Cost:
    seconds: float
    cpu: float
    mebibytes: float
    requests: int
    reply: dict


def module(functions, call):
    body = "def fee_{0}(amount):\n    total = amount + {0}\n    return clock.{1}(total)\n"
    return "import clock\n\n\n" + "\n\n".join(body.format(number, call) for number in range(functions))


def migrating(chat):
    shown = re.findall(r"(?s)```python\n(.*?)```", chat["messages"][-1]["content"])[-1]
    return f"```python\n{shown.replace('stale', 'fresh')}```"


def cost(host, project, texts, *flags):
    shutil.rmtree(project / "src", ignore_errors=True)
    for number, text in enumerate(texts):
        (folder := project / "src" / f"p{number // 50}").mkdir(parents=True, exist_ok=True)
        (folder / f"m{number}.py").write_text(text)
    asked = len(host.chats)
    began, command = time.monotonic(), [*product_command(), "batch", TASK, "src", "--json", *flags]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        reply = json.loads(process.stdout.read())
        used = os.wait4(process.pid, 0)[2]
    seconds, cpu = time.monotonic() - began, used.ru_utime + used.ru_stime
    return Cost(seconds, cpu, used.ru_maxrss / 1024, len(host.chats) - asked, reply)


def compare(title, least, small, large):
    print(title)
    for each in (small, large):
        assert not each.reply["units"]["failed"], each.reply
        print(f"  {each.requests} requests, {each.seconds:.1f} s, {each.cpu:.2f} s of CPU, {each.mebibytes:.0f} MiB")
    for name in ("seconds", "cpu", "mebibytes"):
        base, few, many = (getattr(each, name) for each in (least, small, large))
        print(f"  {name}: {many / few:.1f} times; {(many - base) / max(few - base, 0.01):.1f} beyond the start")


def main():
    with scratch_host() as (host, project):
        host.default = migrating
        least = [cost(host, project, [module(1, "stale")], "--matching", "stale") for _ in range(2)][-1]
        trees = ([module(10, "other" if at % 100 else "stale") for at in range(count)] for count in (500, 5000))
        compare("500 and 5,000 files, 1% match", least, *(cost(host, project, t, "--matching", "stale") for t in trees))
        trees = ([module(1, "stale")] * count for count in (100, 1000))
        compare("100 and 1,000 files, all changed", least, *(cost(host, project, tree) for tree in trees))
        files = ([module(lines // 5, "stale")] for lines in (2500, 10_000))
        compare("One file of 2,500 and of 10,000 lines", least, *(cost(host, project, file) for file in files))
        chance = random.Random(1)
        host.default = lambda chat: migrating(chat) if chance.random() < 1 / 3 else "Which clock do you mean?"
        reply = cost(host, project, [module(1, "stale")] * 100).reply
        print(f"Two answers in three fail, 100 files: {reply['units']}; stopped early: {'stopped' in reply}")


if __name__ == "__main__":
    main()
