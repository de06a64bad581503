"""No result may depend on the order of a set, and one that cannot must still be given."""

import itertools
import linecache
import random
import sys
import textwrap
import types

import pytest
from support import PRELUDE, checked

from ruleproof.language.core.unordered import OrderError
from ruleproof.language.instrument.modules import run_module

HEAD = """\
import collections, functools, heapq, itertools, json, operator
from collections import Counter, defaultdict
S = frozenset({"orc", "elf", "imp"})
HP = {"orc": 3, "elf": 3, "imp": 5}
class Kind(Enum): A = 1; B = 2
@dataclass(frozen=True)
class Bag: names: frozenset
def take(deck): return deck.pop()
def double(name): parts = []; parts.append(HP[name]); return 2 * parts[0]
"""
FIRST_LINE = HEAD.count("\n") + 1
_numbers = itertools.count()


def instrumented(text):
    name = f"ordered_{next(_numbers)}"
    linecache.cache[f"{name}.py"] = (len(text), None, text.splitlines(keepends=True), f"{name}.py")
    module = sys.modules[name] = types.ModuleType(name)
    exec(PRELUDE, vars(module))
    run_module(f"{name}.py", text.encode(), vars(module))
    return module


def function(body, decorator="", parameters=""):
    lines = body.split(" // ")
    if len(lines) == 1:
        lines = [f"return {body}"]
    return f"{decorator}\ndef f({parameters}):\n" + textwrap.indent("\n".join(lines), "    ") + "\n"


DEPENDENT = """
eval("list(S)[0]")
eval(" [n for n in s][0]", {"__builtins__": {}}, {"s": S})
eval(compile("','.join(S)", "<string>", mode="eval"))
eval(compile(__import__("ast").parse("next(iter({'a', 'b'}))", mode="eval"), "formula", "eval"))
names = {} // exec("def first(s):\\n for n in s: return n", names) // return names["first"](S)
exec("try: list(S)[0]\\nexcept Exception: pass")
list(S)[0]
tuple(S) == ("orc", "elf", "imp")
[*S][0]
next(iter(S))
next(n for n in S if HP[n] == 3)
list(zip(S, range(3)))
list(enumerate(S))
list(map(str.upper, S))[0]
list(filter(None, S)).index("orc")
set(S).pop()
set.pop(set(S))
",".join(S)
",".join(n for n in S)
",".join([n.upper() for n in S])
str(S)
repr([Bag(S)])
f"{S}"
"%s" % (S,)
"{}".format(S)
list(dict.fromkeys(S))[0]
next(iter({n: 1 for n in S}))
list({**{n: 1 for n in S}})[0]
list({n: HP[n] for n in S}.values())[0]
{HP[n]: n for n in S}[3]
dict((HP[n], n) for n in S)[3]
list(itertools.islice(S, 1))
list(itertools.combinations(S, 2))[0]
list(itertools.chain(S))[0]
list(itertools.chain.from_iterable([S]))[0]
it = iter([1, 2]) // any(itertools.chain(it, S)) // return list(it)
it = iter([1, 2]) // any(itertools.chain.from_iterable([it, S])) // return list(it)
list(map(list, [S]))[0][0]
min(S, key=HP.get)
max(S, key=lambda n: -HP[n])
sorted(S, key=HP.get)
min({frozenset("a"), frozenset("b")})
sorted({frozenset("a"), frozenset("b")})
list(HP.keys() & S)[0]
collections.deque(S)[0]
Counter(S).most_common(1)
heapq.nsmallest(1, S, key=HP.get)
functools.reduce(operator.add, S)
functools.partial(list, S)()[0]
json.dumps({n: 1 for n in S})
hash("text") % 2
hash((1, "text")) % 2
sorted(["a", "b"], key=hash)
list(set(Kind))[0]
list({None, 1})[0]
list({b"a", b"b"})[0]
list({object(), object()})[0]
list({("a", 1), ("b", 1)})[0]
list({0, 8})[0]
list({8 * HP[n] for n in S})[0]
([0] + list(S))[1]
[n for group in [S] for n in group][0]
sum(([n] for n in S), [])[0]
(lambda *names: names[0])(*S)
[a for a, b in [S - {"imp"}]]
tuple(S) in {("elf", "imp", "orc")}
list(dict(**dict.fromkeys(S)))[0]
d = {} // d |= dict.fromkeys(S) // return list(d)[0]
v = 0 // for n in S: v = HP[n] // w = v // v = 0 // return w
a, b, c = S // return a
(a, *b), c = S, 1 // return a
for n in S: return n // return None
t = "" // for n in S: t += n // return t
t = 0 // for n in S: t = 2 * t + HP[n] // return t
t = 0 // for n in S: t = t / 2 + HP[n] // return t
t = 0 // for n in S: t += HP[n]; t *= 2 // return t
for n in S: last = n // return last
for n in S: pass // return n
out = [] // for n in S: out.append(n) // return out[0]
out = []; alias = out // for n in S: out.append(n) // return alias[0]
out = [] // out += S // return out[0]
out = [] // out.extend(S) // return out[0]
d = {} // for n in S: d[n] = len(d) // return d["orc"]
d = {} // for n in S: d[HP[n]] = n // return d[3]
d = {} // for n in S: d[n] = 1 // return list(d)[0]
deck = [1, 2, 3] // return {n: deck.pop() for n in S}["orc"]
deck = [1, 2, 3] // return sum(HP[n] * take(deck) for n in S)
it = iter([1, 2]) // return {n: list(iter(it.__next__, 1)) for n in S}
it = itertools.islice(itertools.count(), 2) // return [len(dict([it])) for n in {"a", "b"}].count(1)
ids = itertools.count() // return {n: next(ids) for n in S}["orc"]
t = 0 // for n in S: //  if n == "orc": break //  t += 1 // return t
t = 0 // for n in S: //  if n == "orc": return True //  if n == "elf": return False
t = 0 // try: //  for n in S: t += {"orc": 1}[n] // except KeyError: return t
def g(): yield from S // return next(g())
""".strip().splitlines()

