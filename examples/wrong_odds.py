"""Roll 0 to 99 and succeed at or below the stated chance. That is one point more than it says."""

from dataclasses import dataclass

from ruleproof import Game, Play, contract, known_failure


@dataclass(frozen=True)
class Attempt:
    succeeded: bool | None = None


class SkillCheck(Game[Attempt]):
    percent: int = 50

    def start(self, play: Play) -> Attempt:
        return Attempt()

    def step(self, s: Attempt, play: Play) -> Attempt:
        return Attempt(self.succeeds(play.roll("d100", range(100))))

    def over(self, s: Attempt) -> bool:
        return s.succeeded is not None

    def succeeds(self, roll: int) -> bool:
        return roll <= self.percent


class RepairedSkillCheck(SkillCheck):
    def succeeds(self, roll: int) -> bool:
        return roll < self.percent


def success(s: Attempt) -> bool:
    return s.succeeded is True


@known_failure("a roll equal to the chance succeeds")
@contract(percent=range(101))
def broken(percent):
    """A check succeeds exactly as often as it says."""
    return SkillCheck(percent).probability(success) == percent / 100


@contract(percent=range(101))
def repaired(percent):
    """A check succeeds exactly as often as it says."""
    return RepairedSkillCheck(percent).probability(success) == percent / 100
