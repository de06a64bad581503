"""Everyday rules compile and agree with CPython. Subtle ones agree or are declined, at the right line.

Each snippet is the body of a rule of `a` and `b`, which are small ints, and `xs`, a short tuple of them.
"""

import re
import textwrap
from itertools import product

import pytest
from support import module_from

from ruleproof import ints, lists
from ruleproof.compiler.symbolic.core.values import Unsupported

SHARED = """
import heapq, random
from collections import defaultdict, deque, namedtuple
from dataclasses import InitVar
from enum import IntFlag
from functools import cache, partial
from itertools import pairwise, product
from operator import attrgetter, itemgetter

class Suit(Enum):
    CUPS, COINS, SWORDS = "cups", "coins", "swords"
    def beats(self, other): return SUITS.index(self) == (SUITS.index(other) + 1) % 3
    def worth(self, n): return n * 2 if self is Suit.COINS else n
    @property
    def sharp(self): return self is Suit.SWORDS

class Tier(IntEnum):
    LOW, MID, HIGH = 0, 1, 2

class Odd(IntEnum):
    ONE = 1
    def __add__(self, other): return 99
    def __lt__(self, other): return True
    def __eq__(self, other): return True
    __hash__ = int.__hash__

class Perk(IntFlag):
    FAST, TOUGH = 1, 2

@dataclass(frozen=True, order=True)
class Unit:
    hp: int
    armour: int = 1
    target: int | None = None
    @property
    def alive(self): return self.hp > 0
    def hit(self, n): return replace(self, hp=max(0, self.hp - max(0, n - self.armour)))
    @classmethod
    def fresh(cls, n): return cls(n + 1)

@dataclass(frozen=True)
class Boss(Unit):
    def hit(self, n): return super().hit(n - 1)

class Point(NamedTuple):
    x: int
    y: int = 0
    def far(self): return abs(self.x) + abs(self.y)

@dataclass(frozen=True)
class Vec:
    x: int
    def __add__(self, other): return Vec(self.x + (other.x if other else 0))
    def __rmul__(self, k): return Vec(self.x * k)
    def __neg__(self): return Vec(-self.x)

@dataclass(frozen=True)
class Clamped:
    n: int
    def __post_init__(self): object.__setattr__(self, "n", max(0, self.n))

@dataclass(frozen=True)
class Seeded:
    n: int
    seed: InitVar[int]

class Backward(namedtuple("Backward", "x y")):
    def __getitem__(self, k): return 7
    def __lt__(self, other): return True

class Row(tuple): pass

class Tally:
    def __init__(self): self.n = 0
    def bump(self): self.n += 1

class Never:
    def __ne__(self, other): return False

def counter():
    n = 0
    def bump():
        nonlocal n
        n += 1
        return n
    return bump

def boxed(): return ([],)
def push(box): box[0].append(1)
def grow(items, n): items.append(n)
def plain_half(n): return n * 0.5
def plain_tenth(n): return n / 10
def plain_ratio(n): return n / 2
def plain_double(n): return n * 2
def checked(n):
    assume(n != 1)
    return n
def evens(n):
    yield n

@cache
def cached(n): return n + 1

@rules
def scaled(n, by=0.5, *more, **named): return n * by + sum(more) + named.get("extra", 0)

SUITS, TIERS, NEVER = tuple(Suit), tuple(Tier), Never()
COSTS, RATES, SHARED_LIST = {0: 5, 1: 8, 2: 13}, (0.1, 0.25, 0.4), [3, 1, 2]
BY_SUIT, DOUBLES = {Suit.CUPS: 1, Suit.COINS: 3}, deque([0.5, 1.5])
"""

