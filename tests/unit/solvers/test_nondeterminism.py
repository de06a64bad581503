"""No verdict rests on one value of `random` or one reading of the clock."""

import pytest
from support import results_of

IMPORTS = "import copy, datetime, functools, logging, os, random, secrets, time, uuid, numpy as np"
SOURCES = [
    ("", "random.random()"),
    ("", "random.randint(0, x)"),
    ("from random import choice", "choice([1, 2])"),
    ("def luck(draw=random.random): return draw()", "luck()"),
    ("class Foe:\n rng = random\n clock = time.time", "Foe().rng.gauss(0, 1)"),
    ("class Foe:\n clock = time.time", "Foe().clock()"),
    ("", "getattr(random, 'ran' + 'dom')()"),
    ("", "eval('random.random()')"),
    ("d6 = functools.partial(random.randint, 1, 6)", "d6()"),
    ("", "random.Random().random()"),
    ("RNG = random.Random()", "RNG.randrange(5)"),
    ("", "random.SystemRandom().random()"),
    ("", "secrets.randbelow(5)"),
    ("", "os.urandom(1)"),
    ("", "os.getpid()"),
    ("", "uuid.uuid1()"),
    ("", "uuid.uuid4()"),
    ("", "np.random.rand()"),
    ("", "np.random.mtrand._rand.randint(5)"),
    ("", "np.random.default_rng().random()"),
    ("", "np.random.RandomState().rand()"),
    ("", "time.time_ns()"),
    ("", "time.process_time()"),
    ("", "time.localtime()"),
    ("", "time.gmtime(None)"),
    ("", "time.strftime('%Y')"),
    ("", "datetime.datetime.now()"),
    ("", "datetime.datetime.utcnow()"),
    ("", "datetime.datetime.today()"),
    ("", "datetime.date.today()"),
    ("", "np.datetime64('now')"),
    ("", "np.array([['2020-01-01', 'Today']], dtype='M8[D]')"),
    ("", "np.is_busday('today')"),
    ("@functools.cache\ndef boss(): return random.random()", "boss()"),
    ("@dataclass(frozen=True)\nclass Foe:\n luck: float = field(default_factory=random.random)", "Foe()"),
    ("RNG = random.Random(7)", "RNG.random()"),
    ("RNGS = {'loot': random.Random(7).random}", "RNGS['loot']()"),
    ("RNG = np.random.default_rng(7)", "RNG.random()"),
    ("RNGS = {'loot': np.random.default_rng(7)}", "RNGS['loot'].random()"),
]
UNCOMPILED_SOURCES = [
    ("@rules\ndef luck():\n try: return random.random()\n except Exception: return 0", "luck()"),
    ("", "np.array(['now']).astype('M8[s]')"),
    ("", "list(map(np.datetime64, ['now']))"),
    ("import statistics", "statistics.NormalDist().samples(1)"),
    ("@functools.cache\ndef rng(): return random.Random(7)", "rng().random()"),
]


def result_of(before, domain, condition):
    return results_of(f"{IMPORTS}\n{before}\n@contract(x={domain})\ndef promise(x):\n return {condition}")["promise"]


@pytest.mark.parametrize(("before", "call"), SOURCES + UNCOMPILED_SOURCES)
def test_luck_or_time_is_an_error_that_names_a_line_and_a_repair(before, call):
    result = result_of(before, "ints(1, 3)", f"{call} is not None")
    assert result.verdict == "error"
    assert ".py:" in result.message
    assert "play." in result.message or "input of the contract" in result.message


@pytest.mark.parametrize(("before", "call"), SOURCES)
def test_luck_or_time_on_a_branch_that_only_z3_finds_is_an_error(before, call):
    result = result_of(before, "ints()", f"3 * x + 1 != 987654322 or {call} is not None")
    assert result.verdict == "error"
    assert "play." in result.message or "input of the contract" in result.message


@pytest.mark.parametrize(
    "call",
    ["random.random()", "random.randint(1, 6)", "np.random.rand()", "np.random.default_rng()", "datetime.date.today()"],
)
def test_luck_or_time_on_a_rare_branch_that_does_not_compile_is_an_error(call):
    rule = f"def hit(x):\n try: return 3 * x + 1 != 987654322 or {call}\n finally: pass"
    result = result_of(rule, "ints()", "hit(x) is not None")
    assert result.verdict == "error"
    assert ".py:3: This line" in result.message
    assert result_of(rule, "ints(1, 3)", "hit(x) is not None").verdict == "proved"


def test_a_game_that_draws_through_an_attribute_is_an_error_at_that_line():
    source = """
        import random
        class Fighter:
            def __init__(self, rng=random): self.rng = rng
            def misses(self): return self.rng.random() < 0.0001
        class Swing(Game):
            def start(self, play): return 0
            def step(self, s, play): return 2 if Fighter().misses() else 1
        @contract
        def promise(): return Swing().always(lambda s: s != 2)
    """
    assert ".py:4: This line draws luck" in results_of(source)["promise"].message


@pytest.mark.parametrize(
    ("before", "condition"),
    [
        ("", "random.Random(7).randint(1, 100) == 42"),
        ("def roll():\n rng = random.Random()\n rng.seed(7)\n return rng.randint(1, 100)", "roll() == 42"),
        ("", "copy.deepcopy(random.Random(7)).randint(1, 100) == 42"),
        ("", "int(np.random.default_rng(7).integers(100)) == 94"),
        ("", "int(copy.deepcopy(np.random.default_rng(7)).integers(100)) == 94"),
        ("", "int(np.random.RandomState(7).randint(100)) == 47"),
        ("", "time.gmtime(0).tm_year == 1970 and time.localtime(10**6).tm_year == 1970"),
        ("", "time.strftime('%Y', time.gmtime(0)) == '1970'"),
        ("", "datetime.datetime.strptime('2020', '%Y').year == 2020"),
        ("", "str(np.datetime64('2020-01-01') + 1) == '2020-01-02' and len(np.array(['now'])) == 1"),
        ("", "logging.getLogger('rules').error('hit for %s', x) is None"),
        ("def unused(): return random.random()", "x > 0 or unused() > 0"),
    ],
)
def test_what_is_the_same_in_every_run_is_proved(before, condition):
    result = result_of(before, "ints(1, 3)", condition)
    assert result.verdict == "proved", result.message


@pytest.mark.parametrize("cache", ["cache", "lru_cache(8)"])
def test_a_cached_numpy_generator_rules_out_a_proof(cache):
    before = f"@functools.{cache}\ndef rng(): return np.random.default_rng(7)"
    result = result_of(before, "ints(1, 3)", "int(rng().integers(10**9)) > 0")
    assert result.verdict == "tested"
    assert "generator that outlives the call" in result.message
