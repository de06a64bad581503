"""Seeded random games as Python source, each with questions about it. They are shaped to stress the reductions.

Every game has the small fields `turn`, `a` and `b`. It may also have a `total`, a `spare` field, a `log`, a `tally`, a
`hand` of dice, a `bag` of names or two `piles`. Each of those is mostly used in a way that a reduction allows, and
sometimes in a way that just forbids it.
"""

import re
from dataclasses import dataclass
from random import Random
from textwrap import indent

from game_oracle import share_of_runs

HEADER = """from fractions import Fraction
from typing import NamedTuple

from ruleproof import Game, contract, dice, ints, policy, weighted
"""
BARS = range(3)  # the values of the policy's constant
FIGURES = ("probability", "mean", "length")
_MAX_DRAW_SITES = 5


def _forms(text):
    """Alternatives with ` ; ` between them, in which `<kind>` stands for any form of that kind."""
    return text.split(" ; ")


_FORMS = {
    "die": _forms(
        "play.roll('d3', dice(1, 3)) ; play.roll('d3', dice(1, 3)) ; play.roll('d2', dice(1, 2)) ; "
        "play.roll('loaded', weighted({1: 1, 2: a % 2, 3: 2})) ; play.roll('twice', (1, 3, 1))"
    ),
    "int": _forms(
        "a ; b ; turn ; 1 ; 2 ; <die> ; <die> ; (<int> + <int>) ; (<int> - <int>) ; (<int> if <bool> else <int>) ; "
        "min(<int>, <int>) ; play.roll('span', range(<int> % 3 + 1)) ; play.roll('two', dice(2, 2)) ; "
        "play.roll('left', [k for k in (0, 1, 2) if k != b]) ; sum(<die> for _ in range(a % 3)) ; "
        "max(<die> for _ in range(2)) ; sum(sorted(<die> for _ in range(3))[1:]) ; "
        "sorted([<die>, <die>, a])[1] ; [<die> for _ in range(b % 2 + 1)].count(1) ; <choice>"
    ),
    "bool": _forms(
        "a > b ; b == 1 ; a != 2 ; <int> < <int> ; (<bool> and <bool>) ; (<bool> or <bool>) ; <luck> ; <luck> ; "
        "play.chance('odds', Fraction(<int> % 3, 2)) ; any(<luck> for _ in range(b % 3)) ; <decision>"
    ),
    "luck": _forms("play.chance('luck', Fraction(1, 3)) ; play.chance('even', Fraction(1, 2)) ; <die> == 1"),
    "rare": _forms("a == 2 and b == 1 ; turn == 1 and a == 0 ; b == 0 and play.chance('rare', Fraction(1, 50))"),
    "gain": _forms("1 ; -2 ; a ; <die> ; (b - <die>) ; Fraction(<int>, 2) ; Fraction(-1, 3) ; 3 * <int>"),
    "statement": [
        "a = <int>",
        "b += <int>",
        "a, b = b, a + <int>",
        "if <bool>:\n    <statement>",
        "if <bool>:\n    <statement>\nelse:\n    <statement>",
        "if <bool>:\n    <return>",
        "for _ in range(a % 3):\n    <statement>",
        "for k in range(2):\n    if <bool>:\n        break\n    a += k + 1",
        "tries = 0\nwhile tries < 2 and <bool>:\n    tries += 1\nb += tries",
        "rolls = sorted(<die> for _ in range(b % 2 + 2))\na, b = rolls[-1], rolls[0] + len(rolls)",
        "seen = [0, 0, 0]\nfor _ in range(2):\n    seen[<die> - 1] += 1\na += max(seen) + seen[0]",
    ],
}
_UNCAPPED = [
    "face = 1\nwhile face == 1:\n    face = <die>\na += face",
    "while <luck>:\n    a = (a + 1) % 3",
    "while True:\n    face = <die>\n    if face == 1:\n        break\n    if face == 2:\n        continue\n    b ^= 1",
    "while <luck>:\n    b = (b + 1) % 2\n    while <luck>:\n        a = (a + b) % 3",
    "while <luck>:\n    a = (a + 1) % 3\n    if a == b:\n        <return>",
    "while <decision> and <luck>:\n    a = (a + <die>) % 3",
    "for _ in range(2):\n    while <luck>:\n        a = (2 * a + 1) % 3\n    b += a",
    "a += reroll(play, b % 2 + 1)",
    "b += min(explode(play), 5)",
]
_HELPERS = {
    "reroll": "def reroll(play, bad):\n    while (face := play.roll('again', dice(1, 3))) == bad:\n        pass\n"
    "    return face\n",
    "explode": "def explode(play):\n    pips = 0\n    while True:\n        face = play.roll('open', dice(1, 2))\n"
    "        pips += face\n        if face < 2:\n            return pips\n",
}
_CHOICES = {
    "choice": _forms("play.choose('pick', (<int>, 1)<by>) ; play.choose('count', range(b % 2 + 2)<by>)"),
    "decision": _forms("play.choose('go', (False, True)<by>)"),
}
_POLICY = "@policy('risk', bar=ints(0, 2))\ndef careful(sees, bar):\n    return sees < bar\n"
_CRASHES = _forms("if <rare>:\n    b = 1 // (a - a) ; a += (0, 1, 1, 0)[a % 3 + b % 2 + turn] ; assert not (<rare>)")
_CYCLES = _forms(
    "turn = 2 if <luck> else 1 - turn ; turn += <luck> ; turn = turn + 1 if <bool> else 0 ; "
    "turn = max(0, turn + <die> - 2) ; turn = 2 if a % 3 == 1 and <luck> else turn"
)
_GOALS = _forms("s.a == 2 ; s.a > s.b ; s.a == 0 and s.turn > 0 ; s.turn == 2 and s.b == 1 ; s.a + s.b == 3")
_SCORES = _forms("s.a ; 7 * s.a - s.b**2 ; Fraction(s.a, 1 + s.b) ; -s.b")


