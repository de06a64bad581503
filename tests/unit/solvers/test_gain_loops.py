"""`no_gain_loop`: loops that last are refuted, gains that run out are not, and nothing else is claimed."""

import textwrap
from collections import deque
from itertools import product
from random import Random

import pytest
from support import ROOT, results_of, ruleproof


def economy(fields, step, holdings="(s.gold,)", start="S()", over="False", claim="game.no_gain_loop", more=""):
    """The source of a game. `fields` is like "gold=0 ore=0", and `step` returns `s` if it returns nothing else."""
    declared = "".join(f"    {name}: object = {value}\n" for name, value in (f.split("=") for f in fields.split()))
    return (
        f"@dataclass(frozen=True)\nclass S:\n{declared}"
        f"class G(Game):\n    def start(self, play):\n        return {start}\n"
        f"    def over(self, s):\n        return {over}\n"
        f"    def step(self, s, play):\n{textwrap.indent(textwrap.dedent(step), ' ' * 8)}\n        return s\n"
        f"{textwrap.dedent(more)}\n"
        f"@contract(game=G())\ndef promise(game):\n    return {claim}(lambda s: {holdings})\n"
    )


def decided(source, **options):
    return results_of(source, **{"max_states": 5000} | options)["promise"]


def draws(steps):
    return [draw.value for step in steps for draw in step.draws]


def loop_of(result):
    example = result.counterexample
    assert result.verdict == "refuted" and not result.raised, result.message
    return example.steps[example.loop + 1 :]


TRADE = """
    act = play.choose("act", ("buy", "sell"))
    if act == "buy" and s.gold >= {buy}:
        return replace(s, gold=s.gold - {buy}, gems=s.gems + 1)
    if act == "sell" and s.gems > 0:
        return replace(s, gold=s.gold + {sell}, gems=s.gems - 1)
"""
MACHINE = """
    act = play.choose("act", ("load", "run", "take", "sell"))
    if act == "load" and s.slot is None and s.gold >= 10:
        return replace(s, gold=s.gold - 10, slot="raw")
    if act == "run" and s.slot == "raw":
        return replace(s, slot="cut")
    if act == "take" and s.slot == "cut":
        return replace(s, slot=None, gems=s.gems + 1)
    if act == "sell" and s.gems > 0:
        return replace(s, gold=s.gold + {sell}, gems=s.gems - 1)
"""
BOTH = "(s.gold, s.gems)"
RICH = 'S(gold=play.any("gold", ints(0)))'
INCOME = "return replace(s, gold=s.gold + 1)"
UNCOMPILED = "return replace(s, gold={}(s.gold + math.gcd(s.gold + 1, s.gold), {}))"

