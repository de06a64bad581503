"""Compares ruleproof's answers about a random game, with its reductions on and off, and the oracle's."""

import math
from collections import Counter
from itertools import combinations

from engine_variants import variant, variant_for
from game_oracle import CRASH, Oracle
from random_games import FIGURES
from support import checked, module_from

_MAX_STATES = {True: 4000, False: 1000}  # with reductions, and without
_MAX_MIB = 64
ASKED, DECIDED = "questions", "decided with reductions"
KNOWN, KNOWN_AND_DECIDED = "decided by the oracle", "decided by the oracle and with reductions"


def _answer(contract, question, reductions, expected):
    """In the oracle's terms, or else the text of an error."""
    limits = {"max_states": _MAX_STATES[reductions], "max_memory": _MAX_MIB}
    result = checked(contract, engine="exhaustive", runs=5, reductions=reductions, **limits)
    if result.verdict == "error":  # A rule that raises a TypeError is reported as a mistake, and not as a refutation.
        return CRASH if expected == CRASH and ": TypeError: " in str(result.message) else f"error: {result.message}"
    if result.raised:
        return CRASH
    if expected == CRASH and any("not proved for every other run" in note for note in result.notes):
        return None
    if question.kind == "mean" and "may never end" in (result.message or ""):
        return (math.inf if question.push == "min" else -math.inf,) * 2
    if question.kind in FIGURES:
        return next(((figure.value.low, figure.value.high) for figure in result.figures), None)
    return {"proved": True, "vacuous": True, "refuted": False}.get(result.verdict)


def _agree(one, other):
    """Two intervals agree if they meet, so one agrees with an exact value only if it contains it."""
    if isinstance(one, tuple) and isinstance(other, tuple):
        return one[0] <= other[1] and other[0] <= one[1]
    return one is None or other is None or one == other


def _spelt(answer):
    if not isinstance(answer, tuple):
        return answer
    return str(answer[0]) if answer[0] == answer[1] else f"from {float(answer[0])!r} to {float(answer[1])!r}"


def compare(game):
    """How many questions were decided, and for each disagreement a file that shows it."""
    oracle, module, counts, disagreements = Oracle(game), module_from(game.source()), Counter(), []
    for k, question in enumerate(game.questions):
        contract, expected = getattr(module, f"question_{k}"), oracle.answer(question)
        reduced, whole = (_answer(contract, question, reductions, expected) for reductions in (True, False))
        answers = {"oracle": expected, "reductions on": reduced, "reductions off": whole}
        if reduced is not None:
            with variant(way := variant_for(game.seed + k)):
                answers[way] = _answer(contract, question, True, expected)
        # A crash may lie beyond where a search stopped, and a claim that is false is refuted with or without one.
        excused = {CRASH} if oracle.is_truncated(question) and expected != CRASH else set()
        excused |= {False} if expected == CRASH and question.kind in ("always", "each_step", "ends_within") else set()
        compared = [answer for answer in answers.values() if answer not in excused]
        has_error = any(str(answer).startswith("error") for answer in compared)
        if has_error or not all(_agree(*pair) for pair in combinations(compared, 2)):
            said = "".join(f"# {name}: {_spelt(answer)}\n" for name, answer in answers.items())
            disagreements.append(f"# Game {game.seed}, question {k}\n{said}{game.source([question])}")
        counts[ASKED] += 1
        counts[DECIDED] += reduced is not None
        counts["decided without reductions"] += whole is not None
        counts[KNOWN] += expected is not None
        counts[KNOWN_AND_DECIDED] += expected is not None and reduced is not None
    return counts, disagreements
