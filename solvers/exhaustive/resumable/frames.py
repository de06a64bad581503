"""Resumable functions and their explicit frames, in which every variable is a cell."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from types import CellType, CodeType, FunctionType
from typing import Any, NamedTuple

EXHAUSTED = object()  # in place of an iterator's next item
FINISHED = -1  # in place of a generator's next block


class NotReducible(BaseException):
    """The rules do something that this engine cannot reproduce, so the game is explored without it."""


class Variable(NamedTuple):
    position: int  # among the cells
    slot: Hashable
    is_captured: bool  # whether an inner function may share its cell


@dataclass(eq=False)
class Program:
    code: CodeType
    namespace: dict[str, Any]
    cells: list[Any]  # the cell of each helper, and None for each variable
    binder: CodeType  # takes the function's arguments, and returns the values of `parameters`
    parameters: list[int]
    inherited: list[tuple[int, int]]  # a position among the cells, and one in the function's closure
    live: list[list[Variable]]  # by block
    dead_but_captured: list[list[int]]  # by block, their positions
    is_generator: bool
    returns_thunk: bool = False  # which its caller then calls


class Frame:
    __slots__ = ("block", "cells", "function", "program")

    def __init__(self, program: Program, block: int) -> None:
        self.program, self.block = program, block
        self.cells = [cell or CellType() for cell in program.cells]
        self.function: Callable[..., tuple[int, int, Any]] | None = None

    def resume(self, thunk: Callable[[], Any] | None) -> tuple[int, Any]:
        """Run until the next event, and return it with its value."""
        if self.function is None:
            self.function = FunctionType(self.program.code, self.program.namespace, None, None, tuple(self.cells))
        self.block, event, value = self.function(self.block, thunk)
        return event, value


class Generator(Frame):
    """`advance` runs it to its next item, for code that is not resumable."""

    __slots__ = ("advance", "is_running")

    def __init__(self, program: Program, block: int, advance: Callable[["Generator"], Any]) -> None:
        Frame.__init__(self, program, block)
        self.advance, self.is_running = advance, False

    def __iter__(self) -> "Generator":
        return self

    def __next__(self) -> Any:
        if (item := self.advance(self)) is EXHAUSTED:
            raise StopIteration
        return item

    def send(self, *_: object) -> None:
        raise NotReducible

    throw = close = send
