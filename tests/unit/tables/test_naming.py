"""Nothing is guessed: a doubt is an error, and each repair that the error names gives the right rows."""

import copy
import io
import json
import pickle
import re
import sys
import zipfile
from dataclasses import dataclass, field, make_dataclass
from fractions import Fraction
from typing import Annotated, NewType

import pytest
from openpyxl import Workbook
from saved_tables import read, workbook

from ruleproof import Number, RuleproofError, column


@dataclass(frozen=True)
class Row:
    name: str
    cost: int = 0


def row_with(**fields):
    return make_dataclass("Row", [("name", str), *((name, *rest) for name, rest in fields.items())], frozen=True)


@pytest.fixture
def load(tmp_path):
    def load(name, content, row=Row, **options):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        return [tuple(vars(each).values()) for each in read(tmp_path, name, content, row, **options)]

    return load


@pytest.fixture
def refusal(load):
    def refusal(*arguments, **options):
        with pytest.raises(RuleproofError) as caught:
            load(*arguments, **options)
        return str(caught.value)

    return refusal


def options_in(message):
    """Each option of table() that a message offers, as it would be pasted."""
    found = re.findall(r'`skip=.*?`|\b(?:comment|inherit|within|format|encoding)=(?:"[^"]*"|False)', message)
    return [eval(f"dict({text.strip('`')})") for text in found]


def columns_in(message):
    return [eval(text) for text in re.findall(r"= (column\(.*?\))(?=\.(?: |$))", message)]


IMP, OGRE = ("Imp", 2), ("Ogre", 5)
CSV = "name,cost\nImp,2\n{}\nOgre,5\n"


@pytest.mark.parametrize(
    ("name", "content", "doubtful"),
    [
        ("a.csv", CSV.format("#Elf,3"), [("#Elf", 3)]),
        ("a.csv", CSV.format("# Elf,3"), [("# Elf", 3)]),
        ("a.csv", CSV.format("#Bee,3"), [("#Bee", 3)]),
        ("a.csv", CSV.format("#1 Fan,3"), [("#1 Fan", 3)]),
        ("a.csv", CSV.format("//Elf,3"), [("//Elf", 3)]),
        ("a.csv", CSV.format("Expansion,"), [("Expansion", 0)]),
        ("a.csv", CSV.format("-----"), [("-----", 0)]),
        ("a.csv", CSV.format("Subtotal:,2\nFlyers"), [("Subtotal:", 2), ("Flyers", 0)]),
        ("a.csv", CSV.format("Average,4"), [("Average", 4)]),
        ("a.txt", "name\tcost\t*eol\nImp\t2\t0\nExpansion\t\t\nOgre\t5\t0\n", [("Expansion", 0)]),
        ("a.csv", "name,cost{0}\nImp,2{0}\nAct,{1}0\nOgre,5{0}".format(",0" * 9, "," * 9), [("Act", 0)]),
        ("a.xlsx", workbook(A=[["Name", "Cost"], IMP, ["Flyers"], OGRE]), [("Flyers", 0)]),
        ("a.json", {"Imp": {"cost": 2}, "#Elf": {"cost": 3}, "Ogre": {"cost": 5}}, [("#Elf", 3)]),
        ("a.json", {"Imp": {"cost": 2}, "TOTAL": {"cost": 7}, "Ogre": {"cost": 5}}, [("TOTAL", 7)]),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_row_that_may_be_data_is_left_out_or_read_as_the_error_says(load, refusal, name, content, doubtful):
    leaving, reading = options_in(refusal(name, content))
    assert load(name, content, **leaving) == [IMP, OGRE]
    assert load(name, content, **reading) == [IMP, *doubtful, OGRE]


@pytest.mark.parametrize("last", ["Elf,4\nAll units,11", "Total cost,7", ",7"])
def test_a_sum_is_doubted_under_any_label(load, refusal, last):
    text = CSV.format("") + last
    leaving, _ = options_in(refusal("a.csv", text))
    assert len(load("a.csv", text, **leaving)) == 2 + last.count("\n")


def test_many_dividers_get_one_short_repair(load, refusal):
    text = "name,cost\n" + "".join(f"Act {k},\nImp,2\n" for k in range(30))
    assert load("a.csv", text, **options_in(refusal("a.csv", text))[0]) == [IMP] * 30


@pytest.mark.parametrize("line", ["Total War,9", "Troll,7", "#,1"])
def test_an_ordinary_row_is_not_doubted(load, line):
    assert len(load("a.csv", CSV.format("") + line)) == 3


def test_skip_sees_the_row_as_its_format_has_it(load, refusal):
    text = "- {name: Imp, cost: 2, Old: false}\n- {name: Elf, cost: x, Old: true}\n- {name: Ogre, cost: 5}"
    assert load("a.yml", text, skip=lambda row: row.get("old")) == [IMP, OGRE]
    assert load("a.yml", text, skip=lambda row: row["cost"] != 5) == [OGRE]
    assert "row 3 (line 3): skip= asks for 'old'" in refusal("a.yml", text, skip=lambda row: row["old"])
    assert "it has no rows" in refusal("a.yml", text, skip=lambda row: True)


def test_a_comment_may_start_with_the_separator(load):
    assert load("a.csv", "name;cost\nImp;2\n;Elf;3\nOgre;5", comment=";") == [IMP, OGRE]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "name,Price (gold)\nImp,2"),
        ("a.json", [{"name": "Imp", "price": 2}]),
        ("a.xlsx", workbook(A=[["name", "# coins"], IMP])),
    ],
    ids=["csv", "json", "xlsx"],
)
def test_an_absent_column_is_named_or_made_optional(load, refusal, name, content):
    named, optional = columns_in(refusal(name, content))
    assert load(name, content, row_with(cost=(int, named))) == [IMP]
    assert load(name, content, row_with(cost=(int, optional))) == [("Imp", 0)]


