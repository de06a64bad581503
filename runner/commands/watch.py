"""`check --watch`: check again whenever an input of the last check changes. The cache spares what has not."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import watchfiles

from ...language.core.errors import UsageError
from ...language.core.paths import short_path
from ..cache.version_key import version_key
from ..project.config import config_for
from ..project.discovery import files_in, places_of
from ..project.inputs import PATH_KINDS, Input, Inputs, read_input
from .collection import RunConfig

# Events come only from the targets' folders. The inputs may be anywhere, so they are also read this often.
_POLL_MILLISECONDS = 400


def watch_checks(
    targets: Sequence[str],
    config: RunConfig,
    check: Callable[[RunConfig], object],
    on_error: Callable[[UsageError], None],
    tell: Callable[[str], None],
) -> NoReturn:
    """Bad usage ends the command only in the first check. Later it may be an edit that is half done."""
    is_first = True
    while True:
        watched = _Watched(targets)
        version_key.cache_clear()  # New workers would run an upgraded ruleproof.
        try:
            check(replace(config, configured=config_for(Path.cwd(), needed=False).flags, on_inputs=watched.add))
        except UsageError as error:
            if is_first:
                raise
            watched.is_complete = False
            on_error(error)
        is_first = False
        sys.stdout.flush()
        changed = watched.wait_for_change(lambda: tell("Watching for changes. Ctrl-C stops."))
        tell(f"\n{short_path(changed)} has changed.")


class _Watched:
    """What one check depends on."""

    def __init__(self, targets: Sequence[str]) -> None:
        self.is_complete = True  # If not, as with a program, any file of the project may matter.
        self._targets, self._written = targets, set[str]()
        projects = [Input("content", str(folder / "pyproject.toml")) for folder in (Path.cwd(), *Path.cwd().parents)]
        self._inputs = {each: read_input(each, os.environ) for each in projects}
        self._places, self._files = self._find_files()

    def add(self, inputs: Inputs) -> None:
        unknown = {subject for kind, subject in inputs if kind == "unknown"}
        self.is_complete &= not unknown
        self._written |= unknown
        self._inputs = {each: value for each, value in inputs.items() if each.kind in PATH_KINDS} | self._inputs

    def wait_for_change(self, on_ready: Callable[[], None]) -> str:
        """The path of something that has changed. `on_ready` is called once no save can be missed."""
        folders = list(self._places)
        if not self.is_complete:
            folders += [Path.cwd(), *(file.parent for file in self._files)]
        # Something must be watched, and this file never changes.
        paths = {folder for folder in folders if folder.is_dir()} or {Path(__file__)}
        try:
            return self._wait(paths, on_ready, force_polling=None)
        except (OSError, RuntimeError):  # The system has run out of watches, or a folder has just gone.
            return self._wait({Path(__file__)}, on_ready, force_polling=True)

    def _wait(self, paths: set[Path], on_ready: Callable[[], None], force_polling: bool | None) -> str:
        batches = watchfiles.watch(
            *paths,
            rust_timeout=_POLL_MILLISECONDS,
            yield_on_timeout=True,
            force_polling=force_polling,
            ignore_permission_denied=True,
        )
        with closing(batches):
            for number, events in enumerate(batches):
                changed = self._changed_inputs()
                if events or not number or force_polling:
                    changed += map(str, self._files ^ self._find_files()[1])
                if not self.is_complete:
                    changed += sorted(path for _, path in events if not _is_our_output(path))
                if changed:
                    return changed[0]
                if not number:
                    on_ready()
        raise KeyboardInterrupt

    def _changed_inputs(self) -> list[str]:
        kept = ((each, value) for each, value in self._inputs.items() if each.subject not in self._written)
        return [each.subject for each, value in kept if read_input(each, os.environ) != value]

    def _find_files(self) -> tuple[list[Path], set[Path]]:
        with suppress(UsageError, OSError):
            return (places := places_of(self._targets)), set(files_in(places))
        return [], set()


def _is_our_output(path: str) -> bool:
    with suppress(OSError):
        return any(os.path.samestat(os.stat(path), os.fstat(stream)) for stream in (1, 2))
    return False
