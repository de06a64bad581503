"""Kernels that solve a cyclic game one strongly connected component at a time.

Tarjan's search writes each node's Bellman equation on a stack, as a formula in postfix: a token above 0 is the number
of a node, and one below 0 an operation. Small forks are written in place and get no number. A finished component lies
on top of the stack, where it is solved and dropped. Only the bounds of its nodes stay.
"""

import sys

from ...native.jit import inline, kernel
from ...native.structs import Doubles, Indexes, Words
from ..explore.game_graph import AVERAGE, MAX, STEP, Objective, role_of_draw
from ..explore.hash_table import HashTable, intern, prefetch_key
from ..explore.visitor import SHARED_FULL
from .codegen import KEY, REWARD, REWARD_DENOMINATOR, WEIGHT, expand
from .key_layout import EARLY_GOAL, END, FAILURE, FIRST_LOCATION
from .search import FAILED, PAUSED, STOPPED_EARLY, Searcher, is_forbidden

LOST, WON, START = 1, 2, 3  # the numbers of the first nodes
SOLVED = 2**31 - 1  # a node's mark; before that it is 0, and then where its formula ends on the stack
UNSOLVED = -23  # why the search stops: the iteration does not settle, or a run may collect rewards for ever

_ROUNDING = sys.float_info.epsilon  # twice what one operation can lose
_TINY = 1e-300
_MARGIN = 1e-12  # relative; by which bounds are moved outward, so that they settle sooner
_MAX_INLINED = 64  # the product of the sizes of nested forks that are written in place
MAX_NESTING = 8
_MAX_SWEEPS = 5000
_LEAVING, _FROM_BELOW, _UNIQUE = range(3)  # what a sweep computes


class ComponentSolver(Searcher):
    objective: Objective
    table: HashTable
    states: int
    heads_end: int
    marks: Indexes
    bounds: Doubles  # a lower and an upper one for each node

    tokens: Indexes  # a formula, then its node and its length
    top: int
    token_capacity: int
    wanted: int  # how many children a formula had when there was no room for them
    frames: Indexes  # for each node on the search's path: its next token, its formula's end, and its lowlink
    depth: int

    operations: HashTable  # a trie of their parameters
    path: Words
    offsets: Indexes  # in `parameters`, by the number of a leaf of the trie
    parameters: Doubles  # a role and a number of operands; then shares, or the bounds of a reward
    parameters_used: int
    forks: Words  # those being written: their first record, children left, operation, and product of sizes
    operands: Doubles

    has_rewards: int
    has_end_component: int
    sweeps_left: int
    exits: Doubles  # the least and the most of the solved nodes that a component's formulas read


@inline
def _extend(solver: ComponentSolver, prefix: int, a: int, b: int) -> int:
    solver.path[0], solver.path[1], solver.path[2] = prefix, a, b
    return intern(solver.operations, solver.path, 0)


@inline
def _declare(solver: ComponentSolver, operation: int, role: int, operands: int, extra: int) -> int:
    """Where a new operation's own parameters go, or 0 if it is not new."""
    if solver.offsets[operation]:
        return 0
    at = solver.parameters_used + 1
    solver.offsets[operation], solver.parameters[at], solver.parameters[at + 1] = at, role, operands
    solver.parameters_used = at + 1 + extra
    return at + 2


@inline
def _fork_operation(solver: ComponentSolver, first: int, count: int) -> int:
    """The token that combines the children which were just listed, or 0 if there is only one."""
    if count == 1:
        return 0
    role, stride, total = role_of_draw(solver.kind, solver.by, solver.objective), KEY + solver.width, 0
    operation, shares = _extend(solver, 0, role, count), count if role == AVERAGE else 0
    for k in range(shares):
        total += solver.records[first + k * stride + WEIGHT]
        operation = _extend(solver, operation, solver.records[first + k * stride + WEIGHT], 0)
    at = _declare(solver, operation, role, count, shares)
    for k in range(shares if at else 0):
        solver.parameters[at + k] = float(solver.records[first + k * stride + WEIGHT]) / float(total)
    return -int(solver.offsets[operation])


@inline
def _reward_operation(solver: ComponentSolver, record: int) -> int:
    num, den = solver.records[record + REWARD], solver.records[record + REWARD_DENOMINATOR]
    operation = _extend(solver, -1, num, den)
    at = _declare(solver, operation, STEP, 1, 1)
    if at:
        solver.parameters[at] = float(num) / float(den)
    return -int(solver.offsets[operation])


@inline
def _emit(solver: ComponentSolver, token: int) -> None:
    solver.tokens[solver.top] = token
    solver.top += token != 0


