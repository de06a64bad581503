"""Separating an old contract from the old rules, so that it can be run on today's.

A file may hold both, and nothing marks a helper as one or the other. So definitions are ordered by `Kind`, and each
cut of that order gives a hybrid: what lies below the cut keeps its old text, and the rest is today's. The highest kind
that a contract uses is taken to be the thing under test, so it always comes from today's text.

That order cannot tell a bound from the game's tuning in a data file or a module of rules. So further hybrids give the
contract's bounds their old values.
"""

import ast
import difflib
import io
import keyword
import sys
import tokenize
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

from ...language.core.reachability import Statement, find_reachable, imports_among, module_files, statements_in
from .bounds import Bound, BoundFinder
from .statement_kinds import Kind, kind_of

_LIBRARIES = {*sys.stdlib_module_names, "ruleproof", "hypothesis"}
_statements_in = lru_cache(maxsize=512)(statements_in)  # Each file of contracts is read with all those beside it.


@dataclass(frozen=True)
class Helper:
    """A module that ranks below the rules, as it was."""

    file: Path
    text: str
    names: tuple[str, ...]  # its import names. A leading dot means the contracts' own package.


@dataclass(frozen=True)
class Hybrid:
    """The contract `name` of the old `text` of a file, with the definitions of `current` names taken from today's."""

    file: Path
    text: str
    name: str
    statements: tuple[int, ...]  # which statements of the text to run, as indices into `statements_in(text)`
    current: tuple[str, ...]
    imported: tuple[str, ...]  # the names that today's file imports, which are used where an old import fails
    helpers: tuple[Helper, ...]  # each after those that it imports
    bounds: dict[Bound, bytes] = field(default_factory=dict)  # pickled values, which replace their expressions


def _tokens(text: str) -> list[tokenize.TokenInfo]:
    return list(tokenize.generate_tokens(io.StringIO(text).readline))


def identifiers(text: str) -> set[str]:
    return {token.string for token in _tokens(text) if token.type == tokenize.NAME}


def defined_names(text: str) -> Iterator[str]:
    """The names defined in any scope. Library names are left out, so `all` for `any` is not taken for a rename."""
    for node in ast.walk(ast.parse(text)):
        match node:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.arg(arg=name):
                yield name
            case ast.Name(id=name, ctx=ast.Store()):
                yield name


def find_renames(old: str, new: str, gone: set[str]) -> dict[str, str]:
    """Map each identifier in `gone` to the new identifier that took its place, if there is exactly one."""
    before, after = ([token.string for token in _tokens(text)] for text in (old, new))
    added = set(after) - set(before)
    found: dict[str, set[str]] = {}
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(None, before, after, False).get_opcodes():
        if tag == "replace" and end - start == new_end - new_start:
            for was, now in zip(before[start:end], after[new_start:new_end], strict=True):
                if was in gone and now in added and all(map(_is_name, (was, now))):
                    found.setdefault(was, set()).add(now)
    return {was: names.pop() for was, names in found.items() if len(names) == 1}


def _is_name(token: str) -> bool:
    return token.isidentifier() and not keyword.iskeyword(token)


def rename(text: str, renames: Mapping[str, str]) -> str:
    lines = io.StringIO(text).readlines()
    for token in reversed(_tokens(text)):
        if token.type == tokenize.NAME and token.string in renames:
            (row, start), (_, end) = token.start, token.end
            lines[row - 1] = lines[row - 1][:start] + renames[token.string] + lines[row - 1][end:]
    return "".join(lines)


def _names_used(definitions: list[Statement], names: set[str]) -> set[str]:
    """The names, and all that their definitions use."""
    return set(
        find_reachable(names, lambda name: (n for each in definitions if name in each.writes for n in each.reads))
    )


def _syntax_of(definitions: list[Statement], name: str) -> list[str]:
    return [ast.dump(each.node) for each in definitions if name in each.writes]


@dataclass(frozen=True)
class _Parts:
    """What the contract `name` uses. `subject` is the highest kind among it."""

    name: str
    is_named: bool
    used: set[str]
    needed: list[Statement]
    modules: list[Path]
    subject: Kind

    @property
    def cuts(self) -> range:
        lowest = Kind.NUMBER if self.subject > Kind.NUMBER else Kind.CONTRACT
        return range(max(self.subject - 1, Kind.DATA), lowest - 1, -1)

    @property
    def cut_below_rules(self) -> int:
        """The cut that keeps the old conditions, unless they are the subject."""
        return Kind.CONDITION if self.subject > Kind.CONDITION else self.cuts[-1]


