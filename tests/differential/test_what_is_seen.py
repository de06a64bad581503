"""Every engine takes the same two values of `sees` to look alike, whichever shortcut it has."""

import pytest
from support import UNCOMPILED, results_of

GAME = """
from collections import Counter, OrderedDict, deque
def tagged(items, tag):
    items.tag = tag
    return items
class Hand(list): pass
class Purse(dict): pass
def twice(is_one):
    row = [1]
    return row, row if is_one else [1]
class Hero:
    def __init__(self, flipped):
        if flipped: self.b, self.a = 2, 1
        else: self.a, self.b = 1, 2
class G(Game):
    def start(self, play): return play.roll("coin", (0, 1)), None, 0
    def over(self, s): return s[1] is not None
    def step(self, s, play):
        {hindrance}
        x, total = s[0], 0
        for _ in range({coins}):
            total += play.roll("noise", (0, 1))
        return x, play.choose("call", {options}, sees=({shown}, total)) == x, total
@contract
def c(): return G().probability(lambda s: s[1]).max() == {odds}
"""
ENGINES = {"compiled": ("pass", 0), "plain": (UNCOMPILED, 0), "snapshots": (UNCOMPILED, 22)}
ALIKE = [
    "Counter(['red', 'black'] if x else ['black', 'red'])",
    "{'a': 1, 'b': 2} if x else {'b': 2, 'a': 1}",
    "{x: 0, 1 - x: 0}",
    "[1] if x else (1,)",
    "frozenset([1]) if x else {1}",
    "deque([1], maxlen=3) if x else deque([1], maxlen=2)",
    "twice(x)",
    "Hero(x)",
]
UNLIKE = ["{'coin': x, 'b': 2}", "[x]", "Counter([x, x, 1 - x])"]


def verdict_of(engine, shown, odds, options="(0, 1)"):
    hindrance, coins = ENGINES[engine]
    source = GAME.format(hindrance=hindrance, coins=coins, shown=shown, odds=odds, options=options)
    return results_of(source, runs=2, max_states=3000)["c"].verdict


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("shown", "options"), [*((each, "(0, 1)") for each in ALIKE), ("None", "(x, 1 - x)")])
def test_no_secret_shows_through(engine, shown, options):
    """Past the limits, only a game that hides nothing has a figure."""
    assert verdict_of(engine, shown, "1 / 2", options) == ("unknown" if engine == "snapshots" else "proved")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("shown", UNLIKE)
def test_what_is_shown_is_seen(engine, shown):
    assert verdict_of(engine, shown, "1") == "proved"


@pytest.mark.parametrize("engine", ["compiled", "plain"])
@pytest.mark.parametrize("shown", ["tagged(Hand([5]), x)", "tagged(Purse(a=1), x)", "OrderedDict({x: 0, 1 - x: 0})"])
def test_a_container_shows_its_attributes_and_any_order_that_it_promises(engine, shown):
    assert verdict_of(engine, shown, "1") == "proved"