EVERYDAY = """
# __post_init__
n = a * 1000
return Clamped(n) == Clamped(b)
# try
n = a
try:
    return 1 // n
except ZeroDivisionError:
    return 0
# a generator kept for later
later = (x for x in xs)
return sum(later)
# a generator function
n = a
return sum(evens(n))
# nonlocal
def bump():
    nonlocal a
    a += 1
bump()
return a
# doubles in an unmarked function
return plain_half(a) < b, plain_ratio(a) < b
# early return
if a < 0:
    return -1
if a == b:
    return None
return a + b
# for with break, continue and else
total = 0
for x in xs:
    if x == a:
        break
    if x == b:
        continue
    total += x
else:
    total -= 10
return total
# return from nested loops
for i in range(a):
    for x in xs:
        if x + i == b:
            return i, x
return ()
# bounded while
n, turns = 5 + a, 0
while n > 0 and turns < 6:
    n, turns = n - b, turns + 1
return n, turns
# while with several ways out in each of thirty rounds
n = 0
while n < 30:
    n += 1
    if n == a + 28:
        break
    if n == b + 28:
        return -n
return n
# filtered comprehensions
return tuple([x * y for x in xs if x != a for y in (1, b) if y]), len([x for x in xs if x > b])
# conditional append
out = []
if a > 0:
    out.append(a)
if b > 0:
    out.append(b)
return tuple(out), len(out), out[-1]
# sum, any and all
return sum(x for x in xs if x > a), any(x == b for x in xs), all(x > a for x in xs), all(xs), sum(xs, b)
# min and max with a key
return min(xs, key=lambda x: abs(x - a), default=None), max((a, b, 1), key=abs), max(x - b for x in xs)
# min of a starred tuple
return min(a, b, *xs), max(*xs, a)
# a starred tuple for a function
return scaled(*xs)
# sorted
return tuple(sorted((a, *xs))), tuple(sorted((b, *xs), key=lambda x: -abs(x), reverse=a > 0))
# sorted records
return tuple(sorted([Unit(a), Unit(b, 0), Unit(1, a)], key=lambda u: (u.hp, u.armour)))
# match on values
match a, b:
    case 0, _:
        return "none"
    case (1 | 2) as n, m if m > n - 1:
        return n + m
    case _:
        return None
# match on sequences
match xs:
    case []:
        return a
    case [x] if x == b:
        return -x
    case [first, *rest]:
        return first, tuple(rest)
# match on classes
match Unit(a) if b > 0 else Point(a, b) if b else a or None:
    case Unit(hp=0):
        return "down"
    case Unit(hp, armour):
        return hp + armour
    case Point(x, y=-1):
        return x
    case int(n):
        return -n
    case None:
        return "nothing"
# string tags
tag = "win" if a > b else "loss" if a < b else "draw"
return tag, tag == "win", tag in ("win", "draw"), {"win": 3, "draw": 1}.get(tag, 0), f"{tag}:{a}", tag.upper()
# None or a value
found = next((x for x in xs if x > a), None)
return found, found is None, found or b, 0 if found is None else found + 1
# None used as a number
return (a if b else None) + 1
# constant dicts and tuples
return COSTS.get(b), a in COSTS, RATES[a] * b, SHARED_LIST[b], COSTS[a], b in COSTS.values(), b in COSTS.keys()
# slices
return xs[:a], xs[b:], xs[a:b], xs[::-1], (a, b, 3)[::2]
# tuple update by slices
return xs[:a] + (b,) + xs[a + 1 :], (*xs[1:], b), (a,) * b
# tuple comparison
return xs == (a, b), xs < (a, b), (a, b) <= xs, xs != (), (a, xs) > (b, (1,))
# tuple methods
return xs.count(a), a in xs, xs.index(b)
# unpacking
first, *rest = xs
(a, b), c = (b, a), first
return a, b, c, tuple(rest)
# properties, methods and replace
unit = (Boss(a) if xs else Unit.fresh(a)).hit(b)
return unit, unit.alive, unit == Unit(1), isinstance(unit, Boss)
# fields by name
units = Unit(a, b), Boss(b, a)
best = max(units, key=attrgetter("hp", "armour"))
return getattr(best, "hp" if xs else "armour"), type(best) is Boss, min(((a, 0), (b, 1)), key=itemgetter(0))
# optional fields
unit = Unit(a, target=xs[0] if xs else None)
return replace(unit, target=None) if unit.target == b else unit
# named tuples
p = Point(a)._replace(y=b)
x, y = p
return p, p.far(), p[1], x + y, p == xs, p < (1, 1), p + xs
# operators of a record
return Vec(a) + Vec(b), 2 * Vec(a), b * Vec(3), -Vec(b), Vec(a) + None
# lambdas and nested helpers
def clamp(n, lo=0, *, hi=b):
    return max(lo, min(hi, n))
twice = lambda f, n: f(f(n) + 1)
return twice(clamp, a), clamp(a, hi=1), (abs if b else clamp)(a)
# recursion
def ways(n):
    return 1 if n <= 0 else n * ways(n - 1)
return ways(a + b)
# helpers with defaults
return scaled(a), scaled(a, 2, b, extra=1), plain_double(a), cached(a), partial(scaled, by=b)(a)
# frozensets
held = frozenset(xs) | {a}
return held, held - {b}, held & {0, 1}, b in held, len(held), held <= {0, 1}, tuple(sorted(held)), held.isdisjoint((b,))
# list mutation
items = list(xs)
items.insert(a, 7)
items[b] += 1
items += [a]
items.reverse()
last = items.pop()
items.sort()
items.remove(a)
return last, tuple(items)
# many insertions
items = list(xs)
for k in range(10):
    items.insert(a - b * k, k)
return tuple(items)
# a grid of lists
grid = [[0] * 2 for _ in range(2)]
grid[a][b] = 1
return tuple(tuple(row) for row in grid)
# changing a list behind a loop
items = [a, b, 1]
for k, item in enumerate(items):
    items[k] = item * 2
return tuple(items)
# two names for one list
first = [a]
second = first if b > 0 else [a]
second.append(b)
grow(first, 5)
return tuple(first), tuple(second)
# one list in every row
grid = [[0]] * 2
grid[a][0] = b
return grid[0][0], grid[1][0]
# a closure over a reassigned name
n = a
read = lambda: n
before = read()
if b:
    n = b
return before, read()
# late binding
readers = [lambda: k + a for k in range(3)]
bound = [lambda k=k: k + a for k in range(3)]
return readers[b](), bound[b]()
# a closure that outlives its maker
def adder(n):
    if n > 1:
        return [lambda x: x * n for _ in (1,)][0]
    n += 1
    return lambda x: x + n
return adder(a)(b)
# enums with methods
mine, yours = SUITS[a], SUITS[b]
return mine.beats(yours), mine.worth(b), mine.sharp, mine.value, mine is yours, BY_SUIT.get(mine)
# int enums
tier = Tier(a)
return tier, tier + b, tier > b, max(tier, b), RATES[tier], tier == b, tier in xs, Perk(a) & Perk.FAST
# local dicts
prices = {"wood": a, "iron": b}
return prices["wood" if xs else "iron"], sum(prices.values()), max(prices, key=prices.get), dict(x=a)["x"]
# a dict that changes
stock = {"wood": 0, "iron": 1}
stock["wood" if a else "iron"] += b
alias = stock
for name in stock:
    stock[name] *= 2
return tuple(alias.items())
# a dict that counts
counts = {}
for x in (a, *xs):
    counts[x] = counts.get(x, 0) + 1
return tuple(counts.items()), len(counts), b in counts, counts[b]
# a dict whose keys vary
return tuple({x: k for k, x in enumerate((a, *xs, True)) if x != b}.items())
# zip, enumerate and their like
pairs = tuple(zip(xs, (a, b))), tuple(enumerate(reversed(xs), a)), tuple(pairwise(xs)), tuple(product(xs, (b,)))
return pairs, tuple(map(abs, xs)), tuple(filter(None, xs))
# ranges
return tuple(range(a, b)), tuple(range(b, a, -2)), len(range(a)), 1 in range(a, b), range(3, 9)[a]
# walrus and chained comparison
return (n := a + b) > 0 and n, a < b < 6 // a
# assume, assert and raise
assume(a != b)
assert a != 1
if b == 2:
    raise ValueError(a)
return 1 // a
# a name that may be unbound
if a:
    n = b
return n
# short circuits keep failures away
return a and 4 // a, any(4 // x > 1 for x in xs), next((4 // x for x in xs if x != a), 0)
# whichever stops it first counts
return 1 // a, checked(b), 1 // (a - 1), checked(a - 1)
# 1, True and a whole fraction
one = True if a > 0 else 1
return one, one is True, isinstance(one, bool), one + one, max(one, 1), max(1, one), (a > 0) & (b > 0), f"{one}"
# shadowed builtins
min, len = max, lambda _: b
return min(a, b), len(xs)
# a comprehension keeps its names
x = a
doubled = [x * 2 for x in xs]
return x, tuple(doubled)
# a generator runs after the other arguments
return sum((x + b for x in xs), b := 5), next((x for x in (checked(a),)), 1 // (a - 1))
# the best of a generator that assumes
return max(checked(x) for x in xs)
"""

