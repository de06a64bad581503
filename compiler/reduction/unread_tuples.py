"""Taking the cap off tuples that are only added to and passed on, such as a log.

The cone of influence is not enough for these. A tuple is compiled for lengths up to a cap, at which a test such as
`len(log) > 100` folds to False and leaves no trace in the terms. So the game is compiled again with `UnreadItems` in
the tuple, which stand for any items of any number, and which raise on every use but joining. If nothing raises, the
terms hold whatever the tuple is.
"""

from contextlib import suppress
from copy import deepcopy
from typing import Any

from ..symbolic.core.values import UnreadItems, Unsupported, seq
from .cone_of_influence import cone_of_influence
from .question import Question, Recompile, tuples_in, variables_in


def drop_unread_tuples(question: Question, recompile: Recompile) -> Question:
    system = question.system
    if not system.step.abnormal.cuts:
        return question
    cone = cone_of_influence(system, question.observed(with_cuts=False))
    unread = [
        k
        for k, part in enumerate(tuples_in(system.shape))
        if cone.isdisjoint(variables := variables_in(part)) and (variables or not part.items)
    ]
    while unread:
        shape, again = deepcopy(system.shape), None
        parts, items = tuples_in(shape), dict[int, Any]((k, UnreadItems()) for k in unread)
        for k in unread:
            parts[k].absorb(seq(items[k]), sampled=False)
        with suppress(Unsupported):
            compiled = recompile(shape)
            compiled.observed()  # What a player sees or draws is read too.
            again = compiled
        unread = [k for k in unread if not items[k].was_read]
        if len(unread) == len(items):
            return again or question
    return question
