"""Scripts that use `random`, compiled and in CPython, against an enumeration that replaces the module."""

import json
import textwrap
from collections import Counter
from fractions import Fraction

import pytest
from support import UNCOMPILED, file_results, ruleproof, write

HEAD = """
import heapq
from collections import Counter, deque
class Fled(Exception): pass
class Unit:
    def __init__(self, hp): self.hp = hp
    def hurt(self, n):
        self.hp -= n
        if self.hp < -1: raise Fled
class Knight(Unit):
    def hurt(self, n): super().hurt(max(0, n - 1))
GOLD = 0
"""
SCRIPTS = {
    "shared references": """
        a = Unit(4); b = a if random.randint(0, 2) else Knight(4)
        for _ in range(2): b.hp -= random.randint(0, 2)
        return a.hp * 10 + b.hp
    """,
    "exceptions": """
        foe, rounds = random.choice([Unit(3), Knight(2)]), 0
        try:
            while foe.hp > 0:
                foe.hurt(random.randint(2, 4)); rounds += 1
        except Fled: return -rounds
        finally: rounds = 9
        return foe.hp
    """,
    "a deck": """
        deck = [1, 1, 2, 3]; random.shuffle(deck)
        hand = [deck.pop(), deck.pop()]
        random.shuffle(deck)
        return max(hand) * 10 + deck.pop()
    """,
    "containers": """
        bag, last, heap = Counter(), deque(maxlen=2), []
        for _ in range(3):
            bag[n := random.randint(1, 3)] += 1; last.append(n); heapq.heappush(heap, -n)
        return max(bag.values()) * 100 + sum(last) * 10 - heapq.heappop(heap)
    """,
    "doubles": "return int(random.randint(27, 30) / 100 * 100) + (0.1 * random.randint(1, 3) > 0.3)",
    "a global": """
        global GOLD
        GOLD += random.randint(1, 2); print(f"{GOLD} gold")
        GOLD *= random.choice((1, 1, 5))
        return GOLD
    """,
}


class Undrawn(BaseException):
    pass


class Scripted:
    """Stands in for `random`. It gives the listed positions, and then says how many the next draw has."""

    def __init__(self, positions):
        self.positions = iter(positions)

    def choice(self, items):
        if (position := next(self.positions, None)) is None:
            raise Undrawn(len(items))
        return items[position]

    def randint(self, low, high):
        return self.choice(range(low, high + 1))

    def shuffle(self, items):
        left = list(items)
        items[:] = [left.pop(self.choice(range(len(left)))) for _ in items]


def brute_force(source):
    odds, waiting, code = Counter(), [((), Fraction(1))], compile(source, "script", "exec")
    while waiting:
        positions, weight = waiting.pop()
        exec(code, names := {"random": Scripted(positions), "print": str})
        try:
            odds[names["one_game"]()] += weight
        except Undrawn as draw:
            waiting += [((*positions, k), weight / draw.args[0]) for k in range(draw.args[0])]
    return odds


def script(name):
    return f"{HEAD}def one_game():\n" + textwrap.indent(textwrap.dedent(SCRIPTS[name]), " ")


def odds_of(tmp_path, source, *flags):
    ran = ruleproof(
        "odds", f"{write(tmp_path / 'sim.py', 'import random' + source)}:one_game", "--format", "json", *flags
    )
    return json.loads(ran.out)


@pytest.mark.parametrize("hindrance", ["pass", UNCOMPILED], ids=["compiled", "in CPython"])
@pytest.mark.parametrize("name", SCRIPTS)
def test_the_distribution_is_that_of_every_sequence_of_draws(tmp_path, name, hindrance, monkeypatch):
    if hindrance == "pass":
        monkeypatch.delattr("ruleproof.solvers.distribution.solve.snapshot_chains")
    source = script(name).replace("def one_game():\n", f"def one_game():\n {hindrance}\n")
    (found,) = odds_of(tmp_path, source)["distributions"]
    assert {bar["value"]: Fraction(bar["probability"]["exact"]) for bar in found["values"]} == brute_force(source)


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_sample_brackets_the_true_odds(tmp_path, name):
    (found,) = odds_of(tmp_path, script(name), "--sample", 5000)["distributions"]
    expected = brute_force(script(name))
    assert {bar["value"] for bar in found["values"]} == expected.keys()
    for bar in found["values"]:
        assert bar["probability"]["low"] <= expected[bar["value"]] <= bar["probability"]["high"]


