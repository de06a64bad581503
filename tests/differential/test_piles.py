"""Shuffles that are decided a card at a time, against every order of plain lists."""

import copy
import heapq
import itertools
import random
from collections import Counter
from fractions import Fraction

import pytest

from ruleproof.language.core.distributions import Outcomes
from ruleproof.language.core.runtime import runtime
from ruleproof.language.decks import shuffling
from ruleproof.language.decks.pools import UnreadCard
from ruleproof.language.instrument.set_order.calls import prepare

STATEMENTS = """
see(a.pop())
see(a.pop(0))
see(a[I])
b.append(a.pop())
a.insert(I, X)
a.reverse()
del a[I]
del a[:I]
a[I] = X
b = a[:I]
b = a[I:]
b = a[::2]
b = a[::-1]
b, a = a[:I], a[I:]
b = a.copy()
b = call(list, a)
b = copy.deepcopy(a)
b = (a + b)[-5:]
b = ([X] + a)[:5]
b = a[:2] * 2
c = b; b += a[:2]; see(len(c)); del b[5:]
call(b.extend, a[2:]); del b[5:]
a[1:] = b[:2]
see(a.count(X))
see(a[:2].count(X))
see(X in a)
see(a.index(X))
a.remove(X)
see(call(sorted, a))
see(call(sorted, a[1:], key=lambda card: card // 2))
a.sort(reverse=True)
see(call(sum, a[:3]))
see(call(max, a))
see(sorted(call(set, a[:2])))
see(a == b)
see([1, 2] < a)
see(list(itertools.islice(reversed(a), 2)))
see(sum([b, a], [])[:1])
call(heapq.heapify, a); see(call(heapq.heappop, a))
see(str(a[:2]))
""".strip().splitlines()
SHUFFLES = ["shuffle(a)", "b = shuffled(a)", "b = sample(a, 2)"]


class EveryOutcome:
    """Runs a function once for each sequence of draws."""

    def __init__(self, has_no_decisions=True):
        self._has_no_decisions = has_no_decisions

    def roll(self, name, outcomes):
        outcomes = outcomes if isinstance(outcomes, Outcomes) else Outcomes(outcomes, [1] * len(outcomes))
        if self.depth == len(self.path):
            self.path.append([0, len(outcomes.values)])
        k, self.depth = self.path[self.depth][0], self.depth + 1
        self.odds *= Fraction(outcomes.weights[k], sum(outcomes.weights))
        return outcomes.values[k]

    def distribution(self, function):
        found, self.path, self.runs = Counter(), [], 0
        while True:
            self.depth, self.odds, self.runs = 0, Fraction(1), self.runs + 1
            with runtime.patched(runtime, {"play": self}):
                result = function(self)
            found[result] += self.odds
            while self.path and self.path[-1][0] + 1 == self.path[-1][1]:
                self.path.pop()
            if not self.path:
                return found
            self.path[-1][0] += 1


def every_order(play, items):
    return list(play.roll("order", sorted(set(itertools.permutations(items)))))


def eager(play):
    def sample(items, size):
        return random.sample(items, size) if len(items) < size else every_order(play, items)[:size]

    return {
        "shuffle": lambda items: items.__setitem__(slice(None), every_order(play, items)),
        "shuffled": lambda items: every_order(play, items),
        "sample": sample,
        "call": lambda function, *arguments, **keywords: function(*arguments, **keywords),
    }


def lazy(play):
    return {
        "shuffle": lambda items: shuffling.shuffle_in_place(play, "deck", items),
        "shuffled": lambda items: shuffling.shuffled(play, "deck", items),
        "sample": lambda items, size: shuffling.take_sample(play, "deck", items, size),
        "call": lambda *arguments, **keywords: prepare(*arguments, **keywords)(),
    }


def program(rng):
    lines = [rng.choice(STATEMENTS) for _ in range(rng.randint(2, 6))]
    lines.insert(rng.randrange(len(lines)), rng.choice(SHUFFLES))
    lines = [f"a, b = b, a\n{line}" if rng.random() < 0.25 else line for line in lines]
    lines = [line.replace("I", str(rng.randint(-2, 3))).replace("X", str(rng.randint(1, 3))) for line in lines]
    deck = [rng.randint(1, 3) for _ in range(4)]
    return "\n".join([f"a, b = {deck}, [2]", "shuffle(a)", *lines, "see([*a]); see([*b])"])


def outcomes_of(source, functions, has_no_decisions):
    code = compile(source, "piles.py", "exec")

    def run(play):
        seen = []
        see = lambda value: seen.append(tuple(value) if isinstance(value, list) else value)  # noqa: E731
        try:
            exec(code, {"see": see, "copy": copy, "heapq": heapq, "itertools": itertools, **functions(play)})
        except (IndexError, ValueError) as error:
            seen.append(type(error))
        return tuple(seen)

    return EveryOutcome(has_no_decisions).distribution(run)


@pytest.mark.parametrize("batch", range(4))
def test_a_program_has_the_odds_that_it_has_over_every_order(batch):
    for seed in range(60 * batch, 60 * batch + 60):
        source = program(random.Random(seed))
        assert outcomes_of(source, lazy, seed % 4) == outcomes_of(source, eager, True), source


@pytest.mark.parametrize(
    ("read", "runs"),
    [
        (lambda deck: deck[:7].count(0), 8),
        (lambda deck: len(deck[7:] + deck[:7]), 1),
        (lambda deck: deck.count(3), 1),
        (lambda deck: prepare(sum, deck[:2])(), 37 * 36 // 2 + 1),
    ],
)
def test_only_what_is_read_is_drawn(read, runs):
    play = EveryOutcome()
    play.distribution(lambda play: read(shuffling.shuffled(play, "deck", [0] * 24 + [*range(1, 37)])))
    assert play.runs == runs


def test_a_sample_from_a_long_range_has_distinct_numbers_that_are_as_likely_as_any(monkeypatch):
    monkeypatch.setattr(shuffling, "MAX_LISTED", 0)
    found = EveryOutcome().distribution(lambda play: tuple(shuffling.take_sample(play, "n", range(2, 12, 2), 3)))
    assert found == dict.fromkeys(itertools.permutations(range(2, 12, 2), 3), Fraction(1, 60))


def test_outside_a_step_a_pile_gives_its_contents_but_not_its_order():
    piles = []
    EveryOutcome().distribution(lambda play: piles.append(shuffling.shuffled(play, "deck", [1, 1, 2, 3])))
    (deck,) = piles
    assert (deck.count(1), prepare(sorted, [0] + deck)()) == (2, [0, 1, 1, 2, 3])  # noqa: RUF005
    for read in (lambda: deck[0], lambda: deck[:2].count(1), lambda: (deck[:2] + deck[:2]).count(1)):
        with pytest.raises(UnreadCard):
            read()
