"""Each repair that an error in the rules names, and each flag that a command suggests, gets past that error.

A case is named by a part of its error. Tables and programs have such tests of their own, beside their other tests.
"""

import ast
import re

import pytest
from advice import after, before, text_of
from little_programs import project
from openpyxl import Workbook
from support import ROOT, ruleproof, write

from ruleproof.interpreter.user_errors import FAULTS, describe
from ruleproof.runner.workers import tasks
from ruleproof.runner.workers.session import WorkerSession
from ruleproof.solvers.base.options import Options

HEAD = """import os, random, sys, time, numpy
@dataclass(frozen=True)
class Foe: hp: int = 1
NAMES, DECK = frozenset({"orc", "elf"}), [1, 2]
"""
DIE = "play.roll('d', dice(1, 6))"


def promise(body, top="", inputs="x=ints(1, 3)"):
    lines = body if "return " in body or "assert" in body else f"return {body}"
    return f"{top}\n@contract({inputs})\ndef c(x):\n " + lines.replace("\n", "\n ")


def game(step=DIE, claim="G().always(lambda s: s != -1)", top="", members=""):
    return (
        f"{top}\nclass G(Game):\n def start(self, play): return 0\n def over(self, s): return s != 0\n"
        f" def step(self, s, play): {step if 'return ' in step else f'return {step}'}\n {members}\n"
        f"@contract\ndef c(): {claim if 'return ' in claim else f'return {claim}'}"
    )


def holdings(expression):
    return game(claim=f"G().no_gain_loop(lambda s: {expression})")


A, B, MEAN = "G().always(lambda s: s < 7)", "G().ends()", "G().mean(lambda s: s)"
CHOICE, POLICY = "play.choose('a', (1, 2), sees=s)", "@policy('a', limit=ints(1, 2))\ndef p(_, limit): return limit"

