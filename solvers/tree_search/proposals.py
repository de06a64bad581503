"""Changes to a run's draws: reversible ones for Metropolis-Hastings, and ones that follow clues for hill climbing."""

from ..native.jit import inline, kernel
from ..sampling.rng import below
from .replay import REDRAW, Filter, Run, plan_current

_CLUE_TRIES = 4


@inline
def _swap_labels(plan: Run, one: int, other: int) -> None:
    for k in range(plan.size):
        label = plan.labels[k]
        plan.labels[k] = other if label == one else one if label == other else label


@kernel
def propose(f: Filter) -> int:
    """Plan a change to the current run, which the same kind of change undoes. Gives how many draws it picked."""
    plan_current(f)
    plan, kind = f.plan, below(f.stream, 10)
    if kind < 2 or not plan.size:  # Each draw is made afresh, or each with even odds.
        for k in range(plan.size):
            if kind == 0 or below(f.stream, 2):
                plan.labels[k] = REDRAW
        return 0
    one = below(f.stream, plan.size)
    other = one if kind < 5 else below(f.stream, plan.size)
    f.first_pick, f.second_pick = one, other
    if kind < 6:
        plan.labels[one], plan.labels[other] = REDRAW, REDRAW
    elif kind < 8:
        plan.labels[one], plan.labels[other] = plan.labels[other], plan.labels[one]
    else:  # Two cards change places, and so do any moves that name them.
        _swap_labels(plan, plan.labels[one], plan.labels[other])
    return 1 if kind < 5 else 2


@inline
def _paired_clue(run: Run, missing: int, extra: int) -> int:
    """The label of the next extra token, from this one on, that has the path of the missing one."""
    for _ in range(run.extra_count):
        if run.extra[2 * extra] != run.missing[2 * missing]:
            extra = extra + 1 if extra + 1 < run.extra_count else 0
    return int(run.extra[2 * extra + 1])


@kernel
def propose_from_clues(f: Filter) -> None:
    """Plan to get a missing label in place of an extra one, and by preference of one that was drawn."""
    plan_current(f)
    plan, run = f.plan, f.current
    kind, anywhere, first, last = below(f.stream, 6), below(f.stream, plan.size), -1, -1
    for _ in range(_CLUE_TRIES if kind < 5 else 1):
        missing = below(f.stream, run.missing_count)
        wanted, unwanted = run.missing[2 * missing + 1], _paired_clue(run, missing, below(f.stream, run.extra_count))
        for k in range(plan.size):
            if plan.labels[k] == unwanted:
                first, last = k if first < 0 else first, k
        if last >= 0:
            break
    if kind < 2:
        _swap_labels(plan, wanted, unwanted)
    elif kind < 4 and first < last:  # A player may have had to play that card, so it is dealt elsewhere.
        _swap_labels(plan, unwanted, plan.labels[anywhere] if kind == 2 else REDRAW)
        plan.labels[last] = wanted
    elif kind < 5:
        plan.labels[last if last >= 0 and below(f.stream, 2) else anywhere] = wanted
    else:  # What is seen may be a sum of draws.
        plan.labels[anywhere] += wanted - unwanted
