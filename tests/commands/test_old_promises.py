"""`check --against` holds today's rules to the old commit's contracts."""

import sys
from pathlib import Path

import pytest
from little_programs import project
from support import commit, edit, ruleproof, write

from ruleproof.runner.project.old_contracts import Revision

RULE = "@rules\ndef hit(n): return 2 * n\n"
PLAIN_RULE = RULE.removeprefix("@rules\n")
MODEL = "POWER = 2\nclass Sword(Model):\n    def hit(self, n): return POWER * n\n"
PROMISE = "@contract(n=ints(0, 10))\ndef c(n): return {}\n"
HARDER, LOOSER, TIGHTER = ("2 * n", "3 * n"), ("20", "30"), ("20", "10")
BROKEN, WEAKER = "old promise broken", ("2 * n", "1 * n")
IMPORT = "from .rules import hit\n"

# By a package's name: its files, the replacements that a branch makes in them, and the change that is reported.
CASES = {
    "bound": ({"rules": RULE, "a": IMPORT + PROMISE.format("hit(n) <= 20")}, [HARDER, LOOSER], BROKEN),
    "domain": ({"rules": RULE, "a": IMPORT + PROMISE.format("hit(n) <= 20")}, [HARDER, ("0, 10", "0, 5")], BROKEN),
    "only_looser": ({"rules": RULE, "a": IMPORT + PROMISE.format("hit(n) <= 20")}, [LOOSER], None),
    "one_file": ({"a": RULE + PROMISE.format("hit(n) <= 20")}, [HARDER, LOOSER], BROKEN),
    "constant": ({"a": PLAIN_RULE + "CAP = 20\n" + PROMISE.format("hit(n) <= CAP")}, [HARDER, LOOSER], BROKEN),
    "stronger": ({"a": PLAIN_RULE + "CAP = 20\n" + PROMISE.format("hit(n) <= CAP")}, [WEAKER, TIGHTER], None),
    "wider": (
        {"a": RULE + "TOP = 10\nCAP = 20\n@contract(n=ints(0, TOP))\ndef c(n): return hit(n) <= CAP"},
        [("10", "15"), LOOSER],
        None,
    ),
    "helper": ({"a": RULE + "def cap(): return 20\n" + PROMISE.format("hit(n) <= cap()")}, [HARDER, LOOSER], BROKEN),
    "condition": (
        {"a": RULE + "@rules\ndef fair(x): return x <= 20\n" + PROMISE.format("fair(hit(n))")},
        [HARDER, LOOSER],
        BROKEN,
    ),
    "mapping": (
        {"a": RULE + "CAPS = {}\nCAPS['hit'] = 20\n" + PROMISE.format("hit(n) <= CAPS['hit']")},
        [HARDER, LOOSER],
        BROKEN,
    ),
    "module": (
        {
            "rules": RULE,
            "caps": "CAP = 20",
            "a": IMPORT + "from . import caps\n" + PROMISE.format("hit(n) <= caps.CAP"),
        },
        [HARDER, LOOSER],
        BROKEN,
    ),
    "star": (
        {
            "rules": RULE,
            "caps": "CAP = 20",
            "a": "from invariants.star.rules import *\nfrom invariants.star.caps import *\n"
            + PROMISE.format("hit(n) <= CAP"),
        },
        [HARDER, LOOSER],
        BROKEN,
    ),
    "tuning": ({"a": MODEL + PROMISE.format("Sword().hit(n) <= 20")}, [("R = 2", "R = 3"), LOOSER], BROKEN),
    "shared": ({"a": MODEL + PROMISE.format("Sword().hit(n) <= 10 * POWER")}, [("R = 2", "R = 3")], None),
    "numbers": ({"a": "COST = 5\n" + PROMISE.format("COST <= 20")}, [("= 5", "= 25"), LOOSER], BROKEN),
    "renamed": ({"rules": RULE, "a": IMPORT + PROMISE.format("hit(n) <= 20")}, [("hit", "blow")], None),
    "renamed_looser": ({"a": RULE + PROMISE.format("hit(n) <= 20")}, [("hit", "blow"), HARDER, LOOSER], BROKEN),
    "any_for_all": (
        {"a": RULE + PROMISE.format("all(hit(k) <= 20 for k in (0, n))")},
        [HARDER, ("all(", "any(")],
        BROKEN,
    ),
    "reshaped": (
        {"rules": RULE, "a": IMPORT + PROMISE.format("hit(n) <= 20")},
        [("hit(n):", "hit(n, m):"), ("hit(n) ", "hit(n, 1) ")],
        "not compared",
    ),
    "unproved": (
        {"a": RULE + "@contract(n=ints(0))\ndef c(n): return hit(n) >= n"},
        [("2 * n", "int(str(2 * n))"), ("ints(0)", "ints(0, 9)")],
        "proof lost",
    ),
    "data": (
        {
            "a": "@dataclass(frozen=True)\nclass Row: cost: int\n"
            "@contract(r=one_of(*table('t.csv', Row)))\ndef c(r): return r.cost <= 20"
        },
        [LOOSER],
        BROKEN,
    ),
}

