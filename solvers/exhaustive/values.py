"""Exact figures of a game without cycles, worked back from its ends."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

from ...language.claims import Measure
from ...language.errors import Discarded, ModelError
from ...language.exact import exact
from ..faults import Misplaced, place_of
from .space import ROOT, Space
from .trees import DISCARDED, Tree, leaves

Exact = int | Fraction


class NoFigure(Exception):
    """The figure cannot be worked out. The message says why."""


def walk_to(space: Space, goal: Callable[[int], bool], odds: bool) -> set[int]:
    """Explore as far as the goal, and give the states that meet it."""
    reached = set()

    def stops(number: int) -> bool:
        if goal(number):
            reached.add(number)
        return number in reached

    for number in space.walk(stops):
        if odds and "any" in space.stepper.met:
            raise ModelError(
                f"{type(space.subject.lineup.game).__name__} uses play.any, which has no odds. "
                "To ask for a figure, draw with play.roll or play.chance, or decide with play.choose."
            )
        if "discard" in space.stepper.met and DISCARDED in leaves(space.trees.get(number, 0)):
            space.crash_after(number, lambda result: isinstance(result, Discarded))
        if space.halted and odds:
            break
    return reached


def measured(space: Space, measure: Measure) -> tuple[Exact, set[int]]:
    """The measure's value, and the states at which the goal stopped the exploration."""
    function = measure.function
    goal = space.test(function) if function and measure.kind == "probability" else lambda _: False
    reached = walk_to(space, goal, odds=True)
    if measure.push is None and "choose" in space.stepper.met:
        raise ModelError(
            f"A decision is still open, so {measure.kind}() depends on how it is made. "
            "Add .max() or .min(), or hand the decision to a policy with .playing(...)."
        )
    if space.gap:
        raise NoFigure(space.gap)
    values: dict[int, Exact] = {k: int(k in reached) for k in space.ended | reached}
    if function and measure.kind == "mean":
        values = {k: space.guarded(lambda: _score(function, space.state(k)), k) for k in sorted(space.ended)}  # noqa: B023
    for number in _ends_first(space, values):
        value = _value(space.trees[number], values, measure)
        values[number] = value + 1 if measure.kind == "length" and number != ROOT else value
    return values[ROOT], reached


def _score(function: Callable[..., Any], state: Any) -> Exact:
    score = exact(function(state), False)
    if not isinstance(score, int | Fraction):
        raise Misplaced(f"mean() needs a function that gives a number, but it gave {score!r}.", place_of(function))
    return score + 0


def _ends_first(space: Space, known: dict[int, Exact]) -> list[int]:
    """The other states, each after all that can follow it."""
    order, done, open_ = [], set(known), {ROOT}
    stack = [(ROOT, leaves(space.trees[ROOT]))]
    while stack:
        number, following = stack[-1]
        for k in following:
            if k not in done:
                if k in open_:
                    raise NoFigure("the game can return to an earlier state, and such odds are not worked out yet")
                open_.add(k)
                stack.append((k, leaves(space.trees[k])))
                break
        else:
            stack.pop()
            done.add(number)
            order.append(number)
    return order


def _value(tree: Tree, values: dict[int, Exact], measure: Measure) -> Exact:
    if isinstance(tree, int):
        return values[tree]
    parts = [values[child] if isinstance(child, int) else _value(child, values, measure) for child in tree.children]
    if tree.kind == "choose":
        return max(parts) if (tree.by == measure.by) == (measure.push == "max") else min(parts)
    top, bottom = 0, 1
    for part, weight in zip(parts, tree.weights, strict=True):
        den = part.denominator
        if bottom % den:
            top, bottom = top * den, bottom * den
        top += weight * part.numerator * (bottom // den)
    return Fraction(top, bottom * sum(tree.weights)) if top else 0
