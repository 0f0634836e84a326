"""Pickles that name no module of ours but this one, so that classes are free to move.

Such a pickle is one call of `unpickle`, with a kind's name, a format version and the form: a dict of builtins, NumPy
arrays and other objects that pickle this way. This module's name and `unpickle`'s arguments never change.
"""

from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cached_property
from importlib import import_module
from typing import Any, TypeVar

Form = dict[str, Any]
Migration = Callable[[Form], None]
"""Changes content in place, from one version to the next. A format's version is 1 plus its number of migrations."""
Class = TypeVar("Class", bound=type)

_KINDS: dict[str, tuple[Any, Sequence[Migration]]] = {}


def picklable(kind: str, migrations: Sequence[Migration] = ()) -> Callable[[Class], Class]:
    """Give a class, and its subclasses, a pickled form under a name such as "fx2d_gym.State", which never changes.

    By default the form holds the fields or attributes by name, and a field that is added later takes its default. A
    class may choose its own with a method `_to_form()` and a class method `_from_form(form)`. One whose form may refer
    back to the object returns None from the first, and is made blank and then given its `__getstate__()`.

    `copy` and `deepcopy` go through the form too, unless the class has its own.
    """

    def decorate(cls: Any) -> Any:
        def reduce(self: Any, protocol: int) -> tuple[Any, ...]:
            form = self._to_form() if hasattr(cls, "_to_form") else _named_values(self)
            arguments = kind, len(migrations) + 1, form, *([] if type(self) is cls else [type(self)])
            return unpickle, arguments, self.__getstate__() if form is None else None

        cls.__reduce_ex__, _KINDS[kind] = reduce, (cls, migrations)
        if {"__dataclass_fields__", "__slots__"} <= vars(cls).keys():
            cls.__setstate__ = _from_released_fields
        return cls

    return decorate


def _from_released_fields(self: Any, values: list[Any]) -> None:
    """0.1 and 0.2 pickled such a class's fields by position. Those that were added since take their defaults."""
    self.__init__(*values)


def unpickle(kind: str, version: int, form: Form | None, subclass: Any = None) -> Any:
    found = find(kind)
    cls, migrations = subclass or found, _KINDS[kind][1]
    if version > len(migrations) + 1:
        raise ValueError(f"This {kind} was pickled in format {version}, which needs a newer fx2d-gym")
    if form is None:
        return cls.__new__(cls)
    for migrate in migrations[version - 1 :]:
        migrate(form)
    return cls._from_form(form) if hasattr(cls, "_from_form") else _from_named_values(cls, form)


def find(kind: str) -> Any:
    """The class of a kind, wherever it now lives, or what a public name stands for."""
    if kind in _KINDS:
        return _KINDS[kind][0]
    package, _, name = kind.partition(".")
    root = import_module(package)
    if home := getattr(root, "_HOMES", {}).get(kind):  # a package's table of the kinds that are not public names
        return getattr(import_module(home), kind.rpartition(".")[2])
    owner = name.partition(".")[0]
    if owner != name and owner in dir(root):  # The parts of a public class are registered with it.
        getattr(root, owner)
    if kind in _KINDS:
        return _KINDS[kind][0]
    if name not in dir(root):
        raise ValueError(f"This pickle holds a {kind}, which needs a newer fx2d-gym")
    return getattr(root, name)


def _named_values(value: Any) -> Form:
    if isinstance(value, Enum):
        return {"name": value.name}
    if isinstance(value, tuple):
        return dict(value._asdict())  # type: ignore[attr-defined]
    form = {field.name: getattr(value, field.name) for field in fields(value)} if is_dataclass(value) else {}
    own = getattr(value, "__dict__", {})
    return form | {name: own[name] for name in own if not isinstance(getattr(type(value), name, None), cached_property)}


def _from_named_values(cls: Any, form: Form) -> Any:
    if issubclass(cls, Enum):
        return cls[form["name"]]
    if issubclass(cls, tuple):
        return cls(**form)
    given = {each.name for each in fields(cls) if each.init} & form.keys() if is_dataclass(cls) else None
    value = cls.__new__(cls) if given is None else cls(**{name: form[name] for name in given})
    for name, item in form.items():
        if name not in (given or ()):
            object.__setattr__(value, name, item)
    return value
