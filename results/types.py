"""What the engines report. Everything here is plain data, so it crosses processes and outlives the rules."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal, TypeAlias

from ..language.settings import Opening, Reading
from .evidence import Engine, Evidence
from .reasons import Message

Verdict: TypeAlias = Literal["proved", "tested", "refuted", "vacuous", "unknown", "error"]
Outcome: TypeAlias = Literal["still fails", "mended", "undecided", "error"]
# None, a bool, an int, a Fraction, a str, or a list or a dict of these.
Plain: TypeAlias = Any

OK, FAILED, ERROR, UNDECIDED = 0, 1, 2, 3
FORMAT = 1  # of the JSON that results are written as
MAX_ROWS_NAMED = 10
SPREAD_PERCENTILES = (5, 25, 50, 75, 95)


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def json_number(number: Fraction) -> int | str:
    return number.numerator if number.denominator == 1 else str(number)


@dataclass(frozen=True)
class TableRow:
    file: str
    sheet: str | None
    row: int
    text: str  # the whole place, with any sheet, key or line


class Fields(dict[str, Plain]):
    """A record's fields. Its `kind` tells one class of option from another."""

    kind = ""
    origin: TableRow | None = None


def _rows_in(name: str, value: Plain) -> Iterator[tuple[str, TableRow]]:
    if isinstance(value, Fields) and value.origin:
        yield name, value.origin
    elif isinstance(value, dict):
        yield from (row for key, item in value.items() for row in _rows_in(f"{name}.{key}" if name else key, item))
    elif isinstance(value, list):
        yield from (row for k, item in enumerate(value) for row in _rows_in(f"{name}[{k}]", item))


@dataclass(frozen=True)
class Place:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class DrawnValue:
    kind: str
    name: str
    value: Plain
    by: int = 0
    policy: str | None = None

    @property
    def type(self) -> str | None:
        return (self.value.kind or None) if isinstance(self.value, Fields) else None


@dataclass(frozen=True)
class Step:
    """Step 0 is the start. A step that raised has no `state`. `derived` has the properties that were read."""

    draws: list[DrawnValue]
    state: Plain
    finished: bool = True
    derived: dict[str, Plain] = field(default_factory=dict)


@dataclass(frozen=True)
class Difference:
    """A field in which a program's state is not the model's."""

    field: str
    model: Plain
    program: Plain
    is_absent: bool = False  # from the program's


@dataclass(frozen=True)
class Example:
    """Inputs, and a run that was replayed in CPython: a counterexample or a witness."""

    reason: str
    inputs: dict[str, Plain] = field(default_factory=dict)
    constants: dict[str, Plain] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    compared: list[tuple[str, Plain]] = field(default_factory=list)  # the sides of the deciding comparison
    read: tuple[str, ...] = ()  # the names that the condition uses
    place: Place | None = None
    engine: Engine | None = None
    shortest: bool = False
    loop: int | None = None  # the steps after this one can repeat for ever
    differences: list[Difference] = field(default_factory=list)  # after the last step
    rows_used: list[tuple[str, TableRow]] = field(default_factory=list)  # table rows that the deciding line read
    game: str = ""  # with the settings that are not its defaults
    too_late: int | None = None  # the step after which the claim could no longer be kept
    states_values: bool = False  # whether the reason gives the values that are `compared`, so they need no line

    @property
    def rows(self) -> list[tuple[str, TableRow]]:
        """Each row of a table that took part, once, with what it was. The later steps come first."""
        named = [*(self.inputs | self.constants).items(), *self.compared]
        drawn = [(f"{d.name} at step {k}", d.value) for k, step in enumerate(self.steps) for d in step.draws]
        given, late = ([row for pair in pairs for row in _rows_in(*pair)] for pairs in (named, drawn[::-1]))
        found: dict[TableRow, str] = {}
        for name, row in (*given, *self.rows_used, *late):
            found.setdefault(row, name)
        return [(name, row) for row, name in found.items()][:MAX_ROWS_NAMED]


@dataclass(frozen=True)
class Interval:
    """An end that is None is unbounded."""

    low: Fraction | None
    high: Fraction | None
    low_included: bool = True
    high_included: bool = True


@dataclass(frozen=True)
class Estimate:
    """A number from `low` to `high`: for certain, or with this `confidence`. An end that is a float is infinite."""

    low: Fraction | float
    high: Fraction | float
    confidence: Fraction | None = None
    sampled: Fraction | None = None  # the sample's own mean
    excluded: tuple[Fraction | float, ...] = ()  # values that it certainly does not have
    is_rough: bool = False  # the confidence assumes that the sample missed no rare and extreme outcome
    is_cut: bool = False  # it is rough because a tail was left out, and nothing was sampled

    @property
    def exact(self) -> Fraction | float | None:
        return self.low if self.low == self.high and self.confidence is None else None


