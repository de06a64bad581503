"""A sweep as JSON and as CSV. docs/sweep.md describes both; their keys are kept from release to release."""

import csv
import io
import re
from dataclasses import asdict
from typing import Any

from ..content.json_values import document, figure_json
from ..content.reasons import message_text
from ..content.sweep_report import FAILING, HOLDING, Point, Series, Sweep
from ..content.values import printable
from ..content.verdicts import reason_of

_FIGURE_COLUMNS = ("exact", "low", "high", "confidence", "estimate")
_COLUMNS = ("verdict", "holds", "known_failure", "reached", "explicit", "figure", *_FIGURE_COLUMNS, "reason")
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?(e[-+]?\d+)?")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE_OR_TIME = re.compile(rf"\d+( ?[-/:] ?\d+)+|{_MONTH}[-/ ]?\d+|\d+[-/ ]?{_MONTH}", re.IGNORECASE)


def sweep_json(sweep: Sweep) -> str:
    return document(over=sweep.over, settings=sweep.settings, contracts=list(map(_series, sweep.series))) + "\n"


def _series(series: Series) -> dict[str, Any]:
    contract = series.contract
    return {
        "id": contract.id,
        "promise": contract.promise,
        "known_failure": contract.known_failure,
        "location": contract.place and asdict(contract.place),
        "reached": series.reached,
        "explicit": series.explicit,
        "bands": [{"state": b.state, "holds": _holds(b.state), "values": b.values} for b in series.bands],
        "points": list(map(_point, series.points)),
    }


def _point(point: Point) -> dict[str, Any]:
    return {
        "at": point.at,
        "verdict": point.result.verdict,
        "state": point.state,
        "holds": _holds(point.state),
        "figures": list(map(figure_json, point.result.figures)),
        "reason": reason_of(point.result),
        "notes": list(map(message_text, point.result.notes)),
    }


def _holds(state: str) -> bool | None:
    return True if state in HOLDING else False if state in FAILING else None


def sweep_csv(sweep: Sweep) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    names = (f"setting.{name}" if name in ("contract", *_COLUMNS) else name for name in sweep.over)
    writer.writerow(map(_cell, ["contract", *names, *_COLUMNS]))
    for series in sweep.series:
        reach = " ".join(series.reached), " ".join(series.explicit)
        for point in series.points:
            verdict = point.result.verdict, _holds(point.state), point.state == "known failure"
            for figure in list(map(figure_json, point.result.figures)) or [{}]:
                numbers = map(figure.get, ("name", *_FIGURE_COLUMNS))
                row = series.contract.id, *point.at.values(), *verdict, *reach, *numbers, reason_of(point.result)
                writer.writerow(map(_cell, row))
    return text.getvalue()


def _cell(value: object) -> str:
    """Text that a spreadsheet would run as a formula, or read as a date like 10/27, gets a leading apostrophe."""
    text = "" if value is None else str(value).lower() if isinstance(value, bool) else printable(str(value))
    formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _NEGATIVE_NUMBER.fullmatch(text)
    return f"'{text}" if formula or _DATE_OR_TIME.fullmatch(text) else text
