"""Doc comments, annotations and tests for real libraries, on the host that the environment names.

Usage: python -m tests.benchmarks.real_jobs [--tuning] [--kind KIND] [--keep FOLDER] [--others-only] [--apply]
           [COMMAND...]
Each COMMAND is the `local-coding-slm` of another installation, which is measured before this one. It runs inside
bubblewrap, since older releases run model-written tests with no sandbox. This needs uv, npm and Go 1.19's sources.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from local_coding_slm.launcher import product_command
from local_coding_slm.workspace.root import Workspace
from slm_console.evaluation.jobs.measuring import Installation, measure_job, sources_in

PYPI = """cachetools==5.5.0 h11==0.14.0 idna==3.10 itsdangerous==2.2.0 markdown-it-py==3.0.0 mdurl==0.1.2
packaging==24.2 w3lib==2.2.1 python-dotenv==1.0.1 wsproto==1.2.0 iniconfig==2.0.0 tomli==2.0.2 tenacity==9.0.0
blinker==1.8.2"""
NPM = {"query-core": "@tanstack/query-core@5.59.0", "rxjs": "rxjs@7.8.1", "immer": "immer@10.1.1"}
REPORTED = {
    "comments": """cachetools/keys.py idna/intranges.py itsdangerous/encoding.py
        query-core/removable.ts rxjs/internal/util/args.ts immer/core/current.ts
        go/container/heap/heap.go go/compress/bzip2/move_to_front.go go/net/textproto/header.go""",
    "annotations": """dotenv/parser.py dotenv/variables.py wsproto/connection.py wsproto/utilities.py
        iniconfig/_parse.py tomli/_re.py tenacity/stop.py blinker/_utilities.py""",
    "tests": "cachetools/keys.py itsdangerous/encoding.py",
}
TUNING = {
    "comments": "query-core/subscribable.ts go/net/textproto/pipeline.go",
    "annotations": """mdurl/_format.py h11/_util.py markdown_it/_punycode.py w3lib/util.py idna/intranges.py
        itsdangerous/encoding.py itsdangerous/_json.py packaging/requirements.py
        markdown_it/helpers/parse_link_title.py packaging/utils.py packaging/_musllinux.py packaging/_elffile.py
        h11/_receivebuffer.py mdurl/_decode.py markdown_it/helpers/parse_link_label.py
        packaging/_tokenizer.py h11/_headers.py mdurl/_encode.py idna/compat.py packaging/_manylinux.py
        h11/_writers.py mdurl/_parse.py itsdangerous/exc.py markdown_it/common/normalize_url.py""",
}


def fetch(folder):
    subprocess.run(["uv", "pip", "install", "-q", "--no-deps", "--target", folder, *PYPI.split()], check=True)
    for name, package in NPM.items():
        archive = subprocess.check_output(["npm", "pack", "-s", package], cwd=folder, text=True).strip()
        with tarfile.open(folder / archive) as files:
            files.extractall(folder / "unpacked", [each for each in files if "/src/" in each.name], filter="data")
        (folder / "unpacked/package/src").rename(folder / name)
    go = Path(subprocess.check_output(["go", "env", "GOROOT"], text=True).strip())
    for package in ("container/heap", "compress/bzip2", "net/textproto"):
        shutil.copytree(go / "src" / package, folder / "go" / package)
    # What the measured packages depend on, where each copy of them finds it.
    for package in ("mdurl", "h11"):
        shutil.copytree(folder / package, folder / "dependencies" / package)
    os.environ["PYTHONPATH"] = str(folder / "dependencies")


def confined(command, folder):
    walls = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", folder, folder, "--unshare-pid"]
    return ["bwrap", *walls, "--die-with-parent", command]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--kind", action="append")
    parser.add_argument("--others-only", action="store_true")
    parser.add_argument("--share", default="1/1", help="N/M takes each Mth file, from the Nth")
    parser.add_argument("--apply", action="store_true", help="annotations go in with no `verify`")
    parser.add_argument("--keep", type=Path)
    parser.add_argument("commands", nargs="*")
    options = parser.parse_args()
    start, step = map(int, options.share.split("/"))
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as name:
        os.environ["TMPDIR"] = tempfile.tempdir = name
        (libraries := Path(name, "libraries")).mkdir()
        fetch(libraries)
        installations = {}
        for number, command in enumerate(options.commands, 1):
            has_missing = "--missing" in subprocess.check_output([command, "batch", "--help"], text=True)
            installations[f"other {number}"] = Installation(confined(command, name), {}, has_missing, not options.apply)
        installations |= (
            {} if options.others_only else {"this": Installation(product_command(), {}, True, not options.apply)}
        )
        print("| job | release | units done | tests kept | answer tokens a done unit | prompt tokens | seconds |")
        for kind, paths in (TUNING if options.tuning else REPORTED).items():
            for label, installation in installations.items() if kind in (options.kind or [kind]) else ():
                measure = measure_job(
                    kind, libraries, sources_in(Workspace(libraries), paths.split()[start - 1 :: step]), installation
                )
                done = f"{measure.done} of {len(measure.faults)} ({measure.share:.0%})"
                row = (kind, label, done, measure.tests_kept, round(measure.tokens_a_unit or 0), measure.prompt_tokens)
                print("|", " | ".join(map(str, row)), f"| {measure.seconds:.0f} |", flush=True)
                print(
                    *(f"  {unit}: {fault}" for unit, fault in measure.faults.items() if fault),
                    sep="\n",
                    file=sys.stderr,
                )
                for path, text in measure.texts.items() if options.keep else ():
                    (file := options.keep / label / kind / path).parent.mkdir(parents=True, exist_ok=True)
                    file.write_text(text)


if __name__ == "__main__":
    main()
