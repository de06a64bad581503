"""Failures that cannot be repeated, and the error for rules that give different results from the same draws."""

from ..language.core.errors import ModelError, ProgramFailure
from ..language.core.runtime import runtime


def is_unrepeatable(failure: object) -> bool:
    """Whether it can be neither shrunk nor replayed. How deep recursion can go depends on the caller's own depth."""
    return isinstance(getattr(failure, "fault", None), RecursionError | ProgramFailure)


def unrepeatable() -> ModelError:
    for use in runtime.programs.in_use.values():
        return ModelError(
            f"The same inputs and draws gave two different results. `{use.command}` may use luck or time of its own, "
            "or keep something from earlier calls. Reset it at the start of each run, and send it all its luck."
        )
    return ModelError(
        "The same inputs and draws gave two different results, so a rule depends on something else, such as "
        "the time or a value that it changes outside the state. Keep what changes in the state."
    )
