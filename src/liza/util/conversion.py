"""Fitting parsed data to a type, however a person has spelled it."""

import datetime
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from liza.util import times
from liza.util.refusal import suggestion

T = TypeVar("T")
Place = tuple[str | int, ...]

SECONDS = {"unit": "seconds"}  # As `Meta(extra=SECONDS)`, lets a number be written as `30m`.
MAX_VALUES = 300_000  # YAML's aliases can make a small file stand for billions.
_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_type_info: Callable[[Any], inspect.Type] = cache(inspect.type_info)


class InvalidValue(Exception):
    def __init__(self, place: Place, problem: str) -> None:
        self.place = place
        self.problem = problem


def to_type(tree: Any, shape: type[T]) -> T:
    return _converted(_Normalizer().tidy(tree, _type_info(shape), ()), shape, ())


def same_word(one: object, other: object) -> bool:
    return _folded(one) == _folded(other)


def _folded(word: object) -> str:
    return re.sub(r"[-_ ]", "_", str(word).strip().lower())


def _converted(value: Any, shape: type[T], place: Place) -> T:
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$")
        steps = (name or int(index) for name, index in re.findall(r"\.([^.\[`]+)|\[(\d+)\]", path))
        raise InvalidValue((*place, *steps), f"{problem}.") from None


class _Normalizer:
    def __init__(self) -> None:
        self._values = 0

    def tidy(self, value: Any, shape: inspect.Type, place: Place) -> Any:
        self._values += 1
        if self._values > MAX_VALUES:
            raise InvalidValue(place, f"the document has more than {MAX_VALUES:,} values.")
        match shape:
            case inspect.Metadata(type=inner, extra=extra):
                if extra == SECONDS and isinstance(value, str):
                    seconds = times.parse_span(value)
                    if seconds is None:
                        raise InvalidValue(place, f"'{value:.60}' is not a length of time, such as 90, 30m or 2h.")
                    value = seconds
                return self.tidy(value, inner, place)
            case inspect.UnionType(types=(first, *_)) if value is not None:
                return self.tidy(value, first, place)
            case inspect.StructType(fields=fields):
                return self._fields(value, fields, place)
            case inspect.DictType(key_type=keys, value_type=inner) if isinstance(value, dict):
                return {
                    _scalar(key, keys, (*place, key)): self._entry(value[key], inner, (*place, key)) for key in value
                }
            case inspect.VarTupleType(item_type=inner) | inspect.ListType(item_type=inner):
                if isinstance(value, str | int) and place:  # One item, without its brackets.
                    value = [value] if value != "" else []
                if isinstance(value, list):
                    return [self.tidy(item, inner, (*place, index)) for index, item in enumerate(value)]
        return _scalar(value, shape, place)

    def _fields(self, value: Any, fields: Sequence[inspect.Field], place: Place) -> dict[str, Any]:
        if not isinstance(value, dict):
            needed = ", ".join(field.encode_name for field in fields if field.required)
            expected = f"an object with {needed}" if needed else "an object"
            raise InvalidValue(place, f"this must be {expected}, not {_in_words(value)}.")
        known = {field.encode_name: field for field in fields}
        tidy: dict[str, Any] = {}
        for key, item in value.items():
            name = key if key in known else _among(key, known)
            if name is None:
                hint = suggestion(str(key), known) or f" The keys are: {', '.join(known)}."
                raise InvalidValue((*place, str(key)), f"there is no such key.{hint}")
            if name in tidy:
                raise InvalidValue((*place, key), f"{name} is given twice.")
            if item is not None or known[name].required:
                tidy[name] = self.tidy(item, known[name].type, (*place, key))
        return tidy

    def _entry(self, item: Any, shape: inspect.Type, place: Place) -> Any:
        tidy = self.tidy(item, shape, place)
        if isinstance(shape, inspect.StructType):  # msgspec's own errors hide the key of a mapping, and so its line.
            _converted(tidy, shape.cls, place)
        return tidy


def _in_words(value: object) -> str:
    if value is None:
        return "nothing"
    if isinstance(value, list):
        return "a list"
    return f"'{value!s:.60}'"


def _among(word: object, words: Iterable[str]) -> str | None:
    return next((known for known in words if same_word(word, known)), None)


def _scalar(value: Any, shape: inspect.Type, place: Place) -> Any:
    # The YAML loader subclasses scalars to remember their layout; msgspec wants the real types.
    value = next((kind(value) for kind in (bool, int, float, str) if isinstance(value, kind)), value)
    match shape, value:
        case inspect.LiteralType() | inspect.EnumType(), str() | bool():
            words = [*map(str, shape.values if isinstance(shape, inspect.LiteralType) else shape.cls)]
            word = _among("off" if value is False else value, words)
            if word:
                return word
            raise InvalidValue(place, f"this must be one of: {', '.join(words)}.{suggestion(str(value), words)}")
        case inspect.BoolType(), str():
            truth = _TRUTH.get(value.strip().lower())
            if truth is None:
                raise InvalidValue(place, f"this must be true or false, not '{value:.60}'.")
            return truth
        case inspect.StrType(), str():
            return value.replace("\0", "")  # It cannot be passed to git or a shell.
        case inspect.StrType(), bool() | int() | datetime.date():
            return str(value).lower()
        case inspect.IntType() | inspect.FloatType(), str() | int() | float():
            return _number(value.strip() if isinstance(value, str) else value, shape, place)
    return value


def _number(value: str | float, shape: inspect.IntType | inspect.FloatType, place: Place) -> float:
    whole = isinstance(shape, inspect.IntType)
    try:
        number: float = msgspec.convert(value, int if whole else float, strict=False)
    except msgspec.ValidationError:
        expected = "a whole number" if whole else "a number"
        raise InvalidValue(place, f"'{value!s:.60}' is not {expected}.") from None
    if shape.ge is not None and shape.le is not None and not shape.ge <= number <= shape.le:
        raise InvalidValue(place, f"{number} is out of range: it must be from {shape.ge} to {shape.le}.")
    if abs(number) >= 1 << 53:
        raise InvalidValue(place, f"{number} is too large.")
    return number
