import html
import json
import random
import re
from fractions import Fraction
from itertools import product

import pytest
from support import ROOT, ruleproof, write
from sweeps import column

from ruleproof.language.core.errors import UsageError
from ruleproof.reports.content.sweep_report import Sweep
from ruleproof.reports.content.sweep_text import verdicts_caption
from ruleproof.reports.formats.sweep_json_csv import sweep_csv, sweep_json
from ruleproof.results.types import Estimate, Example, FigureValue, Place, Result
from ruleproof.runner.cache.journal import Journal
from ruleproof.runner.project.sweep_grid import parse_grid

pytestmark = pytest.mark.usefixtures("journals")

SHOP = '''
class Shop(Game[int]):
    price: Number = 0.5
    stock: int = 1
    rounding: str = reading("up", "down")
    def start(self, play): return 0
    def step(self, n, play): return 1 if play.chance("sold", self.price) else 2
    def over(self, n): return n > 0
DEAR = Shop().price > 0.15
def sold(n): return n == 1
@contract(game=Shop())
def sells(game):
    """It [bold]sells[/bold] \\x1b[2J."""
    return game.probability(sold) >= 0.2
@contract(shop=Shop())
def gapped(shop): return shop.price != 0.2
@contract(shop=Shop(), xs=lists(ints(0)))
def unproved(shop, xs): return sum(xs) + shop.price >= 0.1
@known_failure("too cheap")
@contract(shop=Shop())
def known(shop): return 1 / shop.price < 5
@contract(shop=Shop(price=0.1))
def pinned(shop): return shop.price == 0.1
@contract(n=ints())
def apart(n): return n + 1 > n
@contract
def derived(): return DEAR
'''


@pytest.fixture
def sweep(tmp_path):
    write(tmp_path / "shop.py", SHOP)
    return lambda *arguments: ruleproof("sweep", "shop.py", "--jobs", 1, *arguments, cwd=tmp_path)


def test_the_table_tells_every_kind_of_band_apart(sweep, tmp_path, journals):
    ran = sweep("--over", "price=0:0.3:0.1", "--report", "a.csv", "--report", "a.JSON")
    assert (ran.status, "\x1b" in ran.out) == (0, False)
    sections = {part.split()[0]: " ".join(part.split()) for part in ran.out.split("shop/")[1:]}
    assert "[bold]sells[/bold]" in sections["sells"]
    assert "0.1 refuted 10.00% 0.2 proved 20.00% 0.3 proved 30.00%" in sections["sells"]
    assert "holds, proved: price from 0 to 0.1 holds, proved: price = 0.3 refuted: price = 0.2" in sections["gapped"]
    assert "holds, only tested: price from 0.1 to 0.3 refuted: price = 0" in sections["unproved"]
    assert "proved: price = 0.3 known failure: price from 0.1 to 0.2 refuted: price = 0 " in sections["known"]
    assert (
        sections["pinned"] == "pinned holds, proved note: price was not varied, since the contract gives price itself."
    )
    assert sections["apart"] == "apart holds, proved note: price never reached this contract."
    assert "holds, proved: price from 0.2 to 0.3" in sections["derived"]
    assert column((tmp_path / "a.csv").read_text(), "exact")[:4] == ["0", "'1/10", "'1/5", "'3/10"]
    assert json.loads((tmp_path / "a.JSON").read_text())["over"] == {"price": ["0", "0.1", "0.2", "0.3"]}
    assert ({path.name for path in tmp_path.iterdir()}, list(journals.iterdir())) == (
        {"shop.py", "a.csv", "a.JSON"},
        [],
    )


def test_each_point_is_what_check_gives_with_set(sweep, tmp_path):
    swept = sweep("--over", "price=0.1,0.2", "--set", "stock=2", "--format", "json", "--jobs", 2).contracts
    for k, price in enumerate(("0.1", "0.2")):
        ran = ruleproof("check", "shop.py", f"--set=price={price}", "--set=stock=2", "--format=json", cwd=tmp_path)
        for name, checked in ran.contracts.items():
            assert all(swept[name]["points"][k][key] == checked[key] for key in ("verdict", "figures"))


