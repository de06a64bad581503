"""The pass line at craps. The dice can miss the point for as long as they like, so the game has cycles."""

from dataclasses import dataclass

from ruleproof import Game, Play, contract, dice


@dataclass(frozen=True)
class Table:
    point: int | None = None
    result: str | None = None


class Craps(Game[Table]):
    def start(self, play: Play) -> Table:
        return Table()

    def step(self, s: Table, play: Play) -> Table:
        total = play.roll("dice", dice(2, 6))
        if s.point is None:
            if total in (7, 11):
                return Table(result="won")
            return Table(result="lost") if total in (2, 3, 12) else Table(point=total)
        if total == s.point:
            return Table(result="won")
        return Table(result="lost") if total == 7 else s

    def over(self, s: Table) -> bool:
        return s.result is not None


def won(s: Table) -> bool:
    return s.result == "won"


@contract(game=Craps())
def the_house_has_an_edge(game):
    """The shooter wins 244 games in 495."""
    return game.probability(won) == 244 / 495


@contract(game=Craps())
def a_game_is_short(game):
    """A game is sure to end, after 557/165 rolls on average."""
    return game.ends() & (game.length() == 557 / 165)
