import shlex
from zipfile import ZipFile

import pytest
from openpyxl import Workbook
from support import edit, ruleproof, write

from ruleproof.results.types import Estimate, FigureValue, Result
from ruleproof.runner.cache.journal import Journal
from ruleproof.runner.commands import tune as command

pytestmark = pytest.mark.usefixtures("journals")

SHOP = """
class Shop(Game[int]):
    price: Number = 0.5
    stock: int = 1
    rounding: str = reading("up", "down")
    def start(self, play): return 0
    def step(self, n, play): return 1 if play.chance("sold", self.price) else 2
    def over(self, n): return n > 0
class Stall(Model):
    stock: int = 2
def sold(n): return n == 1
@known_failure("too cheap")
@contract(game=Shop())
def sells(game): return (game.probability(sold) >= 0.7) & ~(game.probability(sold) > 0.8)
@contract(shop=Shop())
def cheap(shop): return shop.price < 0.6
@contract(shop=Shop())
def rounded(shop): return shop.rounding == "down"
@contract(shop=Shop(), xs=lists(ints(0)))
def unproved(shop, xs): return sum(xs) + shop.price >= 0.1
@contract(shop=Shop(price=0.1))
def pinned(shop): return shop.price == 0.1
@contract(shop=Shop())
def slips(shop): return shop.price > 0.55 and (shop.price > 0.65 or [])
@contract(shop=Shop())
def broken(shop): return []
@contract(shop=Shop(), stall=Stall())
def stocked(shop, stall): return shop.stock + stall.stock >= 6
"""


@pytest.fixture
def tune(tmp_path):
    write(tmp_path / "shop.py", SHOP)
    return lambda line: ruleproof("tune", "shop.py", "--jobs", 1, *shlex.split(line), cwd=tmp_path)


def test_a_known_failure_is_mended_by_the_smallest_change(tune, tmp_path, journals):
    before = (tmp_path / "shop.py").read_bytes()
    ran = tune("-k sells -k rounded --over price=0:1:0.05 --over rounding=up,down --set stock=3 --format json")
    found = ran.json
    assert (ran.status, found["outcome"]) == (0, "found")
    assert found["settings"] == {"price": "0.7", "rounding": "down", "stock": "3"}
    assert found["changes"][0] == {"name": "price", "from": "0.5", "to": "0.7"}
    assert found["leeway"]["price"]["values"] == ["0.7", "0.75", "0.8"]
    assert found["leeway"]["rounding"]["stops"] == [{"value": "up", "contracts": ["shop/rounded"]}]
    assert found["first_found"] <= found["points"] < found["grid"] == 42
    assert (tmp_path / "shop.py").read_bytes() == before
    assert not list(journals.rglob("*.log"))


def test_the_printed_command_passes(tune, tmp_path):
    ran = tune("-k 'shop sells' --over price=0.5,0.7")
    assert "No smaller change on this grid works" in ran.out
    assert "may break the 7 contracts that -k left out" in ran.out
    _, *arguments = shlex.split(ran.out.rpartition("To see this point: ")[2])
    assert ruleproof(*arguments, cwd=tmp_path).status == 0


def test_a_range_that_steps_over_today_can_leave_it_alone(tune):
    ran = tune("-k cheap -k pinned --over price=0.2:0.8:0.2")
    assert "Nothing needs to change: both contracts hold today." in ran.out
    assert "price gave way to the value that is given in shop/pinned" in ran.out


def test_none_exists_only_once_every_point_is_refuted_and_a_second_run_goes_on(tune, monkeypatch):
    line = "-k sells -k cheap -k pinned --over price=0.5:0.8:0.1 --format json"
    early = tune(f"{line} --max-points 2")
    assert (early.status, early.json["outcome"], early.json["settings"]) == (1, "none found", None)
    added, add = [], Journal.add
    monkeypatch.setattr(Journal, "add", lambda journal, entry: (added.append(entry), add(journal, entry)))
    whole = tune(line)
    assert "Resuming with 6 checks" in whole.err
    assert (whole.status, whole.json["outcome"], whole.json["points"], len(added)) == (1, "none exists", 4, 6)
    assert whole.json["conflicts"] == [["shop/sells", "shop/cheap"]]
    assert [each["holds"] for each in whole.json["contracts"]].count(False) == 1


def test_a_changed_file_is_not_resumed(tune, tmp_path):
    assert tune("-k cheap --over price=0.7,0.8").status == 1
    edit(tmp_path / "shop.py", "< 0.6", "< 0.75")
    assert tune("-k cheap --over price=0.7,0.8 --format json").json["settings"] == {"price": "0.7"}


def test_an_undecided_point_rules_nothing_out(tune):
    assert tune("-k unproved --over price=0,0.5 --runs 5 --format json").json["settings"] == {"price": "0.5"}
    strict = tune("-k unproved --over price=0,0.5 --runs 5 --require-proof --format json").json
    assert (strict["outcome"], strict["undecided"]) == ("none found", 1)
    slipped = tune("-k slips --over price=0.5:0.7:0.1 --format json").json
    assert (slipped["settings"], slipped["smallest"]) == ({"price": "0.7"}, False)
    assert any("1 point gave an error, as shop/slips did at price=0.6" in note for note in slipped["notes"])


