"""A shader's printf reaches the user. Python's % operator is the reference for formats."""

import logging
import re
import threading

import numpy as np
import pytest
from image_kernels import glsl as image_glsl
from image_kernels import noise

import pumice as pm

TYPES = "#extension GL_EXT_shader_explicit_arithmetic_types : require"


def glsl(body, declarations="", size=1):
    return f"""#version 460
    {declarations}
    layout(local_size_x = {size}) in;
    void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}"""


def kernel(source, language=None, **options):
    return pm.Kernel(pm.Shader(source, language), **options)


COUNT = glsl('printf("%u", i);')
SAY = glsl('printf("say %d", n);', "layout(push_constant) uniform P { int n; };")
ECHO = glsl('printf("%d", data[i]); data[i] += 1;', "layout(binding = 0) buffer D { int data[]; };")
HLSL = """
StructuredBuffer<float> data;
void show(uint i) { printf("data[%u] = %.3f\\n", i, data[i]); }
[numthreads(4, 1, 1)] void main(uint3 id: SV_DispatchThreadID) { show(id.x); }
"""
GLSL = glsl(
    'debugPrintfEXT("data[%u] = %.3f", i, data[i]);',
    "#extension GL_EXT_debug_printf : require\nlayout(binding = 0) buffer D { float data[]; };",
    size=4,
)


@pytest.fixture
def printed():
    """`printed()` waits, and gives the messages since the last call."""
    messages = []
    before = pm.set_print_handler(messages.append)

    def take(wait=True):
        if wait:
            pm.sync()
        taken, messages[:] = messages[:], []
        return taken

    yield take
    pm.set_print_handler(before)


@pytest.mark.parametrize("language", ["glsl", "slang", "hlsl", "spirv"])
def test_each_language_prints_to_sys_stdout(language, capsys, rng):
    source = {"glsl": GLSL, "spirv": pm.Shader(GLSL).spirv()}.get(language, HLSL)
    data = rng.normal(size=12).astype(np.float32)
    kernel(source, language).run(12, data=data)
    pm.sync()
    expected = [f"data[{i}] = {value:.3f}\n" for i, value in enumerate(data)]
    assert sorted(capsys.readouterr().out.splitlines(keepends=True)) == sorted(expected)


@pytest.mark.parametrize(
    "dtype, features, formats",
    [
        ("int32", [], ["%d", "%+i", "%-13d", "%013d", "% .12d"]),
        ("uint32", [], ["%u", "%d", "%x", "%#X", "%012o"]),
        ("float32", [], ["%f", "%.9g", "%+14.3e", "%-12.1F", "%G", "%#.0f"]),
        ("float64", ["shaderFloat64"], ["%.17g", "%lf", "%E"]),
        ("float16", ["shaderFloat16"], ["%f", "%.10g"]),
        ("int64", ["shaderInt64"], ["%ld", "%d", "%+25ld"]),
        ("uint64", ["shaderInt64"], ["%lu", "%d", "%lx"]),
        ("int16", ["shaderInt16"], ["%hd", "%7d"]),
        ("uint16", ["shaderInt16"], ["%u", "%04x"]),
        ("int8", ["shaderInt8"], ["%d"]),
        ("uint8", ["shaderInt8"], ["%u", "%02X"]),
    ],
)
def test_formats(dtype, features, formats, printed, need, rng):
    need(*features)
    if dtype.startswith("float"):
        data = np.append(rng.normal(size=6) * 1000, [np.inf, -0.0]).astype(dtype)
    else:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        data = np.array([*rng.integers(low, high, 6, dtype), low or 1, high], dtype)
    text = "|".join(formats)
    body = f'printf("{text}" {", data[i]" * len(formats)});'
    buffer = f"{TYPES}\nlayout(binding = 0) buffer D {{ {dtype}_t data[]; }};"
    kernel(glsl(body, buffer)).run(8, data=data)
    assert sorted(printed()) == sorted(text % ((it.item(),) * len(formats)) for it in data)


def test_other_conversions(printed, need):
    need("shaderInt64", "shaderInt8", "shaderFloat64")
    cases = {
        '"%v3f", vec3(i + 1, 2.5, -3)': "1.000000, 2.500000, -3.000000",
        '"(%4.1v2f) %v4d", dvec2(1, 2), ivec4(-1, 0, 1, 2)': "( 1.0,  2.0) -1, 0, 1, 2",
        '"%v2lu %ul.", u64vec2(1ul << 40, 2), 1ul << 63': f"{2**40}, 2 {2**63}.",
        '"%lulanes %ulanes %lul", 3ul, 4ul, 5ul': "3lanes 4lanes 5l",
        '"%d %s %v2u", i == 0, i == 1, bvec2(false, i == 0)': "1 false 0, 1",
        '"%x %x %u", -1, int8_t(-2), -3': "ffffffff fe -3",
        '"100%% %c%c é\\tx", 111, 107u': "100% ok é\tx",
        '"%a", 1.5': "0x1.8p+0",
        '"%s|%-4s|", "%d", "b"': "%d|b   |",
        '"two\\nlines\\n"': "two\nlines",
        '""': "",
    }
    kernel(glsl("".join(f"printf({case});" for case in cases), TYPES)).run(1)
    assert printed() == list(cases.values())


