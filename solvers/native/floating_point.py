"""Lowering the operations of `ir/doubles.py` to the processor's arithmetic, and to the C library that `math` calls.

No instruction has a fast-math flag, so LLVM neither fuses nor reorders them. A result that 64 bits cannot hold exactly
sets the flag `overflowed`, as in integer arithmetic.
"""

import ctypes
import math
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from ...compiler.ir import doubles
from ...compiler.ir.terms import Term, Value
from .llvm import Assembly
from .machine_numbers import INT64_MAX, INT64_MIN, ONE, NativeUnsupported, Ratio, Whole, too_large

_MAX_PLACES = 18  # of a decimal, so that its denominator has 64 bits
_MAX_SHIFT = 120  # of a double's significand, in 128 bits
_PROBES = (0.1, 0.7, 1.15, 2.0, 3.3, 17.0, 123.456)


@cache
def library_function(name: str) -> int:
    """The address of the C function behind one of `math`."""
    count = 2 if name in ("pow", "fmod") else 1
    for library in ["ucrtbase"] if sys.platform == "win32" else [getattr(math, "__file__", None), None]:
        with suppress(OSError, AttributeError):
            function = ctypes.CFUNCTYPE(*[ctypes.c_double] * (count + 1))((name, ctypes.CDLL(library)))
            if all(function(*(x, 1.7)[:count]) == getattr(math, name)(*(x, 1.7)[:count]) for x in _PROBES):
                return ctypes.cast(function, ctypes.c_void_p).value or 0
    raise NativeUnsupported(f"the C function behind math.{name} was not found")


def _literal(x: float) -> str:
    return f"0x{struct.unpack('<Q', struct.pack('<d', x))[0]:016X}"


