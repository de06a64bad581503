"""Generating the machine code that lists a node's children.

`f(engine, keys, at, records, top)` reads the key at `keys[at:]`, and writes a record for each child from `records[top]`
on. It gives their number, or else below 0 the reason why it stopped.
"""

from collections.abc import Iterable

from ....compiler.automaton.locations import Automaton, Branching, Edge, Location
from ....compiler.ir.evaluate import in_order
from ....compiler.ir.terms import Term, same
from ...native.jit import call_at, inline
from ...native.llvm import Compiled
from ...native.machine_numbers import ONE, Ratio, Whole, whole
from ...native.step_codegen import DrawWriter, terms_under
from ...native.structs import Words, fields_of
from ..explore.game_graph import CHANCE, KINDS
from ..explore.situations import VISITOR_FULL, SituationLog, Situations
from ..explore.successors_python import MAX_OPTIONS
from ..explore.visitor import PACKING_TOO_NARROW, UNLISTABLE
from .key_layout import Column, KeyLayout

# The fields of a record. The denominator is set only if the reward is not 0.
WEIGHT, DRAWN, REWARD, REWARD_DENOMINATOR, KEY = range(5)


class Expander(SituationLog):
    code: int
    constants: Words
    width: int  # of a key
    location_mask: int
    records: Words
    room: int  # words in `records`
    kind: int  # of the node that was expanded last; CHANCE if it has no draw
    by: int
    column: int  # the index of a column that was too narrow, and the value that did not fit it
    misfit: int


@inline
def expand(engine: Expander, keys: Words, at: int, top: int) -> int:
    return call_at(engine.code, engine, keys, at, engine.records, top)


def compile_children(automaton: Automaton, layout: KeyLayout, situations: Situations, optimised: bool) -> Compiled:
    terms_under(root for location in automaton.locations for root in location.roots)
    writer = _ChildrenWriter(automaton, layout, situations)
    return writer.compiled("ptr %engine, ptr %keys, i64 %at, ptr %records, i64 %top", unoptimised=not optimised)


def _signed(bits: int) -> int:
    return (bits + 2**63) % 2**64 - 2**63