@inline
def _has_room(solver: ComponentSolver, children: int) -> int:
    """For a formula with this many children in all its forks."""
    return (
        solver.table.count + children < solver.table.capacity
        and solver.top + 4 * children + 4 < solver.token_capacity
        and solver.operations.count + 4 * children < solver.operations.capacity
    )


@kernel
def _write_formula(solver: ComponentSolver, node: int) -> int:
    records, forks, stride, nested = solver.records, solver.forks, KEY + solver.width, 0
    count, first, product, pending = expand(solver, solver.table.keys, node * solver.width, 0), 0, 1, 0
    while True:
        if count < 0:
            return count
        pending += count
        if not _has_room(solver, pending):
            solver.wanted = pending
            return SHARED_FULL
        if is_forbidden(solver, count):
            return FAILED
        for k in range(count):
            prefetch_key(solver.table, records, first + k * stride + KEY)
        forks[nested], forks[nested + 1] = first, first + count * stride
        forks[nested + 2], forks[nested + 3] = _fork_operation(solver, first, count), product * count
        while True:
            record = forks[nested]
            if record == forks[nested + 1]:
                _emit(solver, forks[nested + 2])
                if not nested:
                    return 0
                nested -= 4
                record = forks[nested]
            else:
                location, new = records[record + KEY] & solver.location_mask, solver.table.count
                if location >= solver.heads_end and forks[nested + 3] < _MAX_INLINED and nested < 4 * MAX_NESTING:
                    break
                if location >= FAILURE and location < FIRST_LOCATION:
                    return FAILED
                solver.met |= STOPPED_EARLY if location == EARLY_GOAL else 0
                if location < FIRST_LOCATION:
                    _emit(solver, LOST if location == END else WON)
                else:
                    _emit(solver, intern(solver.table, records, record + KEY))
                    solver.states += solver.table.count > new and location == FIRST_LOCATION
            if records[record + REWARD]:
                _emit(solver, _reward_operation(solver, record))
            forks[nested] += stride
        first, product, nested = forks[nested + 1], forks[nested + 3], nested + 4
        count = expand(solver, records, record + KEY, first)


@inline
def _apply(operands: Doubles, top: int, parameters: Doubles, at: int, mode: int) -> int:
    """Replace the operation's operands, which are pairs of bounds, by its result. Gives the new top."""
    role, first = int(parameters[at]), top - 2 * int(parameters[at + 1])
    low, high = operands[first], operands[first + 1]
    if role == STEP:
        if mode != _LEAVING:
            reward = parameters[at + 2]
            error = 4 * _ROUNDING * (max(reward, -reward) + max(high, -high) + max(low, -low))
            operands[first], operands[first + 1] = low + reward - error, high + reward + error
        return top
    # A run is sure to have a way out if some outcome has one, or every option.
    is_max, k = role == AVERAGE if mode == _LEAVING else role == MAX, first + 2
    if role == AVERAGE and mode != _LEAVING:
        below, above, size, share = 0.0, 0.0, 0.0, at + 2
        k = first
        while k < top:
            below, above = below + parameters[share] * operands[k], above + parameters[share] * operands[k + 1]
            size += parameters[share] * max(max(operands[k], -operands[k]), max(operands[k + 1], -operands[k + 1]))
            low, high, k, share = min(low, operands[k]), max(high, operands[k + 1]), k + 2, share + 1
        error = (parameters[at + 1] + 6) * _ROUNDING * size + _TINY
        low, high = max(low, below - error), min(high, above + error)
    elif is_max:
        while k < top:
            low, high, k = max(low, operands[k]), max(high, operands[k + 1]), k + 2
    else:
        while k < top:
            low, high, k = min(low, operands[k]), min(high, operands[k + 1]), k + 2
    operands[first], operands[first + 1] = low, high
    return first + 2