def test_an_absent_column_takes_its_default_only_if_nothing_is_unread(load, refusal):
    assert load("a.csv", "name,,\nImp,,") == [("Imp", 0)]
    assert "no field reads (column 2)" in refusal("a.csv", "name,\nImp,2")
    assert load("a.csv", "name,x\nImp,2", row_with(cost=(int | None, column(optional=True)))) == [("Imp", None)]


@pytest.mark.parametrize("default", [(), (0,)])
@pytest.mark.parametrize("rest", ["data: {stats: {cost: 2}}", "parts: [{hp: 1}, !Price {cost: 2}]"])
def test_a_nested_key_is_named_as_the_error_says(load, refusal, rest, default):
    text = f"- {{name: Imp, {rest}}}"
    named, _ = columns_in(refusal("a.yml", text, row_with(cost=(int, *default))))
    assert load("a.yml", text, row_with(cost=(int, named))) == [IMP]


def test_a_nested_key_that_means_something_else_gets_its_own_field(load, refusal):
    rows = [{"name": "Imp", "cost": 2}, {"name": "Elf", "upgrade": {"cost": 9}}]
    _, own = columns_in(refusal("a.json", rows))
    assert load("a.json", rows, row_with(cost=(int, 0), upgrade=(int, own))) == [("Imp", 2, None), ("Elf", 0, 9)]


def test_a_named_path_takes_no_default_while_the_value_is_elsewhere(load, refusal):
    def deep(other, optional=False):
        rows = [{"name": "Imp", "melee": {"cost": 2}}, {"name": "Elf", **other}]
        return "a.json", rows, row_with(cost=(int, column("melee", "cost", default=0, optional=optional)))

    assert "no field reads ranged" in refusal(*deep({"ranged": {"cost": 9}}))
    assert load(*deep({"ranged": {"cost": 9}}, optional=True)) == [IMP, ("Elf", 0)]
    assert "melee.cost is not given, but cost is" in refusal(*deep({"cost": 9}))
    assert "where an object with the key cost is wanted" in refusal(*deep({"melee": "basic"}))
    assert "it is given 2 times" in refusal(*deep({"melee": [{"cost": 1}, {"cost": 2}]}))


@dataclass(frozen=True)
class Stats:
    hp: int = 1
    speed: int = 1


