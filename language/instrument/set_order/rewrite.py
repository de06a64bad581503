"""The pass that puts a check wherever users' code could see the order of a set."""

import ast
import copy
from functools import lru_cache
from typing import Any

from ...core.source import Source, own_nodes
from ...core.transformer import HELPER, Transformer, as_written
from .calls import MUTATORS, prepare, prepare_local
from .commutativity import LoopPlan, Scope, name_of, plan_loop, variable
from .dict_iteration import note_attribute_removal, note_removal
from .iteration import (
    ComprehensionSite,
    UnorderedLoop,
    begin_loop,
    begin_ordered_loop,
    check_side_effect,
    each_unpackable,
    unpackable,
)
from .iterators import GATE, check_read
from .values import deeply_ordered, instrumented_files, items_of, ordered, ordered_if_dict

# Calls that are left alone, for speed. If the user has rebound one of these names, its code is instrumented.
_ORDER_INSENSITIVE = {
    "len",
    "range",
    "isinstance",
    "super",
    "abs",
    "int",
    "bool",
    "float",
    "round",
    "Fraction",
    "replace",
}
_ORDER_INSENSITIVE |= {"floor", "ceil", "divmod", "ints", "numbers", "dice"}
_PLAIN_DECORATORS_AND_BASES = {
    "rules",
    "staticmethod",
    "classmethod",
    "dataclass",
    "NamedTuple",
}  # decorators and base classes
_SYMMETRIC = {"one_of", "gcd", "lcm", "union", "intersection"}  # in their arguments
_EAGER = {"sum", "prod", "min", "max", "sorted", "set", "frozenset", "list", "tuple", "dict", "Counter"}
_CONSTRUCTORS = ("__init__", "__post_init__", "__new__")
_ORDERED_LITERALS = (ast.Constant, ast.Tuple, ast.List, ast.JoinedStr)


def _shape(target: Any) -> tuple[Any, ...]:
    star = next((k for k, part in enumerate(target.elts) if isinstance(part, ast.Starred)), len(target.elts))
    nested = ((k, part) for k, part in enumerate(target.elts) if isinstance(part, ast.Tuple | ast.List))
    return tuple((k if k < star else k - len(target.elts), _shape(part)) for k, part in nested)


def _is_generator(node: ast.AST) -> bool:
    return any(isinstance(part, ast.Yield | ast.YieldFrom) for part in own_nodes(node))


@lru_cache(maxsize=64)
def _own_callables(source: Source) -> set[str]:
    """The names, and the `self.names`, that can only be this file's functions and records. They need no check."""
    own, others = set[str](), set[str]()
    for node in ast.walk(source.tree):
        match node:
            case ast.FunctionDef(name) | ast.ClassDef(name):
                marks = {name_of(getattr(part, "func", part)) for part in node.decorator_list}
                marks |= set(map(name_of, getattr(node, "bases", ())))
                is_plain = marks <= _PLAIN_DECORATORS_AND_BASES and (marks or isinstance(node, ast.FunctionDef))
                is_plain = is_plain and not _is_generator(node)
                (own if is_plain else others).add(name)
            case ast.Name(name, ast.Store()) | ast.Attribute(_, name, ast.Store()) | ast.arg(name) | ast.alias(name):
                others.add(getattr(node, "asname", None) or name)
    top = {getattr(node, "name", "") for node in source.tree.body}
    return ((own - others) & top) | {f"self.{name}" for name in own - others - top - MUTATORS}