@dataclass(frozen=True)
class Cell:
    """Values of the open constants that all play alike. `whole` is false if there are more than `ranges` shows."""

    ranges: dict[str, Interval | list[Plain]]
    example: dict[str, Plain]
    whole: bool = True
    value: Estimate | None = None
    safe: bool | None = None
    losing_run: Example | None = None
    opposing: tuple[str, ...] = ()  # the constants that an opponent picks
    steps: dict[str, Fraction] = field(default_factory=dict)  # between the values of each constant that has a grid


@dataclass(frozen=True)
class Topic:
    """What was measured or searched, in parts. Those with one `key` differ only in how the game is played."""

    key: str
    quantity: str
    game: str
    play: str
    policies: tuple[str, ...]
    case: str = field(default="", compare=False)  # the contract's inputs
    docstrings: tuple[tuple[str, str], ...] = field(default=(), compare=False)  # of the policies, by name


@dataclass(frozen=True)
class Search:
    """The cells that a search for a safe constant looked at. It stops at the first that is safe."""

    topic: Topic
    cells: list[Cell]
    complete: bool


@dataclass(frozen=True)
class FigureValue:
    name: str
    value: Estimate
    is_probability: bool
    best: list[Cell] = field(default_factory=list)  # where a constant was open
    cells: list[Cell] = field(default_factory=list)
    topic: Topic | None = None

    @property
    def exact(self) -> Fraction | float | None:
        return self.value.exact


@dataclass(frozen=True)
class Bar:
    value: Plain
    odds: Estimate


@dataclass(frozen=True)
class Histogram:
    """The odds of each value. Numbers come in rising order and have statistics; other values come likeliest first."""

    name: str
    bars: list[Bar]
    left_out: Fraction = Fraction(0)  # at most this much of the odds is in a tail that was cut
    games: int = 0  # if it was sampled
    mean: Estimate | None = None
    sd: Estimate | None = None
    quantiles: list[tuple[Fraction, Estimate]] = field(default_factory=list)
    endless: Estimate | None = None  # the odds of the games that have no value, as they do not end


@dataclass(frozen=True)
class Spread:
    """How a field of the state varies after one step, among the sampled `games` that got so far."""

    step: int
    games: int
    percentiles: tuple[float, ...]  # those of SPREAD_PERCENTILES


@dataclass(frozen=True)
class Course:
    """The numeric fields of a game over its steps, in sampled games. `play` says who made the decisions."""

    game: str
    play: str
    games: int
    fields: dict[str, list[Spread]]


@dataclass
class DrawSite:
    """What a line that calls `random` was seen to draw from, such as "1 to 5". `varies` says that there was more."""

    place: Place
    function: str
    ranges: list[str] = field(default_factory=list)
    varies: bool = False
    is_sampled: bool = False


@dataclass(frozen=True)
class Move:
    """An option of a decision: the figure after it under best play, and what its player gives up by it."""

    option: Plain
    value: Estimate
    cost: Estimate
    share: Fraction | None = None  # how often best play makes it, in a game with secrets


@dataclass(frozen=True)
class Seen:
    """A decision as its player met it. `chose` is None for the one that is still to be made."""

    decision: str
    sees: Plain
    chose: Plain


@dataclass(frozen=True)
class Situation:
    """A decision that optimal play meets in this `step`, after these `draws`. The first move is the one it makes."""

    step: int
    state: Plain
    draws: list[DrawnValue]
    likelihood: Fraction  # of the likeliest path to this state
    decision: str
    by: int
    moves: list[Move]
    seen: list[Seen] = field(default_factory=list)  # With secrets, this stands for the step, the state and the draws.


