"""Code generation for a contract's inputs: one nest of loops that runs the contract on each point of a box.

Each term is computed in the outermost loop that has all its variables. The contract's own loops run as cycles, in the
innermost. A case that native code cannot settle, since it overflows, reaches a cut or loops for too long, is recorded
for CPython.
"""

import ctypes
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from ....compiler.cyclic_loops import BackEdge, LoopHead
from ....compiler.ir import terms
from ....compiler.ir.evaluate import default_of
from ....compiler.ir.terms import Term, Truth, Value
from ....compiler.transition_system import Promise
from ...native.arithmetic import Arithmetic, width_of
from ...native.machine_numbers import NativeUnsupported, Whole, whole
from ...native.step_codegen import terms_under
from .boxes import Box, remainder

_MAX_RECORDS = 256  # of one run
_MAX_ROUNDS = 1_000_000  # of all the loops of one case
_MAX_MAGNITUDE = 2**62  # of an input with no bound
_CASES, _WORK, _RECORDS = range(3)  # the columns of the tally


class Finding(IntEnum):
    PASSES = 0  # recorded only for the first case of a run that gets as far as the condition
    FAILS = 1
    UNSETTLED = 2


@dataclass(frozen=True)
class Axis:
    """An integer variable of the inputs. Where it is not `used`, as past the end of a list, it keeps its default."""

    variable: Term
    used: Truth


@dataclass
class BoxRun:
    cases: int
    work: int  # in terms evaluated
    records: list[tuple[Finding, dict[Term, int]]]
    left: list[Box]


class BoxCode:
    def __init__(self, promise: Promise) -> None:
        picks = promise.inputs.values()
        self.axes = [Axis(variable, pick.used.get(variable, True)) for pick in picks for variable in pick.variables]
        self.variables = [axis.variable for axis in self.axes]
        if not self.axes or any(variable.sort != "int" for variable in self.variables):
            raise NativeUnsupported("the inputs cannot be listed")
        self.space: Box = tuple(_span(variable) for variable in self.variables)
        self._code = _NestWriter(promise, self.axes).compiled(
            "ptr %box, ptr %point, ptr %records, ptr %tally, i64 %fuel"
        )
        self._function = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * 4, ctypes.c_int64)(self._code.address)

    def run(self, box: Box, fuel: int) -> BoxRun:
        """Go through the box, until a case fails, the records are full, or the work is past `fuel`."""
        size = len(box)
        sides = (ctypes.c_int64 * (2 * size))(*(end for side in box for end in side))
        point, records, tally = ((ctypes.c_int64 * length)() for length in (size, _MAX_RECORDS * (size + 1), 3))
        depth = self._function(sides, point, records, tally, fuel)
        rows = (records[k * (size + 1) : (k + 1) * (size + 1)] for k in range(tally[_RECORDS]))
        found = [(Finding(row[0]), dict(zip(self.variables, row[1:], strict=True))) for row in rows]
        return BoxRun(tally[_CASES], tally[_WORK], found, remainder(box, point[:depth]))


def _span(variable: Term) -> tuple[int, int]:
    lo, hi = variable.lo, variable.hi
    first, last = -_MAX_MAGNITUDE if isinstance(lo, float) else lo, _MAX_MAGNITUDE if isinstance(hi, float) else hi
    if first > last:
        raise NativeUnsupported("the inputs need more than 64 bits")
    return whole(int(first)).lo, whole(int(last)).lo


