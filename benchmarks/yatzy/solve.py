"""Print the best mean score of solitaire Yahtzee, with no bonus for a second Yahtzee. Needs yatzy-solver 1.0."""

from yatzy_solver import Solver, Variant

print(Solver.build(Variant("american+no-bonus")).state_value("upper 0 | filled -"))
