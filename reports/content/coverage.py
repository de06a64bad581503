"""The branches and draws that no run reached, and each `or` with a side that was never the true one."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from ...results.analysis import Coverage, OneSided, Reach, Site
from .sections import Entry, Section, listed
from .values import clipped

_MAX_SHOWN = 10
_MAX_CODE_LENGTH = 90
_LABELS = {"not reached": ("?", "yellow"), "unreachable": ("∅", "cyan"), "unused": ("?", "yellow")}


def _gaps(coverage: Coverage) -> list[tuple[Site, Reach]]:
    """The sites that no run reached, without those nested in another such site."""
    missed = {site: reach for site, reach in coverage.sites.items() if reach != "reached"}
    gaps = [(site, reach) for site, reach in missed.items() if site.outer not in missed]
    return sorted(gaps, key=lambda gap: (gap[1] == "unreachable", gap[0].place.file, gap[0].place.line))


def _counts(coverage: Coverage) -> Counter[Reach]:
    """Of the branches and draws, and of each rule that is never called."""
    return Counter(reach for site, reach in coverage.sites.items() if site.kind != "rule" or reach != "reached")


def _never(done: str, is_proved: bool) -> str:
    """The search for coverage makes its own runs, so what it missed may still have happened in the check."""
    return f"can never be {done}" if is_proved else f"was not {done} before the search stopped"


def _reach_text(site: Site, reach: Reach) -> str:
    if reach == "unused":
        return "is used by no contract"
    done = site.outcome or {"rule": "called", "draw": "drawn"}[site.kind]
    return _never(done, reach == "unreachable")


def _warning(each: OneSided) -> str:
    idle = listed([f"`{clipped(side, _MAX_CODE_LENGTH)}`" for side in each.idle], "or")
    return (
        f"{idle} {_never('the side that makes it true', each.proved)}, so the contract may check less than it seems to."
    )


def coverage_section(coverage: Coverage) -> Section | None:
    counts, gaps = _counts(coverage), _gaps(coverage)
    if not (counts or coverage.one_sided or coverage.notes):
        return None
    entries = [
        Entry(
            "!",
            "yellow",
            "one-sided",
            str(each.place),
            f"in {listed(each.contracts)}",
            [_warning(each)],
            code=clipped(each.text, _MAX_CODE_LENGTH),
        )
        for each in coverage.one_sided
    ]
    entries += [
        Entry(
            *_LABELS[reach],
            reach,
            str(site.place),
            _reach_text(site, reach),
            code=clipped(site.text, _MAX_CODE_LENGTH),
            is_minor=k >= _MAX_SHOWN,
        )
        for k, (site, reach) in enumerate(gaps)
    ]
    missed = {"not reached": counts["not reached"] + counts["unused"], "proved unreachable": counts["unreachable"]}
    summary = (
        f"{counts['reached']:,} of {counts.total():,} branches and draws were reached"
        if counts
        else "the rules have no branch or draw"
    )
    summary += "".join(f", {count:,} {what}" for what, count in missed.items() if count)
    scope = ["Unreachable means under the inputs, settings and policies of these contracts."]
    return Section("Coverage", f"{summary}.", entries, coverage.notes + scope * bool(counts["unreachable"]))


def coverage_json(coverage: Coverage) -> dict[str, Any]:
    counts = _counts(coverage)

    def gaps(*reaches: Reach) -> list[dict[str, Any]]:
        return [
            {"location": asdict(site.place), "kind": site.kind, "summary": f"`{site.text}` {_reach_text(site, reach)}"}
            for site, reach in _gaps(coverage)
            if reach in reaches
        ]

    return {
        "total": counts.total(),
        "reached": counts["reached"],
        "not_reached": gaps("not reached", "unused"),
        "unreachable": gaps("unreachable"),
        "one_sided": [
            {
                "contracts": e.contracts,
                "location": asdict(e.place),
                "expression": e.text,
                "idle": e.idle,
                "proved": e.proved,
            }
            for e in coverage.one_sided
        ],
        "notes": coverage.notes,
    }
