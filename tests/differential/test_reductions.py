"""Random games with the reductions on and off, against brute force. `make campaign` runs many more."""

from collections import Counter

from game_comparison import KNOWN, KNOWN_AND_DECIDED, compare
from random_games import random_game

SEEDS = (0, 1, 2, 3, 4, 6, 8, 10, 14, 17, 19, 20, 21, 22, 23, 26)


def test_reductions_change_no_figure_and_no_verdict():
    counts = Counter()
    for seed in SEEDS:
        more, disagreements = compare(random_game(seed))
        assert not disagreements, disagreements[0]
        counts += more
    assert counts[KNOWN_AND_DECIDED] >= 0.8 * counts[KNOWN]
