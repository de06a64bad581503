"""Which code in some files is the rules and which is the contracts' own, and what each contract can use.

This reads source only, and goes by names. It errs toward finding that a contract can use something.
"""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeGuard

from ...language.game import Claims
from ...language.source import Source, parameters
from ..loading import is_contract

_CLAIM_WORDS = {name for name in vars(Claims) if not name.startswith("_")}
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef, ast.Assign, ast.AnnAssign)
_LIBRARIES = {"statistics", "numpy", "np"}  # whose mean() is no figure
_REFLECTION = {"getattr", "attrgetter", "methodcaller", "globals", "vars", "eval", "__subclasses__", "__dict__"}
_PLAIN_DECORATORS = {
    *("rules", "policy", "alongside", "contract", "known_failure", "dataclass", "total_ordering", "unique"),
    *("property", "staticmethod", "classmethod", "cached_property", "cache", "lru_cache"),
}


def last_name(node: ast.AST) -> str:
    """That of a name, an attribute, or what is called or subscripted."""
    match node:
        case ast.Call(func=inner) | ast.Subscript(value=inner):
            return last_name(inner)
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
    return ""


def is_claim(node: ast.AST) -> TypeGuard[ast.Call]:
    called = node.func if isinstance(node, ast.Call) else None
    return (
        isinstance(called, ast.Attribute) and called.attr in _CLAIM_WORDS and last_name(called.value) not in _LIBRARIES
    )


