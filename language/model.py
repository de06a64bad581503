"""`Model`: settings plus exact methods."""

import dataclasses
import functools
import inspect
import sys
import weakref
from collections.abc import Callable, Container
from types import FrameType, FunctionType
from typing import Any, ClassVar, TypeVar, cast, dataclass_transform

from .core.annotations import annotations_of, signature_of
from .core.errors import ModelError, suggest
from .core.exact_numbers import Opaque, exact
from .core.runtime import runtime
from .instrument.exact_rewrite import is_rule, make_exact
from .settings import Overrides, Setting, overrides, spelling

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class _Reading:
    choices: tuple[Any, ...]


@dataclasses.dataclass(frozen=True)
class _Default:
    """A descriptor for a setting that is read from the class, as in `cls.lives`, so that `--set` applies there too."""

    setting: Setting

    def __get__(self, model: object, cls: type) -> Any:
        if (key := find_key(cls, self.setting, overrides().texts)) is None:
            return _resolve_default(self.setting, overrides(), sys._getframe(1))
        overrides().applied.add(key)
        return self.setting.parse_as(key, overrides().texts[key])


def find_key(cls: type, setting: Setting, keys: Container[str]) -> str | None:
    """Which of the names given to `--set` replaces this default in this model.

    `Hero.health` reaches the subclasses that inherit Hero's default. The nearest class wins, and a bare name is last.
    """
    sharing = (base for base in cls.__mro__ if getattr(base, "_settings", {}).get(setting.name) is setting)
    names = (*(f"{base.__name__}.{setting.name}" for base in sharing), setting.name)
    return next((name for name in names if name in keys), None)


def _resolve_default(setting: Setting, record: Overrides, caller: FrameType) -> Any:
    """The value of a setting that neither the caller nor `--set` gave. If it is a reading, record its use."""
    if (reading := setting.reading) is None:
        return setting.default
    record.readings[reading] = None
    overrides().openings[reading, caller.f_code.co_filename, caller.f_lineno] = None
    way = overrides().ways.get(reading, reading.default)
    return setting.default if way == reading.default else setting.readings[way]


def reading(default: T, *others: T) -> T:
    """A setting for a rule that can be read in several ways. The first is the default."""
    if not others:
        raise ModelError("reading() needs two ways or more to read the rule. For one, use a plain setting.")
    return cast(T, _Reading(exact((default, *others))))


@dataclass_transform(frozen_default=True)
class Model(Opaque):
    """Rules with no turns. A subclass is a frozen dataclass whose fields are the settings."""

    _settings: ClassVar[dict[str, Setting]] = {}
    _reserved: ClassVar[frozenset[str]] = frozenset()  # methods of ours that a model may not hide
    _yielding: ClassVar[frozenset[str]] = frozenset()  # those that give way to a model's own member of that name

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith(__package__):
            return
        runtime.models[cls] = weakref.ref(sys.modules.get(cls.__module__, sys))
        annotations = annotations_of(cls)
        for name in sorted(cls._reserved & {*vars(cls), *annotations}):
            raise ModelError(f"{cls.__name__}.{name} would hide game.{name}(). Give it another name.")
        for name in cls._yielding - vars(cls).keys() - cls._settings.keys():
            _give_way(cls, name, name in annotations)
        if "__init__" in vars(cls):
            raise ModelError(f"{cls.__name__} defines __init__. Declare settings as fields: `lives: int = 3`.")
        for name in cls._settings.keys() & vars(cls).keys() - annotations.keys():
            annotations[name] = cls._settings[name].annotation
            cls.__annotations__ = annotations
        readings = _make_members_exact(cls, annotations)
        dataclasses.dataclass(frozen=True)(cls)
        # Model refuses assignment itself. Without these, a redundant @dataclass(frozen=True) is harmless.
        del cls.__setattr__, cls.__delattr__
        cls._settings = _settings_of(cls, annotations, readings)
        for name in cls._settings.keys() & vars(cls).keys():
            setattr(cls, name, _Default(cls._settings[name]))
        cls.__init__ = _with_overrides(cls, cls.__init__)  # type: ignore[method-assign]

    def __setattr__(self, name: str, value: object) -> None:
        raise ModelError(f"A rule assigns self.{name}, but a model never changes. Keep what changes in the state.")


def _give_way(cls: type[Model], name: str, is_setting: bool) -> None:
    """Our method would otherwise hide a later mixin's member, or be taken for a setting's default."""
    if own := [vars(base)[name] for base in cls.__mro__ if name in vars(base) and _is_users(base)]:
        setattr(cls, name, own[0])
    elif is_setting:
        setattr(cls, name, dataclasses.field())


