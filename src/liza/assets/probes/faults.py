"""The helper of instrumented Python, whatever its version. `languages/faults/base.py` describes its two files."""

import builtins
import copy
import datetime
import enum
import functools
import numbers
import os
import pathlib
import types
from collections import deque
from collections.abc import Iterator

FOLDER = "LIZA_FOLDER"
DEEPEST = 5
NEXT_CHARACTER = str.maketrans(
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789",
    "bcdefghijklmnopqrstuvwxyzaBCDEFGHIJKLMNOPQRSTUVWXYZA1234567891",
)

# Taken now, since tests may replace them.
open_file, read, write, close = os.open, os.read, os.write, os.close


class Helper:
    def __init__(self):
        self.reset()

    def reset(self):
        file = open_file(FOLDER + "/faults", os.O_RDONLY)
        self.faults = {int(word) for word in read(file, 1 << 16).split()}
        close(file)
        self.seen = set()

    def mark(self, event):
        if event not in self.seen:
            self.seen.add(event)
            try:
                file = open_file(FOLDER + "/seen", os.O_WRONLY | os.O_APPEND)
            except OSError:
                return  # A test may have used up the descriptors, or given up its rights.
            write(file, f"{event}\n".encode())
            close(file)

    def enter(self, mark):
        self.mark(mark)
        return mark in self.faults

    def result(self, mark, value, is_own_object=False):
        if not self.enter(mark):
            return value
        if is_own_object:
            self.mark(f"{mark} nothing")
            return value
        return Alteration(lambda effect: self.mark(f"{mark} {effect}")).of(value, 0)

    def each_result(self, mark, values):
        """For `yield from`."""
        return self.result(mark, iter(values)) if self.enter(mark) else values


class Alteration:
    """Makes a wrong value of the same type, length, sign and keys. The original stays as it is."""

    def __init__(self, note):
        self.note = note

    def of(self, value, depth):
        if type(value) in (str, bytes) and not value:
            return self.unchanged(value, "empty")
        try:
            wrong = self.simple(value)
            if wrong is None:
                return self.composite(value, depth)
        except Exception:
            return self.unchanged(value, "opaque")
        self.note("altered")
        return wrong

    def unchanged(self, value, effect):
        self.note(effect)
        return value

    def simple(self, value):
        """None for a value that has parts."""
        if isinstance(value, bool):
            return not value
        if isinstance(value, enum.Enum):
            members = list(type(value))
            return members[members.index(value) - 1] if len(members) > 1 else None
        if isinstance(value, numbers.Number):
            return wrong_number(value)
        if isinstance(value, str):
            return in_class_of(value, wrong_text(str.__str__(value)))
        if isinstance(value, (bytes, bytearray)):
            return type(value)(wrong_text(value.decode("latin-1")).encode("latin-1"))
        if isinstance(value, (datetime.date, datetime.timedelta)):
            return value + datetime.timedelta(days=1, seconds=3661)
        if isinstance(value, datetime.time):
            return value.replace(hour=(value.hour + 1) % 24)
        if isinstance(value, pathlib.PurePath):
            return value.with_name(wrong_text(value.name))
        if hasattr(type(value), "__array_ufunc__"):
            return ~value if str(getattr(value, "dtype", "")) == "bool" else value + 1
        return None

    def composite(self, value, depth):
        def part(item):
            return self.of(item, depth + 1)

        if value is None or value is NotImplemented:
            return self.unchanged(value, "nothing")
        if depth > DEEPEST or isinstance(value, (type, types.ModuleType)):
            return self.unchanged(value, "opaque")
        if isinstance(value, (dict, list, tuple, set, frozenset, deque)):
            return self.collection(value, part)
        if isinstance(value, types.CoroutineType):
            return awaited(value, part)
        if isinstance(value, types.AsyncGeneratorType):
            return each_awaited(value, part)
        if isinstance(value, (types.FunctionType, types.MethodType, functools.partial)):
            self.note("opaque")  # Until it is called.
            return functools.wraps(value)(lambda *args, **options: part(value(*args, **options)))
        if isinstance(value, Iterator) and type(value).__module__ in ("builtins", "itertools"):
            self.note("empty")
            return (part(item) for item in value)
        return self.instance(value, part)

    def collection(self, value, part):
        self.note("empty")  # Unless a part says more.
        if not value:
            return copy.copy(value)  # Only a test that cares which one it is can tell.
        if isinstance(value, dict):
            wrong = copy.copy(value)
            for key in value:
                wrong[key] = part(value[key])
            return wrong
        items = [part(item) for item in value]
        return value._make(items) if hasattr(value, "_make") else type(value)(items)

    def instance(self, value, part):
        slots = [name for owner in type(value).__mro__ for name in getattr(owner, "__slots__", ())]
        names = [name for name in [*getattr(value, "__dict__", ()), *slots] if not name.startswith("__")]
        is_exception = isinstance(value, BaseException)
        is_behaviour = callable(value) or hasattr(value, "__get__")  # Its fields say little of what it does.
        holds_resources = hasattr(value, "__del__")  # A copy would close them.
        if is_behaviour or holds_resources or not (names or is_exception):
            return self.unchanged(value, "opaque")
        wrong = copy.copy(value)
        if wrong is value:
            return self.unchanged(value, "opaque")
        self.note("opaque")
        if is_exception:
            names.append("args")
        for name in names:
            if hasattr(value, name):
                object.__setattr__(wrong, name, part(getattr(value, name)))
        return wrong


def wrong_number(value):
    if value != value or value in (float("inf"), float("-inf")):
        return type(value)(1)
    step = 1 if isinstance(value, numbers.Integral) else abs(value) * 3 / 100 + type(value)(11) / 1000
    return type(value)(value - step if value.real < 0 else value + step)


def wrong_text(text):
    wrong = text.translate(NEXT_CHARACTER)
    return wrong if wrong != text else "x" + text[1:]


def in_class_of(original, text):
    if type(original) is str:
        return text
    wrong = str.__new__(type(original), text)
    getattr(wrong, "__dict__", {}).update(getattr(original, "__dict__", {}))
    return wrong


async def awaited(coroutine, alter):
    return alter(await coroutine)


async def each_awaited(generator, alter):
    async for item in generator:
        yield alter(item)


builtins._liza_ = Helper()