@dataclass(eq=False)
class Part:
    """A statement at the top of a file or of a class. That of a class stands for all but its members."""

    file: Path
    node: ast.stmt
    owner: "Part | None" = None
    members: list["Part"] = field(default_factory=list)

    @cached_property
    def nodes(self) -> list[ast.AST]:
        node = self.node
        tops = [*node.bases, *node.decorator_list] if isinstance(node, ast.ClassDef) else [node]
        return [inner for top in tops for inner in ast.walk(top)]

    @cached_property
    def names(self) -> list[str]:
        """Those that it defines."""
        if isinstance(self.node, ast.FunctionDef | ast.ClassDef):
            return [self.node.name]
        stored = [n.id for n in self.nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
        return stored + [n.name for n in self.nodes if isinstance(n, ast.FunctionDef | ast.ClassDef)]

    @property
    def title(self) -> str:
        names = self.names[:1] if isinstance(self.node, _DEFINITIONS) else []
        return ".".join([*(self.owner.names if self.owner else ()), *names])

    @property
    def is_function(self) -> bool:
        return isinstance(self.node, ast.FunctionDef)

    @cached_property
    def decorators(self) -> set[str]:
        return set(map(last_name, getattr(self.node, "decorator_list", ())))

    @cached_property
    def reflects(self) -> bool:
        """Whether it can use code without naming it."""
        return "__init_subclass__" in self.names or any(last_name(node) in _REFLECTION for node in self.nodes)

    @cached_property
    def builds_claims(self) -> bool:
        return any(map(is_claim, self.nodes))


class Outline:
    """`contracts` has the names of those in each file that holds any."""

    def __init__(self, sources: Iterable[Source], contracts: Mapping[Path, Collection[str]]) -> None:
        self.sources = {Path(source.filename): source for source in sources}
        self.parts = [part for file, source in self.sources.items() for part in _parts(file, source.tree.body, None)]
        self._tops, self._members = defaultdict[str, list[Part]](list), defaultdict[str, list[Part]](list)
        for part in self.parts:
            for name in part.names:
                (self._members if part.owner else self._tops)[name].append(part)
        self._imports = {file: _imports(source.tree) for file, source in self.sources.items()}
        self._uses = {part: set(self._used_by(part)) for part in self.parts}
        self.contracts = {
            part
            for part in self.parts
            if (not part.owner and set(part.names) & set(contracts.get(part.file, ())))
            or any(is_contract(node) for node in part.nodes if isinstance(node, ast.stmt))
        }
        plays = [part for part in self.parts if self._derives(part, {"Play"})]
        self.stand_ins = {each for part in plays for each in (part, *part.members)}  # for the engines' own `play`
        self.rules = self._rules()

    def _named(self, name: str, file: Path) -> list[Part]:
        own = [part for part in self._tops[name] if part.file == file]
        imported = self._imports[file].get(name, name if "*" in self._imports[file] else None)
        names = {imported, *(others.get(imported, imported) for others in self._imports.values())} if imported else ()
        return own + [part for each in names for part in self._tops[each] if part.file != file]

    def _used_by(self, part: Part) -> Iterator[Part]:
        stored = {n.id for n in part.nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        local = {*stored, *parameters(part.node)} if isinstance(part.node, ast.FunctionDef) else set()
        # A decorator or a default is worked out outside the function, whatever its parameters are called.
        heads = [*part.node.decorator_list, part.node.args] if isinstance(part.node, ast.FunctionDef) else []
        local -= {node.id for head in heads for node in ast.walk(head) if isinstance(node, ast.Name)}
        for node in part.nodes:
            if isinstance(node, ast.Name) and node.id not in local:
                yield from self._named(node.id, part.file)
                yield from (member for member in self._members[node.id] if member.owner is part.owner)
            elif isinstance(node, ast.Attribute):
                yield from self._members[node.attr]
                if last_name(node.value) in self._imports[part.file] or isinstance(node.value, ast.Attribute):
                    yield from (top for top in self._tops[node.attr] if top.file != part.file)
        if part.reflects:
            yield from (each for each in self.parts if each.owner)
        for member in part.members:
            if not member.is_function or member.names[0] in ("start", "step", "over") or member.names[0][:2] == "__":
                yield member

    def _closure(self, roots: Iterable[Part], stops: Collection[Part] = ()) -> set[Part]:
        """A member counts once both its name and its class have come up."""
        found, named, waiting = set[Part](), set[Part](), list(roots)
        waiting += [part.owner for part in waiting if part.owner]
        while waiting:
            if (part := waiting.pop()) in found or part in stops:
                continue
            named.add(part)
            if part.owner is None or part.owner in found or part.owner in waiting:
                found.add(part)
                waiting += [*self._uses[part], *(member for member in part.members if member in named)]
        return found

    @cached_property
    def _on_import(self) -> list[Part]:
        """What may put itself where any contract can find it: a loose statement, or an unfamiliar decorator."""
        return [
            part
            for part in self.parts
            if part not in self.contracts
            and (part.decorators - _PLAIN_DECORATORS or not (part.names and isinstance(part.node, _DEFINITIONS)))
        ]

    def reach(self, file: Path, contract: str) -> set[Part]:
        """The parts that a contract can use."""
        roots = [part for part in self._tops[contract] if part.file == file]
        found = self._closure([*roots, *self._on_import])
        return set(self.parts) if any(part.reflects for part in found) or not roots else found

    def part_at(self, file: Path, line: int) -> Part | None:
        here = (p for p in self.parts if p.file == file and any(getattr(n, "lineno", 0) == line for n in p.nodes))
        return next(here, None)

    def _derives(self, part: Part, roots: set[str], seen: frozenset[Part] = frozenset()) -> bool:
        bases = [last_name(base) for base in part.node.bases] if isinstance(part.node, ast.ClassDef) else []
        names = {self._imports[part.file].get(base, base) for base in bases}
        known = (top for name in names for top in self._tops[name] if top not in seen)
        return bool(names & roots) or any(self._derives(top, roots, seen | {part}) for top in known)

    def _rules(self) -> list[Part]:
        files = {part.file for part in self.contracts}
        methods = [member for part in self.parts if self._derives(part, {"Game", "Model"}) for member in part.members]
        policies = [part for part in self.parts if "policy" in part.decorators]
        played = self._closure([*methods, *policies], self.contracts)
        played |= {member for part in played for member in part.members if not member.builds_claims}
        handed = {
            top
            for part in self.parts
            for call in filter(is_claim, part.nodes)
            for argument in (*call.args, *(keyword.value for keyword in call.keywords))
            if isinstance(argument, ast.Name | ast.Attribute)
            for top in self._tops[last_name(argument)]
            if top.is_function
        }
        theirs = self.contracts | {part for part in self.parts if part.builds_claims or part in handed} - played
        theirs |= self.stand_ins
        used = self._closure([*self.contracts, *self._on_import])
        usable = set(self.parts) if any(part.reflects for part in used) else used
        apart = {p for p in self.parts if p.file not in files and (p in usable or "rules" in p.decorators)} - theirs
        has_rules_apart = any(part.is_function and part.file not in files for part in apart | played)
        called = self._closure(c for c in self.contracts if not any(p.builds_claims for p in self._closure([c])))
        beside = {
            part
            for part in self.parts
            if part.is_function
            and (("rules" in part.decorators and part not in used) or part in called)
            and ("rules" in part.decorators or not has_rules_apart)
        }
        rules = self._closure((played | apart | beside) - theirs, theirs)
        return [part for part in self.parts if part in rules and not isinstance(part.node, ast.ClassDef)]


def _parts(file: Path, body: list[ast.stmt], owner: Part | None) -> Iterator[Part]:
    for node in body:
        is_script = isinstance(node, ast.If) and "__name__" in ast.unparse(node.test)
        is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if not (is_script or is_text or isinstance(node, ast.Import | ast.ImportFrom | ast.Pass)):
            yield (part := Part(file, node, owner))
            if owner:
                owner.members.append(part)
            if isinstance(node, ast.ClassDef):
                yield from _parts(file, node.body, part)


def _imports(tree: ast.Module) -> dict[str, str]:
    """For each name that an import binds, what it is called at home."""
    aliases = (node for node in ast.walk(tree) if isinstance(node, ast.alias))
    return {alias.asname or alias.name.partition(".")[0]: alias.name.rpartition(".")[2] for alias in aliases}
