"""What the engines get from the compiler: a contract's function, or a whole game, as terms."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy

from ..language.claims import BoundGame
from ..language.contracts import Contract
from ..language.domains import Domain
from ..language.policies import Assignment
from . import simulations  # noqa: F401  It adds its handlers.
from .cyclic_loops import BackEdge, LoopHead
from .ir import terms
from .ir.evaluate import Evaluator
from .ir.terms import Amount, Term, Truth, Value
from .state_layout import Layout, Shape, Widening
from .symbolic.calls import Compiler
from .symbolic.choice_variables import Pick, from_domain
from .symbolic.core.concretise import concrete, require_data
from .symbolic.core.known_values import is_frozen
from .symbolic.core.merging import merge
from .symbolic.core.path_state import AbnormalExits
from .symbolic.core.values import (
    Record,
    Ref,
    Seq,
    SymbolicUnion,
    Unsupported,
    class_of,
    has_part,
    is_known,
    is_truth,
    parts_of,
    present,
)
from .symbolic.operations.comparisons import amount, truth
from .symbolic.operations.scalars import integer_of
from .symbolic.operations.snapshots import freeze, snapshot_of, thaw
from .symbolic_play import Draw, SymbolicPlay, answer_position


@dataclass
class Outcome:
    """A function's value, which is meaningful only where it has no abnormal exit."""

    value: Any
    abnormal: AbnormalExits


@dataclass
class Promise:
    """A compiled contract that returns a bool or asserts. `checked` is when it reaches an assert or returns a bool."""

    inputs: dict[str, Pick]
    holds: Truth
    checked: Truth
    abnormal: AbnormalExits
    loops: Sequence[LoopHead | BackEdge] = ()  # from a `CyclicCompiler`
    draws: Sequence[Draw] = ()


class PartlyCompiled(Unsupported):
    """A contract that does not compile. `so_far` has the assumptions that came before the failure."""

    def __init__(self, reason: Unsupported, so_far: Promise) -> None:
        super().__init__(reason.what, reason.advice)
        self.reason, self.place, self.so_far = reason, reason.place, so_far


def are_legal(draws: Iterable[Draw]) -> Truth:
    return terms.all_of(terms.or_(terms.not_(draw.when), draw.pick.legal) for draw in draws)


@dataclass
class Transition:
    """`start` or `step`: the draws in the order that they are made, and each variable's next value."""

    draws: list[Draw]
    row: dict[Term, Value]
    abnormal: AbnormalExits
    loops: Sequence[tuple[int, LoopHead | BackEdge]] = ()  # from a `CyclicCompiler`, by position among the sites

    @property
    def sites(self) -> list[Draw | LoopHead | BackEdge]:
        sites: list[Draw | LoopHead | BackEdge] = list(self.draws)
        for position, site in self.loops:
            sites.insert(position, site)
        return sites

    @property
    def legal(self) -> Truth:
        return are_legal(self.draws)

    @property
    def roots(self) -> list[Value]:
        """Every term that must be evaluated to run the transition."""
        roots: list[Value] = [*self.row.values(), self.abnormal.any, self.abnormal.discards]
        for draw in self.draws:
            roots += [draw.when, draw.by, *(draw.pick.span or ()), *(draw.pick.weights or ()), *draw.signature]
        return roots


@dataclass
class System:
    """A game. `state` is any state at all, built on `variables`."""

    shape: Shape
    state: Any
    constants: dict[str, Pick]
    start: Transition
    step: Transition
    over: Outcome
    after: Any  # the state that `step` gives, before it is laid out

    @property
    def variables(self) -> list[Term]:
        return list(self.start.row)

    def row_of(self, state: Any) -> dict[Term, Any] | None:
        """A state's value for each variable, or None if it does not fit the shape."""
        layout = Layout({})
        try:
            self.shape.lay_out(snapshot_of(state), layout)
        except Unsupported:
            return None
        return layout.row if layout.fits is True else None

    def state_at(self, row: Mapping[Term, Any]) -> Any:
        return concrete(self.state, Evaluator(row))

    def of_state(self, condition: Callable[..., Any]) -> Outcome:
        return compile_condition(condition, self.state)

    def of_step(self, condition: Callable[..., Any]) -> Outcome:
        """A condition on the state and the next one, in terms of the state and the step's draws."""
        return compile_condition(condition, self.state, self.after)


def picks_for(domains: Mapping[str, Domain[Any]]) -> dict[str, Pick]:
    return {name: from_domain(domain) for name, domain in domains.items()}


def compile_promise(contract: Contract, compiler: Compiler | None = None) -> Promise:
    compiler = compiler or Compiler()
    compiler.contract_function, compiler.counts_ties = contract.function, True
    compiler.play = SymbolicPlay(BoundGame(None), {})
    compiler.place = (contract.function.__code__.co_filename, contract.function.__code__.co_firstlineno)
    inputs: dict[str, Pick] = compiler.run(lambda: picks_for(contract.domains))
    arguments = {**contract.fixed, **{name: pick.value for name, pick in inputs.items()}}
    returned: list[Truth] = []

    def to_truth(result: Any) -> Any:
        result = truth(compiler, result) if class_of(result) is numpy.bool_ else result
        if result is not None and not is_truth(result):
            raise Unsupported("a contract whose result may not be a bool", "return a bool")
        compiler.fail_if(result is None and contract.must_return)
        returned.append(result is not None and compiler.live)
        return True if result is None else result

    try:
        holds = compiler.run(lambda: compiler.each(compiler.follow(contract.function, **arguments), to_truth))
    except Unsupported as reason:
        draws = [site for site in compiler.draws if isinstance(site, Draw)]
        raise PartlyCompiled(reason, Promise(inputs, True, False, compiler.abnormal, (), draws)) from None
    checked = terms.any_of((compiler.asserted, *returned))
    loops = [site for site in compiler.draws if not isinstance(site, Draw)]
    draws = [site for site in compiler.draws if isinstance(site, Draw)]
    return Promise(inputs, True if holds is None else holds, checked, compiler.abnormal, loops, draws)


