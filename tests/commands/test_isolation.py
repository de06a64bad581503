"""A contract's verdict does not depend on the contracts before it, nor on luck that was drawn on import."""

import os
from contextlib import closing

import pytest
from support import in_words, write

from ruleproof.runner.workers import tasks
from ruleproof.runner.workers.session import RestartWorker, WorkerSession
from ruleproof.solvers.base.options import Options

# What the file sets up, a change, and a condition that is true only until that change.
CHANGES = [
    ("D = {'imp': 0}", "D['imp'] = 1", "D['imp'] == 0"),
    ("D = {'imp': 0}", "D['orc'] = D.pop('imp')", "'imp' in D"),
    ("D = {'imp': 0}", "D['imp'] = False", "D['imp'] is not False"),
    ("A, B = [1], []", "B.append(A.pop())", "len(A) == 1"),
    ("S = ({'tags': {1}},)", "S[0]['tags'].add(2)", "len(S[0]['tags']) == 1"),
    ("class Foe: pass\nF = Foe()\nF.hp = 1", "setattr(F, 'hp', 2)", "F.hp == 1"),
    ("class Foe: __slots__ = ('hp',)\nF = Foe()\nF.hp = 1", "setattr(F, 'hp', 2)", "F.hp == 1"),
    ("class Foe: hp = 1", "setattr(Foe, 'hp', 2)", "Foe.hp == 1"),
    ("N = 1", "globals()['N'] = 2", "N == 1"),
    ("def make(n): return lambda: n\nf = make(1)", "f.__closure__[0].cell_contents = 2", "f() == 1"),
    ("def log(x, seen=[]):\n seen += x\n return seen", "log([1])", "not log([])"),
    ("W = [iter([1, 2])]", "next(W[0])", "W[0].__length_hint__() == 2"),
    ("W = [(n for n in (1, 2))]", "next(W[0])", "not W[0].gi_suspended"),
    ("import numpy\nA = numpy.zeros(2, int)", "A[0] = 1", "int(A[0]) == 0"),
    ("import os", "os.environ['HARD_MODE'] = '1'", "'HARD_MODE' not in os.environ"),
    ("import decimal", "decimal.getcontext().prec = 3", "decimal.getcontext().prec == 28"),
    ("import functools\n@functools.cache\ndef deck(): return [1]", "deck().append(2)", "len(deck()) == 1"),
    ("import functools\n@functools.cache\ndef deck(): return [1]\ndeck()", "deck().append(2)", "len(deck()) == 1"),
    ("import balance", "balance.COST.clear()", "len(balance.COST) == 1"),
    ("def cost():\n import balance\n return balance.COST", "cost().clear()", "len(cost()) == 1"),
    ("D = {k: 0.5 for k in range(99)}", "D[0] = 1", "D[0] == 0.5"),
]


@pytest.fixture
def session():
    with closing(WorkerSession({})) as session:
        yield session


def decide(session, file, name):
    return tasks.decide(session, lambda _: None, file, name, name, Options(runs=5))[0]


def two_contracts(folder, before, change, condition):
    source = f"{before}\n@contract\ndef first():\n {change}\n return True\n@contract\ndef second(): return {condition}"
    return write(folder / "shop.py", source)


@pytest.mark.parametrize(("before", "change", "condition"), CHANGES)
def test_a_change_does_not_reach_the_next_contract(tmp_path, session, before, change, condition):
    write(tmp_path / "balance.py", "COST = {'imp': 0}")
    file = two_contracts(tmp_path, before, change, condition)
    loaded = session.open(file)
    with session.overriding():
        loaded.contracts["first"]()
        assert not loaded.contracts["second"]()
    assert decide(session, file, "second").verdict == "proved"
    assert "HARD_MODE" not in os.environ


def test_a_contract_that_changes_a_price_does_not_hide_a_free_card(tmp_path, session):
    file = two_contracts(tmp_path, "COST = {'imp': 0}", "COST['imp'] = 1", "min(COST.values()) > 0")
    assert [decide(session, file, name).verdict for name in ("first", "second")] == ["tested", "refuted"]


