"""The one owner of the state that rules run under, and of every patch to a module or a class that is not ours.

A patch affects the whole process, so there is one `runtime`. Memo tables are not kept here: they change no result, and
the per-operation helpers read them as module-level names, which is the fastest lookup that Python has.
"""

import atexit
import gc
import math
import operator
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import takewhile
from types import FrameType
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from .program_state import ProgramState

T = TypeVar("T")
AuditListener = Callable[[tuple[Any, ...], FrameType | None], None]  # takes the event's arguments and its caller

IMMUTABLE_TYPE = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE
NAMED_DOUBLES = frozenset({math.pi, math.e, math.tau})
_ABSENT = object()


class Runtime:
    def __init__(self) -> None:
        self.in_doubles = False  # whether exact functions compute in IEEE doubles
        self.prefers_simple_fractions = False  # whether a rounded double is read as the nearest simple fraction
        self.open_files = 0  # that can be imported again in another arithmetic. With none, that reading is the rule.
        self.all_exact = False  # whether code without @rules is made exact too, when it is imported
        self.play: Any = None  # the `Play` of the step that is running in CPython, if one is
        self.drawing: Any = None  # the `Drawing` of that step
        self.policy_pools: dict[int, Any] | None = None  # while a policy runs, each `Pool` that it has made, by id
        self.counts_ties = False  # whether a uniform draw may come out at exactly a given number
        self.told_by_identity = frozenset[type]()  # immutable classes whose equal instances must not be merged
        self.refines_identity = False  # whether the work that is running can start again with one more of those
        self.is_compiling = False  # whether the compiler is running users' code to fold a constant
        # While a rule waits for I/O that has a timeout of its own, this is a token that is new for each wait.
        self.io_wait: object = None
        self.inputs: dict[str, Any] = {}  # of the call of a contract that is running
        self.term_requests = 0  # how many IR terms the compiler has asked for, which limits its work
        self.inexact_sites: dict[Any, None] = {}  # each `inexact_log.Site`, in the order in which they were logged
        self.names_fraction = False  # whether the user's files mention Fraction
        self.typed_doubles = NAMED_DOUBLES  # those that were written in the user's files, and so were not rounded
        self.source_overrides: dict[str, Any] = {}  # by file name, the `Source` that runs in place of the file
        self.table_editor: Any = None  # the `Editor` of the tables that are being loaded, if there is one
        self.programs = ProgramState()
        self.machine_code: Any = None  # the `MachineCodeCache`, if there is one
        self.met_machine_limit = False  # whether an engine ran out of time or memory, as it might not elsewhere
        self.cached_functions = WeakKeyDictionary[Any, str]()  # the user's, each with the name of its file
        self.models = WeakKeyDictionary[Any, Callable[[], object]]()  # each model, with a weak reference to its module
        self._undo = ExitStack()
        self._installed: dict[Callable[[], Any], Any] = {}
        self._audit_listeners: dict[str, list[AuditListener]] = {}
        self._has_audit_hook = False

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Start with fresh state. On exit, stop its programs and undo all that was patched or installed meanwhile.

        Scopes nest. What is done outside any scope lasts as long as the process.
        """
        undo, programs = ExitStack(), ProgramState()
        log = {"inexact_sites": {}, "names_fraction": False, "typed_doubles": NAMED_DOUBLES}
        with self.patched(self, {"_undo": undo, "programs": programs, "models": WeakKeyDictionary(), **log}), undo:
            undo.callback(programs.stop)
            yield

    def on_exit(self, undo: Callable[..., object], *arguments: object) -> None:
        """Call `undo` when the current scope ends."""
        self._undo.callback(undo, *arguments)

    def patch(self, owner: object, name: str, value: object) -> None:
        """Set an attribute until the current scope ends."""
        self.on_exit(_assign, owner, name, _assign(owner, name, value))

    @contextmanager
    def patched(self, owner: object, values: Mapping[str, object]) -> Iterator[None]:
        """Set attributes for the length of a `with` block."""
        with ExitStack() as undo:
            for name, value in values.items():
                undo.callback(_assign, owner, name, _assign(owner, name, value))
            yield

    def later_referrers(self, target: object, kinds: set[type]) -> list[Any]:
        """The objects of these types that refer to the target, among those that were made after it.

        While the target is in the collector's youngest generation, they follow it there, and the rest is skipped.
        """
        young = gc.get_objects(0)
        later = list(takewhile(partial(operator.is_not, target), reversed(young)))
        found = later if len(later) < len(young) else gc.get_referrers(target)
        return [each for each in found if type(each) in kinds and id(target) in map(id, gc.get_referents(each))]

    def install_once(self, install: Callable[[], T]) -> T:
        """Call `install`, unless this scope or one that encloses it already has. Returns what that call returned."""
        if install not in self._installed:
            self._installed[install] = install()
            self.on_exit(self._installed.pop, install)
        result: T = self._installed[install]
        return result

    def add_audit_listener(self, events: Iterable[str], listener: AuditListener) -> None:
        """Listen until the current scope ends. Python cannot remove an audit hook, so all listeners share one."""
        listeners = self._audit_listeners

        def dispatch(event: str, arguments: tuple[Any, ...]) -> None:
            if event in listeners:
                for each in listeners[event]:
                    each(arguments, sys._getframe().f_back)

        for event in events:
            listeners.setdefault(event, []).append(listener)
            self.on_exit(listeners[event].remove, listener)
        if not self._has_audit_hook:
            self._has_audit_hook = True
            sys.addaudithook(dispatch)


def _assign(owner: Any, name: str, value: object) -> object:
    """Set an attribute, or delete it if `value` is `_ABSENT`. Returns the value that restores it."""
    previous = vars(owner).get(name, _ABSENT)
    if isinstance(owner, type) and owner.__flags__ & IMMUTABLE_TYPE:
        _assign_to_builtin_class(owner, name, value)
    elif value is not _ABSENT:
        setattr(owner, name, value)
    elif previous is not _ABSENT:
        delattr(owner, name)
    return previous


def _assign_to_builtin_class(cls: type, name: str, value: object) -> None:
    """Replace a member of a class that refuses `setattr`, by writing to the dict behind its read-only proxy."""
    import ctypes  # `import ruleproof` does not need it.

    (members,) = gc.get_referents(vars(cls))
    members[name] = value
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(cls))


runtime = Runtime()
atexit.register(lambda: runtime.programs.stop())
