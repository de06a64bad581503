"""The best simple rule of each length: a tree is fitted for each decision, and its thresholds climb the true figure."""

import keyword
import re
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction

from ...results.types import Estimate
from .decision_trees import Tree, TreeFitter, body_of, depth_of

_MAX_DEPTH = 3
_CLIMBS = (0, 6, 8, 0)  # by depth, how many neighbours are solved


@dataclass(frozen=True)
class Rule:
    source: str
    names: list[str]  # of its policies
    tests: int
    value: Estimate


def _name_for(decision: str, tests: int, taken: Container[str]) -> str:
    stem = re.sub(r"\W+", "_", decision, flags=re.ASCII).strip("_").lower()
    name = f"{('fixed', 'simple', 'short', 'longer')[tests]}_{stem}".rstrip("_")
    while name in taken or keyword.iskeyword(name):
        name += "_"
    return name


def _write(trees: Mapping[str, Tree], taken: Container[str]) -> tuple[str, list[str], int]:
    tests, names, blocks = max(map(depth_of, trees.values())), list[str](), []
    for decision, tree in trees.items():
        name = _name_for(decision, tests, taken)
        names.append(name + "_" * sum(each.rstrip("_") == name.rstrip("_") for each in names))
        blocks.append("\n".join([f"@policy({decision!r})", f"def {names[-1]}(seen):", *body_of(tree)]))
    return "\n\n\n".join(blocks), names, tests


def _span(value: Estimate) -> tuple[Fraction | float, Fraction | float]:
    return (value.low, value.high) if value.sampled is None else (value.sampled, value.sampled)


def find_rules(
    fitters: Mapping[str, TreeFitter],
    solve: Callable[[str, list[str]], Estimate | None],
    best: Estimate,
    taken: Container[str],
) -> Iterator[Rule]:
    """Each is better than the one before, for certain or else in its sample. Sampled thresholds do not climb.

    `solve` gives None for a rule that makes an illegal move.
    """
    solved: dict[str, Rule | None] = {}

    def rule_of(trees: Mapping[str, Tree]) -> Rule | None:
        source, names, tests = _write(trees, taken)
        if source not in solved:
            value = solve(source, names)
            solved[source] = Rule(source, names, tests, value) if value else None
        return solved[source]

    def beats(rule: Rule | None, other: Rule | None) -> bool:
        return rule is not None and (other is None or _span(rule.value)[0] > _span(other.value)[1])

    def is_enough(rule: Rule | None) -> bool:
        return rule is not None and _span(rule.value)[1] >= _span(best)[0]

    leader = None
    for depth in range(_MAX_DEPTH + 1):
        trees = {decision: tree for decision, fitter in fitters.items() if (tree := fitter.fit(depth)) is not None}
        if not trees or len(trees) < len(fitters):
            continue
        rule, limit = rule_of(trees), len(solved) + _CLIMBS[depth]
        while not (is_enough(rule) or best.confidence):
            near = ({**trees, name: each} for name in trees for each in fitters[name].neighbours(trees[name]))
            better = next((each for each in near if len(solved) < limit and beats(rule_of(each), rule)), None)
            if better is None:
                break
            trees, rule = better, rule_of(better)
        if rule and beats(rule, leader):
            yield (leader := rule)
            if is_enough(rule):
                return