ERRORS = [
    (
        "needs a figure with no open constant",
        game(CHOICE, "G().playing(best_play(G().playing(p«→, limit=1»).length().min())).ends()", POLICY),
    ),
    ("takes one figure that ends in", game(CHOICE, "G().playing(best_play(G().length()«→.min()»)).ends()")),
    (
        "has no move here",
        game(CHOICE, "G().playing(best_play(G()«.without('a', 2)→».mean(int).max())).mean(int) == 2"),
    ),
    (
        "This loop goes on after a key was removed",
        promise("hp = {1: x, 2: x}\nfor k in «hp→list(hp)»: hp[k] = hp.pop(k)\nreturn len(hp) == 2"),
    ),
    ("draws luck that", game("«secrets.randbelow(6) + 1→random.randint(1, 6)»", top="import secrets")),
    ("draws luck where no run", promise("N > 0", "N = «random→random.Random(7)».randint(1, 6)")),
    (
        "draws from a seeded generator that outlives",
        promise("rng().random() < 1", "import functools\n«@functools.cache\n→»def rng(): return random.Random(7)"),
    ),
    (
        "draws luck inside a cached",
        promise("roll() > 0", "import functools\n«@functools.cache\n→»def roll(): return random.randint(1, 6)"),
    ),
    (
        "draws luck in a thread",
        promise(
            "«→n = roll()\n»with futures.ThreadPoolExecutor() as pool: return pool.submit(«roll→abs, n»).result() > 0",
            "from concurrent import futures\ndef roll(): return random.randint(1, 6)",
        ),
    ),
    (
        "has the same seed as another",
        game("ours.randint(1, 6) + theirs.randint(1, 6)", top="ours, theirs = random.Random(5), random.Random(«5→6»)"),
    ),
    ("sets the seed in the middle", game("«random.seed(4) or random→random.Random(4)».randint(1, 6)")),
    ("uses the state, or a copy", promise("«copy.copy(random.Random())→random.Random(7)».random() < 1", "import copy")),
    ("is given a weight below 0", promise("random.choices((1, 2), (5, «x - 2→max(0, x - 2)»))[0] > 0")),
    ("cannot shuffle", game("play.shuffle('deck', «2→[1, 2]»)[0]")),
    ("simulation() cannot call", promise("simulation(f«→, x»).always(bool)", "def f(n): return n")),
    ("which it may only read", game("[2, 1]", "G().always(lambda s: s == 0 or «s.sort() or s→sorted(s)»[0] == 1)")),
    (
        "which was made before the game began",
        game(
            "return «DECK→list(DECK)» if s == 0 else s.append(1)", members="def over(self, s): return s and len(s) > 2"
        ),
    ),
    ("A state must be possible to copy", game("«→list»(n for n in (1, 2))")),
    (
        "and then returns a claim",
        promise("simulation(f, «random.randint(1, 3)→x»).always(bool)", "def f(n): return n"),
    ),
    ("differs from run to run", game("«os.getpid()→play.any('id', ints(1))»")),
    ("reads the clock", promise("«time.time()→x» > 0")),
    ("Return True or False; for a generator", game(claim="G().always(lambda s: «→all(»map(bool, (1, 2))«→)»)")),
    ("Call it, with brackets", game(claim="G().always(lambda s: getattr(s + 9, 'bit_length')«→()»)")),
    ("cannot draw from", game("play.roll('d', «→weighted(»{1: 1, 2: 3}«→)»)")),
    ("cannot draw from", game("play.choose('a', «ints(1, 2)→range(1, 3)»)")),
    ("Keep it from 0 to 1", game("1 + play.chance('hit', «25→0.25»)")),
    ("Keep it from 0 to 1", promise("Given({'hit': True}).chance('hit', «25→0.25»)")),
    ("which outlives the call. Keep", game("«global N; N = 1; return N→return s + 1»")),
    ("A rule uses the iterator", game("«next(CARDS)→DECK[s]»", top="CARDS = iter(DECK)")),
    ("A rule changes a state", promise("foe = Foe()\n«foe.hp = x→foe = replace(foe, hp=x)»\nreturn foe.hp == x")),
    ("The code calls sys.exit()", promise("x > 0", "«→if __name__ == '__main__': »sys.exit()")),
    ("Test for None first", promise("«→x == 1 or »{2: 1, 3: 1}.get(x) > 0")),
    (
        "Exact code holds a decimal as a fraction",
        promise("«numpy.sqrt(x / 2)→root(x / 2)» > 0", "def root(n): return numpy.sqrt(float(n))"),
    ),
    ("so it is not yet True or False", game(claim=f"{A} «or→|» {B}")),
    ("so it is not yet True or False", game(claim=f"{A} «and→&» {B}")),
    ("so it is not yet True or False", game(claim=f"«3 < {MEAN} < 4→(3 < {MEAN}) & ({MEAN} < 4)»")),
    ("`&` and `|` join claims", game(claim=f"{A} & «3 < {MEAN}→(3 < {MEAN})»")),
    ("A distribution is many numbers", game(claim="G().lengths()«→.mean()» == 1")),
    ("Compare one of its figures", game(claim="G().lengths()«→.mean() == 1»")),
    ("90% is 0.9", game(claim="G().lengths().quantile(«90→0.9») == 1")),
    ("it is of one way to play. Leave that out", game(claim="G().lengths().sd()«.max()→» == 0")),
    ("divided by one that is 0", game(claim=f"«{MEAN} / G().lengths().sd() >= 2→{MEAN} >= 2 * G().lengths().sd()»")),
    ("so hand the decision to a policy", game(CHOICE, "G()«→.playing(p, limit=1)».lengths().sd() == 0", POLICY)),
    ("so give it a value", game(CHOICE, "G().playing(p«→, limit=1»).probability(bool, given=bool) == 1", POLICY)),
    ("A figure is not True or False", game(claim=f"«bool({MEAN})→{MEAN} > 0»")),
    ("Infinity is taken from infinity", game(claim=f"{MEAN} + math.inf« - math.inf→» > 0")),
    ("This claim is never checked", game(claim=f"«{A}; return {B}→return {A} & {B}»")),
    ("is a bare", promise("x > 0", inputs="x=«→one_of»(1, 2)")),
    ("is a roll, not a domain", promise("x > 0", inputs="x=«dice→ints»(1, 6)")),
    ("lacks its brackets", promise("x == x", inputs="x=ints«→()»")),
    ("is a type. Write", promise("x == x", inputs="x=«int→ints()»")),
    ("is a class. Build", promise("x.n > 0", "class M(Model): n: int = 1", "x=M«→()»")),
    ("checks nothing", "@contract\ndef c(): «pass→return True»"),
    ("and then drops the result", promise("«→assert »x > 0\nassert x < 9")),
    ("an assert of a tuple", promise("assert «(x > 0, 'low')→x > 0, 'low'»")),
    ("The inputs of @contract do not fit", promise("x > 0", inputs="«→x=ints(1)»")),
    ("before it is rolled", game(f"1 + («dice(1, 6)→{DIE}» > 3)")),
    ("before it is rolled", game(f"«dice(1, 6)→{DIE}» + 3")),
    ("Add it to the dict", promise("Given({«→'hit': True»}).chance('hit', 0.5)")),
    ("Define it, or import it", promise("x < QQQ", "«→QQQ = 9»")),
    ("Return a bool or a claim", promise("x«→ > 0»")),
    ("Compare it with a number", game(claim=f"{MEAN}«→ > 0»")),
    ("Write `(s.gold, s.wood)`", holdings("«Foe(-s)→(Foe(-s).hp,)»")),
    ("The same inputs and draws gave two", game(f"«DECK.append(1) or len(DECK)→{DIE}»")),
    (
        "Build `sees` and the options from",
        game(f"{DIE} == play.choose('a', (1, 2), sees=«slice(0, 2)→(0, 2)») or 2", f"{MEAN}.max() <= 2"),
    ),
    (
        "put tuple(cards) in `sees`",
        game(
            "row = play.shuffle('row', DECK); return row[play.choose('a', (0, 1), sees=«row→tuple(row)»)]",
            "G().playing(look).mean(lambda s: s) == 2",
            "@policy('a')\ndef look(row): return row.index(2)",
        ),
    ),
    ("does not read", game("play.roll('d', «'2d6'→dice(2, 6)»)")),
    ("cannot be read from", promise("f(x) > 0", "f = rules(«eval('→»lambda n: n«')→»)")),
    ("is async", "@contract\n«async →»def c(): return True"),
    ("Put sorted(...) round it", promise("list(«NAMES→sorted(NAMES)»)[0] == 'elf'")),
    ("Put sorted(...) round the set", promise("min(«NAMES→sorted(NAMES)», key=len) == 'elf'")),
    ("Take sorted(the_set)[0]", promise("s = set(NAMES)\n«n = s.pop()→n = sorted(s)[0]; s.remove(n)»\nreturn n < 'z'")),
    (
        "Loop over sorted(the_set)",
        game("return 1 + sum(play.choose(n, (0, 1)) for n in «NAMES→sorted(NAMES)»)"),
    ),
    ("For a fixed number, write zlib", promise("«hash('a')→zlib.crc32(repr('a').encode())» != 0", "import zlib")),
    ("Give the lower bound first", promise("x > 0", inputs="x=ints(«3, 1→1, 3»)")),
    ("one_of() is empty", promise("x > 0", inputs="x=one_of(«→1»)")),
    ("must be a domain, not", game("play.any('a', «→one_of»(1, 2))")),
    (
        "flags to combine",
        promise("x == x", "from enum import Flag\nF = Flag('F', list('abcdefghijklm'))", "x=«F→one_of(*F)»"),
    ),
    ("has no first state", game().replace("def start", "def «begin→start»")),
    ("has no turn", game().replace("def step", "def «turn→step»")),
    ("playing() takes a policy", game(CHOICE, "G().playing(p).ends()", "«→@policy('a')\n»def p(_): return 1")),
    ("needs its result. Add", game(claim="G().always(low)", top="def low(s): «→return »s < 7")),
    ("is never false. Join", game(claim="G().always(lambda s: (s >= 0«,→ and» s < 7))")),
    ("`~` is for claims", game(claim="G().always(lambda s: «~→not »(s > 6))")),
    ("is true whatever its items are", game(claim="G().always(lambda s: «→all»([s < n for n in (7, 8)]))")),
    ("Give it a value that it can", promise("Given({'d': «7→6»}).roll('d', dice(1, 6)) > 0")),
    ("is not called here", promise("if 'a'.isalpha«→()»: return True\nreturn False")),
    ("A generator is always true", promise("if «→all»(n for n in DECK): return True\nreturn False")),
    ("but a model never changes", game("«self.n = 1; return self.n→return s + 1»")),
    ("would hide game.", game(members="«length→turns»: int = 3")),
    ("cannot be called `by`", game(top="@policy('a', «by→k»=ints(1, 2))\ndef p(_, «by→k»): return 1")),
    ("The domain of the constant", game(top="@policy('a', k=range(«0→1»))\ndef p(_, k): return 1")),
    (
        "Change a copy of it",
        promise("d = «ROW→dict(ROW)»\nd['a'] = x\nreturn d['a'] == x", "ROW = column(default={}).default"),
    ),
    ("A decision is still open", game(CHOICE, f"{MEAN}«→.max()» == 2")),
    ("is still open, so {}() depends", game(CHOICE, "G().playing(p«→, limit=2»).mean(lambda s: s) == 2", POLICY)),
    (
        "An assume() fails here",
        game(f"«d = {DIE}; assume(d > 1); return d→return play.roll('d', range(2, 7))»", f"{MEAN} == 4"),
    ),
    ("returned nothing for these inputs", promise("«if x > 1: →assume(x > 1); »return x > 0")),
    ("Move it to start() or step()", holdings("(«assume(s == 0) or →»0,)")),
    ("For one number, add a comma", holdings("«-s→(-s,)»")),
    ("Spread it with", holdings("(0, «→*»(-s, 0))")),
    ("Count it, as with", holdings("(«'a'→len('a')», 0)")),
    ("Give each good one place", holdings("(0, 0) if s else (0,«→ 0»)")),
    ("this contract would never be checked", "@contract\ndef «c→b»(): return True\n@contract\ndef c(): return True"),
    ("earlier calls have changed", "@contract\ndef c(): return «DECK→list(DECK)».pop() == 2"),
    (
        "has no @rules, so it works",
        promise("f() > 0.1 + 0.2", "«→@rules\n»def f(): return 0.1 + 0.2").replace("f() >", "f() «>→==»"),
    ),
    (
        "Move it into a function with @rules",
        promise("SUM «>→==» 0.1 + 0.2", "SUM = «0.1 + 0.2→Fraction(1, 10) + Fraction(2, 10)»"),
    ),
    (
        "For an enum's member, use its .value",
        promise("Drop.RARE«→.value» * 3 «>→==» 0.1 * 3", "class Drop(float, Enum): RARE = 0.1"),
    ),
]