class _ChildrenWriter(DrawWriter):
    def __init__(self, automaton: Automaton, layout: KeyLayout, situations: Situations) -> None:
        super().__init__()
        self.layout, self.columns_of, self.situations = layout, layout.columns.of, situations
        self.has_rewards = any(_is_paid(edge) for at in automaton.locations for edge in at.edges)
        self.indexes = {column: k for k, column in enumerate(layout.columns.all)}
        self.stride, self.count = KEY + layout.words, self.cell()
        key, self.first = self.item("%keys", "%at"), self.item("%records", "%top")
        self.key = [self.load(key, k) for k in range(layout.words)]
        self.store(0, self.count)
        number = self.value(f"and i64 {self.key[0]}, {(1 << layout.columns.location_bits) - 1}")
        self.read_row(automaton.constants, self.value(f"inttoptr i64 {self._field('constants')} to ptr"))
        for location in automaton.locations:
            with self.when(self.value(f"icmp eq i64 {number}, {layout.columns.numbers[location]}")):
                self._write_location(location)

    def _field(self, name: str) -> str:
        return self.load("%engine", fields_of(Expander)[name][0])

    def _set(self, **values: str | int) -> None:
        for name, value in values.items():
            self.store(value, "%engine", fields_of(Expander)[name][0])

    def compute(self, terms: Iterable[Term]) -> None:
        for term in terms:
            is_new = term not in self.values
            super().compute([term])
            if is_new and term.op == "decision":
                self.situations.write_decision(self, term)

    def _unpack(self, column: Column) -> Whole:
        word, shift, _, low = field = self.layout.fields[column]
        held = self.value(f"and i64 {self.value(f'lshr i64 {self.key[word]}, {shift}')}, {_signed(field.mask)}")
        held = self.value(f"add i64 {held}, {low}") if low else held
        return Whole(held, max(low, column.lo), min(low + field.mask, column.hi))

    def _write_location(self, location: Location) -> None:
        for variable in in_order(location.roots):
            if variable in self.columns_of:
                num, *denom = map(self._unpack, self.columns_of[variable])
                self.values[variable] = (
                    self.test("ne", num, whole(0))
                    if variable.sort == "bool"
                    else Ratio(num, denom[0] if denom else whole(variable.den or 1))
                )
        if location.draw is None:
            self._set(kind=CHANCE)
            self._require_room(ONE)
            self._write_child(location, "1", "0")
        else:
            self._write_draw(location, location.draw)
        self.give(self.load(self.count))

    def _require_room(self, children: Whole) -> None:
        end = self.value(f"add i64 %top, {self.value(f'mul i64 {children.name}, {self.stride}')}")
        self.give_if(self.value(f"icmp sgt i64 {end}, {self._field('room')}"), VISITOR_FULL)

    def _write_draw(self, location: Location, draw: Branching) -> None:
        (first, last), weights = map(self.whole_of, draw.span), draw.weights or ()
        is_plain = all(type(w) is int and w > 0 and same(w, weights[0]) for w in weights)
        totals = None if is_plain else self.running_weights(weights, "true")
        extent = self.minus(last, first)
        self._set(kind=KINDS[draw.kind], by=self.whole_of(draw.by).name)
        self._hoist(location, draw.variable)
        self.stop_on_overflow()
        self.give_if(self.test("uge", extent, whole(MAX_OPTIONS)), UNLISTABLE)
        self._require_room(Whole(self.value(f"add i64 {extent.name}, 1")))
        with self.each(first.name, last.name) as (value, _):
            weight = "1"
            if totals:
                through = self.load(totals, self.value(f"add i64 {value}, 1"))
                weight = self.value(f"sub i64 {through}, {self.load(totals, value)}")
            with self.when(self.test("sgt", Whole(weight), whole(0))):
                lo, hi = max(first.lo, draw.variable.lo), min(last.hi, draw.variable.hi)
                self.values[draw.variable] = Ratio(Whole(value, int(min(lo, hi)), int(max(lo, hi))), ONE)
                self._write_child(location, weight, value)

    def _hoist(self, location: Location, variable: Term) -> None:
        """Compute before the loop what does not depend on the draw. A policy is asked only where its answer is used."""
        inside = {variable}
        for term in (ordered := in_order(location.roots)):
            if term.op == "decision" or any(arg in inside for arg in term.args if isinstance(arg, Term)):
                inside.add(term)
        self.compute(term for term in ordered if term not in inside)

    def _write_child(self, location: Location, weight: str, drawn: str) -> None:
        count, done = self.load(self.count), self.name()
        record = self.item(self.first, self.value(f"mul i64 {count}, {self.stride}"))
        self.store(self.value(f"add i64 {count}, 1"), self.count)
        self.store(weight, record, WEIGHT)
        self.store(drawn, record, DRAWN)
        for edge in location.edges:
            with self.when(self.truth(edge.guard)):
                self._write_edge(edge, record)
                self.jump(done)
        self.jump(done, done)

    def _write_edge(self, edge: Edge, record: str) -> None:
        if self.has_rewards:
            for k, part in enumerate(self.number(edge.reward)):
                self.store(part.name, record, REWARD + k)
        copied, packed = [0] * self.layout.words, list[tuple[Column, Whole]]()
        for variable, value in edge.values.items():
            columns = self.columns_of[variable]
            if isinstance(value, Term) and self.columns_of.get(value) is columns:
                for field in map(self.layout.fields.__getitem__, columns):
                    copied[field.word] |= field.mask << field.shift
            else:
                packed += zip(columns, self.wholes(variable, value), strict=True)
        self.stop_on_overflow()
        words = [self.value(f"and i64 {word}, {_signed(mask)}") for word, mask in zip(self.key, copied, strict=True)]
        words[0] = self.value(f"or i64 {words[0]}, {self.layout.columns.numbers[edge.target]}")
        for column, number in packed:
            word, shift, _, low = field = self.layout.fields[column]
            held = self.value(f"sub i64 {number.name}, {low}") if low else number.name
            if not low <= number.lo <= number.hi <= low + field.mask:
                with self.when(self.value(f"icmp ugt i64 {held}, {_signed(field.mask)}")):
                    self._set(column=self.indexes[column], misfit=number.name)
                    self.give(PACKING_TOO_NARROW)
            words[word] = self.value(f"or i64 {words[word]}, {self.value(f'shl i64 {held}, {shift}')}")
        for k, word_name in enumerate(words):
            self.store(word_name, record, KEY + k)


def _is_paid(edge: Edge) -> bool:
    return isinstance(edge.reward, Term) or edge.reward != 0
