"""Brute-force answers about the games of `random_games.py`, in fractions. It shares no code with ruleproof.

The rules run in CPython once for each sequence of draws. A `while` loop that comes back to its head with the same
locals is a cycle. An endless game is truncated, likeliest runs first, and then a probability has two bounds. Cycles are
solved by strategy iteration over the strategies that are sure to stop.
"""

import ast
import heapq
import math
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache, lru_cache
from itertools import count, product
from typing import NamedTuple

CRASH = "crash"  # the answer to any question about a game in which a rule can raise
_MAX_NODES, _LEAST_LIKELIHOOD = 6000, 1e-12
_SAMPLED_RUNS = 12
_MAX_UPDATES = 60_000  # of coefficients, in solving one linear system
_CHANCE, _STEP = "chance", "step"
_FAULTS = (ArithmeticError, AssertionError, IndexError, TypeError)


class _Game:
    def __class_getitem__(cls, _):
        return cls


class _MarkLoops(ast.NodeTransformer):
    """Has each `while` tell `play` when it is entered, and what the locals are each time that it is at its head."""

    def visit_While(self, node):
        self.generic_visit(node)
        head = ast.parse(f"play.head(_loop{node.lineno}, locals())", mode="eval").body
        node.test = ast.BoolOp(ast.And(), [head, node.test])
        return [ast.parse(f"_loop{node.lineno} = play.enter({node.lineno})").body[0], node]


@lru_cache(4)
def _load(rules):
    names = {"Fraction": Fraction, "NamedTuple": NamedTuple, "Game": _Game, "weighted": dict, "ints": range}
    names["dice"] = cache(lambda n, sides: [sum(faces) for faces in product(range(1, sides + 1), repeat=n)])
    names["policy"] = lambda *_, **__: lambda function: function
    exec(compile(ast.fix_missing_locations(_MarkLoops().visit(ast.parse(rules))), "rules", "exec"), names)
    return names


class _Pause(BaseException):
    """The script has run out. The arguments are the key of this point, its owner, and the weight of each answer."""


class _Play:
    """Answers from a script. `place` names the point reached: the last loop head or state, and the draws since."""

    def __init__(self, graph, state, script):
        self.graph, self.script, self.place, self.total = graph, iter(script), (state,), 0

    def _next(self, owner, weights):
        for answer in self.script:
            self.place += (answer,)
            return answer
        raise _Pause(self.place, owner, +Counter(weights))

    def chance(self, _name, odds):
        return self._next(_CHANCE, {True: odds, False: 1 - odds})

    def roll(self, _name, outcomes):
        return self._next(_CHANCE, outcomes)

    def choose(self, name, options, by=0, sees=None):
        return self.graph.names["careful"](sees, self.graph.bar) if name == "risk" else self._next(by, options)

    def enter(self, line):
        return self.graph.number((self.place, line))

    def head(self, loop, names):
        shown = [
            (name, value)
            for name, value in sorted(names.items())
            if name not in self.graph.hidden and name not in ("play", "self") and not name.startswith("_loop")
        ]
        self.place, self.total = ("head", self.graph.number((loop, repr(shown)))), names.get("total", self.total)
        self._next(_CHANCE, [None])
        return True


class _RandomPlay(_Play):
    def __init__(self, random):
        self.random = random

    def _next(self, _owner, weights):
        return self.random.choice(list(+Counter(weights)))

    def choose(self, _name, options, by=0, sees=None):
        return self._next(by, options)

    def enter(self, *_):
        return True

    head = enter


def share_of_runs(rules, condition, random):
    """Roughly how often a short run meets the condition. It serves to pick questions whose answers are not trivial."""
    game, play, test, met = _load(rules)["Random"](), _RandomPlay(random), eval(f"lambda s: {condition}"), 0
    for _ in range(_SAMPLED_RUNS):
        with suppress(*_FAULTS):
            run = [game.start(play)]
            while len(run) < 8 and not game.over(run[-1]):
                run.append(game.step(run[-1], play))
            met += any(map(test, run))
    return met / _SAMPLED_RUNS


@dataclass(eq=False)
class _Node:
    """`edges` are (probability, what the total gains, node). They are None until the node is expanded."""

    owner: object
    state: object = None
    edges: list | None = None
    sources: list = field(default_factory=list)

    @property
    def children(self):
        return [child for *_, child in self.edges or ()]


