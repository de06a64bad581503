"""`@kernel`: the engines' inner loops, written in a small part of Python and run as machine code.

A kernel has annotated parameters and result: `int`, `float`, an array or a struct. It may assign, branch, loop with
`while` or over a `range`, and call other kernels, `min`, `max`, `int`, `float` and the functions below. Unlike
Python's, its ints have 64 bits and wrap, `>>` fills with zeros, `//` and `%` are for numbers from 0 up, and an index is
not checked. It runs without the interpreter's lock, so threads run kernels side by side.
"""

import ast
import ctypes
import inspect
import struct
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar, get_type_hints

from .llvm import Assembly, Compiled
from .structs import Bytes, Doubles, Indexes, Struct, Words, fields_of, word_of

P = ParamSpec("P")
T = TypeVar("T")
Typed = tuple[str, Any]  # a value's name in the assembly, and its type in Python

_ITEMS: dict[Any, str] = {Bytes: "i8", Indexes: "i32", Words: "i64", Doubles: "double"}
_SCALARS: dict[Any, str] = {int: "i64", float: "double", bool: "i1"}
_WHOLE = {"Add": "add", "Sub": "sub", "Mult": "mul", "FloorDiv": "udiv", "Mod": "urem"}
_WHOLE |= {"BitAnd": "and", "BitOr": "or", "BitXor": "xor", "LShift": "shl", "RShift": "lshr"}
_FLOATING = {"Add": "fadd", "Sub": "fsub", "Mult": "fmul", "Div": "fdiv"}
_ORDERS = {"Eq": "eq", "NotEq": "ne", "Lt": "lt", "LtE": "le", "Gt": "gt", "GtE": "ge"}


def call_at(address: int, *arguments: object) -> int:
    """Call the machine code at an address."""
    raise NotImplementedError("only a kernel can")


def is_below(a: int, b: int) -> bool:
    """`a < b`, with both read as unsigned."""
    raise NotImplementedError("only a kernel can")


def high_half(a: int, b: int) -> int:
    """The upper 64 bits of `a * b`, with both read as unsigned."""
    raise NotImplementedError("only a kernel can")


def prefetch(array: Indexes, index: int) -> None:
    """Have the processor fetch an item that will soon be needed."""
    raise NotImplementedError("only a kernel can")


def atomic_add(counter: int, by: int) -> int:
    """Atomically add to a struct's field, and return its old value."""
    raise NotImplementedError("only a kernel can")


def atomic_set_if_zero(item: int, value: int) -> bool:
    """Compare-and-swap: set an item of some `Indexes` if it is 0, and return whether it was."""
    raise NotImplementedError("only a kernel can")


def _llvm_type(kind: Any) -> str:
    return _SCALARS.get(kind, "ptr")


@cache
def _definitions(file: str) -> dict[str, ast.FunctionDef]:
    return {node.name: node for node in ast.parse(Path(file).read_bytes()).body if isinstance(node, ast.FunctionDef)}


class Kernel(Generic[P, T]):
    """Compiled on first use. An `inline` one is written out again inside each kernel that calls it."""

    def __init__(self, function: Callable[P, T], inline: bool) -> None:
        self.function, self.inline = function, inline

    @cached_property
    def types(self) -> tuple[dict[str, Any], Any]:
        """Of the parameters, and of the result."""
        hints = get_type_hints(self.function)
        result = hints.pop("return")
        return hints, float if result is float else int

    @cached_property
    def _compiled(self) -> Compiled:
        code, (parameters, result) = Assembly(), self.types
        given = [(f"%{name}.given", kind) for name, kind in parameters.items()]
        code.give(_Translator(self, code).body(given)[0], _llvm_type(result))
        return code.compiled(", ".join(f"{_llvm_type(kind)} {name}" for name, kind in given), _llvm_type(result))

    @property
    def address(self) -> int:
        return self._compiled.address

    @cached_property
    def _callable(self) -> Any:
        parameters, result = self.types
        kinds = (ctypes.c_double if kind is float else ctypes.c_int64 for kind in (result, *parameters.values()))
        return ctypes.CFUNCTYPE(*kinds)(self.address)

    def __call__(self, *arguments: P.args, **keywords: P.kwargs) -> T:
        pairs = zip(arguments, self.types[0].values(), strict=True)
        result: T = self._callable(*(value if kind is float else word_of(value, kind) for value, kind in pairs))
        return result


def kernel(function: Callable[P, T]) -> Kernel[P, T]:
    return Kernel(function, inline=False)


def inline(function: Callable[P, T]) -> Kernel[P, T]:
    return Kernel(function, inline=True)


