"""A tuning as JSON. docs/json.md describes it; its keys are kept from release to release."""

from dataclasses import asdict
from typing import Any

from ...results.tuning import Trial, Tuning
from ...results.types import Result
from ..content.json_values import document, figure_json
from ..content.tuning import headline, notes
from ..content.verdicts import reason_of


def tuning_json(tuning: Tuning) -> str:
    trial, is_found = tuning.trial, tuning.is_found
    cells = {name: trial.at[name] for name in tuning.cells}
    changes = [{"name": name, "from": tuning.today[name], "to": value} for name, value in tuning.changes.items()]
    text = document(
        outcome="found" if is_found else "none exists" if tuning.none_exists else "none found",
        settings=tuning.settings if is_found else None,
        cells=cells if is_found else None,
        changes=changes if is_found else None,
        smallest=tuning.is_smallest,
        leeway={name: _leeway(asdict(each)) for name, each in tuning.leeway.items()},
        nearest_miss=None if is_found else tuning.fixed | trial.at,
        conflicts=tuning.conflicts,
        contracts=[_contract(result, trial) for result in trial.results],
        today=tuning.today,
        points=tuning.points,
        first_found=tuning.first_found,
        undecided=tuning.undecided,
        grid=tuning.size,
        summary=headline(tuning),
        notes=notes(tuning),
    )
    return text + "\n"


def _leeway(fields: dict[str, Any]) -> dict[str, Any]:
    return {key.removeprefix("is_"): value for key, value in fields.items()}


def _contract(result: Result, trial: Trial) -> dict[str, Any]:
    return {
        "id": result.id,
        "promise": result.promise,
        "known_failure": result.known_failure,
        "verdict": result.verdict,
        "holds": result.id not in trial.failing,
        "figures": list(map(figure_json, result.figures)),
        "reason": reason_of(result),
    }
