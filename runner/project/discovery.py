"""Finding the files that hold contracts, from the targets on the command line."""

import ast
import importlib.machinery
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ...language.core.errors import UsageError, suggest
from ...language.core.paths import short_path
from ...language.core.reachability import imports_among, module_files
from .config import config_for

PACKAGE = Path(__file__).resolve().parents[2]
# Each bundled system, with the module and the class of its game.
BUNDLED = {
    "muster": ("muster", "Muster"),
    "director": ("director", "Director"),
    "end_condition": ("end_condition_stand_in", "StandIn"),
}
_EXAMPLES_SUFFIX = "_examples"
_VENDOR_FOLDERS = {"node_modules", "site-packages", ".ipynb_checkpoints"}


def contract_files(targets: Sequence[str]) -> list[Path]:
    return files_in(places_of(targets), lambda why: print(f"Not searched: {why}", file=sys.stderr))


def places_of(targets: Sequence[str]) -> list[Path]:
    """The files and folders that the targets name, or with no targets those of the configuration."""
    here = Path.cwd()
    places = (
        [place for target in targets for place in _resolve_target(target)]
        if targets
        else config_for(here).folders(here)
    )
    if not places:
        raise UsageError(
            "No contracts to check. Name a file or a folder, set [tool.ruleproof] paths in pyproject.toml, "
            "or put contracts in invariants/. To start a project, run `ruleproof init`. "
            "To see the bundled contracts, run `ruleproof check reference`."
        )
    return [place.resolve() for place in places]


def _resolve_target(target: str) -> list[Path]:
    path = Path(target)
    if not path.exists() and target in (*BUNDLED, "reference"):
        promises = [PACKAGE / "invariants" / f"{name}.py" for name in BUNDLED if target in (name, "reference")]
        return [*promises, *map(examples_beside, promises)]
    return [path if path.exists() else module_path(target, (*BUNDLED, "reference"))]


def holds_examples(file: Path) -> bool:
    """By convention, the contracts of `shop_examples.py` are worked examples of the system `shop`."""
    return file.stem.endswith(_EXAMPLES_SUFFIX)


def examples_beside(file: Path) -> Path:
    """Where the worked examples of this file's system belong. That file may not exist."""
    return file.with_stem(file.stem + _EXAMPLES_SUFFIX)


def files_in(places: Sequence[Path], tell: Callable[[str], None] = lambda _: None) -> list[Path]:
    """`tell` is given a sentence for each folder that is left out."""
    return list(dict.fromkeys(file.resolve() for place in places for file in _files_in(place, tell)))


def _files_in(path: Path, tell: Callable[[str], None]) -> Iterator[Path]:
    if path.is_file():
        if path.suffix.lower() != ".py":
            raise UsageError(f"{short_path(str(path))} is not a Python file. Contracts live in .py files.")
        yield path
        return
    seen = set()
    try:
        for folder, subfolders, names in os.walk(path, onerror=_raise, followlinks=True):
            seen.add(real := Path(folder).resolve())
            inner = [Path(folder, name) for name in sorted(subfolders) if name not in (".git", "__pycache__")]
            # A symbolic link to a parent folder would make the walk endless.
            inner = [each for each in inner if each.resolve() not in seen and not real.is_relative_to(each.resolve())]
            subfolders[:] = [each.name for each in inner if not _holds_vendored_code(each)]
            for each in filter(_holds_vendored_code, inner):
                if any(each.rglob("*.py")):
                    tell(f"{short_path(str(each))} holds installed or copied code. To check it too, name it.")
            files = (Path(folder, name) for name in sorted(names) if name.lower().endswith(".py"))
            yield from (file for file in files if file.is_file() and _may_declare_contracts(file))
    except OSError as problem:
        raise UsageError(
            f"{short_path(problem.filename)} cannot be searched for contracts: {problem.strerror}. "
            "Check its permissions, or name the other folders."
        ) from None


def _raise(problem: OSError) -> None:
    raise problem


