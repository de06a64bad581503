"""Events are drafted from a budget. Checking each one alone lets several add up to more than there is."""

from dataclasses import dataclass

from ruleproof import Game, Play, contract, known_failure

COSTS = (15, 45, 10)


@dataclass(frozen=True)
class Round:
    offered: int = 0
    spent: int = 0


class Draft(Game[Round]):
    budget: int = 55

    def start(self, play: Play) -> Round:
        return Round()

    def step(self, s: Round, play: Play) -> Round:
        cost = COSTS[s.offered]
        drafted = self.fits(cost, s) and play.chance("drafted", 1 / 2)
        return Round(s.offered + 1, s.spent + cost * drafted)

    def over(self, s: Round) -> bool:
        return s.offered == len(COSTS)

    def fits(self, cost: int, s: Round) -> bool:
        return cost <= self.budget


class RepairedDraft(Draft):
    def fits(self, cost: int, s: Round) -> bool:
        return s.spent + cost <= self.budget


@known_failure("each event is compared with the whole budget")
@contract(game=Draft())
def broken(game):
    """The drafted events never cost more than the budget."""
    return game.always(lambda s: s.spent <= game.budget)


@contract(game=RepairedDraft())
def repaired(game):
    """The drafted events never cost more than the budget."""
    return game.always(lambda s: s.spent <= game.budget)
