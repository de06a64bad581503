"""Five tiers of encounter budget, each adjusted for the party's size. For a small party, two can swap places."""

from itertools import pairwise

from ruleproof import Model, contract, ints, known_failure


class Budgets(Model):
    for_four: tuple[int, ...] = (40, 60, 80, 120, 160)
    a_player: tuple[int, ...] = (10, 20, 20, 30, 40)

    def for_party(self, size: int) -> list[int]:
        return [base + (size - 4) * change for base, change in zip(self.for_four, self.a_player, strict=True)]

    def in_order(self, size: int) -> bool:
        return all(easier <= harder for easier, harder in pairwise(self.for_party(size)))


@known_failure("the second tier falls faster than the first")
@contract(budgets=Budgets(), size=ints(1))
def broken(budgets, size):
    """A harder tier never has a smaller budget, for a party of any size."""
    return budgets.in_order(size)


@contract(budgets=Budgets(a_player=(10, 15, 20, 30, 40)), size=ints(1))
def repaired(budgets, size):
    """A harder tier never has a smaller budget, for a party of any size."""
    return budgets.in_order(size)
