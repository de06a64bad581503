"""Each rewrite that the compiler suggests makes a program compile. A case is named by a part of its hint."""

import ast
import sys
import textwrap

import pytest
from advice import after, before, find_untested, text_of
from support import ROOT, checked, module_from

from ruleproof.compiler.symbolic import statements
from ruleproof.compiler.symbolic.values import Unsupported
from ruleproof.compiler.transition_system import compile_game, compile_promise, compile_score
from ruleproof.language.external.program import NOT_COMPILED

HEAD = """
import collections, contextlib, functools, heapq, itertools, random, typing, numpy
class Kind(Enum): ORC = 1; ELF = 2
@dataclass(frozen=True)
class Foe: hp: int
HP, FOES = {"orc": 3, "elf": 5}, [3, 5]
"""
CASES = "from ruleproof.compiler.columns import Column, entry\n"  # as a batch of cases is compiled
RECORD = "@dataclass(frozen=True)\nclass V:\n x: int\n "

# The hint, the body of a contract for any whole `x` and a `k` from 0 to 3, and what stands above the contract.
CONTRACTS = [
    ("of an iterator or of a dict's view", "len(«→tuple(»{'a': x}.values()«→)») == 1"),
    ("a range whose step varies", "sum(«range(0, 4 * k + 4, k + 1)→(k + 1) * n for n in range(4)») >= 6"),
    ("a set of values that vary this widely", "x in «{x, 1}→(x, 1)»"),
    ("adding up a set", "len(sum(«→sorted(»frozenset({(1,), (9,)})«→)», (x,))) == 3"),
    (
        "a key function that changes a list",
        "hands = [[x], [1]]\nreturn len(max(hands, key=lambda hand: hand«.pop()→[-1]»)) < 2",
    ),
    (
        "a key function that draws or assumes",
        "def rank(n):\n assume(n != 7)\n return n if n else None\n"
        "«return max((x, 1), key=rank) > 0→keys = [rank(n) for n in (x, 1)]\nreturn x == 0 or max(keys) > 0»",
    ),
    ("sorting values that may have no order", "len(sorted([x or None, 1]«→, key=lambda n: n or 0»)) == 2"),
    ("a strict zip", "len(list(zip((1, 2, 3), «(x, x, x)[:k]→((x, x, x)[:k] + (0, 0, 0))[:3]», strict=True))) == 3"),
    (
        "product() with a varying repeat",
        "def count(n): return len(list(itertools.product((x, 1), repeat=n)))\n"
        "return («count(k)→count(0) if k == 0 else count(1) if k == 1 else count(2) if k == 2 else count(3)») < 9",
    ),
    ("map() or filter() over lists", "sum(«map(len, [[x]])→len(hand) for hand in [[x]]») == 1"),
    (
        "that may raise or draw",
        "max(«map(share, (x, 1))→share(n) for n in (x, 1)») == 6",
        "def share(n): return 6 // (2 * n + 1 - 2 * (n == 1))",
    ),
    ("map() or filter() of a local function", "sum(«map(lambda n: -n, (x,))→-n for n in (x,)») == -x"),
    (
        "from values that vary; use a named tuple",
        "V(x).x == x",
        "@dataclass«→(frozen=True)»\nclass V:\n x: int«\n def __post_init__(self): pass→»",
    ),
    ("dict() of this kind of value", "«dict(→{n: v for n, v in »collections.Counter(HP)«, a=x)→.items()}»['orc'] == 3"),
    ("() of a value that varies; write", "«math.fabs(x)→max(x, -x)» >= 0"),
    (
        "() of a value that varies; write",
        "«math.isqrt(x % 2000)→ROOTS[x % 2000]» < 45",
        "ROOTS = tuple(map(math.isqrt, range(2000)))",
    ),
    ("calling this kind of value", "V(x)«→.get»() == x", RECORD + "def «__call__→get»(self): return self.x"),
    (
        "a generator or an iterator",
        "x + len(«list(itertools.combinations('abc', 2))→PAIRS») > x",
        "PAIRS = tuple(itertools.combinations('abc', 2))",
    ),
    ("the generator {}()", "sum(both(x)) == 2 * x", "def both(n): «yield n; yield n→return [n, n]»"),
    ("a generator function", "def both(): «yield x; yield x→return [x, x]»\nreturn sum(both()) == 2 * x"),
    (
        "differs from call to call",
        "x + «random.Random(7).randint(1, 6)→FIXED» > x",
        "FIXED = random.Random(7).randint(1, 6)",
    ),
    ("of a value that it might change", "x + heapq.nlargest(1, «FOES→tuple(FOES)»)[0] > x"),
    ("this call with these arguments", "«pow(x, 2, 5)→pow(x, 2) % 5» < 5"),
    ("this call with these arguments", "getattr(Foe(x), 'hp'«, 0→») == x"),
    ("which has no source", "twice(x) == 2 * x", "«exec('→»def twice(n): return 2 * n«')→»"),
    ("recursion more than", "count(x % 99) == x % 99", "def count(n): return «n and 1 + count(n - 1)→n»"),
    ("code nested this deeply", "«(x,) * 2000 <= (abs(x),) * 2000→all(a <= abs(a) for a in (x,) * 2000)»"),
    (
        "`{}`; return the new value",
        "n = 0\ndef add():\n «nonlocal n; n += x→return n + x»\n«→n = »add()\nreturn n == x",
    ),
    (":= inside a comprehension", "«[n := m for m in (1, x)]→for m in (1, x): n = m»\nreturn n == x"),
    (
        "a function or dice used as a value",
        "bool(V(x).is_alive«→()») or x <= 0",
        RECORD + "def is_alive(self): return self.x > 0",
    ),
    ("`is` between values", "Foe(x) «is not→!=» Foe(x + 1)"),
    ("== on this kind of value", "«{'a': x} == {'a': x}→tuple({'a': x}.items()) == (('a', x),)»"),
    ("used as a condition", "True if «filter(None, (x, 1))→any(filter(None, (x, 1)))» else False"),
    ("looking for this kind of value in a range", "«Hp(1)→int(Hp(1))» in range(k + 2)", "class Hp(int): pass"),
    (
        "an __eq__ that raises",
        "Odd.A in [Odd.A, 1]",
        "class Odd(Enum):\n A = 1\n __hash__ = Enum.__hash__\n"
        " def __eq__(self, other): return self.value == other.value« → if isinstance(other, Odd) else NotImplemented»",
    ),
    ("`in` on an iterator", "3 in V.foes", "class V: foes = «iter→tuple»(FOES)"),
    ("a list, set or dict as a key", "«{k}→frozenset({k})» not in {frozenset({9})}"),
    ("a list, set or dict as a key", "{«[x]→(x,)»: 1}[(x,)] == 1"),
    ("`in` on this kind of value", "x * x + 6 not in «collections.deque→tuple»((3, 5))"),
    ("a key that cannot be hashed", "{V(1): x}[V(1)] == x", "@dataclass«→(frozen=True)»\nclass V: x: int"),
    ("ordering this kind of value", "Foe(x)«→.hp» < Foe(x + 1)«→.hp»"),
    (".keys() of a dict that changes", "hp = {}\nhp[x] = 1\nreturn x in hp«.keys()→»"),
    ("a dict made of anything but pairs", "«dict([[k, x]])→{a: b for a, b in [[k, x]]}»[k] == x"),
    ("not passed straight to", "both = «(→[»n for n in (x, x)«)→]»\nreturn sum(both) == 2 * x"),
    ("mix with those of its reader", "a = [x, 1]\nreturn sum(«(→[»n for n in a«)→]», a.pop()) >= x"),
    ("`{}`; use one", "sum(«GRID[k % 2, :]→GRID[k % 2][:]») > 0", "GRID = «numpy.array→»(((1, 2), (3, 4)))"),
    ("the name {}", "«__n→n» = x\nreturn «__n→n» == x"),
    ("text made from a value that varies", "«f'{x}' != ''→x == x»"),
    ("** inside a dict", "{«**HP→'orc': HP['orc'], 'elf': HP['elf']», 'imp': x}['imp'] == x"),
    (
        "`**` in a comprehension",
        "{«**d for d in (HP, {'a': x})→n: v for d in (HP, {'a': x}) for n, v in d.items()»}['a'] == x",
    ),
    (
        "super() inside a nested function",
        "W(x).get() == x",
        RECORD + "def get(self): return self.x\n@dataclass(frozen=True)\nclass W(V):\n"
        " def get(self): «return (lambda: super().get())()→n = super().get(); return (lambda: n)()»",
    ),
    ("** on this value", "d = {}\nd['hp'] = x\nreturn Foe(«**d→hp=d['hp']»).hp == x"),
    ("this call on a value that may not be a number", "Fraction(x or «'1/2'→0.5») != 0"),
    (
        "this call on a value that may not be a number",
        "round(«V(x)→V(x).x») == x",
        RECORD + "def __round__(self): return self.x",
    ),
    ("() of a local list", "','.join(«['a', 'b']→('a', 'b')») == 'a,b'"),
    (
        "round() to a varying number of digits",
        "«round(x / 3, k % 2)→(round(x / 3, 1) if k % 2 else round(x / 3, 0))» < x / 3 + 1",
    ),
    ("pow() with this exponent", "«pow(2, k)→2**k» <= 8"),
    (
        "() of this kind of value; give it a number",
        "abs(V(x)«→.x») >= 0",
        RECORD + "def __abs__(self): return abs(self.x)",
    ),
    ("float() of", "«float(x)→x» / 2 * 2 == x"),
    (".{} on a value that varies", "«(x / 2).denominator == 1→x / 2 == math.floor(x / 2)» or x % 2 == 1"),
    ("the attribute {}", "V(x).get() == x", RECORD + "«__n→n» = 0\n def get(self): return self.x + self.«__n→n»"),
    ("the special attribute", "«Foe(x).__class__→type(Foe(x))» is Foe"),
    ("the special attribute", "«Foe(x).__dict__['hp']→Foe(x).hp» == x"),
    ("the descriptor", "V(x).get() == x", RECORD + "«@functools.cache\n →»def get(self): return self.x"),
    (
        "isinstance() with a class that varies",
        "«isinstance(x, int if k else Foe)→(isinstance(x, int) if k else isinstance(x, Foe))» or k == 0",
    ),
    ("with a protocol or a metaclass", "isinstance(x, «typing.SupportsInt→int»)"),
    ("may be an int or a fraction", "n = x if k else x / 2\nreturn «isinstance(n, int)→n == math.floor(n)» or k == 0"),
    ("on a dict, a set or a shared list", "seen = «set()\nseen.add(k)→set()\nseen = seen | {k}»\nreturn k in seen"),
    ("on a dict, a set or a shared list", "foes = «FOES→list(FOES)»\nfoes.append(x)\nreturn x in foes"),
    (
        "super() of a value that varies in kind",
        "W.get(W(x) if k else U(x)) == x",
        RECORD + "def get(self): return self.x\n@dataclass(frozen=True)\nclass W(V):\n"
        " def get(self): return «super().get()→V.get(self)»\n@dataclass(frozen=True)\nclass U(W): pass",
    ),
    ("type() of this kind of value", "«type(x / 2) is not str→not isinstance(x / 2, str)»"),
    ("a power, a shift or a repeat", "2 ** «abs(x)→min(abs(x), 10)» > 0"),
    ("a power, a shift or a repeat", "1 << «abs(x)→min(abs(x), 10)» > 0"),
    ("a power, a shift or a repeat", "len((0,) * «x→max(0, min(x, 10))») >= 0"),
    ("a root", "«abs(x) ** 0.5 <= abs(x)→abs(x) <= abs(x) ** 2»"),
    ("on two numbers with no bounds", "x & «(x + 1)→((x + 1) % 16)» != 0.5"),
    ("this operator on these values", "«(HP | {'imp': x})→dict(HP, imp=x)»['imp'] == x"),
    ("this operator on these values", "«'%d' % x != ''→x == x»"),
    ("indexing this kind of value", "«numpy.array→tuple»((1,) * 2000)[x % 2000] == 1"),
    (
        "this operator on these records",
        "«(V(x) + W(1))→W(1).plus(V(x))».x == x + 1",
        RECORD + "def __add__(self, other): return NotImplemented\n@dataclass(frozen=True)\nclass W:\n x: int\n"
        " def «__radd__→plus»(self, other): return V(self.x + other.x)",
    ),
    ("a sign on this kind of value", "«(-Foe(x)).hp→-Foe(x).hp» == -x"),
    ("slicing this kind of value", "len(«'abc'→tuple('abc')»[:k]) == k"),
    (
        "a missing key of a defaultdict",
        "«BONUS['a']→BONUS.get('a', 0)» == 0",
        "BONUS = «collections.defaultdict(int)→{}»",
    ),
    ("a use of the order of a set", "max(«NAMES→sorted(NAMES)», key=len) == 'elf'", "NAMES = frozenset(HP)"),
    ("a dict pattern", "d = {'hp': x}\n«match d:\n case {'hp': n}: return n == x→return d['hp'] == x»"),
    ("a class pattern with these arguments", "match Foe(x):\n case Foe(«n, hp=m→hp=n»): return n == x\nreturn False"),
    ("which this value lacks", "match Foe(x):\n case Foe(«ph→hp»=n): return n == x\nreturn False"),
    (
        "a sequence pattern on this kind",
        "match «collections.deque→tuple»((3, 5)):\n case [a, b]: return a < b\nreturn False",
    ),
    ("a loop that may go round more than", "sum(1 for _ in range(«x→min(x, 30)»)) >= 0"),
    ("a loop that may go round more than", "n = abs(x)\n«while n >= 3: n -= 3→n %= 3»\nreturn n < 3"),
    ("a loop over a set", "max([n for n in «{k, 9}→sorted({k, 9})»]) == 9"),
    (
        "a loop over a set",
        "kinds = {Kind.ORC if k else Kind.ELF}\nreturn len([n for n in «kinds→Kind if n in kinds»]) == 1",
    ),
    ("arithmetic in doubles; put @rules on the function", "half(x) * 2 == x", "«→@rules\n»def half(n): return n / 2"),
    ("a loop over doubles", "x + sum(n for n in ODDS) > x", "ODDS = «numpy.array→tuple»((0.1, 0.2))"),
    ("a count or an index that may not be an int", "FOES[«k / 3→math.floor(k / 3)»] > 0"),
    (
        "a loop over this kind of value",
        "sum(n for n in «V(x)→(V(x).x,)») == x",
        RECORD + "def __iter__(self): yield self.x",
    ),
    ("use a formula, or make each a step", "«sum(x for _ in range(30_000))→30_000 * x» == 30_000 * x"),
    ("a slice with a step", "a = (x, 1, 2)[:k]\nreturn len(«a[::2]→[n for i, n in enumerate(a) if i % 2 == 0]») < 3"),
    (
        "an iterator that is kept and used later",
        "pairs = «→tuple(»zip((x,), (1,))«→)»\nreturn len(list(pairs)) >= len(list(pairs))",
    ),
    ("can be put together in so many ways", "«[n for n in range(400) if n != x][k]→k + (0 <= x <= k)» >= k"),
    (
        "unpacking a generator",
        "def own(n):\n assume(n != 7)\n return n\nassume(x != 0)\n"
        "a, b = «(→[»own(n) for n in (x, 1) if n«)→]»\nreturn b == 1",
    ),
    (
        "a decorator on a nested function",
        "«@rules\ndef half(n): return n / 2\n→»return half(x) * 2 == x",
        "«→@rules\ndef half(n): return n / 2»",
    ),
    ("type parameters", "«def same[T](n: T): return n\n→»return same(x) == x", "«→def same[T](n: T): return n»"),
    (
        "`try`",
        "«try: return 6 // x < 7\nexcept ZeroDivisionError: return True→if x == 0: return True\nreturn 6 // x < 7»",
    ),
    ("`except*`", "n = 0\n«try: n = 6 // x\nexcept* ZeroDivisionError: pass→if x: n = 6 // x»\nreturn n < 7"),
    (
        "`with`",
        "«with contextlib.nullcontext(1) as N: pass\n→»return x + N > x",
        "«→with contextlib.nullcontext(1) as N: pass»",
    ),
    ("`del`", "a = [x, 1]\n«del a[1]→a.pop(1)»\nreturn a == [x]"),
    ("`del`", "d = {'a': x, 'b': 1}\n«del d['b']→d = {n: v for n, v in d.items() if n != 'b'}»\nreturn len(d) == 1"),
    ("`import`", "«from math import floor\n→»return floor(x) == x", "«→from math import floor»"),
    ("`{}`; move it out of the rule", "«class V: n = 1\n→»return x + V.n > x", "«→class V: n = 1»"),
    ("changing this in place", "foe = Foe(x)\n«foe.hp += 1→foe = replace(foe, hp=foe.hp + 1)»\nreturn foe.hp > x"),
    ("a shared list in place", "seen = {9}\nseen «|=→= seen |» {k}\nreturn k in seen"),
    ("a shared list in place", "foes = FOES\nfoes «+=→= foes +» [x]\nreturn x in foes"),
    ("a shared list in place", "d = {'a': 1}\n«d |= {'b': x}→d['b'] = x»\nreturn d['b'] == x"),
    ("assigning to an attribute or a slice", "foe = Foe(0)\n«foe.hp = x→foe = replace(foe, hp=x)»\nreturn foe.hp == x"),
    ("assigning to an attribute or a slice", "a = [1, 2]\n«a[:1] = [x]→a = [x] + a[1:]»\nreturn a[0] == x"),
    ("that was made elsewhere", "hp = «HP.copy()→dict(HP)»\nhp['orc'] = x\nreturn hp['orc'] == x"),
    ("that was made elsewhere", "foes = «FOES→list(FOES)»\nfoes[0] = x\nreturn foes[0] == x"),
    ("changing a list while looping over it", "a = [x, 1]\nfor n in «a→list(a)»: a.remove(n)\nreturn len(a) < 2"),
    ("equal members of different types", "len({k, «k > 1→int(k > 1)»}) > 0"),
    ("so much looping and branching", "«sum(x * a % (b + 1) for a in range(900) for b in range(900))→x * x» >= 0"),
    ("may not be a bool", "«x * x + 1→x * x + 1 > 0»"),
    (
        "differ this much from case to case",
        "len(entry(SETTINGS, x % 999)) > 0",
        CASES + "SETTINGS = Column([«{n: 1}→(n, 1)» for n in range(999)])",
    ),
    (
        "a property that raises in some cases",
        "k == 0 or entry(GAMES, k).share > 0",
        CASES + "class M(Model):\n n: int\n def __post_init__(self):\n"
        "  if «self.n→True»: object.__setattr__(self, 'share', 1)\nGAMES = Column([M(n) for n in range(4)])",
    ),
    (
        "table() inside a rule",
        "«ROWS = table('foes.csv', Foe)\n→»return x + ROWS[0].hp > x",
        "«→ROWS = table('foes.csv', Foe)»",
    ),
    ("a call to a program", "«GAME.call('half', x)→x / 2» * 2 == x", "GAME = external('game')"),
]
NEEDS_PYTHON = {"type parameters": (3, 12), "`**` in a comprehension": (3, 15)}

