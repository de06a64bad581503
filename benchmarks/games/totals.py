"""Games with no decisions, whose ends have many values."""

from typing import NamedTuple

from ruleproof import Game, dice


class Banner(NamedTuple):
    pulls: int = 0
    pity: int = 0
    lost: bool = False
    got: bool = False


class Gacha(Game[Banner]):
    def start(self, play):
        return Banner()

    def step(self, s, play):
        if not play.chance("five star", min(1, 0.006 + 0.06 * max(0, s.pity - 72))):
            return Banner(s.pulls + 1, s.pity + 1, s.lost)
        return Banner(s.pulls + 1, 0, True, s.lost or play.chance("50/50", 0.5))

    def over(self, s):
        return s.got


def pulls(s):
    return s.pulls


def is_quick(s):
    return s.got and s.pulls <= 120


class Scores(NamedTuple):
    turn: int = 0
    mine: int = 0
    theirs: int = 0


class Race(Game[Scores]):
    """Whoever is behind rolls a larger die."""

    def start(self, play):
        return Scores()

    def step(self, s, play):
        mine = play.roll("mine", dice(1, 8) if s.mine < s.theirs else dice(1, 6))
        theirs = play.roll("theirs", dice(1, 8) if s.theirs < s.mine else dice(1, 6))
        return Scores(s.turn + 1, s.mine + mine, s.theirs + theirs)

    def over(self, s):
        return s.turn == 50


def lead(s):
    return s.mine - s.theirs


def is_high(s):
    return s.turn == 50 and s.mine - s.theirs > 5


class Places(NamedTuple):
    hare: int = 10
    hound: int = 0


class Chase(Game[Places]):
    """The hare may fall back to where it was."""

    def start(self, play):
        return Places()

    def step(self, s, play):
        hare = s.hare + play.roll("hare", (-2, 0, 1, 2, 4))
        return Places(hare, s.hound + play.roll("hound", (0, 0, 1, 3)))

    def over(self, s):
        return is_caught(s) or s.hare >= 300


def is_caught(s):
    return s.hound >= s.hare
