"""What `solve` returns. Each shows itself as text, and in a notebook as HTML."""

import html
import operator
from collections.abc import Callable, Hashable, Iterator, Mapping
from fractions import Fraction
from typing import Any

from ..interpreter.encode_values import plain
from ..language.core.errors import RuleproofError
from ..language.core.exact_numbers import Number, exact
from ..language.figures import Distribution, Figure, Statistic, figure_of
from ..reports.content.reasons import message_text
from ..reports.content.values import value_text
from ..reports.content.verdicts import figure_line, reason_of
from ..reports.terminal.console import text_of, text_of_answer
from ..results.types import Answer, Estimate, FigureValue, Result
from ..solvers.base.context import Crash, NoFigure
from ..solvers.base.labels import name_of_quantity
from ..solvers.distribution.statistics import Statistics
from ..solvers.distribution.tabulation import Tabulation
from ..solvers.properties.distributions import compute_statistic
from ..solvers.sampling.confidence import RISK


def _number(value: Fraction | float) -> Any:
    return value.numerator if isinstance(value, Fraction) and value.denominator == 1 else value


def _best_known(value: Estimate) -> Any:
    if value.exact is not None:
        return _number(value.exact)
    return float((value.low + value.high) / 2 if value.sampled is None else value.sampled)


def _preformatted(text: str) -> str:
    return f"<pre>{html.escape(text)}</pre>"


class SolvedFigure:
    """The true value is from `low` to `high`: for certain, or if it was sampled, with this `confidence`."""

    def __init__(self, answer: Answer) -> None:
        assert answer.figure is not None
        self._figure, estimate = answer.figure, answer.figure.value
        self.name, self.value = answer.figure.name, _best_known(estimate)
        self.exact = None if estimate.exact is None else _number(estimate.exact)
        self.low, self.high = _number(estimate.low), _number(estimate.high)
        self.is_certain = estimate.confidence is None
        self.confidence = None if estimate.confidence is None or estimate.is_rough else float(estimate.confidence)
        self.best = [cell.example for cell in answer.figure.best]
        self.notes = list(map(message_text, answer.notes))

    def __float__(self) -> float:
        return float(self.value)

    def __format__(self, specification: str) -> str:
        return (
            format(self.value if type(self.value) is int else float(self), specification)
            if specification
            else repr(self)
        )

    def __repr__(self) -> str:
        return "\n".join([figure_line(self._figure), *(f"note: {note}" for note in self.notes)])

    def _compare(self, holds: Callable[[Any, Any], bool], other: Any) -> Any:
        """It answers only if the answer is the same for every value that the figure may have."""
        if isinstance(other, SolvedFigure):
            low, high = other.low, other.high
        elif isinstance(other, int | float | Fraction):
            low = high = exact(other)
        else:
            return holds(self.value, other)  # such as pytest.approx
        may_be_equal = self.low <= high and low <= self.high
        possible = ((-1, self.low < high), (0, may_be_equal), (1, self.high > low))
        if len(answers := {holds(order, 0) for order, can in possible if can}) > 1:
            raise RuleproofError(
                f"{self.name} is known only to be from {float(self.low):.12g} to {float(self.high):.12g}, which does "
                "not settle this. Compare its .value, or solve the comparison."
            )
        return answers.pop()

    def __eq__(self, other: object) -> Any:
        return self._compare(operator.eq, other)

    def __lt__(self, other: Any) -> Any:
        return self._compare(operator.lt, other)

    def __le__(self, other: Any) -> Any:
        return self._compare(operator.le, other)

    def __gt__(self, other: Any) -> Any:
        return self._compare(operator.gt, other)

    def __ge__(self, other: Any) -> Any:
        return self._compare(operator.ge, other)

    def __bool__(self) -> bool:
        return bool(self != 0)

    __hash__ = None  # type: ignore[assignment]


def _as_key(value: Any) -> Hashable:
    try:
        hash(value)
    except TypeError:
        return tuple(map(_as_key, value)) if isinstance(value, list | tuple) else value_text(plain(value))
    return _number(value)  # type: ignore[no-any-return]


class SolvedDistribution(Mapping[Any, Any]):
    """Each value's probability: a fraction where that is known exactly, and else a float. Numbers rise."""

    def __init__(self, distribution: Distribution, found: Tabulation, answer: Answer) -> None:
        self._distribution, self._found, self._answer = distribution, found, answer
        statistics, weights = Statistics(found), dict[Hashable, Fraction]()
        for value, weight in statistics.numbers or sorted(statistics.values, key=lambda pair: -pair[1]):
            key = _as_key(value)
            weights[key] = weights.get(key, 0) + weight
        is_exact = not (found.games or found.slack) or found.tail_from is not None
        is_exact = is_exact and not found.unexplored
        self._odds = {key: weight if is_exact else float(weight) for key, weight in weights.items()}
        self.left_out = float(found.slack) if found.has_tail else 0
        self.games, self.notes = found.games, list(map(message_text, answer.notes))

    def __getitem__(self, value: Any) -> Any:
        return self._odds[exact(value)]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._odds)

    def __len__(self) -> int:
        return len(self._odds)

    def _read(self, figure: Figure) -> SolvedFigure:
        ((_, statistic),) = figure.terms
        assert isinstance(statistic, Statistic)
        try:
            value = compute_statistic(statistic, self._found, RISK)
        except NoFigure as failure:
            raise RuleproofError(f"Not decided: {message_text(failure.reason)}.") from None
        except Crash as crash:
            raise crash.fault from None
        is_probability = statistic.kind == "probability"
        return SolvedFigure(Answer(figure=FigureValue(name_of_quantity(statistic), value, is_probability)))

    def quantile(self, q: Number) -> SolvedFigure:
        return self._read(self._distribution.quantile(q))

    def probability(self, p: Callable[[Any], object]) -> SolvedFigure:
        return self._read(self._distribution.probability(p))

    def mean(self) -> SolvedFigure:
        return self._read(figure_of(Statistic(self._distribution, "mean")))

    def sd(self) -> SolvedFigure:
        return self._read(self._distribution.sd())

    def __repr__(self) -> str:
        return text_of_answer(self._answer)

    def _repr_html_(self) -> str:
        from ..reports.html.render import histogram_fragment  # It loads matplotlib.

        notes = (_preformatted(f"note: {note}") for note in self.notes)
        return "".join([*map(histogram_fragment, self._answer.histograms), *notes])


class SolvedClaim:
    """It is true or false as `ruleproof check` would pass or fail it. One that is `unknown` is neither."""

    def __init__(self, result: Result) -> None:
        self._result, self.verdict, self.reason = result, result.verdict, reason_of(result)
        self.states = [step.state for step in result.counterexample.steps] if result.counterexample else []
        self.figures = [SolvedFigure(Answer(figure=figure)) for figure in result.figures]
        self.notes = list(map(message_text, result.notes))

    def __bool__(self) -> bool:
        if self.verdict == "unknown":
            raise RuleproofError(self.reason)
        return self.verdict in ("proved", "tested")

    def __repr__(self) -> str:
        return text_of(self._result)