# The hint, and the domain of an input.
DOMAINS = [
    ("a Hypothesis strategy", "«__import__('hypothesis.strategies').strategies.integers()→ints()»"),
    ("a list that can be this long", "lists(ints()«→, max_size=32»)"),
]

# The hint, the body of the one step of a game, the claim, and what stands above the game. `x` is any whole number.
ALWAYS = "game.always(lambda s: s is not None)"
GAMES = [
    ("one_of() of a domain", "play.any('a', one_of(«range(2)→0, 1», x))", ALWAYS),
    (
        "weighted() of this kind of value",
        "«play.roll('a', weighted({x + 1: 1, x + 2: 3}))→x + play.roll('a', weighted({1: 1, 2: 3}))»",
        ALWAYS,
    ),
    ("a number of dice", "play.roll('a', dice(«abs(x) + 2→min(max(x, 2), 4)», 6))", ALWAYS),
    ("a probability, a weight or a bound", "1 + play.chance('a', «x > 0→int(x > 0)»)", ALWAYS),
    ("a draw from this kind of value", "play.roll('a', «→tuple(»{'a': x}«→)») == 'a'", ALWAYS),
    ("play.any() of this kind of value", "play.any('a', «→one_of»(x, x + 1))", ALWAYS),
    ("as a drawn value", "play.roll('a', («[1], [2]→(1,), (2,)»))[0]", ALWAYS),
    ("text made from a value that varies", "play.roll(«f'die {x}'→'die'», dice(1, 6))", ALWAYS),
    ("differs from call to call", "«random.randint(1, 6)→play.roll('a', dice(1, 6))»", ALWAYS),
    ("a state that nests this deeply", f"«{'(' * 40}1{',)' * 40}→(40, 1)»", ALWAYS),
    ("a set with so many possible members", "«frozenset→len»(range(30_000))", ALWAYS),
    ("this kind of value in the state", "«range(3)→(0, 1, 2)»", ALWAYS),
    (
        "or changes what it sees",
        "play.choose('a', (1, 2), sees=[s, 1])",
        "game.playing(p).always(lambda s: s < 3)",
        "@policy('a')\ndef p(seen): return seen«.pop()→[-1]»",
    ),
    (
        "a field with so many different values",
        "play.roll('a', A) if x else play.roll('b', B)",
        ALWAYS,
        "A, B = (tuple(map(«str→int», range(k, k + 10_001))) for k in (1, 20_000))",
    ),
    ("items in the state; keep counts", "«(1,) * 5000→5000»", ALWAYS),
    (
        "a policy that mixes its moves",
        "play.choose('a', (1, 2)«→, sees=play.roll('mix', weighted({1: 1, 2: 3}))»)",
        "game.playing(p).always(lambda s: s < 3)",
        "@policy('a')\ndef p(seen): return «weighted({1: 1, 2: 3})→seen»",
    ),
]


