"""A game's automaton as one function, which describes each draw to a hook and lets it pick.

`f(stream, row, found, probe, context, 0)` starts at the node in `row`. At a draw it fills in the `probe`, and calls the
hook that is named there with the `context`. That gives a position among the draw's values, or STOP or ABORT. With no
hook the draw is random. The results are those of `playout_code`.
"""

from collections.abc import Sequence

from ...compiler.automaton.locations import Branching, Location
from ...compiler.ir.evaluate import Evaluator, in_order
from ...compiler.ir.terms import Term, Value
from ...compiler.transition_system import Outcome
from ..exhaustive.explore.hash_table import mix
from ..native.jit import inline, kernel
from ..native.llvm import Compiled
from ..native.machine_numbers import Whole, whole
from ..native.step_codegen import terms_under
from ..native.structs import Struct, Words, fields_of
from ..sampling.rng import Stream, below, weighted_position
from .playout_code import DECIDING, UNFINISHED, WORK, PlayoutCode, PlayoutWriter
from .sight import MAX_LABELS, Sight
from .tokens import OPTIONS_PATH

STOP, ABORT = -1, -2  # STOP is only for a decision, whose node is then left in the row.
EVERY_SEAT = -1
_SLOTS = 4096  # a power of two, well above MAX_LABELS
_HOOK_WORK, _TOKEN_WORK = 100, 12
_GOLDEN = 0x9E3779B97F4A7C15


class Probe(Struct):
    on_decision: int  # the address of a hook, or 0
    on_luck: int
    watched: int  # the seat whose tokens are wanted, or EVERY_SEAT

    site: int
    is_decision: int
    seat: int
    first: int
    size: int
    has_weights: int
    totals: Words  # 0, and then the running totals of the weights
    has_labels: int  # if not, a value's label is `first` plus its position
    labels: Words
    may_repeat: int  # whether two values may have one label
    tokens: Words  # three words each: the path, the label and how many times it is there
    token_count: int

    options: Words  # the distinct labels that are on offer
    option_count: int
    slots: Words  # a set of labels, in which a slot is in use if it has the latest `stamp`
    stamps: Words
    stamp: int


@inline
def weight_at(probe: Probe, position: int) -> int:
    return int(probe.totals[position + 1] - probe.totals[position]) if probe.has_weights else 1


@inline
def label_at(probe: Probe, position: int) -> int:
    return int(probe.labels[position]) if probe.has_labels else probe.first + position


@kernel
def position_of(probe: Probe, label: int) -> int:
    """Of the first value on offer that has this label, or else -1."""
    if not probe.has_labels:
        position = label - probe.first
        return position if position >= 0 and position < probe.size and weight_at(probe, position) else -1
    for position in range(probe.size):
        if probe.labels[position] == label and weight_at(probe, position):
            return position
    return -1


@kernel
def odds_of(probe: Probe, position: int) -> float:
    """Those of all the values that have the same label as the one at this position."""
    weight = weight_at(probe, position)
    for other in range(probe.size * probe.may_repeat):
        if probe.labels[other] == probe.labels[position] and other != position:
            weight += weight_at(probe, other)
    return weight / float(probe.totals[probe.size] if probe.has_weights else probe.size)


@kernel
def random_position(probe: Probe, stream: Stream, true_odds: int) -> int:
    if probe.has_weights:
        return weighted_position(stream, probe.totals, probe.size, true_odds)
    return below(stream, probe.size)


@kernel
def digest_of(tokens: Words, first: int, count: int) -> int:
    """Of so many tokens, from the word `first` on. Neither their order nor their being merged changes it."""
    digest = 0
    for k in range(count):
        if tokens[first + 3 * k + 2]:
            word = mix(tokens[first + 3 * k] * _GOLDEN, tokens[first + 3 * k + 1])
            digest += tokens[first + 3 * k + 2] * (word ^ word >> 32)
    return digest


@inline
def _is_new(probe: Probe, label: int) -> int:
    slot = mix(1, label) >> 32 & _SLOTS - 1
    while probe.stamps[slot] == probe.stamp:
        if probe.slots[slot] == label:
            return 0
        slot = slot + 1 & _SLOTS - 1
    probe.stamps[slot], probe.slots[slot] = probe.stamp, label
    return 1


@kernel
def observe(probe: Probe) -> int:
    """List a watched decision's options, add them to its tokens, and give the digest of those."""
    probe.stamp, probe.option_count = probe.stamp + 1, 0
    for position in range(probe.size):
        if weight_at(probe, position):
            label = label_at(probe, position)
            if not probe.may_repeat or _is_new(probe, label):
                at, probe.options[probe.option_count] = 3 * probe.token_count, label
                probe.tokens[at], probe.tokens[at + 1], probe.tokens[at + 2] = OPTIONS_PATH, label, 1
                probe.option_count, probe.token_count = probe.option_count + 1, probe.token_count + 1
    return digest_of(probe.tokens, 0, probe.token_count)


