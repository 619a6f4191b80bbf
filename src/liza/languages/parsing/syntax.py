"""Source code as a tree without its comments and layout, and the rules that say how to read a language's tests."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ast_grep_py import SgNode

LARGEST_FILE = 1_000_000  # In characters. Reading tests takes a few seconds for each million.
_DEEPEST_TREE = 150  # Trees are walked by recursion.
_MOST_UNPARSED = 0.3  # Macros leave some errors in most trees. With a larger share than this, the tree says little.
_NEVER = r"(?!)"

DIRECTIVE = "directive"  # The kind of a node that stands for comments which a tool reads.
STRING = "string"  # The kind of every string literal.


@dataclass(frozen=True, eq=False)
class Syntax:
    """How one language is read. A tuple lists kinds of node in its tree-sitter grammar; a string is a pattern.

    Patterns of calls are searched for in the callee, which is written with no spaces and no arguments:
    `expect(a).toBe(1)` is `expect().toBe`. Patterns of marks are searched for in their text without spaces.
    """

    grammars: dict[str, str]  # The name that ast-grep has for the grammar, by file suffix.

    # What makes no difference to the program.
    comments: tuple[str, ...] = ("comment",)
    docstring_holders: tuple[str, ...] = ()  # A string that is a statement of one of these is a comment.
    directives: str = _NEVER  # The parts of a run of comments that a tool reads.
    all_comments_count: str = _NEVER  # Searched for in the file.
    strings: tuple[str, ...] = ()
    plain_string: str = _NEVER  # A string whose quotes are a matter of taste, with the groups `prefix` and `body`.
    heredoc: tuple[str, str] = ("", "")  # Its beginning, and its body, which the grammar puts after the statement.
    parentheses: tuple[str, ...] = ("parenthesized_expression",)
    optional_semicolons: bool = False

    # The structure of the code.
    wrappers: tuple[str, ...] = ()  # Nodes that are replaced by their children.
    prefixes: tuple[str, ...] = ()  # Nodes that are made part of the node after them, as an attribute is.
    block_macros: str = _NEVER  # Statements that own the block after them, which the grammar does not know.
    blocks: tuple[str, ...] = ()  # Their children are statements.
    functions: tuple[str, ...] = ()
    names: tuple[str, ...] = ("identifier",)  # The child of a function that is, or begins with, its name.
    closures: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    last_definition_wins: bool = False
    assignments: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()
    bare_calls: tuple[str, ...] = ()  # These are calls only where they are a whole statement.
    arguments: tuple[str, ...] = ()  # With none, a callee is the whole command with its spaces.
    macro_bodies: tuple[str, ...] = ()  # Unparsed tokens, in which `name!(...)` is a call.
    marks: tuple[str, ...] = ()  # Annotations, attributes and decorators.

    # What may keep a statement from running, or from failing.
    branches: tuple[str, ...] = ()  # A condition, and then what depends on it.
    trailing_branches: tuple[str, ...] = ()  # The other way round.
    branch_bodies: tuple[str, ...] = ()  # Children of a branch that are no part of its condition, besides blocks.
    handlers: tuple[str, ...] = ()  # Catch what the nodes before them raise.
    swallows: str = _NEVER  # Calls that catch what their block raises.
    loops: tuple[str, ...] = ()
    loop_calls: str = _NEVER
    exits: str = r"^(return|continue|break)$"  # Keywords and calls.

    # Tests.
    test_functions: str = _NEVER  # Searched for in a function's marks, followed by a space and its name.
    test_calls: str = _NEVER
    group_calls: str = _NEVER
    assertions: str = _NEVER  # Calls and marks.
    assert_statements: tuple[str, ...] = ()
    failures: str = _NEVER  # Calls that always fail, so that the condition around them is the assertion.
    throws: tuple[str, ...] = ()  # Likewise, where they have a condition.
    compared_arguments: dict[str, int] = field(default_factory=dict)  # By callee: how many come before the message.
    message_comes_first: str = _NEVER  # Searched for in the file.
    labels: str = _NEVER  # The names of arguments and fields that only describe.
    skips: str = _NEVER  # Calls and marks.
    skip_options: str = _NEVER  # Arguments of a test or a group.
    focuses: str = _NEVER  # Calls and arguments that skip all the other tests.
    lists: tuple[str, ...] = ()
    list_calls: str = _NEVER
    table_lists: str = _NEVER  # Lists that are tables wherever they stand, by how they begin.
    table_calls: str = _NEVER  # Calls and marks that take a table.
    row_marks: str = _NEVER  # Marks that are one row each.

    # Tests inside the product's files.
    inline_test_marks: str = _NEVER
    inline_test_holders: tuple[str, ...] = ()  # Items whose last child may hold such tests.
    inline_test_hint: str = _NEVER  # A file without this has none, and need not be parsed.
    # For a path: the files that could declare it to be for tests only, each with the pattern of that declaration.
    test_declarations: Callable[[str], list[tuple[str, str]]] | None = None


@dataclass(eq=False, slots=True)
class Node:
    kind: str
    start: int
    end: int
    children: list["Node"]
    token: str = ""  # Only a leaf has one.

    @property
    def tokens(self) -> list[str]:
        if not self.children:
            return [self.token]
        return [node.token for node in self.walk() if not node.children]

    @property
    def text(self) -> str:
        return " ".join(self.tokens)

    @property
    def compact(self) -> str:
        return "".join(self.tokens)

    def structure(self) -> object:
        """Equal for two nodes that differ only in comments and layout."""
        if not self.children:
            return self.token
        return (self.kind, [child.structure() for child in self.children])

    def walk(self) -> Iterator["Node"]:
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting += reversed(node.children)


@dataclass(eq=False)
class Tree:
    syntax: Syntax
    source: str
    root: Node
    errors: list[str]  # The text that the grammar made nothing of.

    def means_the_same_as(self, other: "Tree") -> bool:
        return self.errors == other.errors and self.root.structure() == other.root.structure()


def parse(syntax: Syntax, path: str, source: str) -> Tree | None:
    """None for a file that is too large, too deeply nested, not text, or mostly not in this language."""
    if len(source) > LARGEST_FILE or "\0" in source:
        return None
    from ast_grep_py import SgRoot  # Only here, since loading it would slow every command down.

    source = source.removeprefix("\ufeff")
    grammar = syntax.grammars[path[path.rfind(".") :]]
    parsed = SgRoot(source, grammar).root()
    builder = _Builder(syntax, source)
    try:
        children = builder.children(parsed, source, start=0, depth=0)
    except _TooDeep:
        return None
    unparsed = sum(map(len, builder.errors))
    if parsed.kind() == "ERROR" or unparsed > _MOST_UNPARSED * len(source):
        return None
    return Tree(syntax, source, Node(parsed.kind(), 0, len(source), children), builder.errors)


class _TooDeep(Exception):
    pass


class _Builder:
    def __init__(self, syntax: Syntax, source: str) -> None:
        self.syntax = syntax
        self.errors: list[str] = []
        self._open_heredocs: list[Node] = []
        self._directives = re.compile(rf"^#!/.*|{syntax.directives}", re.MULTILINE)
        if re.search(syntax.all_comments_count, source):
            self._directives = re.compile(r".+")

    def children(self, parent: "SgNode", text: str, *, start: int, depth: int) -> list[Node]:
        if depth > _DEEPEST_TREE:
            raise _TooDeep
        nodes: list[Node] = []
        comments: list[str] = []
        position = 0
        for child in parent.children():
            child_text = child.text()
            # Asking the parser for a position costs the length of the line, which is long in a minified file.
            found = max(text.find(child_text, position), position)
            if found > position:
                nodes += _hidden_token(text[position:found], start + position)
            position = found + len(child_text)
            if self._is_comment(child, parent):
                comments.append(child_text.strip())
            elif child_text.strip():
                if comments:
                    nodes += self._directives_in(comments, start + found)
                    comments = []
                nodes += self._nodes(child, child_text, start + found, depth)
        if comments:
            nodes += self._directives_in(comments, start + position)
        nodes += _hidden_token(text[position:], start + position)
        return self._with_prefixes_attached(self._without_optional_punctuation(nodes))

    def _nodes(self, parsed: "SgNode", text: str, start: int, depth: int) -> list[Node]:
        kind, end = parsed.kind(), start + len(text)
        if kind == "ERROR":
            self.errors.append(text)
        if kind == self.syntax.heredoc[0]:
            self._open_heredocs.append(Node(STRING, start, end, [], text))
            return self._open_heredocs[-1:]
        if kind == self.syntax.heredoc[1] and self._open_heredocs:
            self._open_heredocs.pop(0).token += text
            return []
        if kind in self.syntax.strings and parsed.is_named():
            return [Node(STRING, start, end, [], self._requoted(text))]
        if parsed.is_leaf():
            # A keyword may have the name of a kind, as Ruby's `if` has.
            return [Node(kind if parsed.is_named() else "", start, end, [], text.strip())]
        children = self.children(parsed, text, start=start, depth=depth + 1)
        if kind in self.syntax.wrappers or not children:
            return children
        if kind in self.syntax.parentheses and len(children) == 3 and children[0].token == "(":
            return [children[1]]
        return [Node(kind, start, end, children)]

    def _is_comment(self, node: "SgNode", parent: "SgNode") -> bool:
        kind = node.kind()
        if kind in self.syntax.comments:
            return True
        if kind != "expression_statement" or parent.kind() not in self.syntax.docstring_holders:
            return False
        [first, *others] = node.children()
        return not others and first.kind() in self.syntax.strings and not first.has(kind="interpolation")

    def _directives_in(self, comments: list[str], position: int) -> list[Node]:
        parts = self._directives.finditer("\n".join(comments))
        return [Node(DIRECTIVE, position, position, [], part[0]) for part in parts]

    def _requoted(self, text: str) -> str:
        plain = re.fullmatch(self.syntax.plain_string, text, re.DOTALL)
        if not plain:
            return text
        body = re.sub(r"""(\\\\)|\\(['"])""", r"\1\2", plain["body"])
        return f'{plain["prefix"].lower()}"{body}"'

    def _without_optional_punctuation(self, nodes: list[Node]) -> list[Node]:
        if self.syntax.optional_semicolons:
            nodes = [node for node in nodes if node.token != ";"]
        has_trailing_comma = len(nodes) > 2 and nodes[-2].token == "," and nodes[-1].token in (")", "]", "}", ">")
        if has_trailing_comma:
            del nodes[-2]
        return nodes

    def _with_prefixes_attached(self, nodes: list[Node]) -> list[Node]:
        attached: list[Node] = []
        for node in nodes:
            while attached and node.children and self._is_prefix(attached[-1], node):
                prefix = attached.pop()
                if prefix.kind in self.syntax.prefixes:
                    node = Node(node.kind, prefix.start, node.end, [prefix, *node.children])
                else:
                    call = prefix.children[0]
                    body = Node(self.syntax.closures[0], node.start, node.end, [node])
                    node = Node(call.kind, prefix.start, node.end, [*call.children, body])
            attached.append(node)
        return attached

    def _is_prefix(self, node: Node, following: Node) -> bool:
        if node.kind in self.syntax.prefixes:
            return following.kind not in self.syntax.prefixes
        is_open_statement = node.kind == "expression_statement" and len(node.children) == 1
        if is_open_statement and following.kind in self.syntax.blocks:
            return bool(re.search(self.syntax.block_macros, node.compact))
        return False


def _hidden_token(gap: str, start: int) -> list[Node]:
    """Some grammars have no node for some tokens."""
    token = gap.strip(" \t\r\n\f;\\")
    return [Node("", start, start + len(gap), [], token)] if token else []
