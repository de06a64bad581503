"""Values that are equal stay apart wherever a rule can tell them apart: by class, by a field, or by identity."""

import pytest
from support import UNCOMPILED, file_results, ruleproof, write

TOP = """
import operator, random
from collections import namedtuple
from dataclasses import field, replace
from fractions import Fraction
@dataclass(frozen=True)
class Card:
    rank: int
    bonus: int = field(default=0, compare=False)
@dataclass(frozen=True)
class Plain:
    rank: int
Attack, Heal = namedtuple("Attack", "rank"), namedtuple("Heal", "rank")
def pair(rank): return (rank, 0)
STRIKE = Plain(1)
"""
MAKERS = ["Plain", "Attack", "pair"]


@pytest.fixture
def verdicts(tmp_path):
    def check(source, **options):
        found = file_results(write(tmp_path / "cards.py", TOP + source), runs=5, **options)
        return {name: result.verdict for name, result in found.items()}

    return check


@pytest.mark.parametrize("deal", ["random.shuffle(deck); card = deck.pop()", "card = random.sample(deck, 1)[0]"])
@pytest.mark.parametrize(
    ("deck", "is_last"),
    [
        ("[Attack(3), Attack(3), Heal(3)]", "isinstance(card, Heal)"),
        ("[Card(1, 0), Card(1, 0), Card(1, 5)]", "card.bonus == 5"),
        ("[(1,), (1,), (True,)]", "card[0] is True"),
        ("[0.0, 0.0, -0.0]", "str(card) == '-0.0'"),
    ],
)
def test_a_deal_keeps_apart_cards_that_compare_equal(verdicts, deck, is_last, deal):
    source = f"""
def last(): deck = {deck}; {deal}; return {is_last}
@contract
def third(): return simulation(last).probability(bool) == Fraction(1, 3)
@contract
def never(): return not last()
"""
    assert verdicts(source) == {"third": "proved", "never": "refuted"}


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize(
    "others",
    [
        "[card for card in hand if card is not hand[0]]",
        "[card for card in hand if not (hand is not card is hand[0])]",
        "[card for card in hand if operator.is_not(card, hand[0])]",
        "set(map(id, hand)) - {id(hand[0])}",
    ],
)
def test_a_shuffle_does_not_make_equal_cards_one_object(verdicts, make, others):
    source = f"""
def left():
    deck = [{make}(rank) for rank in (1, 1, 1, 2)]
    random.shuffle(deck)
    hand = deck[:3]
    return len({others})
@contract
def two(): return simulation(left).always(lambda n: n == 2)
"""
    assert verdicts(source) == {"two": "proved"}


def test_one_card_in_many_places_stays_one_object(verdicts):
    source = """
def strikes():
    deck = [STRIKE, STRIKE, Plain(1)]
    random.shuffle(deck)
    return deck.pop() is STRIKE
@contract
def odds(): return simulation(strikes).probability(bool) == Fraction(2, 3)
"""
    assert verdicts(source) == {"odds": "proved"}


TARGET = """
def is_same(a, b): return a is b
@dataclass(frozen=True)
class Fight:
    foes: tuple
    target: object = None
    hit_first: object = None
class G(Game):
    def start(self, play): return Fight(tuple({make}(rank) for rank in (1, 1)))
    def step(self, s, play):
        {hindrance}
        if s.target is None:
            return replace(s, target=s.foes[play.roll("target", (0, 1))])
        return replace(s, hit_first=is_same(s.target, s.foes[0]))
    def over(self, s): return s.hit_first is not None
@contract
def half(): return G().probability(lambda s: s.hit_first is True) == 0.5
@contract
def never_first(): return G().always(lambda s: s.hit_first is not True)
@contract
def never_second(): return G().always(lambda s: s.hit_first is not False)
"""


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("hindrance", ["pass", UNCOMPILED])
def test_states_that_differ_only_in_which_object_is_meant_are_not_merged(verdicts, make, hindrance):
    found = verdicts(TARGET.format(make=make, hindrance=hindrance))
    assert found == {"half": "proved", "never_first": "refuted", "never_second": "refuted"}


def test_a_failure_that_needs_one_of_two_equal_cards_is_replayed(tmp_path):
    source = """
def marked():
    deck = [Plain(rank) for rank in (1, 1, 1)]
    last = deck[-1]
    random.shuffle(deck)
    return deck.pop() is last
@contract
def never(): return simulation(marked).always(lambda found: not found)
"""
    rules = write(tmp_path / "cards.py", TOP + source)
    stored = tmp_path / "results.json"
    stored.write_text(ruleproof("check", rules, "--format", "json", "--no-cache").out)
    replayed = ruleproof("replay", stored)
    assert replayed.status == 1 and "no longer" not in replayed.text


@pytest.mark.parametrize(
    ("draw", "ideal"),
    [
        ("int(random.random() + 9e15) - 9 * 10**15", 0),
        ("int(random.uniform(9e15, 9e15 + 1)) - 9 * 10**15", 0),
        ("1 - int(random.random() * 2**60) % 2", 0.5),
    ],
)
def test_a_uniform_draw_has_only_the_digits_of_a_double(verdicts, draw, ideal):
    source = (
        f"def one(): return {draw} == 1\n@contract\ndef c(): return simulation(one).probability(bool) < {ideal + 0.2}"
    )
    assert verdicts(source, sample=400) == {"c": "refuted"}