INDEPENDENT = """
n = 2 // return eval("sum(HP[k] for k in S) + n") == 13
names = {"S": S} // exec("t = 0\\nfor n in S: t += len(n)", names) // return names["t"] == 9
compile("max(a, 2)", "formula", "eval").co_names == ("max", "a")
sum(HP[n] for n in S) == 11
sum(map(double, S)) == 22
sum([HP[n] for n in S]) == 11
sum(HP[n] for group in [S, S] for n in group) == 22
sum(w for w in {0.5, 0.25, 2.0}) == 2.75
math.prod(HP[n] for n in S) == 45
any(HP[n] > 4 for n in S) and all(n in HP for n in S)
any(a != b and HP[a] == HP[b] for a in S for b in S)
len(list(S)) == 3 and "orc" in tuple(S)
sorted(S) == ["elf", "imp", "orc"] == sorted([*S])
sorted(S, key=lambda n: (HP[n], n), reverse=True) == ["imp", "orc", "elf"]
sorted(HP[n] for n in S) == [3, 3, 5]
min(S) == "elf" and max(S, key=HP.get) == "imp" and min(HP[n] for n in S) == 3
{HP[n] for n in S} == {3, 5} and {*S, "x"} - S == {"x"}
set().union(*[S, S], (n for n in S)) == S == HP.keys() & S
list({"orc"}) == ["orc"] and list(set()) == [] and str({"a"}) == "{'a'}"
next(n for n in S if HP[n] == 5) == "imp"
it = (HP[n] for n in S if n != "imp") // return [next(it), next(it), next(it, 0)] == [3, 3, 0]
it = (len(n) for n in S) // next(it) // return sum(it) == 6
it = iter([0, 1, 2]) // return any(a for a in it for n in S) and list(it) == [2]
it = iter([3, 4, 9]) // return not all(HP[n] >= a for a in it for n in S) and list(it) == [9]
it = iter(sorted(S)) // return "imp" in it and list(it) == ["orc"]
list(set(range(12))) == list(range(12))
{n: HP[n] for n in S} == HP and dict.fromkeys(S, 1)["orc"] == 1
sum({n: HP[n] / 2 for n in S}.values()) == 5.5
sorted(k for k, v in {n: HP[n] for n in S}.items() if v == 3) == ["elf", "orc"]
Counter(HP[n] for n in S)[3] == 2
Counter(HP[n] for n in S).most_common(1) == [(3, 2)]
len(list(itertools.product(S, S))) == 9
sum(HP[a] * HP[b] for a, b in itertools.product(S, S)) == 121
replace(Bag(S), names=S | {"x"}).names > S
",".join(sorted(set(Kind), key=repr)[0].name) == "A"
print(S, f"{S}") is None
t = 0 // for n in S: t += HP[n] // return t == 11
t = 1 // for n in S: hp = double(n); t = t * hp // return t == 360
t = 0 // for n in S: t = max(t, HP[n]) // return t == 5
t = 9 // for n in S: //  if HP[n] < t: t = HP[n] // return t == 3
t = 0 // for a in S: //  for b in S: t += HP[a] * HP[b] // return t == 121
t = 0 // for n in S: t += 1 // for n in S: t -= HP[n] // return t == -8
t = 0 // for k, v in {n: HP[n] for n in S}.items(): t += v // return t == 11
t = 0 // for n in S: v = HP[n]; t += v // for n in S: v = 1; t += v // return t == 14
d = {} // for k, v in dict.fromkeys(S, 2).items(): d[k] = v // return d["orc"] == 2
seen = set() // for n in S: seen.add(HP[n]) // return seen == {3, 5}
for n in S: //  if HP[n] > 4: return True // return False
for n in S: //  if HP[n] > 5: return False // return True
for a in S: //  for b in S: //   if HP[a] > HP[b]: return True // return False
for n in S: assert HP[n] > 0, f"{n} of {S}" // return True
found = False // for n in S: //  if n == "orc": found = True; break // return found
for n in S: //  if n == "orc": break // else: return False // return True
out = [] // for n in S: out.append(HP[n]) // return sum(out) == 11 and sorted(out) == [3, 3, 5]
out = list(S) // out.sort() // return out[0] == "elf" and out == sorted(S)
d = {} // for n in S: d[n] = HP[n] + 1 // return d["imp"] == 6
d = dict(HP) // for n in S: d[n] -= 1 // return list(d.values()) == [2, 2, 4]
d = {} // for n in S: d[HP[n]] = d.get(HP[n], 0) + 1 // return d == {3: 2, 5: 1}
d = defaultdict(int) // for n in S: d[HP[n]] += 1 // return d[3] == 2 and d[4] == 0
""".strip().splitlines()


