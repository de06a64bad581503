"""The files of `--report`: checked before the work, and written whole or not at all."""

import os
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..language.errors import UsageError, suggest


def report_format(file: str, formats: Collection[str]) -> str:
    """The format that the file's extension names. Raises unless the file can be written."""
    suffix = Path(file).suffix.lower()
    if suffix[1:] not in formats:
        raise UsageError(
            f"--report {file}: the extension names no format. {suggest(suffix, (f'.{f}' for f in formats))}"
        )
    if os.path.exists(file) and not (os.path.isfile(file) and os.access(file, os.W_OK)):
        raise UsageError(
            f"--report {file} cannot be written: it is {'read-only' if os.path.isfile(file) else 'not a file'}."
        )
    with _draft_of(file) as draft:
        draft.touch()
    return suffix[1:]


def write_report(file: str, text: str) -> None:
    with _draft_of(file) as draft:
        draft.write_text(text, encoding="utf-8", newline="")
        draft.replace(os.path.realpath(file))


@contextmanager
def _draft_of(file: str) -> Iterator[Path]:
    draft = Path(os.path.realpath(file)).with_name(f".ruleproof-{uuid.uuid4().hex}")
    try:
        with suppress(FileNotFoundError):
            os.stat(file)  # Refuses a name that is too long.
        yield draft
    except OSError as problem:
        why = "its folder does not exist" if isinstance(problem, FileNotFoundError) else problem.strerror
        raise UsageError(f"--report {file} cannot be written: {why}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()
