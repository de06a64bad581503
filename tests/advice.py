"""Programs that trigger a hint and then follow it. In each, `«old→new»` is the change that the hint asks for."""

import re

_CHANGE = re.compile(r"«(.*?)→(.*?)»", re.DOTALL)

# Hints about the limits on a game's size, by a part of their text. Each is still to get a case.
LIMIT_HINTS_WITHOUT_A_CASE = (
    # In compiler/.
    "a state that keeps growing",
    "a field with so many different values",
    "a tuple in the state whose length has no known bound",
    "a draw that has no bounds, or is a list",
    "a value that a loop with no cap carries",
    # In reports/content/reasons.py.
    "the game is past the limit of {:,} states",
    "the steps have more outcomes than",
    "the game is past the limit of {:,} MiB",
    "a step can go on drawing past",
)


def before(source):
    return _CHANGE.sub(r"\1", source)


def after(source):
    return _CHANGE.sub(r"\2", source)


def find_untested(hints, cases):
    """The hints that no case names, and the names that fit no hint or several."""
    names = {*cases, *LIMIT_HINTS_WITHOUT_A_CASE}
    untested = [hint for hint in hints if not any(name in hint for name in names)]
    return sorted(untested) + sorted(name for name in cases if sum(name in hint for hint in set(hints)) != 1)
