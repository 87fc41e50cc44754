"""Sharing memory with PyTorch and CuPy on an NVIDIA GPU."""

import gc
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import anew, library, traffic
from numpy.testing import assert_allclose, assert_array_equal
from simple_kernels import DOUBLE, SCALE, in_place, kernel

import pumice as pm

pytestmark = pytest.mark.once

STEP = in_place("data[i] = data[i] * 3 + i32(i);", "i32", "256")


@pytest.fixture
def torch():
    return library("torch")


@pytest.fixture
def cupy():
    return library("cupy")


def integers(rng, count):
    return rng.integers(-(2**31), 2**31, count, np.int32)


def test_a_chain_over_a_shared_gibibyte_is_right_a_thousand_times(torch):
    count = 2**28
    buffer = pm.Buffer.empty(count, "i4")
    shared = torch.from_dlpack(buffer)
    shared.random_()
    expected, index = shared.clone(), torch.arange(count, dtype=torch.int32, device="cuda")
    wrong = torch.zeros((), dtype=torch.int64, device="cuda")
    step = kernel(STEP)
    before = traffic()
    for turn in range(1000):
        expected.bitwise_xor_(turn).mul_(3).add_(index)
        shared.bitwise_xor_(turn)
        step.run(count, data=buffer)
        # The end is written last, so it is the first to show a missing wait.
        wrong += torch.count_nonzero(shared[-4096:] != expected[-4096:])
        wrong += torch.count_nonzero(shared != expected)
    assert (wrong.item(), traffic()) == (0, before)
    assert_array_equal(buffer[-1000:], expected[-1000:].cpu().numpy())


@pytest.mark.parametrize("way", ["buffer", "tensor", "graph", "foreign"])
def test_slow_work_on_any_stream_is_waited_for_both_ways(torch, rng, way):
    start = integers(rng, 2**16)
    buffer = pm.Buffer(start)
    tensor = torch.from_numpy(start).cuda() if way == "foreign" else torch.from_dlpack(buffer)
    torch.cuda.synchronize()
    slow = kernel(
        in_place(
            "var x = data[i]; for (var n = 0; n < 300000; n++) { x = x * 3 + n; } data[i] = x;",
            "i32",
        )
    )
    slow.set(data=buffer if way in ("buffer", "graph") else tensor)
    if way == "graph":
        with pm.record() as graph:
            slow.run(len(start))
    factor, term = 1, 0
    for n in range(300000):
        factor, term = factor * 3 % 2**32, (term * 3 + n) % 2**32
    expected = start.view(np.uint32)
    for turn in range(1, 5):
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(20_000_000)
            tensor += turn
        graph.replay() if way == "graph" else slow.run(len(start))
        with torch.cuda.stream(torch.cuda.Stream()):
            result = tensor.cpu().numpy()
        expected = (expected + np.uint32(turn)) * np.uint32(factor) + np.uint32(term)
        assert_array_equal(result.view(np.uint32), expected)


def test_reads_and_writes_from_the_host_are_ordered_too(torch, rng):
    start = integers(rng, 2**22)
    buffer = pm.Buffer(start)
    tensor = torch.from_dlpack(buffer)
    for turn in range(40):  # Past the point where small reads go through a shader.
        torch.cuda._sleep(1_000_000)
        tensor += 1
        assert buffer[turn] == start[turn] + turn + 1
    torch.cuda._sleep(10_000_000)
    seen = tensor.clone()
    buffer.write(start)
    assert_array_equal(tensor.cpu().numpy(), start)
    assert_array_equal(seen.cpu().numpy(), start + 40)


def test_memory_is_not_reused_while_cuda_works_on_it(torch, rng):
    start = integers(rng, 2**20)
    for _ in range(3):
        tensor = torch.from_dlpack(pm.Buffer(start))
        torch.cuda._sleep(50_000_000)
        result = tensor.clone()
        tensor.zero_()
        del tensor
        successor = pm.Buffer(~start)
        assert_array_equal(result.cpu().numpy(), start)
        assert_array_equal(successor.numpy(), ~start)


def test_a_tensor_outlives_its_buffer_and_device(torch, rng, device):
    start = integers(rng, 1024)
    own = anew()
    buffer = pm.Buffer(start, device=own)
    kernel(STEP, device=own).run(1024, data=buffer)
    tensor = torch.from_dlpack(buffer)
    with pytest.raises(pm.BindingError, match="another Device"):
        kernel(STEP).run(1024, data=tensor)
    del buffer, own
    gc.collect()
    torch.cuda._sleep(10_000_000)
    result = tensor + 1
    del tensor
    assert_array_equal(result.cpu().numpy(), start * 3 + np.arange(1024, dtype=np.int32) + 1)


def test_memory_levels_off_over_fresh_tensors(torch, device):
    own = anew()
    used = []
    for _ in range(3):
        for _ in range(30):
            torch.from_dlpack(pm.Buffer.empty(2**26, device=own)).fill_(1)
            own.trim()
        used.append(torch.cuda.mem_get_info()[0])
    assert own.stats().memory == 0
    assert used[0] - used[-1] < 2**32  # A leak would be 15 GiB; others may use the GPU meanwhile.


