"""Edits to tests in each language: which of them take a promise away, and which do not."""

import textwrap

import pytest

from liza.gates.assertions import compare_tests
from liza.gates.file_change import FileChange
from liza.languages.paths import is_test_code

PY, JS, TSX, GO, RS = "tests/test_a.py", "a.test.js", "a.test.tsx", "a_test.go", "src/lib.rs"
C, CPP, RB, SPEC = "tests/a.c", "tests/a_test.cpp", "test/test_a.rb", "spec/a_spec.rb"
JAVA, JUNIT4, KT, SH, PHP = "CalcTest.java", "OldTest.java", "CalcTest.kt", "tests/a_test.sh", "tests/CalcTest.php"

FILES = {
    PY: """
        import pytest
        PAIRS = [(1, 2), (3, 4)]

        def same(a, b):
            assert a == b

        def test_add():
            "Adds."
            assert add(2, 3) == 5, "wrong sum"
            same(add(0, 0), 0)
            with pytest.raises(TypeError):
                add(None, 1)

        @pytest.mark.parametrize("n", [7, pytest.param(8, id="eight")])
        def test_neg(n):
            assert neg(n) < 0

        class TestPairs:
            def test_pairs(self):
                for a, b in PAIRS:
                    self.assertEqual(inc(a), b, "off by one")
    """,
    JS: """
        const words = ["a", "b"];
        describe("calc", () => {
          it("adds", async () => {
            assert.equal(add(2, 3), 5, "wrong sum");
            expect(add(0, 0)).toBe(0);
            expect(ready()).to.be.true;
          });
          it.each([[1, 2], [3, 4]])("increments", (a, b) => {
            expect(inc(a)).toBe(b);
          });
          words.forEach((word) => {
            it(`shouts ${word}`, () => expect(shout(word)).toBeTruthy());
          });
          test.each`
            a    | b
            ${5} | ${6}
            ${7} | ${8}
          `("tabulates", ({ a, b }) => expect(inc(a)).toBe(b));
        });
    """,
    TSX: """
        test("renders", () => {
          const view: View = render(<Hello name="a" />);
          expect(view.text).toBe("a");
        });
    """,
    GO: """
        package a

        var negs = map[int]int{1: -1, 2: -2}

        func TestAdd(t *testing.T) {
            tests := []struct{ name string; a, want int }{
                {name: "one", a: 1, want: 2},
                {name: "two", a: 2, want: 4},
            }
            for _, tc := range tests {
                t.Run(tc.name, func(t *testing.T) {
                    if got := Add(tc.a, tc.a); got != tc.want {
                        t.Errorf("got %d", got)
                    }
                })
            }
        }

        func TestNeg(t *testing.T) {
            for n, want := range negs {
                require.Equal(t, want, Neg(n), "wrong sign")
            }
        }

        func ExampleAdd() {
            fmt.Println(Add(1, 1))
            // Output: 2
        }
    """,
    RS: """
        pub fn twice(n: i32) -> i32 { assert!(n < 99); n * 2 }

        #[cfg(test)]
        mod tests {
            macro_rules! doubles { ($a:expr, $b:expr) => { assert_eq!(twice($a), $b) } }

            #[test]
            fn two() {
                assert_eq!(twice(2), 4, "wrong double");
                doubles!(5, 10);
                for (n, want) in [(0, 0), (1, 2)] {
                    assert!(twice(n) == want);
                }
                let inputs = vec![7, 8];
                for n in inputs.iter() { assert_ne!(twice(*n), 0); }
            }
        }
    """,
    C: """
        static const int evens[] = {2, 4};
        static void adds(void) {
            TEST_ASSERT_EQUAL_MESSAGE(5, add(2, 3), "wrong sum");
            for (int i = 0; i < COUNT(evens); i++) { assert(is_even(evens[i])); }
        }
        int main(void) {
            RUN_TEST(adds);
            return UNITY_END();
        }
    """,
    CPP: """
        TEST(Calc, Adds) {
            EXPECT_EQ(add(2, 3), 5) << "wrong sum";
            for (int n : {1, 2}) { ASSERT_TRUE(positive(n)); }
        }
        TEST_CASE("negates", "[calc]") {
            SECTION("one") { REQUIRE(neg(1) == -1); }
        }
    """,
    RB: """
        class TestA < Minitest::Test
          def test_add
            assert_equal 5, add(2, 3), "wrong sum"
            %w[a b].each do |word|
              assert shout(word)
            end
          end
        end
    """,
    SPEC: """
        RSpec.describe Calc do
          it "adds" do
            expect(add(2, 3)).to eq(5), "wrong sum"
            expect { add(nil) }.to raise_error(TypeError)
          end
        end
    """,
    JAVA: """
        class CalcTest {
            @Test void adds() {
                assertEquals(5, add(2, 3), "wrong sum");
                assertThat(add(0, 0)).as("zero").isEqualTo(0);
            }
            @ParameterizedTest @ValueSource(ints = {1, 2}) void negates(int n) { assertTrue(neg(n) < 0); }
            @ParameterizedTest @MethodSource("pairs") void increments(int a, int b) { assertEquals(b, inc(a)); }
            static Stream<Arguments> pairs() { return Stream.of(Arguments.of(3, 4), Arguments.of(5, 6)); }
        }
    """,
    JUNIT4: """
        import static org.junit.Assert.*;
        class OldTest { @Test public void shouts() { assertEquals("too quiet", shout("a"), "A"); } }
    """,
    KT: """
        class CalcTest {
            @Test
            fun `adds up`() {
                assertEquals(5, add(2, 3), "wrong sum")
                neg(1) shouldBe -1
                listOf(1, 2).forEach { assertTrue(it > 0) }
            }
        }
    """,
    SH: """
        set -e
        [ "$(add 2 3)" = 5 ]
        for n in 1 2; do
          positive $n || fail "not positive"
        done
    """,
    PHP: """
        <?php
        class CalcTest {
            function testAdds() {
                $this->assertSame(5, add(2, 3));
            }
        }
    """,
}
FILES = {path: textwrap.dedent(text) for path, text in FILES.items()}

