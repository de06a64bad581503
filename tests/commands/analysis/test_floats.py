"""`check --floats`. The oracle is the same arithmetic in plain Python, which has doubles."""

import math
from fractions import Fraction
from random import Random

import pytest
from support import module_from, ruleproof, write

from ruleproof.language.core.float_mode import in_doubles


def floats(folder, source, *flags):
    ran = ruleproof("check", write(folder / "rules.py", source), "--floats", "--format", "json", *flags, cwd=folder)
    return ran, ran.json["floats"]


def values(drift):
    return {each["expression"]: (each["exact"], each["double"]) for each in drift["values"]}


def test_exact_functions_in_doubles_give_what_undecorated_ones_do():
    random = Random(1)

    def expression(depth):
        if depth == 0:
            return random.choice(["x", "n", "0.1", "0.29", "3", "RATE", "Item().weight", "RATES[n % 2]", "100"])
        a, b = expression(depth - 1), expression(depth - 1)
        forms = [
            f"{a} + {b}",
            f"{a} - {b}",
            f"{a} * {b}",
            f"{a} / (abs({b}) + 1)",
            f"math.floor({a} * 10)",
            f"max({a}, {b})",
            f"{a} % 0.7",
            f"{a} ** 2",
        ]
        return f"({random.choice(forms)})"

    header = "RATE, RATES = 1.12, (0.07, 1.1)\n@dataclass(frozen=True)\nclass Item: weight: float = 0.3\n"
    module = module_from(header + "".join(f"def f{k}(x, n): return {expression(3)}\n" for k in range(200)))
    differing = 0
    for k in range(200):
        plain, n = getattr(module, f"f{k}"), random.randint(0, 50)
        exact, x = module.rules(plain), Fraction(random.randint(0, 500), 100)
        before = exact(x, n)
        with in_doubles():
            assert repr(exact(x, n)) == repr(plain(float(x), n))
        assert exact(x, n) == before
        differing += float(before) != plain(float(x), n)
    assert differing > 40


def test_29_cents_are_not_29_cents(tmp_path):
    ran, found = floats(tmp_path, "@contract(n=ints(0))\ndef cents(n): return math.floor(n * 0.29 * 100) == 29 * n")
    (failure,) = found["failures"]
    assert (ran.status, ran.contracts["cents"]["verdict"], ran.contracts["cents"]["passed"]) == (1, "proved", False)
    assert failure["run"]["inputs"] == {"n": 1}
    assert values(failure)["n * 0.29 * 100"] == (29, repr(1 * 0.29 * 100))
    assert values(failure)["math.floor(n * 0.29 * 100)"] == (29, 28)


def test_z3_finds_the_one_input_on_the_edge(tmp_path):
    source = """
        @rules
        def affords(gold, n): return gold >= n * 1.12
        @contract(gold=ints(0))
        def fair(gold): return affords(gold, 654_300) == (100 * gold >= 112 * 654_300)
    """
    assert 654_300 * 1.12 > 732_816
    (failure,) = floats(tmp_path, source)[1]["failures"]
    assert (failure["run"]["inputs"], failure["run"]["engine"]) == ({"gold": 732_816}, "z3")
    assert floats(tmp_path, source, "--engine", "fuzz")[0].status == 0


SHOP = """
class Shop(Game[tuple]):
    def start(self, play): return play.any("gold", ints(0)), 0, False
    def step(self, s, play):
        gold, day, owns = s
        return gold, day + 1, owns or (day == 2 and gold >= 654_300 * 1.12)
    def over(self, s): return s[1] == 3
@contract(game=Shop())
def c(game): return game.always(lambda s: {})
"""


def test_z3_finds_the_one_run_on_the_edge(tmp_path):
    ran, found = floats(tmp_path, SHOP.format("s[1] < 3 or s[2] == (100 * s[0] >= 112 * 654_300)"))
    (failure,) = found["failures"]
    assert (ran.status, failure["step"], failure["location"]["line"]) == (1, 3, 6)
    assert failure["run"]["steps"][-1]["state"] == [732_816, 3, False]


def test_a_run_that_only_differs_is_a_note(tmp_path):
    ran, found = floats(tmp_path, SHOP.format("s[1] <= 3"))
    assert (ran.status, found["failures"]) == (0, [])
    assert values(found["differences"][0])["state[2]"] == (True, False)


TIPS = """
class Tips(Game[tuple]):
    def start(self, play): return 0, 0
    def step(self, s, play): return s[0] + 1, s[1] + ({tip} if play.chance("tip", 1 / 3) else 0)
    def over(self, s): return s[0] == 8
@contract(game=Tips())
def c(game): return {claim}
"""
CLAIMS = [
    "game.probability(lambda s: s[1] >= 8 * {tip}) == 1 / 3**8",
    "game.sometimes(lambda s: s[1] == 8 * {tip})",
    "game.each_step(lambda a, b: b[1] - a[1] in (0, {tip}))",
    "game.always(lambda s: (0, 1, 2, 3, 4, 5, 6, 7, 8)[[k * {tip} for k in range(9)].index(s[1])] >= 0)",
]


