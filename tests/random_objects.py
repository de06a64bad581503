"""Seeded random programs in ordinary Python: objects, aliases, containers, exceptions, doubles, generators and luck.

`program(seed)` gives the source of `rule`, which runs among the names of `LIBRARY` and returns all that it made.
"""

import re
from random import Random

from ruleproof import ints

DOMAINS = {"a": ints(-3, 4), "b": ints(-50, 1000), "p": bool}

LIBRARY = """
import copy, heapq, math, random
from collections import Counter, defaultdict, deque
import numpy

class Spent(Exception):
    def __init__(self, amount):
        super().__init__(amount)
        self.amount = amount

class Broke(Spent):
    pass

class Unit:
    armour = 1

    def __init__(self, hp):
        self.hp, self.bag, self.ally, self.__mana = hp, [], None, 2

    @property
    def mana(self):
        return self.__mana

    @mana.setter
    def mana(self, value):
        if value < 0:
            raise Broke(value)
        self.__mana = value

    def hit(self, other, power=1):
        other.hp -= power - other.armour
        return other.hp

    def __lt__(self, other):
        return self.hp < other.hp

class Boss(Unit):
    armour = 0

    def __init__(self, hp):
        super().__init__(2 * hp)
        self.rage = 0

    def hit(self, other, power=2):
        self.rage += 1
        return super().hit(other, power + self.rage)

@dataclass(order=True)
class Purse:
    gold: int
    notes: list = field(default_factory=list)

    def __post_init__(self):
        if self.gold > 900:
            raise ValueError("too rich")

    def __iadd__(self, gold):
        self.gold += gold
        return self

    def __bool__(self):
        return self.gold > 0

def spend(purse, amount):
    purse.notes.append(amount)
    if amount > purse.gold:
        raise Spent(amount)
    purse.gold -= amount
    return purse.gold

def waves(size, count):
    for k in range(3):
        if k == count:
            return
        yield size + k
    yield from (0, size)

def drain(items):
    while items:
        yield items.pop()
"""

