"""How the scan, chunking and CSV reading grow, on ordinary and hostile text. `python -m tests.benchmarks.scaling`

Each step is timed at its limit and at an eighth of it, so a growth of 8 is linear. An eighth of the Chinese line is
less than one cutting window, which makes that small case cheap.
"""

import inspect
import tempfile
from contextlib import suppress
from pathlib import Path

from local_coding_slm.errors import SlmError
from local_coding_slm.guard.secret_shapes import TOKENS
from local_coding_slm.guard.secrets import find_secret
from local_coding_slm.guard.withholding import masked
from local_coding_slm.tasks.text.chunks import split_text
from local_coding_slm.workspace.reading import read_text
from local_coding_slm.workspace.root import Workspace
from local_coding_slm.workspace.tables import read_table
from tests.benchmarks.rig import milliseconds

MIB = 1 << 20
SCANNED = {
    "source code": inspect.getsource(inspect),
    "one letter": "a",
    "every token prefix": " ".join(needle for shape in TOKENS for needle in shape.needles) + " ",
    "JWT starts": "aaaaaaaaaaaa.eyJ",
    "key headers": 'BEGIN PRIVATE KEY-----"' + "a" * 39,
    "logins": "://a:",
    "assignments": "password=",
    "env names": "A_KEY=$a ",
    "spaces": "token" + " " * 999,
}
MASKED = {
    "passwords": "password: hunter2\n",
    "one line of names": "token=token ",
    "open quotes": "password:'\\",
    "open blocks": "password:\n\n",
    "open templates": "password: {{<%${\n",
    "secrets' data": "kind: Secret\ndata:\n",
}
CHUNKED = {
    "paragraphs": "Some words here.\n\n",
    "one line": "word ",
    "no spaces": "7",
    "line breaks": "\n",
    "Chinese": "漢",
}
TABLES = {
    "2,000 rows": lambda size: "id,text\n" + f"1,{'word ' * (size // 10_100)}\n" * 2000,
    "one cell": lambda size: "id,text\n1," + "x" * (size - 20),
    "quotes": lambda size: 'id,text\n1,"' + '""' * (size // 2 - 20),
    "separators": lambda size: "id,text\n" + ",;\t" * (size // 3 - 20),
    "blank rows": lambda size: "id,text\n" + "\n" * (size - 20) + "1,a",
}


def repeated(unit, size):
    return (unit * (size // len(unit.encode()) + 1)).encode()[:size].decode(errors="ignore")


def report(title, limit, cases, prepare):
    print(f"{title}: time at {limit // MIB} MiB, and that ÷ the time at an eighth (8 is linear)")
    for name, case in cases.items():
        small, large = (min(milliseconds(prepare(case, size)) for _ in range(3)) for size in (limit // 8, limit))
        print(f"  {name:<20} {large:7.0f} ms {large / small:5.1f}")


def scanning(unit, size):
    text = repeated(unit, size)
    return lambda: find_secret(text)


def masking(unit, size):
    text = repeated(unit, size)
    return lambda: masked("a.yml", text)


def chunking(unit, size):
    text = repeated(unit, size)
    return lambda: list(split_text(text, 7000))


def main():
    report("Secret scan", MIB, SCANNED, scanning)
    report("Withholding", MIB, MASKED, masking)
    report("Chunking", MIB, CHUNKED, chunking)
    with tempfile.TemporaryDirectory() as folder:
        path, place = Path(folder, "t.csv"), Workspace(Path(folder)).locate("t.csv")

        def quietly(read):
            with suppress(SlmError):
                read()

        def reading(make, size):
            path.write_text(make(size))
            return lambda: quietly(lambda: read_table(place))

        report("CSV reading", 8 * MIB, TABLES, reading)
        with path.open("wb") as huge:
            huge.truncate(16 << 30)
        for read in (lambda: read_table(place), lambda: read_text(place, MIB)):
            print(f"Refusing a 16 GiB file: {milliseconds(lambda read=read: quietly(read)):.2f} ms")


if __name__ == "__main__":
    main()
