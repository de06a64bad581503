"""Checking contracts whose files were also imported in doubles, for rules that compute a table on import."""

from collections.abc import Mapping
from dataclasses import replace

from ...language.contracts import Contract
from ...results.analysis import Drift, Floats
from ...results.stored_counterexample import StoredCounterexample
from ...results.types import Example
from ...solvers.base.context import CheckContext
from ...solvers.check import check
from ...solvers.properties.contract_calls import case_count
from ...solvers.replay import rerun
from .check import MAX_LISTED, MAX_STATES
from .comparison_probes import ComparisonProbes
from .differential_run import probed_run


def _counterexample(contract: Contract, name: str, context: CheckContext) -> Example | None:
    options, cases = context.options, min(case_count(contract) or 0, MAX_LISTED)
    listing = replace(options, engine="exhaustive", max_states=options.max_states or max(cases, MAX_STATES))
    result = check(contract, name, listing, context.progress)
    if result.verdict not in ("proved", "refuted"):
        result = check(contract, name, replace(listing, engine="fuzz"), context.progress)
    return result.counterexample if result.verdict == "refuted" else None


def add_import_failures(
    found: Floats,
    exact: Mapping[str, Contract],
    doubled: Mapping[str, Contract],
    probes: ComparisonProbes,
    context: CheckContext,
) -> None:
    """The `doubled` contracts are from files that were imported in doubles."""
    settled = {*found.undecided, *(drift.contract for drift in found.drifts if drift.fails)}
    for name in (name for name in doubled if name not in settled):
        with probed_run(probes, doubles=True), probes.logging(None):
            example = _counterexample(doubled[name], name, context)
        if example is None:
            continue
        with probed_run(probes, doubles=False) as exact_log:
            rerun(StoredCounterexample.of(example), exact[name], context.options)
        with probed_run(probes, doubles=True) as log:
            rerun(StoredCounterexample.of(example), doubled[name], context.options)
        place, splits = probes.first_divergence(exact_log, log)
        found.drifts.append(Drift(name, True, replace(example, compared=[]) if splits else example, place, splits))