def test_a_refutation_by_sampling_is_not_certain():
    exact, sampled = (FigureValue("p", Estimate(0, 1, confidence), True) for confidence in (None, 0.99))
    assert command._holds(Result("c", "", "refuted", figures=[exact]), False) is False
    assert command._holds(Result("c", "", "refuted", figures=[exact, sampled]), False) is None


def test_defaults_that_differ_give_no_today(tune):
    found = tune("-k stocked --over stock=1:4:1 --batch 3 --format json").json
    assert (found["today"], found["smallest"], found["settings"]) == ({"stock": None}, False, {"stock": "3"})


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("--over prise=1,2", "--over prise: there is no such setting. Did you mean"),
        ("--over stock=1:2:0.5", "--over stock=1.5: give a whole number"),
        ("--over price=0:1:0.00001", "the limit is 10,000"),
        ("-k broken --over price=0.1,0.2", "shop/broken gave an error at every point"),
    ],
)
def test_bad_input_is_refused(tune, line, error):
    ran = tune(line)
    assert (ran.status, ran.out, error in ran.err) == (2, "", True), ran.err


NEEDLE = """
class Shop(Model):
    buyback: Number = 0.9
    fee: int = 0
    def refund(self, price): return price * self.buyback + 30 - self.fee
BUYBACK = Shop().buyback
@contract(shop=Shop(), price=ints(10))
def fair(shop, price): return 0.611 * price <= shop.refund(price) <= 0.613 * price
@contract(shop=Shop())
def derived(shop): return BUYBACK + shop.fee <= 0.5
"""


def test_z3_finds_three_points_in_a_million(tune, tmp_path):
    write(tmp_path / "shop.py", NEEDLE)
    found = tune("-k fair --over buyback=0:1:0.001 --over fee=0:1000:1 --format json").json
    assert (found["settings"], found["first_found"]) == ({"buyback": "0.613", "fee": "30"}, 2)


def test_z3_is_not_believed_about_what_was_worked_out_on_import(tune, tmp_path):
    write(tmp_path / "shop.py", NEEDLE)
    found = tune("-k derived --over buyback=0.3:0.9:0.2 --over fee=0,1 --format json").json
    assert found["settings"] == {"buyback": "0.5", "fee": "0"}


DECK = """
@dataclass(frozen=True)
class Card:
    name: str
    hit_points: int
    crit: Number = 0
CARDS = table({!r}, Card{})
@contract(card=CARDS)
def mild(card): return card.hit_points <= 10 and card.crit <= 0.25
"""
CSV = "Name;Hit points;Crit\nImp;3;0,5\nOgre;12;\n"


def test_cells_are_tuned_and_the_file_is_left_alone(tune, tmp_path):
    write(tmp_path / "shop.py", DECK.format("cards.csv", ""))
    (tmp_path / "cards.csv").write_text(CSV)
    found = tune("--over cards.csv:Ogre.hit_points=10,12 --over cards.csv:Imp.crit=0.125,1/2 --format json").json
    assert (found["settings"], found["cells"]) == (
        {},
        {"cards.csv:Ogre.hit_points": "10", "cards.csv:Imp.crit": "0.125"},
    )
    assert found["today"] == {"cards.csv:Ogre.hit_points": "12", "cards.csv:Imp.crit": "1/2"}
    assert (tmp_path / "cards.csv").read_text() == CSV


def test_a_row_that_inherits_a_cell_follows_it(tune, tmp_path):
    write(tmp_path / "shop.py", DECK.format("cards.json", ", inherit='base'"))
    (tmp_path / "cards.json").write_text('[{"name": "Ogre", "hit_points": 12}, {"name": "Twin", "base": "Ogre"}]')
    assert "write 10 in cards.json, row 1" in tune("--over cards.json:Ogre.hit_points=10:12:1").out
    assert "There is no point" in tune("--over cards.json:Twin.hit_points=10:12:1").out


@pytest.mark.parametrize(
    ("over", "error"),
    [
        ("cards.csv:Ogre=1,2", "write a cell as FILE:ROW.COLUMN"),
        ("card.csv:Ogre.crit=1,2", "Check the file's name"),
        ("cards.csv:Ogr.crit=1,2", "no row is called Ogr. Did you mean"),
        ("cards.csv:Ogre.name=1,2", "Card reads no number from a column name"),
        ("cards.csv:Ogre.crit=big", "big is not a number"),
        ("cards.csv:Ogre.hit_points=1.5", "Card.hit_points cannot be 1.5"),
        ("cards.csv:Ogre.crit=1 --over cards.csv:Ogre.Crit=2", "it is the same cell as"),
        ("cards.csv:Imp.crit=1", "it could be cards.csv, row 2"),
    ],
)
def test_a_bad_cell_is_refused(tune, tmp_path, over, error):
    write(tmp_path / "shop.py", DECK.format("cards.csv", ""))
    (tmp_path / "cards.csv").write_text(CSV + "Imp;4;\n")
    ran = tune(f"--over {over}")
    assert (ran.status, error in ran.err) == (2, True), ran.err


