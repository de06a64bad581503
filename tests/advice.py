"""Programs that trigger a hint and then follow it. In each, `«old→new»` is the change that the hint asks for."""

import ast
import re

_CHANGE = re.compile(r"«(.*?)→(.*?)»", re.DOTALL)


def before(source):
    return _CHANGE.sub(r"\1", source)


def after(source):
    return _CHANGE.sub(r"\2", source)


def find_untested(hints, cases):
    """The hints that no case names, and the names that fit no hint or several."""
    untested = [hint for hint in hints if not any(name in hint for name in cases)]
    return sorted(untested) + sorted(name for name in cases if sum(name in hint for hint in set(hints)) != 1)


def text_of(node):
    """A string in the source, with {} for each part that varies."""
    match node:
        case ast.Constant(str() as text):
            return text
        case ast.JoinedStr(parts):
            return "".join(text_of(part) or "{}" for part in parts)
    return None
