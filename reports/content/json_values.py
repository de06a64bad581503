"""Results as JSON. docs/json.md describes the format; its keys are kept from release to release."""

import json
import math
import sys
from collections.abc import Collection
from dataclasses import asdict
from decimal import ROUND_CEILING, ROUND_FLOOR
from fractions import Fraction
from typing import Any

from ...results.evidence import Evidence
from ...results.figure_text import rounded
from ...results.listing import Catalogue
from ...results.types import (
    FORMAT,
    OK,
    Answer,
    Cell,
    DrawnValue,
    Estimate,
    Example,
    FigureValue,
    Histogram,
    Interval,
    Result,
    Situation,
    json_number,
)
from .evidence import evidence_text
from .reasons import message_text, optional_text

_DIGITS = 12


def document(**content: Any) -> str:
    return json.dumps({"format": FORMAT, **content}, indent=2, default=json_number)


def _bound(value: Fraction, direction: int) -> float:
    """A short double that is certain not to be on the wrong side of the value."""
    bound = float(rounded(value, _DIGITS, ROUND_CEILING if direction > 0 else ROUND_FLOOR))
    if math.isinf(bound):
        return math.copysign(sys.float_info.max, bound) if bound * direction < 0 else bound
    return bound if (Fraction(bound) - value) * direction >= 0 else math.nextafter(bound, direction * math.inf)


def estimate_json(estimate: Estimate) -> dict[str, Any]:
    ends = (
        end if isinstance(end, float) else _bound(end, direction)
        for end, direction in ((estimate.low, -1), (estimate.high, 1))
    )
    low, high = (end if math.isfinite(end) else None for end in ends)
    found = {"exact": None if estimate.exact is None else str(estimate.exact), "low": low, "high": high}
    if estimate.confidence is None:
        return found
    mean = None if estimate.sampled is None else float(rounded(estimate.sampled, _DIGITS))
    if estimate.is_cut:
        return {"exact": None, "low": None, "high": None, "estimate": mean}
    return {**found, "confidence": float(estimate.confidence), "estimate": mean}


def figure_json(figure: FigureValue) -> dict[str, Any]:
    best = {"best": list(map(_cell, figure.best))} if figure.best else {}
    return {"name": figure.name, **estimate_json(figure.value), **best}


def _range(span: Interval | list[Any]) -> dict[str, Any]:
    return asdict(span) if isinstance(span, Interval) else {"values": span}


def _cell(cell: Cell) -> dict[str, Any]:
    found = {
        "ranges": {name: _range(span) for name, span in cell.ranges.items()},
        "whole": cell.whole,
        "example": cell.example,
    }
    if cell.value is not None:
        return {**found, "figure": estimate_json(cell.value)}
    return {**found, "safe": cell.safe, "losing_run": example_json(cell.losing_run)}


def _draw(draw: DrawnValue) -> dict[str, Any]:
    return asdict(draw) | ({"type": draw.type} if draw.type else {})


def example_json(example: Example | None) -> dict[str, Any] | None:
    if example is None:
        return None
    return {
        "inputs": example.inputs,
        "constants": example.constants,
        "steps": [
            {"draws": list(map(_draw, step.draws)), **({"state": step.state} if step.finished else {})}
            for step in example.steps
        ],
        "reason": example.reason,
        "compared": [{"expression": side, "value": value} for side, value in example.compared],
        "location": example.place and asdict(example.place),
        "engine": example.engine,
        "shortest": example.shortest,
        "loop": example.loop,
        **({} if example.too_late is None else {"too_late": example.too_late}),
        "rows": [{"name": name, "file": row.file, "sheet": row.sheet, "row": row.row} for name, row in example.rows],
        "differences": [
            {"field": each.field, "model": each.model, **({} if each.is_absent else {"program": each.program})}
            for each in example.differences
        ],
    }


def _evidence(evidence: Evidence) -> dict[str, str]:
    return {"engine": evidence.engine, "summary": evidence_text(evidence)}