class _Translator:
    def __init__(self, source: Kernel[..., Any], code: Assembly) -> None:
        self.source, self.code = source, code
        self.locals: dict[str, Typed] = {}
        self.loops: list[tuple[str, str]] = []  # where `continue` and `break` go
        self.result, self.end = (code.cell(_llvm_type(source.types[1])), source.types[1]), code.name()

    def body(self, arguments: list[Typed]) -> Typed:
        function = self.source.function
        for (name, kind), argument in zip(self.source.types[0].items(), arguments, strict=True):
            self.assign(ast.Name(name), (self.as_type(argument, kind), kind))
        self.run([*_definitions(inspect.getfile(function))[function.__name__].body, ast.Return(None)])
        self.code.jump(self.end, self.end)
        return self.read(self.result)

    def run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.statement(statement)

    def statement(self, node: ast.stmt) -> None:
        code = self.code
        match node:
            case ast.Expr(ast.Constant()):
                pass
            case ast.Expr(value):
                self.value(value)
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                for target, typed in zip(targets, list(map(self.value, values)), strict=True):
                    self.assign(target, typed)
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                self.assign(target, self.value(value))
            case ast.AugAssign(target, operator, value):
                self.assign(target, self.value(ast.BinOp(target, operator, value)))
            case ast.Return(given):
                self.write(self.result, self.value(given or ast.Constant(0)))
                code.jump(self.end)
            case ast.If(test, body, otherwise):
                self.either(test, lambda: self.run(body), lambda: self.run(otherwise))
            case ast.While(test, body, []):
                self.loop(test, lambda: self.run(body))
            case ast.For(target, ast.Call(ast.Name("range"), [*firsts, stop]), body, []) if len(firsts) < 2:
                counter, limit = ast.Name(code.name()), ast.Name(code.name())
                self.assign(counter, self.value(firsts[0] if firsts else ast.Constant(0)))
                self.assign(limit, self.value(stop))
                advance = [ast.Assign([target], counter), ast.AugAssign(counter, ast.Add(), ast.Constant(1))]
                self.loop(ast.Compare(counter, [ast.Lt()], [limit]), lambda: self.run([*advance, *body]))
            case ast.Continue() | ast.Break():
                code.jump(self.loops[-1][isinstance(node, ast.Break)])
            case _:
                raise SyntaxError(f"a kernel cannot run `{ast.unparse(node)}`")

    def either(self, test: ast.expr, yes: Callable[[], None], no: Callable[[], None]) -> None:
        code = self.code
        otherwise, after = code.name(), code.name()
        code.branch(self.as_type(self.value(test), bool), code.name(), otherwise)
        yes()
        code.jump(after, otherwise)
        no()
        code.jump(after, after)

    def loop(self, test: ast.expr, body: Callable[[], None]) -> None:
        code = self.code
        top, after = code.name(), code.name()
        code.jump(top, top)
        code.branch(self.as_type(self.value(test), bool), code.name(), after)
        self.loops.append((top, after))
        body()
        self.loops.pop()
        code.jump(top, after)

    def place(self, node: ast.expr) -> Typed:
        """An address, and the type that is kept there. For an item, that is its array's type in a list."""
        match node:
            case ast.Name(name):
                return self.locals[name]
            case ast.Attribute(owner, name):
                record, cls = self.value(owner)
                position, kind = fields_of(cls)[name]
                return self.code.item(record, position), kind
            case ast.Subscript(owner, index):
                array, kind = self.value(owner)
                return self.code.item(array, self.as_type(self.value(index), int), _ITEMS[kind]), [kind]
        raise SyntaxError(f"a kernel cannot use `{ast.unparse(node)}`")

    def read(self, place: Typed) -> Typed:
        address, kind = place
        if not isinstance(kind, list):
            return self.code.value(f"load {_llvm_type(kind)}, ptr {address}"), kind
        item = _ITEMS[kind[0]]
        value = self.code.value(f"load {item}, ptr {address}")
        if item in ("i8", "i32"):
            value = self.code.value(f"sext {item} {value} to i64")
        return value, float if item == "double" else int

    def write(self, place: Typed, typed: Typed) -> None:
        address, kind = place
        item = _ITEMS[kind[0]] if isinstance(kind, list) else _llvm_type(kind)
        value = self.as_type(typed, (float if item == "double" else int) if isinstance(kind, list) else kind)
        if item in ("i8", "i32"):
            value = self.code.value(f"trunc i64 {value} to {item}")
        self.code.do(f"store {item} {value}, ptr {address}")

    def assign(self, target: ast.expr, typed: Typed) -> None:
        if isinstance(target, ast.Name) and target.id not in self.locals:
            self.locals[target.id] = self.code.cell(_llvm_type(typed[1])), typed[1]
        self.write(self.place(target), typed)

    def as_type(self, typed: Typed, wanted: Any) -> str:
        value, kind = typed
        if kind == wanted or Struct in getattr(wanted, "__mro__", ()):
            return value
        conversions = {
            (int, bool): f"icmp ne i64 {value}, 0",
            (bool, int): f"zext i1 {value} to i64",
            (int, float): f"sitofp i64 {value} to double",
            (float, int): f"fptosi double {value} to i64",
            (bool, float): f"uitofp i1 {value} to double",
        }
        return self.code.value(conversions[kind, wanted])

    def promote(self, a: ast.expr, b: ast.expr) -> tuple[str, str, Any]:
        first, second = self.value(a), self.value(b)
        kind = float if float in (first[1], second[1]) else int
        return self.as_type(first, kind), self.as_type(second, kind), kind

    def value(self, node: ast.expr) -> Typed:
        code = self.code
        match node:
            case ast.Constant(bool(truth)):
                return str(truth).lower(), bool
            case ast.Constant(int(number)):
                return str((number + 2**63) % 2**64 - 2**63), int
            case ast.Constant(float(double)):
                return f"0x{struct.pack('>d', double).hex()}", float
            case ast.Name(name) if name not in self.locals:
                return self.value(ast.Constant(self.source.function.__globals__[name]))
            case ast.UnaryOp(ast.Not(), operand):
                return code.value(f"xor i1 {self.as_type(self.value(operand), bool)}, true"), bool
            case ast.UnaryOp(ast.USub(), operand):
                return self.value(ast.BinOp(ast.Constant(0), ast.Sub(), operand))
            case ast.UnaryOp(ast.Invert(), operand):
                return self.value(ast.BinOp(ast.Constant(-1), ast.BitXor(), operand))
            case ast.BinOp(left, operator, right):
                a, b, kind = self.promote(left, right)
                instruction = (_FLOATING if kind is float else _WHOLE)[type(operator).__name__]
                return code.value(f"{instruction} {_llvm_type(kind)} {a}, {b}"), kind
            case ast.Compare(left, [comparison], [right]):
                a, b, kind = self.promote(left, right)
                order = _ORDERS[type(comparison).__name__]
                test = f"fcmp o{order}" if kind is float else f"icmp {'s' * (order not in ('eq', 'ne'))}{order}"
                return code.value(f"{test} {_llvm_type(kind)} {a}, {b}"), bool
            case ast.BoolOp(connective, [first, *others]):
                rest = ast.BoolOp(connective, others) if others[1:] else others[0]
                truth_of_rest = ast.UnaryOp(ast.Not(), ast.UnaryOp(ast.Not(), rest))
                if isinstance(connective, ast.And):
                    return self.value(ast.IfExp(first, truth_of_rest, ast.Constant(False)))
                return self.value(ast.IfExp(first, ast.Constant(True), truth_of_rest))
            case ast.IfExp(test, yes, no):
                held = ast.Name(code.name())
                self.either(test, lambda: self.assign(held, self.value(yes)), lambda: self.assign(held, self.value(no)))
                return self.value(held)
            case ast.Call(ast.Name(name), arguments, []):
                return self.call(name, arguments)
        return self.read(self.place(node))

    def call(self, name: str, arguments: list[ast.expr]) -> Typed:
        code = self.code
        if name in ("min", "max"):
            a, b, kind = self.promote(*arguments)
            less = code.value(f"{'fcmp olt' if kind is float else 'icmp slt'} {_llvm_type(kind)} {a}, {b}")
            a, b = (a, b) if name == "min" else (b, a)
            return code.value(f"select i1 {less}, {_llvm_type(kind)} {a}, {_llvm_type(kind)} {b}"), kind
        if name == atomic_add.__name__:
            counter, by = self.place(arguments[0])[0], self.value(arguments[1])[0]
            return code.value(f"atomicrmw add ptr {counter}, i64 {by} seq_cst"), int
        if name == atomic_set_if_zero.__name__:
            item, value = self.place(arguments[0])[0], code.value(f"trunc i64 {self.value(arguments[1])[0]} to i32")
            pair = code.value(f"cmpxchg ptr {item}, i32 0, i32 {value} seq_cst seq_cst")
            return code.value(f"extractvalue {{i32, i1}} {pair}, 1"), bool
        given = list(map(self.value, arguments))
        if name in ("int", "float"):
            kind = int if name == "int" else float
            return self.as_type(given[0], kind), kind
        callee = self.source.function.__globals__[name]
        if callee is is_below:
            return code.value(f"icmp ult i64 {given[0][0]}, {given[1][0]}"), bool
        if callee is high_half:
            a, b = (code.value(f"zext i64 {value} to i128") for value, _ in given)
            high = code.value(f"lshr i128 {code.value(f'mul i128 {a}, {b}')}, 64")
            return code.value(f"trunc i128 {high} to i64"), int
        if callee is prefetch:
            code.do(
                f"call void @llvm.prefetch.p0(ptr {code.item(given[0][0], given[1][0], 'i32')}, i32 0, i32 3, i32 1)"
            )
            return "0", int
        if callee is call_at:
            return code.call(given[0][0], *(f"{_llvm_type(kind)} {value}" for value, kind in given[1:])), int
        if callee.inline:
            return _Translator(callee, code).body(given)
        parameters, result = callee.types
        passed = (
            f"{_llvm_type(k)} {self.as_type(typed, k)}" for typed, k in zip(given, parameters.values(), strict=True)
        )
        return code.call(callee.address, *passed, kind=_llvm_type(result)), result