LOOPS = {
    "income": (economy("gold=0", INCOME), 1),
    "a trade": (economy("gold=10 gems=0", TRADE.format(buy=10, sell=11), BOTH), 2),
    "a machine": (economy("gold=10 gems=0 slot=None", MACHINE.format(sell=11), BOTH), 4),
    "doubling": (economy("gold=1", "return S(2 * s.gold)"), 1),
    "two goods that feed each other": (economy("gold=1 gems=1", "return S(s.gold + s.gems, s.gold)"), 1),
    "interest, rounded down": (economy("gold=100", "return S(s.gold + s.gold * 3 // 100)"), 1),
    "exact interest": (economy("gold=1", "return S(s.gold * 1.05)"), 1),
    "creeping up to a bound": (economy("gold=0", "return S((s.gold + 100) / 2)"), 1),
    "a wage that rises": (economy("gold=0 day=1", "return S(s.gold + s.day, s.day + 1)"), 1),
    "a clock that goes round": (economy("gold=0 hour=0", "return S(s.gold + 1, (s.hour + 1) % 24)"), 1),
    "a weekly wage": (economy("gold=0 day=0", "return S(s.gold + (s.day % 7 == 6), s.day + 1)"), 7),
    "a field that settles late": (economy("gold=0 xp=0", "return S(s.gold + 1, min(s.xp + 1, 10**6))"), 1),
    "a price that stops rising in time": (
        economy("gold=0 price=1", "return S(s.gold + 100 - s.price, min(s.price + 1, 99))"),
        1,
    ),
    "a crop that takes long": (
        economy("gold=0 age=0", "return S(s.gold + 1, 0) if s.age == 99 else S(s.gold, s.age + 1)"),
        100,
    ),
    "a lucky draw": (
        economy("gold=5", 'if s.gold:\n    return S(s.gold + (9 if play.chance("win", 0.000001) else -1))'),
        1,
    ),
    "one number in a million": (
        economy("gold=0", 'if play.roll("ticket", range(10**6)) * 7 == 2_222_227:\n    return S(s.gold + 1)'),
        1,
    ),
    "a rounding slip in a large order": (
        economy(
            "gold=0 gems=0",
            """
            n = play.any("amount", ints(1))
            cost = 3 * n - n // 77_777 * (n % 1000 == 613)
            if play.choose("buy", (True, False)):
                return S(s.gold - cost, s.gems + n) if s.gold >= cost else s
            if s.gems >= n:
                return S(s.gold + 3 * n, s.gems - n)
            """,
            BOTH,
            RICH,
        ),
        2,
    ),
    "beside a stock of a million": (
        economy(
            "gold=0 stock=10**6 keys=0",
            """
            act = play.choose("act", ("sell", "search", "open"))
            if act == "sell" and s.stock > 0:
                return replace(s, gold=s.gold + 5, stock=s.stock - 1)
            if act == "search":
                return replace(s, keys=min(s.keys + 1, 6))
            if act == "open" and s.keys == 6:
                return replace(s, gold=s.gold + 1, keys=0)
            """,
        ),
        7,
    ),
    "after saving up": (
        economy(
            "gold=0 quests=700 gems=0 mine=False",
            """
            act = play.choose("act", ("quest", "waste", "buy gem", "buy mine", "dig"))
            if act == "quest" and s.quests > 0:
                return replace(s, gold=s.gold + 1, quests=s.quests - 1)
            if act in ("waste", "buy gem") and s.gold > 0:
                return replace(s, gold=s.gold - 1, gems=s.gems + (act == "buy gem"))
            if act == "buy mine" and s.gold >= 700:
                return replace(s, gold=s.gold - 700, mine=True)
            if act == "dig" and s.mine:
                return replace(s, gems=s.gems + 1)
            """,
            BOTH,
        ),
        1,
    ),
}