class SetOrder(Transformer):
    def __init__(self, source: Source, helpers: dict[str, object]) -> None:
        super().__init__(source, helpers)
        instrumented_files.add(source.filename)
        self.new_objects: set[str] = set()
        self.plans: dict[ast.AST, LoopPlan | None] = {}
        self.before_exit: dict[ast.AST, list[ast.stmt]] = {}
        self.finishers: dict[ast.AST, str] = {}
        self.searches: dict[ast.AST, ast.expr] = {}
        self.function = ""

    def _in_scope(self, node: Any) -> Any:
        scope, saved = Scope(node), (self.new_objects, self.function)
        self.plans |= {part: plan_loop(part, scope) for part in scope.nodes if isinstance(part, ast.For)}
        self.function = getattr(node, "name", self.function)
        self.new_objects = scope.new_objects | ({"self"} if getattr(node, "name", "") in _CONSTRUCTORS else set())
        self.generic_visit(node)
        self.new_objects, self.function = saved
        return node

    visit_Module = visit_ClassDef = visit_FunctionDef = visit_AsyncFunctionDef = visit_Lambda = _in_scope

    def _parse(self, code: str, at: ast.AST) -> list[Any]:
        body = ast.parse(code).body
        for part in (part for statement in body for part in ast.walk(statement)):
            ast.copy_location(part, at)
        return body

    def _name(self, value: object, at: ast.AST) -> str:
        return variable(self.helper(value, at))

    def _check(self, check: object, node: ast.expr) -> ast.expr:
        return node if isinstance(node, _ORDERED_LITERALS) else self.call(check, node, node)

    def _unpacking(self, target: ast.expr, values: ast.expr, source: ast.expr) -> ast.expr:
        if not isinstance(target, ast.Tuple | ast.List):
            return values
        gives_tuples = isinstance(source, ast.Call) and name_of(source.func) in ("enumerate", "zip", "items")
        if gives_tuples and not _shape(target):
            return values
        return self.call(each_unpackable, values, values, self.helper(_shape(target), values))

    def visit_For(self, node: ast.For) -> Any:
        plan, source = self.plans.get(node), copy.copy(as_written(node.iter))
        if isinstance(source, _ORDERED_LITERALS) and not any(isinstance(p, ast.Starred) for p in ast.walk(source)):
            plan = None
        if plan is None:
            self.generic_visit(node)
            node.iter = self._unpacking(node.target, self.call(begin_ordered_loop, node.iter, node.iter), source)
            return node
        if not (plan.exits or plan.reductions):
            self.generic_visit(node)
            node.iter = self._unpacking(node.target, self.call(begin_loop, node.iter, node.iter), source)
            return node
        return self._rewrite_loop(node, plan, source)

    def _rewrite_loop(self, node: ast.For, plan: LoopPlan, source: ast.expr) -> list[ast.stmt]:
        """An early exit is deferred until the body has run for every member, since it may raise for any of them."""
        run = f"{HELPER}loop_{node.lineno}_{node.col_offset}__"
        is_unordered_loop = f"{run}.__class__ is {self._name(UnorderedLoop, node)}"
        skip = self._name(type("Skip", (BaseException,), {"__module__": "builtins"}), node) if plan.exits else ""
        last = copy.deepcopy(plan.exits[:1])
        outer_exits = list(self.before_exit.get(plan.exits[0], ())) if plan.exits else []
        for exit in plan.exits:
            deferral = self._parse(f"if {is_unordered_loop}:\n {run}.has_exited = True\n raise {skip}", exit)
            self.before_exit[exit] = deferral + self.before_exit.get(exit, [])
        self.generic_visit(node)
        before = self._parse(f"{run} = 0", node)
        before[0].value = self.call(begin_loop, node.iter, node.iter)
        node.iter = self._unpacking(node.target, ast.copy_location(ast.Name(run, ast.Load()), node.iter), source)
        after = []
        for name, operation in plan.reductions.items():
            if operation == "store":
                before += self._parse(
                    f"if {is_unordered_loop}: {run}.sizes[{name!r}] = {self._name(len, node)}({name})", node
                )
            if name in plan.totals:
                after += self._parse(f"if {is_unordered_loop}: {run}.check_totals({name})", node)
            after += self._parse(f"if {is_unordered_loop}: {name} = {run}.check({name}, {name!r}, {operation!r})", node)
        if plan.exits:
            (attempt,) = self._parse(f"try: pass\nexcept {skip}: pass", node)
            attempt.body, node.body = node.body, [attempt]
            (leave,) = self._parse(f"if {is_unordered_loop} and {run}.has_exited: pass", node)
            if isinstance(last[0], ast.Return):
                leave.body = [*copy.deepcopy(outer_exits), self.generic_visit(last[0])]
            leave.orelse, node.orelse = [*after, *node.orelse], [leave]
        else:
            node.orelse = [*after, *node.orelse]
        return [*before, node]

    def _exit(self, node: ast.stmt) -> list[ast.stmt]:
        if isinstance(node, ast.Return) and node.value and self.function == "__iter__":
            node.value = self._check(check_read, node.value)
        return [*self.before_exit.get(node, ()), self.generic_visit(node)]

    visit_Return = visit_Break = _exit

    def _site_call(self, site: ComprehensionSite, method: str, at: ast.AST, *arguments: ast.expr) -> ast.Call:
        callee = ast.copy_location(ast.Attribute(self.helper(site, at), method, ast.Load()), at)
        return ast.copy_location(ast.Call(callee, list(arguments), []), at)

    def _finish(self, site: ComprehensionSite, method: str, node: ast.expr) -> ast.Call:
        count = ast.copy_location(ast.Attribute(self.helper(site, node), "count", ast.Load()), node)
        return self._site_call(site, method, node, count, node)

    def _comprehension(self, node: Any) -> Any:
        sources = [copy.copy(as_written(clause.iter)) for clause in node.generators]
        has_effect = any(
            isinstance(part, ast.NamedExpr) and variable(part.target) in map(variable, _loads(part.value))
            for part in ast.walk(node)
        )
        saved, self.new_objects = self.new_objects, set()
        self.generic_visit(node)
        self.new_objects = saved
        site = ComprehensionSite()
        finisher = self.finishers.get(node, "finish") if len(sources) > 1 else "finish"
        is_lazy = isinstance(node, ast.GeneratorExp) and finisher == "finish"
        for k, (clause, source) in enumerate(zip(node.generators, sources, strict=True)):
            if clause.is_async:
                return node
            if has_effect or (k and is_lazy):
                values = self.call(begin_ordered_loop, clause.iter, clause.iter)
            else:
                values = self._site_call(site, "read", clause.iter, clause.iter)
            clause.iter = self._unpacking(clause.target, values, source)
        if isinstance(node, ast.DictComp):
            pairs = ast.ListComp(ast.copy_location(self._pairs(site, node.key, node.value), node), node.generators)
            return self._finish(site, "finish_dict", ast.copy_location(pairs, node))
        if isinstance(node.elt, ast.Starred):
            part, is_generator = node.elt.value, isinstance(node, ast.GeneratorExp)
            node.elt.value = (
                self.call(ordered, part, part) if is_generator else self._site_call(site, "read", part, part)
            )
        if isinstance(node, ast.SetComp):
            return node
        finished = self._finish(site, finisher, node)
        if finisher == "finish_search" and node in self.searches:
            finished.keywords = [ast.copy_location(ast.keyword("search", self.searches[node]), node)]
        return finished

    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = _comprehension

    def _pairs(self, site: ComprehensionSite, key: ast.expr, value: ast.expr | None) -> ast.expr:
        """What one turn of a dict comprehension adds. `{**key for ...}` has no value."""
        if value is not None:
            return ast.Tuple([key, value], ast.Load())
        merged = ast.Dict([None], [self._site_call(site, "merge", key, key)])
        return ast.Starred(ast.Call(ast.Attribute(merged, "items", ast.Load()), [], []), ast.Load())

    def _display(self, node: Any) -> Any:
        self.generic_visit(node)
        starred = [part for part in node.elts if isinstance(part, ast.Starred)]
        if not starred or not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            return node
        site = ComprehensionSite()
        for part in starred:
            part.value = self._site_call(site, "read", part, part.value)
        return node if isinstance(node, ast.Set) else self._finish(site, "finish", node)

    visit_List = visit_Tuple = visit_Set = _display

    def visit_Dict(self, node: ast.Dict) -> ast.expr:
        self.generic_visit(node)
        if None not in node.keys:
            return node
        site = ComprehensionSite()
        pairs = zip(node.keys, node.values, strict=True)
        node.values = [value if key else self._site_call(site, "merge", value, value) for key, value in pairs]
        return self._finish(site, "finish", node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        name, callee = name_of(node.func), as_written(node.func)
        if variable(callee) == "print" and not any(getattr(part, "attr", "") in MUTATORS for part in ast.walk(node)):
            return node  # What is printed reaches no verdict.
        is_local = isinstance(callee, ast.Attribute) and variable(callee.value) in self.new_objects
        if node.args and name in (*_EAGER, "any", "all"):
            self.finishers[as_written(node.args[0])] = "finish_eagerly" if name in _EAGER else "finish_search"
            if isinstance(callee, ast.Name) and isinstance(items := as_written(node.args[0]), ast.GeneratorExp):
                self.searches[items] = copy.copy(callee)
        self.generic_visit(node)
        starred = [part for part in node.args if isinstance(part, ast.Starred)]
        for part in starred:
            if name in _SYMMETRIC:
                part.value = self.call(items_of, part, self._check(check_read, part.value))
            else:
                part.value = self.call(ordered, part, part.value)
        for keyword in node.keywords:
            if keyword.arg is None and name in ("dict", "update"):
                keyword.value = self._check(ordered, keyword.value)
        is_insensitive = (
            name in _ORDER_INSENSITIVE or name.startswith(HELPER) or (name == "hash" and self.function == "__hash__")
        )
        if isinstance(callee, ast.Name) and (
            is_insensitive or (name in ("min", "max") and len(node.args) > 1 and not node.keywords)
        ):
            return node
        owner = f"{variable(callee.value)}." if isinstance(callee, ast.Attribute) else ""
        if owner + name in _own_callables(self.source):
            return node
        prepared = ast.Call(self.helper(prepare_local if is_local else prepare, node), [node.func, *node.args], [])
        prepared.keywords = node.keywords
        return ast.copy_location(ast.Call(ast.copy_location(prepared, node), [], []), node)

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        self.generic_visit(node)
        for target in node.targets:
            if isinstance(target, ast.Tuple | ast.List) and (_shape(target) or not isinstance(node.value, ast.Tuple)):
                node.value = self.call(unpackable, node.value, node.value, self.helper(_shape(target), node))
            elif isinstance(target, ast.Subscript) and isinstance(target.slice, ast.Slice):
                node.value = self._check(ordered, node.value)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        self.generic_visit(node)
        if isinstance(node.op, ast.Add):
            node.value = self._check(ordered, node.value)
        elif isinstance(node.op, ast.BitOr):
            node.value = self._check(ordered_if_dict, node.value)
        return node

    def _part(self, node: Any) -> Any:
        is_shared = not isinstance(node.ctx, ast.Load) and variable(node.value) not in self.new_objects
        self.generic_visit(node)
        if is_shared:
            node.value = self.call(check_side_effect, node, node.value)
        if isinstance(node.ctx, ast.Del):
            note = note_removal if isinstance(node, ast.Subscript) else note_attribute_removal
            node.value = self.call(note, node, node.value)
        return node

    visit_Attribute = visit_Subscript = _part

    def _declaration(self, node: ast.stmt) -> list[ast.stmt]:
        return [node, ast.copy_location(ast.Expr(self.call(check_side_effect, node)), node)]

    visit_Global = visit_Nonlocal = _declaration

    def visit_YieldFrom(self, node: ast.YieldFrom) -> ast.expr:
        self.generic_visit(node)
        node.value = self._check(begin_ordered_loop, node.value)
        return node

    def visit_Match(self, node: ast.Match) -> ast.stmt:
        self.generic_visit(node)
        if any(isinstance(part, ast.MatchSequence) for case in node.cases for part in ast.walk(case.pattern)):
            node.subject = self._check(ordered, node.subject)
        return node

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        self.generic_visit(node)
        node.value = self.call(deeply_ordered, node, node.value)
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        operands = map(as_written, (node.left, node.right))
        has_view = any(isinstance(each, ast.Call) and name_of(each.func) in ("keys", "items") for each in operands)
        self.generic_visit(node)
        if has_view:  # The operators of a dict's view read any iterable.
            node.left, node.right = self._container(node.left), self._container(node.right)
        if isinstance(node.op, ast.Mod) and not isinstance(node.right, ast.Constant):
            node.right = self.call(deeply_ordered, node, node.right)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        for k, (op, right) in enumerate(zip(node.ops, node.comparators, strict=True)):
            if isinstance(op, ast.In | ast.NotIn) and not isinstance(right, ast.Set | ast.Dict):
                node.comparators[k] = self._container(right)
        return node

    def _container(self, node: ast.expr) -> ast.expr:
        """`in` is common, so a plain `name` or `owner.name` costs no call outside an unordered iteration."""
        if not all(isinstance(part, ast.Name | ast.Attribute | ast.Load) for part in ast.walk(node)):
            return self._check(check_read, node)
        is_open = ast.copy_location(ast.Attribute(self.helper(GATE, node), "turns", ast.Load()), node)
        return ast.copy_location(ast.IfExp(is_open, self.call(check_read, node, copy.deepcopy(node)), node), node)

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        node.test = self.visit(node.test)  # The message is only shown.
        return node

    def visit_Raise(self, node: ast.Raise) -> Any:
        arguments: list[ast.expr] = getattr(node.exc and as_written(node.exc), "args", [])
        is_message = len(arguments) == 1 and isinstance(as_written(arguments[0]), ast.JoinedStr | ast.BinOp)
        return node if is_message else self.generic_visit(node)


def _loads(node: ast.AST) -> list[ast.Name]:
    return [part for part in ast.walk(node) if isinstance(part, ast.Name)]