@inline
def _sweep(solver: ComponentSolver, bottom: int, mode: int, margin: float) -> int:
    """Update each node of the component once, the latest first, and return whether any changed."""
    tokens, bounds, operands, end, changed = solver.tokens, solver.bounds, solver.operands, solver.top, False
    while end > bottom:
        node, top = tokens[end - 2], 0
        for k in range(end - tokens[end - 1], end - 2):
            token = tokens[k]
            if token < 0:
                top = _apply(operands, top, solver.parameters, -token, mode)
                continue
            operands[top], operands[top + 1] = bounds[2 * token], bounds[2 * token + 1]
            if mode == _LEAVING and solver.marks[token] == SOLVED:
                solver.exits[0], solver.exits[1] = (
                    min(solver.exits[0], operands[top]),
                    max(solver.exits[1], operands[top + 1]),
                )
                operands[top], operands[top + 1] = 1.0, 1.0
            top += 2
        low, high, old_low, old_high = operands[0], operands[1], bounds[2 * node], bounds[2 * node + 1]
        if mode == _UNIQUE:
            step = margin * max(max(low, -low), max(high, -high))
            low = old_low if low >= old_low and low <= old_low + 2 * step else low - step
            high = old_high if high <= old_high and high >= old_high - 2 * step else high + step
        else:
            low, high = max(low, old_low), max(high, old_high)
        changed = changed or low != old_low or high != old_high
        bounds[2 * node], bounds[2 * node + 1] = low, high
        end -= tokens[end - 1]
    return changed


@kernel
def _sweep_for_exits(solver: ComponentSolver, bottom: int) -> int:
    return _sweep(solver, bottom, _LEAVING, 0.0)


@kernel
def _sweep_values(solver: ComponentSolver, bottom: int, mode: int, margin: float) -> int:
    return _sweep(solver, bottom, mode, margin)


@inline
def _solve_cycle(solver: ComponentSolver, bottom: int) -> int:
    """With no end component the fixed point is unique, so bounds that a sweep would not move outward contain it.

    With one, a probability is the least fixed point, which iteration from 0 approaches, as in `interval_iteration`.
    """
    tokens, bounds, end, mode = solver.tokens, solver.bounds, solver.top, _UNIQUE
    solver.exits[0], solver.exits[1] = 1e308, -1e308
    while _sweep_for_exits(solver, bottom):
        solver.sweeps_left -= solver.top - bottom
        if solver.sweeps_left < 0:
            return False
    while end > bottom:
        node, end = tokens[end - 2], end - tokens[end - 1]
        mode = mode if bounds[2 * node] > 0 else _FROM_BELOW
        bounds[2 * node], bounds[2 * node + 1] = 0.0, 0.0
    solver.has_end_component |= mode == _FROM_BELOW
    if solver.has_end_component and solver.has_rewards:
        return False
    sweeps = 0
    while _sweep_values(solver, bottom, mode, _MARGIN * (1 << min(20, sweeps >> 9))):
        sweeps, solver.sweeps_left = sweeps + 1, solver.sweeps_left - (solver.top - bottom)
        if solver.sweeps_left < 0 or sweeps > _MAX_SWEEPS:
            return False
    end = bottom if solver.has_rewards or mode == _FROM_BELOW else solver.top
    while end > bottom:
        node, end = tokens[end - 2], end - tokens[end - 1]
        bounds[2 * node] = max(bounds[2 * node], solver.exits[0])
        bounds[2 * node + 1] = min(bounds[2 * node + 1], solver.exits[1])
    return True


@kernel
def solve(solver: ComponentSolver) -> int:
    """Go on until START is solved, and return 0; or else return why not."""
    tokens, frames, marks = solver.tokens, solver.frames, solver.marks
    while marks[START] != SOLVED:
        frame, node = 3 * solver.depth, START
        if solver.depth:
            at, end = frames[frame], frames[frame + 1]
            while at < end - 2 and (tokens[at] < 0 or marks[tokens[at]]):
                frames[frame + 2] = min(frames[frame + 2], marks[tokens[at]] if tokens[at] > 0 else SOLVED)
                at += 1
            frames[frame], node = at, tokens[at] if at < end - 2 else 0
        if node:
            if solver.work > solver.pause_at:
                return PAUSED
            bottom = solver.top
            stop = _write_formula(solver, node)
            if stop:
                solver.top = bottom
                return stop
            tokens[solver.top], tokens[solver.top + 1] = node, solver.top + 2 - bottom
            solver.top, solver.depth = solver.top + 2, solver.depth + 1
            marks[node], frames[frame + 3], frames[frame + 4], frames[frame + 5] = (
                solver.top,
                bottom,
                solver.top,
                SOLVED,
            )
            continue
        end, lowlink = frames[frame + 1], frames[frame + 2]
        solver.depth -= 1
        if lowlink < end:
            frames[frame - 1] = min(frames[frame - 1], lowlink)
            continue
        bottom = end - tokens[end - 1]
        if lowlink == SOLVED:
            _sweep_values(solver, bottom, _UNIQUE, 0.0)
        elif not _solve_cycle(solver, bottom):
            return UNSOLVED
        while solver.top > bottom:
            marks[tokens[solver.top - 2]] = SOLVED
            solver.top -= tokens[solver.top - 1]
    return 0
