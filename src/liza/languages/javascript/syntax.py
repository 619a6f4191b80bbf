"""How its code and tests look to the parser. `Syntax` explains the fields."""

from liza.languages.parsing.syntax import Syntax

SYNTAX = Syntax(
    grammars={
        **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
        **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
        ".tsx": "tsx",
    },
    directives=r"@ts-[\w-]+|@(jest|vitest)-environment.*|@jsx.*|\b(istanbul|[cv]8) ignore \w+|^/// *<.*|[#@]__PURE__",
    strings=("string", "template_string", "regex"),
    plain_string=r"""(?P<prefix>)(?P<quote>["']|`(?!.*\$\{))(?P<body>.*)(?P=quote)""",
    parentheses=("parenthesized_expression", "formal_parameters"),
    optional_semicolons=True,
    wrappers=("required_parameter",),
    blocks=("program", "statement_block", "switch_body"),
    functions=("function_declaration", "generator_function_declaration"),
    closures=("arrow_function", "function_expression", "generator_function", "method_definition"),
    assignments=("variable_declarator", "assignment_expression"),
    calls=("call_expression",),
    bare_calls=("member_expression",),
    arguments=("arguments",),
    branches=("if_statement", "switch_statement", "switch_case", "while_statement", "ternary_expression"),
    branch_bodies=("else_clause", "expression_statement", "return_statement", "throw_statement"),
    handlers=("catch_clause",),
    loops=("for_statement", "for_in_statement"),
    loop_calls=r"\.(forEach|map)$",
    exits=r"^(return|continue|break|process\.exit)$",
    test_calls=r"^(\w+\.)?[xf]?(test|it|specify)(\.\w+|\(\))*$",
    group_calls=r"^(\w+\.)?[xf]?(describe|context|suite)(\.\w+|\(\))*$",
    assertions=(
        r"^(\w+\.)?(assert\w*|expect([A-Z]\w*)?)\b|\.should\b|\)\.expect$"
        r"|^t\.(is|not|true|false|truthy|falsy|ok|notOk|like|regex|notRegex|snapshot|plan|error|type|has\w*"
        r"|\w*([eE]quals?|[sS]ame|[tT]hrows?|[mM]atch|[rR]ejects?|resolves)(Async)?)$"
        r"|^((deep|not|notDeep)?([sS]trict)?[eE]qual|ok|throws|rejects)$"
    ),
    failures=r"^((assert|t|expect)\.)?fail$",
    throws=("throw_statement",),
    compared_arguments={
        r"^(assert|expect|ok|(assert|t)\.(ok|notOk|true|false|truthy|falsy|assert|is(True|False|Null|Ok)))$": 1,
        r"^((assert|t)\.)?(is|not|like|regex|match|same|include|throws|rejects|\w*[eE]quals?)$": 2,
        r"^(t|this|ctx|context)\.(skip|todo)$": 0,
    },
    labels=r"name|title|desc|description|label",
    skips=r"^(x(it|test|describe|context|specify)\b|pending$)|^(\w+\.)+(skip|skipIf|runIf|todo|failing|fails)\b",
    skip_options=r"[{,](skip|todo)(?!:false)[:,}]",
    focuses=r"^(\w+\.)+only\b|^f(it|describe)$|[{,]only:true",
    lists=("array", "object"),
    table_calls=r"\.(each|for)$",
)
