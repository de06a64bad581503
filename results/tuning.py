"""What a search for a tuning reports, as plain data. Values are spelt as `--set` takes them."""

from dataclasses import dataclass, field

from .types import FAILED, OK, Result


@dataclass(frozen=True)
class Stop:
    """A value at which these contracts were not shown to hold."""

    value: str
    contracts: list[str]


@dataclass(frozen=True)
class Leeway:
    """Where one setting can move while the others stay."""

    values: list[str]  # at which every contract was checked and held
    is_ordered: bool
    skipped: int  # how many values between the first and the last were not checked
    stops: list[Stop]
    is_settled: bool  # whether each edge was found


@dataclass(frozen=True)
class Trial:
    """A point, and the result of every chosen contract there."""

    at: dict[str, str]
    results: list[Result]
    failing: list[str]  # the ids of those that were not shown to hold


@dataclass
class Tuning:
    trial: Trial  # the nearest that suits, or else the nearest miss
    today: dict[str, str | None]
    fixed: dict[str, str]  # by --set
    points: int  # that were checked
    size: int  # of the grid
    undecided: int  # points at which no contract was refuted for certain, and not all held
    first_found: int | None = None  # how many points it took to find any that suits
    is_smallest: bool = False  # every nearer point was refuted
    none_exists: bool = False  # every point was refuted
    leeway: dict[str, Leeway] = field(default_factory=dict)
    conflicts: list[list[str]] = field(default_factory=list)
    errors: list[Trial] = field(default_factory=list)  # the points at which some contract gave one
    explicit: dict[str, list[str]] = field(default_factory=dict)  # by setting, the contracts that give it themselves
    left_out: int = 0  # contracts of the targets that were not chosen
    cells: dict[str, str] = field(default_factory=dict)  # the file and the row of each name that is a cell of a table

    @property
    def is_found(self) -> bool:
        return not self.trial.failing

    @property
    def settings(self) -> dict[str, str]:
        """All that `--set` must be given to reach the point."""
        return self.fixed | {name: value for name, value in self.trial.at.items() if name not in self.cells}

    @property
    def changes(self) -> dict[str, str]:
        return {name: value for name, value in self.trial.at.items() if value != self.today[name]}

    @property
    def status(self) -> int:
        return OK if self.is_found else FAILED
