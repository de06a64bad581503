"""A thread in each worker that ends it if a rule never returns or keeps allocating, or if its parent has gone."""

import gc
import multiprocessing
import os
import sys
import textwrap
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from ...interpreter.encode_values import plain
from ...interpreter.play import START
from ...language.core.ownership import is_users_file
from ...language.core.paths import short_path
from ...language.core.runtime import runtime
from ...language.instrument.exact_rewrite import is_exact
from .memory_limit import MemoryLimit, resident_bytes

HEARTBEAT = 0.25  # seconds
_SHOWN_DRAWS, _SHOWN_LETTERS = 8, 300


@contextmanager
def _without_collections() -> Iterator[None]:
    """In Python 3.11, a collection that starts while another thread's frames are read can leave them dangling."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _outermost_rule(frame: FrameType | None, anchor: FrameType) -> tuple[FrameType | None, str]:
    """The outermost call into users' code, and the innermost line of it."""
    outermost, place = None, ""
    while frame is not None and frame is not anchor:
        code = frame.f_code
        own = is_users_file(code.co_filename) and "-packages" not in code.co_filename
        if own or is_exact(code):
            outermost = frame
        if not place and (own or is_exact(code)):
            place = f"{short_path(code.co_filename)}:{frame.f_lineno}"
        frame = frame.f_back
    return outermost, place


def start_watchdog(
    seconds: float, memory: MemoryLimit, send: Callable[[str, object], None], doing: Callable[[], str]
) -> None:
    """Report what the calling thread is `doing`. If users' code takes too much time or memory, say so and exit."""
    # On Windows os.getppid() stays the same after the parent has died.
    watched, anchor, parent = threading.get_ident(), sys._getframe(1), multiprocessing.parent_process()

    def watch() -> None:
        last, since, waited_for, resident_before = None, time.monotonic(), None, 0
        while parent is None or parent.is_alive():
            asleep = time.monotonic()
            time.sleep(HEARTBEAT)
            if (waiting_for := runtime.io_wait) is not None and waiting_for is waited_for:
                since += time.monotonic() - asleep
            waited_for = waiting_for
            with _without_collections():
                rule, place = _outermost_rule(sys._current_frames().get(watched), anchor)
            resident = resident_bytes()
            if rule is None or rule is not last:
                last, since, resident_before = rule, time.monotonic(), resident
            # An import may be loading large libraries.
            importing = rule is not None and rule.f_code.co_name == "<module>"
            if place and memory.is_exceeded(resident, resident - resident_before, importing):
                send("stopped", memory.describe(place) + _describe_run())
                break
            if rule is not None and time.monotonic() - since > seconds * (2 if importing else 1):
                send("stopped", f"{place}: {describe_timeout(seconds)}{_describe_run()}")
                break
            send("progress", doing())
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _describe_run() -> str:
    """What the code that is running was given: a contract's inputs, or the state and the draws of a step."""
    play = runtime.play
    given = [f"{name}={_brief(value)}" for name, value in runtime.inputs.items()]
    if (state := getattr(play, "_before", START)) is not START:
        given.append(f"the state {_brief(state)}")
    if drawn := list(getattr(play, "drawn", ())):
        shown = [f"{draw.offer.name} = {_brief(draw.value)}" for draw in drawn[-_SHOWN_DRAWS:]]
        given.append(f"the draws {'..., ' * (len(drawn) > _SHOWN_DRAWS)}{', '.join(shown)}")
    return f" This happened with {', '.join(given)}." if given else ""


def _brief(value: object) -> str:
    return textwrap.shorten(str(plain(value)), _SHOWN_LETTERS, placeholder=" ...")


def describe_timeout(seconds: float) -> str:
    return (
        f"a rule has run for over {seconds:g} s without returning, so it may loop for ever. "
        "End the loop or, if it is only slow, raise --timeout."
    )
