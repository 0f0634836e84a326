"""The values that scene specs are made of, and how a bad one is reported."""

import os
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from math import copysign, hypot, inf, isnan
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from fx2d_sim.spec.parts import ALL_CATEGORIES, ControlMode, Vector

Keys = tuple[str | int, ...]

LARGEST = 1e15
"""The square of any finite value still fits in a float32."""
WORLD_NAME = "world"


class SceneError(ValueError):
    """A scene file or an argument is invalid. The message names the file, line and key where it can.

    `problem` says what is wrong, and `keys` lead to the offending value.
    """

    def __init__(self, problem: str, *keys: str | int, place: str = "") -> None:
        self.problem, self.keys, self.place = problem, keys, place
        super().__init__(": ".join(filter(None, (place, ".".join(map(str, keys)), problem))))


def suggestion(word: object, choices: Iterable[str]) -> str:
    known = sorted(choices)
    if close := get_close_matches(str(word)[:100].lower(), known, 1):
        return f"did you mean '{close[0]}'?"
    return "use one of " + ", ".join(known[:40])


def one_of(word: object, choices: Mapping[str, Any], *keys: str) -> Any:
    try:
        return choices[str(word).strip().lower()]
    except KeyError:
        problem = "is empty" if word is None else f"{_quoted(word)} is unknown"
        raise SceneError(f"{problem}; {suggestion(word, choices)}", *keys) from None


def in_order(lower: float, upper: float, lower_key: str, upper_key: str) -> None:
    if lower > upper:
        raise SceneError(f"the limits are reversed: {lower:g} is above {upper_key}, {upper:g}; swap them", lower_key)
    if lower == inf or upper == -inf:
        raise SceneError("these limits leave no position to take", lower_key if lower == inf else upper_key)


def _quoted(value: object) -> str:
    if isinstance(value, dict | list):
        return "a block of keys" if isinstance(value, dict) else f"a list of {len(value)}"
    return "nothing" if value is None else f"{value!r:.60}"


def _explain(error: ValidationError) -> SceneError:
    first = error.errors(include_url=False)[0]
    keys, cause = first["loc"], first.get("ctx", {}).get("error")
    if isinstance(cause, SceneError):
        return SceneError(cause.problem, *keys, *cause.keys)
    if first["type"] == "missing":
        if isinstance(keys[-1], int):
            return SceneError(f"has too few values: {len(first['input'])} given", *keys[:-1])
        return SceneError("is missing; add this key", *keys)
    wanted = {
        "tuple_type": "should be a list such as [1, 2]",
        "model_type": "should be a block of keys",
        "dict_type": "should be a block of names",
        "float_parsing": "should be a number such as 1.5 or 1e-6",
        "bool_parsing": "should be true or false",
    }.get(first["type"]) or first["msg"].removeprefix("Input ").replace("Tuple", "the list")
    return SceneError(f"{wanted.replace(' after validation', '')}; got {_quoted(first['input'])}", *keys)


def _unbounded(value: float) -> float:
    if isnan(value):
        raise SceneError("should be a number; got nan")
    return value if abs(value) <= LARGEST else copysign(inf, value)


def _unit(vector: Vector) -> Vector:
    length = hypot(*vector)
    if length < 1e-12:
        raise SceneError("is zero, so it has no direction; write for example [1, 0]")
    # A saved unit vector must load with the same bits.
    return vector if abs(length - 1) < 1e-12 else (vector[0] / length, vector[1] / length)


_MODES = {mode.value: mode for mode in ControlMode}


def _mode(word: object) -> object:
    return word if type(word) is ControlMode else one_of(word, _MODES)


def _bits(value: object) -> object:
    return int(value, 0) if isinstance(value, str) and re.fullmatch("0x[0-9a-fA-F]+|0b[01]+", value) else value