NO_LOOPS = {
    "a fair trade": economy("gold=0 gems=0", TRADE.format(buy=10, sell=10), BOTH, RICH),
    "a fee in fractions": economy("gold=0 gems=0", TRADE.format(buy=10, sell="10 * 0.97"), BOTH, RICH),
    "a fair machine": economy("gold=0 gems=0 slot=None", MACHINE.format(sell=10), BOTH, RICH),
    "a chest": economy("gold=0 opened=False", "if not s.opened:\n    return S(s.gold + 50, True)", start=RICH),
    "a stock of a million": economy("gold=0 stock=10**6", "if s.stock > 0:\n    return S(s.gold + 5, s.stock - 1)"),
    "any stock at all": economy(
        "gold=1 stock=0", "if s.stock > 0:\n    return S(2 * s.gold, s.stock - 1)", start='S(1, play.any("n", ints(0)))'
    ),
    "a rising price": economy(
        "gold=10 gems=0 price=1",
        TRADE.format(buy="s.price", sell="10**6").replace("s.gems + 1", "s.gems + 1, price=s.price + 1"),
        BOTH,
    ),
    "a last turn": economy("gold=1 turn=0", "return S(2 * s.gold, s.turn + 1)", over="s.turn == 1000"),
    "a fortune that wins": economy("gold=0", INCOME, over="s.gold >= 10**12"),
    "a capped wallet": economy("gold=0", "return S(min(s.gold + 7, 10**9))"),
    "a cap that can be overshot": economy("gold=0", "if s.gold < 10**9:\n    return S(s.gold + 7)"),
    "an endless calendar": economy("gold=0 day=0", "return S(s.day % 5, s.day + 1)"),
    "a fee on orders of any size": economy(
        "gold=0 gems=0",
        """
        n = play.any("amount", ints(1))
        if play.choose("buy", (True, False)):
            return S(s.gold - 3 * n - 1, s.gems + n) if s.gold > 3 * n else s
        if s.gems >= n:
            return S(s.gold + 3 * n - 1, s.gems - n)
        """,
        BOTH,
        RICH,
    ),
    "prices that change once": economy(
        "gold=0 gems=0 war=False",
        '    if play.chance("war", 0.1):\n        return replace(s, war=True)\n    price = 20 if s.war else 10'
        + TRADE.format(buy="price", sell="price"),
        BOTH,
        RICH,
    ),
    "a prize of any size, from tokens that run out": economy(
        "gold=0 tokens=0 chips=0",
        """
        act = play.choose("act", ("change", "change back", "spin"))
        if act == "change" and s.tokens > 0:
            return replace(s, tokens=s.tokens - 1, chips=s.chips + 5)
        if act == "change back" and s.chips >= 5:
            return replace(s, tokens=s.tokens + 1, chips=s.chips - 5)
        if act == "spin" and s.chips > 0:
            return replace(s, chips=s.chips - 1, gold=s.gold + play.any("prize", ints(0)))
        """,
        start='S(tokens=play.any("tokens", ints(0)))',
    ),
    "a gain that an assume stops": economy("gold=0", "assume(s.gold < 10**7)\n" + INCOME),
    "a small game that does not compile": economy("gold=0", UNCOMPILED.format("min", 500)),
}


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_that_lasts_is_refuted(name):
    source, length = LOOPS[name]
    assert len(loop_of(decided(source))) == length


@pytest.mark.parametrize("name", NO_LOOPS)
def test_a_game_whose_gains_run_out_is_proved(name):
    result = decided(NO_LOOPS[name])
    assert result.verdict == "proved", result.message


@pytest.mark.parametrize("name", ["income", "a machine", "a weekly wage"])
@pytest.mark.parametrize("engine", ["fuzz", "z3", "exhaustive"])
def test_only_z3_can_show_that_a_loop_lasts(name, engine):
    result = decided(LOOPS[name][0], engine=engine)
    assert result.verdict == ("refuted" if engine == "z3" else "unknown")
    assert {evidence.engine for evidence in result.evidence} <= {engine}


@pytest.mark.parametrize(("engine", "verdict"), [("fuzz", "tested"), ("z3", "proved"), ("exhaustive", "proved")])
def test_each_engine_alone_on_a_small_fair_game(engine, verdict):
    result = decided(economy("gold=30 gems=0", TRADE.format(buy=10, sell=9), BOTH), engine=engine)
    assert (result.verdict, {evidence.engine for evidence in result.evidence}) == (verdict, {engine})


def test_the_reason_gives_the_gain_of_a_round():
    assert decided(LOOPS["a trade"][0]).counterexample.reason == (
        "steps 1 to 2 can be repeated for ever, for gold +1 each round"
    )
    assert decided(LOOPS["doubling"][0]).counterexample.reason == (
        "step 1 can be repeated for ever, and each round gains: the first, gold +1"
    )


@pytest.mark.parametrize(
    ("name", "times"),
    [("a stock of a million", "1,000,000"), ("a capped wallet", "142,857,143"), ("a last turn", "999")],
)
def test_a_gain_that_repeats_and_stops_gets_a_note(name, times):
    (note,) = decided(NO_LOOPS[name]).notes
    assert f"repeats {times} times and then stops" in note


def test_a_one_off_gain_gets_no_note():
    assert decided(NO_LOOPS["a chest"]).notes == []


@pytest.mark.parametrize("claim", ["game.no_gain_loop", "~game.no_gain_loop"])
def test_a_loop_that_z3_cannot_follow_is_unknown_and_shown(claim):
    result = decided(economy("gold=0", UNCOMPILED.format("max", 0), claim=claim))
    assert result.verdict == "unknown"
    assert "may go on for ever" in result.message
    assert [step.state["gold"] for step in result.witnesses[0].steps] == [0, 1]
    assert any("gcd" in note for note in result.notes)