@pytest.mark.parametrize("claim", CLAIMS)
@pytest.mark.parametrize(("tip", "status"), [(0.1, 1), (0.125, 0)])
def test_each_kind_of_claim_fails_in_doubles_unless_its_numbers_fit_them(tmp_path, claim, tip, status):
    ran, found = floats(tmp_path, TIPS.format(tip=tip, claim=claim.format(tip=tip)))
    assert (ran.contracts["c"]["verdict"], ran.status, len(found["failures"])) == ("proved", status, status)


def test_a_cached_rule_is_not_answered_from_the_exact_run(tmp_path):
    source = """
        import functools
        @functools.cache
        @rules
        def cents(n): return math.floor(n * 0.29 * 100)
        @contract(n=ints(0, 5))
        def c(n): return cents(n) == 29 * n
    """
    assert floats(tmp_path, source)[0].status == 1


ON_IMPORT = {
    "a closure": "@rules\ndef at(rate): return lambda n: math.floor(n * rate * 100)\ncents = at(0.29)",
    "a table": (
        "@rules\ndef price(n): return math.floor(n * 0.29 * 100)\nPRICES = tuple(map(price, range(9)))\n"
        "def cents(n): return PRICES[n]"
    ),
    "a fraction": "EACH = math.floor(Fraction(29, 100) * 100)\ndef cents(n): return n * EACH",
    "a fraction in a plain function": "def cents(n): return math.floor(n * Fraction(29, 100) * 100)",
    "a constant": "@rules\ndef rate(): return 0.29 * 100\nRATE = rate()\ndef cents(n): return math.floor(n * RATE)",
}


@pytest.mark.parametrize("name", ON_IMPORT)
def test_what_the_rules_work_out_on_import_is_in_doubles_too(tmp_path, name):
    ran, found = floats(tmp_path, f"{ON_IMPORT[name]}\n@contract(n=ints(0, 8))\ndef c(n): return cents(n) == 29 * n")
    (failure,) = found["failures"]
    assert (ran.status, failure["run"]["inputs"]) == (1, {"n": 1})
    assert (29, math.floor(0.29 * 100)) in values(failure).values()


def test_a_game_that_ends_only_in_exact_numbers_does_not_pass(tmp_path):
    source = """
        class Cooldown(Game):
            def start(self, play): return 1
            def step(self, left, play): return left - 0.1
            def over(self, left): return left == 0
        @contract
        def it_ends(): return Cooldown().ends()
    """
    ran, found = floats(tmp_path, source, "--max-states", 500)
    assert (ran.status, [each["id"] for each in found["undecided"]]) == (3, ["rules/it_ends"])


@pytest.mark.parametrize("test", ["weight == SWORD", "weight in NAMES", "weight == Armoury().sword"])
def test_a_plain_function_never_compares_a_double_with_a_fraction(tmp_path, test):
    source = f"""
        SWORD = Fraction(1, 10)
        NAMES = {{SWORD: "sword"}}
        class Armoury(Model):
            sword: float = 0.1
        def is_sword(weight): return {test}
        @contract
        def c(): return is_sword(0.1)
    """
    ran, found = floats(tmp_path, source)
    assert (ran.status, found["failures"]) == (0, [])


def test_a_domain_holds_the_doubles_of_its_values(tmp_path):
    source = """
        DOMAINS = ints(0, 1), numbers(0, 0.1), numbers(0, 1, 0.1), one_of(0.1, 1)
        @contract
        def c(): return [[x in each for each in DOMAINS].count(True) for x in (0.1, 1.0, 0.15)] == [3, 3, 0]
    """
    ran, found = floats(tmp_path, source)
    assert (ran.status, found["failures"]) == (0, [])


def test_the_inputs_on_an_edge_are_counted(tmp_path):
    file = write(tmp_path / "half.py", "@contract(n=ints(0))\ndef c(n): return n * 0.5 >= 100 or n < 200")
    summary = ruleproof("check", file, "--floats", "-v").out
    assert " of them on an edge" in summary and " 0 of them" not in summary


def test_a_player_whose_moves_are_worked_out_is_solved_again_in_doubles(tmp_path):
    source = """
    class Purse(Game):
        coin: Number = 0.25
        def start(self, play): return 0, 0
        def step(self, s, play): return s[0] + 1, s[1] + self.coin * play.choose("coins", (0, 1))
        def over(self, s): return s[0] == 3
        def saved(self, s): return s[1] == 3 * self.coin and s[1] in (0.75, 0.3)
    def can_save(game): return game.playing(best_play(game.probability(game.saved).max())).probability(game.saved) == 1
    @contract
    def quarters(): return can_save(Purse())
    @contract
    def dimes(): return can_save(Purse(coin=0.1))
    @contract
    def searched(): return Purse().playing(strong_play(lambda s, _: s[1])).always(lambda s: s[0] < 4)
    """
    file = write(tmp_path / "a.py", source)
    out = ruleproof("check", file, "--floats").out
    assert "fails in doubles  a/dimes" in out and "in doubles  a/quarters" not in out and "KeyError" not in out
    assert "unknown in doubles" in ruleproof("check", file, "--floats", "-k", "searched", "--max-states", 1).out
