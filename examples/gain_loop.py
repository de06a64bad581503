"""An upgraded lathe makes a bulb from less glass than breaking the bulb gives back."""

from dataclasses import dataclass

from ruleproof import Game, Play, contract, ints, known_failure

FULL_COST = 100


@dataclass(frozen=True)
class Stores:
    glass: int
    bulbs: int = 0


class Lathe(Game[Stores]):
    upgraded_cost: int = 25

    def start(self, play: Play) -> Stores:
        return Stores(glass=play.any("glass", ints(0)))

    def step(self, s: Stores, play: Play) -> Stores:
        action = play.choose("action", ("craft", "break"))
        if action == "craft" and s.glass >= self.upgraded_cost:
            return Stores(s.glass - self.upgraded_cost, s.bulbs + 1)
        if action == "break" and s.bulbs > 0:
            return Stores(s.glass + self.salvage(), s.bulbs - 1)
        return s

    def salvage(self) -> int:
        return FULL_COST


class RepairedLathe(Lathe):
    def salvage(self) -> int:
        return min(FULL_COST, self.upgraded_cost)


@known_failure("a broken bulb returns its full cost, whatever was paid")
@contract(game=Lathe())
def broken(game):
    """Crafting and breaking cannot make materials out of nothing."""
    return game.no_gain_loop(lambda s: (s.glass, s.bulbs))


@contract(game=RepairedLathe())
def repaired(game):
    """Crafting and breaking cannot make materials out of nothing: a bulb returns no more than its lowest cost."""
    return game.no_gain_loop(lambda s: (s.glass, s.bulbs))
