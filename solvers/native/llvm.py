"""Writing one function in LLVM's assembly language, and turning it into machine code."""

import ctypes
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from itertools import count
from threading import Lock
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from ...language.core.runtime import runtime

_MAX_OPTIMISED_LINES = 20_000  # lines; a longer function is compiled without optimising, which would take seconds
_INTRINSIC = re.compile(r"call (\{[^}]*\}|\w+) (@llvm[\w.]+)\(([^)]*)\)")
_PASSES = ("add_sroa_pass", "add_simplify_cfg_pass")
_SIMPLIFYING = ("add_instruction_combine_pass",)
_lock = Lock()


class Assembly:
    """A function's body. Values are named by text, and a variable is a `cell` that LLVM turns into a register."""

    def __init__(self) -> None:
        self.cells: list[str] = []
        self.lines: list[str] = []
        self.tables: list[str] = []
        self.callees: list[int] = []  # addresses, which are kept out of the text so that it is the same in each run
        self._names = count()

    def name(self) -> str:
        return f"n{next(self._names)}"

    def do(self, instruction: str) -> None:
        self.lines.append(instruction)

    def value(self, instruction: str) -> str:
        self.do(f"%{(name := self.name())} = {instruction}")
        return f"%{name}"

    def cell(self, kind: str = "i64") -> str:
        self.cells.append(f"%{(name := self.name())} = alloca {kind}")
        return f"%{name}"

    def table(self, numbers: list[int]) -> str:
        items = ", ".join(f"i64 {number}" for number in numbers)
        self.tables.append(f"@{(name := self.name())} = private constant [{len(numbers)} x i64] [{items}]")
        return f"@{name}"

    def item(self, array: str, index: str | int, kind: str = "i64") -> str:
        return self.value(f"getelementptr {kind}, ptr {array}, i64 {index}")

    def load(self, array: str, index: str | int = 0) -> str:
        return self.value(f"load i64, ptr {self.item(array, index) if index else array}")

    def store(self, value: str | int, array: str, index: str | int = 0) -> None:
        self.do(f"store i64 {value}, ptr {self.item(array, index) if index else array}")

    def call(self, address: str | int, *arguments: str, kind: str = "i64") -> str:
        """Call the code at an address. Each argument comes with its type."""
        if isinstance(address, int):
            self.callees += [address] * (address not in self.callees)
            address = self.load("@callees", self.callees.index(address))
        return self.value(f"call {kind} {self.value(f'inttoptr i64 {address} to ptr')}({', '.join(arguments)})")

    def block(self, label: str) -> None:
        self.do(f"{label}:")

    def jump(self, label: str, then: str | None = None) -> None:
        """What is written next goes in the block `then`, or in one that is never reached."""
        self.do(f"br label %{label}")
        self.block(then or self.name())

    def branch(self, condition: str, yes: str, no: str) -> None:
        """What is written next goes in the block `yes`."""
        self.do(f"br i1 {condition}, label %{yes}, label %{no}")
        self.block(yes)

    def give(self, value: str | int, kind: str = "i64") -> None:
        self.do(f"ret {kind} {value}")
        self.block(self.name())

    @contextmanager
    def when(self, condition: str) -> Iterator[None]:
        after = self.name()
        self.branch(condition, self.name(), after)
        yield
        self.jump(after, after)

    def give_if(self, condition: str, value: str | int) -> None:
        if condition != "false":
            with self.when(condition):
                self.give(value)

    @contextmanager
    def each(self, first: str, last: str) -> Iterator[tuple[str, str]]:
        """A loop from `first` to `last`, which must not be less. Gives the counter, and the label that follows it."""
        counter, top, after = self.cell(), self.name(), self.name()
        self.store(first, counter)
        self.jump(top, top)
        yield (current := self.load(counter)), after
        self.store(self.value(f"add i64 {current}, 1"), counter)
        self.do(f"br i1 {self.value(f'icmp slt i64 {current}, {last}')}, label %{top}, label %{after}")
        self.block(after)

    def compiled(
        self, parameters: str, kind: str = "i64", unoptimised: bool = False, patience: int = 1, simplified: bool = False
    ) -> "Compiled":
        """`unoptimised` code takes a fifth of the time to compile, and several times as long to run.

        Code that will run for long is optimised up to `patience` times the usual size. `simplified` code also has its
        algebra simplified, which pays where it is mostly logic.
        """
        body = "\n".join((*self.cells, *self.lines))
        declared = {
            f"declare {result} {name}({', '.join(argument.split()[0] for argument in arguments.split(', '))})"
            for result, name, arguments in _INTRINSIC.findall(body)
        }
        function = f"define {kind} @f({parameters}) nounwind {{\n{body}\nunreachable\n}}"
        callees = [f"@callees = global [{len(self.callees)} x i64] zeroinitializer"] * bool(self.callees)
        optimised = not unoptimised and len(self.lines) <= patience * _MAX_OPTIMISED_LINES
        return _compiled(
            "\n".join((*sorted(declared), *self.tables, *callees, function)),
            optimised,
            tuple(self.callees),
            _PASSES + _SIMPLIFYING * (simplified and optimised),
        )


@cache
def _host() -> tuple[Any, dict[str, str]]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = {"cpu": llvm.get_host_cpu_name(), "features": llvm.get_host_cpu_features().flatten()}
    return llvm.Target.from_triple(llvm.get_process_triple()), features


def _emit_object(text: str, machine: Any, names: tuple[str, ...]) -> bytes:
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    passes = llvm.create_new_module_pass_manager()
    for name in names:
        getattr(passes, name)()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return bytes(machine.emit_object(module))


class Compiled:
    """Machine code, which stays at its `address` for as long as this object lives."""

    def __init__(self, text: str, optimised: bool, callees: tuple[int, ...], passes: tuple[str, ...]) -> None:
        with _lock:
            target, features = _host()
            settings = {"opt": int(optimised), "jit": True, **features}
            machine, store = target.create_target_machine(**settings), runtime.machine_code
            key = [text, settings, passes, machine.triple, llvmlite.__version__, llvm.llvm_version_info]
            if not (code := store and store.recall(key)):
                code = _emit_object(text, machine, passes)
                if store:
                    store.keep(key, code)
            empty = llvm.parse_assembly("")
            empty.triple = machine.triple
            self._engine, self._code = llvm.create_mcjit_compiler(empty, machine), code
            self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            self._engine.finalize_object()
            self.address: int = self._engine.get_function_address("f")
            if callees:
                table = self._engine.get_global_value_address("callees")
                (ctypes.c_uint64 * len(callees)).from_address(table)[:] = list(callees)


# Contracts about the same game ask for the same code.
_compiled = lru_cache(maxsize=256)(Compiled)
