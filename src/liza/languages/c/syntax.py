"""How its code and tests look to the parser. `Syntax` explains the fields."""

from liza.languages.parsing.syntax import Syntax

SYNTAX = Syntax(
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