@dataclass(frozen=True)
class _Field:
    """`writes` leave a reduction possible, and `spoilers` forbid it. A question may ask about one of the `views`."""

    declaration: str
    writes: list
    spoilers: list
    views: list


_FIELDS = {
    "total": _Field(
        "int = 0",
        _forms(
            "total += <gain> ; total -= <gain> ; total = <gain> + total ; if <bool>:\n    total += <gain> ; "
            "total = total + 2 if <bool> else total - a ; for _ in range(b % 2 + 1):\n    total += <gain>"
        ),
        _forms(
            "if <rare>:\n    total = 0 ; total = min(total, 3) ; total = max(0, total) ; if <rare>:\n    total *= 2 ; "
            "if <rare>:\n    total = -total ; if <rare> and total > 1:\n    a += 1 ; total += total > 2 ; "
            "if <rare>:\n    total, b = b, int(total) ; if <rare>:\n    a += 1 // (total - 2) ; "
            "if play.chance('rich', Fraction(1, 2 + (total > 1))):\n    b += 1"
        ),
        _forms("s.total ; s.total ; s.total ; 2 * s.total - s.a ; s.b - s.total ; s.total * s.a ; abs(s.total)"),
    ),
    "spare": _Field(
        "object = 0",
        _forms("spare = <int> ; spare = (spare or 0) + 1 ; spare = None if <bool> else a ; spare = (spare or 1) * 2"),
        _forms("if <rare> and spare == 2:\n    b += 1 ; if <rare>:\n    spare += 1 ; a += spare is None"),
        ["(s.spare or 0)"],
    ),
    "log": _Field(
        "tuple = ()",
        _forms(
            "log += (a,) ; log = (*log, <die>) ; log = log + (('moved', b),) ; if <bool>:\n    log += ('hit',) ; "
            "log = (turn,) + log ; log = () if <rare> else (*log, b)"
        ),
        _forms(
            "if len(log) == 2:\n    a += 1 ; if log and log[-1] == 1:\n    b += 1 ; assert len(log) < 60 ; "
            "if len(log) > 70:\n    a = 2 ; b += 2 in log ; a += log == (1,) ; b += not log"
        ),
        _forms("len(s.log) ; s.log.count(1)"),
    ),
    "tally": _Field(
        "tuple = (0, 0)",
        _forms(
            "tally = (tally[0] + 1, (tally[1] + a) % 2) ; tally = (tally[0] + <die>, 1 - tally[1])\nb += tally[1] ; "
            "tally = (tally[0] + tally[1], b % 2)"
        ),
        _forms("if <rare>:\n    tally = (tally[1], tally[0] % 2)\na += tally[1] ; a += tally[b % 2] % 2"),
        _forms("s.tally[0] ; s.tally[1] ; sum(s.tally)"),
    ),
    "hand": _Field(
        "tuple = <hand>",
        _forms(
            "if len(hand) < 3:\n    hand += (<die>,) ; if len(hand) < 3:\n    hand = (<die>, *hand) ; "
            "hand = (*sorted(hand)[-2:], <die>) ; hand = (<die>, <die>) if <bool> else hand ; "
            "hand = tuple(d for d in hand if d != a)\nif len(hand) < 3:\n    hand += (<die>,) ; "
            "hand = tuple(d % 3 + 1 for d in hand) if len(hand) > 2 else (*hand, <die>)"
        ),
        _forms(
            "if <rare> and hand:\n    a += hand[0] ; if <rare>:\n    hand = hand[1:] ; b += hand == (1, 2) ; "
            "a += sum(hand[:2]) ; a += max(hand, key=lambda d: d % 2, default=0) ; b += hand.index(2) if 2 in hand "
            "else 0 ; for d in hand:\n    a = 2 * a + d ; hand = (*hand, <die>)[-2:] ; "
            "a += sum(sorted(hand, key=lambda d: d > 1)[-1:]) ; b += hand == tuple(sorted(hand)) ; "
            "if len(hand) == 3:\n    b += hand[1] > hand[2] ; if hand:\n    a += play.roll('from', hand)"
        ),
        _forms(
            "sum(s.hand) ; sum(sorted(s.hand)[1:]) ; max(s.hand, default=0) ; s.hand.count(2) ; (3 in s.hand) ; "
            "sum(d for d in s.hand if d > 1) ; min(s.hand, default=2) + len(s.hand) ; sum(s.hand[-1:])"
        ),
    ),
    "bag": _Field(
        "tuple = ()",
        _forms(
            "if len(bag) < 3:\n    bag += (play.roll('loot', ('axe', 'bow', None)),)\na += bag.count('axe') ; "
            "if len(bag) < 2:\n    bag = ('axe' if <bool> else 'bow', *bag)\nb += 'bow' in bag"
        ),
        _forms("a += bag[:1] == ('axe',) ; if <rare>:\n    bag = bag[:-1] ; b += bag == ('bow', 'axe')"),
        _forms("s.bag.count('axe') ; ('bow' in s.bag) + len(s.bag) ; 2 * (s.bag[-1:] == ('bow',))"),
    ),
    "piles": _Field(
        "tuple = ((), ())",
        _forms(
            "piles = (piles[1], piles[0] + (<die>,) if len(piles[0]) < 2 else ()) ; "
            "piles = ((<die>, <die>), piles[0])\nb += sum(piles[1])"
        ),
        _forms("a += sum(piles[1][:1]) ; b += piles[0] < piles[1] ; a += piles[0] == piles[1]"),
        _forms("sum(s.piles[0]) ; max(s.piles[s.b], default=0) ; sum(s.piles[1][1:]) + sum(s.piles[0])"),
    ),
}
_HAND_READS = _forms("a += sum(hand) ; b += hand.count(1) ; b += a in hand ; a += sum(sorted(hand)[-2:]) ; pass")
_TOTAL_LOOPS = _forms(
    "while True:\n    face = <die>\n    total += face\n    if face == 1:\n        break ; "
    "while <luck>:\n    total += <gain>"
)
_ADDITIVE_VIEWS = _FIELDS["total"].views[:5]