class _Graph:
    """The game, with the `hidden` fields put back to their defaults after each step."""

    def __init__(self, rules, hidden, bar):
        self.names, self.hidden, self.bar = _load(rules), hidden, bar
        self.game, self.defaults = self.names["Random"](), {k: getattr(self.names["State"](), k) for k in hidden}
        self.root, self.crashes, self._numbers, self._order = _Node(_CHANCE), False, {}, count()
        self.nodes, self._waiting = {"root": self.root}, [(-1.0, -1, self.root, None, None, {None: 1}, 0)]
        while self._waiting and -self._waiting[0][0] > _LEAST_LIKELIHOOD and len(self.nodes) < _MAX_NODES:
            self._expand(*heapq.heappop(self._waiting))
        self.all = list(self.nodes.values())
        self.open = {node for node in self.all if node.edges is None}

    def number(self, key):
        return self._numbers.setdefault(key, len(self._numbers))

    def _expand(self, priority, _, node, state, script, weights, total):
        node.edges, whole = [], sum(weights.values())
        for answer, weight in weights.items():
            share, longer = Fraction(weight) / whole, () if script is None else (*script, answer)
            play = _Play(self, state, longer)
            try:
                after = self.game.start(play) if state is None else self.game.step(state, play)
            except _Pause as pause:
                key, owner, answers = pause.args
                child, now, todo = _Node(owner), play.total, (state, longer, answers, play.total)
            except _FAULTS:
                self.crashes = True
                self._waiting.clear()
                return
            else:
                key, now = after._replace(**self.defaults), getattr(after, "total", 0)
                child, todo = _Node(_STEP, key, [] if self.game.over(key) else None), (key, None, {None: 1}, 0)
            if self.nodes.setdefault(key, child) is child and child.edges is None:
                likelihood = priority * (float(share) if node.owner == _CHANCE else 0.99)
                heapq.heappush(self._waiting, (likelihood, next(self._order), child, *todo))
            node.edges.append((share, now - total, self.nodes[key]))
            self.nodes[key].sources.append(node)

    def where(self, test):
        return {node for node in self.all if node.owner == _STEP and test(node.state)}

    def attractor(self, targets, helps, within=None):
        """The nodes that lead to the targets, each with a child that is nearer. One child is enough where `helps`."""
        found, left, waiting = dict.fromkeys(targets), {}, [node for node in self.all if node in targets]
        for child in waiting:
            for node in child.sources:
                if node not in found and (within is None or node in within):
                    left[node] = left.get(node, 1 if helps(node) else len(node.edges)) - 1
                    if not left[node]:
                        found[node] = child
                        waiting.append(node)
        return found

    def almost_sure(self, targets, is_mine):
        """The attractor of the nodes from which the targets can be reached with probability 1."""
        inside = set(self.all)
        while True:
            found = self.attractor(targets, lambda node: node.owner == _CHANCE or is_mine(node), inside)
            if len(found) == len(inside):
                return found
            inside = found.keys() - self.attractor(set(self.all) - found.keys(), lambda node: not is_mine(node)).keys()


class _Unsolved(Exception):
    """A linear system is too large, or a player gains without limit by putting off the end."""


def _components(root, children):
    """The strongly connected components under the root, each after all that it leads to (Tarjan)."""
    low, stack, path = {root: 0}, [root], [(root, 0, iter(children(root)))]
    while path:
        node, position, rest = path[-1]
        if (child := next(rest, None)) is None:
            path.pop()
            if low[node] == position:
                yield stack[position:][::-1]
                low.update(dict.fromkeys(stack[position:], math.inf))
                del stack[position:]
            if path:
                low[path[-1][0]] = min(low[path[-1][0]], low[node])
        elif child in low:
            low[node] = min(low[node], low[child])
        else:
            low[child] = len(stack)
            path.append((child, len(stack), iter(children(child))))
            stack.append(child)


def _solve_chain(edges, values):
    """Add the values of a Markov chain's nodes to those that are known, by Gaussian elimination."""
    rows, users, updates = {}, defaultdict(dict), 0
    for node, out in edges.items():
        rows[node] = row = defaultdict(Fraction)
        for share, reward, child in out:
            row[None] += share * (reward + (0 if child in edges else values[child]))
            if child in edges:
                row[child] += share
                users[child][node] = True
    done = set()
    for node, row in rows.items():
        if (stays := row.pop(node, 0)) == 1 or updates > _MAX_UPDATES:
            raise _Unsolved
        row.update({other: share / (1 - stays) for other, share in row.items()})
        done.add(node)
        for user in [user for user in users[node] if user not in done]:
            weight, updates = rows[user].pop(node), updates + len(row)
            for other, share in row.items():
                rows[user][other] += weight * share
                users[other][user] = True
    for node, row in reversed(rows.items()):
        values[node] = sum(share * (1 if other is None else values[other]) for other, share in row.items())


def _value(root, values, nearer, is_mine, reward):
    """The most that `is_mine` can expect, given the `values` where play stops. `nearer` is a strategy that stops."""

    def edges_of(node):
        edges = () if node in values else node.edges
        return [
            (share, reward(node, gain), child) for share, gain, child in edges if child in values or child in nearer
        ]

    def worth(edge):
        return edge[1] + values[edge[2]]

    def improve(picks, options, sign):
        best = {node: max(edges, key=lambda edge: sign * worth(edge)) for node, edges in options.items()}
        better = {node: edge for node, edge in best.items() if sign * worth(edge) > sign * worth(picks[node])}
        picks.update(better)
        return better

    for component in list(_components(root, lambda node: [child for *_, child in edges_of(node)])):
        edges = {node: edges_of(node) for node in component if node not in values}
        mine = {node: out for node, out in edges.items() if is_mine(node)}
        theirs = {node: out for node, out in edges.items() if isinstance(node.owner, int) and node not in mine}
        picks = {node: next(edge for edge in out if edge[2] is nearer[node]) for node, out in mine.items()}
        picks |= {node: out[0] for node, out in theirs.items()}
        while edges:
            _solve_chain(edges | {node: [(1, *edge[1:])] for node, edge in picks.items()}, values)
            if not (improve(picks, theirs, -1) or improve(picks, mine, 1)):
                break
    return values[root]


