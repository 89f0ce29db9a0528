"""How busy a batch keeps its host, how it grows, and what the agent reads. `python -m tests.benchmarks.batch`"""

import re
import shlex
import shutil
import subprocess
import sys
import time

from local_coding_slm.launcher import product_command
from tests.benchmarks.rig import mebibytes, scratch_host
from tests.support.batches import TASK
from tests.support.scripted_ollama import answer
from tests.support.stdio import StdioServer

FUNCTIONS = 25
REQUEST_SECONDS = 0.2


def service(number, comment=""):
    """150 lines."""
    body = "    if amount > {0}:\n        return amount - {0}\n    return amount + {1}\n"
    functions = (
        f"{comment}def fee_{number}_{step}(amount):\n{body.format(step + 1, number)}" for step in range(FUNCTIONS)
    )
    return "\n\n".join(functions) + "\n\n"


def asked_about(chat):
    return int(re.findall(r"def fee_(\d+)_", "".join(turn["content"] for turn in chat["messages"]))[-1])


def commenting(chat):
    number = asked_about(chat)
    text = service(number, "# Works out a fee.\n")
    return answer(f"src/s{number}.py\n```python\n{text}```", after=REQUEST_SECONDS)


def testing(chat):
    number = asked_about(chat)
    case = "def test_fee_{1}():\n    assert s{0}.fee_{0}_{1}(100) == {2}\n"
    cases = "\n\n".join(case.format(number, step, 99 - step) for step in range(FUNCTIONS))
    return f"tests/test_s{number}.py\n```python\nfrom src import s{number}\n\n\n{cases}```"


def write_services(project, count):
    shutil.rmtree(project / "src", ignore_errors=True)
    (project / "src").mkdir()
    for number in range(count):
        (project / "src" / f"s{number}.py").write_text(service(number))


def printed(project, *words):
    return subprocess.run([*product_command(), *words], cwd=project, capture_output=True, text=True, check=False).stdout


def comments(server, host, project, count):
    write_services(project, count)
    host.spans.clear()
    began, memory = time.monotonic(), []
    pending = server.begin("local_batch", task=TASK, files=["src"], only="additions")
    while not pending.reply.done():
        memory.append(mebibytes(server.process.pid))
        time.sleep(0.05)
    took, result = time.monotonic() - began, pending.result()
    assert result.json["changed"] == count, result.blocks
    busy = sum(end - start for start, end in host.spans)
    span = host.spans[-1][1] - host.spans[0][0]
    marks = ", ".join(f"{memory[(len(memory) - 1) * share // 10]:.0f}" for share in (1, 5, 9))
    print(f"{count} files, {len(host.spans)} requests: {took:.1f} s; the host was busy {busy / span:.1%} of its span,")
    print(f"  and {busy / took:.1%} of the call; MiB at 10%, 50% and 90%: {marks}; at most {max(memory):.0f}")
    return took, result


def main():
    with scratch_host() as (host, project):
        server = StdioServer(project).initialize("slm-bench")
        host.default = commenting
        comments(server, host, project, 2)
        (few, _), (many, result) = (comments(server, host, project, count) for count in (20, 200))
        print(f"Ten times the files take {many / few:.1f} times as long.")
        read = "\n".join([*result.blocks, printed(project, "apply", result.call_id)])
        print(f"Comments for 200 files: the agent reads {len(read.encode()):,} bytes.\n{read}")
        write_services(project, 12)
        host.default = testing
        result = server.begin("local_batch", task="Write tests.", files=["src"], target="tests/test_{stem}.py").result(
            300
        )
        check = f"{shlex.quote(sys.executable)} -m pytest -q"
        read = "\n".join([*result.blocks, printed(project, "verify", result.call_id, "--run", check)])
        print(f"Tests for 12 services: the agent reads {len(read.encode()):,} bytes.\n{read}")
        server.close()


if __name__ == "__main__":
    main()
