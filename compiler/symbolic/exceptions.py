"""Compiling `raise`, `assert` and `try`.

Inside a `try`, each raise is recorded as an exit, with the names and the heap as they were, and the code goes on as if
that path were dead. When the body ends, the paths that raised come back to life at their handlers.
"""

import ast
import builtins
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from types import FunctionType
from typing import Any

from ...language.draws.uniform import Interval
from ..ir import terms
from ..ir.terms import Truth
from .core.path_state import Exit, NoLivePath, Scope
from .core.values import UNBOUND, Unsupported, class_of, options_of
from .statements import Statements


class Exceptions(Statements):
    def __init__(self) -> None:
        super().__init__()
        self.handling: list[Any] = []  # the errors whose handlers are running
        self.contract_function: FunctionType | None = None
        self.asserted: Truth = False  # when one of the asserts in `contract_function` runs

    def _matters(self, *parts: ast.expr | None) -> bool:
        """Whether an error must be built from these parts. If nothing catches it, only the draws in them count."""
        if isinstance(self.catching, Scope):
            return True
        calls = (each.func for part in parts if part for each in ast.walk(part) if isinstance(each, ast.Call))
        may_draw = any(getattr(callee, "id", None) not in vars(builtins) for callee in calls)
        return self.play is not None and (may_draw or any(ref.cls is Interval for ref in self.heap))

    def _Raise(self, node: ast.Raise) -> None:
        if not self._matters(*getattr(node.exc, "args", [node.exc])):
            self.fail()
        if node.exc is None:
            self.each(self.handling[-1] if self.handling else None, self.fail)
        assert node.exc is not None
        error = self.each(self.value(node.exc), lambda each: self.call(each) if _is_error_class(each) else each)
        if node.cause and not all(each is None or _is_error(each) for each in options_of(self.value(node.cause))):
            self.fail()
        self.each(error, lambda each: self.fail(each if _is_error(each) else None))

    def _Assert(self, node: ast.Assert) -> None:
        if self.scope.function is self.contract_function:
            self.asserted = terms.or_(self.asserted, self.live)
        is_false = terms.not_(self.test(node.test))
        if node.msg and self._matters(node.msg):
            message = node.msg
            self.when(is_false, lambda: self.fail(self.call(AssertionError, self.message(message))))
        else:
            self.fail_if(is_false, AssertionError)

    def _Try(self, node: ast.Try) -> None:
        entry, exits = self.condition_in_call, self._exits()
        if node.finalbody:
            self._finally(lambda: self._except(node), node.finalbody)
        else:
            self._except(node)
        self._simplify(entry, exits)

    def _jumps(self) -> list[list[Exit]]:
        """Where the statements of the current block can jump to."""
        return [self.returns, *(exits for loop in self.loops[-1:] for exits in (loop.breaks, loop.continues))]

    def _catch(self, body: Callable[[], None]) -> tuple[list[Exit], tuple[Exit, ...]]:
        """The exit at the end of the body, if it can get there, and those by which it raises."""
        outer, before, lengths = self.catching, replace(self.abnormal), list(map(len, self._jumps()))
        self.catching, self.abnormal.raises, ended = self.scope, (), []
        try:
            body()
            ended.append(self.exit())
        except NoLivePath:
            pass
        finally:
            self.catching = outer
        raised, self.abnormal.raises = self.abnormal.raises, before.raises
        if raised:
            self.abnormal.any = terms.any_of((before.any, self.abnormal.discards, self.abnormal.cut))
            went_on = terms.not_(terms.any_of(exit.condition_in_call for exit in raised))
            jumped = (exit for exits, length in zip(self._jumps(), lengths, strict=True) for exit in exits[length:])
            for exit in (*ended, *jumped):
                exit.condition_in_call = terms.and_(exit.condition_in_call, went_on)
        return ended, raised

    def _except(self, node: ast.Try) -> None:
        if not node.handlers:
            return self.block(node.body)
        ended, raised = self._catch(lambda: self.block(node.body))
        ends: list[Exit] = []
        with suppress(NoLivePath):
            self.join(ended)
            self.block(node.orelse)
            ends.append(self.exit())
        for cls in dict.fromkeys(class_of(exit.value) for exit in raised):
            with suppress(NoLivePath):
                self._handle_error(node, cls, self.join([exit for exit in raised if class_of(exit.value) is cls]))
                ends.append(self.exit())
        self.join(ends)

    def _handle_error(self, node: ast.Try, cls: type, error: Any) -> None:
        handler = next((each for each in node.handlers if not each.type or self._catches(each.type, cls)), None)
        if handler is None:
            return self.each(error, self.fail)  # type: ignore[no-any-return]
        self.handling.append(error)
        self.held.append(error)
        try:
            if name := handler.name:
                self.bind_name(name, error)
                forget = ast.Assign(
                    [ast.Name(name)],
                    ast.Constant(UNBOUND, lineno=handler.lineno),  # type: ignore[arg-type]
                    lineno=handler.lineno,
                )
                self._finally(lambda: self.block(handler.body), [forget], is_inert=True)
            else:
                self.block(handler.body)
        finally:
            self.handling.pop()

    def _catches(self, node: ast.expr, cls: type) -> bool:
        named = self.value(node)
        classes = named if type(named) is tuple else [named]
        if not all(map(_is_error_class, classes)):
            raise Unsupported("`except` with a class that varies", "name the class")
        return any(each in cls.__mro__ for each in classes)

    def _finally(self, body: Callable[[], None], final: list[ast.stmt], is_inert: bool = False) -> None:
        """The final block is compiled once for each way to leave the body."""
        lengths = list(map(len, self._jumps()))
        if isinstance(self.catching, Scope) or not is_inert:
            ended, raised = self._catch(body)
        else:  # Nothing will stop an error.
            ended, raised = [], ()
            with suppress(NoLivePath):
                body()
                ended.append(self.exit())
        pending = [(exits, exits[length:]) for exits, length in zip(self._jumps(), lengths, strict=True)]
        for exits, length in zip(self._jumps(), lengths, strict=True):
            del exits[length:]
        for exits, jumped in pending:
            with suppress(NoLivePath):
                value = self.join(jumped)
                self.block(final)
                exits.append(self.exit(value))
        with suppress(NoLivePath):
            error = self.join(raised)
            self.block(final)
            self.each(error, self.fail)
        self.join(ended)
        self.block(final)


def _is_error_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, BaseException)


def _is_error(value: Any) -> bool:
    return issubclass(class_of(value), BaseException)
