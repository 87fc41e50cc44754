"""The files of `pumice run` beside .npy and JSON: CSV, .npz, raw bytes and standard input."""

import io
import json
import sys
from pathlib import Path

import numpy as np
import processes
import pytest
from numpy.testing import assert_array_equal
from simple_kernels import DOUBLE, in_place

pytestmark = pytest.mark.once

LIGHTS = "struct Light { color: vec3f, power: f32, id: u32 }\n" + in_place(
    "data[i].power *= 2;", "Light"
)
LIGHT = np.dtype([("color", "f4", 3), ("power", "f4"), ("id", "u4")])


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(source, options, stdin=b"", status=0):
    Path("shader.wgsl").write_text(source)
    command = ["pumice", "run", "shader.wgsl", *options.split()]
    done = processes.run(*command, input=stdin)
    done.stderr = done.stderr.decode()
    sys.stderr.write(done.stderr)
    assert done.returncode == status, done.stderr
    return done


def read_all(files, element="f32"):
    """Reads several files in one run, each as an array of `element`."""
    source = "".join(
        f"@group(0) @binding({i}) var<storage, read_write> a{i}: array<{element}>;\n"
        for i in range(len(files))
    )
    source += "@compute @workgroup_size(1) fn main() {"
    source += "".join(f"a{i}[0] = a{i}[0];" for i in range(len(files))) + "}"
    options = "".join(f" --in a{i}={file} --out a{i}=all.npz" for i, file in enumerate(files))
    done = run(source, "--threads 1" + options)
    with np.load("all.npz") as results:
        return [results[f"a{i}"] for i in range(len(files))], done.stderr


def text_of(table, separator=",", mark=".", end="\n", cell="{}"):
    rows = (separator.join(cell.format(x).replace(".", mark) for x in row) for row in table)
    return end.join(rows) + end


def lights(rng):
    values = np.zeros(5, LIGHT)
    values["color"], values["power"] = rng.normal(size=(5, 3)), rng.normal(size=5)
    values["id"] = rng.integers(0, 2**32, 5)
    doubled = values.copy()
    doubled["power"] *= 2
    return values, doubled


def test_tables_as_they_are_saved(rng):
    table = rng.normal(0, 500, (4, 3)).astype("f4")
    plain, german = text_of(table), text_of(table, ";", ",", "\r\n")
    forms = [
        plain.rstrip().encode(),
        f"\ufeffa,b,c\n{plain}".encode(),
        f'"x, in m";Höhe;"a ""b"""\r\n{german}'.encode("cp1252"),
        f"sep=;\r\n{german}".encode(),
        text_of(table, "\t", ",", "\r\n").encode("utf-16"),
        text_of(table, mark=",", cell='"{}"').encode(),
        text_of(table, ", ", end="\r  \r").encode(),
        f"a,b,c,,\n{text_of(table, end=',,' + chr(10))},,,,\n,,,,\n\n".encode(),
    ]
    files = [f"{i}.CSV" for i in range(len(forms))]
    for file, form in zip(files, forms, strict=True):
        Path(file).write_bytes(form)
    np.savetxt("spaces.txt", table, header="Three columns\na b c", footer="The end")
    for half in files[:4], [*files[4:7], "spaces.txt"], files[7:]:
        results, messages = read_all(half)
        assert not messages
        for result in results:
            assert_array_equal(result, table, strict=True)


def test_columns_are_chosen_by_name(rng):
    table = rng.normal(size=(5, 3)).astype("f4")
    Path("t.csv").write_text(",a1,z,note\n" + "".join(f"0,{a},{b},n/a\n" for a, b, _ in table))
    (chosen, named), _ = read_all(["t.csv:z,a1", "t.csv"])
    assert_array_equal(chosen, table[:, 1::-1])
    assert_array_equal(named, table[:, 0])
    Path("t.csv").write_text("Z,y,X\n" + text_of(table))
    assert_array_equal(read_all(["t.csv"], "vec3f")[0][0], table[:, ::-1])


def test_matrices_are_read_as_they_are_written(rng):
    matrices = rng.normal(size=(3, 2, 3)).astype("f4")
    np.save("m.npy", matrices)
    run(in_place("data[i] = data[i];", "mat3x2f"), "--threads 3 --in data=m.npy --out data=m.tsv")
    assert_array_equal(np.loadtxt("m.tsv", "f4", delimiter="\t"), matrices.reshape(6, 3))
    assert_array_equal(read_all(["m.tsv"], "mat3x2f")[0][0], matrices)


