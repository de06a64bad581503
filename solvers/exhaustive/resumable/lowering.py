"""Splitting a function's instrumented syntax tree into basic blocks, at the calls that may draw and at its yields.

Whatever is evaluated before such a call and used after it goes into a named temporary, as does each loop's iterator.
A suspended function therefore has no state but its variables. A construct that is not known here stays whole: it runs
as it was written, and the function is not suspended inside it.
"""

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

from .blocks import CALL, NEXT, PREFIX, RETURN, THUNK, YIELD, Blocks, expression, jump, template
from .draw_sites import Point, end_of, head_of, operator_of, points_in
from .frames import EXHAUSTED, Generator

_COLLECTED = {ast.ListComp: list, ast.SetComp: set, ast.DictComp: dict, ast.GeneratorExp: None}
_CONSUMERS = {"sum", "min", "max", "any", "all", "sorted", "list", "tuple"}
_OPERATORS = (ast.Compare, ast.BinOp, ast.Subscript)
# The fields that hold the operands, in the order of evaluation.
_OPERANDS: dict[type, tuple[str, ...]] = {
    **dict.fromkeys((ast.Attribute, ast.Starred, ast.keyword, ast.NamedExpr), ("value",)),
    **dict.fromkeys((ast.Tuple, ast.List, ast.Set), ("elts",)),
    ast.BinOp: ("left", "right"),
    ast.UnaryOp: ("operand",),
    ast.Subscript: ("value", "slice"),
    ast.Slice: ("lower", "upper", "step"),
    ast.Call: ("func", "args", "keywords"),
}


