"""Equivalent-mutant detection by symbolic execution of both versions of a function, and one Z3 query.

Both versions get the same symbolic arguments and settings. They are equivalent if no values make their results, draws
or failures differ. The arguments range over every value of their annotated or observed types, and code that cannot be
compiled counts as different. The contracts' domains are not used, since a contract with too narrow a domain would
otherwise excuse the mutants that it misses.
"""

import ast
import gc
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import is_dataclass
from enum import Enum, Flag
from fractions import Fraction
from types import CodeType, FrameType, FunctionType, GenericAlias, NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from ...compiler.ir import terms
from ...compiler.ir.evaluate import substitute
from ...compiler.ir.terms import Term, Truth
from ...compiler.symbolic.calls import Compiler
from ...compiler.symbolic.choice_variables import among
from ...compiler.symbolic.core.path_state import Closure, Scope
from ...compiler.symbolic.core.record_classes import is_transparent
from ...compiler.symbolic.core.values import (
    Record,
    Seq,
    Symbolic,
    Unsupported,
    as_seq,
    class_of,
    fields_of,
    is_known,
    present,
    seq,
    variants,
)
from ...compiler.symbolic_play import Draw, SymbolicPlay
from ...language.claims import BoundGame
from ...language.core.exact_numbers import field_names
from ...language.core.source import Source, parameters
from ...language.core.strict_equality import alike
from ...language.game import Play
from ...language.instrument.exact_rewrite import definition_of, is_exact
from ...language.model import Model, settings_of
from ...solvers.smt.solver import GaveUp, Session

_MAX_CALLS, _MAX_DEPTH = 300, 6

Calls = list[dict[str, Any]]


def record_calls(work: Callable[[], object], files: Collection[str]) -> dict[CodeType, Calls]:
    """A sample of the arguments that the functions of these files are called with while `work` runs."""
    seen = defaultdict[CodeType, Calls](list)

    def record_call(frame: FrameType, event: str, _: object) -> None:
        if event == "call" and frame.f_code.co_filename in files and len(seen[frame.f_code]) < _MAX_CALLS:
            seen[frame.f_code].append(dict(frame.f_locals))

    sys.setprofile(record_call)
    try:
        work()
    finally:
        sys.setprofile(None)
    return seen


class _Opaque(Symbolic):
    """Any value of a kind that Z3 cannot range over. It can be passed on, but not inspected."""


def _hints(owner: Any) -> dict[str, Any]:
    with suppress(Exception):
        return get_type_hints(owner)
    return {}


def _any_value(hint: Any, seen: Sequence[Any], depth: int = 0) -> Any:
    """A symbolic value that ranges over the annotated type and the types of the observed values."""
    hinted = get_args(hint) if get_origin(hint) in (Union, UnionType) else [] if hint in (None, Any) else [hint]
    literals = [value for each in hinted if get_origin(each) is Literal for value in get_args(each)]
    classes = {get_origin(each) or each: each for each in hinted if get_origin(each) is not Literal}
    classes = {type(value): None for value in seen if value not in literals} | classes
    classes = {cls: hint for cls, hint in classes.items() if cls is not Play or not seen}
    classes = dict.fromkeys(subclass for cls in classes for subclass in _subclasses(cls)) | classes
    if classes.keys() & {float, Fraction}:
        classes = {cls: hint for cls, hint in classes.items() if cls not in (int, float)} | {Fraction: None}
    kinds = [_any_of(cls, each, [v for v in seen if type(v) is cls], depth) for cls, each in classes.items()]
    if not kinds + literals or (len(kinds + literals) > 1 and any(isinstance(kind, _Opaque) for kind in kinds)):
        return _Opaque()
    return _one_of([*kinds, *literals])


def _subclasses(cls: Any) -> Iterator[type]:
    for subclass in cls.__subclasses__() if isinstance(cls, type) and is_dataclass(cls) else ():
        yield from (subclass, *_subclasses(subclass))


def _one_of(values: Sequence[Any]) -> Any:
    return values[0] if len(values) == 1 else among(values).value


