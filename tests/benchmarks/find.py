"""local_find on real packages: what it shows the model, what a model picks, and what ranking costs.

`python -m tests.benchmarks.find [recall | scale | picks [WINDOW]]`. Only `picks` asks a model: that of your settings.
"""

import asyncio
import importlib.util
import json
import random
import re
import resource
import sys
import sysconfig
import tempfile
import time
import tomllib
import uuid
from pathlib import Path
from types import SimpleNamespace

from local_coding_slm.calls.completion import ModelCaller
from local_coding_slm.calls.recorder import Recorder
from local_coding_slm.config.settings import load_settings
from local_coding_slm.journal.records import Call
from local_coding_slm.pool.pool import Pool
from local_coding_slm.tasks.find import choosing
from local_coding_slm.tasks.find.corpus import Corpus
from local_coding_slm.tasks.find.search import search
from local_coding_slm.tasks.find.words import Query
from local_coding_slm.tasks.find.work import FindRequest, FindWork
from local_coding_slm.workspace.expansion import expand
from local_coding_slm.workspace.root import Workspace

QUESTIONS = tomllib.loads(Path(__file__).with_name("find_questions.toml").read_text())


def folder_of(package):
    return Path(importlib.util.find_spec(package).origin).parent


def ranked(folder, question, pattern="**/*.py"):
    corpus = Corpus(Workspace(folder))
    return corpus, search(corpus, expand(corpus.workspace, [pattern], 50_000), Query(question)).passages


def place_among_shown(package, question, window):
    passages = ranked(folder_of(package), question)[1]
    shown = passages[: choosing.prompt(question, Query(question), passages, window)[1]]
    return next((at for at, each in enumerate(shown, 1) if each.title in QUESTIONS[package][question]), None)


def recall(packages=QUESTIONS):
    for package in packages:
        places = {question: place_among_shown(package, question, 16384) for question in QUESTIONS[package]}
        counts = [sum(place is not None and place <= top for place in places.values()) for top in (20, 8, 3, 1)]
        print(f"{package}, of {len(places)}: shown, in the first 8, in the first 3, first: {counts}")
        print("".join(f"  missed: {question}\n" for question, place in places.items() if place is None), end="")


async def asked(question, window):
    """The tool's own work, on the configured model. A small `window` shortens the prompt, for a model on a CPU."""
    settings, recorder = load_settings(), Recorder(Call("local_find", "slm-bench"), None, capture=False)
    request = FindRequest(question=question, files=["*.py"])
    work = FindWork(request, settings, lambda: Workspace(folder_of("paramiko")), recorder)
    pool = Pool(settings)
    try:
        model = ModelCaller(pool, "fast", await pool.window("fast"), recorder)
        return (await work(SimpleNamespace(ask=model.ask, window=window))).text, recorder.call
    finally:
        await pool.aclose()


def picks(window=16384, first=0):
    for question, titles in list(QUESTIONS["paramiko"].items())[int(first) :]:
        text, call = asyncio.run(asked(question, int(window)))
        quoted = re.findall(r"^\S+:\d+-\d+(?: \(([\w.]*).*)?$", text, re.MULTILINE)
        row = {
            "place": place_among_shown("paramiko", question, int(window)),
            "right": [name in titles for name in quoted],
        }
        row |= {"fell_back": "words alone" in text, "prompt_tokens": call.prompt_tokens, "ms": call.prompt_ms}
        print(json.dumps(row), question, flush=True)


def measured(title, folder, question, pattern):
    began, cpu = time.perf_counter(), time.process_time()
    corpus, passages = ranked(folder, question, pattern)
    cost = f"{time.perf_counter() - began:.2f} s ({time.process_time() - cpu:.2f} s of CPU)"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    read = f"{len(corpus.sizes):,} files, {sum(corpus.sizes.values()) / 1e6:.0f} MB"
    print(f"{title}: {read}: {cost}, peak {peak:.0f} MiB; best: {passages[0].path} line {passages[0].first}")


def scale():
    libraries = [Path(sysconfig.get_path(name)) for name in ("purelib", "stdlib")]
    with tempfile.TemporaryDirectory() as scratch:
        sources = [(file, library) for library in libraries for file in sorted(library.rglob("*.py"))]
        for file, library in [source for source in sources if source[0].stat().st_size][:5000]:
            (copy := Path(scratch, library.name, file.relative_to(library))).parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(file.read_bytes())
        for question in list(QUESTIONS["paramiko"])[:3]:
            measured("Installed Python", Path(scratch), question, "**/*.py")
        chance = random.Random(1)
        with Path(scratch, "app.log").open("w") as log:
            for number in range(470_000):
                request = uuid.UUID(int=chance.getrandbits(128))
                event = (
                    "ERROR pool exhausted" if number == 400_000 else f"INFO GET /orders/{chance.randrange(9999)} 200"
                )
                stamp = f"2026-03-01T10:{number % 60:02}:07.{number % 999:03}Z"
                log.write(f"{stamp} [web-{number % 7}] {request} {event} in 12 ms\n")
        measured("A log", Path(scratch), "Why did requests start to fail?", "app.log")


if __name__ == "__main__":
    name, *arguments = sys.argv[1:] or ["recall"]
    {"recall": recall, "scale": scale, "picks": picks}[name](*arguments)