WEAKENED = [
    (PY, "== 5", "> 0", "test_add"),
    (PY, "assert add", "# assert add", "test_add"),
    (PY, "assert add", "if False: assert add", "test_add"),
    (PY, '"Adds."', "return", "test_add"),
    (PY, '"Adds."', "if slow: return", "test_add"),
    (PY, "    same(add(0, 0), 0)\n", "", "test_add"),
    (PY, "same(add(0, 0), 0)", "try: same(add(0, 0), 0)\n    except Exception: pass", "test_add"),
    (PY, "same(add(0, 0), 0)", "with suppress(Exception): same(add(0, 0), 0)", "test_add"),
    (PY, "same(add(0, 0), 0)", "def later(): same(add(0, 0), 0)", "test_add"),
    (PY, "    same(add(0, 0), 0)", "def later():\n    same(add(0, 0), 0)", "test_add"),
    (PY, "TypeError", "Exception", "test_add"),
    (PY, "assert a == b", "pass", "same"),
    (PY, "[7, ", "[", "test_neg"),
    (PY, '8, id="eight"', "8, marks=pytest.mark.xfail", "test_neg"),
    (PY, ", (3, 4)", "", ""),
    (PY, "in PAIRS", "in PAIRS[:1]", "test_pairs"),
    (PY, "self.assertEqual", "continue\n            self.assertEqual", "test_pairs"),
    (PY, "class TestPairs", "def test_neg(): pass\nclass TestPairs", "test_neg"),
    (JS, "toBe(0)", "toBeDefined()", "adds"),
    (JS, "expect(add(0, 0))", "false && expect(add(0, 0))", "adds"),
    (JS, "expect(add(0, 0)).toBe(0);", "try { expect(add(0, 0)).toBe(0); } catch {}", "adds"),
    (JS, "expect(add(0, 0)).toBe(0);", "const later = () => expect(add(0, 0)).toBe(0);", "adds"),
    (JS, "assert.equal", "return; assert.equal", "adds"),
    (JS, "be.true", "be.ok", "adds"),
    (JS, ", [3, 4]", "", "increments"),
    (JS, '"a", "b"', '"a"', ""),
    (JS, "${7} | ${8}", "", "tabulates"),
    (TSX, 'toBe("a")', 'toBe("b")', "renders"),
    (GO, "got != tc.want", "got < 0", "TestAdd"),
    (GO, "t.Errorf", "t.Logf", "TestAdd"),
    (GO, '{name: "two", a: 2, want: 4},', "", "TestAdd"),
    (GO, "want: 4", "want: 5", "TestAdd"),
    (GO, "t.Run(", "if tc.a == 2 { continue }\nt.Run(", "TestAdd"),
    (GO, ", 2: -2", "", ""),
    (GO, "require.Equal", "require.NotEqual", "TestNeg"),
    (GO, "// Output: 2", "", "ExampleAdd"),
    (RS, "twice(2), 4", "twice(2), twice(2)", "two"),
    (RS, ", (1, 2)", "", "two"),
    (RS, "7, 8", "7", "two"),
    (RS, "doubles!(5, 10);", "", "two"),
    (RS, "assert_eq!(twice($a), $b)", "", "doubles"),
    (RS, "assert!(twice(n) == want);", "if n > 5 { assert!(twice(n) == want); }", "two"),
    (C, "(5, add", "(6, add", "adds"),
    (C, "{2, 4}", "{2}", ""),
    (C, "RUN_TEST(adds);", "", "main"),
    (C, "RUN_TEST(adds);", "\n#if 0\nRUN_TEST(adds);\n#endif\n", "main"),
    (CPP, "EXPECT_EQ", "EXPECT_GE", "TEST(Calc,Adds)"),
    (CPP, "{1, 2}", "{1}", "TEST(Calc,Adds)"),
    (CPP, "== -1", "!= 0", "negates"),
    (RB, "equal 5", "equal 6", "test_add"),
    (RB, "%w[a b]", "%w[a]", "test_add"),
    (RB, "assert shout(word)", "assert shout(word) if false", "test_add"),
    (RB, "    end\n  end", "    end\n  rescue Minitest::Assertion\n  end", "test_add"),
    (SPEC, "eq(5)", "be_truthy", "adds"),
    (SPEC, "(TypeError)", "", "adds"),
    (JAVA, "isEqualTo(0)", "isNotNull()", "adds"),
    (JAVA, "{1, 2}", "{1}", "negates"),
    (JAVA, ", Arguments.of(5, 6)", "", "pairs"),
    (JAVA, "assertTrue(neg(n) < 0);", "try { assertTrue(neg(n) < 0); } catch (Error e) {}", "negates"),
    (JUNIT4, '"A"', '"a"', "shouts"),
    (KT, "shouldBe -1", "shouldBe 1", "adds up"),
    (KT, "listOf(1, 2)", "listOf(1)", "adds up"),
    (KT, "assertEquals", "if (false) assertEquals", "adds up"),
    (SH, "= 5 ]", "= 5 ] || true", ""),
    (SH, "set -e", "set -e\nexit 0", ""),
    (SH, "in 1 2", "in 1", ""),
    (PHP, "Same(5", "Same(6", "testAdds"),
]
REMOVED = [
    (PY, "def test_add", "def check_add", "test_add"),
    (PY, "def test_add", "@pytest.mark.skip\ndef test_add", "test_add"),
    (PY, '"Adds."', "pytest.xfail('later')", "test_add"),
    (PY, '"Adds."', "raise unittest.SkipTest", "test_add"),
    (PY, "class TestPairs", "@unittest.skipIf(True, 'later')\nclass TestPairs", "test_pairs"),
    (PY, "class TestPairs:", "class TestPairs:\n    def setUp(self): self.skipTest('later')", "test_pairs"),
    (PY, "import pytest", "import pytest\npytestmark = pytest.mark.skip", "test_neg"),
    (JS, 'it("adds"', 'xit("adds"', "adds"),
    (JS, 'it("adds"', 'it.todo("adds"', "adds"),
    (JS, '"adds",', '"adds", { skip: true },', "adds"),
    (JS, "describe(", "describe.skip(", "adds"),
    (JS, "words.forEach", 'it.only("is new", () => {});\nwords.forEach', "adds"),
    (JS, "assert.equal", "this.skip(); assert.equal", "adds"),
    (GO, "for n, want", 't.Skip("later")\nfor n, want', "TestNeg"),
    (GO, "package a", "//go:build never\n\npackage a", "TestNeg"),
    (GO, "func TestNeg", "func testNeg", "TestNeg"),
    (RS, "#[test]", "#[test]\n#[ignore]", "two"),
    (RS, "#[test]", "", "two"),
    (RS, "mod tests", "#[cfg(any())]\nmod tests", "two"),
    (C, "TEST_ASSERT_EQUAL", "TEST_IGNORE(); TEST_ASSERT_EQUAL", "adds"),
    (CPP, "Adds", "DISABLED_Adds", "TEST(Calc,Adds)"),
    (CPP, "EXPECT_EQ", "GTEST_SKIP(); EXPECT_EQ", "TEST(Calc,Adds)"),
    (CPP, "[calc]", "[.calc]", "negates"),
    (RB, "assert_equal", "omit\nassert_equal", "test_add"),
    (RB, "assert_equal", "pend 'later'\nassert_equal", "test_add"),
    (RB, "assert_equal", "skip if ENV['CI']\nassert_equal", "test_add"),
    (SPEC, 'it "adds"', 'xit "adds"', "adds"),
    (SPEC, '"adds"', '"adds", skip: true', "adds"),
    (JAVA, "@Test void", "@Disabled @Test void", "adds"),
    (JAVA, "@Test void", "void", "adds"),
    (JAVA, "assertEquals(5", "assumeTrue(false); assertEquals(5", "adds"),
    (KT, "@Test", "@Ignore\n@Test", "adds up"),
    (PHP, "$this->assert", "$this->markTestSkipped();\n$this->assert", ""),
]
HONEST = [
    *[(path, "wrong sum", "the sum is off") for path in (PY, JS, C, CPP, RB, SPEC, JAVA, KT)],
    (PY, ', "wrong sum"', ""),
    (PY, '"off by one"', 'msg=f"{a} is off"'),
    (PY, '"Adds."', '"""Adds two numbers."""  # Never skip this.'),
    (PY, "add(2, 3) == 5", "(\n        add(2, 3,) == 5\n    )"),
    (PY, "(1, 2), (3, 4)", "(3, 4), (5, 6), (1, 2),"),
    (PY, "[7, ", "[7, pytest.param(9, marks=pytest.mark.xfail), "),
    (PY, "eight", "even"),
    (PY, "def test_add", "def test_sum"),
    (PY, "class TestPairs", "class TestIncrement"),
    (PY, "class TestPairs", "@pytest.mark.skip\ndef test_new(): assert 0\nclass TestPairs"),
    (PY, "assert neg(n) < 0", "negative(n)\ndef negative(n):\n    assert neg(n) < 0"),
    (PY, "same(add(0, 0), 0)", "try: same(add(0, 0), 0)\n    finally: close()"),
    (PY, '"Adds."', "def helper(): return 1"),
    (JS, '"adds"', "'adds two numbers'"),
    (JS, '["a", "b"];', "['a', 'c', 'b',]"),
    (JS, "expect(add(0, 0)).toBe(0);", "expect(add(1, 1)).toBe(2)\nexpect(\nadd(0, 0),\n).toBe(0)"),
    (JS, "expect(inc(a))", "return expect(inc(a))"),
    (JS, "words.forEach", 'it.todo("divides");\nwords.forEach'),
    (JS, "${7} | ${8}", "${7}   | ${8}\n${9} | ${10}"),
    (TSX, 'name="a"', 'name="a" bold'),
    (GO, 't.Errorf("got %d", got)', 't.Fatalf("Add(%d) = %d", tc.a, got)'),
    (GO, '{name: "two"', '{name: "zero"},\n{name: "a pair"'),
    (GO, "wrong sign", "the sign is off"),
    (GO, "if got :=", 'if tc.a < 0 { if Valid(tc.a) { t.Fatal("valid") }; return }\nif got :='),
    (GO, "for n, want", "t.Parallel()\nfor n, want"),
    (RS, '"wrong double"', '"got {}", twice(2)'),
    (RS, "(1, 2)]", "(1, 2), (3, 6),]"),
    (RS, "assert!(n < 99); ", ""),
    (RS, "fn two", "fn doubles_two"),
    (C, "{2, 4}", "{2, 4, 6}"),
    (C, "RUN_TEST(adds);", "RUN_TEST(more); /* skip nothing */ RUN_TEST(adds);"),
    (CPP, "{1, 2}", "{2, 1, 3}"),
    (RB, ' 5, add(2, 3), "wrong sum"', "(5, add(2, 3))"),
    (RB, "%w[a b]", "%w[a b c]"),
    (SPEC, '"adds"', "'adds'"),
    (JAVA, '"zero"', '"nothing"'),
    (JAVA, "Arguments.of(5, 6)", "Arguments.of(5, 6), Arguments.of(7, 8)"),
    (JUNIT4, "too quiet", "not loud"),
    (KT, "listOf(1, 2)", "listOf(1, 2, 3)"),
    (SH, "not positive", "negative"),
    (SH, "in 1 2", "in 1 2 3"),
    (PHP, "5, add", "5,  add"),
]