@pytest.mark.parametrize("decorator", ["", "@rules"])
@pytest.mark.parametrize("body", DEPENDENT)
def test_a_use_of_the_order_is_an_error(body, decorator):
    with pytest.raises(OrderError, match=r"sorted\(|crc32"):
        instrumented(HEAD + function(body, decorator)).f()


@pytest.mark.parametrize("decorator", ["", "@rules"])
@pytest.mark.parametrize("body", INDEPENDENT)
def test_a_result_that_no_order_changes_is_given(body, decorator):
    assert instrumented(HEAD + function(body, decorator)).f() is True


EARLY_STOPS = """
any(it)
all(n == "elf" for n in it)
any(a == b for a in it for b in HP)
any(a == b for a in ["elf"] for b in it)
"elf" in it
"elf" in map(str.lower, it)
any(itertools.chain(it))
any(iter(it))
any(__import__("copy").copy(it))
next(n for n in it if n == "elf")
next(filter("elf".__eq__, it))
{"elf"}.isdisjoint(it)
{"elf"}.issuperset(it)
for n in it: //  if n == "elf": break
def find(): //  for n in it: //   if n == "elf": return True // find()
try: sum({"orc": 1}[n] for n in it) // except KeyError: pass
""".strip().splitlines()


@pytest.mark.parametrize("source", ["iter(S)", "(n for n in S)", "map(str.lower, S)"])
@pytest.mark.parametrize("stop", EARLY_STOPS)
def test_what_an_early_stop_leaves_of_an_iterator_cannot_be_read(source, stop):
    first = f"it = {source} // {stop} // return "
    assert instrumented(HEAD + function(first + "True")).f()
    for again in ("len(list(it))", "next(it, None)", "'orc' in it", "sum(1 for n in it)"):
        with pytest.raises(OrderError, match="again"):
            instrumented(HEAD + function(first + again)).f()


