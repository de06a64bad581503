"""Rewards and unexplored nodes in the game graph, against an oracle that tries every pair of strategies."""

import math
import random
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from ruleproof.language.claims import Measure
from ruleproof.solvers.exhaustive.explore.game_graph import (
    CHANCE,
    CHOICE,
    END,
    GOAL,
    OUTSIDE,
    REWARD,
    ROOT,
    STATE,
    UNEXPLORED,
    GameGraph,
)
from ruleproof.solvers.exhaustive.solve import values
from ruleproof.solvers.exhaustive.solve.values import Ends, RewardsUnsupported, Valuation

REWARDS = [Fraction(0), Fraction(-1), Fraction(-7, 3), Fraction(2), Fraction(1, 10)]
FIRST_END, SCORES = ROOT + 1, [Fraction(5, 7), Fraction(-4)]


def random_nodes(rng, kind, unexplored=False):
    """Each node is (kind, tag, children, weights)."""
    count = rng.randint(8, 14)
    rewards = rng.choice([[0, 1, 2], [0, 3, 4], range(5)])
    nodes = [(OUTSIDE, 0, [], [])] * ROOT + [(STATE, 0, [count - 1], [])]
    nodes += [(GOAL if kind == "probability" else END, 1, [], []), (END, 2, [], [])]
    for node in range(len(nodes), count):
        made = rng.choice([STATE, REWARD, REWARD, CHANCE, CHANCE, CHANCE, CHOICE, CHOICE])
        size = {CHANCE: rng.randint(1, 3), CHOICE: 2}.get(made, 1)
        others = [k for k in range(FIRST_END, count) if k != node or size == 1] + [UNEXPLORED] * unexplored
        tag = {STATE: node, REWARD: rng.choice(rewards)}.get(made, rng.randint(0, 1))
        nodes.append((made, tag, rng.choices(others, k=size), [rng.randint(1, 4) for _ in range(size)]))
    return nodes


def valuation_of(nodes, kind, push):
    graph = GameGraph()
    for made, tag, children, weights in nodes:
        graph.reserve(1, len(children), len(children))
        node, first, at = graph.count, graph.start[graph.count], graph.weights
        graph.kind[node], graph.tag[node] = made, at if made == CHANCE else tag
        graph.start[node + 1], graph.child[first : first + len(children)] = first + len(children), children
        graph.weight[at : at + len(weights)] = weights
        graph.count, graph.weights = node + 1, at + len(weights)
    ends = Ends(np.array([FIRST_END, FIRST_END + 1], np.int32), SCORES, np.arange(2))
    return Valuation(graph, {}, len(nodes), Measure(None, kind, None, push), ends, REWARDS)


def chain_value(nodes, picks, kind, start, unexplored):
    """By eliminating one node after another. None if the figure needs an end that may never come."""
    rows = {}
    for node, (made, tag, children, weights) in enumerate(nodes):
        if not children:
            score = SCORES[tag - 1] if kind == "mean" else made == GOAL or (node == UNEXPLORED and unexplored)
            rows[node] = {"total": Fraction(score), "ended": Fraction(1)}
            continue
        gain = REWARDS[tag] if (kind, made) == ("mean", REWARD) else (kind, made) == ("length", STATE) and node != ROOT
        row = rows[node] = {"total": Fraction(gain)}
        for child, weight in zip(children, weights, strict=True) if made == CHANCE else [(picks.get(node), 1)]:
            child = children[0] if child is None else child
            row[child] = row.get(child, 0) + Fraction(weight, sum(weights) if made == CHANCE else 1)
    rows["start"] = {start: Fraction(1)}
    for node in range(len(nodes)):
        row = rows.pop(node)
        stays = row.pop(node, 0)
        for other in rows.values():
            if (share := other.pop(node, 0)) and stays != 1:
                for key, factor in row.items():
                    other[key] = other.get(key, 0) + share * factor / (1 - stays)
    found = rows["start"]
    return found.get("total", 0) if kind == "probability" or found.get("ended") == 1 else None


def oracle(nodes, kind, push, start=ROOT, unexplored=0):
    never = math.inf if kind == "length" or push == "min" else -math.inf

    def strategies(player):
        own = [node for node, (made, tag, _, _) in enumerate(nodes) if (made, tag) == (CHOICE, player)]
        return [dict(zip(own, picks, strict=True)) for picks in product(*(nodes[node][2] for node in own))]

    def value(picks):
        found = chain_value(nodes, picks, kind, start, unexplored)
        return never if found is None else found

    mine, theirs = (max, min) if push == "max" else (min, max)
    return mine(theirs(value(a | b) for b in strategies(1)) for a in strategies(0))


@pytest.mark.parametrize("kind", ["mean", "length", "probability"])
def test_values_and_bounds_match_the_oracle(kind, monkeypatch):
    refused = 0
    for seed in range(200):
        rng = random.Random(seed)
        nodes, push = random_nodes(rng, kind), rng.choice(["max", "min"])
        expected = oracle(nodes, kind, push)
        try:
            assert valuation_of(nodes, kind, push).estimate(False).exact == expected, seed
        except RewardsUnsupported:
            refused += 1
            continue
        with monkeypatch.context() as patch:
            patch.setattr(values, "_EXACT_WORK", 0)
            found = valuation_of(nodes, kind, push).estimate(False)
            assert found.low <= expected <= found.high and expected not in found.excluded, seed
            assert found.exact is not None or found.high - found.low < 1e-9, seed
            patch.setattr(values, "_QUICK_SWEEPS", 3)
            patch.setattr(values, "_MAX_SWEEPS", 3)
            found = valuation_of(nodes, kind, push).estimate(False)
            assert found.low <= expected <= found.high, seed
    assert refused < (20 if kind == "mean" else 1)


def test_the_mean_from_any_node():
    for seed in range(100):
        rng = random.Random(seed)
        nodes, node = random_nodes(rng, "mean"), rng.randint(FIRST_END, 7)
        valuation = valuation_of(nodes, "mean", "min")
        try:
            if valuation.estimate(False, everywhere=True).exact == math.inf:
                continue
        except RewardsUnsupported:
            continue
        assert valuation.value_at(node).exact == oracle(nodes, "mean", "min", node), seed


def test_an_unexplored_node_is_worth_anything():
    for seed in range(200):
        rng = random.Random(seed)
        nodes, push = random_nodes(rng, "probability", unexplored=True), rng.choice(["max", "min"])
        low, high = (oracle(nodes, "probability", push, unexplored=worth) for worth in (0, 1))
        found = valuation_of(nodes, "probability", push).estimate(False)
        assert low - 1e-9 < found.low <= low and high <= found.high < high + 1e-9, seed
        assert not {low, high} & set(found.excluded), seed


@pytest.mark.parametrize(("push", "expected"), [("min", SCORES[0]), ("max", None)])
def test_a_reward_that_can_be_collected_at_will(push, expected):
    nodes = [(OUTSIDE, 0, [], [])] * ROOT + [(STATE, 0, [6], []), (END, 1, [], []), (END, 2, [], [])]
    nodes += [(CHOICE, 0, [7, FIRST_END], []), (REWARD, REWARDS.index(2), [6], [])]
    if expected is None:
        with pytest.raises(RewardsUnsupported):
            valuation_of(nodes, "mean", push).estimate(False)
    else:
        assert valuation_of(nodes, "mean", push).estimate(False).exact == expected
