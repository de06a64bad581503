"""Measure how reading a table scales in each format, and the rate of calls to Node beside a bare pipe."""

import csv
import json
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from openpyxl import Workbook
from processes import ROOT, measure, meets, use_two_cores

from ruleproof import Number, external, table

SIZES = (10_000, 100_000)
FORMATS = ("csv", "json", "yaml", "toml", "xlsx")
ADAPTER = ["node", str(ROOT / "examples/node_director/adapter.js")]
ECHO = ["node", "-e", "process.stdin.pipe(process.stdout)"]
CALLS = 20_000


@dataclass(frozen=True)
class Card:
    name: str
    cost: int
    crit: Number
    rare: bool


def save(path: Path, size: int) -> None:
    rows = [{"name": f"card {k}", "cost": k % 997, "crit": k % 89 / 100, "rare": k % 7 == 0} for k in range(size)]
    grid = [list(rows[0]), *(list(row.values()) for row in rows)]
    if path.suffix == ".xlsx":
        sheet = (book := Workbook(write_only=True)).create_sheet()
        for line in grid:
            sheet.append(line)
        book.save(path)
    elif path.suffix == ".csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(grid)
    elif path.suffix == ".json":
        path.write_text(json.dumps(rows, indent=1))
    else:
        head, line = ("-\n", "  {}: {}\n") if path.suffix == ".yaml" else ("[[card]]\n", "{} = {}\n")
        path.write_text("".join(head + "".join(line.format(k, json.dumps(v)) for k, v in r.items()) for r in rows))


def seconds_to_read(path: Path) -> float:
    """A tiny table is read first, so that no library is still to be imported."""
    save(tiny := path.with_stem("tiny"), 1)
    table(tiny, Card)
    started = time.perf_counter()
    assert len(table(path, Card)) == int(path.stem)
    return time.perf_counter() - started


def scales(folder: Path, suffix: str) -> bool:
    paths = [folder / f"{size}.{suffix}" for size in SIZES]
    for path, size in zip(paths, SIZES, strict=True):
        save(path, size)
    rounds = [[float(measure(sys.executable, __file__, path).output) for path in paths] for _ in range(5)]
    small, large = map(statistics.median, zip(*rounds, strict=True))
    return meets(f"{suffix}: {large:.2f} s for 100,000 rows over {small:.3f} s for 10,000", large / small, most=13)


def rate(call) -> float:
    started = time.perf_counter()
    for _ in range(CALLS):
        call()
    return CALLS / (time.perf_counter() - started)


def bare_pipe(command: list[str]):
    """Writes a line that is ready made, and reads one without looking at it."""
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    line = b'{"jsonrpc":"2.0","id":1,"method":"price","params":["SPITTER",7]}\n'
    return lambda: (child.stdin.write(line), child.stdin.flush(), child.stdout.readline())


def keeps_up() -> bool:
    game = external(ADAPTER)
    calls = lambda: game.call("price", "SPITTER", 7), bare_pipe(ADAPTER), bare_pipe(ECHO)
    rounds = [list(map(rate, calls)) for _ in range(8)][1:]
    ours, bare, echo = map(statistics.median, zip(*rounds, strict=True))
    print(f"a second: {ours:,.0f} calls, {bare:,.0f} bare round trips to the same adapter, {echo:,.0f} to an echo")
    print(f"calls, as a share of round trips to an echo: {ours / echo:.2f}")
    return meets("calls, as a share of bare round trips", ours / bare, least=0.5)


def main() -> bool:
    with TemporaryDirectory() as folder:
        met = [keeps_up(), *(scales(Path(folder), suffix) for suffix in FORMATS)]
    return all(met)


if __name__ == "__main__":
    use_two_cores()
    if sys.argv[1:]:
        print(seconds_to_read(Path(sys.argv[1])))
    else:
        sys.exit(not main())
