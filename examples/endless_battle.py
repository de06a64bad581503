"""Two trolls heal in full each round, and neither hits hard enough to kill in one."""

from dataclasses import dataclass

from ruleproof import Game, Play, contract, known_failure


@dataclass(frozen=True)
class Trolls:
    red: int
    blue: int


class Battle(Game[Trolls]):
    health: int = 40

    def start(self, play: Play) -> Trolls:
        return Trolls(self.health, self.health)

    def step(self, s: Trolls, play: Play) -> Trolls:
        red, blue = self.healed(s.red), self.healed(s.blue)
        blue = max(0, blue - self.blow(play))
        return Trolls(max(0, red - self.blow(play)) if blue else red, blue)

    def over(self, s: Trolls) -> bool:
        return s.red == 0 or s.blue == 0

    def blow(self, play: Play) -> int:
        return play.roll("damage", range(5, 8)) if play.chance("hit", 0.75) else 0

    def healed(self, health: int) -> int:
        return self.health


class RepairedBattle(Battle):
    def healed(self, health: int) -> int:
        return min(self.health, health + 4)


@known_failure("no blow outdoes a full heal")
@contract(game=Battle())
def broken(game):
    """Every battle ends."""
    return game.ends()


@contract(game=RepairedBattle())
def repaired(game):
    """Every battle ends: a troll heals less than a blow takes. The dice can miss for a long time, but not for ever."""
    return game.ends()