def keys_in(value, path=""):
    if isinstance(value, dict):
        return {path}.union(*(keys_in(item, f"{path}.{key}") for key, item in value.items()))
    return {path}.union(*(keys_in(item, path) for item in value)) if isinstance(value, list) else {path}


def test_the_json_keeps_everything_that_format_1_had(sweep):
    stored = json.loads((ROOT / "tests" / "fixtures" / "sweep_format_1.json").read_text())
    today = sweep(
        "--over", "price=0.1,0.3", "--set", "stock=2", "-k", "sells or known or pinned", "--format", "json"
    ).json
    assert keys_in(stored) <= keys_in(today)
    for old, new in zip(stored["contracts"], today["contracts"], strict=True):
        assert all(old[key] == new[key] for key in ("id", "known_failure", "reached", "explicit", "bands"))


@pytest.mark.parametrize(
    ("over", "values"),
    [
        ("x=0:0.3:0.1", "0|0.1|0.2|0.3"),
        ("x=-1:0:1/3", "-1|-2/3|-1/3|0"),
        ("x = 0:1:0.4", "0|0.4|0.8"),
        ("x=2:2:1e-3", "2"),
        ("x=up, down", "up|down"),
        ("x=(1,2),(3,)", "(1,2)|(3,)"),
    ],
)
def test_values_are_exact(over, values):
    assert parse_grid([over], ()).values == {"x": values.split("|")}


@pytest.mark.parametrize(
    ("overs", "message"),
    [
        ("x", "write NAME="),
        ("x=1:2", "three numbers"),
        ("x=0:inf:1", "three numbers"),
        ("x=0:1/0:1", "three numbers"),
        ("x=0:1e999999999:1", "three numbers"),
        ("x=0:1:0", "above 0"),
        ("x=0:1:-1", "above 0"),
        ("x=2:1:1", "lower end first"),
        ("x=0:1:1e-99", "limit is 10,000"),
        ("x=0:100:1 y=0:100:1", "10,201 points"),
        ("x=1,,2", "missing"),
        ("x=0.5,1/2", "twice"),
        ("x=1 x=2", "twice"),
        ("fixed=1,2", "--set"),
    ],
)
def test_a_bad_grid_is_refused(overs, message):
    with pytest.raises(UsageError, match=message):
        parse_grid(overs.split(), ["fixed"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--over prise=1,2", "--over prise: there is no such setting. Did you mean price?"),
        ("--over rounding=up,dwn", "--over rounding=dwn: no such value. Did you mean down?"),
        ("--over stock=1:2:0.5", "--over stock=1.5: give a whole number"),
        ("--over stock=1,2 --set prise=1", "--set prise: there is no such setting"),
        ("--over stock=1,2 -k gaped", "Did you mean gapped?"),
        ("--over stock=1,2 --report a.cvs", "Did you mean .csv?"),
        ("--over stock=1,2 --report nowhere/a.csv", "its folder does not exist"),
        ("--over stock=1,2 --report shop.py/a.csv", "cannot be written"),
        ("--over stock=1,2 --cluster=", "needs the address"),
        ("", "--over"),
    ],
)
def test_bad_input_is_refused_before_any_point_is_checked(sweep, journals, arguments, message):
    ran = sweep(*arguments.split())
    assert (ran.status, ran.out, journals.exists()) == (2, "", False)
    assert message in ran.err


def test_an_undecided_point_gives_status_3(sweep):
    ran = sweep("--over", "price=0.5", "-k", "sells", "--engine", "z3")
    assert ran.status == 3
    assert "unknown: price = 0.5" in ran.out


def test_a_sweep_goes_on_without_a_journal(sweep, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "shop.py"))
    ran = sweep("--over", "price=0,1", "-k", "gapped")
    assert (ran.status, ran.err.count("cannot resume")) == (0, 1)


