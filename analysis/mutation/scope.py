"""A name-based call graph, which tells the rules from the contracts' own code and finds what each contract can use.

It reads source only. The graph is an over-approximation: an attribute may be any member of that name, and code that
uses reflection or an installed package may reach everything. So a contract is never skipped for a mutant that it could
have caught.
"""

import ast
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from ...language.core.reachability import find_reachable, imports_among, is_contract, last_name
from ...language.core.source import Source, parameters
from .definitions import DEFINITIONS, Part, is_claim, parts_of

_PLAIN_DECORATORS = {
    *("rules", "policy", "alongside", "contract", "known_failure", "dataclass", "total_ordering", "unique"),
    *("property", "staticmethod", "classmethod", "cached_property", "cache", "lru_cache"),
}
# These run none of the user's code but what they are passed.
_KNOWN_PACKAGES = {*sys.stdlib_module_names, "ruleproof", "hypothesis", "numpy"}


class CallGraph:
    """The call graph of some files. `contracts` has the names of each file's contracts."""

    def __init__(self, sources: Iterable[Source], contracts: Mapping[Path, Collection[str]]) -> None:
        self.sources = {Path(source.filename): source for source in sources}
        self.parts = [part for file, source in self.sources.items() for part in parts_of(file, source.tree.body, None)]
        self._top_level, self._members = defaultdict[str, list[Part]](list), defaultdict[str, list[Part]](list)
        for part in self.parts:
            for name in part.names:
                (self._members if part.owner else self._top_level)[name].append(part)
        self._imports = {file: _imports(source.tree) for file, source in self.sources.items()}
        self._uses = {part: set(self._used_by(part)) for part in self.parts}
        self.contracts = {
            part
            for part in self.parts
            if (not part.owner and set(part.names) & set(contracts.get(part.file, ())))
            or any(is_contract(node) for node in part.nodes if isinstance(node, ast.stmt))
        }
        self.contracts |= {body for part in self.parts for body in self._passed_to_contract(part)}
        plays = [part for part in self.parts if self._inherits_from(part, {"Play"})]
        # A user's subclass of Play is a test double for the engines' own, so it is not a rule.
        self.test_doubles = {each for part in plays for each in (part, *part.members)}
        self.rules = self._find_rules()

    def _resolve(self, name: str, file: Path) -> list[Part]:
        """The top-level statements that a name in this file may refer to."""
        own = [part for part in self._top_level[name] if part.file == file]
        imported = self._imports[file].get(name, name if "*" in self._imports[file] else None)
        names = {imported, *(others.get(imported, imported) for others in self._imports.values())} if imported else ()
        return own + [part for each in names for part in self._top_level[each] if part.file != file]

    def _passed_to_contract(self, part: Part) -> Iterator[Part]:
        """The functions that the statement passes to `contract`, in place of decorating them."""
        for node in part.nodes:
            match node:
                case ast.Call(func=called, args=[ast.Name(id=name)]) if last_name(called) == "contract":
                    yield from (top for top in self._resolve(name, part.file) if top.is_function)

    def _used_by(self, part: Part) -> Iterator[Part]:
        stored = {n.id for n in part.nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        local = {*stored, *parameters(part.node)} if isinstance(part.node, ast.FunctionDef) else set()
        # A decorator or a default is evaluated outside the function, whatever its parameters are called.
        signature = [*part.node.decorator_list, part.node.args] if isinstance(part.node, ast.FunctionDef) else []
        local -= {node.id for head in signature for node in ast.walk(head) if isinstance(node, ast.Name)}
        for node in part.nodes:
            if isinstance(node, ast.Name) and node.id not in local:
                yield from self._resolve(node.id, part.file)
                yield from (member for member in self._members[node.id] if member.owner is part.owner)
            elif isinstance(node, ast.Attribute):
                yield from self._members[node.attr]
                if last_name(node.value) in self._imports[part.file] or isinstance(node.value, ast.Attribute):
                    yield from (top for top in self._top_level[node.attr] if top.file != part.file)
            elif isinstance(node, ast.MatchClass):
                yield from (member for name in node.kwd_attrs for member in self._members[name])
        if part.reflects:
            yield from (each for each in self.parts if each.owner)
        for member in part.members:
            if not member.is_function or member.names[0] in ("start", "step", "over") or member.names[0][:2] == "__":
                yield member

    def _closure(self, roots: Iterable[Part], stops: Collection[Part] = ()) -> set[Part]:
        """What the roots can use without passing through `stops`.

        As in rapid type analysis, a member is reached once its class is reached and reached code uses its name.
        """
        starts = [each for part in roots for each in (part.owner, part) if each]
        found, named = set[Part](), set(starts)

        def is_reached(part: Part) -> bool:
            return part in named and part not in stops and (part.owner is None or part.owner in found)

        def successors(part: Part) -> Iterator[Part]:
            found.add(part)
            named.update(self._uses[part])
            return filter(is_reached, (*self._uses[part], *part.members))

        return set(find_reachable(filter(is_reached, starts), successors))

    @cached_property
    def _import_time_roots(self) -> list[Part]:
        """The statements that may register code when their file is imported. Any contract may then use that code."""
        return [part for part in self.parts if part not in self.contracts and self._may_register_code(part)]

    def _may_register_code(self, part: Part) -> bool:
        if part.decorators - _PLAIN_DECORATORS or not (part.names and isinstance(part.node, DEFINITIONS)):
            return True
        calls = isinstance(part.node, ast.Assign | ast.AnnAssign) and any(isinstance(n, ast.Call) for n in part.nodes)
        return calls and any(each.has_side_effects for each in self._closure([part]))

    def reach(self, file: Path, contract: str) -> set[Part]:
        """The parts that a contract can use."""
        roots = [part for part in self._top_level[contract] if part.file == file]
        found = self._closure([*roots, *self._import_time_roots])
        return set(self.parts) if any(map(self._may_use_anything, found)) or not roots else found

    def _may_use_anything(self, part: Part) -> bool:
        """An installed package may keep a registry of functions or subclasses, and call any of their methods."""
        names = self._installed_names
        return part.reflects or "*" in names or any(last_name(node) in names for node in part.nodes)

    @cached_property
    def _installed_names(self) -> set[str]:
        """The names that any of the files imports from a package whose source is not among them."""
        modules = [(file.parent if file.stem == "__init__" else file.with_suffix("")).parts for file in self.sources]
        return {
            imported.bound_name
            for source in self.sources.values()
            for imported in imports_among(ast.walk(source.tree))
            if not imported.level and imported.module[0] not in _KNOWN_PACKAGES
            if not any(parts[-len(name) :] == name for parts in modules for name in (imported.module, imported.path))
        }

    def is_exact(self, part: Part) -> bool:
        """Whether the statement is certainly a function that computes with exact numbers."""
        in_model = part.owner is not None and self._inherits_from(part.owner, {"Game", "Model"})
        return part.is_function and (in_model or bool(part.decorators & {"rules", "contract", "policy"}))

    def part_at(self, file: Path, line: int) -> Part | None:
        here = (p for p in self.parts if p.file == file and any(getattr(n, "lineno", 0) == line for n in p.nodes))
        return next(here, None)

    def _inherits_from(self, part: Part, roots: set[str], seen: frozenset[Part] = frozenset()) -> bool:
        bases = [last_name(base) for base in part.node.bases] if isinstance(part.node, ast.ClassDef) else []
        names = {self._imports[part.file].get(base, base) for base in bases}
        known = (top for name in names for top in self._top_level[name] if top not in seen)
        return bool(names & roots) or any(self._inherits_from(top, roots, seen | {part}) for top in known)

    def _find_rules(self) -> list[Part]:
        """The statements to mutate: all that is reached from these three sources, except through the contracts' code.

        The sources are the games, models and policies; the code in use in files with no contracts; and the functions
        beside the contracts that have @rules or, if no other file has rules, that a contract with no claim calls.
        """
        files = {part.file for part in self.contracts}
        methods = [
            member for part in self.parts if self._inherits_from(part, {"Game", "Model"}) for member in part.members
        ]
        policies = [part for part in self.parts if "policy" in part.decorators]
        game_code = self._closure([*methods, *policies], self.contracts)
        game_code |= {member for part in game_code for member in part.members if not member.builds_claims}
        claim_arguments = {
            top
            for part in self.parts
            for call in filter(is_claim, part.nodes)
            for argument in (*call.args, *(keyword.value for keyword in call.keywords))
            if isinstance(argument, ast.Name | ast.Attribute)
            for top in self._top_level[last_name(argument)]
            if top.is_function
        }
        contract_code = (
            self.contracts | {part for part in self.parts if part.builds_claims or part in claim_arguments} - game_code
        )
        contract_code |= self.test_doubles
        named, used = self._closure(self.contracts), self._closure([*self.contracts, *self._import_time_roots])
        usable = set(self.parts) if any(map(self._may_use_anything, used)) else used
        in_rule_files = {
            p for p in self.parts if p.file not in files and (p in usable or "rules" in p.decorators)
        } - contract_code
        has_rule_files = any(part.is_function and part.file not in files for part in in_rule_files | game_code)
        called = self._closure(c for c in self.contracts if not any(p.builds_claims for p in self._closure([c])))
        in_contract_files = {
            part
            for part in self.parts
            if part.is_function
            and (("rules" in part.decorators and part not in named) or part in called)
            and ("rules" in part.decorators or not has_rule_files)
        }
        rules = self._closure((game_code | in_rule_files | in_contract_files) - contract_code, contract_code)
        return [part for part in self.parts if part in rules and not isinstance(part.node, ast.ClassDef)]


def _imports(tree: ast.Module) -> dict[str, str]:
    """For each name that an import binds, its name in the module that it comes from."""
    return {imported.bound_name: imported.path[-1] for imported in imports_among(ast.walk(tree))}
