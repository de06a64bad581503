"""Reading and validating `[tool.ruleproof]` in pyproject.toml."""

import math
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NoReturn

from ...language.core.errors import UsageError, suggest

_COUNT = (lambda value: type(value) is int and value > 0, "a whole number above 0")
# Each key's validator, and its wording for an error. Every key but `paths` sets the default of the flag of that name.
_KEYS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "paths": (
        lambda value: isinstance(value, str | list) and all(isinstance(path, str) for path in value),
        'a list of strings, such as ["invariants"]',
    ),
    **dict.fromkeys(("require-proof", "cache"), (lambda value: type(value) is bool, "true or false")),
    "seed": (lambda value: type(value) is int, "a whole number"),
    "timeout": (lambda value: type(value) in (int, float) and 0 < value < math.inf, "a number of seconds above 0"),
    **dict.fromkeys(("runs", "max-states", "max-memory", "z3-effort"), _COUNT),
}


@dataclass(frozen=True)
class Config:
    file: Path | None = None
    paths: list[Path] = field(default_factory=list)
    flags: dict[str, Any] = field(default_factory=dict)  # by their names in Python

    def folders(self, here: Path) -> list[Path]:
        """Where the contracts are: `paths`, or else `invariants/`, or else nowhere."""
        for path in self.paths:
            if not path.exists():
                raise UsageError(f"{self.file}: [tool.ruleproof] paths names {path}, which does not exist.")
        usual = (folder / "invariants" for folder in (here, self.file.parent if self.file else here))
        return self.paths or [folder for folder in usual if folder.is_dir()][:1]


def config_for(here: Path, needed: bool = True) -> Config:
    """Read the nearest pyproject.toml. Unless it is `needed`, a file that never names ruleproof is not parsed."""
    file = next((file for folder in (here, *here.parents) if (file := folder / "pyproject.toml").is_file()), None)
    if file is None:
        return Config()
    try:
        text = file.read_text(encoding="utf-8-sig")
        tools = tomllib.loads(text).get("tool") if needed or "tool.rule" in text.lower() or "ruleproof" in text else {}
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, OSError) as problem:
        if not needed and not isinstance(problem, tomllib.TOMLDecodeError):
            return Config(file)
        raise UsageError(f"{file} cannot be read: {problem}. It must be valid TOML, saved as UTF-8.") from None
    table = _validate(tools if isinstance(tools, dict) else {}, file, text)
    paths = table.pop("paths", [])
    found = [file.parent / path for path in ([paths] if isinstance(paths, str) else paths)]
    return Config(file, found, {key.replace("-", "_"): value for key, value in table.items()})


def _validate(tools: dict[str, Any], file: Path, text: str) -> dict[str, Any]:
    def refuse(word: str, mistake: str) -> NoReturn:
        table = re.search(r"^[^#\n]*\btool\b.*rule", text, re.MULTILINE | re.IGNORECASE)
        found = re.compile(rf"^[^#\n]*?{re.escape(word)}", re.MULTILINE).search(text, table.start() if table else 0)
        line = text.count("\n", 0, found.end()) + 1 if found else 1
        raise UsageError(f"{file}:{line}: {mistake}")

    for name in () if "ruleproof" in tools else tools:
        if get_close_matches(name.lower(), ["ruleproof"], cutoff=0.85):
            refuse(name, f"[tool.{name}] is never read. Did you mean [tool.ruleproof]?")
    table = tools.get("ruleproof", {})
    if not isinstance(table, dict):
        refuse("ruleproof", "tool.ruleproof must be a table. Write [tool.ruleproof], with single brackets.")
    for key, value in table.items():
        if key not in _KEYS:
            refuse(key, f"[tool.ruleproof] has no key {key}. {suggest(key.lower(), _KEYS)}")
        if not _KEYS[key][0](value):
            refuse(key, f"[tool.ruleproof] {key} must be {_KEYS[key][1]}.")
    return table
