"""Values among hundreds of names or rows, which compile to tables, and fields that shift along."""

from random import Random

import pytest
from cpython_oracle import Compiled
from support import module_from, results_of

from ruleproof import ints
from ruleproof.compiler.ir.evaluate import in_order
from ruleproof.compiler.symbolic.core.concretise import terms_in

CARDS = """
    from enum import StrEnum

    class Card(NamedTuple):
        name: str
        cost: int
        odds: object
        rare: bool
        tags: frozenset
        costs: tuple
        upgrade: object

    NAMES = tuple(f"card {k * 37 % SIZE}" for k in range(SIZE))
    CARDS = tuple(
        Card(n, k % 7, Fraction(1, 1 + k % 5) if k % 3 else k, k % 4 == 0, frozenset("abc"[: k % 4]), (k,) * (k % 3),
             NAMES[k - 1] if k % 2 else None)
        for k, n in enumerate(NAMES)
    )
    BY_NAME = {card.name: card for card in CARDS}
    SOME = {card.name: card.cost for card in CARDS[::2]}
    BY_ID = {3 * k: card for k, card in enumerate(CARDS)}
    ODDS = tuple(Fraction(1, k + 1) for k in range(SIZE))
    Plain = Enum("Plain", {f"p{k}": k * k for k in range(SIZE)})
    Whole = IntEnum("Whole", {f"w{k}": k * 7 % SIZE for k in range(SIZE)})
    Text = StrEnum("Text", {f"t{k}": name for k, name in enumerate(NAMES)})
    PLAIN, WHOLE, TEXT = tuple(Plain), tuple(Whole), tuple(Text)
    MIXED = tuple((NAMES[k], PLAIN[k], WHOLE[k], TEXT[k], k, None, CARDS[k], True)[k % 8] for k in range(SIZE))

    def sometimes_bound(i, j):
        if i % 3:
            name = NAMES[j]
        return name

    def changes_a_list(i, j):
        lists = [[k] for k in range(40)]
        lists[i % 40].append(j)
        return tuple(lists[j % 40])

    def checked(name, j):
        assume(SOME.get(name) != 2)
        return 10 // (SOME[name] - j % 7)
"""
SMALL = [
    "CARDS[i]",
    "BY_NAME[NAMES[i]].cost + BY_NAME[CARDS[j].name].odds",
    "BY_NAME[CARDS[i].upgrade]",
    "SOME[NAMES[i]]",
    "SOME.get(NAMES[i], NAMES[j])",
    "BY_ID.get(i + j)",
    "NAMES[i] in SOME, NAMES.index(CARDS[j].name)",
    "NAMES[i] == CARDS[j].upgrade, NAMES[i] != 'card 3', CARDS[i] == CARDS[j]",
    "NAMES[i] < NAMES[j], WHOLE[i] >= WHOLE[j], WHOLE[i] > j, NAMES[i] <= 'card 5'",
    "tuple(sorted([NAMES[i], NAMES[j], 'card 2']))",
    "PLAIN[i] is PLAIN[j], PLAIN[i].value, PLAIN[j].name, CARDS[i].upgrade is None",
    "TEXT[i] == NAMES[j], WHOLE[i] + 1",
    "NAMES[i] if i < j else PLAIN[j] if j % 2 else CARDS[i]",
    "f'{NAMES[i]}!', len(NAMES[j]), NAMES[i].upper(), bool(CARDS[j].upgrade)",
    "sometimes_bound(i, j)",
]
OTHERS = [
    "ODDS[i]",
    "MIXED[i] == MIXED[j]",
    "MIXED[i] == j, WHOLE[i] == j",
    "MIXED[i].cost",
    "CARDS[i] in CARDS[::3]",
    "NAMES[i] in frozenset((NAMES[j], 'card 1'))",
    "changes_a_list(i, j)",
    "checked(NAMES[i], j)",
]


def compiled(expression, size):
    module = module_from(f"    SIZE = {size}\n{CARDS}\n    @rules\n    def f(i, j):\n        return {expression}\n")
    return Compiled(module.f, ints(-2, size), ints(0, size - 1))


@pytest.mark.parametrize("expression", SMALL + OTHERS)
def test_tables_agree_with_cpython(expression):
    size, random = 80, Random(expression)
    cases = [(i, min(size - 1, random.choice((abs(i), i + 1, random.randrange(size))) % size)) for i in range(-2, 81)]
    endings = compiled(expression, size).check(cases, z3_every=12)
    assert endings["gives"] and (not endings["cut"] or "MIXED" in expression)


@pytest.mark.parametrize("expression", SMALL)
def test_the_terms_do_not_grow_with_the_table(expression):
    found = compiled(expression, 300)
    assert len(in_order([*terms_in(found.value), found.abnormal.any])) < 150


DUEL = """
    NAMES = {names}
    DAMAGE = {{name: 1 + k % 3 for k, name in enumerate(NAMES)}}

    @policy("cast")
    def strongest(hand):
        return max(hand, key=lambda name: DAMAGE[name])

    class Duel(Game):
        def start(self, play):
            return None, 0

        def step(self, s, play):
            drawn = play.roll("draw", NAMES)
            if s[0] is None:
                return drawn, 0
            hand = (s[0], NAMES[1])
            return None, DAMAGE[play.choose("cast", hand, sees=hand)]

        def over(self, s):
            return s[1] > 0

    @contract
    def odds():
        return Duel().playing(strongest).probability(lambda s: s[1] == 3) == 1 / 3
"""


@pytest.mark.parametrize(
    "names", ["tuple(f'card {k}' for k in range(2100))", "tuple(Enum('Card', [f'c{k}' for k in range(300)]))"]
)
def test_a_state_holds_one_of_many_names(names):
    result = results_of(DUEL.format(names=names), runs=5)["odds"]
    assert (result.verdict, result.notes) == ("proved", [])


SHIFTING = """
    Belt = NamedTuple("Belt", [(f"f{{k}}", object) for k in range({size})])

    class Shifting(Game):
        def start(self, play):
            return {make}(*{first})

        def step(self, s, play):
            return {make}({new}, *s[:-1])

    def row(*items):
        return items

    @contract
    def holds():
        return Shifting().always(lambda s: s[-1] != 500)
"""


@pytest.mark.parametrize(
    ("make", "size", "first", "new"),
    [
        ("Belt", 120, "[0] * 120", "play.roll('d6', range(1, 7))"),
        ("row", 300, "[None] * 300", "play.roll('item', ('ore', 'coal'))"),
        ("row", 70, "[str(k) for k in range(70)]", "s[-1]"),
    ],
)
def test_fields_that_shift_along_compile(make, size, first, new):
    result = results_of(SHIFTING.format(make=make, size=size, first=first, new=new), runs=5)["holds"]
    assert (result.verdict, result.notes) == ("proved", [])


def test_a_state_that_keeps_growing_is_still_refused():
    result = results_of(SHIFTING.format(make="row", size=1, first="['']", new="s[0] + 'x'"), runs=5, engine="z3")
    assert "a state that keeps growing" in result["holds"].notes[0]