def _any_of(cls: Any, hint: Any, seen: list[Any], depth: int) -> Any:
    def parts(names: Sequence[str]) -> dict[str, Any]:
        hints = _hints(cls)
        return {name: _any_value(hints.get(name), [getattr(v, name) for v in seen], depth + 1) for name in names}

    if cls in (bool, int, Fraction):
        return terms.variable("bool", 0, 1) if cls is bool else terms.variable("int" if cls is int else "real")
    if cls is NoneType:
        return None
    if not isinstance(cls, type) or depth > _MAX_DEPTH:
        return _Opaque()
    if issubclass(cls, Play):
        return SymbolicPlay(BoundGame(None), {}).value
    if issubclass(cls, Enum) and not issubclass(cls, Flag):
        return _one_of(list(cls))
    if issubclass(cls, Model) and all(vars(model).keys() <= {*settings_of(cls), "_overrides"} for model in seen):
        listed = {name: _one_of(setting.choices) for name, setting in settings_of(cls).items() if setting.choices}
        return Record(cls, parts(list(settings_of(cls))) | listed)
    if is_transparent(cls):
        return Record(cls, parts(field_names(cls)))
    hints = get_args(hint)
    if cls is tuple and ... not in hints and {len(value) for value in seen} == {len(hints)} != {0}:
        return seq(present(_any_value(hints[k], items, depth + 1) for k, items in enumerate(zip(*seen, strict=True))))
    return _Opaque()


def _same(a: Any, b: Any) -> Truth:
    pairs = ((terms.and_(g, h), x, y) for g, x in variants(a) for h, y in variants(b))
    return a is b or terms.any_of(terms.and_(both, _same_variant(x, y)) for both, x, y in pairs if both is not False)


def _same_variant(a: Any, b: Any) -> Truth:
    if a is b or (is_known(a) and is_known(b)):
        return a is b or (type(a) is type(b) and alike(a, b))
    if all(type(value) in (Term, bool, int, Fraction) for value in (a, b)):
        return terms.sort_of(a) == terms.sort_of(b) and terms.eq(a, b)
    if {type(a), type(b)} <= {tuple, Seq}:
        first, second = as_seq(a).items, as_seq(b).items
        return len(first) == len(second) and terms.all_of(
            terms.and_(terms.eq(g, h), terms.or_(terms.not_(g), _same(x, y)))
            for (g, x), (h, y) in zip(first, second, strict=True)
        )
    if Record in (type(a), type(b)) and class_of(a) is class_of(b):
        return terms.all_of(_same(value, fields_of(b)[name]) for name, value in fields_of(a).items())
    return False


class _SymbolicCall(Compiler):
    def __init__(self, function: FunctionType, node: ast.FunctionDef, source: Source, given: dict[str, Any]) -> None:
        super().__init__()
        self.visited: set[ast.AST] = set()
        self.failures = defaultdict[object, Truth](bool)  # by line, since another line may raise something else
        callee = Closure(node, Scope(function, source, is_exact(function.__code__), frozenset()), {})
        named = {parameter.arg: given[parameter.arg] for parameter in node.args.kwonlyargs}
        self.result = self.run(lambda: self.call(callee, *(v for n, v in given.items() if n not in named), **named))

    def value(self, node: ast.expr) -> Any:
        self.visited.add(node)
        return super().value(node)

    def fail_if(self, condition: Truth, error: Any = None) -> None:
        self.failures[self.place] = terms.or_(self.failures[self.place], terms.and_(self.live, condition))
        super().fail_if(condition, error)


def _same_draw(a: Draw, b: Draw) -> Truth:
    def shape(draw: Draw) -> Any:
        return draw.kind, [(v.sort, v.lo, v.hi) for v in draw.pick.variables], draw.pick.span is None

    def arguments(draw: Draw) -> Any:
        asked = draw.name, draw.by, draw.sees
        return seq(present([*asked, draw.pick.legal, *(draw.pick.span or ()), *(draw.pick.weights or ())]))

    same_if_made = terms.or_(terms.not_(a.when), _same(arguments(a), arguments(b)))
    return shape(a) == shape(b) and terms.and_(terms.eq(a.when, b.when), same_if_made)


