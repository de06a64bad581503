"""A health bar in ordinary floats. Neither function has @rules, so both compute just as the game would."""

from math import floor

from ruleproof import contract, ints, known_failure

MAX_HP = 100


def percent_shown(hp: int) -> int:
    return floor(hp / MAX_HP * 100)


def repaired_percent_shown(hp: int) -> int:
    return hp * 100 // MAX_HP


@known_failure("29 / 100 * 100 is just under 29 in doubles")
@contract(hp=ints(0, MAX_HP))
def broken(hp):
    """With 100 hit points at most, the percentage shown is the hit points."""
    return percent_shown(hp) == hp


@contract(hp=ints(0, MAX_HP))
def repaired(hp):
    """With 100 hit points at most, the percentage shown is the hit points."""
    return repaired_percent_shown(hp) == hp
