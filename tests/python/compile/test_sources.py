"""Shader files as people save them, and the errors that they get."""

import pickle
import shutil

import helpers
import numpy as np
import pytest
from systems import file_name

import pumice as pm

pytestmark = pytest.mark.once

GOOD = {
    "wgsl": """// 計算シェーダー
@group(0) @binding(0) var<storage, read_write> x: array<u32>;
@compute @workgroup_size(1)
fn main() {
    x[0] = VALUE;
}
""",
    "comp": """#version 460
// 計算シェーダー
layout(binding = 0) buffer X { uint x[]; };
void main() {
    x[0] = VALUE;
}
""",
}
SAVINGS = {
    "plain": str.encode,
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "Shift JIS": lambda text: text.encode("shift-jis"),
    "no last line end": lambda text: text.rstrip().encode(),
}


def value_of(shader):
    x = np.zeros(1, np.uint32)
    pm.Kernel(shader).run(1, x=x)
    return x[0]


def error_of(make, *arguments, **options):
    return helpers.message(pm.CompileError, make, *arguments, **options).splitlines()


def including(*names):
    lines = "".join(f"#include {name}\n" for name in names)
    return GOOD["comp"].replace("// 計算シェーダー\n", lines)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("extension", GOOD)
def test_however_a_file_is_saved_results_and_errors_are_the_same(extension, saving, tmp_path):
    path = tmp_path / file_name(f"my shäder: 1.{extension.upper()}")
    path.write_bytes(SAVINGS[saving](GOOD[extension].replace("VALUE", "42")))
    assert value_of(pm.Shader.load(path)) == 42

    path.write_bytes(SAVINGS[saving](GOOD[extension].replace("VALUE", "missing")))
    first, line, caret = error_of(pm.Shader.load, path)[:3]
    assert first.startswith(f"{path}:5:12: error: ")
    assert "missing" in first
    assert line == "      x[0] = missing;"
    assert caret == " " * line.index("missing") + "^"


def test_files_are_utf8_whatever_the_locale(tmp_path, cli):
    write(tmp_path, {"a.wgsl": GOOD["wgsl"].replace("VALUE", "1")})
    assert "main" in cli("inspect", "a.wgsl", env={"LC_ALL": "C", "PYTHONUTF8": "0"}).stdout


@pytest.mark.parametrize("extension", GOOD)
def test_columns_count_characters_and_long_lines_are_cut(extension):
    comment = "/* " + "é" * 300 + " */"
    first, line, caret = error_of(pm.Shader, GOOD[extension].replace("VALUE", comment + "oops"))[:3]
    assert f":5:{12 + len(comment)}: error" in first
    assert len(line) < 200
    assert line[len(caret) - 1 :] == "oops;"


def test_utf16_is_refused_with_the_remedy(tmp_path):
    write(tmp_path, {"a.comp": GOOD["comp"].encode("utf-16")})
    assert "Save it as UTF-8" in error_of(pm.Shader.load, tmp_path / "a.comp")[0]


def test_the_language_of_text_is_not_taken_from_comments():
    source = "// Was #version 450, with [numthreads(1, 1, 1)]\n" + GOOD["wgsl"]
    assert pm.Shader(source.replace("VALUE", "1")).language == "wgsl"
    with pytest.raises(pm.Error, match="'wsgl'.* wgsl, glsl"):
        pm.Shader(source, language="wsgl")


@pytest.mark.parametrize("entry", ["", "@compute @workgroup_size(1)"])
def test_an_index_is_no_attribute(entry):
    index = "shader(1)" if entry else "0"
    source = f"""const NumThreads = 4; var<private> x: array<i32, 4>;
        fn shader(i: i32) -> i32 {{ return i; }}
        {entry} fn main() {{ x[NumThreads - 1] = x[{index}]; }}"""
    assert pm.Shader(source).language == "wgsl"


def test_wgsl_validation_errors_point_into_the_source():
    source = "struct S { flag: bool }\n@group(0) @binding(0) var<storage> s: S;"
    first, line, _ = error_of(pm.Shader, source, name="flags.wgsl")[:3]
    assert first.startswith("flags.wgsl:2:")
    assert "host-shareable" in first
    assert "var<storage> s" in line