class ProbedCode(PlayoutCode):
    is_narrow = False

    def __init__(self, sight: Sight, scores: Sequence[Outcome], goal: Outcome | None = None) -> None:
        self.paths = sight.paths
        self.max_tokens = max(map(len, sight.paths), default=0) + MAX_LABELS
        super().__init__(sight.system, scores, goal)

    def _compile(self, scores: Sequence[Value]) -> Compiled:
        parameters = "ptr %engine, ptr %row, ptr %found, ptr %probe, ptr %context, i64 %unused"
        return _ProbedWriter(self, scores).compiled(parameters, patience=4, simplified=True)

    def new_probe(self) -> Probe:
        probe = Probe()
        probe.lengthen(3 * self.max_tokens, "tokens")
        probe.lengthen(_SLOTS, "options", "slots", "stamps")
        return probe


class _ProbedWriter(PlayoutWriter):
    def __init__(self, code: ProbedCode, scores: Sequence[Value]) -> None:
        self.paths = code.paths
        self._label_array: str | None = None
        super().__init__(code, scores)

    def _write_entry(self, location: Location) -> None:
        self.jump(self.labels[location])

    def _is_entry(self, location: Location) -> bool:
        return location is self.automaton.start or (location.draw is not None and location.draw.kind == "choose")

    def _get(self, field: str) -> str:
        return self.load("%probe", fields_of(Probe)[field][0])

    def _set(self, **fields: str | int) -> None:
        for field, value in fields.items():
            self.store(value, "%probe", fields_of(Probe)[field][0])

    def _spend(self, work: int | str) -> None:
        self._add(self.item("%found", WORK), work)

    def _write_picked(
        self, location: Location, first: Whole, size: Whole, totals: str | None, drawn: str, done: str
    ) -> None:
        draw = location.draw
        assert draw is not None and draw.site is not None
        is_decision = draw.kind == "choose"
        hook = self._get("on_decision" if is_decision else "on_luck")
        with self.when(self.value(f"icmp ne i64 {hook}, 0")):
            self._spend(_HOOK_WORK + 3 * len(draw.weights or ()))
            self._set(site=draw.site, is_decision=int(is_decision), first=first.name, size=size.name)
            self._set(has_weights=int(bool(totals)), totals=self.value(f"ptrtoint ptr {totals or 'null'} to i64"))
            if is_decision:
                self.give_if(self.test("sgt", size, whole(MAX_LABELS)), UNFINISHED)
                self._write_tokens(draw, self.paths[draw.site], size)
            self._write_labels(draw, first, size, totals)
            self.stop_on_overflow()
            position = self.call(hook, "ptr %context")
            if is_decision:
                with self.when(self.value(f"icmp eq i64 {position}, {STOP}")):
                    self._write_row(location)
                    self.give(DECIDING)
            self.give_if(self.value(f"icmp slt i64 {position}, 0"), UNFINISHED)
            self.store(self.value(f"add i64 {first.name}, {position}"), drawn)
            self.jump(done)

    def _write_tokens(self, draw: Branching, paths: list[int], size: Whole) -> None:
        seat, watched, shown = self.whole_of(draw.by).name, self._get("watched"), draw.signature[1:]
        self._set(seat=seat, token_count=len(paths))
        is_own, are_all = (self.value(f"icmp eq i64 {watched}, {each}") for each in (seat, EVERY_SEAT))
        with self.when(self.value(f"or i1 {is_own}, {are_all}")):
            self._spend(_TOKEN_WORK * len(paths) + len(terms_under(shown)))
            self._spend(self.value(f"mul i64 {size.name}, {_TOKEN_WORK}"))
            tokens = self.value(f"inttoptr i64 {self._get('tokens')} to ptr")
            for k, path in enumerate(paths):
                for offset, word in enumerate((path, *shown[2 * k : 2 * k + 2])):
                    self.store(self.whole_of(word).name, tokens, 3 * k + offset)

    def _write_labels(self, draw: Branching, first: Whole, size: Whole, totals: str | None) -> None:
        label, (low, high) = draw.signature[0], draw.span
        self._set(has_labels=0, may_repeat=0)
        if label is draw.variable:
            return
        under = in_order([label])
        is_fixed = all(term.args or term is draw.variable for term in under)
        if is_fixed and isinstance(low, int) and isinstance(high, int) and 0 <= high - low < MAX_LABELS:
            array = self.table(labels := [whole(Evaluator({draw.variable: k})(label)).lo for k in range(low, high + 1)])
            self._set(may_repeat=int(len(set(labels)) < len(labels)))
            return self._set(has_labels=1, labels=self.value(f"ptrtoint ptr {array} to i64"))
        self._label_array = array = self._label_array or self.cell(f"[{MAX_LABELS} x i64]")
        with self.when(self.test("ule", Whole(self.value(f"sub i64 {size.name}, 1")), whole(MAX_LABELS - 1))):
            self._set(has_labels=1, may_repeat=1, labels=self.value(f"ptrtoint ptr {array} to i64"))
            varying: set[Term] = {draw.variable}
            for term in under:
                if any(arg in varying for arg in term.args if type(arg) is Term):
                    varying.add(term)
            self.compute(term for term in under if term not in varying)
            with self.each("0", self.value(f"sub i64 {size.name}, 1")) as (position, _):
                is_offered = "true"
                if totals:
                    after = self.load(totals, self.value(f"add i64 {position}, 1"))
                    is_offered = self.value(f"icmp sgt i64 {after}, {self.load(totals, position)}")
                with self.when(is_offered):
                    self._spend(len(varying))
                    self.bind(draw.variable, self.value(f"add i64 {first.name}, {position}"))
                    self.store(self.whole_of(label).name, array, position)