SUBTLE = """
# an object that changes in one branch
tally = Tally()
if a:
    tally.bump()
return tally.n
# a closure that changes in one branch
bump = counter()
if a:
    bump()
return bump()
# a list inside a constant that changes in one branch
box = boxed()
if a:
    push(box)
return len(box[0])
# an unbound method that changes a list in one branch
items = boxed()[0]
if a:
    list.append(items, 1)
return len(items)
# setattr in one branch
tally = Tally()
if a:
    setattr(tally, "n", 1)
return tally.n
# a partial that changes a list in one branch
items = boxed()[0]
if a:
    partial(heapq.heappush, items)(1)
return len(items)
# a defaultdict that is read in one branch
table = defaultdict(int)
if a:
    table[1]
return len(table)
# a double that getattr finds
return getattr(math, "pi" if a else "e") * 3 + b
# a double that a getter finds
return sum(map(itemgetter(0), (DOUBLES,))) + itemgetter(0)(DOUBLES if a else (1,))
# a set of 1 or of True
return frozenset({1}) if a else frozenset({True})
# a set that keeps the first of two equal members
return frozenset([x for x in ((1,), (True,)) if a or x[0] is True])
# a union of equal members
return (frozenset({1}) if a else frozenset()) | {True}
# the order of a set
return tuple(frozenset([8, 0, 16, 24, 32, 40]))[1], a
# an int enum with its own +
return Odd.ONE + a
# an int enum with its own <
return Odd.ONE < a
# an int enum with its own ==
return Odd.ONE == a
# a named tuple with its own indexing
return Backward(1, 2)[a]
# a named tuple with its own order
return Backward(1, 2) < (a, b)
# a subclass of tuple
return Row((1, 2)) == (a, b)
# an object with its own !=
return (NEVER if a else None) != None
# replace on a named tuple
return replace(Point(a), y=b)
# replace without an InitVar
return replace(Seeded(1, 2), n=a)
# the length of a view
return len({"x": a}.values())
# a view backward
return tuple(reversed({"x": a, "y": b}.values()))
# a key function that may be None
return max((a, b), key=abs if xs else None)
# doubles from a container
return tuple([a < x for x in DOUBLES])
# a sum that fails before a later assume
return sum(checked(x) or None for x in (a, b))
# a comparison that fails before a later assume
return max((0, a, b), key=lambda x: checked(x) or None)
# unpacking that fails before a later assume
x, y = (checked(n) for n in (0, 0, 0, a))
return x
# a lazy map that is declined in only one case
return ((lambda: map(checked, (a,))) if b else int)() is None
# doubles from a map
return sum(map(plain_tenth, (1, 2))) == 0.3, a
# a map that is never read
map(checked, (a,))
return a
# a map over a list that changes before it is read
items = [a]
sizes = map(len, (items,))
items.append(b)
return tuple(sizes)
# an iterator over a list where 1 becomes True
items = [1]
backward = reversed(items)
items[0] = True
return tuple(backward), a
# one of two iterators over a list that changes
items = [a, b]
for _, x in enumerate(reversed(items) if a else reversed(items)):
    items[0] = 9
return x
# an iterator read twice
pairs = zip(xs, xs)
return tuple(pairs), tuple(pairs)
# a list that grows under a loop
items = [a]
for x in items:
    if len(items) < 3:
        items.append(x)
return tuple(items)
# a dict that grows under a loop
table = {0: 0}
for key in table:
    table[a] = 1
return len(table)
# a nested generator function
def numbers():
    if a > 5:
        yield 1
    return 2
return numbers() == 2
# a name that an import makes local
if a > 5:
    import math
return math.floor(a)
# a cached function of a list
return cached([a]) if b else 0
# a slice by a whole fraction
return xs[::1.0]
# identity of equal tuples
return (a, b) is (a, b)
# an int or a fraction
return isinstance(a if b else a / 1, int)
# a class pattern that binds the subject
match Tier(a):
    case Tier(n):
        return n
"""

