"""What a language must say for its code to be given faults. `docs/proof.md` describes the method.

An instrumented file has a numbered mark at each function, statement and result. Its helper, from `assets/probes`,
shares two files with Liza. `faults` lists the marks that are switched on: a function with its mark on does nothing,
and a result with its mark on is made wrong. The helper adds to `seen` the marks that were passed, and the `Effect`
on each result that was to be made wrong.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from liza import assets
from liza.languages.faults.edits import Insertions
from liza.languages.faults.nodes import named_children, parent_kind

if TYPE_CHECKING:
    from ast_grep_py import SgNode

NEVER = r"(?!)"


class Effect(StrEnum):
    """What a helper could do to a result."""

    ALTERED = "altered"
    NOTHING = "nothing"  # It was a null, or the object itself.
    EMPTY = "empty"
    OPAQUE = "opaque"  # The helper knows no wrong value of its type.


@dataclass(eq=False)
class Statement:
    node: "SgNode"
    mark: int


@dataclass(eq=False)
class Returned:
    """An expression that a function returns or yields."""

    node: "SgNode"
    mark: int
    statement: Statement | None  # None where it is the whole body.


@dataclass(eq=False)
class Function:
    node: "SgNode"
    body: "SgNode"
    name: str
    mark: int
    statements: list[Statement] = field(default_factory=list)
    results: list[Returned] = field(default_factory=list)
    constant: str = ""  # Its decisive fault is to return this at once: `self` or `True`, where it always does.


class Faults:
    """One language's grammar, and how to instrument its code.

    A tuple lists kinds of node in the grammar. A string is a pattern, which is searched for in a node's text.
    """

    # The structure of the code.
    functions: tuple[str, ...]
    closures: tuple[str, ...]
    naming_parents: dict[str, str] = {}  # A closure in one of these is a function, and this field has its name.
    owners: dict[str, str] = {}  # Classes and their like, with the field that has the name.
    blocks: tuple[str, ...]  # Their children are statements.
    declarations: tuple[str, ...] = ()  # Children of blocks that do nothing worth a test.
    returns: tuple[str, ...]  # Their first child is a result.
    constants: str = NEVER  # Results that say only that the function is done.
    comparators = r"(?i)(^|[._])(cmp|compare(_?to)?)$"  # Names. Only the sign of their result means anything.
    possible_comparators = r"(?i:compar|cmp)|(^|\.)by[A-Z_]"  # Likewise, if a result has a minus sign.

    # What makes no difference to the program.
    comments: tuple[str, ...] = ("comment",)
    annotations: tuple[str, ...] = ()
    strings: tuple[str, ...]
    optional_braces: tuple[str, ...] = ()  # In these, a block of one statement is the same as that statement.
    logging: str = NEVER  # Statements.
    placeholders: str = NEVER  # Statements of which a stub consists.
    exempt_names: str = NEVER
    exempt_paths: str = NEVER
    bindings: dict[str, str] = {}  # Nodes that give names, with the field that has them; empty for the whole node.

    # Ordinary mutants.
    binary: tuple[str, ...]
    operators: dict[str, str] = {
        "+": "-",
        "-": "+",
        "*": "/",
        "/": "*",
        "%": "*",
        "+=": "-=",
        "-=": "+=",
        "*=": "/=",
        "/=": "*=",
        "<": "<=",
        "<=": "<",
        ">": ">=",
        ">=": ">",
        "==": "!=",
        "!=": "==",
        "&&": "||",
        "||": "&&",
    }
    numbers: tuple[str, ...]
    booleans: dict[str, str] = {"true": "false", "false": "true"}
    conditionals: tuple[str, ...]  # They have the field `condition`.
    negation = "!({})"
    effects: tuple[str, ...]  # Statements, or their only child, that can be left out.
    no_statement = ""

    # The tests.
    failed_assertion: str  # In the reason of a failure that is no crash.
    weak_assertion: str = NEVER  # An assertion, without its spaces, that holds for nearly any value.

    def instrument(self, root: "SgNode", functions: list[Function], folder: Path) -> Insertions:
        """The marks of these functions, in the order of the file, and a helper that keeps its files in `folder`."""
        raise NotImplementedError

    def is_statement(self, node: "SgNode") -> bool:
        return node.is_named() and parent_kind(node) in self.blocks and node.kind() not in self.blocks

    def is_effect(self, statement: "SgNode") -> bool:
        """Whether it is there for what it does to something else, so that the function still runs without it."""
        inner = named_children(statement)[0] if statement.kind() == "expression_statement" else statement
        target = inner.field("left")
        sets_plain_variables = bool(target and re.fullmatch(r"[\w\s,()]+", target.text()))
        return inner.kind() in self.effects and not sets_plain_variables

    def is_exempt(self, function: "SgNode") -> bool:
        """Whether it is one that no test is expected to run, beyond `exempt_names`."""
        return False

    def obstacle(self, function: Function) -> str:
        """Why it cannot be instrumented, if it cannot."""
        return ""

    def may_break_callers(self, function: Function) -> bool:
        """Whether instrumenting it can keep other code from compiling."""
        return False

    def is_conditional(self, path: str, function: Function) -> bool:
        """Whether it may be left out of the build, as for another platform."""
        return False

    def can_be_emptied(self, function: Function) -> bool:
        """Whether it still compiles when it returns at once."""
        return True

    def results(self, function: Function, found: Iterable["SgNode"]) -> list["SgNode"]:
        """The nodes whose value is made wrong. `found` are the values of its `returns`."""
        return list(found)

    def after_write(self, file: Path) -> None:
        """Make sure that no cache takes the file for an earlier version of it."""


def helper_text(name: str, folder: Path) -> str:
    """The text of a helper. A JSON string is also one in each of the languages."""
    text = assets.path("probes", name).read_text(encoding="utf-8")
    return text.replace('"LIZA_FOLDER"', json.dumps(str(folder), ensure_ascii=False))
