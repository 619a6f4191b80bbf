"""Reading and editing one settings file."""

import codecs
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from liza.model import config as configuration
from liza.model.config import Config
from liza.util import documents
from liza.util.conversion import InvalidValue, Place, same_word, to_type
from liza.util.refusal import Refusal
from liza.util.text import printable

MAX_BYTES = 64 << 10
Values = dict[tuple[str, ...], Any]  # Each value that a file gives, by the steps of its key.

_NOT_IN_A_FILE = {
    "mode": "it belongs to a goal; use `liza pause` and `liza resume`.",
    "model": 'a model belongs to a role: write roles.coder.model = "NAME", or give --model.',
    "budget": "the key is max_cost_usd.",
    "config": "the keys belong at the top level; remove this line.",
}


def read(data: bytes, source: str) -> Values:
    text = _text(data, source)
    tree = _parse(text, source)
    try:
        return _values(tree)
    except InvalidValue as invalid:
        field = ".".join(step for step in invalid.place if isinstance(step, str))[:200]
        line = _line_of(text, _steps_as_written(tree, invalid.place))
        raise _mistake(source, line, f"`{field}`: {invalid.problem}", field) from None


def _text(data: bytes, source: str) -> str:
    if len(data) > MAX_BYTES:
        raise Refusal(f"{source} is larger than {MAX_BYTES >> 10} KiB.", remedy="move long commands into scripts.")
    return re.sub(r"\r\n?", "\n", documents.text(data, source))


def _parse(text: str, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        problem, _, position = str(error).partition(" (at ")
        lines = text.rstrip("\n").split("\n")
        found = re.search(r"line (\d+)", position)
        line = min(int(found[1]), len(lines)) if found else len(lines)
        written = lines[line - 1]
        raise _mistake(source, line, f"`{written.strip():.80}` is not TOML: {problem:.200}. {_hint(written)}") from None


def _hint(line: str) -> str:
    """A no-break space or a curly quote, pasted from a web page, looks right on the screen."""
    for char in line:
        if not char.isascii() and unicodedata.category(char) in ("Zs", "Cf", "Pi", "Pf"):
            return f"It has a {unicodedata.name(char, 'hidden character')}: type the line again."
    return 'Each setting is written once, as key = "text", key = 3, key = true or key = ["a", "b"].'


def _mistake(source: str, line: int | None, problem: str, field: str = "") -> Refusal:
    where = f"{source}, line {line}" if line else source
    details = {"file": source, "field": field, "line": line}
    return Refusal(printable(f"{where}, {problem}"), remedy=f"correct {source} and try again.", details=details)


def _values(tree: dict[str, Any]) -> Values:
    for key in tree:
        if key.lower() in _NOT_IN_A_FILE:
            raise InvalidValue((key,), _NOT_IN_A_FILE[key.lower()])
    typed = msgspec.json.decode(msgspec.json.encode(to_type(tree, Config)))
    values: Values = {}
    for written, raw in tree.items():
        key = next(key for key in configuration.KEYS if same_word(key, written))
        value = typed[key]
        if isinstance(raw, str) and isinstance(value, list) and value:
            value = configuration.items_of(key, raw)
        if key == "roles":
            value = {role.lower(): settings for role, settings in value.items()}
        if key == "protected":
            _require_patterns(written, value)
        values.update(leaves((key,), None if value == "" else value))
    return values


def _require_patterns(key: str, patterns: Sequence[str]) -> None:
    try:
        configuration.path_matcher(patterns)
    except Refusal as refusal:
        raise InvalidValue((key,), refusal.message) from None


def leaves(steps: tuple[str, ...], value: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves((*steps, key), inner)
    elif value is not None:
        yield steps, value


def _line_of(text: str, steps: Sequence[str]) -> int | None:
    """No TOML parser keeps positions. A key is on the last line that names it and before which it is still missing."""
    if not steps:
        return None
    name = re.compile(re.sub(r"\W|_", ".", steps[-1]), re.IGNORECASE)
    lines = text.split("\n")
    naming = [index for index, line in enumerate(lines) if name.search(line)]
    found = None
    for index in naming[:200]:
        try:
            before = tomllib.loads("\n".join(lines[:index]))
        except tomllib.TOMLDecodeError:
            continue  # The line is inside a value.
        if _has(before, steps):
            break
        found = index + 1
    return found


def _steps_as_written(tree: Any, place: Place) -> list[str]:
    steps = []
    for step in place:
        if not isinstance(tree, dict):
            break
        steps.append(_as_written(tree, str(step)))
        tree = tree.get(steps[-1])
    return steps


def _has(tree: Any, steps: Sequence[str]) -> bool:
    for step in steps:
        if not isinstance(tree, dict) or step not in tree:
            return False
        tree = tree[step]
    return True


def _as_written(table: dict[str, Any], key: str) -> str:
    return key if key in table else next((written for written in table if same_word(written, key)), key)


def edited(data: bytes, source: str, steps: Sequence[str], value: Any) -> str:
    """The file with one key set, or removed by None. Its comments, order and line endings stay."""
    import tomlkit.items  # Slow to load, and only editing needs it.

    text = _text(data, source)
    _parse(text, source)
    document = tomlkit.parse(text)
    table: Any = document
    for depth, step in enumerate(steps[:-1], start=2):
        step = _as_written(table, step)
        if not isinstance(table.get(step), dict):
            if value is None:
                return _as_saved(text, data)
            is_inline = isinstance(table, tomlkit.items.InlineTable)
            table[step] = tomlkit.inline_table() if is_inline else tomlkit.table(is_super_table=depth < len(steps))
        table = table[step]
    last = _as_written(table, steps[-1])
    if value is None:
        table.pop(last, None)
    else:
        table[last] = value
    return _as_saved(tomlkit.dumps(document), data)


def _as_saved(text: str, original: bytes) -> str:
    mark = "\ufeff" if original.startswith(codecs.BOM_UTF8) else ""
    return mark + (text.replace("\n", "\r\n") if b"\r\n" in original else text)
