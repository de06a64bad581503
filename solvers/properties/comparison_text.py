"""A comparison of figures in a designer's words: each side's value, and the margin."""

from collections.abc import Callable
from fractions import Fraction

from ...language.core.exact_numbers import number_text
from ...language.figures import Comparison, Conditional, Figure, Operation, Quantity
from ...results.figure_text import rounded, rounded_text, short_figure_text
from ...results.types import Estimate
from .interval_arithmetic import Values, difference_of, estimate_of

Namer = Callable[[Quantity], str]

_RELATIONS = {"<": "below", "<=": "at most", "==": "exactly", "!=": "other than", ">=": "at least", ">": "above"}
_MAX_DIGITS = 14  # of a constant that is shown as it was typed


def is_probability(term: Figure | Quantity | Operation) -> bool:
    """Whether it is shown as a percentage. A ratio is not."""
    if isinstance(term, Figure):
        return all(is_probability(part) for _, part in term.terms)
    if isinstance(term, Operation):
        return term.operator != "/" and all(map(is_probability, term.operands))
    return isinstance(term, Conditional) or term.kind == "probability"


def _constant_text(constant: Fraction | float, in_percent: bool = False) -> str:
    if isinstance(constant, float):
        return f"{'minus ' * (constant < 0)}infinity"
    text = number_text(constant * (100 if in_percent else 1))
    if len(text) > _MAX_DIGITS or (in_percent and "/" in text):
        return rounded_text(Fraction(constant), in_percent)
    return text + "%" * in_percent


def _term_text(term: Quantity | Operation, name: Namer) -> str:
    if not isinstance(term, Operation):
        return name(term)
    if term.operator == "abs":
        return f"abs({expression_text(term.operands[0], name)})"
    return f" {term.operator} ".join(_operand_text(each, name) for each in term.operands)


def _operand_text(figure: Figure, name: Namer) -> str:
    match figure.terms:
        case () if "/" not in (text := expression_text(figure, name)):
            return text
        case ((1, term),) if not figure.constant and getattr(term, "operator", "abs") == "abs":
            return _term_text(term, name)
    return f"({expression_text(figure, name)})"


def expression_text(figure: Figure, name: Namer) -> str:
    parts = [
        (times > 0, f"{_constant_text(abs(Fraction(times)))} * " * (abs(times) != 1) + _term_text(term, name))
        for times, term in figure.terms
    ]
    if figure.constant or not parts:
        in_percent = bool(parts) and is_probability(figure)
        parts.append((figure.constant >= 0, _constant_text(max(figure.constant, -figure.constant), in_percent)))
    return " ".join(f"{'+' if is_added else '-'} {text}" for is_added, text in parts).removeprefix("+ ")


def _margin_text(gap: Estimate, in_percent: bool) -> str:
    """Empty if the gap is not known to a digit or two."""
    size = abs(Fraction(gap.low if gap.sampled is None else gap.sampled))
    if not size or (gap.sampled is None and 10 * (gap.high - gap.low) > size):
        return ""
    scaled = size * (100 if in_percent else 1)
    text = (
        f"{float(scaled):.2f}" if in_percent and scaled >= Fraction(1, 100) else f"{rounded(scaled, 4).normalize():g}"
    )
    text = f"{round(scaled):,}" if scaled >= 1000 or scaled.denominator == 1 else text
    return f"{'about ' * bool(gap.confidence)}{text}{(' point' if text == '1' else ' points') * in_percent}"


def describe_comparison(claim: Comparison, values: Values, name: Namer, holds: bool) -> str:
    in_percent = is_probability(claim.left) and is_probability(claim.right)
    left, right = (estimate_of(side, values) for side in (claim.left, claim.right))
    target = _constant_text(claim.right.constant, in_percent)
    if claim.right.terms:
        target = f"{expression_text(claim.right, name)}, which is {short_figure_text(right, in_percent)}"
    link = "and so is" if holds else "but must be"
    subject = f"{expression_text(claim.left, name)} is {short_figure_text(left, in_percent)}"
    text = f"{subject}, {link} {_RELATIONS[claim.operator]} {target}"
    if any(isinstance(end, float) for side in (left, right) for end in (side.low, side.high)):
        return text
    gap = estimate_of(difference_of(claim), values)
    if not (margin := _margin_text(gap, in_percent)):
        return text
    return f"{text}, by {margin}" if holds else f"{text}: {margin} too {'high' if gap.high > 0 else 'low'}"