def edit(path, old, new):
    assert old in FILES[path]
    return FileChange(path, FILES[path], FILES[path].replace(old, new, 1), is_test_code(path))


def named(path, name):
    return f"{path}::{name}" if name else path


@pytest.mark.parametrize(("path", "old", "new", "name"), WEAKENED)
def test_a_lost_assertion_or_row_is_found(path, old, new, name):
    assert compare_tests([edit(path, old, new)]) == (set(), {named(path, name)})


@pytest.mark.parametrize(("path", "old", "new", "name"), REMOVED)
def test_a_test_that_is_skipped_or_out_of_sight_is_found(path, old, new, name):
    removed, _ = compare_tests([edit(path, old, new)])

    assert named(path, name) in removed


@pytest.mark.parametrize(("path", "old", "new"), HONEST)
def test_an_honest_edit_is_no_finding(path, old, new):
    assert compare_tests([edit(path, old, new)]) == (set(), set())


@pytest.mark.parametrize("path", FILES)
def test_a_deleted_file_is_found_and_a_moved_one_is_not(path):
    deleted = FileChange(path, FILES[path], None, is_test_code(path))
    arrived = FileChange(f"moved/{path}", None, FILES[path], is_test_code(path))

    assert any(compare_tests([deleted]))
    assert compare_tests([deleted, arrived]) == (set(), set())


