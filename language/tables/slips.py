"""Headings and keys that were meant for a field, which would otherwise take its default without a word."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from .cells import folded

_ANNOTATION = re.compile(r"[(\[:].*", re.DOTALL)  # as in "Cooldown (s)" and "speed:float"


def _likeness(name: str, heading: str) -> float:
    """Numbered columns, such as `cost2` and `cost3`, are never taken for each other."""
    ours, theirs = folded(name), folded(heading)
    swaps = (ours[:k] + ours[k + 1] + ours[k] + ours[k + 2 :] for k in range(len(ours) - 1))
    if _ANNOTATION.sub("", theirs) == ours or (len(ours) > 3 and theirs in swaps):
        return 1
    if len(theirs) > 3 * len(ours) or re.findall(r"\d+", ours) != re.findall(r"\d+", theirs):
        return 0
    return SequenceMatcher(None, ours, theirs).ratio()


def slips_for(name: str, spare: Iterable[str], is_required: bool = False) -> list[str]:
    """The likeliest first. Where the column must be somewhere, a looser likeness will do."""
    likeness = {heading: _likeness(name, heading) for heading in spare}
    near = [heading for heading, share in likeness.items() if share >= (0.6 if is_required else 0.8)]
    return sorted(near, key=lambda heading: -likeness[heading])
