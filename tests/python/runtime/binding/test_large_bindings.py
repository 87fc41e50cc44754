"""Storage bindings past `max_storage_binding`, which shaders reach by address.

Most tests work on the last elements, since those are the ones that no descriptor could reach.
"""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import anew, message, words
from numpy.testing import assert_array_equal
from simple_kernels import in_place, kernel

import pumice as pm

pytestmark = pytest.mark.once

MARGIN = 256  # The words on each side of a binding, which must stay as they are.
GLSL = """#version 460
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    #extension GL_EXT_scalar_block_layout : require
    #extension GL_EXT_nonuniform_qualifier : require
    #extension GL_KHR_memory_scope_semantics : require
"""


def need_room(device, size):
    if size > min(device.info.limits.max_buffer_size, device.info.memory // 2):
        pytest.skip(f"{device.name} has no room for a Buffer of {size >> 20} MiB")


@pytest.fixture
def size(device, need):
    """A number of bytes that is past the limit, and a multiple of 3 * 1024."""
    need("bufferDeviceAddress")
    size = (device.info.limits.max_storage_binding // 3072 + 100) * 3072
    need_room(device, size + 8 * MARGIN)
    return size


class Large:
    """A Buffer of `size` bytes inside a longer one. Its first and last words are random."""

    def __init__(self, rng, size, dtype="u4"):
        self.whole = pm.Buffer.empty(size // 4 + 2 * MARGIN, "u4")
        self.before, self.after = words(rng, 2 * MARGIN), words(rng, 2 * MARGIN)
        self.whole[: 2 * MARGIN], self.whole[-2 * MARGIN :] = self.before, self.after
        self.buffer = self.whole[MARGIN:-MARGIN].view(dtype)
        self.head, self.tail = self.before[MARGIN:].view(dtype), self.after[:MARGIN].view(dtype)

    def check(self):
        """Compares both ends with `head` and `tail`, and the margins with what they were."""
        assert_array_equal(self.whole[: 2 * MARGIN].numpy(), self.before)
        assert_array_equal(self.whole[-2 * MARGIN :].numpy(), self.after)


# Each adds the length to element `at[i]` of `data`, and returns what the element held.
UPDATE_WGSL = """
    @group(0) @binding(0) var<storage, read_write> data: array<u32>;
    @group(0) @binding(1) var<storage> at: array<u32>;
    @group(0) @binding(2) var<storage, read_write> seen: array<u32>;
    @compute @workgroup_size(4) fn main(@builtin(global_invocation_id) id: vec3u) {
        seen[id.x] = data[at[id.x]];
        data[at[id.x]] += arrayLength(&data);
    }"""
UPDATE_GLSL = """#version 450
    layout(local_size_x = 4) in;
    coherent buffer Data { uint data[]; };
    readonly buffer At { uint at[]; };
    buffer Seen { uint seen[]; };
    void main() {
        uint i = gl_GlobalInvocationID.x;
        seen[i] = data[at[i]];
        data[at[i]] += data.length();
    }"""
UPDATE_SLANG = """
    RWStructuredBuffer<uint> data, seen;
    StructuredBuffer<uint> at;
    void increase(RWStructuredBuffer<uint> numbers, uint i) {
        uint length, stride;
        numbers.GetDimensions(length, stride);
        numbers[i] += length;
    }
    [numthreads(4, 1, 1)] void main(uint3 id : SV_DispatchThreadID) {
        seen[id.x] = data[at[id.x]];
        increase(data, at[id.x]);
    }"""
UPDATES = {
    "wgsl": lambda: pm.Shader(UPDATE_WGSL),
    "glsl": lambda: pm.Shader(UPDATE_GLSL),
    "slang": lambda: pm.Shader(UPDATE_SLANG),
    "hlsl": lambda: pm.Shader(UPDATE_SLANG, language="hlsl"),
    "spirv from glsl": lambda: pm.Shader(pm.Shader(UPDATE_GLSL).spirv()),
    "spirv from wgsl": lambda: pm.Shader(pm.Shader(UPDATE_WGSL).spirv()),
}


@pytest.mark.parametrize("language", UPDATES)
def test_each_language_has_the_true_length_and_stays_within_it(rng, size, language):
    data, n = Large(rng, size), size // 4
    at = np.array([0, 5, n - 2, n - 1, n, n + 1, 2**31, 2**32 - 1, 2**32 - 9], "u4")
    seen = words(rng, len(at))
    update = pm.Kernel(UPDATES[language]())
    update.run(len(at), data=data.buffer, at=at, seen=seen)
    assert seen.tolist() == [*data.head[[0, 5]], *data.tail[-2:], 0, 0, 0, 0, 0]
    data.head[[0, 5]] += n
    data.tail[-2:] += n
    data.check()

    # The same kernel takes a small binding, a far slice, and the large binding again.
    for part in data.buffer[:MARGIN], data.buffer[-MARGIN:]:
        update.run(1, data=part, at=np.array([3], "u4"))
    update.run(1, data=data.buffer, at=np.array([n - 7], "u4"))
    data.head[3] += MARGIN
    data.tail[[3, -7]] += np.array([MARGIN, n], "u4")
    data.check()


def test_a_host_array_goes_in_and_out_on_a_split_grid(rng, device, size):
    if size > 1 << 30:
        pytest.skip(f"moving more than {device.name} can bind takes too long")
    start = np.resize(words(rng, 1009), (size // 16, 4))
    data = start.copy()
    kernel(in_place("data[i] += vec4u(i, 1, 2, arrayLength(&data));", "vec4u")).run(
        len(data), data=data
    )
    data -= start
    assert_array_equal(data[:, 0], np.arange(len(data), dtype="u4"))
    assert (data[:, 1:] == np.array([1, 2, len(data)], "u4")).all()


def test_a_gathered_view_is_bound(rng, size):
    data = Large(rng, size)
    kernel(in_place("data[arrayLength(&data) - 1] += 1; data[1] += 2;", "u32")).run(
        1, data=data.buffer[::-1]
    )
    data.head[0:1] += 1
    data.tail[-2:-1] += 2
    data.check()


def test_run_refuses_more_threads_than_elements(size):
    data = pm.Buffer.empty((size // 16, 4), "f4")
    text = message(
        pm.BindingError, kernel(in_place("data[i] += 1;", "vec4f")).run, len(data) + 999, data=data
    )
    assert f"'data' has {len(data)} elements" in text


@pytest.mark.parametrize("robust", [True, False])
@pytest.mark.parametrize("index", ["i32", "u32", "i64"])
def test_no_wgsl_index_reaches_another_element_or_member(rng, need, size, index, robust):
    need("shaderInt64")
    device = anew(disable=[] if robust else ["robustBufferAccess2"])
    source = f"""
        struct Item {{ first: array<u32, 2>, last: u32 }}
        struct Data {{ header: array<u32, 3>, items: array<Item> }}
        @group(0) @binding(0) var<storage, read_write> data: Data;
        @group(0) @binding(1) var<storage, read_write> at: array<vec2<i64>>;
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {{
            let i = {index}(at[id.x].x);
            let j = u32(at[id.x].y);
            at[id.x] = vec2(i64(data.items[i].first[j]), i64(data.items[i].last));
            data.items[i].first[j] = arrayLength(&data.items);
        }}"""
    n, head, tail = size // 12 - 1, words(rng, 6), words(rng, 6)
    shader = pm.Shader(source)
    data = pm.Buffer(size=size, device=device)
    flat = data.view("u4")
    flat[:6], flat[-6:] = head, tail
    # The byte offsets of the last ones wrap around to 0 in 32 bits, or in 64.
    beyond = [n, -1, -(2**30), 2**30] + [2**32, 2**62] * (index == "i64")
    at = np.array([[n - 1, 1], [n - 2, 2]] + [[i, 0] for i in beyond], "i8")
    pm.Kernel(shader, device=device).run(len(at), data=data, at=at)
    assert at.tolist() == [[tail[4], tail[5]], [0, tail[2]]] + [[0, 0]] * len(beyond)
    tail[4] = n
    assert_array_equal(flat[:6].numpy(), head)
    assert_array_equal(flat[-6:].numpy(), tail)


ITEMS = """
    struct Item {
        uint8_t bytes[3]; float16_t half_; i16vec3 shorts; bool flag;
        mat3x2 wide; mat2x3 tall[2]; dvec2 doubles; vec3 point;
    };
    layout(LAYOUT) buffer Data { uint header; Item items[]; };
    layout(push_constant) uniform Choices { int one; };
    void main() {
        int last = items.length() - 1;
        items[last] = items[last - 1];
        items[last].bytes[one] += uint8_t(header);
        items[last].half_ *= 2.0hf;
        items[last].shorts[one] = items[last].shorts.z;
        items[last].flag = !items[last].flag;
        items[last].wide = items[last - 2].wide * 2;
        items[last].wide[one] = items[last - 2].wide[one + 1];
        items[last].tall = items[last - 2].tall;
        items[last].tall[one][one][one + 1] = items[last + 1].wide[one].y + 7;
        items[last].doubles.yx = items[last - 2].doubles;
        items[last].point = modf(items[last].point, items[last - 2].point);
    }"""


@pytest.mark.parametrize("layout", ["std430", "std140, row_major", "scalar, row_major"])
def test_structs_matrices_and_small_types_keep_their_layout(rng, need, size, layout):
    need("shaderFloat64", "shaderFloat16", "shaderInt8", "shaderInt16", "scalarBlockLayout")
    need("storageBuffer8BitAccess", "storageBuffer16BitAccess")
    shader = pm.Shader(GLSL + ITEMS, defines={"LAYOUT": layout})
    data = shader.buffer(
        "Data", count=size // shader.buffer("Data", count=1)["items"].dtype.itemsize + 1
    )
    items = data["items"][-3:].numpy()
    for name in items.dtype.names:
        items[name] = rng.integers(2 if name == "flag" else 99, size=items[name].shape)
    items["point"] += 0.25
    data["items"][-3:], data["header"] = items, 5
    pm.Kernel(shader).run(1, Data=data, one=1)

    other, last = items[0], items[2]
    items[2] = items[1]
    last["bytes"][1] += 5
    last["half_"] *= 2
    last["shorts"][1] = last["shorts"][2]
    last["flag"] = not last["flag"]
    last["wide"] = other["wide"] * 2
    last["wide"][:, 1] = other["wide"][:, 2]
    last["tall"] = other["tall"]
    last["tall"][1, 2, 1] = 7
    last["doubles"] = other["doubles"][::-1]
    last["point"], other["point"] = np.modf(last["point"].copy())
    assert_array_equal(data["items"][-3:].numpy(), items)


@pytest.mark.parametrize("lacking", ["shaderInt64", "shaderFloat16"])
def test_a_type_that_is_only_stored_needs_one_of_two_features(rng, need, size, lacking):
    need("storageBuffer16BitAccess", "shaderInt64", "shaderFloat16")
    source = """#version 450
        #extension GL_EXT_shader_16bit_storage : require
        buffer Data { f16vec2 data[]; };
        void main() { data[data.length() - 1] = f16vec2(vec2(data[data.length() - 2]).yx * 2); }"""
    device, pair = anew(disable=[lacking]), rng.random(2).astype("f2")
    data = pm.Buffer.empty((size // 4, 2), "f2", device=device)
    data[-2] = pair
    kernel(source, device=device).run(1, data=data)
    assert_array_equal(data[-1].numpy(), pair[::-1] * 2)


def test_fixed_arrays_may_be_huge_and_nested(rng, size):
    data, rows = Large(rng, size), size // 1024
    source = f"""#version 450
        layout(local_size_x = 256) in;
        buffer Data {{ uint data[{rows}][256]; }};
        void main() {{ data[{rows - 1}][gl_LocalInvocationIndex] ^= data[0][gl_LocalInvocationIndex]; }}"""
    kernel(source).run(256, data=data.buffer.reshape(rows, 256))
    data.tail ^= data.head
    data.check()


@pytest.mark.parametrize("model", ["", "#pragma use_vulkan_memory_model"])
def test_atomics_work_through_aliases_of_one_binding(rng, need, size, model):
    need("shaderBufferInt64Atomics", "shaderBufferFloat32AtomicAdd", "vulkanMemoryModel")
    source = f"""{GLSL}{model}
        #extension GL_EXT_shader_atomic_int64 : require
        #extension GL_EXT_shader_atomic_float : require
        layout(local_size_x = 64) in;
        layout(binding = 0) volatile buffer Words {{ uint data[]; }};
        layout(binding = 0) coherent buffer Longs {{ uint64_t longs[]; }};
        layout(binding = 0) buffer Floats {{ float floats[]; }};
        void main() {{
            uint i = gl_GlobalInvocationID.x, n = data.length();
            atomicAdd(data[n - 1], i);
            atomicAdd(floats[n - 2], 0.5);
            atomicAdd(longs[longs.length() - 2], uint64_t(i) << 30);
            // Beyond the end, the loop must find the zero that it reads.
            for (uint at = n - 5; at <= n; at += 5) {{
                for (uint old = data[at], seen; (seen = atomicCompSwap(data[at], old, old + 3)) != old;)
                    old = seen;
            }}
        }}"""
    data = Large(rng, size)
    data.tail[-2] = 0
    data.buffer[-2] = 0
    kernel(source).run(128, data=data.buffer)
    total = sum(range(128))
    data.tail[[-1, -5]] += np.array([total, 3 * 128], "u4")
    data.tail.view("f4")[-2] = 64
    data.tail.view("u8")[-2:-1] += total << 30
    data.check()


def test_a_byte_address_buffer_is_bound(rng, device, size):
    source = """RWByteAddressBuffer data;
        [numthreads(1, 1, 1)] void main() {
            uint size;
            data.GetDimensions(size);
            data.Store3(size - 12, data.Load3(4) + data.Load(size));
            data.InterlockedAdd(size - 16, size);
            data.Store(size, 1);
        }"""
    size = min(size, 3 << 30)
    data = Large(rng, size)
    pm.Kernel(pm.Shader(source, language="hlsl")).run(1, data=data.buffer)
    data.tail[-3:] = data.head[1:4]
    data.tail[-4:-3] += size
    data.check()


def test_several_bindings_may_be_large_and_share_a_buffer(rng, size):
    source = """
        @group(0) @binding(0) var<storage> a: array<u32>;
        @group(0) @binding(1) var<storage> b: array<u32>;
        @group(0) @binding(2) var<storage, read_write> c: array<u32>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
            let back = id.x + 1;
            c[arrayLength(&c) - back] = a[arrayLength(&a) - back] * b[arrayLength(&b) - back];
        }"""
    multiply, x, y, small = kernel(source), Large(rng, size), Large(rng, size), words(rng)
    multiply.run(MARGIN, a=x.buffer, b=y.buffer, c=x.buffer)
    multiply.run(MARGIN, a=small, b=x.buffer, c=y.buffer)
    x.tail *= y.tail
    y.tail[:] = small * x.tail
    multiply.run(MARGIN, a=x.buffer, b=y.buffer, c=small)
    assert_array_equal(small, x.tail * y.tail)
    x.check()
    y.check()


@pytest.mark.parametrize("checked", [False, True])
def test_an_array_of_buffers_mixes_large_and_small(rng, need, size, checked):
    need("shaderStorageBufferArrayNonUniformIndexing", "nullDescriptor")
    source = f"""{GLSL}
        layout(local_size_x = 4) in;
        buffer Part {{ uint data[]; }} parts[];
        buffer Lengths {{ uint lengths[]; }};
        void main() {{
            uint i = gl_GlobalInvocationID.x, n = parts[nonuniformEXT(i)].data.length();
            lengths[i] = n;
            if (n > 0) parts[nonuniformEXT(i)].data[n - 1] = i;
        }}"""
    large, small, lengths = Large(rng, size), Large(rng, 4096), words(rng, 3)
    kernel(source, checked=checked).run(3, parts=[small.buffer, large.buffer], lengths=lengths)
    assert lengths.tolist() == [1024, size // 4, 0]
    small.tail[-1], large.tail[-1] = 0, 1
    small.check()
    large.check()


VARIABLE_POINTERS = """
    OpCapability Shader
    OpCapability VariablePointers
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %id
    OpExecutionMode %main LocalSize 1 1 1
    OpName %a "a"
    OpName %b "b"
    OpDecorate %id BuiltIn GlobalInvocationId
    OpDecorate %Data Block
    OpMemberDecorate %Data 0 Offset 0
    OpDecorate %words ArrayStride 4
    OpDecorate %to_word ArrayStride 4
    OpDecorate %a DescriptorSet 0
    OpDecorate %a Binding 0
    OpDecorate %b DescriptorSet 0
    OpDecorate %b Binding 1
    %void = OpTypeVoid
    %bool = OpTypeBool
    %uint = OpTypeInt 32 0
    %uvec3 = OpTypeVector %uint 3
    %words = OpTypeRuntimeArray %uint
    %Data = OpTypeStruct %words
    %to_data = OpTypePointer StorageBuffer %Data
    %to_word = OpTypePointer StorageBuffer %uint
    %to_pointer = OpTypePointer Function %to_word
    %to_id = OpTypePointer Input %uvec3
    %action = OpTypeFunction %void
    %stepper = OpTypeFunction %to_word %to_word %uint
    %zero = OpConstant %uint 0
    %one = OpConstant %uint 1
    %back = OpConstant %uint 0xFFFFFFFF
    %id = OpVariable %to_id Input
    %a = OpVariable %to_data StorageBuffer
    %b = OpVariable %to_data StorageBuffer

    %step = OpFunction %to_word None %stepper
    %from = OpFunctionParameter %to_word
    %count = OpFunctionParameter %uint
    %body = OpLabel
    %to = OpPtrAccessChain %to_word %from %count
    OpReturnValue %to
    OpFunctionEnd

    ; Thread 0 works on a, and thread 1 on b. Each copies the last word to the word before it, and
    ; to the word after it, and then stores the length in it.
    %main = OpFunction %void None %action
    %start = OpLabel
    %held = OpVariable %to_pointer Function
    %ids = OpLoad %uvec3 %id
    %x = OpCompositeExtract %uint %ids 0
    %is_first = OpIEqual %bool %x %zero
    %chosen = OpSelect %to_data %is_first %a %b
    %a_length = OpArrayLength %uint %a 0
    %b_length = OpArrayLength %uint %b 0
    %length = OpSelect %uint %is_first %a_length %b_length
    %index = OpISub %uint %length %one
    %last = OpAccessChain %to_word %chosen %zero %index
    %before = OpFunctionCall %to_word %step %last %back
    %after = OpFunctionCall %to_word %step %last %one
    OpCopyMemory %before %last
    OpCopyMemory %after %last
    OpStore %held %before
    OpStore %held %last
    %loaded = OpLoad %to_word %held
    OpStore %loaded %length
    OpReturn
    OpFunctionEnd"""


def test_a_pointer_may_be_chosen_at_run_time(rng, need, size):
    need("variablePointers")
    if not shutil.which("spirv-as"):
        pytest.skip("spirv-as is not on the path")
    command = ["spirv-as", "--target-env", "spv1.3", "-o", "-", "-"]
    code = subprocess.run(
        command, input=VARIABLE_POINTERS.encode(), capture_output=True, check=True
    )
    large, small = Large(rng, size), Large(rng, 4096)
    pm.Kernel(pm.Shader(code.stdout)).run(2, a=small.buffer, b=large.buffer)
    for data in large, small:
        data.tail[-2:] = data.tail[-1], len(data.buffer)
        data.check()


def test_small_buffers_may_be_chosen_at_run_time(rng, need):
    need("variablePointersStorageBuffer")
    source = """RWStructuredBuffer<uint> even, odd;
        [numthreads(8, 1, 1)] void main(uint3 id : SV_DispatchThreadID) {
            RWStructuredBuffer<uint> chosen = id.x % 2 == 0 ? even : odd;
            chosen[id.x] += id.x + 1;
        }"""
    both = words(rng, 16).reshape(2, 8)
    expected, i = both.copy(), np.arange(8, dtype="u4")
    expected[i % 2, i] += i + 1
    pm.Kernel(pm.Shader(source, language="slang")).run(8, even=both[0], odd=both[1])
    assert_array_equal(both, expected)


@pytest.mark.parametrize("order", ["RowMajor", "ColumnMajor"])
def test_cooperative_matrices_are_loaded_and_stored(rng, device, size, order):
    shapes = [
        it
        for it in device.info.cooperative_matrices
        if it.c == "float32" and it.scope == "subgroup"
    ]
    if not shapes:
        pytest.skip(f"{device.name} has no cooperative matrices of float32")
    m, n = shapes[0].m, shapes[0].n
    lines, width = (m, n) if order == "RowMajor" else (n, m)
    source = f"""{GLSL}
        #extension GL_KHR_cooperative_matrix : require
        layout(local_size_x = {device.info.limits.subgroup_size}) in;
        buffer Data {{ float data[]; }};
        layout(push_constant) uniform Places {{ uint source, target; }};
        void main() {{
            coopmat<float, gl_ScopeSubgroup, {m}, {n}, gl_MatrixUseAccumulator> tile;
            coopMatLoad(tile, data, source, {width}, gl_CooperativeMatrixLayout{order});
            coopMatStore(tile, data, target, {width}, gl_CooperativeMatrixLayout{order});
        }}"""
    copy, data, end, tile = kernel(source), Large(rng, size, "f4"), size // 4, lines * width
    run = lambda **places: copy.run(copy.workgroup_size, data=data.buffer, **places)  # noqa: E731
    data.head[:] = rng.random(MARGIN)
    data.buffer[:MARGIN] = data.head
    run(source=0, target=end - tile)
    data.tail[-tile:] = data.head[:tile]
    data.check()

    # A device with robust access clips a matrix that crosses the end. Any other drops all of it.
    run(source=end - 2 * width, target=0)
    run(source=0, target=end - width)
    data.head[:tile] = 0
    if device.info.has("cooperativeMatrixRobustBufferAccess"):
        data.head[: 2 * width] = data.tail[-2 * width :]
        data.tail[-width:] = data.head[:width]
    data.check()


def test_checked_mode_and_printf_report_the_true_length(rng, size, capfd):
    data, n = Large(rng, size), size // 4
    source = UPDATE_GLSL.replace("seen[i] = data[at[i]];", 'printf("%u\\n", data[at[i]]);')
    update = kernel(source, checked=True)
    update.run(1, data=data.buffer, at=np.array([n - 1], "u4"))
    pm.sync()
    assert capfd.readouterr().out == f"{data.tail[-1]}\n"
    update.run(1, at=np.array([n], "u4"))
    assert f"index {n}, but its length is {n}," in message(pm.BoundsError, pm.sync)
    data.tail[-1:] += n
    data.check()


def test_graphs_indirect_dispatches_profiles_and_threads(rng, size):
    data = Large(rng, size)
    count = kernel(
        in_place("data[arrayLength(&data) - 1 - i] += 1 + data[0xFFFFFFFFu - i];", "u32")
    )
    count.set(data=data.buffer)
    groups = pm.Buffer(np.array([2, 1, 1], "u4"))
    with pm.record() as graph:
        count.dispatch(1)
        count.dispatch_indirect(groups)
    with pm.profile() as profile:
        graph.replay(3)
    assert profile.kernels[0].calls >= 3
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda clone: clone.run(10), [count.clone() for _ in range(4)]))
    data.tail[-128:] += 3
    data.tail[-64:] += 3
    data.tail[-10:] += 4
    data.check()


def test_both_stages_of_a_draw_read_large_bindings(rng, size):
    shader = pm.Shader("""
        @group(0) @binding(0) var<storage> a: array<u32>;
        @group(0) @binding(1) var<storage> b: array<u32>;
        struct Corner { @builtin(position) at: vec4f, @location(0) @interpolate(flat) last: u32 }
        @vertex fn corner(@builtin(vertex_index) i: u32) -> Corner {
            let at = vec4f(f32(i & 1) * 4 - 1, f32(i & 2) * 2 - 1, 0, 1);
            return Corner(at, a[arrayLength(&a) - 1]);
        }
        @fragment fn paint(corner: Corner) -> @location(0) u32 {
            return corner.last ^ b[arrayLength(&b) - 3 + u32(corner.at.x)];
        }""")
    a, b, target = Large(rng, size), Large(rng, size), pm.Texture(size=(4, 1), format="r32uint")
    pm.draw(shader, target, bind={"a": a.buffer, "b": b.buffer})
    assert_array_equal(target.numpy().ravel(), a.tail[-1] ^ np.array([*b.tail[-3:], 0], "u4"))


def test_without_device_addresses_it_is_an_error(size):
    device = anew(disable=["bufferDeviceAddress"])
    data = np.broadcast_to(np.uint32(1), size // 4)
    text = message(pm.LimitError, kernel(UPDATE_WGSL, device=device).set, at=data)
    assert "'at'" in text and "maxStorageBufferRange" in text and "bufferDeviceAddress" in text


FAR_ELEMENTS = """
    @group(0) @binding(0) var<storage, read_write> data: array<ELEMENT>;
    @group(0) @binding(1) var<storage> at: array<u32>;
    @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
        data[at[id.x]] += 1;
    }"""


@pytest.mark.parametrize(("element", "width"), [("u32", 1), ("vec3u", 4)])
def test_wgsl_reaches_past_32_bit_offsets(rng, device, element, width):
    need_room(device, 9 << 30)
    flat = pm.Buffer.empty(9 << 28, "u4")
    data = flat if width == 1 else flat.reshape(-1, 4)[:, :3]
    at = np.array([2**30 // width - 1, 2**30 // width, 2**31 // width + 5, len(data) - 1], "u4")
    values = words(rng, len(at))
    for i, value in zip(at.tolist(), values, strict=True):
        flat[i * width] = value
    kernel(FAR_ELEMENTS.replace("ELEMENT", element)).run(len(at), data=data, at=at)
    assert [int(flat[i * width]) for i in at.tolist()] == (values + 1).tolist()


BYTES = f"""{GLSL}
    buffer Data {{ uint8_t data[]; }};
    layout(push_constant) uniform Place {{ uint at; }};
    void main() {{ data[INDEX] = uint8_t(7); }}"""


@pytest.mark.parametrize(
    ("index", "most", "reason"),
    [
        ("at", 2**32, "indexes it with a 32-bit integer"),
        ("int(at)", 2**31, "indexes it with a signed 32-bit integer"),
        ("min(at, uint(data.length()))", 2**31 - 1, "its length as a signed 32-bit integer"),
    ],
)
def test_more_elements_than_the_shader_can_name_are_refused(device, need, index, most, reason):
    need("storageBuffer8BitAccess", "shaderInt8", "bufferDeviceAddress")
    past = max(most, device.info.limits.max_storage_binding) + 1
    need_room(device, past)
    store, data = pm.Kernel(pm.Shader(BYTES, defines={"INDEX": index})), pm.Buffer.empty(past, "u1")
    text = message(pm.LimitError, store.run, 1, data=data, at=0)
    assert f"has {past} elements" in text and reason in text
    data[most - 1] = 0
    store.run(1, data=data[:most], at=most - 1)
    assert data[most - 1] == 7