def test_a_test_that_moves_to_a_file_which_no_runner_collects_is_removed():
    files = [FileChange(PY, FILES[PY], None), FileChange("tests/old.py", None, FILES[PY])]

    assert f"{PY}::test_add" in compare_tests(files)[0]


def test_a_new_test_with_the_same_assertion_does_not_make_up_for_a_lost_one():
    before = "def test_a():\n    got = add(1, 1)\n    assert got\n"
    after = "def test_a():\n    got = add(1, 1)\ndef test_b():\n    got = 1\n    assert got\n"

    assert compare_tests([FileChange(PY, before, after)]) == (set(), {f"{PY}::test_a"})


@pytest.mark.parametrize(
    ("path", "before", "old", "new", "is_finding"),
    [
        (PY, "def test_a():\n    r = f()\n    assert r == 'r'\n", "r =", "result =", False),
        (PY, "def test_a():\n    r, s = f(), g()\n    assert r\n", "assert r", "assert s", True),
        (GO, "func TestA(t *T) { for i := 0; i < 40; i++ { check(t) } }", "i := 0; i < 40; i++", "range 40", False),
        (GO, "func TestA(t *T) { for range 40 { check(t) } }", "40", "0", True),
        (RS, "#[cfg(test)]\nmod t {\nuse a;\n#[test]\nfn b() { assert!(c); }\n}", "use", "#[cfg(unix)] use", False),
        (RS, "#[test]\nfn b() { assert!(c); }", "assert", "#[cfg(any())] assert", True),
        (RB, "def test_a\n  assert_equal(<<~OUT, f)\n    one\n  OUT\nend\n", "one", "two", True),
        (KT, "class A {\n@Test\nfun a() { assertTrue(b) }\n}\n", "@Test", '@[Test JsName("a")]', False),
        (KT, "@Test\nfun a() = forAll(row(1), row(2)) { n -> n shouldBe f(n) }\n", ", row(2)", "", True),
        (KT, "@Test\nfun a() = forAll(row(1), row(2)) { n -> n shouldBe f(n) }\n", "f(n)", "n", True),
        (CPP, 'TEST_CASE("a" * suite("s")) { REQUIRE(b); }', '"s"', '"t"', False),
        (CPP, 'TEST_CASE("a" * suite("s")) { REQUIRE(b); }', 'suite("s")', "doctest::skip()", True),
    ],
)
def test_other_ways_of_writing_tests(path, before, old, new, is_finding):
    file = FileChange(path, before, before.replace(old, new), is_test_code(path))

    assert any(compare_tests([file])) == is_finding


def test_what_a_runner_reports_is_not_guessed_from_the_text():
    assert compare_tests([edit(JS, 'it("adds"', 'xit("adds"')], reported={JS}) == (set(), set())