def _holds_vendored_code(folder: Path) -> bool:
    project = folder.parent.parent
    is_built = folder.match("build/lib") and any((project / name).exists() for name in ("pyproject.toml", "setup.py"))
    return (
        is_built
        or folder.name in _VENDOR_FOLDERS
        or any((folder / name).exists() for name in ("pyvenv.cfg", "conda-meta"))
    )


def _may_declare_contracts(file: Path) -> bool:
    """Importing runs a file, so only one that mentions contracts, or imports a maker of them, is imported."""
    if b"contract" in (content := file.read_bytes()).replace(b"\0", b""):
        return True
    for node in _statements(content):
        if isinstance(node, ast.ImportFrom):
            imported = next(imports_among([node]))
            names = {alias.name for alias in node.names}
            modules = module_files(imported.roots(file, file.parents), imported.module)
            makers = {name for module in modules if os.path.isfile(module) for name in _contract_makers(module)}
            if makers & names or (makers and "*" in names):
                return True
    return False


def _statements(content: bytes) -> list[ast.stmt]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(content).body
    except (SyntaxError, ValueError):
        return []


def _contract_makers(module: Path) -> Iterator[str]:
    """The names of a module's aliases of `contract`, and of its functions that call it."""
    for node in _statements(content) if b"contract" in (content := module.read_bytes()) else ():
        if isinstance(node, ast.ImportFrom):
            yield from (alias.asname for alias in node.names if alias.name == "contract" and alias.asname)
        elif isinstance(node, ast.FunctionDef) and any(map(_mentions_contract, node.body)):
            yield node.name
        elif isinstance(node, ast.Assign) and _mentions_contract(node.value):
            yield from map(ast.unparse, node.targets)


def _mentions_contract(node: ast.AST) -> bool:
    return any(getattr(part, "id", getattr(part, "attr", None)) == "contract" for part in ast.walk(node))


def module_path(name: str, others: Sequence[str]) -> Path:
    """The file or the folder of a dotted module name, found without importing anything."""
    first, *parts = name.split(".")
    spec = importlib.machinery.PathFinder.find_spec(first, [os.getcwd(), *sys.path]) if first.isidentifier() else None
    roots = list(spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    for root in [str(PACKAGE)] if first == "ruleproof" else roots:
        path = Path(root, *parts)
        for candidate in (path, path.with_suffix(".py")):
            if candidate.is_dir() or (candidate.is_file() and candidate.suffix == ".py"):
                return candidate
    nearby = [str(path) for path in Path(name).parent.glob("*") if path.suffix == ".py" or path.is_dir()]
    near = suggest(name, [*others, *nearby])
    advice = near if near.startswith("Did") else f"The bundled names are {', '.join(others)}."
    raise UsageError(f"{name} is not a file, a folder, a module or a bundled name. {advice}")


def game_source(game: str) -> tuple[Path, str]:
    """The file and the class that GAME names."""
    if game in BUNDLED:
        module, name = BUNDLED[game]
        return PACKAGE / "models" / f"{module}.py", name
    file, _, name = game.rpartition(":")
    if file and "." in name:
        raise UsageError(
            f"{name} is a method. Write a function that makes the object, plays one game and returns its result."
        )
    if not file or not name.isidentifier():
        raise UsageError(
            f"{game} is not a game. Write file.py:Class, file.py:function, or a bundled name. {suggest(game, BUNDLED)}"
        )
    path = Path(file) if Path(file).exists() else module_path(file, tuple(BUNDLED))
    path = path / "__init__.py" if path.is_dir() else path
    if not path.is_file():
        raise UsageError(f"{file} is a folder. Name the file that defines {name}.")
    return path.resolve(), name


def selects(patterns: Sequence[str], name: str) -> bool:
    """`-k`: every word must be in the id, unless it follows `not`. `or`, or another -k, adds alternatives."""

    def fits(words: list[str]) -> bool:
        pairs = zip(["", *words], words, strict=False)
        return all((word in name.lower()) != (before == "not") for before, word in pairs if word not in ("and", "not"))

    return not patterns or any(fits(part.split()) for pattern in patterns for part in pattern.lower().split(" or "))