def test_a_nested_class_follows_the_same_rules(load, refusal):
    row = row_with(stats=(tuple[Stats, ...],))
    good = {"name": "Imp", "stats": [{"hp": 2, "note": "x"}, {"speed": 3, "note": "y"}]}
    assert load("a.json", [good], row) == [("Imp", (Stats(2, 1), Stats(1, 3)))]
    assert "no field reads pace" in refusal("a.json", [{"name": "Imp", "stats": [{"hp": 2, "pace": 3}]}], row)
    assert "dict[K, V]" in refusal("a.json", [good, {"name": "Elf", "stats": {"Herb": 3}}], row)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", [{"name": "Imp", "cost": 2}, {"name": "Elf", "copy-from": "Imp"}]),
        ("a.json", [{"name": "Imp", "cost": 2}, {"name": "Elf", "variantOf": "Imp"}]),
        ("a.json", [{"id": 7, "name": "Imp", "cost": 2}, {"id": 8, "name": "Elf", "parentId": 7}]),
        ("a.toml", '[Imp]\ncost = 2\n[Elf]\nextends = "Imp"'),
        ("a.csv", "name,cost,Based on\nImp,2,\nElf,,Imp"),
        ("a.yml", "- {name: Imp, cost: 2}\n- {name: Elf, parent: [Imp]}"),
    ],
)
def test_a_row_that_names_a_parent_inherits_or_not_as_the_error_says(load, refusal, name, content):
    inheriting, plain = options_in(refusal(name, content))
    assert load(name, content, **inheriting) == [IMP, ("Elf", 2)]
    assert load(name, content, **plain) == [IMP, ("Elf", 0)]


def test_a_yaml_alias_can_be_the_parent(load, refusal):
    text = "base: &base {cost: 2}\nitems:\n- {name: Imp, refNode: *base}"
    (inheriting,) = options_in(refusal("a.yml", text, within="items"))
    assert load("a.yml", text, within="items", **inheriting) == [IMP]


def test_a_row_that_leads_to_another_is_no_child(load):
    rows = [{"name": "Imp", "cost": 2}, {"name": "Elf", "upgradesTo": "Imp"}]
    assert load("a.json", rows, row_with(cost=(int, column(default=0, optional=True)))) == [IMP, ("Elf", 0)]


def test_a_chain_of_parents_passes_through_skipped_templates(load):
    rows = [
        {"id": "c", "copy-from": "b", "name": "Elf", "stats": {"speed": 4}},
        {"id": "b", "copy-from": "a", "name": "Imp", "cost": 0},
        {"abstract": "a", "cost": 9, "stats": {"hp": 7, "speed": 2}},
    ]
    row = row_with(cost=(int, 1), stats=(Stats, Stats()))
    found = load("a.json", rows, row, inherit="copy-from", skip=lambda row: "abstract" in row)
    assert found == [("Elf", 0, Stats(7, 4)), ("Imp", 0, Stats(7, 2))]


@pytest.mark.parametrize(
    ("others", "message"),
    [
        ([{"name": "Elf", "from": "Orc"}], 'row 2, column from: no other row is called "Orc"'),
        ([{"name": "Elf", "from": "Orc"}, {"name": "Orc", "from": "Elf"}], "its parents form a circle"),
        ([{"name": "Imp", "cost": 3}, {"name": "Elf", "from": "Imp"}], 'row 1 and row 2 are both called "Imp"'),
        ([{"name": "Orc", "cost": 3}, {"name": "Elf", "from": ["Imp", "Orc"]}], "its parents give different values"),
        ([{"name": "Elf", "from": "Imp", "relative": {"cost": 1}}], "but relative.cost is"),
    ],
)
def test_a_parent_that_does_not_settle_the_value_is_refused(refusal, others, message):
    assert message in refusal("a.json", [{"name": "Imp", "cost": 2}, *others], inherit="from")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", {"eras": [{"techs": [{"name": "Imp", "cost": 2}]}, {"techs": [{"name": "Ogre", "cost": 5}]}]}),
        ("a.yml", "small: {Imp: {cost: 2}}\nversion: 3\nlarge: {Ogre: {cost: 5}}"),
        ("a.xlsx", workbook(A=[["name", "cost"], IMP], Notes=[["x"]], B=[["cost", "name"], OGRE[::-1]])),
    ],
    ids=["json", "yaml", "xlsx"],
)
def test_groups_are_picked_or_joined_as_the_error_says(load, refusal, name, content):
    one, every = options_in(refusal(name, content))
    assert (load(name, content, **one), load(name, content, **every)) == ([IMP], [IMP, OGRE])


