"""OpenSpiel's C++ tree search on an empty board of four in a row: search.py SIMULATIONS. Prints its CPU seconds."""

import sys
import time

import pyspiel

simulations, game = int(sys.argv[1]), pyspiel.load_game("connect_four")
one_playout = pyspiel.RandomRolloutEvaluator(1, 0)
bot = pyspiel.MCTSBot(game, one_playout, 1.4, simulations, 1000, False, 0, False)
started = time.process_time()
root = bot.mcts_search(game.new_initial_state())
print(time.process_time() - started)
assert root.explore_count == simulations
