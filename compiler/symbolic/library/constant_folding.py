"""Which calls can be left to CPython.

Such a call runs once, whichever branch it is in, so it must not change anything that it can reach.
"""

from types import ModuleType
from typing import Any

from ....language.core.exact_numbers import is_frozen_dataclass
from ..core.known_values import is_users
from .container_methods import READ_ONLY

_READERS = (len, sum, min, max, any, all, repr, isinstance, hasattr, abs, round, divmod)
_READING_MODULES = {"math", "statistics", "copy", "dataclasses"}
_UNREPEATABLE_MODULES = {"random", "_random", "secrets", "time", "uuid", "os", "posix", "nt", "numpy.random"}


def only_reads(callee: Any) -> bool:
    """Whether a function that is not the user's is known to leave its arguments as they are."""
    if isinstance(callee, type):
        return not any(is_users(getattr(callee, name, None)) for name in ("__new__", "__post_init__")) and (
            is_frozen_dataclass(callee) or not is_users(getattr(callee, "__init__", None))
        )
    owner, name = getattr(callee, "__self__", None), getattr(callee, "__name__", "")
    module = getattr(callee, "__module__", None) or ""
    if not isinstance(owner, ModuleType | None):
        return isinstance(owner, str | tuple | frozenset) or name in READ_ONLY or name == "fromkeys"
    listed = any(callee is reader for reader in _READERS) or (module == "_bisect" and name.startswith("bisect"))
    return listed or module in _READING_MODULES or module.startswith("ruleproof.language")


def is_unrepeatable(callee: Any) -> bool:
    """Whether it may return something new at each call, so that its result must not be folded."""
    function = getattr(callee, "__wrapped__", callee)
    homes = (getattr(function, "__module__", None) or "", type(getattr(function, "__self__", None)).__module__)
    packages = {".".join(home.split(".")[:2]) for home in homes}
    return callee is id or callee is input or not packages.isdisjoint(_UNREPEATABLE_MODULES)
