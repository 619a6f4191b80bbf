"""Code as a list of tokens, which is equal for two nodes that differ only in noise, layout and quotes."""

import re
from typing import TYPE_CHECKING

from liza.languages.faults.base import Faults
from liza.languages.faults.nodes import named_children, parent_kind
from liza.languages.faults.source import Source

if TYPE_CHECKING:
    from ast_grep_py import SgNode

Tokens = tuple[str, ...]

_PUNCTUATION = {",", ";"}  # A formatter adds and removes these.
# These take a whole expression, so parentheses around it change no precedence.
_TAKES_WHOLE_EXPRESSION = re.compile(
    r".*(_statement|_clause|_declaration|_declarator|assignment|assignment_expression|return_expression)"
    r"|argument_list|arguments|keyword_argument|pair|arrow_function"
)
_QUOTES = re.compile(r"""\\?['"`]""")
_NAME_IN_TEMPLATE = re.compile(r"(?<=\{)(\w+)")  # It is a token of its own, since it may have been renamed.


def tokens_of(source: Source, node: "SgNode", *, into_statements: bool = True) -> Tokens:
    faults = source.faults
    tokens = []
    for inner in source.own_nodes(node, into_statements=into_statements):
        kind = inner.kind()
        if kind in faults.strings:
            parts = _NAME_IN_TEMPLATE.split(_QUOTES.sub("", inner.text()))
            tokens += ['"', *filter(None, parts), '"']
        elif kind in faults.blocks and into_statements and not _has_optional_braces(faults, inner):
            # Where layout alone says which statements a block has.
            statements = [child for child in named_children(inner) if not source.is_left_out(child)]
            tokens.append(f"({len(statements)})")
        elif inner.is_leaf() and not _is_layout(faults, inner):
            tokens.append(inner.text())
    return tuple(tokens)


def _is_layout(faults: Faults, leaf: "SgNode") -> bool:
    text = leaf.text()
    if text in _PUNCTUATION:
        return True
    parent = leaf.parent()
    if parent and text in ("{", "}"):
        return _has_optional_braces(faults, parent)
    if parent and text in ("(", ")"):
        return _has_optional_parentheses(parent)
    following = leaf.next()
    is_before_annotation = bool(following and following.kind() in faults.annotations)
    return text in (":", "->") and is_before_annotation


def _has_optional_braces(faults: Faults, node: "SgNode") -> bool:
    is_in_place = node.kind() in faults.blocks and parent_kind(node) in faults.optional_braces
    return is_in_place and len(named_children(node)) == 1


def _has_optional_parentheses(node: "SgNode") -> bool:
    if node.kind() == "formal_parameters":
        return True
    return node.kind() == "parenthesized_expression" and bool(_TAKES_WHOLE_EXPRESSION.fullmatch(parent_kind(node)))