Number = Annotated[float, Field(allow_inf_nan=False, ge=-LARGEST, le=LARGEST)]
Amount = Annotated[float, Field(allow_inf_nan=False, ge=0, le=LARGEST)]
Positive = Annotated[float, Field(allow_inf_nan=False, gt=0, le=LARGEST)]
Limit = Annotated[float, AfterValidator(_unbounded)]
Cap = Annotated[float, Field(ge=0), AfterValidator(_unbounded)]
Point = tuple[Number, Number]
Triple = tuple[Number, Number, Number]
Direction = Annotated[Point, AfterValidator(_unit)]
Impedance = Annotated[float, Field(gt=0, lt=1)]
Ratio = Annotated[float, Field(ge=1e-4, le=1e4)]
ImpedanceCurve = Annotated[
    tuple[Impedance, Impedance, Positive, Impedance, Annotated[float, Field(ge=1, le=16)]],
    BeforeValidator(lambda given: (*given, 0.5, 2) if isinstance(given, list | tuple) and len(given) == 3 else given),
]
"""As MuJoCo's `solimp`, whose last two numbers may be left out."""
Name = Annotated[str, Field(min_length=1)]
Mode = Annotated[ControlMode, BeforeValidator(_mode), PlainSerializer(lambda mode: mode.value)]
Bits = Annotated[int, Field(ge=0, le=ALL_CATEGORIES), BeforeValidator(_bits)]
Channel = Annotated[int, Field(ge=0, le=255)]


def _opaque(colour: Any) -> Any:
    return (*colour, 255) if isinstance(colour, list | tuple) and len(colour) == 3 else colour


Colour = Annotated[tuple[Channel, Channel, Channel, Channel], BeforeValidator(_opaque)]


class Checker:
    """Validates a lone argument as a spec would."""

    def __init__(self, kind: Any) -> None:
        self._validate = TypeAdapter(kind).validator.validate_python

    def __call__(self, value: Any, *keys: str) -> Any:
        try:
            return self._validate(value)
        except ValidationError as error:
            fault = _explain(error)
            raise SceneError(fault.problem, *keys, *fault.keys) from None


_colour = Checker(Colour)


def _read_paint(value: Any, info: ValidationInfo) -> Any:
    if isinstance(value, str | Path):
        return Path(os.path.normpath(Path(info.context or "").absolute() / value))
    return _colour(value)


def _write_paint(value: Any, info: SerializationInfo) -> Any:
    return Path(os.path.relpath(value, info.context)).as_posix() if isinstance(value, Path) else value


Paint = Annotated[Colour | Path, PlainValidator(_read_paint), PlainSerializer(_write_paint)]
"""RGBA, or the absolute path of an image that may not exist."""


class Spec(BaseModel):
    """Frozen, validated plain data. Its fields are the keys of a block in a scene file."""

    model_config = ConfigDict(frozen=True, defer_build=True)
    spellings: ClassVar[dict[str, str]] = {}
    """Other accepted names of keys."""

    @classmethod
    def of(cls, data: Any, folder: Path | None = None) -> Self:
        """Validate `data`, whose image paths are relative to `folder`. Raises SceneError."""
        try:
            return cls.model_validate(data, context=folder)
        except ValidationError as error:
            raise _explain(error) from None

    def edited(self, **changes: Any) -> Self:
        """A validated copy with other values for some keys."""
        return self.of(self.__dict__ | {self.spellings.get(key, key): value for key, value in changes.items()})

    @classmethod
    def _expand(cls, data: Any) -> Any:
        """Turn shorthand into plain keys."""
        return data

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        data = cls._expand({} if data is None else data)
        fields = cls.__pydantic_fields__
        if not isinstance(data, dict) or data.keys() <= fields.keys():
            return data
        renamed: dict[str, Any] = {}
        for key, value in data.items():
            field = cls.spellings.get(key, key)
            if field not in fields:
                raise SceneError(f"unknown key; {suggestion(key, [*fields, *cls.spellings])}", key)
            if field in renamed:
                raise SceneError(f"'{field}' is given twice, under two of its names; keep one", key)
            renamed[field] = value
        return renamed
