"""Confirming an answer that rests on both exact numbers and doubles.

Exact code is exact, and other code computes as Python does. A mix of the two can give an answer that is wrong in either
arithmetic alone: the double 10 / 30 is below an exact third. So when `inexact_log` has recorded a departure, the
files are imported again with all code exact, and then with all code in doubles. The answer stands if either gives it.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import TypeVar

from ...interpreter.user_errors import FAULTS
from ...language.core.errors import UsageError
from ...language.core.exact_numbers import forget_conversions, has_changed_copy, preferring_simple_fractions
from ...language.core.float_mode import in_doubles
from ...language.core.inexact_log import Cause, Site, all_exact, has_logged
from ...language.core.paths import short_path
from ...language.core.runtime import runtime
from ...language.instrument.exact_rewrite import is_any_exact
from ...results.codec import json_text
from ...results.types import ERROR, FAILED, OK, Answer, Estimate, Histogram, Place, Result
from ..project.loader import Loaded
from .session import WorkerSession

A = TypeVar("A", Result, Answer)

_MAX_SITES_NAMED = 3
_TOLERANCE = Fraction(1, 10**9)  # for figures, which doubles round


def confirm(session: WorkerSession, file: Path, work: Callable[[Loaded], A]) -> A:
    """The outcome of `work`, or an error if it holds only in a mix of exact numbers and doubles."""
    loaded: Loaded = session.start(file)
    if runtime.inexact_sites or has_changed_copy():  # A conversion that is remembered would not be logged again.
        forget_conversions()
    runtime.inexact_sites.clear()
    mixed = work(loaded)
    if has_changed_copy():
        runtime.inexact_sites[Site(Cause.COPIED)] = None
    sites = list(dict.fromkeys([*runtime.inexact_sites, *loaded.inexact]))
    is_plain_python = isinstance(mixed, Answer) and mixed.histograms and not is_any_exact([*session.sources(), file])
    if not sites or is_plain_python or _verdict(mixed) in ("error", "unknown"):
        return mixed
    causes = {site.cause for site in sites}
    with preferring_simple_fractions():
        exactly = _rerun(session, file, work, all_exact())
    if has_logged(Cause.UNCONVERTED, Cause.NEAR_TIE):  # Some numbers could not be made exact, and that mattered.
        exactly = None
    others = [exactly]
    # Where the user's own code is all exact, so must the answer be. In doubles, no Fraction keeps its type.
    if not _confirms(exactly, mixed) and (exactly is None or (Cause.UNMARKED in causes and Cause.TYPE not in causes)):
        others.append(_rerun(session, file, work, in_doubles()))
    if any(_confirms(other, mixed) for other in others):
        return mixed
    where = " ".join(_explain(site, mixed) for site in _sites_to_report(sites))
    if isinstance(mixed, Answer):
        return Answer(ERROR, message=f"{where} The answer depends on how exact numbers and doubles are mixed.")
    if mixed.verdict == "proved" and any(_confirms(other, replace(mixed, verdict="tested")) for other in others):
        return replace(mixed, verdict="tested", message=f"Not proved: {where}")
    found = [f"{_describe(o, mixed)} {how}" for o, how in zip(others, _ARITHMETICS, strict=False) if o is not None]
    why = f"The contract is {mixed.verdict} only in a mix of exact numbers and doubles"
    message = f"{where} {why}{': it is ' * bool(found)}{', and '.join(found)}."
    return replace(
        mixed,
        verdict="error",
        message=message,
        counterexample=None,
        witnesses=[],
        figures=[],
        searches=[],
        histograms=[],
    )


_ARITHMETICS = ("with all numbers exact", "in plain Python")


def _rerun(
    session: WorkerSession, file: Path, work: Callable[[Loaded], A], arithmetic: AbstractContextManager[None]
) -> A | None:
    """None if the files cannot be run in that arithmetic."""
    session.close()
    session.reloads += 1
    try:
        with arithmetic:
            try:
                outcome = work(session.open(file))
            finally:
                session.close()
    except UsageError:
        raise
    except FAULTS:
        return None
    return None if _verdict(outcome) in ("error", "unknown") else outcome


def _verdict(outcome: Result | Answer) -> str:
    if isinstance(outcome, Result):
        return outcome.verdict
    if outcome.status == OK:
        return "proved" if outcome.figure or outcome.histograms or outcome.safe is not None else "refuted"
    return {ERROR: "error", FAILED: "raises"}.get(outcome.status, "unknown")


def _figures(outcome: Result | Answer) -> list[Estimate]:
    figures = outcome.figures if isinstance(outcome, Result) else [outcome.figure]
    return [figure.value for figure in figures if figure]


def _confirms(other: A | None, mixed: A) -> bool:
    if other is None or (
        _verdict(other) != _verdict(mixed) and (_verdict(other), _verdict(mixed)) != ("proved", "tested")
    ):
        return False
    if isinstance(mixed, Answer) and [cell.safe for cell in mixed.cells] != [cell.safe for cell in other.cells]:
        return False
    if isinstance(mixed, Answer) and not all(map(_have_same_odds, other.histograms, mixed.histograms)):
        return False
    return all(map(_overlap, _figures(other), _figures(mixed)))


def _have_same_odds(a: Histogram, b: Histogram) -> bool:
    """Doubles may split one value into several that are very near it, so numbers are compared by their statistics."""
    if a.mean and a.sd and b.mean and b.sd:
        return _overlap(a.mean, b.mean) and _overlap(a.sd, b.sd)
    theirs = {json_text(bar.value): bar.odds for bar in b.bars}
    nothing = Estimate(Fraction(0), Fraction(1) if b.games else b.left_out)
    return all(_overlap(bar.odds, theirs.get(json_text(bar.value), nothing)) for bar in a.bars)


def _overlap(a: Estimate, b: Estimate) -> bool:
    low, high = max(a.low, b.low), min(a.high, b.high)
    if low <= high or isinstance(low, float):  # An end that is a float is infinite.
        return low <= high
    return low - high <= _TOLERANCE * (1 + abs(low))


def _describe(other: Result, mixed: Result) -> str:
    return f"{other.verdict} with other figures" if other.verdict == mixed.verdict else other.verdict


def _sites_to_report(sites: Sequence[Site]) -> list[Site]:
    """A rounded double usually comes from an unmarked function, which is then the place to mend."""
    if any(site.cause is Cause.UNMARKED and site.is_function for site in sites):
        sites = [site for site in sites if site.cause is not Cause.ROUNDED]
    return ([site for site in sites if site.file] or list(sites))[:_MAX_SITES_NAMED]


def _explain(site: Site, outcome: Result | Answer) -> str:
    place = Place(short_path(site.file), site.line) if site.file else getattr(outcome, "place", None)
    name = (site.function or "").replace("<locals>.", "")
    match site.cause:
        case Cause.UNMARKED if site.is_function:
            text = f"{name} has no @rules, so it works in doubles. Put @rules on it."
        case Cause.UNMARKED:
            text = "this line works in doubles. Move it into a function with @rules, or write it as a Fraction."
        case Cause.UNCONVERTED:
            text = "a double that cannot be made exact is used in arithmetic. For an enum's member, use its .value."
        case Cause.COPIED:
            text = "a list or a dict that holds doubles is changed. Build it in a function with @rules."
        case Cause.TYPE:
            text = (
                "a decimal cannot be told from a Fraction here. Test for a number with isinstance(x, Number), "
                'and give text a format, as in f"{x:g}".'
            )
        case _:
            text = (
                "a rounded double arrives here. If a library made it, keep decimals in a tuple or a dict, and use "
                "Python's own operators on them. For a root, use math.isqrt or compare squares."
            )
    return f"{place}: {text}" if place else text[0].upper() + text[1:]