# The line to blame ends in a comment, which holds part of what must be said.
DECLINED = """
# a shared list that changes
n = a
SHARED_LIST.append(n)  # made outside the rules
# a loop over a set
for x in frozenset(xs):  # a loop over a set
    return x
# a call that spans lines
return math.gcd(  # gcd()
    a,
    b,
)
# a loop with no end in sight
while a % 3:  # more than 40 times
    a += 3
# a tuple that is cut and joined again and again
for _ in range(12):
    xs = xs[:a] + (b,) + xs[a + 1 :] if xs[0] else ()  # in so many ways
# recursion with no end in sight
def down(n):
    return n and down(n - 1)  # recursion
return down(a)
"""

DOMAINS = ints(-1, 2), ints(-1, 2), lists(ints(0, 2), max_size=2)


@pytest.fixture(scope="module")
def shared():
    return module_from(SHARED)


def snippets(text):
    parts = re.split(r"^# (.*)\n", text, flags=re.MULTILINE)
    return pytest.mark.parametrize("body", parts[2::2], ids=parts[1::2])


def rule(shared, body):
    """The body starts on line 3 of a file of its own."""
    return module_from(
        f"from {shared.__name__} import *\ndef f(a, b, xs):\n{textwrap.indent(body, '    ')}\nf = rules(f)"
    ).f


