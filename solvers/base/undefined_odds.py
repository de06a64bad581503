"""The errors for a game whose odds are not defined."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...language.claims import BoundGame
from ...language.core.errors import Discarded, ModelError
from .product import original_of


class OpenDecision(ModelError):
    pass


def no_assume(discarded: Discarded | None) -> ModelError:
    return ModelError(
        "An assume() fails here, so the odds and the options of this game are not defined. "
        "Use an `if`, or draw only from the values that are allowed."
    ).with_traceback(discarded.__traceback__ if discarded else None)


def no_odds(bound_game: BoundGame) -> ModelError:
    return ModelError(
        f"{type(original_of(bound_game).game).__name__} uses play.any, which has no odds. "
        "To ask for a figure, draw with play.roll or play.chance, or decide with play.choose."
    )


def open_decision() -> ModelError:
    return OpenDecision(
        "A decision is still open, so the figure depends on how it is made. "
        "Add .max() or .min(), or hand the decision to a policy with .playing(...)."
    )


@contextmanager
def requiring_policies(bound_game: BoundGame) -> Iterator[None]:
    """For what has no best value: a distribution, or a figure with `given`."""
    if bound_game.open:
        raise ModelError(
            f"The constant {', '.join(bound_game.open)} is still open. A distribution, or a figure with given, is of "
            "one way to play, so give it a value. In Python, that goes in .playing(...)."
        )
    try:
        yield
    except OpenDecision:
        raise ModelError(
            "A decision is still open. A distribution, or a figure with given, is of one way to play, so hand the "
            "decision to a policy. In Python, that is .playing(...)."
        ) from None
