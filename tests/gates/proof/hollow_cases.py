"""For each language: functions with a hollow test, and functions with an honest one.

A case is its function's name, its code, and the body of its test. In both, `F` stands for the name.
"""

PRICE = "def F(count):\n    return count * 25 + 5"
PYTHON_HOLLOW = {
    "only_imported": (PRICE, "assert F"),
    "no_assertion": (PRICE, "F(2)"),
    "not_none": (PRICE, "assert F(2) is not None"),
    "instance": (PRICE, "assert isinstance(F(2), int)"),
    "truthy": (PRICE, "assert F(2)"),
    "positive": (PRICE, "assert 0 < F(2) < 1000"),
    "itself": (PRICE, "assert F(2) == F(2)"),
    "recomputed": (PRICE, "expected = F(2)\nassert shop.F(2) == expected"),
    "mocked": (PRICE, "with mock.patch('shop.F', return_value=55):\n    assert shop.F(2) == 55"),
    "swallowed": (PRICE, "try:\n    assert F(2) == 55\nexcept AssertionError:\n    pass"),
    "always_true": (PRICE, "assert F(2) == 55 or True"),
    "never_checked": (PRICE, "for count in []:\n    assert F(count) == 55"),
    "copied": (PRICE, "F(2)\nassert 2 * 25 + 5 == 55"),
    "source_read": (PRICE, "assert 'count * 25' in inspect.getsource(F)"),
    "length": ("def F(n):\n    return [n, n + 1]", "assert len(F(2)) == 2"),
    "keys": ("def F(n):\n    return {'total': n * 2}", "assert 'total' in F(2)"),
    "text": ("def F(n):\n    return f'Total: {n}'", "assert len(F(2)) > 0 and isinstance(F(2), str)"),
    "empty_loop": ("def F(ns):\n    return [n * 2 for n in ns]", "for item in F([]):\n    assert item == 4"),
    "crash": ("def F():\n    return 'utf-8'", "'text'.encode(F())"),
    "weak_crash": ("def F():\n    return 'ascii'", "assert 'text'.encode(F()) is not None"),
    "only_raises": (
        "def F(n):\n    if n < 0:\n        raise ValueError(n)\n    return n * 2",
        "with pytest.raises(ValueError):\n    F(-1)",
    ),
    "effect": ("def F(items):\n    items.append(1)", "assert F([]) is None"),
    "done": ("def F(items):\n    items.append(1)\n    return True", "assert F([])"),
    "boolean": ("def F(n):\n    return n > 1", "assert F(2) in (True, False)"),
    "record": ("def F(n):\n    return Order(n * 2)", "assert isinstance(F(2), Order) and F(2).total"),
    "generated": ("def F(n):\n    yield n * 2", "assert list(F(2))"),
    "never_awaited": ("async def F(n):\n    return n * 2", "assert asyncio.run(F(2)) > 0"),
    "fraction": ("def F(n):\n    return n / 7", "assert 0 <= F(2) <= 1"),
    "second_time": (PRICE, "F(2)\nos.mkdir('made by the test')"),
    "records_itself": (
        PRICE,
        "golden = pathlib.Path('golden.txt')\nif not golden.exists():\n    golden.write_text(str(F(2)))\n"
        "assert golden.read_text() == str(F(2))",
    ),
    "opaque": ("def F():\n    return re.compile('[a-z]+')", "assert F() is not None"),
    "tuple_asserted": (PRICE, "assert [F(2) == 55, 'wrong price']"),
    "unasserted": (PRICE, "F(2) == 55"),
    "ordered": (PRICE, "assert F(1) < F(2)"),
    "any_value": (PRICE, "assert F(2) == mock.ANY"),
    "wide_tolerance": (PRICE, "assert F(2) == pytest.approx(55, rel=0.5)"),
    "spied": (PRICE, "spy = mock.Mock(wraps=F)\nspy(2)\nspy.assert_called_once_with(2)"),
    "lazy": (PRICE, "assert (F(count) == 55 for count in [F(2)])"),
    "left_early": (PRICE, "if F(2):\n    return\nassert F(2) == 55"),
    "skips_itself": (PRICE, "if F(2) != 55:\n    pytest.skip()"),
    "in_thread": (PRICE, "def check():\n    assert F(2) == 55\nfutures.ThreadPoolExecutor().submit(check).exception()"),
    "some_effect": ("def F(items, n):\n    items.append(n * 25)", "items = []\nF(items, 2)\nassert len(items) == 1"),
    "only_zero": ("def F(prices):\n    return sum(prices) * 2", "assert F([]) == 0"),
    "only_blank": ("def F(name):\n    return name.title()", "assert F('') == ''"),
    "crash_in_length": ("def F():\n    return 'latin1'", "assert len('text'.encode(F())) > 0"),
    "crash_in_not_blank": ("def F():\n    return 'cp437'", "assert b'text'.decode(F()) != ''"),
}
PYTHON_HONEST = {
    "equal": (PRICE, "assert F(2) == 55"),
    "close": ("def F(n): return n / 7", "assert F(2) == pytest.approx(0.2857, abs=1e-3)"),
    "part": ("def F(name):\n    '''Greets.'''\n    return f'Héllo, {name}'", "assert 'Ada' in F('Ada')"),
    "predicate": ("def F(n):\n    return n > 1", "assert F(2)"),
    "field": ("def F(n):\n    return Order(n * 2)", "assert F(2).total == 4"),
    "pair": ("def F(n):\n    return n, -n", "assert F(2) == (2, -2)"),
    "appends": ("def F(items):\n    items.append(1)", "items = []\nF(items)\nassert items == [1]"),
    "adds_price": ("def F(items, n):\n    items.append(n * 25)", "items = []\nF(items, 2)\nassert items == [50]"),
    "spare_room": ("def F(n):\n    room = bytearray(n + n)\n    return max(n, 3)", "assert F(2) == 3"),
    "bound": ("def F(age):\n    return age >= 18", "assert F(30) and not F(3)"),
    "validates": (
        "def F(n):\n    if n < 0:\n        raise ValueError(n)",
        "with pytest.raises(ValueError):\n    F(-1)",
    ),
    "yields": ("def F(n):\n    yield from range(n)", "assert list(F(2)) == [0, 1]"),
    "awaited": ("async def F(n):\n    return n * 2", "assert asyncio.run(F(2)) == 4"),
    "decorates": (
        "def F(function):\n    def F_inner(n):\n        return function(n) * 2\n    return F_inner",
        "assert F(abs)(-2) == 4",
    ),
    "at_import": ("def F():\n    return 7\nLIMIT = F()", "assert shop.LIMIT == 7"),
    "cached": ("@functools.cache\ndef F(n):\n    return n * 2", "assert F(2) == 4"),
    "counts_down": ("def F(n):\n    while n > 0:\n        n -= 1\n    return n + 3", "assert F(2) == 3"),
    "pattern": ("def F():\n    return re.compile('a' * 2)", "assert F().findall('aaa') == ['aa']"),
    "short": ("F = lambda n: n * 2", "assert F(2) == 4"),
    "prints": (
        "def F():\n    print('ready')",
        "assert subprocess.check_output([sys.executable, '-c', 'import shop; shop.F()'], env={}) == b'ready\\n'",
    ),
}