ESTIMATES = [
    Estimate(Fraction(-1, 3), Fraction(-1, 3)),
    Estimate(Fraction(1, 4), Fraction(1, 2)),
    Estimate(Fraction(1, 4), Fraction(1, 2), Fraction(99, 100), Fraction(3, 8)),
    Estimate(float("inf"), float("inf")),
]


def test_a_journal_gives_back_what_it_was_given_and_skips_damage(journals):
    example = Example("why", {"Fraction": [Fraction(1, 3), {"a": None}]}, compared=[("x", 1)], place=Place("é.py", 1))
    result = Result(
        "a", "\n", "refuted", figures=[FigureValue("p", e, True) for e in ESTIMATES], counterexample=example
    )
    journal = Journal("key", pytest.fail)
    journal.add([1, "proved"])
    (file,) = journals.iterdir()
    file.write_bytes(file.read_bytes().replace(b"proved", b"tested") + b"\n\xff\x00 [")
    journal.add([2, result])
    assert list(Journal("key", pytest.fail).entries()) == [[2, result]]


def test_csv_keeps_text_as_text_and_numbers_as_numbers():
    figures = [FigureValue(name, e, False) for name, e in zip(("-a", "+b", " =c", "\td"), ESTIMATES, strict=True)]
    result = Result("=x", "", "unknown", figures=figures, message="@a\r\nb")
    found = Sweep.of({"verdict": ["-1"]}, [], {}, [[(result, [], {})]], [{}])
    text = sweep_csv(found)
    assert column(text, "figure") == ["'-a", "'+b", "' =c", "\\td"]
    assert [column(text, name)[0] for name in ("contract", "setting.verdict", "reason")] == ["'=x", "-1", "'@a\\r\\nb"]
    assert column(text, "exact") == ["'-1/3", "", "", "inf"]
    assert column(text, "confidence") == ["", "", "0.99", ""]
    assert "Infinity" not in sweep_json(found)


def test_csv_has_nothing_that_a_spreadsheet_reads_as_a_date():
    values = ["1/3", "2-4", "1:30", "March1", "0.5", "-2", "up"]
    result = Result("c", "", "proved", figures=[FigureValue("odds", Estimate(*[Fraction(10, 27)] * 2), True)])
    text = sweep_csv(Sweep.of({"hit": values}, [], {}, [[(result, [], {})] * len(values)], [{}]))
    assert column(text, "hit") == ["'1/3", "'2-4", "'1:30", "'March1", "0.5", "-2", "up"]
    assert set(column(text, "exact")) == {"'10/27"}


@pytest.mark.parametrize("seed", range(20))
def test_bands_cover_each_point_once_and_span_no_other_state(seed):
    over, luck = {"a": list("0123"), "word": list("xyz"), "b": list("012")}, random.Random(seed)
    states = {at: luck.choice(["proved"] * seed + ["tested", "refuted", "unknown"]) for at in product(*over.values())}
    row = [(Result("c", "", state, settings=dict(zip(over, at, strict=True))), [], {}) for at, state in states.items()]
    (series,) = Sweep.of(over, ["a", "b"], {}, [row], [{}]).series
    covered = [(at, band.state) for band in series.bands for at in product(*band.values.values())]
    assert sorted(covered) == sorted(states.items())
    assert all("".join(band.values[name]) in "0123" for band in series.bands for name in "ab")


def test_figures_of_two_tunings_keep_their_columns(tmp_path):
    source = """
        class Duel(Game[int]):
            hit: Number = 0.5
            hp: int = 3
            def start(self, play): return self.hp
            def step(self, hp, play): return hp - play.chance("hit", self.hit)
            def over(self, hp): return hp == 0
        @contract
        def gap(): return Duel().length() - Duel(hp=1).length() <= 4
    """
    ran = ruleproof("sweep", write(tmp_path / "duel.py", source), "--over", "hit=0.25,1")
    lines = [line.split() for line in ran.out.splitlines()]
    assert ["0.25", "refuted", "12", "4"] in lines
    assert ["1", "proved", "3", "1"] in lines