def is_equivalent(code: CodeType, calls: Calls, changed: Source, line: int, effort: float) -> bool:
    """Whether the function is sure to be the same in the `changed` source, which differs at this line."""
    functions = (each for each in gc.get_referrers(code) if isinstance(each, FunctionType))
    # Earlier imports of the file made functions from the same code, which refer to other classes.
    live = (each for each in functions if getattr(sys.modules.get(each.__module__), "__dict__", 0) is each.__globals__)
    function = next(live, None)
    (old, source), new = definition_of(code), changed.definition(code)
    if function is None or not (isinstance(old, ast.FunctionDef) and isinstance(new, ast.FunctionDef)):
        return False
    # The arguments have only the observed types, so a mutated test for another type would seem to change nothing.
    tests_type = any(word in source.lines[line - 1] for word in ("None", "isinstance", "type("))
    if tests_type or old.args.vararg or old.args.kwarg or ast.dump(old.args) != ast.dump(new.args):
        return False

    def is_equivalent_for(hints: dict[str, Any]) -> bool:
        given = {name: _any_value(hints.get(name), [call[name] for call in calls]) for name in parameters(old)}
        before, after = _SymbolicCall(function, old, source, given), _SymbolicCall(function, new, changed, given)
        is_compiled = any(getattr(node, "lineno", 0) == line for node in before.visited)
        return is_compiled and len(before.draws) == len(after.draws) and _never_differ(before, after, effort)

    with suppress(Unsupported, GaveUp):
        return all(is_equivalent_for(hints) for hints in _typings(function, old, calls, source))
    return False


def _unpacked_lengths(node: ast.FunctionDef) -> Iterator[tuple[str, int]]:
    """The names whose first use is as in `a, b = name`, with their lengths. No other length gets past that line."""
    used = set[str]()
    for statement in node.body:
        match statement:
            case ast.Assign(targets=[ast.Tuple(elts=parts)], value=ast.Name(id=name)) if name not in used:
                yield from () if any(isinstance(part, ast.Starred) for part in parts) else [(name, len(parts))]
        used |= {inner.id for inner in ast.walk(statement) if isinstance(inner, ast.Name)}


def _typings(function: FunctionType, node: ast.FunctionDef, calls: Calls, source: Source) -> Iterator[dict[str, Any]]:
    """The argument types to try.

    If the file can make a fraction, an argument with no annotation that was only seen as an int may be a fraction too.
    """
    hints = _hints(function)
    for name, length in _unpacked_lengths(node):
        if hints.get(name, tuple) is tuple and all(type(call.get(name)) is tuple for call in calls):
            hints[name] = GenericAlias(tuple, (Any,) * length)
    yield hints
    whole = {name for call in calls for name, value in call.items() if type(value) is int} - hints.keys()
    nodes = ast.walk(source.tree)
    if whole and any(isinstance(n, ast.Div) or isinstance(getattr(n, "value", None), float) for n in nodes):
        yield hints | dict.fromkeys(whole, Fraction)


def _never_differ(before: _SymbolicCall, after: _SymbolicCall, effort: float) -> bool:
    old, new, draws = before.abnormal, after.abnormal, list(zip(before.draws, after.draws, strict=True))
    conditions = [
        terms.not_(terms.or_(old.cut, new.cut)),
        *(terms.eq(before.failures[place], after.failures[place]) for place in before.failures | after.failures),
        terms.eq(old.discards, new.discards),
        terms.or_(old.any, _same(before.result, after.result)),
        *(_same_draw(a, b) for a, b in draws),
    ]
    if (same := terms.all_of(conditions)) is False:
        return False
    shared = {y: x for a, b in draws for x, y in zip(a.pick.variables, b.pick.variables, strict=True)}
    (differs,) = substitute([terms.not_(same)], shared)
    session = Session(effort, name_products=True)
    return session.find(session(differs)) is None and session.find(session(terms.not_(old.any))) is not None
