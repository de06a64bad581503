"""Contracts: the promises of a design document."""

import ast
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from types import FunctionType
from typing import Any, TypeVar, cast, overload

from .claims import Claim
from .core.annotations import signature_of
from .core.distributions import Outcomes
from .core.errors import Discarded, ModelError
from .core.exact_numbers import Opaque, exact
from .core.source import Source, own_nodes, results
from .domains import Domain, as_domain, ints, lists, numbers, one_of
from .figures import Figure
from .instrument.exact_rewrite import Rewriter, definition_of, recompile
from .model import Model

F = TypeVar("F")


def assume(condition: object) -> None:
    """Discard the inputs or draws that led here, unless `condition` holds."""
    if not condition:
        raise Discarded


@dataclass
class AssertCounter:
    asserts: int = 0

    def count(self) -> None:
        self.asserts += 1


def _refuse_dropped_claim(value: object) -> None:
    if isinstance(value, Claim | Figure):
        raise ModelError("This claim is never checked. Return it, joined to any other with `&`.")


class _ContractRewriter(Rewriter):
    """Counts the asserts that run, since reaching none checks nothing, and refuses checks that are dropped."""

    def __init__(self, tally: AssertCounter, source: Source, outer_names: set[str]) -> None:
        super().__init__(source, outer_names)
        self.tally = tally

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        if isinstance(node.value, ast.Compare):
            raise ModelError(f"Line {node.lineno} compares, and then drops the result. Add `assert` or `return`.")
        node.value = self.call(_refuse_dropped_claim, node, self.visit(node.value))
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        if isinstance(node.test, ast.Tuple):
            raise ModelError(
                f"{self.source.filename}:{node.lineno}: an assert of a tuple can never fail. "
                'Remove the brackets: `assert condition, "message"`.'
            )
        self.generic_visit(node)
        count = ast.Expr(self.call(self.tally.count, node))
        return ast.copy_location(ast.If(ast.Constant(True), [count, node], []), node)


@dataclass(frozen=True, eq=False)
class Contract(Opaque):
    """A promise, with its inputs. A malformed one carries its `mistake`, so that the others still run."""

    function: FunctionType
    domains: Mapping[str, Domain[Any]]
    fixed: Mapping[str, Any]
    tally: AssertCounter
    known_failure: str | None = None
    mistake: str | None = None

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def promise(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @cached_property
    def must_return(self) -> bool:
        """With no `assert` and no bare `return`, returning None can only be a mistake."""
        node, _ = definition_of(inspect.unwrap(self.function).__code__)
        bare = any(isinstance(part, ast.Return) and not part.value for part in own_nodes(node))
        nothing = any(isinstance(part, ast.Constant) and part.value is None for part in results(node))
        return not (bare or nothing or any(isinstance(part, ast.Assert) for part in ast.walk(node)))

    def __call__(self, *arguments: Any, **inputs: Any) -> Any:
        """Run the contract's function. Inputs that are not domains need not be given again."""
        given = signature_of(self.function).bind_partial(*arguments, **inputs).arguments
        return self.function(**{**self.fixed, **given})


# Every contract declared so far, so that one hidden by another of the same name can be reported.
declared: list[Contract] = []


@overload
def contract(function: Callable[..., Any], /) -> Contract: ...
@overload
def contract(**inputs: Any) -> Callable[[Callable[..., Any]], Contract]: ...
def contract(function: Callable[..., Any] | None = None, /, **inputs: Any) -> Any:
    """Declare a promise that must hold for every value of each input that is a domain."""

    def declare(function: Any) -> Contract:
        if not isinstance(function, FunctionType):
            raise ModelError("@contract goes on a function, and names each input: @contract(game=MyGame()).")
        reason, tally = getattr(function, "_known_failure", None), AssertCounter()
        try:
            domains = {name: domain for name, value in inputs.items() if (domain := as_domain(value)) is not None}
            fixed = {name: _check_fixed_input(name, value) for name, value in inputs.items() if name not in domains}
            _check_function(function, inputs)
            made = recompile(function, lambda *context: _ContractRewriter(tally, *context))
            declared.append(Contract(made, domains, fixed, tally, reason))
        except ModelError as mistake:
            declared.append(Contract(function, {}, {}, tally, reason, str(mistake)))
        return declared[-1]

    return declare if function is None else declare(function)


def _check_fixed_input(name: str, value: Any) -> Any:
    if type(value) in (list, tuple, set) or isinstance(value, Iterator):
        raise ModelError(
            f"The input {name} is a bare {type(value).__name__}. To try each value, write {name}=one_of(a, b, ...). "
            "To pass it whole, use it inside the contract."
        )
    if isinstance(value, Outcomes):
        raise ModelError(f"The input {name} is a roll, not a domain. Write {name}=ints(lo, hi) or one_of(...).")
    if any(value is maker for maker in (ints, lists, numbers, one_of)):
        raise ModelError(f"The input {name} lacks its brackets. Write {name}={value.__name__}(...).")
    if value is int or value is float:
        raise ModelError(f"The input {name} is a type. Write {name}={'ints' if value is int else 'numbers'}().")
    if isinstance(value, type) and issubclass(value, Model):
        raise ModelError(f"The input {name} is a class. Build the model: {name}={value.__name__}().")
    return exact(value)


def _check_function(function: FunctionType, inputs: Mapping[str, Any]) -> None:
    try:
        signature_of(function).bind(**inputs)
    except TypeError as mismatch:
        raise ModelError(
            f"The inputs of @contract do not fit {function.__name__}: {mismatch}. "
            "Give each parameter a domain or a value, as in @contract(level=ints(1))."
        ) from None
    node, _ = definition_of(inspect.unwrap(function).__code__)
    if not results(node) and not any(isinstance(part, ast.Assert) for part in ast.walk(node)):
        raise ModelError(f"{function.__name__} checks nothing. Return a bool or a claim, or use `assert`.")


def known_failure(reason: str) -> Callable[[F], F]:
    """Mark a contract that the rules are known to break. It passes only while it is refuted."""
    if not isinstance(reason, str) or not reason.strip():
        raise ModelError('@known_failure needs its reason: @known_failure("the cap is applied twice").')

    def mark(promise: Any) -> Any:
        if isinstance(promise, Contract):
            return replace(promise, known_failure=reason)
        promise._known_failure = reason
        return promise

    return cast(Callable[[F], F], mark)
