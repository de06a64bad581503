"""The search of `tune`, against brute force on made-up contracts."""

from itertools import product
from random import Random

import pytest
from support import checked, module_from

from ruleproof.analysis.tuning.leeway import rays_from
from ruleproof.analysis.tuning.observations import Observation, find_conflicts, is_feasible
from ruleproof.analysis.tuning.search import Search
from ruleproof.analysis.tuning.space import Axis, Space
from ruleproof.runner.workers.margins import find_margins
from ruleproof.runner.workers.measured_claims import pair_claims_with_figures


def space_of(*sizes_and_todays):
    return Space([Axis.of(f"x{k}", [*map(str, range(n))], str(at), True) for k, (n, at) in enumerate(sizes_and_todays)])


def searched(space, observe, budget=100, seed=0, batch=1):
    search = Search(space, budget, seed)
    while points := search.propose(batch):
        assert len(set(points) - search.history.keys()) == len(points)
        search.history |= {point: observe(point) for point in points}
    assert len(search.history) <= budget
    return search


@pytest.mark.parametrize("seed", range(30))
def test_what_is_claimed_of_an_arbitrary_grid_is_true(seed):
    rng = Random(seed)
    space = space_of(*((rng.randint(1, 4), rng.randint(0, 4)) for _ in range(rng.randint(1, 3))))
    odds = rng.choice([(0, 1, 0), (0, 9, 1), (1, 6, 1), (3, 1, 0)])
    truth = {point: rng.choices([True, False, None], odds)[0] for point in product(*map(range, space.shape))}
    budget = rng.choice([5, 64])
    search = searched(space, lambda point: [Observation(truth[point])], budget, seed, rng.randint(1, 3))
    is_covered = budget >= space.size
    assert search.is_infeasible() == (is_covered and set(truth.values()) == {False})
    if (best := search.best) is None:
        assert not (is_covered and any(truth.values()))
        return
    nearer = {point for point in truth if space.cost(point) < space.cost(best)}
    assert set(space.cheaper_than(space.cost(best))) == nearer
    assert not search.is_smallest(best) or all(truth[point] is False for point in nearer)
    for ray in rays_from(best, space):
        assert all(truth[point] for point in ray.reach(search.history) if point in search.history)


def in_a_thin_band(point):
    x, y, z = point
    gap = x * y / 50 + z - 90
    return [Observation(0 <= gap <= 1, {"low": gap, "high": 1 - gap}), Observation(z <= 30, {"": 30 - z})]


@pytest.mark.parametrize("seed", range(3))
def test_margins_lead_to_a_thin_band_and_near_to_its_nearest_point(seed):
    space = space_of((101, 40), (101, 40), (101, 20))
    works = (p for p in product(range(40, 101), range(40, 101), range(20, 31)) if is_feasible(in_a_thin_band(p)))
    best = searched(space, in_a_thin_band, seed=seed).best
    assert space.cost(best) <= 1.1 * min(map(space.cost, works))


def test_a_search_can_be_replayed():
    space = space_of((101, 40), (101, 40), (101, 20))
    first, again = (list(searched(space, in_a_thin_band, 12, -1).history) for _ in range(2))
    assert first == again


def test_the_edges_of_a_long_range_are_found_without_walking_it():
    space = space_of((10_000, 5000))
    search = searched(space, lambda point: [Observation(1234 <= point[0] <= 7000)])
    assert [ray.reach(search.history)[-1] for ray in rays_from(search.best, space)] == [(1234,), (7000,)]
    assert len(search.history) < 60


def test_conflicts_are_minimal():
    held = ["1100101", "1010101", "0110011"]
    history = {(k,): [Observation(mark == "1") for mark in marks] for k, marks in enumerate(held)}
    assert find_conflicts(history) == [[3], [4, 5], [0, 1, 2]]


@pytest.mark.parametrize(
    ("claim", "margins"),
    [
        ("(p >= 0.5) & (p < 1)", [-0.25, 0.75]),
        ("~((p >= 0.5) | (p < 0.125))", [0.25, 0.125]),
        ("(p >= 0.5) | (p >= 0.75) | False", [-0.25]),
        ("p * p == 0.125", [-0.0625, 0.0625]),
        ("G().ends() & (p != 0.5)", [0.25]),
    ],
)
def test_margins_follow_the_claim(claim, margins):
    contract = module_from(f"""
        class G(Game):
            def start(self, play): return 0
            def step(self, s, play): return 1 if play.chance("hit", 0.25) else 2
            def over(self, s): return s > 0
        @contract
        def c():
            p = G().probability(lambda s: s == 1)
            return {claim}
    """).c
    result = checked(contract)
    assert list(find_margins(result, pair_claims_with_figures(contract, result.figures)).values()) == margins