def test_wgsl_types_are_spelled_as_in_wgsl():
    first = error_of(pm.Shader, GOOD["wgsl"].replace("VALUE", "x[1] + vec3i(1)"))[0]
    assert first.startswith("<wgsl>:5:12: error: ")
    assert "u32" in first
    assert "vec3<i32>" in first


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("#version 460\nvoid absent(); void main() { absent(); }", "absent"),
        ("/* Old\n*/\n#version 120\nvoid main() {}", ":3:1: error: this version"),
        ("\n#version 330\nvoid main() {}", ":2:1: error: #version: compute shaders require"),
        ("#version 460\n#pragma shader_stage(geometry)", "no 'geometry' shaders"),
    ],
)
def test_faults_of_a_whole_glsl_file(source, message, capfd):
    assert message in error_of(pm.Shader, source)[0]
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("extension", GOOD)
def test_huge_expressions_do_not_overflow_the_stack(extension):
    nested = "(" * 100_000 + "1" + ")" * 100_000
    cause = {"wgsl": "more than 199 deep", "comp": "memory exhausted"}[extension]
    assert cause in error_of(pm.Shader, GOOD[extension].replace("VALUE", nested))[0]
    long = "x[0]" + " + x[0]" * 3000
    assert pm.Shader(GOOD[extension].replace("VALUE", long)).interface.parameters[0].used


def test_a_source_past_the_limit_is_refused():
    with pytest.raises(pm.LimitError, match="16 MiB"):
        pm.Shader(" " * (17 << 20))


def test_defines():
    assert value_of(pm.Shader(GOOD["comp"], defines={"VALUE": "F(3)\n+ 1", "F(a)": "a * a"})) == 10
    assert "'2 bad'" in error_of(pm.Shader, GOOD["comp"], defines={"2 bad": 1})[0]
    assert "'constants'" in error_of(pm.Shader, GOOD["wgsl"], defines={"VALUE": 1})[0]


# Includes


TREE = {
    "src/main.comp": including('"lib/outer.h"', "<far.h>"),
    "src/lib/outer.h": '\ufeff#include "inner.h"\r\n#define VALUE (INNER + FAR)',
    "src/lib/inner.h": "const uint INNER = 40;\n",
    "src/inner.h": "const uint INNER = 0;\n",
    "elsewhere/far.h": "const uint FAR = 2;\n",
}


def load_tree(folder):
    return pm.Shader.load(folder / "src/main.comp", include_dirs=[folder / "elsewhere"])


def test_includes_resolve_from_the_including_file(tmp_path):
    write(tmp_path, TREE)
    shader = load_tree(tmp_path)
    assert value_of(shader) == 42
    used = {str(tmp_path / name) for name in TREE if name != "src/inner.h"}
    assert set(map(str, shader.dependencies)) == used


def test_errors_name_the_included_file_and_lines_after_it_keep_their_numbers(tmp_path):
    write(tmp_path, TREE | {"src/lib/inner.h": "\n\nconst uint INNER = nowhere;"})
    first, line, _ = error_of(load_tree, tmp_path)[:3]
    assert first.startswith(f"{tmp_path / 'src/lib/inner.h'}:3:20: error: 'nowhere'")
    assert line == "  const uint INNER = nowhere;"

    write(tmp_path, TREE | {"src/main.comp": TREE["src/main.comp"].replace("VALUE", "oops")})
    assert error_of(load_tree, tmp_path)[0].startswith(f"{tmp_path / 'src/main.comp'}:6:12: error")


def test_a_missing_include_lists_the_folders(tmp_path):
    write(tmp_path, TREE)
    first, line, _ = error_of(pm.Shader.load, tmp_path / "src/main.comp")[:3]
    assert "main.comp:3:" in first
    assert f"cannot include 'far.h': no such file in '{tmp_path / 'src'}'" in first
    assert line == "  #include <far.h>"


def test_a_cycle_is_an_error_unless_it_is_guarded(tmp_path):
    cycle = '#include "a.h"\n#include "./a.h"\n'
    write(tmp_path, {"main.comp": including('"a.h"'), "a.h": cycle})
    assert "cycle" in error_of(pm.Shader.load, tmp_path / "main.comp")[0]
    write(tmp_path, {"a.h": f"#pragma once\n{cycle}const uint VALUE = 5;"})
    assert value_of(pm.Shader.load(tmp_path / "main.comp")) == 5


def test_a_pickled_shader_carries_its_includes(tmp_path, python):
    write(tmp_path / "tree", TREE)
    (tmp_path / "saved").write_bytes(pickle.dumps(load_tree(tmp_path / "tree")))
    shutil.rmtree(tmp_path / "tree")
    code = """
        import pickle, pumice as pm
        x = pm.Buffer([0])
        pm.Kernel(pickle.load(open("saved", "rb"))).run(1, x=x)
        print(x[0])"""
    assert python(code, env={"PUMICE_CACHE_MB": "0"}).stdout == "42\n"


