"""Parsing `--over` into the points of a sweep."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product

from ...language.core.errors import UsageError
from ...language.core.exact_numbers import number_text

MAX_POINTS = 10_000
_NUMBER = re.compile(r"[-+]?(\d+/0*[1-9]\d*|(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?)", re.IGNORECASE | re.ASCII)
_SYNTAX_ADVICE = "write NAME=LO:HI:STEP, such as price=0.5:2:0.25, or a list, such as rounding=up,down."


@dataclass(frozen=True)
class Grid:
    """Each setting's values, spelt as `--set` takes them."""

    values: dict[str, list[str]]
    ranges: list[str]  # the settings that were given as LO:HI:STEP

    @property
    def points(self) -> list[dict[str, str]]:
        """The last setting changes fastest."""
        return [dict(zip(self.values, point, strict=True)) for point in product(*self.values.values())]

    @property
    def ends(self) -> list[dict[str, str]]:
        """The first point and the last."""
        return [{name: values[end] for name, values in self.values.items()} for end in (0, -1)]


def parse_grid(overs: Sequence[str], fixed: Collection[str], is_walked: bool = True) -> Grid:
    """If the grid will not be walked, the limit on points is for each setting alone."""
    grid = Grid({}, [])
    for over in overs:
        name, _, text = (part.strip() for part in over.partition("="))
        if not (name and text):
            raise UsageError(f"--over {over}: {_SYNTAX_ADVICE}")
        if name in grid.values or name in fixed:
            raise UsageError(f"{name} is given to --over {'and to --set' if name in fixed else 'twice'}. Keep one.")
        is_range = ":" in text and "," not in text
        grid.values[name] = _parse_range(over, text) if is_range else _parse_list(over, text)
        grid.ranges.extend([name] * is_range)
    if is_walked:
        _require_within_limit(math.prod(map(len, grid.values.values())), "The grid")
    return grid


def _require_within_limit(points: int, subject: str) -> None:
    if points > MAX_POINTS:
        count = f"{points:,}" if points < 10**15 else "too many"
        raise UsageError(
            f"{subject} has {count} points, and the limit is {MAX_POINTS:,}. Take longer steps, or a narrower range."
        )


def _parse_range(over: str, text: str) -> list[str]:
    parts = [part.strip() for part in text.split(":")]
    if len(parts) != 3 or not all(map(_NUMBER.fullmatch, parts)):
        raise UsageError(f"--over {over}: a range is three numbers; {_SYNTAX_ADVICE}")
    low, high, step = map(Fraction, parts)
    if step <= 0:
        raise UsageError(f"--over {over}: the step must be above 0.")
    if low > high:
        raise UsageError(f"--over {over}: {parts[0]} is above {parts[1]}. Put the lower end first.")
    count = (high - low) // step + 1
    _require_within_limit(count, f"--over {over}")
    return [number_text(low + k * step) for k in range(count)]


def _parse_list(over: str, text: str) -> list[str]:
    values, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == "," and not depth:
            values.append("")
        else:
            values[-1] += character
    values = [value.strip() for value in values]
    if not all(values):
        raise UsageError(f"--over {over}: a value is missing; {_SYNTAX_ADVICE}")
    counts = Counter(number_text(Fraction(value)) if _NUMBER.fullmatch(value) else value for value in values)
    for value in (value for value, count in counts.items() if count > 1):
        raise UsageError(f"--over {over}: {value} is there twice. Keep one.")
    return values
