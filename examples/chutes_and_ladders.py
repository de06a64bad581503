"""Chutes and Ladders, for one player."""

from ruleproof import Game, Play, contract, dice

LADDERS = {1: 38, 4: 14, 9: 31, 21: 42, 28: 84, 36: 44, 51: 67, 71: 91, 80: 100}
CHUTES = {16: 6, 47: 26, 49: 11, 56: 53, 62: 19, 64: 60, 87: 24, 93: 73, 95: 75, 98: 78}
JUMPS = LADDERS | CHUTES
HOME = 100


class Board(Game[int]):
    def start(self, play: Play) -> int:
        return 0

    def step(self, square: int, play: Play) -> int:
        landing = square + play.roll("die", dice(1, 6))
        return square if landing > HOME else JUMPS.get(landing, landing)

    def over(self, square: int) -> bool:
        return square == HOME


@contract(game=Board())
def takes_under_forty_turns(game):
    """On average, a player is home in under 40 turns."""
    return game.length() < 40