def test_a_damaged_pickle_is_refused():
    saved = pickle.dumps(pm.Shader(GOOD["comp"], defines={"VALUE": 1}))
    with pytest.raises(pm.Error, match="damaged"):
        pickle.loads(saved.replace(b"x[0]", b"x[1]"))


# SPIR-V


@pytest.mark.parametrize("extension", GOOD)
def test_spirv_keeps_names_in_either_byte_order(extension, tmp_path):
    module = pm.Shader(GOOD[extension].replace("VALUE", "42")).spirv()
    write(tmp_path, {"big.SPV": np.frombuffer(module, np.uint32).byteswap().tobytes()})
    assert value_of(pm.Shader(module)) == value_of(pm.Shader.load(tmp_path / "big.SPV")) == 42


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda module: b"", "not a SPIR-V module"),
        (lambda module: b"#version 460", "not a SPIR-V module"),
        (lambda module: module[:-2], "cut short"),
        (lambda module: module[:-8], "not valid SPIR-V"),
        (lambda module: module[:12] + b"\xff" * 4 + module[16:], "not valid SPIR-V"),
    ],
)
def test_damaged_spirv_is_refused(damage, message):
    module = pm.Shader(GOOD["comp"], defines={"VALUE": 1}).spirv()
    assert message in error_of(pm.Shader, damage(module))[0]


def test_text_that_is_plainly_not_wgsl_says_what_to_do():
    assert "Shader.load" in error_of(pm.Shader, "shaders/add.wgsl")[0]
    assert "#version" in error_of(pm.Shader, "layout(local_size_x = 1) in; void main() {}")[0]


def test_a_fault_in_a_nested_include_is_reported_once():
    includes = {"a.h": '#include "b.h"\n', "b.h": "\nint q = missing;\n"}
    lines = error_of(pm.Shader, including('"a.h"'), includes=includes)
    assert [line.split(":")[:2] for line in lines if "error:" in line] == [["b.h", "2"]]


def value_with(includes, *names):
    """What VALUE is after these files are included."""
    lines = "".join(f'#include "{name}"\n' for name in names)
    shader = pm.Shader(
        f"#version 450\n{lines}buffer Out {{ int x; }}; void main() {{ x = VALUE; }}",
        includes=includes,
    )
    assert shader.interface.warnings == ""
    x = np.zeros(1, np.int32)
    pm.Kernel(shader).run(1, x=x)
    return x[0]


def test_pragma_once_tells_files_apart_and_obeys_conditions():
    twins = {f"{folder}/all.h": '#pragma once\n#include "own.h"\n' for folder in "ab"}
    twins |= {"a/own.h": "const int a = 3;", "b/own.h": "const int VALUE = a + 4;"}
    assert value_with(twins, "a/all.h", "b/all.h", "b/../a/all.h") == 7
    counter = "#if {}\n # pragma once // Why\n#endif\n#ifdef VALUE\n#undef VALUE\n#define VALUE 2\n"
    counter += "#else\n#define VALUE 1\n#endif"
    assert value_with({"n.h": counter.format(0)}, "n.h", "n.h") == 2
    assert value_with({"n.h": counter.format(1)}, "n.h", "n.h") == 1
    lines = error_of(value_with, {"n.h": "#pragma once\nint q = missing;"}, "n.h")
    assert lines[0].startswith("n.h:2:9:")


def test_only_a_live_pragma_chooses_the_stage():
    def stage(lines, **defines):
        shader = pm.Shader(f"#version 450\n{lines}\nvoid main() {{}}", defines=defines)
        return shader.interface.entry_points[0].stage

    vertex, fragment = (f"#pragma shader_stage({it})\n" for it in ("vertex", "fragment"))
    assert stage(f"#if 0\n{vertex}#endif") == "compute"
    assert stage(f"#if V\n{vertex}#else\n{fragment}#endif", V=1) == "vertex"
    assert stage(f"#if V\n{vertex}#else\n{fragment}#endif", V=0) == "fragment"
    assert "several stages" in error_of(stage, vertex + fragment)[0]


def test_booleans_are_found_past_strings_and_in_their_own_block():
    shader = pm.Shader(r"""#version 450
        void say() { printf("1) \" } %#x", 1); }
        uniform Twin { bool x; } a;
        buffer Twin { uint x; bool y; } b;
        void main() { b.x = a.x ? 7 : 9; }""")
    buffer = shader.buffer("b")
    pm.Kernel(shader).run(1, a={"x": True}, b=buffer)
    assert (buffer["x"], buffer["y"].dtype, shader.buffer("a")["x"].dtype) == (7, bool, bool)