def reasons(compiled, function, *domains):
    try:
        return [reason for _, reason in compiled(function, *domains).abnormal.cuts]
    except Unsupported as reason:
        return [reason]


@snippets(EVERYDAY)
def test_everyday_code_compiles_and_agrees(compiled, shared, body):
    endings = compiled(rule(shared, body), *DOMAINS).check(z3_every=7)
    assert endings["gives"]
    assert not endings["cut"]


@snippets(SUBTLE)
def test_subtle_code_agrees_or_is_declined(compiled, shared, body):
    try:
        program = compiled(rule(shared, body), *DOMAINS)
    except Unsupported:
        return
    program.check(z3_every=7)


@snippets(DECLINED)
def test_declined_code_is_named_with_its_line(compiled, shared, body):
    function = rule(shared, body)
    [(line, words)] = [(k, text.partition("  # ")[2]) for k, text in enumerate(body.splitlines(), 3) if "  # " in text]
    [reason] = reasons(compiled, function, *DOMAINS)
    assert words in reason.what
    assert reason.place == (function.__code__.co_filename, line)
    assert reason.advice


def test_few_lines_that_make_a_huge_graph_are_declined(compiled, shared, monkeypatch):
    function = rule(shared, "for k in range(5):\n    xs = tuple(sorted((k - b, *xs)))[a:]\nreturn xs")
    assert not reasons(compiled, function, *DOMAINS)
    monkeypatch.setattr("ruleproof.compiler.symbolic.core.path_state.MAX_TERMS", 200)
    [reason] = reasons(compiled, function, *DOMAINS)
    assert "so much" in reason.what


@pytest.mark.parametrize("loop", ["for _ in range(a):", "while n < a:"])
def test_a_loop_is_cut_just_where_it_passes_the_limit(compiled, shared, loop):
    program = compiled(rule(shared, f"n = 0\n{loop}\n    n += 1\nreturn n"), ints(), *DOMAINS[1:])
    endings = program.check(product(range(-2, 45), [0], [()]))
    assert endings == {"gives": 43, "cut": 4}
