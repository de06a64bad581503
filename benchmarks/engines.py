"""Sampling beside a plain loop, two-player Pig, and how cost grows with the number of states."""

import json
import re
import sys

from processes import Run, meets, side_by_side, uncached, use_two_cores

GAMES, GAMES_BY_HAND = 50_000_000, 500_000
PIG = 0.530592725  # to nine places


def odds(question: str) -> list[str]:
    return uncached("odds", *question.split(), "--format", "json")


def states_in(run: Run) -> int:
    return int(re.search(r"over ([\d,]+) states", run.output)[1].replace(",", ""))


def sampling() -> bool:
    sampled = odds(f"muster won --policy threshold --set spears=7 --sample {GAMES}")
    ours, plain = side_by_side(sampled, [sys.executable, "benchmarks/muster_by_hand.py", str(GAMES_BY_HAND)], times=3)
    rates, figure = (GAMES / ours.seconds, GAMES_BY_HAND / plain.seconds), json.loads(ours.output)["figure"]
    print(f"sampling plays {rates[0]:,.0f} games a second, and the plain loop {rates[1]:,.0f}")
    agree = figure["low"] <= 205 / 216 <= figure["high"] and abs(float(plain.output) - 205 / 216) < 0.002
    return meets("sampling, times the plain loop's speed", rates[0] / rates[1], least=25) and agree


def pig() -> bool:
    (run,) = side_by_side(odds("examples/pig.py:Pig first_player_wins"), times=3)
    figure = json.loads(run.output)["figure"]
    error = max(abs(figure[end] - PIG) for end in ("low", "high"))
    return meets("Pig, seconds", run.seconds, most=20) & meets("Pig, furthest from the figure", error, most=1e-8)


def growth(name: str, question: str, sizes: tuple[int, int, int]) -> bool:
    """The cost of a state in a game and in one ten times larger. A tiny game gives the cost of starting up."""
    tiny, *runs = side_by_side(*(odds(question.format(size)) for size in sizes), times=3)
    costs = []
    for run in runs:
        states = states_in(run) - states_in(tiny)
        costs.append((1e6 * (run.seconds - tiny.seconds) / states, 2**20 * (run.mib - tiny.mib) / states))
        print(f"{name}: {states_in(run):,} states, each {costs[-1][0]:.2f} microseconds and {costs[-1][1]:.0f} bytes")
    time, memory = (large / small for small, large in zip(*costs, strict=True))
    return meets(f"{name}, growth in time a state", time, most=1.5) & meets(f"{name}, in memory", memory, most=1.5)


if __name__ == "__main__":
    use_two_cores()
    results = [
        sampling(),
        pig(),
        growth("no cycles", "benchmarks/walks.py:Walk won --set turns={}", (10, 135, 292)),
        growth("cycles", "benchmarks/walks.py:Walk won --set stalls=true --set turns={}", (10, 72, 156)),
    ]
    sys.exit(not all(results))