def call_on_states(compiler: Compiler, function: Callable[..., Any], *snapshots: Any) -> Any:
    """A function that may only read its states. CPython reports one that changes them."""
    states = [thaw(compiler, snapshot) for snapshot in snapshots]
    with compiler.track_effects() as effects:
        result = compiler.call(function, *states)
    if effects.changes:
        raise Unsupported("a condition that may change the state", "")
    return result


def compile_condition(condition: Callable[..., Any], *arguments: Any) -> Outcome:
    compiler = Compiler()

    def to_truth(result: Any) -> Truth:
        compiler.fail_if(is_known(result) and callable(result))
        return truth(compiler, result)

    value = compiler.run(lambda: compiler.each(call_on_states(compiler, condition, *arguments), to_truth))
    return Outcome(False if value is None else value, compiler.abnormal)


def compile_score(score: Callable[..., Any], state: Any) -> Outcome:
    compiler = Compiler()

    def to_amount(result: Any) -> Amount:
        if (number := amount(result)) is None and (number := integer_of(result)) is None:
            raise Unsupported("a score that may not be a number", "return a number")
        return number

    value = compiler.run(
        lambda: compiler.each(compiler.import_value(call_on_states(compiler, score, state)), to_amount)
    )
    return Outcome(0 if value is None else value, compiler.abnormal)


def compile_value(function: Callable[..., Any], state: Any) -> Outcome:
    """The value is a snapshot."""
    compiler = Compiler()
    value = compiler.run(lambda: require_data(freeze(compiler, call_on_states(compiler, function, state))))
    return Outcome(value, compiler.abnormal)


def compile_game(
    bound_game: BoundGame,
    constants: dict[str, Pick],
    samples: Iterable[Any],
    guess: Shape | None = None,
    new_compiler: Callable[[], Compiler] = Compiler,
) -> System:
    """Compile `step` on any state of the shape seen so far, until what it gives needs no wider shape.

    A `guess` at the shape only saves rounds. It is widened like any other if it is too narrow.
    """
    game, shape, starter = bound_game.game, copy.deepcopy(guess) or Shape(), new_compiler()
    code = getattr(getattr(game, "wrapped_game", game).step, "__code__", None)
    starter.place = place = code and (code.co_filename, code.co_firstlineno)

    def build() -> System:
        play = SymbolicPlay(bound_game, {label: pick.value for label, pick in constants.items()})
        for sample in samples:
            shape.absorb(snapshot_of(sample), sampled=True)
        starter.play = play
        first = starter.run(lambda: [freeze(starter, starter.call(game.start, play.value))])
        starter.place = place
        shape.absorb(first[0] if first else None, sampled=False)
        widening = Widening(shape)
        while True:
            state, stepper = shape.fresh(), new_compiler()
            stepper.place, stepper.play = place, play
            after = stepper.run(partial(_step, stepper, game, state)) or [state]
            if not widening.absorb(after[0]):
                start = _transition(starter, shape, first[0] if first else None)
                step = _transition(stepper, shape, after[0])
                return System(shape, state, constants, start, step, compile_condition(game.over, state), after[0])

    system: System = starter.run(build)
    return system


def _step(compiler: Compiler, game: Any, snapshot: Any) -> list[Any]:
    state = compiler.play.begin_step(compiler, snapshot)
    result, is_mutable = compiler.call(game.step, state, compiler.play.value), _is_mutable(state)
    if is_mutable is False:
        return [freeze(compiler, result)]
    return [
        freeze(compiler, compiler.each(result, lambda each: merge(is_mutable, state, None) if each is None else each))
    ]


def _is_mutable(value: Any) -> Truth:
    if not has_part(value, _can_change):
        return False
    if isinstance(value, SymbolicUnion | Seq):
        guarded = value.variants if isinstance(value, SymbolicUnion) else value.items
        found = [(guard, _is_mutable(part)) for guard, part in guarded]
        is_sure = isinstance(value, SymbolicUnion) and all(each is True for _, each in found)
        return is_sure or terms.any_of(terms.and_(guard, each) for guard, each in found)
    return terms.any_of(map(_is_mutable, parts_of(value))) if isinstance(value, Record) else True


def _can_change(value: Any) -> bool:
    return isinstance(value, Ref) or (is_known(value) and not is_frozen(value, {}))


def _transition(compiler: Compiler, shape: Shape, state: Any) -> Transition:
    layout = Layout({})
    shape.lay_out(state, layout)
    compiler.condition_in_call = True
    reason = Unsupported("a tuple in the state whose length has no known bound", "keep counts, not a list")
    compiler.run(lambda: compiler.cut_if(terms.not_(layout.fits), reason))
    loops = [(k, site) for k, site in enumerate(compiler.draws) if not isinstance(site, Draw)]
    return Transition([site for site in compiler.draws if isinstance(site, Draw)], layout.row, compiler.abnormal, loops)


def compile_answer(assignment: Assignment, sees: Any, constants: dict[str, Any], options: Any) -> Amount:
    """Where a policy's answer stands among known options, in terms of its constants alone."""
    given = options if isinstance(options, range) else present(options)
    position, reasons = answer_position(Compiler(), assignment, sees, constants, given)
    if reasons:
        raise reasons[0]
    return position