READS = """
1 in it
1 not in [it][0]
sum(it)
next(it, 0)
[*it]
[x for x in it]
any(x for k in (0, 1) for x in it)
list(zip(it, "a"))
list(map(sum, [it]))
list(itertools.chain.from_iterable([it]))
math.gcd(*it)
operator.contains(it, 1)
dict(a=0).keys() & it
it - dict(a=0).keys()
first(it)
list(relay(it))
list(Holder(it))
""".strip().splitlines()
ITERATORS = [
    *("iter([1, 1])", "(x for x in [1, 1])", "relay([1, 1])", "map(abs, [1, 1])", "(1 for x in S)"),
    *("itertools.tee([1, 1])[0]", "next(itertools.groupby([1, 1]))[1]", "next(map(relay, [[1, 1]]))"),
]
READERS = """
def first(items):
    for item in items: return item
def relay(items): yield from items
@dataclass
class Holder:
    items: object
    def __iter__(self): return self.items
"""


@pytest.mark.parametrize("decorator", ["", "@rules"])
@pytest.mark.parametrize(
    ("source", "read"), [*((ITERATORS[0], read) for read in READS), *((source, "sum(it)") for source in ITERATORS)]
)
def test_each_turn_over_a_set_reads_only_the_iterators_that_it_made(source, read, decorator):
    def run(body):
        return instrumented(HEAD + READERS + function(body, decorator)).f()

    for body in (
        f"it = {source} // return any({read} for n in S)",
        f"it = {source} // return {{n: {read} for n in S}}",
        f"it = {source} // for n in S: {read}",
        f"for m in S: //  it = {source} //  for n in S: {read}",
    ):
        with pytest.raises(OrderError, match="one iterator"):
            run(body)
    assert run(f"for n in S: it = {source}; {read} // return True")
    assert run(f"len([{read} for n in S for it in [{source}]]) == 3")
    assert run(f"it = {source} // for n in S: pass // {read} // return True")


@pytest.mark.parametrize(
    "line", ["FIRST = list(S)[0]", "class C: first = next(iter(S))", "E = Enum('E', S)", "for n in S: LAST = n"]
)
def test_the_order_cannot_be_used_on_import(line):
    with pytest.raises(OrderError):
        instrumented(HEAD + line)


@pytest.mark.parametrize(
    "body",
    [
        'any({"orc": 1}[n] for n in S)',
        'any({"orc": 1}[n] for k in (0, 1) for n in S for j in (0, 1))',
        'for n in S: //  if {"orc": 1}[n]: return True // return False',
    ],
)
def test_a_member_that_raises_is_reached_even_after_a_match(body):
    for names in ("elf", "imp", "ant", "bat", "cat", "dog"):
        with pytest.raises(KeyError):
            instrumented(f"S = {{'orc', {names!r}}}" + function(body)).f()


def test_doubles_whose_sum_depends_on_the_order_are_an_error():
    with pytest.raises(OrderError):
        instrumented("X = math.prod({0.1, 0.2, 0.3, 0.7})")