def test_negation_swaps_the_verdicts():
    fair, unfair = (
        decided(economy("gold=10 gems=0", TRADE.format(buy=10, sell=sell), BOTH, claim="~game.no_gain_loop"))
        for sell in (10, 11)
    )
    assert (fair.verdict, unfair.verdict, unfair.witnesses[0].loop) == ("refuted", "proved", 0)


def test_a_loop_too_deep_to_reach_is_not_proved():
    result = decided(economy("gold=0 day=0", "return S(s.gold + (s.day > 10**9), s.day + 1)"))
    assert result.verdict == "tested"
    assert "Z3 found no values for the holdings" in result.message


def test_a_loop_in_code_that_the_graph_leaves_out_is_not_proved():
    step = """
        n, size = 0, play.any("size", ints(0))
        while n < size and n < 300:
            n += 1
        if n == 300 and size % 9973 == 9000:
            return S(s.gold + 1)
    """
    assert decided(economy("gold=0", step), runs=10).verdict in ("tested", "unknown")


@pytest.mark.parametrize(("highest", "verdict"), [(10, "proved"), (11, "refuted"), (None, "refuted")])
def test_every_value_of_an_open_constant_counts(highest, verdict):
    more = f"""
        @policy("ask", price=ints(0, {highest}))
        def asking(_, price):
            return min(price, 50)
    """
    step = TRADE.format(buy=10, sell='play.choose("ask", range(51))')
    result = decided(economy("gold=10 gems=0", step, BOTH, claim="game.playing(asking).no_gain_loop", more=more))
    assert result.verdict == verdict
    assert verdict == "proved" or result.counterexample.constants["price"] > 10


@pytest.mark.parametrize("claim", ["game.no_gain_loop", "~game.no_gain_loop"])
@pytest.mark.parametrize("rest", [INCOME, "return s"])
def test_a_rule_that_raises_refutes_the_contract(claim, rest):
    step = f'1 // (play.any("n", ints(0)) * 3 - 370_371)\n{rest}'
    result = decided(economy("gold=0", step, claim=claim))
    assert (result.verdict, result.raised) == ("refuted", True)
    assert draws(result.counterexample.steps) == [123_457]


def test_holdings_that_raise_refute_the_contract():
    result = decided(economy("gold=9", "return S(max(0, s.gold - 1))", "(-90 // s.gold,)"))
    assert (result.verdict, result.raised, len(result.counterexample.steps)) == ("refuted", True, 10)


def test_holdings_that_raise_far_away_are_not_proved():
    assert decided(economy("gold=10**9", "return S(s.gold - 1)", "(s.gold + 0 // s.gold,)")).verdict == "tested"


@pytest.mark.parametrize("parts", [{"step": "assume(False)"}, {"step": INCOME, "over": "True"}])
def test_a_game_with_no_step_is_vacuous(parts):
    assert decided(economy("gold=0", **parts)).verdict == "vacuous"


@pytest.mark.parametrize(
    ("holdings", "repair"),
    [
        ("s.gold", "add a comma"),
        ("[s.gold]", "Write `(s.gold, s.wood)`"),
        ("()", "Write `(s.gold, s.wood)`"),
        ("(s.gold, 'gems')", "Count it"),
        ("(s.gold > 1,)", "int()"),
        ("(s.gold, (1, 2))", "Spread it"),
        ("(0,) * (1 + s.gold // 3)", "one place in the tuple"),
        ("(assume(s.gold < 2) or 0,)", "Move it to start() or step()"),
    ],
)
def test_malformed_holdings_are_an_error_with_the_line_and_the_repair(holdings, repair):
    source = economy("gold=0", "return S(min(s.gold + 1, 3))", holdings)
    result = decided(source)
    assert result.verdict == "error"
    assert f".py:{len(source.splitlines())}: The holdings" in result.message
    assert repair in result.message