@dataclass
class Result:
    id: str
    promise: str
    verdict: Verdict
    place: Place | None = None
    known_failure: str | None = None
    evidence: list[Evidence] = field(default_factory=list)
    figures: list[FigureValue] = field(default_factory=list)
    counterexample: Example | None = None
    witnesses: list[Example] = field(default_factory=list)
    message: Message | None = None  # why the verdict is error, tested, unknown or vacuous
    notes: list[Message] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)  # those of --set that reached this contract
    raised: bool = False  # refuted by an exception other than the contract's own assert
    mended_by_settings: bool = False
    searches: list[Search] = field(default_factory=list)
    unloaded: bool = False  # it stands for a whole file, which could not be loaded
    lacks_something: bool = False  # it may have failed because a file or a module is missing
    unconfirmed: bool = False  # it is tested, but an earlier counterexample could not be replayed
    is_our_fault: bool = False  # two engines disagree
    readings: list[Reading] = field(default_factory=list)  # of its models, where neither it nor --set gives a value
    openings: list[Opening] = field(default_factory=list)  # Other contracts may reuse what it built, through a cache.
    is_worked_example: bool = False  # reports may fold it into one line with the others of its file
    may_rest_on_a_program: bool = False  # if so it is never cached, as the program's files are unknown
    is_cached: bool = False  # it was found by an earlier run, and none of its inputs has changed
    histograms: list[Histogram] = field(default_factory=list)
    courses: list[Course] = field(default_factory=list)

    @property
    def system(self) -> str:
        """The part of the id that names the file."""
        return self.id if self.unloaded else self.id.rpartition("/")[0]

    @property
    def name(self) -> str:
        return self.id.rpartition("/")[2]

    @property
    def state(self) -> str:
        """The verdict, with a known failure told from a new one."""
        known = self.known_failure is not None and self.verdict == "refuted" and not self.raised
        return "known failure" if known else self.verdict

    def status(self, require_proof: bool = False) -> int:
        if self.verdict in ("error", "unknown", "vacuous"):
            return {"error": ERROR, "unknown": UNDECIDED, "vacuous": FAILED}[self.verdict]
        if self.known_failure is None:
            return (
                FAILED if self.verdict == "refuted" else UNDECIDED if self.verdict == "tested" and require_proof else OK
            )
        if self.verdict == "refuted":
            return FAILED if self.raised else OK
        return OK if self.mended_by_settings else FAILED if self.verdict == "proved" else UNDECIDED


@dataclass
class Replay:
    """What became of a stored counterexample. If the contract had to be checked afresh, `why` says why."""

    outcome: Outcome
    result: Result
    why: str | None = None
    drifted: bool = False  # the rules no longer make the same draws

    @property
    def status(self) -> int:
        return {"mended": OK, "undecided": UNDECIDED}.get(self.outcome, self.result.status())


@dataclass
class Baseline:
    """The results at another commit."""

    ref: str
    commit: str
    results: list[Result]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Finding:
    """A line of a balance sheet: a figure, or else `why` there is none, and the contract that would keep it so."""

    name: str
    value: Estimate | None
    why: Message | None = None
    contract: str = ""


@dataclass(frozen=True)
class SimpleRule:
    """Policies that can be pasted. `tests` is the most questions that one of them asks."""

    source: str
    tests: int
    finding: Finding
    loss: Estimate  # beside best play


@dataclass(frozen=True)
class OptionUse:
    decision: str
    option: str  # as it is written in Python
    taken: Estimate | None  # the share of games in which it is taken at least once
    without: Finding
    loss: Estimate | None


@dataclass
class BalanceSheet:
    """`player` names the play that the options' use and the lengths are of."""

    game: str
    goal: str
    by: int
    player: str = ""
    skill: list[Finding] = field(default_factory=list)
    rules: list[SimpleRule] = field(default_factory=list)  # each longer and better than the one before
    options: list[OptionUse] = field(default_factory=list)
    seats: list[Finding] = field(default_factory=list)
    lengths: Histogram | None = None
    lengths_contract: str = ""


@dataclass
class Answer:
    """What `odds` or `safe` found. With a `status` other than OK, `message` says why."""

    status: int = OK
    figure: FigureValue | None = None
    safe: dict[str, Plain] | None = None
    cells: list[Cell] = field(default_factory=list)
    situations: list[Situation] = field(default_factory=list)
    with_full_sight: Estimate | None = None  # the figure then, where secrets change it
    evidence: list[Evidence] = field(default_factory=list)
    message: Message | None = None
    counterexample: Example | None = None
    notes: list[Message] = field(default_factory=list)
    is_cached: bool = False
    histograms: list[Histogram] = field(default_factory=list)
    draws: list[DrawSite] = field(default_factory=list)
    raises: Estimate | None = None  # the odds of it, if a simulated function can
    courses: list[Course] = field(default_factory=list)
    sheet: BalanceSheet | None = None


def worst(statuses: list[int]) -> int:
    return max(statuses, key=(OK, UNDECIDED, FAILED, ERROR).index, default=OK)
