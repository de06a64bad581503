"""Random games with the reductions on and off, against brute force. `make campaign` runs many more."""

from collections import Counter

from game_comparison import KNOWN, KNOWN_AND_DECIDED, compare
from random_games import random_game

SEEDS = (0, 1, 2, 3, 5, 6, 8, 10, 13, 15, 17, 21, 23, 26)  # quick ones, with every kind of field, loop and player


def test_reductions_change_no_figure_and_no_verdict():
    counts = Counter()
    for seed in SEEDS:
        more, disagreements = compare(random_game(seed))
        assert not disagreements, disagreements[0]
        counts += more
    assert counts[KNOWN_AND_DECIDED] >= 0.9 * counts[KNOWN]