def page_of(tmp_path, source, *overs):
    """The words of the sweep's page."""
    flags = [f"--over={over}" for over in overs]
    ran = ruleproof("sweep", write(tmp_path / "a.py", source), *flags, "--report", tmp_path / "a.html")
    assert ran.status == 0, ran.text
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", (tmp_path / "a.html").read_text(encoding="utf-8"))).split())


@pytest.mark.parametrize(
    ("claim", "promised"),
    [
        ("p >= 0.25", ["at least 25%"]),
        ("(0.25 < p) & (p <= 0.75) & (p > 0.1)", ["above 25% and at most 75%"]),
        ("(game.probability(sold) >= 0.25) & (game.probability(sold) <= 0.75)", ["25% to 75%"]),
        ("~((p < 0.25) | (p > 0.75))", ["25% to 75%"]),
        ("1 - 2 * p > 0.5", ["below 25%"]),
        ("(p == 0.5) & (game.length() < 3)", ["exactly 50%", "below 3"]),
        ("p <= game.price", ["varies"]),
        ("(p < 0.25) | (p > 0.75)", []),
        ("~((p > 0.25) & (p < 0.75))", []),
        ("(p < 0.25) & (p > 0.75)", []),
        ("(p != 0.5) & (p < math.inf) & (p * p < 0.5) & (p < game.length())", []),
    ],
)
def test_the_promised_band_is_what_the_claim_needs_of_a_figure_alone(tmp_path, claim, promised):
    contract = f"@contract(game=Shop())\ndef c(game):\n    p = game.probability(sold)\n    return {claim}"
    text = page_of(tmp_path, SHOP.partition("@contract")[0] + contract, "price=0.4,0.5")
    assert re.findall("promised (.*?) today", text) == promised


def test_each_case_has_its_own_promised_band(tmp_path):
    contract = "@contract(game=Shop(), low=one_of(0.1, 0.2))\ndef c(game, low): return game.probability(sold) > low"
    text = page_of(tmp_path, SHOP.partition("@contract")[0] + contract, "price=0.4,0.5")
    assert re.findall(r"low=(\S+)\) promised (.*?) today", text) == [("0.1", "above 10%"), ("0.2", "above 20%")]


HEROES = """
class Hero(Model):
    hp: int = 10
    level: int = 2
class Orc(Model):
    hp: int = 4
    bite: int = Hero().level * 3
@contract
def c(): return Hero().hp + Hero().level > Orc().hp + Orc().bite
"""


@pytest.mark.parametrize(
    ("overs", "text"),
    [
        ("Hero.hp=4,10", "is Hero.hp=10. Its verdict: proved."),
        ("hp=4,10", "is not marked: there is no one default for hp."),
        ("level=1,2 bite=3,6", "is level=2, bite=6. Its verdict: proved."),
        ("level=7,8", "setting, level=2, is not a point of this grid"),
    ],
)
def test_todays_setting_is_the_default_with_nothing_swept(tmp_path, overs, text):
    assert text in page_of(tmp_path, HEROES, *overs.split())


def test_a_setting_with_no_default_has_no_today(tmp_path):
    source = "class M(Model):\n    n: int\n@contract(m=M())\ndef c(m): return m.n > 1"
    assert "no one default for n" in page_of(tmp_path, source, "n=1,2")


@pytest.mark.parametrize(
    ("states", "caption"),
    [
        (["refuted", "known failure"], "It fails at every point here."),
        (["unknown", "error", "vacuous"], "No point here was decided."),
        (["refuted", "unknown"], "It fails wherever it was decided, and 1 point may yet hold."),
        (["unknown", "tested"], "It holds where the fill is plain."),
    ],
)
def test_a_map_says_no_more_than_was_decided(states, caption):
    assert verdicts_caption(states) == caption
