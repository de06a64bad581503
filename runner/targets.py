"""From what was typed on the command line to the files that hold contracts."""

import importlib.machinery
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..language.errors import UsageError, suggest
from ..language.paths import short_path
from .config import config_for

PACKAGE = Path(__file__).resolve().parent.parent
# Each bundled system, with the module and the class of its game.
BUNDLED = {
    "muster": ("muster", "Muster"),
    "director": ("director", "Director"),
    "end_condition": ("end_condition_stand_in", "StandIn"),
}
_SKIPPED = {"__pycache__", "node_modules", "site-packages", "build", "dist"}


def contract_files(targets: Sequence[str]) -> list[Path]:
    return files_in(places_of(targets))


def places_of(targets: Sequence[str]) -> list[Path]:
    """The files and folders that the targets name, or with no targets those of the configuration."""
    here = Path.cwd()
    places = [place for target in targets for place in _named(target)] if targets else config_for(here).folders(here)
    if not places:
        raise UsageError(
            "No contracts to check. Name a file or a folder, set [tool.ruleproof] paths in pyproject.toml, "
            "or put contracts in invariants/. To start a project, run `ruleproof init`. "
            "To see the bundled contracts, run `ruleproof check reference`."
        )
    return [place.resolve() for place in places]


def _named(target: str) -> list[Path]:
    path = Path(target)
    if not path.exists() and target in (*BUNDLED, "reference"):
        return [PACKAGE / "invariants" / f"{name}.py" for name in BUNDLED if target in (name, "reference")]
    return [path if path.exists() else module_path(target, (*BUNDLED, "reference"))]


def files_in(places: Sequence[Path]) -> list[Path]:
    return list(dict.fromkeys(file.resolve() for place in places for file in _files_in(place)))


def _files_in(path: Path) -> Iterator[Path]:
    if path.is_file():
        if path.suffix.lower() != ".py":
            raise UsageError(f"{short_path(str(path))} is not a Python file. Contracts live in .py files.")
        yield path
        return
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not name.startswith(".") and name not in _SKIPPED and not Path(folder, name, "pyvenv.cfg").exists()
        )
        files = (Path(folder, name) for name in sorted(names) if name.endswith(".py") and not name.startswith("."))
        # Importing runs a file, so in a folder only those that mention contracts are touched.
        yield from (file for file in files if file.is_file() and b"contract" in file.read_bytes().replace(b"\0", b""))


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
    if not file or not name.isidentifier():
        raise UsageError(f"{game} is not a game. Write file.py:Class, or a bundled name. {suggest(game, BUNDLED)}")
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
