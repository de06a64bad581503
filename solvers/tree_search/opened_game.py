"""The game that a strong player thinks about: the one that is played, with all strong players' decisions left open."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ...interpreter.play import Choice
from ...language.claims import BoundGame
from ...language.players import StrongPlay
from ...language.policies import Assignment, Player

Score = Callable[[Any], Any]  # of a state at which the game is over


@dataclass(frozen=True, eq=False)
class OpenedGame(BoundGame):
    """The strong players keep their places, so the policies that they override stay overridden."""

    @classmethod
    def of(cls, played: BoundGame) -> "OpenedGame":
        return cls(played.game, played.assignments, played.restrictions, played.strategies)

    @property
    def players(self) -> list[Player]:
        return [player for player in super().players if not isinstance(player, StrongPlay)]

    def answering(self, decision: str, by: int) -> Assignment | None:
        assignment = super().answering(decision, by)
        return None if assignment and isinstance(assignment.policy, StrongPlay) else assignment

    def score_for(self, seat: int, thinker: StrongPlay) -> Score:
        """A seat that has no strong player of its own is taken to play for the thinker's score."""
        policies = (each.policy for each in reversed(self.assignments) if each.by in (None, seat))
        score = next((policy for policy in policies if isinstance(policy, StrongPlay)), thinker).score

        def own_score(state: Any) -> Any:
            return score(state, seat)

        vars(own_score)["__wrapped__"] = score
        return own_score


def opened_draws(drawn: Iterable[Choice], player: StrongPlay) -> list[Choice]:
    """Of a step's draws in the game that is played, those that the opened game makes."""
    return [
        each
        for each in drawn
        if (isinstance(each.assignment.policy, StrongPlay) if each.assignment else not _is_mix_of(each, player))
    ]


def _is_mix_of(choice: Choice, player: StrongPlay) -> bool:
    return choice.offer.is_mix and choice.offer.name == f"mix of {player.name}"
