"""Compiling the one call that is a `simulation`."""

from types import FunctionType, MethodType
from typing import Any

from ..language.game import Game
from ..language.simulation.game import Simulation, silenced, sleep_unless_in_rules
from ..language.simulation.object_graph import UNSET
from .symbolic.core.path_state import PathState
from .symbolic.core.values import UNBOUND, Bound, Ref, Unsupported
from .symbolic.library.registry import HANDLERS, handles
from .symbolic.operations.snapshots import Loader

_LOOP_BUDGET = 4000  # A game is mostly one long loop, which is compiled as a cycle once it is known to be long.


@handles(Simulation.start, always=True)
def _start(path: PathState, game: Simulation[Any], play: Any) -> Any:
    """The globals that its runs change are on the heap. The real ones are unset, so that no stale one is read."""
    shared = game.shared
    if not shared.is_copyable or not all(type(variable.holder) is dict for variable in shared.variables):
        raise Unsupported("a simulation that changes a class or a closure", "")
    function: Any
    (function, arguments, keywords), values = shared.fresh()
    loader = Loader(path, lambda value: id(value) not in shared.kept)
    path.loop_budget, path.variables = _LOOP_BUDGET, {}
    for variable, value in zip(shared.variables, values, strict=True):
        held = UNBOUND if value is UNSET else loader.load(value)
        path.variables[id(variable.holder), variable.name] = path.allocate(Ref(dict), held)
    if isinstance(function, MethodType):
        function = Bound(function.__func__, loader.load(function.__self__))
    elif id(function) not in shared.kept and not isinstance(function, FunctionType | type):
        raise Unsupported("a simulation of an object that changes", "")
    given = tuple(map(loader.load, arguments)), {name: loader.load(value) for name, value in keywords.items()}
    call = game.with_play((lambda *more, **named: path.call(function, *more, **named), *given), play)
    try:
        with shared.bound([UNSET] * len(values)), silenced():
            return call()
    finally:
        version = shared.version
        shared.undo_changes()
        if shared.version != version:
            raise Unsupported("a simulation that changes something in code that is not compiled", "")


HANDLERS[Simulation.step] = lambda path, game, state, play: state
HANDLERS[Simulation.over] = lambda path, game, state: True
HANDLERS[Game.over] = lambda path, game, state: False
handles(sleep_unless_in_rules, always=True)(lambda path, seconds: None)
