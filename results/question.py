"""What `odds` and `safe` are asked, by the names that were typed."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Question:
    kind: Literal["safe", "probability", "mean", "distribution"]
    goal: str | None = None
    policies: tuple[str, ...] = ()
    given: str | None = None
    by: int | None = None
    with_course: bool = False
