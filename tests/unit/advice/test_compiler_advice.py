"""Each rewrite that the compiler suggests makes a program compile. A case is named by a part of its hint."""

import ast
import collections
import sys
import textwrap

import pytest
from advice import after, before, find_untested, text_of
from support import ROOT, checked, module_from

from ruleproof.compiler.symbolic import statements
from ruleproof.compiler.symbolic.core.values import Unsupported
from ruleproof.compiler.transition_system import compile_game, compile_promise, compile_score
from ruleproof.language.external import program
from ruleproof.language.instrument import identity

HEAD = """
import collections, contextlib, copy, functools, heapq, itertools, random, typing, numpy
class Kind(Enum): ORC = 1; ELF = 2
@dataclass(frozen=True)
class Foe: hp: int
HP, FOES = {"orc": 3, "elf": 5}, [3, 5]
"""
CASES = "from ruleproof.compiler.columns import Column, entry\n"  # as a batch of cases is compiled
OBJECT = "class V:\n def __init__(self, x): self.x = x\n "
RECORD = "@dataclass(frozen=True)\nclass V:\n x: int\n "

# The hint, the body of a contract for any whole `x` and a `k` from 0 to 3, and what stands above the contract.
CONTRACTS = [
    ("a range whose step varies", "sum(«range(0, 4 * k + 4, k + 1)→(k + 1) * n for n in range(4)») >= 6"),
    ("adding up a set", "len(sum(«→sorted(»frozenset({(1,), (9,)})«→)», (x,))) == 3"),
    (
        "a key function that changes an object",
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
    ("() of a value that varies; write", "«math.fabs(x)→max(x, -x)» >= 0"),
    (
        "an iterator that a library makes",
        "x + len(«list(itertools.combinations('abc', 2))→PAIRS») > x",
        "PAIRS = tuple(itertools.combinations('abc', 2))",
    ),
    (
        "differs from call to call",
        "x + «random.Random(7).randint(1, 6)→FIXED» > x",
        "FIXED = random.Random(7).randint(1, 6)",
    ),
    ("this call with these arguments", "«pow(x, 2, 5)→pow(x, 2) % 5» < 5"),
    ("recursion more than", "count(x % 99) == x % 99", "def count(n): return «n and 1 + count(n - 1)→n»"),
    ("code nested this deeply", "«(x,) * 2000 <= (abs(x),) * 2000→all(a <= abs(a) for a in (x,) * 2000)»"),
    (":= inside a comprehension", "«[n := m for m in (1, x)]→for m in (1, x): n = m»\nreturn n == x"),
    (
        "a function or dice used as a value",
        "bool(V(x).is_alive«→()») or x <= 0",
        RECORD + "def is_alive(self): return self.x > 0",
    ),
    ("`is` between numbers", "Foe(x) «is not→!=» Foe(x + 1)"),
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
    ("a key that can change", "{V(1): x}[V(1)] == x", "@dataclass«→(frozen=True)»\nclass V: x: int"),
    ("ordering this kind of value", "Foe(x)«→.hp» < Foe(x + 1)«→.hp»"),
    ("a dict made of anything but pairs", "«dict([[k, x]])→{a: b for a, b in [[k, x]]}»[k] == x"),
    ("`{}`; use one", "sum(«GRID[k % 2, :]→GRID[k % 2][:]») > 0", "GRID = «numpy.array→»(((1, 2), (3, 4)))"),
    ("the name {}", "«__n→n» = x\nreturn «__n→n» == x"),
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
    ("this call on a value that may not be a number", "Fraction(x or «'1/2'→0.5») != 0"),
    (
        "round() to a varying number of digits",
        "«round(x / 3, k % 2)→(round(x / 3, 1) if k % 2 else round(x / 3, 0))» < x / 3 + 1",
    ),
    (".{} on a value that varies", "«(x / 2).denominator == 1→x / 2 == math.floor(x / 2)» or x % 2 == 1"),
    ("the descriptor", "V(x).get() == x", RECORD + "«@functools.cache\n →»def get(self): return self.x"),
    (
        "isinstance() with a class that varies",
        "«isinstance(x, int if k else Foe)→(isinstance(x, int) if k else isinstance(x, Foe))» or k == 0",
    ),
    ("with a protocol or a metaclass", "isinstance(x, «typing.SupportsInt→int»)"),
    (
        "isinstance() on a number that",
        "n = x if k else x / 2\nreturn «isinstance(n, int)→n == math.floor(n)» or k == 0",
    ),
    ("made outside the rules", "foes = «FOES→list(FOES)»\nfoes.append(x)\nreturn x in foes"),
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
    ("on two numbers with no bounds", "x & «(x + 1)→((x + 1) % 16)» != 0.5"),
    ("== on this kind of value", "«'%d' % x != ''→x == x»"),
    ("indexing this kind of value", "«numpy.array→tuple»((1,) * 2000)[x % 2000] == 1"),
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
    ("a count or an index that may not be an int", "FOES[«k / 3→math.floor(k / 3)»] > 0"),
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
    ("`except*`", "n = 0\n«try: n = 6 // x\nexcept* ZeroDivisionError: pass→if x: n = 6 // x»\nreturn n < 7"),
    (
        "`with`",
        "«with contextlib.nullcontext(1) as N: pass\n→»return x + N > x",
        "«→with contextlib.nullcontext(1) as N: pass»",
    ),
    ("`import`", "«from math import floor\n→»return floor(x) == x", "«→from math import floor»"),
    ("`{}`; move it out of the rule", "«class V: n = 1\n→»return x + V.n > x", "«→class V: n = 1»"),
    ("made outside the rules", "foes = FOES\nfoes «+=→= foes +» [x]\nreturn x in foes"),
    ("made outside the rules", "foes = «FOES→list(FOES)»\nfoes[0] = x\nreturn foes[0] == x"),
    ("equal members of different types", "len({k, «k > 1→int(k > 1)»}) > 0"),
    ("so much looping and branching", "«sum(x * a % (b + 1) for a in range(900) for b in range(900))→x * x» >= 0"),
    (
        "so much looping and branching",  # Each branch copies the heap.
        "piles = [[] for _ in range(«6000→6»)]\nreturn sum(1 if x > n else 0 for n in range(«4000→4»)) < len(piles)",
    ),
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
    (
        "!= between these classes",
        "«V(x) != W(x)→not V(x) == W(x)»",
        OBJECT + "def __ne__(self, other): return True\nclass W(V.__base__):\n def __init__(self, x): pass\n"
        " def __eq__(self, other): return False",
    ),
    ("** on this value", "Foe(«**{'hp' if k else 'ph': x}→hp=x»).hp == x"),
    (
        "== on two Counters",
        "a, b = collections.Counter([k]), collections.Counter([k])\nreturn «a == b→dict(a) == dict(b)»",
    ),
    (
        "`except` with a class that varies",
        "try: return 6 // x < 7\nexcept «(ZeroDivisionError if k else Exception)→Exception»: return True",
    ),
    ("`in` on this kind of value", "x * x + 6 not in «bytes→tuple»((3, 5))"),
    (
        "a __repr__ that may raise",
        "print([V(x)])\nreturn True",
        OBJECT + "def __repr__(self): «self.x += 1; →»return 'V'",
    ),
    ("a cached function that", "both(x)[0] == x", "@functools.cache\ndef both(n): return «[n, n]→(n, n)»"),
    (
        "a cached_property that",
        "V(x).both[0] == x",
        RECORD + "@«functools.cached_→»property\n def both(self): return [self.x]",
    ),
    ("a defaultdict with this factory", "collections.defaultdict(«int if k else bool→int»)[x] == 0"),
    ("a deque whose maxlen varies", "len(collections.deque([x], «k + 1→4»)) == 1"),
    ("a division by 0 or a wide shift", "«→k == 0 or »numpy.int8(6) // numpy.int8(k) < 7"),
    ("a double as a key", "lookup(k) == 1", "«→@rules\n»def lookup(n): return {n / 4: 1}[n / 4]"),
    ("a format that may not suit", "print(f'{«x→str(x)»:s}')\nreturn True"),
    (
        "and is read bit by bit",
        "a = [x, 1]\nreturn all(n is not None for n in «(→[»a.pop() for _ in range(2)«)→]»)",
    ),
    (
        "a generator that gives objects",
        "a = [x]\nreturn len(max(«(→[»a.append(1) or a for _ in range(2)«)→]», key=len)) > 0",
    ),
    ("may give no finite number", "half(«x→x % 100») <= abs(x) + 50", "def half(n): return n / 2"),
    (
        "mix with those of its reader",
        "a = [x, 1, 2]\nreturn max(«(→[»a.pop() for _ in range(1)«)→]», default=a.pop()) < 3",
    ),
    ("a heap that is not a list", "a = «collections.deque→list»([x])\nheapq.heappush(a, x)\nreturn len(a) == 2"),
    (
        "a heap whose items may raise",
        "a = [1]\ntry: heapq.heappush(a, x or «None→0»)\nexcept TypeError: pass\nreturn len(a) == 2",
    ),
    ("a key that cannot be hashed", "«bytearray→tuple»(b'a') not in {k}"),
    ("of doubles that reaches exact code", "halves(k)[0] * 2 == k", "«→@rules\n»def halves(n): return [n / 2]"),
    (
        "one of several objects of a class",
        "for n in (V(x) if k else V(1))«→.x»: pass\nreturn True",
        "class V:\n def __init__(self, x): self.x = [x]\n def __iter__(self): return iter(self.x)",
    ),
    ("a loop over this kind of value", "sum(1 for _ in «f'{x}'→(x,)») > 0"),
    ("a power of one of NumPy's", "square(k) < 10", "def square(n): return «→float»(numpy.float32(n)) ** 2"),
    (
        "a property that may raise, read with",
        "«getattr(V(x), 'share', 0)→(V(x).share if x else 0)» < 7",
        OBJECT + "@property\n def share(self): return 6 // self.x",
    ),
    (
        "a sort that may raise inside",
        "a = [x, 1]\ntry: «a.sort(→a = sorted(a, »key=lambda n: 6 // n)\n"
        "except ZeroDivisionError: pass\nreturn len(a) == 2",
    ),
    ("adding or removing keys while", "d = {'a': x}\nfor n in «d→list(d)»:\n if k: d['b'] = 1\nreturn len(d) < 3"),
    (
        "an __eq__ that may raise or change",
        "V(x) in [V(x), 1]",
        OBJECT + "def __eq__(self, other): return self.x == other.x«→ if isinstance(other, V) else NotImplemented»",
    ),
    ("an attribute whose name varies", "«getattr(Foe(x), f'h{x}', x)→Foe(x).hp» == x"),
    (
        "an error of this kind inside",
        "«try: return Foe(x).hp + (k or None) > x\nexcept TypeError: return True→return k == 0 or x + k > x»",
    ),
    (
        "an error that leaves a function",
        "try: return share(x) < 7\nexcept ZeroDivisionError: return True",
        "def share(n):\n def get(«→m»): return «n→m»\n n = n * 1\n return 6 // get(«→n»)",
    ),
    (
        "any() or all() of values whose",
        "any([«V(x), V(1)→V(x).x > 0, V(1).x > 0»])",
        OBJECT + "def __bool__(self): return 6 // self.x > 0",
    ),
    ("assigning to a `global`", "bump(x) == x + 1", "N = 0\ndef bump(n): «global N; N = n + 1; return N→return n + 1»"),
    (
        "from values that vary; use a named tuple",
        "V(x).x == x",
        "@dataclass\nclass V:\n x: int«\n def __getattr__(self, name): return 0→»",
    ),
    ("calling this kind of value", "get = «[x]→lambda: x»\nreturn get() == x"),
    (
        "changing a frozen dataclass",
        "v = V([x])\n«v.x = 1→v = replace(v, x=1)»\nreturn v.x == 1",
        RECORD + "def __post_init__(self): pass",
    ),
    ("changing a slice that has a step", "a = [1, 2, 3]\n«a[::2] = [x, x]→a[0] = a[2] = x»\nreturn a[2] == x"),
    ("changing what a loop reads", "a = [x, 1]\nfor n in reversed(«a→list(a)»): a.insert(0, n)\nreturn len(a) == 4"),
    (
        "a dataclass that may lack a field",
        "V(x) == V(x)",
        "@dataclass\nclass V:\n x: int\n y: int = field(init=False«→, default=0»)",
    ),
    (
        "its own way to be copied",
        "«copy.copy(V(x))→V(x).__copy__()».x == x",
        OBJECT + "def __copy__(self): return V(self.x)",
    ),
    ("copying this kind of value", "copy.copy(«range(x)→[x]») is not None"),
    (
        "dict() of this kind of value",
        "«dict(V(x))→{n: V(x).x for n in 'a'}»['a'] == x",
        OBJECT + "def keys(self): return 'a'\n def __getitem__(self, key): return self.x",
    ),
    (
        "divmod() of this kind",
        "«divmod(V(x), 2)[0]→V(x).x // 2» == x // 2",
        OBJECT + "def __divmod__(self, n): return divmod(self.x, n)",
    ),
    ("extending a list with a generator", "a = [x]\na.extend(«(→[»a[0] for _ in range(2)«)→]»)\nreturn len(a) == 3"),
    ("joining values that may not be text", "print(','.join([«x→str(x)»]))\nreturn True"),
    ("reversed() of an iterator or", "list(reversed(«→tuple»(zip([x], [1])))) == [(x, 1)]"),
    ("round_half_up() of a double", "half(k) <= k", "«→@rules\n»def half(n): return round_half_up(n / 2)"),
    ("sum() of doubles", "total(k) >= 0", "«→@rules\n»def total(n): return sum([n / 10, 0.1])"),
    ("text made from this kind of value", "print(f'{Foe(x)«→.hp»:5}')\nreturn True"),
    ("text whose format varies", "print(f'{x:«{x}→5»}')\nreturn True"),
    ("both a conversion and a format", "print(f'{x«!r→»:5}')\nreturn True"),
    (
        "which has no source",
        "V(x).get() == x",
        "def get(self): return self.x\n«get.__code__ = get.__code__.replace(co_filename='lost.py')\n→»"
        + RECORD
        + "get = get",
    ),
    ("looks up variables by name", "x + «globals()['FOES']→FOES»[0] > x"),
    ("`yield` inside `try`", "sum(both(x)) == x", "def both(n):\n try: «yield n→return [n]»\n finally: pass"),
    ("a draw made by code that has no source", "roll() > 0", "«exec('→»def roll(): return random.randint(1, 6)«')→»"),
    ("dividing a number that may be", "half(Fraction(k, 2) if x else k) < 2", "«→@rules\n»def half(n): return n / 2"),
    ("the coroutine", "same(x) is not None", "«async →»def same(n): return n"),
    (
        "this operator between these classes",
        "«SHARED + V(x)→V(x).__radd__(0)» == x",
        OBJECT + "def __radd__(self, other): return self.x\nSHARED = collections.deque()",
    ),
    ("this operator in place", "a = collections.Counter([k])\n«a &= a→a.update([k])»\nreturn a[k] > 0"),
    ("on a set and another kind of value", "a = {k}\na |= «→set»({1: x}.keys())\nreturn k in a"),
    (
        "this operator on one of NumPy's",
        "«→int»(numpy.int8(k)) + V(x) == x",
        OBJECT + "def __radd__(self, other): return self.x",
    ),
    (
        "on these kinds of number",
        "«→int»(numpy.uint64(k)) + «→int»(numpy.int64(k)) + «numpy.complex64→int»(1).real > 0",
    ),
    ("this operator on these values", "«(x,) - (1,) is None→x - 1 < x»"),
    ("this use of str.format()", "print(«'{{{}}}'.format(x)→f'{{{x}}}'»)\nreturn True"),
    ("updating a dict from a generator", "d = {}\nd.update(«(→[»(n, x) for n in 'ab'«)→]»)\nreturn d['a'] == x"),
    ("() of a local list", "«math.fsum([x % 3])→sum([x % 3])» >= 0"),
    ("of a value that it might change", "x + operator.getitem(«FOES→tuple(FOES)», 0) > x", "import operator"),
    ("() of an iterator; wrap", "len(«→tuple»(zip([x], [1]))) == 1"),
    ("() of this kind of value; give it a number", "int(«[x]→x») == x"),
]
NEEDS_PYTHON = {"sum() of doubles": (3, 12), "type parameters": (3, 12), "`**` in a comprehension": (3, 15)}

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
    ("a decision whose name is made", "play.choose(«f'pick {x}'→'pick'», (1, 2))", ALWAYS),
    ("a set of values that vary this widely", "«frozenset({x, 1})→(x, 1)»", ALWAYS),
    ("a defaultdict in the state", "collections.defaultdict(«lambda: 0→int», {'a': x})", ALWAYS),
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
    samples = [] if "play" in step else [eval(before(step), {"x": 0, "collections": collections})]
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
                with memoryview(b""): return play.choose("a", (1, 2), sees=«[s]→(s,)»)
        @contract
        def c(): return G().playing(p).mean(lambda s: s).max() == 2
    """
    assert is_among(SEES, checked(module_from(before(source)).c, runs=1).notes)
    assert checked(module_from(after(source)).c, runs=1).verdict == "proved"


def every_hint():
    """A hint is a pair of strings that is passed to one of these, or that ends a tuple which a function returns."""
    makers = {"Unsupported", "TooBig", "require_io_allowed"}
    for file in (file for layer in ("language", "compiler", "solvers") for file in (ROOT / layer).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text())):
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
    yield from ("; ".join(module.NOT_COMPILED) for module in (program, identity))


def test_every_hint_has_a_case():
    names = [case[0] for case in CONTRACTS + DOMAINS + GAMES] + [SCORE, SEES, *GROWING]
    assert find_untested(set(every_hint()), names) == []
