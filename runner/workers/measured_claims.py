"""A contract's claims, each with the figures that a check worked out for it."""

from typing import NamedTuple

from ...language.claims import Claim
from ...language.contracts import Contract
from ...language.figures import Quantity
from ...results.types import FigureValue

NEGATED = {"<": ">=", "<=": ">", "==": "!=", "!=": "==", ">=": "<", ">": "<="}


class MeasuredClaim(NamedTuple):
    claim: Claim
    figures: dict[Quantity, FigureValue]


def pair_claims_with_figures(contract: Contract, figures: list[FigureValue]) -> list[MeasuredClaim]:
    """One for each case that the check got to, or none if the two do not line up, as when a figure is missing.

    A check lists its figures case by case, in the order that each claim first has them.
    """
    from ...solvers.base.labels import name_of_quantity
    from ...solvers.cases.check import FEW_CASES
    from ...solvers.dispatch import quantities_in
    from ...solvers.properties.contract_calls import call, case_count, every_case

    count, left, claims = case_count(contract), figures, []
    for inputs in every_case(contract) if count is not None and count <= FEW_CASES else ():
        if not left:
            break
        if isinstance(claim := call(contract, inputs).result, Claim):
            quantities = dict.fromkeys(quantities_in(claim))
            own = dict(zip(quantities, left, strict=False))
            if len(own) < len(quantities) or not all(f.name.startswith(name_of_quantity(q)) for q, f in own.items()):
                return []
            claims.append(MeasuredClaim(claim, own))
            left = left[len(own) :]
    return [] if left else claims
