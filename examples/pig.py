"""Pig, for two players. A turn can be lost and the same position come back, so the game has cycles."""

from dataclasses import dataclass, replace

from ruleproof import Game, Play, contract, dice


@dataclass(frozen=True)
class Position:
    player: int = 0
    mine: int = 0  # the score of the player whose turn it is
    theirs: int = 0
    turn_total: int = 0
    winner: int | None = None


class Pig(Game[Position]):
    target: int = 100

    def start(self, play: Play) -> Position:
        return Position()

    def step(self, s: Position, play: Play) -> Position:
        if s.turn_total > 0 and play.choose("move", ("roll", "hold"), by=s.player, sees=s) == "hold":
            return Position(1 - s.player, s.theirs, s.mine + s.turn_total)
        face = play.roll("die", dice(1, 6))
        if face == 1:
            return Position(1 - s.player, s.theirs, s.mine)
        if s.mine + s.turn_total + face >= self.target:
            return Position(winner=s.player)
        return replace(s, turn_total=s.turn_total + face)

    def over(self, s: Position) -> bool:
        return s.winner is not None


def first_player_wins(s: Position) -> bool:
    return s.winner == 0


@contract(game=Pig())
def going_first_is_a_small_edge(game):
    """When both play their best, the first player wins about 53% of games."""
    odds = game.probability(first_player_wins).max(by=0)
    return (odds > 0.53) & (odds < 0.531)