def _make_members_exact(cls: type[Model], annotations: dict[str, Any]) -> dict[str, tuple[Any, ...]]:
    """Make the methods and defaults exact, those of plain mixins too, and collect the readings."""
    readings = {}
    mixins = [base for base in cls.__mro__ if not issubclass(base, Model) and _is_users(base)]
    inherited = {
        name: member
        for base in mixins
        for name, member in vars(base).items()
        if is_rule(member) and not name.startswith("__") and inspect.getattr_static(cls, name) is member
    }
    for name, member in (inherited | dict(vars(cls))).items():
        if isinstance(member, _Reading):
            if name not in annotations:
                raise ModelError(f"The reading {cls.__name__}.{name} needs a type: `{name}: str = reading(...)`.")
            readings[name] = member.choices
            setattr(cls, name, member.choices[0])
        elif is_rule(member) and not name.startswith("__annotate"):
            setattr(cls, name, make_exact(_with_wrapped(member, name)))
        elif not name.startswith("__"):
            setattr(cls, name, exact(member))
    return readings


def _with_wrapped(member: Any, name: str) -> Any:
    """A decorator that omits functools.wraps still holds the method, in its closure."""
    if isinstance(member, FunctionType) and member.__name__ != name and not hasattr(member, "__wrapped__"):
        for held in inspect.getclosurevars(member).nonlocals.values():
            if isinstance(held, FunctionType) and held.__name__ == name:
                vars(member)["__wrapped__"] = held
    return member


def _is_users(cls: type) -> bool:
    return cls.__module__.partition(".")[0] not in (*sys.stdlib_module_names, "ruleproof")


def _settings_of(cls: Any, annotations: dict[str, Any], readings: dict[str, Any]) -> dict[str, Setting]:
    inherited = {
        name: setting for base in cls.__mro__[:0:-1] for name, setting in getattr(base, "_settings", {}).items()
    }
    settings = {}
    for field in dataclasses.fields(cls):
        name = field.name
        if name in inherited and name not in annotations:
            settings[name] = inherited[name]
        elif field.init:
            choices = readings.get(name, inherited[name].readings if name in inherited else ())
            default = field.default_factory() if callable(field.default_factory) else field.default
            settings[name] = Setting(name, exact(default), _resolve_annotation(field.type, cls), choices, cls.__name__)
    return settings


def _resolve_annotation(annotation: Any, cls: type) -> Any:
    """An annotation as an object, also under `from __future__ import annotations`."""
    if not isinstance(annotation, str):
        return annotation
    try:
        return eval(annotation, vars(sys.modules[cls.__module__]))
    except (NameError, KeyError):
        return object


def _with_overrides(cls: type[Model], initialise: Callable[..., None]) -> Callable[..., None]:
    signature = functools.cache(lambda: signature_of(initialise))

    @functools.wraps(initialise)
    def __init__(self: Model, *positional: Any, **named: Any) -> None:
        settings = cls._settings
        for name in sorted(named.keys() - settings.keys()):
            raise ModelError(f"{cls.__name__} has no setting {name}. {suggest(name, settings)}")
        given = signature().bind_partial(self, *positional, **named).arguments
        values = {name: exact(value) for name, value in list(given.items())[1:]}
        for name, value in values.items():
            choices = settings[name].choices
            if choices and value not in choices:
                near = suggest(spelling(value), map(spelling, choices))
                raise ModelError(f"{cls.__name__}({name}={value!r}): no such value. {near}")
        record, caller = Overrides(), sys._getframe(1)
        texts = overrides().texts
        for name, setting in settings.items() if texts else ():
            if key := find_key(cls, setting, texts):
                value = setting.parse_as(key, texts[key])
                (record.applied if values.setdefault(name, value) == value else record.outranked).add(key)
        for name, setting in settings.items():
            if setting.reading and name not in values:
                values[name] = _resolve_default(setting, record, caller)
        made = {f.name for f in dataclasses.fields(cls) if f.init and callable(f.default_factory)}  # type: ignore[arg-type]
        initialise(self, **{name: settings[name].default for name in made} | values)
        object.__setattr__(self, "_overrides", record)
        note_overrides(self)

    return __init__


def note_overrides(model: Model) -> None:
    """Record that the current check uses `model`, so that its result can say what `--set` did."""
    overrides().add(vars(model).get("_overrides", Overrides()))


def settings_of(cls: type[Model]) -> dict[str, Setting]:
    return cls._settings