GAME = game("self.n", members="n: int", top="def won(s): return s > 0").partition("@contract")[0]
RULE = promise("M().hit(x) > 2", "class M(Model):\n n: int = 1\n def hit(self, x): return 2 * x + self.n")
READINGS = (
    "class M(Model):\n"
    + "".join(f" r{k}: str = reading('a', 'b')\n" for k in range(6))
    + "@contract\ndef c(): return M().r0 != 'c'"
)
COMMANDS = "ruleproof.runner.commands"

# The error, the rules, the command, and any limit that is lowered to keep the rules small.
FLAGS = [
    ("returns a number", game(top="def score(s): return s"), "odds a.py:G score« → --mean»"),
    ("--by names the player", game(), "odds a.py:G --distribution« --by 1→»"),
    ("needs a value for", GAME, "odds a.py:G won« → --set n=1»"),
    ("could mean 1% or all", RULE, "mutate a.py --min-score «1→1%»"),
    ("Name fewer files", RULE, "mutate a.py« → --sample 2»", {f"{COMMANDS}.mutate.MAX_MUTANTS": 2}),
    (
        "There is nothing to mutate",
        "«→@rules\ndef hit(x): return 2 * x»\n@contract(x=ints(1, 3))\ndef c(x): return «2 * x→hit(x)» > 1",
        "mutate a.py",
    ),
    (
        "Settle some with --set",
        READINGS,
        "check a.py --readings« → --set r1=a --set r2=a --set r3=a»",
        {f"{COMMANDS}.readings.MAX_PAIRS": 9},
    ),
    (
        "Put a field that differs first",
        "@dataclass(frozen=True)\nclass Row: «kind: str; name: str→name: str; kind: str»\n"
        "class M(Model): foe: Row = table('foes.csv', Row)[0]\n@contract\ndef c(): return M().foe.kind == 'orc'",
        "check a.py --set foe=«orc→Grub»",
    ),
    ("Take longer steps", RULE, "sweep a.py --over n=1:10000000:«1→5000000»"),
    ("Put the lower end first", RULE, "sweep a.py --over n=«2:1→1:2»:1"),
]


