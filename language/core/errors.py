"""The exceptions that ruleproof raises."""

from collections.abc import Iterable
from difflib import get_close_matches

CLOCK = (
    "reads the clock, so a verdict would hold for one moment only. Keep the time in the state, make it an input of "
    "the contract, or write a fixed time."
)


class RuleproofError(Exception):
    """The root of every error that ruleproof reports."""


class ModelError(RuleproofError):
    """A rule, policy or contract is malformed."""


class UsageError(RuleproofError):
    """A command was given something that it cannot use."""


class Stuck(RuleproofError):
    """A draw or a decision has nothing to pick from."""


class ProgramRaised(RuleproofError):
    """A program replied with an error. That counts as a rule that raises."""


class ProgramFailure(RuleproofError):
    """A program is missing, has ended, or does not keep to the protocol."""


class Discarded(BaseException):
    """An `assume` failed. It is not an `Exception`, so that a rule's own `except` lets it through."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the names nearest to a mistyped one, or else all of them."""
    names = sorted(set(known))
    near = get_close_matches(word, names)
    if near:
        return f"Did you mean {' or '.join(near)}?"
    return f"Choose from: {', '.join(names)}." if names else "There are none to choose from."