def test_a_header_names_the_members_of_a_struct(rng):
    values, doubled = lights(rng)
    rows = [f"{id};lamp;{power};{b};{g};{r}\n" for (r, g, b), power, id in values]
    Path("in.csv").write_text("ID;name;Power;color[2];color_g;color.x\n" + "".join(rows))
    run(LIGHTS, "--threads 5 --in data=in.csv --out data=out.csv")
    assert Path("out.csv").read_text().startswith("color[0],color[1],color[2],power,id\n")
    assert_array_equal(np.loadtxt("out.csv", LIGHT, delimiter=",", skiprows=1), doubled)
    done = run(LIGHTS, "--threads 5 --in data=in.csv --out data=in.csv", status=1)
    assert "lose its columns name" in done.stderr


def test_integers_stay_exact(rng, need):
    need("shaderInt64")
    values = rng.integers(2**62, 2**64, 6, np.uint64)
    np.savetxt("in.csv", values, "%d")
    run(in_place("data[i] += 1lu;", "u64"), "--threads 6 --in data=in.csv --out data=out.csv")
    assert_array_equal(np.loadtxt("out.csv", np.uint64), values + 1)
    np.savetxt("floats.csv", values % 1000)
    assert_array_equal(read_all(["floats.csv"], "u64")[0][0], values % 1000)


@pytest.mark.parametrize(
    ("source", "text", "words"),
    [
        (DOUBLE, "1;2\n1,234;3\n", ["line 2", "'1,234'", "1234", "1,2340"]),
        (DOUBLE, "a;b\r\n\r\n1.500;7\r\n", ["line 3", "'1.500' in column 'a'", "thousands"]),
        (DOUBLE, "1,5;2.25\n", ["'1,5'", "'2.25'", "one decimal mark"]),
        (DOUBLE, "1.5,2,3\n4,,6\n", ["line 2", "column 2 is empty"]),
        (DOUBLE, "x\n1\n\n3\n", ["line 3", "empty"]),
        (DOUBLE, "1,5\n2\n", ["line 2", "1 cell, but line 1 has 2", "sep=;"]),
        (DOUBLE, "#N/A\n2\n", ["line 1", "'#N/A'", "not a number"]),
        (DOUBLE, "0,1,2\n0.5,1.5,2.5\n", ["header=False", "write 0.0"]),
        (DOUBLE, "0\n1.5\n2.5\n", ["header=False", "write 0.0"]),
        (DOUBLE, ",x\n0,1.5\n", ["column 1 has no name"]),
        (DOUBLE, 'data,note\n1,"a\n2,b\n', ["line 2", "never closed"]),
        (in_place("data[i]++;", "u32"), "1\n-2\n", ["line 2", "'-2'", "uint32"]),
        (LIGHTS, "1,2,3,4,5\n", ["header color[0],color[1],color[2],power,id"]),
    ],
    ids=range(13),
)
def test_an_ambiguous_table_is_refused(source, text, words):
    Path("in.csv").write_bytes(text.encode())
    message = run(source, "--threads 1 --in data=in.csv", status=1).stderr
    assert all(word in message for word in ["'in.csv'", *words]), message


def test_a_second_reading_is_mentioned():
    texts = ["1,5\n2,25\n", "Wert\n1,5\n2\n", "0.0,1,2\n0.5,1.5,2.5\n", "sep=;\n1,5\n2,25\n"]
    for i, text in enumerate(texts):
        Path(f"{i}.csv").write_text(text)
    results, messages = read_all([f"{i}.csv" for i in range(4)])
    expected = [[[1, 5], [2, 25]], [1.5, 2], [[0, 1, 2], [0.5, 1.5, 2.5]], [1.5, 2.25]]
    assert [result.tolist() for result in results] == expected
    assert [f"'{i}.csv'" in messages for i in range(4)] == [True, True, False, False]


def test_a_numbered_first_row_above_integers_is_mentioned():
    texts = ["0,1,2\n5,6,7\n", "0\n5\n6\n", "0\n0.5\n1\n"]
    for i, text in enumerate(texts):
        Path(f"{i}.csv").write_text(text)
    results, messages = read_all([f"{i}.csv" for i in range(3)])
    assert [it.tolist() for it in results] == [[[0, 1, 2], [5, 6, 7]], [0, 5, 6], [0, 0.5, 1]]
    assert [f"'{i}.csv'" in messages for i in range(3)] == [True, False, False]
    assert "header=False" in messages


