"""The variables that outlive a call and that its runs change, directly or through an object that they lead to.

Each run works on fresh copies of them, so every run starts alike. Those named in a `global` statement are known at
once. Any other is found when a run first changes it: the checkpoint undoes that change, and later runs copy it too,
along with everything that refers to it, so that two references to one object stay one object.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from .object_graph import UNSET, Checkpoint, ObjectGraph, Variable, global_names

Call = tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]


class SharedState:
    def __init__(self, call: Call) -> None:
        self.call, self.graph = call, ObjectGraph([call])
        self.checkpoint = Checkpoint(self.graph)
        self.variables = list(
            dict.fromkeys(
                Variable(function.__globals__, name)
                for function in self.graph.functions
                for name in global_names(function.__code__, "STORE_GLOBAL", "DELETE_GLOBAL")
            )
        )
        self.kept = {**self.graph.objects, id(UNSET): UNSET}  # the objects that no run was seen to change
        self.version = 0  # rises whenever more is found to change
        self.is_copyable = True  # false if runs change something that cannot be copied, such as a member of an enum

    def fresh(self) -> tuple[Call, list[Any]]:
        """The call, and a value for each variable."""
        made = self.call, [variable.get() for variable in self.variables]
        return copy.deepcopy(made, dict(self.kept)) if self.version else made

    @contextmanager
    def bound(self, values: Sequence[Any]) -> Iterator[None]:
        saved = [(variable, variable.get()) for variable in self.variables]
        for variable, value in zip(self.variables, values, strict=True):
            variable.set(value)
        try:
            yield
        finally:
            for variable, value in saved:
                variable.set(value)

    def undo_changes(self, result: Any = None) -> Any:
        """Call this after a run, outside `bound`. Returns the result, copied where it holds what is undone."""
        if self.checkpoint.is_intact():
            return result
        known = len(self.kept), len(self.variables)
        pending = self.checkpoint.changed_objects() + [variable for variable, _ in self.checkpoint.changed_variables()]
        has_changed = bool(pending)
        while pending:
            if type(changed := pending.pop()) is Variable:
                self.variables += [changed] * (changed not in self.variables)
            elif self.kept.pop(id(changed), None) is not None:
                pending += self.graph.referrers[id(changed)]
        try:
            return copy.deepcopy(result, dict(self.kept)) if len(self.kept) < known[0] else result
        finally:
            self.checkpoint.restore()
            self.checkpoint = Checkpoint(self.graph)
            self.version += has_changed
            self.is_copyable &= not has_changed or known != (len(self.kept), len(self.variables))

    def read_by(self, condition: Callable[..., Any]) -> Variable | None:
        """One of the variables, if the condition can read it."""
        classes = [holder for holder in self.graph.namespaces.values() if isinstance(holder, type)]
        graph = ObjectGraph([condition], classes)
        read = {
            Variable(function.__globals__, name)
            for function in graph.functions
            for name in global_names(function.__code__, "LOAD_GLOBAL")
        }
        modules = [vars(value) for value in graph.objects.values() if type(value) is type(copy)]
        read |= {each for each in graph.variables if any(each.holder is holder for holder in (*modules, *classes))}
        return next((variable for variable in self.variables if variable in read), None)
