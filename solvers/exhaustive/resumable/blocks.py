"""Building the basic blocks of a resumable function, as Python statements.

The function takes the number of a block and a thunk, and runs until it returns (next block, event, value). The thunk
gives the result of the call that it was suspended for, or raises that call's exception.
"""

import ast
from functools import partial
from typing import Any, NoReturn

PREFIX = "_resumable_"  # starts every name that is added
COUNTER, THUNK = f"{PREFIX}counter", f"{PREFIX}thunk"

# Events. The value is a `partial` to call, a generator to advance, the item that is yielded, or the result.
CALL, NEXT, YIELD, RETURN = range(4)


class _Substitution(ast.NodeTransformer):
    def __init__(self, parts: dict[str, Any]) -> None:
        self.parts = parts

    def visit_Name(self, node: ast.Name) -> ast.AST:
        part = self.parts.get(node.id, node)
        if isinstance(part, str):
            node.id = part
            return node
        return ast.copy_location(ast.Constant(part), node) if isinstance(part, int) else part


def template(text: str, at: ast.AST, **parts: Any) -> list[Any]:
    """Statements at the place of `at`. Each of the `parts` replaces a name: with another, an int or an expression."""
    tree = ast.parse(text)
    for node in ast.walk(tree):
        ast.copy_location(node, at)
    body: list[Any] = _Substitution({"counter": COUNTER, "thunk": THUNK, **parts}).visit(tree).body
    return body


def expression(text: str, at: ast.AST, **parts: Any) -> Any:
    return template(text, at, **parts)[0].value


def jump(target: int, at: ast.AST) -> list[ast.stmt]:
    return template("counter = target; continue", at, target=target)


class _Exits(ast.NodeTransformer):
    """Fits a statement that stays whole into a block. `loop` has the blocks for `continue` and `break`."""

    def __init__(self, loop: tuple[int, int] | None) -> None:
        self.loop = loop

    def visit_Return(self, node: ast.Return) -> Any:
        return template("return 0, event, value", node, event=RETURN, value=node.value or expression("None", node))

    def visit_Continue(self, node: ast.stmt) -> Any:
        return jump(self.loop[isinstance(node, ast.Break)], node) if self.loop else node

    def visit_For(self, node: Any) -> Any:
        body, node.body = node.body, []
        self.generic_visit(node)
        node.body = _Exits(None).fit(body)
        return node

    def visit_FunctionDef(self, node: ast.AST) -> Any:
        return node

    visit_Break, visit_While = visit_Continue, visit_For
    visit_ClassDef = visit_AsyncFunctionDef = visit_FunctionDef

    def fit(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        fitted: list[ast.stmt] = self.generic_visit(ast.Module(statements, [])).body  # type: ignore[attr-defined]
        return fitted


class Blocks:
    def __init__(self, helpers: dict[str, object]) -> None:
        self.helpers = helpers  # the values that the code refers to, by name
        self.temporaries: list[str] = []
        self.loop: tuple[int, int] | None = None
        self.handler: int | None = None  # the block that gets the exceptions of the blocks that are entered now
        self._bodies: list[list[ast.stmt]] = [[]]
        self._handlers: dict[int, int | None] = {0: None}
        self._current = self._bodies[0]

    def helper(self, value: object) -> str:
        self.helpers[name := f"{PREFIX}helper_{id(value)}"] = value
        return name

    def temporary(self) -> str:
        self.temporaries.append(f"{PREFIX}temporary_{len(self.temporaries)}")
        return self.temporaries[-1]

    def new(self) -> int:
        self._bodies.append([])
        return len(self._bodies) - 1

    def enter(self, block: int) -> None:
        self._current, self._handlers[block] = self._bodies[block], self.handler

    def add(self, *statements: ast.stmt) -> None:
        self._current += statements

    def fit(self, *statements: ast.stmt) -> list[ast.stmt]:
        """The user's own statements, with their exits turned into jumps."""
        return _Exits(self.loop).fit(list(statements))

    def store(self, value: ast.expr) -> ast.Name:
        self.add(*template("name = value", value, name=(name := self.temporary()), value=value))
        return ast.copy_location(ast.Name(name, ast.Load()), value)

    def suspend(self, event: int, value: ast.expr | str, at: ast.AST, then: int | None = None) -> None:
        """End the block with an event, and go on in the block at which the function will be resumed."""
        then = self.new() if then is None else then
        self.add(*template("counter = then; return counter, event, value", at, then=then, event=event, value=value))
        self.enter(then)

    def finish(self, at: ast.AST) -> list[list[ast.stmt]]:
        finished = []
        for block, body in enumerate(self._bodies):
            if (handler := self._handlers[block]) is None:
                finished.append(body)
                continue
            (guard,) = template(
                f"try: pass\nexcept errors as {PREFIX}error: thunk = bind(throw, {PREFIX}error)",
                at,
                errors=self.helper(BaseException),
                bind=self.helper(partial),
                throw=self.helper(throw),
            )
            guard.body = body
            guard.handlers[0].body += jump(handler, at)
            finished.append([guard])
        return finished


def throw(error: BaseException) -> NoReturn:
    raise error


def dispatch_loop(blocks: list[list[ast.stmt]], at: ast.AST) -> ast.stmt:
    (loop,) = template("while True: pass", at)
    loop.body = [ast.If(expression("counter == k", at, k=k), body, []) for k, body in enumerate(blocks)]
    return loop  # type: ignore[no-any-return]