class _NestWriter(Arithmetic):
    """The function returns how many coordinates of `point` say where it stopped, or 0 if it finished the box."""

    def __init__(self, promise: Promise, axes: Sequence[Axis]) -> None:
        super().__init__()
        self.axes, self.loops, abnormal = axes, promise.loops, promise.abnormal
        finished = terms.not_(abnormal.any)
        self.wrong = terms.or_(abnormal.fails, terms.and_(finished, terms.not_(promise.holds)))
        self.cut, self.checked = abnormal.cut, terms.and_(finished, promise.checked)
        roots: list[Value] = [self.wrong, self.cut, self.checked, *(axis.used for axis in axes)]
        roots += [value for site in self.loops for value in (site.when, *site.values.values())]
        self.depths = {axis.variable: depth for depth, axis in enumerate(axes, 1)}
        self.depths |= {variable: len(axes) + 1 for site in self.loops for variable in site.values}
        self.terms_at: dict[int, list[Term]] = defaultdict(list)
        for term in terms_under(roots):
            if term.op != "var":
                self.depths[term] = max(self.depths[arg] for arg in term.args if isinstance(arg, Term))
                self.terms_at[self.depths[term]].append(term)
            elif term not in self.depths:  # It is left over from an attempt at a loop that was thrown away.
                self.depths[term] = 0
                self._assign({term: self._cells_with(term, default_of(term))})
        self.tally = [self.cell() for _ in range(3)]
        self.is_reached, self.is_stopping, self.rounds = self.cell(), self.cell(), self.cell()
        for cell in (*self.tally, self.is_reached, self.is_stopping):
            self.store(0, cell)
        self.compute(self.terms_at[0])
        self._write_axis(1)
        self._finish(0)

    def _add(self, cell: str, amount: int) -> Whole:
        self.store(total := self.value(f"add i64 {self.load(cell)}, {amount}"), cell)
        return Whole(total)

    def _finish(self, depth: int) -> None:
        for column, cell in enumerate(self.tally):
            self.store(self.load(cell), "%tally", column)
        self.give(depth)

    def _side(self, axis: Axis) -> tuple[Whole, Whole, str]:
        """The box's ends on an axis, and whether its default lies between them."""
        column, default = 2 * self.depths[axis.variable] - 2, whole(default_of(axis.variable))
        first, last = Whole(self.load("%box", column)), Whole(self.load("%box", column + 1))
        return first, last, self.value(f"and i1 {self.test('sle', first, default)}, {self.test('sle', default, last)}")

    def _write_axis(self, depth: int) -> None:
        axis, overflowed = self.axes[depth - 1], self.overflowed()
        first, last, _ = self._side(axis)
        if axis.used is not True:
            default = whole(default_of(axis.variable))
            first, last = (self.select(self.truth(axis.used), end, default) for end in (first, last))
        with self.each(first.name, last.name) as (current, _):
            self.do(f"store i1 {overflowed}, ptr {self._overflow}")
            self.store(current, "%point", depth - 1)
            self.bind(axis.variable, current)
            self.compute(self.terms_at[depth])
            self._add(self.tally[_WORK], len(self.terms_at[depth]) + 1)
            done = self.name()
            for later in self.axes[depth:]:  # An axis that is not used belongs to the box that has its default.
                if isinstance(later.used, Term) and self.depths[later.used] == depth:
                    is_inside = self.value(f"or i1 {self.truth(later.used)}, {self._side(later)[2]}")
                    self.branch(is_inside, self.name(), done)
            if depth < len(self.axes):
                self._write_axis(depth + 1)
            else:
                self._write_case(done)
            self.jump(done, done)
            is_spent = self.value(f"icmp sgt i64 {self.load(self.tally[_WORK])}, %fuel")
            is_stopping = self.value(f"icmp ne i64 {self.load(self.is_stopping)}, 0")
            with self.when(self.value(f"or i1 {is_spent}, {is_stopping}")):
                self._finish(depth)

    def _write_case(self, done: str) -> None:
        unsettled = self.name()
        self._add(self.tally[_CASES], 1)
        self._write_loops(unsettled)
        wrong, cut, checked = map(self.truth, (self.wrong, self.cut, self.checked))
        self._add(self.tally[_WORK], len(self.terms_at[len(self.axes) + 1]))
        self._leave_if(self.value(f"or i1 {cut}, {self.overflowed()}"), unsettled)
        with self.when(wrong):
            self._record(Finding.FAILS)
            self.store(1, self.is_stopping)
            self.jump(done)
        is_first = self.value(f"icmp eq i64 {self.load(self.is_reached)}, 0")
        with self.when(self.value(f"and i1 {is_first}, {checked}")):
            self.store(1, self.is_reached)
            self._record(Finding.PASSES)
        self.jump(done, unsettled)
        self._record(Finding.UNSETTLED)

    def _leave_if(self, condition: str, label: str) -> None:
        self.branch(self.value(f"xor i1 {condition}, true"), self.name(), label)

    def _record(self, finding: Finding) -> None:
        size = len(self.axes)
        row = self.item("%records", self.value(f"mul i64 {self.load(self.tally[_RECORDS])}, {size + 1}"))
        self.store(finding.value, row)
        for k in range(size):
            self.store(self.load("%point", k), row, k + 1)
        with self.when(self.test("eq", self._add(self.tally[_RECORDS], 1), whole(_MAX_RECORDS))):
            self.store(1, self.is_stopping)

    def _cells_with(self, variable: Term, value: Value, row: str | None = None) -> str:
        row = row or self.cell(f"[{width_of(variable)} x i64]")
        for k, column in enumerate(self.columns(variable, value)):
            self.store(column, row, k)
        return row

    def _assign(self, rows: dict[Term, str]) -> None:
        for variable, row in rows.items():
            self.read_row([variable], row)

    def _write_loops(self, unsettled: str) -> None:
        """A head dominates all that follows it, so the terms after a loop have the values of its last round."""
        heads: dict[LoopHead, tuple[str, dict[Term, str], int]] = {}
        self.store(0, self.rounds)
        for site in self.loops:
            if not isinstance(site, BackEdge):
                rows = {variable: self._cells_with(variable, value) for variable, value in site.values.items()}
                heads[site] = (label := self.name()), rows, len(self.values)
                self.jump(label, label)
                self._assign(rows)
                continue
            label, rows, known = heads[site.head]
            repeats = self.truth(site.when)
            for variable, value in site.values.items():
                self._cells_with(variable, value, rows[variable])
            size = len(self.values) - known + 1
            with self.when(repeats):
                self._add(self.tally[_WORK], size)
                is_long = self.test("sgt", self._add(self.rounds, 1), whole(_MAX_ROUNDS))
                self._leave_if(self.value(f"or i1 {is_long}, {self.overflowed()}"), unsettled)
                self.jump(label)