class Lowering:
    """`register` is given each function that is defined for a lambda or a comprehension, to be lowered later."""

    def __init__(
        self, blocks: Blocks, points: set[Point], register: Callable[[ast.FunctionDef], None], splits_loops: bool
    ) -> None:
        self.blocks, self.points, self.register, self.splits_loops = blocks, points, register, splits_loops

    def lower(self, function: ast.FunctionDef) -> list[list[ast.stmt]]:
        self._statements(function.body)
        self._emit("return 0, event, None", function, event=RETURN)
        return self.blocks.finish(function)

    def _emit(self, text: str, at: ast.AST, **parts: Any) -> None:
        self.blocks.add(*template(text, at, **parts))

    def _is_helper(self, node: ast.AST) -> bool:
        owner = node.value if isinstance(node, ast.Attribute) else node
        return isinstance(owner, ast.Name) and owner.id in self.blocks.helpers

    def _is_drawing_call(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Call) and end_of(node) in self.points and not self._is_helper(node.func)

    def _is_drawing_operator(self, node: ast.AST) -> bool:
        """Comparing a uniform draw is one, and so is reading a card of a pile."""
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        return isinstance(node, _OPERATORS) and is_read and operator_of(node) in self.points

    def _draws_inside(self, node: Any) -> bool:
        """Whether the code of a lambda or a comprehension draws, and can be moved into a `def`."""
        if isinstance(node, ast.Lambda):
            return bool(points_in(node, self.points))
        inside = points_in(node, self.points) - points_in(node.generators[0].iter, self.points) - {end_of(node)}
        is_plain = not isinstance(getattr(node, "elt", None), ast.Starred) and getattr(node, "value", True)
        return bool(inside and is_plain) and not any(isinstance(part, ast.NamedExpr) for part in ast.walk(node))

    def _suspends(self, node: Any) -> bool:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            return False
        if isinstance(node, ast.Lambda):
            return self._draws_inside(node)
        if type(node) in _COLLECTED:
            return self._draws_inside(node) or self._suspends(node.generators[0].iter)
        if isinstance(node, ast.For) and (self.splits_loops or head_of(node) in self.points):
            return True
        if isinstance(node, ast.Yield | ast.YieldFrom) or self._is_drawing_operator(node):
            return True
        return self._is_drawing_call(node) or any(map(self._suspends, ast.iter_child_nodes(node)))

    def _statements(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            if not self._suspends(statement):
                self.blocks.add(*self.blocks.fit(statement))
            elif not self._statement(statement):
                self._pause(statement)
                self.blocks.add(*self.blocks.fit(statement))

    def _pause(self, at: ast.AST) -> None:
        """A place for a snapshot, before code that draws and cannot be suspended."""
        self._call(expression("nothing()", at, nothing=self.blocks.helper(bool)))

    def _statement(self, node: ast.stmt) -> bool:
        """Returns whether it knows the statement."""
        match node:
            case ast.Expr(ast.YieldFrom(items)):
                (loop,) = template("for item in items: yield item", node, item=self.blocks.temporary(), items=items)
                self._for(loop)
            case ast.Expr(value) | ast.Return(ast.expr() as value):
                node.value = self._expression(value)
                self.blocks.add(*self.blocks.fit(node))
            case ast.Assign(targets, value):
                value = self._expression(value)
                value = self.blocks.store(value) if targets[1:] or self._suspends(targets[0]) else value
                for target in targets:
                    target = self._operands(target) if isinstance(target, ast.Attribute | ast.Subscript) else target
                    self._emit("target = value", node, target=target, value=value)
            case ast.AugAssign():
                self._augmented_assignment(node)
            case ast.If():
                node.test = self._expression(node.test)
                self._branches(node, [(node, "body"), (node, "orelse")])
            case ast.Match():
                node.subject = self._expression(node.subject)
                self._branches(node, [(case, "body") for case in node.cases])
            case ast.While():
                self._while(node)
            case ast.For():
                self._for(node)
            case ast.Try(finalbody=[]):
                self._try(node, node, node)
            case ast.With([item], [ast.Try([ast.With() as inner], finalbody=[]) as attempt]) if self._is_helper(
                item.context_expr
            ):
                self._try(node, attempt, inner)
            case _:
                return False
        return True

    def _augmented_assignment(self, node: ast.AugAssign) -> None:
        target: Any = node.target
        for field in _OPERANDS.get(type(target), ()):
            setattr(target, field, self.blocks.store(self._expression(getattr(target, field))))
        fields = dict(ast.iter_fields(target)) | {"ctx": ast.Load()}
        old = self.blocks.store(ast.copy_location(type(target)(**fields), target))
        update = ast.AugAssign(ast.Name(old.id, ast.Store()), node.op, self._expression(node.value))
        self.blocks.add(ast.copy_location(update, node))
        self._emit("target = new", node, target=target, new=old.id)

    def _branches(self, node: ast.stmt, arms: list[tuple[ast.AST, str]]) -> None:
        """The statement itself picks the arm, and each arm becomes a jump."""
        blocks, end = self.blocks, self.blocks.new()
        bodies = {blocks.new(): getattr(owner, field) for owner, field in arms}
        for block, (owner, field) in zip(bodies, arms, strict=True):
            setattr(owner, field, jump(block, node))
        blocks.add(node, *jump(end, node))
        for block, body in bodies.items():
            blocks.enter(block)
            self._statements(body)
            blocks.add(*jump(end, node))
        blocks.enter(end)

    def _go_to_new_block(self, at: ast.AST) -> int:
        self.blocks.add(*jump(block := self.blocks.new(), at))
        self.blocks.enter(block)
        return block

    def _while(self, node: ast.While) -> None:
        head, orelse = self._go_to_new_block(node), self.blocks.new()
        self._emit("if not test: counter = orelse; continue", node, test=self._expression(node.test), orelse=orelse)
        self._loop_body(node, head, orelse)

    def _for(self, node: ast.For) -> None:
        blocks, helper = self.blocks, self.blocks.helper
        items = blocks.store(
            expression("iterate(items)", node, iterate=helper(iter), items=self._expression(node.iter))
        )
        head, fetched, orelse = self._go_to_new_block(node), blocks.new(), blocks.new()
        at = ast.Pass(lineno=node.lineno, col_offset=node.col_offset, end_lineno=node.lineno)
        at.end_col_offset = node.col_offset + 1
        names = {"items": items.id, "item": blocks.temporary(), "fetched": fetched, "orelse": orelse, "event": NEXT}
        names |= {"type": helper(type), "Generator": helper(Generator), "done": helper(EXHAUSTED)}
        names |= {"bind": helper(partial), "next": helper(next)}
        self._emit("if type(items) is Generator: counter = fetched; return counter, event, items", at, **names)
        self._emit("thunk = bind(next, items, done)", at, **names)
        if head_of(node) in self.points:
            blocks.suspend(CALL, THUNK, at, fetched)
        else:
            blocks.add(*jump(fetched, at))
            blocks.enter(fetched)
        self._emit("item = thunk()\nif item is done: counter = orelse; continue", at, **names)
        self._emit("target = item", node, target=node.target, **names)
        self._loop_body(node, head, orelse)

    def _loop_body(self, node: ast.For | ast.While, head: int, orelse: int) -> None:
        blocks, outer, end = self.blocks, self.blocks.loop, self.blocks.new()
        blocks.loop = head, end
        self._statements(node.body)
        blocks.add(*jump(head, node))
        blocks.loop = outer
        blocks.enter(orelse)
        self._statements(node.orelse)
        blocks.add(*jump(end, node))
        blocks.enter(end)

    def _try(self, whole: ast.stmt, attempt: ast.Try, guarded: ast.Try | ast.With) -> None:
        """An exception in the body is raised again inside the statement, whose handlers stay whole."""
        blocks, outer = self.blocks, self.blocks.handler
        body, orelse, guarded.body, attempt.orelse = guarded.body, attempt.orelse, template("thunk()", whole), []
        handler = blocks.handler = blocks.new()
        self._go_to_new_block(whole)
        self._statements(body)
        blocks.handler = outer
        self._go_to_new_block(whole)
        self._statements(orelse)
        blocks.add(*jump(end := blocks.new(), whole))
        blocks.enter(handler)
        blocks.add(*blocks.fit(whole), *jump(end, whole))
        blocks.enter(end)

    def _expression(self, node: Any) -> Any:
        """Emit the part of an expression up to its last suspension, and return what is left to evaluate."""
        if not self._suspends(node):
            return node
        match node:
            case ast.Yield(value):
                self.blocks.suspend(YIELD, self._expression(value) if value else expression("None", node), node)
                return expression("None", node)
            case ast.Lambda():
                return expression("name", node, name=self._define(node.args, template("return v", node, v=node.body)))
            case ast.BoolOp() | ast.IfExp():
                return self._conditional(node)
            case ast.Compare(left, [_], [right]):
                node.left, *node.comparators = self._in_order([left, right])
            case ast.Dict(keys, values) if all(keys):
                parts = self._in_order([part for pair in zip(keys, values, strict=True) for part in pair])
                node.keys, node.values = parts[::2], parts[1::2]
            case ast.Call(_, [ast.Name(name), ast.Call(ast.Attribute() as finisher, [_, items]), *_]) if (
                name in _CONSUMERS and self._is_helper(finisher) and type(items) is ast.GeneratorExp
            ):
                # The check of sets' order reads ahead in such a generator. A resumable one never reads a set.
                finisher.attr = "finish" if self._draws_inside(items) else finisher.attr
            case _ if type(node) in _COLLECTED:
                return self._comprehension(node)
        node = self._operands(node)
        if self._is_drawing_operator(node):
            self._pause(node)
        return self._call(node) if self._is_drawing_call(node) else node

    def _operands(self, node: Any) -> Any:
        fields = {name: getattr(node, name) for name in _OPERANDS.get(type(node), ()) if getattr(node, name)}
        listed = [part for field in fields.values() for part in (field if isinstance(field, list) else [field])]
        parts = iter(self._in_order(listed))
        for name, field in fields.items():
            setattr(node, name, [next(parts) for _ in field] if isinstance(field, list) else next(parts))
        return node

    def _in_order(self, parts: list[Any]) -> list[Any]:
        last = max((k for k, part in enumerate(parts) if self._suspends(part)), default=0)
        return [self._evaluate_now(part) if k < last else self._expression(part) for k, part in enumerate(parts)]

    def _evaluate_now(self, node: Any) -> Any:
        node = self._expression(node)
        if isinstance(node, ast.Starred | ast.keyword):
            copied = "(*v,)" if isinstance(node, ast.Starred) else "v" if node.arg else "{**v}"
            node.value = self.blocks.store(expression(copied, node.value, v=node.value))
            return node
        is_fixed = self._is_helper(node) and getattr(node, "attr", "") != "count"  # of the sets that a site has read
        is_fixed |= isinstance(node, ast.Constant) or getattr(node, "id", "") in self.blocks.temporaries
        return node if is_fixed else self.blocks.store(node)

    def _call(self, node: ast.Call) -> ast.Name:
        node.func, node.args = expression("bind", node, bind=self.blocks.helper(partial)), [node.func, *node.args]
        self.blocks.suspend(CALL, node, node)
        return self.blocks.store(expression("thunk()", node))

    def _conditional(self, node: ast.BoolOp | ast.IfExp) -> Any:
        result = self.blocks.temporary()
        if isinstance(node, ast.IfExp):
            text, parts = "if test: result = yes\nelse: result = no", {"test": node.test, "yes": node.body}
            parts["no"] = node.orelse
        else:
            first, *others = node.values
            rest = ast.copy_location(ast.BoolOp(node.op, others), node) if others[1:] else others[0]
            text = f"result = first\nif {'not ' * isinstance(node.op, ast.Or)}result: result = rest"
            parts = {"first": first, "rest": rest}
        self._statements(template(text, node, result=result, **parts))
        return expression("result", node, result=result)

    def _comprehension(self, node: Any) -> Any:
        """It becomes a generator function, as a generator expression does in CPython."""
        is_drawing, first = self._draws_inside(node), node.generators[0]
        first.iter = self._expression(first.iter)
        if not is_drawing:
            return node
        items = expression("iterate(items)", node, iterate=self.blocks.helper(iter), items=first.iter)
        first.iter = expression(f"{PREFIX}items", node)
        item = expression("k, v", node, k=node.key, v=node.value) if isinstance(node, ast.DictComp) else node.elt
        body = template("yield item", node, item=item)
        for clause in reversed(node.generators):
            for test in reversed(clause.ifs):
                body = [ast.copy_location(ast.If(test, body, []), node)]
            body = [ast.copy_location(ast.For(clause.target, clause.iter, body, []), node)]
        name = self._define(expression(f"lambda {PREFIX}items: 0", node).args, body)
        generator = self._call(expression("name(items)", node, name=name, items=items))
        if (collect := _COLLECTED[type(node)]) is None:
            return generator
        return self._call(expression("collect(items)", node, collect=self.blocks.helper(collect), items=generator))

    def _define(self, arguments: ast.arguments, body: list[ast.stmt]) -> str:
        (function,) = template("def name(): pass", body[0])
        function.name, function.args, function.body = self.blocks.temporary(), arguments, body
        self.register(function)
        self.blocks.add(function)
        return str(function.name)