@pytest.mark.parametrize("name", SCRIPTS)
def test_claims_about_a_simulation(tmp_path, name):
    expected = brute_force(script(name))
    top = max(expected)
    contracts = f"""
from ruleproof import simulation
@contract
def odds(): return simulation(one_game).probability(lambda n: n == {top}) == {expected[top]!r}
@contract
def bound(): return simulation(one_game).always(lambda n: n <= {top})
@contract
def tight(): return simulation(one_game).always(lambda n: n < {top})
"""
    results = file_results(write(tmp_path / "sim.py", f"import random{script(name)}{contracts}"), runs=5)
    assert [result.verdict for result in results.values()] == ["proved", "proved", "refuted"]


@pytest.mark.parametrize(
    ("body", "value", "odds"),
    [
        ("x = random.random(); return (x < 0.1) + (x < 0.35)", 1, Fraction(1, 4)),
        ("return int(random.uniform(2, 6) * 0.5)", 2, Fraction(1, 2)),
        ("return round(random.random() * 4)", 0, Fraction(1, 8)),
        ("return random.choices((1, 2), (0.1, 0.3))[0]", 1, Fraction(1, 4)),
        ("import numpy; return int(numpy.random.randint(1, 6))", 5, Fraction(1, 5)),
        ("return sum(n < 4 for n in random.sample(range(52), 2))", 2, Fraction(1, 221)),
        ("import numpy; return 0 if ~(numpy.random.rand(2)[0] < 0.75) else 5", 5, Fraction(3, 4)),
        ("import numpy; a, b = numpy.random.rand(2); return int((a < 0.5) + (b * 2 < 1))", 1, Fraction(3, 4)),
        ("import numpy; a, b = numpy.random.rand(2).tolist(); return (a < 0.5) + (b < 0.5)", 2, Fraction(1, 4)),
        ("import numpy; return int(~(random.random() < numpy.float64(0.25)))", 1, Fraction(3, 4)),
        ("x = random.random(); return (max(x, 0.25) == x) + (x * 2 > x + 0.5)", 1, Fraction(1, 4)),
        ("deck = [1, None, None]; draw = deck.pop; random.shuffle(deck); return draw() is None", True, Fraction(2, 3)),
        (
            "deck = [1, None]; cards = iter(deck); random.shuffle(deck); return next(cards) is None",
            True,
            Fraction(1, 2),
        ),
        (
            "deck = [1, 2]; (box := Box()).draw = deck.pop; random.shuffle(deck); return box.draw()",
            1,
            Fraction(1, 2),
        ),
        ("deck = [1, 2, 3]; random.shuffle(deck); return list.pop(deck)", 3, Fraction(1, 3)),
        ("hand = random.sample([1, 2, 3], 2); return type(hand) is list", True, Fraction(1)),
        ("random.seed(4); return random.randint(1, 6)", 6, Fraction(1, 6)),
        ("while (n := random.randint(1, 6)) < 3: pass\n return n", 6, Fraction(1, 4)),
    ],
)
def test_known_odds(tmp_path, body, value, odds):
    (found,) = odds_of(tmp_path, f"\nclass Box: pass\ndef one_game():\n {body}")["distributions"]
    assert [Fraction(bar["probability"]["exact"]) for bar in found["values"] if bar["value"] == value] == [odds]


def test_a_uniform_draw_equals_itself_once_it_is_decided(tmp_path):
    source = (
        "\ndef one_game():\n a, b = random.random(), random.uniform(0, 3) / 3\n return max(a, b) == b and float(a) == a"
    )
    (found,) = odds_of(tmp_path, source, "--sample", 2000)["distributions"]
    assert [bar["probability"]["low"] < 0.5 < bar["probability"]["high"] for bar in found["values"]] == [True, True]


def test_a_list_that_shrinks_in_a_cycle_stays_in_native_code(tmp_path, monkeypatch):
    monkeypatch.delattr("ruleproof.solvers.distribution.solve.snapshot_chains")
    monkeypatch.setattr("ruleproof.compiler.cyclic_loops.CyclicCompiler.is_too_costly", lambda *_: True)
    body = """
def one_game():
    foes, hp = [Unit(2), Unit(2), Unit(2)], 1
    while foes and hp:
        roll = random.randint(1, 3)
        foes[0].hp -= roll == 1
        hp -= roll == 2
        if foes[0].hp == 0: foes.pop(0)
    return hp
"""
    (found,) = odds_of(tmp_path, HEAD + body)["distributions"]
    assert [bar["probability"]["exact"] for bar in found["values"]] == ["63/64", "1/64"]
