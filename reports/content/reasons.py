"""Why a claim was not decided, in a designer's words and with the flag that may help."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

from ...results.reasons import Limit, Message, Obstacle, ObstacleKind, SampledFigure, Undecided
from ...results.types import counted

_LEADS = {"unproved": "Not proved", "unwitnessed": "No run was found that shows it", "unknown": "Not decided"}
_LIMITS = {
    "states": "the game is past the limit of {:,} states; raise --max-states",
    "outcomes": "the steps have more outcomes than the limit of {:,} states allows; raise --max-states",
    "memory": "the game is past the limit of {:,} MiB; raise --max-memory",
    "scored ends": "the score runs in CPython, and the game has more than {:,} ends; raise --max-states",
    "cases": "there are more than {:,} cases; raise --max-states",
    "input work": "the cases together take too much work; narrow the inputs, or raise --max-states to {:,}",
    "luck": "trying every outcome of the luck takes more than {:,} draws; raise --max-states, "
    "or make the function a simulation() and claim always() of its result",
    "case work": "the cases together take too much work, so it was decided for only a few; "
    "narrow the inputs, or raise --max-states to {:,}",
    "program steps": "only playing every run proves a program right, and they take more than {:,} steps; "
    "if they can be counted, raise --max-states",
    "run length": "a run that shows it would have more than {:,} steps",
    "draws": "a step can go on drawing past {:,} draws; cap its loop",
    "cells": "the policy's constants split into more than {:,} cells; narrow their domains",
    "unbounded cells": "a constant with no bound has made {:,} cells, and may make ever more; bound its domain",
    "uncompiled cells": "the policy does not compile, and its constants have more than {:,} values; "
    "give each a few, as in numbers(0, 1, step=0.05)",
    "claim cases": "the inputs have too many cases to try them all, so it was decided for {}; "
    "narrow the inputs, or draw the input with play.any in start()",
    "results": "it has more than {:,} different results; return only the numbers that matter",
    "separate cases": "more than {:,} cases would each need a search of its own, so it was decided for only a few; "
    "narrow the inputs",
}
_OBSTACLES: dict[ObstacleKind, str] = {
    "only fuzzed": "fuzzing alone proves nothing",
    "forcing only fuzzed": "can_force needs more than fuzzing",
    "figure needs exhaustive": "a figure needs the exhaustive engine; leave out --engine",
    "trap needs exhaustive": "a trap is found only by the exhaustive engine; leave out --engine",
    "loop needs z3": "only Z3 can show that, so leave out --engine",
    "rules not compiled": "Z3 cannot read the rules",
    "contract not compiled": "Z3 cannot read the contract",
    "contract partly compiled": "Z3 cannot read all of the contract",
    "program not compiled": "Z3 cannot read a program",
    "tables too long": "the tables have too many rows together for Z3",
    "induction failed": "induction failed, so cap what grows in the state",
    "induction failed without lemma": "induction failed, so give always() a lemma with because=, or a stronger one",
    "induction undecided": "Z3 ran out of effort, so raise --z3-effort",
    "inputs undecided": "Z3 could not decide; narrow the inputs, or raise --z3-effort",
    "cover undecided": "Z3 could not cover the policy's constants; raise --z3-effort",
    "opponents undecided": "Z3 could not weigh one side's constants against the other's; "
    "give those of one side a value",
    "loop undecided": "simplify the rules that it uses, or raise --z3-effort",
    "no ranking function": "Z3 found no values for the holdings under which no trade pays, so list every good among "
    "them, keep prices fixed, cap the amounts, or raise --z3-effort",
    "irrational": "Z3 found only an irrational case, near {:.6g}, which no rule can be given; "
    "compare with a margin, or give numbers() a step",
    "inputs not listed": "the inputs cannot be listed",
    "states not listed": "the states could not be listed",
    "needs history": "listing the states cannot settle a claim about the order in which they come",
    "real draw": "the outcomes of {} cannot be listed, as it is used here",
    "wide draw": "{!r} has too many values to list; give it a range of at most {:,}",
    "slow cycles": "its games go round for too long for their odds to settle",
    "cover stopped": "the search stopped early",
    "crashes not excluded": "there is no gain loop, but a rule may raise or get stuck: never_stuck() is not proved",
    "unsettled loop": "a loop gained {:,} times in a row, and may go on for ever; {}",
    "impure": "{}",
    "program in doubles": "a program is compared with exact numbers only",
    "beyond tolerance": "{} differs by more than the tolerance, though no more than doubles of its size may; "
    "raise the tolerance",
    "unreachable": "No input or run gets as far as the condition. Check each assume() and domain.",
    "no run found": "no run was found that gets as far as the condition",
    "no fuzzed run": "No fuzzed run got as far as the condition. Check each assume().",
    "no fuzzed input": "No fuzzed input got as far as the condition. Narrow the domains.",
    "no fuzzed program run": "No fuzzed run got as far as the program. Check each assume().",
    "endless game": "the game may never end, so it has no such figure at its end; ends() shows how",
    "infinite difference": "one infinite figure is taken from another",
    "infinite product": "an infinite figure is multiplied by one that may be 0, or divided by another",
    "divisor near zero": "a figure is divided by one that is too close to 0 to tell from it",
    "tail left out": "the value has no bound, and the rarest games were left out of its mean or its spread; "
    "cap it with min() in the rules",
    "given not sampled": "no sampled game reaches what is given",
    "given too rare": "what is given is so rare that its games could not be weighed",
    "given unreachable": "No run reaches what is given.",
    "trigger unreachable": "No run reaches the first condition of leads_to().",
    "constants on both sides": "constants are open for players on both sides; give those of one side a value",
    "too close": "the two sides are too close to tell apart without exact values; compare with a margin",
    "samples too close": "the two sides are too close to tell apart without exact values; "
    "compare with a margin, or raise --max-states or --max-memory",
    "sampled": "a figure was only sampled",
    "rough sample": "the sample says that it is false, but may have missed a rare outcome",
    "heavy tail": "a few extreme games outweigh the rest, so the mean could be anything, or infinite; "
    "cap the value with min(), or ask for a probability",
    "sampling failed too": "{}. It could not be sampled either: {}",
    "open constants in sample": "sampling cannot cover every {}; give it a value",
    "open decision in sample": "sampling cannot find the best {!r}; hand that decision to a policy",
    "secrets on many sides": "more than two sides have secrets; hand all but two players to policies. {}",
    "secrets in a cycle": "two sides have secrets in a game that can return to a state; cap its length, or hand one "
    "side to a policy. {}",
    "endless beliefs": "what the player believes can go on changing for ever; cap the game's length. {}",
    "too many beliefs": "the player can come to believe too many different things; shorten the game, or hide less. {}",
    "too many runs": "the game has too many runs to solve with secrets; shorten it, or raise --max-memory. {}",
    "too many moves at once": "the steps have too many pairs of moves; shorten the game, or offer fewer options. {}",
    "too many observations": "a player can see too many different things; shorten the game, or show less",
    "best play not exact": "best_play() needs an exact strategy, and none was found for this game with secrets; "
    "shorten the game, or use strong_play()",
    "loop with memory": "no_gain_loop() cannot follow a player who remembers secrets; leave the decision open, or "
    "hand it to a policy of your own",
    "strong play with open constants": "strong_play() must know how the others play; give {} a value",
    "strong play not compiled": "the game is too large for strong_play() to solve, and its search needs rules, "
    "policies and a score that compile; simplify them, or raise --max-states",
    "strong play with secrets": "the search of strong_play() cannot follow what a player is shown; keep `sees` and the "
    "options to numbers, names and collections of them, with up to 1,000 options, or raise --max-states",
    "strong play with unstated sight": "two players choose in one step, and the search of strong_play() must know "
    "whether the second sees the first's choice; give the second choice a `sees`",
    "strong play without a match": "the search of strong_play() found no game that fits all that a player had seen by "
    "the decision {!r}; show draws in `sees` as they fell, with a play.choose on every turn, even one with "
    "a single option; or give the draws fewer outcomes",
    "strong play without end": "the search of strong_play() plays random games to their end, and most do not get "
    "there; cap the game's length",
    "tree search": "the moves of strong_play() came from a search, which may miss the best",
    "exact run fails": "A run that was found here breaks it in exact numbers too. Raise --runs to see one.",
}


def message_text(message: Message) -> str:
    match message:
        case str():
            return message
        case Undecided():
            return f"{_LEADS[message.kind]}: {message_text(message.reason).rstrip('.')}."
        case SampledFigure():
            return f"The {message.name} was sampled, because {message_text(message.reason)}."
        case Limit():
            return _limit_text(message)
        case Obstacle():
            return _obstacle_text(message)


def optional_text(message: Message | None) -> str | None:
    return None if message is None else message_text(message)


def _limit_text(limit: Limit) -> str:
    text = _LIMITS[limit.kind].format(limit.value)
    if growing := [field.name for field in limit.fields if field.grows]:
        what, advice = text.split("; ")
        verb, them = ("were", "them") if growing[1:] else ("was", "it")
        return f"{what}, and {' and '.join(growing)} {verb} still growing; cap {them} or, if there is a cap, {advice}"
    if limit.fields:
        return f"{text}, or give fewer values to what makes it large: {', '.join(field.name for field in limit.fields)}"
    return text


def _obstacle_text(obstacle: Obstacle) -> str:
    details = [message_text(each) if isinstance(each, Limit | Obstacle) else each for each in obstacle.details]
    match obstacle.kind, details:
        case "several", _:
            return "; ".join(map(str, details))
        case "bounds", [low, high]:
            ends = _bound_text(low, ROUND_FLOOR), _bound_text(high, ROUND_CEILING)
            return f"The figure is certain to be from {ends[0]} to {ends[1]}"
        case "unfinished samples", [int(games)]:
            return f"{counted(games, 'sampled game')} went on for too long to be played to an end"
        case "too few samples", [int(games)]:
            return f"{counted(games, 'game')} could be sampled, which is too few"
    return _OBSTACLES[obstacle.kind].format(*details)


def _bound_text(bound: Any, rounding: str) -> str:
    """Rounded outward, so that it is still a bound."""
    if isinstance(bound, float):
        return "infinity" if bound > 0 else "minus infinity"
    return f"{Context(6, rounding).divide(bound.numerator, bound.denominator):f}"
