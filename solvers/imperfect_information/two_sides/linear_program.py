"""The sequence-form linear program, on HiGHS.

    maximise q[0]  subject to  E x = e,  Fᵀ q − Aᵀ x ≤ 0,  x ≥ 0

`x` is side 0's plan, `A` the payoffs, and `E` and `F` say that each information set's sequences add up to its parent.
The duals of the second group of rows are side 1's plan. HiGHS works in doubles, so its plans are only candidates.
"""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from ...native.structs import Doubles, Words
from .sequence_form import SequenceForm, Treeplex

MAX_ELIMINATION_STEPS = 2_000_000


def _constraints(side: Treeplex) -> tuple[Words, Words, Doubles]:
    """The row, the sequence and the coefficient of each entry. Row 0 is for the empty sequence."""
    rows = np.concatenate([side.owner + 1, np.arange(1, len(side.parent) + 1)])
    sequences = np.concatenate([np.arange(side.count), side.parent])
    return rows, sequences, np.concatenate([np.ones(side.count), -np.ones(len(side.parent))])


class LinearProgram:
    def __init__(self, form: SequenceForm) -> None:
        import highspy  # Only a game with secrets on two sides pays for the import.

        self.form, (mine, theirs) = form, form.sides
        self.equalities, self.columns = len(mine.parent) + 1, mine.count + len(theirs.parent) + 1
        (e_rows, e_columns, e_values), (f_rows, f_columns, f_values) = map(_constraints, form.sides)
        self._rows = np.concatenate([e_rows, self.equalities + f_columns, self.equalities + form.sequences[1]])
        self._columns = np.concatenate([e_columns, mine.count + f_rows, form.sequences[0]])
        self._signs = np.concatenate([e_values, f_values])
        scale = float(np.abs(form.weights).max()) or 1.0
        codes, inverse = np.unique(self._columns << 32 | self._rows, return_inverse=True)
        lp: Any = highspy.HighsLp()
        lp.num_col_, lp.num_row_ = self.columns, self.equalities + theirs.count
        lp.col_cost_ = -1.0 * (np.arange(self.columns) == mine.count)
        lp.col_lower_ = np.where(np.arange(self.columns) < mine.count, 0, -np.inf)
        lp.col_upper_ = np.full(self.columns, np.inf)
        lp.row_upper_ = upper = 1.0 * (np.arange(lp.num_row_) == 0)
        lp.row_lower_ = np.where(np.arange(lp.num_row_) < self.equalities, upper, -np.inf)
        lp.a_matrix_.start_ = np.searchsorted(codes >> 32, np.arange(self.columns + 1))
        lp.a_matrix_.index_ = codes & 0xFFFFFFFF
        lp.a_matrix_.value_ = np.bincount(inverse, np.concatenate([self._signs, -form.weights[form.term] / scale]))
        self._highs: Any = highspy.Highs()  # type: ignore[no-untyped-call]
        self._highspy: Any = highspy
        self.size = self.columns + self.equalities + theirs.count
        options = {"output_flag": False, "threads": 1, "small_matrix_value": 1e-12}
        options["simplex_dual_edge_weight_strategy"] = (
            1  # Devex, whose weights cost nothing to set up for a given basis
        )
        for name, value in (options | {f"{p}_feasibility_tolerance": 1e-9 for p in ("primal", "dual")}).items():
            self._highs.setOptionValue(name, value)
        self._highs.passModel(lp)

    def solve(self, max_work: int) -> tuple[Doubles, Doubles] | None:
        """None if HiGHS fails, or needs more `work` than this."""
        self._highs.setOptionValue("simplex_iteration_limit", min(max(0, max_work) // self.size, 2**31 - 1))
        if self._highs.run() == self._highspy.HighsStatus.kError:
            # A process has one pool of threads, which the user's own code may have sized.
            self._highs.setOptionValue("threads", 0)
            self._highs.run()
        solution, mine = self._highs.getSolution(), self.form.sides[0]
        if self._highs.getModelStatus() != self._highspy.HighsModelStatus.kOptimal:
            return None
        return np.array(solution.col_value[: mine.count]), -np.array(solution.row_dual[self.equalities :])

    @property
    def work(self) -> int:
        """The pivots times the size. Unlike a time, it is the same in every run."""
        return int(max(1, self._highs.getInfo().simplex_iteration_count) * self.size)

    def start_from(self, smaller: "LinearProgram", sequences: Sequence[Words], sets: Sequence[Words]) -> None:
        """Take the basis of a part of this game. The arrays give each side's numbers here for that part's."""
        old, new, status = smaller._highs.getBasis(), self._highspy.HighsBasis(), self._highspy.HighsBasisStatus
        count = self.form.sides[0].count
        columns = [status.kLower] * count + [status.kZero] * (self.columns - count)
        rows = [status.kBasic] * (self.size - self.columns)
        for statuses, known, places in (
            (columns, old.col_status, [sequences[0], np.array([count]), count + 1 + sets[1]]),
            (rows, old.row_status, [np.array([0]), 1 + sets[0], self.equalities + sequences[1]]),
        ):
            for place, each in zip(np.concatenate(places).tolist(), known, strict=True):
                statuses[place] = each
        new.col_status, new.row_status, new.valid, new.alien = columns, rows, True, False
        self._highs.setBasis(new)

    def solve_basis(self) -> tuple[list[Fraction], list[Fraction]] | None:
        """Both plans at the vertex that HiGHS stopped at, in exact numbers. None if that is too costly."""
        basis, form, basic = self._highs.getBasis(), self.form, self._highspy.HighsBasisStatus.kBasic
        columns = {k for k, status in enumerate(basis.col_status) if status == basic}
        tight = {k for k, status in enumerate(basis.row_status) if status != basic}
        terms = [-odds * payoff for odds, payoff in form.terms]
        entries = np.flatnonzero(np.isin(self._rows, list(tight)) & np.isin(self._columns, list(columns)))
        signs, term = self._signs.astype(int).tolist(), form.term.data
        by_row: dict[int, dict[int, Fraction]] = {row: defaultdict(Fraction) for row in tight}
        by_column: dict[int, dict[int, Fraction]] = {column: defaultdict(Fraction) for column in columns}
        for k, row, column in np.stack([entries, self._rows[entries], self._columns[entries]], axis=1).tolist():
            by_row[row][column] += signs[k] if k < len(signs) else terms[term[k - len(signs)]]
            by_column[column][row] = by_row[row][column]
        mine, theirs = form.sides
        primal, dual = _solve_square(by_row, 0), _solve_square(by_column, mine.count)
        if primal is None or dual is None:
            return None
        zero = Fraction()
        return [primal.get(k, zero) for k in range(mine.count)], [
            dual.get(self.equalities + k, zero) for k in range(theirs.count)
        ]


def _solve_square(equations: dict[int, dict[int, Fraction]], unit: int) -> dict[int, Fraction] | None:
    """Sparse Gaussian elimination, shortest equation first. Equation `unit` equals 1, and every other 0."""
    rows = {key: {k: value for k, value in row.items() if value} for key, row in equations.items()}
    sides, users = {key: Fraction(key == unit) for key in rows}, defaultdict[int, set[int]](set)
    for key, row in rows.items():
        for unknown in row:
            users[unknown].add(key)
    pivots, steps, lengths = [], 0, sorted((len(row), key) for key, row in rows.items())
    while rows:
        length, key = heapq.heappop(lengths)
        if key not in rows or len(rows[key]) != length:
            continue
        row = rows.pop(key)
        if not row or steps > MAX_ELIMINATION_STEPS:
            return None
        for unknown in row:
            users[unknown].discard(key)
        pivot = min(row, key=lambda unknown: len(users[unknown]))
        pivots.append((pivot, row, sides[key]))
        for other in list(users[pivot]):
            target, factor = rows[other], rows[other][pivot] / row[pivot]
            sides[other] -= factor * sides[key]
            steps += len(row) * (1 + factor.denominator.bit_length() // 64)
            for unknown, value in row.items():
                if left := target.get(unknown, 0) - factor * value:
                    target[unknown] = left
                    users[unknown].add(other)
                else:
                    del target[unknown]
                    users[unknown].discard(other)
            heapq.heappush(lengths, (len(target), other))
    solution: dict[int, Fraction] = {}
    for pivot, row, side in reversed(pivots):
        solution[pivot] = (side - sum(v * solution.get(k, 0) for k, v in row.items() if k != pivot)) / row[pivot]
    return solution
