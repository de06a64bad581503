"""The error and the marker classes of the set-order analysis (instrument/set_order), for any module to import."""

from .errors import ModelError


class OrderError(ModelError):
    def __init__(self, what: str = "", repair: str = "") -> None:
        what = what or "depends on the order of a set, or of a list or dict that was filled from one"
        repair = repair or "Put sorted(...) round it, with a key, such as a name, if its members have no order."
        super().__init__(f"This line {what}. That can differ each time Python runs. {repair}")


class Unordered:
    """The base class of the containers whose order came from a set."""

    __slots__ = ()


class PlainSequence:
    """Marks our subclasses of list and tuple, which can be rebuilt from their items as those can."""

    __slots__ = ()  # A list can become a shuffled pile only if it has the layout of a plain one.