# For each name that a rule starts with, its first value.
_START = {
    "n": "a",
    "fuel": "5",
    "x": "b / 8",
    "u": "Unit(a)",
    "v": "Boss(3) if p else Unit(b)",
    "w": "Purse(5)",
    "xs": "[a, 2]",
    "ys": "xs if p else [b]",
    "team": "[u, v]",
    "d": "{'k': a, 1: 0}",
    "s": "{1, a}",
    "q": "deque([1, a], maxlen=3)",
    "c": "Counter()",
    "dd": "defaultdict(list)",
    "h": "[]",
}
_NEEDS = {"ys": ["xs"], "team": ["u", "v"]}
_FORMS = {
    "int": """
        a ; b ; n ; 0 ; 1 ; 2 ; -1 ; a ; n ; <int> + <int> ; <int> - <int> ; <int> * 2 ; <int> // <small> ; <int> % 3
        <unit>.hp ; <unit>.mana ; <unit>.hit(<unit>) ; <unit>.hit(<unit>, power=<int>) ; w.gold ; spend(w, <int>)
        getattr(<unit>, 'rage', 7) ; <unit>.rage ; <list>[<small>] ; <list>.pop() ; <list>.pop(<small>) ; len(<list>)
        sum(<list>) ; max(<list>) ; <list>.index(<small>) ; <list>.count(<small>) ; d[<key>] ; d.get(<key>, 4)
        d.pop(<key>) ; d.pop(<key>, 0) ; d.setdefault(<key>, <int>) ; len(d) ; sum(d.values()) ; len(s) ; sum(s)
        q.popleft() ; q.pop() ; q[<small>] ; len(q) ; c[<key>] ; c.total() ; len(dd[<key>]) ; heapq.heappop(h)
        heapq.heappushpop(h, <int>) ; int(<double>) ; round(<double>) ; math.floor(<double>) ; math.ceil(<double>)
        math.isqrt(<int>) ; 2 ** (<int> % 4) ; int(<wrapped>) ; sum(waves(<int>, <small>)) ; next(waves(<int>, <small>))
        next((k for k in <list> if k > <small>), -1) ; sum(drain(<list>)) ; max(k * n for k in <list>)
        random.randint(<small>, 2) ; random.choice(<list>) ; random.randrange(3) ; int(random.uniform(0, 2.5))
        random.choices([1, 2, 5], [1, 0.5, 2])[0] ; int(numpy.random.randint(1, 4)) ; (<int> if <bool> else <int>)
        len(s & {<small>, <int>}) ; len(c.most_common(2)) ; int(random.random() * 3)
    """,
    "small": "0 ; 1 ; 2 ; -1 ; a ; a ; n % 3",
    "key": "'k' ; 'j' ; 1 ; <small> ; ('k' if <bool> else 'j') ; (<small>, 'k')",
    "double": """
        x ; x ; 0.1 ; 1.5 ; -0.0 ; <int> / <int> ; <int> / 10 ; <double> + <double> ; <double> - <int> ; -<double>
        <double> * <double> ; <int> * 0.85 ; <double> / <double> ; <double> // <double> ; <double> % <double>
        abs(<double>) ; math.sqrt(<int>) ; math.sqrt(<double>) ; math.log(<double>) ; math.exp(<small>) ; float(<int>)
        <double> ** 2 ; abs(<double>) ** 0.5 ; 1.1 ** <small> ; round(<double>, 2) ; min(<double>, <double>)
        float(<single>) ; (<double> if <bool> else <double>) ; math.log(<int>, 2) ; float(2 ** <small>)
    """,
    "single": "numpy.float32(<double>) ; numpy.float32(<int>) ; "
    "<single> * <double> ; <single> + <single> ; <single> / 3",
    "wrapped": """
        numpy.int8(<small>) ; numpy.uint8(<int>) ; numpy.int16(b) ; <wrapped> * 100 ; <wrapped> + <wrapped>
        <wrapped> - <small> ; -<wrapped> ; <wrapped> // 3 ; <wrapped> >> 1 ; abs(<wrapped>)
    """,
    "bool": """
        p ; <int> < <int> ; <int> == <int> ; <int> > 1 ; not <bool> ; (<bool> and <bool>) ; (<bool> or <bool>)
        <unit> is <unit> ; <unit> == <unit> ; <unit> > <unit> ; <unit> in team ; isinstance(<unit>, Boss)
        <unit>.ally is None ; hasattr(<unit>, 'rage') ; <list> is <list> ; <list> == <list> ; <int> in <list>
        bool(<list>) ; <key> in d ; <int> in s ; s <= {1, 2, <int>} ; <int> in q ; bool(w) ; w == Purse(<int>)
        w < Purse(<small>) ; d == {'k': <int>, 1: 0} ; <double> < <double> ; <double> == <int> ; <int> <= <double>
        bool(<single> > <double>) ; bool(<wrapped> < <int>) ; any(k > 2 for k in waves(<int>, <small>))
        random.random() < 0.3 ; random.random() < <small> / 4 ; 0.2 < random.uniform(0, 1) * 2 <= 1.5
    """,
    "unit": """
        u ; v ; u ; v ; team[<small>] ; <unit>.ally ; Unit(<int>) ; (u if <bool> else v) ; min(team)
        max(team, key=lambda each: each.hp) ; copy.copy(<unit>) ; copy.deepcopy(<unit>) ; random.choice(team)
    """,
    "list": """
        xs ; ys ; xs ; ys ; <unit>.bag ; w.notes ; dd[<key>] ; [<int>, <int>] ; <list>[1:] ; <list> + <list> ; list(q)
        sorted(<list>) ; sorted(s) ; list(d.values()) ; [k + n for k in <list> if k] ; list(waves(<int>, <small>))
        <list>.copy() ; [k * j for k, j in zip(<list>, waves(1, <small>))] ; heapq.nsmallest(2, <list>)
    """,
    "simple": """
        n = <int> ; n += <int> ; x = <double> ; x += <double> ; x *= <int> ; u = <unit> ; v = <unit> ; u, v = v, u
        <unit>.hp = <int> ; <unit>.hp -= <int> ; <unit>.mana -= <small> ; <unit>.ally = <unit> ; <unit>.rage = 1
        del <unit>.rage ; <unit>.bag = <list> ; <unit>.hit(<unit>) ; w += <int> ; w = Purse(<int>, <list>)
        w = replace(w, gold=<int>) ; spend(w, <int>) ; xs = <list> ; ys = <list> ; <list>.append(<int>) ; xs += <list>
        <list>.extend(<list>) ; <list>.insert(<small>, <int>) ; <list>.remove(<small>) ; <list>[<small>] = <int>
        <list>[<small>] += 1 ; del <list>[<small>] ; <list>[<small>:] = [<int>] ; del <list>[:<small>] ; <list>.sort()
        <list>.reverse() ; <list>.clear() ; n, a = <list> ; team.append(<unit>) ; team.remove(<unit>) ; team.sort()
        team.pop(0) ; team.reverse() ; d[<key>] = <int> ; d[<key>] += 1 ; del d[<key>] ; d.update({<key>: <int>})
        d = {**d, <key>: 3} ; d = dict(d, j=<int>) ; s.add(<int>) ; s.discard(<int>) ; s.remove(<small>) ; s.clear()
        s |= {<int>} ; s -= {<small>, 1} ; s = s ^ {<int>, 2} ; s.update(<list>) ; q.append(<int>) ; q.appendleft(<int>)
        q.rotate(<small>) ; q.extend(<list>) ; c[<key>] += <int> ; c.update(<list>) ; c.subtract([<key>]) ; del c[<key>]
        dd[<key>].append(<int>) ; heapq.heappush(h, <int>) ; heapq.heappush(h, <int>) ; bump(<int>)
        assert <bool> ; raise Spent(<int>) ; raise ValueError(f'bad {n}') ; return n
    """,
    "jump": "break ; continue",
    "loop": """
        for k in <list>: ; for k, n in enumerate(<list>): ; for k in range(<small>): ; for u in team:
        for k in waves(<int>, <small>): ; for k, n in d.items(): ; for k in list(q): ; for k in d:
    """,
    "handler": """
        except Spent as error: ; except Broke: ; except (IndexError, KeyError): ; except ValueError:
        except Exception: ; except ZeroDivisionError: ; except LookupError: ; except (AssertionError, AttributeError):
    """,
}
_OPTIONS = {kind: re.split(r" ; |\s*\n\s*", text.strip()) for kind, text in _FORMS.items()}
_PLAIN = {
    kind: [form for form in forms if f"<{kind}>" not in form and form.count("<") < 2]
    for kind, forms in _OPTIONS.items()
}
_HOLE = re.compile(r"<([a-z]+)>")
_BUMP = ["def bump(k):", "    nonlocal n", "    n += k"]


