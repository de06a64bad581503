"""No verdict rests on one value of `random` or one reading of the clock."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from support import file_results, results_of, write

IMPORTS = "import copy, datetime, functools, logging, os, random, secrets, time, uuid, numpy as np"
DRAWS = [
    ("", "random.random() < 0.5"),
    ("", "random.randint(0, 1)"),
    ("from random import choice", "choice([0, 1])"),
    ("def luck(draw=random.random): return draw()", "luck() < 0.5"),
    ("class Foe:\n rng = random\n clock = time.time", "Foe().rng.gauss(0, 1) < 0"),
    ("", "getattr(random, 'ran' + 'dom')() < 0.5"),
    ("", "eval('random.random()') < 0.5"),
    ("coin = functools.partial(random.randint, 0, 1)", "coin()"),
    ("", "random.Random().random() < 0.5"),
    ("RNG = random.Random()", "RNG.randrange(5)"),
    ("", "random.SystemRandom().random() < 0.5"),
    ("", "np.random.rand() < 0.5"),
    ("", "np.random.default_rng().random() < 0.5"),
    ("@dataclass(frozen=True)\nclass Foe:\n luck: float = field(default_factory=random.random)", "Foe().luck < 0.5"),
    ("RNG = random.Random(7)", "RNG.random() < 0.5"),
    ("RNGS = {'loot': random.Random(7).random}", "RNGS['loot']() < 0.5"),
    ("RNG = np.random.default_rng(7)", "RNG.random() < 0.5"),
    ("RNGS = {'loot': np.random.default_rng(7)}", "RNGS['loot'].random() < 0.5"),
    ("@rules\ndef luck():\n try: return random.random()\n except Exception: return 0", "luck() < 0.5"),
    ("import statistics", "statistics.NormalDist().samples(1)[0] < 0"),
]
SOURCES = [
    ("class Foe:\n clock = time.time", "Foe().clock()"),
    ("", "secrets.randbelow(5)"),
    ("", "os.urandom(1)"),
    ("", "os.getpid()"),
    ("", "uuid.uuid1()"),
    ("", "uuid.uuid4()"),
    ("", "np.random.mtrand._rand.randint(5)"),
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
]
UNCOMPILED_SOURCES = [
    ("", "np.array(['now']).astype('M8[s]')"),
    ("", "list(map(np.datetime64, ['now']))"),
    ("@functools.cache\ndef rng(): return random.Random(7)", "rng().random()"),
    ("@functools.lru_cache(8)\ndef rng(): return np.random.default_rng(7)", "rng().random()"),
]


def result_of(before, domain, condition):
    source = f"{IMPORTS}\n{before}\n@contract(x={domain})\ndef promise(x):\n return {condition}"
    with TemporaryDirectory() as folder:
        return file_results(write(Path(folder) / "rules.py", source))["promise"]


@pytest.mark.parametrize(("before", "toss"), DRAWS)
def test_a_promise_is_about_every_outcome_of_random(before, toss):
    for condition in (f"bool({toss})", f"not ({toss})"):
        assert result_of(before, "ints(1, 3)", condition).verdict == "refuted"


@pytest.mark.parametrize(("before", "toss"), DRAWS)
def test_random_on_a_rare_branch_is_never_taken_for_one_value(before, toss):
    for condition in (f"bool({toss})", f"not ({toss})"):
        assert result_of(before, "ints()", f"3 * x + 1 != 987654322 or {condition}").verdict in ("refuted", "tested")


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
    ["os.urandom(1)", "datetime.date.today()"],
)
def test_luck_or_time_on_a_rare_branch_that_does_not_compile_is_an_error(call):
    rule = f"def hit(x):\n with memoryview(b''): return 3 * x + 1 != 987654322 or {call}"
    result = result_of(rule, "ints()", "hit(x) is not None")
    assert result.verdict == "error"
    assert ".py:4: This line" in result.message
    assert result_of(rule, "ints(1, 3)", "hit(x) is not None").verdict == "proved"


def test_a_game_that_draws_through_an_attribute_has_that_line_in_its_run():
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
    (draw,) = results_of(source)["promise"].counterexample.steps[-1].draws
    assert ".py:4, against 0.0001" in draw.name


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