VIEWS = {
    "whole": lambda t: t,
    "transposed": lambda t: t.permute(2, 0, 1),
    "stepped": lambda t: t[1::2, ::3, 1:],
    "misaligned": lambda t: t.reshape(-1)[1:],
    "row": lambda t: t[2],
    "empty": lambda t: t[:0],
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("own", [True, False], ids=["shared", "foreign"])
def test_a_tensor_binds_in_its_logical_order(torch, rng, view, own):
    start = torch.from_numpy(integers(rng, (6, 10, 8)))
    tensor = torch.from_dlpack(pm.Buffer(start)) if own else start.cuda()
    part, before = view(start), traffic()
    guarded = in_place("if i < arrayLength(&data) { data[i] = data[i] * 3 + i32(i); }", "i32")
    kernel(guarded).run(part.numel(), data=view(tensor))
    assert traffic() == before
    part.mul_(3).add_(torch.arange(part.numel(), dtype=torch.int32).reshape(part.shape))
    assert torch.equal(tensor.cpu(), start)
    assert_array_equal(pm.Buffer(view(tensor)).numpy(), part.numpy())


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "float16", "float32", "int64"])
def test_every_element_size_goes_both_ways(torch, rng, dtype):
    values = rng.integers(0, 2 if dtype == "bool" else 100, (33, 7)).astype(dtype)
    buffer = pm.from_dlpack(torch.from_numpy(values).cuda().T)
    assert_array_equal(buffer.numpy(), values.T, strict=True)
    assert_array_equal(torch.from_dlpack(buffer, copy=True).cpu().numpy(), values.T, strict=True)


def test_bfloat16_goes_both_ways(torch):
    tensor = torch.randn(100, device="cuda").bfloat16()
    assert torch.equal(torch.from_dlpack(pm.from_dlpack(tensor)), tensor)


def test_padding_and_matrix_order_are_those_of_a_host_array(torch, rng):
    points, matrix = rng.random((100, 3), np.float32), rng.random((3, 3), np.float32)
    shader = pm.Shader("""
        @group(0) @binding(0) var<uniform> m: mat3x3f;
        @group(0) @binding(1) var<storage, read_write> points: array<vec3f>;
        @compute @workgroup_size(50)
        fn main(@builtin(global_invocation_id) id: vec3u) { points[id.x] = m * points[id.x]; }
    """)
    m, tensor = torch.from_numpy(matrix).cuda(), torch.from_numpy(points).cuda()
    padded = shader.buffer("points", count=100)
    padded.write(tensor)
    own_m, own = (torch.from_dlpack(pm.Buffer(it)) for it in (matrix, points))
    for data in tensor, padded, own:
        pm.Kernel(shader).run(100, m=own_m if data is own else m, points=data)
        assert_allclose(torch.from_dlpack(data).cpu().numpy(), points @ matrix.T, rtol=1e-5)
    assert torch.from_dlpack(padded).stride() == (4, 1)


def test_a_shared_tensor_fills_a_member_and_serves_as_a_pointer_or_texels(torch, rng, need):
    need("bufferDeviceAddress")
    values = rng.random(64, np.float32)
    tensor = torch.from_dlpack(pm.Buffer(values))
    pairs = pm.Buffer(np.zeros(64, [("x", "f4"), ("y", "f4")]))
    pairs.member("y").write(tensor)
    assert_array_equal(pairs.numpy()["y"], values)
    texels = torch.from_dlpack(pm.Buffer.zeros(64))
    kernel("""#version 460
        #extension GL_EXT_buffer_reference : require
        layout(local_size_x = 64) in;
        layout(buffer_reference) buffer Floats { float v[]; };
        layout(push_constant) uniform P { Floats source; };
        layout(r32f) uniform imageBuffer texels;
        void main() {
            int i = int(gl_GlobalInvocationID.x);
            imageStore(texels, i, vec4(source.v[i]));
        }
    """).run(64, source=tensor, texels=texels)
    assert_array_equal(texels.cpu().numpy(), values)


def test_the_rest_of_a_last_word_is_zero(torch):
    tensor = torch.arange(1, 6, dtype=torch.uint8, device="cuda")
    second = pm.Kernel(
        pm.Shader("""
        ByteAddressBuffer source;
        RWStructuredBuffer<uint> result;
        [numthreads(1, 1, 1)] void main() { result[0] = source.Load(4); }
    """)
    )
    for make in lambda: tensor, lambda: pm.Buffer(tensor).as_bytes():
        dirty = [pm.Buffer(b"\xff" * 8) for _ in range(8)]
        pm.sync()
        dirty.clear()
        result = np.zeros(1, np.uint32)
        second.run(1, source=make(), result=result)
        assert result[0] == 5