def test_a_label_may_start_as_a_comment_does():
    Path("a.csv").write_text("# run,1\nname,a0\n# of cats,5\n# well, so\n# 3,4\ndogs,6\n# end\n")
    assert read_all(["a.csv"])[0][0].tolist() == [5, 6]


def test_npz_arrays_are_chosen(rng):
    a, b = rng.normal(size=(2, 3, 4)).astype("f4")
    np.savez("one.npz", np.asfortranarray(a))
    np.savez_compressed("two.npz", a1=b.astype(">f8"), other=a, text=["unused"])
    for result, expected in zip(
        read_all(["one.npz", "two.npz", "two.npz:other"])[0], [a, b, a], strict=True
    ):
        assert_array_equal(result, expected, strict=True)
    assert "a1, other, text" in run(DOUBLE, "--threads 1 --in data=two.npz", status=1).stderr
    done = run(DOUBLE, "--threads 1 --in data=two.npz:a1 --out data=two.npz", status=1)
    assert "lose its arrays a1, other, text" in done.stderr

    damaged = bytearray(Path("one.npz").read_bytes())
    damaged[damaged.index(a[0, 0].tobytes())] ^= 1
    Path("one.npz").write_bytes(damaged)
    assert "damaged" in run(DOUBLE, "--threads 1 --in data=one.npz", status=1).stderr


def test_an_npz_holds_the_members_of_structs(rng):
    values, doubled = lights(rng)
    np.savez("in.npz", **{name: values[name] for name in LIGHT.names})
    run(LIGHTS, "--threads 5 --in data=in.npz --out data=out.npz")
    with np.load("out.npz") as result:
        assert_array_equal(result["data"], doubled, strict=True)


def test_raw_bytes_have_the_shaders_layout_unless_they_are_given_one(rng):
    points = rng.normal(size=(6, 4)).astype("f4")
    points.tofile("padded.bin")
    points[:, :3].astype("f8").tofile("packed.raw")
    source = in_place("data[i] *= 2.0;", "vec3f")
    for name, warns in ("padded.bin", True), ("packed.raw:float64,-1,3", False):
        done = run(source, f"--threads 6 --in data={name} --out data=out.bin")
        assert ("16 bytes for each vec3" in done.stderr) == warns
        assert_array_equal(np.fromfile("out.bin", "f4").reshape(6, 4)[:, :3], 2 * points[:, :3])
    done = run(source, "--threads 6 --in data=packed.raw:float64,-1,5", status=1)
    assert "144 bytes" in done.stderr
    # A mapped file is read-only, but the shader writes to it.
    done = run(DOUBLE, "--threads 24 --in data=padded.bin")
    assert_array_equal(np.float32(json.loads(done.stdout.split(b"=")[1])), 2 * points.ravel())
    assert Path("padded.bin").read_bytes() == points.tobytes()


@pytest.mark.parametrize("kind", ["json", "csv", "npy", "npz", "bytes"])
def test_standard_input(rng, kind):
    values, stream = rng.normal(size=6).astype("f4"), io.BytesIO()
    {
        "json": lambda: stream.write(json.dumps(values.tolist()).encode()),
        "csv": lambda: np.savetxt(stream, values),
        "npy": lambda: np.save(stream, values),
        "npz": lambda: np.savez_compressed(stream, values),
        "bytes": lambda: stream.write(values.tobytes()),
    }[kind]()
    source = "-:bytes" if kind == "bytes" else "-"
    done = run(DOUBLE, f"--threads 6 --in data={source} --out data=-", stream.getvalue())
    assert_array_equal(np.float32(json.loads(done.stdout)), 2 * values)


def test_a_function_takes_its_arguments_from_one_table(rng):
    source = "fn move_by(at: ptr<function, vec2f>, step: f32) -> f32 { *at += step; return at.y; }"
    table = rng.integers(-99, 99, (5, 3))
    text = "step,at.x,at.y\n" + text_of(table)
    options = "--function move_by --in at=- --in step=- --out at=at.csv --out y.bin"
    run(source, options, text.encode())
    moved = table[:, 1:] + table[:, :1]
    assert_array_equal(np.loadtxt("at.csv", delimiter=","), moved)
    assert_array_equal(np.fromfile("y.bin", "f4"), moved[:, 1])