def results_json(results: list[Result], require_proof: bool, failing: Collection[str] = (), **more: Any) -> str:
    """The contracts that are `failing` do not pass, whatever their verdicts."""
    contracts = [
        {
            "id": result.id,
            "promise": result.promise,
            "verdict": result.verdict,
            "passed": result.status(require_proof) == OK and result.id not in failing,
            "known_failure": result.known_failure,
            "evidence": list(map(_evidence, result.evidence)),
            "figures": list(map(figure_json, result.figures)),
            "counterexample": example_json(result.counterexample),
            "witnesses": list(map(example_json, result.witnesses)),
            "message": optional_text(result.message),
            "notes": list(map(message_text, result.notes)),
            "settings": result.settings,
            "location": result.place and asdict(result.place),
        }
        | ({"distributions": list(map(histogram_json, result.histograms))} if result.histograms else {})
        | ({"cached": True} if result.is_cached else {})
        for result in results
    ]
    return document(contracts=contracts, **more)


def _situation(situation: Situation) -> dict[str, Any]:
    return {
        "step": situation.step,
        "state": situation.state,
        "draws": list(map(_draw, situation.draws)),
        "likelihood": str(situation.likelihood),
        "decision": situation.decision,
        "by": situation.by,
        "moves": [
            {"option": m.option, "figure": estimate_json(m.value), "cost": estimate_json(m.cost)}
            | ({} if m.share is None else {"share": str(m.share)})
            for m in situation.moves
        ],
    } | ({"seen": list(map(asdict, situation.seen))} if situation.seen else {})


def histogram_json(histogram: Histogram) -> dict[str, Any]:
    found: dict[str, Any] = {
        "name": histogram.name,
        "values": [{"value": bar.value, "probability": estimate_json(bar.odds)} for bar in histogram.bars],
        "left_out": _bound(histogram.left_out, 1),
    }
    if histogram.endless:
        found["endless"] = estimate_json(histogram.endless)
    if histogram.mean and histogram.sd:
        quantiles = [{"share": float(share), "value": estimate_json(value)} for share, value in histogram.quantiles]
        found |= {"mean": estimate_json(histogram.mean), "sd": estimate_json(histogram.sd), "quantiles": quantiles}
    return found


def answer_json(answer: Answer, odds: bool) -> str:
    found: dict[str, Any] = {"figure": answer.figure and figure_json(answer.figure)} if odds else {"safe": answer.safe}
    if answer.cells or not odds:
        found["cells"] = list(map(_cell, answer.cells))
    if answer.histograms:
        found["distributions"] = list(map(histogram_json, answer.histograms))
    if answer.draws:
        found["draws"] = [
            {"location": asdict(site.place), "function": site.function, "ranges": site.ranges, "varies": site.varies}
            for site in answer.draws
        ]
    if answer.raises:
        found |= {"raises": estimate_json(answer.raises), "counterexample": example_json(answer.counterexample)}
    if answer.with_full_sight:
        found["with_full_sight"] = estimate_json(answer.with_full_sight)
    if answer.situations:
        found["situations"] = list(map(_situation, answer.situations))
    if answer.evidence:
        found["evidence"] = list(map(_evidence, answer.evidence))
    if answer.is_cached:
        found["cached"] = True
    if answer.message:
        found |= {"message": message_text(answer.message), "counterexample": example_json(answer.counterexample)}
    return document(**found, notes=list(map(message_text, answer.notes)))


def listing_json(catalogues: list[tuple[str, Catalogue]]) -> str:
    contracts = [
        {"id": c.id, "promise": c.promise, "known_failure": c.known_failure, "location": c.place and asdict(c.place)}
        for _, catalogue in catalogues
        for c in catalogue.contracts
    ]
    models = [
        {
            "name": model.name,
            "settings": [
                {"name": s.name, "default": s.default, "values": s.choices, "reading": s.is_reading}
                for s in model.settings
            ],
        }
        for _, catalogue in catalogues
        for model in catalogue.models
    ]
    return document(
        contracts=contracts,
        models=models,
        policies=[asdict(policy) for _, catalogue in catalogues for policy in catalogue.policies],
        errors=[problem for _, c in catalogues for problem in (c.failure, *c.broken.values()) if problem],
    )
