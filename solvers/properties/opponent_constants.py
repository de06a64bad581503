"""Which open constants belong to an opponent, and which value of a player's own beats every value of those."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import z3

from ...compiler.ir import terms
from ...compiler.ir.evaluate import Evaluator
from ...compiler.ir.terms import Truth
from ...compiler.symbolic.choice_variables import variables_of
from ...compiler.symbolic.core.concretise import concrete
from ...interpreter.trace import as_offered
from ...language.claims import BoundGame
from ...language.domains import OneOf
from ...language.policies import Assignment
from ..base.compiled_game import CompiledGame, compiled_game_of
from ..base.context import CheckContext
from ..smt.solver import Session

MAX_PLAYERS = 16  # that the bounds of a computed `by` may span and still be listed


def separate_players(bound_game: BoundGame, by: int, context: CheckContext) -> tuple[BoundGame, list[str]]:
    """The game with no open constant shared between players, and the labels of the constants that are not `by`'s."""
    assignments, own = list[Assignment](), list[Assignment]()
    for assignment in bound_game.assignments:
        is_shared = assignment.by is None and bound_game.labels[assignment]
        copies = _copy_for_players(assignment, bound_game, by, context) if is_shared else {assignment.by: assignment}
        assignments += copies.values()
        own += [copies[by]] if by in copies else []
    separated = replace(bound_game, assignments=tuple(assignments))
    return separated, [label for a, labels in separated.labels.items() if a not in own for label in labels.values()]


def _copy_for_players(
    shared: Assignment, bound_game: BoundGame, by: int, context: CheckContext
) -> dict[int | None, Assignment]:
    """A copy for each player who may use the policy. The first answers for anybody who has none of their own."""
    decision = shared.policy.decision
    players, is_complete = _find_players(shared, bound_game, context)
    if not is_complete:
        players.add(by)
    users: list[int | None] = [p for p in sorted(players - {by}) if bound_game.answering(decision, p) is shared]
    if not (is_complete or users):
        users.append(None)
    if by in players and bound_game.answering(decision, by) is shared:
        users.append(by)
    if len(users) <= 1:
        return {users[0] if users else by: shared}
    suffixes = {by: "", None: " of the others"}
    return {
        player: replace(shared, by=player if k else None, suffix=suffixes.get(player, f" of player {player}"))
        for k, player in enumerate(users)
    }


def _find_players(assignment: Assignment, bound_game: BoundGame, context: CheckContext) -> tuple[set[int], bool]:
    """Players who may make the policy's decision, and whether it is certain that no other does."""
    decision, compiled_game = assignment.policy.decision, compiled_game_of(bound_game, context)
    points = (draw.offer for trace in compiled_game.samples for step in trace.draws for draw in step)
    seen = {offer.by for offer in points if offer.kind == "choose" and offer.name == decision}
    written = {player for name, player in context.purity_scan.decisions if name in (decision, None)}
    known = seen | {player for player in written if player is not None}
    if None not in written:
        return known, True
    # The compiled game lists only the decisions that no policy answers.
    system = compiled_game_of(BoundGame(bound_game.game), context.child()).system()
    if system is None or system.start.abnormal.cuts or system.step.abnormal.cuts:
        return known, False
    draws = (draw for draw in (*system.start.draws, *system.step.draws) if draw.kind == "choose")
    spans = [(terms.low(draw.by), terms.high(draw.by)) for draw in draws if draw.name == decision]
    if any(high - low >= MAX_PLAYERS for low, high in spans):
        return known, False
    return seen | {player for low, high in spans for player in range(int(low), int(high) + 1)}, True


def find_unbeaten(
    compiled_game: CompiledGame, opposing: Collection[str], losing: Sequence[Truth]
) -> dict[str, Any] | None:
    """Constants that meet no `losing` condition, whatever values the `opposing` ones are given instead.

    This is one exists-forall query. Raises `GaveUp` if Z3 cannot decide it.
    """
    picks, session = compiled_game.constants or {}, Session(compiled_game.context.options.z3_effort)
    theirs = variables_of(picks[label] for label in opposing)
    allowed = session.all_of([*(session(picks[label].legal) for label in opposing), *session.bounds(theirs)])
    unbeaten = z3.Implies(allowed, z3.Not(session(terms.any_of(losing))))
    variables = variables_of(picks.values())
    facts = [*(session(pick.legal) for pick in picks.values()), *session.bounds(variables)]
    solver = z3.Solver(ctx=session.context)
    solver.add(*facts, z3.ForAll(list(map(session, theirs)), unbeaten) if theirs else unbeaten)
    if (model := session.check(solver)) is None:
        return None
    evaluate, constants = Evaluator(session.values(model, variables)), {}
    for label, domain in compiled_game.bound_game.open.items():
        value = concrete(picks[label].value, evaluate)
        constants[label] = as_offered(value, domain.values) if isinstance(domain, OneOf) else value
    return constants


def name_sole_opponents(bound_game: BoundGame, by: int, context: CheckContext) -> BoundGame:
    """A policy with open constants and no `by` is an opponent's, if only that opponent ever makes its decision."""

    def named(assignment: Assignment) -> Assignment:
        if assignment.by is not None or not bound_game.labels[assignment]:
            return assignment
        players, is_complete = _find_players(assignment, bound_game, context)
        return (
            replace(assignment, by=min(players))
            if is_complete and len(players) == 1 and by not in players
            else assignment
        )

    assignments = tuple(map(named, bound_game.assignments))
    is_same = all(new is old for new, old in zip(assignments, bound_game.assignments, strict=True))
    return bound_game if is_same else replace(bound_game, assignments=assignments)
