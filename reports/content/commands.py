"""The command that checks one contract again, quoted for a POSIX shell."""

import os
import shlex
from collections.abc import Iterable, Sequence

_OPERATORS = ("and", "not", "or")  # of -k


def _quoted(argument: str) -> str:
    """A report writes control characters out, so the shell is asked to read them back."""
    if argument.isprintable():
        return shlex.quote(argument)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(argument)) + "'"


def _words_of(contract_id: str) -> list[str]:
    return [word for word in contract_id.split() if word.lower() not in _OPERATORS]


def _selector(contract_id: str, every_id: Iterable[str]) -> str:
    """`-k` matches parts of ids, so each longer id that it would also match is ruled out."""
    words, excluded = _words_of(contract_id), list[str]()
    for other in sorted(every_id, key=len):
        matches = all(word.lower() in other.lower() for word in words)
        if matches and not any(word.lower() in other.lower() for word in excluded):
            excluded += [word for word in _words_of(other) if word.lower() not in contract_id.lower()][:1]
    return " not ".join([" ".join(words), *excluded])


def check_command(arguments: Sequence[str], contract_id: str, every_id: Iterable[str], verbose: bool) -> str:
    """`arguments` has the targets and the flags of the check that found `every_id`."""
    return command_line("check", *arguments, "-k", _selector(contract_id, every_id), *["-v"] * verbose)


def command_line(*words: str) -> str:
    return " ".join(map(_quoted, ("ruleproof", *words)))