@dataclass(frozen=True)
class Question:
    """`argument` is a number of steps, or an expression of the state `s`, and for a step of the `old` one too."""

    kind: str
    argument: str | int | None = None
    push: str | None = None  # "max" or "min"
    by: int = 0

    @property
    def function(self):
        return f"lambda {'old, s' if self.kind == 'each_step' else 's'}: {self.argument}"

    def claim(self, game):
        argument = self.function if isinstance(self.argument, str) else self.argument or ""
        if self.kind == "can_force":
            return f"{game}.can_force({argument}, by={self.by})"
        pushed = f".{self.push}(by={self.by})" if self.push else ""
        return f"{game}.{self.kind}({argument}){pushed}" + " < 10**9" * (self.kind in FIGURES)

    @property
    def is_additive(self):
        """Whether it is a mean of a constant multiple of the total, plus something that does not read the total."""
        return self.kind == "mean" and self.argument in _ADDITIVE_VIEWS


@dataclass(frozen=True)
class RandomGame:
    """`unread` are the fields that the rules only write, where those would make the game endless.

    `bars` are the values that the policy's constant may have: none without a policy, and several if it is open.
    """

    seed: int
    rules: str
    questions: tuple
    unread: frozenset
    bars: tuple

    def source(self, questions=None):
        """A file for `ruleproof check`, with the contract `question_K` for each question."""
        bar = f", bar={self.bars[0]}" if len(self.bars) == 1 else ""
        game = f"Random().playing(careful{bar})" if self.bars else "Random()"
        contracts = (
            f"@contract\ndef question_{k}():\n    return {question.claim(game)}\n"
            for k, question in enumerate(questions or self.questions)
        )
        return "\n\n".join((HEADER, self.rules, *contracts))