@pytest.mark.parametrize(
    "arguments, message",
    [
        ('"%d %d", 1', "'%d' has no argument"),
        ('"%d", 1, 2', "argument 2 has no conversion"),
        ('"%d", 1.0', "'%d' does not fit argument 1, which is a float. Use %f"),
        ('"%f", i', "an unsigned integer. Use %u"),
        ('"%s", 1', "a signed integer"),
        ('"%f", vec3(1)', "Use %v3f"),
        ('"%v4f", vec2(1)', "Use %v2f"),
        ('"%f", mat2(1)', "Print its parts"),
        ('"%n", 1', "'%n' is no conversion"),
        ('"%*d", 1, 2', "'%*' is no conversion"),
        ('"50%"', "'%' is no conversion"),
        ('"%99999999999d", 1', "more than 1024"),
        pytest.param(f'"{"%d" * 101}"{", 1" * 101}', "the limit is 100", id="many"),
    ],
)
def test_a_format_that_does_not_match_is_refused(arguments, message):
    with pytest.raises(pm.CompileError, match=re.escape(message)):
        kernel(glsl(f"printf({arguments});"))


def test_slang_has_strings_only_among_constants(printed):
    source = '[numthreads(1, 1, 1)] void main(uint i: SV_GroupID) { printf("%s %d", "a", VALUE); }'
    kernel(source.replace("VALUE", "3")).run(1)
    assert printed() == ["a 3"]
    with pytest.raises(pm.CompileError, match="write it into the format"):
        pm.Shader(source.replace("VALUE", "i"))


def test_a_shader_keeps_a_printf_of_its_own(printed):
    data = np.zeros(1, np.int32)
    own = "layout(binding = 0) buffer D { int data[]; }; void printf(int n) { data[0] = n; }"
    kernel(glsl("printf(7);", own)).run(1, data=data)
    assert (data[0], printed()) == (7, [])


def test_messages_come_in_order_at_the_next_read(printed, rng):
    say, echo, data = kernel(SAY), kernel(ECHO), pm.Buffer([100])
    expected, count = [], 100
    for n, says in enumerate(rng.integers(2, size=200)):
        say.run(1, n=n) if says else echo.run(1, data=data)
        expected.append(f"say {n}" if says else str(count))
        count += not says
    del say
    assert data.read() == [count]
    assert printed(wait=False) == expected
    assert printed() == []


def test_each_replay_prints_after_its_kernel_is_gone(printed):
    data = pm.Buffer([5])
    with pm.record() as graph:
        kernel(ECHO).run(1, data=data)
    assert printed() == []
    for first in (5, 7):
        graph.replay()
        graph.replay()
        assert printed() == [str(first), str(first + 1)]


def test_indirect_dispatch(printed):
    kernel(COUNT).dispatch_indirect(pm.Buffer([3, 1, 1]))
    assert sorted(printed()) == ["0", "1", "2"]


def test_a_grid_in_parts(printed, device):
    most = device.info.limits.max_workgroup_count[1]
    if most > 1 << 20:
        pytest.skip(f"{device.name} runs {most} workgroups in y at once")
    body = f'uint y = gl_GlobalInvocationID.y; if (y % {most} == 1) printf("%u", y);'
    kernel(glsl(body)).dispatch(1, most + 2)
    assert printed() == ["1", str(most + 1)]


@pytest.mark.parametrize("passes", [1, 3])
def test_tiles_print_what_the_whole_image_does(passes, printed, rng):
    shader = kernel(
        image_glsl("""
        vec4 far = imageLoad(src, min(p + ivec2(p.x / 4, 3), size - 1));
        printf("%v2d %.0f", p, far.r * 255);
        imageStore(dst, p, far);""")
    )
    image = noise(rng, 30, 50)
    whole = pm.apply(shader, image, passes=passes)
    expected = sorted(printed(wait=False))
    assert len(expected) == passes * 30 * 50
    np.testing.assert_array_equal(pm.apply(shader, image, passes=passes, tile=16), whole)
    assert sorted(printed(wait=False)) == expected


def test_draw_refuses_printf():
    source = """#version 460
    #pragma shader_stage(fragment)
    layout(location = 0) out vec4 color;
    void main() { printf("%v4f", gl_FragCoord); color = vec4(1); }"""
    with pytest.raises(pm.CompileError, match="only in compute shaders"):
        pm.draw(pm.Shader(source), pm.Texture(size=(2, 2)))


def test_overflow_is_counted(printed, monkeypatch):
    monkeypatch.setenv("PUMICE_PRINTF_BYTES", "1200")
    counter = kernel(COUNT, device=pm.Device(""))
    counter.run(5000)
    *kept, notice = printed()
    assert len(set(kept)) == 100 and set(kept) < set(map(str, range(5000)))
    assert "4900 messages" in notice and "PUMICE_PRINTF_BYTES" in notice
    counter.run(1)
    assert printed() == ["0"]

    monkeypatch.setenv("PUMICE_PRINTF_BYTES", "lots")
    with pytest.raises(pm.LimitError, match="PUMICE_PRINTF_BYTES is 'lots'"):
        kernel(COUNT, device=pm.Device(""))