def test_holdings_may_be_a_tuple_in_the_state():
    step = 'k = play.choose("pile", (0, 1))\nreturn S((s.piles[0] + k, s.piles[1] - 1 + k))'
    assert "piles[0] +1 each round" in decided(economy("piles=(0,0)", step, "s.piles")).counterexample.reason


def test_the_lathe_loop_is_craft_then_break():
    ran = ruleproof("check", ROOT / "examples" / "gain_loop.py", "--format", "json")
    start, *loop = ran.contracts["broken"]["counterexample"]["steps"]
    assert start["state"] == {"glass": 25, "bulbs": 0}
    assert [draw["value"] for step in loop for draw in step["draws"]] == ["craft", "break"]
    assert ran.contracts["repaired"]["verdict"] == "proved"


def test_the_bulk_price_is_first_wrong_one_purchase_past_the_cap():
    ran = ruleproof("check", ROOT / "examples" / "bulk_price.py", "--format", "json")
    assert ran.contracts["broken"]["counterexample"]["steps"][-1]["state"]["bought"] == (5000 - 100) // 2 + 2
    assert ran.contracts["repaired"]["verdict"] == "proved"


WORKSHOP = """
    RECIPES = {recipes}

    class Workshop(Game):
        def start(self, play):
            return {start}

        def step(self, s, play):
            needs, gives = play.choose("recipe", RECIPES)
            if all(have >= need for have, need in zip(s, needs)):
                return tuple(have - need + give for have, need, give in zip(s, needs, gives))
            return s

    @contract(game=Workshop())
    def promise(game):
        return game.no_gain_loop(lambda s: s[:3])
"""


def random_recipes(random):
    """Over three goods, and a licence that some recipes use up and none gives."""

    def basket():
        return [random.choice((0, 0, 1, 2, 3)) for _ in range(3)]

    return tuple(((*basket(), int(random.random() < 0.2)), (*basket(), 0)) for _ in range(3))


def crafted(state, recipe):
    needs, gives = recipe
    if any(have < need for have, need in zip(state, needs, strict=True)):
        return state
    return tuple(have - need + give for have, need, give in zip(state, needs, gives, strict=True))


def richer(before, after):
    return before != after and all(a <= b for a, b in zip(before, after, strict=True))


def grows_from(start, recipes):
    """Karp and Miller's test: either the states run out, or one covers a state on the way to it."""
    seen, ways = {start}, deque([[start]])
    while ways:
        way = ways.popleft()
        for state in {crafted(way[-1], recipe) for recipe in recipes} - seen:
            if any(richer(earlier, state) for earlier in way):
                return True
            seen.add(state)
            ways.append([*way, state])
    return False


def grows_from_plenty(recipes):
    """With plenty of everything, any mix of recipes can be made. By Cramer's rule, no count needs to pass 18."""
    nets = [[give - need for need, give in zip(*recipe, strict=True)] for recipe in recipes]
    return any(
        richer((0,) * 4, tuple(a * x + b * y + c * z for x, y, z in zip(*nets, strict=True)))
        for a, b, c in product(range(19), repeat=3)
    )


@pytest.mark.parametrize("seed", range(24))
def test_random_workshops_against_an_oracle(seed):
    random = Random(seed)
    recipes, start = random_recipes(random), tuple(random.randint(0, 6) for _ in range(4))
    plenty = seed % 2
    opening = 'tuple(play.any("stock", ints(0)) for _ in range(4))' if plenty else start
    result = decided(WORKSHOP.format(recipes=recipes, start=opening), runs=20)
    grows = grows_from_plenty(recipes) if plenty else grows_from(start, recipes)
    assert result.verdict == ("refuted" if grows else "proved"), (recipes, start, result.message)
    if grows:
        block, state = draws(loop_of(result)), tuple(result.counterexample.steps[result.counterexample.loop].state)
        for _ in range(100):
            before = state
            for recipe in block:
                state = crafted(state, recipe)
            assert richer(before[:3], state[:3])
