"""WESL: imports and conditions in WGSL."""

import pickle
import shutil

import numpy as np
import pytest
from helpers import message
from numpy.testing import assert_array_equal

import pumice as pm

pytestmark = pytest.mark.once


def program(head, body):
    """A main file whose threads each update `x`, which starts as their element of `data`."""
    return f"""{head}
@group(0) @binding(0) var<storage, read_write> data: array<i32>;
@compute @workgroup_size(8) fn main(@builtin(global_invocation_id) id: vec3u) {{
var x = data[id.x];
{body}
data[id.x] = x;
}}"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def error_of(source, **options):
    return message(pm.CompileError, pm.Shader, source, name="main.wesl", **options)


@pytest.fixture
def x(rng):
    return rng.integers(-1000, 1000, 24, np.int32)


def run(shader, x, constants=None, **bindings):
    data = x.copy()
    pm.Kernel(shader, constants=constants or {}).run(len(x), data=data, **bindings)
    return data


# Imports

LIBRARY = {
    "maths/scale.wesl": """import super::offset::by;
        struct Gain { times: i32 }
        const usual = Gain(3);
        fn apply(x: i32, gain: Gain) -> i32 { return x * gain.times + by; }
        fn unused() { package::nowhere::call(); }""",
    "maths/offset.wgsl": "const by = 7;",
    "maths.wesl": "@publish import package::maths::scale::{apply, usual};",
    "package.wesl": "fn whole(x: i32) -> i32 { return 3 * x + package::maths::offset::by; }",
}


@pytest.mark.parametrize(
    ("head", "call"),
    [
        ("import package::maths::scale::{apply, Gain};", "apply(x, Gain(3))"),
        ("import super::maths::scale::apply as f; import super::maths::usual;", "f(x, usual)"),
        ("import package::maths::scale;", "scale::apply(x, scale::usual)"),
        ("import package::{maths as m, missing::item};", "m::apply(x, m::scale::Gain(3))"),
        ("import { maths::{scale::{usual}, scale::apply} };", "apply(x, usual)"),
        (
            "import maths::scale::Gain; alias G = array<maths::scale::Gain, 1>;",
            "super::maths::apply(x, G(Gain(3))[0])",
        ),
        ("", "package::whole(x)"),
    ],
)
def test_every_form_of_import(head, call, x):
    shader = pm.Shader(program(head, f"x = {call};"), includes=LIBRARY)
    assert_array_equal(run(shader, x), 3 * x + 7)


def test_a_package_in_an_include_folder_has_its_own_root(tmp_path, x):
    files = {
        "app/main.wesl": program("import noise::white;", "x = white::hash(x) + package::seed::n;"),
        "app/seed.wesl": "const n = 1;",
        "lib/noise/white.wesl": "fn hash(x: i32) -> i32 { return x * package::seed::n; }",
        "lib/noise/seed.wesl": "const n = 17;",
    }
    write(tmp_path, files)
    shader = pm.Shader.load(tmp_path / "app/main.wesl", include_dirs=[tmp_path / "lib"])
    assert_array_equal(run(shader, x), 17 * x + 1)
    assert set(shader.dependencies) == {tmp_path / name for name in files}


def test_a_file_is_one_module_by_every_path_and_through_cycles(tmp_path, monkeypatch, x):
    body = "super::count::add(x); package::passes::count::add(2 * x); x = super::count::total;"
    files = {
        "passes/main.wesl": program("var<private> calls: i32;", f"{body} x += calls;"),
        "passes/count.wesl": """var<private> total: i32;
            fn add(n: i32) { total += n; package::passes::main::calls += super::super::one::n; }""",
        "one.wesl": "const n = 1;",
    }
    write(tmp_path, files)
    monkeypatch.chdir(tmp_path)
    shader = pm.Shader.load("passes/main.wesl", include_dirs=[tmp_path])
    assert_array_equal(run(shader, x), 3 * x + 2)


def test_names_in_different_modules_stay_apart(x):
    includes = {
        "a.wesl": """const k = 2; struct S { v: i32 } fn max(x: i32, y: i32) -> i32 { return x + y; }
            fn f(x: i32) -> i32 { return max(S(x).v * k, min(1, 5)); }""",
        "b.wesl": """const k = 5; struct S { w: i32 }
            fn f(x: i32) -> i32 { let k_2 = 1; return max(S(x).w, 0) * k * k_2; }""",
    }
    head = "import package::a::f; import package::b::f as g; const k = 100; const min = 9;"
    body = "let a_k = 3; let b_k = 4; x = f(x) + g(x) + k + min + a_k * a::k + b_k * b::k;"
    expected = (2 * x + 1) + 5 * np.maximum(x, 0) + 109 + 6 + 20
    assert_array_equal(run(pm.Shader(program(head, body), includes=includes), x), expected)


def test_resources_and_overrides_keep_their_names(x):
    includes = {
        "lib.wesl": """@group(0) @binding(1) var<uniform> bias: i32;
            @group(0) @binding(3) var<uniform> idle: i32;
            override gain: i32;
            fn f(x: i32) -> i32 { return abs(x) * gain + bias; }"""
    }
    head = "const gain = 1000; @group(0) @binding(2) var<uniform> abs: i32;"
    body = "let bias = 1; x = package::lib::f(x) + gain + abs + bias * package::lib::bias;"
    shader = pm.Shader(program(head, body), includes=includes)
    assert {it.name for it in shader.interface.parameters} == {"data", "bias", "abs"}
    assert_array_equal(run(shader, x, {"gain": 3}, bias=10, abs=500), 3 * abs(x) + 1520)


def test_resources_of_one_name_are_told_apart(x):
    includes = {
        f"{name}.wesl": f"@group(0) @binding({at + 1}) var<uniform> k: i32;"
        for at, name in enumerate("abc")
    }
    source = program("import package::c::k as third;", "x = x * a::k + b::k - third;")
    assert_array_equal(
        run(pm.Shader(source, includes=includes), x, a_k=2, b_k=30, third=4), 2 * x + 26
    )


def test_an_entry_point_can_be_imported(x):
    shader = pm.Shader("import lib::main;", "wesl", includes={"lib.wesl": program("", "x = -x;")})
    assert_array_equal(run(shader, x), -x)


def test_functions_are_called_by_the_names_that_the_main_file_has(x):
    includes = LIBRARY | {"sign.wesl": "fn signum(x: i32) -> i32 { return sign(x); }"}
    source = """import package::maths::scale::apply as scaled;
        import package::sign::signum;
        fn sign(x: i32) -> i32 { return 5 * signum(x); }"""
    shader = pm.Shader(source, includes=includes)
    assert_array_equal(shader.function("scaled")(x, {"times": 4}), 4 * x + 7)
    assert_array_equal(shader.function("sign")(x), 5 * np.sign(x))


def test_a_used_module_brings_its_directives_and_assertions():
    includes = {"h.wesl": "enable f16; const n = 2h;\nconst_assert n < constants::LIMIT;"}
    source = program("", "x = i32(h::n);")
    assert pm.Shader(source, includes=includes, defines={"LIMIT": 3}).interface.entry_points
    assert error_of(source, includes=includes, defines={"LIMIT": 1}).startswith("h.wesl:2:")


def test_imports_are_dependencies_of_the_cache_and_of_a_pickle(tmp_path, monkeypatch, x):
    monkeypatch.setenv("PUMICE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("PUMICE_CACHE_MB", raising=False)
    folder = tmp_path / "shaders"
    write(folder, {"main.wesl": program("", "x *= package::k::n;")})
    # The last file hides the one before it.
    for name, n in ("k.wgsl", 2), ("k.wgsl", 3), ("k.wesl", 4), ("k.wesl", 4):
        write(folder, {name: f"@if(on) const n = {n};"})
        shader = pm.Shader.load(folder / "main.wesl", defines={"on": True})
        assert_array_equal(run(shader, x), n * x)
        assert shader.dependencies == [folder / "main.wesl", folder / name]
    saved = pickle.dumps(shader)
    shutil.rmtree(folder)
    monkeypatch.setenv("PUMICE_CACHE_MB", "0")
    assert_array_equal(run(pickle.loads(saved), x), 4 * x)


# Conditions

CONDITIONS = program(
    """@if(a) import package::one::n;
    @else import package::two::n;
    @if(a && b) requires readonly_and_readwrite_storage_textures;
    struct Empty { @if(a) p: i32, @elif(b) q: i32 }
    struct S { @if(a) p: i32, q: i32, @if(!(a || b)) r: i32 }
    @if(a) { const k = 10; @if(b) const j = 1; @else const j = 2; }
    @elif(b) { const k = 20; const j = 3; }
    @else { const k = 30; const j = 4; }
    @must_use @if(true) fn f(@if(b) by: i32, x: i32) -> i32 { @if(b) return x * by; @else return x; }
    """,
    """var s: S;
    let p = &s;
    @if(a) (*p).p = 5;
    @if(b) { let t = f(3, x); } @else { let t = f(x); }
    @if(a) { let u = s.p; x = t + u; } @else { x = t; }
    @if(b) { let u = 1000; x += u; }
    switch 1 { @if(a) case 1 { x += 100; } default { x += 200; } }
    loop {
        @if(a) x += 0;
        if s.q == 3 { break; }
        continuing { s.q++; @if(!b) break if s.q == 2; }
    }
    x += n + k + j + 10000 * s.q;""",
)


@pytest.mark.parametrize("a", [False, True])
@pytest.mark.parametrize("b", [False, True])
def test_conditions_in_every_position(a, b, x):
    includes = {"one.wesl": "const n = 1;"} if a else {"two.wesl": "const n = 2;"}
    shader = pm.Shader(CONDITIONS, defines={"a": a, "b": b}, includes=includes)
    constants = (11 if b else 12) if a else (23 if b else 34)
    expected = (3 * x + 31000 if b else x + 20000) + (106 if a else 202) + constants
    assert_array_equal(run(shader, x), expected)


def test_the_values_of_flags_and_constants(x):
    flags = {"a": 1, "b": "true", "c": None, "d": 8, "e": 0, "f": "False", "spare": True}
    body = "".join(f"@if({name}) x += {1 << at};" for at, name in enumerate("abcdefg"))
    source = program("import constants::STEP;", f"x = x-STEP * constants::d; {body}")
    assert_array_equal(run(pm.Shader(source, defines=flags | {"STEP": -2}), x), x + 16 + 15)


def test_flags_of_one_family_are_not_taken_for_misspellings(x):
    source = program("", "@if(LIGHTS_2 || UV_A) x = 0; @else x++;")
    assert_array_equal(run(pm.Shader(source, defines={"LIGHTS_16": 1, "UV_B": 1}), x), x + 1)


# Errors

BROKEN = {
    "lib.wesl": "import package::other::hidden;\nfn f() -> i32 { return 1; }\n"
    "fn g() -> i32 { @if(no) let a = 1; return super::other::hidden + data; }",
    "other.wesl": "const hidden = 1; fn f() -> i32 { return 2; }",
    "syntax.wesl": "\nconst a = 1 +;",
    "loop.wesl": "@publish import package::loop::a;",
}


@pytest.mark.parametrize(
    ("head", "body", "place", "words"),
    [
        ("import package::lost::f;", "x = f();", "main.wesl:1:23", "no file 'lost.wesl'"),
        ("", "x = lib::h();", "main.wesl:5:5", "'lib' declares no 'h'"),
        ("", "x = lib::hidden;", "main.wesl:5:5", "@publish"),
        ("", "x = package::loop::a;", "main.wesl:5:5", "cycle"),
        ("import package::{lib::f, other::f};", "x = f();", "main.wesl:1:33", "'as'"),
        ("", "x = lib::g();", "lib.wesl:3:66", "`data`"),
        ("", "x = syntax::a;", "syntax.wesl:2:14", "`;`"),
        ("", "x = package::lib::f()--1 + nothing;", "main.wesl:5:28", "`nothing`"),
        ("", "x = constants::N;", "main.wesl:5:5", "'defines'"),
        ("", "x++; @else x--;", "main.wesl:5:6", "must follow"),
        ("", "@if(a == 1) x++;", "main.wesl:5:5", "only flags"),
        ("", "@if(a) @if(b) x++;", "main.wesl:5:8", "second condition"),
        ("", "if x > 0 @if(a) { x++; }", "main.wesl:5:10", "body"),
        ("const n = 1;", "@if(true) { let n = 2; } x = n;", "main.wesl:5:30", "Rename"),
        ("#import bevy::maths", "", "main.wesl:1:1", "import a::b;"),
        ("@if(a) const n = " + "(" * 30_000 + "1" + ")" * 30_000, "", "main.wesl:1:", "deeply"),
    ],
    ids=lambda it: it[:24],
)
def test_errors_point_into_the_file_that_has_them(head, body, place, words):
    first = error_of(program(head, body), includes=BROKEN).splitlines()[0]
    assert first.startswith(place)
    assert words in first


@pytest.mark.parametrize(
    ("defines", "words"),
    [
        ({"shadwos": True}, "the flag 'shadows' has no value"),
        ({"SHADOWS": True}, "the flag 'shadows' has no value"),
        ({"shadows": "off"}, "true or false"),
        ({"size": 4}, "'constants'"),
        ({"N": "1); x = (2"}, "not a number"),
    ],
)
def test_a_define_that_would_be_misread_is_refused(defines, words):
    source = program("override size = 1;", "@if(shadows) x++; x += constants::N;")
    assert words in error_of(source, defines={"N": 1} | defines)


def test_checked_mode_names_the_imported_file(tmp_path, x):
    library = (
        "@if(no) fn f() {\n}\nfn next(i: u32) -> i32 {\n  return super::main::data[i + 100];\n}"
    )
    write(tmp_path, {"main.wesl": program("", "x = lib::next(id.x);"), "lib.wesl": library})
    kernel = pm.Kernel(pm.Shader.load(tmp_path / "main.wesl"), checked=True)
    text = message(pm.BoundsError, kernel.run, len(x), data=x)
    assert text.startswith(f"{tmp_path / 'lib.wesl'}:4: ")
    assert "return super::main::data[i + 100];" in text
