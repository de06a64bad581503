"""A battle in Risk, fought to the end."""

from typing import NamedTuple

from ruleproof import Game, Play, contract, dice


class Armies(NamedTuple):
    attackers: int
    defenders: int


class Battle(Game[Armies]):
    attackers: int = 5
    defenders: int = 5

    def start(self, play: Play) -> Armies:
        return Armies(self.attackers, self.defenders)

    def step(self, s: Armies, play: Play) -> Armies:
        attack = sorted([play.roll("attack", dice(1, 6)) for _ in range(min(3, s.attackers))], reverse=True)
        defence = sorted([play.roll("defence", dice(1, 6)) for _ in range(min(2, s.defenders))], reverse=True)
        wins = [ours > theirs for ours, theirs in zip(attack, defence, strict=False)]
        return Armies(s.attackers - (len(wins) - sum(wins)), s.defenders - sum(wins))

    def over(self, s: Armies) -> bool:
        return s.attackers == 0 or s.defenders == 0


def conquered(s: Armies) -> bool:
    return s.defenders == 0


@contract(game=Battle(attackers=5, defenders=5))
def even_armies_favour_the_attacker(game):
    """Five against five is a little better than even."""
    odds = game.probability(conquered)
    return (odds > 0.5) & (odds < 0.51)


@contract(game=Battle(attackers=10, defenders=5))
def twice_the_armies_nearly_always_win(game):
    """Ten against five wins more than nine battles in ten."""
    return game.probability(conquered) > 0.9