def hints_of(compile_it):
    try:
        reasons = [reason for _, reason in compile_it().abnormal.cuts]
    except Unsupported as reason:
        reasons = [reason]
    return [f"{reason.what}; {reason.advice}" for reason in reasons]


def is_among(hint, texts):
    return any(all(part in text for part in hint.split("{}")) for text in texts)


def assert_helps(hint, top, body):
    def contract_of(side):
        lines = side(body) if "return " in side(body) else f"return {side(body)}"
        return module_from(side(top) + textwrap.indent(lines, " ")).c

    assert is_among(hint, hints_of(lambda: compile_promise(contract_of(before))))
    result = checked(contract_of(after), engine="z3")
    assert (result.verdict, result.notes) == ("proved", []), result.message


def cases(table):
    return pytest.mark.parametrize("case", table, ids=[case[0] for case in table])


@cases(CONTRACTS)
def test_a_contract_is_proved_once_it_is_rewritten_as_advised(case, tmp_path, monkeypatch):
    hint, body, *top = case
    if sys.version_info < NEEDS_PYTHON.get(hint, ()):
        pytest.skip("The syntax is newer than this Python.")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "foes.csv").write_text("hp\n3\n")
    assert_helps(hint, f"{HEAD}{''.join(top)}\n@contract(x=ints(), k=ints(0, 3))\ndef c(x, k):\n", body)