@pytest.mark.parametrize("around", [{"cost": 9}, {"defaults": {"cost": 9}}])
def test_a_default_does_not_hide_the_value_of_a_group(load, refusal, around):
    groups = [{**around, "techs": [{"name": "Imp", "cost": 2}, {"name": "Elf"}]}]
    assert "row 2 (in 1.techs): the row has no cost, but the file has 1." in refusal("a.json", groups, within="*.techs")
    row = row_with(cost=(int, column(default=0, optional=True)))
    assert load("a.json", groups, row, within="*.techs") == [IMP, ("Elf", 0)]


@pytest.mark.parametrize("named", [False, True])
def test_keyed_rows_that_nest_their_values_are_not_taken_for_groups(load, refusal, named):
    rows = {name: {"stats": {"cost": cost}} | ({"name": name} if named else {}) for name, cost in (IMP, OGRE)}
    assert load("a.json", rows, row_with(cost=(int, columns_in(refusal("a.json", rows))[0]))) == [IMP, OGRE]


def test_groups_with_names_of_their_own_are_joined(load, refusal):
    groups = [{"name": "Era", "techs": [{"name": "Imp", "cost": 2}]}, {"techs": [{"name": "Ogre", "cost": 5}]}]
    assert load("a.json", groups, within="*.techs") == [IMP, OGRE]
    assert 'within="*.techs"' in refusal("a.json", groups, within="*.tech")
    groups[1]["techs"][0]["cost"] = "x"
    assert "row 1 (in 2.techs), column cost" in refusal("a.json", groups, within="*.techs")


@pytest.mark.parametrize(
    ("name", "content", "choice"),
    [
        ("a.rul", "items:\n  - {name: Café, cost: 2}", 0),
        ("a.json", '{"name": "Café", "cost": 2}\n{"name": "Café", "cost": 2}', 0),
        ("a.csv", "name,cost\nCafé,2".encode("cp1252"), 0),
        ("a.txt", "name\tcost\r\nCafé\t2".encode("utf-16"), 1),
    ],
)
def test_a_format_or_an_encoding_is_named_as_the_error_says(load, refusal, name, content, choice):
    assert set(load(name, content, **options_in(refusal(name, content))[choice])) == {("Café", 2)}


@pytest.mark.parametrize("options", [{"format": "xml"}, {"encoding": "ansii"}, {"skip": "Total"}])
def test_a_wrong_option_is_refused(refusal, options):
    assert next(iter(options)) in refusal("a.csv", CSV.format(""), **options)


@pytest.mark.parametrize(("text", "value"), [("0x10", 16), ("0o10", 8), ("007", 7), ("09", 9), ("'010'", 10)])
def test_yaml_numbers_in_other_bases(load, text, value):
    assert load("a.yml", f"- {{name: 010, cost: {text}}}") == [("010", value)]


def test_yaml_that_only_the_game_can_read_is_refused(refusal):
    assert "read it as 8 or as 10" in refusal("a.yml", "- {name: Imp, cost: 010}")
    assert "the tag !include" in refusal("a.yml", "Imp: {cost: 2}\nOgre: !include ogre.yml")
    assert "the tag !add" in refusal("a.yml", "- {name: a, x: !add {b: 1}}", row_with(x=(dict[str, int],)))


