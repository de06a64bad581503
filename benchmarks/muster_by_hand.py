"""The baseline for sampling: the Muster under `threshold` 7, as a plain loop. muster_by_hand.py GAMES"""

import sys
from random import random


def survives() -> bool:
    settlers, half_iron, ploughs, ready, damaged = 12, 0, 0, 0, 0
    first = second = third = 0
    for season in range(3):
        raid_turn = 4 + int(5 * random())
        for turn in range(1, 9):
            ready, first, second, workers = ready + first, second, third, settlers
            if turn == raid_turn:
                swing = 15 + int(6 * random()) + int(6 * random())
                defenders = min(ready, settlers - 2)
                shortfall = max(0, ((20 + 15 * season + 4 * settlers) * swing + 100) // 200 - defenders)
                if shortfall >= settlers - 3:
                    return False
                wear = min(ready, max(1, defenders // 2) + shortfall)
                settlers, ready, damaged = settlers - shortfall, ready - wear, damaged + wear
                workers = max(2, settlers - defenders)
            half_iron += workers
            iron = half_iron // 2
            spent = min(iron, damaged + 2 * max(0, 7 - ready - first - second - damaged))
            repairs = min(spent, damaged)
            third, bought = (spent - repairs) // 2, (iron - spent) // 2
            half_iron -= 2 * (repairs + 2 * third + 2 * bought)
            ready, damaged, ploughs = ready + repairs, damaged - repairs, ploughs + bought
        starvation = max(0, settlers - ploughs)
        if starvation >= settlers - 3:
            return False
        settlers, ploughs = settlers - starvation, ploughs // 4
    return True


if __name__ == "__main__":
    games = int(sys.argv[1])
    print(sum(survives() for _ in range(games)) / games)