class _Author:
    def __init__(self, seed):
        self.random = Random(seed)

    def filled(self, kind, depth=0):
        forms = _OPTIONS[kind] if depth < 2 else _PLAIN[kind]
        if depth > 2 or (depth and self.random.random() < 0.4):
            forms = [form for form in forms if not _HOLE.search(form)] or _PLAIN[kind]
        text = _HOLE.sub(lambda hole: self.filled(hole[1], depth + 1), self.random.choice(forms))
        return f"({text})" if depth and " " in text and kind != "key" else text

    def block(self, depth, in_loop, most=2):
        lines = [line for _ in range(self.random.randint(1, most)) for line in self.statement(depth, in_loop)]
        return [f"    {line}" for line in lines]

    def statement(self, depth, in_loop):
        pick = self.random.random()
        if in_loop and pick < 0.1:
            return [f"if {self.filled('bool', 1)}:", f"    {self.filled('jump')}"]
        if not depth or pick < 0.55:
            return [self.filled("simple")]
        if pick < 0.68:
            return [
                f"if {self.filled('bool')}:",
                *self.block(depth - 1, in_loop),
                *self.clause("else:", depth, in_loop),
            ]
        if pick < 0.78:
            fuel = ["    if (fuel := fuel - 1) < 0:", "        break"]  # A loop may add to its own list.
            return [self.filled("loop"), *fuel, *self.block(depth - 1, True)]
        handler = self.filled("handler")
        handling = [handler, *["    n = error.amount"] * ("as error" in handler), *self.block(depth - 1, in_loop, 1)]
        lines = ["try:", *self.block(depth - 1, in_loop), *handling, *["    raise"] * (pick > 0.98)]
        return [*lines, *self.clause("else:", depth, in_loop), *self.clause("finally:", depth, in_loop)]

    def clause(self, head, depth, in_loop):
        return [head, *self.block(depth - 1, in_loop, 1)] if self.random.random() < 0.3 else []


def program(seed):
    body = _Author(seed).block(2, False, 3)
    words = set(re.findall(r"(?<![.'\w])[a-z]+", " ".join(body))) | {"n"}
    names = [name for name in _START if name in words or any(name in _NEEDS.get(word, ()) for word in words)]
    start = [*(f"{name} = {_START[name]}" for name in names), *_BUMP * ("bump" in words)]
    result = ", ".join("sorted(s)" if name == "s" else name for name in names)
    return "\n".join(["def rule(a, b, p):", *(f"    {line}" for line in start), *body, f"    return ({result},)", ""])


def inputs(seed, count):
    random = Random(seed)
    return [
        (random.randint(-3, 4), random.choice((-50, -1, 0, 1, 2, 3, 7, 999)), random.random() < 0.5)
        for _ in range(count)
    ]
