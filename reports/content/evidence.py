"""What an engine established, in a designer's words."""

from ...results.evidence import Evidence, Method
from ...results.types import counted

# A named field is one of the counts, with its unit. An empty field is the next of the details.
_SUMMARIES: dict[Method, str] = {
    "fuzzed inputs": "{input} fuzzed",
    "fuzzed runs": "{run} fuzzed",
    "fuzzed long runs": "{run} of up to {:,} steps fuzzed",
    "fuzzed for loops": "{run} searched for loops and fuzzed",
    "replayed input": "a failing input, replayed in CPython",
    "replayed run": "a run, replayed in CPython",
    "replayed losing run": "a losing run, replayed in CPython",
    "replayed trap": "a trap, and a run into it replayed in CPython",
    "replayed dead end": "a dead end, and a run into it replayed in CPython",
    "replayed loop": "a loop, replayed in CPython",
    "replayed in program": "a run, replayed in CPython and in the program",
    "replayed stored": "an earlier counterexample, replayed in CPython",
    "single call": "run in CPython",
    "smallest cases": "the smallest {case}",
    "all inputs": "every input",
    "all unbounded inputs": "every input, no bound",
    "no input reaches": "no input gets as far as the condition",
    "some claim cases": "in {} cases",
    "no run reaches": "no run gets as far as the condition",
    "all states": "all {state}",
    "first states": "the first {state}",
    "no trap": "no trap in all {state}",
    "no dead end": "no dead end in all {state}",
    "bounded length": "every run is over within {step}",
    "random runs ended": "{run} at random, all of which ended",
    "cells": "every {} covered by {cell}",
    "losing cells": "every {} covered by {cell}, each with a losing run",
    "best play": "best play over {state}",
    "exact value": "exact over {state}",
    "value bounds": "certain bounds over {state}",
    "sampled games": "{game} at true odds",
    "searched games": "{game} played by a tree search",
    "recurrent set": "the loop replays for ever, and gains each time",
    "every run ends": "every run ends",
    "gains run out": "induction: every gain uses up something that runs out, no bound",
    "ranking function": "no step raises {}, no bound",
    "long ranking function": "no step raises a weighted total, no bound",
    "finite states": "so no holding grows for ever",
    "all program runs": "all {run}, in the program too",
    "first program runs": "the {run} that come first",
    "transition cover": "each step from all {state}",
    "boundary runs": "{run} aimed at the model's edges",
    "no odds reported": "only the states were compared, as the program reports no odds",
    "some odds unreported": "only the states were compared, as the program reports no odds for {}",
}


def evidence_text(evidence: Evidence) -> str:
    match evidence.method, evidence.details:
        case "all cases", (int(cases),):
            return f"all {counted(cases, 'case')}"
        case "all luck", (int(cases),):
            return "every outcome of the luck" + f", in all {cases:,} cases" * (cases > 1)
        case "all claim cases", (int(cases),):
            return "in both cases" if cases == 2 else f"in all {cases:,} cases"
        case "induction", (used_lemma, used_bounds):
            helps = [text for text, used in (("the lemma", used_lemma), ("inferred bounds", used_bounds)) if used]
            return f"induction{' with ' * bool(helps)}{' and '.join(helps)}, no bound"
        case "complete bmc", (int(steps),):
            return f"every run, since none is longer than {counted(steps, 'step')}"
        case "partial bmc", (int(steps),):
            return f"no counterexample within {counted(steps, 'step')}"
        case "partial lasso bmc", (int(steps),):
            return f"no loop found within {counted(steps, 'step')}"
        case "safe strategy", (player, constants, opposing):
            against = f" against every {opposing}" if opposing else ""
            return f"{constants or f'player {player}'} is safe in every run{against}"
    counts = {unit: counted(n, unit) for unit, n in evidence.counts.items()}
    return _SUMMARIES[evidence.method].format(*evidence.details, **counts)
