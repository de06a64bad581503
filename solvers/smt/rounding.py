"""What Z3 is told about the operations of `ir/doubles.py`.

Bit-blasting IEEE arithmetic is thousands of times slower than real arithmetic. So a double is a real number, and
rounding, `isqrt` and the C library's functions are uninterpreted functions with laws: error bounds, and monotonicity.
Every law is true, so "no model" is a proof. A model is checked against the real functions. Where it is wrong, lemmas
that exclude it are added (counterexample-guided abstraction refinement, as in incremental linearisation).

Of the C library, the laws assume only that a result is within 4 units in the last place.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, pairwise
from typing import Any, Protocol

import z3

from ...compiler.ir import doubles, terms
from ...compiler.ir.doubles import INFINITE, LOGARITHMS, double_at
from ...compiler.ir.terms import Term, Value


class _Encoding(Protocol):
    context: Any

    def __call__(self, value: Value) -> Any: ...
    def real(self, value: Value) -> Any: ...
    def look_up(self, index: Any, entries: Sequence[int | Fraction], den: int | None) -> Any: ...


_FORMATS = {"round": (53, -1074), "round32": (24, -149)}  # the bits of a significand, and the least exponent
_MONOTONIC = ("round", "round32", "decimal", "sqrt", "isqrt", "value", "ordinal")
_RISING = (*LOGARITHMS, "exp", "pow")  # only between arguments that are `_GAP` apart
_GAP = Fraction(1, 2**36)
_STEEP = Fraction(1, 2**9)  # how far a base must be from 1, or an exponent from 0, for a power to rise across a gap
_TINY = Fraction(1, 2**140)  # above the error of any subnormal result
_OVERFLOW = 2**1024
_MAX_PAIRED = 16  # applications of one function that are all related in advance
_MAX_LANDMARKS = 24


def value_at(ordinal: int) -> Fraction:
    """The number that an ordinal stands for. It goes on rising past the largest double, so that it is total."""
    if abs(ordinal) < INFINITE:
        return Fraction(double_at(ordinal))
    return Fraction(_OVERFLOW + abs(ordinal) - INFINITE) * (1 if ordinal > 0 else -1)


def _ordinal_near(x: Fraction) -> int:
    return int(doubles.OPERATIONS["double"][0](x))


def _unit(name: str, x: Fraction) -> Fraction:
    """The distance between the floating-point numbers round `x`."""
    bits, least = _FORMATS[name]
    exponent = abs(x.numerator).bit_length() - x.denominator.bit_length()
    exponent -= abs(x) < Fraction(2) ** exponent
    return Fraction(2) ** (max(exponent + 1 - bits, least) if x else least)


def _true_result(name: str, args: Sequence[Fraction]) -> Fraction:
    x = args[0]
    if name in _FORMATS:
        return round(x / _unit(name, x)) * _unit(name, x)
    if name in ("value", "ordinal", "isqrt"):
        return value_at(int(x)) if name == "value" else Fraction(_ordinal_near(x) if name == "ordinal" else _isqrt(x))
    ordinals = [max(-doubles.LARGEST, min(_ordinal_near(arg), doubles.LARGEST)) for arg in args]
    if name == "decimal":
        return Fraction(repr(double_at(ordinals[0])))
    return value_at(doubles.apply(name, *ordinals))


def _isqrt(x: Fraction) -> int:
    return math.isqrt(max(0, int(x)))


@dataclass(eq=False)
class _Application:
    name: str
    args: list[Any]
    result: Any


class Rounding:
    def __init__(self, encoding: _Encoding) -> None:
        self.encoding = encoding
        self.functions: dict[str, Any] = {}
        self._values: dict[Term, Any] = {}
        self._landmarks: dict[int, None] = {}  # the ordinals of constants
        self._found: dict[int, tuple[Any, list[_Application] | None]] = {}  # in each assertion
        self._applications: dict[int, _Application] = {}
        self._laws: dict[object, list[Any]] = {}

    def _real(self, number: int | Fraction) -> Any:
        return z3.RealVal(str(number), self.encoding.context)

    def _call(self, name: str, *args: Any) -> Any:
        if name not in self.functions:
            whole, real = z3.IntSort(self.encoding.context), z3.RealSort(self.encoding.context)
            domain = [whole if name in ("value", "isqrt") else real] * len(args)
            self.functions[name] = z3.Function(name, *domain, whole if name in ("ordinal", "isqrt") else real)
        return self.functions[name](*args)

    def is_double(self, value: Any) -> bool:
        return isinstance(value, Term) and value in self._values

    def value(self, ordinal: Any) -> Any:
        """The real number that any integer stands for, as an ordinal."""
        if not isinstance(ordinal, Term):
            self._landmarks[ordinal] = None
            return self._real(value_at(ordinal))
        if ordinal in self._values:
            return self._values[ordinal]
        if ordinal.op == "lookup":
            entries = list(map(value_at, ordinal.args[1].entries))
            return self.encoding.look_up(self.encoding(ordinal.args[0]), entries, None)
        if ordinal.op == "ite" and not all(isinstance(arg, Term) for arg in ordinal.args):
            with suppress(RecursionError):
                return z3.If(self.encoding(ordinal.args[0]), *map(self.value, ordinal.args[1:]))
        self._landmarks |= dict.fromkeys(int(edge) for edge in (ordinal.lo, ordinal.hi) if abs(edge) < INFINITE)  # type: ignore[operator]
        return self._call("value", self.encoding(ordinal))

    def follow(self, term: Term) -> None:
        """Carry the values of doubles through an operation that only selects one, or negates it."""
        if not self._values or term.sort != "int" or not any(map(self.is_double, term.args)):
            return
        if term.op == "ite":
            self._values[term] = z3.If(self.encoding(term.args[0]), *map(self.value, term.args[1:]))
        elif term.op in ("min", "max"):
            a, b = map(self.value, term.args)
            self._values[term] = z3.If(a <= b if term.op == "min" else a >= b, a, b)
        elif term.op == "mul" and terms.same(term.args[1], -1):
            self._values[term] = -self.value(term.args[0])

    def translate(self, term: Term) -> Any:
        op = term.op
        if op == "isqrt":
            return self._call(op, self.encoding(term.args[0]))
        if op in ("ffloor", "fround", "decimal"):
            x = self.value(term.args[0])
            if op != "fround":
                return z3.ToInt(x) if op == "ffloor" else self._call(op, x)
            up = z3.ToInt(shifted := x * self._real(term.args[1]) + self._real(Fraction(1, 2)))
            return z3.If(z3.ToReal(up) == shifted, up - up % 2, up)
        result = self._result(term)
        if max(-term.lo, term.hi) == INFINITE:
            limit, past = self._real(2**128 if op == "single" else _OVERFLOW), self._real(_OVERFLOW)
            result = z3.If(result >= limit, past, z3.If(result <= -limit, -past, result))
        lo, hi = (self._real(value_at(int(edge))) for edge in (term.lo, term.hi))
        if op in doubles.LIBRARY or op == "sqrt":  # Other terms were simplified using the bounds.
            result = z3.If(result < lo, lo, z3.If(result > hi, hi, result))
        self._values[term] = result
        return self._call("ordinal", result)

    def _result(self, term: Term) -> Any:
        op = term.op
        args = [self.encoding.real(term.args[0])] if op == "double" else list(map(self.value, term.args))
        a, b = args[0], args[-1]
        if op == "fmod":
            times = z3.ToReal(z3.If(a / b < 0, -z3.ToInt(-a / b), z3.ToInt(a / b)))
            return z3.If(b == 0, self._real(0), a - b * times)
        if op in doubles.LIBRARY or op == "sqrt":
            return self._call(op, *args)
        if doubles.exact_value(term) is not None:
            return a
        exact = {"fadd": lambda: a + b, "fmul": lambda: a * b, "fdiv": lambda: z3.If(b == 0, self._real(0), a / b)}
        x, name = exact[op]() if op in exact else a, "round32" if op == "single" else "round"
        grid = doubles.unrounded_grid(op, term.args)
        if grid is None or grid > 2**40:
            return self._call(name, x)
        limit = self._real(Fraction(2 ** _FORMATS[name][0], grid))
        return z3.If(z3.And(-limit <= x, x <= limit), x, self._call(name, x))

    def applications(self, assertions: Iterable[Any]) -> list[_Application] | None:
        """Those in the assertions, inner ones first; or None if there is a quantifier, under which none is known."""
        found: dict[_Application, None] = {}
        for assertion in assertions:
            if assertion.get_id() not in self._found:
                self._found[assertion.get_id()] = assertion, self._search(assertion)
            if (own := self._found[assertion.get_id()][1]) is None:
                return None
            found |= dict.fromkeys(own)
        return list(found)

    def _search(self, assertion: Any) -> list[_Application] | None:
        context, found, seen = self.encoding.context, list[_Application](), set[int]()
        handle = context.ref()
        names = {function.get_id(): name for name, function in self.functions.items()}
        waiting: list[tuple[Any, str | None]] = [(assertion.ast, None)]
        while waiting:
            node, name = waiting.pop()
            key = z3.Z3_get_ast_id(handle, node)
            if name is not None:
                result = z3.ArithRef(node, context)
                found.append(self._applications.setdefault(key, _Application(name, result.children(), result)))
            elif key not in seen:
                seen.add(key)
                if (kind := z3.Z3_get_ast_kind(handle, node)) == z3.Z3_QUANTIFIER_AST:
                    return None
                if kind == z3.Z3_APP_AST and (count := z3.Z3_get_app_num_args(handle, node)):
                    if name := names.get(z3.Z3_get_func_decl_id(handle, z3.Z3_get_app_decl(handle, node))):
                        waiting.append((node, name))
                    waiting += [(z3.Z3_get_app_arg(handle, node, k), None) for k in range(count)]
        return found

    def laws(self, applications: Sequence[_Application], numerals: Iterable[int | Fraction]) -> Iterator[Any]:
        """What is true of each application, and of each pair of one function's."""
        large = (int(n) for n in numerals if n.denominator == 1 and 2**60 < abs(n) < INFINITE)  # type: ignore[operator]
        landmarks = list(dict.fromkeys([0, *self._landmarks, *large]))[:_MAX_LANDMARKS]
        groups: dict[str, list[_Application]] = {}
        for one in applications:
            groups.setdefault(one.name, []).append(one)
            yield from self._cached(one, self._laws_of, one)
            if one.name in ("value", "ordinal", "round", "decimal"):
                for ordinal in landmarks:
                    at = Fraction(ordinal) if one.name == "value" else value_at(ordinal)
                    yield from self._cached((one, ordinal), self._laws_at, one, [at])
        for group in groups.values():
            for pair in combinations(group, 2) if len(group) <= _MAX_PAIRED else ():
                yield from self._cached(pair, self._laws_between, *pair)
        stored, rounded = groups.get("value", []), groups.get("round", [])
        if len(stored) * len(rounded) <= _MAX_PAIRED**2:
            for one in rounded:
                for other in stored:  # A double is its own rounding.
                    is_double = z3.And(other.args[0] > -INFINITE, other.args[0] < INFINITE)
                    fixed = _Application("round", [other.result], other.result)
                    yield z3.Implies(is_double, z3.And(*self._cached((one, other), self._laws_between, one, fixed)))
        for one in groups.get("ordinal", ()):
            for other in stored if len(stored) <= _MAX_PAIRED else ():
                inverse = _Application("value", [one.result], one.args[0])
                yield from self._cached((one, other), self._laws_between, inverse, other)

    def _cached(self, key: object, make: Callable[..., Iterable[Any]], *args: Any) -> list[Any]:
        if key not in self._laws:
            self._laws[key] = list(make(*args))
        return self._laws[key]

    def _laws_of(self, one: _Application) -> Iterator[Any]:
        name, x, y = one.name, one.args[0], one.result
        if name in ("round", "round32", "decimal"):
            bits = 24 if name == "round32" else 53
            error = z3.If(x < 0, -x, x) * self._real(Fraction(1, 2**bits)) + self._real(_TINY)
            yield z3.And(x - error <= y, y <= x + error, z3.Implies(x >= 0, y >= 0), z3.Implies(x <= 0, y <= 0))
            below, above = z3.ToReal(z3.ToInt(x)), -z3.ToReal(z3.ToInt(-x))
            between = z3.And(below <= y, y <= above)
            if name == "decimal":  # It rounds to `x`, so it is no integer if `x` is none.
                between = z3.If(below == x, y == x, z3.And(below < y, y < above))
            yield z3.Implies(z3.And(-(2**bits) <= x, x <= 2**bits), between)
        elif name == "isqrt":
            yield z3.And(y >= 0, z3.Implies(x >= 0, y <= x), (y >= 1) == (x >= 1))
        elif name == "sqrt":
            yield z3.And(y >= 0, z3.Implies(x >= 1, z3.And(y >= 1, y <= x)), z3.Implies(x <= 1, z3.And(x <= y, y <= 1)))
        elif name == "pow":
            exponent = one.args[1]
            yield z3.And(z3.Implies(z3.Or(exponent == 0, x == 1), y == 1), z3.Implies(x >= 0, y >= 0))
            yield from self._laws_at(one, [Fraction(0), Fraction(1)])
            for unit in ([self._real(1), exponent], [x, self._real(0)]):
                yield from self._laws_between(one, _Application(name, unit, self._real(1)))
            yield from self._laws_between(one, _Application(name, [x, self._real(1)], self._call(name, x, 1)))
        elif name in _RISING:
            yield from self._laws_at(one, [Fraction(name != "exp")])

    def _laws_at(self, one: _Application, point: Sequence[Fraction]) -> Iterator[Any]:
        def like(expression: Any, number: Fraction) -> Any:
            return z3.IntVal(str(int(number)), expression.ctx) if expression.is_int() else self._real(number)

        known = like(one.result, _true_result(one.name, point))
        return self._laws_between(one, _Application(one.name, list(map(like, one.args, point)), known))

    def _laws_between(self, first: _Application, second: _Application) -> Iterator[Any]:
        name = first.name
        if name in _MONOTONIC:
            for a, b in ((first, second), (second, first)):
                before, after = a.args[0] <= b.args[0], a.result <= b.result
                yield before == after if name in ("value", "ordinal", "decimal") else z3.Implies(before, after)
            return
        same = [x == y for x, y in zip(first.args, second.args, strict=True)]
        yield z3.Implies(z3.And(*same), first.result == second.result)
        for a, b in ((first, second), (second, first)) if name in _RISING else ():
            x, y, gap = a.args[0], b.args[0], self._real(_GAP)
            larger = z3.And(x >= 0, y > x, y >= x * (1 + gap))
            if name != "pow":
                rises = z3.And(x > 0, larger) if name in LOGARITHMS else y >= x + gap
                yield z3.Implies(rises, self._at_most(a.result, b.result) if name == "exp" else a.result < b.result)
                continue
            p, q, steep = a.args[1], b.args[1], self._real(_STEEP)
            by_base, by_exponent = z3.And(larger, p >= steep), z3.And(q >= p + gap, y >= 1 + steep)
            rises = z3.And(z3.Or(by_base, same[0]), z3.Or(by_exponent, same[1]))
            yield z3.Implies(rises, self._at_most(a.result, b.result))
            falls = z3.Or(
                z3.And(same[1], x > 0, larger, p <= -steep), z3.And(same[0], q >= p + gap, x > 0, x <= 1 - steep)
            )
            yield z3.Implies(falls, self._at_most(b.result, a.result))

    def _at_most(self, a: Any, b: Any) -> Any:
        return z3.Or(a <= b, a <= self._real(Fraction(1, 2**1000)))

    def refine(self, applications: Sequence[_Application], model: Any) -> list[Any]:
        """Lemmas that the model breaks. There are none if it gives each application its true value."""
        lemmas: list[Any] = []
        groups: dict[str, list[tuple[list[Fraction], Fraction, _Application]]] = {}
        for one in applications:
            *args, result = (_number_in(model, part) for part in (*one.args, one.result))
            groups.setdefault(one.name, []).append((args, result, one))
            if result != _true_result(one.name, args):
                lemmas += self._lemmas_for(one, args, result)
        if lemmas:
            for group in (group for group in groups.values() if len(group) > _MAX_PAIRED):
                for (_, low, a), (_, high, b) in pairwise(sorted(group, key=lambda entry: entry[0])):
                    lemmas += self._laws_between(a, b) if low > high else ()
        return lemmas

    def _lemmas_for(self, one: _Application, args: list[Fraction], result: Fraction) -> Iterator[Any]:
        """The truth at the model's arguments, and at the arguments for which the model's result would be right."""
        name, x, y = one.name, one.args[0], one.result
        if name in _FORMATS:
            for at in {_true_result(name, [number]) for number in (args[0], result)}:
                unit, inward = _unit(name, at), _unit(name, at * (1 - Fraction(1, 2**60)))
                for low, high in ((at - (inward if at > 0 else unit), at), (at, at + (inward if at < 0 else unit))):
                    middle = (low + high) / 2
                    is_low = x <= self._real(middle) if _true_result(name, [middle]) == low else x < self._real(middle)
                    yield z3.If(is_low, y <= self._real(low), y >= self._real(high))
            if name == "round32" and args[0]:  # Its few bits let Z3 take a whole binade at once.
                unit = self._real(_unit(name, args[0]))
                within = z3.And(unit * 2**23 <= z3.If(x < 0, -x, x), z3.If(x < 0, -x, x) <= unit * 2**24)
                up = z3.ToInt(shifted := x / unit + self._real(Fraction(1, 2)))
                yield z3.Implies(within, y == unit * z3.ToReal(z3.If(z3.ToReal(up) == shifted, up - up % 2, up)))
            return
        if name == "isqrt":
            for root in {max(1, int(near) + k) for near in (result, _isqrt(args[0])) for k in (0, 1)}:
                yield (y >= root) == (x >= root * root)
            return
        points = [args]
        if name != "value":  # Its arguments are doubles, even where the model has forgotten that.
            ordinals = list(map(_ordinal_near, args))
            points = [list(map(value_at, ordinals))]
            for part, ordinal in zip(one.args, ordinals, strict=True):
                below, at, above = (self._real(value_at(ordinal + k)) for k in (-1, 0, 1))
                yield from [z3.Or(part <= below, part == at, part >= above)] if abs(ordinal) < INFINITE else []
            points += self._inverses(one, points[0], result)
        for point in points:
            yield from self._laws_at(one, point)

    def _inverses(self, one: _Application, args: list[Fraction], result: Fraction) -> list[list[Fraction]]:
        if one.name not in (*_RISING, "sqrt"):
            return []
        k = int(one.name == "pow" and not z3.is_rational_value(one.args[1]))
        span = range(-INFINITE // 2, 0) if one.name == "exp" and result < 1 else range(1, INFINITE)

        def point(ordinal: int) -> list[Fraction]:
            return [value_at(ordinal) if j == k else arg for j, arg in enumerate(args)]

        sign = -1 if one.name == "pow" and (args[0] < 1 if k else args[1] < 0) else 1
        at = span.start + bisect_left(span, sign * result, key=lambda o: sign * _true_result(one.name, point(o)))
        return [point(max(-doubles.LARGEST, min(at + step, doubles.LARGEST))) for step in (-(2**20), 0, 2**20)]

    def corrected(self, applications: Sequence[_Application], model: Any) -> list[Any]:
        """The truth about each application, at the arguments that it really has for the model's unknowns."""
        lemmas, settled = list[Any](), list[tuple[Any, Any]]()
        for one in applications:
            args = [_number_in(model, z3.substitute(arg, *settled) if settled else arg) for arg in one.args]
            result = _true_result(one.name, args)
            lemmas += self._lemmas_for(one, args, result)
            numeral = z3.IntVal(str(result), one.result.ctx) if one.result.is_int() else self._real(result)
            settled.append((one.result, numeral))
        return lemmas

    def pins(self, model: Any) -> list[Any]:
        """That each unknown keeps its value, except for those that look like ordinals, which may be a little off."""
        values = ((unknown(), model[unknown]) for unknown in model.decls() if unknown.arity() == 0)
        return [
            unknown == value
            for unknown, value in values
            if not z3.is_algebraic_value(value)
            and not (z3.is_int_value(value) and 2**60 < abs(value.as_long()) < 2**63)
        ]


def _number_in(model: Any, expression: Any) -> Fraction:
    value = model.eval(expression, model_completion=True)
    if z3.is_int_value(value):
        return Fraction(value.as_long())
    if z3.is_algebraic_value(value):  # No double is one, so any nearby fraction shows that the model is wrong.
        return Fraction(value.approx(40).as_fraction()) + Fraction(1, 3 * 10**41)
    return Fraction(value.as_fraction()) if z3.is_rational_value(value) else Fraction(1, 3)
