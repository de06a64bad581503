"""Runs one function in CPython and in every reader of the graph, and compares them."""

import ctypes
from collections import Counter
from dataclasses import is_dataclass
from fractions import Fraction
from functools import cached_property
from itertools import product

import z3

from ruleproof.compiler.ir import doubles, terms
from ruleproof.compiler.ir.evaluate import Evaluator, in_order, substitute
from ruleproof.compiler.ir.terms import Table, Term
from ruleproof.compiler.symbolic.calls import Compiler
from ruleproof.compiler.symbolic.choice_variables import from_domain, variables_of
from ruleproof.compiler.symbolic.core.concretise import concrete, terms_in
from ruleproof.compiler.symbolic.core.values import fields_of
from ruleproof.language.core.errors import Discarded
from ruleproof.language.domains import as_domain
from ruleproof.solvers.native.arithmetic import Arithmetic, row_for, values_in, width_of
from ruleproof.solvers.native.machine_numbers import NativeUnsupported
from ruleproof.solvers.smt.encoding import Encoding
from ruleproof.solvers.smt.solver import GaveUp, Session, value_in

NATIVE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)


def machine_code(variables, roots):
    """`f(row, results)`, which says whether it overflowed; or None if a constant does not fit."""
    code = Arithmetic()
    try:
        code.read_row(variables, "%row")
        for k, held in enumerate(held for root in roots for held in code.columns(root, root)):
            code.store(held, "%results", k)
    except NativeUnsupported:
        return None
    code.give(code.value(f"zext i1 {code.overflowed()} to i64"))
    return code.compiled("ptr %row, ptr %results")


def stands_for(compiled, actual):
    """Equal, and of one type all through, except that the graph's fraction may be CPython's int."""
    if type(compiled) is Fraction and type(actual) is int:
        return compiled == actual
    if type(compiled) is not type(actual):
        return False
    if is_dataclass(actual):
        return stands_for(*(tuple(fields_of(value).values()) for value in (compiled, actual)))
    if isinstance(actual, tuple):
        return len(compiled) == len(actual) and all(map(stands_for, compiled, actual))
    if isinstance(actual, frozenset):
        return sorted(map(repr, compiled)) == sorted(map(repr, actual))
    return compiled == actual


def in_cpython(function, inputs):
    try:
        return "gives", function(*inputs)
    except Discarded:
        return "discards", None
    except Exception:
        return "fails", None


class Compiled:
    """A function compiled for any value of each domain. Raises `Unsupported` if it is declined."""

    def __init__(self, function, *domains):
        self.function, self.domains = function, [as_domain(domain) for domain in domains]
        self.picks = [from_domain(domain) for domain in self.domains]
        compiler = Compiler()
        self.value, self.draws = compiler.run(lambda: self.compile(compiler)), compiler.draws
        self.variables = variables_of([*self.picks, *(draw.pick for draw in self.draws)])
        self.abnormal = abnormal = compiler.abnormal
        self.stops = {"cut": abnormal.cut, "fails": abnormal.fails, "discards": abnormal.discards}
        conditions = (term for stop in (abnormal.any, *self.stops.values()) for term in terms_in(stop))
        self.roots = list(dict.fromkeys((*terms_in(self.value), *conditions)))
        self.compared = Counter()  # how often the graph was held against each other reader

    def compile(self, compiler):
        return compiler.follow(self.function, *(pick.value for pick in self.picks))

    @cached_property
    def terms(self):
        return in_order(self.roots)

    @cached_property
    def machine(self):
        return machine_code(self.variables, self.roots)

    @cached_property
    def encoding(self):
        return Encoding(context=z3.main_ctx())

    @cached_property
    def has_doubles(self):
        return any(term.op in doubles.OPERATIONS for term in self.terms)

    def evaluator(self, inputs):
        evaluate = Evaluator({})
        for pick, value in zip(self.picks, inputs, strict=True):
            evaluate.values |= pick.locate(value, evaluate)
        return evaluate

    def in_native_code(self, evaluate):
        """None where a number does not fit."""
        try:
            given = row_for(self.variables, {variable: evaluate(variable) for variable in self.variables})
        except NativeUnsupported:
            return None
        row, results = (ctypes.c_int64 * len(given))(*given), (ctypes.c_int64 * sum(map(width_of, self.roots)))()
        if self.machine is None or NATIVE(self.machine.address)(row, results):
            return None
        return list(values_in(self.roots, results).values())

    def in_z3(self, evaluate):
        encoding = self.encoding
        model = z3.Model(encoding.context)
        for variable in self.variables:
            model.update_value(encoding(variable), encoding.scaled(evaluate(variable), variable.den))
        return [value_in(model, encoding(root), root) for root in self.roots]

    def is_possible_in_z3(self, evaluate):
        """Z3 knows only laws of rounding. They must allow what really happens, or it could prove what is false."""
        session = Session(1)
        facts = terms.all_of(terms.eq(term, evaluate(term)) for term in (*self.variables, *self.roots))
        try:
            return session.find(session(facts)) is not None
        except GaveUp:
            return True

    def check_readers(self, evaluate, inputs, with_z3):
        values = [evaluate(root) for root in self.roots]
        for term in self.terms:
            value = evaluate.values[term]
            assert terms.sort_of(value) == term.sort or (term.sort, type(value)) == ("real", int), (term, inputs)
            assert term.lo <= value <= term.hi, f"{term} leaves its bounds at {inputs}"
            assert term.den is None or term.den % value.denominator == 0, f"{term} leaves its grid at {inputs}"
        if (natively := self.in_native_code(evaluate)) is None:
            numbers = [*map(evaluate, self.terms + self.variables), *(a for term in self.terms for a in term.args)]
            numbers += [entry for table in numbers if isinstance(table, Table) for entry in table.entries]
            sizes = [abs(part) for n in numbers if not isinstance(n, Term | Table) for part in n.as_integer_ratio()]
            sizes += [term.den or 1 for term in self.terms]
            assert max(sizes) > 2**16, f"native code gives up on small numbers at {inputs}"
        assert natively in (None, values), f"native code differs at {inputs}"
        self.compared.update({"native code": natively is not None, "Z3": with_z3})
        if with_z3:
            agrees = self.is_possible_in_z3(evaluate) if self.has_doubles else self.in_z3(evaluate) == values
            assert agrees, f"Z3 differs at {inputs}"
            half = {variable: evaluate(variable) for variable in self.variables[::2]}
            assert list(map(evaluate, substitute(self.roots, half))) == values, f"substitution differs at {inputs}"

    def check_at(self, inputs, with_z3=True):
        """Assert that all agree on these inputs, and say how the call ends."""
        self.check_readers(evaluate := self.evaluator(inputs), inputs, with_z3)
        stops = [name for name, stop in self.stops.items() if evaluate(stop)]
        assert len(stops) == evaluate(self.abnormal.any), f"{stops} at {inputs}"
        if stops == ["cut"]:
            return "cut"
        self.compared["CPython"] += 1
        ending, actual = in_cpython(self.function, inputs)
        assert (stops or ["gives"]) == [ending], f"at {inputs}, CPython {ending} and the graph {stops or 'gives'}"
        compiled = None if stops else concrete(self.value, evaluate)
        assert stands_for(compiled, actual), f"at {inputs}, CPython gives {actual!r} and the graph {compiled!r}"
        return ending

    def check(self, cases=None, z3_every=1):
        """Compare on the cases, or on every one, and count their endings."""
        cases = product(*self.domains) if cases is None else cases
        return Counter(self.check_at(inputs, k % z3_every == 0) for k, inputs in enumerate(cases))