def _side(question, wants):
    """The test for a decision of whoever `wants` the figure at its "max" or at its "min"."""
    return lambda node: isinstance(node.owner, int) and (node.owner == question.by) == (question.push == wants)


def _probability(graph, question, goals):
    is_mine = _side(question, "max")
    nearer = graph.attractor(goals, lambda node: node.owner == _CHANCE or is_mine(node))
    values = {node: int(node in goals) for node in graph.all if node in goals or node not in nearer}
    return _value(graph.root, values, nearer, is_mine, lambda *_: 0)


def _bounds(graph, question, function):
    """The figure's least and greatest possible value, or None."""
    if question.kind == "probability":
        goals = graph.where(function)
        low = _probability(graph, question, goals)
        return low, _probability(graph, question, goals | graph.open) if graph.open else low
    if graph.open:
        return None
    ends, sign = graph.where(graph.game.over), 1 if question.kind == "mean" and question.push != "min" else -1
    is_mine = _side(question, "max" if sign > 0 else "min")
    if graph.root not in (nearer := graph.almost_sure(ends, is_mine)):
        return (-sign * math.inf,) * 2
    if question.kind == "length":
        value = _value(graph.root, dict.fromkeys(ends, 0), nearer, is_mine, lambda node, _: -(node.owner == _STEP))
    else:
        first = graph.names["State"]()
        rate = function(first._replace(total=1)) - function(first) if "total" in graph.hidden else 0
        scores = {node: sign * function(node.state) for node in ends}
        value = _value(graph.root, scores, nearer, is_mine, lambda _, gain: sign * rate * gain)
    return (sign * value,) * 2


def _after_one_step(nodes):
    seen, waiting = set(), list(nodes)
    for node in waiting:
        fresh = set(node.children) - seen
        seen |= fresh
        waiting += [child for child in fresh if child.owner != _STEP]
    return {node for node in seen if node.owner == _STEP}


def _outlasts(graph, steps):
    """Whether some run of so many steps is not over."""
    layer = {graph.root}
    for _ in range(steps + 1):
        layer = {node for node in _after_one_step(layer) if not graph.game.over(node.state)}
    return bool(layer)


def _verdict(graph, question, function):
    """True or False, or None if that depends on what was truncated."""
    match question.kind:
        case "always":
            is_refuted = bool(graph.where(lambda state: not function(state)))
        case "each_step":
            steps = ((old, new) for old in graph.where(lambda _: True) for new in _after_one_step([old]))
            is_refuted = not all(function(old.state, new.state) for old, new in steps)
        case "ends":
            exits = graph.where(graph.game.over) | graph.open
            is_refuted = len(graph.attractor(exits, lambda node: node.owner == _CHANCE)) < len(graph.all)
        case "ends_within":
            is_refuted = _outlasts(graph, question.argument)
        case "can_force":
            # A loop inside a step that luck can keep up for ever has no stated meaning, so it must not matter.
            goals, stops = graph.where(function), graph.where(lambda _: True) | graph.open
            if graph.root in graph.attractor(goals, lambda node: node.owner == question.by):
                return True
            loops = set(graph.all) - graph.attractor(stops, lambda _: False).keys()
            hopes = graph.attractor(goals | graph.open | loops, lambda node: node.owner == question.by)
            return None if graph.root in hopes else False
        case _:
            is_refuted = False
    return False if is_refuted else None if graph.open else True


class Oracle:
    def __init__(self, game):
        self.game, self._graph = game, cache(lambda hidden, bar: _Graph(game.rules, hidden, bar))

    def _graphs(self, question):
        asked = {name for name in self.game.unread if f".{name}" in str(question.argument)}
        hidden = self.game.unread - (set() if question.is_additive else asked)
        return [self._graph(hidden, bar) for bar in self.game.bars or [None]]

    def is_truncated(self, question):
        return any(graph.open for graph in self._graphs(question))

    def answer(self, question):
        """CRASH, a claim's truth, the two bounds of a figure, or None where brute force cannot tell."""
        graphs = self._graphs(question)
        if any(graph.crashes for graph in graphs):
            return CRASH
        function = eval(question.function, graphs[0].names)
        if question.kind in ("probability", "mean", "length"):
            try:
                bounds = [_bounds(graph, question, function) for graph in graphs]
            except _Unsolved:
                return None
            pick = min if question.push == "min" else max
            return None if None in bounds else tuple(map(pick, zip(*bounds, strict=True)))
        verdicts, decisive = {_verdict(graph, question, function) for graph in graphs}, question.kind == "can_force"
        return decisive if decisive in verdicts else None if None in verdicts else not decisive