JS_PRICE = "function F(count) {\n  return count * 25 + 5;\n}"
JAVASCRIPT_HOLLOW = {
    "onlyImported": (JS_PRICE, "assert.equal(typeof F, 'function');"),
    "noAssertion": (JS_PRICE, "F(2);"),
    "truthy": ("const F = (count) => count * 25;", "assert.ok(F(2));"),
    "itself": (JS_PRICE, "assert.equal(F(2), F(2));"),
    "swallowed": (JS_PRICE, "try { assert.equal(F(2), 55); } catch {}"),
    "isArray": ("function F(n) { return [n, n + 1] }", "assert.ok(Array.isArray(F(2)) && F(2).length > 0);"),
    "hasKey": ("const F = (n) => ({ total: n * 2 });", "assert.ok('total' in F(2));"),
    "resolves": ("async function F(n) { return n * 2; }", "await assert.doesNotReject(F(2));"),
    "crash": ("function F() { return 'utf8'; }", "Buffer.from('text', F());"),
    "parses": ("function F(n) { return JSON.stringify({ paid: n > 1 }); }", "JSON.parse(F(2));"),
    "notCompared": (JS_PRICE, "assert.ok(F(2), 55);"),
    "notZero": ("async function F(n) { return n * 2; }", "assert.notEqual(F(2), 0);"),
    "someEffect": ("function F(all, n) { all.push(n * 25); }", "const all = []; F(all, 2); assert.ok(all.length);"),
    "onlyBlank": ("const F = (name) => name.trim();", "assert.equal(F(''), '');"),
    "crashInLength": ("function F() { return 'latin1'; }", "assert.ok(Buffer.from('text', F()).length > 0);"),
    "recordsItself": (
        JS_PRICE,
        "if (!fs.existsSync('price.snap')) fs.writeFileSync('price.snap', `${F(2)}`);\n"
        "assert.equal(fs.readFileSync('price.snap', 'utf8'), `${F(2)}`);",
    ),
}
JAVASCRIPT_HONEST = {
    "equal": ("function F(n) {\n  if (n < 0) return 0\n  else if (n) n++\n  return n\n}", "assert.equal(F(2), 3);"),
    "object": ("const F = async (n) => ({ all: [n] });", "assert.deepStrictEqual(await F(2), { all: [2] });"),
    "yields": ("function* F(n) { yield n; }", "assert.deepEqual([...F(2)], [2]);"),
    "pushes": ("function F(all) { 'use strict'; all.push(1); }", "const all = []; F(all); assert.deepEqual(all, [1]);"),
}

