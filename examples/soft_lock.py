"""A player takes two cards and must play one of them at a discount. It may be that neither is affordable."""

from dataclasses import dataclass

from ruleproof import Game, Play, contract, ints, known_failure

DISCOUNT = 1
CARD_COSTS = range(1, 7)


@dataclass(frozen=True)
class Player:
    resources: int
    done: bool = False


class Lookout(Game[Player]):
    def start(self, play: Play) -> Player:
        return Player(resources=play.any("resources", ints(0)))

    def step(self, s: Player, play: Play) -> Player:
        prices = [play.roll("card costs", CARD_COSTS) - DISCOUNT for _ in range(2)]
        paid = self.pay([price for price in prices if price <= s.resources], play)
        return Player(s.resources - paid, done=True)

    def over(self, s: Player) -> bool:
        return s.done

    def pay(self, affordable: list[int], play: Play) -> int:
        return play.choose("card to play", affordable)


class RepairedLookout(Lookout):
    def pay(self, affordable: list[int], play: Play) -> int:
        return super().pay(affordable, play) if affordable else 0


@known_failure("neither card may be affordable")
@contract(game=Lookout())
def broken(game):
    """The player always has a move."""
    return game.never_stuck()


@contract(game=RepairedLookout())
def repaired(game):
    """The player always has a move: with nothing affordable, both cards are discarded."""
    return game.never_stuck()