class _Writer:
    def __init__(self, seed):
        self.seed, self.random = seed, (random := Random(seed))
        self.clock = random.choice(("turns", "turns", "cycle", "cycle", "once"))
        self.players = random.choice((0, 0, 1, 1, 2))
        self.fields = random.sample(list(_FIELDS), random.choice((0, 1, 1, 1, 2, 2)))
        if "total" not in self.fields and random.random() < 0.25:
            self.fields.append("total")
        self.spoiled = {name for name in self.fields if random.random() < 0.35}
        self.is_uncapped, self.crashes = random.random() < 0.3, random.random() < 0.08
        self.bars = random.choice(((), (), (), (), (), (random.choice(BARS),), tuple(BARS)))
        turn = "min(turn, 2)" if self.clock == "cycle" else "turn + 1"
        mover = "1" if self.clock == "once" else random.choice(("s.turn % 2", "s.b"))
        self.forms = _FORMS | (_CHOICES if self.players else {"choice": ["<die>"], "decision": ["<luck>"]})
        self.forms |= {
            "return": [f"return State({', '.join((turn, 'a % 3', 'b % 2', *self.fields))})"],
            "by": [f", by={mover}" if self.players == 2 else ""],
            "hand": ["()", "()", "(2, 1)"],
        }

    def fill(self, forms, depth=2):
        """One of the forms, with its parts filled in. Below the depth, no more parts of a recursive kind are added."""
        simple = [form for form in forms if not re.search("<(int|bool|statement)>", form)]

        def part(match):
            margin = re.match(" *", match.string[match.string.rfind("\n", 0, match.start()) + 1 :])[0]
            return self.fill(self.forms[match[1]], depth - 1).replace("\n", "\n" + margin)

        return re.sub(r"<(\w+)>", part, self.random.choice(forms if depth > 0 else simple))

    def body(self):
        random = self.random
        parts = [_FORMS["statement"]] * random.choice((1, 1, 2))
        for name in self.fields:
            parts += [_FIELDS[name].writes, *[_FIELDS[name].spoilers] * (name in self.spoiled)]
        parts += [_HAND_READS] * ("hand" in self.fields) + [_CRASHES] * self.crashes
        if self.is_uncapped:
            parts.append(_TOTAL_LOOPS if "total" in self.fields and random.random() < 0.6 else _UNCAPPED)
        if self.players:
            parts.append(["if <decision>:\n    <statement>", "a += <choice>"])
        if self.bars:
            parts.append(["if play.choose('risk', (False, True), sees=a % 3):\n    <statement>"])
        random.shuffle(parts)
        parts += [_CYCLES] * (self.clock == "cycle")
        drafts = ("\n".join(map(self.fill, [*parts, ["<return>"]])) for _ in range(30))
        return min(drafts, key=lambda draft: max(draft.count("play") + draft.count("for "), _MAX_DRAW_SITES))

    def rules(self):
        body, names = self.body(), ", ".join(("turn", "a", "b", *self.fields))
        fields = ["turn: int = 0", "a: int = 1", "b: int = 0"]
        fields += [f"{name}: {self.fill([_FIELDS[name].declaration])}" for name in self.fields]
        if self.clock == "once":
            start, step, over = f"{names} = State()\n{body}", "return s", "True"
        else:
            start = self.random.choice(("return State()", "return State()", "return State(b=play.roll('b', (0, 1)))"))
            turns = self.random.choice((2, 3)) if self.clock == "turns" else 2
            step, over = f"{names} = s\n{body}", f"s.turn == {turns}"
        methods = {"start(self, play)": start, "step(self, s, play)": step, "over(self, s)": f"return {over}"}
        game = "\n\n".join(f"def {head}:\n{indent(code, '    ')}" for head, code in methods.items())
        parts = [
            "class State(NamedTuple):\n" + indent("\n".join(fields), "    ") + "\n",
            *(helper for name, helper in _HELPERS.items() if f"{name}(" in body),
            *[_POLICY] * bool(self.bars),
            f"class Random(Game[State]):\n{indent(game, '    ')}\n",
        ]
        return "\n\n".join(parts)

    def view(self):
        return self.random.choice(_FIELDS[self.random.choice(self.fields)].views)

    def goal(self):
        random = self.random
        if not self.fields or random.random() < 0.55:
            return random.choice(_GOALS)
        return f"{self.view()} {random.choice(('>=', '==', '>'))} {random.randint(1, 5)}" + random.choice(
            ("", " and s.turn == 2", " and s.a == 1")
        )

    def question(self, kind, rules):
        random = self.random
        by = random.randrange(2) if self.players == 2 and not self.bars else 0
        push = random.choice(("max", "min")) if self.players or len(self.bars) > 1 else None
        match kind:
            case "probability":
                goals = [self.goal() for _ in range(6)]
                uncertain = (goal for goal in goals if 0 < share_of_runs(rules, goal, random) < 1)
                return Question(kind, next(uncertain, goals[0]), push, by)
            case "mean":
                return Question(kind, self.view() if self.fields else random.choice(_SCORES), push, by)
            case "length":
                return Question(kind, None, push, by)
            case "always":
                return Question(kind, f"not ({self.goal()} and {random.choice(_GOALS)})")
            case "each_step":
                before = self.goal().replace("s.", "old.")
                return Question(kind, f"not ({before} and {self.goal()})")
            case "can_force":
                return Question(kind, f"{self.goal()} or {random.choice(_GOALS)}", by=by)
            case "ends_within":
                return Question(kind, random.randint(1, 3))
        return Question(kind)

    def game(self):
        rules, is_endless = self.rules(), self.is_uncapped or self.clock == "cycle"
        rarer = self.random.choice(("ends_within", "never_stuck", "each_step", "mean", "probability"))
        kinds = ("probability", "mean", "always", "can_force", *("length", "ends") * (self.clock == "cycle"), rarer)
        unread = {"total", "spare", "log"} & set(self.fields) - self.spoiled if is_endless else ()
        questions = tuple(dict.fromkeys(self.question(kind, rules) for kind in kinds))
        return RandomGame(self.seed, rules, questions, frozenset(unread), self.bars)


def random_game(seed):
    return _Writer(seed).game()
