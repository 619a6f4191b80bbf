"""How each language's code and tests look to the parser. `Syntax` explains the fields."""

import posixpath
import re

from liza.languages.syntax import Syntax

PYTHON = Syntax(
    grammars={".py": "python"},
    comments=("comment", "line_continuation"),
    docstring_holders=("module", "block"),
    directives=r">>>.*(\n.*\S.*)*|coding[:=] *[-\w]+|pragma: no \w+|^# (cython|distutils):.*|^# /// \w+[\s\S]*",
    all_comments_count=r"\b(docopt|ply)\b",  # These make a program of docstrings.
    strings=("string",),
    plain_string=r"""(?P<prefix>\w*)(?P<quote>"{3}|'{3}|"|')(?P<body>.*)(?P=quote)""",
    optional_semicolons=True,
    wrappers=("decorated_definition", "with_clause", "with_item"),
    prefixes=("decorator",),
    blocks=("module", "block"),
    functions=("function_definition",),
    closures=("lambda",),
    classes=("class_definition",),
    last_definition_wins=True,
    assignments=("assignment", "augmented_assignment"),
    calls=("call",),
    arguments=("argument_list",),
    marks=("decorator", "attribute"),
    branches=("if_statement", "elif_clause", "while_statement", "match_statement", "case_clause"),
    trailing_branches=("conditional_expression",),
    branch_bodies=("elif_clause", "else_clause"),
    handlers=("except_clause",),
    swallows=r"\b(suppress|raises|assertRaises\w*)$",
    loops=("for_statement",),
    exits=r"^(return|continue|break|(sys\.|os\._)?exit)$",
    test_functions=r"^(?!.*fixture).* test\w*$",
    assertions=r"(^|\.)_?(assert|check_(?!output|call)|verify_)\w*$|^(pytest\.)?(raises|warns|deprecated_call)$|^>>>",
    assert_statements=("assert_statement",),
    failures=r"^(self|pytest)\.fail$",
    throws=("raise_statement",),
    compared_arguments={
        r"\.assert(True|False|Is(Not)?None|_)$": 1,
        r"\.assert(\w*Equals?|Is(Not)?|(Not)?In|(Not)?IsInstance|Greater|Less|(Not)?Regex)$": 2,
        r"\.(skip|skipTest|xfail)$": 0,
        r"skip(If|Unless)$": 1,
    },
    labels=r"msg|err_msg|reason|id",
    skips=r"^@?(\w+\.)*(skip(if|If|Unless|Test)?|xfail|expectedFailure|importorskip|SkipTest)(\(|$)|^@(\w+\.)*skip",
    lists=("list", "tuple", "set", "dictionary", "expression_list"),
    table_calls=r"\b(parametrize|parameterized(\.expand)?|fixture|product)(\(|$)",
    row_marks=r"^@(hypothesis\.)?example\(",
)