class FloatingPoint:
    def __init__(
        self,
        code: Assembly,
        number: Callable[[Value], Ratio],
        overflow_if: Callable[[str], None],
        decoded: dict[str, str],
    ) -> None:
        self.code, self.number, self.overflow_if, self.decoded = code, number, overflow_if, decoded

    def formula(self, term: Term) -> Ratio:
        op, first = term.op, self.number(term.args[0])
        if op == "double":
            return self._ordinal(term, self._nearest(first))
        if op == "isqrt":
            return self._isqrt(first.num)
        if op == "decimal":
            return self._decimal(first.num)
        if op in ("ffloor", "fround"):
            x = self._double(first.num)
            return self._integer(term, self._call("floor", x) if op == "ffloor" else self._round(x, term.args[1]))
        read = self._decode if op in doubles.LIBRARY else self._double
        return self._ordinal(term, self._function(op, [read(self.number(arg).num) for arg in term.args]))

    def _function(self, op: str, args: list[str]) -> str:
        code = self.code
        if op == "single":
            return code.value(f"fpext float {code.value(f'fptrunc double {args[0]} to float')} to double")
        if op in ("fadd", "fmul"):
            return code.value(f"{op} double {args[0]}, {args[1]}")
        if op == "fdiv":
            return self._or_zero(f"one double {args[1]}, 0.0", code.value(f"fdiv double {args[0]}, {args[1]}"))
        if op == "sqrt":
            result = self._call("sqrt", *args)
        else:
            result = code.call(library_function(op), *(f"double {arg}" for arg in args), kind="double")
        return self._or_zero(f"ord double {result}, 0.0", result)

    def _call(self, intrinsic: str, *args: str) -> str:
        return self.code.value(f"call double @llvm.{intrinsic}.f64({', '.join(f'double {arg}' for arg in args)})")

    def _or_zero(self, test: str, x: str) -> str:
        return self.code.value(f"select i1 {self.code.value(f'fcmp {test}')}, double {x}, double 0.0")

    def _double(self, ordinal: Whole) -> str:
        return self.decoded.get(ordinal.name) or self._decode(ordinal)

    def _decode(self, ordinal: Whole) -> str:
        if ordinal.lo == ordinal.hi:
            return _literal(doubles.double_at(ordinal.lo))
        return self.code.value(f"bitcast i64 {self._reflect(ordinal.name)} to double")

    def _reflect(self, word: str) -> str:
        """From sign and magnitude to two's complement, or back."""
        code = self.code
        reflected = code.value(f"sub i64 {INT64_MIN}, {word}")
        return code.value(f"select i1 {code.value(f'icmp slt i64 {word}, 0')}, i64 {reflected}, i64 {word}")

    def _ordinal(self, term: Term, x: str) -> Ratio:
        name = self._reflect(self.code.value(f"bitcast double {x} to i64"))
        self.decoded[name] = x
        return Ratio(Whole(name, int(term.lo), int(term.hi)), ONE)

    def _nearest(self, number: Ratio) -> str:
        code = self.code
        top, bottom = (code.value(f"sitofp i64 {part.name} to double") for part in number)
        if number.denom == ONE:
            return top
        for part in number:
            if max(-part.lo, part.hi) > doubles.EXACT_INTS:
                shifted = code.value(f"add i64 {part.name}, {doubles.EXACT_INTS}")
                self.overflow_if(code.value(f"icmp ugt i64 {shifted}, {2 * doubles.EXACT_INTS}"))
        return code.value(f"fdiv double {top}, {bottom}")

    def _require_below(self, x: str, limit: int) -> None:
        self.overflow_if(self.code.value(f"fcmp uge double {self._call('fabs', x)}, {_literal(limit)}"))

    def _integer(self, term: Term, x: str) -> Ratio:
        if term.lo >= INT64_MAX or term.hi <= INT64_MIN:
            raise too_large()
        if term.lo <= INT64_MIN or term.hi >= INT64_MAX:
            self._require_below(x, 2**63)
        name = self.code.value(f"call i64 @llvm.fptosi.sat.i64.f64(double {x})")
        return Ratio(Whole(name, int(max(term.lo, INT64_MIN)), int(min(term.hi, INT64_MAX))), ONE)

    def _round(self, x: str, scale: int) -> str:
        """The product is itself rounded. If that put it on a tie, the sign of its error settles the tie."""
        if scale == 1:
            return self._call("rint", x)
        code = self.code
        product = code.value(f"fmul double {x}, {_literal(scale)}")
        self._require_below(product, 2**52)
        error = self._call("fma", x, _literal(scale), code.value(f"fneg double {product}"))
        gap = self._call("fabs", code.value(f"fsub double {product}, {self._call('rint', product)}"))
        nudge = self._or_zero(f"one double {error}, 0.0", self._call("copysign", "0.5", error))
        return self._call(
            "rint", code.value(f"fadd double {product}, {self._or_zero(f'oeq double {gap}, 0.5', nudge)}")
        )

    def _isqrt(self, n: Whole) -> Ratio:
        """The root in doubles is never too small, and at most 1 too large."""
        code = self.code
        number = code.value(f"call i64 @llvm.smax.i64(i64 {n.name}, i64 0)")
        root = self._call("sqrt", code.value(f"sitofp i64 {number} to double"))
        guess = code.value(f"fptosi double {root} to i64")
        is_over = code.value(f"icmp ugt i64 {code.value(f'mul i64 {guess}, {guess}')}, {number}")
        name = code.value(f"sub i64 {guess}, {code.value(f'zext i1 {is_over} to i64')}")
        return Ratio(Whole(name, math.isqrt(max(n.lo, 0)), math.isqrt(max(n.hi, 0))), ONE)

    def _decimal(self, ordinal: Whole) -> Ratio:
        """`repr`: the first number of places at which the nearest decimal is within half a unit of the last bit."""
        code, value = self.code, self.code.value
        is_negative, is_zero = (value(f"icmp {order} i64 {ordinal.name}, 0") for order in ("slt", "eq"))
        magnitude = value(f"select i1 {is_negative}, i64 {value(f'sub i64 0, {ordinal.name}')}, i64 {ordinal.name}")
        significand = value(f"or i64 {value(f'and i64 {magnitude}, {2**52 - 1}')}, {2**52}")
        significand = value(f"zext i64 {value(f'select i1 {is_zero}, i64 0, i64 {significand}')} to i128")
        shift = value(f"sub i64 1076, {value(f'lshr i64 {magnitude}, 52')}")  # of twice the significand
        shift = value(f"select i1 {is_zero}, i64 1, i64 {shift}")
        self.overflow_if(is_far := value(f"icmp ugt i64 {value(f'sub i64 {shift}, 1')}, {_MAX_SHIFT}"))
        shift = value(f"zext i64 {value(f'select i1 {is_far}, i64 1, i64 {shift}')} to i128")
        half = value(f"shl i128 1, {value(f'sub i128 {shift}, 1')}")
        below_half = value(f"sub i128 {half}, 1")
        digits, places = code.cell(), code.cell()
        powers = code.table([10**k for k in range(_MAX_PLACES + 1)])
        with code.each("0", str(_MAX_PLACES)) as (k, done):
            code.store(power := code.load(powers, k), places)
            wide = value(f"zext i64 {power} to i128")
            scaled = value(f"shl i128 {value(f'mul i128 {significand}, {wide}')}, 1")
            odd = value(f"and i128 {value(f'lshr i128 {scaled}, {shift}')}, 1")
            rounded = value(f"add i128 {value(f'add i128 {scaled}, {below_half}')}, {odd}")
            nearest = value(f"lshr i128 {rounded}, {shift}")
            code.store(value(f"trunc i128 {nearest} to i64"), digits)
            error = value(f"sub i128 {value(f'shl i128 {nearest}, {shift}')}, {scaled}")
            size = value(f"call i128 @llvm.abs.i128(i128 {error}, i1 false)")
            code.branch(value(f"icmp uge i128 {size}, {wide}"), code.name(), done)
            self.overflow_if(value(f"icmp eq i64 {k}, {_MAX_PLACES}"))
        found = code.load(digits)
        signed = value(f"select i1 {is_negative}, i64 {value(f'sub i64 0, {found}')}, i64 {found}")
        return Ratio(Whole(signed, -(10**18), 10**18), Whole(code.load(places), 1, 10**_MAX_PLACES))