LIMITS = "@dataclass(frozen=True)\nclass Limits:\n    power: int = 2\n    cap: int = 20\nLIMITS = Limits()\n"
TUNED = "@rules\ndef hit(n): return {} * n\n"
SETTINGS = "import json, pathlib\nDATA = json.loads(pathlib.Path(__file__).with_name('t.json').read_text())\n"
FOES = "@dataclass(frozen=True)\nclass Foe: name: str; power: int; cap: int\nFOES = table('t.csv', Foe)\n"
FOE_RULE, FOE_FILE = "@rules\ndef hit(foe): return 10 * foe.power\n", {"t.csv": "name,power,cap\nimp,2,20\n"}
FOE_PROMISE = "@contract(foe=FOES)\ndef c(foe): return {}\n"
OUTSIDE = "from outside.{} import {}\n"
# Where a bound is kept makes no difference, and what a rule reads is no bound.
CASES |= {
    "dataclass": ({"a": RULE + LIMITS + PROMISE.format("hit(n) <= Limits().cap")}, [HARDER, LOOSER], BROKEN),
    "beside_tuning": (
        {"a": LIMITS + TUNED.format("LIMITS.power") + PROMISE.format("hit(n) <= LIMITS.cap")},
        [("= 2\n", "= 3\n"), LOOSER],
        BROKEN,
    ),
    "setting": (
        {"a": MODEL + "    cap: int = 20\n@contract(n=ints(0, 10), s=Sword())\ndef c(n, s): return s.hit(n) <= s.cap"},
        [("R = 2", "R = 3"), LOOSER],
        BROKEN,
    ),
    "settings": (
        {
            "t.json": '{"power": 2, "cap": 20}',
            "a": SETTINGS + TUNED.format("DATA['power']") + PROMISE.format("hit(n) <= DATA['cap']"),
        },
        [("2,", "3,"), LOOSER],
        BROKEN,
    ),
    "shared_settings": (
        {
            "t.json": '{"power": 2}',
            "a": SETTINGS + "P = DATA['power']\n" + TUNED.format("P") + PROMISE.format("hit(n) <= 10 * DATA['power']"),
        },
        [("2}", "3}")],
        None,
    ),
    "column": (
        FOE_FILE | {"a": FOES + FOE_RULE + FOE_PROMISE.format("hit(foe) <= foe.cap")},
        [("2,20", "3,30")],
        BROKEN,
    ),
    "columns": (FOE_FILE | {"a": FOES + FOE_PROMISE.format("10 * foe.power <= foe.cap")}, [("2,20", "3,30")], BROKEN),
    "retuned": (
        FOE_FILE | {"a": FOES + FOE_RULE + FOE_PROMISE.format("hit(foe) <= 20")},
        [("2,20", "1,20"), ("10 *", "20 *")],
        None,
    ),
    "outside": (
        {"../../outside/a": RULE + "CAP = 20", "a": OUTSIDE.format("a", "*") + PROMISE.format("hit(n) <= CAP")},
        [HARDER, LOOSER],
        BROKEN,
    ),
    "outside_domain": (
        {
            "../../outside/b": RULE + "def top(): return 10",
            "a": OUTSIDE.format("b", "hit, top") + "@contract(n=ints(0, top()))\ndef c(n): return hit(n) <= 20",
        },
        [HARDER, ("10", "5")],
        BROKEN,
    ),
    "outside_condition": (
        {
            "../../outside/c": "def fair(x): return x <= 20",
            "a": RULE + OUTSIDE.format("c", "fair") + PROMISE.format("fair(hit(n))"),
        },
        [HARDER, LOOSER],
        BROKEN,
    ),
    "derived": (
        {
            "../../outside/d": MODEL + "MOST = 10 * POWER",
            "a": OUTSIDE.format("d", "MOST, Sword") + PROMISE.format("Sword().hit(n) <= MOST"),
        },
        [("R = 2", "R = 3")],
        None,
    ),
    "shared_condition": (
        {
            "a": "POWER = 2\ndef fits(x): return x <= POWER\n"
            + TUNED.format("(3 if fits(3) else 2)")
            + PROMISE.format("fits(1) and hit(n) <= 10 * POWER")
        },
        [("R = 2", "R = 3")],
        None,
    ),
    "passed": (
        {
            "../../outside/e": "POWER = 2\ndef hit(n, k): return k * n",
            "a": OUTSIDE.format("e", "POWER, hit") + PROMISE.format("hit(n, POWER) == POWER * n"),
        },
        [("R = 2", "R = 3")],
        None,
    ),
}