JAVASCRIPT = Syntax(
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

GO = Syntax(
    grammars={".go": "go"},
    directives=r"^//(go:|export |line ).*|^// \+build.*|^// (?i:(unordered )?output):[\s\S]*",
    all_comments_count=r'import "C"',
    strings=("interpreted_string_literal", "raw_string_literal"),
    wrappers=("expression_list", "literal_element", "statement_list"),
    blocks=("source_file", "block"),
    functions=("function_declaration", "method_declaration"),
    names=("identifier", "field_identifier"),
    closures=("func_literal",),
    assignments=("short_var_declaration", "var_spec", "assignment_statement"),
    calls=("call_expression",),
    arguments=("argument_list",),
    branches=(
        *("if_statement", "expression_switch_statement", "type_switch_statement"),
        *("expression_case", "type_case", "communication_case"),
    ),
    branch_bodies=("expression_case", "type_case", "default_case", "expression_statement", "if_statement"),
    loops=("for_statement",),
    exits=r"^(return|continue|break)$",
    test_functions=r" (Test(?!Main$)|Example|Fuzz)([^a-z]\w*)?$",
    assertions=(
        r"^(assert|require|is|qt)\.(?!New$)[A-Z]|^(assert|check|expect|verify|test[A-Z])\w*$|^(\w+\.)?(Expect|Eventually)\(\)\."
        r"|^(c\.(Assert|Check)|(s|suite)\.((Require|Assert)\(\)\.\w+|(Not|No)?(Equal\w*|Nil|Error|True|False|Len)))$"
        r"|^//(?i:(unordered)?output):"
    ),
    failures=r"^(t+|tb|b|f|\w+\.T\(\)|\w+\.t)\.(Errorf?|Fatalf?|Fail|FailNow)$|^(assert|require)\.Fail(Now)?f?$",
    compared_arguments={
        r"^(assert|require)\.(True|False|(Not)?(Nil|Empty|Zero|Panics)|(No)?Error)f?$": 2,
        r"^(assert|require)\.((Not)?(Equal\w*|Contains|Same|Regexp)|Len|Error(Is|As|Contains)|Greater|Less)f?$": 3,
        r"\.Skipf?$": 0,
    },
    labels=r"(?i:name|desc|description|title|msg)",
    skips=r"\.Skip(f|Now)?$|^skip[A-Z]\w*$|^//(go:build|\+build)",
    lists=("literal_value",),
    table_lists=r"^(\[(\.\.\.)?\]|map\[\w+\])\*?(struct\{|\w*([cC]ase|[tT]est)\{)",
)


def _rust_test_declarations(path: str) -> list[tuple[str, str]]:
    """`#[cfg(test)] mod name;` makes test code of that module's file, and of all the modules below it."""
    declarations = [(path, r"(?m)^#!\[cfg\(test\)\]")]
    module = path.removesuffix(".rs").removesuffix("/mod")
    while module and posixpath.basename(module) != "src":
        parent, name = posixpath.split(module)
        pattern = rf"(?m)^\s*#\[cfg\((all\()?test\b.*\]\s*(#\[.*\]\s*)*(pub\S* )?mod {re.escape(name)};"
        files = [f"{parent}.rs", *(posixpath.join(parent, file) for file in ("lib.rs", "main.rs", "mod.rs"))]
        declarations += [(file, pattern) for file in files]
        module = parent
    return declarations


RUST = Syntax(
    grammars={".rs": "rust"},
    comments=("line_comment", "block_comment"),
    directives=r"```[\s\S]*?```",
    all_comments_count=r"derive\([^)]*\b(Parser|Subcommand|Args|StructOpt)\b|\bdisplaydoc\b",  # They become output.
    strings=("string_literal", "raw_string_literal", "char_literal"),
    prefixes=("attribute_item",),
    blocks=("source_file", "block", "declaration_list", "match_block"),
    functions=("function_item", "macro_definition"),
    closures=("closure_expression",),
    classes=("mod_item",),
    assignments=("let_declaration", "const_item", "static_item"),
    calls=("call_expression", "macro_invocation"),
    arguments=("arguments", "token_tree"),
    macro_bodies=("token_tree",),
    marks=("attribute_item", "inner_attribute_item"),
    branches=("if_expression", "match_expression", "match_arm", "while_expression"),
    branch_bodies=("else_clause", "attribute_item"),
    swallows=r"\bcatch_unwind$",
    loops=("for_expression",),
    loop_calls=r"\.for_each$",
    test_functions=r"#\[(\w+::)*(test|rstest|test_case|quickcheck|wasm_bindgen_test)\b",
    assertions=r"^(\w+::)*(prop_|debug_)?assert\w*!?$|\.(assert\w*|unwrap_err|expect_err)\b|^#\[should_panic",
    failures=r"^(panic|unreachable)!$",
    compared_arguments={r"assert!$": 1, r"assert_(eq|ne)!$": 2, r"\.expect(_err)?$": 0},
    labels=r"name|desc|description",
    skips=r"^#!?\[(ignore|should_panic\]|cfg\((?!test\))|cfg_attr\(.*\bignore)",
    lists=("array_expression",),
    list_calls=r"^vec!$",
    row_marks=r"^#\[(test_)?case\b",
    inline_test_marks=r"^#\[(cfg\((all\((.*,)?)?test[,)]|(\w+::)*(test|rstest|test_case|bench)[(\]])",
    inline_test_holders=("mod_item", "impl_item"),
    inline_test_hint=r"#\[.*(test|bench)",
    test_declarations=_rust_test_declarations,
)

C = Syntax(
    # Headers are shared by both languages, and the grammar of C++ reads most of C.
    grammars={".c": "c", **dict.fromkeys((".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"), "cpp")},
    directives=r"\b[LG]COVR?_EXCL_\w+",
    strings=("string_literal", "raw_string_literal", "char_literal"),
    block_macros=r"^[A-Z_]+\(",
    blocks=("translation_unit", "compound_statement", "declaration_list"),
    functions=("function_definition",),
    names=("function_declarator", "pointer_declarator", "reference_declarator", "parenthesized_declarator"),
    closures=("lambda_expression",),
    assignments=("init_declarator",),
    calls=("call_expression",),
    arguments=("argument_list",),
    branches=("if_statement", "switch_statement", "case_statement", "while_statement", "preproc_if", "preproc_ifdef"),
    branch_bodies=(
        *("else_clause", "expression_statement", "return_statement", "declaration", "function_definition"),
        *("preproc_else", "preproc_def", "preproc_include", "preproc_if", "preproc_ifdef", "if_statement"),
    ),
    handlers=("catch_clause",),
    loops=("for_statement", "for_range_loop"),
    exits=r"^(return|continue|break|exit|TEST_PASS)$",
    test_functions=r" (test\w*|\w*TEST\w*\((?!.*DISABLED_).*)$",
    test_calls=r"^(\w*TEST_CASE\w*|SCENARIO)$",
    assertions=(
        r"(?i:^(\w+_)?(assert|expect|require|check|verify)(_\w+)?$)|^(assert|check)[A-Z]"
        r"|^(RUN_TEST\w*|cmocka_unit_test\w*|tcase_add_test|mu_run_test)$"  # A test that is not listed does not run.
    ),
    failures=r"^(TEST_FAIL(_MESSAGE)?|FAIL|ADD_FAILURE|fail(_msg)?|ck_abort(_msg)?|abort)$",
    throws=("throw_statement",),
    compared_arguments={r"_(MESSAGE|msg)$": -1, r"^(static_assert|_Static_assert)$": 1},
    labels=r"name|desc|description",
    skips=r"^(GTEST_SKIP|TEST_IGNORE(_MESSAGE)?|SKIP\w*|skip)$",
    skip_options=r'^".*\[(\.|!hide|!mayfail|!shouldfail)|doctest::(skip|may_fail|should_fail)',
    lists=("initializer_list",),
    list_calls=r"\b(Values|GENERATE)$",
    table_calls=r"^(INSTANTIATE_\w+|GENERATE)$",
)

RUBY = Syntax(
    grammars={".rb": "ruby", ".rake": "ruby", ".gemspec": "ruby"},
    directives=r"(frozen_string_literal|coding): *[-\w]+|:nocov:",
    strings=("string", "heredoc_body", "regex"),
    heredoc=("heredoc_beginning", "heredoc_body"),
    plain_string=r"""(?P<prefix>)(?P<quote>["'])(?P<body>[^\\#]*)(?P=quote)""",
    parentheses=("parenthesized_statements",),
    optional_semicolons=True,
    blocks=("program", "body_statement", "block_body", "then", "else", "begin", "do"),
    functions=("method", "singleton_method"),
    closures=("do_block", "block"),
    classes=("class", "module"),
    last_definition_wins=True,
    assignments=("assignment",),
    calls=("call",),
    bare_calls=("identifier",),
    arguments=("argument_list",),
    branches=("if", "unless", "elsif", "case", "when", "while", "until", "conditional"),
    trailing_branches=("if_modifier", "unless_modifier", "rescue_modifier"),
    branch_bodies=("elsif", "when"),
    handlers=("rescue",),
    loops=("for",),
    loop_calls=r"\.(each\w*|map|times)$",
    exits=r"^(return|next|break|exit!?)$",
    test_functions=r" test_\w*[?!]?$",
    test_calls=r"^[xf]?(it|test|specify|example|scenario|should)$",
    group_calls=r"^(RSpec\.)?[xf]?(describe|context|feature|sub_test_case|shared_examples\w*)$",
    assertions=r"^(assert|refute)\w*$|^(expect(\(\))?|is_expected)\.|\.(must_|wont_|should)\w*|^it_behaves_like$",
    failures=r"^flunk$",
    compared_arguments={
        r"^(assert|refute|(assert|refute|assert_not)_(nil|empty|true|false))$": 1,
        r"^(assert|refute|assert_not)_(equal|match|includes?|same|kind_of|instance_of|respond_to)$": 2,
        r"\.(to|not_to|to_not)$": 1,
        r"^(skip|omit|pend|pending)$": 0,
        r"^omit_(if|unless)$": 1,
    },
    labels=r"name|desc|description",
    skips=r"^(skip|omit|omit_if|omit_unless|pend|pending|x(it|specify|example|scenario|describe|context))$",
    skip_options=r"^:?(skip|pending|if|unless)\b(?!:false)",
    focuses=r"^f(it|describe|context)$|^:?focus\b",
    lists=("array", "hash", "string_array", "symbol_array"),
    table_calls=r"^(data|where)$",
)

JAVA = Syntax(
    grammars={".java": "java"},
    comments=("line_comment", "block_comment"),
    strings=("string_literal", "character_literal"),
    wrappers=("modifiers",),
    blocks=("program", "block", "class_body", "switch_block"),
    functions=("method_declaration",),
    closures=("lambda_expression",),
    classes=("class_declaration",),
    assignments=("variable_declarator",),
    calls=("method_invocation",),
    arguments=("argument_list", "annotation_argument_list"),
    marks=("annotation", "marker_annotation"),
    branches=("if_statement", "switch_expression", "switch_rule", "while_statement", "ternary_expression"),
    branch_bodies=("expression_statement", "return_statement", "throw_statement", "if_statement"),
    handlers=("catch_clause",),
    loops=("for_statement", "enhanced_for_statement"),
    loop_calls=r"\.forEach$",
    test_functions=r"@[\w.]*(Test|TestFactory|Theory|Property)\b| test\w*$",
    assertions=r"^(\w+\.)*(assert|verify|check)\w*\b|\.andExpect$|^@Test\(.*expected",
    assert_statements=("assert_statement",),
    failures=r"^(Assert\w*\.)?fail$",
    throws=("throw_statement",),
    compared_arguments={
        r"\bassert(True|False|(Not)?Null)$": 1,
        r"\bassert(\w*Equals|(Not)?Same|Throws|InstanceOf)$": 2,
        r"\.(as|describedAs|withFailMessage)$|^assertWithMessage$|^@(Disabled|Ignore)$": 0,
    },
    message_comes_first=r"\borg\.junit\.Assert\b|\bjunit\.framework\b",
    labels=r"name|description|disabledReason",
    skips=r"^@[\w.]*(Disabled\w*|Ignore|Enabled\w+)\b|^@Test\(.*enabled=false|^(\w+\.)?assum(e[A-Z]\w*|ingThat)\b",
    lists=("array_initializer", "element_value_array_initializer"),
    list_calls=r"^((Stream|List|Set|ImmutableList)\.of|(Arrays\.)?asList)$",
    table_calls=r"^@(\w+Source|DataProvider|Parameters|Parameterized\.Parameters)\b",
)

KOTLIN = Syntax(
    grammars={".kt": "kotlin", ".kts": "kotlin"},
    comments=("line_comment", "multiline_comment"),
    strings=("string_literal", "character_literal"),
    optional_semicolons=True,
    wrappers=("modifiers", "call_suffix", "annotated_lambda", "value_argument", "variable_declaration"),
    blocks=("source_file", "statements", "class_body", "control_structure_body"),
    functions=("function_declaration",),
    names=("simple_identifier",),
    closures=("lambda_literal", "anonymous_function"),
    classes=("class_declaration", "object_declaration"),
    assignments=("property_declaration",),
    calls=("call_expression", "infix_expression"),
    arguments=("value_arguments",),
    marks=("annotation",),
    branches=("if_expression", "when_expression", "when_entry", "while_statement"),
    branch_bodies=("when_entry",),
    handlers=("catch_block",),
    swallows=r"^runCatching$",
    loops=("for_statement",),
    loop_calls=r"\.(forEach\w*|forAll)$",
    exits=r"^(return@?|continue@?|break@?)$",
    test_functions=r"[@\[)][\w.]*(Test|TestFactory)(\b|[A-Z]\w*\()",
    test_calls=r"^x?(test|it|should)$",
    group_calls=r"^x?(describe|context)$",
    assertions=r"^(\w+\.)*(assert|verify|coVerify|expectThat)\w*\b|should(Be|Not|Have|Contain|Throw)|^@Test\(.*expected",
    failures=r"^(Assert\w*\.)?fail$",
    compared_arguments={
        r"\bassert(True|False|(Not)?Null)?$": 1,
        r"\bassert(\w*Equals|(Not)?Same)$": 2,
        r"^@(Disabled|Ignore)$": 0,
    },
    message_comes_first=r"\borg\.junit\.Assert\b",
    labels=r"name|description",
    skips=r"^@[\w.]*(Disabled\w*|Ignore\w*|Enabled\w+)\b|^(\w+\.)?assume[A-Z]|^x(test|it|should|describe|context)$",
    lists=("collection_literal",),
    list_calls=r"^((list|array|set|map|sequence)Of|Stream\.of|withData|forAll)$",
    table_calls=r"^@\w+Source\b|^(withData|forAll)$",
)

SHELL = Syntax(
    grammars={".sh": "bash", ".bash": "bash"},
    directives=r"^#(SBATCH|PBS) .*",
    strings=("string", "raw_string", "heredoc_body"),
    plain_string=r"""(?P<prefix>)(?P<quote>["'])(?P<body>[^\\$`!]*)(?P=quote)""",
    parentheses=(),
    optional_semicolons=True,
    blocks=("program", "compound_statement", "do_group"),
    functions=("function_definition",),
    names=("word",),
    last_definition_wins=True,
    assignments=("variable_assignment",),
    calls=("command",),
    bare_calls=("test_command",),  # Under `set -e`, it ends the script.
    branches=("if_statement", "elif_clause", "while_statement", "case_statement", "case_item"),
    branch_bodies=("elif_clause", "else_clause", "case_item"),
    loops=("for_statement",),
    exits=r"^(exit|return)( 0)?$|^(continue|break)$",
    test_functions=r" test\w*$",
    assertions=r"^(assert|check|expect|verify)\w*\b|^(\[\[?|test|diff|cmp|grep -q) ",
    failures=r"^(exit|return) [1-9]|^(fail|die)\b",
    skips=r"^(skip|startSkipping)\b|^exit 77$",
    lists=("array",),
)

_BY_SUFFIX = {
    suffix: syntax
    for syntax in (PYTHON, JAVASCRIPT, GO, RUST, C, RUBY, JAVA, KOTLIN, SHELL)
    for suffix in syntax.grammars
}


def syntax_of(path: str) -> Syntax | None:
    """None for a file that no grammar covers."""
    return _BY_SUFFIX.get(path[path.rfind(".") :])