def test_a_device_prints_as_it_closes(printed):
    kernel(SAY, device=pm.Device("")).run(1, n=3)
    assert printed(wait=False) == ["say 3"]


def test_a_device_that_an_exception_closes_leaves_it_whole(capsys):
    def started():
        say = kernel(SAY, device=pm.Device(""))
        say.run(1, n=3)
        return say

    with pytest.raises(ZeroDivisionError):
        print(started(), 1 / 0)
    assert capsys.readouterr().out == "say 3\n"


@pytest.mark.once
def test_a_script_that_only_dispatches_prints(python):
    done = python(f"""
        import pumice as pm
        print("before")
        pm.Kernel(pm.Shader({SAY!r})).run(1, n=4)
    """)
    assert (done.stdout, done.stderr) == ("before\nsay 4\n", "")


@pytest.mark.once
def test_a_built_in_handler_that_fails_at_exit_is_reported(python):
    done = python(f"""
        import pumice as pm
        with open("log", "w") as log:
            pm.set_print_handler(log.write)
            pm.Kernel(pm.Shader({SAY!r})).run(1, n=4)
    """)
    assert done.stderr == "pumice: ValueError('I/O operation on closed file.')\n"


@pytest.mark.once
def test_exit_does_not_wait_for_a_daemon_thread_in_the_handler(python):
    python(
        f"""
        import threading, pumice as pm
        entered = threading.Event()
        pm.set_print_handler(lambda message: (entered.set(), threading.Event().wait()))
        say = pm.Kernel(pm.Shader({SAY!r}))
        threading.Thread(target=lambda: (say.run(1, n=4), pm.sync()), daemon=True).start()
        entered.wait()
    """,
        timeout=30,
    )


def test_a_logger_is_a_handler(printed, caplog):
    pm.set_print_handler(logging.getLogger("shader").warning)
    kernel(glsl('printf("100%%\\n");')).run(1)
    pm.sync()
    assert caplog.messages == ["100%"]
    with pytest.raises(TypeError, match="function of one string"):
        pm.set_print_handler("log.txt")


def test_a_handler_that_raises_loses_only_its_own_message(printed):
    say = kernel(SAY)
    for n in range(3):
        say.run(1, n=n)
    collect = pm.set_print_handler(int)
    with pytest.raises(ValueError, match="say 0"):
        pm.sync()
    pm.set_print_handler(collect)
    assert printed() == ["say 1", "say 2"]


def test_a_handler_may_run_the_kernel_that_printed(printed):
    echo, data, seen = kernel(ECHO), np.zeros(1, np.int32), []

    def again(message):
        seen.append(message)
        if data[0] < 3:
            echo.run(1, data=data)

    pm.set_print_handler(again)
    echo.run(1, data=data)
    assert seen == ["0", "1", "2"]


def test_a_handler_may_use_the_future_or_timer_that_is_waited_for(printed):
    data, seen = pm.Buffer([7]), []
    kernel(ECHO).run(1, data=data)
    future = data.read_async()
    pm.set_print_handler(lambda message: seen.append(future.result()[0]))
    assert future.result()[0] == 8
    with pm.Timer() as timer:
        kernel(ECHO).run(1, data=data)
    pm.set_print_handler(lambda message: seen.append(timer.seconds))
    assert [8, timer.seconds] == seen


def test_threads_lose_no_message(printed):
    echo = kernel(ECHO)

    def work(first):
        own, data = echo.clone(), pm.Buffer([first])
        for step in range(100):
            own.run(1, data=data)
            if step % 7 == 0:
                data.read()

    threads = [threading.Thread(target=work, args=(1000 * n,)) for n in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    numbers = sorted(map(int, printed()), key=lambda it: it // 1000)
    assert numbers == [1000 * n + step for n in range(4) for step in range(100)]


@pytest.mark.once
def test_run_keeps_its_json_clean(cli, tmp_path):
    (tmp_path / "echo.comp").write_text(ECHO)
    command = ["run", "echo.comp", "--threads", 1, "--set", "data=[8]"]
    assert cli(*command).stdout == "8\n"
    done = cli(*command, "--out", "data=-")
    assert (done.stdout, done.stderr) == ("[9]\n", "8\n")


@pytest.mark.once
@pytest.mark.parametrize(
    "options",
    [
        pytest.param(
            [], marks=pytest.mark.not_on("qemu", "the command cannot start itself as a worker")
        ),
        ["--in-process"],
    ],
)
def test_a_passing_test_shows_what_it_printed(options, cli, tmp_path):
    (tmp_path / "echo.comp").write_text(
        "//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type\n"
        f"//TEST_INPUT: ubuffer(data=[4321], stride=4):out\n{ECHO}\n// CHECK: 4322\n"
    )
    lines = cli("test", "echo.comp", *options).stdout.splitlines()
    assert [line.strip() for line in lines[-2:]] == ["4321", "1 passed, 0 failed, 0 skipped"]