def save(folder, name, text):
    if Path(name).suffix:
        (folder / name).write_text(text)
    else:
        write((folder / f"{name}.py").resolve(), text)


@pytest.fixture(scope="module")
def changes(tmp_path_factory):
    top = tmp_path_factory.mktemp("game")
    write(top / "invariants" / "__init__.py", "")
    for name, (files, _, _) in CASES.items():
        for stem, source in {"__init__": "", **files}.items():
            save(top / "invariants" / name, stem, source)
    (data := top / "invariants" / "data" / "t.csv").write_text("cost\n5\n")
    commit(top)
    data.write_text("cost\n25\n")
    for name, (files, replacements, _) in CASES.items():
        for stem, source in files.items():
            for old, new in replacements:
                source = source.replace(old, new)
            save(top / "invariants" / name, stem, source)
    ran = ruleproof("check", "--against", "main", "--format", "json", cwd=top)
    assert [contract["verdict"] for contract in ran.json["contracts"]] == ["proved"] * len(CASES), ran.out
    return {change["id"].split("/")[1]: change for change in ran.json["against"]["changes"]}


@pytest.mark.parametrize("name", CASES)
def test_an_old_promise_on_todays_rules(changes, name):
    change, kind = changes.get(name, {}), CASES[name][2]
    assert (change.get("kind"), change.get("loss", False)) == (kind, kind is not None), change


def test_a_broken_promise_is_shown_and_fails_until_it_is_accepted(tmp_path):
    rules = write(tmp_path / "models" / "sword.py", RULE)
    write(tmp_path / "invariants" / "caps.py", "CAP = 20")
    source = "from models.sword import hit\nfrom caps import CAP\n" + PROMISE.format("hit(n) <= CAP")
    file = write(tmp_path / "invariants" / "a.py", source)
    commit(tmp_path)
    edit(rules, *HARDER)
    rules.rename(rules.with_name("weapon.py"))
    file.with_name("caps.py").unlink()
    write(file, "from models.weapon import hit\n" + PROMISE.format("hit(n) <= 30"))
    ran = ruleproof("check", "--against", "main", cwd=tmp_path)
    assert ran.status == 1
    assert "hit(n) <= CAP is false, with n=7" in " ".join(ran.out.split())
    assert "refuted a/c, as it was" in " ".join(ran.out.split())
    assert ruleproof("check", "--against", "main", "--accept-losses", cwd=tmp_path).status == 0


def test_a_contract_whose_text_is_the_same_is_not_checked_again():
    file, old = Path("/game/a.py"), "CAP = 20\n" + RULE + PROMISE.format("hit(n) <= CAP")
    harder = "# A remark\n" + old.replace(*HARDER)
    assert Revision(file, {file: old}, harder, {}).hybrids("c") == []
    assert len(Revision(file, {file: old}, harder.replace(*LOOSER), {}).hybrids("c")) == 1


def test_a_program_at_an_absolute_path_is_the_old_one_on_the_old_side(tmp_path):
    program = tmp_path / "invariants" / "program.py"
    contracts = "@contract\ndef c(): return GAME.call('hit') <= 20"
    commit(project(tmp_path, "def hit(): return 20", contracts, (sys.executable, str(program))))
    edit(program, "return 20", "return 30")
    changes = ruleproof("check", "--against", "main", "--format", "json", cwd=tmp_path).json["against"]["changes"]
    assert [change["kind"] for change in changes] == ["newly refuted"]
