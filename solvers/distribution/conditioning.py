"""Conditioning a tabulation on an event. Its results are pairs: whether the run counts, and its value."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

from ...results.reasons import Obstacle
from ...results.types import Estimate
from ..base.context import NoFigure
from .tabulation import TOLERABLE, Tabulation


class TooRare(Exception):
    """The slack is too large a part of the event's odds."""


class Impossible(Exception):
    """No run reaches what is given."""


def condition(
    joint: Tabulation, ends_once_met: Callable[[], bool], odds_of_event: Callable[[], Estimate], insists: bool
) -> Tabulation:
    """Each weight is divided by an upper bound on the event's odds, so it is still a lower bound.

    A run that never ends may meet the event too. Each of the two functions is a search of its own that counts those.
    """
    found = replace(joint, results={}, weights={}, tail_from=None)
    for key, (counts, value) in joint.results.items():
        if counts:
            found.add(value, joint.weights[key])
    if joint.may_not_end and ends_once_met():
        found.may_not_end, found.endless = False, Fraction()
    least = sum(found.weights.values(), Fraction())
    most = least + joint.slack + found.endless
    if joint.games:
        if not least:
            raise NoFigure(Obstacle("given not sampled"))
        found.games = int(most * joint.games)
    elif found.may_not_end or (joint.slack and (insists or not least)):
        event, found.endless = odds_of_event(), Fraction()
        if not event.confidence:
            most = min(most, Fraction(event.high))
            found.endless = max(Fraction(), Fraction(event.low) - least - joint.slack)
        if event.exact is not None and not found.may_not_end:
            found.tail_from = joint.tail_from
    if not most:
        raise Impossible
    if not joint.games and min(joint.slack, most - least - found.endless) > TOLERABLE * most:
        raise TooRare
    found.weights = {key: weight / most for key, weight in found.weights.items()}
    found.endless /= most
    return found
