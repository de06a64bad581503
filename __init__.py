"""Write a game's rules once in plain Python, and have its design promises proved or refuted."""

from .embedded import solve
from .language.claims import Claim
from .language.contracts import assume, contract, known_failure
from .language.core.distributions import dice, normal, weighted
from .language.core.errors import RuleproofError
from .language.core.exact_numbers import Number, round_half_up
from .language.domains import ints, lists, numbers, one_of
from .language.external.program import Program, external
from .language.figures import Distribution, Figure
from .language.game import Game, Play
from .language.given import Given
from .language.instrument.exact_rewrite import rules
from .language.model import Model, reading
from .language.players import best_play, random_play, strong_play
from .language.policies import Policy, policy
from .language.simulation.game import simulation
from .language.tables.load import table
from .language.tables.schema import column

__all__ = [
    "Claim",
    "Distribution",
    "Figure",
    "Game",
    "Given",
    "Model",
    "Number",
    "Play",
    "Policy",
    "Program",
    "RuleproofError",
    "assume",
    "best_play",
    "column",
    "contract",
    "dice",
    "external",
    "ints",
    "known_failure",
    "lists",
    "normal",
    "numbers",
    "one_of",
    "policy",
    "random_play",
    "reading",
    "round_half_up",
    "rules",
    "simulation",
    "solve",
    "strong_play",
    "table",
    "weighted",
]
