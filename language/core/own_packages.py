"""Telling the user's own installed packages, which hold rules, from libraries, by their installation records.

A library may use luck, the clock and the order of sets for its own purposes, and the user cannot mend it.
"""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path

_SITE = re.compile(r"(.*[/\\](?:site|dist)-packages)[/\\](.*)")
# ruleproof itself uses these, so they are libraries even if they were built from a checkout.
DEPENDENCIES = ("ruleproof", "numpy", "hypothesis", "z3", "llvmlite", "highspy", "yaml", "openpyxl")


@cache
def is_in_own_package(filename: str) -> bool:
    """Whether the file's package requires ruleproof, was installed from a folder or a repository, or was copied in."""
    found = _SITE.fullmatch(filename)
    if not found or (path := Path(found[2])).parts[0] in DEPENDENCIES:
        return False
    records, line = _records_in(found[1]), f"\n{path.as_posix()},"
    for folder, record in records.items():
        if line in record:
            is_from_source = re.search(r'"(dir|vcs)_info"', _read(folder / "direct_url.json"))
            requires_us = re.search(r"(?mi)^Requires-Dist: ruleproof\b", _read(folder / "METADATA"))
            # conda's packages record the folder in which they were built.
            return bool(requires_us or (is_from_source and "conda" not in _read(folder / "INSTALLER")))
    return all(map(str.strip, records.values()))  # Otherwise it may belong to a package that lists no files.


@cache
def _records_in(site: str) -> dict[Path, str]:
    return {folder: "\n" + _read(folder / "RECORD") for folder in Path(site).glob("*.*-info")}


def _read(file: Path) -> str:
    with suppress(OSError):
        return file.read_text(encoding="utf-8", errors="replace")
    return ""
