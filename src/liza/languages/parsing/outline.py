"""What a file of tests promises: its tests and helpers, each with its assertions, rows and skips."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

from liza.languages.parsing.calls import CodeNormalizer, Item, arguments, callee, items
from liza.languages.parsing.syntax import DIRECTIVE, STRING, Node, Tree

_TABLE_NAME = re.compile(r"(?i)(cases|tests|table|examples|scenarios|vectors|samples)$")
_SHORT_CIRCUITS = ("&&", "||", "and", "or")
_COUNTING = re.compile(r"(\w+ )?(\w+) :?= 0 (; )*\2 < (?P<bound>.+?) (; )*(\2 \+\+|\+\+ \2)")
_BEFORE_WHAT_IS_WALKED = ("in", "of", "range", ":")


@dataclass(frozen=True)
class Check:
    """An assertion, or a row of a table."""

    text: str
    conditions: frozenset[str] = frozenset()  # All that may keep it from running, or from failing.


@dataclass(eq=False)
class Definition:
    """A test or a helper. The one with no name holds whatever is outside the others."""

    name: str
    is_test: bool = False
    is_used: bool = True  # False for a helper that nothing in its file mentions.
    checks: list[Check] = field(default_factory=list)
    skips: set[str] = field(default_factory=set)
    words: frozenset[str] = frozenset()  # The names and values in its body, by which it is known under a new name.
    variables: list[str] = field(default_factory=list)  # In the order in which they are assigned.
    span: tuple[int, int] = (0, 0)  # Where it begins and ends in its file.


def outlines(before: Tree, after: Tree) -> tuple[list[Definition], list[Definition]]:
    """Two versions of a file, read alike: what is a helper or a table in one is so in the other."""
    helpers: set[str] = set()
    tables: set[str] = set()
    # They may be defined after they are used, so a first reading only collects them.
    for tree in (before, after):
        _Reader(tree, helpers=helpers, tables=tables).read()
    old, new = (_Reader(tree, helpers=set(helpers), tables=set(tables)).read() for tree in (before, after))
    return old, new


@dataclass(frozen=True)
class _Context:
    definition: Definition
    skips: tuple[set[str], ...]  # Of the file, and of each group and test around this place.
    exits: list[str]  # The ways out that were passed on the way here. It grows as a function is read.
    conditions: frozenset[str] = frozenset()
    in_table: bool = False  # Whether the next list is a table.
    is_statement: bool = False

    def under(self, condition: str) -> "_Context":
        return replace(self, conditions=self.conditions | {condition})

    def in_new_function(self) -> "_Context":
        return replace(self, exits=list(self.exits), in_table=False, is_statement=False)


class _Reader:
    def __init__(self, tree: Tree, *, helpers: set[str], tables: set[str]) -> None:
        self.helpers = helpers  # The names of functions that assert.
        self.tables = tables  # The names that a loop or a parametrised test takes its cases from.
        self._root, self._syntax, self._normalizer = tree.root, tree.syntax, CodeNormalizer(tree)
        self._mentions = Counter(re.findall(r"\w+", tree.root.text))
        self._file = Definition("")
        self._file_skips: set[str] = set()
        self._found: dict[object, tuple[Definition, tuple[set[str], ...]]] = {}
        self._asserted: list[frozenset[str]] = []  # The conditions of each assertion so far.

    def read(self) -> list[Definition]:
        self._visit(self._root, _Context(self._file, (self._file_skips,), []))
        for definition, scopes in self._found.values():
            definition.skips = set().union(*(scopes if definition.is_test else scopes[-1:]))
        if not any(definition.is_test for definition, _ in self._found.values()):
            self._file.skips = self._file_skips
        return [self._file, *(definition for definition, _ in self._found.values())]

    def _visit(self, node: Node, context: _Context) -> None:
        syntax, kind = self._syntax, node.kind
        if kind in syntax.calls or (context.is_statement and kind in syntax.bare_calls):
            self._call(node, context)
        elif kind in syntax.marks or kind == DIRECTIVE:
            self._mark(node, context)
        elif not node.children:
            self._leaf(node, context)
        elif kind in syntax.functions:
            self._function(node, self._name_of(node), context)
        elif kind in syntax.closures:
            self._children(node, context.in_new_function())
        elif kind in syntax.classes:
            self._children(node, replace(context, skips=(*context.skips, set())))
        elif kind in syntax.assert_statements:
            self._assert(self._normalizer.of_assertion(node), context)
        elif kind in syntax.throws:
            self._throw(node, context)
        elif kind in syntax.assignments:
            self._assignment(node, context)
        elif kind in syntax.loops:
            self._loop_statement(node, context)
        elif kind in syntax.branches:
            self._branch(node.children, context)
        elif kind in syntax.trailing_branches:
            body, *condition = node.children
            self._branch([*condition, Node(syntax.blocks[0], body.start, body.end, [body])], context)
        elif kind in syntax.lists and context.in_table:
            self._table(items(node), context)
        else:
            self._children(node, context)

    def _children(self, node: Node, context: _Context) -> None:
        syntax, children = self._syntax, node.children
        if children[0].kind in syntax.prefixes and node.kind not in (*syntax.functions, *syntax.classes):
            # Such a mark concerns one import or statement, and not the tests around it.
            context = replace(context, skips=(set(),))
            if re.search(syntax.skips, children[0].compact):
                context = context.under(children[0].compact)
        holds_statements = node.kind in syntax.blocks or node.kind == "expression_statement"
        is_statement = holds_statements or (context.is_statement and children[0].token == "await")
        if is_statement != context.is_statement:
            context = replace(context, is_statement=is_statement)
        if len(children) == 2 and children[1].kind in syntax.lists and re.search(syntax.table_lists, node.compact):
            context = replace(context, in_table=True)
        if len(children) == 3 and children[1].token in _SHORT_CIRCUITS:
            self._visit(children[0], context)
            self._visit(children[2], context.under(f"{children[0].text} {children[1].token}"))
            return
        if any(child.kind in syntax.handlers for child in children):
            context = context.under("try")
        if node.kind in syntax.macro_bodies:
            children = self._with_macro_calls(children)
        is_exit = self._is_exit(children[0])
        for child in children:
            if not child.children and not child.token[:1].isalpha() and not child.kind:
                continue  # Most nodes are punctuation.
            if child.children and is_exit:
                self._visit(child, replace(context, exits=context.exits[:-1]))  # `return x` works `x` out first.
            else:
                self._visit(child, context)
            if not holds_statements and child.kind in syntax.calls and self._matches(syntax.swallows, child):
                context = context.under("try")

    def _with_macro_calls(self, tokens: list[Node]) -> list[Node]:
        grouped: list[Node] = []
        for token in tokens:
            grouped.append(token)
            if token.kind in self._syntax.arguments and len(grouped) > 2 and grouped[-2].token == "!":
                grouped[-3:] = [Node(self._syntax.calls[0], grouped[-3].start, token.end, grouped[-3:])]
        return grouped

    def _matches(self, pattern: str, call: Node) -> bool:
        return bool(re.search(pattern, callee(call, self._syntax)))

    # Assertions, and ways around them.

    def _assert(self, text: str, context: _Context) -> None:
        context.definition.checks.append(Check(text, context.conditions | set(context.exits)))
        self._asserted.append(context.conditions)

    def _is_exit(self, node: Node) -> bool:
        return not node.kind and node.token[:1].isalpha() and bool(re.search(self._syntax.exits, node.token))

    def _leaf(self, node: Node, context: _Context) -> None:
        if context.in_table and node.kind:
            self.tables.add(node.token.strip('"'))
        elif self._is_exit(node):
            self._exit(node.token, context)

    def _exit(self, word: str, context: _Context) -> None:
        """Leaving a branch that made its own assertion, as one for an expected error does, avoids nothing."""
        branch_has_asserted = bool(self._asserted) and context.conditions <= self._asserted[-1]
        is_conditional = any(not condition.startswith("loop") for condition in context.conditions)
        if not (is_conditional and branch_has_asserted):
            context.exits.append(f"{word} {sorted(context.conditions)}")

    def _throw(self, node: Node, context: _Context) -> None:
        is_skip = re.search(self._syntax.skips, callee(node.children[-1], self._syntax))
        if is_skip:
            self._skip("skip", context)
        elif context.conditions and (context.definition.is_test or "Assert" in node.compact):
            self._assert("fail", context)

    def _skip(self, text: str, context: _Context) -> None:
        context.skips[-1].add(f"{text} {sorted(context.conditions)}")

    def _branch(self, parts: list[Node], context: _Context) -> None:
        syntax = self._syntax
        condition: list[str] = []
        is_complete = False
        for part in parts:
            is_body = part.kind in syntax.blocks or part.kind in syntax.branch_bodies
            if is_body or is_complete:
                side = "else" if part.kind.startswith(("else", "elif", "elsif")) else ""
                inside = context.under(" ".join([*condition, side]).strip())
                self._visit(part, replace(inside, is_statement=True))
                is_complete = True
            else:
                self._visit(part, replace(context, is_statement=False))
                condition.append(part.text)
                is_complete = part.token in ("then", "?", ":", "=>", "->")
            if part.token == "else":
                condition.append("else")

    # Calls and marks.

    def _call(self, node: Node, context: _Context) -> None:
        syntax = self._syntax
        name = callee(node, syntax)
        is_test = bool(re.search(syntax.test_calls, name))
        if (is_test or re.search(syntax.group_calls, name)) and self._is_declaration(node):
            self._test_call(node, name, context, is_test=is_test)
        elif re.search(syntax.skips, name):
            self._skip(self._normalizer.of_assertion(node), context)
        elif re.search(syntax.failures, name):
            self._assert("fail", context)
        elif re.search(syntax.assertions, name) or (context.is_statement and self._is_helper(name)):
            self._assertion_call(node, name, context)
        elif re.search(syntax.exits, name):
            self._exit(name, context)
        elif re.search(syntax.loop_calls, name):
            self._loop_call(node, context)
        elif re.search(syntax.swallows, name):
            self._children(node, context.under("try"))
        else:
            in_table = context.in_table or bool(re.search(syntax.table_calls, name))
            context = replace(context, in_table=in_table, is_statement=False)
            if in_table and re.search(syntax.list_calls, name):
                self._table(arguments(node, syntax), context)
                for part in node.children:
                    if part.kind not in syntax.arguments:
                        self._visit(part, context)
            elif node.children:
                self._children(node, context)

    def _is_helper(self, name: str) -> bool:
        return name.removeprefix("self.").removeprefix("this.").removesuffix("!") in self.helpers

    def _closures_of(self, call: Node) -> list[Node]:
        parts = [*call.children, *(part for item in arguments(call, self._syntax) for part in item)]
        return [part for part in parts if part.kind in self._syntax.closures]

    def _assertion_call(self, node: Node, name: str, context: _Context) -> None:
        """A callback with assertions of its own is read by itself, so that one can be added to it."""
        callbacks = []
        for closure in self._closures_of(node):
            count = len(self._asserted)
            self._visit(closure, context.under(name))
            if len(self._asserted) > count:
                callbacks.append(closure)
        self._assert(self._normalizer.of_assertion(node, leave_out=callbacks), context)

    def _mark(self, node: Node, context: _Context) -> None:
        syntax = self._syntax
        text = re.sub(r"\s", "", node.compact)
        if re.search(syntax.skips, text):
            self._skip(self._normalizer.of_assertion(node).partition(' = "')[0], context)
        elif re.search(syntax.assertions, text) or re.search(syntax.row_marks, text):
            self._assert(node.text, context)
        elif node.children:
            takes_table = bool(re.search(syntax.table_calls, callee(node, syntax)))
            self._children(node, replace(context, in_table=context.in_table or takes_table))

    # Tests and helpers.

    def _is_declaration(self, call: Node) -> bool:
        """As against `pattern.test(text)`."""
        given = arguments(call, self._syntax)
        is_titled = bool(given) and given[0][0].tokens[0].startswith(('"', "'", "`"))
        is_method = bool(re.search(r"\.(test|it|describe|context)$", callee(call, self._syntax)))
        return bool(self._closures_of(call)) or (is_titled and not is_method)

    def _test_call(self, node: Node, name: str, context: _Context, *, is_test: bool) -> None:
        syntax = self._syntax
        given = arguments(node, syntax)
        closures = self._closures_of(node)
        options = [part for item in given[1:] for part in item if part not in closures]
        inside = replace(context, skips=(*context.skips, set()), is_statement=False)
        title = name
        if given and given[0][0] not in closures:
            first = given[0][0]
            has_decorators = len(first.children) == 3 and first.children[1].token == "*"  # As in "title" * skip().
            title = first.tokens[0] if has_decorators else first.text
            if has_decorators and re.search(syntax.skip_options, first.compact):
                inside.skips[-1].add("decorator")
        if is_test and not context.definition.is_test:
            definition = Definition(title.strip("\"'`"), is_test=True, words=_words([*options, *closures]))
            definition.span = node.start, node.end
            self._found[node] = (definition, inside.skips)
            inside = replace(inside, definition=definition)
            if options and not closures:  # A shared body, which is given this test's values.
                self._assert(" ".join(option.text for option in options), inside)

        if re.search(syntax.skips, name):
            inside.skips[-1].add(node.children[0].text)
        inside.skips[-1].update("option" for option in options if re.search(syntax.skip_options, option.compact))
        if any(re.search(syntax.focuses, text) for text in (name, *(option.compact for option in options))):
            self._file_skips.add(f"only {inside.definition.name}")
        if node.children[0].children:
            self._test_prefix(node.children[0], inside)
        for part in (*options, *closures):
            self._visit(part, inside)

    def _test_prefix(self, prefix: Node, context: _Context) -> None:
        """The `test.each(table)` of `test.each(table)(title, body)`."""
        if not self._matches(self._syntax.table_calls, prefix):
            return
        table = prefix.children[-1]
        if table.kind == STRING:
            rows = ["".join(line.split()) for line in table.token.strip('`"').splitlines()]
            context.definition.checks += [Check(f"row {row}") for row in rows if row]
        else:
            self._visit(table, replace(context, in_table=True))

    def _name_of(self, function: Node) -> str:
        for child in function.children:
            if child.kind in self._syntax.names:
                words = [token for token in child.tokens if token not in ("*", "&")]
                if words[0] == "(":  # A macro in the heading made the parser take the name for a type.
                    before = function.children[function.children.index(child) - 1].tokens[-1]
                    return before + child.compact if before.isupper() else before
                return child.compact if words[0].isupper() else words[0].strip("`")
        return ""

    def _function(self, node: Node, name: str, context: _Context) -> None:
        syntax = self._syntax
        marks = "".join(child.compact for child in node.children if child.kind in syntax.marks)
        is_used = self._mentions[name] > 1 or bool(marks)
        inside = context.in_new_function()
        count = len(self._asserted)
        if context.definition is not self._file:
            inside = replace(inside, exits=[])
            self._children(node, inside if is_used else inside.under("never called"))
        else:
            is_test = bool(re.search(syntax.test_functions, f"{marks} {name}"))
            definition = Definition(name, is_test, is_test or is_used, words=_words(node.children[-1:]))
            definition.span = node.start, node.end
            is_run_by_framework = not is_test and self._mentions[name] == 1  # As `setUp` is, before every test.
            skips = context.skips if is_run_by_framework and len(context.skips) > 1 else (*context.skips, set())
            key = (id(context.skips[-1]), name, context.conditions) if syntax.last_definition_wins else node
            self._found[key] = (definition, skips)
            is_table = name in self.tables or bool(re.search(syntax.table_calls, marks))
            inside = replace(inside, definition=definition, skips=skips, in_table=is_table and not is_test)
            self._children(node, inside)
        if len(self._asserted) > count:
            self.helpers.add(name)

    # Tables.

    def _assignment(self, node: Node, context: _Context) -> None:
        name = _assigned_name(node)
        context.definition.variables.append(name)
        value = node.children[-2] if node.children[-1].token == ";" else node.children[-1]
        if value.kind in self._syntax.closures:
            self._function(value, name, context)
            return
        is_table = name in self.tables or bool(_TABLE_NAME.search(name))
        is_literal = value.kind not in self._syntax.calls or self._matches(self._syntax.list_calls, value)
        self._children(node, replace(context, in_table=is_table and is_literal))

    def _table(self, rows: list[Item], context: _Context) -> None:
        outside = replace(context, in_table=False)
        for row in rows:
            context.definition.checks.append(Check(f"row {self._normalizer.of_row(row)}"))
            for part in row:
                # A new row that is skipped takes nothing away, and an old one that is has changed.
                self._visit(part, replace(outside, skips=(set(),)))

    def _loop_statement(self, node: Node, context: _Context) -> None:
        *heading, body = [child for child in node.children if child.kind != "else_clause"]
        if len(heading) > 1 and heading[-1].children and heading[-1].kind in ("range_clause", "in"):
            heading = heading[-1].children
        for index, part in enumerate(heading):
            if part.token in _BEFORE_WHAT_IS_WALKED and index < len(heading) - 1:
                heading = heading[index + 1 :]
                break
        walked = [part for part in heading if part.kind]
        if not self._syntax.arguments and heading[0] is not node.children[0]:  # A shell's list is words in a row.
            walked = [Node(self._syntax.lists[0], node.start, node.end, walked)]
        self._loop(walked, [body], context)

    def _loop_call(self, node: Node, context: _Context) -> None:
        receiver = node.children[0]
        is_member = len(node.children) > 1 and node.children[1].token != "."
        if is_member and receiver.children:
            receiver = receiver.children[0]
        self._loop([receiver], node.children[1:], context)

    def _loop(self, walked: list[Node], body: list[Node], context: _Context) -> None:
        """What a loop walks is a table if the loop asserts. It is also a condition, since it may be empty."""
        syntax = self._syntax
        has_rows = any(
            node.kind in syntax.lists or (node.kind in syntax.calls and self._matches(syntax.list_calls, node))
            for part in walked
            for node in part.walk()
        )
        condition = "loop" if has_rows else _loop_condition(" ".join(part.text for part in walked))
        inside = replace(context.under(condition), exits=list(context.exits), in_table=False, is_statement=False)
        count = len(self._asserted) + len(self._found)
        for part in body:
            self._visit(part, inside)
        context.exits.extend(way for way in inside.exits[len(context.exits) :] if way.startswith("return"))
        asserts = len(self._asserted) + len(self._found) > count
        for part in walked:
            self._visit(part, replace(context, in_table=asserts, is_statement=False))


def _loop_condition(walked: str) -> str:
    """The same for all the ways to count to a number, and for all the ways to walk the whole of a table."""
    counting = _COUNTING.fullmatch(walked)
    extent = counting["bound"] if counting else walked
    is_whole_table = re.fullmatch(r"(& )?[^\W\d]\w*( \. (iter \( \)|length))?|(len|enumerate) \( \w+ \)", extent)
    return "loop" if is_whole_table else f"loop {extent}"


def _assigned_name(assignment: Node) -> str:
    for child in assignment.children:
        if child.token in ("=", ":="):
            break
        if child.kind and child.token.isidentifier():
            return child.token
    target = assignment.children[0].compact.partition("[")[0]
    return re.split(r"\W", target)[-1]


def _words(nodes: list[Node]) -> frozenset[str]:
    return frozenset(leaf.token for node in nodes for leaf in node.walk() if leaf.kind and leaf.token)
