"""Recording the calls of policies with open constants, to learn which other constants would play alike.

A situation is one call: the decision's index, its answer, and its inputs. Rows with a negative index are for others'
use.
"""

from collections.abc import Iterable, Sequence
from functools import cache

from ....compiler.ir import terms
from ....compiler.ir.evaluate import substitute
from ....compiler.ir.terms import Term, Truth, Value
from ....compiler.policy_conditions import decisions_in
from ...native.arithmetic import Arithmetic, values_in, width_of
from ...native.jit import kernel
from ...native.structs import Struct, Words
from .hash_table import HashTable, intern, table_for

VISITOR_FULL = -5  # why a step stops when one of its engine's own buffers is full


class SituationLog(Struct):
    asked: HashTable

    def grow_situations(self) -> bool:
        """Enlarge `asked` if it is full, and return whether it was."""
        if is_full := self.asked.count == self.asked.capacity:
            self.asked.reserve(4 * self.asked.capacity)
        return is_full


@kernel
def _record(log: SituationLog, situation: Words) -> int:
    if log.asked.count == log.asked.capacity:
        return VISITOR_FULL
    return intern(log.asked, situation, 0)


class Situations:
    """The decisions under some roots. The code that it writes finds its log in the parameter `%engine`."""

    def __init__(self, roots: Iterable[Value], constants: list[Term], others: Sequence[Sequence[Term]] = ()) -> None:
        self.inputs = decisions_in(roots, constants) if constants else {}
        self.decisions = list(self.inputs)
        self.width = 2 + max((sum(map(width_of, each)) for each in (*self.inputs.values(), *others)), default=0)
        self._condition = cache(self._condition_of)

    def new_table(self) -> HashTable:
        return table_for(self.width, 1024)

    def write_decision(self, code: Arithmetic, decision: Term) -> None:
        with code.when(code.truth(decision.args[1])):
            self.write(code, self.decisions.index(decision), [decision, *self.inputs[decision]])

    def write(self, code: Arithmetic, index: int, recorded: Sequence[Term]) -> str:
        """Gives the number of the row."""
        array = code.cell(f"[{self.width} x i64]")
        columns = [str(index), *(held for term in recorded for held in code.columns(term, term))]
        for k, held in enumerate([*columns, *["0"] * (self.width - len(columns))]):
            code.store(held, array, k)
        number = code.call(_record.address, "ptr %engine", f"ptr {array}")
        code.give_if(code.value(f"icmp slt i64 {number}, 0"), number)
        return number

    def conditions(self, logs: Iterable[SituationLog]) -> list[Truth]:
        """What the open constants must satisfy to give the same answers in the situations that were met."""
        tables = (log.asked.rows() for log in logs)
        situations = {tuple(row) for rows in tables for row in rows[rows[:, 0] >= 0].tolist()}
        return list(map(self._condition, sorted(situations)))

    def _condition_of(self, situation: tuple[int, ...]) -> Truth:
        decision = self.decisions[situation[0]]
        (answer,) = substitute([decision.args[0]], values_in(self.inputs[decision], situation[2:]))
        return terms.eq(answer, situation[1])
