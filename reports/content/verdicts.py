"""A result in a designer's words, the same in every report."""

from collections import Counter
from collections.abc import Iterable

from ...results.types import Example, FigureValue, Result, counted
from .evidence import evidence_text
from .reasons import message_text, optional_text
from .values import cells_text, figure_text, named_values, row_lines

# The mark and colour of each standing (a verdict, refined by any known failure), in the order of the summary.
MARKS = {
    "proved": ("✓", "green"),
    "tested": ("~", "cyan"),
    "mended by settings": ("✓", "green"),
    "known failure": ("•", "yellow"),
    "mended known failure": ("✗", "red"),
    "refuted": ("✗", "red"),
    "vacuous": ("✗", "red"),
    "unknown": ("?", "yellow"),
    "error": ("!", "red"),
}
ENGINES = {"fuzz": "fuzzing", "z3": "Z3", "exhaustive": "exhaustive search", "sampling": "sampling"}


def standing(result: Result) -> str:
    """A mended known failure fails the check until its mark is removed, unless it was `--set` that mended it."""
    if result.known_failure is None or result.verdict != "proved":
        return result.state
    return "mended by settings" if result.mended_by_settings else "mended known failure"


def mark_of(result: Result) -> tuple[str, str]:
    return MARKS[standing(result)]


def is_folded(result: Result, verbose: bool) -> bool:
    """Whether it is only counted, on one line with the other worked examples of its file."""
    return result.is_worked_example and standing(result) == "proved" and not verbose


def tally(standings: Iterable[str]) -> dict[str, str]:
    """How many there are of each standing, in words."""
    counts = Counter(standings)
    return {
        kind: counted(counts[kind], kind) if kind.endswith(("failure", "error")) else f"{counts[kind]:,} {kind}"
        for kind in MARKS
        if counts[kind]
    }


def settings_text(settings: dict[str, str]) -> str:
    return ", ".join(map("=".join, settings.items()))


def evidence_line(result: Result, verbose: bool = False) -> str:
    """The evidence, grouped by engine. Fuzzing that found nothing is listed only for "tested", or if `verbose`."""
    shown = [e for e in result.evidence if verbose or e.engine != "fuzz" or e.is_replay or result.verdict == "tested"]
    engines = dict.fromkeys(evidence.engine for evidence in shown)
    return " · ".join(
        f"{'Z3' if e == 'z3' else e}: {'; '.join(evidence_text(x) for x in shown if x.engine == e)}" for e in engines
    )


def figure_line(figure: FigureValue) -> str:
    where = f", at {cells_text(figure.best)}" if figure.best else ""
    return f"{figure.name}: {figure_text(figure.value, figure.is_probability)}{where}"


def remarks_on(result: Result) -> list[str]:
    return list(filter(None, [_on_known_failure(result), *message_text(result.message or "").split("\n")]))


def _on_known_failure(result: Result) -> str | None:
    if result.known_failure is None or result.verdict not in ("proved", "tested", "refuted"):
        return None
    if result.verdict == "refuted":
        return "This is not the known failure: a rule raised, or the game got stuck." if result.raised else None
    if result.mended_by_settings:
        return f"A known failure ({result.known_failure}) that these settings mend."
    if result.verdict == "proved":
        return f"The known failure ({result.known_failure}) is mended. Remove @known_failure."
    return f"The known failure ({result.known_failure}) was not found."


def reason_of(result: Result) -> str | None:
    """Why it was not proved, in one line."""
    example = result.counterexample
    if result.message or example is None:
        return optional_text(result.message)
    given = example.inputs | example.constants
    reason = f"{example.reason}, with {named_values(given)}" if given else example.reason
    return f"{reason}; {row_lines(example)[0]}" if example.rows else reason


def example_of(result: Result) -> Example | None:
    """The counterexample, or else the first witness."""
    return result.counterexample or next(iter(result.witnesses), None)


def origin_of(example: Example, result: Result | None) -> str:
    """Where an example was decided, and what found it."""
    place = example.place or (result and result.place)
    parts = [str(place)] if place else []
    if example.engine and (example.steps or example.inputs):
        parts.append(f"found by {ENGINES[example.engine]}{', shortest possible' * example.shortest}")
    elif result and result.evidence:
        parts.append(evidence_line(result))
    return " · ".join(parts)


def cached_text(results: list[Result]) -> str:
    """What follows a count of the results, if some were found by an earlier run."""
    count = sum(result.is_cached for result in results)
    return f" ({'all' if count == len(results) else f'{count:,}'} from the cache)" if count else ""