def test_a_file_that_no_contract_changes_is_imported_once(tmp_path, session):
    (tmp_path / "cards.csv").write_text("cost\n1\n2\n")
    before = (
        "import functools, logging, numpy\ndice(2, 6)\nLOG, GRID = logging.getLogger('shop'), numpy.zeros(3)\n"
        "@dataclass(frozen=True)\nclass Card: cost: int\nCARDS = table('cards.csv', Card)\n"
        "@functools.cache\ndef total(): return sum(card.cost for card in CARDS)"
    )
    file = two_contracts(tmp_path, before, "LOG.info('%s', replace(CARDS[0], cost=total()))", "total() == 3")
    loaded = session.open(file)
    assert [decide(session, file, name).verdict for name in ("first", "second")] == ["proved", "proved"]
    assert session.open(file) is loaded


def test_a_change_to_an_installed_package_calls_for_a_new_process(tmp_path, session, monkeypatch):
    write(tmp_path / "site-packages" / "installed_game.py", "class Foe: hp = [1]")
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    file = two_contracts(tmp_path / "rules", "from installed_game import Foe", "Foe.hp.append(2)", "Foe.hp == [1]")
    decide(session, file, "first")
    with pytest.raises(RestartWorker):
        decide(session, file, "second")


@pytest.mark.parametrize(
    "value", ["random.randint(1, 9)", "datetime.date.today().day", "int(numpy.random.default_rng().integers(9))"]
)
def test_luck_or_time_on_import_is_an_error_at_its_line(tmp_path, session, value):
    write(tmp_path / "balance.py", f"import datetime, random, numpy\nBOSS = {value}")
    file = two_contracts(tmp_path, "from balance import BOSS", "pass", "BOSS < 99")
    assert "balance.py:3: This line" in tasks.find_load_failure(session, file, "second")


def test_a_seeded_generator_may_be_used_on_import(tmp_path, session):
    write(tmp_path / "rules" / "balance.py", "import random\nRNG = random.Random(7)")
    file = two_contracts(tmp_path / "rules", "import balance\nBOSS = balance.RNG.randint(1, 100)", "pass", "BOSS == 42")
    assert decide(session, file, "second").verdict == "proved"


def test_a_contract_is_not_refuted_by_its_own_earlier_calls(tmp_path, session):
    file = write(tmp_path / "deck.py", "DECK = [1, 2, 3]\n@contract\ndef top(): return DECK.pop() == 3")
    result = decide(session, file, "top")
    assert (result.verdict, "deck.py:" in result.message and "earlier calls" in result.message) == ("error", True)
    write(file, "DECK = [1, 2, 3]\n@contract\ndef top(): return list(DECK).pop() == 3")
    session.close()
    assert decide(session, file, "top").verdict == "proved"


def test_luck_in_a_thread_of_the_rules_is_refused(tmp_path, session):
    source = """
        import random
        from concurrent.futures import ThreadPoolExecutor
        def roll(): return random.randrange(10**6)
        @contract
        def lucky():
            with ThreadPoolExecutor() as pool: return pool.submit(roll).result() > 0
    """
    result = decide(session, write(tmp_path / "threads.py", source), "lucky")
    assert (result.verdict, "threads.py:4: This line draws luck" in result.message) == ("error", True)


@pytest.mark.parametrize(
    ("setup", "body"),
    [
        ("@functools.cache\ndef deck(): return [1, 2, 3]", "deck().pop(); return len(deck()) <= 1"),
        ("@functools.cache\ndef deck(): return [1, 2, 3]", "return deck().pop() == 3"),
        ("@functools.cache\n@rules\ndef deck(): return [1, 2, 3]", "return deck().pop() == 3"),
        ("STATS = numpy.array([1, 2, 3])", "STATS[0] += 1; return bool(STATS[0] >= 3)"),
    ],
)
def test_no_verdict_rests_on_a_change_that_piles_up(tmp_path, session, setup, body):
    file = write(tmp_path / "deck.py", f"import functools, numpy\n{setup}\n@contract\ndef it(): {body}")
    assert decide(session, file, "it").verdict == ("refuted" if "<= 1" in body else "error")


def test_a_change_to_a_cached_value_rules_out_a_proof(tmp_path, session):
    source = """
        import functools
        @functools.cache
        def stats(): return {"hp": 10}
        @contract(n=ints(0, 1))
        def it(n):
            stats()["hp"] += n
            return stats()["hp"] >= 10
    """
    result = decide(session, write(tmp_path / "deck.py", source), "it")
    assert (result.verdict, "deck.py:4: a rule changes this value" in in_words(result).message) == ("tested", True)