@pytest.mark.parametrize(
    ("kind", "cell", "value"),
    [
        (tuple[int, ...], "8,12,6", (8, 12, 6)),
        (tuple[int, ...], "8,12", (8, 12)),
        (tuple[int, int], "1,250", (1, 250)),
        (tuple[int, ...], "8\n120\n", (8, 120)),
        (tuple[str, ...], "- fire ball\n- ice", ("fire ball", "ice")),
        (tuple[str, ...], "fire,\nice", ("fire", "ice")),
        (tuple[Number, ...], "0.5,1.5", (Fraction(1, 2), Fraction(3, 2))),
        (dict[str, int], "Herb: 3 | Water = 9", {"Herb": 3, "Water": 9}),
        (dict[int, bool], '{""1"": true}', {1: True}),
        (Annotated[NewType("Gold", Number), "x"] | None, "10%", Fraction(1, 10)),
    ],
)
def test_a_cell_of_text_holds_several_values(load, kind, cell, value):
    assert load("a.csv", f'name,x\nImp,"{cell}"', row_with(x=(kind,))) == [("Imp", value)]


@pytest.mark.parametrize(("kind", "cell"), [(int, "1,250"), (int, "5, 1,250"), (Number, "1,5")])
def test_a_list_that_may_be_one_number_is_refused(refusal, kind, cell):
    assert "is ambiguous" in refusal("a.csv", f'name,x\nImp,"{cell}"', row_with(x=(tuple[kind, ...],)))


def test_a_column_shows_that_its_commas_mark_thousands(load, refusal):
    row, text = row_with(x=(Number,)), "name\tx\na\t1,234\nb\t1,250,000\n"
    assert load("a.tsv", text, row) == [("a", 1234), ("b", 1250000)]
    assert "is ambiguous" in refusal("a.tsv", text + "c\t0,5", row)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="The type statement is new in Python 3.12.")
def test_a_type_alias_stands_for_its_value(load, refusal):
    names = {"Number": Number}
    exec("type Gold = Number\ntype Pair[T] = tuple[T, T]\ntype Tree = tuple[Tree, ...]", names)
    row = row_with(x=(names["Gold"] | None,), y=(names["Pair"][names["Gold"]],))
    assert load("a.csv", "name,x,y\na,0.1,1|2", row) == [("a", Fraction(1, 10), (1, 2))]
    assert "contains itself" in refusal("a.csv", "name,x\na,1", row_with(x=(names["Tree"],)))


@pytest.mark.parametrize("default", [column(default={"air": 0.1}), field(default_factory=lambda: {"air": 0.1})])
def test_a_dict_is_exact_read_only_and_hashable(load, default):
    text = "- {name: a, x: {herb: 0.1, water: 9}}\n- {name: b, x: [[water, 9], [herb, 10%]]}\n- {name: c}"
    first, second, third = (x for _, x in load("a.yml", text, row_with(x=(dict[str, Number], default))))
    assert (first, third) == ({"herb": Fraction(1, 10), "water": 9}, {"air": Fraction(1, 10)})
    assert len({first, second, third, copy.deepcopy(first), pickle.loads(pickle.dumps(first))}) == 2
    for change in (first.clear, third.popitem, lambda: first.update(a=1), lambda: first.__setitem__("a", 1)):
        with pytest.raises(TypeError, match="read-only"):
            change()


def test_a_dict_with_a_key_twice_is_refused(refusal):
    row = row_with(x=(dict[int, int],))
    assert "column x, key 1.0: it is given twice" in refusal("a.yml", "- {name: a, x: {1: 2, 1.0: 3}}", row)


def merged(rows, *ranges):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    for cells in ranges:
        book.active.merge_cells(cells)
    book.save(content := io.BytesIO())
    return content.getvalue()


def rewritten(content, *changes):
    source = zipfile.ZipFile(io.BytesIO(content))
    with zipfile.ZipFile(result := io.BytesIO(), "w") as target:
        for name in source.namelist():
            text = source.read(name).decode()
            for pattern, replacement in changes:
                text = re.sub(pattern, replacement, text)
            target.writestr(name, text)
    return result.getvalue()


def test_a_merged_cell_fills_its_range_and_adds_no_row(load, refusal):
    rows = [["Cost"], ["name", "cost"], IMP, ["Elf"], OGRE, [], ["Orc", 1]]
    assert load("a.xlsx", merged(rows, "A1:B1", "B3:B4", "A5:A6", "B5:B6")) == [IMP, ("Elf", 2), OGRE, ("Orc", 1)]
    assert "or a divider" in refusal("a.xlsx", merged(rows, "A4:B4"))