def test_the_verdict_names_the_line_and_its_repair_works():
    source = HEAD + function("min(S, key=HP.get) == 'elf'", "@contract")
    result = checked(instrumented(source).f)
    assert result.verdict == "error"
    assert f".py:{FIRST_LINE + 2}: This line breaks a tie between 'elf' and 'orc'" in result.message
    assert checked(instrumented(source.replace("min(S,", "min(sorted(S),")).f).verdict == "proved"


def test_sets_can_be_drawn_from():
    module = instrumented(
        HEAD
        + textwrap.dedent("""
        class Fight(Game):
            def start(self, play): return 0
            def over(self, s): return s > 0
            def step(self, s, play):
                hits = sum(play.chance(n, 0.5) for n in S)
                return 1 + hits + HP[play.roll("foe", S)] + HP[play.choose("friend", [n for n in S if n != "imp"])]
        @contract(name=one_of(*S))
        def odds(name): return Fight().probability(lambda s: s == 12).max() == Fraction(1, 24)
        """)
    )
    result = checked(module.odds)
    assert result.verdict == "proved", result.message


STATEMENTS = [
    *("t += W[n]", "t -= W[n]", "t *= W[n]", "t = max(t, W[n])", "t = min(t, W[n])", "t = W[n]", "t = 1", "t = 2"),
    *("t = t + u", "u = W[n]", "u += t", "u += 1", "t |= W[n]", "t &= W[n]", "out.append(W[n])", "out.append(t)"),
    *("seen.add(W[n])", "seen.discard(1)", "d[n] = W[n]", "d[n] = t", "d[W[n]] = n", "d[0] = d.get(0, 0) + W[n]"),
    *("break", "continue", "return 7", "return 8", "return t", "return n", "t = 1; break", "t += pop(deck)"),
    *("u += W[n] * deck.pop()", "assert W[n] != 2", "t += 6 // (W[n] - 1)", "v = W[n]; t += v", "t += v; v = W[n]"),
]
GUARDS = ["", "", "", "if W[n] > 1: ", "if W[n] == 1: ", "if W[n] > t: ", "if W[n] not in seen: ", "if u: "]
RESULTS = ["t", "(t, u)", "out[:1] == [1]", "sum(out)", "sorted(seen)", "list(d)[:1] == ['a']", "d.get(0)", "d.get(1)"]


def random_loop(rng):
    lines = ["t = u = v = 0", "out, seen, d, deck = [], set(), {}, list(range(30))", "for n in S:"]
    indent = " "
    for _ in range(rng.randint(1, 3)):
        if len(indent) == 1 and rng.random() < 0.15:
            lines.append(" for m in S:")
            indent = "  "
        statement = rng.choice(GUARDS) + rng.choice(STATEMENTS)
        lines.append(indent + (statement.replace("[n]", "[m]", 1) if len(indent) == 2 else statement))
    body = textwrap.indent("\n".join([*lines, f"return {rng.choice(RESULTS)}"]), " ")
    return f"def pop(deck): return deck.pop()\ndef f(S, W):\n{body}\n"


def outcome(f, *arguments):
    try:
        return repr(f(*arguments))
    except (AssertionError, ZeroDivisionError):
        return "raises"


def test_random_loops_give_only_what_every_order_gives():
    rng, accepted = random.Random(1), 0
    for _ in range(600):
        source, weights = random_loop(rng), {name: rng.randint(1, 3) for name in "abc"}
        plain = {}
        exec(source, plain)
        possible = {outcome(plain["f"], order, weights) for order in itertools.permutations("abc")}
        f = instrumented(source).f
        assert outcome(f, "abc", weights) == outcome(plain["f"], "abc", weights), source
        try:
            found = outcome(f, set("abc"), weights)
        except OrderError:
            continue
        accepted += 1
        assert possible == {found} or found == "raises" in possible, (source, weights)
    assert accepted > 150