@cases(DOMAINS)
def test_a_contract_is_proved_with_the_advised_domain(case):
    assert_helps(case[0], f"@contract(x={case[1]})\ndef c(x):\n", "x is not None")


@cases(GAMES)
def test_a_game_compiles_once_it_is_rewritten_as_advised(case):
    hint, step, claim, *top = case
    source = (
        f"{HEAD}{''.join(top)}\nclass G(Game):\n def start(self, play): return 0\n def over(self, s): return s != 0\n"
        f" def step(self, s, play):\n  x = play.any('x', ints())\n  return {step}\n"
        f"@contract(game=G())\ndef c(game): return {claim}"
    )
    contract = module_from(before(source)).c
    bound_game = contract.function(**contract.fixed).bound_game
    samples = [] if "play" in step else [eval(before(step))]
    assert is_among(hint, hints_of(lambda: compile_game(bound_game, {}, samples).step))
    result = checked(module_from(after(source)).c, runs=1)
    assert (result.verdict, result.notes) == ("proved", []), result.message


GROWING = {
    "a state that keeps growing": ("«''→0»", "s + «'x'→1»"),
    "whose length has no known bound": ("«()→0»", "«(*s, 1)→s + 1»"),
}


@pytest.mark.parametrize("hint", GROWING)
def test_a_count_in_place_of_a_history_is_proved(hint):
    source = (
        "class G(Game):\n def start(self, play): return {}\n def step(self, s, play): return {}\n"
        "@contract\ndef c(): return G().each_step(lambda s, t: s != t)"
    ).format(*GROWING[hint])
    was, now = (checked(module_from(side(source)).c, runs=1, engine="z3") for side in (before, after))
    assert is_among(hint, was.notes)
    assert (now.verdict, now.notes) == ("proved", [])


