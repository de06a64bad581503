"""A walk that was built to fool solvers. It so seldom gets anywhere that iterating seems to settle on 0."""

from ruleproof import Game, Play, contract, one_of


class Walk(Game[int]):
    middle: int = 20

    def start(self, play: Play) -> int:
        return self.middle

    def step(self, place: int, play: Play) -> int:
        if place == self.middle:
            return place - 1 if play.chance("left", 0.7) else place + 1
        if play.chance("outward", 0.5):
            return place - 1 if place < self.middle else place + 1
        return self.middle

    def over(self, place: int) -> bool:
        return place in (0, 2 * self.middle)


def at_the_left_end(place: int) -> bool:
    return place == 0


@contract(middle=one_of(20, 100, 300))
def the_first_step_sets_the_odds(middle):
    """However long the walk, it ends on the left exactly 7 times in 10."""
    return Walk(middle=middle).probability(at_the_left_end) == 0.7


@contract(game=Walk(middle=20))
def it_takes_very_long(game):
    """With 20 places a side, it takes 1,572,862 steps on average."""
    return game.length() == 1_572_862
