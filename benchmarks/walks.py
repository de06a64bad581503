"""A game whose size is one setting, and whose steps cost the same at any size."""

from typing import NamedTuple

from ruleproof import Game, Play, dice


class Race(NamedTuple):
    turn: int = 0
    mine: int = 0
    theirs: int = 0


class Walk(Game[Race]):
    turns: int = 10
    stalls: bool = False  # whether a turn can come to nothing, which is a cycle

    def start(self, play: Play) -> Race:
        return Race()

    def step(self, s: Race, play: Play) -> Race:
        if self.stalls and play.chance("stall", 0.1):
            return s
        mine = play.roll("bold", (0, 0, 2)) if play.choose("bold", (False, True)) else play.roll("steady", (0, 1))
        return Race(s.turn + 1, s.mine + mine, s.theirs + play.roll("theirs", dice(1, 2)) - 1)

    def over(self, s: Race) -> bool:
        return s.turn == self.turns


def ahead(s: Race) -> bool:
    return s.mine > s.theirs + s.turn // 6 + 8