def test_a_bound_tensor_is_read_at_each_dispatch(torch):
    source, result = torch.rand(500, device="cuda"), torch.zeros(500, device="cuda")
    scale = kernel(SCALE)
    scale.set(source=source, result=result, scale=2)
    for _ in range(3):
        source += 1
        scale.run(500)
        assert torch.equal(result, source * 2)


def test_a_shared_tensor_is_its_buffer_and_may_be_copied_onto_it(torch, rng):
    values = rng.random((512, 512), np.float32)
    buffer = pm.Buffer(values)
    tensor = torch.from_dlpack(buffer)
    copy = torch.from_dlpack(buffer, copy=True)
    assert torch.from_dlpack(pm.from_dlpack(tensor, copy=False)).data_ptr() == tensor.data_ptr()
    buffer.write(tensor.T)
    assert_array_equal(buffer.numpy(), values.T)
    assert copy.is_cuda
    assert_array_equal(copy.cpu().numpy(), values)


def test_tensors_that_do_not_suit_are_refused(torch):
    double, ones = kernel(DOUBLE), torch.ones(64, device="cuda")
    with pytest.raises(pm.BindingError, match="expects.*float32.*float64"):
        double.run(64, data=ones.double())
    with pytest.raises(pm.BindingError, match="elements share memory"):
        double.run(64, data=ones[:1].expand(64))
    with pytest.raises(pm.BindingError, match="never converted"):
        pm.Buffer.zeros(65).write(ones)
    with pytest.raises(pm.BindingError, match="CUDA's memory"):
        pm.Texture(ones.reshape(8, 8))
    with pytest.raises(BufferError, match="without a copy"):
        pm.from_dlpack(ones, copy=False)
    with pytest.raises(pm.Error, match="CUDA tensor bound to 'data' while a graph"), pm.record():
        double.run(64, data=ones)
    with pytest.raises(pm.Error, match="'x' would be copied once"), pm.record():
        pm.ops.reduce(ones)
    with pytest.raises(pm.BindingError, match="booleans cannot hold"):
        kernel(in_place("data[i] = 256u;", "u32")).run(64, data=ones > 0)
    double.set(data=ones)
    with pytest.raises(pm.BindingError, match="cannot be given back"):
        double.bindings()
    lesser = anew(disable=["VK_KHR_external_memory_fd"])
    with pytest.raises(pm.FeatureError, match="VK_KHR_external_memory_fd"):
        kernel(DOUBLE, device=lesser).run(64, data=ones)
    assert torch.equal(ones, torch.ones_like(ones))


def test_threads_share_tensors(torch):
    step = kernel(STEP)

    def work(seed):
        expected = integers(np.random.default_rng(seed), 4096)
        with torch.cuda.stream(torch.cuda.Stream()):
            own = torch.from_dlpack(pm.Buffer(expected))
            tensor = own if seed % 2 else own.clone()
            for turn in range(50):
                tensor += turn
                step.run(4096, data=tensor)
                expected = (expected + turn) * 3 + np.arange(4096, dtype=np.int32)
            assert_array_equal(tensor.cpu().numpy(), expected)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))


def test_a_buffer_can_be_dropped_while_a_thread_waits_for_cuda(torch, rng):
    start = integers(rng, 4096)
    step, other = kernel(STEP), kernel(STEP)
    tensor, apart = torch.from_dlpack(pm.Buffer(start)), pm.Buffer(start)
    dropped, done = [pm.Buffer(start)], torch.cuda.Event()
    pm.sync()
    torch.cuda._sleep(3_000_000_000)
    tensor += 1
    done.record()
    with ThreadPoolExecutor(2) as threads:
        turn = threads.submit(step.run, 4096, data=tensor)
        time.sleep(0.1)
        read = threads.submit(lambda: (other.run(4096, data=apart), apart.numpy())[1])
        time.sleep(0.1)
        dropped.clear()
        assert not done.query()
    index = np.arange(4096, dtype=np.int32)
    turn.result()
    assert_array_equal(read.result(), start * 3 + index)
    assert_array_equal(tensor.cpu().numpy(), (start + 1) * 3 + index)


def test_cupy_shares_and_binds(cupy, rng):
    start = integers(rng, 4096)
    buffer = pm.Buffer(start)
    with cupy.cuda.Stream(non_blocking=True):
        shared, foreign = cupy.from_dlpack(buffer), cupy.asarray(start)
        shared += 1
    gc.collect()  # The stream is gone.
    index = np.arange(4096, dtype=np.int32)
    kernel(STEP).run(4096, data=buffer)
    kernel(STEP).run(4096, data=foreign[::-1])
    assert_array_equal(shared.get(), (start + 1) * 3 + index)
    assert_array_equal(foreign.get(), start * 3 + index[::-1])


def test_exit_is_clean_with_both_at_work(torch, python):
    done = python(f"""
        import torch, pumice as pm
        tensor = torch.from_dlpack(pm.Buffer.zeros(2**24, "i4"))
        step = pm.Kernel(pm.Shader({STEP!r}))
        for _ in range(200):
            tensor += 1
            step.run(2**24, data=tensor)
    """)
    assert done.stderr == ""
