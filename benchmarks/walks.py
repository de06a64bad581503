"""A game whose size is one setting, and whose steps cost the same at any size. No move is ever skipped."""

from typing import NamedTuple

from ruleproof import Game, Play


class Race(NamedTuple):
    turn: int = 0
    mine: int = 0
    theirs: int = 0
    won: bool = False


class Walk(Game[Race]):
    turns: int = 10
    stalls: bool = False  # whether a turn can come to nothing, which is a cycle

    def start(self, play: Play) -> Race:
        return Race()

    def step(self, s: Race, play: Play) -> Race:
        if self.stalls and play.chance("stall", 0.1):
            return s
        mine = play.roll("bold", (0, 0, 2)) if play.choose("bold", (False, True)) else play.roll("steady", (0, 1))
        theirs = play.roll("theirs", (0, 1))
        won = s.turn + 1 == self.turns and s.mine + mine > s.theirs + theirs and play.chance("nerve", 0.9)
        return Race(s.turn + 1, s.mine + mine, s.theirs + theirs, won)

    def over(self, s: Race) -> bool:
        return s.turn == self.turns


def won(s: Race) -> bool:
    return s.won