@pytest.mark.parametrize(
    "text",
    [
        "# Orcs & *ogres\n- {name: Ogre, hit_points: 12}\n- {name: Hit & run, hit_points: 1}\n",
        "- {name: Ogre, hit_points: &unused 12}\n- {name: '*unused', hit_points: 1}\n",
    ],
)
def test_yaml_with_no_alias_is_tuned(tune, tmp_path, text):
    write(tmp_path / "shop.py", DECK.format("cards.yaml", ""))
    (tmp_path / "cards.yaml").write_text(text)
    assert "write 10 in cards.yaml, row 1" in tune("--over cards.yaml:Ogre.hit_points=9:12:1").out


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "- {name: Ogre, hit_points: &hp 12}\n- {name: Twin, hit_points: *hp}\n",
        "- &ogre {name: Ogre, hit_points: 12}\n- {<<: *ogre, name: Twin}\n",
    ],
)
def test_yaml_with_an_alias_is_refused(tune, tmp_path, text, encoding):
    write(tmp_path / "shop.py", DECK.format("cards.yaml", f", encoding={encoding!r}"))
    (tmp_path / "cards.yaml").write_text(text, encoding)
    ran = tune("--over cards.yaml:Ogre.hit_points=10")
    assert (ran.status, "the file has aliases" in ran.err) == (2, True), ran.err


def save_workbook(folder, within="Cards", merged=(), note="", part=None):
    book = Workbook()
    book.active.title = "Cards"
    for row in [["All cards"], ["Name", "Hit points", "Crit"], ["Ogre", 12, 0.25], ["Imp", 3, 0.125]]:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.create_sheet("Notes").append([note])
    book.save(folder / "cards.xlsx")
    if part:
        with ZipFile(folder / "cards.xlsx", "a") as archive:
            archive.writestr(part, "")
    write(folder / "shop.py", DECK.format("cards.xlsx", f", within={within!r}"))


@pytest.mark.parametrize("merged", [(), ("A1:C1", "C3:C4")])
def test_a_workbook_with_no_formula_is_tuned(tune, tmp_path, merged):
    save_workbook(tmp_path, merged=merged, note="<f>")
    before = (tmp_path / "cards.xlsx").read_bytes()
    ran = tune("--over cards.xlsx:Ogre.hit_points=9:12:1")
    assert "write 10 in cards.xlsx, sheet Cards, row 3, column hit_points" in ran.out, ran.text
    assert (tmp_path / "cards.xlsx").read_bytes() == before


@pytest.mark.parametrize(
    ("workbook", "error"),
    [
        ({"note": "=Cards!B3*2"}, "the file has formulas"),
        ({"note": "=Cards!B3*2", "within": "*"}, "the file has formulas"),
        ({"part": "xl/pivotTables/pivotTable1.xml"}, "the file has a pivot table"),
        ({"part": "xl/vbaProject.bin"}, "the file has macros"),
        ({"merged": ["B3:B4"]}, "its column has merged cells"),
        ({"merged": ["B3:C3"], "within": "*"}, "its column has merged cells"),
    ],
)
def test_a_workbook_whose_cells_may_follow_each_other_is_refused(tune, tmp_path, workbook, error):
    save_workbook(tmp_path, **workbook)
    ran = tune("--over cards.xlsx:Ogre.hit_points=10")
    assert (ran.status, error in ran.err) == (2, True), ran.err


def test_a_row_is_not_called_by_its_parent(tune, tmp_path):
    write(tmp_path / "shop.py", DECK.format("cards.yaml", ", inherit='parent'"))
    (tmp_path / "cards.yaml").write_text("- {name: Ogre, hit_points: 12}\n- {parent: Ogre, name: Twin}\n")
    assert "write 10 in cards.yaml, row 1" in tune("--over cards.yaml:Ogre.hit_points=9:12:1").out


def test_a_row_that_two_sheets_have_is_named_with_its_sheet(tune, tmp_path):
    book = Workbook()
    for title, points in (("Old", 3), ("New", 12)):
        sheet = book.create_sheet(title)
        sheet.append(["Name", "Hit points", "Crit"])
        sheet.append(["Ogre", points, 0])
    book.save(tmp_path / "cards.xlsx")
    write(tmp_path / "shop.py", DECK.format("cards.xlsx", ", within='*'"))
    assert "SHEET.ROW" in tune("--over cards.xlsx:Ogre.hit_points=10").err
    assert "write 10 in cards.xlsx, row 2 (sheet New)" in tune("--over cards.xlsx:New.Ogre.hit_points=9:12:1").out
