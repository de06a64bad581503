"""A tuning in a designer's words."""

from ...results.tuning import Leeway, Tuning
from ...results.types import counted
from .sections import listed
from .verdicts import reason_of, settings_text


def headline(tuning: Tuning) -> str:
    count = len(tuning.trial.results)
    hold = (
        "the contract holds" if count == 1 else "both contracts hold" if count == 2 else f"all {count:,} contracts hold"
    )
    if tuning.none_exists:
        return f"There is no point of this grid at which {hold}."
    if not tuning.is_found:
        return f"No point was found at which {hold}. One may still exist."
    if not tuning.changes:
        return f"Nothing needs to change: {hold} today."
    return f"With {settings_text(tuning.changes)}, {hold}."


def setting_table(tuning: Tuning) -> tuple[list[str], list[list[str]]]:
    headings = [
        "setting",
        "today",
        *(["tuned", "can move alone", "stopped by"] if tuning.is_found else ["nearest miss"]),
    ]
    rows = []
    for name, value in tuning.trial.at.items():
        rows.append([name, tuning.today[name] or "?", value])
        if leeway := tuning.leeway.get(name):
            rows[-1] += [_leeway_text(leeway), _stops_text(leeway)]
    return headings, rows


def _leeway_text(leeway: Leeway) -> str:
    values = leeway.values
    if len(values) == 1:
        return "no" if leeway.is_settled else "not known"
    text = f"{values[0]} to {values[-1]}" if leeway.is_ordered else listed(values, "or")
    remarks = [f"{leeway.skipped:,} between not checked"] * bool(leeway.skipped)
    remarks += ["perhaps more"] * (not leeway.is_settled)
    return f"{text} ({'; '.join(remarks)})" if remarks else text


def _stops_text(leeway: Leeway) -> str:
    """The values that the same contracts stop share a mention of them."""
    values: dict[str, list[str]] = {}
    for stop in leeway.stops:
        first, *others = (each.rpartition("/")[2] for each in stop.contracts)
        values.setdefault(f"{first} and {len(others):,} more" if others else first, []).append(stop.value)
    return "; ".join(f"{contracts} at {listed(stopped)}" for contracts, stopped in values.items())


def conflict_lines(tuning: Tuning) -> list[str]:
    where = "no point of the grid" if tuning.points == tuning.size else "no point that was checked"
    held = "was shown to hold" if tuning.undecided else "held"
    return [
        f"{ids[0]} {held} at {where}."
        if len(ids) == 1
        else f"{listed(ids)} conflict: each held somewhere, but together they held at {where}."
        for ids in tuning.conflicts
    ]


def summary(tuning: Tuning) -> str:
    checked = f"{tuning.points:,} of {counted(tuning.size, 'point')} checked."
    if not tuning.is_found:
        return checked + " To go on from here, raise --max-points." * (tuning.points < tuning.size)
    if not tuning.changes or None in tuning.today.values():
        return checked
    if tuning.is_smallest:
        return f"{checked} No smaller change on this grid works."
    return f"{checked} This is the smallest change that was found, and a smaller one may exist."


def next_step(tuning: Tuning, command: str) -> str:
    edits = [f"{value} in {tuning.cells[name]}" for name, value in tuning.changes.items() if name in tuning.cells]
    first = f", write {'; '.join(edits)}, and run" if edits else ""
    return f"No file was changed. To see this point{first}: {command}"


def notes(tuning: Tuning) -> list[str]:
    found = [
        f"{name} has no one default, so no value was preferred. If several models have it, name one: Model.{name}."
        for name, value in tuning.today.items()
        if value is None
    ]
    found += [f"{name} gave way to the value that is given in {listed(ids)}." for name, ids in tuning.explicit.items()]
    if tuning.undecided:
        found.append(f"{counted(tuning.undecided, 'point')} could be neither accepted nor ruled out.")
    for trial in tuning.errors[:1]:
        result = next(each for each in trial.results if each.verdict == "error")
        found.append(
            f"{counted(len(tuning.errors), 'point')} gave an error, as {result.id} did at {settings_text(trial.at)}: "
            f"{reason_of(result)}"
        )
    if tuning.is_found and tuning.changes and tuning.left_out:
        found.append(f"The change may break the {counted(tuning.left_out, 'contract')} that -k left out.")
    return found
