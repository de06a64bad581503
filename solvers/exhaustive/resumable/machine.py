"""Running resumable functions on an explicit stack. Any other callable is called as it is, from its caller's frame."""

from collections.abc import Callable
from functools import partial
from types import FunctionType, MethodType
from typing import Any

from ....language.instrument.set_order.iteration import open_iterations
from .blocks import CALL, NEXT, RETURN, throw
from .consumers import CONSUMERS, Thunk, identity
from .frames import EXHAUSTED, FINISHED, Frame, Generator, NotReducible, Program
from .programs import Programs

MAX_DEPTH = 100  # frames
_NO_MORE = partial(identity, EXHAUSTED)

# Asked before each call that may draw and is not resumable. It stops the run by returning something other than None.
Stop = Callable[[list[Frame], Thunk], Any]


class TooDeep(BaseException):
    """The stack has more than MAX_DEPTH frames."""


class Machine:
    def __init__(self, programs: Programs) -> None:
        self.programs = programs

    def call(self, call: "partial[Any]", stop: Stop) -> tuple[bool, Any]:
        frame = self._frame_for(call, None)
        return (False, call()) if frame is None or type(frame) is Generator else self.run([frame], None, stop)

    def run(self, stack: list[Frame], thunk: Thunk | None, stop: Stop | None) -> tuple[bool, Any]:
        """Returns whether the run was stopped, and what `stop` or else the outermost function gave."""
        iterations = len(open_iterations)
        while stack:
            frame = stack[-1]
            try:
                event, value = frame.resume(thunk)
            except Exception as error:
                if type(frame) is Generator and isinstance(error, StopIteration):
                    raise NotReducible from None
                event, value = RETURN, None
                thunk = partial(throw, error)
                self._leave(stack, event)
                continue
            if len(open_iterations) > iterations:  # The checks on a loop over a set need the loop's own frame.
                raise NotReducible
            if event == CALL:
                thunk = self._enter(value, stack)
                if thunk and thunk is value and stop and (stopped := stop(stack, thunk)) is not None:
                    return True, stopped
            elif event == NEXT:
                thunk = self._push(value, stack)
            else:
                self._leave(stack, event)
                if event == RETURN and type(frame) is Generator:
                    thunk = _NO_MORE
                else:
                    thunk = value if frame.program.returns_thunk else partial(identity, value)
        assert thunk is not None
        return False, thunk()

    def advance(self, generator: Generator) -> Any:
        stack: list[Frame] = []
        return self.run(stack, self._push(generator, stack), None)[1]

    def _push(self, generator: Generator, stack: list[Frame]) -> Thunk | None:
        if generator.block == FINISHED:
            return _NO_MORE
        if generator.is_running:
            raise NotReducible
        generator.is_running = True
        stack.append(generator)
        return None

    def _leave(self, stack: list[Frame], event: int) -> None:
        if isinstance(frame := stack.pop(), Generator):
            frame.is_running, frame.block = False, FINISHED if event == RETURN else frame.block

    def _enter(self, call: "partial[Any]", stack: list[Frame]) -> Thunk | None:
        frame = self._frame_for(call, (stack[-1].program, stack[-1].block))
        if frame is None:
            return call
        if type(frame) is Generator:
            return partial(identity, frame)
        if len(stack) >= MAX_DEPTH:
            raise TooDeep
        stack.append(frame)
        return None

    def _frame_for(self, call: "partial[Any]", caller: object) -> Frame | None:
        function: Any = call.func
        arguments, program = call.args, None
        if type(function) is MethodType:
            function, arguments = function.__func__, (function.__self__, *arguments)
        if type(function) is FunctionType:
            program = self.programs.of(function)
        elif id(function) in CONSUMERS and arguments and type(arguments[0]) is Generator:
            function, arguments = CONSUMERS[id(function)], (function, *arguments)
            program = self.programs.of_consumer(function, caller)
        return self._bind(program, function, arguments, call.keywords) if program else None

    def _bind(
        self, program: Program, function: FunctionType, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Frame | None:
        binder = FunctionType(program.binder, {}, None, function.__defaults__)
        binder.__kwdefaults__ = function.__kwdefaults__
        try:
            values = binder(*arguments, **keywords)
        except TypeError:  # The function itself then raises the error, or takes arguments that its stand-in does not.
            return None
        frame = Generator(program, 0, self.advance) if program.is_generator else Frame(program, 0)
        for position, value in zip(program.parameters, values, strict=True):
            frame.cells[position].cell_contents = value
        for position, k in program.inherited:
            frame.cells[position] = (function.__closure__ or ())[k]
        return frame
