"""Conditioning a tabulation on an event. Its results are pairs: whether the run counts, and its value."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

from ...results.reasons import Obstacle
from ...results.types import Estimate
from ..base.context import NoFigure
from .tabulation import Tabulation


class Impossible(Exception):
    """No run reaches what is given."""


def condition(joint: Tabulation, odds_of_event: Callable[[], Estimate], insists: bool) -> Tabulation:
    """Each weight is divided by an upper bound on the event's odds, so it is still a lower bound.

    A run that never ends may meet the event too. Only `odds_of_event`, which is a search of its own, counts those.
    """
    found = replace(joint, results={}, weights={})
    for key, (counts, value) in joint.results.items():
        if counts:
            found.add(value, joint.weights[key])
    least = sum(found.weights.values(), Fraction())
    most = least + joint.slack + joint.endless
    if joint.games:
        if not least:
            raise NoFigure(Obstacle("given not sampled"))
        found.games = int(most * joint.games)
    elif (
        joint.may_not_end
        or (joint.slack and (insists or not least))
        or (joint.moments and not joint.moments.always_ends)
    ):
        event = odds_of_event()
        most = most if event.confidence else min(most, Fraction(event.high))
        if not event.confidence:
            found.endless = max(Fraction(), Fraction(event.low) - least - joint.slack)
        ended = joint.moments.powers[0] if joint.moments else least
        found.may_not_end = joint.may_not_end and event.exact != ended
        found.has_tail |= found.may_not_end and not found.endless
        found.endless *= not event.confidence
        if joint.moments and not joint.moments.always_ends and event.exact != ended:
            found.moments, found.may_not_end = None, True
        found.tail_from = joint.tail_from if event.exact is not None and not found.may_not_end else None
    else:
        found.tail_from = None
    if not most:
        raise Impossible
    if not least and not found.endless:
        raise NoFigure(Obstacle("given too rare"))
    found.weights = {key: weight / most for key, weight in found.weights.items()}
    found.endless /= most
    return found
