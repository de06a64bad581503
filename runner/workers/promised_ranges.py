"""The range that a contract's claim requires of each figure, read from its comparisons with plain numbers."""

from collections.abc import Iterator
from fractions import Fraction

from ...language.claims import Both, Claim, Comparison, Measure, Not
from ...language.contracts import Contract
from ...results.types import FigureValue, Interval

_NEGATED = {"<": ">=", "<=": ">", "==": "!=", "!=": "==", ">=": "<", ">": "<="}
_MIRRORED = {"<": ">", "<=": ">=", ">=": "<=", ">": "<"}


def find_promised_ranges(contract: Contract, figures: list[FigureValue]) -> dict[str, Interval]:
    """By the figure's name. A check lists its figures case by case, in the order that each claim first has them."""
    from ...solvers.cases.check import FEW_CASES
    from ...solvers.properties.contract_calls import call, case_count, every_case
    from ...solvers.properties.measures import measure_name

    listed: list[tuple[Measure, Interval | None]] = []
    for inputs in every_case(contract) if (case_count(contract) or FEW_CASES + 1) <= FEW_CASES else ():
        if len(listed) >= len(figures):
            break
        if isinstance(claim := call(contract, inputs).result, Claim):
            listed += ranges_in(claim).items()
    if len(listed) != len(figures):  # Some figure could not be worked out, so the two do not line up.
        return {}
    pairs = list(zip(figures, listed, strict=True))
    if not all(figure.name.startswith(measure_name(quantity)) for figure, (quantity, _) in pairs):
        return {}
    names = [figure.name for figure in figures]
    return {figure.name: span for figure, (_, span) in pairs if span and names.count(figure.name) == 1}


def ranges_in(claim: Claim) -> dict[Measure, Interval | None]:
    """Each quantity of the claim, with the range outside which the claim is false whatever the others are."""
    found: dict[Measure, Interval | None] = {}
    for comparison, must_be in _comparisons(claim, True):
        difference = comparison.left - comparison.right
        for _, quantity in difference.measures:
            found.setdefault(quantity, None)
        if must_be is None or len(difference.measures) != 1 or isinstance(difference.constant, float):
            continue
        ((factor, quantity),) = difference.measures
        operator = comparison.operator if must_be else _NEGATED[comparison.operator]
        operator = _MIRRORED.get(operator, operator) if factor < 0 else operator
        if operator != "!=":
            found[quantity] = _narrowed(found[quantity], operator, -Fraction(difference.constant) / factor)
    return found


def _comparisons(claim: Claim, must_be: bool | None) -> Iterator[tuple[Comparison, bool | None]]:
    """Each with the truth value that the whole claim needs of it, if it needs one."""
    if isinstance(claim, Comparison):
        yield claim, must_be
    elif isinstance(claim, Not):
        yield from _comparisons(claim.claim, None if must_be is None else not must_be)
    elif isinstance(claim, Both):
        for part in (claim.first, claim.second):
            yield from _comparisons(part, must_be or None)


def _narrowed(span: Interval | None, operator: str, bound: Fraction) -> Interval:
    span, is_included = span or Interval(None, None), "=" in operator
    low, high = (span.low, span.low_included), (span.high, span.high_included)
    if "<" not in operator and (span.low is None or bound > span.low or (bound == span.low and not is_included)):
        low = bound, is_included
    if ">" not in operator and (span.high is None or bound < span.high or (bound == span.high and not is_included)):
        high = bound, is_included
    return Interval(low[0], high[0], low[1], high[1])
