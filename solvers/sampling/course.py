"""How the numeric fields of a state spread over a game's steps, in games sampled in CPython. It decides nothing."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import repeat
from random import Random
from typing import Any

import numpy as np

from ...interpreter.decode_values import values_for
from ...interpreter.encode_values import plain
from ...interpreter.play import ChoicePoint, size_of
from ...interpreter.trace import OffScript, play_out
from ...language.claims import BoundGame
from ...language.simulation.game import Simulation
from ...results.codec import to_document
from ...results.types import SPREAD_PERCENTILES, Course, Plain, Spread
from ..base.labels import policies_text
from .monte_carlo import pick_at_true_odds

_GAMES, _MIN_GAMES = 400, 20  # A step that fewer games reach is left out.
_MAX_STEPS, _MAX_MOVES = 300, 25_000  # of one game, and of all
_MAX_ITEMS, _MAX_DEPTH = 6, 2
_LARGEST = 10**300


def _numbers_in(value: Plain, name: str = "", depth: int = 0) -> Iterator[tuple[str, float]]:
    if type(value) in (int, Fraction) and abs(value) < _LARGEST:
        yield name or "state", float(value)
    elif isinstance(value, dict) and depth < _MAX_DEPTH:
        for key, part in value.items():
            yield from _numbers_in(part, f"{name}.{key}" if name else key, depth + 1)
    elif isinstance(value, list) and depth < _MAX_DEPTH and len(value) <= _MAX_ITEMS:
        for k, part in enumerate(value):
            yield from _numbers_in(part, f"{name or 'state'}[{k}]", depth + 1)


def with_fixed_policies(bound_game: BoundGame) -> BoundGame:
    """A policy with an open constant is no one way to play."""
    return replace(
        bound_game, assignments=tuple(each for each in bound_game.assignments if not bound_game.labels[each])
    )


def at_constants(bound_game: BoundGame, example: dict[str, Plain]) -> BoundGame:
    """With each open constant fixed at its value in a cell's example."""
    values = values_for(to_document(example), bound_game.open, "open constant")
    fixed = (replace(each, fixed=bound_game.constants_for(each, values)) for each in bound_game.assignments)
    return replace(bound_game, assignments=tuple(fixed))


def sample_course(bound_game: BoundGame, seed: int) -> Course | None:
    """A decision with no fixed policy is made at random. None if the game has no odds, or no field that varies."""
    if isinstance(bound_game.game, Simulation):
        return None
    bound_game, random, chose = with_fixed_policies(bound_game), Random(seed), False
    seen, reached = defaultdict[str, dict[int, list[float]]](lambda: defaultdict(list)), defaultdict[int, int](int)

    def pick(point: ChoicePoint) -> Any:
        nonlocal chose
        if point.kind == "any":
            raise OffScript
        chose |= point.kind == "choose" and size_of(point.options) > 1
        return pick_at_true_odds(random, point)

    games = moves = 0
    while games < _GAMES and moves < _MAX_MOVES:
        trace = play_out(bound_game, {}, repeat(pick, _MAX_STEPS + 1), is_a_search=True)
        if trace.end not in ("over", "depth"):
            return None
        games, moves = games + 1, moves + len(trace.moves)
        for step, move in enumerate(trace.moves):
            reached[step] += 1
            for name, number in _numbers_in(plain(move.state)):
                seen[name][step].append(number)
    fields = {
        name: [
            Spread(step, len(values), tuple(np.percentile(values, SPREAD_PERCENTILES, method="inverted_cdf").tolist()))
            for step, values in sorted(by_step.items())
            if len(values) >= _MIN_GAMES
        ]
        for name, by_step in seen.items()
        if all(len(by_step.get(step, ())) == count for step, count in reached.items())
    }
    varying = [
        (name, rows) for name, rows in fields.items() if rows[1:] and any(len({*r.percentiles}) > 1 for r in rows)
    ]
    policies = policies_text(bound_game)
    at_random = ("with the other choices made at random" if policies else "choices made at random") * chose
    play = ", ".join(filter(None, (policies, at_random)))
    return Course(plain(bound_game.game), play, games, dict(varying)) if varying else None