def test_a_strict_workbook_is_read(load):
    namespace = (
        r"http://schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006/",
        r"http://purl.oclc.org/ooxml/\1/",
    )
    content = rewritten(
        workbook(A=[["name", "cost"], IMP]), namespace, ("<workbook ", '<workbook conformance="strict" ')
    )
    assert load("a.xlsx", content) == [IMP]


def test_a_formula_counts_only_if_it_was_calculated(load, refusal):
    def saved(cell, *changes):
        return rewritten(workbook(A=[["name", "cost"], ["Imp", "=1+1"]]), ('<c r="B2".*?</c>', cell), *changes)

    zero = '<c r="B2"><f>1-1</f><v>0</v></c>'
    assert "no saved value" in refusal("a.xlsx", saved('<c r="B2" t="str"><f>1+1</f></c>'))
    assert "no saved value" in refusal("a.xlsx", saved(zero))
    assert load("a.xlsx", saved(zero, ('fullCalcOnLoad="1"', "")), row_with(cost=(int, 9))) == [("Imp", 0)]
    assert load("a.xlsx", saved('<c r="B2" t="str"><f>""</f><v></v></c>'), row_with(cost=(int, 9))) == [("Imp", 9)]


@pytest.mark.parametrize("nested", ["elite", "variants.elite"])
def test_a_row_inside_a_row_is_moved_read_or_left_out_as_the_error_says(load, refusal, nested):
    text = f"[Imp]\ncost = 2\n[Imp.{nested}]\ncost = 9\n[Ogre]\ncost = 5\n"
    message = refusal("a.toml", text, skip=lambda row: row["name"] == "Elf")
    assert f"row 1 (Imp), column {nested.split('.')[0]}: Imp.{nested} may be a row of its own" in message
    assert load("a.toml", text.replace(f"Imp.{nested}", f'"Imp.{nested}"')) == [IMP, (f"Imp.{nested}", 9), OGRE]
    assert load("a.toml", text, **options_in(message)[0]) == [IMP, OGRE]
    row = row_with(cost=(int,), elite=(int, columns_in(message)[0]))
    assert load("a.toml", text, row) == [(*IMP, 9), (*OGRE, None)]


def test_a_row_inside_a_row_of_a_list_is_an_error_and_another_object_is_not(load, refusal):
    text = '[[foes]]\nname = "Imp"\ncost = 2\n[foes.elite]\n{} = 9\n'
    assert "elite may be a row of its own" in refusal("a.toml", text.format("cost"))
    assert load("a.toml", text.format("size")) == [IMP]


@pytest.mark.parametrize("cost", [(int,), (int, 0)])
@pytest.mark.parametrize("skip", [None, lambda row: row["name"] == "Elf"])
def test_a_misspelt_key_does_not_give_way_to_the_parents_value(load, refusal, cost, skip):
    rows = [{"name": "Imp", "cost": 2}, {"name": "Elf", "from": "Imp", "cots": 9}, {"name": "Fay", "from": "Elf"}]
    message = refusal("a.json", rows, row_with(cost=cost), inherit="from", skip=skip)
    assert "row 2: the row has no cost, and no field reads cots" in message
    assert load("a.json", rows, row_with(cost=(int, columns_in(message)[0])), inherit="from")[1] == ("Elf", 2)
    rows[1]["cots"] = "a remark"
    assert load("a.json", rows, row_with(cost=cost), inherit="from")[1] == ("Elf", 2)


def test_a_misspelt_key_inside_an_inherited_object_is_an_error(refusal):
    row = row_with(stats=(make_dataclass("Stats", [("cost", int), ("size", int)], frozen=True),))
    rows = [{"name": "Imp", "stats": {"cost": 2, "size": 1}}, {"name": "Elf", "from": "Imp", "stats": {"cots": 9}}]
    assert "row 2, column stats: the row has no cost" in refusal("a.json", rows, row, inherit="from")