def errors_in(file):
    """What is wrong with the file or any of its contracts, and the verdicts."""
    session = WorkerSession({})
    try:
        loaded = session.open(file)
        results = [
            tasks.check(session, lambda _: None, file, name, name, Options(runs=1), ()) for name in loaded.contracts
        ]
    except FAULTS as fault:
        return describe(fault), {"error"}
    finally:
        session.close()
    messages = [str(each.message or (each.counterexample and each.counterexample.reason)) for each in results]
    return " ".join([*messages, *loaded.broken.values()]), {each.verdict for each in results} | {
        "error" for _ in loaded.broken
    }


def is_in(name, text):
    return all(part in text for part in name.split("{}"))


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize(("name", "source"), ERRORS, ids=[case[0] for case in ERRORS])
def test_a_contract_is_proved_once_it_is_repaired_as_advised(tmp_path, name, source):
    assert is_in(name, errors_in(write(tmp_path / "a.py", HEAD + before(source)))[0])
    message, verdicts = errors_in(write(tmp_path / "b.py", HEAD + after(source)))
    assert verdicts == {"proved"}, message


@pytest.mark.parametrize("case", FLAGS, ids=[case[0] for case in FLAGS])
def test_a_command_runs_once_it_is_changed_as_advised(tmp_path, monkeypatch, case):
    name, source, command, *limits = case
    for limit, value in limits[0].items() if limits else ():
        monkeypatch.setattr(limit, value)

    (tmp_path / "foes.csv").write_text("kind,name\norc,Snag\norc,Grub\n")

    def run(side):
        write(tmp_path / "a.py", side(source))
        return ruleproof(*side(command).split(), cwd=tmp_path)

    assert is_in(name, " ".join(run(before).text.split()))
    assert run(after).status == 0