@dataclass
class Revision:
    """A file of contracts at two commits. `old` and `new` have the texts of the user's modules that it may import."""

    file: Path
    old: Mapping[Path, str]
    new_text: str
    new: Mapping[Path, str]

    @cached_property
    def _before(self) -> dict[Path, list[Statement]]:
        return {file: _statements_in(text) for file, text in self.old.items()}

    @cached_property
    def _after(self) -> list[Statement]:
        return statements_in(self.new_text)

    @cached_property
    def has_changed(self) -> bool:
        return not self.old.items() <= self.new.items()

    def _parts_for(self, name: str) -> _Parts:
        definitions = self._before[self.file]
        # A contract that no statement names, as when it is put into globals(), may depend on any of them.
        is_named = any(name in each.writes for each in definitions)
        used = _names_used(
            definitions, {name, "*"} if is_named else {n for d in definitions for n in d.writes | d.reads}
        )
        needed = [each for each in definitions if each.writes & used or not is_named]
        modules = self._import_closure([each.node for each in needed], self.file)
        kinds = [self._kind(each, self.file) for each in needed if name not in each.writes]
        kinds += [self._kind(each, file) for file in modules for each in self._before[file]]
        return _Parts(name, is_named, used, needed, modules, max(kinds, default=Kind.CONTRACT))

    def hybrids(self, name: str) -> list[Hybrid]:
        """The hybrids that differ from today's contract, starting with the one that keeps the most old text."""
        parts, definitions = self._parts_for(name), self._before[self.file]
        found: dict[frozenset[object], Hybrid] = {}
        for cut in parts.cuts:
            hybrid = self._hybrid_at(parts, cut)
            current = set(hybrid.current)
            changed: set[object] = {
                n for n in parts.used - current if _syntax_of(definitions, n) != _syntax_of(self._after, n)
            }
            changed |= {helper.file for helper in hybrid.helpers if not self._is_unchanged(helper.file)}
            changed |= current - {n for each in self._after for n in each.writes}
            if changed or (not parts.is_named and self.old[self.file] != self.new_text):
                found.setdefault(frozenset(changed), hybrid)
        return list(found.values())

    def _hybrid_at(self, parts: _Parts, cut: int) -> Hybrid:
        current = self._current_names(parts.name, parts.used, cut, parts.cuts[0])
        kept = [each for each in parts.needed if not each.writes or not each.writes <= current]
        return Hybrid(
            self.file,
            self.old[self.file],
            parts.name,
            tuple(map(self._before[self.file].index, kept)),
            tuple(sorted(current)),
            tuple(sorted(n for each in self._after if each.is_import for n in each.writes)),
            tuple(Helper(file, self.old[file], self._import_names(file)) for file in self._helpers(kept, cut)),
        )

    def bound_finder(self, name: str) -> BoundFinder:
        parts = self._parts_for(name)
        own = [each for each in parts.needed if name in each.writes]
        own += [each for each in parts.needed if each.is_function and kind_of(each) <= parts.cut_below_rules]
        promise = list(dict.fromkeys(own))
        others = [each for each in parts.needed if each not in promise]
        foreign = {
            n
            for each in others
            if each.is_import
            and self._kind(each, self.file) == Kind.RULE
            and not any(self._resolve(each.node, self.file))
            for n in each.writes
        }
        nodes = [each.node for each in others] + [node for file in parts.modules for node in self._nodes(file)]
        return BoundFinder([each.node for each in promise], nodes, foreign, self._new_statements)

    @cached_property
    def _new_statements(self) -> set[str]:
        tops = [node for text in self.new.values() for node in ast.parse(text).body]
        members = [member for node in tops if isinstance(node, ast.ClassDef) for member in node.body]
        return set(map(ast.unparse, tops + members))

    def hybrids_of_bounds(self, name: str, old: dict[Bound, bytes], new: dict[Bound, bytes]) -> list[Hybrid]:
        """The hybrids in which the bounds that have changed have their `old` values.

        What looks like a bound may be the thing under test, if it is a column or the contract uses no rule. So each of
        those is also left as it is today, in turn.
        """
        changed = {bound: value for bound, value in old.items() if new.get(bound) != value}
        if not (changed := {bound: value for bound, value in changed.items() if bound in new or not bound.column}):
            return []
        finder, parts = self.bound_finder(name), self._parts_for(name)
        changed = {bound: changed[bound] for bound in finder.bounds() if bound in changed}
        tested = [bound for bound in changed if bound in new and (bound.column or not finder.uses_rules)]
        choices = [changed | {bound: new[bound]} for bound in tested if len(changed) > 1]
        if changed and (finder.uses_rules or not tested):
            choices.insert(0, changed)
        return [replace(self._hybrid_at(parts, parts.cut_below_rules), bounds=values) for values in choices]

    def _current_names(self, name: str, used: set[str], cut: int, highest_cut: int) -> set[str]:
        """The names to take from today's text: those above the cut, and all that they or the file's classes use.

        A helper that today's text no longer defines keeps its old definition.
        """
        own = [each for each in self._before[self.file] if not each.is_import and name not in each.writes]
        defined = {n for each in own for n in each.writes}
        defined -= {n for each in self._before[self.file] if each.is_import for n in each.writes}
        remaining = {n for each in self._after for n in each.writes}
        above = {
            n for each in own if kind_of(each) > cut for n in each.writes if n in used or kind_of(each) == Kind.RULE
        }
        rules = {n for each in own if kind_of(each) > highest_cut for n in each.writes}
        return _names_used(own, above) & used & defined & (remaining | rules)

    def _helpers(self, kept: list[Statement], cut: int) -> list[Path]:
        """The modules below the cut that no module above it imports."""
        rules = [file for file in self.old if file != self.file and self._module_kind(file) > cut]
        reached = self._import_closure([each.node for each in self._before[self.file]], self.file)
        shared = {m for file in rules if file in reached for m in self._import_closure(self._nodes(file), file)}
        modules = self._import_closure([each.node for each in kept], self.file)
        return [file for file in modules if file not in rules and file not in shared]

    def _is_unchanged(self, file: Path) -> bool:
        return file in self.new and ast.dump(ast.parse(self.old[file])) == ast.dump(ast.parse(self.new[file]))

    def _nodes(self, file: Path) -> list[ast.stmt]:
        return [each.node for each in self._before[file]]

    def _kind(self, definition: Statement, file: Path) -> Kind:
        if not definition.is_import:
            return kind_of(definition)
        if modules := [module for module, _ in self._resolve(definition.node, file)]:
            return max(map(self._module_kind, modules))
        (imported,) = imports_among([definition.node])
        module = imported.module
        is_library = not imported.level and module[0] in _LIBRARIES and module[:2] != ("ruleproof", "models")
        return Kind.CONTRACT if is_library else Kind.RULE

    def _module_kind(self, file: Path) -> Kind:
        """A module of numbers alone may hold a promise's bounds or the game's tuning, so it is tried as both.

        Outside the contracts' folder, only a module of conditions is.
        """
        kind = max([Kind.CONTRACT, *(kind_of(each) for each in self._before[file] if not each.is_import)])
        is_helper = kind == Kind.CONDITION or file.is_relative_to(self.file.parent)
        return max(kind, Kind.CONDITION) if is_helper else Kind.RULE

    def _resolve(self, node: ast.AST, importer: Path) -> Iterator[tuple[Path, str]]:
        """The user's modules that a statement imports, each with its absolute name or else ""."""
        for imported in imports_among(ast.walk(node)):
            for name in dict.fromkeys((imported.module, imported.path)):
                files = module_files(imported.roots(importer, importer.parents), name)
                if file := next((file for file in files if file in self.old and file != self.file), None):
                    yield file, "" if imported.level else ".".join(name)

    def _import_closure(self, nodes: list[ast.stmt], importer: Path) -> list[Path]:
        """The user's modules that the statements import, directly or not. Each comes after those that it imports."""

        def direct(nodes: list[ast.stmt], importer: Path) -> Iterator[Path]:
            return (file for node in nodes for file, _ in self._resolve(node, importer))

        return find_reachable(direct(nodes, importer), lambda file: direct(self._nodes(file), file))

    def _import_names(self, helper: Path) -> tuple[str, ...]:
        imports = (found for file in self.old for node in self._nodes(file) for found in self._resolve(node, file))
        up, shared = next((k, folder) for k, folder in enumerate(self.file.parents) if helper.is_relative_to(folder))
        parts = helper.relative_to(shared).with_suffix("").parts
        relative = "." * (up + 1) + ".".join(part for part in parts if part != "__init__")
        return tuple(sorted({name or relative for file, name in imports if file == helper}))