SCORE, SEES = "a score that may not be a number", "a `sees` that holds a list"


def test_a_score_compiles_once_it_returns_a_number():
    module = module_from("def bad(s): return None\ndef good(s): return 0")
    assert is_among(SCORE, hints_of(lambda: compile_score(module.bad, 1)))
    assert hints_of(lambda: compile_score(module.good, 1)) == []


def test_a_policy_compiles_apart_from_its_game_once_it_sees_a_tuple():
    source = """
        @policy("a", limit=numbers(-1, 1))
        def p(seen, limit): return 1 if seen[0] < limit else 2
        class G(Game):
            def start(self, play): return 0
            def over(self, s): return s != 0
            def step(self, s, play):
                try: return play.choose("a", (1, 2), sees=«[s]→(s,)»)
                finally: pass
        @contract
        def c(): return G().playing(p).mean(lambda s: s).max() == 2
    """
    assert is_among(SEES, checked(module_from(before(source)).c, runs=1).notes)
    assert checked(module_from(after(source)).c, runs=1).verdict == "proved"


def every_hint():
    """A hint is a pair of strings that is passed to one of these, or that ends a tuple which a function returns."""
    makers = {"Unsupported", "TooBig", "require_io_allowed"}
    for file in (file for layer in ("language", "compiler", "solvers") for file in (ROOT / layer).rglob("*.py")):
        if not any(name in (source := file.read_text()) for name in makers):
            continue
        for node in ast.walk(ast.parse(source)):
            match node:
                case ast.Call(ast.Name(name) | ast.Attribute(attr=name), [what, advice]) if name in makers:
                    pass
                case ast.Call(ast.Attribute(ast.Name("_ADVICE"), "get"), [_, ast.Tuple([_, advice])]):
                    what = ast.Constant("`{}`")
                case ast.Call(ast.Attribute(ast.Call(ast.Name("super")), "__init__"), [what, advice]):
                    pass
                case ast.Return(ast.Tuple([_, what, advice])) if file.is_relative_to(ROOT / "compiler"):
                    pass
                case _:
                    continue
            if text_of(advice):
                yield f"{text_of(what) or '{}'}; {text_of(advice)}"
    yield from (f"`{what}`; {advice}" for what, advice in statements._ADVICE.values())
    yield "; ".join(NOT_COMPILED)


def test_every_hint_has_a_case():
    assert (
        find_untested(set(every_hint()), [case[0] for case in CONTRACTS + DOMAINS + GAMES] + [SCORE, SEES, *GROWING])
        == []
    )