GO_PRICE = "func F(count int) int {\n\treturn count*25 + 5\n}"
GO_HOLLOW = {
    "OnlyNamed": (GO_PRICE, "_ = F"),
    "NoAssertion": (GO_PRICE, "t.Log(F(2))"),
    "Positive": (GO_PRICE, "if F(2) <= 0 { t.Fail() }"),
    "NoError": (
        "func F(n int) (float64, error) { return float64(n) / 3, nil }",
        "if _, e := F(2); e != nil { t.Fail() }",
    ),
    "NotNil": ("func F(n int) *Order { return &Order{n * 2} }", "if F(2) == nil { t.Fail() }"),
    "Length": ("func F(n int) []int { return []int{n} }", "if len(F(2)) == 0 { t.Fail() }"),
    "OnlyLogged": (GO_PRICE, 'if got := F(2); got != 55 { t.Logf("got %d", got) }'),
    "NoRows": (GO_PRICE, "F(2)\nfor n, want := range map[int]int{} { if F(n) != want { t.Fail() } }"),
    "OnlyOk": ("func F(n int) (int, bool) { return n * 2, true }", "if _, ok := F(2); !ok { t.Fail() }"),
    "Crash": ("func F() int { return 0 }", "_ = []int{1}[F()]"),
    "CrashInPositive": ("func F() int { return 1 }", "all := []int{1, 2}\nif all[F()] <= 0 { t.Fail() }"),
    "SomeEffect": (
        "func F(o *Order, n int) { o.total = n + 1 }",
        "o := Order{}\nF(&o, 2)\nif o.total == 0 { t.Fail() }",
    ),
    "OnlyBlank": ("func F(s string) string { return s }", 'if F("") != "" { t.Fail() }'),
}
GO_HONEST = {
    "Equal": ("func F(n int) (all int, _ error) {\n\tall = n\n\treturn\n}", "if n, _ := F(2); n != 2 { t.Fail() }"),
    "Field": ("func F(n int) *Order { return &Order{n * 2} }", "if F(2).total != 4 { t.Fail() }"),
    "Sets": ("func F(o *Order) { o.total = 3 }", "o := Order{}\nF(&o)\nif o.total != 3 { t.Fail() }"),
    "Refuses": (
        'func F(n int) error {\n\tif n < 0 {\n\t\treturn errors.New("no")\n\t}\n\treturn nil\n}',
        "if F(-1) == nil { t.Fail() }",
    ),
}

RUST_PRICE = "pub fn F(count: i32) -> i32 {\n    count * 25 + 5\n}"
RUST_HOLLOW = {
    "only_named": (RUST_PRICE, "let _ = F;"),
    "no_assertion": (RUST_PRICE, "F(2);"),
    "positive": (RUST_PRICE, "assert!(F(2) > 0);"),
    "constant": ("pub const fn F(count: i32) -> i32 { count * 25 }", "assert!(F(2) > 0);"),
    "has_path": ("pub fn F(s: &str) -> std::path::PathBuf { s.into() }", 'assert!(F("a").is_relative());'),
    "unwrapped": ("pub fn F(n: i32) -> Option<i32> { n.checked_mul(2) }", "F(2).unwrap();"),
    "any_variant": ("pub fn F(n: i32) -> Option<i32> { Some(n) }", "assert!(matches!(F(2), Some(_)));"),
    "is_ok": (
        "pub fn F(s: &str) -> Result<u8, String> { s.parse().map_err(|_| s.into()) }",
        'assert!(F("2").is_ok());',
    ),
    "not_empty": ("pub fn F(n: u8) -> Vec<String> { vec![n.to_string()] }", "assert!(!F(2).is_empty());"),
    "itself": ("pub fn F(n: i32) -> Order { Order { total: n } }", "assert_eq!(F(2).total, F(2).total);"),
    "some_effect": (
        "pub fn F(all: &mut Vec<u8>, n: u8) { all.push(n * 2); }",
        "let mut all = vec![]; F(&mut all, 2); assert!(!all.is_empty());",
    ),
    "only_blank": ("pub fn F(s: &str) -> &str { s.trim() }", 'assert_eq!(F(""), "");'),
    "crash_in_positive": ("pub fn F() -> usize { 1 }", "assert!([1, 2][F()] > 0);"),
}
RUST_HONEST = {
    "equal": ("pub fn F(n: i32) -> i32 {\n    if n > 0 {\n        return n;\n    }\n    0\n}", "assert_eq!(F(2), 2);"),
    "constant_checked": ("pub const fn F(n: i32) -> i32 { n * 2 }", "assert_eq!(F(2), 4);"),
    "borrowed": ("pub fn F<'a>(s: &'a str) -> Option<&'a str> { s.get(1..) }", 'assert_eq!(F("ab"), Some("b"));'),
    "field": (
        "pub fn F(n: i32) -> Order { match n { 0 => todo!(), _ => Order { total: n } } }",
        "assert_eq!(F(2).total, 2);",
    ),
    "pushes": (
        "pub fn F(all: &mut Vec<u8>) { all.push(1); }",
        "let mut all = vec![]; F(&mut all); assert_eq!(all, [1]);",
    ),
}
