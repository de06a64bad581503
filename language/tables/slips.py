"""Headings and keys that were meant for a field, which would otherwise take its default without a word."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from .cells import folded

_ANNOTATION = re.compile(r"[(\[:].*", re.DOTALL)  # as in "Cooldown (s)" and "speed:float"


def _words(text: str) -> list[str]:
    return re.split(r"[\s_-]+|(?<=[a-z])(?=[A-Z])", text.strip())


def _likeness(name: str, heading: str) -> float:
    """Numbered columns, such as `cost2` and `cost3`, are never taken for each other."""
    ours, theirs = folded(name), folded(heading)
    swaps = (ours[:k] + ours[k + 1] + ours[k] + ours[k + 2 :] for k in range(len(ours) - 1))
    if _ANNOTATION.sub("", theirs) == ours or (len(ours) > 3 and theirs in swaps):
        return 1
    if len(theirs) > 3 * len(ours) or re.findall(r"\d+", ours) != re.findall(r"\d+", theirs):
        return 0
    return SequenceMatcher(None, ours, theirs).ratio()


def _is_close(name: str, heading: str) -> bool:
    """Names with another word, such as `offset_x` and `offset_y`, are siblings."""
    ours, theirs = _words(name), _words(heading)
    if len(ours) == len(theirs) and any(_likeness(*pair) < 0.6 for pair in zip(ours, theirs, strict=True)):
        return False
    return _likeness(name, heading) >= (0.8 if abs(len(folded(name)) - len(folded(heading))) < 2 else 0.85)


def slips_for(name: str, spare: Iterable[str], is_required: bool = False) -> list[str]:
    """The likeliest first. Where the column must be somewhere, a looser likeness will do."""
    near = [each for each in spare if (_likeness(name, each) >= 0.6 if is_required else _is_close(name, each))]
    return sorted(near, key=lambda heading: -_likeness(name, heading))
