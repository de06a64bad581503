"""Run generated rules through the engines, and show each on which they disagree.

python benchmarks/campaign.py [programs | objects | games] [--first SEED] [--seeds N] [--workers N]

A program runs in CPython, the graph, native code and Z3. A game is solved with reductions, without, and by brute force.
A program of objects, exceptions, doubles and luck runs in CPython and the graph, and one in 50 in all four.
"""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context

from processes import ROOT, meets

sys.path.insert(0, str(ROOT / "tests"))

from cpython_oracle import Compiled
from game_comparison import KNOWN, KNOWN_AND_DECIDED, compare
from object_oracle import compare_program
from random_games import random_game
from random_programs import DOMAINS, inputs, program
from support import module_from

from ruleproof.compiler.symbolic.core.values import Unsupported

WANTED, SEEDS = 100_000, 104_000  # Some programs are declined, or too large for native code.
RUNS, Z3_EVERY = 8, 4
GAMES = 2000
PROGRAM_BATCH, GAME_BATCH = 250, 10  # seeds to a process, since each leaves something in the compiler's caches
OBJECTS_WANTED, OBJECT_SEEDS, OBJECT_BATCH, IN_ALL_EVERY = 200_000, 220_000, 4000, 50
IN_ALL_FOUR, COMPARED = "programs run in all four", "programs compared with CPython"

Findings = tuple[Counter[str], list[str]]


def compare_programs(seeds: range) -> Findings:
    counts, disagreements = Counter[str](), []
    for seed in seeds:
        try:
            rule = Compiled(module_from(program(seed)).rule, *DOMAINS.values())
            endings = rule.check(inputs(seed, RUNS), Z3_EVERY)
        except Unsupported:
            counts["programs that the compiler declined"] += 1
        except Exception as error:
            disagreements.append(f"seed {seed}: {type(error).__name__}: {error}")
        else:
            counts[IN_ALL_FOUR] += len(+rule.compared) == 3
            counts.update({f"runs that ended as '{ending}'": n for ending, n in endings.items()})
            counts.update({f"runs compared with {reader}": n for reader, n in rule.compared.items()})
    return counts + Counter(programs=len(seeds)), disagreements


def compare_objects(seeds: range) -> Findings:
    counts, disagreements = Counter(programs=len(seeds)), []
    for seed in seeds:
        try:
            endings = compare_program(seed, RUNS, in_all=seed % IN_ALL_EVERY == 0)
        except Unsupported:
            counts["programs that the compiler declined"] += 1
        except Exception as error:
            disagreements.append(f"seed {seed}: {type(error).__name__}: {error}"[:500])
        else:
            counts[COMPARED] += endings.keys() != {"cut"}
            counts.update({f"runs that ended as '{ending}'": n for ending, n in endings.items()})
    return counts, disagreements


def compare_games(seeds: range) -> Findings:
    counts, disagreements = Counter(games=len(seeds)), []
    for game in map(random_game, seeds):
        try:
            more, found = compare(game)
        except Exception as error:
            more, found = Counter(), [f"# Game {game.seed}: {type(error).__name__}: {error}\n{game.source()}"]
        counts, disagreements = counts + more, disagreements + found
    return counts, disagreements


def in_new_process(compare_batch: Callable[[range], Findings], seeds: range) -> Findings:
    """A fault in native code can end the process, which is a finding too."""
    try:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            return process.submit(compare_batch, seeds).result()
    except BrokenExecutor:
        return Counter(), [f"the process died on a seed from {seeds[0]} to {seeds[-1]}"]


def run(compare_batch: Callable[[range], Findings], seeds: range, size: int, workers: int | None) -> Counter[str]:
    counts, batches = Counter[str](), [seeds[k : k + size] for k in range(0, len(seeds), size)]
    with ThreadPoolExecutor(workers or os.cpu_count()) as pool:
        for batch, (more, found) in zip(
            batches, pool.map(partial(in_new_process, compare_batch), batches), strict=True
        ):
            counts += more + Counter(disagreements=len(found))
            print(*found, f"{batch.stop - seeds.start:,} of {len(seeds):,}", sep="\n", file=sys.stderr, flush=True)
    for name, count in sorted(counts.items()):
        print(f"{name:<58}{count:10,}")
    return counts


def programs(first: int, seeds: int | None, workers: int | None) -> bool:
    counts = run(compare_programs, range(first, first + (seeds or SEEDS)), PROGRAM_BATCH, workers)
    enough = meets(IN_ALL_FOUR, counts[IN_ALL_FOUR], least=min(WANTED, counts["programs"] * WANTED // SEEDS))
    return meets("disagreements", counts["disagreements"], most=0) and enough


def objects(first: int, seeds: int | None, workers: int | None) -> bool:
    counts = run(compare_objects, range(first, first + (seeds or OBJECT_SEEDS)), OBJECT_BATCH, workers)
    enough = meets(COMPARED, counts[COMPARED], least=counts["programs"] * OBJECTS_WANTED // OBJECT_SEEDS)
    return meets("disagreements", counts["disagreements"], most=0) and enough


def games(first: int, seeds: int | None, workers: int | None) -> bool:
    counts = run(compare_games, range(first, first + (seeds or GAMES)), GAME_BATCH, workers)
    share = counts[KNOWN_AND_DECIDED] / max(1, counts[KNOWN])
    enough = meets("share decided, of what the oracle decides", share, least=0.8)
    return meets("disagreements", counts["disagreements"], most=0) and enough


def main() -> bool:
    parts = {"programs": programs, "objects": objects, "games": games}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", nargs="?", choices=parts, help="by default, all")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, help=f"by default, {SEEDS:,} programs and {GAMES:,} games")
    parser.add_argument("--workers", type=int, help="by default, one for each core")
    given = parser.parse_args()
    passed = [
        part(given.first, given.seeds, given.workers) for name, part in parts.items() if given.part in (None, name)
    ]
    return all(passed)


if __name__ == "__main__":
    sys.exit(not main())
