"""`heapq` and `bisect`, by following the Python versions that the standard library keeps beside those in C."""

import bisect
import builtins
import heapq
import inspect
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any

from ..core.path_state import PathState
from ..core.values import Unsupported, class_of, options_of
from ..operations.sequences import is_list
from . import container_models as models
from .registry import HANDLERS, modelled_by


def _no_accelerator(name: str, *arguments: Any) -> Any:
    if name.startswith("_"):
        raise ImportError(name)
    return builtins.__import__(name, *arguments)


@cache
def _in_python(module: ModuleType) -> dict[str, Any]:
    namespace = {
        "__name__": f"{__name__}.{module.__name__}",
        "__builtins__": vars(builtins) | {"__import__": _no_accelerator},
    }
    exec(compile(inspect.getsource(module), inspect.getfile(module), "exec"), namespace)
    return namespace


def _follow(module: ModuleType, name: str) -> Callable[..., Any]:
    def handler(path: PathState, items: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if module is heapq and not all(map(is_list, options_of(items))):
            raise Unsupported("a heap that is not a list", "use a list")
        with path.track_effects() as effects:
            result = modelled_by(_in_python(module)[name])(path, items, *arguments, **keywords)
        # The two versions leave a heap in different states when a comparison raises.
        if (
            module is heapq
            and path.catching
            and effects.fails
            and any(class_of(e.value) is not IndexError for e in path.abnormal.raises[-1:])
        ):
            raise Unsupported("a heap whose items may raise inside `try`", "compare numbers")
        return result

    return handler


for _name in ("heappush", "heappop", "heapify", "heapreplace", "heappushpop"):
    HANDLERS[getattr(heapq, _name)] = _follow(heapq, _name)
for _name in ("bisect_left", "bisect_right", "insort_left", "insort_right"):
    HANDLERS[getattr(bisect, _name)] = _follow(bisect, _name)
HANDLERS[heapq.nsmallest] = modelled_by(models.smallest)
HANDLERS[heapq.nlargest] = modelled_by(models.largest)
