"""Tree search on four in a row, by ruleproof and by OpenSpiel's C++: tree_search.py PYTHON_THAT_HAS_OPENSPIEL"""

import os
import statistics
import sys
import time

from games.four_in_a_row import FourInARow, Grid, connects
from processes import measure, meets

from ruleproof import strong_play
from ruleproof.language.claims import BoundGame
from ruleproof.language.policies import Assignment
from ruleproof.solvers.base.context import CheckContext
from ruleproof.solvers.base.options import Options
from ruleproof.solvers.players.prepare import prepare_players

SIMULATIONS, ROUNDS = 20_000, 15


def main(openspiel_python: str) -> bool:
    player = strong_play(connects, effort=SIMULATIONS)
    game = BoundGame(FourInARow(), (Assignment(player, None, {}),))
    prepare_players(game, CheckContext(Options()))
    search, ours, theirs = game.strategies[player], [], []
    for number in range(ROUNDS):
        started = time.process_time()
        search.search(search.root_of(Grid(), []), number)
        ours.append(SIMULATIONS / (time.process_time() - started))
        seconds = measure(openspiel_python, "benchmarks/openspiel/search.py", str(SIMULATIONS)).output
        theirs.append(SIMULATIONS / float(seconds))
    for name, rates in (("ruleproof", ours), ("OpenSpiel", theirs)):
        print(f"{name:<20}{statistics.median(rates):10,.0f} simulations a second")
    ratio = statistics.median(ours) / statistics.median(theirs)
    return meets("times as many simulations as OpenSpiel's search", ratio, least=1)


if __name__ == "__main__":
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
    sys.exit(not main(sys.argv[1]))
