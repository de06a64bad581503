"""Exploring a game in native code, with each decision labelled by its observation.

The machine code records a signature at each decision: the values of the terms that its player, name, `sees` and options
are built from. Each distinct signature is then decoded once, in Python.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from ...compiler.ir.evaluate import Evaluator, in_order
from ...compiler.ir.terms import Term
from ...compiler.symbolic.core.card_counts import without_order
from ...compiler.symbolic.core.concretise import concrete, require_data, terms_in
from ...compiler.symbolic.core.values import Counted, Unsupported, has_part
from ...compiler.symbolic_play import Draw
from ...interpreter.play import START
from ...language.game import FULL_SIGHT
from ..base.compiled_game import CompiledGame
from ..base.context import Disagreement
from ..exhaustive.explore.bfs_native import NativeStateSpace
from ..exhaustive.explore.game_graph import CHANCE, CHOICE, ROOT, GameGraph
from ..exhaustive.explore.state_space import Plan
from ..exhaustive.explore.state_store import EXPANDED
from ..exhaustive.explore.step_tree import Fork, Tree, fork
from ..exhaustive.explore.successors_native import SuccessorCode
from ..native.arithmetic import values_in
from ..native.game import NativeGame
from ..native.machine_numbers import NativeUnsupported
from .observations import FullView, Observations
from .python_space import ObservingStepper
from .solution import TooLarge

MAX_SIGNATURES = 1_000_000  # Decoded, each takes about a kilobyte.
_COMPARED_STATES, _COMPARED_BRANCHES = 6, 150


def _is_counted(value: Any) -> bool:
    return isinstance(value, Counted)


class _Site:
    """A `choose` in the compiled start or step."""

    def __init__(self, draw: Draw, state: Any, before: Sequence[Draw]) -> None:
        self.draw, self.state, self.before = draw, state, before
        shown = [draw.sees] if draw.sees is not FULL_SIGHT else [state]
        if draw.sees is FULL_SIGHT:
            shown += [part for earlier in before for part in (earlier.when, earlier.name, earlier.pick.value)]
        if any(has_part(each, _is_counted) for each in shown):  # Its order may give a secret away.
            raise without_order()
        pick, (variable,) = draw.pick, draw.pick.variables
        parts = [draw.by, draw.name, *map(require_data, shown), *(pick.span or ()), *(pick.weights or ())]
        # The options are one value in terms of the chosen position. Its other inputs are in the signature.
        varying, roots = {variable}, terms_in(pick.value)
        for term in in_order(roots):
            if any(arg in varying for arg in term.args if isinstance(arg, Term)):
                varying.add(term)
        fixed = [arg for term in in_order(roots) if term in varying for arg in term.args if isinstance(arg, Term)]
        needed = [*(term for part in parts for term in terms_in(part)), *roots, *fixed]
        self.signature = [term for term in dict.fromkeys(needed) if term not in varying]
        self._of_options = [
            t
            for t in (*(pick.span or ()), *(pick.weights or ()), *roots, *fixed)
            if type(t) is Term and t not in varying
        ]
        self._options: dict[Hashable, list[Any]] = {}

    def decode(self, row: Sequence[int], observations: Observations) -> tuple[int, list[int] | None]:
        values = values_in(self.signature, row)
        draw, evaluate = self.draw, Evaluator(values)
        if draw.sees is FULL_SIGHT:
            made = [earlier for earlier in self.before if evaluate(earlier.when)]
            draws = tuple((concrete(each.name, evaluate), concrete(each.pick.value, evaluate)) for each in made)
            sees: Any = FullView(concrete(self.state, evaluate), draws)
        else:
            sees = concrete(draw.sees, evaluate)
        if (key := tuple(values[term] for term in self._of_options)) not in self._options:
            pick = draw.pick
            first, last = map(evaluate, pick.span or ())
            offered = [k for k in range(first, last + 1) if pick.weights is None or evaluate(pick.weights[k])]
            self._options[key] = [concrete(pick.value, Evaluator(values | {pick.variables[0]: k})) for k in offered]
        return observations.number(evaluate(draw.by), concrete(draw.name, evaluate), sees, self._options[key])


class ObservingCode(SuccessorCode):
    def __init__(self, game: NativeGame) -> None:
        self.sites: list[_Site] = []
        parts = []
        for (part, variables, checks), state in zip(game.parts, (None, game.system.state), strict=True):
            draws = [self._with_signature(draw, state, part.draws[:k]) for k, draw in enumerate(part.draws)]
            parts.append((replace(part, draws=draws), variables, checks))
        super().__init__(game, parts)

    def _with_signature(self, draw: Draw, state: Any, before: Sequence[Draw]) -> Draw:
        if draw.kind != "choose":
            return draw
        try:
            self.sites.append(_Site(draw, state, before))
        except Unsupported:
            raise NativeUnsupported("a player sees a list or a dict, and not a tuple") from None
        return replace(draw, site=len(self.sites) - 1, signature=self.sites[-1].signature)


class ObservedNativeSpace(NativeStateSpace):
    """It uses one thread, since each visitor numbers the signatures in its own way."""

    def __init__(self, compiled_game: CompiledGame, constants: dict[str, Any], plan: Plan, code: ObservingCode) -> None:
        super().__init__(compiled_game, constants, plan, code)
        self.sites, self.observations = code.sites, Observations()
        self.is_serial = True
        self._decoded: list[tuple[int, list[int] | None]] = [(0, None)]

    def _decode_signatures(self) -> None:
        if self.batch.asked.count > MAX_SIGNATURES:
            raise TooLarge
        for index, *row in self.batch.asked.rows()[len(self._decoded) - 1 :].tolist():
            self._decoded.append(self.sites[~index].decode(row, self.observations) if index < 0 else (0, None))

    def labelled_graph(self) -> GameGraph:
        """A copy of the graph, with observations in place of signatures and each decision's options in their order."""
        self._decode_signatures()
        graph, count = self.graph.copy(), self.graph.count
        nodes = np.flatnonzero(graph.kind[:count] == CHOICE)
        signatures = graph.tag[nodes]
        graph.tag[nodes] = np.array([number for number, _ in self._decoded], np.int32)[signatures]
        is_kept = np.ones(graph.start[count], bool)
        is_reordered = np.array([order is not None for _, order in self._decoded])[signatures]
        for node, signature in zip(nodes[is_reordered].tolist(), signatures[is_reordered].tolist(), strict=True):
            first, order = graph.start[node], self._decoded[signature][1] or []
            graph.child[first : first + len(order)] = graph.child[first + np.array(order)]
            is_kept[first + len(order) : graph.start[node + 1]] = False  # options that were listed twice
        if not is_kept.all():
            graph.start[: count + 1] = np.concatenate([[0], np.cumsum(is_kept)])[graph.start[: count + 1]]
            graph.child = graph.child[: len(is_kept)][is_kept]
        self._compare_with_cpython(graph)
        return graph

    def cross_check(self) -> None:
        """`labelled_graph` has made the comparison."""

    def _compare_with_cpython(self, graph: GameGraph) -> None:
        expanded = self.states_with(EXPANDED)
        stepper = ObservingStepper(self.compiled_game, self.constants)
        stepper.observe(self.observations, of_policies=False)

        def tree(node: int) -> Tree:
            kind, tag = graph.kind[node], int(graph.tag[node])
            if kind < CHANCE:
                return tag if node > ROOT else -node
            children = list(map(tree, graph.children(node)))
            if kind == CHANCE:
                return fork("chance", 0, children, list(map(int, graph.weight[tag : tag + len(children)])))
            return Fork("choose", tag, tuple(children)) if kind == CHOICE else fork("any", 0, children, None)

        for number in expanded[:: len(expanded) // _COMPARED_STATES + 1].tolist():
            state = self.state(number) if number else START
            if (
                sum(1 for _ in zip(range(_COMPARED_BRANCHES), stepper.branches(state), strict=False))
                < _COMPARED_BRANCHES
            ):
                expected = stepper.tree_of(state, lambda after, key: self.number_of(after, key) or 0)
                found = tree(graph.children(int(self.store.nodes[number]))[0])
                if _comparable(found) != _comparable(expected):
                    raise Disagreement(f"CPython and the native code show a player different things after {state}")


def _comparable(tree: Tree) -> Any:
    """Equal for two trees that differ only in the order of the outcomes of luck."""
    if isinstance(tree, int):
        return tree
    children = tuple(map(_comparable, tree.children))
    if tree.kind == "choose":
        return tree.by, children
    odds: list[Any] = [Fraction(weight, sum(tree.weights)) for weight in tree.weights] or [None] * len(children)
    return frozenset(zip(children, odds, strict=True))