@pytest.mark.usefixtures("journals")
def test_a_cell_is_tuned_once_it_is_unmerged(tmp_path):
    write(tmp_path / "a.py", HEAD + promise("x.hp < 3", inputs="x=table('foes.xlsx', Foe)"))

    def run(rows, *merged):
        book = Workbook()
        for row in [["name", "hp"], *rows]:
            book.active.append(row)
        for cells in merged:
            book.active.merge_cells(cells)
        book.save(tmp_path / "foes.xlsx")
        return ruleproof("tune", "a.py", "--over", "foes.xlsx:orc.hp=1,2", cwd=tmp_path)

    assert "Unmerge them" in run([["orc", 2], ["elf"]], "B2:B3").err
    assert run([["orc", 2], ["elf", 2]]).status == 0


NO_FIELD = "matches() has no field to compare"


def test_a_view_with_a_field_can_be_compared(tmp_path):
    methods = "def start(draws): return {'n': 0}\ndef step(draws): return {'n': 1}"
    source = game(
        "1", "G().matches(GAME, view=lambda s: «Nothing()→{'n': s}»)", "@dataclass(frozen=True)\nclass Nothing: pass"
    )
    was, now = (project(tmp_path / side.__name__, methods, side(source)) for side in (before, after))
    assert NO_FIELD in errors_in(was / "invariants" / "game.py")[0]
    assert errors_in(now / "invariants" / "game.py")[1] == {"proved"}


# A sentence that starts with one of these is taken to be a repair.
REPAIR = re.compile(
    r"(^|[.;] )(Add|Build|Call|Change|Count|Define|Draw|Give|Join|Keep|Leave|Loop|Make|Move|Put|Remove|Rename|Return"
    r"|Roll|Spread|Take|Test|Use|Work|Write) [\w`(]"
)


def test_every_repair_in_the_rules_has_a_case():
    untested, names = [], [case[0] for case in ERRORS + FLAGS] + [NO_FIELD]
    for file in (file for layer in ("language", "interpreter", "solvers") for file in (ROOT / layer).rglob("*.py")):
        if {"tables", "external"}.isdisjoint(file.relative_to(ROOT).parts):
            nodes = list(ast.walk(ast.parse(file.read_text(encoding="utf-8"))))
            inner = {node.value for node in nodes if isinstance(node, ast.Expr)}  # docstrings
            inner |= {part for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
            texts = (text_of(node) or "" for node in nodes if node not in inner)
            untested += [t for t in texts if REPAIR.search(t) and not any(name in t for name in names)]
    assert untested == []
